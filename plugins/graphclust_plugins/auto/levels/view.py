"""The data as the level networks see it: as given, and again with one node for each burst of near-copies."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from graphclust import Graph, knn_graph

from .. import merging
from ..lists import K, Lists, scales, tabulate
from ..network import Model
from . import copies
from .candidates import candidates

FEWEST = 4  # nodes that the networks need
LARGE = 30_000  # nodes above which the slower families of candidates are left out
REPEATS = 0.08  # the share of further copies from which the search is repeated without them


@dataclass(frozen=True, eq=False)
class View:
    """Neighbour lists, and the candidate partitions of their nodes."""

    lists: Lists
    probability: np.ndarray  # (n, K) that an arc's ends belong together
    partitions: list[np.ndarray]  # that of learned merging is the first
    votes: np.ndarray  # (partitions, families)
    place: np.ndarray  # the node here that stands for each node of the given graph

    @classmethod
    def of(
        cls, graph: Graph, lists: Lists, near_copies: np.ndarray, place: np.ndarray, model: Model, large: int
    ) -> "View":
        merge = partial(merging.merge, graph, lists, model)
        merged, partitions, votes = candidates(lists, merge, near_copies, len(lists) > large)
        return cls(lists, merged.probability, partitions, votes, place)


def views(graph: Graph, state: dict[str, Any], model: Model, large: int = LARGE, **search: Any) -> list[View]:
    """The graph's view and, where bursts fill its lists and hide the groups around them, a thinned one."""
    lists = tabulate(graph, state)
    near_copies, bursts = copies.bursts(lists)
    found = [View.of(graph, lists, near_copies, lists.places, model, large)]
    if graph.points is None or near_copies.max() + 1 > (1 - REPEATS) * len(lists):
        return found
    _, first, place = np.unique(bursts[lists.places], return_index=True, return_inverse=True)
    if len(first) < FEWEST:
        return found
    vectors = graph.points.vectors[graph.points.rows[np.sort(first)]]
    thin = knn_graph(vectors, K, kind="vectors", metric=graph.metric, center=True, **search)
    lists = tabulate(thin, scales(thin))
    place = lists.places[np.argsort(np.argsort(first))[place]]
    return [*found, View.of(thin, lists, np.arange(len(lists), dtype=np.int32), place, model, large)]
