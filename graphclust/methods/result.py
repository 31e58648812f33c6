"""A clustering with its levels, views and exports."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from .. import export
from .._utils.signature import is_neo4j
from ..core import statistics
from ..core.clustering import Clustering
from ..core.hierarchy import Hierarchy
from ..export import summary, tables
from . import levels

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes


class Result(Clustering):
    """What `graphclust.cluster` returns. Arrays have one value for each item, in input order.

    Attributes
    ----------
    labels : ndarray of shape (n,)
        Cluster ids. An item that belongs to nothing is a cluster of one; -1 appears only with `min_size`.
    confidence : ndarray of shape (n,)
        From 0 to 1.
    ids : list of str
    n_clusters : int
    levels : list of ndarray of shape (n,)
        The hierarchy, finest first. Each level is nested in the next.
    level : int
        The index of `labels` in `levels`.
    support : list of float or None
        How well the data supports each level, from 0 to 1, where the method says.
    modularity : float
        On the user's network, or else on the neighbour graph.
    method, parameters, state
        The method's name, its parameters, and what it derived from the data.
    graph, linked : Graph
        The neighbour graph, and the graph that the method cut where that differs.
    representatives : ndarray of shape (n,) or None
        For `duplicates`, the row that stands for each item.

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> result = graphclust.cluster(nx.ring_of_cliques(8, 5))
    >>> result.n_clusters, bool((result.levels[result.level] == result.labels).all())
    (8, True)
    """

    @property
    def ids(self) -> list[str]:
        """The items' ids; row numbers where the source has none."""
        return self.items.ids.to_list()

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """All the levels as a tree. Those that the method did not give are built on first use."""
        return levels.complete(self)

    @property
    def modularity(self) -> float:
        """Newman's modularity, with weights, and with directions where the user's network has them."""
        return statistics.modularity(
            statistics.item_edges(self.items, self.nodes, self.node_graph), self.labels
        )

    def at(
        self, level: int | None = None, *, n_clusters: int | None = None, min_size: int | None = None
    ) -> "Result":
        """Another cut of the same hierarchy, without a new search or run.

        Items of one source still stay apart, and tags still hold.

        Parameters
        ----------
        level : int, optional
            An index into `levels`. By default the level stays.
        n_clusters : int, optional
            Exactly this many clusters, if so many items differ. Items that belong to nothing join their
            nearest cluster, and do not use up the count. The cut becomes a level of the new result.
        min_size : int, optional
            Label the members of smaller clusters -1. Without it, every item has a cluster.

        Returns
        -------
        Result

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> result = graphclust.cluster(nx.ring_of_cliques(8, 5))
        >>> result.at(n_clusters=3).n_clusters
        3
        >>> result.at(min_size=6).labels[:3].tolist()
        [-1, -1, -1]
        """
        return replace(self, **levels.cut(self, levels.Cut(level, n_clusters, min_size)))

    def summary(self) -> str:
        """The counts, the settings, and notes on the input and on other well supported levels.

        Returns
        -------
        str

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> graphclust.cluster(nx.ring_of_cliques(8, 5)).summary().splitlines()[0]
        '40 items in 8 clusters; the largest has 5, and 0 are alone'
        """
        return summary.text(self)

    def communities(self) -> list[set[Hashable]]:
        """Each cluster as a set, by rising cluster id. Items labelled -1 are in none.

        Returns
        -------
        list of set
            Of a graph's own node objects, or else of ids.

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> graphclust.cluster(nx.barbell_graph(4, 0)).communities()
        [{0, 1, 2, 3}, {4, 5, 6, 7}]
        """
        members = self.items.keys or self.ids
        order = np.argsort(self.labels, kind="stable")[(self.labels < 0).sum() :]
        groups = np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)
        return [{members[row] for row in rows.tolist()} for rows in groups if len(rows)]

    def cluster_table(self) -> pl.DataFrame:
        """One row for each cluster, the largest first.

        Returns
        -------
        polars.DataFrame
            `cluster`, `name`, `size`, the id of the most `typical` item, and a list of `keywords`: words
            of the text column, or else the column values that set the cluster apart, such as `city=Oslo`.
            A text column adds `texts`, the three most typical. A network adds `density`
            (the share of the members' pairs that have an edge), `conductance` (the weight that crosses the
            boundary, over the volume of the smaller side), `modularity` (its term of the sum) and `hubs`
            (the three members of highest weighted degree).

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> first = graphclust.cluster(nx.barbell_graph(4, 0)).cluster_table().row(0, named=True)
        >>> first["size"], first["density"], round(first["conductance"], 3), first["hubs"][0]
        (4, 1.0, 0.077, '3')
        """
        return statistics.cluster_table(self)

    def annotate(self, graph: Any, attribute: str = "cluster", **options: Any) -> Any:
        """Write each item's cluster onto the user's own graph, AnnData or Neo4j nodes, in place.

        Parameters
        ----------
        graph : networkx.Graph, igraph.Graph, anndata.AnnData or "neo4j://HOST"
            What was clustered, or another one that has the items' ids. Unless all the items are in the
            graph or AnnData, nothing is written.
        attribute : str
            The node attribute to set. In an AnnData it is a categorical column of `obs`, with the
            parameters in `uns`. Neo4j's nodes also get it with `_confidence`, `_levels` and `_name` added.
        **options
            For Neo4j: the nodes' `label`, the `id_column` if one was chosen, and `overwrite=True` to
            replace a property that graphclust did not write.

        Returns
        -------
        object
            `graph`.

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> graph = nx.barbell_graph(4, 0)
        >>> graphclust.cluster(graph).annotate(graph).nodes[7]
        {'cluster': 1}
        """
        from .annotate import annotate

        annotate(self, graph, attribute, **options)
        return graph

    def to_polars(self) -> pl.DataFrame:
        """One row for each item.

        Returns
        -------
        polars.DataFrame
            `id`, `cluster` and `confidence`; a network's `degree`, `pagerank` and `participation`;
            the user's own columns; and `level_0` and up.

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> graphclust.cluster(nx.barbell_graph(4, 0)).to_polars().columns[:4]
        ['id', 'cluster', 'confidence', 'degree']
        """
        return tables.full_table(self, tables.user_columns(self.items, bool(self.names)))

    def to_networkx(self, edges: str | None = None) -> "nx.Graph":
        """The nodes, data and edges of a GraphML export, without its drawing.

        Parameters
        ----------
        edges : {"strong", "all", "linked", "none"}, optional

        Returns
        -------
        networkx.Graph
            A new graph, directed or with parallel edges if the source is.

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> graphclust.cluster(nx.barbell_graph(4, 0)).to_networkx().nodes[7]["cluster"]
        1
        """
        from ..export.objects import to_networkx

        return to_networkx(self, edges)

    def export(self, path: export.Target, **options: Any) -> None:
        """Write a table, a drawing for Gephi, a picture or a report.

        Parameters
        ----------
        path : path
            Its suffix gives the format: .csv, .tsv, .parquet, .graphml, .gexf, .png, .svg or .html.
            "neo4j://HOST" gets a copy, which a later one of the same `title` and `label` updates.
        **options
            The options of the `export` command, such as `view`, `around` and `edges`.

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> graphclust.cluster(nx.barbell_graph(4, 0)).export("barbell.graphml")
        >>> nx.read_graphml("barbell.graphml").nodes["7"]["cluster"]
        1
        """
        if is_neo4j(path):
            from ..connectors import neo4j

            neo4j.export(self, path, **options)
        else:
            export.write(self, path, **options)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the map of the clusters. It needs the `plot` extra.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default a new figure's.

        Returns
        -------
        matplotlib.axes.Axes

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> from matplotlib.figure import Figure
        >>> graphclust.cluster(nx.barbell_graph(4, 0)).plot(Figure().gca()).figure.savefig("map.png")
        """
        from ..export.objects import plot

        return plot(self, ax)

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {summary.headline(self)}>"

    def _repr_html_(self) -> str:
        from ..export.objects import notebook_html

        return notebook_html(self)
