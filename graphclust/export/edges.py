"""Which edges an export holds. Each function returns `source` and `target` rows, `weight`, and other data."""

from dataclasses import replace

import numpy as np
import polars as pl

from ..core.clustering import Clustering
from ..core.errors import InputError, check_choice
from ..core.graph import Graph
from ..core.items import Edges
from .tables import beside

CHOICES = ("strong", "all", "linked", "none")
INSIDE, ACROSS = 6, 2  # how far down a list a strong edge may be


def select(clustering: Clustering, which: str | None) -> tuple[pl.DataFrame, bool]:
    """Choose the edges to export.

    Parameters
    ----------
    clustering : Clustering
    which : {"strong", "all", "linked", "none"} or None
        By default a network's own edges, or else the strong ones.

    Returns
    -------
    edges : polars.DataFrame
        `source` and `target` rows, `weight`, and other data.
    directed : bool

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export.edges import select
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> len(select(result, "all")[0]), len(select(result, "none")[0])
    (13, 0)
    """
    own, nodes = clustering.items.edges, clustering.nodes
    which = which or ("strong" if own is None else "all")
    check_choice("edges", which, CHOICES)
    if which == "all" and own is not None:
        return _own(own), own.directed
    if which == "linked":
        linked = clustering.linked
        if linked is None:
            raise InputError(f"{clustering.method} cut the neighbour graph itself, which --edges all exports")
        return _table(*linked.pairs()), False
    graph = clustering.node_graph
    if which == "none":
        return _table(graph.indices[:0], graph.indices[:0], graph.weights[:0]), False
    if which == "strong":
        graph = _strong(graph, clustering.labels[nodes.first])
    return measured(nodes.to_items(replace(graph, points=None))), False


def measured(graph: Graph) -> pl.DataFrame:
    """Each pair once, in the user's own measure. Weights must be above 0, or Gephi drops the edge.

    Parameters
    ----------
    graph : Graph

    Returns
    -------
    polars.DataFrame
        `source`, `target` and `weight`, and `distance` where that is the measure.

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export.edges import measured
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> measured(result.graph).shape
    (13, 3)
    """
    table = _table(*replace(graph, weights=graph.values).pairs())
    if graph.space.is_distance:
        table = table.with_columns(weight=pl.Series(graph.pairs()[2]), distance="weight")
    return table.filter(pl.col("weight") > 0)


def _strong(graph: Graph, labels: np.ndarray) -> Graph:
    """The closest neighbours within a cluster, and across clusters those that are closest to each other."""
    graph = graph.top(INSIDE)
    back = graph.reverse_ranks()
    mutual = (graph.ranks() < ACROSS) & (back >= 0) & (back < ACROSS)
    return graph.where(mutual | (labels[graph.sources()] == labels[graph.indices]))


def _own(edges: Edges) -> pl.DataFrame:
    table = _table(edges.sources, edges.targets, edges.weights)
    return table if edges.columns is None else beside(table, edges.columns)


def _table(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(
        {"source": sources.astype(np.int32), "target": targets.astype(np.int32), "weight": weights}
    )
