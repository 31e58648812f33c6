"""The large part of a library: its vectors, and the graphs over its items.

A command that touches a few items reads and changes only those. Whole arrays are made when asked for.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...core.graph import Graph
from ...core.nodes import Nodes
from ...core.points import Points
from .lists import Lists, no_arcs
from .vectors import Vectors

__all__ = ["Geometry", "Lists", "Vectors", "no_arcs"]


@dataclass(frozen=True, eq=False)
class Geometry:
    vectors: Vectors | None = None
    nodes: Nodes = field(default_factory=lambda: Nodes.identity(0))
    near: Lists = field(default_factory=lambda: Lists.of(no_arcs(0)))  # a further copy lists only the first
    linked: Lists | None = None

    @cached_property
    def graph(self) -> Graph:
        """`near` as a whole, with all the vectors."""
        points = None if self.vectors is None else Points.of(self.vectors.whole, self.near.space)
        return replace(self.near.whole, points=points)

    @cached_property
    def over_nodes(self) -> tuple[Graph, Graph | None]:
        """Both graphs as a method sees them."""
        linked = None if self.linked is None else self.nodes.from_items(self.linked.whole)
        return self.nodes.from_items(self.graph), linked

    def subgraph(self, rows: np.ndarray) -> Graph:
        """`graph.subgraph(rows)`, for which only these rows are read."""
        if 2 * len(rows) > len(self.near):
            return self.graph.subgraph(rows)
        points = None if self.vectors is None else self.vectors.points(rows, self.near.space)
        return replace(self.near.only(rows).subgraph(rows), points=points)
