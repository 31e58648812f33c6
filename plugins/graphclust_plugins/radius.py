"""The pairs within a threshold in the user's own measure, including those that no neighbour list holds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from graphclust import Graph, InputError
from graphclust.kernels import components, connect, root
from graphclust.parallel import kernel, map_blocks

EXACT = 2e11  # every pair of m vectors is compared while m² × (dimensions + 32) is below this
CANDIDATES = 256  # beyond, each is compared with this many
Pairs = tuple[np.ndarray, np.ndarray]


def check(graph: Graph, threshold: float) -> None:
    """Refuse a threshold that cannot be in the graph's measure."""
    if graph.metric == "cosine" and not -1 <= threshold <= 1:
        raise InputError(
            f"threshold must be a cosine, from -1 to 1; got {threshold}. For a distance, use metric euclidean"
        )
    if graph.space.is_distance and threshold < 0:
        raise InputError(f"threshold must be a distance, at least 0; got {threshold}")


def within(graph: Graph, threshold: float) -> np.ndarray:
    """Whether each arc is at least as close as the threshold."""
    limit = _limit(threshold)
    return graph.values <= limit if graph.space.is_distance else graph.values >= limit


def _limit(threshold: float) -> float:
    return float(np.float32(np.clip(threshold, -3e38, 3e38)))


def squared(graph: Graph, threshold: float) -> float:
    """The threshold as a bound on `square`, with room for float32 rounding."""
    return 2 * (1 - threshold) + 1e-7 if graph.metric == "cosine" else threshold * threshold * (1 + 1e-7)


@kernel
def square(x: np.ndarray, y: np.ndarray, unit: bool) -> float:
    """The squared distance of two vectors, or of their directions."""
    gap = xx = yy = xy = 0.0
    for t in range(len(x)):
        a, b = np.float64(x[t]), np.float64(y[t])
        gap, xx, yy, xy = gap + (a - b) ** 2, xx + a * a, yy + b * b, xy + a * b
    return 2 - 2 * xy / np.sqrt(xx * yy) if unit else gap


def connected(graph: Graph, threshold: float, exact: bool = False) -> np.ndarray:
    """The connected components of all pairs within the threshold, each named by its lowest node."""
    if graph.points is not None:
        return components(graph.n_nodes, *close_pairs(graph, threshold, exact))
    close = graph.where(within(graph, threshold))
    labels = components(graph.n_nodes, close.sources(), close.indices)
    for pairs in _matrix_pairs(graph, threshold, _truncated(graph, close), labels):
        connect(labels, *pairs)
    return labels


def close_pairs(graph: Graph, threshold: float, exact: bool = False) -> Pairs:
    """Pairs within the threshold, whether or not a neighbour list holds them.

    For a matrix or a graph these are all such pairs. For vectors they are the listed ones, and enough
    others to connect the same components. `exact` says that the lists are exact, and lifts the limit EXACT.
    """
    close = graph.where(within(graph, threshold))
    if graph.points is not None:
        found = [(close.sources(), close.indices), *_vector_pairs(graph, close, threshold, exact)]
    else:
        truncated = _truncated(graph, close)
        if graph.matrix is not None:  # those rows are read whole
            close = close.where(~truncated[close.sources()])
        rest = _matrix_pairs(graph, threshold, truncated, np.arange(graph.n_nodes))
        found = [(close.sources(), close.indices), *rest]
    sources, targets = map(np.concatenate, zip(*found, strict=True))
    return sources, targets


def _truncated(graph: Graph, close: Graph) -> np.ndarray:
    """Whether each node's row of a matrix may hold more entries within the threshold than its list."""
    if graph.metric == "graph" or graph.space.complete:
        return np.zeros(graph.n_nodes, bool)
    degrees = np.diff(graph.indptr)
    return (np.diff(close.indptr) == degrees) & (degrees < graph.n_nodes - 1)


def _matrix_pairs(
    graph: Graph, threshold: float, truncated: np.ndarray, groups: np.ndarray
) -> Iterator[Pairs]:
    """Blocks of the truncated rows' pairs. Without the matrix, refuse if one could join two `groups`."""
    nodes = np.flatnonzero(truncated).astype(np.int32)
    if graph.matrix is not None:
        limit, step = _limit(threshold), max((1 << 22) // graph.n_nodes, 1)
        bounds = (-np.inf, limit) if graph.space.is_distance else (limit, np.inf)
        for start in range(0, len(nodes), step):
            yield graph.matrix.between(nodes[start : start + step], *bounds)
    # In a symmetric matrix, a pair is missing only if the lists of both its ends are truncated.
    elif len(nodes) and np.ptp(groups if graph.directed else groups[nodes]):
        raise InputError(
            f"only the closest entries of each row of the matrix are stored, and {len(nodes):,} rows may "
            f"have more within the threshold {threshold}; cluster the matrix file itself, with a larger -k "
            "if the database is to hold them"
        )


def _vector_pairs(graph: Graph, close: Graph, threshold: float, exact: bool) -> list[Pairs]:
    """Pairs within the threshold that join components of the listed ones, `close`.

    Up to EXACT, all nodes are compared, since an approximate search misses a few neighbours. Beyond, only
    those whose lists end too early to rule a pair out.
    """
    assert graph.points is not None
    points = replace(graph.points, space=replace(graph.points.space, mean=None))
    limit, unit = squared(graph, threshold), graph.metric == "cosine"
    most = np.inf if exact else np.sqrt(EXACT / (points.dim + 32))
    compared = (
        _may_miss(graph, points, limit) if exact or graph.n_nodes > most else np.ones(graph.n_nodes, bool)
    )
    if compared.sum() > most:
        compared &= 2 * np.diff(close.indptr) > np.diff(graph.indptr)
    labels = components(graph.n_nodes, close.sources(), close.indices)
    nodes = np.flatnonzero(compared)[np.argsort(labels[compared], kind="stable")].astype(np.int32)
    groups = np.unique(labels[nodes], return_inverse=True)[1].astype(np.int32)
    points = points.subset(nodes)
    held = points[:] if len(nodes) <= most else points
    jobs: list[tuple[slice, Any]] = list(
        _all_pairs(groups) if len(nodes) <= most else _nearest_groups(points, groups)
    )

    def bridges(job: int, _: int) -> Pairs:
        rows, columns = jobs[job]
        x, y = held[rows], held[columns]
        lengths = np.einsum("ij,ij->i", x, x), np.einsum("ij,ij->i", y, y)
        hits = _bridges(x, y, x @ y.T, *lengths, groups[rows], groups[columns], limit, unit)
        return nodes[rows][hits[0]], nodes[columns][hits[1]]

    return map_blocks(bridges, len(jobs), 1)


def _may_miss(graph: Graph, raw: Any, limit: float) -> np.ndarray:
    """Whether a node that a list leaves out could be within the limit of the list's owner."""
    listed = np.diff(graph.indptr) > 0
    if not graph.n_edges:
        return np.ones(graph.n_nodes, bool)
    last = np.maximum(graph.indptr[1:] - 1, 0)
    if graph.metric == "cosine":
        # Lists are ranked by the angle at the mean. Whatever lies at a wider angle is at least this far.
        mean = graph.points.space.centre(raw.vectors)  # type: ignore[union-attr]
        offsets = np.concatenate(map_blocks(lambda a, b: np.square(raw[a:b] - mean).sum(1), len(raw), 1024))
        nearest = offsets * (1 - np.square(graph.weights[last].clip(0)))
    else:
        nearest = np.square(graph.values[last], dtype=np.float64)
    return ~listed | (nearest <= limit * 1.001 + 1e-6 * (graph.metric == "cosine"))


def _all_pairs(groups: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Blocks that cover every pair from two different groups. `groups` is sorted."""
    for start in range(0, len(groups), 256):
        for later in range(np.searchsorted(groups, groups[start], "right"), len(groups), 2048):
            yield slice(start, start + 256), slice(later, later + 2048)


def _nearest_groups(points: Any, groups: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks that set each group against members of the groups whose centres are nearest."""
    sizes = np.bincount(groups)
    starts = sizes.cumsum() - sizes
    shown, n_nearest = np.minimum(sizes, CANDIDATES // 2), min(len(sizes) - 1, CANDIDATES // 16)
    if not n_nearest:
        return
    picks = (starts[:, None] + np.arange(16) * sizes[:, None] // 16).ravel()
    centres = np.concatenate(
        map_blocks(lambda a, b: points[picks[a:b]].reshape(-1, 16, points.dim).mean(1), len(picks), 4096)
    )
    centres -= centres.mean(0)
    halves = np.square(centres).sum(1) / 2
    for first in range(0, len(sizes), 256):
        for group, scores in enumerate(halves - centres[first : first + 256] @ centres.T, first):
            scores[group] = np.inf
            near = np.argpartition(scores, n_nearest - 1)[:n_nearest]
            near = near[np.argsort(scores[near])]
            near = near[shown[near].cumsum() <= CANDIDATES]
            columns = np.concatenate(
                [np.arange(starts[g], starts[g] + shown[g], dtype=np.int32) for g in near]
            )
            for start in range(starts[group], stop := starts[group] + sizes[group], 512):
                yield slice(start, min(start + 512, stop)), columns


@kernel
def _bridges(
    x: np.ndarray,
    y: np.ndarray,
    products: np.ndarray,
    xx: np.ndarray,
    yy: np.ndarray,
    row_groups: np.ndarray,
    column_groups: np.ndarray,
    limit: float,
    unit: bool,
) -> np.ndarray:
    """Enough (row, column) pairs within the limit to connect the same groups as all such pairs would."""
    parent = np.arange(max(row_groups.max(), column_groups.max()) + 1, dtype=np.int32)
    hits, count = np.empty((2, len(x) + len(y)), np.int32), 0
    for r in range(len(x)):
        bound, passing = np.float32(limit - 0.9999 * xx[r]), 0
        for c in range(len(y)):
            passing += np.float32(0.9999) * yy[c] - np.float32(2) * products[r, c] <= bound
        for c in range(len(y) if passing else 0):
            if np.float32(0.9999) * yy[c] - np.float32(2) * products[r, c] <= bound:
                a, b = root(parent, row_groups[r]), root(parent, column_groups[c])
                if a != b and square(x[r], y[c], unit) <= limit:
                    parent[a] = b
                    hits[0, count], hits[1, count] = r, c
                    count += 1
    return hits[:, :count]
