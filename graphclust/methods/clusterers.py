"""Running a clusterer: its optional members, the checks on its answer, and the default confidence."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from .. import progress
from .._utils.arrays import frozen, renumber
from ..core.clustering import Partition
from ..core.errors import GraphclustError, PluginError
from ..core.graph import Graph
from ..core.hierarchy import Hierarchy
from ..parallel import kernel, map_blocks
from .registry import Method


def calibrate(method: Method, graph: Graph) -> dict[str, Any] | None:
    """What the method estimates from the whole data, as it will read back from a database."""
    if not hasattr(method.clusterer, "calibrate"):
        return None
    state = _call(method, "calibrate", graph)
    try:
        return json.loads(json.dumps(state, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise PluginError(f"method {method.name!r}: calibrate must return JSON data: {error}") from error


def partition(method: Method, graph: Graph, state: dict[str, Any] | None) -> Partition:
    """The method's checked answer, with labels from 0 by falling size, and a confidence for every node."""
    n = graph.n_nodes
    if n == 0:
        return Partition(np.zeros(0, np.int64), np.zeros(0, np.float32))
    with progress.step(f"Clustering with {method.name}"):
        answer = _call(method, "cluster", graph, *([state] if hasattr(method.clusterer, "calibrate") else []))
    found = answer if isinstance(answer, Partition) else Partition(answer)
    labels = renumber(_per_node(method, "labels", found.labels, n, "iu", -1, np.inf))
    if found.confidence is None:
        confidence = default_confidence(graph, labels)
    else:
        confidence = _per_node(method, "confidences", found.confidence, n, "iuf", 0, 1).astype(np.float32)
    if found.linked is not None and not (isinstance(found.linked, Graph) and found.linked.n_nodes == n):
        raise PluginError(f"method {method.name!r} must return a linked graph of {n} nodes")
    chosen = found.representatives
    if chosen is not None:
        chosen = _per_node(method, "representatives", chosen, n, "iu", 0, n - 1)
    return replace(found, labels=labels, confidence=confidence, representatives=chosen)


def hierarchy(method: Method, found: Partition) -> Hierarchy | None:
    """The checked levels of a partition from `partition`, over the nodes, or None if it has none."""
    who = f"method {method.name!r} must return"
    if found.levels is None:
        if found.support is not None:
            raise PluginError(f"{who} levels with their support")
        return None
    if not isinstance(found.levels, list | tuple | np.ndarray) or not len(found.levels):
        raise PluginError(f"{who} its levels as a list of label arrays, finest first")
    n = len(found.labels)
    levels = [_per_node(method, "labels in each level", each, n, "iu", -1, np.inf) for each in found.levels]
    support = found.support
    if support is not None:
        support = (
            _per_node(method, "supports", support, len(levels), "iuf", 0, 1, "level").astype(float).tolist()
        )
    try:
        tree = Hierarchy.of(levels, 0, support)
    except ValueError as error:
        raise PluginError(f"{who} nested levels, finest first; {error}") from error
    same = [level for level, count in enumerate(tree.counts) if count == found.labels.max() + 1]
    if not same or not np.array_equal(tree.labels(same[0]), found.labels):
        raise PluginError(f"{who} labels that are one of its levels")
    return tree.choose(max(same, key=lambda level: tree.support[level] or 0)).distinct()


def default_confidence(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """How far each node's closest neighbours bear out its cluster, from 0 to 1.

    A member of a cluster of s gets the share of its s - 1 closest neighbours that are in it, the
    closer ones counting more. A node on its own gets less, the higher its closest neighbour ranks it.
    """
    out = np.empty(graph.n_nodes, np.float32)
    given = frozen(graph.indptr, np.int64), frozen(graph.indices, np.int32), frozen(labels, np.int64)
    sizes = np.bincount(labels)
    map_blocks(lambda a, b: _confidence(*given, sizes, a, b, out), graph.n_nodes, 1 << 15)
    return out


@kernel
def _confidence(
    indptr: np.ndarray,
    indices: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    for i in range(start, stop):
        near = indices[indptr[i] : indptr[i + 1]]
        if len(near) == 0:
            out[i] = 1
        elif sizes[labels[i]] == 1:
            out[i] = 1
            theirs = indices[indptr[near[0]] : indptr[near[0] + 1]]
            for rank in range(len(theirs)):
                if theirs[rank] == i:
                    out[i] = 1 - 1 / (rank + 2)
        else:
            inside = total = 0.0
            for rank in range(min(len(near), sizes[labels[i]] - 1)):
                total += 1 / (rank + 4)
                inside += (labels[near[rank]] == labels[i]) / (rank + 4)
            out[i] = inside / total


def _call(method: Method, member: str, *arguments: Any) -> Any:
    try:
        return getattr(method.clusterer, member)(*arguments)
    except (GraphclustError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"method {method.name!r} failed in {member}: {error!r}") from error


def _per_node(
    method: Method, what: str, given: Any, n: int, kinds: str, low: float, high: float, per: str = "node"
) -> np.ndarray:
    wanted = f"method {method.name!r} must return {n} {'numeric' if 'f' in kinds else 'integer'} {what}"
    try:
        array = np.asarray(given)
    except ValueError as error:
        raise PluginError(f"{wanted}, one per {per}; got ragged rows") from error
    if array.shape != (n,) or array.dtype.kind not in kinds:
        raise PluginError(f"{wanted}, one per {per}; got shape {array.shape} of {array.dtype}")
    if not ((array >= low) & (array <= high)).all():
        raise PluginError(f"{wanted} from {low} to {high}; got {array.min()} to {array.max()}")
    return array
