"""Union-find, for the methods that merge along edges."""

import numpy as np

from graphclust.parallel import kernel


def components(n: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each node's connected component, named by its lowest node."""
    parent = np.arange(n, dtype=np.int32)
    connect(parent, sources, targets)
    return parent


@kernel
def root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def connect(parent: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> None:
    """Join the ends of each edge, in place. Every node then points at the lowest node of its component."""
    for edge in range(len(sources)):
        a, b = root(parent, sources[edge]), root(parent, targets[edge])
        parent[max(a, b)] = min(a, b)
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
