"""Mini-batch k-means that seeds new centroids among the points that fit worst.

With fixed random seeds, a third of the points belong to groups that got none. They scatter over many
cells, and only wide probing finds them again.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ...core.points import Points
from ...parallel import even_block_size, kernel, map_blocks
from ..shortlist import unpack
from .cells import InvertedLists, Quantizer

BATCHES = (0.02, 0.03, 0.04, 0.05, 0.06, 0.08, 0.1, 0.14)  # shares of the points in each round
DECAY = 0.7  # what is left of a centroid's weight after a round
MIN_WEIGHT = 3.3  # the weight of a centroid that is worth keeping in the end
SEED_SHARE = 0.2  # the share of a batch that seeds are drawn from
Assign = Callable[[Quantizer, int, int], np.ndarray]  # the key of the nearest centroid, for a range of points


def fit(points: Points, size: int, dtype: type, assign: Assign) -> Quantizer:
    """Quantizer for cells of roughly `size` points. The points are in random order."""
    n = len(points)
    means = points[n - max(n // (3 * size), 1) :]
    weights, spreads = np.ones(len(means)), np.zeros(len(means))
    edges = np.unique((np.cumsum((0, *BATCHES)) * n).astype(int)).tolist()
    for start, stop in pairwise(edges):
        cells, squares = unpack(assign(Quantizer.of(means, spreads, dtype), start, stop))
        old, means = means, means * (DECAY * weights).astype(np.float32)[:, None]
        _add_points(means, points.subset(slice(start, stop)), cells)
        scatter = DECAY * weights * spreads + np.bincount(cells, squares - spreads[cells], len(means))
        weights = DECAY * weights + np.bincount(cells, minlength=len(means))
        means /= weights.astype(np.float32)[:, None]
        old -= means
        spreads = np.maximum(scatter / weights - np.einsum("ij,ij->i", old, old), 0)

        last = stop == edges[-1]
        # A seed has three rounds to attract a point.
        kept = weights > (min(MIN_WEIGHT, weights.max() / 2) if last else DECAY**2.5)
        seeds = (
            start
            + np.flatnonzero(squares > np.quantile(squares, 1 - SEED_SHARE))[: 0 if last else n // (6 * size)]
        )
        means, spreads = np.vstack([means[kept], points[seeds]]), np.pad(spreads[kept], (0, len(seeds)))
        weights = np.pad(weights[kept], (0, len(seeds)), constant_values=1)
    return Quantizer.of(means, spreads, dtype)


def _add_points(sums: np.ndarray, points: Points, cells: np.ndarray) -> None:
    inside = InvertedLists.of(cells, np.arange(len(points)), len(sums))

    def block(a: int, b: int) -> None:
        starts = inside.starts[a : b + 1]
        _add(points[inside.members[starts[0] : starts[-1]]], starts - starts[0], sums[a:b])

    map_blocks(block, len(sums), even_block_size(len(sums), 1024, len(points)))


@kernel
def _add(points: np.ndarray, starts: np.ndarray, sums: np.ndarray) -> None:
    for cell in range(len(sums)):
        for i in range(starts[cell], starts[cell + 1]):
            for t in range(points.shape[1]):
                sums[cell, t] += points[i, t]
