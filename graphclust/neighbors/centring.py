"""The space for a set of vectors: its metric, where the user named none, and its centre."""

import numpy as np

from ..core.errors import InputError
from ..core.space import Space
from ..kernels import random_pair_sqdistances
from ..parallel import serial_products

SAMPLE = 1 << 12
MIN_ITEMS = 20  # below this many items, the mean is mostly the items themselves
MIN_COSINE_DIM = 8  # in fewer dimensions than this, vectors are taken for coordinates


def choose_metric(vectors: np.ndarray) -> str:
    """Euclidean for points in few dimensions, whose directions alone say little; else cosine."""
    if vectors.shape[1] >= MIN_COSINE_DIM:
        return "cosine"
    return "cosine" if np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=0.01) else "euclidean"


def fit_space(vectors: np.ndarray, rows: np.ndarray, metric: str | None, center: bool = True) -> Space:
    """The space for `vectors[rows]`, with rows in canonical order."""
    if (metric or choose_metric(vectors)) == "euclidean":
        sample = vectors[rows[:SAMPLE]]
        if not len(sample):
            return Space("euclidean")
        centre = np.median(sample, axis=0)
        if (extent := np.abs(sample - centre.astype(np.float64)).max()) and not 1e-15 < extent < 1e15:
            raise InputError(
                f"these vectors differ by up to {extent:.0e}, and float32 cannot hold their squared "
                "distances; rescale them to differ by between 1e-15 and 1e15"
            )
        return Space("euclidean", centre)
    if not center or len(rows) < MIN_ITEMS:
        return Space("cosine")
    return Space("cosine", _balanced_mean(Space("cosine").project(vectors, rows[:SAMPLE])))


@serial_products()
def _balanced_mean(units: np.ndarray) -> np.ndarray:
    """The mean, with no tight group counting for more than about a fiftieth of the other items.

    In a library that is mostly one person, the plain mean is that person, and subtracting it would leave
    their photos looking unrelated.
    """
    plain = units.mean(0, np.float64).astype(np.float32)
    rest = units - plain
    squares = random_pair_sqdistances(rest, 256)
    near_share = (squares < 0.45 * np.quantile(squares[:256], 0.98)).mean(1)
    weights = 1 / np.maximum(near_share, 0.001 + 0.02 * (1 - np.quantile(near_share, 0.75)))
    return plain + (weights / weights.sum()).astype(np.float32) @ rest
