"""The exact engine: blocked matrix products with a fused top-k."""

import numpy as np

from ..parallel import map_blocks
from ..points import Points
from .shortlist import Found, Shortlist, rescore, spare


def nearest(queries: Points, base: Points, k: int, own: np.ndarray | None = None) -> Found:
    """Each query's k nearest in `base`, best first: indices (-1 past the end), weights and values.

    `own` (queries,) is a base index for each query to skip: its own, or -1.
    """
    return rescore(queries, base, candidates(queries, base, spare(k), own), k)


def operands(points: np.ndarray, euclidean: bool, as_query: bool) -> np.ndarray:
    """Rows whose products rank by closeness: q·b, less |b|²/2 under the Euclidean metric."""
    if not euclidean:
        return points
    points = points.astype(np.float64) if points.shape[1] <= 32 else points
    last = np.ones(len(points), points.dtype) if as_query else -np.einsum("ij,ij->i", points, points) / 2
    return np.column_stack([points, last])


def candidates(queries: Points, base: Points, size: int, own: np.ndarray | None = None) -> np.ndarray:
    euclidean = base.space.metric == "euclidean"
    skip = np.full(len(queries), -1) if own is None else np.array(own, np.int64)
    shortlist = Shortlist(len(queries), size)
    for first in range(0, len(base), 1 << 16):
        chunk = operands(base[first : first + (1 << 16)], euclidean, as_query=False)

        def block(a: int, b: int, first: int = first, chunk: np.ndarray = chunk) -> None:
            asking = operands(queries[a:b], euclidean, as_query=True)
            shift = np.einsum("ij,ij->i", asking, asking)[:, None] / 2
            for start in range(0, len(chunk), 1024):
                scores = asking @ chunk[start : start + 1024].T
                if euclidean:
                    scores = (scores - (shift - 0.5)).astype(np.float32)
                shortlist.offer(np.arange(a, b), scores, first + start, skip)

        map_blocks(block, len(queries), 256)
    return shortlist.indices
