"""An open database as the app's tabs share it: its latest catalog, and edits that refuse a stale tab."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import GraphclustError, InputError
from ..database import Database
from ..export.report.catalog import Catalog, Json
from .echo import echo

# Each edit is one method of `Database`. These are the fields that it takes from a request, and their types.
EDITS: dict[str, tuple[dict[str, Any], Callable[..., Any]]] = {
    "name": ({"cluster": int, "name": str}, lambda db, cluster, name: db.name(cluster, name)),
    "merge": (
        {"clusters": [int], "name": str},
        lambda db, clusters, name: db.merge(*clusters, name=name or None),
    ),
    "move": ({"items": [str], "to": int}, lambda db, items, to: db.move(*items, to=to)),
    "split": ({"items": [str]}, lambda db, items: db.move(*items, to="new")),
    "hide": ({"clusters": [int]}, lambda db, clusters: db.hide(*clusters)),
    "unhide": ({"clusters": [int]}, lambda db, clusters: db.unhide(*clusters)),
    "same": ({"items": [str]}, lambda db, items: db.same(*items)),
    "different": ({"items": [str]}, lambda db, items: db.different(*items)),
    "level": ({"level": int}, lambda db, level: db.cluster(level=level)),
    "undo": ({}, lambda db: db.undo()),
    "redo": ({}, lambda db: db.redo()),
}


class StaleError(GraphclustError):
    """An edit from a tab that has not seen the latest one."""


class Workspace:
    """Readers get an unchanging catalog, so that no slow page holds up an edit, nor an edit a page."""

    def __init__(self, db: Database, folders: Sequence[Path]) -> None:
        self._db, self._folders, self._editing = db, folders, threading.Lock()
        self._load(None)

    @property
    def catalog(self) -> Catalog:
        return self._latest[0]

    def overview(self) -> Json:
        """The catalog's, with the revision that an edit must quote, and the history."""
        catalog, more = self._latest
        return catalog.overview() | more

    def edit(self, request: Any) -> Json:
        """Make the edit `action` of a request, if its `revision` is the latest, and say what changed."""
        action = request.get("action") if isinstance(request, dict) else None
        if not isinstance(action, str) or action not in EDITS:
            raise InputError(f"action must be one of {', '.join(EDITS)}")
        fields, method = EDITS[action]
        given = [_checked(name, request.get(name), kind) for name, kind in fields.items()]
        with self._editing:
            before, seen = self._latest
            if request.get("revision") != seen["revision"]:
                raise StaleError("another tab has changed the clusters, so this was not saved")
            travelled = {"undo": seen["undo"], "redo": seen["redo"]}.get(action)
            try:
                changes = method(self._db, *given)
            finally:  # even a failed write may have been stored
                self._load(before if travelled is None or travelled in EDITS else None)
            after, now = self._latest
        was, remaining = (each.groups(each.level).ids for each in (before, after))
        return {
            "revision": now["revision"],
            "changed": now["revision"] != seen["revision"],
            "message": echo(action, before, after),
            "merged": getattr(changes, "merged", {}),
            "retired": np.setdiff1d(was, remaining, True).tolist(),
        }

    def _load(self, previous: Catalog | None) -> None:
        db = self._db
        catalog = Catalog(db.result(), db.path.stem, self._folders, previous=previous)
        history = db.history()
        done, undone = history.filter(~history["undone"]), history.filter("undone")
        more = {
            "revision": str(db.revision),
            "undo": done["command"][-1] if len(done) else None,
            "redo": undone["command"][0] if len(undone) else None,
            "history": history.tail(30).to_dicts(),
        }
        self._latest = catalog, more


def _checked(name: str, value: Any, kind: Any) -> Any:
    if isinstance(kind, list):
        if isinstance(value, list) and value:
            return [_checked(name, each, kind[0]) for each in value]
        raise InputError(f"{name} must be a list that is not empty")
    if type(value) is not kind:
        raise InputError(f"{name} takes {'whole numbers' if kind is int else 'text'}; got {value!r}")
    return value
