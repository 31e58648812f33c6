"""Edges in any order as sorted neighbour lists, and the lists among some of the nodes.

An arc is packed into one integer, its target beside its weight's bits, so that it is moved and sorted as one.
"""

import numpy as np

from .._utils.arrays import frozen
from ..parallel import kernel, map_blocks, threads

LOW = 0xFFFFFFFF


def adjacency(
    n: int, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, directed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of `Graph.network`: each list by falling weight, then rising target."""
    edges = frozen(sources, np.int32), frozen(targets, np.int32), frozen(weights, np.float32).view(np.uint32)
    starts = _starts(n, *edges[:2], directed)
    arcs, ends = np.empty(starts[-1], np.int64), starts[:-1].copy()
    size = n // (min(threads(), 8) if len(arcs) > 1 << 18 else 1) + 1  # each block reads all the edges
    map_blocks(lambda a, b: _scatter(*edges, directed, a, b, ends, arcs), n, size)
    map_blocks(lambda a, b: _merge_and_sort(starts, a, b, ends, arcs), n, 1 << 14)
    indptr = np.concatenate([[0], np.cumsum(ends - starts[:-1])])
    indices, sums = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    map_blocks(lambda a, b: _unpack(starts, arcs, a, b, indptr, indices, sums.view(np.int32)), n, 1 << 16)
    return indptr, indices, sums


def among(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, values: np.ndarray, nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of `Graph.subgraph`."""
    number = np.full(len(indptr) - 1, -1, np.int32)
    number[nodes] = np.arange(len(nodes))
    lists = frozen(indptr, np.int64), frozen(indices, np.int32), number
    nodes, starts = frozen(np.arange(len(number))[nodes]), np.zeros(len(nodes) + 1, np.int64)
    map_blocks(lambda a, b: _count_kept(*lists, nodes[a:b], starts[a + 1 : b + 1]), len(nodes), 1 << 15)
    starts = starts.cumsum()
    out = (
        np.empty(starts[-1], np.int32),
        np.empty(starts[-1], weights.dtype),
        np.empty(starts[-1], values.dtype),
    )
    given = *lists, frozen(weights), frozen(values)
    map_blocks(lambda a, b: _copy_kept(*given, nodes[a:b], starts[a], *out), len(nodes), 1 << 15)
    return starts, *out


@kernel
def _count_kept(
    indptr: np.ndarray, indices: np.ndarray, number: np.ndarray, nodes: np.ndarray, counts: np.ndarray
) -> None:
    for at, node in enumerate(nodes):
        for arc in range(indptr[node], indptr[node + 1]):
            counts[at] += number[indices[arc]] >= 0


@kernel
def _copy_kept(
    indptr: np.ndarray,
    indices: np.ndarray,
    number: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    nodes: np.ndarray,
    place: int,
    out_indices: np.ndarray,
    out_weights: np.ndarray,
    out_values: np.ndarray,
) -> None:
    for node in nodes:
        for arc in range(indptr[node], indptr[node + 1]):
            target = number[indices[arc]]
            if target >= 0:
                out_indices[place], out_weights[place], out_values[place] = target, weights[arc], values[arc]
                place += 1


@kernel
def _starts(n: int, sources: np.ndarray, targets: np.ndarray, directed: bool) -> np.ndarray:
    counts = np.zeros(n + 1, np.int32)
    for edge in range(len(sources)):
        counts[sources[edge] + 1] += 1
        counts[targets[edge] + 1] += not directed
    return counts.astype(np.int64).cumsum()


@kernel
def _scatter(
    sources: np.ndarray,
    targets: np.ndarray,
    bits: np.ndarray,
    directed: bool,
    first: int,
    last: int,
    ends: np.ndarray,
    arcs: np.ndarray,
) -> None:
    for edge in range(len(sources)):
        a, b = np.int64(sources[edge]), np.int64(targets[edge])
        if first <= a < last:
            arcs[ends[a]] = b << 32 | np.int64(bits[edge])
            ends[a] += 1
        if first <= b < last and not directed:
            arcs[ends[b]] = a << 32 | np.int64(bits[edge])
            ends[b] += 1


@kernel
def _merge_and_sort(starts: np.ndarray, first: int, last: int, ends: np.ndarray, arcs: np.ndarray) -> None:
    for i in range(first, last):
        own, kept, total = arcs[starts[i] : ends[i]], 0, 0.0
        _sort(own)
        for place in range(len(own)):
            target = own[place] >> 32
            total += np.uint32(own[place] & LOW).view(np.float32)  # type: ignore[assignment]
            if place + 1 == len(own) or own[place + 1] >> 32 != target:
                if total != 0 and target != i:
                    own[kept] = _falling(np.float32(total).view(np.int32)) << 32 | target
                    kept += 1
                total = 0.0
        _sort(own[:kept])
        ends[i] = starts[i] + kept


@kernel
def _unpack(
    starts: np.ndarray,
    arcs: np.ndarray,
    first: int,
    last: int,
    indptr: np.ndarray,
    indices: np.ndarray,
    bits: np.ndarray,
) -> None:
    for i in range(first, last):
        for place in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            arc = arcs[np.uint64(starts[i] - indptr[i]) + place]
            indices[place], bits[place] = arc & LOW, ~_falling(~(arc >> 32))


@kernel
def _falling(bits: int) -> np.int64:
    """A float's bits as an integer that falls as the float rises."""
    return ~(np.int64(bits) ^ (np.int64(bits) >> 31 & 0x7FFFFFFF))


@kernel
def _sort(values: np.ndarray) -> None:
    """Shell sort, which is linear on values already in order."""
    gap = max(len(values) // 16, 1)
    while gap:
        for t in range(gap, len(values)):
            value, place = values[t], t
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
        gap = max(gap * 4 // 9, 1) if gap > 1 else 0
