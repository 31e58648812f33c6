"""The map equation (Rosvall and Bergstrom, 2008), by the infomap package."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphclust import Graph, Partition

from . import evidence

MARKOV_TIME = 1.5  # a neighbour graph shows only part of a large cluster, so its walks take longer steps


@dataclass(frozen=True)
class Infomap:
    """Infomap: the clusters that describe a random walk most briefly.

    markov_time: higher gives fewer and larger clusters; none is 1 for a graph of your own, else 1.5.
    reweight: weight the edges by shared neighbours first, and keep strangers apart.
    trials: runs to take the best of.
    """

    markov_time: float | None = None
    reweight: bool = True
    trials: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.markov_time is not None and self.markov_time <= 0:
            raise ValueError(f"markov_time must be above 0; got {self.markov_time}")
        if self.trials < 1:
            raise ValueError(f"trials must be at least 1; got {self.trials}")

    def calibrate(self, graph: Graph) -> dict[str, Any]:
        return {"evidence": evidence.calibrate(graph)}

    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        import infomap

        network = graph.metric == "graph"
        linked = evidence.reweighted(graph, state["evidence"]) if self.reweight else None
        walked = linked or graph.where(graph.weights > 0)
        directed = walked.directed or not network
        labels = np.full(graph.n_nodes, -1)
        if walked.n_edges:
            solver = infomap.Infomap(
                two_level=True,
                directed=directed,
                markov_time=self.markov_time or (1.0 if network else MARKOV_TIME),
                num_trials=self.trials,
                seed=self.seed + 1,  # it refuses 0
            )
            edges = (walked.sources(), walked.indices, walked.weights) if directed else walked.pairs()
            solver.add_links(np.column_stack(edges).astype(np.float64, copy=False))
            modules = solver.run().modules()
            labels[list(modules)] = list(modules.values())
        return Partition(labels, linked=linked)
