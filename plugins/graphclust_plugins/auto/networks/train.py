"""Retrain the models for networks: python -m graphclust_plugins.auto.networks.train OUT.safetensors"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from safetensors.numpy import save

from graphclust import Graph
from graphclust.metrics import evaluate

from .. import communities
from ..training.fit import averaged, fit
from . import features, generate

Rows = tuple[np.ndarray, np.ndarray]  # features and targets
NODES = 60  # of each network that train the confidence


def example(seed: int) -> tuple[Graph, np.ndarray, bool | None]:
    """A network, its classes, and whether to sweep it quickly, as is done with large ones."""
    _, graph, classes = generate.draw(seed, 40_000 if seed % 40 == 0 else 5_000)
    return graph, classes, True if seed % 5 in (0, 1) else None


def level_rows(seed: int) -> Rows:
    """The features of a network's candidates, and the score of each from 0 to 1.

    That is the mean of Q and the adjusted Rand index. Q alone would reward one giant cluster as a hedge.
    """
    graph, classes, quick = example(seed)
    found = communities.families(graph, seed, quick)
    measured = [evaluate(classes, each.labels) for family in found for each in family.candidates]
    scores = [(each["q"] + max(each["ari"], 0)) / 200 for each in measured]
    return np.vstack([features.as_rows(family.features) for family in found]), np.array(scores)


def confidence_rows(seed: int, models: communities.Models) -> Rows:
    """The features of some nodes, mostly at the chosen level, and what their confidence should be."""
    (graph, classes, quick), rng = example(seed), np.random.default_rng(seed)
    network, levels, support, best = communities.hierarchy(
        communities.families(graph, seed, quick), models, seed
    )
    level = best if rng.random() < 0.8 else int(np.clip(best + rng.integers(-2, 3), 0, len(levels) - 1))
    coarseness = np.log(communities.mean_size(levels[level]) / communities.mean_size(levels[best]))
    rows = features.as_rows(features.of_nodes(network, levels[level], support[level], coarseness))
    nodes = rng.integers(len(classes), size=NODES)
    return rows[nodes], generate.true_confidence(levels[level], classes)[nodes]


def fit_level(examples: list[Rows], seed: int) -> list[np.ndarray]:
    """Candidates near their network's best count double, since the choice is among those."""
    rows, targets = map(np.concatenate, zip(*examples, strict=True))
    good = np.flatnonzero(np.concatenate([scores > scores.max() - 0.2 for _, scores in examples]))
    rows, targets = np.concatenate([rows, rows[good]]), np.concatenate([targets, targets[good]])
    fitted = [fit(rows, targets, (48, 24), 5000, seed + each, features.CONSTANTS, 0.3) for each in range(4)]
    return list(averaged(fitted).layers)


def main(
    out: Annotated[Path, typer.Argument(help="The weights file to write.")],
    seed: Annotated[int, typer.Option(help="Seed of the networks and the training.")] = 0,
    generated: Annotated[int, typer.Option(help="Generated networks.")] = 4000,
) -> None:
    """Train the choice of the level on generated networks, and then the confidence on further ones."""
    first = seed * 2 * generated
    models = {"level": fit_level([level_rows(first + number) for number in range(generated)], seed)}
    examples = [confidence_rows(first + generated + number, models) for number in range(generated // 3)]
    rows, targets = map(np.concatenate, zip(*examples, strict=True))
    models["confidence"] = list(fit(rows, targets, (16,), 4000, seed, 1, 0).layers)
    layers = {f"{name}.{i}": layer for name, each in models.items() for i, layer in enumerate(each)}
    out.write_bytes(save({key: np.ascontiguousarray(layer, np.float32) for key, layer in layers.items()}))


if __name__ == "__main__":
    typer.run(main)
