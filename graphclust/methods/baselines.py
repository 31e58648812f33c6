"""scikit-learn's clusterers, which `compare` runs beside the installed methods."""

from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.graph import Graph
from ..core.space import Space


@dataclass(frozen=True)
class HDBSCAN:
    """scikit-learn's HDBSCAN, with its defaults. Each noise point is a cluster of one."""

    min_cluster_size: int = 5
    min_samples: int | None = None

    def cluster(self, graph: Graph) -> np.ndarray:
        from sklearn import cluster

        vectors = _vectors(graph)
        if len(vectors) < (self.min_samples or self.min_cluster_size) or len(vectors) < 2:
            return np.full(len(vectors), -1)
        return cluster.HDBSCAN(self.min_cluster_size, self.min_samples, copy=False).fit_predict(vectors)


@dataclass(frozen=True)
class KMeans:
    """scikit-learn's k-means. Without `n_clusters`, it takes the rule of thumb sqrt(n / 2)."""

    n_clusters: int | None = None
    seed: int = 0

    def cluster(self, graph: Graph) -> np.ndarray:
        from sklearn import cluster

        count = min(self.n_clusters or max(round((graph.n_nodes / 2) ** 0.5), 1), graph.n_nodes)
        return cluster.KMeans(count, random_state=self.seed).fit_predict(_vectors(graph))


BASELINES: dict[str, type] = {"hdbscan": HDBSCAN, "kmeans": KMeans}


def _vectors(graph: Graph) -> np.ndarray:
    """The user's vectors, of unit length under cosine."""
    if graph.points is None:
        raise InputError("this baseline needs vectors")
    return Space(graph.space.metric).project(graph.points.vectors, graph.points.rows)
