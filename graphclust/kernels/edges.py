"""Sums of edges between clusters."""

import numpy as np

from .._utils.arrays import frozen
from ..parallel import kernel, map_blocks
from .grouping import groups

CSR = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices, weights


def as_csr(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> CSR:
    """The arrays in the types that the kernels are compiled for."""
    return frozen(indptr, np.int64), frozen(indices, np.int32), frozen(weights, np.float32)


def aggregate(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> CSR:
    """The graph whose nodes are the clusters of a graph.

    Parameters
    ----------
    indptr, indices, weights : ndarray
        A graph in CSR form.
    labels : ndarray of shape (n,)
        Clusters from 0.

    Returns
    -------
    indptr, indices, weights : ndarray
        The sum of the arcs from each cluster to each other one. Arcs inside a cluster make its self-loop.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import aggregate
    >>> path = np.array([0, 1, 3, 4]), np.array([1, 0, 2, 1]), np.ones(4)
    >>> [array.tolist() for array in aggregate(*path, np.array([0, 0, 1]))]
    [[0, 2, 3], [0, 1, 0], [2.0, 1.0, 1.0]]
    """
    count = int(labels.max(initial=-1)) + 1
    starts, members = groups(labels, count)
    given = *as_csr(indptr, indices, weights), frozen(labels, np.int32), starts, members
    blocks = map_blocks(
        lambda a, b: _aggregate(*given, a, b), count, count // 8 + 1 if len(indices) > 1 << 18 else count + 1
    )
    empty = np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32)
    degrees, targets, sums = map(np.concatenate, zip(empty, *blocks, strict=True))
    return np.concatenate([[0], degrees.cumsum()]), targets, sums


@kernel
def _aggregate(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    first: int,
    last: int,
) -> CSR:
    most = 0
    for i in members[starts[first] : starts[last]]:
        most += indptr[i + 1] - indptr[i]
    degrees, targets = np.empty(last - first, np.int64), np.empty(most + 1, np.int32)
    sums, totals, filled = np.empty(most + 1, np.float32), np.zeros(len(starts)), np.uint64(0)
    for cluster in range(first, last):
        begin, inside, large = filled, 0.0, starts[cluster + 1] - starts[cluster] > 32
        for at in range(starts[cluster], starts[cluster + 1]):
            i = np.uint64(members[at])
            for arc in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                other = np.uint32(labels[np.uint32(indices[arc])])
                if (
                    large and other == cluster and totals[other] != 0
                ):  # a sum in memory would wait for the last
                    inside += weights[arc]
                    continue
                targets[filled] = other
                filled += np.uint64(totals[other] == 0)
                totals[other] += weights[arc]
        totals[cluster] += inside
        end, filled = filled, begin
        for place in range(begin, end):
            other = np.uint32(targets[place])
            targets[filled], sums[filled] = other, totals[other]
            filled += np.uint64(totals[other] != 0)
            totals[other] = 0
        degrees[cluster - first] = filled - begin
    return degrees, targets[:filled], sums[:filled]


def symmetrize(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> CSR:
    """A graph plus its transpose, which is the form that `leiden` takes.

    Parameters
    ----------
    indptr, indices, weights : ndarray
        A graph in CSR form.

    Returns
    -------
    indptr, indices, weights : ndarray
        Each edge in both directions, with the sum of the two arcs' weights. Sums of 0 are left out.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import symmetrize
    >>> [array.tolist() for array in symmetrize(np.array([0, 1, 1]), np.array([1]), np.array([0.5]))]
    [[0, 1, 2], [1, 0], [0.5, 0.5]]
    """
    doubled: CSR = _both_ways(*as_csr(indptr, indices, weights))
    return aggregate(*doubled, np.arange(len(indptr) - 1))


@kernel
def _both_ways(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray) -> CSR:
    n = len(indptr) - 1
    starts = np.zeros(n + 2, np.int64)
    for j in indices:
        starts[j + 2] += 1
    for i in range(n):
        starts[i + 2] += starts[i + 1] + indptr[i + 1] - indptr[i]
    targets, copied = np.empty(2 * len(indices), np.int32), np.empty(2 * len(indices), np.float32)
    for i in range(n):
        for arc in range(indptr[i], indptr[i + 1]):
            for source, target in ((i, np.int64(indices[arc])), (np.int64(indices[arc]), i)):
                targets[starts[source + 1]], copied[starts[source + 1]] = target, weights[arc]
                starts[source + 1] += 1
    return starts[:-1], targets, copied


def edges_between(
    labels: np.ndarray, sources: np.ndarray, targets: np.ndarray, *weights: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Sum the edges between each pair of different clusters, whatever their direction.

    Parameters
    ----------
    labels : ndarray of shape (n,)
        Clusters from 0.
    sources, targets : ndarray of shape (m,)
        The ends of each edge.
    *weights : ndarray of shape (m,)
        Any number of values per edge.

    Returns
    -------
    a, b, *sums : ndarray of shape (pairs,)
        The pairs a < b that share an edge, in rising order, and the float64 sum of each of `weights`.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import edges_between
    >>> ends = np.array([0, 2, 0]), np.array([2, 1, 1])
    >>> [array.tolist() for array in edges_between(np.array([0, 0, 1]), *ends, np.array([1.0, 2.0, 4.0]))]
    [[0], [1], [3.0]]
    """
    a, b = labels[sources], labels[targets]
    crossing, count = np.flatnonzero(a != b), int(labels.max(initial=-1)) + 1
    a, b = np.minimum(a[crossing], b[crossing]), np.maximum(a[crossing], b[crossing])
    order = groups(b, count)[1]
    order = order[groups(a[order], count)[1]]
    a, b, crossing = a[order].astype(np.int64), b[order].astype(np.int64), crossing[order]
    new = np.ones(len(a), np.bool_)
    new[1:] = (a[1:] != a[:-1]) | (b[1:] != b[:-1])
    pair = new.cumsum() - 1
    return a[new], b[new], *(np.bincount(pair, each[crossing]).astype(np.float64) for each in weights)
