"""Cells of close points, and the cells nearest to a point."""

import threading
from dataclasses import dataclass

import numpy as np

from ..kernels import groups
from ..parallel import even_block_size, map_blocks
from .codes import Codes
from .exact import offer_all
from .shortlist import Shortlist, unpack

DIRECT = 4000  # up to this many centres, rating them all is as quick as looking them up
FILED, OPENED = 20, 7  # the lists that hold each centre, and that each point opens


@dataclass(frozen=True, eq=False)
class Groups:
    """Numbers grouped by cell."""

    starts: np.ndarray  # (cells + 1,)
    members: np.ndarray  # int32

    @classmethod
    def of(cls, cells: np.ndarray, members: np.ndarray, n_cells: int) -> "Groups":
        starts, order = groups(cells, n_cells)
        return cls(starts, members[order].astype(np.int32, copy=False))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, cell: int) -> np.ndarray:
        return self.members[self.starts[cell] : self.starts[cell + 1]]


def visit(shortlist: Shortlist, base: Codes, members: Groups, visitors: Groups) -> None:
    """Rate each cell's members for its visitors."""
    lock = None if visitors is members else threading.Lock()

    def block(a: int, b: int) -> None:
        for cell in range(a, b):
            inside, asking = members[cell], visitors[cell]
            if len(inside) and len(asking):
                shortlist.offer(asking, base[inside], inside, lock)

    map_blocks(block, len(members), 16, "Finding neighbours")


@dataclass(frozen=True, eq=False)
class Centres:
    """The cells' centres. Where they are many, the first few are anchors, each with a list of those near it.

    A point that opens the lists of its nearest anchors rates about 27 √c of c centres. It finds a centre
    that is close to it almost surely, and one that is merely the best of many far ones seldom.
    """

    codes: Codes  # their squares include the cells' spreads, so a distance is the mean one to the members
    lists: Groups | None

    @classmethod
    def of(cls, means: np.ndarray, spreads: np.ndarray, dtype: type) -> "Centres":
        codes = Codes.of(means, dtype)
        codes.square[:] += spreads
        if len(codes) <= DIRECT:
            return cls(codes, None)
        return cls(codes, _by_anchor(codes, codes[: int(7 * len(codes) ** 0.5)], FILED))

    def __len__(self) -> int:
        return len(self.codes)

    def rate(self, points: Codes, count: int, within: np.ndarray | None = None) -> Shortlist:
        """The `count` nearest centres of each point, up to a squared distance."""
        return _rate_all(points, self.codes, count, within)

    def look_up(self, points: Codes, count: int) -> np.ndarray:
        """The keys of `rate`, nearest first, as far as the anchors' lists give them."""
        keys, lists = np.empty((len(points), count), np.int64), self.lists

        def block(a: int, b: int) -> None:
            if lists is None:
                found = self.rate(points[a:b], count)
            else:  # on one thread, so that a centre met twice always keeps the same rounding
                found = Shortlist(points[a:b], count, repeats=True)
                visit(found, self.codes, lists, _by_anchor(points[a:b], self.codes[: len(lists)], OPENED))
            keys[a:b] = np.sort(found.keys)

        most = 1 << 11 if lists is None else 640 * len(lists) // OPENED  # a few hundred visitors a list
        map_blocks(block, len(points), even_block_size(len(points), most))
        return keys


def sizes(looked: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` centres, the points that a look-up found nearest to it."""
    return np.bincount(unpack(looked[:, 0])[0], minlength=count)


def _rate_all(points: Codes, base: Codes, count: int, within: np.ndarray | None = None) -> Shortlist:
    shortlist = Shortlist(points, count, within=within)
    offer_all(shortlist, base, np.arange(len(base), dtype=np.int32))
    return shortlist


def _by_anchor(points: Codes, anchors: Codes, count: int) -> Groups:
    nearest = _rate_all(points, anchors, count).candidates().ravel()
    return Groups.of(nearest, np.arange(len(points), dtype=np.int32).repeat(count), len(anchors))
