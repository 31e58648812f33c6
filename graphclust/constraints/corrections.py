"""What the user knows, laid over any method's answer: sources, names, `same` and `different`."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from .._utils.arrays import renumber
from ..core.clustering import Clustering
from ..core.graph import Graph
from ..kernels import components
from .splitting import CannotLinks, split

DRAWN = 0.5  # how much of its weight counts for an item that is linked to another group
OUTSIDE = 0.05  # ... and for one that has left its group before
Subgraph = Callable[[np.ndarray], Graph]


def _no_pairs() -> np.ndarray:
    return np.zeros((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Constraints on n items, by row. `same` outranks `sources`, and must contradict nothing else."""

    sources: pl.Series | None = None  # (n,) items of one source stay apart
    names: pl.Series | None = None  # (n,) items of different names stay apart
    same: np.ndarray = field(default_factory=_no_pairs)  # (m, 2)
    different: np.ndarray = field(default_factory=_no_pairs)  # (m, 2)

    def cannot_links(self, must_link: np.ndarray) -> CannotLinks:
        """Every reason to keep items apart, in one form. `must_link` numbers the sets that `same` holds."""
        sourced, source = codes(self.sources)
        named, name = codes(self.names)
        pair = np.repeat(np.arange(len(self.different)), 2)
        ends = self.different.ravel()
        return CannotLinks(
            np.concatenate([named, ends, sourced]),
            np.concatenate([np.zeros_like(name), 1 + pair, 1 + len(self.different) + source]),
            np.concatenate([name, must_link[ends], must_link[sourced]]),
        )


def filled(texts: pl.Series) -> pl.Series:
    """The texts, with null for each blank one."""
    return texts.set(texts.str.strip_chars() == "", None)


def codes(texts: pl.Series | None) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a text, and for each a number from 0 that equal texts share."""
    if texts is None:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    texts = filled(texts)
    rows, ranks = texts.is_not_null().arg_true(), texts.drop_nulls().rank("dense")
    return rows.to_numpy().astype(np.int64), ranks.to_numpy().astype(np.int64) - 1


def tag_pairs(tags: pl.Series | None) -> np.ndarray:
    """Pairs of rows (m, 2) that link each tagged item to the first with its tag."""
    rows, code = codes(tags)
    first = rows[np.unique(code, return_index=True)[1]][code]
    return np.column_stack([first, rows])[first != rows]


def join(labels: np.ndarray, same: np.ndarray) -> np.ndarray:
    """The labels, after merging the clusters of each pair of rows."""
    if not len(same):
        return labels.astype(np.int64)
    return components(labels.max() + 1, labels[same[:, 0]], labels[same[:, 1]])[labels].astype(np.int64)


def enforce(
    labels: np.ndarray, constraints: Constraints, subgraph: Subgraph, outside: np.ndarray | None = None
) -> np.ndarray:
    """Labels that keep every constraint. `subgraph` gives the graph of some items, if they must be split.

    `same` merges whole clusters, but only after each is split where it breaks a constraint by itself. So an
    item parted from one cluster and linked to another moves, and does not join the two. Where one of two
    items must leave, one in the mask `outside`, which has left before, goes first.
    """
    must_link = join(np.arange(len(labels)), constraints.same)
    apart = constraints.cannot_links(must_link)
    hold = np.ones(len(labels)) if outside is None else np.where(outside, OUTSIDE, 1)
    groups = join(_parted(labels, must_link, apart, subgraph, hold), constraints.same)
    return renumber(_parted(groups, must_link, apart, subgraph, hold))


def _parted(
    labels: np.ndarray, must_link: np.ndarray, apart: CannotLinks, subgraph: Subgraph, hold: np.ndarray
) -> np.ndarray:
    """The labels, after splitting each cluster in which constraints clash."""
    apart, labels = apart.where(apart.clashing(labels)), labels.astype(np.int64)
    if len(apart.items):
        broken = np.flatnonzero(np.isin(labels, labels[apart.items]))
        apart = replace(apart, items=np.searchsorted(broken, apart.items))
        _, within, sizes = np.unique(
            labels[broken] << 32 | must_link[broken], return_inverse=True, return_counts=True
        )
        drawn = sizes[within] < np.bincount(must_link)[must_link[broken]]
        parts = split(
            subgraph(broken), labels[broken], within, apart, hold[broken] * np.where(drawn, DRAWN, 1)
        )
        labels[broken] = labels.max() + 1 + parts
    return labels


def own_representatives(labels: np.ndarray, representatives: np.ndarray | None) -> np.ndarray | None:
    """An item that a correction parted from its representative stands for itself."""
    if representatives is None:
        return None
    return np.where(labels[representatives] == labels, representatives, np.arange(len(labels)))


def constrained(clustering: Clustering) -> dict:
    """The fields of a clustering that change when its items' sources and tags are kept."""
    items = clustering.items
    if items.sources is None and items.names is None:
        return {}
    constraints = Constraints(items.sources, items.names, tag_pairs(items.names))
    labels = enforce(clustering.labels, constraints, lambda rows: clustering.graph.subgraph(rows))
    tagged, _ = codes(items.names)
    tags = [] if items.names is None else items.names.gather(tagged).to_list()
    return {
        "labels": labels,
        "representatives": own_representatives(labels, clustering.representatives),
        "names": dict(zip(labels[tagged].tolist(), tags, strict=True)),
    }
