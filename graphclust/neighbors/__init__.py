"""Neighbour graphs from vectors, matrices and edges."""

from .convert import from_edges, from_matrix
from .exact import nearest
from .options import DEVICES, ENGINES, METRICS, Search, resolve_device
from .search import build, fit_space

__all__ = [
    "DEVICES",
    "ENGINES",
    "METRICS",
    "Search",
    "build",
    "fit_space",
    "from_edges",
    "from_matrix",
    "nearest",
    "resolve_device",
]
