"""The default clusterer."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from graphclust import Graph, Partition, devices, file_digest
from graphclust.parallel import serial_products

from . import network
from .few import by_rule
from .levels.choice import hierarchy
from .levels.features import Candidates
from .levels.view import FEWEST, views
from .lists import K, scales


@dataclass(frozen=True)
class Auto:
    """A hierarchy of clusters, and a learned choice of the level. It needs no tuning.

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

    @serial_products()
    def calibrate(self, graph: Graph) -> dict[str, Any]:
        if is_network(graph):
            return {}
        return {"data": {"weights": self.weights and file_digest(self.weights), **scales(graph)}}

    @serial_products()
    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        if "data" not in state:
            from . import communities

            return communities.cluster(graph, self.granularity, self.seed)
        data = state["data"]
        if self.weights:
            file_digest(self.weights, data["weights"])
        if graph.n_nodes <= FEWEST or not graph.n_edges:
            return by_rule(graph, data, self.granularity)
        model = self._model(graph)
        found = Candidates.of(views(graph, data, model, device=self.device, seed=self.seed))
        return hierarchy(found, model, round(math.log2(self.granularity)))

    def _model(self, graph: Graph) -> network.Model:
        model = network.load(Path(self.weights) if self.weights else network.SHIPPED)
        if devices.resolve(self.device, large=graph.n_nodes > 100_000) == "cpu":
            return model
        from .tensor import TensorNetwork

        return {name: TensorNetwork(net, "cuda") for name, net in model.items()}


def is_network(graph: Graph) -> bool:
    """Whether edges are facts rather than closest entries: a graph, or a matrix of few or equal entries."""
    if graph.metric != "affinity":
        return graph.metric == "graph"
    positive = graph.weights[graph.weights > 0]
    sparse = (graph.weights >= 0).all() and len(positive) < graph.n_nodes * min(K, graph.n_nodes - 1) * 0.9
    return bool(sparse or (len(positive) > 2 and positive.min() == positive.max()))
