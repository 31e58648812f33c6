"""Products, distances and the choice of candidates in one kernel, for processors with AVX-512.

A tile of 8 queries by 32 points is compared with the queries' limits while it is in registers, so only the
few pairs that pass cost more than their product.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.cgutils import unpack_tuple
from numba.extending import intrinsic

from ..kernels import prefetch_row, tiles
from ..kernels.tiles import F32, I32, I64, LANES, ROWS, Emitter, emitted
from ..parallel import kernel
from .keys import BEST, GROUP, lowest_bit, push

COLUMNS = 2 * LANES
PANELS = 1 << 16  # words of points that are packed at a time, and stay in the cache
SCALE, SQUARE, LIMIT, OFFSET = range(4)  # what a tile reads of each row; of each column, the first three
NAME, ROW, OWN, LOCK = range(4)  # of a query or point: its number, its keys' address, whom it skips, its lock


def serves(dtype: type) -> bool:
    return tiles.has("avx512vnni") if dtype is np.int8 else dtype is np.float32 and tiles.has("avx512f")


def _compare(word: Any, vectors: int, e: Emitter, *given: Any) -> None:
    """Stores a tile's squared distances as bits, and masks of those within the rows' and columns' limits."""
    addresses, words, panel, of_rows, of_columns, bits, masks = given
    rows, zero = [e.word(addresses, 2 * r, I64) for r in range(ROWS)], ir.VectorType(I32, LANES)(None)

    def of_row(r: int, term: int, kind: Any) -> Any:
        return e.splat(e.word(of_rows, 4 * r + term, kind))

    def of_column(c: int, term: int, kind: Any) -> Any:
        return e.vector(of_columns, COLUMNS * term + LANES * c, kind)

    starts = [[of_row(r, OFFSET, word)] * vectors for r in range(ROWS)]
    for r, dots in enumerate(e.products(rows, I64(1), words, panel, I64(COLUMNS), starts)):
        for c, dot in enumerate(dots):
            factor = e.fmul(of_row(r, SCALE, F32), of_column(c, SCALE, F32))
            dot = dot if word == F32 else e.sitofp(dot, factor.type)
            square = e.fma(factor, dot, e.fadd(of_row(r, SQUARE, F32), of_column(c, SQUARE, F32)))
            found = e.named("llvm.smax.v16i32", zero.type, e.bitcast(square, zero.type), zero)
            e.put(found, bits, COLUMNS * r + LANES * c)
            for side, limit in enumerate((of_row(r, LIMIT, I32), of_column(c, LIMIT, I32))):
                mask = e.bitcast(e.icmp_signed("<=", found, limit), ir.IntType(LANES))
                e.put(mask, e.add(masks, I64(2 * c)), ROWS * side + r)


@emitted
def _transpose(e: Emitter, addresses: Any, first: Any, flip: Any, panel: Any) -> None:
    """Puts the LANES words from `first` of as many rows into lines of a panel, with some bits flipped."""
    lines = [e.vector(e.word(addresses, 2 * r, I64), first, I32) for r in range(LANES)]
    half = LANES // 2
    for _ in range(4):
        lines = [
            e.shuffled(lines[r], lines[r + half], [start + t // 2 + t % 2 * LANES for t in range(LANES)])
            for r in range(half)
            for start in (0, half)
        ]
    for t, line in enumerate(lines):
        e.put(e.xor(line, e.splat(e.trunc(flip, I32))), panel, COLUMNS * t)


@intrinsic
def _tile(_: Any, rows: Any, wide: Any, given: Any) -> Any:
    """`_compare` for the type of these rows, on all the COLUMNS or on the first half."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, values = I32 if rows.dtype == numba.int8 else F32, unpack_tuple(builder, arguments[2])
        with builder.if_else(arguments[1]) as branches:
            for branch, vectors in zip(branches, (2, 1), strict=True):
                with branch:
                    _compare(word, vectors, Emitter(builder), *values)

    return numba.void(rows, wide, given), generate


@kernel
def _pack(words: np.ndarray, rows: np.ndarray, flip: int, addresses: np.ndarray, panel: np.ndarray) -> None:
    """Up to COLUMNS rows as the columns of a panel."""
    width = words.shape[1]
    for start in range(0, len(rows), LANES):
        for c in range(LANES):
            addresses[c] = words.ctypes.data + 4 * width * np.int64(rows[min(start + c, len(rows) - 1)])
        for t in range(0, width - LANES + 1, LANES):
            _transpose(addresses.ctypes.data, t, flip, panel.ctypes.data + 4 * (COLUMNS * t + start))
    for t in range(width - width % LANES, width):
        for c in range(len(rows)):
            panel[COLUMNS * t + c] = words[rows[c], t] ^ flip


@kernel
def offer(queries: tuple, lists: tuple, base: tuple, mirror: tuple, cells: tuple, rule: int) -> None:
    """See `Shortlist.offer`. VNNI takes one side unsigned, so points gain 128, and OFFSET takes that back."""
    (rows, scales, squares), (keys, own, locks) = queries, lists
    (points, base_scales, base_squares, ids), (their_keys, their_own, their_locks) = base, mirror
    query_starts, query_ids, starts, members = cells
    words, integers = points.shape[1], rows.itemsize == 1
    count, stride = max(PANELS // (COLUMNS * words), 1), COLUMNS * (words + 3)
    memory = np.empty(count * stride + (ROWS + 1) * COLUMNS, np.int32)
    memory = memory[-np.int64(memory.ctypes.data) % 64 // 4 :]
    bits, panels = memory[: ROWS * COLUMNS], memory[ROWS * COLUMNS :]
    terms, addresses, masks = np.zeros((ROWS, 4), np.int32), np.empty(LANES, np.int64), np.zeros(8, np.int64)
    floats, real_terms = panels.view(np.float32), terms.view(np.float32)
    ours, theirs = np.empty((ROWS, 4), np.int64), np.empty((count * COLUMNS, 4), np.int64)
    groups, their_groups = keys.shape[1] // GROUP, their_keys.shape[1] // GROUP
    for cell in range(len(starts) - 1):
        begin, end = np.uint64(query_starts[cell]), np.uint64(query_starts[cell + 1])
        for first in range(starts[cell], starts[cell + 1] if end > begin else 0, count * COLUMNS):
            some = members[first : min(first + count * COLUMNS, starts[cell + 1])]
            for c in range(0, len(some), COLUMNS):
                flip = np.int32(-0x7F7F7F80 if integers else 0)
                _pack(points, some[c : c + COLUMNS], flip, addresses, panels[c // COLUMNS * stride :])
            for c, point in enumerate(some):
                at = c // COLUMNS * stride + COLUMNS * words + c % COLUMNS
                floats[at], floats[at + COLUMNS], panels[at + 2 * COLUMNS] = (
                    base_scales[point],
                    base_squares[point],
                    -1,
                )
                theirs[c, NAME] = ids[point]
                if len(their_keys):
                    theirs[c, ROW], theirs[c, OWN] = (
                        their_keys.ctypes.data + 64 * their_groups * np.int64(point),
                        their_own[point],
                    )
                    theirs[c, LOCK] = their_locks.ctypes.data + np.int64(point) if len(their_locks) else 0
                    panels[at + 2 * COLUMNS] = their_keys[point, 0] >> 32
            for top in range(begin, end, np.uint64(ROWS)):
                height = min(ROWS, int(np.int64(end - top)))
                for r in range(ROWS):
                    query, total = np.uint64(query_ids[top + np.uint64(min(r, height - 1))]), np.int32(0)
                    for t in range(np.uint64(4 * words if integers else 0)):
                        total = np.int32(total + rows[query, t])
                    real_terms[r, SCALE], real_terms[r, SQUARE] = (
                        np.float32(-2) * scales[query],
                        squares[query],
                    )
                    terms[r, LIMIT], terms[r, OFFSET] = keys[query, 0] >> 32, -128 * total
                    name = np.int64(query)
                    addresses[r] = np.int64(rows.ctypes.data) + 4 * words * name
                    ours[r, NAME], ours[r, ROW], ours[r, OWN] = (
                        name,
                        np.int64(keys.ctypes.data) + 64 * groups * name,
                        own[query],
                    )
                    ours[r, LOCK] = np.int64(locks.ctypes.data) + name if len(locks) else 0
                for place in range(top + np.uint64(ROWS), min(top + np.uint64(2 * ROWS), end)):
                    soon = query_ids[place]
                    prefetch_row(rows, soon), prefetch_row(keys, soon), prefetch_row(own, soon)
                    prefetch_row(scales, soon), prefetch_row(squares, soon)
                for c in range(0, len(some), COLUMNS):
                    width, at = min(COLUMNS, len(some) - c), c // COLUMNS * stride
                    panel = panels.ctypes.data + 4 * at
                    given = (
                        addresses.ctypes.data,
                        words,
                        panel,
                        terms.ctypes.data,
                        panel + 4 * COLUMNS * words,
                    )
                    _tile(rows, width > LANES, (*given, bits.ctypes.data, masks.ctypes.data))  # type: ignore[call-arg]
                    for pair in range(np.uint64((height + 1) // 2)):  # a word of the masks has two rows
                        real = ((1 << width) - 1) * (1 + (1 << 32) * (2 * np.int64(pair) + 1 < height))
                        hits = masks[pair] & real
                        while hits:
                            place, hits = np.uint64(64 * np.int64(pair) + lowest_bit(hits)), hits & (hits - 1)
                            r, column = place >> np.uint64(5), np.uint64(c) + (place & np.uint64(31))
                            point = theirs[column, NAME]
                            key = np.int64(0x7FFFFFFF if point == ours[r, OWN] else bits[place]) << 32 | point
                            terms[r, LIMIT] = push(ours[r, ROW], groups, key, ours[r, LOCK], rule) >> 32
                        hits = masks[np.uint64(4) + pair] & real
                        while hits:
                            place, hits = np.uint64(64 * np.int64(pair) + lowest_bit(hits)), hits & (hits - 1)
                            name, column = (
                                ours[place >> np.uint64(5), NAME],
                                np.uint64(c) + (place & np.uint64(31)),
                            )
                            key = (
                                np.int64(0x7FFFFFFF if name == theirs[column, OWN] else bits[place]) << 32
                                | name
                            )
                            worst = push(theirs[column, ROW], their_groups, key, theirs[column, LOCK], BEST)
                            panels[np.uint64(at + COLUMNS * (words + LIMIT)) + (place & np.uint64(31))] = (
                                worst >> 32
                            )
