"""The space in which neighbours are found, and how its similarities relate to the user's measure."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .._utils.arrays import frozen
from ..kernels import prefetch_row
from ..parallel import kernel, map_blocks

Metric = Literal["cosine", "euclidean", "distance", "affinity", "graph"]


@dataclass(frozen=True, eq=False)
class Space:
    """A metric, with what was estimated from the data to use it.

    A *value* is the user's own measure: a raw cosine, a distance, an affinity or an edge weight.
    A *weight* is the similarity that ranks neighbours: the cosine of the centred unit vectors,
    1 / (1 + (distance / scale)²), or the affinity or edge weight itself.
    """

    metric: Metric
    mean: np.ndarray | None = None  # (d,) float32, subtracted from the (unit) vectors
    scale: float = 1.0  # a typical neighbour distance
    complete: bool = False  # whether the neighbour lists hold every entry of the user's matrix

    @property
    def is_distance(self) -> bool:
        """Whether smaller values mean closer."""
        return self.metric in ("euclidean", "distance")

    def project(self, vectors: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """`vectors[rows]` as the search sees them: centred, and of unit length under cosine."""
        rows = np.arange(len(vectors)) if rows is None else rows
        vectors, rows, mean = frozen(vectors, np.float32), frozen(rows, np.int64), self.centre(vectors)
        points = np.empty((len(rows), vectors.shape[1]), np.float32)
        unit = self.metric == "cosine"
        map_blocks(lambda a, b: _project(vectors, rows[a:b], mean, unit, points[a:b]), len(rows), 1 << 14)
        return points

    def centre(self, vectors: np.ndarray) -> np.ndarray:
        """`mean`, or zeros where nothing is subtracted."""
        return frozen(np.zeros(vectors.shape[1]) if self.mean is None else self.mean, np.float32)

    def weights(self, distances: np.ndarray) -> np.ndarray:
        """The similarities that stand for these distances."""
        return (1 / (1 + np.square(distances / self.scale))).astype(np.float32, copy=False)

    def to_json(self) -> dict[str, Any]:
        mean = None if self.mean is None else self.mean.tolist()
        data = {"metric": self.metric, "mean": mean, "scale": self.scale}
        return data | {"complete": True} if self.complete else data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Space":
        mean = None if data["mean"] is None else np.array(data["mean"], np.float32)
        return cls(data["metric"], mean, data["scale"], data.get("complete", False))


@kernel
def inverse_norm(x: np.ndarray) -> np.float32:
    """1 / |x|, or 0 for a zero vector. Summed in float64, so that no float32 input overflows."""
    total = 0.0
    for t in range(len(x)):
        total += np.float64(x[t]) * np.float64(x[t])
    return np.float32(min(1 / np.sqrt(total), 3e38) if total > 0 else 0)


@kernel
def _project(vectors: np.ndarray, rows: np.ndarray, mean: np.ndarray, unit: bool, out: np.ndarray) -> None:
    for i in range(len(rows)):
        prefetch_row(vectors, rows[min(i + 3, len(rows) - 1)])
        x, point = vectors[rows[i]], out[i]
        factor = inverse_norm(x) if unit else np.float32(1)
        for t in range(len(x)):
            point[t] = x[t] * factor - mean[t]
        if unit:
            factor = inverse_norm(point)
            for t in range(len(x)):
                point[t] *= factor
