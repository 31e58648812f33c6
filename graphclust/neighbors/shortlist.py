"""The best candidates so far of each query, fed by blocks of matrix products."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import frozen
from ..core.points import Points
from ..core.space import Space
from ..parallel import kernel, map_blocks
from . import fused
from .codes import Codes, products
from .keys import ALL, BEST, GROUP, empty, lowest_bit, push

LANES = 64
TILE = 1 << 11  # points in one product of BLAS; with fewer, threads queue for the interpreter
Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # (n, k) indices, weights and values; -1 pads the indices


def spare(k: int) -> int:
    """Candidates to keep for k neighbours, so that rounding in the products loses none."""
    return k + 2 + k // 8


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A shortlist's keys as candidates, -1 for none, and squared distances."""
    return keys.astype(np.int32), (keys >> 32).astype(np.int32).view(np.float32)


class Cells(NamedTuple):
    """Groups of queries, and for each the points to compare them with."""

    query_starts: np.ndarray  # (cells + 1,) places in `query_ids`
    query_ids: np.ndarray
    starts: np.ndarray  # (cells + 1,) places in `members`
    members: np.ndarray

    @classmethod
    def one(cls, queries: slice, points: slice) -> "Cells":
        query_ids, members = (np.arange(span.start, span.stop, dtype=np.int32) for span in (queries, points))
        return cls(np.array([0, len(query_ids)]), query_ids, np.array([0, len(members)]), members)


class Shortlist:
    """Each query's best keys, from the worst to the best: see `keys`."""

    def __init__(
        self,
        queries: Codes,
        size: int,
        own: np.ndarray | None = None,
        within: np.ndarray | None = None,
        rule: int = BEST,
    ) -> None:
        """Per query, `own` is a candidate to skip (itself, or -1), and `within` a limit on squared distance.

        The `rule` is one of those in `keys`.
        """
        self.queries, self.rule = queries, rule
        self.own = np.full(len(queries), -1, np.int32) if own is None else np.array(own, np.int32)
        self._rows, self._locks = empty(len(queries), size, within), np.zeros(len(queries), np.uint8)
        self.keys = self._rows[:, 2 * (rule == ALL) : size]
        if rule == ALL:
            self._rows[:, 1] = 2

    def offer(
        self,
        cells: Cells,
        base: Codes,
        ids: np.ndarray,
        shared: bool = False,
        mirror: "Shortlist | None" = None,
    ) -> None:
        """Compare each cell's queries with its points of `base`, which are the candidates `ids`.

        `shared` says that other threads may offer to the same queries. `mirror` is a shortlist of `base`,
        to which the queries are offered in turn.
        """
        if fused.serves(base.dtype):
            lists = self._lists(shared)
            theirs = (lists[0][:0], *lists[1:]) if mirror is None else mirror._lists(shared)
            given = (
                frozen(base.rows).view(np.int32),
                frozen(base.scale),
                frozen(base.square),
                frozen(ids, np.int32),
            )
            ours = tuple(map(frozen, vars(self.queries).values()))
            spans = tuple(map(frozen, cells, (np.int64, np.int32) * 2))
            return fused.offer(ours, lists, given, theirs, spans, self.rule)
        for cell in range(len(cells.starts) - 1):
            asking = cells.query_ids[slice(*cells.query_starts[cell : cell + 2])]
            for start in range(cells.starts[cell], cells.starts[cell + 1], TILE):
                rows = cells.members[start : min(start + TILE, cells.starts[cell + 1])]
                points, step = base[rows], max((1 << 19) // len(rows), 256)
                for some in (asking[at : at + step] for at in range(0, len(asking), step)):
                    queries = self.queries[some]
                    dots = products(queries.rows, points.rows)
                    self._rate(some, dots, points, ids[rows], shared)
                    if mirror is not None:
                        mirror._rate(rows, _transposed(dots), queries, some, shared)

    def candidates(self) -> np.ndarray:
        """(queries, size) int32; -1 for none."""
        return self.keys.astype(np.int32)

    def best_first(self) -> np.ndarray:
        return np.sort(self.keys) if self.rule == ALL else self.keys[:, ::-1]

    def _lists(self, shared: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._rows, self.own, self._locks[: None if shared else 0]

    def _rate(
        self, query_ids: np.ndarray, dots: np.ndarray, base: Codes, ids: np.ndarray, shared: bool
    ) -> None:
        queries = query_ids, self.queries.scale, self.queries.square
        _offer(
            *self._lists(shared),
            self.keys.shape[1],
            *queries,
            dots,
            base.scale,
            base.square,
            ids,
            self.rule,
        )


@kernel
def _transposed(matrix: np.ndarray) -> np.ndarray:
    height, width = matrix.shape
    out = np.empty((width, height), matrix.dtype)
    for start in range(0, height, 16):
        for t in range(width):
            for r in range(np.uint64(start), np.uint64(min(start + 16, height))):
                out[t, r] = matrix[r, t]
    return out


@kernel
def _offer(
    rows: np.ndarray,
    own: np.ndarray,
    locks: np.ndarray,
    size: int,
    query_ids: np.ndarray,
    scales: np.ndarray,
    squares: np.ndarray,
    dots: np.ndarray,
    base_scales: np.ndarray,
    base_squares: np.ndarray,
    ids: np.ndarray,
    rule: int,
) -> None:
    width = dots.shape[1]
    bits, lanes = np.empty(width, np.int32), np.empty(LANES, np.int32)
    flags = np.zeros((width + 63) // 64 * 64, np.uint8)
    words = flags.view(np.uint64)
    tops, terms = np.empty(len(query_ids), np.int64), np.empty((len(query_ids), 2), scales.dtype)
    for r, query in enumerate(query_ids):  # in a loop of their own, these cache misses overlap
        tops[r], terms[r, 0], terms[r, 1] = rows[query, 0], scales[query], squares[query]
    for r, query in enumerate(query_ids):
        least = _distance_bits(dots[r], terms[r, 0], terms[r, 1], base_scales, base_squares, bits)
        limit = np.int32(tops[r] >> 32)
        if least > limit:
            continue
        best = rows[query]
        if np.int32(best[0]) < 0 and size < LANES <= width:
            limit = min(limit, _initial_limit(bits, size + 1, lanes))
        for t in range(width):
            flags[t] = bits[t] <= limit
        for start in range(0, width, 64):
            hits = np.uint64(0)
            for t in range(8):  # the product gathers eight flags into its top byte
                byte = words[np.uint64(start // 8 + t)] * np.uint64(0x0102040810204080) >> np.uint64(56)
                hits |= byte << np.uint64(8 * t)
            while hits:
                t = start + lowest_bit(hits)
                hits &= hits - np.uint64(1)
                key = np.int64(bits[t]) << 32 | ids[t]
                if key >= best[0] or ids[t] == own[query]:
                    continue
                lock = np.int64(locks.ctypes.data) + query if len(locks) else 0
                push(np.int64(best.ctypes.data), len(best) // GROUP, key, lock, rule)


@kernel
def _initial_limit(bits: np.ndarray, count: int, lanes: np.ndarray) -> np.int32:
    """A limit that at least `count` of `bits` are within, and few more. It fills an empty row fast."""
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
def _distance_bits(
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
