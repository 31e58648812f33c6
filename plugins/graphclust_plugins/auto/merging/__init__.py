"""In: neighbour lists. Out: the tight groups of the data, as learned merging finds them."""

from dataclasses import dataclass

import numpy as np

from graphclust import Graph

from ..lists import K, Lists, describe
from ..network import Model
from . import arcs, members, rounds

THRESHOLD = -0.35  # the logit above which clusters merge; finer candidates come from the earlier rounds


@dataclass(frozen=True, eq=False)
class Merged:
    """What learned merging finds, in the order of the lists."""

    probability: np.ndarray  # (n, K) that an arc's ends belong together
    labels: np.ndarray  # (n,)
    finer: tuple[np.ndarray, ...]  # the labels before each round


def merge(graph: Graph, lists: Lists, model: Model) -> Merged:
    """Score the arcs twice, merge clusters in rounds, then reassign single nodes."""
    nodes = describe(lists)
    scores = arcs.score(lists, nodes, model["second"], arcs.score(lists, nodes, model["first"]))
    if graph.metric == "cosine":
        _drop_artefacts(graph, lists, scores.probability)
    scorers = rounds.pair_scorer(model["draft"]), rounds.pair_scorer(model["merge"])
    stage = rounds.two_passes(lists, nodes, scores, *scorers, THRESHOLD)
    labels = members.reassign(members.Options(stage), model["member"], THRESHOLD)
    return Merged(scores.probability, labels, stage.history)


def _drop_artefacts(graph: Graph, lists: Lists, probability: np.ndarray) -> None:
    """Nothing joins on a low raw cosine that random vectors would reach, or that only centring has raised.

    When one large group pulls the centre its way, all the other items share the opposite direction.
    """
    assert graph.points is not None
    low = np.flatnonzero(graph.values < 0.3)
    arcs = low[graph.values[low] < np.maximum(graph.weights[low] - 0.03, 3.5 / graph.points.dim**0.5)]
    sources = np.searchsorted(graph.indptr, arcs, "right") - 1
    ranks = arcs - graph.indptr[sources]
    probability[lists.places[sources[ranks < K]], ranks[ranks < K]] = 0
