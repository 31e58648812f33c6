"""Vectors to a kNN graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import devices
from ..core.graph import Graph
from ..core.points import Points
from . import hnsw
from .codes import fast_type
from .convert import typical
from .exact import among, among_rounded
from .ivf import index as ivf
from .options import DEFAULT_K, Search
from .shortlist import Found

SMALL = 3.2e10  # the cost of comparing all pairs, up to which that is quicker than an index


def build(points: Points, search: Search, shards: Sequence[Any] = ()) -> Graph:
    """The graph of each point's `search.k` nearest others. A Euclidean space gets its scale here.

    `shards` are those of `Items`, which let Dask's workers read the vectors themselves.
    """
    n = len(points)
    k = max(min(search.k or DEFAULT_K, n - 1), 0)
    indices, weights, values = _find(points, k, search, shards)
    if points.space.is_distance:
        points = replace(points, space=replace(points.space, scale=typical(values[: 1 << 14])))
        weights = points.space.weights(values)
    return Graph(np.arange(n + 1) * k, indices.ravel(), weights.ravel(), values.ravel(), points.space, points)


def _find(points: Points, k: int, search: Search, shards: Sequence[Any]) -> Found:
    n, engine = len(points), search.engine
    rounded = fast_type(points) is np.int8
    small = n * n * (points.dim / (8 if rounded else 1) + 32) < SMALL
    if k and search.scheduler is not None:
        from .ivf import distributed

        return distributed.search(points, k, search.seed, engine == "auto", search.scheduler, shards)
    large = n * n * points.dim > (8e11 if engine == "auto" else 2e11)
    if k and engine in ("auto", "exact") and devices.resolve(search.device, large) == "cuda":
        from . import tensor

        return tensor.search(points, k, "cuda")
    if not k or engine == "exact":
        return among(points, k)
    if engine == "auto" and small:
        return among_rounded(points, k)
    if engine == "hnsw":
        return hnsw.search(points, k, search.seed)
    return ivf.search(points, k, search.seed, bounded=engine == "auto")
