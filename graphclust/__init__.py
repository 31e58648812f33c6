"""Cluster embeddings, similarity matrices and graphs without tuning a threshold."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import cluster as cluster
    from .api import knn_graph as knn_graph
    from .clustering import Partition as Partition
    from .database import Database as Database
    from .errors import GraphclustError as GraphclustError
    from .errors import InputError as InputError
    from .errors import PluginError as PluginError
    from .estimator import GraphClust as GraphClust
    from .graph import Graph as Graph
    from .registry import file_digest as file_digest
    from .result import Result as Result

__version__ = "0.1.0"

# Names load on first use, so that `graphclust --help` imports nothing heavy.
_HOMES = {
    "cluster": "api",
    "knn_graph": "api",
    "Partition": "clustering",
    "Database": "database",
    "GraphclustError": "errors",
    "InputError": "errors",
    "PluginError": "errors",
    "GraphClust": "estimator",
    "Graph": "graph",
    "file_digest": "registry",
    "Result": "result",
}
_MODULES = ("danet", "devices", "kernels", "metrics", "parallel", "progress", "testing")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module 'graphclust' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
