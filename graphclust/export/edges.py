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
    """The edges, and whether they are directed. None means the user's own, or else the strong ones."""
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
    """Each pair once, in the user's own measure. Weights must be above 0, or Gephi drops the edge."""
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
