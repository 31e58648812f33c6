"""Generated points in few dimensions."""

import numpy as np

from .draws import Rng, class_sizes, log_uniform


def manifolds(rng: Rng, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Blobs and curved sheets in few dimensions, of unequal density, some touching."""
    sizes = class_sizes(rng, n, large=rng.random() < 0.5)
    while np.median(sizes) < 8 and n > 100:
        sizes = class_sizes(rng, n)
    d, count = int(log_uniform(rng, 2 if len(sizes) < 30 else 6, 40)), len(sizes)
    bend, thickness, uneven = rng.choice([0, 1, 1]), log_uniform(rng, 0.03, 0.4), rng.uniform(0, 0.6)
    parts = []
    for size in sizes:
        rank = rng.integers(1, min(d, 6) + 1)
        if bend:
            latent = (
                rng.uniform(-1.7, 1.7, (size, rank)) if rng.random() < 0.5 else rng.normal(size=(size, rank))
            )
            latent += (
                rng.normal(size=(4, rank))[rng.integers(4, size=size)] * rng.uniform(0, 1.2) * (rank > 1)
            )
            waves = np.sin(
                latent @ rng.normal(size=(rank, 12)) * rng.uniform(0.3, 1) / rank**0.5
                + rng.uniform(0, 6.3, 12)
            )
            part = waves @ rng.normal(size=(12, d))
            part -= part.mean(0)
            part /= np.sqrt(np.mean(part**2)) + 1e-9
            part += rng.normal(size=(size, d)) * thickness * rng.lognormal(0, 0.3 * (d > 4), (size, 1))
        else:
            part = rng.normal(size=(size, d)) @ (np.eye(d) + rng.normal(size=(d, d)) * uneven / d**0.5)
        parts.append(part * rng.lognormal(0, uneven))
    x, y = np.vstack(parts), np.repeat(np.arange(count), sizes)
    centres = np.zeros((count, d))
    for c in range(1, count):  # the farthest of a few tries, so that classes seldom coincide
        tries = rng.uniform(-1, 1, (6, d))
        centres[c] = tries[np.linalg.norm(tries[:, None] - centres[:c], axis=2).min(1).argmax()]
    asked, target, gap = rng.permutation(n)[:300], 1 - log_uniform(rng, 0.002, 0.06), 0.5
    for _ in range(40):
        moved = (x + centres[y] * gap).astype(np.float32)
        near = 2 * moved[asked] @ moved.T - np.einsum("ij,ij->i", moved, moved)
        near[np.arange(len(asked)), asked] = -np.inf
        if (y[near.argmax(1)] == y[asked]).mean() >= target:
            break
        gap *= 1.2
    return (x + centres[y] * gap * rng.choice([1, 1, 1.3, 2])).astype(np.float32), y
