"""Points in the form that matrix products take: rounded to int8 where that is faster, else floats."""

from dataclasses import dataclass

import numpy as np

from ..core.points import Points
from ..parallel import kernel, map_blocks
from . import fused


@dataclass(frozen=True, eq=False)
class Codes:
    """The squared distance of i and j is `square[i] + square[j] - 2 scale[i] scale[j] rows[i]·rows[j]`."""

    rows: np.ndarray  # (n, d) float32 or float64; or int8, padded with zeros to a multiple of 4
    scale: np.ndarray  # (n,)
    square: np.ndarray  # (n,) squared lengths

    @classmethod
    def of(cls, points: Points | np.ndarray, dtype: type) -> "Codes":
        n, d = len(points), points[:0].shape[1]
        real = np.float64 if dtype is np.float64 else np.float32
        width = d + -d % 4 if dtype is np.int8 else d
        codes = cls(np.zeros((n, width), dtype), np.ones(n, real), np.empty(n, real))

        def block(a: int, b: int) -> None:
            exact: np.ndarray = np.ascontiguousarray(points[a:b], real)
            codes.square[a:b] = np.einsum("ij,ij->i", exact, exact)
            if dtype is np.int8:
                _round(exact, codes.rows[a:b], codes.scale[a:b])
            else:
                codes.rows[a:b] = exact

        map_blocks(block, n, 1 << 10)
        return codes

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray | slice) -> "Codes":
        rows = self.rows[which] if isinstance(which, slice) else self.rows.take(which, 0)  # take is faster
        return Codes(rows, self.scale[which], self.square[which])

    @property
    def dtype(self) -> type:
        return self.rows.dtype.type

    def error(self, others: "Codes | None" = None) -> np.ndarray:
        """The standard error that int8 gives a squared distance: to a like point, or at most to these."""
        scale, square = (others.scale.max(), others.square.max()) if others else (self.scale, self.square)
        return np.sqrt((self.scale**2 * square + scale**2 * self.square) / 3) * (self.dtype is np.int8)


def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T`. int8 comes here only on a Dask worker whose processor is not like the client's."""
    return left.astype(np.float32) @ right.T.astype(np.float32) if left.dtype == np.int8 else left @ right.T


def float_type(points: Points) -> type:
    """In few dimensions neighbours are so close, beside the data's extent, that float32 would blur them."""
    return np.float64 if points.dim <= 16 else np.float32


def fast_type(points: Points, others: int | None = None) -> type:
    """int8 where the processor multiplies it fast and the search, among these or so many others, is large."""
    large = (
        len(points) * (others or len(points)) * points.dim > (4e8 if points.dim > 64 else 8e11)
        and points.dim > 32
    )
    return np.int8 if large and fused.serves(np.int8) else float_type(points)


@kernel
def _round(points: np.ndarray, out: np.ndarray, scale: np.ndarray) -> None:
    bits = points.view(np.int32)
    for i in range(len(points)):
        top = 1
        for t in range(points.shape[1]):
            top = max(top, bits[i, t] & 0x7FFFFFFF)  # as integers, the maximum vectorises
        scale[i] = max(np.int32(top).view(np.float32) / 127, 1e-30)
        factor = np.float32(1) / scale[i]
        for t in range(points.shape[1]):  # the sum's last bits are the rounded number, as np.rint gives it
            out[i, t] = np.int8(np.float32(points[i, t] * factor + np.float32(3 << 22)).view(np.int32))
