"""The top-level functions of the Python API."""

from typing import Any

from . import pipeline, readers, registry
from .graph import Graph
from .neighbors import Search
from .result import Result


def cluster(
    source: Any,
    method: Any = registry.DEFAULT,
    *,
    kind: str | None = None,
    metric: str | None = None,
    k: int | None = None,
    engine: str = "auto",
    device: str = "auto",
    scheduler: str | None = None,
    seed: int = 0,
    **parameters: Any,
) -> Result:
    """Cluster vectors, a matrix or a graph. Other keywords are the method's parameters."""
    search = Search(metric, k, engine, device, scheduler, seed)
    chosen = registry.create(method, parameters, seed)
    return pipeline.run(readers.read(source, kind), chosen, search)


def knn_graph(
    source: Any,
    k: int = 32,
    *,
    kind: str | None = None,
    metric: str | None = None,
    engine: str = "auto",
    device: str = "auto",
    scheduler: str | None = None,
    seed: int = 0,
    center: bool = False,
) -> Graph:
    """Each item's k nearest neighbours, in input order. `center=True` ranks by centred cosine."""
    search = Search(metric, k, engine, device, scheduler, seed)
    prepared = pipeline.prepare(readers.read(source, kind), search, center=center)
    return prepared.nodes.to_items(prepared.graph)
