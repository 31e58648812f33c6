"""The pairs within a threshold in the user's own measure, including those that no neighbour list holds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from graphclust import Graph, InputError
from graphclust.kernels import components, root
from graphclust.parallel import kernel, map_blocks

EXACT = 3.2e10  # every pair of m unsure nodes is compared while m² × (dimensions + 32) is below this
RIVALS = 256  # beyond, each is compared with this many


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
    limit = np.float32(np.clip(threshold, -3e38, 3e38))
    return graph.values <= limit if graph.space.is_distance else graph.values >= limit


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


def close_pairs(graph: Graph, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """The arcs within the threshold, and for vectors, unlisted pairs within it that join their components.

    A pair within the threshold is unlisted only if both lists end too early to rule it out. Such unsure
    nodes are compared directly with those of other components.
    """
    close = graph.where(within(graph, threshold))
    found = [(close.sources(), close.indices)]
    if graph.points is None:
        return found[0]
    points = replace(graph.points, space=replace(graph.points.space, mean=None))
    limit, unit = squared(graph, threshold), graph.metric == "cosine"
    unsure = _unsure(graph, points, limit)
    most = np.sqrt(EXACT / (points.dim + 32))
    if unsure.sum() > most:
        unsure &= 2 * np.diff(close.indptr) > np.diff(graph.indptr)
    labels = components(graph.n_nodes, *found[0])
    nodes = np.flatnonzero(unsure)[np.argsort(labels[unsure], kind="stable")].astype(np.int32)
    groups = np.unique(labels[nodes], return_inverse=True)[1].astype(np.int32)
    points = points.subset(nodes)
    held = points[:] if len(nodes) <= most else points
    jobs: list[tuple[slice, Any]] = list(
        _all_pairs(groups) if len(nodes) <= most else _nearest_groups(points, groups)
    )

    def bridges(job: int, _: int) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = jobs[job]
        x, y = held[rows], held[columns]
        lengths = np.einsum("ij,ij->i", x, x), np.einsum("ij,ij->i", y, y)
        hits = _bridges(x, y, x @ y.T, *lengths, groups[rows], groups[columns], limit, unit)
        return nodes[rows][hits[0]], nodes[columns][hits[1]]

    sources, targets = map(np.concatenate, zip(*found, *map_blocks(bridges, len(jobs), 1), strict=True))
    return sources, targets


def _unsure(graph: Graph, raw: Any, limit: float) -> np.ndarray:
    """Whether a node that a list leaves out could be within the limit of the list's owner."""
    listed = np.diff(graph.indptr) > 0
    if not graph.n_edges:
        return np.ones(graph.n_nodes, bool)
    last = np.maximum(graph.indptr[1:] - 1, 0)
    if graph.metric == "cosine":
        # Lists are ranked by the angle at the mean. Whatever lies at a wider angle is at least this far.
        mean = graph.points.space.centre(raw.vectors)  # type: ignore[union-attr]
        reach = np.concatenate(map_blocks(lambda a, b: np.square(raw[a:b] - mean).sum(1), len(raw), 1024))
        nearest = reach * (1 - np.square(graph.weights[last].clip(0)))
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
    shown, rivals = np.minimum(sizes, RIVALS // 2), min(len(sizes) - 1, RIVALS // 16)
    if not rivals:
        return
    picks = (starts[:, None] + np.arange(16) * sizes[:, None] // 16).ravel()
    centres = np.concatenate(
        map_blocks(lambda a, b: points[picks[a:b]].reshape(-1, 16, points.dim).mean(1), len(picks), 4096)
    )
    centres -= centres.mean(0)
    halves = np.square(centres).sum(1) / 2
    for first in range(0, len(sizes), 256):
        for group, far in enumerate(halves - centres[first : first + 256] @ centres.T, first):
            far[group] = np.inf
            near = np.argpartition(far, rivals - 1)[:rivals]
            near = near[np.argsort(far[near])]
            near = near[shown[near].cumsum() <= RIVALS]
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
