"""Chosen rows of the user's vectors, seen through a space, without copying them."""

from dataclasses import dataclass, replace

import numpy as np

from .._utils.arrays import frozen
from ..kernels import prefetch_row
from ..parallel import kernel, map_blocks
from .space import Space, inverse_norm


@dataclass(frozen=True, eq=False)
class Points:
    """Point i is `vectors[rows[i]]`. Indexing gives projected points: `points[:100]`, `points[nodes]`."""

    vectors: np.ndarray  # (any, d) float32; may be mapped
    rows: np.ndarray  # (n,)
    space: Space

    @classmethod
    def of(cls, vectors: np.ndarray, space: Space) -> "Points":
        """Every row of `vectors`."""
        return cls(vectors, np.arange(len(vectors)), space)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray | slice) -> np.ndarray:
        return self.space.project(self.vectors, self.rows[which])

    @property
    def dim(self) -> int:
        return self.vectors.shape[1]

    def subset(self, which: np.ndarray | slice) -> "Points":
        return replace(self, rows=self.rows[which])

    def measure(
        self, others: "Points", candidates: np.ndarray, order: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights and values (n, c) from each point to its `candidates` (n, c) among `others`.

        A candidate of -1 gets the weight -inf. An `order` that visits close points in turn is faster.
        """
        weights, values = np.empty(candidates.shape, np.float32), np.empty(candidates.shape, np.float32)
        order = frozen(np.arange(len(self)) if order is None else order, np.int64)
        cosine = self.space.metric == "cosine"
        here = self._side()
        there = here if others is self else others._side(candidates)
        wanted = frozen(candidates, np.int32)

        def block(a: int, b: int) -> None:
            _measure(*here, *there, wanted, order[a:b], cosine, self.space.scale, weights, values)

        map_blocks(block, len(self), 1 << 12)
        return weights, values

    def _side(self, needed: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Vectors, rows, and per point 1 / length and the distance from the unit vector to the mean."""
        vectors, rows = frozen(self.vectors, np.float32), frozen(self.rows, np.int64)
        norms = np.ones((len(rows), 2), np.float32)
        if self.space.metric == "cosine":
            few = needed is not None and needed.size < len(rows)
            which = np.unique(needed[needed >= 0]).astype(np.int64) if few else np.arange(len(rows))  # type: ignore[index, operator]
            mean = self.space.centre(vectors)
            map_blocks(lambda a, b: _norms(vectors, rows, which[a:b], mean, norms), len(which), 1 << 14)
        return vectors, rows, norms


@kernel
def _norms(
    vectors: np.ndarray, rows: np.ndarray, which: np.ndarray, mean: np.ndarray, out: np.ndarray
) -> None:
    for at, i in enumerate(which):
        prefetch_row(vectors, rows[which[min(at + 3, len(which) - 1)]])
        x = vectors[rows[i]]
        factor, total = inverse_norm(x), np.float32(0)
        for t in range(len(x)):
            gap = x[t] * factor - mean[t]
            total += gap * gap
        out[i, 0], out[i, 1] = factor, np.sqrt(total)


@kernel
def _measure(
    vectors: np.ndarray,
    rows: np.ndarray,
    norms: np.ndarray,
    other_vectors: np.ndarray,
    other_rows: np.ndarray,
    other_norms: np.ndarray,
    candidates: np.ndarray,
    order: np.ndarray,
    cosine: bool,
    scale: float,
    weights: np.ndarray,
    values: np.ndarray,
) -> None:
    """One squared distance gives both cosines, and stays exact for near-copies where a product would not."""
    x = np.empty(vectors.shape[1], np.float32)
    for i in order:
        own, length = vectors[rows[i]], norms[i, 0]
        for t in range(len(x)):
            x[t] = own[t] * length
        for c in range(candidates.shape[1]):
            j, soon = candidates[i, c], candidates[i, min(c + 3, candidates.shape[1] - 1)]
            if soon >= 0:
                prefetch_row(other_vectors, other_rows[soon])
            if j < 0:
                weights[i, c], values[i, c] = -np.inf, np.nan
                continue
            y, factor, square = other_vectors[other_rows[j]], other_norms[j, 0], np.float32(0)
            for t in range(len(x)):
                gap = x[t] - y[t] * factor
                square += gap * gap
            if not cosine:
                weights[i, c], values[i, c] = 1 / (1 + square / scale**2), np.sqrt(square)
            elif length == 0 or factor == 0:
                weights[i, c], values[i, c] = 0, 0
            else:
                a, b = norms[i, 1], other_norms[j, 1]
                centred = 1 - (square - (a - b) ** 2) / (2 * a * b) if a * b > 0 else 0
                weights[i, c], values[i, c] = min(max(centred, -1), 1), max(1 - square / 2, -1)
