"""Which cells a point probes: a rule fitted to the exact neighbours of a sample.

A point's *home* is its nearest cell. Its *radius* is the squared distance within which its nearest cells
hold `min_points` points, and it probes the cells within `radius_factor` times that. So a point deep in a
large cluster probes little but its home, and an outlier probes widely.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...parallel import map_blocks
from ..codes import Codes
from ..shortlist import unpack
from .cells import Quantizer

RECALL = 0.95  # the sample must show more, by three standard errors and by 15 points' worth
LOOKUP_CELLS = 8  # cells to look up for each point
CHEAP_PAIRS = 650  # per point: this many cost less than the other steps, so probe that far anyway
PROBE_BYTES = 23_000  # choosing and visiting a cell costs about as much as comparing so many bytes of codes
MOST_PAIRS = 100_000  # per point, in a bounded search
OUTLIERS = 0.1  # the share of the points, those farthest from any centroid, compared with all centroids
# Tried in turn: extra recall for what look-ups miss, and the share of widest radii that use no look-up.
FALLBACKS = ((0.001, 0.0), (0.002, 0.12), (0.004, 0.2), (0.008, 0.3), (0.008, 1.0))
Probes = tuple[np.ndarray, np.ndarray, np.ndarray]  # each point's home; then (point, cell) pairs to probe


@dataclass(frozen=True, eq=False)
class ProbePlan:
    """The cells, and how far points probe them."""

    centroids: Quantizer
    sizes: np.ndarray  # (cells,) points, as look-ups place them
    min_points: float
    radius_factor: float = np.inf  # infinite for an exhaustive search
    max_probes: int = LOOKUP_CELLS  # cells that one point may probe
    max_home_distance: float = np.inf  # a look-up is unreliable past this distance to the home,
    max_radius: float = np.inf  # or past this radius
    probes: float = 1.0  # cells per point, on average

    def bounded(self) -> "ProbePlan":
        """This plan or, if it costs more than MOST_PAIRS a point do, one of the nearest cells only."""
        cell = float(np.square(self.sizes, dtype=float).sum() / self.sizes.sum())  # of the average point
        everyone, probes = self.sizes.sum() / 2, max(int(MOST_PAIRS / cell), 3)
        if np.isinf(self.radius_factor) and everyone <= MOST_PAIRS + _probe_pairs(self.centroids) * probes:
            return self
        if np.isfinite(self.radius_factor) and self.probes <= probes:
            return self
        factor = min(self.radius_factor, 1e3)
        return replace(self, radius_factor=factor, max_probes=probes, probes=probes, max_radius=-1)

    def homes(self, points: Codes, lookups: np.ndarray) -> np.ndarray:
        """Those of `probe`, for far less where points probe widely."""
        return replace(self, max_probes=min(self.max_probes, 4 * LOOKUP_CELLS)).probe(points, lookups)[0]

    def probe(self, points: Codes, lookups: np.ndarray) -> Probes:
        """`lookups` come from `Quantizer.look_up`. Where one may have missed a cell, all are compared."""
        homes, bounds = lookups[:, 0].astype(np.int32), np.empty(len(points), np.float32)

        def within(
            rows: np.ndarray, cells: np.ndarray, squares: np.ndarray, radius: np.ndarray
        ) -> np.ndarray:
            homes[rows] = np.where(cells[:, 0] < 0, homes[rows], cells[:, 0])  # rounding can empty a list
            wanted = squares[:, 1:] <= self.radius_factor * radius[:, None]
            wanted[:, :2] = True  # a large group's other cells may lie past the bound
            at, rank = np.nonzero(wanted & (cells[:, 1:] >= 0))
            return np.array([rows[at], cells[at, rank + 1]], np.int32)

        def from_lookup(a: int, b: int) -> np.ndarray:
            cells, squares, radius = self._radii(lookups[a:b])
            reliable = (squares[:, 0] <= self.max_home_distance) & (radius <= self.max_radius)
            reliable &= squares[:, -1] > self.radius_factor * radius
            bounds[a:b] = np.where(
                reliable, -1, 1.0001 * self.radius_factor * radius + 1e-6 * points.square[a:b]
            )
            return within(a + np.flatnonzero(reliable), cells[reliable], squares[reliable], radius[reliable])

        def from_full_search(a: int, b: int) -> np.ndarray:
            rows = uncertain[a:b]
            keys = self.centroids.search(points[rows], self.max_probes, bounds[rows])
            return within(rows, *self._radii(keys))

        pairs = [np.empty((2, 0), np.int32), *map_blocks(from_lookup, len(points), 1 << 14)]
        uncertain = np.flatnonzero(bounds >= 0)
        query_ids, probed = np.hstack(
            pairs + map_blocks(from_full_search, len(uncertain), 512, "Choosing cells")
        )
        return homes, query_ids, probed

    def _radii(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sorted keys as cells and squared distances, and each radius: infinite if the cells hold too few."""
        cells, squares = unpack(keys)
        first = cells[:, : 4 * LOOKUP_CELLS]
        enough = np.where(first < 0, 0, self.sizes[first]).cumsum(1) >= self.min_points
        enough[:, -1] |= first.shape[1] == 4 * LOOKUP_CELLS
        return (
            cells,
            squares,
            np.where(enough[:, -1], squares[np.arange(len(squares)), enough.argmax(1)], np.inf),
        )


def fit(
    centroids: Quantizer, sizes: np.ndarray, sample: Codes, others: Codes, truth: np.ndarray
) -> ProbePlan:
    """The cheapest plan that reaches RECALL. `truth` (sample, k) are rows of `others`."""
    k = truth.shape[1]
    exhaustive = ProbePlan(centroids, sizes, 1.4 * k)
    if len(centroids) <= 4 * LOOKUP_CELLS:
        return exhaustive
    _, _, radius = exhaustive._radii(centroids.search(sample, 4 * LOOKUP_CELLS))
    homes = unpack(centroids.search(others, 1))[0][truth, 0]
    ratios, filled, ranks = _rankings(sample, centroids.codes, sizes, homes)
    ratios /= np.maximum(radius, 1e-30)[:, None]
    ratios[:, 0] = 0
    needed = np.take_along_axis(ratios, np.minimum(ranks, ratios.shape[1] - 1), 1)
    spread = (needed <= np.quantile(needed, 0.97, method="higher")).mean(1).std()
    target = min(RECALL + max(3 * spread / len(sample) ** 0.5, 15 / len(sample)), 0.98)
    cheap = max(CHEAP_PAIRS, 4 * k) / sizes.mean() / ratios.shape[1]
    cheap = np.quantile(ratios, min(cheap, 1), method="lower")

    def plan_for(recall: float) -> ProbePlan:
        """Of the limits on a point's probes, the one that gives this recall with the fewest pairs."""
        best, fewest = exhaustive, 0.5 * sizes.sum()
        for max_probes in np.unique(np.minimum(4 * LOOKUP_CELLS << np.arange(10), ratios.shape[1])).tolist():
            least = np.quantile(np.where(ranks < max_probes, needed, np.inf), recall, method="higher")
            radius_factor = 1.0001 * float(max(least, cheap, 1))
            counts = (ratios[:, :max_probes] <= radius_factor).sum(1)
            pairs = (
                filled[np.arange(len(counts)), counts - 1].mean() + _probe_pairs(centroids) * counts.mean()
            )
            if np.isfinite(radius_factor) and (pairs < 0.95 * fewest or least <= cheap):
                used = max(int(counts.max()), 4 * LOOKUP_CELLS)
                best, fewest = (
                    replace(
                        exhaustive, radius_factor=radius_factor, max_probes=used, probes=counts.mean() + 2
                    ),
                    pairs,
                )
        return best if fewest < 0.5 * sizes.sum() else exhaustive

    if centroids.lists is None:
        return plan_for(target + 0.005)
    lookups, theirs = centroids.look_up(sample, LOOKUP_CELLS), centroids.look_up(others, LOOKUP_CELLS)
    _, squares, radii = exhaustive._radii(lookups)
    farthest = np.quantile(squares[:, 0], 1 - OUTLIERS)
    for margin, share in FALLBACKS:
        if (plan := plan_for(target + margin)) is exhaustive:
            break
        widest = np.quantile(radii, 1 - share, method="lower") if share < 1 else -1
        plan = replace(plan, max_home_distance=farthest, max_radius=widest)
        homes, query_ids, probed = plan.probe(sample, lookups)
        probed = np.concatenate([query_ids, np.arange(len(sample))]) << 32 | np.concatenate([probed, homes])
        wanted = np.arange(len(sample))[:, None] << 32 | plan.homes(others, theirs)[truth]
        if np.isin(wanted, probed).mean() >= target:
            break
    return plan


def _probe_pairs(centroids: Quantizer) -> float:
    """The cost of a probe, in pairs."""
    return PROBE_BYTES / np.clip(centroids.codes.rows[:1].nbytes, 256, 1024)


def _rankings(points: Codes, centroids: Codes, sizes: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
    """Per point: the squared distances of its nearest cells, the points so far, and the ranks of `wanted`.

    A wanted cell that is not among them has the rank past the last.
    """
    width = min(len(centroids), max(2048, len(centroids) // 5))

    left, right = (codes.rows.astype(codes.scale.dtype, copy=False) for codes in (points, centroids))

    def block(a: int, b: int) -> tuple[np.ndarray, ...]:
        dots = left[a:b] @ right.T * centroids.scale * points.scale[a:b, None]
        squares = np.maximum(points.square[a:b, None] + centroids.square - 2 * dots, 0).astype(np.float32)
        keys = squares.view(np.int32).astype(np.int64) << 32 | np.arange(len(centroids))
        nearest = np.sort(np.partition(keys, width - 1)[:, :width])
        ranks = np.array(list(map(np.searchsorted, nearest, np.take_along_axis(keys, wanted[a:b], 1))))
        cells, squares = unpack(nearest)
        return squares, sizes[cells].cumsum(1, np.int32), ranks

    return [np.concatenate(parts) for parts in zip(*map_blocks(block, len(points), 16), strict=True)]
