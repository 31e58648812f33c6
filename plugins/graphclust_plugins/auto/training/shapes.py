"""Generated measurements: overlapping clouds, curves, and clouds without groups."""

import numpy as np

from .draws import Rng, log_uniform, unit


def mixture(rng: Rng, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clouds that differ in a few directions and may overlap, as in tables of measurements and of cells."""
    n, count, d = int(sizes.sum()), len(sizes), int(log_uniform(rng, 2, 64))
    y, plain = np.repeat(np.arange(count), sizes), rng.random() < 0.3
    rank = d if plain else int(rng.integers(min(2, d), min(d, 14) + 1))
    centres = rng.standard_normal((count, rank))
    for c in range(1, count):  # kinds branch off earlier ones
        tries = rng.standard_normal((4, rank))
        if not plain and rng.random() < 0.5:
            tries = centres[rng.integers(c)] + tries * rng.uniform(0.3, 0.8)
        centres[c] = tries[np.linalg.norm(tries[:, None] - centres[:c], axis=2).min(1).argmax()]
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag(np.full(count, np.inf))
    centres *= log_uniform(rng, 3.2, 25 if plain else 10) / np.median(gaps.min(1)) if count > 1 else 0
    if count > 3 and not plain and rng.random() < 0.4:  # lineages, far apart beside their own kinds
        lineages = rng.standard_normal((int(rng.integers(2, count // 2 + 1)), rank))
        nearest = np.linalg.norm(centres[:, None] - centres[: len(lineages)], axis=2).argmin(1)
        centres += unit(lineages)[nearest] * log_uniform(rng, 5, 30)
    within = rng.standard_normal((n, rank))
    if not plain:
        skew, stretch = rng.uniform(0, 0.25), rng.uniform(0, 0.9)
        within += skew * (within**2 - 1)
        within *= rng.lognormal(0, rng.uniform(0, 0.3), (n, 1))
        for rows in np.split(np.arange(n), sizes.cumsum()[:-1]):
            modes = (
                rng.standard_normal((4, rank))
                * rng.uniform(0, 3)
                / rank**0.5
                * (count > 1 and rng.random() < 0.4)
            )
            axes = np.eye(rank) + rng.standard_normal((rank, rank)) * stretch / rank**0.5
            within[rows] = (within[rows] @ axes + modes[rng.integers(4, size=len(rows))]) / (
                1 + stretch**2
            ) ** 0.5
    x = centres[y] + within * rng.lognormal(0, rng.choice([0, 0.15, 0.35]), (count, 1))[y]
    if not plain:
        x = x @ np.linalg.qr(rng.standard_normal((d, rank)))[0].T
        x += rng.uniform(0, 0.3) * np.tanh(x @ rng.standard_normal((d, d)) / x.std() / d**0.5) * x.std()
        x += rng.standard_normal((n, d)) * log_uniform(rng, 0.03, 1) * rng.lognormal(0, 0.2, (n, 1))
        x = (x - x.mean(0)) / (x.std(0) + 1e-9) ** rng.choice([0, 1])
    return x + rng.standard_normal(d) * x.std() * rng.choice([0, 0, 0.5, 1.5]), y


def faint(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Round clouds in very many dimensions, whose centres differ little in each."""
    d, count = int(log_uniform(rng, 300, 3000)), int(log_uniform(rng, 2, 15))
    y = rng.integers(count, size=int(log_uniform(rng, 40 * count, 1500)))
    centres = rng.standard_normal((count, d), np.float32) * np.float32(rng.uniform(1.7, 3.5) / d**0.25)
    return centres[y] + rng.standard_normal((len(y), d), np.float32), y


def curves(rng: Rng, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Rings within rings, interlocking arcs, spirals and stripes in the plane."""
    count, kind = int(rng.choice([2, 2, 2, 3, 4, 5])), rng.integers(4)
    y, t = rng.integers(count, size=n), rng.random(n) if rng.random() < 0.5 else rng.permutation(n) / n
    angle = 2 * np.pi * t
    if kind == 0:
        radius, gap = y + rng.uniform(0.4, 1.5), 1.0
        x = np.c_[radius * np.cos(angle), radius * np.sin(angle)]
    elif kind == 1:
        x, gap = (
            np.c_[np.cos(angle / 2) + y * 1.15, (np.sin(angle / 2) - rng.uniform(0.1, 0.3)) * (-1) ** y],
            0.4,
        )
    elif kind == 2:
        radius, gap = 0.5 + t * rng.uniform(1, 2), 0.7 / count**0.5
        angle = 3 * radius + 2 * np.pi * y / count
        x = np.c_[radius * np.cos(angle), radius * np.sin(angle)]
    else:
        x, gap = np.c_[t * rng.uniform(2, 8), y + np.sin(angle * rng.random()) * rng.random()], 0.8
    x = np.c_[x, np.zeros((n, rng.choice([0, 0, 0, 1, 3])))]
    return x + rng.standard_normal(x.shape) * gap * rng.uniform(0.03, 0.17), y


def turntables(rng: Rng, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Objects seen from all sides: closed curves of unequal length in many dimensions, some side by side."""
    n, count, d = int(sizes.sum()), len(sizes), int(log_uniform(rng, 16, 200))
    y, kin = (
        np.repeat(np.arange(count), sizes),
        rng.integers(int(count * rng.uniform(0.6, 3)) + 1, size=count),
    )
    decay, harmonics = unit((1 + np.arange(d) / log_uniform(rng, 2, 20)) ** -1.0), np.arange(1, 9)
    angle = (
        2 * np.pi * (np.arange(n) - np.searchsorted(y, y) + rng.choice([0.1, 1]) * rng.random(n)) / sizes[y]
    )
    waves = np.c_[np.cos(angle[:, None] * harmonics), np.sin(angle[:, None] * harmonics)]
    waves *= np.tile(unit(harmonics ** -rng.uniform(0.7, 1.8)), 2)
    waves *= log_uniform(rng, 0.4, 1.5) * rng.lognormal(0, rng.uniform(0.2, 0.7), (count, 1))[y]
    shapes = rng.standard_normal((kin.max() + 1, 17, d))[kin] + rng.standard_normal(
        (count, 17, d)
    ) * rng.uniform(0.2, 0.7)
    x = np.einsum("iw,iwd->id", np.c_[waves, np.ones(n)], shapes[y])
    return (
        x
        + rng.standard_normal((n, d)) * log_uniform(rng, 0.02, 0.3)
        + rng.standard_normal(d) * rng.uniform(0, 2)
    ) * decay, y


def noise(rng: Rng, n: int) -> tuple[np.ndarray, np.ndarray]:
    """One cloud in few dimensions: Gaussian, uniform or heavy-tailed."""
    d = int(log_uniform(rng, 1, 13))
    x = [rng.standard_normal((n, d)), rng.random((n, d)), rng.standard_t(5, (n, d))][
        rng.choice(3, p=[0.5, 0.35, 0.15])
    ]
    return x * rng.lognormal(0, rng.choice([0, 0.5]), d) + rng.choice([0, 0, 3]), np.zeros(n, np.int64)
