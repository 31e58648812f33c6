"""The sets of nodes that a question can be about: whole clusters, and the parts that could leave one."""

from dataclasses import dataclass

import numpy as np

from ..constraints.splitting import Links, joinings


@dataclass(frozen=True, eq=False)
class Pieces:
    """Piece p holds the nodes `members[starts[p]:starts[p + 1]]`, all of one cluster, in rising order."""

    starts: np.ndarray
    members: np.ndarray

    @classmethod
    def of(cls, sizes: np.ndarray, members: np.ndarray) -> "Pieces":
        return cls(np.concatenate([[0], np.cumsum(sizes)]), members)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, piece: int) -> np.ndarray:
        return self.members[self.starts[piece] : self.starts[piece + 1]]

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[self.members], self.starts[:-1]) / self.sizes

    def owners(self) -> np.ndarray:
        """The piece at each place of `members`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def best(self, merit: np.ndarray) -> np.ndarray:
        """Each piece's first node of the highest merit."""
        merits = merit[self.members]
        tops = np.flatnonzero(merits == np.maximum.reduceat(merits, self.starts[:-1]).repeat(self.sizes))
        return self.members[tops[np.searchsorted(tops, self.starts[:-1])]]


def branches(links: Links, room: np.ndarray, offset: int) -> Pieces:
    """Single nodes, and every part that the linkage of `splitting` forms, up to each node's `room` in size.

    A `different` cuts a cluster by the same linkage, so these are the parts that an answer can cut off.
    The links number the nodes from 0, and the pieces from `offset`.
    """
    parts, nodes = np.arange(len(room)), np.flatnonzero(room >= 1)
    sizes, members = [np.ones(len(nodes), np.int64)], [nodes]
    for merged in joinings(parts, links):
        parts = merged[parts]
        nodes = np.flatnonzero((np.bincount(merged) > 1)[parts] & (np.bincount(parts)[parts] <= room))
        members.append(nodes[np.argsort(parts[nodes], kind="stable")])
        sizes.append(np.unique(parts[nodes], return_counts=True)[1])
    return Pieces.of(np.concatenate(sizes), offset + np.concatenate(members))
