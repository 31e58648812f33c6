"""Partitions at every scale, from several families, for the level networks to choose among."""

import heapq
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from graphclust.kernels import aggregate, connect, edges_between, leiden, symmetrize
from graphclust.parallel import kernel, map_blocks, meanwhile

from ..lists import K, Lists
from ..merging import Merged
from ..merging.clusters import Shapes, compact

FAMILIES = ("merged", "early", "copies", "linkage", "flat_linkage", "unions", "broad", "narrow", "trivial")
SMALL = 600  # nodes up to which average linkage also runs from single nodes
FEW = 12  # communities below which the resolution falls in half steps, since each merge matters
NARROW = 5  # neighbours in the narrow graph
LOWEST_RESOLUTION = 1 / 100
# Linkage is cut once between each two of these: log2 of the growth in the mean size of a node's cluster.
GROWTH = np.array([0, 0.06, 0.2, 0.4, 0.7, 1.1, 1.6, 2.2, 3, 4, 5, 6.5, 8, 10, 13])


def candidates(
    lists: Lists, merge: Callable[[], Merged], copies: np.ndarray, large: bool
) -> tuple[Merged, list[np.ndarray], np.ndarray]:
    """What `merge` finds; distinct partitions, that one first; and how often each of FAMILIES gave each.

    In a `large` graph, Leiden moves only whole merged clusters.
    """
    n = len(lists)
    alone = np.arange(n, dtype=np.int32)
    broad = np.exp(-4 * (lists.far - lists.far[:, :1])) * (lists.near != alone[:, None])
    arcs = np.arange(n + 1) * K, lists.near.ravel(), broad.ravel()
    with (
        meanwhile(lambda: [] if large else list(leiden_ladder(arcs, n, 1.8))) as on_all,
        meanwhile(
            lambda: [] if large else list(leiden_ladder(_shared_neighbour_graph(lists), n, 2.2))
        ) as on_closest,
    ):
        merged = merge()
        made = _families(lists, merged, copies, arcs, {"broad": on_all, "narrow": on_closest})
    found: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}
    for family, partitions in enumerate(made):
        for labels in partitions:
            found.setdefault(labels.tobytes(), (labels, np.zeros(len(FAMILIES))))[1][family] += 1
    return merged, [labels for labels, _ in found.values()], np.array([votes for _, votes in found.values()])


def _families(
    lists: Lists, merged: Merged, copies: np.ndarray, arcs: tuple, ladders: dict[str, Callable[[], list]]
) -> list[list[np.ndarray]]:
    """The partitions of each of FAMILIES."""
    n, alone = len(lists), np.arange(len(lists), dtype=np.int32)
    clusters = aggregate(arcs[0], arcs[1], arcs[2], merged.labels)
    families: dict[str, Callable[[], Iterable[np.ndarray]]] = {
        "merged": lambda: [merged.labels],
        "early": lambda: _early(merged),
        "copies": lambda: [copies],
        "linkage": lambda: linkage_cuts(lists, merged.labels, clusters) if lists.points is not None else [],
        "flat_linkage": lambda: linkage_cuts(lists, alone, arcs) if n <= SMALL else [],
        "unions": lambda: (labels[merged.labels] for labels in leiden_ladder(clusters, n, 2.5, polish=False)),
        **ladders,
        "trivial": lambda: [alone, np.zeros_like(alone)],
    }
    return map_blocks(lambda at, _: [_by_first(p) for p in families[FAMILIES[at]]()], len(FAMILIES), 1)


def _early(merged: Merged) -> list[np.ndarray]:
    """The seeds of learned merging, and the rounds by which half and four fifths of it were done."""
    if not merged.finer:
        return []
    counts = np.log([labels.max() + 1 for labels in merged.finer])
    wanted = counts[0] + np.array([[0], [0.5], [0.8]]) * (counts[-1] - counts[0])
    return [merged.finer[at] for at in np.unique(abs(counts - wanted).argmin(1))]


def leiden_ladder(arcs: tuple, items: int, step: float, polish: bool = True) -> Iterator[np.ndarray]:
    """Leiden's communities at falling resolutions of modularity, each run starting from the one before.

    Without `polish`, communities only merge, and the full graph is read once.
    """
    graph = symmetrize(*arcs)
    resolution = step ** np.ceil(np.log(max(items / 100, 4)) / np.log(step))
    labels = leiden(*graph, resolution)
    above = aggregate(*graph, labels)
    yield labels
    while resolution > LOWEST_RESOLUTION and labels.max() > 1:
        resolution /= step if labels.max() >= FEW or not polish else step**0.5
        joined = leiden(*above, resolution)
        if joined.max() < labels.max():
            labels = joined[labels]
            if polish:
                labels = leiden(*graph, resolution, start=labels)
            above = aggregate(*graph, labels) if polish else aggregate(*above, joined)
        yield labels


def _shared_neighbour_graph(lists: Lists) -> tuple[np.ndarray, ...]:
    """Each node's NARROW closest, weighted by the squared Jaccard overlap of the two ends' lists."""
    near = np.ascontiguousarray(lists.near[:, :NARROW])
    return np.arange(len(near) + 1) * NARROW, near.ravel(), _jaccard(near).ravel() ** 2


def linkage_cuts(lists: Lists, labels: np.ndarray, arcs: tuple) -> Iterator[np.ndarray]:
    """Average linkage of clusters along the arcs between them, cut where its heights jump most.

    Without vectors, it is single linkage of the nodes.
    """
    shapes, (indptr, targets, weights) = Shapes.of(lists, labels), arcs
    count = len(shapes.sizes)
    sources = np.repeat(np.arange(count), np.diff(indptr))
    if lists.points is None:
        a, b, lengths = sources, targets, np.exp(2 * lists.far.ravel())
    else:
        strongest = _strongest(indptr, targets, weights, 4 if count > 100 else K)
        a, b = edges_between(np.arange(count), sources[strongest], targets[strongest])
        lengths = np.zeros(len(a), np.float32)
    before = np.square(shapes.sizes, dtype=np.float64).sum()
    edges = a.astype(np.int64), b.astype(np.int64), lengths
    a, b, heights, added = _agglomerate(*edges, shapes.sizes, shapes.means, shapes.spreads)
    jumps = np.diff(np.log(np.maximum.accumulate(heights) + 1e-12), append=np.inf)
    bins = np.searchsorted(GROWTH, np.log2(1 + np.cumsum(added) / before))
    parent, done = np.arange(count, dtype=np.int32), 0
    for merges in np.split(np.arange(len(a)), np.flatnonzero(np.diff(bins)) + 1) if len(a) else []:
        for last in sorted({merges[jumps[merges].argmax()], *merges[jumps[merges] > 0.4]}):
            connect(parent, a[done : last + 1], b[done : last + 1])
            done = last + 1
            yield compact(parent)[labels]


@kernel
def _strongest(indptr: np.ndarray, targets: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """A mask of each node's `count` heaviest arcs to others."""
    kept = np.zeros(len(targets), np.bool_)
    for i in range(len(indptr) - 1):
        for _ in range(count):
            best = -1
            for arc in range(indptr[i], indptr[i + 1]):
                if targets[arc] != i and not kept[arc] and (best < 0 or weights[arc] > weights[best]):
                    best = arc
            if best >= 0:
                kept[best] = True
    return kept


@kernel
def _agglomerate(
    a: np.ndarray,
    b: np.ndarray,
    lengths: np.ndarray,
    sizes: np.ndarray,
    means: np.ndarray,
    spreads: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The merges in turn: two clusters, their mean squared distance, and the ordered pairs that they add.

    An edge is measured again when it comes up, and waits if it has grown. The shapes are overwritten.
    """
    parent, heap = np.arange(len(sizes)), [(np.float32(-1), edge) for edge in range(len(a))]
    out, count = np.empty((4, len(sizes))), 0
    while heap:
        known, edge = heapq.heappop(heap)
        i, j = a[edge], b[edge]
        while parent[i] != i or parent[j] != j:
            parent[i], parent[j] = parent[parent[i]], parent[parent[j]]
            i, j = parent[i], parent[j]
        if i == j:
            continue
        gap = np.float32(0)
        for t in range(means.shape[1]):
            gap += (means[i, t] - means[j, t]) * (means[i, t] - means[j, t])
        height = np.float32(lengths[edge] + gap + spreads[i] + spreads[j])
        if height > known * np.float32(1.002):
            heapq.heappush(heap, (height, edge))
            continue
        out[0, count], out[1, count], out[2, count], out[3, count] = i, j, height, 2.0 * sizes[i] * sizes[j]
        count += 1
        parent[j] = i
        sizes[i] += sizes[j]
        share = sizes[j] / sizes[i]
        for t in range(means.shape[1]):
            means[i, t] += share * (means[j, t] - means[i, t])
        spreads[i] = (1 - share) * (spreads[i] + share * gap) + share * spreads[j]
    return out[0, :count].astype(np.int64), out[1, :count].astype(np.int64), out[2, :count], out[3, :count]


@kernel
def _jaccard(near: np.ndarray) -> np.ndarray:
    n, k = near.shape
    out, listed = np.zeros((n, k), np.float32), np.full(n, -1, np.int32)
    for i in range(n):
        listed[i] = i
        for j in near[i]:
            listed[j] = i
        for r, j in enumerate(near[i]):
            shared = 1
            for t in range(k):
                shared += listed[near[j, t]] == i and near[j, t] != j
            out[i, r] = shared / (2 * k + 2 - shared) * (j != i)
    return out


@kernel
def _by_first(labels: np.ndarray) -> np.ndarray:
    """Labels in order of first appearance, so that equal partitions are equal arrays."""
    number, out, count = np.full(len(labels), -1, np.int32), np.empty(len(labels), np.int32), 0
    for i, label in enumerate(labels):
        if number[label] < 0:
            number[label] = count
            count += 1
        out[i] = number[label]
    return out
