"""A network in the form that modularity needs, and how well a partition fits it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, xlogy

from graphclust import Graph, kernels


@dataclass(frozen=True, eq=False)
class Network:
    """Positive edges, each listed by both ends. The nodes may be clusters, with self-loops."""

    csr: tuple[np.ndarray, np.ndarray, np.ndarray]
    sizes: np.ndarray  # (n,) weighted degrees, or (n, 2) twice the out- and in-degrees if it is directed

    @classmethod
    def of(cls, graph: Graph) -> "Network":
        graph = graph if graph.weights.min(initial=1) > 0 else graph.where(graph.weights > 0)
        csr = graph.indptr, graph.indices, graph.weights
        if graph.directed:
            ends = kernels.degrees(graph.indptr, graph.weights), np.bincount(*csr[1:], graph.n_nodes)
            return cls(kernels.symmetrize(*csr), 2 * np.column_stack(ends))
        if graph.metric != "graph":  # a symmetric matrix's rows may have been cut to their largest entries
            csr = kernels.symmetrize(*csr)
        return cls(csr, kernels.degrees(csr[0], csr[2]))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def degrees(self) -> np.ndarray:
        return self.sizes if self.sizes.ndim == 1 else self.sizes.sum(1) / 2

    @cached_property
    def total(self) -> float:
        return float(self.degrees.sum())

    @cached_property
    def effective_edges(self) -> float:
        """The number of equal edges that hold as much evidence as these weighted ones."""
        weights = self.csr[2][:: len(self.csr[2]) // 100_000 + 1].astype(np.float64)
        return float(len(self.csr[2]) / 2 * weights.mean() ** 2 / np.square(weights).mean())

    def leiden(
        self,
        resolution: float,
        seed: int,
        start: np.ndarray | None = None,
        iterations: int = 1,
        refine: bool = True,
    ) -> np.ndarray:
        scaled = resolution / self.total
        return kernels.leiden(
            *self.csr, scaled, sizes=self.sizes, start=start, seed=seed, iterations=iterations, refine=refine
        )

    def local_moving(self, resolution: float, seed: int, start: np.ndarray | None = None) -> np.ndarray:
        return kernels.local_moving(
            *self.csr, resolution / self.total, sizes=self.sizes, start=start, seed=seed
        )

    def contracted(self, labels: np.ndarray) -> "Network":
        """The network of the clusters, which are numbered from 0 without gaps."""
        return Network(kernels.aggregate(*self.csr, labels), self._summed(labels))

    def fit(self, labels: np.ndarray) -> "Fit":
        sizes = self._summed(labels).reshape(labels.max() + 1, -1) / self.total
        return Fit(kernels.volumes(*self.csr, labels)[0] / self.total, sizes[:, 0] * sizes[:, -1])

    def _summed(self, labels: np.ndarray) -> np.ndarray:
        if self.sizes.ndim == 1:
            return np.bincount(labels, self.sizes)
        return np.column_stack([np.bincount(labels, column) for column in self.sizes.T])


@dataclass(frozen=True, eq=False)
class Fit:
    """A partition as a degree-corrected planted partition model (Zhang and Peixoto, 2020)."""

    inside: np.ndarray  # per cluster, the share of all the weight that lies inside it
    at_random: np.ndarray  # and that would if the edges were rewired at random

    @cached_property
    def coverage(self) -> float:
        return min(float(self.inside.sum()), 1)

    @cached_property
    def expected(self) -> float:
        return min(float(self.at_random.sum()), 1)

    def objective(self, resolution: float = 1.0) -> float:
        """Modularity."""
        return self.coverage - resolution * self.expected

    def rates(self) -> tuple[float, float]:
        """How many times as much weight as expected lies inside clusters, and between them."""
        tiny = 1e-6
        return (self.coverage + tiny) / (self.expected + tiny), (1 - self.coverage + tiny) / (
            1 - self.expected + tiny
        )

    def resolution(self) -> float:
        """The resolution at which maximising modularity maximises this model's likelihood (Newman, 2016)."""
        inside, between = self.rates()
        return float((inside - between) / np.log(inside / between)) if inside > between else 1.0

    def likelihood(self) -> float:
        """The log-likelihood per edge, above that of a single cluster."""
        inside, between = self.rates()
        return float(xlogy(self.coverage, inside) + xlogy(1 - self.coverage, between))

    def compression(self, edges: float, sizes: np.ndarray) -> float:
        """The nats that clusters of these sizes save in describing the edges, less those that describe them.

        The clusters share one rate of edges, or each has its own, whichever is shorter.
        """
        n, count = sizes.sum(), len(sizes)
        members = gammaln(n + 1) - gammaln(sizes + 1).sum() - gammaln(count + 1)
        counts = gammaln(n) - gammaln(count) - gammaln(n - count + 1)
        shared = self.at_random * self.rates()[0]
        own_rates = edges * xlogy(self.inside, self.inside / shared.clip(1e-300)).sum()
        own_rates = max(own_rates - np.log1p(edges * self.inside).sum() / 2, 0)
        return float(edges * self.likelihood() + own_rates - members - counts - np.log1p(edges) * (count > 1))
