"""Items to nodes: rows ordered by content, exact copies collapsed, zero vectors set aside.

Methods see only nodes, so the same vectors give the same partition in any row order.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.arrays import frozen
from ..kernels import groups
from ..parallel import kernel, map_blocks
from .adjacency import among
from .graph import Graph
from .points import Points


@dataclass(frozen=True, eq=False)
class Nodes:
    """The map between item rows and graph nodes."""

    of_item: np.ndarray  # (items,) int32 node, or -1 for a zero vector under cosine
    first: np.ndarray  # (nodes,) the first item row of each node

    @classmethod
    def identity(cls, n: int) -> "Nodes":
        return cls(np.arange(n, dtype=np.int32), np.arange(n))

    @classmethod
    def of_vectors(cls, vectors: Any, drop_zeros: bool, hashes: np.ndarray | None = None) -> "Nodes":
        """Nodes in the order of a hash of their vectors, which makes any prefix a fair sample.

        Given their `hashes`, only rows whose hashes are equal are read.
        """
        hashes = content_hashes(vectors) if hashes is None else hashes
        order = np.argsort(hashes)
        order = order[hashes[order] != 0] if drop_zeros else order
        rising, starts = hashes[order], np.ones(len(order), np.bool_)
        tied = np.flatnonzero(rising[1:] == rising[:-1]) + 1
        runs = np.union1d(tied - 1, tied)
        order[runs] = order[runs][np.lexsort((order[runs], rising[runs]))]  # quicker than a stable sort

        def compare(a: int, b: int) -> None:
            starts[tied[a:b]] = (vectors[order[tied[a:b]]] != vectors[order[tied[a:b] - 1]]).any(1)

        map_blocks(compare, len(tied), 1 << 13)
        of_item = np.full(len(hashes), -1, np.int32)
        of_item[order] = np.cumsum(starts) - 1
        return cls(of_item, order[starts])

    def to_items(self, graph: Graph) -> Graph:
        """A graph over nodes as one over items. Each further copy gets one arc, to the first."""
        n = len(self.of_item)
        if np.array_equal(self.first, np.arange(n)):
            return graph
        rows = np.flatnonzero(self.of_item >= 0)
        copies = rows[self.first[self.of_item[rows]] != rows]
        # Each copy and zero vector becomes a node of its own, and then the nodes take the items' order.
        places, others = np.empty(n, np.int64), np.concatenate([copies, np.flatnonzero(self.of_item < 0)])
        places[np.concatenate([self.first, others])] = np.arange(n)
        if len(others):
            same = np.full(len(copies), 0 if graph.space.is_distance else 1, np.float32)
            graph = Graph(
                np.append(graph.indptr, graph.n_edges + np.arange(1, len(others) + 1).clip(max=len(copies))),
                np.concatenate([graph.indices, self.of_item[copies]]),
                np.concatenate([graph.weights, np.ones_like(same)]),
                np.concatenate([graph.values, same]),
                graph.space,
                graph.points,
            )
        points = None if graph.points is None else Points.of(graph.points.vectors, graph.points.space)
        lists = among(graph.indptr, graph.indices, graph.weights, graph.values, places)
        map_blocks(lambda a, b: _order_ties(lists[0][a : b + 1], *lists[1:]), n, 1 << 15)
        return Graph(*lists, graph.space, points)

    def with_copies(self, graph: Graph, k: int) -> Graph:
        """The true k-neighbour graph of the items: each lists its own copies, then its neighbours' copies."""
        listed = np.flatnonzero(self.of_item >= 0).astype(np.int32)
        if len(listed) == len(self.first):
            return self.to_items(graph)
        starts, order = groups(self.of_item[listed], len(self.first))
        lists = frozen(graph.indptr, np.int64), frozen(graph.indices, np.int32)
        targets, arcs = _expand(*lists, self.of_item, starts, listed[order], k)
        sources, kept = np.nonzero(targets >= 0)[0], arcs[targets >= 0]
        weights = np.append(graph.weights, np.float32(1))[kept]
        values = np.append(graph.values, np.float32(not graph.space.is_distance))[kept]
        return self._over_items(graph, sources, targets[targets >= 0], weights, values)

    def _over_items(self, graph: Graph, *arcs: np.ndarray) -> Graph:
        points = None if graph.points is None else Points.of(graph.points.vectors, graph.points.space)
        return Graph.from_edges(len(self.of_item), *arcs, space=graph.space, points=points)

    def from_items(self, graph: Graph) -> Graph:
        """The inverse of `to_items`."""
        return graph.subgraph(self.first)


def content_hashes(vectors: np.ndarray) -> np.ndarray:
    """A uint64 per row, equal for equal rows, and 0 only for zero vectors."""
    bits = frozen(vectors, np.float32).view(np.uint32)
    salts = np.random.RandomState(0).randint(1, 2**32, (2, bits.shape[1]), np.uint32)  # a frozen stream
    hashes = np.empty(len(bits), np.uint64)
    map_blocks(lambda a, b: _hash(bits[a:b], salts, hashes[a:b]), len(bits), 1 << 15)
    return hashes


@kernel
def _word(bits: np.uint32) -> np.uint64:
    """A float's bits, with -0.0 as 0.0."""
    return np.uint64(0) if bits == 0x80000000 else np.uint64(bits)


@kernel
def _hash(bits: np.ndarray, salts: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(bits)):
        total, seen = np.uint64(0), np.uint64(0)
        for t in range(bits.shape[1]):
            word = _word(bits[i, t])
            mixed = (word ^ np.uint64(salts[0, t])) * np.uint64(salts[1, t])
            total += (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
            seen |= word
        out[i] = total | np.uint64(1) if seen else np.uint64(0)


@kernel
def _order_ties(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, values: np.ndarray) -> None:
    """In each list, put arcs of equal weight in the order of their targets."""
    for i in range(len(indptr) - 1):
        for arc in range(indptr[i] + 1, indptr[i + 1]):
            while arc > indptr[i] and weights[arc - 1] == weights[arc] and indices[arc - 1] > indices[arc]:
                indices[arc - 1], indices[arc] = indices[arc], indices[arc - 1]
                values[arc - 1], values[arc] = values[arc], values[arc - 1]
                arc -= 1


@kernel
def _expand(
    indptr: np.ndarray,
    indices: np.ndarray,
    of_item: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    k: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Per item, k other items and the arc that leads to each; the arc is -1 for a copy."""
    targets, arcs = np.full((len(of_item), k), -1, np.int32), np.full((len(of_item), k), -1, np.int64)
    for item, node in enumerate(of_item):
        if node < 0:
            continue
        filled = 0
        for step in range(indptr[node + 1] - indptr[node] + 1):
            arc = indptr[node] + step - 1 if step else -1
            other = indices[arc] if step else node
            for member in members[starts[other] : min(starts[other + 1], starts[other] + k + 1)]:
                if member != item and filled < k:
                    targets[item, filled], arcs[item, filled] = member, arc
                    filled += 1
    return targets, arcs
