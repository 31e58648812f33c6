"""Vectors to a kNN graph."""

from dataclasses import replace

import numpy as np

from ..graph import Graph
from ..points import Points
from ..space import Metric, Space
from .exact import nearest
from .options import DEFAULT_K, Search

SAMPLE = 1 << 14


def fit_space(vectors: np.ndarray, rows: np.ndarray, metric: str | None, center: bool = True) -> Space:
    """The space for `vectors[rows]`, with rows in canonical order. A metric of None is chosen here."""
    chosen: Metric = "euclidean" if metric == "euclidean" else "cosine"
    space = Space(chosen)
    if len(rows) >= (20 if chosen == "cosine" else 1) and (center or chosen == "euclidean"):
        space = Space(chosen, space.project(vectors, rows[:SAMPLE]).mean(0, np.float64).astype(np.float32))
    return space


def build(points: Points, search: Search) -> Graph:
    """The graph of each point's `search.k` nearest others. A Euclidean space gets its scale here."""
    n = len(points)
    k = max(min(search.k or DEFAULT_K, n - 1), 0)
    indices, weights, values = nearest(points, points, k, np.arange(n))
    if points.space.is_distance and (values > 0).any():
        points = replace(points, space=replace(points.space, scale=float(np.median(values[values > 0]))))
        weights = points.space.weights(values)
    return Graph(np.arange(n + 1) * k, indices.ravel(), weights.ravel(), values.ravel(), points.space, points)
