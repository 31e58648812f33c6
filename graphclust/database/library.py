"""`Database`, with its methods for clustering and for items. Its base classes have the other commands."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .. import connectors
from ..connectors.embedding import journal
from ..core.items import Items
from ..methods import pipeline, registry
from ..methods.registry import Method
from ..methods.result import Result
from ..neighbors import Search
from .browsing import Browsing
from .changes import Changes
from .editing import Editing
from .handle import Location, exclusive, flat
from .maintenance import Maintenance
from .operations import (
    growth,
    inputs,
    intake,
    levels,
    networks,
    predict,
    recluster,
)
from .operations.assignment import names_of
from .state import State
from .storage.files.access import check_path


class Database(Browsing, Editing, Maintenance):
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
            Vectors in any form that `graphclust.cluster` reads; for a network, edges or a table of nodes.
        ids : sequence, optional
            The ids of an array's rows. By default the row numbers continue.
        copies : bool
            Accept items without ids whose vectors are all stored already, and edges that are.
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
        items = inputs.items(state, source, reading | {"ids": ids}, growing=True)
        add = networks.add if state.facts.kind == "graph" else growth.add
        new, notes, rows = add(state, items, self._method, copies)
        changes = self._commit("add", state, new, dry_run, notes=[*items.notes, *notes])
        journal.discard(source)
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
        changes = self._commit("update", state, new, dry_run, rewrite=True, notes=[*items.notes, *notes])
        journal.discard(source)
        return changes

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
        rows = state.rows(flat(items))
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
        items = inputs.queries(state, source, reading | {"ids": ids})
        labels, confidence = np.full(len(items), -1), np.ones(len(items), np.float32)
        if len(state):
            labels, confidence = predict.predict(
                state, intake.comparable(state, inputs.aligned(state, items), "predict"), self._method()
            )
        return pl.DataFrame(
            {"id": items.ids, "cluster": labels, "confidence": confidence, "name": names_of(state, labels)}
        )


def read_for(path: Location, source: Any, reading: dict[str, Any]) -> Items:
    """Read items that are to be stored at `path`, and refuse before the work if they could not be."""
    if not os.path.exists(path):
        check_path(Path(path))
        return connectors.read(source, **reading)
    with Database(path, read_only=True) as db:
        items = inputs.items(db._state, source, reading)
        if len(db):
            intake.matching(db._state, items)
    return items


def _described_anew(old: State, new: State) -> bool:
    return not new.items.drop("anchor", "tagged").equals(old.items.drop("anchor", "tagged"))
