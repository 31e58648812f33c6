"""The conformance check for plugin authors."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import readers
from .core.errors import GraphclustError, InputError
from .core.graph import Graph
from .core.items import Edges, Items, row_ids
from .methods import clusterers, pipeline, registry
from .methods.registry import Method
from .neighbors import Search


def check_clusterer(clusterer: Any, **parameters: Any) -> None:
    """Raise AssertionError, naming the case, unless a clusterer keeps the plugin contract.

    On vectors, matrices and graphs, tiny and odd ones included, it must label every node, repeat its answer,
    leave the graph as it is, and work on parts of the graph, as a growing database asks. It may refuse input
    without vectors by raising `InputError`.
    Any levels must be nested, and hold its labels. The quality of its clusters is not checked.

    Parameters
    ----------
    clusterer : str, class or instance
    **parameters
        Its parameters.

    Examples
    --------
    >>> from graphclust.testing import check_clusterer
    >>> check_clusterer("threshold", mutual=True)
    """
    case = "its parameters"
    try:
        method = registry.create(clusterer, parameters)
        stored = _stored(method)
        for case, items, metric in _cases():  # noqa: B007
            graph = pipeline.prepare(items, Search(metric), [method]).graph
            try:
                _check(method, stored, graph)
            except InputError:
                if graph.points is not None:
                    raise
    except (GraphclustError, AssertionError) as error:
        raise AssertionError(f"{clusterer!r} fails on {case}: {error}") from error


def _stored(method: Method) -> Method:
    """The method as a database makes it again."""
    try:
        parameters = json.loads(json.dumps(method.parameters, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise AssertionError(f"they must be JSON data, for a database to store them: {error}") from error
    return registry.create(type(method.clusterer), parameters)


def _check(method: Method, stored: Method, graph: Graph) -> None:
    before = _contents(graph)
    state = clusterers.calibrate(method, graph)
    levels = _levels(method, graph, state)
    if _contents(graph) != before:
        raise AssertionError("it changed the graph, which other methods share; work on a copy")
    if not np.array_equal(levels, _levels(stored, graph, clusterers.calibrate(stored, graph))):
        raise AssertionError("a second run gave other clusters; take every random choice from a `seed` field")
    for size in {1, min(2, graph.n_nodes), max(graph.n_nodes // 2, 1)}:
        _levels(method, graph.subgraph(np.arange(size)), state)


def _levels(method: Method, graph: Graph, state: dict[str, Any] | None) -> list[np.ndarray]:
    """The method's checked labels, followed by its levels."""
    found = clusterers.partition(method, graph, state)
    tree = clusterers.hierarchy(method, found)
    return [found.labels, *([] if tree is None else tree.levels())]


def _contents(graph: Graph) -> list[bytes]:
    arrays = graph.indptr, graph.indices, graph.weights, graph.values, graph.vectors
    return [array.tobytes() for array in arrays if array is not None]


def _cases() -> Iterator[tuple[str, Items, str | None]]:
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((6, 16)).repeat([1, 2, 5, 12, 20, 40], 0) + rng.normal(0, 0.3, (80, 16))
    for metric in ("cosine", "euclidean"):
        for n in (80, 10, 3, 2, 1):
            yield f"{n} vectors, {metric}", readers.read(vectors[:n], "vectors"), metric
    yield "exact copies", readers.read(np.ones((5, 16)), "vectors"), "cosine"
    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    yield "a distance matrix", readers.read(distances, "distance"), None
    yield "distances that are all zero", readers.read(np.zeros((4, 4)), "distance"), None
    affinities = distances.mean() - distances + rng.uniform(0, 1, distances.shape)
    yield "asymmetric and negative affinities", readers.read(affinities, "affinity"), None
    ends = rng.integers(20, size=(2, 120), dtype=np.int32)
    for directed in (False, True):
        edges = Edges(ends[0], ends[1], rng.uniform(-0.5, 2, 120), directed)
        title = "a graph with isolated nodes, self-loops, parallel and negative edges"
        yield title + ", directed" * directed, Items("graph", row_ids(24), edges=edges), None
    edges = Edges(ends[0, :0], ends[1, :0], np.zeros(0))
    yield "a graph without edges", Items("graph", row_ids(3), edges=edges), None
