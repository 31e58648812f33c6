"""The labelled sets on which the level networks learn: groups of every breadth and number, and none."""

from pathlib import Path

import numpy as np

from . import shapes
from .draws import Rng, class_sizes, log_uniform, unit, up_to
from .identities import album, embeddings
from .libraries import library, with_bursts
from .manifolds import manifolds
from .phrases import phrases
from .topics import records, topics

Labelled = tuple[np.ndarray, np.ndarray]
MIX = {
    "identities": 10,
    "gallery": 2,
    "crowd": 4,
    "album": 5,
    "categories": 3,
    "phrases": 4,
    "topics": 12,
    "events": 5,
    "records": 1.5,
    "people": 14,
    "bursts": 9,
    "handful": 12,
    "one": 6,
    "strangers": 7,
    "mixture": 11,
    "faint": 0.7,
    "manifolds": 3,
    "curves": 2.5,
    "turntables": 2,
    "noise": 3.5,
}
GROUPED = ("identities", "categories", "phrases", "manifolds")  # these model only data that has groups


def read(path: Path) -> Labelled:
    """The distinct vectors of a labelled set, and their classes from 0."""
    with np.load(path) as data:
        x, y = data["x"].astype(np.float32), data["y"]
    rows = np.sort(np.unique(x, axis=0, return_index=True)[1])
    return x[rows], np.unique(y[rows], return_inverse=True)[1]


def draw_kind(rng: Rng) -> str:
    return str(rng.choice(list(MIX), p=np.array(list(MIX.values())) / sum(MIX.values())))


def draw_set(rng: Rng, kind: str) -> Labelled:
    """Vectors and classes of one kind in MIX."""
    n = int(log_uniform(rng, *[(60, 600), (600, 4000), (4000, 20_000)][rng.choice(3, p=[0.38, 0.56, 0.06])]))

    def few(most: float, smallest: int = 15) -> np.ndarray:
        count = int(log_uniform(rng, 2, max(min(most, n / smallest), 2.5)))
        shares = rng.lognormal(0, rng.choice([0, 0.15, 0.5, 1]), count)
        return np.ceil(n * shares / shares.sum()).astype(np.int64)

    def people(n: int) -> np.ndarray:
        shares = rng.lognormal(
            0, rng.choice([0, 0.5, 1.2]), int(log_uniform(rng, 2, max(min(n / 6, 40), 2.5)))
        )
        strangers = np.ones(int(n * log_uniform(rng, 0.01, 1) * (rng.random() < 0.45)), np.int64)
        return np.r_[np.ceil(n * shares / shares.sum()).astype(np.int64), strangers]

    any_size = int(log_uniform(rng, 4, 2500))
    makers = {
        "identities": lambda: embeddings(rng, class_sizes(rng, n), "identities"),
        "gallery": lambda: embeddings(
            rng, up_to(np.ceil(rng.lognormal(rng.uniform(3, 4.6), 0.8, n)).astype(int), n + 500), "gallery"
        ),
        "crowd": lambda: embeddings(
            rng, up_to(rng.zipf(rng.uniform(1.9, 3), n).clip(1, n // 15), n), "library"
        ),
        "album": lambda: album(rng),
        "categories": lambda: embeddings(
            rng, class_sizes(rng, n + 200, rng.random() < 0.4, tails=0), "topics"
        ),
        "phrases": lambda: phrases(rng, class_sizes(rng, n + 300, rng.random() < 0.25, usual=60, tails=0)),
        "topics": lambda: topics(rng, few(80, 30) + 15),
        "events": lambda: topics(
            rng,
            up_to(
                np.ceil(rng.lognormal(rng.uniform(2, 3.5), rng.uniform(0.7, 1.4), n))
                .clip(1, n / 4)
                .astype(int),
                n + 200,
            ),
            narrow=True,
        ),
        "faint": lambda: shapes.faint(rng),
        "records": lambda: records(rng, n),
        "people": lambda: library(
            rng, people(int(log_uniform(rng, 16, 1500))) if rng.random() < 0.7 else class_sizes(rng, n)
        ),
        "bursts": lambda: with_bursts(rng, *library(rng, people(int(log_uniform(rng, 30, 450)))), 4000),
        "handful": lambda: library(
            rng, up_to(rng.geometric(log_uniform(rng, 0.12, 0.9), 30), int(rng.integers(4, 30)))
        ),
        "one": lambda: library(rng, np.r_[any_size, np.ones(rng.choice([0, 0, 0, 1, 3]), np.int64)]),
        "strangers": lambda: library(rng, np.ones(any_size, np.int64)),
        "mixture": lambda: shapes.mixture(rng, few(25)),
        "manifolds": lambda: manifolds(rng, n),
        "curves": lambda: shapes.curves(rng, n + 200),
        "turntables": lambda: shapes.turntables(
            rng, np.full(int(log_uniform(rng, 3, 60)), int(log_uniform(rng, 24, 120)))
        ),
        "noise": lambda: shapes.noise(rng, n),
    }
    x, y = makers[kind]()
    sizes = np.bincount(y)
    if kind in GROUPED and (
        (sizes[y] < (2 if kind == "identities" else 5)).mean() > 0.6 or sizes.max() > 0.7 * len(y)
    ):
        return draw_set(rng, kind)
    return x, y


def draw_small(rng: Rng) -> tuple[str, Labelled]:
    """A small set with few groups or none, and its kind. These are the hardest to tell apart."""
    kind = str(rng.choice(["one", "strangers", "sample", "few", "noise"], p=[0.22, 0.2, 0.2, 0.35, 0.03]))
    spans = {"sample": (25, 2500), "strangers": (4, 1500), "few": (8, 350), "noise": (100, 2000)}
    n = int(log_uniform(rng, *spans.get(kind, (4, 350))))
    if kind == "noise":
        return kind, shapes.noise(rng, n)
    sizes = {
        "one": np.array([n]),
        "strangers": np.ones(n, np.int64),
        "sample": up_to(rng.zipf(rng.uniform(2.1, 4), n).clip(1, max(n // 15, 2)), n),
        "few": 1 + rng.multinomial(n, rng.dirichlet(np.full(rng.choice([2, 2, 2, 3, 4, 6, 12]), 1.5))),
    }[kind]
    if kind == "few" and rng.random() < 0.4:  # and some strangers
        sizes = np.r_[sizes, np.ones(int(log_uniform(rng, 1, 12)), np.int64)]
    x, y = library(rng, sizes)
    if kind in ("one", "few") and rng.random() < 0.4:  # the same photo, edited
        again = np.flatnonzero((rng.random(len(y) - 1) < rng.uniform(0, 0.25)) & (y[1:] == y[:-1])) + 1
        x[again] = x[again - 1] + (x[again] - x[again - 1]) * rng.uniform(0.05, 0.6, (len(again), 1))
    return kind, (x, y)


def draw_part(rng: Rng, x: np.ndarray, y: np.ndarray) -> Labelled:
    """Some classes of a labelled set, with some of their items; at times with noise, an offset or bursts."""
    classes, counts = rng.permutation(np.unique(y)), np.bincount(y)
    if rng.random() < 0.6:
        classes = classes[: int(log_uniform(rng, max(2, 40 * len(classes) / len(y)), len(classes) + 1))]
    odds = counts[classes] * rng.lognormal(0, rng.choice([0, 0, 0.5, 1]), len(classes))
    wanted = np.maximum(odds * min(log_uniform(rng, 200, 9000) / odds.sum(), 1.2), 8).astype(int)
    many = len(counts) > 300 and counts.max() > 10  # tight classes, which can stand for people
    if many and len(classes) > 60 and rng.random() < 0.4:
        wanted = rng.zipf(rng.uniform(1.5, 2.5), len(classes))
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(y == c))[:size] for c, size in zip(classes, wanted, strict=True)]
    )
    x, y = x[rows], np.unique(y[rows], return_inverse=True)[1]
    if rng.random() < 0.25:
        x = x + rng.standard_normal(x.shape, np.float32) * x.std(0).mean() * rng.uniform(0, 0.6)
    if x.shape[1] > 100 and rng.random() < 0.3:
        x = unit(x) + unit(rng.standard_normal(x.shape[1])) * rng.uniform(0.5, 2.2)
    return with_bursts(rng, x, y, 3000) if many and len(y) < 500 and rng.random() < 0.3 else (x, y)
