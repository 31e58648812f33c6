"""Chosen rows and columns of the user's matrix, without copying it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import scipy.sparse as sp


@dataclass(frozen=True, eq=False)
class Matrix:
    """The distance or affinity from node i to node j is `entries[rows[i], rows[j]]`."""

    entries: "np.ndarray | sp.csr_array"
    rows: np.ndarray

    def subset(self, nodes: np.ndarray) -> "Matrix":
        return replace(self, rows=self.rows[nodes])

    def between(self, nodes: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
        """The pairs (one of `nodes`, another node) whose entry is from `low` to `high`."""
        block = self.entries[self.rows[nodes]].astype(np.float32, copy=False)
        if isinstance(block, np.ndarray):
            at, columns = np.nonzero((block >= low) & (block <= high))
        else:
            stored = block.tocoo()
            inside = (stored.data >= low) & (stored.data <= high)
            at, columns = stored.row[inside], stored.col[inside]
        number = np.full(self.entries.shape[0], -1, np.int32)
        number[self.rows] = np.arange(len(self.rows))
        sources, targets = nodes[at], number[columns]
        kept = (targets >= 0) & (targets != sources)
        return sources[kept], targets[kept]
