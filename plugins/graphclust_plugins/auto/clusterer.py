"""The default clusterer."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphclust import Graph, InputError, Partition

from ..infomap import Infomap
from . import arcs, members, merging, network, ungrouped
from .lists import K, describe, scales, tabulate

STEP = 2.5  # how far the bar moves when granularity grows by a factor of e


@dataclass(frozen=True)
class Auto:
    """Learned merging that reads only the shape of neighbourhoods. It needs no tuning.

    granularity: above 1 gives finer clusters and below 1 coarser ones; try 0.5 or 2.
    weights: a file made by retraining; none uses the shipped one.
    """

    granularity: float = 1.0
    weights: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0.01 <= self.granularity <= 100:
            raise ValueError(f"granularity must be from 0.01 to 100; got {self.granularity}")
        if self.weights is not None:
            network.load(Path(self.weights))

    def _by_flow(self) -> Infomap:
        return Infomap(markov_time=1 / self.granularity, seed=self.seed)

    def calibrate(self, graph: Graph) -> dict[str, Any]:
        if _is_network(graph):
            return {"flow": self._by_flow().calibrate(_as_network(graph))}
        digest = self.weights and network.digest(Path(self.weights))
        return {"data": {"weights": digest, **scales(graph), **ungrouped.rule(graph)}}

    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        if "flow" in state:
            return self._by_flow().cluster(_as_network(graph), state["flow"])
        data = state["data"]
        if self.weights and network.digest(Path(self.weights)) != data["weights"]:
            raise InputError(f"{self.weights} has changed since this run began; cluster the database again")
        if graph.n_nodes < ungrouped.fewest(graph) or not graph.n_edges:
            return Partition(ungrouped.by_rule(graph, data, self.granularity))
        model = network.load(Path(self.weights) if self.weights else network.SHIPPED)
        labels, confidence = learned(graph, data, model, merging.BAR + STEP * math.log(self.granularity))
        if graph.n_nodes < data["items"]:  # a part of the data, whose groups lie elsewhere
            return Partition(labels, confidence)
        ruled = ungrouped.overrule(graph, data, labels, self.granularity)
        return Partition(labels, confidence) if np.array_equal(ruled, labels) else Partition(ruled)


def learned(
    graph: Graph, data: dict[str, Any], model: network.Model, bar: float
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and confidences: score the arcs twice, merge, then settle each node."""
    lists = tabulate(graph, data)
    nodes = describe(lists)
    beliefs = arcs.score(lists, nodes, model["second"], arcs.score(lists, nodes, model["first"]))
    judges = merging.judged_by(model["draft"]), merging.judged_by(model["merge"])
    stage = merging.two_passes(lists, nodes, beliefs, *judges, bar)
    labels, confidence = members.settle(members.Options(stage), model["member"], bar)
    place = np.empty_like(lists.order)
    place[lists.order] = np.arange(len(lists))
    return labels[place], confidence[place]


def _is_network(graph: Graph) -> bool:
    """Whether edges are facts rather than closest entries: a graph, or a matrix of few or equal entries."""
    if graph.metric != "affinity":
        return graph.metric == "graph"
    positive = graph.weights[graph.weights > 0]
    sparse = (graph.weights >= 0).all() and len(positive) < graph.n_nodes * min(K, graph.n_nodes - 1) * 0.9
    return bool(sparse or (len(positive) > 2 and positive.min() == positive.max()))


def _as_network(graph: Graph) -> Graph:
    return Graph(graph.indptr, graph.indices, graph.weights, graph.values, directed=graph.directed)
