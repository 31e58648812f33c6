"""Near-copies: items far closer to each other than to anything else, such as bursts and repeated records."""

import numpy as np

from graphclust.kernels import components
from graphclust.parallel import map_blocks

from ..lists import K, Lists
from ..merging.clusters import compact

WIDEST = np.log(0.5)  # the log distance of near-copies at most, where 0 is that of two random items
SMALLEST_GAP = np.log(1.25)
SURPRISE = 7.0  # a gap counts if evenly spread points would leave it with a probability of exp(-SURPRISE)
PLATEAU = np.log(1.5)  # the scale of near-copies ends where no more appear within this factor
# A list that is this short throughout holds only copies, except in few dimensions, where all lists are short.
FULL, HIGH_DIMENSION = np.log(0.3), 12


def near_copies(lists: Lists) -> np.ndarray:
    """Labels that join two nodes where each lists the other before a significant gap in its distances."""
    return _joined(lists, _radii(lists))


def bursts(lists: Lists) -> tuple[np.ndarray, np.ndarray]:
    """The near-copies, and the same with every other pair joined that is as close as they typically are."""
    radii = _radii(lists)
    copies = _joined(lists, radii)
    found = radii[np.bincount(copies)[copies] > 1]
    return copies, _joined(lists, np.maximum(radii, np.median(found) + 0.1)) if len(found) else copies


def intrinsic_dimension(lists: Lists) -> float:
    """Levina and Bickel's estimate from the steps between neighbours' log distances, by their median."""
    far = lists.far[:: len(lists) // 2048 + 1]
    steps = np.diff(far, axis=1) * np.arange(1, K)
    return float(np.log(2) / np.median(steps[steps > 0])) if (steps > 0).any() else 1.0


def _radii(lists: Lists) -> np.ndarray:
    """Each node's log distance to its farthest near-copy, or -inf."""
    dimension, close = intrinsic_dimension(lists), np.flatnonzero(lists.far[:, 0] < WIDEST)
    full = (lists.far[:, -1] < FULL) & (dimension >= HIGH_DIMENSION)  # the gap lies beyond the list
    needed = np.maximum(SURPRISE / dimension / np.sqrt(np.arange(1, K + 1)), SMALLEST_GAP)

    def before_gaps(a: int, b: int) -> tuple[np.ndarray, np.ndarray]:
        far, closed = lists.far[close[a:b]], full[close[a:b]]
        closed[closed] = full[lists.near[close[a:b][closed]]].all(1)
        gaps = np.diff(far, axis=1, append=np.where(closed, np.float32(0), -np.inf)[:, None])
        rows, ranks = np.nonzero((gaps > needed) & (far < WIDEST))
        return a + rows, far[rows, ranks]

    rows, found = map(np.concatenate, zip(*map_blocks(before_gaps, len(close) + 1, 1 << 12), strict=True))
    radii = np.full(len(lists), -np.inf, np.float32)
    ladder = np.sort(found)
    below, soon = np.arange(1, len(ladder) + 1), np.searchsorted(ladder, ladder + PLATEAU)
    ends = np.flatnonzero((below >= 0.02 * len(lists)) & (soon <= 1.05 * below))
    kept = found <= (ladder[ends[0]] + PLATEAU if len(ends) else WIDEST)
    np.maximum.at(radii, close[rows[kept]], found[kept])
    return radii


def _joined(lists: Lists, radii: np.ndarray) -> np.ndarray:
    close = np.flatnonzero(lists.far[:, 0] <= radii)
    near = lists.near[close]
    rows, ranks = np.nonzero(lists.far[close] <= np.minimum(radii[close, None], radii[near] + 1e-4))
    return compact(components(len(lists), close[rows], near[rows, ranks]))
