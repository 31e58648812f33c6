"""Generated embeddings of people and of categories."""

import numpy as np

from .draws import Rng, log_uniform, subgroups, unit

POSES = {
    "gallery": (0.8, 0.3, 0.9),
    "library": (0.4, 0.1, 0.5),
}  # how often classes have modes, and how strong


def embeddings(rng: Rng, sizes: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """What a network makes of identities or, for the kind "topics", of categories with subtopics.

    Classes have kin, modes and bursts; items vary in quality, and poor ones drift to common artefacts.
    """
    n, topical = int(sizes.sum()), kind == "topics"
    y = np.repeat(np.arange(len(sizes)), sizes)
    count, d = (
        len(sizes),
        int(log_uniform(rng, 24, 300) if rng.random() < 0.97 else log_uniform(rng, 300, 1536)),
    )
    crowded = (
        kind != "gallery" and rng.random() < 0.52
    )  # a weak model leaves kin close; a strong one errs only on poor items
    plain = kind == "identities" and not crowded and rng.random() < 0.35
    decay = (1 + np.arange(d) / log_uniform(rng, 6, 40 if crowded else 80)) ** -(
        0 if plain else rng.uniform(0.8, 1.4) if crowded else rng.uniform(0.4, 1.2)
    )
    noise_decay = decay ** rng.uniform(0.55, 1.0)

    def draw(m: int, spectrum: np.ndarray = decay) -> np.ndarray:
        return rng.standard_normal((m, d), np.float32) * np.float32(spectrum / np.linalg.norm(spectrum))

    def varied(m: int, sigma: float) -> np.ndarray:
        return rng.lognormal(-(sigma**2) / 2, sigma, (m, 1)).astype(np.float32)

    def maybe(probability: float, low: float, high: float) -> float:
        return rng.uniform(low, high) if rng.random() < probability * (0.3 if plain else 1) else 0.0

    own, kin = (
        draw(count) * varied(count, rng.uniform(0, 0.4 if crowded else 0.2)),
        np.zeros((count, d), np.float32),
    )
    line, tight = np.arange(count), np.ones((count, 1), np.float32)
    for members in (log_uniform(rng, 1.3, 4), log_uniform(rng, 2, 8), log_uniform(rng, 3, 30)):
        groups = max(int((line.max() + 1) / members), min(count, 3))
        line = rng.choice(groups, line.max() + 1, p=rng.dirichlet(np.full(groups, 3.0)))[line]
        kin += (draw(groups) * varied(groups, 0.3))[line] * rng.uniform(0.1, 1)
        tight *= varied(groups, maybe(0.8, 0.1, 0.45 if crowded else 0.15))[
            line
        ]  # a network crowds some regions more than others
    own *= tight
    kin += (
        rng.standard_normal((count, rank := int(rng.integers(2, 16))), np.float32)
        @ draw(rank)
        * rng.random()
        / rank**0.5
    )
    kin /= np.sqrt(np.mean(kin**2) * d)

    within = draw(n, noise_decay) * (rng.uniform(0.4, 1) if topical else 1)
    if rng.random() < (0.9 if topical else 0.5) and not plain:  # each class varies along its own few axes
        rank, strength = (
            int(log_uniform(rng, 2, 24)),
            rng.uniform(0.4, 1.3) if topical else rng.uniform(0.2, 0.9),
        )
        axes = draw(4 * count + 64)
        for axis, weight in enumerate(unit((1 + np.arange(rank)) ** -rng.uniform(0, 0.7)) * strength):
            amount = rng.standard_normal(n) if axis % 2 or not topical else rng.exponential(1, n) - 1
            within += (
                axes[rng.integers(len(axes), size=count)[y]] * (amount * weight).astype(np.float32)[:, None]
            )
    modes = y
    for _ in range(2):
        if (
            strength := maybe(0.85, 0.2, 0.9)
            if topical
            else maybe(0.4, 0.1, 0.5)
            if crowded
            else maybe(*POSES.get(kind, (0.6, 0.2, 0.9)))
        ):
            modes = subgroups(rng, modes, log_uniform(rng, 0.4, 8))
            within += (draw(modes.max() + 1) * varied(modes.max() + 1, 0.35))[modes] * strength
    if strength := maybe(0.5, 0.1, 0.9 if topical else 0.5):  # styles or poses that all classes share
        styles = draw(int(log_uniform(rng, 2, 200)))
        within += styles[rng.integers(len(styles), size=n)] * varied(n, 0.6) * strength
    quality = varied(n, maybe(0.95, 0.08, 0.38)) * varied(count, maybe(0.9, 0.05, 0.3))[y]
    quality *= tight[y] ** rng.uniform(0, 0.5)
    quality *= varied(modes.max() + 1, maybe(0.5, 0.05, 0.25))[modes]
    cohesion = (
        rng.uniform(0.33, 0.7)
        if topical
        else rng.uniform(0.45, 0.85)
        if rng.random() < 0.85
        else 1 - log_uniform(rng, 0.0005, 0.7)
    )
    within *= quality * np.float32((1 / cohesion - 1) ** 0.5 / np.sqrt(np.mean(within**2) * d))
    kinship = _kinship(rng, own, kin, within, y, topical) if crowded else maybe(1, 0.2, 1.4)
    centres = unit(own + kin * kinship)
    if rng.random() < {"library": 1, "identities": 0.5}.get(
        kind, 0
    ):  # kinds of people that the model saw little of, and hardly tells apart
        for _ in range(rng.integers(1, 5)):
            seldom = rng.random(count) < log_uniform(rng, 0.01, 0.12)
            centres[seldom] = unit(
                centres[seldom] * rng.uniform(0.4 if crowded or kind == "library" else 0.7, 1.1)
                + unit(draw(1))
            )
            within[seldom[y]] *= rng.uniform(0.7, 1)

    signal = centres[y]
    if share := maybe(0.5, 0.0, 0.12 if topical else 0.06):  # items half-way to another class
        mixed = np.flatnonzero(rng.random(n) < share)
        rivals = rng.integers(count, size=(len(mixed), 12))
        rival = rivals[
            np.arange(len(mixed)), np.einsum("id,ird->ir", signal[mixed], centres[rivals]).argmax(1)
        ]
        signal[mixed] += (centres[rival] - signal[mixed]) * rng.uniform(0.1, 0.6, (len(mixed), 1))
    if not topical and (share := maybe(0.45, 0.01, 0.35)):  # junk
        junk = np.flatnonzero(rng.random(n) < share)
        artefacts = draw(int(log_uniform(rng, 1, 10))) * rng.choice(
            [0, rng.uniform(0.3, 1.3)], p=[0.25, 0.75]
        )
        loss = rng.uniform(rng.uniform(0, 0.6), rng.uniform(0.6, 1), (len(junk), 1))
        drift = artefacts[rng.integers(len(artefacts), size=len(junk))] + unit(kin)[y[junk]] * rng.uniform(
            0, 0.7
        )
        signal[junk] += loss * (drift - signal[junk])
        within[junk] *= rng.uniform(0.6, 1.3)

    x = signal + within
    if rng.random() < (0.6 if plain else 0.3):  # bursts, in all classes or a few
        repeats = rng.uniform(0, 0.9) * (rng.random(count) < rng.choice([0.1, 0.4, 1]))
        run = np.cumsum((rng.random(n) > repeats[y]) | (np.diff(y, prepend=-1) != 0)) - 1
        lead = np.searchsorted(run, run)
        x = x[lead] + (x - x[lead]) * np.minimum(varied(n, 0.5)[lead] * log_uniform(rng, 0.02, 0.5), 1)
    if rng.random() < 0.35:
        x = x + unit(draw(1)) * rng.uniform(0.3, 3)
    if rng.random() < 0.08:
        x = np.maximum(x @ (rng.standard_normal((d, d), np.float32)), 0) + 1e-3
    return x.astype(np.float32), y


def album(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """A small sample of many people, under a compact model in which sex, age and origin show strongly."""
    n = int(log_uniform(rng, 30, 4000))
    people = int(n * log_uniform(rng, 0.1, 5)) + 2
    fame = rng.lognormal(0, rng.uniform(0, 2.2), people)
    y = np.unique(rng.choice(people, n, p=fame / fame.sum()), return_inverse=True)[1]
    count, d = y.max() + 1, int(log_uniform(rng, 48, 200))
    decay = np.exp(-np.arange(d) / log_uniform(rng, 25, 120))

    def draw(m: int, power: float = 1) -> np.ndarray:
        return rng.standard_normal((m, d)) * decay**power / np.linalg.norm(decay**power)

    centres, line = draw(count), np.zeros(count, np.int64)
    for _ in range(rng.integers(1, 4)):
        groups = int(rng.integers(2, 7))
        share = rng.dirichlet(np.full(groups, log_uniform(rng, 0.4, 4))) + 0.01
        pick = rng.choice(groups, count, p=share / share.sum())
        line = pick if rng.random() < 0.6 else np.unique(line * groups + pick, return_inverse=True)[1]
        rare = 1 + rng.uniform(0, 1.5) * (1 - np.bincount(line) / count) ** 4
        centres += (unit(draw(line.max() + 1, 2)) * rare[:, None] * rng.uniform(0.2, 0.65))[line]
    centres += rng.standard_normal((count, 4)) @ draw(4, 2) * rng.uniform(0, 0.3)
    quality = rng.lognormal(0, rng.uniform(0.1, 0.3), (n, 1)) * rng.lognormal(0, 0.12, (count, 1))[y]
    x = centres[y] + draw(n, rng.uniform(0.5, 1)) * quality * rng.uniform(0.45, 0.9)
    return (x + unit(draw(1)) * rng.choice([0, rng.uniform(1, 4)])).astype(np.float32), y


def _kinship(
    rng: Rng, own: np.ndarray, kin: np.ndarray, within: np.ndarray, y: np.ndarray, topical: bool
) -> float:
    """How alike kin must be for a drawn share of the close neighbours to be of another class."""
    mates = np.minimum(np.bincount(y)[y] - 1, 32)
    asked = rng.permutation(np.flatnonzero(mates))[:96]
    if len(asked) == 0 or len(y) < 34:
        return rng.random()
    target = rng.uniform(0.03, 0.25) if topical else 0.01 + 0.28 * rng.random() ** 1.7
    low, high = 0.5, 4.0
    for _ in range(5):
        level = (low * high) ** 0.5
        x = unit(unit(own + kin * level)[y] + within)
        near = _closest(x[asked] @ x.T, 33)[:, 1:]
        wrong = ((y[near] != y[asked, None]) & (np.arange(32) < mates[asked, None])).sum(1) / mates[asked]
        low, high = (level, high) if wrong.mean() < target else (low, level)
    return (low * high) ** 0.5


def _closest(scores: np.ndarray, k: int) -> np.ndarray:
    top = np.argpartition(-scores, k, axis=1)[:, :k]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), axis=1), 1)
