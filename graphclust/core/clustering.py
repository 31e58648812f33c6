"""What a clusterer returns, and a finished clustering of the user's items."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .graph import Graph
from .items import Items
from .nodes import Nodes


@dataclass(frozen=True, eq=False)
class Partition:
    """What a clusterer may return in place of bare labels. Everything is per node of its graph."""

    labels: np.ndarray  # (n,) integers; each -1 becomes a cluster of one
    confidence: np.ndarray | None = None  # (n,) from 0 to 1
    linked: Graph | None = None  # the graph that was cut, where that is not the one given
    representatives: np.ndarray | None = None  # (n,) the node that stands for each node's cluster


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """Items with their clusters, in input order. The graphs are over `nodes`; `graph` is over items."""

    items: Items
    labels: np.ndarray  # (n,) int64 cluster ids ≥ 0; a database's need not be consecutive
    confidence: np.ndarray  # (n,) float32 from 0 to 1
    nodes: Nodes
    node_graph: Graph
    node_linked: Graph | None = None
    representatives: np.ndarray | None = None  # (n,) item rows
    method: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] | None = None  # what the method's `calibrate` estimated
    settings: dict[str, Any] = field(default_factory=dict)  # metric, k, engine, seed
    names: dict[int, str] = field(default_factory=dict)  # by cluster id
    notes: tuple[str, ...] = ()  # for the summary, the reader's included
    different: np.ndarray | None = None  # (m, 2) item rows that the user keeps apart

    @property
    def n_clusters(self) -> int:
        return len(np.unique(self.labels))

    @property
    def graph(self) -> Graph:
        """The neighbour graph in input order. A further copy has one arc, to the first."""
        return self.nodes.to_items(self.node_graph)

    @property
    def linked(self) -> Graph | None:
        """The graph that the method cut, in input order, where that differs from `graph`."""
        return None if self.node_linked is None else self.nodes.to_items(self.node_linked)
