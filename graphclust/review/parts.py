"""The sets of nodes that a question can be about: whole clusters, and the parts that could leave one."""

from dataclasses import dataclass

import numpy as np

from ..constraints.splitting import Links, merge_rounds


@dataclass(frozen=True, eq=False)
class Parts:
    """Part p holds the nodes `members[starts[p]:starts[p + 1]]`, all of one cluster, in rising order."""

    starts: np.ndarray
    members: np.ndarray

    @classmethod
    def of(cls, sizes: np.ndarray, members: np.ndarray) -> "Parts":
        return cls(np.concatenate([[0], np.cumsum(sizes)]), members)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, part: int) -> np.ndarray:
        return self.members[self.starts[part] : self.starts[part + 1]]

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values[self.members], self.starts[:-1]) / self.sizes

    def owners(self) -> np.ndarray:
        """The part at each place of `members`."""
        return np.repeat(np.arange(len(self)), self.sizes)


def branches(links: Links, max_size: np.ndarray, offset: int) -> Parts:
    """Single nodes, and every part that the linkage of `splitting` forms, up to each node's `max_size`.

    A `different` cuts a cluster by the same linkage, so these are the parts that an answer can cut off.
    The links number the nodes from 0, and the parts from `offset`.
    """
    groups, nodes = np.arange(len(max_size)), np.flatnonzero(max_size >= 1)
    sizes, members = [np.ones(len(nodes), np.int64)], [nodes]
    for merged in merge_rounds(groups, links):
        groups = merged[groups]
        nodes = np.flatnonzero((np.bincount(merged) > 1)[groups] & (np.bincount(groups)[groups] <= max_size))
        members.append(nodes[np.argsort(groups[nodes], kind="stable")])
        sizes.append(np.unique(groups[nodes], return_counts=True)[1])
    return Parts.of(np.concatenate(sizes), offset + np.concatenate(members))
