"""The exact engine: blocked matrix products with a fused top-k."""

from functools import partial

import numpy as np

from .. import progress
from ..core.points import Points
from ..kernels import nearby_order
from ..parallel import even_block_size, map_blocks, threads
from . import fused
from .codes import Codes, fast_type, float_type
from .shortlist import Cells, Found, Shortlist, rescore, spare, unpack

SIDE = 768  # of a square tile, at most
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
    return rescored(shortlist, points, k)


def among_rounded(points: Points, k: int) -> Found:
    """As `among`, with the quickest products. A list that rounding may have changed is searched again."""
    dtype = fast_type(points)
    dtype = np.float32 if dtype is np.float64 and fused.serves(np.float32) else dtype
    if dtype is float_type(points):
        return among(points, k)
    codes = Codes.of(points, dtype)
    shortlist = Shortlist(codes, spare(k), np.arange(len(points)))
    offer_each_other(shortlist)
    found = rescored(shortlist, points, k)
    last = np.square(found[2][:, -1]) if points.space.is_distance else 2 - 2 * found[1][:, -1]
    error = codes.error() + 4 * np.finfo(np.float32).eps * (codes.square + last)
    return searched_again(found, points, unpack(shortlist.keys[:, 0])[1] < last + MARGIN * error)


def searched_again(found: Found, points: Points, unsure: np.ndarray) -> Found:
    """The points' lists, with exact ones for those in the mask."""
    if len(rows := np.flatnonzero(unsure)):
        exact = nearest(points.subset(rows), points, found[0].shape[1], rows)
        for whole, part in zip(found, exact, strict=True):
            whole[rows] = part
    return found


def offer_each_other(shortlist: Shortlist) -> None:
    """Compare every query with every other. One product of two tiles serves both.

    Tiles meet as in a round-robin tournament, so that no two threads touch one list at the same time.
    """
    codes, ids = shortlist.queries, np.arange(n := len(shortlist.queries), dtype=np.int32)
    count = 2 * max(-(-n // (2 * SIDE)), 1)
    if fused.serves(codes.dtype):  # whose rounding does not depend on the tiles
        count = min(count, 2 * threads() * (n // (8 * SIDE * threads()) + 1))
    tiles = [slice(n * at // count, n * (at + 1) // count) for at in range(count)]

    def within(at: int, _: int) -> None:
        end = tiles[at].stop
        for start in range(tiles[at].start, end, SIDE // 4):
            strip = slice(start, min(start + SIDE // 4, end))
            shortlist.offer(Cells.one(strip, strip), codes, ids)
            shortlist.offer(Cells.one(slice(strip.stop, end), strip), codes, ids, mirror=shortlist)

    def between(turn: int, at: int, _: int) -> None:
        a, b = (turn + at) % (count - 1), (turn - at) % (count - 1) if at else count - 1
        shortlist.offer(Cells.one(tiles[a], tiles[b]), codes, ids, mirror=shortlist)

    with progress.step("Finding neighbours" if n > CHUNK // 2 else None, count - 1) as advance:
        map_blocks(within, count, 1)
        for turn in range(count - 1):
            map_blocks(partial(between, turn), count // 2, 1)
            advance(1)


def rescored(shortlist: Shortlist, points: Points, k: int) -> Found:
    """`rescore` for points among themselves, in an order that keeps neighbours in the cache."""
    closest = shortlist.best_first()[:, :4].astype(np.int32).clip(0)
    order = nearby_order(np.arange(len(points) + 1) * closest.shape[1], closest.ravel())
    return rescore(points, points, shortlist.candidates(), k, order)


def offer_all(shortlist: Shortlist, base: Codes, ids: np.ndarray) -> None:
    """Compare every query with all of `base`. Threads divide whichever are more."""
    queries, points = slice(0, len(shortlist.queries)), slice(0, len(base))
    if len(base) > 16 * queries.stop:
        size = even_block_size(len(base), 1 << 13)
        map_blocks(
            lambda a, b: shortlist.offer(Cells.one(queries, slice(a, b)), base, ids, True), len(base), size
        )
    else:
        size = even_block_size(queries.stop, 1 << 9)
        map_blocks(
            lambda a, b: shortlist.offer(Cells.one(slice(a, b), points), base, ids), queries.stop, size
        )
