"""A partition in the making: each cluster's members, shape and likeliest partners."""

from dataclasses import dataclass

import numpy as np

from graphclust.kernels import groups, prefetch_row
from graphclust.parallel import kernel, map_blocks

from ..lists import K, Lists

PARTNERS = 8
# Sums over arcs: 1, probability, top probability, log distance, 1 / (rank + 2).
COUNT, MASS, BEST, FAR, CLOSE = range(5)
_CLOSENESS = 1 / np.arange(2, K + 2, dtype=np.float32)
# The features of nodes that are averaged over clusters: from `lists.describe`, then from the arcs' scores.
FROM_LISTS = (
    "distance_1",
    "distance_8",
    "distance_32",
    "log_slope",
    "relative_distance_32",
    "listed_by",
    "raw",
)
FROM_SCORES = "log_mass", "uncertainty", "wider_log_mass", "wider_uncertainty"
FIRST, EIGHTH, LAST, LOG_MASS = map((FROM_LISTS + FROM_SCORES).index, (*FROM_LISTS[:3], "log_mass"))
NEARER, BESIDES_DISTANCES, OWN_SCORES = slice(LAST), slice(LAST + 1, None), slice(LOG_MASS, LOG_MASS + 2)


@dataclass(frozen=True, eq=False)
class Shapes:
    """The clusters' geometry, in units of the distance of two random points. Without vectors, zeros."""

    sizes: np.ndarray  # (c,) float32
    means: np.ndarray  # (c, d)
    spreads: np.ndarray  # (c,) mean squared distance to the mean

    @classmethod
    def of(cls, lists: Lists, labels: np.ndarray) -> "Shapes":
        starts, members = group(labels)
        count, d = len(starts) - 1, 0 if lists.points is None else lists.points.dim
        shapes = cls(
            np.diff(starts).astype(np.float32), np.zeros((count, d), np.float32), np.zeros(count, np.float32)
        )

        def block(a: int, b: int) -> None:
            for first in range(starts[a], starts[b], 1024):
                nodes = members[first : min(first + 1024, starts[b])]
                ones, zeros = np.ones(len(nodes), np.float32), np.zeros(len(nodes), np.float32)
                points, every = lists.points[nodes], np.arange(len(nodes), dtype=members.dtype)
                points *= np.float32(1 / lists.scale)
                _absorb(seen, shapes.means, shapes.spreads, labels[nodes], ones, points, zeros, every)

        seen = np.zeros(count, np.float32)
        if d:
            map_blocks(block, count, max(2048 * count // len(labels), 1))
        return shapes

    def merged(self, into: np.ndarray) -> "Shapes":
        """The shapes once cluster i has become `into[i]`."""
        count = into.max() + 1
        out = Shapes(
            *(np.zeros((count, *old.shape[1:]), np.float32) for old in (self.sizes, self.means, self.spreads))
        )
        starts, parts = group(into)

        def block(a: int, b: int) -> None:
            _absorb(*vars(out).values(), into, *vars(self).values(), parts[starts[a] : starts[b]])

        map_blocks(block, count, 1 << 12)
        return out


@dataclass(frozen=True, eq=False)
class Links:
    """Sums over each cluster's arcs, with columns COUNT to CLOSE."""

    partners: np.ndarray  # (c, PARTNERS) by falling mass; -1 pads
    to_partner: np.ndarray  # (c, PARTNERS, 5)
    inside: np.ndarray  # (c, 5)
    outside: np.ndarray  # (c, 5)
    means: np.ndarray  # (c, f) the members' mean features

    @classmethod
    def of(
        cls,
        lists: Lists,
        probability: np.ndarray,
        nodes: np.ndarray,
        labels: np.ndarray,
        merges: "Merges | None" = None,
    ) -> "Links":
        """After `merges`, only the clusters that have grown, or that list one that has, are summed again."""
        starts, members = group(labels)
        c = len(starts) - 1
        if merges is None:
            sums = (
                np.empty((c, *shape), np.float32) for shape in ((PARTNERS, 5), (5,), (5,), nodes.shape[1:])
            )
            out, stale = (np.empty((c, PARTNERS), np.int32), *sums), np.ones(c, np.bool_)
        else:
            before, into = merges
            was = np.empty(c, np.int64)
            was[into] = np.arange(len(into))
            partners, *kept = (table.take(was, 0) for table in vars(before).values())
            out, stale = (np.append(into, np.int32(-1))[partners], *kept), np.bincount(into) > 1
            grown = np.packbits(stale[labels], bitorder="little")  # as bits, it stays in the cache
            map_blocks(
                lambda a, b: _listing(lists.near[a:b], labels[a:b], grown, stale), len(labels), 1 << 15
            )
        given = lists.near, lists.far, probability, nodes, labels, stale, starts, members
        map_blocks(lambda a, b: _link(*given, a, b, *out), c, max(c // 16, 3000 * c // len(labels), 1))
        return cls(*out)


Merges = tuple[Links, np.ndarray]  # the links before a round, and what each cluster has become


def gaps(left: np.ndarray, rows: np.ndarray, right: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The squared distance from each `left[rows[i]]` to `right[columns[i]]`."""
    out = np.empty(len(rows), np.float32)
    rows, columns = rows.astype(np.int32), columns.astype(np.int32)
    map_blocks(lambda a, b: _gaps(left, rows[a:b], right, columns[a:b], out[a:b]), len(rows), 1 << 15)
    return out


def compact(labels: np.ndarray) -> np.ndarray:
    """The same partition, with labels from 0 in the same order."""
    used = np.zeros(labels.max() + 1, np.int32)
    used[labels] = 1
    return (np.cumsum(used, dtype=np.int32) - 1)[labels]


def group(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each cluster starts, and the nodes in the order of their clusters."""
    return groups(labels, int(labels.max()) + 1)


@kernel
def _gaps(
    left: np.ndarray, rows: np.ndarray, right: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(rows)):
        x, y, total = left[rows[i]], right[columns[i]], np.float32(0)
        for t in range(len(x)):
            total += (x[t] - y[t]) * (x[t] - y[t])
        out[i] = total


@kernel
def _absorb(
    sizes: np.ndarray,
    means: np.ndarray,
    spreads: np.ndarray,
    into: np.ndarray,
    part_sizes: np.ndarray,
    part_means: np.ndarray,
    part_spreads: np.ndarray,
    parts: np.ndarray,
) -> None:
    """Pool means and spreads, by Chan's update."""
    for part in parts:
        c = into[part]
        sizes[c] += part_sizes[part]
        share, gap, mean, other = part_sizes[part] / sizes[c], np.float32(0), means[c], part_means[part]
        for t in range(len(mean)):
            step = other[t] - mean[t]
            gap += step * step
            mean[t] += share * step
        spreads[c] = (1 - share) * (spreads[c] + share * gap) + share * part_spreads[part]


@kernel
def _listing(near: np.ndarray, labels: np.ndarray, grown: np.ndarray, out: np.ndarray) -> None:
    """Marks the cluster of each node that lists one whose bit is set."""
    for i in range(len(near)):
        found = 0
        for r in range(0 if out[labels[i]] else near.shape[1]):
            found |= grown[np.uint32(near[i, r] >> 3)] >> (near[i, r] & 7)
        if found & 1:
            out[labels[i]] = True


@kernel
def _link(
    near: np.ndarray,
    far: np.ndarray,
    probability: np.ndarray,
    nodes: np.ndarray,
    labels: np.ndarray,
    stale: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    first: int,
    last: int,
    partners: np.ndarray,
    to_partner: np.ndarray,
    inside: np.ndarray,
    outside: np.ndarray,
    means: np.ndarray,
) -> None:
    sums, met = np.zeros((len(partners), 5), np.float32), np.empty(len(partners) + 1, np.uint32)
    ranked, others = np.empty(PARTNERS, np.int64), np.empty(K, np.uint32)
    for c in range(first, last):
        span = range(np.uint64(starts[c]), np.uint64(starts[c + 1]))
        if not stale[c]:
            continue
        for place in range(PARTNERS):
            partners[c, place] = -1
            for f in range(5):
                to_partner[c, place, f] = inside[c, f] = outside[c, f] = 0
        for f in range(nodes.shape[1]):
            means[c, f] = 0
        n_met, share, zero = np.uint64(0), np.float32(1 / (starts[c + 1] - starts[c])), np.float32(0)
        own = zero, zero, zero, zero, zero
        for at in span:
            i, soon = np.uint64(members[at]), members[min(int(np.int64(at)) + 2, len(members) - 1)]
            (
                prefetch_row(near, soon),
                prefetch_row(far, soon),
                prefetch_row(probability, soon),
                prefetch_row(nodes, soon),
            )
            for r in range(K):  # in a loop with no branch, these cache misses overlap
                others[r] = labels[np.uint32(near[i, r])]
                prefetch_row(sums, others[r])
            for f in range(nodes.shape[1]):
                means[c, f] += nodes[i, f] * share
            for r in range(K):
                j, p, distance = np.uint32(near[i, r]), probability[i, r], far[i, r]
                if j == i:
                    break
                other = others[r]
                if other == c:  # these sums stay in registers
                    own = (
                        own[0] + np.float32(1),
                        own[1] + p,
                        max(own[2], p),
                        own[3] + distance,
                        own[4] + _CLOSENESS[r],
                    )
                    continue
                count, mass, best = sums[other, COUNT], sums[other, MASS], sums[other, BEST]
                total, close = sums[other, FAR], sums[other, CLOSE]
                met[n_met] = other
                n_met += np.uint64(count == 0)
                sums[other, COUNT], sums[other, MASS], sums[other, BEST] = (
                    count + np.float32(1),
                    mass + p,
                    max(best, p),
                )
                sums[other, FAR], sums[other, CLOSE] = total + distance, close + _CLOSENESS[r]
        ranked[:] = 0
        for at in range(n_met):
            other = met[at]
            for f in range(5):
                outside[c, f] += sums[other, f]
            key = np.int64(np.float32(sums[other, MASS]).view(np.int32)) << 32 | 0x7FFFFFFF - np.int64(at)
            for place in range(PARTNERS):  # an insertion with no branch; of equal masses, the first met leads
                ranked[place], key = max(ranked[place], key), min(ranked[place], key)
        for f in range(5):
            inside[c, f] = own[f]
        for place in range(min(int(np.int64(n_met)), PARTNERS)):
            other = met[0x7FFFFFFF - (ranked[place] & 0x7FFFFFFF)]
            partners[c, place] = other
            for f in range(5):
                to_partner[c, place, f] = sums[other, f]
        for at in range(n_met):
            for f in range(5):
                sums[met[at], f] = 0
