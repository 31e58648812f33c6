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
    """The user's own edges, as given: parallel edges, self-loops and negative weights included.

    Parameters
    ----------
    sources, targets : ndarray of shape (m,)
        The int32 rows of each edge's ends.
    weights : ndarray of shape (m,)
        float64; ones where the input has none.
    directed : bool
        Whether an edge goes from its source to its target only.
    columns : polars.DataFrame, optional
        The other edge attributes.

    Examples
    --------
    >>> import networkx as nx
    >>> from graphclust.readers import read
    >>> read(nx.path_graph(3)).edges.targets.tolist()
    [1, 2]
    """

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    directed: bool = False
    columns: pl.DataFrame | None = None


@dataclass(frozen=True)
class Items:
    """Checked input, as `readers.read` returns it.

    Parameters
    ----------
    kind : {"vectors", "distance", "affinity", "graph"}
        Says which one of `vectors`, `matrix` and `edges` is set.
    ids : polars.Series
        n unique strings.
    vectors : ndarray of shape (n, d), optional
        Finite float32 in C order. They may be memory-mapped or read-only.
    matrix : ndarray or scipy.sparse.csr_array of shape (n, n), optional
        Distances or affinities.
    edges : Edges, optional
        A graph's edges.
    has_ids : bool
        False when the ids are row numbers that the reader made up.
    sources, names : polars.Series, optional
        Strings or null: each item's photo or record, and its name tag.
    columns : polars.DataFrame, optional
        The user's other columns, under their own names.
    positions : ndarray of shape (n, 2), optional
        A layout saved with a graph.
    notes : tuple of str
        How the input was read, for the summary.
    keys : sequence, optional
        The node objects of a NetworkX or igraph graph.
    coordinates : tuple of str
        The names of the columns that make up the vectors, if they have any.
    shards : tuple
        All the vectors, where other processes can read them in parts.
    source_column, name_column : str, optional
        The columns that `sources` and `names` are from, or "none" if the user turned them off.
    text_column : str, optional
        The one of `columns` whose words describe the clusters.
    model : str, optional
        The model that made the vectors, where that is known.
    photos : str
        Fingerprints of the photos that were searched for these faces, packed as text.

    Examples
    --------
    >>> from graphclust.readers import read
    >>> items = read([[1, 0, 0], [0, 1, 0]], ids=["a", "b"])
    >>> len(items), items.kind, items.has_ids
    (2, 'vectors', True)
    """

    kind: Kind
    ids: pl.Series
    vectors: np.ndarray | None = None
    matrix: "np.ndarray | sp.csr_array | None" = None
    edges: Edges | None = None
    has_ids: bool = False
    sources: pl.Series | None = None
    names: pl.Series | None = None
    columns: pl.DataFrame | None = None
    positions: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    keys: Sequence[Hashable] | None = None
    coordinates: tuple[str, ...] = ()
    shards: tuple[Shard, ...] = ()
    source_column: str | None = None
    name_column: str | None = None
    text_column: str | None = None
    model: str | None = None
    photos: str = ""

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
