"""A partition in the making: each cluster's members, shape and likeliest partners."""

from dataclasses import dataclass

import numpy as np

from graphclust.kernels import groups
from graphclust.parallel import kernel, map_blocks

from ..lists import K, Lists

PARTNERS = 8
# Sums over arcs: 1, probability, top probability, log distance, 1 / (rank + 2).
COUNT, MASS, BEST, FAR, CLOSE = range(5)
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
            out, grown = (np.empty((c, PARTNERS), np.int32), *sums), np.ones(len(labels), np.bool_)
        else:
            before, into = merges
            was = np.empty(c, np.int64)
            was[into] = np.arange(len(into))
            partners, *kept = (table.take(was, 0) for table in vars(before).values())
            out, grown = (np.append(into, np.int32(-1))[partners], *kept), (np.bincount(into) > 1)[labels]
        given = lists.near, lists.far, probability, nodes, labels, grown, starts, members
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
def _link(
    near: np.ndarray,
    far: np.ndarray,
    probability: np.ndarray,
    nodes: np.ndarray,
    labels: np.ndarray,
    grown: np.ndarray,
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
    sums, met = np.zeros((len(partners), 5), np.float32), np.empty(len(partners), np.uint32)
    for c in range(first, last):
        stale = False
        for i in members[starts[c] : starts[c + 1]]:
            stale |= grown[i]
            for r in range(0 if stale else K):
                stale |= grown[np.uint32(near[i, r])]
        if not stale:
            continue
        for place in range(PARTNERS):
            partners[c, place] = -1
            for f in range(5):
                to_partner[c, place, f] = inside[c, f] = outside[c, f] = 0
        for f in range(nodes.shape[1]):
            means[c, f] = 0
        n_met, share = 0, np.float32(1 / (starts[c + 1] - starts[c]))
        for i in members[starts[c] : starts[c + 1]]:
            for f in range(nodes.shape[1]):
                means[c, f] += nodes[i, f] * share
            for r in range(K):
                if near[i, r] == i:
                    break
                other = np.uint32(labels[np.uint32(near[i, r])])
                if sums[other, COUNT] == 0:
                    met[n_met] = other
                    n_met += 1
                sums[other, COUNT] += 1
                sums[other, MASS] += probability[i, r]
                sums[other, BEST] = max(sums[other, BEST], probability[i, r])
                sums[other, FAR] += far[i, r]
                sums[other, CLOSE] += np.float32(1) / np.float32(r + 2)
        kept = 0
        for other in met[:n_met]:
            if other == c:
                for f in range(5):
                    inside[c, f] = sums[other, f]
                continue
            for f in range(5):
                outside[c, f] += sums[other, f]
            place = kept
            while place and sums[partners[c, place - 1], MASS] < sums[other, MASS]:
                if place < PARTNERS:
                    partners[c, place] = partners[c, place - 1]
                place -= 1
            if place < PARTNERS:
                partners[c, place] = other
                kept = min(kept + 1, PARTNERS)
        for place in range(kept):
            for f in range(5):
                to_partner[c, place, f] = sums[partners[c, place], f]
        for other in met[:n_met]:
            for f in range(5):
                sums[other, f] = 0
