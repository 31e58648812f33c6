"""What drawings and the report need to know about a clustering, each worked out once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ..constraints.corrections import Constraints
from ..core.clustering import Clustering
from ..core.graph import Graph
from ..review import ranked

NEAR = 16  # neighbours that count


@dataclass(frozen=True, eq=False)
class Survey:
    """Clusters are numbered here from 0 by falling size; `ids` maps those numbers to cluster ids."""

    clustering: Clustering
    ids: np.ndarray  # (clusters,)
    sizes: np.ndarray  # (clusters,)
    of_item: np.ndarray  # (items,) cluster numbers

    @classmethod
    def of(cls, clustering: Clustering) -> "Survey":
        ids, inverse, sizes = np.unique(clustering.labels, return_inverse=True, return_counts=True)
        order = np.argsort(-sizes, kind="stable")
        return cls(clustering, ids[order], sizes[order], np.argsort(order).astype(np.int32)[inverse])

    @cached_property
    def graph(self) -> Graph:
        """The nodes' closest neighbours, or all of the user's own edges."""
        graph = self.clustering.node_graph
        return graph if graph.metric == "graph" else graph.top(NEAR)

    @cached_property
    def density(self) -> np.ndarray:
        """From 0 to 1: the share of items that are less close to their neighbours."""
        strength = pl.Series(self._strength(np.ones(self.graph.n_edges, bool)))
        return (strength.rank().to_numpy() - 0.5) / max(len(strength), 1)

    @cached_property
    def typical_first(self) -> np.ndarray:
        """Item rows by cluster, and within it by how close they are to its other members."""
        first, second = self._ends
        return np.lexsort((-self._strength(first == second) * self.clustering.confidence, self.of_item))

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each cluster begins in `typical_first`."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def links(self) -> pl.DataFrame:
        """Pairs of clusters `a` < `b` with arcs between them, the strongest first.

        `weight` is those arcs' share of the two clusters' arcs, with nearer neighbours counting
        more; `arcs` is their number, and `closest` the position of the best in `graph`.
        """
        graph, (first, second) = self.graph, self._ends
        pull = np.maximum(graph.weights, 0)
        if graph.metric != "graph":
            pull = pull / (graph.ranks() + 2)
        volume = sum(np.bincount(end, pull, len(self.ids)) for end in (first, second))
        arcs = np.flatnonzero((first != second) & (pull > 0))
        first, second = first[arcs], second[arcs]
        crossing = {"a": np.minimum(first, second), "b": np.maximum(first, second), "arc": arcs}
        crossing |= {"share": pull[arcs] / np.sqrt(volume[first] * volume[second]), "w": graph.weights[arcs]}  # type: ignore[index]
        pairs = pl.DataFrame(crossing).group_by("a", "b")
        closest = pl.col("arc").get(pl.col("w").arg_max())
        links = pairs.agg(weight=pl.col("share").sum().cast(pl.Float32), arcs=pl.len(), closest=closest)
        return links.sort("weight", "a", "b", descending=[True, False, False])

    def likely_merges(self, count: int) -> pl.DataFrame:
        """The links that are `review`'s best merges, with their closest items and `value`."""
        clustering, graph, rows = self.clustering, self.graph, self.clustering.nodes.first
        names = pl.Series(clustering.labels).replace_strict(
            clustering.names, default=None, return_dtype=pl.String
        )
        known = Constraints(clustering.items.sources, names)
        if clustering.different is not None:
            known = replace(known, different=clustering.different)
        found = ranked(
            graph, np.arange(len(rows)), rows, self.of_item, clustering.confidence, known, count, False
        )
        pairs = np.sort(self.of_item[found["a", "b"].to_numpy()])
        links = pl.DataFrame({"a": pairs[:, 0], "b": pairs[:, 1]}).join(
            self.links, ["a", "b"], maintain_order="left"
        )
        arcs = links["closest"].to_numpy()
        one, other = rows[np.searchsorted(graph.indptr, arcs, "right") - 1], rows[graph.indices[arcs]]
        swap = self.of_item[one] > self.of_item[other]
        closest = {"item_a": np.where(swap, other, one), "item_b": np.where(swap, one, other)}
        return links.hstack(pl.DataFrame(closest | {"value": graph.values[arcs]}))

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        """The cluster at each end of each arc."""
        of_node = self.of_item[self.clustering.nodes.first]
        return np.repeat(of_node, np.diff(self.graph.indptr)), of_node[self.graph.indices]

    def _strength(self, counted: np.ndarray) -> np.ndarray:
        """Per item, the weight of the counted arcs that it lists, and in a directed graph that reach it."""
        graph = self.graph
        weights = np.maximum(graph.weights, 0) * counted
        totals = np.bincount(graph.sources(), weights, graph.n_nodes + 1)  # the last is for zero vectors
        if graph.directed and graph.metric == "graph":
            totals = totals + np.bincount(graph.indices, weights, graph.n_nodes + 1)
        return totals[self.clustering.nodes.of_item]
