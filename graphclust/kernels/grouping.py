"""Counting sort and union-find."""

import numpy as np

from .._utils.arrays import frozen
from ..parallel import kernel


def groups(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the places with label g are `order[starts[g]:starts[g + 1]]`.

    Parameters
    ----------
    labels : ndarray of shape (n,)
        From 0 to `count` - 1.
    count : int

    Returns
    -------
    starts, order : ndarray

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import groups
    >>> [array.tolist() for array in groups(np.array([1, 0, 1]), 2)]
    [[0, 1, 3], [1, 0, 2]]
    """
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
    """Each node's connected component, named by its lowest node.

    Parameters
    ----------
    n : int
    sources, targets : ndarray of shape (m,)

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import components
    >>> components(4, np.array([3]), np.array([1])).tolist()
    [0, 1, 2, 1]
    """
    parent = np.arange(n, dtype=np.int32)
    connect(parent, sources, targets)
    return parent


@kernel
def root(parent: np.ndarray, node: int) -> int:
    """The root of a node's tree in a union-find forest, whose paths it shortens. Kernels can call it.

    Parameters
    ----------
    parent : ndarray of shape (n,)
    node : int

    Returns
    -------
    int

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import root
    >>> root(np.array([0, 0, 1]), 2)
    0
    """
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def connect(parent: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> None:
    """Join the ends of each edge, in place. Every node then points at the lowest node of its component.

    Parameters
    ----------
    parent : ndarray of shape (n,)
        A union-find forest; `np.arange(n)` at first.
    sources, targets : ndarray of shape (m,)

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import connect
    >>> parent = np.arange(3)
    >>> connect(parent, np.array([2]), np.array([0]))
    >>> parent.tolist()
    [0, 1, 0]
    """
    for edge in range(len(sources)):
        a, b = root(parent, sources[edge]), root(parent, targets[edge])
        parent[max(a, b)] = min(a, b)
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]


def nearby_order(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """An order of a graph's nodes in which neighbours lie close, and so stay in the cache.

    Parameters
    ----------
    indptr, indices : ndarray
        A graph in CSR form, each list with its closest neighbour first.

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import nearby_order
    >>> nearby_order(np.arange(5), np.array([2, 3, 0, 1])).tolist()
    [0, 2, 1, 3]
    """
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


def best_per_group(labels: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The position of each group's highest score, such as a cluster's most typical item.

    Parameters
    ----------
    labels : ndarray of shape (n,)
        Groups from 0 to `count` - 1.
    scores : ndarray of shape (n,)
    count : int

    Returns
    -------
    ndarray of shape (count,)
        The first such position, or -1 for an empty group.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import best_per_group
    >>> best_per_group(np.array([0, 0, 2]), np.array([0.1, 0.9, 0.5]), 3).tolist()
    [1, -1, 2]
    """
    return _best_per_group(frozen(labels, np.int32), frozen(scores, np.float64), count)


@kernel
def _best_per_group(labels: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    best = np.full(count, -1, np.int64)
    for place, label in enumerate(labels):
        if best[label] < 0 or scores[place] > scores[best[label]]:
            best[label] = place
    return best
