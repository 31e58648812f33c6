"""The two parts of an IVF index: the coarse quantizer, and the inverted lists of its cells."""

from dataclasses import dataclass

import numpy as np

from ...kernels import groups
from ...parallel import even_block_size, map_blocks
from ..codes import Codes
from ..exact import offer_all
from ..keys import ALL, DISTINCT, GROUP
from ..shortlist import Cells, Shortlist, unpack

PILOT = 32  # centroids of a sample that stand for a large count
FLAT_LIMIT = 4000  # up to this many centroids, comparing all is as quick as going through anchors
LISTS_PER_CENTROID, LISTS_PER_POINT = 20, 7  # anchors' lists that hold it, and that it scans


@dataclass(frozen=True, eq=False)
class InvertedLists:
    """Point numbers grouped by cell; `lists[cell]` gives one cell's."""

    starts: np.ndarray  # (cells + 1,)
    members: np.ndarray  # int32

    @classmethod
    def of(cls, cells: np.ndarray, members: np.ndarray, n_cells: int) -> "InvertedLists":
        starts, order = groups(cells, n_cells)
        return cls(starts, members[order].astype(np.int32, copy=False))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, cell: int) -> np.ndarray:
        return self.members[self.starts[cell] : self.starts[cell + 1]]


def scan_cells(shortlist: Shortlist, base: Codes, members: InvertedLists, queries: InvertedLists) -> None:
    """Compare each cell's members with the queries that probe it. `DISTINCT` keys need one thread."""
    ids, shared = np.arange(len(base), dtype=np.int32), queries is not members and shortlist.rule != DISTINCT

    def block(a: int, b: int) -> None:
        cells = Cells(queries.starts[a : b + 1], queries.members, members.starts[a : b + 1], members.members)
        shortlist.offer(cells, base, ids, shared)

    map_blocks(block, len(members), max(len(members) // 256, 16), "Finding neighbours")


@dataclass(frozen=True, eq=False)
class Quantizer:
    """The cells' centroids. Where they are many, the first few are anchors, each listing those near it.

    A point that scans the lists of its nearest anchors compares about 27 √c of c centroids. It almost
    surely finds a centroid that is close to it, but seldom the best of many distant ones.
    """

    codes: Codes  # their squares include the cells' spreads, so a distance is the mean one to the members
    lists: InvertedLists | None

    @classmethod
    def of(cls, means: np.ndarray, spreads: np.ndarray, dtype: type) -> "Quantizer":
        codes = Codes.of(means, dtype)
        codes.square[:] += spreads
        if len(codes) <= FLAT_LIMIT:
            return cls(codes, None)
        return cls(codes, _by_anchor(codes, codes[: int(7 * len(codes) ** 0.5)], LISTS_PER_CENTROID))

    def __len__(self) -> int:
        return len(self.codes)

    def search(self, points: Codes, count: int, within: np.ndarray | None = None) -> np.ndarray:
        """The keys of each point's `count` nearest centroids up to a squared distance, nearest first.

        For a large count, a sample of the centroids says how far to look, so a few points get fewer.
        """
        if count <= 4 * PILOT:
            return _search_all(points, self.codes, count, within).best_first()
        pilot = _search_all(points, self.codes[:: count * 4 // (3 * PILOT)], PILOT, within)
        found = Shortlist(points, GROUP * (count // 3), within=unpack(pilot.keys[:, 0])[1], rule=ALL)
        offer_all(found, self.codes, np.arange(len(self), dtype=np.int32))
        keys = found.best_first()[:, :count]
        return keys[:, : max(np.count_nonzero((keys.astype(np.int32) >= 0).any(0)), PILOT)]

    def look_up(self, points: Codes, count: int) -> np.ndarray:
        """The keys of `search`, nearest first, as far as the anchors' lists give them."""
        keys, lists = np.empty((len(points), count), np.int64), self.lists

        def block(a: int, b: int) -> None:
            if lists is None:
                found = _search_all(points[a:b], self.codes, count)
            else:  # on one thread, so that a centroid met twice always keeps the same rounding
                found = Shortlist(points[a:b], count, rule=DISTINCT)
                scan_cells(
                    found,
                    self.codes,
                    lists,
                    _by_anchor(points[a:b], self.codes[: len(lists)], LISTS_PER_POINT),
                )
            keys[a:b] = found.best_first()

        limit = (
            1 << 11 if lists is None else 640 * len(lists) // LISTS_PER_POINT
        )  # a few hundred queries a list
        map_blocks(block, len(points), even_block_size(len(points), limit))
        return keys


def sizes(lookups: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` centroids, the points that a look-up found nearest to it."""
    return np.bincount(unpack(lookups[:, 0])[0], minlength=count)


def _search_all(points: Codes, base: Codes, count: int, within: np.ndarray | None = None) -> Shortlist:
    shortlist = Shortlist(points, count, within=within)
    offer_all(shortlist, base, np.arange(len(base), dtype=np.int32))
    return shortlist


def _by_anchor(points: Codes, anchors: Codes, count: int) -> InvertedLists:
    nearest = _search_all(points, anchors, count).candidates().ravel()
    return InvertedLists.of(nearest, np.arange(len(points), dtype=np.int32).repeat(count), len(anchors))
