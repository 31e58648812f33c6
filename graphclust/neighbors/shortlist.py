"""The best candidates so far of each query, fed by blocks of matrix products."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from .._utils.arrays import frozen
from ..core.points import Points
from ..core.space import Space
from ..parallel import kernel, map_blocks
from .codes import Codes, products

LANES = 64
Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # (n, k) indices, weights and values; -1 pads the indices


def spare(k: int) -> int:
    """Candidates to keep for k neighbours, so that rounding in the products loses none."""
    return k + 2 + k // 8


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A shortlist's keys as candidates, -1 for none, and squared distances."""
    return keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32)


class Shortlist:
    """A max-heap per query of int64 keys: a squared distance's bits, then the candidate.

    Keys are totally ordered, so the outcome does not depend on the order of the offers.
    """

    def __init__(
        self,
        queries: Codes,
        size: int,
        own: np.ndarray | None = None,
        within: np.ndarray | None = None,
        repeats: bool = False,
    ) -> None:
        """Per query, `own` is a candidate to skip (itself, or -1), and `within` a limit on squared distance.

        With `repeats`, a candidate may be offered more than once.
        """
        self.queries, self.repeats = queries, repeats
        self.own = np.full(len(queries), -1, np.int32) if own is None else np.array(own, np.int32)
        bits = np.array([np.inf] if within is None else within, np.float32)
        self.keys = np.empty((len(queries), size), np.int64)
        self.keys[:] = bits.view(np.int32).astype(np.int64)[:, None] << 32 | 0xFFFFFFFF

    def offer(self, query_ids: np.ndarray, base: Codes, ids: np.ndarray, lock: Any = None) -> None:
        """Push `base`, numbered `ids`, on the heaps of `query_ids`. Threads that share heaps share a lock."""
        queries, step = self.queries, max((1 << 19) // max(len(base), 1), 256)
        for start in range(0, len(query_ids), step):
            some = query_ids[start : start + step]
            dots = products(queries.rows.take(some, 0), base.rows)
            with lock or nullcontext():
                self.rate(some, dots, base, ids)

    def rate(self, query_ids: np.ndarray, dots: np.ndarray, base: Codes, ids: np.ndarray) -> None:
        """`offer`, for a caller that has the products (query_ids, base) already."""
        queries = self.keys, self.own, query_ids, self.queries.scale, self.queries.square
        _offer(*queries, dots, base.scale, base.square, ids, self.repeats)

    def candidates(self) -> np.ndarray:
        """(queries, size) int32, in heap order; -1 for none."""
        return self.keys.astype(np.int32)


@intrinsic
def _trailing_zeros(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return bits(bits), generate


@kernel
def _offer(
    keys: np.ndarray,
    own: np.ndarray,
    query_ids: np.ndarray,
    scales: np.ndarray,
    squares: np.ndarray,
    dots: np.ndarray,
    base_scales: np.ndarray,
    base_squares: np.ndarray,
    ids: np.ndarray,
    repeats: bool,
) -> None:
    size, width = keys.shape[1], dots.shape[1]
    bits, lanes = np.empty(width, np.int32), np.empty(LANES, np.int32)
    flags = np.zeros((width + 63) // 64 * 64, np.uint8)
    words = flags.view(np.uint64)
    tops, terms = np.empty(len(query_ids), np.int64), np.empty((len(query_ids), 2), scales.dtype)
    for r, query in enumerate(query_ids):  # in a loop of their own, these cache misses overlap
        tops[r], terms[r, 0], terms[r, 1] = keys[query, 0], scales[query], squares[query]
    for r, query in enumerate(query_ids):
        least = distance_bits(dots[r], terms[r, 0], terms[r, 1], base_scales, base_squares, bits)
        limit = np.int32(tops[r] >> 32)
        if least > limit:
            continue
        heap = keys[query]
        if np.int32(heap[0]) < 0 and size < LANES <= width:
            limit = min(limit, _initial_limit(bits, size + 1, lanes))
        for t in range(width):
            flags[t] = bits[t] <= limit
        for start in range(0, width, 64):
            hits = np.uint64(0)
            for t in range(8):  # the product gathers eight flags into its top byte
                byte = words[np.uint64(start // 8 + t)] * np.uint64(0x0102040810204080) >> np.uint64(56)
                hits |= byte << np.uint64(8 * t)
            while hits:
                t = start + np.int64(_trailing_zeros(hits))  # type: ignore[call-arg, assignment]
                hits &= hits - np.uint64(1)
                key = np.int64(bits[t]) << 32 | ids[t]
                if key >= heap[0] or ids[t] == own[query]:
                    continue
                known = False
                for place in range(size if repeats else 0):
                    known |= np.int32(heap[place]) == ids[t]
                if known:
                    continue
                place = 0
                while 2 * place + 1 < size:
                    child = 2 * place + 1
                    child += heap[min(child + 1, size - 1)] > heap[child]
                    if heap[child] <= key:
                        break
                    heap[place] = heap[child]
                    place = child
                heap[place] = key


@kernel
def _initial_limit(bits: np.ndarray, count: int, lanes: np.ndarray) -> np.int32:
    """A limit that at least `count` of `bits` are within, and few more. It fills an empty heap fast."""
    for t in range(LANES):
        lanes[t] = bits[t]
    for start in range(LANES, len(bits) - LANES + 1, LANES):
        for t in range(LANES):
            lanes[t] = min(lanes[t], bits[np.uint64(start + t)])
    limit = np.int32(0x7FFFFFFF)
    for lane in lanes:
        below = np.int32(0)
        for t in range(LANES):
            below += np.int32(lanes[t] <= lane)
        limit = min(limit, lane if below >= count else limit)
    return limit


@kernel
def distance_bits(
    dots: np.ndarray, scale: float, square: float, scales: np.ndarray, squares: np.ndarray, out: np.ndarray
) -> np.int32:
    """Squared distances as the bits of float32s, which order alike and vectorise; returns the least."""
    least, twice = np.int32(0x7FFFFFFF), scale + scale
    for t in range(len(dots)):
        exact = square + squares[t] - twice * scales[t] * scales.dtype.type(dots[t])
        bits = max(np.float32(exact).view(np.int32), np.int32(0))
        out[t] = bits
        least = min(least, bits)
    return least


def rescore(
    queries: Points, base: Points, candidates: np.ndarray, k: int, order: np.ndarray | None = None
) -> Found:
    """The k best candidates of each query by their exact float32 measure, best first."""
    return best_of(candidates, *queries.measure(base, candidates, order), queries.space, k)


def best_of(candidates: np.ndarray, weights: np.ndarray, values: np.ndarray, space: Space, k: int) -> Found:
    """The k closest of each row's distinct candidates; ties go to the lower index."""
    shape = len(candidates), k
    out = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    keys = np.where(candidates < 0, -np.inf, -values) if space.is_distance else weights
    given = frozen(keys), frozen(candidates, np.int32), weights, values
    map_blocks(lambda a, b: _rank(*given, a, b, *out), len(candidates), 1 << 12)
    return out


@kernel
def _rank(
    keys: np.ndarray,
    candidates: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
    out_indices: np.ndarray,
    out_weights: np.ndarray,
    out_values: np.ndarray,
) -> None:
    """A candidate's place is the count of better ones, which vectorises where a sort would branch."""
    k = out_indices.shape[1]
    for i in range(start, stop):
        key, index = keys[i], candidates[i]
        for c in range(k):
            out_indices[i, c], out_weights[i, c], out_values[i, c] = -1, -np.inf, np.nan
        for c in range(len(key)):
            place = 0
            for t in range(len(key)):
                place += (key[t] > key[c]) | ((key[t] == key[c]) & (index[t] < index[c]))
            if place < k and index[c] >= 0:
                out_indices[i, place] = index[c]
                out_weights[i, place], out_values[i, place] = weights[i, c], values[i, c]
