"""`Database`: one method for each database command."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .. import readers
from ..core.errors import InputError
from ..core.items import Items
from ..methods import pipeline, registry
from ..methods.registry import Method
from ..methods.result import Result
from ..neighbors import Search
from .changes import Changes
from .handle import Handle, Location, exclusive
from .operations import edits, growth, inputs, intake, levels, predict, recluster, review
from .operations.assignment import names_of
from .state import State
from .storage import dump, salvage, tables
from .storage.files.file import check_path


class Database(Handle):
    """Items, their graph, their clusters and the user's names and corrections, in one file.

    Each writing method is one transaction, and takes `dry_run=True` to report and store nothing. Threads
    may share a database; a forked process opens its own.

    Parameters
    ----------
    path : str or Path
        A missing file is created. Others are locked out until `close`.
    read_only : bool
        Create nothing, read on demand, and share the file with other readers.
    lazy : bool
        Read vectors and edges on first use rather than now, which suits a short-lived writer.

    Examples
    --------
    >>> import graphclust
    >>> from sklearn.datasets import make_blobs
    >>> vectors, _ = make_blobs(60, 32, centers=3, random_state=0)
    >>> with graphclust.Database("library.gcdb") as db:
    ...     changes = db.add(vectors)
    ...     len(db), db.result().n_clusters
    (60, 3)
    """

    # Clustering

    @exclusive
    def cluster(
        self,
        method: Any = None,
        *,
        dry_run: bool = False,
        level: int | None = None,
        n_clusters: int | None = None,
        metric: str | None = None,
        k: int | None = None,
        engine: str | None = None,
        device: str | None = None,
        scheduler: str | None = None,
        seed: int | None = None,
        **parameters: Any,
    ) -> Result:
        """Make a new run on the stored graph, whose method and settings later adds use.

        Parameters
        ----------
        method : str, class or instance, optional
            By default the stored method, with the stored parameters but for those given.
        level, n_clusters : int, optional
            The level to be on. Given alone, they move within the stored hierarchy and no method runs.
        metric, k, engine, device, scheduler, seed
            The neighbour search, as in `graphclust.cluster`. By default the stored one.
        **parameters
            The method's parameters.

        Returns
        -------
        Result

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.cluster("threshold", threshold=0.5).n_clusters
        3
        >>> db.cluster(n_clusters=2).n_clusters
        2
        >>> db.close()
        """
        state = self._begin(dry_run)
        cut = {
            key: value for key, value in (("level", level), ("n_clusters", n_clusters)) if value is not None
        }
        if cut and not isinstance(method, Method):  # a method's own parameter of that name comes first
            own = registry.create(method).parameters if method is not None else state.run.parameters
            parameters |= {key: cut.pop(key) for key in set(cut) & set(own)}
        as_stored = method is None and not parameters and seed in (None, state.run.search().seed)
        if cut and as_stored and (metric, k) == (None, None) and engine in (None, "auto"):
            new = recluster.moved(self._filled(), cut.get("level"), cut.get("n_clusters"))
            return new.result((self._commit("cluster", state, new, dry_run).summary(),))
        seed = state.run.search(seed=seed).seed
        if method is None:
            method = self._method() if as_stored else state.run.create(parameters, seed)
        elif not isinstance(method, Method):
            method = registry.create(method, parameters, seed)
        if len(state) or cut:
            search = Search(metric, k, engine or "auto", device or "auto", scheduler, seed)
            result = pipeline.finish(recluster.prepared(self._filled(), search, [method]), method)
            result = result.at(**cut) if cut else levels.by_evidence(state, result)
            new, notes = recluster.adopt(state, result, "cluster"), result.notes
        else:
            kept = state.run.search(metric=metric, k=k, engine=engine, seed=seed)
            settings = {"metric": kept.metric, "k": kept.k, "engine": kept.engine, "seed": seed}
            run = state.run.followed_by("cluster", method.name, method.parameters, None, settings)
            new, notes = replace(state, runs=(*state.runs, run)), ()
        changes = self._commit("cluster", state, new, dry_run)
        if not dry_run:
            self._given = new.run, method
        return new.result((*notes, changes.summary()))

    @exclusive
    def store(self, result: Result, *, dry_run: bool = False) -> Result:
        """Keep a finished run, in a database that is empty or holds exactly its items.

        Parameters
        ----------
        result : Result

        Returns
        -------
        Result
            The same run, with the database's cluster ids, names and corrections.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.store(graphclust.cluster(vectors, "threshold")).method
        'threshold'
        >>> db.close()
        """
        state = self._begin(dry_run)
        if (result.labels < 0).any():  # `min_size` is a view: each stored item has a cluster
            result = result.at(result.level)
        new, rows = growth.stored(state, result)
        changes = self._commit("cluster", state, new, dry_run, rewrite=_described_anew(state, new))
        notes = (*result.notes, changes.summary()) if len(state) else result.notes
        return replace(result, labels=new.labels[rows], names=dict(new.names), notes=notes)

    @exclusive
    def result(self) -> Result:
        """What is stored.

        Returns
        -------
        Result
            With the items in order of arrival.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.result().labels.shape
        (60,)
        >>> db.close()
        """
        return self._state.result()

    @exclusive
    def levels(self) -> pl.DataFrame:
        """The levels of the stored hierarchy, finest first.

        Returns
        -------
        polars.DataFrame
            The columns level, clusters, chosen and support. Only the chosen level's count includes names and
            corrections. Support is from 0 to 1, or null where the method gave none.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.levels().filter("chosen")["clusters"].item()
        3
        >>> db.close()
        """
        return levels.listing(self._filled())

    @exclusive
    def prepared(self, search: Search | None = None, methods: Sequence[Method] = ()) -> pipeline.Prepared:
        """For `compare`: the stored graph, or a new one where the search or the methods need it.

        :meta private:
        """
        state = self._filled()
        return replace(recluster.prepared(state, search or Search(), methods), items=state.full_items())

    # Items

    @exclusive
    def add(
        self, source: Any, ids: Any = None, *, copies: bool = False, dry_run: bool = False, **reading: Any
    ) -> Changes:
        """Add items, and recluster what they touch.

        Parameters
        ----------
        source : object or path
            Anything that `graphclust.cluster` reads.
        ids : sequence, optional
            The ids of an array's rows. By default the row numbers continue.
        copies : bool
            Accept items without ids whose vectors are all stored already.
        **reading
            How to read the source, as in `graphclust.cluster`.

        Returns
        -------
        Changes
            Its `ids` and `labels` are those of the given items.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.add(vectors[:1] + 0.1, ids=["new"]).summary()
        '1 item added'
        >>> db.close()
        """
        state = self._begin(dry_run)
        items = inputs.items(state, source, reading | {"ids": ids})
        new, notes, rows = growth.add(state, items, self._method, copies)
        changes = self._commit("add", state, new, dry_run, notes=[*items.notes, *notes])
        return replace(changes, ids=new.ids.gather(rows).to_list(), labels=new.labels[rows])

    @exclusive
    def update(
        self,
        source: Any,
        ids: Any = None,
        *,
        metric: str | None = None,
        dry_run: bool = False,
        **reading: Any,
    ) -> Changes:
        """Replace the columns or vectors of stored items. New vectors mean a full run.

        Parameters
        ----------
        source : object or path
            Vectors, or a table with ids and any columns.
        ids : sequence, optional
            The ids of an array's rows.
        metric : {"cosine", "euclidean"}, optional
            If that changes too.
        **reading
            How to read the source, as in `graphclust.cluster`.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> import polars as pl
        >>> changes = db.update(pl.DataFrame({"id": ["0"], "place": ["Rome"]}))
        >>> db.result().to_polars()["place"][0]
        'Rome'
        >>> db.close()
        """
        state = self._begin(dry_run)
        items = inputs.items(self._filled(), source, reading | {"ids": ids}, described=True)
        new, notes = growth.update(state, items, self._method, metric)
        return self._commit("update", state, new, dry_run, rewrite=True, notes=[*items.notes, *notes])

    @exclusive
    def remove(self, *items: Any, dry_run: bool = False) -> Changes:
        """Remove items. Their bytes stay on disk until `compact`.

        Parameters
        ----------
        *items
            Ids, one by one or as one list.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.remove("3", "4").removed
        2
        >>> db.close()
        """
        state = self._begin(dry_run)
        rows = state.rows(_flat(items))
        new, notes = growth.remove(state, rows, self._method) if len(rows) else (state, [])
        return self._commit("remove", state, new, dry_run, notes=notes)

    @exclusive
    def predict(self, source: Any, ids: Any = None, **reading: Any) -> pl.DataFrame:
        """Find the stored clusters of new vectors. Nothing is written.

        Parameters
        ----------
        source : object or path
            Vectors, or one vector.
        ids : sequence, optional
        **reading
            How to read the source, as in `graphclust.cluster`.

        Returns
        -------
        polars.DataFrame
            The columns id, cluster, confidence and name. A stranger's cluster is -1.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> bool(db.predict(vectors[0] + 0.1)["cluster"].item() == db.result().labels[0])
        True
        >>> db.close()
        """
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

    @exclusive
    def name(self, cluster: int, name: str | None, *, dry_run: bool = False) -> Changes:
        """Name a cluster. A name that is in use joins the two clusters.

        Parameters
        ----------
        cluster : int
        name : str or None
            None or "" takes the name away.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.name(0, "Ada").named
        {0: 'Ada'}
        >>> db.close()
        """
        if not str(cluster).isdecimal() or not isinstance(name, str | None):
            raise InputError(f"name takes a cluster id and a text; got {cluster!r} and {name!r}")
        state, text = self._begin(dry_run), None
        if name and name.strip():
            text = readers.respell(pl.Series([name]), pl.Series(state.names.values(), dtype=pl.String)).item()
        return self._commit("name", state, edits.name(state, int(cluster), text), dry_run)

    @exclusive
    def same(self, *items: Any, dry_run: bool = False) -> Changes:
        """Say that items belong together, and so do their clusters.

        Parameters
        ----------
        *items
            Two or more ids, one by one or as one list.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.same(range(60)).retired
        [1, 2]
        >>> db.close()
        """
        state = self._begin(dry_run)
        return self._commit(
            "same", state, edits.correct(state, [("same", state.rows(_flat(items)))]), dry_run
        )

    @exclusive
    def different(self, *items: Any, dry_run: bool = False) -> Changes:
        """Say that two items never share a cluster.

        Parameters
        ----------
        *items
            Two ids.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.different("0", "1").corrections
        1
        >>> db.close()
        """
        state = self._begin(dry_run)
        new = edits.correct(state, [("different", state.rows(_flat(items)))])
        return self._commit("different", state, new, dry_run)

    @exclusive
    def corrections(self) -> pl.DataFrame:
        """List the corrections.

        Returns
        -------
        polars.DataFrame
            The columns number, kind and items.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.same("0", "1")
        >>> db.corrections().rows()
        [(1, 'same', ['0', '1'])]
        >>> db.close()
        """
        return edits.listing(self._state)

    @exclusive
    def withdraw(self, *numbers: Any, dry_run: bool = False) -> Changes:
        """Take corrections back.

        Parameters
        ----------
        *numbers
            As `corrections` shows them.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.same("0", "1")
        >>> db.withdraw(1).corrections
        -1
        >>> db.close()
        """
        state = self._begin(dry_run)
        return self._commit("withdraw", state, edits.withdraw(state, _flat(numbers)), dry_run)

    @exclusive
    def apply(self, corrections: Any, *, dry_run: bool = False) -> Changes:
        """Make several corrections, all or none.

        Parameters
        ----------
        corrections : path, table or iterable
            A table like that of `review`, or (answer, item, other) rows.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.apply([("same", "0", "1"), ("different", "2", "3")]).corrections
        2
        >>> db.close()
        """
        state = self._begin(dry_run)
        answers = inputs.corrections(corrections, state.ids)
        pairs = state.rows(item for answer in answers for item in answer[1:]).reshape(-1, 2)
        given = [(answer[0], rows) for answer, rows in zip(answers, pairs, strict=True)]
        return self._commit("apply", state, edits.correct(state, given), dry_run)

    @exclusive
    def review(self, limit: int = 100) -> pl.DataFrame:
        """Find the pairs of items that are most worth calling `same` or `different`.

        Parameters
        ----------
        limit : int
            How many questions.

        Returns
        -------
        polars.DataFrame
            One question a row, the most useful first. Fill in its column `answer`, and pass it to `apply`.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.review(5).columns[:4]
        ['answer', 'question', 'item', 'other']
        >>> db.close()
        """
        if not isinstance(limit, int | np.integer) or limit < 1:
            raise InputError(f"limit must be a whole number of at least 1; got {limit!r}")
        return review.questions(self._filled(), limit)

    # The file

    @exclusive
    def undo(self, *, dry_run: bool = False) -> Changes:
        """Take back the latest command in `history`. The one that created the library stays.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.remove("3")
        >>> db.undo().added
        1
        >>> db.close()
        """
        return self._travel(True, dry_run)

    @exclusive
    def redo(self, *, dry_run: bool = False) -> Changes:
        """Make the command that was undone last again. Any new command forgets the undone ones.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.remove("3"), db.undo()
        >>> db.redo().removed
        1
        >>> db.close()
        """
        return self._travel(False, dry_run)

    @exclusive
    def history(self) -> pl.DataFrame:
        """List the commands that can be undone or redone, oldest first.

        Returns
        -------
        polars.DataFrame
            The columns time (in UTC), command, changes and undone.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.remove("3")
        >>> db.history().drop("time").rows()
        [('remove', '1 item removed', False)]
        >>> db.close()
        """
        history = self._open.history()
        rows = [(e.time, e.command, e.summary, i >= history.done) for i, e in enumerate(history.entries)]
        names = dict.fromkeys(["time", "command", "changes"], pl.String)
        return pl.DataFrame(rows, names | {"undone": pl.Boolean}, orient="row")

    @exclusive
    def compact(self, *, dry_run: bool = False) -> Changes:
        """Write the file anew, with no trace of removed items. The history goes too.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.remove("3"), db.compact()
        >>> len(db.history())
        0
        >>> db.close()
        """
        state, notes = self._begin(dry_run), list[str]()
        if not dry_run:
            new, notes = growth.purged(state, self._method)
            new = levels.with_hierarchy(new)
            self._write(state, lambda: self._open.rewrite(new), new)
        return replace(Changes.between(state, state), dry_run=dry_run, notes=notes)

    @exclusive
    def dump(self, folder: Location) -> None:
        """Write every table as Parquet.

        Parameters
        ----------
        folder : str or Path
            A new or empty folder.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.dump("backup")
        >>> db.close()
        """
        dump.write(tables.all_tables(self._state), Path(folder))

    @staticmethod
    def salvage(path: Location, folder: Location) -> list[str]:
        """Dump what is intact in a database that is too damaged to open. The file is not changed.

        Parameters
        ----------
        path : str or Path
            The database.
        folder : str or Path
            A new or empty folder.

        Returns
        -------
        list of str
            What the dump lacks. If that is nothing, it is whole.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.close()
        >>> graphclust.Database.salvage("library.gcdb", "rescued")
        []
        """
        return salvage.salvage(Path(path), Path(folder))

    @exclusive
    def restore(self, folder: Location, *, dry_run: bool = False) -> Changes:
        """Fill this database, which must be empty, from a dump.

        Parameters
        ----------
        folder : str or Path
            What `dump` wrote.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.dump("backup")
        >>> db.close()
        >>> with graphclust.Database("copy.gcdb") as copy:
        ...     copy.restore("backup").added
        60
        """
        if len(state := self._begin(dry_run)):
            raise InputError(f"{self.path} already holds items; restore into a new file")
        return self._commit("restore", state, dump.read(Path(folder)), dry_run, rewrite=True)

    @exclusive
    def query(self, statement: str, parameters: dict[str, Any] | None = None) -> pl.DataFrame:
        """Run one read-only Cypher statement.

        Parameters
        ----------
        statement : str
        parameters : dict, optional
            A value for each `$name` in it.

        Returns
        -------
        polars.DataFrame

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.query("MATCH (c:Cluster {id: $id}) RETURN c.size", {"id": 0}).item()
        20
        >>> db.close()
        """
        return self._open.query(statement, parameters)

    @exclusive
    def info(self) -> dict[str, Any]:
        """Say what the database holds.

        Returns
        -------
        dict
            Counts, the method and its settings, and the property of each column.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.info()["items"]
        60
        >>> db.close()
        """
        return self._open.info()

    def _travel(self, back: bool, dry_run: bool) -> Changes:
        state = self._begin(dry_run)
        entry = self._open.history().next(back)
        if dry_run:
            reached = self._open.travel(state, back, dry_run)
        else:
            self._write(state, lambda: self._open.travel(state, back, dry_run))
            reached = self._state
        notes = [f"{'undid' if back else 'redid'} {entry.command}"] if entry and entry.command else []
        return replace(Changes.between(state, reached), dry_run=dry_run, notes=notes)


def read_for(path: Location, source: Any, reading: dict[str, Any]) -> Items:
    """Read items that are to be stored at `path`, and refuse before the work if they could not be."""
    if not os.path.exists(path):
        check_path(Path(path))
        return readers.read(source, **reading)
    with Database(path, read_only=True) as db:
        items = inputs.items(db._state, source, reading)
        if len(db):
            intake.matching(db._state, items)
    return items


def _described_anew(old: State, new: State) -> bool:
    return not new.items.drop("anchor", "tagged").equals(old.items.drop("anchor", "tagged"))


def _flat(given: tuple[Any, ...]) -> list[Any]:
    """Arguments given one by one, or as one list."""
    if len(given) != 1 or not isinstance(given[0], Iterable) or isinstance(given[0], str):
        return list(given)
    if isinstance(given[0], bytes | bytearray | memoryview) or len(getattr(given[0], "shape", "1")) != 1:
        raise InputError(f"give ids one by one, or as one list; got {type(given[0]).__name__}")
    return list(given[0])
