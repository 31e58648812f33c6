"""Training the five merge networks in turn, each on the answers of those before it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import scipy.sparse as sp

import graphclust
from graphclust import Graph
from graphclust.parallel import map_blocks

from ..lists import K, Lists, describe, scales, tabulate
from ..merging import arcs, rounds
from ..merging.members import Options
from ..merging.pairs import SHARED
from ..merging.prior import FEATURES, Prior
from ..network import Model, Network
from .fit import averaged, fit
from .generate import generated, resampled

Rows = tuple[np.ndarray, np.ndarray]  # features and targets
GENERATED, STEPS = 2100, 6000
TURNS = {  # each takes every so-manyth example, runs for a share of the steps, and averages some networks
    "draft": [(6, 0.2, 1), (4, 0.3, 1), (2, 0.6, 2), (1, 1, 2)],
    "merge": [(2, 0.6, 2), (1, 1.2, 4)],
}


@dataclass(eq=False)
class Example:
    """One labelled set, and what the networks trained so far make of it."""

    lists: Lists
    truth: np.ndarray
    nodes: np.ndarray
    scores: arcs.ArcScores | None = field(default=None)

    @classmethod
    def of(cls, graph: Graph, truth: np.ndarray) -> "Example":
        lists = tabulate(graph, scales(graph))
        return cls(lists, truth[lists.order], describe(lists))

    def merged(self, first: rounds.Scorer, second: rounds.Scorer | None, threshold: float) -> rounds.Stage:
        assert self.scores is not None
        return rounds.two_passes(self.lists, self.nodes, self.scores, first, second, threshold)

    def table(self, labels: np.ndarray) -> sp.csr_array:
        """Members of each cluster in each class."""
        return sp.csr_array((np.ones(len(labels)), (labels, self.truth)))


def example(rng: np.random.Generator, x: np.ndarray, y: np.ndarray, metric: str) -> Example:
    """A set as `auto` will meet it: mostly as vectors, sometimes as a bare matrix or with short lists."""
    order = rng.permutation(len(x))
    k = K if rng.random() < 0.96 else int(rng.integers(8, K))
    graph = graphclust.knn_graph(x[order], k, metric=metric, center=True, engine="auto")
    if rng.random() < (0.4 if metric == "euclidean" else 0.16):
        values = graph.distances() ** np.float32(rng.uniform(0.7, 2))
        space = replace(graph.space, metric="distance", mean=None)
        graph = replace(graph, values=values, space=space, points=None)
    return Example.of(graph, y[order])


def arc_rows(example: Example, rng: np.random.Generator, count: int) -> Rows:
    lists, truth = example.lists, example.truth
    start = int(rng.integers(max(len(lists) - 500, 1)))
    stop = min(start + 500, len(lists))
    near = lists.near[start:stop]
    weights = (near != np.arange(start, stop)[:, None]) / np.sqrt(np.arange(K) + 2)
    chosen = _draw(rng, weights.ravel(), count)
    rows = np.vstack(
        [some.copy() for some in arcs.features(lists, example.nodes, example.scores)(start, stop)]
    )
    return rows[chosen], (truth[near] == truth[start:stop, None]).ravel()[chosen]


def pair_rows(example: Example, rng: np.random.Generator, count: int, model: Model, name: str) -> Rows:
    """Pairs met while merging by the network or, before there is one, by the truth with noise.

    The target is the share of the pairs across that are right. A merge is drawn by what it puts at
    stake: its share of the items, and of the true pairs. The second makes a wrong merge of two large clusters
    weigh most where classes are small, as it does in pairwise F.
    """
    seen, network = [], model.get(name)
    true_pairs = (np.bincount(example.truth) ** 2).sum() / 2

    def scorer(stage: rounds.Stage, prior: Prior | None) -> np.ndarray:
        pairs, table, sizes = stage.pairs, example.table(stage.labels), stage.shapes.sizes
        right = (table[pairs.small] * table[pairs.large]).sum(1) / (sizes[pairs.small] * sizes[pairs.large])
        rows = pairs.rows(0, len(pairs), prior)
        logits = (
            network(rows) if network else (7 * right - 3.5 + rng.normal(size=len(right))).astype(np.float32)
        )
        open_question = 0.1 + 1 / (1 + (logits / 3) ** 2) if network else 1
        small, large = sizes[pairs.small], sizes[pairs.large]
        stakes = small / len(stage.labels), 2 * np.minimum(small * large / true_pairs, 0.1)
        seen.append((rows, right, *(stake * open_question for stake in stakes)))
        return logits

    first, second = (scorer, None) if name == "draft" else (rounds.pair_scorer(model["draft"]), scorer)
    example.merged(first, second, rng.choice([-1.5, -0.6, rounds.THRESHOLD]))
    if not seen:
        return np.empty((0, 0)), np.empty(0)
    rows, right, for_items, for_pairs = (np.concatenate(part) for part in zip(*seen, strict=True))
    extra = int(count * min(for_pairs.sum() / for_items.sum(), 2))
    chosen = np.concatenate([_draw(rng, for_items, count), _draw(rng, for_pairs, extra)])
    return rows[chosen], right[chosen]


def member_rows(example: Example, rng: np.random.Generator, count: int, model: Model) -> Rows:
    """The target is the share of the cluster's other members that are of the node's class."""
    options = Options(
        example.merged(
            rounds.pair_scorer(model["draft"]), rounds.pair_scorer(model["merge"]), rounds.THRESHOLD
        )
    )
    clusters, rows = options.rows(0, len(example.truth))
    own = np.array([[1], [0]])
    mates = example.table(options.labels)[clusters.ravel(), np.tile(example.truth, 2)].reshape(2, -1) - own
    right = mates / np.maximum(options.shapes.sizes[clusters] - own, 1)
    chosen = _draw(rng, (clusters >= 0).ravel() * 1.0, count)
    return rows[chosen], right.ravel()[chosen]


def _draw(rng: np.random.Generator, weights: np.ndarray, count: int) -> np.ndarray:
    weights = weights.astype(np.float64)
    return rng.choice(len(weights), min(count, 2 * len(weights)), p=weights / weights.sum())


def collect(examples: list[Example], seed: int, job: Callable[[Example, np.random.Generator], Rows]) -> Rows:
    def one(at: int, _: int) -> Rows:
        rows, targets = job(examples[at], np.random.default_rng([seed, at]))
        return rows.astype(np.float16), targets

    return join(map_blocks(one, len(examples), 1))


def join(parts: Iterable[Rows]) -> Rows:
    rows, targets = zip(*(part for part in parts if len(part[1])), strict=True)
    return np.concatenate(rows), np.concatenate(targets)


def score_arcs(examples: list[Example], network: Network) -> None:
    def one(at: int, _: int) -> None:
        example = examples[at]
        example.scores = arcs.score(example.lists, example.nodes, network, example.scores)

    map_blocks(one, len(examples), 1)


def train_arcs(examples: list[Example], model: Model, seed: int, steps: int) -> None:
    for name in ("first", "second"):
        rows = collect(examples, seed, partial(arc_rows, count=1200))
        model[name] = fit(*rows, (48, 16), steps, seed, arcs.SHARED, blur=1.0)
        score_arcs(examples, model[name])


def train_pairs(examples: list[Example], model: Model, seed: int, steps: int, name: str) -> None:
    """Again and again on the network's own merges, so that it learns from the mistakes that it makes."""
    if name == "merge":  # it starts as a copy of the first pass that ignores what is usual
        entry, *rest = model["draft"].layers
        model[name] = Network((np.vstack([np.zeros((FEATURES, entry.shape[1]), np.float32), entry]), *rest))
    kept: list[Rows] = []
    for turn, (every, length, copies) in enumerate(TURNS[name]):
        job = partial(pair_rows, count=800, model=model, name=name)
        kept = [*kept[-1:], collect(examples[turn % every :: every], seed + turn, job)]
        one = partial(fit, *join(kept), (80, 32), int(steps * length), shared=SHARED, blur=0.3)
        model[name] = averaged(map_blocks(lambda at, _, one=one: one(seed + at), copies, 1))  # type: ignore[misc]


def train_members(examples: list[Example], model: Model, seed: int, steps: int) -> None:
    rows = collect(examples[::2], seed, partial(member_rows, count=1000, model=model))
    model["member"] = fit(*rows, (48, 16), steps, seed, SHARED, blur=0.3)


def make_examples(count: int, labelled: list[tuple[np.ndarray, np.ndarray]], seed: int) -> list[Example]:
    """`count` generated sets, and one resampled part of each labelled set for every 25 of them."""
    sources = [*[None] * count, *labelled * -(-count // 25)]

    def make(at: int, _: int) -> Example:
        rng, source = np.random.default_rng([seed, at]), sources[at]
        (x, y), metric = generated(rng) if source is None else (resampled(rng, *source), "cosine")
        return example(rng, x, y, metric)

    return map_blocks(make, len(sources), 1, "Making examples")


def train(examples: list[Example], seed: int, steps: int) -> Model:
    model: Model = {}
    train_arcs(examples, model, seed, steps)
    for name in TURNS:
        train_pairs(examples, model, seed, steps, name)
    train_members(examples, model, seed, steps)
    return model
