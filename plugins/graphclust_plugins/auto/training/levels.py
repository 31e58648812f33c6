"""Training the network that scores levels, and then those that give the confidence at the chosen level."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

import graphclust
from graphclust.parallel import map_blocks

from ..levels.choice import described, supports, table
from ..levels.confidence import OF_LEVEL, node_features
from ..levels.features import Candidates, Features, agreements
from ..levels.view import LARGE, views
from ..lists import K, scales
from ..network import Model, Network
from .draws import Rng
from .fit import averaged, fit, fit_ranking
from .sets import Labelled, draw_kind, draw_part, draw_set, draw_small

T = TypeVar("T")
GENERAL, SMALL = -1, -2  # the sources of generated sets; labelled ones count from 0
PARTS = 36  # generated sets for each resampled part of a labelled one
LABELLED_WEIGHT = 2  # how many generated sets such a part counts for
GENERATED, STEPS, ENSEMBLE = 3600, 16_000, 4


@dataclass(frozen=True, eq=False)
class Ranked:
    """The candidates of one set."""

    source: int
    features: Features
    quality: np.ndarray  # the true Q of each, from 0 to 1


def candidates_of(
    rng: Rng, x: np.ndarray, y: np.ndarray, model: Model, bare: bool
) -> tuple[Candidates, np.ndarray]:
    """A set as `auto` will meet it, and its classes. If `bare`, it may be a matrix, or have short lists."""
    rows = rng.permutation(len(x))
    matrix = bare and rng.random() < 0.14
    k = int(rng.integers(8, K)) if bare and rng.random() < (0.4 if matrix else 0.03) else K
    metric = "euclidean" if rng.random() < (0.25 if x.shape[1] < 24 else 0.08) else None
    graph = graphclust.knn_graph(
        x[rows], k, kind="vectors", metric=metric, center=not matrix or rng.random() < 0.5
    )
    if matrix:
        values = graph.distances() ** np.float32(rng.choice([1, 2, rng.uniform(0.7, 2)]))
        graph = replace(
            graph, values=values, space=replace(graph.space, metric="distance", mean=None), points=None
        )
    large = 1000 if rng.random() < 0.1 else LARGE
    return Candidates.of(views(graph, scales(graph), model, large, device="cpu")), y[rows]


def over_sets(
    job: Callable[[Rng, int, Candidates, np.ndarray], T],
    count: int,
    labelled: Sequence[Labelled],
    model: Model,
    seed: Sequence[int],
) -> list[T]:
    """`job` on `count` generated sets, half as many small ones again, and parts of the labelled ones."""
    wanted = [(GENERAL, at) for at in range(count)] + [(SMALL, at) for at in range(3 * count // 2)]
    wanted += [(source, at) for at in range(-(-count // PARTS)) for source in range(len(labelled))]
    return map_blocks(
        lambda at, _: job(*example(*wanted[at], labelled, model, seed)), len(wanted), 1, "Clustering sets"
    )


def example(
    source: int, number: int, labelled: Sequence[Labelled], model: Model, seed: Sequence[int]
) -> tuple[Rng, int, Candidates, np.ndarray]:
    """One set of a source, with a random stream of its own."""
    rng = np.random.default_rng([*seed, (source + 1) % 2**32, number])
    if source == GENERAL:
        x, y = draw_set(rng, kind := draw_kind(rng))
    elif source == SMALL:
        kind, (x, y) = draw_small(rng)
    else:
        kind, (x, y) = "part", draw_part(rng, *labelled[source])
    bare = kind not in ("bursts", "one", "strangers")  # a matrix cannot tell these
    return rng, source, *candidates_of(rng, x.astype(np.float32), y, model, bare)


def ranked(_: Rng, source: int, found: Candidates, y: np.ndarray) -> Ranked:
    partitions = np.array([labels[view.place] for view in found.views for labels in view.partitions])
    return Ranked(source, found.features, agreements(partitions, y[None])[:, 0])


def fit_level(examples: Sequence[Ranked], seed: int, steps: int) -> Network:
    """What describes a whole set is blurred more, or the network would learn each set by heart."""
    examples = [each for each in examples for _ in range(LABELLED_WEIGHT if each.source >= 0 else 1)]
    rows = np.vstack([table(example.features) for example in examples])
    targets = np.concatenate([example.quality for example in examples])
    counts = np.array([len(example.quality) for example in examples])
    blurs = {("data_raw",): 0.03, ("data_", "merged_", "other_"): 0.15, ("",): 0.06}  # by prefix
    blur = np.array(
        [next(v for k, v in blurs.items() if name.startswith(k)) for name in examples[0].features]
    )

    def one(at: int, _: int) -> Network:
        return fit_ranking(rows, targets, counts, (80, 32), steps, seed + at, blur)

    return averaged(map_blocks(one, ENSEMBLE, 1))


def fit_confidence(count: int, labelled: Sequence[Labelled], model: Model, seed: int, steps: int) -> Model:
    """On fresh sets, so that the chosen level is wrong about as often as it will be in use."""

    def nodes(
        rng: Rng, source: int, found: Candidates, y: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        support = supports(found, model)
        index = (support + rng.normal(0, 0.3, len(support)) * (rng.random() < 0.15)).argmax()
        view, labels = found[index]
        features = node_features(view, labels, described(found, support, index))
        truth = np.empty(len(labels), np.int64)
        truth[view.place] = y
        _, pair, together = np.unique(
            labels.astype(np.int64) << 32 | truth, return_inverse=True, return_counts=True
        )
        right = (together[pair] - 1) / np.maximum(np.bincount(labels)[labels] - 1, 1)
        alone = np.bincount(truth)[truth] == 1
        odds = 1 + 15.0 * ((features["raw_distance_z"] > 0.35) | features["single"])  # few, and hard
        some = rng.choice(len(labels), min(4 * len(labels), 800), p=odds / odds.sum())
        return (
            table({name: v[some] for name, v in features.items()}),
            right[some],
            alone[some],
            features["single"][some],
        )

    rows, right, alone, single = map(
        np.concatenate, zip(*over_sets(nodes, count, labelled, model, (seed, 2)), strict=True)
    )
    wanted = {"confidence": (rows[~single], right[~single]), "alone": (rows, alone)}
    one = partial(fit, hidden=(32, 16), steps=steps // 3, seed=seed, shared=len(OF_LEVEL), blur=0.2)
    fitted = map_blocks(lambda at, _: one(*list(wanted.values())[at]), len(wanted), 1)
    return dict(zip(wanted, fitted, strict=True))


def train(count: int, labelled: Sequence[Labelled], model: Model, seed: int, steps: int) -> Model:
    """`model`, whose merge networks stay as they are, with new level networks."""
    model = model | {"level": fit_level(over_sets(ranked, count, labelled, model, (seed, 1)), seed, steps)}
    return model | fit_confidence(count // 6 + 1, labelled, model, seed, steps)
