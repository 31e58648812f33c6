"""Bursts of near-identical vectors, which fill their neighbours' lists and hide the person around them."""

import numpy as np

from graphclust import Graph
from graphclust.kernels import components

from .lists import K

IDENTICAL = 0.98  # a centred cosine
FLAT = 24  # in fewer dimensions, such cosines are ordinary


def leaders(graph: Graph) -> np.ndarray | None:
    """For each node the first of its burst, if bursts crowd enough lists to be worth a second search.

    Where most items are in bursts, nothing shows that groups are any wider, so the bursts are the groups.
    """
    if graph.metric != "cosine" or graph.points is None or graph.points.dim < FLAT:
        return None
    n, arcs = graph.n_nodes, np.flatnonzero(graph.weights > IDENTICAL)
    leader = components(n, np.searchsorted(graph.indptr, arcs, "right") - 1, graph.indices[arcs])
    follows = leader != np.arange(n)
    if follows.mean() < 0.005 or (np.bincount(leader)[leader] > 1).mean() > 0.8:
        return None
    crowded = graph.table(follows[graph.indices], K, False).sum(1) >= K // 2
    return leader if crowded.mean() > 0.02 else None
