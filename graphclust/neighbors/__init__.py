"""The neighbour search.

In: vectors, a matrix or edges. Out: a `Graph` in which each node lists its nearest neighbours.
"""

from .centring import choose_metric, fit_space
from .convert import from_edges, from_matrix
from .exact import nearest
from .options import ENGINES, METRICS, Search
from .search import build

__all__ = [
    "ENGINES",
    "METRICS",
    "Search",
    "build",
    "choose_metric",
    "fit_space",
    "from_edges",
    "from_matrix",
    "nearest",
]
