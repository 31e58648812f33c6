"""DA-Net (Guo et al., CVPR 2020) as a clusterer. The network itself is `graphclust.danet`."""

import os
from dataclasses import dataclass
from typing import Any, Literal

from graphclust import Graph, InputError, Partition, file_digest
from graphclust.danet import DANet, Model, Settings


@dataclass(frozen=True)
class DANetClusterer:
    """Vectors refined by DA-Net, then connected components over a threshold.

    model: a file from `graphclust train`. Without one, the untrained network is calibrated on the data.
    threshold: the lowest cosine of two refined vectors that links them. The model's own if none.
    engine: the engine of the second search, on the refined vectors; auto follows --engine.
    device: where the network and the second search run; auto follows --device.
    """

    model: str | None = None
    threshold: float | None = None
    engine: Literal["auto", "exact", "partitioned", "hnsw"] = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.threshold is not None and not -1 <= self.threshold <= 1:
            raise InputError(f"danet's threshold is a cosine, from -1 to 1; got {self.threshold}")
        if self.model is not None:  # a database stores the path, and is later opened from anywhere
            object.__setattr__(self, "model", os.path.abspath(self.model))
        self._net()

    @property
    def neighbors(self) -> int:
        return (Settings() if self.model is None else Model.load(self.model).settings).listed

    def calibrate(self, graph: Graph) -> dict[str, Any]:
        if self.model is None:
            model = self._net().calibrate(graph)
            state = {"untrained": model.to_json()}
        else:
            model, state = Model.load(self.model), {"sha256": file_digest(self.model)}  # type: ignore[dict-item]
        return {"threshold": model.threshold if self.threshold is None else self.threshold, **state}

    def cluster(self, graph: Graph, state: dict[str, Any]) -> Partition:
        if self.model is not None:
            file_digest(self.model, state["sha256"])
        model = Model.from_json(state["untrained"]) if self.model is None else Model.load(self.model)
        return self._net().cluster(graph, model, state["threshold"])

    def _net(self) -> DANet:
        return DANet(engine=self.engine, device=self.device, seed=self.seed)
