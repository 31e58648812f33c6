"""A state on disk: whole commits, and the way back from the last one.

A commit is a patch in one transaction, or a new file renamed over the old. Either way it first saves
what undoes it in `DB.undo/`, under the name of the revision that it is about to write.
"""

import os
import shutil
import uuid
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from ..._utils.signature import is_database
from ...core.errors import DatabaseError
from ..runs import Run
from ..schema import META, RUN, decode_meta, encode_meta
from ..state import State
from . import loading, tables
from .engine import Engine, side_files
from .lock import Lock
from .patch import Patch, as_written, difference

_FIRST = "first"  # the revision after an empty database, which needs nothing saved to be undone


class Store:
    def __init__(self, path: Path, read_only: bool) -> None:
        if read_only and not path.exists():
            raise DatabaseError(f"there is no database {path}")
        self.check(path)
        self.path = path.resolve()
        self.engine = Engine(self.path)
        self._undo, self._draft = Path(f"{self.path}.undo"), Path(f"{self.path}.draft")
        crashed = any(file.exists() for file in side_files(self.path))
        self._lock = Lock(self.path, shared=read_only and not (crashed and os.access(self.path, os.W_OK)))
        try:
            self.created = not self.path.exists()
            if self.created:
                self.rewrite(State())
            elif any(file.exists() for file in side_files(self.path)) and os.access(self.path, os.W_OK):
                self.engine.recover()
            self.meta()
        except BaseException:
            self.close()
            raise

    @staticmethod
    def check(path: Path) -> None:
        if path.exists() and not is_database(path):
            raise DatabaseError(f"{path} is not a graphclust database; it is left as it is")
        if not path.parent.is_dir():
            raise DatabaseError(f"cannot create {path}: the folder {path.parent} does not exist")

    def close(self, discard: bool = False) -> None:
        self.engine.close()
        if discard:
            self.path.unlink(missing_ok=True)
        self._lock.release()

    def meta(self) -> dict:
        return _meta(self.engine)

    def outline(self) -> State:
        return loading.outline(self.meta(), self.engine.read)

    def completed(self, outline: State) -> State:
        return loading.completed(outline, self.engine.scan)

    def info(self) -> dict[str, Any]:
        def count(pattern: str) -> int:
            return self.engine.ask(f"MATCH {pattern}")[1][0][0]

        meta = self.meta()
        runs = self.engine.read(tables.schema_in(meta)["Run"], list(RUN)).sort("id")
        run = loading.run_of(runs.row(-1, named=True)) if len(runs) else Run()
        return {
            "path": str(self.path),
            "format": meta["format"],
            "bytes": self.path.stat().st_size,
            "kind": meta["kind"],
            "dimensions": meta["dim"],
            "items": count("(:Item) RETURN count(*)"),
            "clusters": count("(:Cluster) RETURN count(*)"),
            "named": count("(c:Cluster) RETURN count(c.name)"),
            "edges": count("()-[:NEAR]->() RETURN count(*)"),
            "corrections": count("()-[e:SAME|DIFFERENT]->() RETURN count(DISTINCT e.number)"),
            "runs": len(runs),
            "method": run.method,
            "parameters": run.parameters,
            "settings": run.settings | ({"metric": meta["near"]["space"]["metric"]} if meta["dim"] else {}),
            "columns": meta["item_columns"],
            "can_undo": self._way_back(meta["revision"]) is not None,
        }

    def commit(self, old: State, new: State, rewrite: bool = False) -> None:
        """Store `new`. `rewrite` says that stored vectors or columns have changed, which no patch covers."""
        patch = None if rewrite else difference(old, new)
        if patch == {}:
            return
        revision = uuid.uuid4().hex if old.runs or old.facts.next_seq else _FIRST
        saved, previous = self._undo / revision, self.meta()["revision"]
        try:
            if patch is None:
                self._replace(new, revision, None if revision == _FIRST else saved)
            else:
                gone, come = patch.get("Meta", (encode_meta({}).cast(pl.String),) * 2)
                patch["Meta"] = gone.vstack(_stamp(previous)), come.vstack(_stamp(revision))
                _save(patch, saved)
                self.engine.apply(tables.schema_of(new), as_written(patch, old, new))
        except (DatabaseError, OSError):
            if not any(file.exists() for file in side_files(self.path)):  # else the outcome is still open
                self._forget(keep=self.meta()["revision"])
            raise
        self._forget(keep=revision)

    def rewrite(self, state: State) -> None:
        """Replace the file by one that holds this state and no trace of any earlier one."""
        self._replace(state, "", None)
        self._forget()

    def undo(self, state: State, dry_run: bool) -> State:
        """Go back to the state before the last commit, which led to the given one."""
        meta = self.meta()
        saved = self._way_back(meta["revision"])
        if saved is None:
            raise DatabaseError(f"{self.path} has nothing to undo")
        patch = None
        if meta["revision"] == _FIRST:
            before = State()
        elif saved.is_dir():
            names = [name for name in tables.schema_in(meta) if (saved / f"{name}.gone").exists()]
            patch = {name: (_part(saved, name, "come"), _part(saved, name, "gone")) for name in names}
            before = loading.patched(state, patch)
        else:
            with closing(Engine(saved)) as engine:
                before = loading.completed(loading.outline(_meta(engine), engine.read), engine.scan)
        if not dry_run:
            if patch is None:
                self._replace(before, "", None)
            else:
                self.engine.apply(tables.schema_in(meta), as_written(patch, state, before))
            self._forget()
        return before

    def _way_back(self, revision: str) -> Path | None:
        saved = self._undo / revision
        return saved if revision == _FIRST or (revision.isalnum() and saved.exists()) else None

    def _replace(self, state: State, revision: str, saved: Path | None) -> None:
        def rows(name: str) -> pl.DataFrame:
            frame = tables.table(state, name)
            return frame.vstack(_stamp(revision)) if name == "Meta" else frame

        self.engine.close()
        if self.path.exists() and any(file.exists() for file in side_files(self.path)):
            raise DatabaseError(f"cannot write {self.path}: its log could not be merged; is the disk full?")
        arcs = state.graph.n_edges + (state.linked.n_edges if state.linked else 0)
        size = int(state.items.estimated_size()) + 40 * arcs + getattr(state.vectors, "nbytes", 0)
        size += 0 if state.edges is None else 2 * int(state.edges.estimated_size())
        try:
            self._delete_draft()
            _delete(*side_files(self.path))
            Engine(self._draft).create(tables.schema_of(state), rows, size)
            if self.path.exists():
                shutil.copymode(self.path, self._draft)
            if saved is not None:
                self._undo.mkdir(0o700, exist_ok=True)
                try:
                    os.link(self.path, saved)
                except OSError:  # a file system without hard links
                    shutil.copy(self.path, saved)
            os.replace(self._draft, self.path)
        finally:
            self._delete_draft()

    def _delete_draft(self) -> None:
        _delete(self._draft, *side_files(self._draft))

    def _forget(self, keep: str = "") -> None:
        """Delete what undoes any revision but `keep`, and the draft of a writer that was killed."""
        self._delete_draft()
        if self._undo.is_dir():
            _delete(*(entry for entry in self._undo.glob("[0-9a-f]" * 32) if entry.name != keep))
            if not any(self._undo.iterdir()):
                self._undo.rmdir()


def _meta(engine: Engine) -> dict:
    try:
        rows = engine.read(META, list(META.columns))
    except DatabaseError as error:
        raise DatabaseError(
            f"{engine.path} is damaged, or not a graphclust database ({error.__cause__})"
        ) from error
    return decode_meta(rows, engine.path)


def _stamp(revision: str) -> pl.DataFrame:
    return encode_meta({"revision": revision})


def _save(patch: Patch, folder: Path) -> None:
    folder.parent.mkdir(0o700, exist_ok=True)
    folder.mkdir()
    for name, both in patch.items():
        for side, rows in zip(("gone", "come"), both, strict=True):
            with (folder / f"{name}.{side}").open("wb") as file:
                rows.write_ipc(file)


def _part(folder: Path, name: str, side: str) -> pl.DataFrame:
    return pl.read_ipc((folder / f"{name}.{side}").read_bytes())


def _delete(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
