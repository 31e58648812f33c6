"""Statistics that describe a clustering: typical items, modularity, and a table of the clusters."""

import numpy as np
import polars as pl

from .clustering import Clustering
from .graph import Graph
from .items import Edges, Items
from .keywords import keywords
from .nodes import Nodes

NEIGHBORS = 16  # of each item in a neighbour graph that count
HUBS = 3  # listed for each community
TEXTS = 3  # listed for each cluster


def typical_first(clustering: Clustering, labels: np.ndarray | None = None) -> np.ndarray:
    """Item rows by cluster, and within it from the most typical. `labels` may number the clusters anew.

    An item is as typical as its confidence times the weight of its edges inside its cluster.
    """
    labels = clustering.labels if labels is None else labels
    inside = strength_inside(closest(clustering.node_graph), labels[clustering.nodes.first])
    return np.lexsort((-inside[clustering.nodes.of_item] * clustering.confidence, labels))


def closest(graph: Graph) -> Graph:
    """The arcs that count: to each node's closest neighbours, or all of the user's own edges."""
    return graph if graph.metric == "graph" else graph.top(NEIGHBORS)


def strength_inside(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """`strength`, counting the arcs within the nodes' clusters."""
    return strength(graph, np.repeat(labels, np.diff(graph.indptr)) == labels[graph.indices])


def strength(graph: Graph, counted: np.ndarray | bool = True) -> np.ndarray:
    """Per node, the weight of the counted arcs that it lists, and in a directed network that reach it.

    A last 0 follows, for the items whose node is -1.
    """
    weights = np.maximum(graph.weights, 0) * counted
    totals = np.bincount(graph.sources(), weights, graph.n_nodes + 1)
    if graph.directed and graph.metric == "graph":
        totals = totals + np.bincount(graph.indices, weights, graph.n_nodes + 1)
    return totals


def item_edges(items: Items, nodes: Nodes, graph: Graph) -> Edges:
    """The user's own edges, or else the neighbour graph's as undirected ones between item rows."""
    if items.edges is not None:
        return items.edges
    sources, targets, weights = graph.pairs()
    return Edges(nodes.first[sources], nodes.first[targets], weights)


def modularity(edges: Edges, labels: np.ndarray) -> float:
    """Newman's modularity on the edges of positive weight, or Leicht and Newman's if they are directed."""
    return float(_modularities(edges.directed, *_volumes(edges, labels)).sum())


def _modularities(
    directed: bool, inside: np.ndarray, leaving: np.ndarray, arriving: np.ndarray
) -> np.ndarray:
    """Each cluster's term of the modularity."""
    total = leaving.sum() or 1
    expected = leaving * arriving if directed else np.square(leaving + arriving) / 4
    return inside / total - expected / total**2


def cluster_table(clustering: Clustering) -> pl.DataFrame:
    """One row for each cluster, the largest first: see `Result.cluster_table`."""
    labels, ids = clustering.labels, clustering.items.ids
    numbers, sizes = np.unique(labels, return_counts=True)
    order = typical_first(clustering)
    table = pl.DataFrame({"cluster": numbers, "size": sizes}).select(
        "cluster",
        name=pl.col("cluster").replace_strict(clustering.names, default=None, return_dtype=pl.String),
        size="size",
        typical=ids.gather(order[sizes.cumsum() - sizes]),
        keywords=keywords(clustering.items, labels),
    )
    if (texts := clustering.items.texts) is not None:
        members = pl.DataFrame({"cluster": labels, "texts": texts})[order]
        distinct = pl.col("texts").drop_nulls().unique(maintain_order=True).head(TEXTS)
        table = table.with_columns(members.group_by("cluster", maintain_order=True).agg(distinct)["texts"])
    if clustering.items.edges is not None:
        table = table.hstack(community_table(clustering))
    return table.filter(pl.col("cluster") >= 0).sort("size", descending=True, maintain_order=True)


def community_table(clustering: Clustering) -> pl.DataFrame:
    """Density, conductance, modularity and hubs of a network's communities, by rising label."""
    edges, graph = clustering.items.edges, clustering.node_graph
    assert edges is not None
    _, dense, sizes = np.unique(clustering.labels, return_inverse=True, return_counts=True)
    sources = np.repeat(dense, np.diff(graph.indptr))
    arcs = np.bincount(sources, (sources == dense[graph.indices]) & (graph.weights > 0), len(sizes))
    inside, leaving, arriving = _volumes(edges, dense)
    volume = leaving + arriving
    smaller = np.minimum(volume, volume.sum() - volume)
    members = pl.DataFrame({"cluster": dense, "id": clustering.items.ids})
    members = members[np.lexsort((-strength(graph)[:-1], dense))]
    return pl.DataFrame(
        {
            "density": arcs / np.maximum(sizes * (sizes - 1), 1),
            "conductance": np.clip((volume - 2 * inside) / np.where(smaller > 0, smaller, 1), 0, 1),
            "modularity": _modularities(edges.directed, inside, leaving, arriving),
            "hubs": members.group_by("cluster", maintain_order=True).agg(pl.col("id").head(HUBS))["id"],
        }
    )


def _volumes(edges: Edges, labels: np.ndarray) -> tuple[np.ndarray, ...]:
    """Per cluster, the weight of the edges inside it, that start in it, and that end in it. -1 is alone."""
    labels = np.where(labels < 0, labels.max(initial=-1) + np.cumsum(labels < 0), labels).astype(np.int32)
    a, b, weights = labels[edges.sources], labels[edges.targets], edges.weights.clip(0)
    sums = (a, weights * (a == b)), (a, weights), (b, weights)
    return tuple(np.bincount(ends, each, labels.max(initial=-1) + 1) for ends, each in sums)
