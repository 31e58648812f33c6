"""The Leiden algorithm (Traag, Waltman and van Eck, 2019), by igraph."""

import random
import threading
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from graphclust import Graph, Partition

from . import evidence

LEAST_RESOLUTION = 0.005
_GENERATOR = threading.Lock()  # igraph has one random generator for the whole process


@dataclass(frozen=True)
class Leiden:
    """Leiden communities, by the constant Potts model or by modularity.

    objective: auto is modularity for a graph of your own, and cpm for vectors and matrices.
    resolution: higher gives more and smaller clusters; none is 1 for modularity, and for cpm
        the graph's density, but at least 0.005.
    reweight: weight the edges by shared neighbours first, and keep strangers apart.
    iterations: passes of the algorithm; -1 runs until nothing improves.
    """

    objective: Literal["auto", "cpm", "modularity"] = "auto"
    resolution: float | None = None
    reweight: bool = True
    iterations: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.resolution is not None and self.resolution < 0:
            raise ValueError(f"resolution must be at least 0; got {self.resolution}")
        if self.iterations < 1 and self.iterations != -1:
            raise ValueError(f"iterations must be at least 1, or -1; got {self.iterations}")

    def calibrate(self, graph: Graph) -> dict[str, Any]:
        state = evidence.calibrate(graph)
        near, nodes = graph.top(evidence.WIDTH), evidence.sample(graph)
        if self.reweight and graph.metric != "graph":
            strength = evidence.support(near, state, nodes).sum() / len(nodes)
        else:
            strength = graph.weights.clip(0).sum() / graph.n_nodes
        return {"evidence": state, "density": float(strength / graph.n_nodes)}

    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        import igraph

        linked = evidence.reweighted(graph, state["evidence"]) if self.reweight else None
        view = (linked or graph).to_igraph()
        if self.objective == "cpm" or (self.objective == "auto" and graph.metric != "graph"):
            objective, usual = "CPM", max(LEAST_RESOLUTION, state["density"])
        else:
            objective, usual = "modularity", 1.0
        if not view.ecount():
            return Partition(np.arange(graph.n_nodes), linked=linked)
        resolution = usual if self.resolution is None else self.resolution
        with _GENERATOR:
            igraph.set_random_number_generator(random.Random(self.seed))
            try:
                found = view.community_leiden(objective, "weight", resolution, n_iterations=self.iterations)
            finally:
                igraph.set_random_number_generator(random)
        return Partition(np.array(found.membership), linked=linked)
