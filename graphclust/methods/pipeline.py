"""Items to a clustering: neighbours, clusterer, corrections. Once, for the command, API and estimator."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import neighbors
from ..constraints import corrections
from ..core.clustering import Partition
from ..core.errors import InputError
from ..core.graph import Graph
from ..core.items import Items
from ..core.nodes import Nodes
from ..core.points import Points
from ..neighbors import Search
from ..neighbors.options import DEFAULT_K
from . import clusterers
from .registry import Method
from .result import Result


@dataclass(frozen=True, eq=False)
class Prepared:
    """One search, which serves any number of methods."""

    items: Items
    nodes: Nodes
    graph: Graph  # over the nodes
    search: Search  # with the metric and k that were used
    notes: tuple[str, ...] = ()


def neighbors_needed(search: Search, methods: Iterable[Method]) -> int:
    """The user's k, or else the most that the default or any method's `neighbors` asks for."""
    return search.k or max(
        [DEFAULT_K, *(getattr(method.clusterer, "neighbors", 0) or 0 for method in methods)]
    )


def prepare(
    items: Items,
    search: Search,
    methods: Iterable[Method] = (),
    center: bool = True,
    graph: Graph | None = None,
) -> Prepared:
    """The graph that methods will see. With `graph`, the neighbours of the vectors are not searched again."""
    if graph is not None:
        return _as_given(items, search, graph)
    search = replace(search, k=neighbors_needed(search, methods))
    if items.vectors is None:
        if search.metric is not None:
            raise InputError(f"metric applies to vectors; this input's kind is {items.kind}")
        if items.edges is not None:
            graph = neighbors.from_edges(len(items), items.edges)
        else:
            graph = neighbors.from_matrix(items.matrix, items.kind, search.k)  # type: ignore[arg-type]
        return Prepared(items, Nodes.identity(len(items)), graph, search)
    suited = neighbors.choose_metric(items.vectors)
    notes = []
    if suited == "euclidean" and search.metric is None:
        notes.append("the metric is euclidean, since length matters in so few dimensions; see --metric")
    elif suited == "euclidean" and search.metric == "cosine":
        notes.append("cosine ignores length, which matters in so few dimensions; try --metric euclidean")
    search = replace(search, metric=search.metric or suited)
    nodes = Nodes.of_vectors(items.vectors, drop_zeros=search.metric == "cosine")
    space = neighbors.fit_space(items.vectors, nodes.first, search.metric, center)
    zeros = int((nodes.of_item < 0).sum())
    copies = len(items) - zeros - len(nodes.first)
    notes += [f"{zeros} zero vectors have no cosine; each is a cluster of one"] if zeros else []
    notes += [f"{copies} exact copies share their originals' clusters"] if copies else []
    graph = neighbors.build(Points(items.vectors, nodes.first, space), search, items.shards)
    return Prepared(items, nodes, graph, search, tuple(notes))


def _as_given(items: Items, search: Search, graph: Graph) -> Prepared:
    assert items.vectors is not None
    if search.metric not in (None, graph.metric):
        raise InputError(f"the graph's metric is {graph.metric}; for {search.metric}, cluster its vectors")
    nodes = Nodes.of_vectors(items.vectors, drop_zeros=graph.metric == "cosine")
    graph = nodes.from_items(replace(graph, points=Points.of(items.vectors, graph.space)))
    k = search.k or int(np.diff(graph.indptr).max(initial=1))
    return Prepared(items, nodes, graph.top(k), replace(search, metric=graph.metric, k=k))


def finish(prepared: Prepared, method: Method) -> Result:
    """Calibrate and run one method on a prepared graph."""
    method = method.following(engine=prepared.search.engine, device=prepared.search.device)
    state = clusterers.calibrate(method, prepared.graph) if prepared.graph.n_nodes else None
    return assemble(prepared, method, state, clusterers.partition(method, prepared.graph, state))


def assemble(prepared: Prepared, method: Method, state: dict[str, Any] | None, found: Partition) -> Result:
    """A partition of the nodes as a result over the items, with their sources and tags kept."""
    nodes, search = prepared.nodes, prepared.search
    listed = nodes.of_item >= 0
    at = nodes.of_item[listed]
    labels = found.labels.max(initial=-1) + np.cumsum(~listed)
    labels[listed] = found.labels[at]
    confidence = np.ones(len(labels), np.float32)
    confidence[listed] = found.confidence[at]  # type: ignore[index]
    representatives = None
    if found.representatives is not None:
        representatives = np.arange(len(labels))
        representatives[listed] = nodes.first[found.representatives[at]]
    tree = clusterers.hierarchy(method, found)
    result = Result(
        items=prepared.items,
        labels=labels,
        confidence=confidence,
        nodes=nodes,
        node_graph=prepared.graph,
        node_linked=found.linked,
        representatives=representatives,
        method=method.name,
        parameters=method.parameters,
        state=state,
        settings={
            "metric": prepared.graph.metric,
            "k": search.k,
            "engine": search.engine,
            "seed": search.seed,
        },
        notes=prepared.items.notes + prepared.notes,
        tree=None if tree is None else tree.take(nodes.of_item),
    )
    return replace(result, **corrections.constrained(result))


def run(items: Items, method: Method, search: Search) -> Result:
    return finish(prepare(items, search, [method]), method)
