"""Generated embeddings of documents on broad, overlapping topics, and of records with repeats."""

import numpy as np

from .draws import Rng, log_uniform, subgroups, unit


def topics(rng: Rng, sizes: np.ndarray, narrow: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Broad topics in fields. Each is a cloud along axes of its own, with subtopics, threads and outliers.

    `narrow` topics, such as news events, stand farther apart.
    """
    n, count, d = int(sizes.sum()), len(sizes), int(log_uniform(rng, 48, 400))
    y = np.repeat(np.arange(count), sizes)
    decay = (1 + np.arange(d) / log_uniform(rng, 10, 200)) ** -rng.uniform(0, 0.8)

    def draw(m: int) -> np.ndarray:
        return rng.standard_normal((m, d), np.float32) * np.float32(decay / np.linalg.norm(decay))

    def varied(m: int, sigma: float) -> np.ndarray:
        return rng.lognormal(-(sigma**2) / 2, sigma, (m, 1)).astype(np.float32)

    plain = rng.random() < 0.25 and not narrow
    fields = rng.integers(max(int(count / log_uniform(rng, 1, 6)), 1), size=count)
    centres = draw(count) * varied(count, rng.uniform(0, 0.1 if plain else 0.35))
    centres += draw(count)[fields] * rng.uniform(0, 1.1) * (not plain)
    within = draw(n) * varied(n, rng.uniform(0, 0.25))
    if rng.random() < 0.8:
        rank, axes = int(log_uniform(rng, 4, 40)), draw(int(log_uniform(rng, 40, 600)))
        weights = unit((1 + np.arange(rank)) ** -rng.uniform(0, 0.5)) * log_uniform(rng, 0.3, 1.8)
        for topic, rows in enumerate(np.split(np.arange(n), sizes.cumsum()[:-1])):
            amounts = (
                rng.standard_normal((sizes[topic], rank))
                if plain
                else rng.gamma(2, 0.7, (sizes[topic], rank)) - 1.4
            )
            within[rows] += (amounts * weights).astype(np.float32) @ axes[
                rng.choice(len(axes), rank, replace=False)
            ]
    within /= np.sqrt(np.mean(within**2) * d)
    parts = y
    if not plain:
        for concentration, strength in (
            (log_uniform(rng, 1, 10), rng.uniform(0, 0.5)),
            (log_uniform(rng, 3, 80), rng.uniform(0, 1.1)),
        ):
            parts = subgroups(rng, parts, concentration)
            within += (draw(parts.max() + 1) * varied(parts.max() + 1, 0.4))[parts] * np.float32(strength)
    within /= np.sqrt(np.mean(within**2) * d)
    signal = centres[y] / np.sqrt(np.mean(centres**2) * d)
    if not plain:
        mixed = rng.beta(1, log_uniform(rng, 3, 40), (parts.max() + 1, 1)).astype(np.float32)[parts]
        signal += mixed * (signal[rng.integers(n, size=parts.max() + 1)[parts]] - signal)
        signal *= varied(n, rng.uniform(0.05, 0.45))
    strength = rng.uniform(0.65, 1.4) if narrow else log_uniform(rng, max(0.27, 2.8 / d**0.5), 0.8)
    x = signal * np.float32(strength) + within
    if not plain and rng.random() < 0.6:  # reprints and quotations
        again = np.flatnonzero((rng.random(n) < log_uniform(rng, 0.01, 0.2))[1:] & (y[1:] == y[:-1])) + 1
        x[again] = x[again - 1] + (x[again] - x[again - 1]) * rng.uniform(0.02, 0.7, (len(again), 1))
    return unit(x) + unit(draw(1)) * np.float32(rng.choice([0, 0.3, rng.uniform(0.3, 2.2)])), y


def records(rng: Rng, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Documents, of which some are repeated with changes. Each document is a class."""
    repeats = np.where(
        rng.random(n) < rng.uniform(0.45, 1), 1 + rng.geometric(rng.choice([1, 1, 0.8, 0.5]), n), 1
    )
    y = np.repeat(np.arange(n), repeats)[:n]
    fields = np.bincount(rng.integers(int(log_uniform(rng, 1, 40)), size=y[-1] + 1))
    x = topics(rng, fields[fields > 0])[0]
    change = log_uniform(rng, 0.12, 0.5) * rng.lognormal(0, rng.uniform(0.1, 0.4), (len(x), 1))[y]
    return x[y] + (
        change * (x - x.mean(0))[rng.integers(len(x), size=n)] * rng.choice([-1, 1], x[y].shape)
    ).astype(np.float32), y
