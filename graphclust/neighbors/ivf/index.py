"""Building and searching the IVF index: k-means cells, and one matrix product of each cell with its queries.

Exact neighbours of a sample decide how large the cells are and how many a point probes, so the recall holds
on any data. Where cells do not help, as on data without clusters, the search is exhaustive, or bounded.
"""

from functools import lru_cache
from typing import Protocol

import numpy as np

from ... import progress
from ...core.points import Points
from ..codes import Codes, fast_type, float_type
from ..exact import offer_all, offer_each_other, searched_again
from ..shortlist import Found, Shortlist, rescore, spare
from . import kmeans, probing
from .cells import InvertedLists, Quantizer, scan_cells, sizes
from .probing import ProbePlan

SAMPLE = 768  # points; more for millions, where a narrower margin of error saves many probes
CELL_SIZE, LARGEST_CELL = 64, 1024
MANY = 1 << 16  # points from which larger cells save more than it costs to find out
# (point, cell) pairs held at a time: in all, or for each point if that is more
BATCH_PROBES, PROBES_PER_POINT = 1 << 25, 40


class Backend(Protocol):
    """The steps that read every point: in this process, or on Dask's workers."""

    def encode(self, dtype: type) -> None: ...

    def shortlist(self, queries: Codes, size: int, own: np.ndarray) -> np.ndarray:
        """Each query's best keys among all points, as `Shortlist` holds them."""

    def assign(self, centroids: Quantizer, start: int, stop: int) -> np.ndarray:
        """The key of the nearest centroid for each point in a range."""

    def look_up(self, centroids: Quantizer) -> np.ndarray:
        """Keep every point's nearest cells for `scan`, and return the cells' sizes."""

    def scan(self, plan: ProbePlan, k: int) -> Found: ...


class Local:
    """The backend that holds the codes of all points in this process."""

    def __init__(self, points: Points) -> None:
        self.points = points

    def encode(self, dtype: type) -> None:
        self.codes = Codes.of(self.points, dtype)

    def shortlist(self, queries: Codes, size: int, own: np.ndarray) -> np.ndarray:
        shortlist = Shortlist(queries, size, own)
        offer_all(shortlist, self.codes, np.arange(len(self.codes), dtype=np.int32))
        return shortlist.keys

    def assign(self, centroids: Quantizer, start: int, stop: int) -> np.ndarray:
        return centroids.look_up(self.codes[start:stop], 1)[:, 0]

    def look_up(self, centroids: Quantizer) -> np.ndarray:
        self.lookups = centroids.look_up(self.codes, probing.LOOKUP_CELLS)
        return sizes(self.lookups, len(centroids))

    def scan(self, plan: ProbePlan, k: int) -> Found:
        order = everyone = np.arange(len(self.codes), dtype=np.int32)
        shortlist = Shortlist(self.codes, spare(k), everyone)
        if np.isinf(plan.radius_factor):
            offer_each_other(shortlist)
        else:
            order = self._scan_cells(shortlist, plan)
        candidates = shortlist.candidates()
        del shortlist, self.codes, self.lookups
        return rescore(self.points, self.points, candidates, k, order)

    def _scan_cells(self, shortlist: Shortlist, plan: ProbePlan) -> np.ndarray:
        """Scan each point's own cell first, which rejects most later pairs. Returns the points by cell."""
        codes, batch = self.codes, int(max(BATCH_PROBES, PROBES_PER_POINT * len(self.codes)) / plan.probes)
        probe = lru_cache(1)(lambda at: plan.probe(codes[at : at + batch], self.lookups[at : at + batch]))
        starts = range(0, len(codes), batch)
        homes = probe(0)[0] if len(starts) == 1 else plan.homes(codes, self.lookups)
        members = InvertedLists.of(homes, np.arange(len(codes), dtype=np.int32), len(plan.centroids))
        scan_cells(shortlist, codes, members, members)
        for start in reversed(starts):
            _, query_ids, probed = probe(start)
            scan_cells(shortlist, codes, members, InvertedLists.of(probed, query_ids + start, len(members)))
        return members.members


def search(points: Points, k: int, seed: int, bounded: bool = False, backend: Backend | None = None) -> Found:
    """Each point's k nearest others, at a recall of 0.95 or more unless `bounded` cuts the search short."""
    backend = backend or Local(points)
    with progress.step("Building cells"):
        plan = _plan(points, k, np.random.default_rng(seed), backend)
    plan = plan.bounded() if bounded else plan
    found = backend.scan(plan, k)
    return searched_again(found, points, found[0][:, -1] < 0)


def _plan(points: Points, k: int, rng: np.random.Generator, backend: Backend) -> ProbePlan:
    n = len(points)
    sample = rng.choice(n, min(n, int(np.clip(n // 1500, SAMPLE, 3 * SAMPLE))), replace=False)
    dtype, truth = _sample_answers(points, sample, k, backend)
    size = _cell_size(points, sample[: SAMPLE // 8], dtype, backend)
    centroids = kmeans.fit(points, max(size, k), dtype, backend.assign)
    others, places = np.unique(truth, return_inverse=True)
    query, found = (Codes.of(points.subset(rows), dtype) for rows in (sample, others))
    return probing.fit(centroids, backend.look_up(centroids), query, found, places.reshape(truth.shape))


def _cell_size(points: Points, sample: np.ndarray, dtype: type, backend: Backend) -> int:
    """Small where neighbours share most of their lists, as in tight groups.

    The fewer they share, the more cells hold a point's neighbours, and large cells scan faster.
    """

    def listed(rows: np.ndarray) -> np.ndarray:
        return np.sort(backend.shortlist(Codes.of(points.subset(rows), dtype), 32, rows)).astype(np.int32)

    if len(points) < MANY:
        return CELL_SIZE
    own, largest = listed(sample), min(len(points) // 200, LARGEST_CELL)
    shared = (own[:, :, None] == listed(own[:, 4])[:, None]).any(2).mean()
    return int(np.clip(CELL_SIZE * (0.5 / max(shared, 0.01)) ** 2, CELL_SIZE, largest))


def _sample_answers(points: Points, sample: np.ndarray, k: int, backend: Backend) -> tuple[type, np.ndarray]:
    """The fastest precision that ranks this data correctly, and the sample's true neighbours."""
    query = points.subset(sample)
    for dtype in dict.fromkeys([fast_type(points), float_type(points), np.float64]):
        backend.encode(dtype)
        keys = np.sort(backend.shortlist(Codes.of(query, dtype), 2 * spare(k), sample), axis=1)
        ranked = keys.astype(np.int32)
        truth = rescore(query, points, ranked, k)[0]
        if (truth[:, :, None] == ranked[:, None, spare(k) :]).any(2).mean() < 0.005:
            break
    return dtype, truth
