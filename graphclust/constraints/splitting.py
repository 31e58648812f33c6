"""Splitting clusters so that marked items part, along the weakest boundary between them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.graph import Graph
from ..kernels import components, edges_between, root
from ..parallel import kernel

CLOSE = 0.8  # a merge waits while either side has a partner this much better
NO_BOUNDARY = 0.6  # two parts are one if they share this much of the weight that a random cut would
FEW_MARKED = 0.25  # ... and in one of them the marked nodes are at most this share of the smaller's size
LOOSE = 0.4  # of its part's mean weight: below this a node is a loose member
TWIN = 1.25  # a node stays with a marked one whose link is this much stronger than its others
FAINT = 1e-12

Links = tuple[np.ndarray, np.ndarray, np.ndarray]  # two ends and a weight


@dataclass(frozen=True, eq=False)
class CannotLinks:
    """Marks on items. Two items may not share a cluster if they carry one key with different values."""

    items: np.ndarray
    keys: np.ndarray
    values: np.ndarray

    def where(self, keep: np.ndarray) -> "CannotLinks":
        return CannotLinks(self.items[keep], self.keys[keep], self.values[keep])

    def clashing(self, labels: np.ndarray) -> np.ndarray:
        """Whether each mark meets another value of its key in its own cluster."""
        place = labels[self.items].astype(np.int64) * (self.keys.max(initial=0) + 1) + self.keys
        _, first, inverse = np.unique(place, return_index=True, return_inverse=True)
        return np.bincount(inverse, self.values != self.values[first][inverse])[inverse] > 0


NO_LINKS = CannotLinks(*np.zeros((3, 0), np.int64))


def sharpened(graph: Graph) -> np.ndarray:
    """Weights in which a close neighbour counts far more than one that only fills a list."""
    weights = np.maximum(graph.weights, 0, dtype=np.float64)
    weights /= weights.max(initial=0) or 1
    return weights if graph.metric == "graph" else np.square(np.square(weights, weights), weights)


def split(
    graph: Graph, groups: np.ndarray, must_link: np.ndarray, apart: CannotLinks, hold: np.ndarray
) -> np.ndarray:
    """Parts of `groups` in which no marks clash. Each must-link set, numbered from 0, stays together.

    Average linkage that skips forbidden merges finds the boundary between two people. Where it had to
    cut through one person, the cut is undone, and only the marked nodes that fit worst leave.
    Each node's fit counts by its `hold`, from 0 to 1.
    """
    sources, targets = graph.sources(), graph.indices
    inside = groups[sources] == groups[targets]
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    links = (  # the faint links to each group's first node keep pieces without edges from falling off
        np.concatenate([sources[inside], np.arange(len(groups))]),
        np.concatenate([targets[inside], first[group]]),
        np.concatenate([sharpened(graph)[inside], np.zeros(len(groups))]) + FAINT,
    )
    must_link, links = _with_twins(must_link, links, apart, hold)
    parts = _agglomerate(must_link, links, apart)
    return _agglomerate(_heal(parts, must_link, links, apart, hold), links, apart)


def _with_twins(
    must_link: np.ndarray, links: Links, apart: CannotLinks, hold: np.ndarray
) -> tuple[np.ndarray, Links]:
    """The must-link sets, with each free node linked to a marked one that is far closer to it than any other.

    The links between such twins fade, since they say nothing of how well the two fit their cluster.
    """
    sources, targets, weights = links
    marked = np.bincount(apart.items, minlength=len(must_link)) > 0
    best = np.zeros(len(must_link))
    np.maximum.at(best, sources, weights)
    close = TWIN * weights >= best[sources]
    free = (
        ~marked
        & (np.bincount(must_link)[must_link] == 1)
        & (np.bincount(sources[close], minlength=len(must_link)) == 1)
    )
    twins = close & free[sources] & marked[targets] & (TWIN * weights >= best[targets])
    twins &= 4 * hold[targets] > hold[sources]  # one that has left before takes no other along
    tied = must_link.copy()
    tied[sources[twins]] = must_link[targets[twins]]
    fading = (tied[sources] == tied[targets]) & (must_link[sources] != must_link[targets])
    return _dense(tied), (sources, targets, np.where(fading, FAINT, weights))


def _agglomerate(parts: np.ndarray, links: Links, apart: CannotLinks) -> np.ndarray:
    for merged in merge_rounds(parts, links, apart):
        parts = merged[parts]
    return parts


def merge_rounds(parts: np.ndarray, links: Links, apart: CannotLinks = NO_LINKS) -> Iterator[np.ndarray]:
    """Average linkage in rounds, without forbidden merges: each part's number after each round.

    Two parts also stay apart while each is closer to one that it must not join than they are to each other.
    """
    a, b, weight = edges_between(parts, *links)
    barred = np.zeros(len(a), np.bool_)
    while True:
        sizes = np.bincount(parts)
        score = weight / sizes[a] / sizes[b]
        if barred.any():
            stranger = _highest(len(sizes), a[barred], b[barred], score[barred])
            score[barred | (score < CLOSE * np.minimum(stranger[a], stranger[b]))] = 0
        best = _highest(len(sizes), a, b, score)
        ripe = np.flatnonzero((score > 0) & (score >= CLOSE * np.maximum(best[a], best[b])))
        if not len(ripe):
            return
        ripe = ripe[np.argsort(-score[ripe], kind="stable")]
        merged, refused = try_merges(parts, a[ripe], b[ripe], apart)
        barred[ripe[refused]] = True  # and so for every later union of the two
        parts, ends = merged[parts], (a, b)
        a, b, weight = edges_between(merged, *ends, weight)
        barred = edges_between(merged, *ends, barred)[2] > 0 if barred.any() else np.zeros(len(a), np.bool_)
        yield merged


def _highest(n: int, a: np.ndarray, b: np.ndarray, score: np.ndarray) -> np.ndarray:
    best = np.zeros(n)
    np.maximum.at(best, a, score)
    np.maximum.at(best, b, score)
    return best


def _heal(
    parts: np.ndarray, must_link: np.ndarray, links: Links, apart: CannotLinks, hold: np.ndarray
) -> np.ndarray:
    """Rebuild parts that no boundary separates as one: unmarked nodes first, then the best connected."""
    sources, targets, weights = links
    strength = np.bincount(np.concatenate([sources, targets]), np.tile(weights, 2), len(parts))
    marked = np.bincount(apart.items, minlength=len(parts)) > 0
    sizes, volume, held = np.bincount(parts), np.bincount(parts, strength), np.bincount(parts, marked)
    a, b, cut = edges_between(parts, *links)
    few = np.minimum(held[a], held[b]) <= np.maximum(FEW_MARKED * np.minimum(sizes[a], sizes[b]), 1)
    firmest = np.zeros(len(sizes))
    np.maximum.at(firmest, parts[marked], strength[marked])
    loose = (held > 0) & (firmest < LOOSE * volume / sizes)
    # Lists reach across less of a large cluster, and a loose member says little about the rest of its part.
    needed = (
        NO_BOUNDARY * np.sqrt(np.minimum(64 / (sizes[a] + sizes[b]), 1)) / (1 + 3 * (loose[a] | loose[b]))
    )
    one = few & (cut >= needed * volume[a] * volume[b] / (volume[a] + volume[b]))
    whole = components(len(sizes), a[one], b[one])[parts]
    order = np.lexsort((-strength * hold, np.bincount(must_link, marked)[must_link] > 0, whole))
    _, first, inverse = np.unique(whole[order], return_index=True, return_inverse=True)
    return try_merges(must_link, must_link[order[first]][inverse], must_link[order], apart)[0][must_link]


def _dense(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1].astype(np.int64)


def try_merges(
    parts: np.ndarray, a: np.ndarray, b: np.ndarray, apart: CannotLinks
) -> tuple[np.ndarray, np.ndarray]:
    """Each part's new number after trying these merges in turn, and which of them clashed."""
    parent, refused = np.arange(parts.max() + 1), np.zeros(len(a), np.bool_)
    seen = np.full((apart.keys.max(initial=0) + 1, 2), -1, np.int64)
    held = np.full((len(parent), 3), -1, np.int64)
    following = np.full(len(apart.keys), -1, np.int64)
    _merge(parent, a, b, parts[apart.items], apart.keys, apart.values, held, following, seen, refused)
    return _dense(parent), refused


@kernel
def _merge(
    parent: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    owners: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    held: np.ndarray,
    following: np.ndarray,
    seen: np.ndarray,
    refused: np.ndarray,
) -> None:
    """Union-find over parts. `held` has each part's first and last mark, and whether it has grown.

    Two parts that have both grown wait for the next round, when their score is known again.
    """
    for mark in range(len(owners)):
        part = owners[mark]
        following[mark], held[part, 0] = held[part, 0], mark
        if held[part, 1] < 0:
            held[part, 1] = mark
    for turn in range(len(left)):
        a, b = root(parent, left[turn]), root(parent, right[turn])
        if a == b or (held[a, 2] > 0 and held[b, 2] > 0):
            continue
        if held[a, 0] >= 0 and held[b, 0] >= 0:
            mark = held[a, 0]
            while mark >= 0:
                seen[keys[mark], 0], seen[keys[mark], 1] = turn, values[mark]
                mark = following[mark]
            mark = held[b, 0]
            while mark >= 0:
                refused[turn] |= seen[keys[mark], 0] == turn and seen[keys[mark], 1] != values[mark]
                mark = following[mark]
            if refused[turn]:
                continue
            following[held[a, 1]], held[a, 1] = held[b, 0], held[b, 1]
        elif held[b, 0] >= 0:
            held[a, 0], held[a, 1] = held[b, 0], held[b, 1]
        parent[b], held[a, 2] = a, 1
    for part in range(len(parent)):
        parent[part] = root(parent, part)
