"""How central each node of a network is, and how far it reaches beyond its community."""

from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ..core.clustering import Clustering
from ..core.items import Edges

_known: WeakKeyDictionary[Clustering, pl.DataFrame] = WeakKeyDictionary()  # a drawing asks twice


def centrality(clustering: Clustering) -> pl.DataFrame:
    """The measures that exports of a network carry.

    Parameters
    ----------
    clustering : Clustering

    Returns
    -------
    polars.DataFrame
        Per item, `degree` (the ends of edges that it has), `pagerank` (damping 0.85, with directions) and
        `participation`. The last two use the edges of positive weight. Empty unless the items are a network.

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export.centrality import centrality
    >>> degree, pagerank, participation = centrality(graphclust.cluster(nx.barbell_graph(4, 0))).row(3)
    >>> degree, round(pagerank, 3), participation
    (4, 0.15, 0.375)
    """
    edges = clustering.items.edges
    if edges is None:
        return pl.DataFrame()
    if clustering not in _known:
        import igraph

        network = igraph.Graph(len(clustering.items), directed=edges.directed)
        network.add_edges(np.column_stack([edges.sources, edges.targets]).astype(np.int64))
        weights = edges.weights.clip(0) / (edges.weights.max(initial=0) or 1)
        pagerank = network.pagerank(weights=None if (weights == 1).all() else weights.tolist())
        _known[clustering] = pl.DataFrame(
            {
                "degree": pl.Series(network.degree(), dtype=pl.Int64),
                "pagerank": pl.Series(pagerank, dtype=pl.Float64).round_sig_figs(6),
                "participation": _participation(edges, weights, clustering.labels).round(4),
            }
        )
    return _known[clustering]


def _participation(edges: Edges, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Guimerà and Amaral's 1 - Σ (k_ic / k_i)², where k_ic is the weight between node i and community c."""
    import scipy.sparse as sp

    n = len(labels)
    labels = np.unique(np.where(labels < 0, -1 - np.arange(n), labels), return_inverse=True)[1]
    near, far = np.r_[edges.sources, edges.targets], np.r_[edges.targets, edges.sources]
    weights = np.r_[weights, weights]
    total = np.bincount(near, weights, n)
    shares = sp.csr_array((weights / np.where(total > 0, total, 1)[near], (near, labels[far])), shape=(n, n))
    return np.where(total > 0, 1 - (shares * shares).sum(1), 0).clip(0)
