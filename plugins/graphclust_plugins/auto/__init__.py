"""The default clusterer."""

from dataclasses import dataclass

import numpy as np

from graphclust import Graph


@dataclass(frozen=True)
class Auto:
    """Connected components of the mutual 5-neighbour graph."""

    def cluster(self, graph: Graph) -> np.ndarray:
        from scipy.sparse.csgraph import connected_components

        return connected_components(graph.top(5).mutual().to_scipy(), directed=False)[1]
