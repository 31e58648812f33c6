"""Sums over the arcs that tie a piece to itself, to its cluster and to the clusters beside it."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import frozen
from ..constraints.splitting import sharpened
from ..core.graph import Graph
from ..kernels import groups
from ..parallel import kernel
from .pieces import Pieces

COUNT, NEAR, PULL, LENGTH = range(4)  # what is summed: arcs, by rank, by weight, and their lengths
OUT, IN = range(2)  # arcs that the piece lists, and arcs that list it
SELF, HOME, FIRST, SECOND, ALL = range(5)  # HOME is the rest of its cluster; FIRST and SECOND are its rivals


@dataclass(frozen=True, eq=False)
class Ties:
    """`sums` is (pieces, 5, 2, 4), by the three groups of constants above."""

    sums: np.ndarray
    clusters: np.ndarray  # (pieces, 4) the cluster at SELF, HOME, FIRST and SECOND, or -1

    def where(self, keep: np.ndarray) -> "Ties":
        return Ties(self.sums[keep], self.clusters[keep])


@dataclass(frozen=True, eq=False)
class Arcs:
    """A graph's arcs in both directions, with measures that are free of its scale."""

    graph: Graph
    measures: np.ndarray  # (m, 4)
    sources: np.ndarray
    incoming: tuple[np.ndarray, np.ndarray]  # starts and arcs, by target

    @classmethod
    def of(cls, graph: Graph) -> "Arcs":
        measures = np.ones((graph.n_edges, 4), np.float32)
        pull, lengths = sharpened(graph), graph.distances()
        measures[:, PULL] = pull / (pull.mean() or 1)
        if graph.metric == "graph":  # whose lists are in no order where weights are equal
            measures[:, NEAR] = measures[:, PULL] / 10
        else:
            measures[:, NEAR] = np.reciprocal(graph.ranks() + 2, dtype=np.float32)
            measures[:, LENGTH] = lengths / (lengths.mean() or 1)
        return cls(graph, measures, graph.sources(), groups(graph.indices, graph.n_nodes))

    def ties(self, pieces: Pieces, labels: np.ndarray) -> Ties:
        found = Ties(np.zeros((len(pieces), 5, 2, 4), np.float32), np.full((len(pieces), 4), -1))
        lists = frozen(self.graph.indptr, np.int64), frozen(self.graph.indices, np.int32)
        arcs = *lists, *self.incoming, self.sources, self.measures
        _sum(pieces.starts, pieces.members, labels, *arcs, found.sums, found.clusters)
        return found


@kernel
def _sum(
    starts: np.ndarray,
    members: np.ndarray,
    labels: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    in_starts: np.ndarray,
    in_arcs: np.ndarray,
    sources: np.ndarray,
    measures: np.ndarray,
    sums: np.ndarray,
    clusters: np.ndarray,
) -> None:
    own = labels.max() + 1  # the label that a piece's members carry during its turn
    labels, totals, met = labels.copy(), np.zeros((own + 1, 2, 4), np.float32), np.empty(own + 1, np.int64)
    for piece in range(len(starts) - 1):
        nodes, count = members[starts[piece] : starts[piece + 1]], 0
        home = labels[nodes[0]]
        for node in nodes:
            labels[node] = own
        for node in nodes:
            listed = indptr[node + 1] - indptr[node]
            for step in range(listed + in_starts[node + 1] - in_starts[node]):
                way = OUT if step < listed else IN
                arc = indptr[node] + step if way == OUT else in_arcs[in_starts[node] + step - listed]
                label = labels[indices[arc] if way == OUT else sources[arc]]
                if totals[label, OUT, COUNT] + totals[label, IN, COUNT] == 0:
                    met[count] = label
                    count += 1
                for what in range(4):
                    totals[label, way, what] += measures[arc, what]
        for node in nodes:
            labels[node] = home
        first, second, most, next_most = -1, -1, 0.0, 0.0
        for label in met[:count]:
            pull = (totals[label, OUT, PULL] + totals[label, IN, PULL]) * (label != home and label != own)
            if pull > most:
                first, second, most, next_most = label, first, pull, most
            elif pull > next_most:
                second, next_most = label, pull
        clusters[piece, SELF] = clusters[piece, HOME] = home
        clusters[piece, FIRST], clusters[piece, SECOND] = first, second
        for label in met[:count]:
            slot = SELF if label == own else HOME if label == home else FIRST if label == first else SECOND
            for way in range(2):
                for what in range(4):
                    if slot != SECOND or label == second:
                        sums[piece, slot, way, what] = totals[label, way, what]
                    sums[piece, ALL, way, what] += totals[label, way, what]
                    totals[label, way, what] = 0
