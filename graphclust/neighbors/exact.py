"""The exact engine: blocked matrix products with a fused top-k."""

import numpy as np

from .. import progress
from ..parallel import map_blocks
from ..points import Points
from .codes import Codes, float_type
from .shortlist import Found, Shortlist, rescore, spare

TILE = 1 << 11  # base points in one product; with fewer, threads queue for the interpreter
CHUNK = 1 << 16  # base points held as codes at a time


def nearest(queries: Points, base: Points, k: int, own: np.ndarray | None = None) -> Found:
    """Each query's k nearest in `base`, best first: indices (-1 past the end), weights and values.

    `own` (queries,) is a base index for each query to skip: its own, or -1.
    """
    shortlist = Shortlist(Codes.of(queries, float_type(base)), spare(k), own)
    with progress.step("Finding neighbours" if len(base) > CHUNK else None, len(base)) as advance:
        for start in range(0, len(base), CHUNK):
            chunk = Codes.of(base.subset(slice(start, start + CHUNK)), float_type(base))
            offer_all(shortlist, chunk, np.arange(start, start + len(chunk), dtype=np.int32))
            advance(len(chunk))
    return rescore(queries, base, shortlist.candidates(), k)


def offer_all(shortlist: Shortlist, base: Codes, ids: np.ndarray, title: str | None = None) -> None:
    """Rate all of `base` for every query."""

    def block(a: int, b: int) -> None:
        asking = np.arange(a, b, dtype=np.int32)
        for start in range(0, len(base), TILE):
            shortlist.offer(asking, base[start : start + TILE], ids[start : start + TILE])

    map_blocks(block, len(shortlist.queries), 256, title)
