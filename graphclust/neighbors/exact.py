"""The exact engine: blocked matrix products with a fused top-k."""

import threading

import numpy as np

from .. import progress
from ..core.points import Points
from ..parallel import kernel, map_blocks
from .codes import Codes, float_type, products
from .shortlist import Found, Shortlist, rescore, spare, unpack

TILE = 1 << 11  # base points in one product; with fewer, threads queue for the interpreter
SIDE = 720  # of a square tile; a power of two would transpose slowly
CHUNK = 1 << 16  # base points held as codes at a time
MARGIN = 2.5  # standard errors of rounding between a list's last entry and the best candidate left out


def nearest(
    queries: Points, base: Points, k: int, own: np.ndarray | None = None, within: np.ndarray | None = None
) -> Found:
    """Each query's k nearest in `base`, best first: indices (-1 past the end), weights and values.

    `own` (queries,) is a base index for each query to skip: its own, or -1. Points beyond the squared
    distances `within` (queries,) may be left out.
    """
    codes = Codes.of(queries, float_type(base))
    shortlist = Shortlist(
        codes, spare(k), own, None if within is None else 1.001 * within + 1e-3 * codes.square
    )
    with progress.step("Finding neighbours" if len(base) > CHUNK else None, len(base)) as advance:
        for start in range(0, len(base), CHUNK):
            chunk = Codes.of(base.subset(slice(start, start + CHUNK)), float_type(base))
            offer_all(shortlist, chunk, np.arange(start, start + len(chunk), dtype=np.int32))
            advance(len(chunk))
    return rescore(queries, base, shortlist.candidates(), k)


def among(points: Points, k: int) -> Found:
    """Each point's k nearest others."""
    shortlist = Shortlist(Codes.of(points, float_type(points)), spare(k), np.arange(len(points)))
    offer_each_other(shortlist)
    return rescore(points, points, shortlist.candidates(), k)


def among_rounded(points: Points, k: int) -> Found:
    """As `among`, with int8 products. A list that rounding may have changed is searched again in floats."""
    codes = Codes.of(points, np.int8)
    shortlist = Shortlist(codes, spare(k), np.arange(len(points)))
    offer_each_other(shortlist)
    found = rescore(points, points, shortlist.candidates(), k)
    last = np.square(found[2][:, -1]) if points.space.is_distance else 2 - 2 * found[1][:, -1]
    return searched_again(found, points, unpack(shortlist.keys[:, 0])[1] < last + MARGIN * codes.error())


def searched_again(found: Found, points: Points, unsure: np.ndarray) -> Found:
    """The points' lists, with exact ones for those in the mask."""
    if len(rows := np.flatnonzero(unsure)):
        exact = nearest(points.subset(rows), points, found[0].shape[1], rows)
        for whole, part in zip(found, exact, strict=True):
            whole[rows] = part
    return found


def offer_each_other(shortlist: Shortlist) -> None:
    """Compare every query with every other. One product of two tiles serves both."""
    codes, ids = shortlist.queries, np.arange(len(shortlist.queries), dtype=np.int32)
    tiles = [slice(start, start + SIDE) for start in range(0, len(ids), SIDE)]
    locks = [threading.Lock() for _ in tiles]

    def rate(query_ids: int, base: int, dots: np.ndarray) -> None:
        with locks[query_ids]:
            shortlist.rate(ids[tiles[query_ids]], dots, codes[tiles[base]], ids[tiles[base]])

    def row(i: int, _: int) -> None:
        for j in range(i, len(tiles)):
            dots = products(codes.rows[tiles[i]], codes.rows[tiles[j]])
            rate(i, j, dots)
            if j > i:
                rate(j, i, _transposed(dots))

    map_blocks(row, len(tiles), 1, "Finding neighbours" if len(ids) > CHUNK // 2 else None)


@kernel
def _transposed(matrix: np.ndarray) -> np.ndarray:
    height, width = matrix.shape
    out = np.empty((width, height), matrix.dtype)
    for start in range(0, height, 16):
        for t in range(width):
            for r in range(np.uint64(start), np.uint64(min(start + 16, height))):
                out[t, r] = matrix[r, t]
    return out


def offer_all(shortlist: Shortlist, base: Codes, ids: np.ndarray) -> None:
    """Compare every query with all of `base`."""

    def block(a: int, b: int) -> None:
        query_ids = np.arange(a, b, dtype=np.int32)
        for start in range(0, len(base), TILE):
            shortlist.offer(query_ids, base[start : start + TILE], ids[start : start + TILE])

    map_blocks(block, len(shortlist.queries), 256)
