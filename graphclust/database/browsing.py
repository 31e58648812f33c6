"""The commands of `Database` that show clusters and items."""

from typing import Any

import polars as pl

from ..core.errors import check_count
from .handle import Handle, exclusive
from .operations import browse


class Browsing(Handle):
    """Looking at a library."""

    @exclusive
    def list(self, level: int | None = None, *, hidden: bool = False) -> pl.DataFrame:
        """List the clusters, the largest first.

        Parameters
        ----------
        level : int, optional
            Another level to look at, whose clusters have numbers that no other command knows.
        hidden : bool
            Include the hidden clusters, and a column `hidden`.

        Returns
        -------
        polars.DataFrame
            As `Result.cluster_table`: cluster, name, size, typical, keywords, and more for a network.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.list()["size"].to_list()
        [20, 20, 20]
        >>> db.close()
        """
        return browse.clusters(self._state, level, hidden)

    @exclusive
    def show(self, cluster: int | str) -> pl.DataFrame:
        """List a cluster's members, the most typical first.

        Parameters
        ----------
        cluster : int or str
            Its id or its name.

        Returns
        -------
        polars.DataFrame
            The columns id and confidence, and then your own.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.show(0).shape
        (20, 2)
        >>> db.close()
        """
        return browse.members(self._state, self._state.cluster_id(cluster))

    @exclusive
    def similar(self, item: Any, n: int = 10) -> pl.DataFrame:
        """List the items that are most like one, the closest first.

        Parameters
        ----------
        item : str
            An id.
        n : int
            How many. Of a matrix or a network, only the stored neighbours are known.

        Returns
        -------
        polars.DataFrame
            The columns id, cluster, name, and your own measure as `similarity` or `distance`.

        Examples
        --------
        >>> import graphclust, sklearn.datasets
        >>> vectors, _ = sklearn.datasets.make_blobs(60, 32, centers=3, random_state=0)
        >>> db = graphclust.Database("library.gcdb")
        >>> changes = db.add(vectors)
        >>> db.similar("0", 3)["cluster"].n_unique()
        1
        >>> db.close()
        """
        check_count("n", n)
        return browse.similar(self._state, int(self._state.rows([item])[0]), n)
