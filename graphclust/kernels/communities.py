"""The Leiden algorithm (Traag, Waltman and van Eck, 2019), with a greedy refinement."""

import numpy as np

from ..parallel import kernel
from .edges import CSR, aggregate, as_csr


def leiden(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    resolution: float = 1.0,
    *,
    sizes: np.ndarray | None = None,
    start: np.ndarray | None = None,
    seed: int = 0,
    iterations: int = 1,
    refine: bool = True,
) -> np.ndarray:
    """Communities that maximise the sum of `weight - resolution * size * size` over the pairs inside them.

    The answer depends only on the arguments. The call releases the GIL, so several can run in `map_blocks`.

    Parameters
    ----------
    indptr, indices, weights : ndarray
        An undirected graph in CSR form, with each edge in both directions: see `symmetrize`.
        It may have self-loops, as `aggregate` makes them. Weights are positive.
    resolution : float
        Higher gives more and smaller communities.
    sizes : ndarray of shape (n,) or (n, 2), optional
        Ones give the constant Potts model. The default, degree / sqrt(total degree), gives modularity.
        Two columns are the out- and in-sizes of a directed graph: a pair costs (out * in + in * out) / 2.
    start : ndarray of shape (n,), optional
        Communities from 0 to n - 1 to start from. By default each node is alone.
    seed : int
        Decides the order in which nodes are visited.
    iterations : int
        Runs of the algorithm, each starting from the last one's answer.
    refine : bool
        False leaves out the refinement, which gives the Louvain algorithm.

    Returns
    -------
    ndarray of shape (n,)
        Communities from 0, int32.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphclust.kernels import leiden
    >>> graph = nx.to_scipy_sparse_array(nx.barbell_graph(3, 0))
    >>> leiden(graph.indptr, graph.indices, graph.data).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    given, rng = as_csr(indptr, indices, weights), np.random.default_rng(seed)
    first_sizes, resolution, found = _checked(given, sizes, resolution, start)
    for _ in range(iterations):
        graph, size, labels, node = given, first_sizes, found, np.arange(len(found), dtype=np.int32)
        while True:
            order = _visiting_order(len(size), rng)
            _move_nodes(*graph, size, resolution, order, labels)
            if _consecutive(labels) == len(size):
                break
            parts = _refine(*graph, size, resolution, order, labels) if refine else labels
            if (count := _consecutive(parts)) == len(size):
                parts, count = labels, labels.max() + 1
            above, summed = np.empty(count, np.int32), np.zeros(count, size.dtype)
            above[parts] = labels
            np.add.at(summed, parts, size)
            graph, size, labels, node = as_csr(*aggregate(*graph, parts)), summed, above, parts[node]
        found = labels[node]
    return found


def local_moving(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    resolution: float = 1.0,
    *,
    sizes: np.ndarray | None = None,
    start: np.ndarray | None = None,
    seed: int = 0,
) -> np.ndarray:
    """The first phase of `leiden` alone: move single nodes while that gains, and merge no communities.

    Parameters
    ----------
    indptr, indices, weights, resolution, sizes, start, seed
        As for `leiden`.

    Returns
    -------
    ndarray of shape (n,)
        Communities below n, int32. They keep their numbers from `start`, so some numbers are unused.

    Examples
    --------
    >>> import networkx as nx, numpy as np
    >>> from graphclust.kernels import local_moving
    >>> graph = nx.to_scipy_sparse_array(nx.barbell_graph(3, 0))
    >>> local_moving(graph.indptr, graph.indices, graph.data, start=np.array([4, 4, 4, 2, 2, 4])).tolist()
    [4, 4, 4, 2, 2, 2]
    """
    graph = as_csr(indptr, indices, weights)
    sizes, resolution, labels = _checked(graph, sizes, resolution, start)
    _move_nodes(*graph, sizes, resolution, _visiting_order(len(labels), np.random.default_rng(seed)), labels)
    return labels


def _checked(
    graph: CSR, sizes: np.ndarray | None, resolution: float, start: np.ndarray | None
) -> tuple[np.ndarray, float, np.ndarray]:
    """The kernels' sizes, resolution and labels.

    Out- and in-sizes become one complex number, so that the real part of a product of two is
    (out * in + in * out) / 2, and the same kernels serve both kinds of graph.
    """
    n = len(graph[0]) - 1
    if sizes is None:
        sizes = degrees(graph[0], graph[2])
        resolution = resolution / (sizes.sum() or 1)
    labels = np.arange(n, dtype=np.int32) if start is None else start.astype(np.int32)
    if sizes.shape not in ((n,), (n, 2)) or labels.shape != (n,) or ((labels < 0) | (labels >= n)).any():
        raise ValueError(f"sizes and start need one value for each of {n} nodes, and start from 0 to {n - 1}")
    sizes = sizes @ np.array([1 + 1j, 1 - 1j]) / 2 if sizes.ndim == 2 else np.array(sizes, np.float64)
    return sizes, float(resolution), labels


def modularity(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, labels: np.ndarray, resolution: float = 1.0
) -> float:
    """Newman's modularity, or Leicht and Newman's if the graph is not symmetric.

    Parameters
    ----------
    indptr, indices, weights : ndarray
        A graph in CSR form, with positive weights.
    labels : ndarray of shape (n,)
        Communities from 0.
    resolution : float

    Returns
    -------
    float
        0 for a graph without edges.

    Examples
    --------
    >>> import networkx as nx, numpy as np
    >>> from graphclust.kernels import modularity
    >>> graph = nx.to_scipy_sparse_array(nx.barbell_graph(3, 0))
    >>> round(modularity(graph.indptr, graph.indices, graph.data, np.arange(6) // 3), 3)
    0.357
    """
    inside, leaving, arriving = volumes(indptr, indices, weights, labels)
    total = leaving.sum() or 1
    return float(inside.sum() / total - resolution * (leaving @ arriving) / total**2)


def volumes(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Three rows: the weight of the arcs inside each community, that start in it, and that end in it.

    Parameters
    ----------
    indptr, indices, weights : ndarray
        A graph in CSR form.
    labels : ndarray of shape (n,)
        Communities from 0.

    Returns
    -------
    ndarray of shape (3, communities)

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import volumes
    >>> volumes(np.array([0, 2, 2, 2]), np.array([1, 2]), np.ones(2), np.array([0, 0, 1])).tolist()
    [[1.0, 0.0], [2.0, 0.0], [1.0, 1.0]]
    """
    return _volumes(
        *as_csr(indptr, indices, weights), labels.astype(np.int32), int(labels.max(initial=-1)) + 1
    ).T


@kernel
def _volumes(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, labels: np.ndarray, count: int
) -> np.ndarray:
    out = np.zeros((count, 3))
    for i, own in enumerate(labels):
        inside = total = 0.0
        for arc in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            other = np.uint32(labels[np.uint32(indices[arc])])
            inside += weights[arc] * (other == own)
            total += weights[arc]
            out[other, 2] += weights[arc]
        out[own, 0] += inside
        out[own, 1] += total
    return out


@kernel
def degrees(indptr: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The total weight of each node's list.

    Parameters
    ----------
    indptr, weights : ndarray
        Of a graph in CSR form.

    Returns
    -------
    ndarray of shape (n,)

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import degrees
    >>> degrees(np.array([0, 2, 2]), np.array([0.5, 1.0])).tolist()
    [1.5, 0.0]
    """
    out = np.zeros(len(indptr) - 1)
    for i in range(len(out)):
        total = 0.0
        for arc in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            total += weights[arc]
        out[i] = total
    return out


def _visiting_order(n: int, rng: np.random.Generator) -> np.ndarray:
    """A random order of the nodes. A large graph's are shuffled in runs, which are faster to read."""
    run = min(n // 4096 + 1, 64)
    return _in_runs(rng.permutation(-(-n // run)), run, n)


@kernel
def _in_runs(runs: np.ndarray, length: int, n: int) -> np.ndarray:
    order, filled = np.empty(n, np.int32), 0
    for run in runs:
        for node in range(run * length, min((run + 1) * length, n)):
            order[filled] = node
            filled += 1
    return order


@kernel
def _consecutive(labels: np.ndarray) -> int:
    """Renumber labels below n from 0, in place and in order of appearance. Returns their count."""
    number, count = np.full(len(labels), -1, np.int32), 0
    for i, label in enumerate(labels):
        if number[label] < 0:
            number[label] = count
            count += 1
        labels[i] = number[label]
    return count


@kernel
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    resolution: float,
    order: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Move nodes to their best community, in place, and visit again the neighbours of those that moved."""
    n = len(labels)
    totals, members, links = np.zeros(n, sizes.dtype), np.zeros(n, np.int32), np.zeros(n)
    for i in range(n):
        totals[labels[i]] += sizes[i]
        members[labels[i]] += 1
    unused, n_unused = np.empty(n + 1, np.int32), 0
    for label in range(n):
        unused[n_unused] = label
        n_unused += members[label] == 0
    seen, waiting, moved = np.empty(n + 1, np.uint32), np.ones(n, np.bool_), True
    while moved:
        moved = False
        for i in order:
            if not waiting[i]:
                continue
            waiting[i] = False
            own, count, cost = labels[i], np.uint64(0), resolution * sizes[i]
            first, last, rest = np.uint64(indptr[i]), np.uint64(indptr[i + 1]), totals[own] - sizes[i]
            lead = 0.0  # of its own community over all the others together, which most nodes have
            for arc in range(first, last if members[own] > 1 else first):
                j = np.uint32(indices[arc])
                lead += weights[arc] * np.float32(2 * (labels[j] == own) - 1 - (j == i))
            if lead > (cost * rest).real and members[own] > 1:
                continue
            for arc in range(first, last):
                if indices[arc] != i and weights[arc] > 0:
                    other = np.uint32(labels[np.uint32(indices[arc])])
                    seen[count] = other
                    count += np.uint64(links[other] == 0)
                    links[other] += weights[arc]
            best, most = np.int64(own), links[own] - (cost * rest).real
            most += 1e-9 * (links[own] + cost.real * totals[own].real)  # rounding must not move a node
            if most < 0 and members[own] > 1:
                best, most = np.int64(unused[n_unused - 1]), 0.0
            for at in range(count):
                other = seen[at]
                if links[other] > most and other != own:  # else its total need not be fetched
                    gain = links[other] - (cost * totals[other]).real
                    if gain > most:
                        best, most = np.int64(other), gain
                links[other] = 0
            if best == own:
                continue
            n_unused -= members[best] == 0
            labels[i], totals[own], moved = best, rest, True
            totals[best] += sizes[i]
            members[best] += 1
            members[own] -= 1
            unused[n_unused] = own
            n_unused += members[own] == 0
            for arc in range(first, last):
                j = np.uint32(indices[arc])
                waiting[j] |= labels[j] != best


@kernel
def _refine(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    resolution: float,
    order: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """Connected parts of the communities: each node that is still alone joins the best part of its own."""
    n = len(labels)
    parts, totals, alone = np.arange(n).astype(np.int32), sizes.copy(), np.ones(n, np.bool_)
    links, seen = np.zeros(n), np.empty(n + 1, np.uint32)
    for i in order:
        if not alone[i]:
            continue
        count, own, size = np.uint64(0), labels[i], sizes[i]
        for arc in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            j = np.uint32(indices[arc])
            counts = (labels[j] == own) & (j != i) & (weights[arc] > 0)  # no branch, which would often miss
            other = np.uint32(parts[j])
            seen[count] = other
            count += np.uint64((links[other] == 0) & counts)
            links[other] += weights[arc] * np.float32(counts)
        best, most = np.int64(i), 0.0
        for at in range(count):
            other = seen[at]
            gain = links[other] - resolution * (size * totals[other]).real
            links[other], best, most = 0, np.int64(other) if gain > most else best, max(gain, most)
        if best != i:
            parts[i], alone[best] = best, False
            totals[best] += sizes[i]
    return parts
