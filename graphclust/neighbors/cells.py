"""k-means cells, and the cells that each point probes."""

from dataclasses import dataclass

import numpy as np

from ..kernels import groups
from ..parallel import kernel, map_blocks
from ..points import Points
from .codes import Codes, products
from .shortlist import distance_bits

BLOCK = 256


@dataclass(frozen=True, eq=False)
class Groups:
    """Numbers grouped by cell."""

    starts: np.ndarray  # (cells + 1,)
    members: np.ndarray  # int32

    @classmethod
    def of(cls, cells: np.ndarray, members: np.ndarray, n_cells: int) -> "Groups":
        starts, order = groups(cells, n_cells)
        return cls(starts, members[order].astype(np.int32, copy=False))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, cell: int) -> np.ndarray:
        return self.members[self.starts[cell] : self.starts[cell + 1]]


def distances(codes: Codes, centres: Codes) -> np.ndarray:
    """Squared distances (points, cells), for few points."""
    dots = products(codes.rows, centres.rows) * np.outer(codes.scale, centres.scale).astype(codes.scale.dtype)
    return np.maximum(codes.square[:, None] + centres.square - 2 * dots, 1e-30)


def assign(codes: Codes, centres: Codes) -> np.ndarray:
    """Each point's nearest cell."""
    return probe(codes, centres, 0.0)[1]


def probe(codes: Codes, centres: Codes, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a point and a cell within `reach` times the squared distance of its second nearest cell.

    A point deep inside a group probes few cells, and one between many groups probes many.
    A reach of 0 gives the nearest cell alone.
    """
    step = int(np.clip((1 << 20) // len(centres), 64, BLOCK))

    def block(a: int, b: int) -> tuple[np.ndarray, np.ndarray]:
        dots = products(codes.rows[a:b], centres.rows)
        sides = codes.scale[a:b], codes.square[a:b], centres.scale, centres.square
        counts, cells = _probe(dots, *sides, reach)
        return np.repeat(np.arange(a, b, dtype=np.int32), counts), cells

    none = np.empty(0, np.int32)
    points, cells = zip((none, none), *map_blocks(block, len(codes), step), strict=True)
    return np.concatenate(points), np.concatenate(cells)


def move(centres: np.ndarray, points: Points, cells: np.ndarray, inertia: float) -> np.ndarray:
    """Each centre as the mean of its points and `inertia` copies of itself; of unit length under cosine."""
    inside = Groups.of(cells, np.arange(len(points)), len(centres))
    moved = centres * np.float32(inertia)

    def block(a: int, b: int) -> None:
        starts = inside.starts[a : b + 1]
        _add(points[inside.members[starts[0] : starts[-1]]], starts - starts[0], moved[a:b])

    map_blocks(block, len(centres), max(len(centres) * 1024 // max(len(points), 1), 1))
    if points.space.metric == "cosine":
        return moved / np.maximum(np.sqrt(np.einsum("ij,ij->i", moved, moved)), 1e-20)[:, None]
    return moved / (np.diff(inside.starts) + inertia).astype(np.float32)[:, None]


@kernel
def _add(points: np.ndarray, starts: np.ndarray, sums: np.ndarray) -> None:
    for cell in range(len(sums)):
        for i in range(starts[cell], starts[cell + 1]):
            for t in range(points.shape[1]):
                sums[cell, t] += points[i, t]


@kernel
def _probe(
    dots: np.ndarray,
    scales: np.ndarray,
    squares: np.ndarray,
    cell_scales: np.ndarray,
    cell_squares: np.ndarray,
    reach: float,
) -> tuple[np.ndarray, np.ndarray]:
    n, width = dots.shape
    counts, cells, used = np.zeros(n, np.int64), np.empty(n * width, np.int32), 0
    far = np.full((width + 63) // 64 * 64, np.int32(0x7FFFFFFF))
    for i in range(n):
        limit = least = distance_bits(dots[i], scales[i], squares[i], cell_scales, cell_squares, far)
        if reach:
            second = np.int32(0x7F000000)
            for t in range(width):
                second = min(second, far[t] if far[t] > least else np.int32(0x7F000000))
            limit = np.float32(np.int32(second).view(np.float32) * reach).view(np.int32)
        for start in range(0, len(far), 64):
            hit = False
            for t in range(64):
                hit |= far[np.uint64(start + t)] <= limit
            if hit:
                for t in range(start, start + 64):
                    if far[t] <= limit and (reach or not counts[i]):
                        cells[used] = t
                        used += 1
                        counts[i] += 1
    return counts, cells[:used].copy()
