"""Nested clusterings of the same items, as a tree of plain arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._utils.arrays import renumber
from ..kernels import best_per_group

NEARLY = 0.05  # a level whose support is within this of the chosen one's is worth a mention
DIFFERENT = 0.8  # if its pairwise F against the chosen one is below this


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Levels from the finest up. The clusters of each are numbered from 0 by falling size."""

    leaves: np.ndarray  # (n,) each item's cluster at level 0
    parents: tuple[
        np.ndarray, ...
    ]  # parents[l][c] is the cluster of level l + 1 that holds cluster c of level l
    level: int  # the chosen one
    support: tuple[float | None, ...]  # per level, from 0 to 1; None where the method gave none

    @classmethod
    def of(
        cls, levels: Iterable[np.ndarray], level: int = 0, support: Sequence[float | None] | None = None
    ) -> "Hierarchy":
        """The tree of label arrays, finest first. Raises ValueError unless each is nested in the next."""
        numbered = map(renumber, levels)  # one at a time, since each is as large as the items
        leaves = fine = next(numbered)
        parents = list[np.ndarray]()
        for number, coarse in enumerate(numbered):
            parents.append(parents_of(fine, coarse))
            if not np.array_equal(parents[-1][fine], coarse):
                raise ValueError(f"level {number} is not nested in level {number + 1}")
            fine = coarse
        return cls(
            leaves, tuple(parents), level, (None,) * (len(parents) + 1) if support is None else tuple(support)
        )

    def __len__(self) -> int:
        return len(self.parents) + 1

    @property
    def counts(self) -> list[int]:
        """The number of clusters at each level."""
        return [int(labels.max(initial=-1)) + 1 for labels in (self.leaves, *self.parents)]

    def labels(self, level: int | None = None) -> np.ndarray:
        """Each item's cluster at a level, by default the chosen one."""
        of_leaf = np.arange(self.counts[0])
        for parent in self.parents[: self.level if level is None else level]:
            of_leaf = parent[of_leaf]
        return of_leaf[self.leaves]

    def levels(self) -> list[np.ndarray]:
        """Each item's cluster at every level."""
        return [self.labels(level) for level in range(len(self))]

    def take(self, rows: np.ndarray) -> "Hierarchy":
        """The tree of these items, in this order. A row of -1 is a new item, alone at every level."""
        levels = (np.append(self.labels(level), -1)[rows] for level in range(len(self)))
        return self.of(levels, self.level, self.support)

    def conform(self, labels: np.ndarray) -> "Hierarchy":
        """The tree with `labels` as its chosen level, and the others nested round it as `nest` does."""
        labels, current = renumber(labels), self.labels()
        if np.array_equal(labels, current):
            return self
        levels = self.levels()
        levels[self.level] = labels
        return self.of(nest(levels, self.level), self.level, self.support)

    def distinct(self) -> "Hierarchy":
        """The tree without levels that repeat another. The chosen one stays."""
        counts = self.counts
        by_count = {count: level for level, count in enumerate(counts)} | {counts[self.level]: self.level}
        kept = sorted(by_count.values())
        if len(kept) == len(self):
            return self
        return self.of(
            [self.labels(level) for level in kept],
            kept.index(self.level),
            [self.support[level] for level in kept],
        )

    def choose(self, level: int) -> "Hierarchy":
        """The same tree with another chosen level."""
        return replace(self, level=level)

    def runner_up(self) -> int | None:
        """The best supported level that is nearly as good as the chosen one, and clearly differs from it."""
        own = self.support[self.level]
        if own is None:
            return None
        close = [
            (-value, level)
            for level, value in enumerate(self.support)
            if value is not None and value >= own - NEARLY
        ]
        for _, level in sorted(close):
            fewer, more = sorted(_pairs(self.labels(each)) for each in (level, self.level))
            if 2 * fewer < DIFFERENT * (fewer + more):
                return level
        return None


def nest(levels: Sequence[np.ndarray], chosen: int) -> list[np.ndarray]:
    """Make partitions that are not quite nested into a hierarchy, without changing the chosen one.

    Each finer partition is intersected with the one above it. Each coarser one takes the clusters below
    it whole, by the majority of their members.

    Parameters
    ----------
    levels : sequence of ndarray of shape (n,)
        Labels, finest first. Each -1 is a cluster of one.
    chosen : int
        The index of the partition to keep.

    Returns
    -------
    list of ndarray of shape (n,)
        As many levels, each numbered from 0 by falling size. Some may be equal.

    Examples
    --------
    >>> import graphclust
    >>> levels = [0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 1, 1]
    >>> [labels.tolist() for labels in graphclust.nest(levels, 1)]
    [[0, 0, 1, 2, 3, 4], [0, 0, 0, 1, 1, 2], [0, 0, 0, 1, 1, 1]]
    """
    nested = [renumber(np.asarray(labels)) for labels in levels]
    for level in reversed(range(chosen)):
        nested[level] = renumber(_intersected(nested[level], nested[level + 1]))
    for level in range(chosen + 1, len(nested)):
        nested[level] = renumber(majority(nested[level - 1], nested[level])[nested[level - 1]])
    return nested


def majority(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each cluster of `labels`, the commonest of its members' `others`; -1 for an unused number."""
    some = np.full(labels.max(initial=-1) + 1, -1)
    some[labels] = others
    mixed = _mixed(labels, others, some)
    pairs, votes = np.unique(labels[mixed].astype(np.int64) << 32 | others[mixed], return_counts=True)
    best = best_per_group(pairs >> 32, votes, len(some))
    some[best >= 0] = pairs[best[best >= 0]] & 0xFFFFFFFF
    return some


def _intersected(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A label for each pair of the two. Only the clusters that `others` cuts are sorted."""
    mixed, pairs = _mixed(labels, others, parents_of(labels, others)), labels.copy()
    pairs[mixed] = len(labels) + np.unique(labels[mixed] << 32 | others[mixed], return_inverse=True)[1]
    return pairs


def _mixed(labels: np.ndarray, others: np.ndarray, some: np.ndarray) -> np.ndarray:
    """The members of each cluster whose `others` differ, given one of those for each cluster."""
    differing = np.zeros(len(some), np.bool_)
    differing[labels[some[labels] != others]] = True
    return np.flatnonzero(differing[labels])


def parents_of(fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """For each cluster of `fine`, the cluster of `coarse` that holds it."""
    parents = np.zeros(fine.max(initial=-1) + 1, coarse.dtype)
    parents[fine] = coarse
    return parents


def _pairs(labels: np.ndarray) -> float:
    sizes = np.bincount(labels).astype(np.float64)
    return float(sizes @ (sizes - 1) / 2)
