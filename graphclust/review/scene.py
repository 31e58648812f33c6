"""A clustering, arranged so that its possible mistakes can be listed and described."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.graph import Graph
from .pieces import Pieces, branches
from .ties import ALL, COUNT, FIRST, HOME, IN, LENGTH, NEAR, OUT, PULL, SECOND, SELF, Arcs, Ties

LINKED = 16  # of a list's arcs, for the linkage
SHARED = 6  # the last signs, which describe the whole clustering


@dataclass(frozen=True, eq=False)
class Doubts:
    """Possible mistakes: each of the pieces `which` may belong in the cluster `targets`, or may not."""

    pieces: Pieces
    which: np.ndarray
    targets: np.ndarray
    signs: np.ndarray  # (m, any) the evidence
    gain: np.ndarray  # (m,) to first order, what pairwise and BCubed F gain if it is a mistake and put right


class Scene:
    """The graph must have an arc, and its nodes rising labels. Clusters are numbered from 0 here."""

    def __init__(self, graph: Graph, labels: np.ndarray, confidence: np.ndarray) -> None:
        labels = np.unique(labels, return_inverse=True)[1]
        self.graph, self.labels, self.confidence = graph, labels, confidence
        self.arcs, self.sizes = Arcs.of(graph), np.bincount(labels)
        self.clusters = Pieces.of(self.sizes, np.arange(len(labels)))
        self.ties = self.arcs.ties(self.clusters, labels)
        self._inside = labels[self.arcs.sources] == labels[graph.indices]
        within, lengths = self.ties.sums[:, SELF, OUT], self.arcs.measures[:, LENGTH]
        self._k = graph.n_edges / graph.n_nodes
        self._usual = (within[:, LENGTH].sum() + 1) / (within[:, COUNT].sum() + 1)  # of an arc in a cluster
        self._unit = lengths[:: 1 + len(lengths) // 100_000].std() + 0.01
        self._reach = lengths[graph.indptr[:-1].clip(max=len(lengths) - 1)], lengths[graph.indptr[1:] - 1]
        self._low, self._middle, self._high = np.quantile(np.log(self.sizes[labels]), [0.25, 0.5, 0.75])
        self._trust, self._pairs = self.clusters.mean(confidence), self.sizes @ (self.sizes - 1)
        self._possible = self.sizes * np.minimum(self.sizes - 1, self._k)  # arcs within each cluster
        self._shared = [
            _log(1 - confidence.mean()),
            self._middle,
            np.log(self._high - self._low + 0.2),
            np.mean(self.sizes[labels] == 1),
            self._usual,
            within[:, COUNT].sum() / (self._possible.sum() + 1),
        ]

    @cached_property
    def merit(self) -> np.ndarray:
        """How well each node stands for its cluster."""
        pull, n = self.arcs.measures[:, PULL] * self._inside, self.graph.n_nodes
        hold = np.bincount(self.arcs.sources, pull, n) + np.bincount(self.graph.indices, pull, n)
        return hold * (self.confidence + 0.05)

    def merges(self) -> list[Doubts]:
        """Each cluster with its two closest rivals, where those are at least as large."""
        found = []
        for slots in (FIRST, SECOND), (SECOND, FIRST):
            rivals = self.ties.clusters[:, slots[0]]
            which = np.flatnonzero((rivals >= 0) & (self.sizes[rivals] >= self.sizes))
            found.append(self._doubts(self.clusters, which, self.ties.where(which), slots))
        return found

    def splits(self, start: int, stop: int) -> Doubts:
        """The parts that could leave the clusters that begin among these nodes."""
        start, stop = self.clusters.starts[np.searchsorted(self.clusters.starts, [start, stop])]
        indptr, sources = self.graph.indptr, self.arcs.sources
        arcs = indptr[start] + np.flatnonzero(self._inside[indptr[start] : indptr[stop]])
        if self.graph.metric != "graph":
            arcs = arcs[arcs - indptr[sources[arcs]] < LINKED]
        links = sources[arcs] - start, self.graph.indices[arcs] - start, self.arcs.measures[arcs, PULL]
        pieces = branches(links, self.sizes[self.labels[start:stop]] // 2, start)
        return self._doubts(
            pieces, np.arange(len(pieces)), self.arcs.ties(pieces, self.labels), (HOME, FIRST)
        )

    def _doubts(self, pieces: Pieces, which: np.ndarray, ties: Ties, slots: tuple[int, int]) -> Doubts:
        """The signs of each piece, of its ties to the cluster in question and to the best other one."""
        size, own, every = pieces.sizes[which], ties.sums[:, SELF, OUT], ties.sums[:, ALL]
        signs = [
            np.log(size),
            self._oversize(size),
            _log(1 - pieces.mean(self.confidence)[which]),
            *((pieces.mean(length)[which] - self._usual) / self._unit for length in self._reach),
            _log(every[:, IN, COUNT] / size / self._k),
            _share(every[:, IN, NEAR], every[:, OUT, NEAR]),
            _share(own[:, NEAR], every[:, OUT, NEAR]),
            (self._spread(own) - self._usual) / self._unit,
            *self._towards(ties, slots[0], size),
            *self._towards(ties, slots[1], size),
            *(np.full(len(size), value) for value in self._shared),
        ]
        targets = ties.clusters[:, slots[0]]
        rest = self.sizes[targets] - size * (slots[0] == HOME)
        gain = 2 * size * rest / (self._pairs + 1) + size * rest / (size + rest) / len(self.labels)
        return Doubts(pieces, which, targets, np.array(signs, np.float32).clip(-6, 8).T, gain)

    def _towards(self, ties: Ties, slot: int, size: np.ndarray) -> list[np.ndarray]:
        clusters, tie = ties.clusters[:, slot], ties.sums[:, slot]
        whole, both = self.sizes[clusters], tie[:, OUT] + tie[:, IN]
        rest, outward = whole - size * (slot == HOME), ties.sums[:, ALL] - ties.sums[:, SELF]
        within, listed = (self.ties.sums[clusters, place, OUT] for place in (SELF, ALL))
        length = (both[:, LENGTH] + 0.1) / (both[:, COUNT] + 0.1)
        signs = [
            np.ones(len(size)),
            np.log(rest),
            self._oversize(rest),
            self._oversize(rest + size),
            _log(1 - self._trust[clusters]),
            _log(tie[:, OUT, COUNT] / size / np.minimum(rest, self._k)),
            _log(tie[:, IN, COUNT] / rest / np.minimum(size, self._k)),
            _share(tie[:, OUT, NEAR], outward[:, OUT, NEAR]),
            _share(tie[:, OUT, PULL], outward[:, OUT, PULL]),
            _share(tie[:, IN, NEAR], outward[:, IN, NEAR]),
            _share(tie[:, IN, NEAR], listed[:, NEAR] - within[:, NEAR] + tie[:, IN, NEAR] * (slot == HOME)),
            _share(both[:, PULL] / 2 / size / rest, (within[:, PULL] + 1) / (whole * (whole - 1) + 1)),
            _share(both[:, PULL], 2 * ties.sums[:, SELF, OUT, PULL] + both[:, PULL]),
            (length - self._usual) / self._unit,
            (length - self._spread(within)) / self._unit,
            within[:, NEAR] / (listed[:, NEAR] + 1e-9),
            within[:, COUNT] / (self._possible[clusters] + 1),
        ]
        return [np.where(clusters >= 0, sign, 0) for sign in signs]

    def _spread(self, sums: np.ndarray) -> np.ndarray:
        return (sums[:, LENGTH] + self._usual) / (sums[:, COUNT] + 1)

    def _oversize(self, sizes: np.ndarray) -> np.ndarray:
        return np.arcsinh((np.log(sizes + 0.5) - self._middle) / (self._high - self._low + 0.2))


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, 0) + 0.01)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return _log(part / (np.maximum(whole, 0) + 1e-9))
