"""Comparing a few vectors with all the stored ones, in one pass that keeps none of those in memory."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...core.nodes import Nodes
from ...core.points import Points
from ...core.space import Space
from ...neighbors.codes import Codes, fast_type, float_type
from ...neighbors.shortlist import Cells, Found, Shortlist, rescore, spare, unpack
from ...parallel import map_blocks
from ..geometry import Vectors

T = TypeVar("T")
BLOCK = 1 << 12  # stored vectors that a thread takes at a time
ROUNDED_FROM = 1e10  # multiplications from which int8 saves more than the rounding costs
MARGIN = 5  # standard errors of rounding that cannot hide a neighbour


def over(vectors: Vectors, rows: np.ndarray, space: Space, job: Callable[[np.ndarray, Points], T]) -> list[T]:
    """`job` on each block of these rising rows, and its points."""

    def block(a: int, b: int) -> T:
        answer = job(rows[a:b], vectors.runs(rows[a:b], space))
        vectors.release()
        return answer

    return map_blocks(block, len(rows), BLOCK, "Finding neighbours")


def nearest(
    vectors: Vectors,
    nodes: Nodes,
    queries: Points,
    k: int,
    own: np.ndarray | None = None,
    reach: np.ndarray | None = None,
    rounded: bool = True,
) -> tuple[Found, np.ndarray]:
    """The k nearest nodes of each query, but for its `own`; and the rows that a query may come close to.

    Close is within a row's `reach`, a squared distance. That second answer errs towards yes.
    """
    large = rounded and len(queries) * len(nodes.first) * queries.dim > ROUNDED_FROM
    new = Codes.of(queries, fast_type(queries, len(nodes.first)) if large else float_type(queries))
    rounded = new.dtype is np.int8
    shortlist, everyone = Shortlist(new, spare(k) + k * rounded, own), slice(0, len(new))
    slack = 1e-4 if new.dtype is not np.float64 else 1e-12  # of the squared lengths, for the floats' rounding

    def block(rows: np.ndarray, points: Points) -> np.ndarray:
        codes, theirs = Codes.of(points, new.dtype), None
        if reach is not None:
            margin = slack * (codes.square + new.square.max()) + MARGIN * codes.error(new)
            theirs = Shortlist(codes, 1, within=reach[rows] * (1 + 1e-5) + margin)
        shortlist.offer(Cells.one(everyone, slice(0, len(rows))), codes, nodes.of_item[rows], True, theirs)
        return rows[:0] if theirs is None else rows[theirs.candidates()[:, 0] >= 0]

    reached = over(vectors, np.sort(nodes.first), queries.space, block)
    named, places = np.unique(np.append(-1, shortlist.candidates()), return_inverse=True)
    base = vectors.points(nodes.first[named[1:]], queries.space)
    indices, weights, values = rescore(queries, base, places[1:].reshape(shortlist.keys.shape) - 1, k)
    found = named[indices + 1].astype(np.int32), weights, values
    if rounded:
        last = np.square(values[:, -1]) if queries.space.is_distance else 2 - 2 * weights[:, -1]
        unsure = np.flatnonzero(unpack(shortlist.keys[:, 0])[1] < last + MARGIN * new.error())
        if len(unsure):
            skipped = None if own is None else own[unsure]
            exact, _ = nearest(vectors, nodes, queries.subset(unsure), k, skipped, rounded=False)
            for whole, part in zip(found, exact, strict=True):
                whole[unsure] = part
    return found, np.concatenate([nodes.first[:0], *reached])
