"""In: the `Overview` of a clustering.
Out: a `Layout`, which has discs for vectors and matrices, and is force-directed for networks."""

from .maps import HUBS, Layout, arrange

__all__ = ["HUBS", "Layout", "arrange"]
