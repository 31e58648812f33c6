"""Deduplication: groups of near-copies around a representative."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphclust import Graph, Partition
from graphclust.kernels import best_per_group
from graphclust.parallel import kernel

from . import radius
from .auto.few import by_rule
from .auto.levels.copies import near_copies
from .auto.lists import K, scales, tabulate
from .radius import square

STRICT = 4  # among a few items, near-copies are this many times closer than the rule's bound for one group


@dataclass(frozen=True)
class Duplicates:
    """Near-copies, each group with a representative.

    Parameters
    ----------
    threshold : float, optional
        The lowest cosine, affinity or edge weight, or the largest distance, from a member to its
        representative. By default, the groups are the level of near-copies in `auto`'s hierarchy.

    Examples
    --------
    >>> import numpy as np, graphclust
    >>> records = np.random.default_rng(0).normal(size=(100, 32))
    >>> graphclust.cluster(np.vstack([records, records[:30] + 0.05]), "duplicates").n_clusters
    100
    """

    threshold: float | None = None

    def calibrate(self, graph: Graph) -> dict[str, Any]:
        """The threshold or, without one, the scale of the distances. Edge weights give no such scale."""
        if self.threshold is not None:
            radius.check(graph, self.threshold)
        elif graph.metric != "graph":
            return {"threshold": None, "scales": scales(graph)}
        return {"threshold": self.threshold}

    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        """The groups, each named by its representative."""
        if state["threshold"] is not None:
            chosen = representatives(graph, state["threshold"])
        elif "scales" in state and graph.n_edges:
            chosen = _most_central(graph, _level_of_copies(graph, state["scales"]))
        else:
            chosen = np.arange(graph.n_nodes)
        return Partition(chosen, representatives=chosen)


def _level_of_copies(graph: Graph, state: dict[str, Any]) -> np.ndarray:
    """Among no more items than one list holds, gaps say too little, and the raw measure decides."""
    if graph.n_nodes <= K:
        return by_rule(graph, state, STRICT).labels
    lists = tabulate(graph, state)
    return near_copies(lists)[lists.places]


def _most_central(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """For each node, the member of its cluster with the most weight on its arcs to the others."""
    sources = graph.sources()
    inside = labels[sources] == labels[graph.indices]
    weights = np.bincount(sources[inside], graph.weights[inside], graph.n_nodes)
    return best_per_group(labels, weights, int(labels.max()) + 1)[labels]


def representatives(graph: Graph, threshold: float) -> np.ndarray:
    """Nodes with the most close pairs go first, and each takes every free node within the threshold."""
    a, b = radius.close_pairs(graph, threshold)
    sources = np.concatenate([a, b])
    degrees = np.bincount(sources, minlength=graph.n_nodes)
    lists = (
        np.concatenate([[0], degrees.cumsum()]),
        np.concatenate([b, a])[np.argsort(sources, kind="stable")],
    )
    if graph.points is None:
        vectors, rows = np.zeros((0, 0), np.float32), np.zeros(0, np.int64)
    else:
        vectors, rows = np.asarray(graph.points.vectors), graph.points.rows
    measure = vectors, rows, radius.squared(graph, threshold), graph.metric == "cosine"
    return _gather(*lists, np.argsort(-degrees, kind="stable"), *measure)


@kernel
def _gather(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    vectors: np.ndarray,
    rows: np.ndarray,
    limit: float,
    unit: bool,
) -> np.ndarray:
    """With vectors, the search goes on through each new member's pairs, measuring from the leader."""
    chosen, tried = np.full(len(order), -1), np.full(len(order), -1)
    members = np.empty(len(order), np.int64)
    for leader in order:
        if chosen[leader] >= 0:
            continue
        chosen[leader], members[0], count, read = leader, leader, 1, 0
        while read < (count if len(rows) else 1):
            for node in indices[indptr[members[read]] : indptr[members[read] + 1]]:
                if chosen[node] < 0 and tried[node] != leader:
                    tried[node] = leader
                    if not len(rows) or square(vectors[rows[leader]], vectors[rows[node]], unit) <= limit:
                        chosen[node], members[count] = leader, node
                        count += 1
            read += 1
    return chosen
