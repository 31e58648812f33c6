"""Which cells a point searches: a rule, fitted to exact answers for a sample.

A point's *span* is its squared distance to the cell with which its nearest cells first hold enough points.
It probes the cells within a multiple of that. A point deep in a large group thus probes little but its
home, and a stranger probes widely.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..parallel import map_blocks
from .cells import Centres
from .codes import Codes, products
from .shortlist import unpack

PROMISED = 0.95  # recall; the sample must show more, by three standard errors and by 15 points' worth
FEW = 8  # cells to look up for each point
CHEAP_PAIRS = 650  # per point: this many cost less than the other steps, so probe that far anyway
STRAYS = 0.1  # the share of the points, those farthest from any centre, that rate every centre
# Tried in turn: recall to spare for what look-ups miss, and the share of widest spans that rate every centre.
EFFORTS = ((0.001, 0.0), (0.002, 0.12), (0.004, 0.2), (0.008, 0.3), (0.008, 1.0))
Probes = tuple[np.ndarray, np.ndarray, np.ndarray]  # each point's home; then points, and other cells to probe


@dataclass(frozen=True, eq=False)
class Plan:
    """The cells, and how far points probe them."""

    centres: Centres
    sizes: np.ndarray  # (cells,) points, as look-ups place them
    enough: float  # points; see *span* above
    reach: float = np.inf  # the multiple of the span; infinite where every pair is rated
    most: int = FEW  # cells that one point may probe
    trusted_home: float = np.inf  # a look-up is not believed past this distance to the nearest cell,
    trusted_span: float = np.inf  # nor past this span
    probes: float = 1.0  # cells per point, on average

    def probe(self, points: Codes, looked: np.ndarray) -> Probes:
        """`looked` is `centres.look_up(points, FEW)`. Where that may have missed a cell, all are rated."""
        homes, bounds = looked[:, 0].astype(np.int32), np.empty(len(points), np.float32)

        def within(rows: np.ndarray, cells: np.ndarray, far: np.ndarray, span: np.ndarray) -> np.ndarray:
            homes[rows] = np.where(cells[:, 0] < 0, homes[rows], cells[:, 0])  # rounding can empty a list
            wanted = far[:, 1:] <= self.reach * span[:, None]
            wanted[:, :2] = True  # a large group's other cells may lie past the bound
            at, rank = np.nonzero(wanted & (cells[:, 1:] >= 0))
            return np.array([rows[at], cells[at, rank + 1]], np.int32)

        def believed(a: int, b: int) -> np.ndarray:
            cells, far, span = self._spans(looked[a:b])
            sure = (far[:, 0] <= self.trusted_home) & (span <= self.trusted_span)
            sure &= far[:, -1] > self.reach * span
            bounds[a:b] = np.where(sure, -1, 1.0001 * self.reach * span + 1e-6 * points.square[a:b])
            return within(a + np.flatnonzero(sure), cells[sure], far[sure], span[sure])

        def rated(a: int, b: int) -> np.ndarray:
            rows = doubted[a:b]
            keys = self.centres.rate(points[rows], self.most, bounds[rows]).keys
            return within(rows, *self._spans(np.sort(keys)))

        pairs = [np.empty((2, 0), np.int32), *map_blocks(believed, len(points), 1 << 14)]
        doubted = np.flatnonzero(bounds >= 0)
        who, where = np.hstack(pairs + map_blocks(rated, len(doubted), 256, "Choosing cells"))
        return homes, who, where

    def _spans(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sorted keys as cells and squared distances, and each span: infinite if the cells hold too few."""
        cells, far = unpack(keys)
        first = cells[:, : 4 * FEW]
        enough = np.where(first < 0, 0, self.sizes[first]).cumsum(1) >= self.enough
        enough[:, -1] |= first.shape[1] == 4 * FEW
        return cells, far, np.where(enough[:, -1], far[np.arange(len(far)), enough.argmax(1)], np.inf)


def fit(centres: Centres, sizes: np.ndarray, sample: Codes, others: Codes, truth: np.ndarray) -> Plan:
    """The cheapest plan that keeps the promise. `truth` (sample, k) are rows of `others`."""
    k = truth.shape[1]
    whole = Plan(centres, sizes, 1.4 * k)
    if len(centres) <= 4 * FEW:
        return whole
    _, _, span = whole._spans(np.sort(centres.rate(sample, 4 * FEW).keys))
    homes = centres.rate(others, 1).candidates()[truth, 0]
    ratios, filled, ranks = _rankings(sample, centres.codes, sizes, homes)
    ratios /= np.maximum(span, 1e-30)[:, None]
    ratios[:, 0] = 0
    needed = np.take_along_axis(ratios, np.minimum(ranks, ratios.shape[1] - 1), 1)
    spread = (needed <= np.quantile(needed, 0.97, method="higher")).mean(1).std()
    target = min(PROMISED + max(3 * spread / len(sample) ** 0.5, 15 / len(sample)), 0.98)
    cheap = max(CHEAP_PAIRS, 4 * k) / sizes.mean() / ratios.shape[1]
    cheap = np.quantile(ratios, min(cheap, 1), method="lower")

    def reaching(recall: float) -> Plan:
        """Of the limits on a point's probes, the one that gives this recall with the fewest pairs."""
        best, fewest = whole, 0.4 * sizes.sum()
        for most in np.unique(np.minimum(4 * FEW << np.arange(10), ratios.shape[1])).tolist():
            least = np.quantile(np.where(ranks < most, needed, np.inf), recall, method="higher")
            reach = 1.0001 * float(max(least, cheap, 1))
            counts = (ratios[:, :most] <= reach).sum(1)
            pairs = filled[np.arange(len(counts)), counts - 1].mean()
            if np.isfinite(reach) and (pairs < 0.95 * fewest or least <= cheap):
                used = max(int(counts.max()), 4 * FEW)
                best, fewest = replace(whole, reach=reach, most=used, probes=counts.mean() + 2), pairs
        return best if fewest < 0.4 * sizes.sum() else whole

    if centres.lists is None:
        return reaching(target + 0.005)
    looked, theirs = centres.look_up(sample, FEW), centres.look_up(others, FEW)
    _, far, spans = whole._spans(looked)
    farthest = np.quantile(far[:, 0], 1 - STRAYS)
    for margin, share in EFFORTS:
        if (plan := reaching(target + margin)) is whole:
            break
        widest = np.quantile(spans, 1 - share, method="lower") if share < 1 else -1
        plan = replace(plan, trusted_home=farthest, trusted_span=widest)
        homes, who, where = plan.probe(sample, looked)
        probed = np.concatenate([who, np.arange(len(sample))]) << 32 | np.concatenate([where, homes])
        wanted = np.arange(len(sample))[:, None] << 32 | plan.probe(others, theirs)[0][truth]
        if np.isin(wanted, probed).mean() >= target:
            break
    return plan


def _rankings(points: Codes, centres: Codes, sizes: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    """Per point: the squared distances of its nearest cells, the points so far, and the ranks of `wanted`.

    A wanted cell that is not among them has the rank past the last.
    """
    width = min(len(centres), max(2048, len(centres) // 5))

    def block(a: int, b: int) -> tuple[np.ndarray, ...]:
        dots = products(points.rows[a:b], centres.rows) * centres.scale * points.scale[a:b, None]
        far = np.maximum(points.square[a:b, None] + centres.square - 2 * dots, 0).astype(np.float32)
        keys = far.view(np.int32).astype(np.int64) << 32 | np.arange(len(centres))
        nearest = np.sort(np.partition(keys, width - 1)[:, :width])
        ranks = np.array(list(map(np.searchsorted, nearest, np.take_along_axis(keys, wanted[a:b], 1))))
        cells, far = unpack(nearest)
        return far, sizes[cells].cumsum(1, np.int32), ranks

    return [np.concatenate(parts) for parts in zip(*map_blocks(block, len(points), 16), strict=True)]
