from collections.abc import Sequence
from dataclasses import dataclass

import graphclust


@dataclass(frozen=True)
class Walktrap:
    """Random-walk communities."""

    steps: int = 4

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise ValueError(f"steps must be at least 1; got {self.steps}")

    def cluster(self, graph: graphclust.Graph) -> Sequence[int]:
        return graph.to_igraph().community_walktrap("weight", self.steps).as_clustering().membership
