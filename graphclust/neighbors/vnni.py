"""Exact products of int8 matrices with AVX-512 VNNI, which BLAS lacks and LLVM does not find by itself."""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.extending import intrinsic

from ..parallel import kernel

ROWS, COLUMNS = 8, 32  # of a tile of the result, which stays in 16 vector registers


@cache
def available() -> bool:
    """Whether the processor has the instruction, and Numba compiles for this processor."""
    target = vars(numba.config)
    generic = target.get("CPU_NAME") or target.get("CPU_FEATURES") is not None or target.get("DISABLE_JIT")
    return not generic and bool(
        target.get("ENABLE_AVX", 1) and binding.get_host_cpu_features().get("avx512vnni")
    )


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T` as int32, for int8 rows in C order whose length is a multiple of 4."""
    if not available():  # a Dask worker on another processor than the client's
        return (left.astype(np.float64) @ right.T.astype(np.float64)).astype(np.int32)
    out = np.empty((len(left), len(right)), np.int32)
    scratch = np.empty((left.shape[1] // 4 + ROWS + 1) * COLUMNS, np.uint32)
    _multiply(left, right.view(np.uint32), scratch, out)
    return out


@kernel
def _multiply(left: np.ndarray, right: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    """The instruction takes one side unsigned, so `right` gains 128, and `offsets` take that back."""
    words, offsets = right.shape[1], np.zeros(len(left), np.int32)
    for r in range(len(left)):
        total = np.int32(0)
        for t in range(left.shape[1]):
            total = np.int32(total + left[r, t])
        offsets[r] = -128 * total
    aligned = scratch[-np.int64(scratch.ctypes.data) % 64 // 4 :]
    panel = aligned[: words * COLUMNS].reshape(words, COLUMNS)
    edge = aligned[words * COLUMNS : (words + ROWS) * COLUMNS].view(np.int32).reshape(ROWS, COLUMNS)
    for column in range(0, len(right), COLUMNS):
        width = min(COLUMNS, len(right) - column)
        for c in range(np.uint64(width)):
            for t in range(np.uint64(words)):
                panel[t, c] = right[np.uint64(column) + c, t] ^ 0x80808080
        for row in range(0, len(left), ROWS):
            height = min(ROWS, len(left) - row)
            given = left.ctypes.data + row * 4 * words, offsets.ctypes.data + 4 * row, height, words
            if width == COLUMNS:
                _tile(
                    *given, panel.ctypes.data, out.ctypes.data + 4 * (row * len(right) + column), len(right)
                )
            else:
                _tile(*given, panel.ctypes.data, edge.ctypes.data, COLUMNS)
                for r in range(np.uint64(height)):
                    for c in range(np.uint64(width)):
                        out[np.uint64(row) + r, np.uint64(column) + c] = edge[r, c]


def _tile_code(
    _: Any, left: Any, offsets: Any, height: Any, words: Any, panel: Any, out: Any, stride: Any
) -> Any:
    """`height` rows of `left` times a panel, plus their offsets, into `out`. Arrays come as addresses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, offsets, height, words, panel, out, stride = arguments
        i32, i64 = ir.IntType(32), ir.IntType(64)
        vector, name = ir.VectorType(i32, 16), "llvm.x86.avx512.vpdpbusd.512"
        dot = builder.module.globals.get(name) or ir.Function(
            builder.module, ir.FunctionType(vector, [vector] * 3), name
        )

        def at(address: Any, word: Any, kind: Any) -> Any:
            return builder.inttoptr(builder.add(address, builder.mul(word, i64(4))), kind.as_pointer())

        def broadcast(address: Any, word: Any) -> Any:
            first = builder.insert_element(
                vector(None), builder.load(at(address, word, i32), align=1), i32(0)
            )
            return builder.shuffle_vector(first, first, vector(None))

        last = builder.sub(height, i64(1))  # rows past the end repeat the last one
        rows = [builder.select(builder.icmp_signed("<", i64(r), last), i64(r), last) for r in range(ROWS)]
        starts, halves = [broadcast(offsets, row) for row in rows], range(0, COLUMNS, 16)
        before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        t, sums = builder.phi(i64), {(r, c): builder.phi(vector) for r in range(ROWS) for c in halves}
        line, results = builder.mul(t, i64(COLUMNS)), {}
        columns = {c: builder.load(at(panel, builder.add(line, i64(c)), vector), align=4) for c in halves}
        for r, row in enumerate(rows):
            four = broadcast(left, builder.add(builder.mul(row, words), t))
            for c in halves:
                results[r, c] = builder.call(dot, [sums[r, c], columns[c], four])
                sums[r, c].add_incoming(starts[r], before)
                sums[r, c].add_incoming(results[r, c], loop)
        t.add_incoming(i64(0), before)
        t.add_incoming(following := builder.add(t, i64(1)), loop)
        builder.cbranch(builder.icmp_signed("<", following, words), loop, after)
        builder.position_at_end(after)
        for (r, c), total in results.items():
            builder.store(total, at(out, builder.add(builder.mul(rows[r], stride), i64(c)), vector), align=4)

    return numba.void(*[numba.int64] * 7), generate


_tile: Any = intrinsic(_tile_code)
