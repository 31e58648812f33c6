"""Cluster embeddings, similarity matrices and graphs without tuning a threshold."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import cluster as cluster
    from .api import compare as compare
    from .api import knn_graph as knn_graph
    from .core.clustering import Partition as Partition
    from .core.errors import GraphclustError as GraphclustError
    from .core.errors import InputError as InputError
    from .core.errors import PluginError as PluginError
    from .core.graph import Graph as Graph
    from .core.hierarchy import nest as nest
    from .core.linkage import coarsen as coarsen
    from .database import Database as Database
    from .estimator import GraphClust as GraphClust
    from .methods.comparison import Comparison as Comparison
    from .methods.registry import file_digest as file_digest
    from .methods.result import Result as Result

__version__ = "0.3.0"

# Names load on first use, so that `graphclust --help` imports nothing heavy.
_HOMES = {
    "cluster": "api",
    "compare": "api",
    "Comparison": "methods.comparison",
    "knn_graph": "api",
    "coarsen": "core.linkage",
    "nest": "core.hierarchy",
    "Partition": "core.clustering",
    "Database": "database",
    "GraphclustError": "core.errors",
    "InputError": "core.errors",
    "PluginError": "core.errors",
    "GraphClust": "estimator",
    "Graph": "core.graph",
    "file_digest": "methods.registry",
    "Result": "methods.result",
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
