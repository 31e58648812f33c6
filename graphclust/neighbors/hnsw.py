"""The hnsw engine: hnswlib, searched as deeply as exact answers for a sample say it must be."""

import numpy as np

from .. import progress
from ..core.points import Points
from ..parallel import threads
from .exact import among, nearest
from .ivf.index import SAMPLE
from .shortlist import Found, rescore

RECALL = 0.975  # on the sample; three standard errors above the promised 0.95
BLOCK = 1 << 12


def search(points: Points, k: int, seed: int) -> Found:
    """Each point's k nearest others. Where the index cannot reach the recall, the search is exact."""
    import hnswlib

    n = len(points)
    index = hnswlib.Index("l2", points.dim)
    index.init_index(n, M=16, ef_construction=100, random_seed=seed)
    with progress.step("Building the index", n) as advance:
        for start in range(0, n, BLOCK):
            index.add_items(points[start : start + BLOCK], num_threads=1)  # threads would not repeat
            advance(BLOCK)

    def query(rows: np.ndarray) -> np.ndarray:
        found = index.knn_query(points[rows], k + 1, num_threads=threads())[0].astype(np.int32)
        return np.where(found == rows[:, None], -1, found)

    sample, rows = np.arange(min(n, SAMPLE)), np.arange(n)
    truth = nearest(points.subset(sample), points, k, sample)[0]
    ef = max(64, 2 * k)
    try:
        while ef <= max(n // 8, 2 * k, 64):
            index.set_ef(ef)
            if (truth[:, :, None] == query(sample)[:, None]).any(2).mean() >= RECALL:
                with progress.step("Finding neighbours"):
                    found = [query(rows[start : start + BLOCK]) for start in range(0, n, BLOCK)]
                return rescore(points, points, np.concatenate(found), k)
            ef *= 2
    except RuntimeError:  # among many near-copies, hnswlib reaches fewer than k points
        pass
    return among(points, k)
