"""Connected components over a threshold: algorithm 1 of DA-Net (Guo et al., CVPR 2020)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from graphclust import Graph, Partition
from graphclust.kernels import components, connect
from graphclust.parallel import kernel, map_blocks

from . import evidence, radius

CUT = 1.5  # nats that an edge costs on top, where it leaves its component


@dataclass(frozen=True)
class Threshold:
    """Connected components of the pairs within a threshold.

    threshold: the lowest cosine, affinity or edge weight, or the largest distance. Derived if none.
    mutual: join only items that are in each other's neighbour lists.
    engine: exact compares every pair of vectors that could matter, at any size; auto follows --engine.
    """

    threshold: float | None = None
    mutual: bool = False
    engine: Literal["auto", "exact", "partitioned", "hnsw"] = "auto"

    def calibrate(self, graph: Graph) -> dict[str, Any]:
        if self.threshold is not None:
            radius.check(graph, self.threshold)
            return {"threshold": self.threshold}
        return {"threshold": derive(graph, self.mutual)}

    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        threshold = state["threshold"]
        if threshold is None:
            return Partition(np.arange(graph.n_nodes))
        if not self.mutual:
            return Partition(radius.connected(graph, threshold, self.engine == "exact"))
        linked = graph.where(radius.within(graph, threshold)).mutual()
        return Partition(components(graph.n_nodes, linked.sources(), linked.indices), linked=linked)


def derive(graph: Graph, mutual: bool) -> float | None:
    """The threshold whose components best predict which neighbours are well supported; None joins nothing.

    Naming the far end of an edge takes log(n) nats, or log(size) inside a component. The saving grows as
    components gather edges, and collapses when they chain together.
    """
    n, sign = graph.n_nodes, 1 if graph.space.is_distance else -1
    near, nodes = graph.top(evidence.WIDTH), evidence.sample(graph)
    arcs = near.arcs_of(nodes)
    if not len(arcs):
        return None
    owners, others = np.repeat(nodes, np.diff(near.indptr)[nodes]), near.indices[arcs]
    if graph.metric == "graph":
        weights = near.weights[arcs].clip(0)
    else:
        weights = evidence.support(near, evidence.calibrate(near), nodes)[arcs]
    seen = np.sort(sign * near.values[arcs])
    spread = np.linspace(seen[0], seen[-1], 24, dtype=np.float32)
    candidates = np.unique([*seen[:: -(-len(seen) // 64)], *spread])

    graph = graph.mutual() if mutual else graph
    sources, lengths = graph.sources(), sign * graph.values
    steps = np.empty(len(lengths), np.uint8)
    map_blocks(lambda a, b: _count_below(candidates, lengths[a:b], steps[a:b]), len(lengths), 1 << 18)
    order, ends = np.argsort(steps, kind="stable"), np.bincount(steps, minlength=len(candidates) + 1).cumsum()
    parent = np.arange(n, dtype=np.int32)
    best, chosen, labels = 0.0, min(seen[0], lengths.min(initial=np.inf)), None
    for candidate, added in zip(candidates, np.split(order, ends[:-1]), strict=False):
        connect(parent, sources[added], graph.indices[added])
        inside = weights * (parent[owners] == parent[others])
        gains = np.log((n + 1) / np.bincount(parent)[parent[nodes]]).repeat(np.diff(near.indptr)[nodes])
        saving = inside @ (gains + CUT)
        if saving > best:
            best, chosen, labels = saving, candidate, parent.copy()
    if labels is None:  # no groups: halfway from the closest pair to a copy, where that has a value
        return (
            None
            if graph.metric in ("affinity", "graph")
            else float(chosen / 2 if sign > 0 else (1 - chosen) / 2)
        )
    nearest_outside = lengths[labels[sources] != labels[graph.indices]].min(initial=max(seen[-1], chosen))
    return sign * _round_between(float(chosen), float(nearest_outside))


@kernel
def _count_below(candidates: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> None:
    """`searchsorted`, several times as fast for a few levels, since it does not branch."""
    for arc in range(len(lengths)):
        below = np.int32(0)
        for candidate in range(len(candidates)):
            below = np.int32(below + (candidates[candidate] < lengths[arc]))
        out[arc] = below


def _round_between(low: float, high: float) -> float:
    """A number with few digits from the middle of a gap, which leaves room on both sides for new items."""
    middle = (low + high) / 2
    for digits in range(2, 9):
        if abs((short := float(f"{middle:.{digits}g}")) - middle) < (high - low) / 4:
            return short
    return low
