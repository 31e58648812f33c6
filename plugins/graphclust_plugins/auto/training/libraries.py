"""Generated photo libraries: a few people, one, or only strangers; with bursts and video."""

import numpy as np

from .draws import Rng, log_uniform, subgroups, unit


def library(rng: Rng, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """People under a model whose vectors are either spread over the sphere or crowded in a cone."""
    n, count = int(sizes.sum()), len(sizes)
    y = np.repeat(np.arange(count), sizes)
    grouped = 1 < count < 0.8 * n
    cone = rng.choice(
        [0, rng.uniform(0, 0.75 if grouped else 0.4), rng.uniform(0.76, 0.88)], p=[0.42, 0.12, 0.46]
    )  # strangers' cosine
    plain = rng.random() < (0.4 if cone < 0.5 else 0.2 * grouped)
    d = int(log_uniform(rng, 16, 600) if plain else log_uniform(rng, 64, 512))
    decay = (
        np.ones(d)
        if plain
        else np.exp(-np.arange(d) / log_uniform(rng, *(20, 70) if cone > 0.5 else (50, 400)))
    )
    noise_decay = decay ** rng.uniform(0.4, 1)

    def draw(m: int, spectrum: np.ndarray = decay) -> np.ndarray:
        return rng.standard_normal((m, d), np.float32) * np.float32(spectrum / np.linalg.norm(spectrum))

    def varied(m: int, typical: float, sigma: float) -> np.ndarray:
        return (typical * rng.lognormal(-(sigma**2) / 2, sigma, (m, 1))).astype(np.float32)

    centres, within = draw(count), draw(n, noise_decay)
    if not plain:
        for _ in range(rng.choice(4, p=[0.1, 0.3, 0.3, 0.3])):  # sex, age, origin
            kinds = int(rng.choice([2, 2, 3, 5, 9]))
            kind = rng.choice(kinds, count, p=rng.dirichlet(np.full(kinds, rng.choice([0.6, 1.5]))))
            strength = rng.uniform(0.1 + 0.3 * cone, 0.3 + 0.7 * cone)
            centres += draw(kinds, decay**2)[kind] * varied(count, strength, rng.uniform(0, 0.4))
        if count > 20 and rng.random() < 0.6:  # resemblances among a few people each
            family = subgroups(rng, np.zeros(count, np.int64), count / log_uniform(rng, 3, 60))
            centres += draw(family.max() + 1)[family] * varied(
                count, rng.uniform(0.15, 0.4 + 0.4 * cone), 0.4
            )
        centres /= np.sqrt(np.mean(centres**2) * d)
        rank, modes = int(rng.integers(2, 12)), y
        within += (
            rng.standard_normal((n, rank), np.float32)
            @ draw(rank)
            * np.float32(rng.uniform(0, 0.7) / rank**0.5)
        )
        for concentration in (log_uniform(rng, 0.3, 4), log_uniform(rng, 3, 40)):  # looks, then occasions
            modes = subgroups(rng, modes, concentration)
            within += (draw(n) * rng.lognormal(0, 0.3, (n, 1)))[modes] * rng.uniform(0, 0.65)
        within /= np.sqrt(np.mean(within**2) * d)
        within *= rng.lognormal(0, rng.uniform(0.08, 0.25), (n, 1)) * rng.lognormal(0, 0.12, (count, 1))[y]
    cohesion = (
        rng.uniform(0.42 if cone < 0.5 else 0.55, 0.8)
        if rng.random() < 0.82
        else 1 - log_uniform(rng, 0.0003, 0.15)
    )
    cohesion = max(cohesion, 1 - d / 100)
    if grouped and rng.random() < 0.4:  # look-alikes, still farther apart than one person's shots
        likeness, twins = (
            rng.uniform(0.2, 0.9) * cohesion,
            np.arange(1, min(int(rng.integers(2, 6)), count), 2),
        )
        centres[twins] = likeness * centres[twins - 1] + (1 - likeness**2) ** 0.5 * centres[twins]
    x = centres[y] * np.float32(cohesion**0.5) + within * np.float32((1 - cohesion) ** 0.5)
    if grouped and rng.random() < 0.15:  # a few shots that the model places between two people
        mixed = rng.integers(n, size=int(rng.integers(1, n // 25 + 2)))
        x[mixed] += (centres[(y[mixed] ^ 1) % count] - x[mixed]) * rng.uniform(0.2, 0.7, (len(mixed), 1))
    return x + unit(draw(1, np.ones(d))) * np.float32((cone / (1 - cone)) ** 0.5), y


def with_bursts(rng: Rng, x: np.ndarray, y: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Some or all of the shots become runs of frames, in up to about `most` items."""
    share, length = rng.choice([1, log_uniform(rng, 0.03, 0.8)], p=[0.35, 0.65]), log_uniform(rng, 2, 45)
    length = min(length, max((most / len(y) - 1) / share, 2))
    frames = np.maximum(np.round(length * rng.lognormal(0, rng.choice([0, 0.3, 0.7]), len(y))), 1)
    chosen = rng.random(len(y)) < share
    if rng.random() < 0.15:
        chosen = y == rng.choice(y)
    shot = np.repeat(np.arange(len(y)), np.where(chosen, frames, 1).astype(int))
    spread = np.sqrt(x.var(0).sum())
    mates = np.flatnonzero(y[1:] == y[:-1])
    within = np.median(np.linalg.norm(x[mates] - x[mates + 1], axis=1)) / 2**0.5 if len(mates) else spread
    steps = rng.standard_normal((len(shot), x.shape[1]), np.float32)
    if rng.random() < 0.3:  # each frame follows from the last
        walk = steps.cumsum(0)
        steps = (walk - (walk - steps)[np.searchsorted(shot, shot)]) / np.float32((length / 3) ** 0.5)
    steps *= x.std(0) / spread if rng.random() < 0.5 else x.shape[1] ** -0.5
    size = min(within * rng.uniform(0.03, 0.6), 0.33 * spread) * rng.lognormal(
        0, rng.choice([0, 0.25]), (len(y), 1)
    )
    return (x[shot] + steps * size[shot]).astype(np.float32), y[shot]
