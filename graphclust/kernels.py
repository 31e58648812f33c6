"""Array routines that the core and plugins share: grouping, union-find, distances and a small network."""

from collections.abc import Sequence

import numpy as np

from ._utils.arrays import frozen
from .parallel import kernel


def groups(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the places with label g are `order[starts[g]:starts[g + 1]]`; returns both."""
    return _groups(frozen(labels, np.int32), count)


@kernel
def _groups(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    starts, order = np.zeros(count + 2, np.int64), np.empty(len(labels), np.int64)
    for label in labels:
        starts[label + 2] += 1
    for label in range(count):
        starts[label + 2] += starts[label + 1]
    for place, label in enumerate(labels):
        order[starts[label + 1]] = place
        starts[label + 1] += 1
    return starts[:-1], order


def components(n: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each node's connected component, named by its lowest node."""
    parent = np.arange(n, dtype=np.int32)
    connect(parent, sources, targets)
    return parent


@kernel
def root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def connect(parent: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> None:
    """Join the ends of each edge, in place. Every node then points at the lowest node of its component."""
    for edge in range(len(sources)):
        a, b = root(parent, sources[edge]), root(parent, targets[edge])
        parent[max(a, b)] = min(a, b)
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]


def nearby_order(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """An order of a graph's nodes in which neighbours lie close, and so stay in the cache."""
    return groups(_lowest_nearby(frozen(indptr, np.int64), frozen(indices, np.int32)), len(indptr) - 1)[1]


@kernel
def _lowest_nearby(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """For each node, the lowest one that a few steps to close neighbours reach."""
    lowest = np.arange(len(indptr) - 1).astype(np.int32)
    for _ in range(3):
        for i in range(len(lowest)):
            for arc in range(indptr[i], min(indptr[i] + 4, indptr[i + 1])):
                lowest[i] = min(lowest[i], lowest[indices[arc]])
    return lowest


def mlp_logits(layers: Sequence[np.ndarray], features: np.ndarray) -> np.ndarray:
    """The forward pass of a multilayer perceptron with ReLU activations and one output.

    Parameters
    ----------
    layers : sequence of ndarray of shape (inputs + 1, outputs)
        Each layer's weights, with its bias as the last row.
    features : ndarray of shape (n, inputs)

    Returns
    -------
    ndarray of shape (n,)
        One logit for each row.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import mlp_logits
    >>> absolute = [np.array([[1.0, -1.0], [0.0, 0.0]]), np.array([[1.0], [1.0], [0.0]])]
    >>> mlp_logits(absolute, np.array([[-2.0], [3.0]]))
    array([2., 3.])
    """
    for layer in layers[:-1]:
        features = features @ layer[:-1]
        _add_bias_relu(features, layer[-1].copy())
    return features @ layers[-1][:-1, 0] + layers[-1][-1, 0]


@kernel
def _add_bias_relu(rows: np.ndarray, bias: np.ndarray) -> None:
    for i in range(len(rows)):
        for t in range(len(bias)):
            value = rows[i, t] + bias[t]
            rows[i, t] = value if value > 0 else np.float32(0)


def random_pair_sqdistances(sample: np.ndarray, count: int) -> np.ndarray:
    """Squared Euclidean distances of random pairs: from each row of a sample to its first `count` rows.

    Parameters
    ----------
    sample : ndarray of shape (n, d)
        Points in random order, as a graph's nodes are. Centre them first, or rounding swamps the result.
    count : int

    Returns
    -------
    ndarray of shape (n, min(n, count))
        The diagonal pairs a row with itself. Rounding can leave an entry just below zero.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import random_pair_sqdistances
    >>> random_pair_sqdistances(np.array([[-1.0], [0.0], [2.0]]), 2).tolist()
    [[0.0, 1.0], [1.0, 0.0], [9.0, 4.0]]
    """
    squares = np.einsum("ij,ij->i", sample, sample)
    return squares[:, None] + squares[:count] - 2 * (sample @ sample[:count].T)
