"""The density-aware graph: densities, chains and cliques (eqs. 2 to 4)."""

from dataclasses import dataclass

import numpy as np

from ..core.graph import Graph
from ..parallel import map_blocks


@dataclass(frozen=True)
class Reach:
    """How far cliques and chains extend. The bounds are cosines of the network's input."""

    clique_size: int
    clique_bound: float
    chain_bound: float


@dataclass(frozen=True, eq=False)
class Structure:
    """Every item's clique and the next item of its chain."""

    features: np.ndarray  # (n, d) unit vectors
    graph: Graph
    clique_sizes: np.ndarray  # (n,) the item and the start of its neighbour list
    denser: np.ndarray  # (n,) the next item of a chain, or -1 at a peak

    @classmethod
    def of(cls, features: np.ndarray, graph: Graph, reach: Reach, neighbors: int) -> "Structure":
        """`graph.weights` are the inner products of `features`; the density sums `neighbors` of them."""
        close = graph.table(graph.weights, reach.clique_size, -np.inf) > reach.clique_bound  # eq. 4
        denser = nearest_denser(features, graph, density(graph, neighbors), reach.chain_bound)
        return cls(features, graph, 1 + close.sum(1), denser)

    def __len__(self) -> int:
        return len(self.features)

    def cliques(self, items: np.ndarray) -> np.ndarray:
        """(items, longest): each item, then its neighbours above τ, padded with -1."""
        sizes = self.clique_sizes[items]
        members = np.full((len(items), sizes.max()), -1, np.int64)
        members[:, 0] = items
        rows, ranks = np.nonzero(np.arange(1, members.shape[1]) < sizes[:, None])
        members[rows, ranks + 1] = self.graph.indices[self.graph.indptr[items[rows]] + ranks]
        return members

    def chains(self, items: np.ndarray, length: int) -> np.ndarray:
        """(items, longest): each item, then up to `length` - 1 steps towards its peak, padded with -1."""
        steps = [items.astype(np.int64)]
        while len(steps) < length:
            step = np.where(steps[-1] >= 0, self.denser[steps[-1]], -1)
            if (step < 0).all():
                break
            steps.append(step)
        return np.column_stack(steps)


def density(graph: Graph, neighbors: int) -> np.ndarray:
    """Eq. 2: the sum of the similarities to the nearest neighbours."""
    return graph.table(graph.weights, neighbors, 0).sum(1, np.float64)


def first_denser(graph: Graph, rho: np.ndarray) -> np.ndarray:
    """The first arc of each list that leads to a denser item, where there is one."""
    rising = np.flatnonzero(rho[graph.indices] > np.repeat(rho, np.diff(graph.indptr)))
    starts = np.searchsorted(rising, graph.indptr)
    return rising[starts[:-1][np.diff(starts) > 0]]


def nearest_denser(features: np.ndarray, graph: Graph, rho: np.ndarray, bound: float) -> np.ndarray:
    """Eq. 3: each item's most similar item among all denser ones, or -1 if that is below `bound`."""
    n = len(features)
    arcs = first_denser(graph, rho)
    items = np.searchsorted(graph.indptr, arcs, side="right") - 1
    denser = np.full(n, -1, np.int64)
    denser[items] = np.where(graph.weights[arcs] >= bound, graph.indices[arcs], -1)

    # A list that holds no denser item, and ends above the bound, may have stopped short of one.
    truncated = np.diff(graph.indptr) > 0
    truncated[truncated] = graph.weights[graph.indptr[1:][truncated] - 1] >= bound
    truncated[items] = False
    order = np.argsort(-rho, kind="stable")
    peaks = order[truncated[order]]
    counts = np.searchsorted(-rho[order], -rho[peaks])  # denser items are a prefix of `order`

    def block(a: int, b: int) -> None:
        asking, best = features[peaks[a:b]], np.full(b - a, -np.inf, np.float32)
        for start in range(0, counts[b - 1], 1024):
            others = order[start : start + 1024]
            scores = asking @ features[others].T
            if start + len(others) > counts[a]:
                scores[start + np.arange(len(others)) >= counts[a:b, None]] = -np.inf
            top = scores.max(1)
            better = (top > best) & (top >= bound)
            best[better], denser[peaks[a:b][better]] = top[better], others[scores[better].argmax(1)]

    map_blocks(block, len(peaks), 256)
    return denser


def bound(similarities: np.ndarray, same: np.ndarray, purity: float) -> float:
    """The similarity above which admitting pairs pays, if a true pair is worth 1 and each costs `purity`."""
    order = np.argsort(-similarities, kind="stable")
    admitted = int(np.concatenate([[0], np.cumsum(same[order] - purity)]).argmax())
    ladder = np.concatenate([[1], similarities[order], [similarities.min(initial=1) - 0.02]])
    return float(ladder[admitted : admitted + 2].mean())
