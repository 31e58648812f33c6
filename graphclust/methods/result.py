"""A clustering with its views and exports."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from .. import export
from ..core.clustering import Clustering
from ..core.hierarchy import Hierarchy
from ..export import summary, tables
from . import levels

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes


class Result(Clustering):
    """What `graphclust.cluster` returns: `labels` and `confidence` in input order, and these views."""

    @property
    def ids(self) -> list[str]:
        return self.items.ids.to_list()

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """All the levels as a tree. Those that the method did not give are built on first use."""
        return levels.complete(self)

    def at(
        self, level: int | None = None, *, n_clusters: int | None = None, min_size: int | None = None
    ) -> "Result":
        """The same run at another level, without a new search."""
        return replace(self, **levels.cut(self, levels.Cut(level, n_clusters, min_size)))

    def summary(self) -> str:
        """The counts, the settings and notes on how the input was read."""
        return summary.text(self)

    def communities(self) -> list[set[Hashable]]:
        """Each cluster as a set, by rising cluster id: of a graph's own node objects, or else of ids."""
        members = self.items.keys or self.ids
        order = np.argsort(self.labels, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)
        return [
            {members[row] for row in rows.tolist()}
            for rows in groups
            if len(rows) and self.labels[rows[0]] >= 0
        ]

    def to_polars(self) -> pl.DataFrame:
        """The labels table, followed by the user's own columns."""
        return tables.full_table(self, tables.user_columns(self))

    def to_networkx(self, edges: str | None = None) -> "nx.Graph":
        """The nodes, data and edges of a GraphML export, without its drawing."""
        from ..export.objects import to_networkx

        return to_networkx(self, edges)

    def export(self, path: export.Target, **options: Any) -> None:
        """Write .graphml, .gexf, .csv, .tsv, .parquet or .html, with the options of `export.write`."""
        export.write(self, path, **options)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the map of the clusters with Matplotlib."""
        from ..export.objects import plot

        return plot(self, ax)

    def __repr__(self) -> str:
        return f"<Result of {self.method}: {summary.headline(self)}>"

    def _repr_html_(self) -> str:
        from ..export.objects import notebook_html

        return notebook_html(self)
