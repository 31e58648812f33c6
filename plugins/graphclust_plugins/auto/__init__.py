"""The default clusterer. In: a neighbour graph.
Out: nested levels, the one that the data supports best, and a confidence for each node."""

from .clusterer import Auto

__all__ = ["Auto"]
