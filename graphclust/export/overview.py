"""What drawings and the report need to know about a clustering, each worked out once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from ..core import statistics
from ..core.clustering import Clustering
from ..core.graph import Graph


@dataclass(frozen=True, eq=False)
class Overview:
    """Clusters are numbered here from 0 by falling size; `ids` maps those numbers to cluster ids."""

    clustering: Clustering
    ids: np.ndarray  # (clusters,)
    sizes: np.ndarray  # (clusters,)
    of_item: np.ndarray  # (items,) cluster numbers

    @classmethod
    def of(cls, clustering: Clustering) -> "Overview":
        """Number the clusters. Each item labelled -1 is a cluster of one with that id, and these come last.

        Parameters
        ----------
        clustering : Clustering

        Returns
        -------
        Overview

        Examples
        --------
        >>> import graphclust, networkx as nx
        >>> from graphclust.export.overview import Overview
        >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
        >>> Overview.of(result).sizes.tolist()
        [4, 4]
        """
        labels = clustering.labels
        apart = np.where(labels < 0, labels.max(initial=0) + np.cumsum(labels < 0), labels)
        _, first, inverse, sizes = np.unique(
            apart, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.argsort(-sizes, kind="stable")
        return cls(
            clustering, labels[first[order]], sizes[order], np.argsort(order).astype(np.int32)[inverse]
        )

    @cached_property
    def graph(self) -> Graph:
        """The nodes' closest neighbours, or all of the user's own edges."""
        graph = self.clustering.node_graph
        return graph if graph.metric == "graph" else graph.top(statistics.NEIGHBORS)

    @cached_property
    def density(self) -> np.ndarray:
        """From 0 to 1: the share of items that are less close to their neighbours."""
        strength = pl.Series(statistics.strength(self.graph)[self.clustering.nodes.of_item])
        return (strength.rank().to_numpy() - 0.5) / max(len(strength), 1)

    @cached_property
    def typical_first(self) -> np.ndarray:
        """Item rows by cluster, and within it by how close they are to its other members."""
        return statistics.typical_first(self.clustering, self.of_item)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each cluster begins in `typical_first`."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def links(self) -> pl.DataFrame:
        """Pairs of clusters `a` < `b` with arcs between them, the strongest first.

        `weight` is those arcs' share of the two clusters' arcs, with nearer neighbours counting
        more; `arcs` is their number.
        """
        graph, of_node = self.graph, self.of_item[self.clustering.nodes.first]
        first, second = of_node[graph.sources()], of_node[graph.indices]
        pull = np.maximum(graph.weights, 0)
        if graph.metric != "graph":
            pull = pull / (graph.ranks() + 2)
        volume = sum(np.bincount(end, pull, len(self.ids)) for end in (first, second))
        arcs = np.flatnonzero((first != second) & (pull > 0))
        first, second = first[arcs], second[arcs]
        share = pull[arcs] / np.sqrt(volume[first] * volume[second])  # type: ignore[index]
        crossing = pl.DataFrame(
            {"a": np.minimum(first, second), "b": np.maximum(first, second), "share": share}
        )
        links = crossing.group_by("a", "b").agg(weight=pl.col("share").sum().cast(pl.Float32), arcs=pl.len())
        return links.sort("weight", "a", "b", descending=[True, False, False])
