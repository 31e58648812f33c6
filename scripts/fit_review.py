"""Fit the networks by which `review` ranks its questions, on generated data: python scripts/fit_review.py"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from safetensors.numpy import save_file

import graphclust
from graphclust.review.candidates import FEATURE_RANGE, Candidates, Context
from graphclust.review.ranking import WEIGHTS, ends
from graphclust_plugins.auto.training.fit import averaged, fit
from graphclust_plugins.auto.training.generate import generated

SETS = 500
DRAWN = 1000  # candidates of each sort from a set
OTHERS = ["leiden", "threshold", "infomap", "replicator"]
F = 0.8  # a usual pairwise F: a change pays if it gets right more than F / 2 of the pairs that it joins


def clustered(rng: np.random.Generator) -> tuple[Context, np.ndarray]:
    """A generated set as some method clusters it, and its nodes' classes.

    Some methods see the vectors through noise. On unfamiliar data, too, a method misses what the graph shows.
    """
    (x, y), metric = generated(rng)
    method, way = rng.choice(OTHERS) if rng.random() < 0.15 else "auto", rng.random()
    graph = graphclust.knn_graph(x, int(rng.choice([16, 32, 32, 32])), metric=metric)
    if way < 0.08:
        edges = graph.top(int(rng.integers(4, 16))).to_scipy()
        noise = sp.random_array(edges.shape, density=min(rng.uniform(0, 2) / len(y), 1), rng=rng)
        edges = edges.maximum(0) + noise / 2
        edges = edges.maximum(edges.T)
        found = graphclust.cluster(edges.sign() if way < 0.05 else edges, "auto", kind="graph")
        graph = found.graph
    else:
        step = np.median(np.linalg.norm(x - x[graph.table(graph.indices, 1, 0)[:, 0]], axis=1))
        blur = rng.uniform(0.15, 0.6) * step / x.shape[1] ** 0.5 * (way > 0.5)
        options = {"granularity": np.exp(rng.uniform(-0.7, 1))} if blur and method == "auto" else {}
        seen = x + blur * rng.standard_normal(x.shape, np.float32)
        found = graphclust.cluster(seen, str(method), metric=metric, **options)
    rows = np.argsort(found.labels, kind="stable")
    return Context(graph.subgraph(rows), found.labels[rows], found.confidence[rows]), y[rows]


def examples(
    rng: np.random.Generator, context: Context, y: np.ndarray
) -> Iterator[tuple[str, dict[str, float], float]]:
    """Candidates, drawn by how much they matter: kind, features, and the share of the gain that came true."""
    splits = context.splits(0, len(y))
    alone, uncertainty = splits.parts.sizes == 1, 1.01 - splits.parts.mean(context.confidence)
    sorts = [("merge", some, some.gain**0.5, DRAWN // 2) for some in context.merges()]
    sorts += [("split", splits, splits.gain**0.25 * uncertainty * alone, DRAWN)]
    sorts += [("split", splits, splits.gain**0.5 * ~alone, DRAWN)]
    for kind, candidates, weights, count in sorts:
        if weights.any():
            for i in rng.choice(
                len(weights), min(count, 2 * np.count_nonzero(weights)), p=weights / weights.sum()
            ):
                row = {name: values[i] for name, values in candidates.features.items()}
                yield kind, row, outcome(kind, context, candidates, i, y)


def outcome(kind: str, context: Context, candidates: Candidates, i: int, y: np.ndarray) -> float:
    members, target = candidates.parts[candidates.which[i]], candidates.targets[i]
    a, b = y[ends(context, members, target, np.zeros(len(y), np.bool_))]
    if (a == b) != (kind == "merge"):
        return 0.0
    rest = np.setdiff1d(context.clusters[target], members, assume_unique=True)
    alike = np.bincount(y[rest], minlength=y.max() + 1)[y[members]].mean() / len(rest)
    return max((2 * alike - F) / (2 - F) if kind == "merge" else 1 - 2 * alike / F, 0.0)


def main() -> None:
    found: dict[str, list[tuple[dict[str, float], float]]] = {"merge": [], "split": []}
    for seed in range(SETS):
        rng = np.random.default_rng([1000, seed])
        for kind, features, share in examples(rng, *clustered(rng)):
            found[kind].append((features, share))
    layers, names = {}, list(found["merge"][0][0])
    shared = sum(name.startswith("global.") for name in names)  # they come last
    for kind, rows in found.items():
        features = np.array([list(row.values()) for row, _ in rows], np.float32).clip(*FEATURE_RANGE)
        shares = np.array([share for _, share in rows])
        network = averaged([fit(features, shares, (32, 16), 3000, seed, shared, 0.6) for seed in range(4)])
        layers |= {f"{kind}.{i}": layer.astype(np.float32) for i, layer in enumerate(network.layers)}
    save_file(layers, WEIGHTS, {"features": " ".join(names)})


if __name__ == "__main__":
    main()
