"""The default clusterer."""

from .clusterer import Auto

__all__ = ["Auto"]
