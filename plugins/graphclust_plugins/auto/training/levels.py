"""Training the networks that choose the level and give the confidence."""

from dataclasses import replace

import numpy as np

import graphclust
from graphclust.kernels import groups

from ..levels.features import Candidates, agreements
from ..levels.view import views
from ..lists import K, scales
from ..network import Model
from .draws import Rng


def as_candidates(rng: Rng, x: np.ndarray, y: np.ndarray, model: Model, varied: bool = True) -> tuple[Candidates, np.ndarray]:
    """A set as `auto` will meet it, and its classes: mostly as vectors, sometimes as a matrix or short lists."""
    rows = rng.permutation(np.unique(np.asarray(x, np.float32), axis=0, return_index=True)[1]) if not varied else rng.permutation(len(x))
    x, y = np.asarray(x[rows], np.float32), y[rows]
    grouped = 1 < len(np.unique(y)) < len(y) and varied
    matrix = grouped and rng.random() < 0.12
    k = int(rng.integers(8, K)) if grouped and rng.random() < (0.4 if matrix else 0.03) else K
    metric = "euclidean" if varied and rng.random() < (0.25 if x.shape[1] < 24 else 0.07) else None
    graph = graphclust.knn_graph(x, k, kind="vectors", metric=metric, center=not matrix or rng.random() < 0.5)
    if matrix:
        values = graph.distances() ** np.float32(rng.choice([1, 2, rng.uniform(0.7, 2)]))
        graph = replace(graph, values=values, space=replace(graph.space, metric="distance", mean=None), points=None)
    return Candidates.of(views(graph, scales(graph), model)), y


def qualities(found: Candidates, y: np.ndarray) -> np.ndarray:
    partitions = [labels[view.place] for view in found.views for labels in view.partitions]
    return agreements(np.array(partitions), y[None])[:, 0]
