"""What a clusterer returns, and a finished clustering of the user's items."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .graph import Graph
from .hierarchy import Hierarchy
from .items import Items
from .nodes import Nodes


@dataclass(frozen=True, eq=False)
class Partition:
    """What a clusterer may return in place of bare labels. Arrays have a value for each node of its graph.

    Parameters
    ----------
    labels : ndarray of shape (n,)
        Integers. Each -1 becomes a cluster of one.
    confidence : ndarray of shape (n,), optional
        From 0 to 1. By default, the share of a node's closest neighbours that are in its cluster.
    linked : Graph, optional
        The graph that was cut, where that is not the one given.
    representatives : ndarray of shape (n,), optional
        The node that stands for each node's cluster.
    levels : sequence of ndarray of shape (n,), optional
        Labels, finest first, each nested in the next; `labels` is one of them. graphclust continues them,
        or else `labels`, up to a handful of groups.
    support : sequence of float, optional
        How well the data supports each level, from 0 to 1.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np, graphclust
    >>> @dataclass
    ... class Halves:
    ...     def cluster(self, graph):
    ...         levels = [np.arange(graph.n_nodes) // size for size in (2, 4)]
    ...         return graphclust.Partition(levels[1], levels=levels, support=[0.2, 0.9])
    >>> result = graphclust.cluster(np.eye(8), Halves, kind="vectors")
    >>> result.level, result.n_clusters, result.at(level=0).n_clusters
    (1, 2, 4)
    """

    labels: np.ndarray
    confidence: np.ndarray | None = None
    linked: Graph | None = None
    representatives: np.ndarray | None = None
    levels: Sequence[np.ndarray] | None = None
    support: Sequence[float] | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assignment:
    """Each item's cluster. A finished run and a database's state both are one."""

    # (n,) cluster ids, or -1 under a least size; a database's have gaps
    labels: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    confidence: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))  # (n,) from 0 to 1
    representatives: np.ndarray | None = None  # (n,) item rows
    names: dict[int, str] = field(default_factory=dict)  # by cluster id
    hidden: frozenset[int] = frozenset()  # ids of the clusters that the user has hidden


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Clustering(Assignment):
    """Items with their clusters, in input order. The graphs are over `nodes`; `graph` is over items."""

    items: Items
    nodes: Nodes
    node_graph: Graph
    node_linked: Graph | None = None
    method: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] | None = None  # what the method's `calibrate` estimated
    settings: dict[str, Any] = field(default_factory=dict)  # metric, k, engine, seed
    notes: tuple[str, ...] = ()  # for the summary, the reader's included
    same: np.ndarray | None = None  # (m, 2) item rows that the user keeps together
    different: np.ndarray | None = None  # (m, 2) item rows that the user keeps apart
    tree: Hierarchy | None = None  # the levels that the method gave, or that a database stored
    by_count: bool = False  # whether `tree` has been cut at a number of clusters that the user asked for

    @property
    def n_clusters(self) -> int:
        """The number of clusters. Items labelled -1 are in none."""
        return len(np.unique(self.labels[self.labels >= 0]))

    @cached_property
    def known_levels(self) -> Hierarchy:
        """`tree` with `labels` as its chosen level. Items labelled -1 keep their clusters in it."""
        if self.tree is None:
            return Hierarchy.of([self.labels])
        return self.tree.conform(
            np.where(self.labels < 0, self.labels.max(initial=0) + 1 + self.tree.labels(), self.labels)
        )

    @property
    def hierarchy(self) -> Hierarchy:
        """All the levels. A `Result` continues the known ones up to a handful of groups."""
        return self.known_levels

    @property
    def level(self) -> int:
        """The index of `labels` in `levels`."""
        return 0 if self.tree is None else self.tree.level

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """Label arrays in input order, finest first, each nested in the next. A -1 is -1 in all of them."""
        levels = [np.where(self.labels < 0, -1, labels) for labels in self.hierarchy.levels()]
        levels[self.level] = self.labels
        return levels

    @property
    def support(self) -> list[float | None]:
        """How well the data supports each level, from 0 to 1; None where the method does not say."""
        return list(self.hierarchy.support)

    @property
    def graph(self) -> Graph:
        """The neighbour graph in input order. A further copy has one arc, to the first."""
        return self.nodes.to_items(self.node_graph)

    @property
    def linked(self) -> Graph | None:
        """The graph that the method cut, in input order, where that differs from `graph`."""
        return None if self.node_linked is None else self.nodes.to_items(self.node_linked)
