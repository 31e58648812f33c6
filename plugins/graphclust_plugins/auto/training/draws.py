"""Random class sizes and subgroups, for every kind of generated data."""

import numpy as np

Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def class_sizes(rng: Rng, n: int, large: bool = False, usual: float = 30, tails: float = 1) -> np.ndarray:
    """Sizes that sum to n: even, spread, or a long tail; sometimes with strangers or one giant."""
    style = rng.random()
    if large:
        sizes = n / log_uniform(rng, 2, 40) * rng.lognormal(0, rng.choice([0, 0.3, 0.8]), n)
    elif style < 0.24 * tails:
        sizes = rng.zipf(rng.uniform(1.7, 2.7), n).clip(1, max(n // int(rng.integers(4, 25)), 2))
    else:
        mean = (
            min(log_uniform(rng, 3, 400), max(n / 4, 2))
            if style < 0.24 * tails + 0.27
            else min(usual * rng.lognormal(0, 0.8), max(n / 25, 2))
        )
        sizes = mean * rng.lognormal(0, rng.choice([0.0, 0.1, 0.3, 0.7, 1.2]), n)
    sizes = np.maximum(np.round(sizes), 1).astype(np.int64)
    if not large and rng.random() < 0.15 * tails:
        strangers = rng.uniform(0.05, 0.7) * sizes.mean()
        sizes[rng.random(n) < strangers / (1 + strangers)] = 1
    if not large and rng.random() < tails * (0.25 if n < 1000 else 0.07):  # a sample of a far larger crowd
        few = rng.zipf(rng.uniform(1.8, 3), n).clip(1, max(n // 20, 2))
        return up_to(np.where(rng.random(n) < rng.choice([0, 0.05, 0.2, 0.5]), few, 1), n)
    if rng.random() < (0.25 if n < 1000 else 0.04):
        sizes[0] = max(n * (1 - log_uniform(rng, 0.01, 0.8)), 1)
    return up_to(sizes, n)


def up_to(sizes: np.ndarray, n: int) -> np.ndarray:
    ends = np.minimum(np.cumsum(sizes), n)
    return np.diff(ends[: np.searchsorted(ends, n) + 1], prepend=0)


def subgroups(rng: Rng, parents: np.ndarray, concentration: float) -> np.ndarray:
    """Subgroups within each parent, numbered overall: a few large ones and a tail of small ones."""
    pick = rng.geometric(1 / (1 + concentration), len(parents))
    return np.unique(parents.astype(np.int64) * 10_000 + pick.clip(0, 9999), return_inverse=True)[1]


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-12)
