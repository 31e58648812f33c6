"""The partitioned engine: k-means cells, and one matrix product of each cell with its visitors.

Exact answers for a sample set how far points probe, so recall holds on any data; where cells do not
help, as on data without clusters, every pair is rated. The points come in random order.
"""

import threading
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from .. import progress
from ..parallel import map_blocks
from ..points import Points
from . import cells
from .cells import Groups
from .codes import Codes, fast_type, float_type
from .exact import nearest, offer_all
from .shortlist import Found, Shortlist, rescore, spare

RECALL = 0.975  # on the sample; three standard errors above the promised 0.95
SAMPLE = 768
CELL_SIZE = 96
CHEAP_PAIRS = 1500  # per point: this many cost less than the other steps, so probe that far anyway
BATCHES = (0.04, 0.04, 0.06, 0.08, 0.1, 0.14)  # shares of the points in each round of mini-batch k-means
WAVE = 1 << 25  # (point, cell) pairs held at a time


@dataclass(frozen=True, eq=False)
class Plan:
    """Where each point lives and how far it probes."""

    centres: Codes
    homes: np.ndarray  # (n,) each point's cell
    reach: float  # see `cells.probe`; infinite where every pair is rated
    probes: float  # cells per point, on average


class Backend(Protocol):
    """The steps that read every point: in this process, or on Dask's workers."""

    def encode(self, dtype: type) -> None: ...

    def shortlist(self, queries: Codes, size: int, own: np.ndarray) -> np.ndarray:
        """Each query's best keys among all points, as `Shortlist` holds them."""

    def assign(self, centres: Codes, start: int, stop: int) -> np.ndarray:
        """The nearest cell of the points in a range."""

    def scan(self, plan: Plan, k: int) -> Found: ...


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

    def assign(self, centres: Codes, start: int, stop: int) -> np.ndarray:
        return cells.assign(self.codes[start:stop], centres)

    def scan(self, plan: Plan, k: int) -> Found:
        n, codes = len(self.codes), self.codes
        everyone = np.arange(n, dtype=np.int32)
        members = Groups.of(plan.homes, everyone, len(plan.centres))
        shortlist = Shortlist(codes, spare(k), everyone)
        if np.isinf(plan.reach):
            offer_all(shortlist, codes, everyone, "Finding neighbours")
        else:
            visit(shortlist, codes, members, members)
            wave = int(WAVE / plan.probes)
            for start in range(0, n, wave):
                with progress.step("Choosing cells"):
                    who, where = cells.probe(codes[start : start + wave], plan.centres, plan.reach)
                away = where != plan.homes[who + start]
                visit(shortlist, codes, members, Groups.of(where[away], who[away] + start, len(members)))
        candidates = shortlist.candidates()
        del shortlist, codes, self.codes
        return rescore(self.points, self.points, candidates, k, members.members)


def visit(shortlist: Shortlist, base: Codes, members: Groups, visitors: Groups) -> None:
    """Rate each cell's members for its visitors. Own cells go first, which rejects most later pairs."""
    lock = None if visitors is members else threading.Lock()

    def block(a: int, b: int) -> None:
        for cell in range(a, b):
            inside, asking = members[cell], visitors[cell]
            if len(inside) and len(asking):
                shortlist.offer(asking, base[inside], inside, lock)

    map_blocks(block, len(members), 16, "Finding neighbours")


def search(points: Points, k: int, seed: int, backend: Backend | None = None) -> Found:
    """Each point's k nearest others, at a recall of at least 0.95."""
    backend = backend or Local(points)
    with progress.step("Building cells"):
        plan = _plan(points, k, np.random.default_rng(seed), backend)
    found = backend.scan(plan, k)
    short = np.flatnonzero(found[0][:, -1] < 0)
    if len(short):
        for whole, part in zip(found, nearest(points.subset(short), points, k, short), strict=True):
            whole[short] = part
    return found


def _plan(points: Points, k: int, rng: np.random.Generator, backend: Backend) -> Plan:
    n = len(points)
    sample = rng.choice(n, min(n, SAMPLE), replace=False)
    dtype, truth = _sample_answers(points, sample, k, backend)

    centres = points[rng.choice(n, max(n // max(CELL_SIZE, k), 1), replace=False)]
    edges = (np.cumsum((0, *BATCHES)) * n).astype(int).tolist()
    for start, stop in [*pairwise(edges), (0, n)]:
        homes = backend.assign(Codes.of(centres, dtype), start, stop)
        centres = cells.move(centres, points.subset(slice(start, stop)), homes, inertia=1)
    coded = Codes.of(centres, dtype)
    if len(centres) < 8:
        return Plan(coded, homes, np.inf, len(centres))

    far = cells.distances(Codes.of(points.subset(sample), dtype), coded)
    far /= np.partition(far, 1, axis=1)[:, 1:2]
    far[np.arange(len(sample)), homes[sample]] = 0
    sizes = np.bincount(homes, minlength=len(centres))
    needed = np.quantile(np.take_along_axis(far, homes[truth], 1), RECALL, method="higher")
    few = far[:128].ravel()
    place = min(int(len(few) * max(CHEAP_PAIRS, 8 * k) / n), len(few) - 1)
    reach = 1.0001 * float(max(needed, np.partition(few, place)[place], 1))
    probed = far <= reach
    pairs = probed.mean(0) @ sizes
    return Plan(coded, homes, reach if pairs < 0.4 * n else np.inf, probed.sum(1).mean())


def _sample_answers(points: Points, sample: np.ndarray, k: int, backend: Backend) -> tuple[type, np.ndarray]:
    """The fastest precision that ranks this data correctly, and the sample's true neighbours."""
    asking = points.subset(sample)
    for dtype in dict.fromkeys([fast_type(points), float_type(points), np.float64]):
        backend.encode(dtype)
        keys = np.sort(backend.shortlist(Codes.of(asking, dtype), 2 * spare(k), sample), axis=1)
        ranked = keys.astype(np.int32)
        truth = rescore(asking, points, ranked, k)[0]
        if (truth[:, :, None] == ranked[:, None, spare(k) :]).any(2).mean() < 0.005:
            break
    return dtype, truth
