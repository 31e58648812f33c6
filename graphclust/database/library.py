"""`Database`: one method for each database command."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Items
from ..methods import pipeline, registry
from ..methods.registry import Method
from ..methods.result import Result
from ..neighbors import Search
from .changes import Changes
from .handle import Handle, Location
from .operations import edits, growth, inputs, intake, predict, recluster, review
from .operations.assignment import names_of
from .state import State
from .storage import cypher, dump
from .storage.store import Store


class Database(Handle):
    """Items, their graph, their clusters and the user's names and corrections, in one file.

    Opening creates a missing file, reads it into memory, and locks others out until `close`.
    `read_only=True` creates nothing, reads on demand, and shares the file with other readers.
    `lazy=True` reads on demand too, which spares a short-lived writer what its commands do not need.
    Each writing method is one transaction. With `dry_run=True` it reports and stores nothing.
    """

    # Clustering

    def cluster(
        self,
        method: Any = None,
        *,
        dry_run: bool = False,
        metric: str | None = None,
        k: int | None = None,
        engine: str | None = None,
        device: str | None = None,
        scheduler: str | None = None,
        seed: int | None = None,
        **parameters: Any,
    ) -> Result:
        """A new run over the stored graph, whose method and settings later adds use.

        Without a method it is the stored one, with the stored parameters but for those given.
        """
        state = self._begin(dry_run)
        seed = state.run.search(seed=seed).seed
        search = Search(metric, k, engine or "auto", device or "auto", scheduler, seed)
        if method is None:
            method = (
                state.run.create(parameters, seed)
                if parameters or seed != state.run.search().seed
                else self._method()
            )
        elif not isinstance(method, Method):
            method = registry.create(method, parameters, seed)
        if len(state):
            result = pipeline.finish(recluster.prepared(state, search, [method]), method)
            new, notes = recluster.adopt(state, result, "cluster"), result.notes
        else:
            kept = state.run.search(metric=metric, k=k, engine=engine, seed=seed)
            settings = {"metric": kept.metric, "k": kept.k, "engine": kept.engine, "seed": seed}
            run = state.run.followed_by("cluster", method.name, method.parameters, None, settings)
            new, notes = replace(state, runs=(*state.runs, run)), ()
        changes = self._commit(new, dry_run)
        if not dry_run:
            self._given = new.run, method
        return new.result((*notes, changes.summary()))

    def store(self, result: Result, *, dry_run: bool = False) -> Result:
        """Keep a finished run, in a database that is empty or holds exactly its items.

        Returns it with the database's cluster ids, names and corrections.
        """
        state = self._begin(dry_run)
        new, rows = growth.stored(state, result)
        changes = self._commit(new, dry_run, rewrite=not new.items.equals(state.items))
        notes = (*result.notes, changes.summary()) if len(state) else result.notes
        return replace(result, labels=new.labels[rows], names=dict(new.names), notes=notes)

    def result(self) -> Result:
        """What is stored, in order of arrival."""
        return self._state.result()

    def prepared(self, search: Search | None = None, methods: Sequence[Method] = ()) -> pipeline.Prepared:
        """The stored graph, or a new one where the search or the methods need it. Nothing is stored."""
        state = self._filled()
        return replace(recluster.prepared(state, search or Search(), methods), items=state.full_items())

    # Items

    def add(
        self, source: Any, ids: Any = None, *, copies: bool = False, dry_run: bool = False, **reading: Any
    ) -> Changes:
        """Add anything that `graphclust.cluster` reads, and recluster what the new items touch.

        `copies=True` accepts items without ids whose vectors are all stored already.
        """
        state = self._begin(dry_run)
        items = inputs.items(state, source, reading | {"ids": ids})
        new, notes, rows = growth.add(state, items, self._method, copies)
        changes = self._commit(new, dry_run, notes=[*items.notes, *notes])
        return replace(changes, ids=new.ids.gather(rows).to_list(), labels=new.labels[rows])

    def update(
        self,
        source: Any,
        ids: Any = None,
        *,
        metric: str | None = None,
        dry_run: bool = False,
        **reading: Any,
    ) -> Changes:
        """Replace the columns or vectors of stored items. New vectors mean a full run."""
        self._begin(dry_run)
        state = self._filled()
        items = inputs.items(state, source, reading | {"ids": ids}, described=True)
        new, notes = growth.update(state, items, self._method, metric)
        return self._commit(new, dry_run, rewrite=True, notes=[*items.notes, *notes])

    def remove(self, *items: Any, dry_run: bool = False) -> Changes:
        """Remove items by id. Their bytes stay on disk until `compact`."""
        state = self._begin(dry_run)
        rows = state.rows(_flat(items))
        new, notes = growth.remove(state, rows, self._method) if len(rows) else (state, [])
        return self._commit(new, dry_run, notes=notes)

    def predict(self, source: Any, ids: Any = None, **reading: Any) -> pl.DataFrame:
        """The columns id, cluster, confidence and name for new vectors; cluster -1 is nobody known."""
        state = self._state
        if getattr(source, "ndim", None) == 1 and not isinstance(source, pl.Series):
            source = source[None]
        items = inputs.items(State(), source, reading | {"ids": ids})
        labels, confidence = np.full(len(items), -1), np.ones(len(items), np.float32)
        if len(state):
            labels, confidence = predict.predict(
                state, intake.comparable(state, inputs.aligned(state, items), "predict"), self._method()
            )
        return pl.DataFrame(
            {"id": items.ids, "cluster": labels, "confidence": confidence, "name": names_of(state, labels)}
        )

    # Names and corrections

    def name(self, cluster: int, name: str | None, *, dry_run: bool = False) -> Changes:
        """Name a cluster; None or "" takes its name away. A name that is in use joins the two clusters."""
        if not str(cluster).isdecimal() or not isinstance(name, str | None):
            raise InputError(f"name takes a cluster id and a text; got {cluster!r} and {name!r}")
        text = name if name and name.strip() else None
        return self._edit(lambda state: edits.name(state, int(cluster), text), dry_run)

    def same(self, *items: Any, dry_run: bool = False) -> Changes:
        """These items belong together, and so do their clusters."""
        ids = _flat(items)
        return self._edit(lambda state: edits.correct(state, [("same", state.rows(ids))]), dry_run)

    def different(self, *items: Any, dry_run: bool = False) -> Changes:
        """These two items never share a cluster."""
        ids = _flat(items)
        return self._edit(lambda state: edits.correct(state, [("different", state.rows(ids))]), dry_run)

    def corrections(self) -> pl.DataFrame:
        """The number, kind and items of each correction."""
        return edits.listing(self._outline)

    def withdraw(self, *numbers: Any, dry_run: bool = False) -> Changes:
        """Take back corrections by number."""
        going = _flat(numbers)
        return self._edit(lambda state: edits.withdraw(state, going), dry_run)

    def apply(self, corrections: Any, *, dry_run: bool = False) -> Changes:
        """Make all these corrections or none: a file or table like `review`'s, or (answer, item, other)s."""
        answers = inputs.corrections(corrections, self._outline.ids)
        pairs = self._outline.rows(item for answer in answers for item in answer[1:]).reshape(-1, 2)
        given = [(answer[0], rows) for answer, rows in zip(answers, pairs, strict=True)]
        return self._edit(lambda state: edits.correct(state, given), dry_run)

    def review(self, limit: int = 100) -> pl.DataFrame:
        """Pairs of items to call `same` or `different`, the most useful first."""
        if not isinstance(limit, int | np.integer) or limit < 1:
            raise InputError(f"limit must be a whole number of at least 1; got {limit!r}")
        return review.questions(self._filled(), limit)

    # The file

    def undo(self, *, dry_run: bool = False) -> Changes:
        """Take back the last command that changed anything."""

        def command(state: State) -> Changes:
            self._loaded = None  # if the write fails, the file says which state holds
            before = self._store.undo(state, dry_run)
            self._loaded = state if dry_run else before
            return replace(Changes.between(state, before), dry_run=dry_run)

        return self._lightly(command, dry_run)

    def compact(self, *, dry_run: bool = False) -> Changes:
        """Write the file anew, so that removed items are really gone. What `undo` needs goes too."""
        state = self._begin(dry_run)
        if not dry_run:
            self._store.rewrite(state)
            self._wrote = True
        return replace(Changes.between(state, state), dry_run=dry_run)

    def dump(self, folder: Location) -> None:
        """Write every table as Parquet to a new folder."""
        dump.write(self._state, Path(folder))

    def restore(self, folder: Location, *, dry_run: bool = False) -> Changes:
        """Fill this database, which must be empty, from a dump."""
        if len(self._begin(dry_run)):
            raise InputError(f"{self.path} already holds items; restore into a new file")
        return self._commit(dump.read(Path(folder)), dry_run, rewrite=True)

    def query(self, statement: str, parameters: dict[str, Any] | None = None) -> pl.DataFrame:
        """Run one read-only Cypher statement. `parameters` fill its `$names`."""
        return cypher.frame(*self._store.engine.ask(cypher.checked(statement), parameters))

    def info(self) -> dict[str, Any]:
        """Counts, settings and column names."""
        return self._store.info()


def check_target(path: Location, items: Items) -> None:
    """Refuse, before the work, a path at which these items could not be stored."""
    if not os.path.exists(path):
        return Store.check(Path(path))
    with Database(path, read_only=True) as db:
        if len(db):
            intake.matching(db._state, items)


def _flat(given: tuple[Any, ...]) -> list[Any]:
    """Arguments given one by one, or as one list."""
    one_list = len(given) == 1 and isinstance(given[0], Iterable) and not isinstance(given[0], str)
    return list(given[0] if one_list else given)
