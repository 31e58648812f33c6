"""What the user gave: vectors, a matrix or a graph, with ids and other columns, in input order."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

if TYPE_CHECKING:
    import scipy.sparse as sp

Kind = Literal["vectors", "distance", "affinity", "graph"]
# Start row, stop row, and a picklable function that reads those vectors from the user's own file.
Shard = tuple[int, int, Callable[[], np.ndarray]]


@dataclass(frozen=True)
class Edges:
    """The user's own edges, as given: parallel edges, self-loops and negative weights included."""

    sources: np.ndarray  # (m,) int32 item rows
    targets: np.ndarray  # (m,) int32 item rows
    weights: np.ndarray  # (m,) float64; ones where the input has none
    directed: bool = False
    columns: pl.DataFrame | None = None  # (m, ...) other edge attributes


@dataclass(frozen=True)
class Items:
    """Checked input. `kind` says which one of `vectors`, `matrix` and `edges` is set."""

    kind: Kind
    ids: pl.Series  # (n,) unique strings
    vectors: np.ndarray | None = None  # (n, d) finite float32, C order; may be mapped or read-only
    matrix: "np.ndarray | sp.csr_array | None" = None  # (n, n) distances or affinities
    edges: Edges | None = None
    has_ids: bool = False  # False when the ids are row numbers that the reader made up
    sources: pl.Series | None = None  # (n,) strings or null: the photo or record of each item
    names: pl.Series | None = None  # (n,) strings or null: existing tags
    columns: pl.DataFrame | None = None  # (n, ...) the user's other columns, under their own names
    positions: np.ndarray | None = None  # (n, 2) a layout saved with a graph
    notes: tuple[str, ...] = ()  # how the input was read, for the summary
    keys: Sequence[Hashable] | None = None  # (n,) the node objects of a NetworkX or igraph graph
    coordinates: tuple[str, ...] = ()  # the names of the columns that make up the vectors, if they have any
    shards: tuple[Shard, ...] = ()  # all the vectors, where other processes can read them in parts
    source_column: str | None = None  # the column that `sources` is from, or "none" if the user said so
    name_column: str | None = None  # likewise for `names`
    text_column: str | None = None  # the one of `columns` whose words describe the clusters
    model: str | None = None  # the model that made the vectors, where that is known

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def texts(self) -> pl.Series | None:
        """The text column as strings, if there is one."""
        if self.columns is None or self.text_column not in self.columns.columns:
            return None
        return self.columns[str(self.text_column)].cast(pl.String)


def row_ids(n: int, start: int = 0) -> pl.Series:
    """Ids for items that came without any."""
    return pl.int_range(start, start + n, eager=True).cast(pl.String).alias("id")
