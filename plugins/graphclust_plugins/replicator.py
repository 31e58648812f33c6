"""Replicator Graph Clustering (Donoser, BMVC 2013): diffusion, a mutual kNN graph, and merging."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphclust import Graph, Partition
from graphclust.kernels import nearby_order, root
from graphclust.parallel import kernel, map_blocks

from . import evidence

SCALE_RANK = 10  # the neighbour whose distance is an item's local scale
TOLERANCE = 3.0  # Felzenszwalb and Huttenlocher's c at granularity 1
MOST_ROUNDS = 2000
MOST_NEIGHBORS = 1024


@dataclass(frozen=True)
class Replicator:
    """Replicator Graph Clustering: diffuses affinities, then merges along the mutual neighbour graph.

    granularity: higher gives more and smaller clusters.
    neighbors: S, the neighbours that each item's diffusion runs over.
    links: K, the neighbours that each item keeps for the Replicator Graph.
    rounds: steps of replicator dynamics; none runs them until they converge, as the paper does.
    prune: keep unrelated items apart by dropping links that shared neighbours do not support.
    adopt: let an item that is left alone join the cluster that holds most of its links.
    """

    granularity: float = 1.0
    neighbors: int = 35
    links: int = 10
    rounds: int | None = 2
    prune: bool = True
    adopt: bool = True

    def __post_init__(self) -> None:
        if self.granularity <= 0:
            raise ValueError(f"granularity must be above 0; got {self.granularity}")
        if not 1 <= self.neighbors <= MOST_NEIGHBORS:
            raise ValueError(f"neighbors must be from 1 to {MOST_NEIGHBORS}; got {self.neighbors}")
        if self.links < 1:
            raise ValueError(f"links must be at least 1; got {self.links}")
        if self.rounds is not None and not 0 <= self.rounds <= MOST_ROUNDS:
            raise ValueError(f"rounds must be from 0 to {MOST_ROUNDS}, or none; got {self.rounds}")

    def calibrate(self, graph: Graph) -> dict[str, Any]:
        return {"evidence": evidence.calibrate(graph)}

    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        network = graph.metric == "graph"
        near = (evidence.reweighted(graph, state["evidence"]) if network else graph).top(self.neighbors)
        diffused = diffuse(near, affinities(near, state["evidence"]["top"]), self.rounds)
        if self.prune and not network:
            read = near.ranks() < evidence.WIDTH
            read[read] = evidence.support(near.top(evidence.WIDTH), state["evidence"]) > 0
            diffused *= read
        kept = np.flatnonzero(diffused > 0)
        ranked = Graph.from_edges(near.n_nodes, near.sources()[kept], near.indices[kept], diffused[kept])
        ranked = ranked.top(self.links)
        linked = replicator_graph(ranked)
        labels = merge(linked, TOLERANCE / self.granularity)
        if self.adopt:
            labels = _adopt(ranked.indptr, ranked.indices, ranked.weights, labels, np.bincount(labels))
        return Partition(labels, linked=linked)


def affinities(graph: Graph, top: float) -> np.ndarray:
    """Payoffs from 0 to 1 per arc: exp(-d² / σᵢσⱼ), or a network's weights over each list's first."""
    sources, degrees = graph.sources(), np.diff(graph.indptr)
    if graph.metric == "graph" or not graph.n_edges:
        return graph.weights / graph.weights[graph.indptr[sources]]
    lengths = evidence.distances(graph, top)
    scales = lengths[graph.indptr[:-1] + np.minimum(degrees, SCALE_RANK) - 1] * (degrees > 0)
    own, theirs = (
        lengths / scales[ends].clip(1e-6 * lengths.max() or 1) for ends in (sources, graph.indices)
    )
    return np.exp(-own * np.where(degrees[graph.indices] > 0, theirs, own))


def diffuse(graph: Graph, payoffs: np.ndarray, rounds: int | None) -> np.ndarray:
    """Algorithm 1: from each item's row, x ← x ⊙ Ax / xᵀAx. Returns each x on the item's arcs.

    A has the `payoffs`, ones on its diagonal, and rows that sum to 1. Zeros of x stay zero, so an item's
    game is played among itself and its list.
    """
    totals = (1 + np.bincount(graph.sources(), payoffs, graph.n_nodes)).astype(np.float32)
    out = np.empty(graph.n_edges, np.float32)
    width = -(-(int(np.diff(graph.indptr).max(initial=0)) + 2) // 8) * 8  # whole vector registers
    game = graph.indptr, graph.indices, payoffs.astype(np.float32, copy=False), totals, width
    stop = (MOST_ROUNDS, 1e-6) if rounds is None else (rounds, 0.0)
    order = nearby_order(graph.indptr, graph.indices)
    map_blocks(lambda a, b: _diffuse(*game, *stop, order[a:b], out), graph.n_nodes, 1 << 12, "Diffusing")
    return out


def replicator_graph(ranked: Graph) -> Graph:
    """The mutual graph of the diffused rows, each scaled to a maximum of 1."""
    sources, back = ranked.sources(), ranked.reverse_ranks()
    scaled = ranked.weights / ranked.weights[ranked.indptr[sources]]
    both = np.flatnonzero(back >= 0)
    targets = ranked.indices[both]
    weights = (scaled[both] + scaled[ranked.indptr[targets] + back[both]]) / 2
    return Graph.from_edges(ranked.n_nodes, sources[both], targets, weights)


def merge(linked: Graph, tolerance: float) -> np.ndarray:
    """Felzenszwalb-Huttenlocher: by rising d = 1 - weight, join where d ≤ min(Int(C) + tolerance / |C|)."""
    sources = linked.sources()
    once = np.flatnonzero(sources < linked.indices)
    once = once[np.argsort(-linked.weights[once], kind="stable")]
    return _merge(linked.n_nodes, sources[once], linked.indices[once], 1 - linked.weights[once], tolerance)


@kernel
def _diffuse(
    indptr: np.ndarray,
    indices: np.ndarray,
    payoffs: np.ndarray,
    totals: np.ndarray,
    width: int,
    rounds: int,
    tolerance: float,
    nodes: np.ndarray,
    out: np.ndarray,
) -> None:
    place = np.zeros(len(totals), np.uint16)  # a player's column; 0 collects the payoffs of outsiders
    game, players = np.empty((width, width), np.float32), np.empty(width, np.int64)
    x, gain = np.empty(width, np.float32), np.empty(width, np.float32)
    for i in nodes:
        size = indptr[i + 1] - indptr[i] + 2
        x[:], game[:size] = 0, 0
        x[1], players[1] = 1, i
        for p in range(2, size):
            x[p], players[p] = payoffs[indptr[i] + p - 2], indices[indptr[i] + p - 2]
        for p in range(1, size):
            place[players[p]] = p
            x[p] /= totals[i]
        for p in range(1, size):
            game[p, p] = 1
            for arc in range(np.uint64(indptr[players[p]]), np.uint64(indptr[players[p] + 1])):
                game[p, place[np.uint32(indices[arc])]] = payoffs[arc]
        for _ in range(rounds):
            mean = change = np.float32(0)
            for p in range(1, size):
                total = np.float32(0)
                for q in range(width):
                    total += game[p, q] * x[q]
                gain[p] = total / totals[players[p]]
                mean += x[p] * gain[p]
            for p in range(1, size):
                share = x[p] * gain[p] / mean
                change += abs(share - x[p])
                x[p] = share if share > 1e-15 else 0
            if change < tolerance:
                break
        place[i] = 0
        for p in range(2, size):
            out[indptr[i] + p - 2], place[players[p]] = x[p], 0


@kernel
def _merge(
    n: int, sources: np.ndarray, targets: np.ndarray, gaps: np.ndarray, tolerance: float
) -> np.ndarray:
    parent, sizes, limits = np.arange(n, dtype=np.int32), np.ones(n), np.full(n, tolerance)
    for edge in range(len(gaps)):
        a, b = root(parent, sources[edge]), root(parent, targets[edge])
        if a != b and gaps[edge] <= min(limits[a], limits[b]):
            parent[b] = a
            sizes[a] += sizes[b]
            limits[a] = gaps[edge] + tolerance / sizes[a]
    for node in range(n):
        parent[node] = root(parent, node)
    return parent


@kernel
def _adopt(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, labels: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """In many dimensions, the items at a cluster's edge list its centre, and none lists them back."""
    out, votes = labels.copy(), np.zeros(len(labels))
    for i in range(len(labels)):
        if sizes[labels[i]] == 1:
            total = 0.0
            for arc in range(indptr[i], indptr[i + 1]):
                votes[labels[indices[arc]]] += weights[arc]
                total += weights[arc]
            for arc in range(indptr[i], indptr[i + 1]):
                label = labels[indices[arc]]
                if 2 * votes[label] > total and sizes[label] > 1:
                    out[i] = label
                votes[label] = 0
    return out
