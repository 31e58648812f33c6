"""Other clusterers, on their defaults unless said. Each takes vectors and gives labels; -1 is noise."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def hnswlib_search(vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k nearest unit vectors, itself included, and their cosines: M 16, ef_construction 100, ef 64."""
    import hnswlib

    index = hnswlib.Index("ip", vectors.shape[1])
    index.init_index(len(vectors), M=16, ef_construction=100)
    index.add_items(vectors)
    index.set_ef(64)
    found, distances = index.knn_query(vectors, k)
    return found.astype(np.int64), 1 - distances


def hnswlib_infomap(vectors: np.ndarray) -> np.ndarray:
    """Directed Infomap on the 50 neighbours above a cosine of 0.5, which suits `synthetic_faces`."""
    import infomap

    found, cosines = hnswlib_search(vectors, 50)
    sources = np.broadcast_to(np.arange(len(found))[:, None], found.shape)
    keep = (cosines > 0.5) & (found != sources)
    solver = infomap.Infomap(two_level=True, directed=True)
    solver.add_links(np.column_stack([sources[keep], found[keep], cosines[keep]]))
    modules = solver.run().modules()
    labels = np.full(len(found), -1)
    labels[list(modules)] = list(modules.values())
    return labels


def knn_leiden(vectors: np.ndarray) -> np.ndarray:
    """igraph's Leiden, for modularity, on the 15 nearest neighbours of unit vectors."""
    import igraph

    found = hnswlib_search(vectors, 16)[0]
    edges = np.column_stack([np.arange(len(found)).repeat(16), found.ravel()])
    return np.array(igraph.Graph(len(found), edges).simplify().community_leiden("modularity").membership)


def evoc(vectors: np.ndarray) -> np.ndarray:
    from evoc import EVoC

    return EVoC().fit_predict(vectors)


def hdbscan(vectors: np.ndarray) -> np.ndarray:
    from sklearn.cluster import HDBSCAN

    return HDBSCAN(algorithm="brute", copy=True).fit_predict(unit(vectors))
