"""Deduplication: groups of near-copies around a representative, without chaining."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphclust import Graph, Partition
from graphclust.parallel import kernel

from . import evidence, radius
from .radius import square

WIDEST = 0.15  # of the distance between strangers: the most that a derived threshold allows


@dataclass(frozen=True)
class Duplicates:
    """Near-copies: every member is within the threshold of its cluster's representative.

    threshold: the lowest cosine, affinity or edge weight, or the largest distance. Derived if none.
    """

    threshold: float | None = None

    def calibrate(self, graph: Graph) -> dict[str, Any]:
        if self.threshold is not None:
            radius.check(graph, self.threshold)
            return {"threshold": self.threshold}
        return {"threshold": derive(graph)}

    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        threshold = state["threshold"]
        chosen = np.arange(graph.n_nodes) if threshold is None else representatives(graph, threshold)
        return Partition(chosen, representatives=chosen)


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


def derive(graph: Graph) -> float | None:
    """The widest threshold at which near-copies stand apart from everything else; None joins nothing.

    It starts at WIDEST, and halves until the groups with nothing else within twice that distance
    outnumber the clusters that have. Edge weights do not say what a copy would weigh, so they get None.
    """
    if graph.metric == "graph" or not graph.n_edges:
        return None
    similar = not graph.space.is_distance
    if graph.metric == "affinity" and not graph.values.min() < graph.values.max() <= 1 + 1e-5:
        return None
    # Affinities up to 1 are read as cosines, and may all lie close to 1.
    far = evidence.stranger_distance(graph, 1.0)
    far = min(far, evidence.distances(graph, 1.0).max()) if graph.metric == "affinity" else far

    def threshold(distance: float) -> float:
        distance = float(f"{distance:.2g}")
        return round(1 - distance**2 / 2, 10) if similar else distance

    for distance in WIDEST * far / 2 ** np.arange(20):
        chosen = representatives(graph, threshold(distance))
        near = graph.where(radius.within(graph, threshold(2 * distance)))
        a, b = chosen[near.sources()], chosen[near.indices]
        crowded = np.zeros(graph.n_nodes, bool)
        crowded[a[a != b]] = crowded[b[a != b]] = True
        if crowded.sum() <= (~crowded & (np.bincount(chosen, minlength=graph.n_nodes) > 1)).sum():
            break
    return threshold(distance)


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
