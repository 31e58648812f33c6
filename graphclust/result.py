"""A clustering with its views and exports."""

from .clustering import Clustering


class Result(Clustering):
    """What `graphclust.cluster` returns."""
