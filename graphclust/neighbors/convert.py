"""Matrices and the user's own edges as the one graph type."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from ..core.graph import Graph
from ..core.items import Edges
from ..core.matrix import Matrix
from ..core.space import Space
from ..parallel import map_blocks

if TYPE_CHECKING:
    import scipy.sparse as sp


def from_matrix(matrix: "np.ndarray | sp.csr_array", kind: Literal["distance", "affinity"], k: int) -> Graph:
    """Each row's k closest entries off the diagonal. Entries that a sparse matrix lacks are no edges."""
    n = matrix.shape[0]
    if isinstance(matrix, np.ndarray):
        sources, targets, values, directed = _closest(matrix, kind, min(k, n - 1))
    else:
        entries = matrix.tocoo()
        off = entries.row != entries.col
        sources, targets, values = entries.row[off], entries.col[off], entries.data[off]
        directed = bool(abs(matrix - matrix.T).max() > 1e-5 * abs(matrix).max())
    values = values.astype(np.float32)
    near = Graph.from_edges(n, sources, targets, values if kind == "affinity" else -values, values).top(k)
    complete = k >= n - 1 if isinstance(matrix, np.ndarray) else near.n_edges == len(values)
    space = Space(kind, scale=typical(near.values) if kind == "distance" else 1.0, complete=bool(complete))
    weights = space.weights(near.values) if kind == "distance" else near.values
    return replace(near, weights=weights, space=space, directed=directed, matrix=Matrix(matrix, np.arange(n)))


def typical(distances: np.ndarray) -> float:
    """The median of the distances above zero."""
    return float(np.median(distances[distances > 0])) if (distances > 0).any() else 1.0


def _closest(matrix: np.ndarray, kind: str, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    n = len(matrix)
    targets = np.empty((n, k), np.int32)

    def block(a: int, b: int) -> bool:
        keys = matrix[a:b] * np.float32(1 if kind == "distance" else -1)
        keys[np.arange(b - a), np.arange(a, b)] = np.inf
        targets[a:b] = np.argpartition(keys, max(k - 1, 0), axis=1)[:, :k]
        return not np.allclose(matrix[a:b], matrix[:, a:b].T, rtol=1e-4, atol=1e-5 * np.abs(matrix[a]).max())

    directed = any(map_blocks(block, n, 256, "Finding neighbours"))
    sources = np.repeat(np.arange(n), k)
    return sources, targets.ravel(), matrix[sources, targets.ravel()], directed


def from_edges(n: int, edges: Edges) -> Graph:
    """All the user's edges: parallel ones summed, self-loops dropped, undirected ones listed by both ends."""
    return Graph.network(n, edges.sources, edges.targets, edges.weights, edges.directed)
