"""The possible mistakes of a clustering, each with named features and what correcting it would gain."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.graph import Graph
from .arcs import ALL, COUNT, FIRST, HOME, IN, LENGTH, OUT, RANK, SECOND, SELF, WEIGHT, Arcs, ArcSums
from .parts import Parts, branches

LINKAGE_ARCS = 16  # of a list's arcs, for the linkage
FEATURE_RANGE = -6, 8  # what the networks were trained on
Features = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Possible mistakes: each of the parts `which` may belong in the cluster `targets`, or may not."""

    parts: Parts
    which: np.ndarray
    targets: np.ndarray
    features: Features  # each (m,)
    gain: np.ndarray  # (m,) to first order, what pairwise and BCubed F gain if it is a mistake and put right

    def table(self, names: Iterable[str]) -> np.ndarray:
        """The named features as the rows that a network reads."""
        return np.array([self.features[name] for name in names], np.float32).clip(*FEATURE_RANGE).T


class Context:
    """A clustering's statistics, against which candidates are described.

    The graph must have an arc, and its nodes rising labels. Clusters are numbered from 0 here.
    """

    def __init__(self, graph: Graph, labels: np.ndarray, confidence: np.ndarray) -> None:
        labels = np.unique(labels, return_inverse=True)[1]
        self.graph, self.labels, self.confidence = graph, labels, confidence
        self.arcs, self.sizes = Arcs.of(graph), np.bincount(labels)
        self.clusters = Parts.of(self.sizes, np.arange(len(labels)))
        self.totals = self.arcs.sum(self.clusters, labels)
        self._inside = labels[self.arcs.sources] == labels[graph.indices]
        within, lengths = self.totals.sums[:, SELF, OUT], self.arcs.measures[:, LENGTH]
        self._k = graph.n_edges / graph.n_nodes
        self._mean_length = (within[:, LENGTH].sum() + 1) / (
            within[:, COUNT].sum() + 1
        )  # of an arc in a cluster
        self._length_std = lengths[:: 1 + len(lengths) // 100_000].std() + 0.01
        self._list_ends = lengths[graph.indptr[:-1].clip(max=len(lengths) - 1)], lengths[graph.indptr[1:] - 1]
        self._low, self._middle, self._high = np.quantile(np.log(self.sizes[labels]), [0.25, 0.5, 0.75])
        self._mean_confidence, self._pairs = self.clusters.mean(confidence), self.sizes @ (self.sizes - 1)
        self._possible = self.sizes * np.minimum(self.sizes - 1, self._k)  # arcs within each cluster
        self._global = {
            "uncertainty": _log(1 - confidence.mean()),
            "median_log_size": self._middle,
            "size_spread": np.log(self._high - self._low + 0.2),
            "singletons": np.mean(self.sizes[labels] == 1),
            "inner_length": self._mean_length,
            "density": within[:, COUNT].sum() / (self._possible.sum() + 1),
        }

    @cached_property
    def typicality(self) -> np.ndarray:
        """How well each node stands for its cluster."""
        weight, n = self.arcs.measures[:, WEIGHT] * self._inside, self.graph.n_nodes
        strength = np.bincount(self.arcs.sources, weight, n) + np.bincount(self.graph.indices, weight, n)
        return strength * (self.confidence + 0.05)

    def merges(self) -> list[Candidates]:
        """Each cluster with its two closest others, where those are at least as large."""
        found = []
        for slots in (FIRST, SECOND), (SECOND, FIRST):
            adjacent = self.totals.clusters[:, slots[0]]
            which = np.flatnonzero((adjacent >= 0) & (self.sizes[adjacent] >= self.sizes))
            found.append(self._candidates(self.clusters, which, self.totals.where(which), slots))
        return found

    def splits(self, start: int, stop: int) -> Candidates:
        """The parts that could leave the clusters that begin among these nodes."""
        start, stop = self.clusters.starts[np.searchsorted(self.clusters.starts, [start, stop])]
        indptr, sources = self.graph.indptr, self.arcs.sources
        arcs = indptr[start] + np.flatnonzero(self._inside[indptr[start] : indptr[stop]])
        if self.graph.metric != "graph":
            arcs = arcs[arcs - indptr[sources[arcs]] < LINKAGE_ARCS]
        links = sources[arcs] - start, self.graph.indices[arcs] - start, self.arcs.measures[arcs, WEIGHT]
        parts = branches(links, self.sizes[self.labels[start:stop]] // 2, start)
        return self._candidates(
            parts, np.arange(len(parts)), self.arcs.sum(parts, self.labels), (HOME, FIRST)
        )

    def _candidates(
        self, parts: Parts, which: np.ndarray, totals: ArcSums, slots: tuple[int, int]
    ) -> Candidates:
        """Features of each part, of its arcs to the target cluster, and of those to the best alternative."""
        size, own, every = parts.sizes[which], totals.sums[:, SELF, OUT], totals.sums[:, ALL]
        first, last = (parts.mean(lengths)[which] for lengths in self._list_ends)
        groups = {
            "part": {
                "log_size": np.log(size),
                "relative_size": self._relative_size(size),
                "uncertainty": _log(1 - parts.mean(self.confidence)[which]),
                "nearest_length": (first - self._mean_length) / self._length_std,
                "farthest_length": (last - self._mean_length) / self._length_std,
                "in_degree": _log(every[:, IN, COUNT] / size / self._k),
                "in_over_out": _share(every[:, IN, RANK], every[:, OUT, RANK]),
                "inner_share": _share(own[:, RANK], every[:, OUT, RANK]),
                "inner_length": (self._mean_inner_length(own) - self._mean_length) / self._length_std,
            },
            "target": self._towards(totals, slots[0], size),
            "alternative": self._towards(totals, slots[1], size),
            "global": {name: np.broadcast_to(value, len(size)) for name, value in self._global.items()},
        }
        features = {f"{group}.{name}": v for group, named in groups.items() for name, v in named.items()}
        targets = totals.clusters[:, slots[0]]
        rest = self.sizes[targets] - size * (slots[0] == HOME)
        gain = 2 * size * rest / (self._pairs + 1) + size * rest / (size + rest) / len(self.labels)
        return Candidates(parts, which, targets, features, gain)

    def _towards(self, totals: ArcSums, slot: int, size: np.ndarray) -> Features:
        clusters, arcs = totals.clusters[:, slot], totals.sums[:, slot]
        whole, both = self.sizes[clusters], arcs[:, OUT] + arcs[:, IN]
        rest, outward = whole - size * (slot == HOME), totals.sums[:, ALL] - totals.sums[:, SELF]
        within, listed = (self.totals.sums[clusters, place, OUT] for place in (SELF, ALL))
        length = (both[:, LENGTH] + 0.1) / (both[:, COUNT] + 0.1)
        leaving = listed[:, RANK] - within[:, RANK] + arcs[:, IN, RANK] * (slot == HOME)
        mean_weight = (within[:, WEIGHT] + 1) / (whole * (whole - 1) + 1)
        features = {
            "exists": np.ones(len(size)),
            "log_size": np.log(rest),
            "relative_size": self._relative_size(rest),
            "relative_joint_size": self._relative_size(rest + size),
            "uncertainty": _log(1 - self._mean_confidence[clusters]),
            "out_density": _log(arcs[:, OUT, COUNT] / size / np.minimum(rest, self._k)),
            "in_density": _log(arcs[:, IN, COUNT] / rest / np.minimum(size, self._k)),
            "out_rank_share": _share(arcs[:, OUT, RANK], outward[:, OUT, RANK]),
            "out_weight_share": _share(arcs[:, OUT, WEIGHT], outward[:, OUT, WEIGHT]),
            "in_rank_share": _share(arcs[:, IN, RANK], outward[:, IN, RANK]),
            "share_of_leaving": _share(arcs[:, IN, RANK], leaving),
            "weight_over_cluster": _share(both[:, WEIGHT] / 2 / size / rest, mean_weight),
            "weight_over_part": _share(
                both[:, WEIGHT], 2 * totals.sums[:, SELF, OUT, WEIGHT] + both[:, WEIGHT]
            ),
            "length": (length - self._mean_length) / self._length_std,
            "length_over_cluster": (length - self._mean_inner_length(within)) / self._length_std,
            "inner_share": within[:, RANK] / (listed[:, RANK] + 1e-9),
            "density": within[:, COUNT] / (self._possible[clusters] + 1),
        }
        return {name: np.where(clusters >= 0, values, 0) for name, values in features.items()}

    def _mean_inner_length(self, sums: np.ndarray) -> np.ndarray:
        return (sums[:, LENGTH] + self._mean_length) / (sums[:, COUNT] + 1)

    def _relative_size(self, sizes: np.ndarray) -> np.ndarray:
        return np.arcsinh((np.log(sizes + 0.5) - self._middle) / (self._high - self._low + 0.2))


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, 0) + 0.01)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return _log(part / (np.maximum(whole, 0) + 1e-9))
