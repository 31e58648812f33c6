"""The user's vectors as the unit vectors that the network reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.graph import Graph
from ..core.points import Points
from ..core.space import Space


@dataclass(frozen=True, eq=False)
class Inputs:
    """Under cosine, unit vectors are centred and scaled to unit length again.

    DA-Net knows only cosines, so Euclidean points first get one more coordinate, `radius`. That lays
    them on a sphere, where close points stay close and length still matters.
    """

    dim: int
    space: Space
    radius: float | None = None

    @classmethod
    def of(cls, graph: Graph, centred: bool) -> "Inputs":
        """The space of the graph's own search, or else plain cosine."""
        points = points_of(graph)
        if not centred:
            return cls(points.dim, Space("cosine"))
        if not points.space.is_distance:
            return cls(points.dim, points.space)
        spread = np.sqrt(np.square(points[: 1 << 14], dtype=np.float64).sum(1).mean())
        return cls(points.dim, points.space, float(spread) or 1.0)

    @property
    def width(self) -> int:
        """The dimension of the network's input and output."""
        return self.dim + (self.radius is not None)

    def check(self, dim: int) -> None:
        if dim != self.dim:
            raise InputError(f"the model is for vectors of {self.dim} dimensions; these have {dim}")

    def read(self, graph: Graph) -> tuple[np.ndarray, Graph]:
        """The nodes' features (n, width), and the same neighbours ranked by their inner products."""
        given = points_of(graph)
        self.check(given.dim)
        points = Points(given.vectors, given.rows, self.space)
        if self.radius is not None:
            lifted = np.column_stack([points[:], np.full(len(points), self.radius, np.float32)])
            points = Points.of(lifted, Space("cosine"))
        elif given.space.to_json() == self.space.to_json():
            return points[:], graph
        listed = graph.table(graph.indices, int(np.diff(graph.indptr).max(initial=0)), -1)
        weights = points.measure(points, listed)[0][listed >= 0]
        return points[:], Graph.from_edges(graph.n_nodes, graph.sources(), graph.indices, weights)

    def to_json(self) -> dict[str, Any]:
        return {"dim": self.dim, "space": self.space.to_json(), "radius": self.radius}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Inputs":
        return cls(data["dim"], Space.from_json(data["space"]), data["radius"])


def points_of(graph: Graph) -> Points:
    if graph.points is None:
        raise without_vectors(graph.metric)
    return graph.points


def without_vectors(kind: str) -> InputError:
    return InputError(
        f"DA-Net refines vectors, and this input's kind is {kind}; "
        "for matrices and graphs use a method such as auto, replicator or leiden"
    )
