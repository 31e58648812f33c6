"""Algorithm 1, which links refined vectors into clusters, and the choice of its threshold."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import kernels, neighbors
from ..core.graph import Graph
from ..core.points import Points
from ..core.space import Space
from ..metrics import quality
from ..neighbors import Search

SMOOTHING = 0.1  # in log(1 - θ): how far the best threshold is expected to move on other identities
TOLERANCE = 0.5  # points of Q within which thresholds count as equally good


def cosine_graph(vectors: np.ndarray, k: int, search: Search) -> Graph:
    """Each vector's k nearest by plain cosine. The search is local: only this process has the vectors."""
    search = replace(search, metric="cosine", k=k, scheduler=None)
    return replace(neighbors.build(Points.of(vectors, Space("cosine")), search), points=None)


def components(graph: Graph) -> np.ndarray:
    """The connected component of each node."""
    return kernels.components(graph.n_nodes, graph.sources(), graph.indices)


def sweep(graph: Graph, steps: int) -> Iterator[tuple[float, np.ndarray]]:
    """Falling thresholds, evenly spaced in log(1 - θ), each with the labels that algorithm 1 gives.

    Where nothing has changed, the labels are the same object as before.
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    gaps = graph.to_scipy().astype(np.float64)
    gaps.data = np.maximum(1 - gaps.data, 1e-9)
    tree = minimum_spanning_tree(gaps, overwrite=True).tocoo()  # has the same components at every threshold
    forest = Graph.from_edges(graph.n_nodes, tree.row, tree.col, 1 - tree.data)
    smallest = max(np.quantile(tree.data, 0.01) / 4, 1e-7) if tree.nnz else 0.1
    count = -1
    for threshold in 1 - np.geomspace(smallest, 2, steps):
        kept = forest.weights > threshold
        if kept.sum() != count:
            count, labels = kept.sum(), components(forest.where(kept))
        yield float(threshold), labels


def best_threshold(graph: Graph, truth: np.ndarray) -> tuple[float, float]:
    """The threshold with the best Q on average over those near it, and that average.

    Q falls off a cliff just below its peak, where classes start to chain, so the peak itself is a poor
    guess for other data. Of equally good thresholds, the middle one is taken.
    """
    thresholds, scores, previous = [], [], None
    for threshold, labels in sweep(graph, 160):
        thresholds.append(threshold)
        scores.append(scores[-1] if labels is previous else quality(truth, labels))
        previous = labels
    places = np.log1p(-np.array(thresholds))
    window = np.exp(-0.5 * np.square((places[:, None] - places) / SMOOTHING))
    smooth = window @ scores / window.sum(1)
    best = np.flatnonzero(smooth >= smooth.max() - TOLERANCE)
    return thresholds[best[len(best) // 2]], float(smooth.max())
