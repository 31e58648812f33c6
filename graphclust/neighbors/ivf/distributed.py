"""The IVF index on Dask: workers hold shards, and each group of cells is scanned by one task.

A point travels only to the groups whose cells it probes, so traffic grows in step with the points.
Every task is a pure function of the files, so Dask redoes what a lost worker held.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from operator import getitem
from typing import Any

import numpy as np

from ... import progress
from ...core.errors import GraphclustError, InputError
from ...core.points import Points
from ...core.space import Space
from ...parallel import serial, threads
from ..codes import Codes
from ..exact import offer_all
from ..shortlist import Found, Shortlist, best_of, rescore, spare, unpack
from . import index
from .cells import InvertedLists, Quantizer, scan_cells, sizes
from .probing import LOOKUP_CELLS, ProbePlan

Shard = tuple[int, int, Callable[[], np.ndarray]]  # a range of rows, and how a worker reads it
PART = 100_000  # points in a shard of an array in memory, and in a group of cells
TIMEOUT = 10  # seconds to wait for the scheduler, and for its first worker


def search(
    points: Points, k: int, seed: int, bounded: bool, address: str, shards: Sequence[Shard] = ()
) -> Found:
    """`index.search` on the workers. Without `shards` to read, the vectors are sent to them."""
    with _connect(address) as client:
        return index.search(points, k, seed, bounded, _Workers(client, points, shards))


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker, LocalCluster
    except ImportError as error:
        raise InputError("a scheduler needs the dask extra: pip install '.[dask]'") from error
    with ExitStack() as stack:
        target: Any = address
        if address == "local":
            options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
            quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
            workers = {"n_workers": max(threads(), 2), "threads_per_worker": 1}
            target = stack.enter_context(LocalCluster(**workers, **options, scheduler_kwargs=quiet))
        try:
            client = stack.enter_context(Client(target, timeout=TIMEOUT, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        try:
            client.wait_for_workers(1, timeout=TIMEOUT)
        except TimeoutError as error:
            raise InputError(f"the Dask scheduler at {address} has no workers") from error
        try:
            yield client
        except FileNotFoundError as error:
            raise InputError(f"Dask's workers must see the input at the same path: {error}") from error
        except KilledWorker as error:
            raise GraphclustError(f"Dask's workers keep dying, perhaps short of memory: {error}") from error


@dataclass(frozen=True, eq=False)
class _Part:
    """A shard on a worker."""

    ids: np.ndarray  # rising point numbers
    points: Points
    codes: Codes


@dataclass(frozen=True, eq=False)
class _Parcel:
    """The points of one part that live in or probe one group of cells."""

    ids: np.ndarray
    vectors: np.ndarray
    homes: np.ndarray  # cells, counted from the group's first; outside it for queries
    query_ids: np.ndarray  # probes: a row of this parcel
    probed: np.ndarray  # and a cell


class _Workers:
    def __init__(self, client: Any, points: Points, shards: Sequence[Shard]) -> None:
        self.client, self.points = client, points
        total = len(points.vectors)
        self.size = min(PART, -(-len(points) // (2 * max(len(client.nthreads()), 2))))
        self.shards = shards or [
            (a, min(a + self.size, total), partial(np.asarray, points.vectors[a : a + self.size]))
            for a in range(0, total, self.size)
        ]
        number = np.full(total, -1, np.int32)
        number[points.rows] = np.arange(len(points))
        self.numbers = [number[start:stop] for start, stop, _ in self.shards]
        self.ids = [np.sort(numbers[numbers >= 0]) for numbers in self.numbers]

    def _submit(self, job: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(partial(_serially, job), *arguments, pure=False)

    def _on_parts(self, job: Callable[..., Any], *arguments: Any) -> list[Any]:
        shared = self._submit(partial(tuple, arguments))  # a task, sent once and remade if lost
        return [self._submit(_apply, job, part, shared) for part in self.parts]

    def encode(self, dtype: type) -> None:
        self.parts = [
            self._submit(partial(_load, read, numbers, self.points.space, dtype))
            for (_, _, read), numbers in zip(self.shards, self.numbers, strict=True)
        ]

    def shortlist(self, queries: Codes, size: int, own: np.ndarray) -> np.ndarray:
        keys = np.hstack(self.client.gather(self._on_parts(_shortlist, queries, size, own)))
        return np.sort(keys, axis=1)[:, :size]

    def assign(self, centroids: Quantizer, start: int, stop: int) -> np.ndarray:
        keys = np.empty(stop - start, np.int64)
        for ids, found in self.client.gather(self._on_parts(_assign, centroids, start, stop)):
            keys[ids - start] = found
        return keys

    def look_up(self, centroids: Quantizer) -> np.ndarray:
        self.lookups = self._on_parts(_look_up, centroids)
        counts = [self._submit(partial(sizes, count=len(centroids)), keys) for keys in self.lookups]
        return np.sum(self.client.gather(counts), 0)

    def scan(self, plan: ProbePlan, k: int) -> Found:
        n, space = len(self.points), self.points.space
        filled = np.cumsum(plan.sizes)
        bounds = np.unique([0, *np.searchsorted(filled, np.arange(self.size, n, self.size)), len(filled)])
        shared = self._submit(partial(tuple, [plan, bounds]))
        routes = [self._submit(_route, *pair, shared) for pair in zip(self.parts, self.lookups, strict=True)]
        scans = []
        for group, count in enumerate(np.diff(bounds).tolist()):
            parcels = [self._submit(_pack, *pair, group) for pair in zip(self.parts, routes, strict=True)]
            job = partial(_scan, space, plan.centroids.codes.dtype, count, np.isinf(plan.radius_factor), k)
            scans.append(self._submit(job, *parcels))
        merges = [
            self._submit(partial(_merge, ids, space, k), *(self._submit(getitem, s, part) for s in scans))
            for part, ids in enumerate(self.ids)
        ]
        del routes, scans, parcels
        found = np.empty((n, k), np.int32), np.empty((n, k), np.float32), np.empty((n, k), np.float32)
        with progress.step("Finding neighbours", n) as advance:
            for ids, merge in zip(self.ids, merges, strict=True):
                for whole, piece in zip(found, merge.result(), strict=True):
                    whole[ids] = piece
                advance(len(ids))
        return found


def _serially(job: Callable[..., Any], *arguments: Any) -> Any:
    with serial():
        return job(*arguments)


def _apply(job: Callable[..., Any], part: _Part, arguments: tuple[Any, ...]) -> Any:
    return job(part, *arguments)


def _load(read: Callable[[], np.ndarray], numbers: np.ndarray, space: Space, dtype: type) -> _Part:
    rows = np.argsort(numbers)[(numbers < 0).sum() :]
    points = Points(read(), rows, space)
    return _Part(numbers[rows], points, Codes.of(points, dtype))


def _shortlist(part: _Part, queries: Codes, size: int, own: np.ndarray) -> np.ndarray:
    shortlist = Shortlist(queries, size, own)
    offer_all(shortlist, part.codes, part.ids)
    return shortlist.keys


def _assign(part: _Part, centroids: Quantizer, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    chosen = slice(*np.searchsorted(part.ids, [start, stop]))
    return part.ids[chosen], centroids.look_up(part.codes[chosen], 1)[:, 0]


def _look_up(part: _Part, centroids: Quantizer) -> np.ndarray:
    return centroids.look_up(part.codes, LOOKUP_CELLS)


def _route(part: _Part, lookups: np.ndarray, shared: tuple[ProbePlan, np.ndarray]) -> tuple[np.ndarray, ...]:
    plan, bounds = shared
    if np.isfinite(plan.radius_factor):
        return *plan.probe(part.codes, lookups), bounds
    query_ids, probed = np.meshgrid(np.arange(len(lookups)), bounds[:-1])  # everyone visits every group
    return unpack(lookups[:, 0])[0], query_ids.ravel(), probed.ravel(), bounds


def _pack(part: _Part, route: tuple[np.ndarray, ...], group: int) -> _Parcel:
    homes, query_ids, probed, bounds = route
    low, high = bounds[group : group + 2]
    probes = (probed >= low) & (probed < high)
    rows = np.union1d(np.flatnonzero((homes >= low) & (homes < high)), query_ids[probes])
    vectors = part.points.vectors[part.points.rows[rows]]
    return _Parcel(
        part.ids[rows], vectors, homes[rows] - low, rows.searchsorted(query_ids[probes]), probed[probes] - low
    )


def _scan(space: Space, dtype: type, n_cells: int, all_pairs: bool, k: int, *parcels: _Parcel) -> list[Any]:
    """For each parcel, its points' best neighbours within this group.

    Queries come a parcel at a time, so that they are never all copied together.
    """
    inside = [(p.homes >= 0) & (p.homes < n_cells) for p in parcels]
    ids, vectors, homes = (
        np.concatenate([getattr(p, name)[mask] for p, mask in zip(parcels, inside, strict=True)])
        for name in ("ids", "vectors", "homes")
    )
    base = Points.of(vectors, space)
    codes, everyone = Codes.of(base, dtype), np.arange(len(ids), dtype=np.int32)
    members = InvertedLists.of(homes, everyone, n_cells)
    answers, seen = [], 0
    for parcel, mask in zip(parcels, inside, strict=True):
        query = Points.of(parcel.vectors, space)
        shortlist = Shortlist(Codes.of(query, dtype), spare(k), np.where(mask, seen + mask.cumsum() - 1, -1))
        seen += mask.sum()
        if all_pairs:
            offer_all(shortlist, codes, everyone)
        else:
            query_ids = np.concatenate([np.flatnonzero(mask), parcel.query_ids])
            probed = np.concatenate([parcel.homes[mask], parcel.probed])
            scan_cells(shortlist, codes, members, InvertedLists.of(probed, query_ids, n_cells))
        found, weights, values = rescore(query, base, shortlist.candidates(), k)
        answers.append((parcel.ids, np.append(ids, np.int32(-1))[found], weights, values))
    return answers


def _merge(ids: np.ndarray, space: Space, k: int, *answers: tuple[np.ndarray, ...]) -> Found:
    shape = len(ids), k
    best = (
        np.full(shape, -1, np.int32),
        np.full(shape, -np.inf, np.float32),
        np.full(shape, np.nan, np.float32),
    )
    for query_ids, *found in answers:
        rows = ids.searchsorted(query_ids)
        indices, weights, values = (np.hstack([old[rows], new]) for old, new in zip(best, found, strict=True))
        for whole, piece in zip(best, best_of(indices, weights, values, space, k), strict=True):
            whole[rows] = piece
    return best
