"""Generated embeddings of short texts."""

import numpy as np

from .draws import Rng, log_uniform, subgroups, unit


def phrases(rng: Rng, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Texts as sums of word vectors: a class is a few concepts, each worded in several ways.

    Classes of one domain share concepts, and all share filler words, so subgroups overlap at every scale.
    """
    n = int(sizes.sum())
    y, count = np.repeat(np.arange(len(sizes)), sizes), len(sizes)
    d = int(log_uniform(rng, 64, 320))
    decay = (1 + np.arange(d) / log_uniform(rng, 20, 150)) ** -rng.uniform(0.4, 1)

    def draw(*shape: int) -> np.ndarray:
        return unit(rng.standard_normal((*shape, d), np.float32) * np.float32(decay))

    def common(choices: int, skew: float, size: int) -> np.ndarray:
        odds = (1 + np.arange(choices)) ** -skew
        return rng.choice(choices, size, p=odds / odds.sum())

    def weights(size: int, sigma: float) -> np.ndarray:
        return rng.lognormal(0, sigma, (size, 1)).astype(np.float32)

    domains = max(int(count / log_uniform(rng, 3, 20)), 1)
    domain, themes = rng.integers(domains, size=count), draw(domains) * rng.uniform(0.3, 1.1)
    wordings, skew, synonymy = int(log_uniform(rng, 3, 24)), rng.uniform(0.6, 1.4), rng.uniform(0.6, 1.5)
    lexicon, x = draw(1500), np.zeros((n, d), np.float32)
    templates = subgroups(rng, y, log_uniform(rng, 2, 30))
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
        x += unit(meaning[y] + lexicon[word] * variety) * weights(count, 0.3)[y] * said * 0.85**role
    for _ in range(rng.integers(1, 3)):  # names, places and numbers, in the classes that take them
        kinds = int(log_uniform(rng, 5, 200))
        word = (rng.integers(8, size=count)[y] * 150 + common(kinds, rng.uniform(0.3, 1), n)) % len(lexicon)
        used = rng.random((n, 1)) < (rng.random((count, 1)) * (rng.random((count, 1)) < 0.5))[y]
        x += lexicon[word] * used * weights(count, 0.3)[y] * rng.uniform(0.5, 1.2)
    fillers = draw(300) * weights(300, 0.4) * rng.uniform(0.15, 0.45)
    x += fillers[common(300, 1.0, n)[templates]] + fillers[common(300, 1.0, n)]
    x += draw(n) * weights(n, 0.45) * rng.uniform(0.1, 0.6)
    if rng.random() < 0.6:  # rewordings of one text
        texts = subgroups(rng, templates, log_uniform(rng, 0.5, 6))
        lead = np.unique(texts, return_index=True)[1][texts]
        x = x[lead] + (x - x[lead]) * np.minimum(weights(n, 0.4) * rng.uniform(0.4, 0.9), 1)
    return unit(x) + draw(1) * rng.uniform(0, 1.5), y
