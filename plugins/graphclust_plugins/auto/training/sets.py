"""The labelled sets on which the level networks learn: groups of every breadth and number, and none."""

import numpy as np

from . import shapes
from .draws import Rng, class_sizes, log_uniform, up_to
from .identities import album, embeddings
from .libraries import library, with_bursts
from .manifolds import manifolds
from .phrases import phrases
from .topics import records, topics

Labelled = tuple[np.ndarray, np.ndarray]
MIX = {
    "identities": 12,
    "gallery": 3,
    "crowd": 4,
    "album": 4,
    "categories": 4,
    "phrases": 7,
    "topics": 13,
    "records": 2.5,
    "people": 12,
    "bursts": 6,
    "handful": 7,
    "one": 4,
    "strangers": 5,
    "mixture": 9,
    "manifolds": 4,
    "curves": 2.5,
    "turntables": 2,
    "noise": 2.5,
}


def draw_kind(rng: Rng) -> str:
    return str(rng.choice(list(MIX), p=np.array(list(MIX.values())) / sum(MIX.values())))


def draw_set(rng: Rng, kind: str) -> Labelled:
    """Vectors and classes of one kind in MIX."""
    n = int(log_uniform(rng, *[(60, 600), (600, 4000), (4000, 24_000)][rng.choice(3, p=[0.36, 0.57, 0.07])]))

    def few(most: float, smallest: int = 15) -> np.ndarray:
        count = int(log_uniform(rng, 2, max(min(most, n / smallest), 2.5)))
        shares = rng.lognormal(0, rng.choice([0, 0.15, 0.5, 1]), count)
        return np.ceil(n * shares / shares.sum()).astype(np.int64)

    def people(n: int) -> np.ndarray:
        shares = rng.lognormal(0, rng.choice([0, 0.5, 1.2]), int(log_uniform(rng, 2, max(min(n / 6, 40), 2.5))))
        strangers = np.ones(int(n * log_uniform(rng, 0.005, 1) * (rng.random() < 0.35)), np.int64)
        return np.r_[np.ceil(n * shares / shares.sum()).astype(np.int64), strangers]

    any_size = int(log_uniform(rng, 4, 2500))
    makers = {
        "identities": lambda: embeddings(rng, class_sizes(rng, n), "identities"),
        "gallery": lambda: embeddings(rng, up_to(np.ceil(rng.lognormal(rng.uniform(3, 4.6), 0.8, n)).astype(int), n + 500), "gallery"),
        "crowd": lambda: embeddings(rng, up_to(rng.zipf(rng.uniform(1.9, 3), n).clip(1, n // 15), n), "library"),
        "album": lambda: album(rng),
        "categories": lambda: embeddings(rng, class_sizes(rng, n, rng.random() < 0.4, tails=0.3), "topics"),
        "phrases": lambda: phrases(rng, class_sizes(rng, n, rng.random() < 0.25, usual=50, tails=0.5)),
        "topics": lambda: topics(rng, few(80, 30)),
        "records": lambda: records(rng, n),
        "people": lambda: library(rng, people(int(log_uniform(rng, 16, 1500))) if rng.random() < 0.7 else class_sizes(rng, n)),
        "bursts": lambda: with_bursts(rng, *library(rng, people(int(log_uniform(rng, 30, 600)))), 5000),
        "handful": lambda: library(rng, up_to(rng.geometric(log_uniform(rng, 0.12, 0.9), 30), int(rng.integers(4, 30)))),
        "one": lambda: library(rng, np.r_[any_size, np.ones(rng.choice([0, 0, 0, 1, 3]), np.int64)]),
        "strangers": lambda: library(rng, np.ones(any_size, np.int64)),
        "mixture": lambda: shapes.mixture(rng, few(25)),
        "manifolds": lambda: manifolds(rng, n),
        "curves": lambda: shapes.curves(rng, n + 200),
        "turntables": lambda: shapes.turntables(rng, np.full(int(log_uniform(rng, 3, 60)), int(log_uniform(rng, 24, 120)))),
        "noise": lambda: shapes.noise(rng, n),
    }
    return makers[kind]()


def draw_part(rng: Rng, x: np.ndarray, y: np.ndarray) -> Labelled:
    """Some classes of a labelled set, with some of their items, at times with other sizes or noise."""
    classes = rng.permutation(np.unique(y))
    if rng.random() < 0.65:
        classes = classes[: int(log_uniform(rng, max(2, 40 * len(classes) / len(y)), len(classes) + 1))]
    odds = np.zeros(y.max() + 1)
    odds[classes] = rng.lognormal(0, rng.choice([0, 0, 0.5, 1]), len(classes))
    rows, wanted = np.flatnonzero(odds[y]), int(log_uniform(rng, 300, 9000))
    if len(rows) > 5 * len(classes):
        keep = np.minimum(odds[y[rows]] / odds[y[rows]].mean() * min(wanted / len(rows), 1), 1)
        rows = rows[rng.random(len(rows)) < np.maximum(keep, 5 * len(classes) / len(rows))]
    x = x[rows]
    if rng.random() < 0.25:
        x = x + rng.standard_normal(x.shape, np.float32) * x.std(0).mean() * rng.uniform(0, 0.6)
    return x, np.unique(y[rows], return_inverse=True)[1]
