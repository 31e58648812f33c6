"""Sums over the arcs from a part to itself, to the rest of its cluster and to the adjacent clusters."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import frozen
from ..constraints.splitting import sharpened
from ..core.graph import Graph
from ..kernels import groups
from ..parallel import kernel, map_blocks, meanwhile
from .parts import Parts

COUNT, RANK, WEIGHT, LENGTH = range(4)  # what is summed per arc: 1, 1 / (rank + 2), its weight, its length
OUT, IN = range(2)  # arcs that the part lists, and arcs that list it
SELF, HOME, FIRST, SECOND, ALL = range(5)  # HOME: the rest of its cluster; FIRST, SECOND: the closest others


@dataclass(frozen=True, eq=False)
class ArcSums:
    """`sums` is (parts, 5, 2, 4), by the three groups of constants above."""

    sums: np.ndarray
    clusters: np.ndarray  # (parts, 4) the cluster at SELF, HOME, FIRST and SECOND, or -1

    def where(self, keep: np.ndarray) -> "ArcSums":
        return ArcSums(self.sums[keep], self.clusters[keep])


@dataclass(frozen=True, eq=False)
class Arcs:
    """A graph's arcs in both directions, with measures that are free of its scale."""

    graph: Graph
    measures: np.ndarray  # (m, 4)
    sources: np.ndarray
    incoming: tuple[np.ndarray, np.ndarray]  # starts and arcs, by target

    @classmethod
    def of(cls, graph: Graph) -> "Arcs":
        measures = np.empty((graph.n_edges, 4), np.float32)
        with meanwhile(lambda: groups(graph.indices, graph.n_nodes)) as incoming:
            weight, sources = sharpened(graph), graph.sources()
            weight /= weight.mean() or 1
            lengths = graph.distances()
            typical = lengths.mean() or 1

            def block(a: int, b: int) -> None:
                some = measures[a:b]
                some[:, COUNT], some[:, WEIGHT] = 1, weight[a:b]
                if graph.metric == "graph":  # whose lists are in no order where weights are equal
                    some[:, RANK], some[:, LENGTH] = some[:, WEIGHT] / 10, 1
                else:
                    ranks = np.arange(a, b) - graph.indptr[sources[a:b]]
                    some[:, RANK], some[:, LENGTH] = (
                        1 / (ranks + 2).astype(np.float32),
                        lengths[a:b] / typical,
                    )

            map_blocks(block, graph.n_edges, 1 << 16)
            return cls(graph, measures, sources, incoming())

    def sum(self, parts: Parts, labels: np.ndarray) -> ArcSums:
        found = ArcSums(np.zeros((len(parts), 5, 2, 4), np.float32), np.full((len(parts), 4), -1))
        lists = frozen(self.graph.indptr, np.int64), frozen(self.graph.indices, np.int32)
        arcs = *lists, *self.incoming, self.sources, self.measures
        _sum(parts.starts, parts.members, labels, *arcs, found.sums, found.clusters)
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
    own = labels.max() + 1  # the label that a part's members carry during its turn
    labels, totals, met = labels.copy(), np.zeros((own + 1, 2, 4), np.float32), np.empty(own + 1, np.int64)
    for part in range(len(starts) - 1):
        nodes, count = members[starts[part] : starts[part + 1]], 0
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
            weight = (totals[label, OUT, WEIGHT] + totals[label, IN, WEIGHT]) * (
                label != home and label != own
            )
            if weight > most:
                first, second, most, next_most = label, first, weight, most
            elif weight > next_most:
                second, next_most = label, weight
        clusters[part, SELF] = clusters[part, HOME] = home
        clusters[part, FIRST], clusters[part, SECOND] = first, second
        for label in met[:count]:
            slot = SELF if label == own else HOME if label == home else FIRST if label == first else SECOND
            for way in range(2):
                for what in range(4):
                    if slot != SECOND or label == second:
                        sums[part, slot, way, what] = totals[label, way, what]
                    sums[part, ALL, way, what] += totals[label, way, what]
                    totals[label, way, what] = 0
