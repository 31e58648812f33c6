"""A library's vectors. Items come and go without a copy of the others, and only wanted rows are read."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._utils.arrays import frozen
from ...core.nodes import Nodes, content_hashes
from ...core.points import Points
from ...core.space import Space
from ...parallel import map_blocks
from .mapped import is_mapped, release

SPAN = 1 << 23  # bytes of mapped vectors that one thread holds at a time


@dataclass(frozen=True, eq=False)
class Vectors:
    """Row i is row `places[i]` of `base` and `added` together."""

    base: np.ndarray  # (b, d), perhaps mapped
    added: np.ndarray  # (a, d)
    places: np.ndarray  # (n,)
    hashes: np.ndarray  # (n,) see `content_hashes`

    @classmethod
    def of(cls, vectors: np.ndarray, hashes: np.ndarray | None = None) -> "Vectors":
        """All the rows of an array that nobody will change."""
        hashes = content_hashes(vectors) if hashes is None else hashes
        return cls(frozen(vectors), np.zeros_like(vectors[:0]), np.arange(len(vectors)), hashes)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        """A copy of these rows."""
        places, dim = self.places[rows], self.base.shape[1]
        out, order = np.empty((len(places), dim), np.float32), np.argsort(places)
        rising = places[order]
        bounds = np.searchsorted(rising, [*range(0, len(self.base), SPAN // 4 // dim + 1), len(self.base)])
        bounds = np.unique(bounds)

        def span(at: int, _: int) -> None:
            for start in range(bounds[at], bounds[at + 1], 1 << 10):
                some = slice(start, min(start + (1 << 10), bounds[at + 1]))
                out[order[some]] = self.base.take(rising[some], 0)
            release(self.base)

        map_blocks(span, len(bounds) - 1, 1)
        out[order[bounds[-1] :]] = self.added[rising[bounds[-1] :] - len(self.base)]
        return out

    @cached_property
    def whole(self) -> np.ndarray:
        """All the rows as one read-only array in memory."""
        unchanged = np.array_equal(self.places, np.arange(len(self.base)))
        return self.base if unchanged and not is_mapped(self.base) else frozen(self[:])

    def points(self, rows: np.ndarray | slice, space: Space) -> Points:
        return Points.of(frozen(self[rows]), space)

    def runs(self, rows: np.ndarray, space: Space) -> Points:
        """As `points`, for rows that lie close together: in place, if it can. Call `release` afterwards."""
        places = self.places[rows]
        return Points(self.base, places, space) if places.max() < len(self.base) else self.points(rows, space)

    def release(self) -> None:
        release(self.base)

    def nodes(self, space: Space) -> Nodes:
        return Nodes.of_vectors(self, space.metric == "cosine", self.hashes)

    def appended(self, vectors: np.ndarray) -> "Vectors":
        """With a copy of these rows at the end."""
        places = np.concatenate([self.places, len(self.base) + len(self.added) + np.arange(len(vectors))])
        hashes = np.concatenate([self.hashes, content_hashes(vectors)])
        return Vectors(self.base, np.concatenate([self.added, vectors], dtype=np.float32), places, hashes)

    def take(self, rows: np.ndarray) -> "Vectors":
        return replace(self, places=self.places[rows], hashes=self.hashes[rows])
