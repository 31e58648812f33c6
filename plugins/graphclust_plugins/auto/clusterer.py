"""The default clusterer."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from graphclust import Graph, InputError, Partition, devices, file_digest, knn_graph
from graphclust.parallel import serial_products

from ..infomap import Infomap
from . import arcs, bursts, members, merging, network, ungrouped
from .lists import K, Lists, describe, scales, tabulate

STEP = 2.5  # how far the bar moves when granularity grows by a factor of e


@dataclass(frozen=True)
class Auto:
    """Learned merging that reads only the shape of neighbourhoods. It needs no tuning.

    granularity: above 1 gives finer clusters and below 1 coarser ones; try 0.5 or 2.
    weights: a file made by retraining; none uses the shipped one.
    device: where the networks run; auto follows --device.
    """

    granularity: float = 1.0
    weights: str | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0.01 <= self.granularity <= 100:
            raise ValueError(f"granularity must be from 0.01 to 100; got {self.granularity}")
        if self.weights is not None:
            network.load(Path(self.weights))

    def _by_flow(self) -> Infomap:
        return Infomap(markov_time=1 / self.granularity, seed=self.seed)

    @serial_products()
    def calibrate(self, graph: Graph) -> dict[str, Any]:
        if _is_network(graph):
            return {"flow": self._by_flow().calibrate(_as_network(graph))}
        digest = self.weights and file_digest(self.weights)
        return {"data": {"weights": digest, **scales(graph), **ungrouped.rule(graph)}}

    @serial_products()
    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        if "flow" in state:
            return self._by_flow().cluster(_as_network(graph), state["flow"])
        data = state["data"]
        if self.weights and file_digest(self.weights) != data["weights"]:
            raise InputError(f"{self.weights} has changed since this run began; cluster the database again")
        if graph.n_nodes < ungrouped.fewest(graph) or not graph.n_edges:
            return Partition(ungrouped.by_rule(graph, data, self.granularity))
        if (leader := bursts.leaders(graph)) is not None:
            return self._thinned(graph, leader)
        model = self._model(graph)
        labels, confidence = learned(graph, data, model, merging.BAR + STEP * math.log(self.granularity))
        if graph.n_nodes < data["items"]:  # a part of the data, whose groups lie elsewhere
            return Partition(labels, confidence)
        ruled = ungrouped.overrule(graph, data, labels, self.granularity)
        return Partition(labels, confidence) if np.array_equal(ruled, labels) else Partition(ruled)

    def _model(self, graph: Graph) -> network.Model:
        model = network.load(Path(self.weights) if self.weights else network.SHIPPED)
        if devices.resolve(self.device, large=graph.n_nodes > 100_000) == "cpu":
            return model
        from .tensor import TensorNetwork

        return {name: TensorNetwork(net, "cuda") for name, net in model.items()}

    def _thinned(self, graph: Graph, leader: np.ndarray) -> Partition:
        """Search and cluster again with one item for each burst."""
        assert graph.points is not None
        kept, place = np.unique(leader, return_inverse=True)
        vectors = graph.points.vectors[graph.points.rows[kept]]
        thin = knn_graph(
            vectors, K, kind="vectors", metric="cosine", device=self.device, seed=self.seed, center=True
        )
        found = self.cluster(thin, self.calibrate(thin))
        labels = np.where(found.labels < 0, len(kept) + np.arange(len(kept)), found.labels)
        return Partition(labels[place], None if found.confidence is None else found.confidence[place])


def learned(
    graph: Graph, data: dict[str, Any], model: network.Model, bar: float
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and confidences: score the arcs twice, merge, then settle each node."""
    lists = tabulate(graph, data)
    nodes = describe(lists)
    beliefs = arcs.score(lists, nodes, model["second"], arcs.score(lists, nodes, model["first"]))
    if graph.metric == "cosine":
        _void_artefacts(graph, lists, beliefs.chance)
    judges = merging.judged_by(model["draft"]), merging.judged_by(model["merge"])
    stage = merging.two_passes(lists, nodes, beliefs, *judges, bar)
    labels, confidence = members.settle(members.Options(stage), model["member"], bar)
    return labels[lists.places], confidence[lists.places]


def _void_artefacts(graph: Graph, lists: Lists, chance: np.ndarray) -> None:
    """Nothing joins on a low raw cosine that chance explains, or that only centring has raised.

    When one large group pulls the centre its way, all the other items share the opposite direction.
    """
    assert graph.points is not None
    low = np.flatnonzero(graph.values < 0.3)
    arcs = low[graph.values[low] < np.maximum(graph.weights[low] - 0.03, 3.5 / graph.points.dim**0.5)]
    sources = np.searchsorted(graph.indptr, arcs, "right") - 1
    ranks = arcs - graph.indptr[sources]
    chance[lists.places[sources[ranks < K]], ranks[ranks < K]] = 0


def _is_network(graph: Graph) -> bool:
    """Whether edges are facts rather than closest entries: a graph, or a matrix of few or equal entries."""
    if graph.metric != "affinity":
        return graph.metric == "graph"
    positive = graph.weights[graph.weights > 0]
    sparse = (graph.weights >= 0).all() and len(positive) < graph.n_nodes * min(K, graph.n_nodes - 1) * 0.9
    return bool(sparse or (len(positive) > 2 and positive.min() == positive.max()))


def _as_network(graph: Graph) -> Graph:
    return Graph(graph.indptr, graph.indices, graph.weights, graph.values, directed=graph.directed)
