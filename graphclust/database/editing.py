"""The commands of `Database` that name and correct."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ..core.errors import InputError, check_count
from .changes import Changes, listed_titles
from .handle import Handle, exclusive, flat
from .operations import edits, inputs, regroup, review


class Editing(Handle):
    """Names and corrections."""

    @exclusive
    def name(self, cluster: int | str, name: str | None, *, dry_run: bool = False) -> Changes:
        """Name a cluster. A name that is in use joins the two clusters.

        Parameters
        ----------
        cluster : int or str
            Its id, or its present name.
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
        if not isinstance(name, str | None):
            raise InputError(f"a name is a text; got {name!r}")
        state = self._begin(dry_run)
        text = state.spelled(name) if name and name.strip() else None
        return self._commit("name", state, edits.name(state, state.cluster_id(cluster), text), dry_run)

    @exclusive
    def merge(self, *clusters: Any, name: str | None = None, dry_run: bool = False) -> Changes:
        """Make several clusters one, for good. Any `different` between them is withdrawn.

        Parameters
        ----------
        *clusters
            Ids or names, one by one or as one list.
        name : str, optional
            The name that stays. It is needed where several of the clusters have one.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.merge(0, 1).merged
        {1: 0}
        >>> db.close()
        """
        state = self._begin(dry_run)
        new = regroup.merge(state, [state.cluster_id(cluster) for cluster in flat(clusters)], name)
        return self._commit("merge", state, new, dry_run)

    @exclusive
    def move(self, *items: Any, to: int | str, dry_run: bool = False) -> Changes:
        """Put exactly these items into another cluster, for good. Corrections that say otherwise give way.

        Parameters
        ----------
        *items
            Ids, one by one or as one list.
        to : int or str
            A cluster's id or name, or "new" for a cluster of their own.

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
        >>> db.move("0", "1", to="new").labels
        array([3, 3])
        >>> db.close()
        """
        state = self._begin(dry_run)
        rows = state.rows(flat(items))
        new = regroup.move(state, np.unique(rows), None if to == "new" else state.cluster_id(to))
        sources = listed_titles(state, state.labels[rows][state.labels[rows] != new.labels[rows]])
        notes = [f"moved from {sources}; now in {new.title(new.labels[rows[0]])}"] if sources else []
        changes = self._commit("move", state, new, dry_run, notes=notes)
        return replace(changes, ids=new.ids.gather(rows).to_list(), labels=new.labels[rows])

    @exclusive
    def hide(self, *clusters: Any, dry_run: bool = False) -> Changes:
        """Leave clusters of no interest out of `list`, `review` and the app. Exports keep them.

        Parameters
        ----------
        *clusters
            Ids or names, one by one or as one list.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.hide(0).summary()
        '1 cluster hidden'
        >>> db.close()
        """
        state = self._begin(dry_run)
        hidden = state.hidden.union(map(state.cluster_id, flat(clusters)))
        return self._commit("hide", state, replace(state, hidden=hidden), dry_run)

    @exclusive
    def unhide(self, *clusters: Any, dry_run: bool = False) -> Changes:
        """Show hidden clusters again.

        Parameters
        ----------
        *clusters
            Ids or names, one by one or as one list.

        Returns
        -------
        Changes

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> changes = db.hide(0), db.unhide(0)
        >>> len(db.list())
        3
        >>> db.close()
        """
        state = self._begin(dry_run)
        hidden = state.hidden.difference(map(state.cluster_id, flat(clusters)))
        return self._commit("unhide", state, replace(state, hidden=hidden), dry_run)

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
        rows = state.rows(flat(items))
        notes = [f"these are item ids, in {listed_titles(state, state.labels[rows])}; `merge` takes clusters"]
        return self._commit("same", state, edits.correct(state, [("same", rows)]), dry_run, notes=notes)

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
        new = edits.correct(state, [("different", state.rows(flat(items)))])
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
        return self._commit("withdraw", state, edits.withdraw(state, flat(numbers)), dry_run)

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
        check_count("limit", limit)
        return review.questions(self._filled(), limit)
