"""Exact products of int8 matrices with AVX-512 VNNI, which BLAS lacks and LLVM does not find by itself."""

import numpy as np

from ..kernels import tiles
from ..kernels.tiles import ROWS
from ..parallel import kernel

COLUMNS = 32
_tile = tiles.tile(COLUMNS, integers=True)


def available() -> bool:
    return tiles.has("avx512vnni")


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
            given = left.ctypes.data + row * 4 * words, height, words, panel.ctypes.data, COLUMNS
            start = offsets.ctypes.data + 4 * row
            if width == COLUMNS:
                _tile(*given, start, out.ctypes.data + 4 * (row * len(right) + column), len(right))
            else:
                _tile(*given, start, edge.ctypes.data, COLUMNS)
                for r in range(np.uint64(height)):
                    for c in range(np.uint64(width)):
                        out[np.uint64(row) + r, np.uint64(column) + c] = edge[r, c]
