"""Labelled data of many shapes, from a seed."""

import numpy as np

from .draws import Rng, class_sizes, log_uniform, up_to
from .identities import album, embeddings
from .manifolds import manifolds
from .phrases import phrases

Sample = tuple[tuple[np.ndarray, np.ndarray], str]  # vectors and classes, and the metric
MIX = {
    "manifolds": 0.115,
    "phrases": 0.14,
    "topics": 0.065,
    "identities": 0.37,
    "gallery": 0.05,
    "library": 0.08,
    "album": 0.18,
}


def generated(rng: Rng) -> Sample:
    kind = rng.choice(list(MIX), p=list(MIX.values()))
    span = rng.choice(3, p=[0.3, 0.4, 0.3] if kind == "phrases" else [0.3, 0.64, 0.06])
    n = int(log_uniform(rng, *[(12, 1000), (1000, 7000), (7000, 20_000)][span]))
    if kind == "manifolds":
        return manifolds(rng, n * (3 if span == 2 else 1)), "euclidean"
    if kind == "album":
        return album(rng), "cosine"
    if kind == "phrases":
        made = phrases(rng, class_sizes(rng, n, large=rng.random() < 0.08, usual=90, tails=0.3))
    elif kind == "topics":
        made = embeddings(rng, class_sizes(rng, n, large=rng.random() < 0.2, tails=0.3), kind)
    elif kind == "gallery":  # many shots of each person, in several poses, from a strong model
        n = int(log_uniform(rng, 4000, 16_000))
        sizes = log_uniform(rng, 25, 100) * rng.lognormal(0, rng.uniform(0.5, 1.1), n)
        made = embeddings(rng, up_to(np.ceil(sizes).astype(np.int64), n), kind)
    elif kind == "library":  # a few people often, and many once
        n = int(log_uniform(rng, 200, 16_000))
        made = embeddings(rng, up_to(rng.zipf(rng.uniform(1.9, 3), n).clip(1, n // 15), n), kind)
    else:
        made = embeddings(rng, class_sizes(rng, n), kind)
    return made, "cosine" if rng.random() < 0.94 else "euclidean"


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
