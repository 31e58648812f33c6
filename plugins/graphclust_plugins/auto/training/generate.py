"""Labelled data of many shapes, from a seed."""

import numpy as np

Rng = np.random.Generator
Sample = tuple[tuple[np.ndarray, np.ndarray], str]  # vectors and classes, and the metric
MIX = {
    "manifolds": 0.14,
    "phrases": 0.16,
    "topics": 0.08,
    "identities": 0.46,
    "gallery": 0.06,
    "library": 0.1,
}
POSES = {
    "gallery": (0.8, 0.3, 0.9),
    "library": (0.4, 0.1, 0.5),
}  # how often classes have modes, and how strong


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
        return _up_to(np.where(rng.random(n) < rng.choice([0, 0.05, 0.2, 0.5]), few, 1), n)
    if rng.random() < (0.25 if n < 1000 else 0.04):
        sizes[0] = max(n * (1 - log_uniform(rng, 0.01, 0.8)), 1)
    return _up_to(sizes, n)


def _up_to(sizes: np.ndarray, n: int) -> np.ndarray:
    ends = np.minimum(np.cumsum(sizes), n)
    return np.diff(ends[: np.searchsorted(ends, n) + 1], prepend=0)


def generated(rng: Rng) -> Sample:
    kind = rng.choice(list(MIX), p=list(MIX.values()))
    span = rng.choice(3, p=[0.3, 0.4, 0.3] if kind == "phrases" else [0.3, 0.64, 0.06])
    n = int(log_uniform(rng, *[(12, 1000), (1000, 7000), (7000, 20_000)][span]))
    if kind == "manifolds":
        return manifolds(rng, n), "euclidean"
    if kind == "phrases":
        made = phrases(rng, class_sizes(rng, n, large=rng.random() < 0.08, usual=90, tails=0.3))
    elif kind == "topics":
        made = embeddings(rng, class_sizes(rng, n, large=rng.random() < 0.2, tails=0.3), kind)
    elif kind == "gallery":  # many shots of each person, in several poses, from a strong model
        n = int(log_uniform(rng, 4000, 16_000))
        sizes = log_uniform(rng, 25, 100) * rng.lognormal(0, rng.uniform(0.5, 1.1), n)
        made = embeddings(rng, _up_to(np.ceil(sizes).astype(np.int64), n), kind)
    elif kind == "library":  # a few people often, and many once
        n = int(log_uniform(rng, 200, 16_000))
        made = embeddings(rng, _up_to(rng.zipf(rng.uniform(1.9, 3), n).clip(1, n // 15), n), kind)
    else:
        made = embeddings(rng, class_sizes(rng, n), kind)
    return made, "cosine" if rng.random() < 0.94 else "euclidean"


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-12)


def _split(rng: Rng, parents: np.ndarray, concentration: float) -> np.ndarray:
    """Subgroups within each parent, numbered overall: a few large ones and a tail of small ones."""
    pick = rng.geometric(1 / (1 + concentration), len(parents))
    return np.unique(parents.astype(np.int64) * 10_000 + pick.clip(0, 9999), return_inverse=True)[1]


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

    def maybe(chance: float, low: float, high: float) -> float:
        return rng.uniform(low, high) if rng.random() < chance * (0.3 if plain else 1) else 0.0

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
        for axis, weight in enumerate(_unit((1 + np.arange(rank)) ** -rng.uniform(0, 0.7)) * strength):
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
            modes = _split(rng, modes, log_uniform(rng, 0.4, 8))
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
    centres = _unit(own + kin * kinship)
    if rng.random() < {"library": 1, "identities": 0.5}.get(
        kind, 0
    ):  # kinds of people that the model saw little of, and hardly tells apart
        for _ in range(rng.integers(1, 5)):
            seldom = rng.random(count) < log_uniform(rng, 0.01, 0.12)
            centres[seldom] = _unit(
                centres[seldom] * rng.uniform(0.4 if crowded or kind == "library" else 0.7, 1.1)
                + _unit(draw(1))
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
        drift = artefacts[rng.integers(len(artefacts), size=len(junk))] + _unit(kin)[y[junk]] * rng.uniform(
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
        x = x + _unit(draw(1)) * rng.uniform(0.3, 3)
    if rng.random() < 0.08:
        x = np.maximum(x @ (rng.standard_normal((d, d), np.float32)), 0) + 1e-3
    return x.astype(np.float32), y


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
        x = _unit(_unit(own + kin * level)[y] + within)
        near = _closest(x[asked] @ x.T, 33)[:, 1:]
        wrong = ((y[near] != y[asked, None]) & (np.arange(32) < mates[asked, None])).sum(1) / mates[asked]
        low, high = (level, high) if wrong.mean() < target else (low, level)
    return (low * high) ** 0.5


def _closest(scores: np.ndarray, k: int) -> np.ndarray:
    top = np.argpartition(-scores, k, axis=1)[:, :k]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), axis=1), 1)


def phrases(rng: Rng, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Texts as sums of word vectors: a class is a few concepts, each worded in several ways.

    Classes of one domain share concepts, and all share filler words, so subgroups overlap at every scale.
    """
    n = int(sizes.sum())
    y, count = np.repeat(np.arange(len(sizes)), sizes), len(sizes)
    d = int(log_uniform(rng, 64, 320))
    decay = (1 + np.arange(d) / log_uniform(rng, 20, 150)) ** -rng.uniform(0.4, 1)

    def draw(*shape: int) -> np.ndarray:
        return _unit(rng.standard_normal((*shape, d), np.float32) * np.float32(decay))

    def common(choices: int, skew: float, size: int) -> np.ndarray:
        odds = (1 + np.arange(choices)) ** -skew
        return rng.choice(choices, size, p=odds / odds.sum())

    def weights(size: int, sigma: float) -> np.ndarray:
        return rng.lognormal(0, sigma, (size, 1)).astype(np.float32)

    domains = max(int(count / log_uniform(rng, 3, 20)), 1)
    domain, themes = rng.integers(domains, size=count), draw(domains) * rng.uniform(0.3, 1.1)
    wordings, skew, synonymy = int(log_uniform(rng, 3, 24)), rng.uniform(0.6, 1.4), rng.uniform(0.6, 1.5)
    lexicon, x = draw(1500), np.zeros((n, d), np.float32)
    templates = _split(rng, y, log_uniform(rng, 2, 30))
    for role in range(rng.integers(2, 5)):
        pool = (
            count
            if role == 0 and rng.random() < 0.6
            else max(int(count / domains * rng.uniform(0.3, 1.5)), 1)
        )
        concept = np.arange(count) if pool == count else domain * pool + common(pool, 0.6, count)
        concept = np.unique(concept, return_inverse=True)[1]
        meaning = draw(count)[concept] + themes[domain]
        choice = np.where(
            rng.random(n) < 0.5, common(wordings, skew, n)[templates], common(wordings, skew, n)
        )
        word = rng.integers(len(lexicon), size=(count, wordings))[concept[y], choice]
        variety = (weights(count, 0.35)[concept[y]] * weights(len(lexicon), 0.25)[word]) * synonymy
        said = rng.random((n, 1)) < (rng.uniform(0.9, 1) if role == 0 else rng.uniform(0.6, 1, (count, 1))[y])
        x += _unit(meaning[y] + lexicon[word] * variety) * weights(count, 0.3)[y] * said * 0.85**role
    for _ in range(rng.integers(1, 3)):  # names, places and numbers, in the classes that take them
        kinds = int(log_uniform(rng, 5, 200))
        word = (rng.integers(8, size=count)[y] * 150 + common(kinds, rng.uniform(0.3, 1), n)) % len(lexicon)
        used = rng.random((n, 1)) < (rng.random((count, 1)) * (rng.random((count, 1)) < 0.5))[y]
        x += lexicon[word] * used * weights(count, 0.3)[y] * rng.uniform(0.5, 1.2)
    fillers = draw(300) * weights(300, 0.4) * rng.uniform(0.15, 0.45)
    x += fillers[common(300, 1.0, n)[templates]] + fillers[common(300, 1.0, n)]
    x += draw(n) * weights(n, 0.45) * rng.uniform(0.1, 0.6)
    if rng.random() < 0.6:  # rewordings of one text
        texts = _split(rng, templates, log_uniform(rng, 0.5, 6))
        lead = np.unique(texts, return_index=True)[1][texts]
        x = x[lead] + (x - x[lead]) * np.minimum(weights(n, 0.4) * rng.uniform(0.4, 0.9), 1)
    return _unit(x) + draw(1) * rng.uniform(0, 1.5), y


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


def resampled(rng: Rng, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Part of a labelled set, with its own class sizes or others, and sometimes fewer dimensions."""
    n = int(log_uniform(rng, 1000, 15_000))
    classes = rng.permutation(np.unique(y))
    wanted = class_sizes(rng, n) if rng.random() < 0.5 else np.full(len(classes), n)
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(y == c))[:size] for c, size in zip(classes, wanted, strict=False)]
    )[:n]
    x = x[rows]
    if rng.random() < 0.4:
        x = x @ rng.standard_normal((x.shape[1], int(x.shape[1] * rng.uniform(0.25, 1)) + 1), np.float32)
    return x, np.unique(y[rows], return_inverse=True)[1]
