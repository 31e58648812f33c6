"""What is shown of each item whatever its cluster: its id, label, text, columns, picture and neighbours."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.clustering import Clustering
from ...core.errors import InputError
from ...core.statistics import closest
from ..tables import flat, user_columns
from .thumbnails import Pictures

NEIGHBORS = 12  # listed for an item that is no node of a network
LOST = (
    "No image in the column {!r} was found. --images names the folder that relative paths start from, "
    "and graphclust rebase follows a folder that has moved."
)


class Records:
    """The items of a clustering. Names and corrections change nothing here."""

    def __init__(self, clustering: Clustering, folders: Sequence[Path]) -> None:
        self.items, self.nodes, self.graph = (
            clustering.items,
            clustering.nodes,
            closest(clustering.node_graph),
        )
        self.pictures = Pictures(self.items, folders)
        self.columns = user_columns(clustering.items, bool(clustering.names))
        names = [column.name for column in self.columns]
        text = self.items.text_column
        self.text = names.index(text) if text in names else None
        self.label = names.index("label") if "label" in names and self.items.edges is not None else None

    def described(self) -> dict[str, Any]:
        """How the front end shows items. `text` and `label` are places in `columns`."""
        edges, metric, paths = self.items.edges, self.graph.metric, self.pictures.paths
        return {
            "columns": [column.name for column in self.columns],
            "text": self.text,
            "label": self.label,
            "pictures": self.pictures.found,
            "warning": None if paths is None or self.pictures.found else LOST.format(paths.name),
            "network": edges is not None,
            "directed": edges is not None and bool(edges.directed),
            "measure": {"euclidean": "distance", "graph": "weight"}.get(metric, metric),
        }

    def row(self, id_: str) -> int:
        row = self.items.ids.index_of(id_)
        if row is None:
            raise InputError(f"there is no item {id_!r}")
        return row

    def values(self, rows: np.ndarray) -> list[list[str | None]]:
        """Each of these items' columns, as text."""
        columns = [as_text(column.gather(rows)).to_list() for column in self.columns]
        return [[column[place] for column in columns] for place in range(len(rows))]

    def search(self, query: str) -> np.ndarray:
        """The rows whose id and columns hold every word of the query, in any case. That very id is first."""
        found = np.full(len(self.items), bool(query.split()))
        for word in query.lower().split():
            found &= self._searched.str.contains(word, literal=True).to_numpy()
        rows = np.flatnonzero(found)
        return rows[np.argsort((self.items.ids.gather(rows) != query).to_numpy(), kind="stable")]

    def neighbors(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """An item's neighbours, the closest first, and the user's own measure to each.

        In a network these are all the nodes at the other end of its edges, whose weights add up.
        """
        if (edges := self.items.edges) is not None:
            own = np.flatnonzero((edges.sources == row) != (edges.targets == row))
            rows, which = np.unique(edges.sources[own] + edges.targets[own] - row, return_inverse=True)
            weights = np.bincount(which, edges.weights[own], len(rows))
            order = np.argsort(-weights, kind="stable")
            return rows[order], weights[order]
        node = self.nodes.of_item[row]
        start, stop = self.graph.indptr[node : node + 2] if node >= 0 else (0, 0)
        arcs = slice(start, min(stop, start + NEIGHBORS))
        return self.nodes.first[self.graph.indices[arcs]], self.graph.values[arcs]

    @cached_property
    def _searched(self) -> pl.Series:
        parts = [self.items.ids, *map(as_text, self.columns)]
        joined = pl.concat_str([pl.lit(part) for part in parts], separator="\n", ignore_nulls=True)
        return pl.select(joined.str.to_lowercase()).to_series()


def as_text(column: pl.Series) -> pl.Series:
    column = flat(column)
    return (column.fill_nan(None) if column.dtype.is_float() else column).cast(pl.String)
