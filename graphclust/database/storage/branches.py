"""The hierarchy as the tables Branch, IN_BRANCH and PART_OF, and back.

A branch is a set of two or more items that is a cluster from `first_level` to `last_level`. Its id comes
from its first level and its earliest item, so a small change to the tree changes few rows.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, islice

import numpy as np
import polars as pl

from ...core.hierarchy import Hierarchy
from ..schema import BRANCH, TREE

_LEVEL_SHIFT = 40


def to_tables(tree: Hierarchy | None, seq: np.ndarray) -> dict[str, pl.DataFrame]:
    """The three tables of a tree over the items with these keys."""
    branches, members, parts = [np.zeros((0, 4), np.int64)], [np.zeros((0, 2), np.int64)], []
    # For each cluster of the level below: its earliest item, its size, and its branch or -1.
    earliest, sizes, branch = seq, np.ones(len(seq), np.int64), np.full(len(seq), -1)
    steps = [] if tree is None else [tree.leaves, *tree.parents]
    for level, parent in enumerate(steps):
        children = np.bincount(parent)
        first = np.full(len(children), np.iinfo(np.int64).max)
        np.minimum.at(first, parent, earliest)
        above = np.empty(len(children), np.int64)
        above[parent] = branch
        above[children > 1] = first[children > 1] | level << _LEVEL_SHIFT
        items, ended = (children[parent] > 1) & (branch < 0), (children[parent] > 1) & (branch >= 0)
        members.append(np.column_stack([earliest[items], above[parent[items]]]))
        parts.append(np.column_stack([branch[ended], above[parent[ended]]]))
        branches.append(_rows(branch[ended], level - 1, sizes[ended]))
        earliest, sizes, branch = first, np.bincount(parent, sizes).astype(np.int64), above
    branches.append(_rows(branch[branch >= 0], len(steps) - 1, sizes[branch >= 0]))

    def frame(rows: list[np.ndarray], names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame(np.concatenate(rows), list(names), orient="row").sort(names[0])

    return {
        "Branch": frame(branches, list(BRANCH)),
        "IN_BRANCH": frame(members, ["from", "to"]),
        "PART_OF": frame([members[0], *parts], ["from", "to"]),
    }


def from_tables(
    read: Callable[[str], pl.DataFrame], seq: np.ndarray, chosen: int, support: Sequence[float | None]
) -> Hierarchy:
    """The inverse of `to_tables`, given each table by its name."""
    branches, members, parts = map(read, TREE)
    ids, n = branches["id"].sort().to_numpy(), len(seq)
    parent = np.arange(n + len(ids))  # of the items, and then of the branches
    for edges, keys, offset in ((members, seq, 0), (parts, ids, n)):
        lower, upper = edges["from"].to_numpy(), edges["to"].to_numpy()
        parent[offset + np.searchsorted(keys, lower)] = n + np.searchsorted(ids, upper)
    joins_at = np.concatenate([np.full(n, -1), ids >> _LEVEL_SHIFT])[parent]

    def above(nodes: np.ndarray, level: int) -> np.ndarray:
        return np.where(joins_at == level, parent, np.arange(len(parent)))[nodes]

    return Hierarchy.of(
        islice(accumulate(range(len(support)), above, initial=np.arange(n)), 1, None), chosen, support
    )


def _rows(ids: np.ndarray, last_level: int, sizes: np.ndarray) -> np.ndarray:
    return np.column_stack([ids, ids >> _LEVEL_SHIFT, np.full(len(ids), last_level), sizes])
