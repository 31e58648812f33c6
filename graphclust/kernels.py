"""Grouping and union-find, for the core and for plugins."""

import numpy as np

from .parallel import kernel
from .space import frozen


def groups(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the places with label g are `order[starts[g]:starts[g + 1]]`; returns both."""
    return _groups(frozen(labels, np.int32), count)


@kernel
def _groups(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    starts, order = np.zeros(count + 2, np.int64), np.empty(len(labels), np.int64)
    for label in labels:
        starts[label + 2] += 1
    for label in range(count):
        starts[label + 2] += starts[label + 1]
    for place, label in enumerate(labels):
        order[starts[label + 1]] = place
        starts[label + 1] += 1
    return starts[:-1], order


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
