"""Keeping the neighbour lists right as items come and go. Graphs here are over item rows."""

import threading
from dataclasses import replace

import numpy as np

from ... import neighbors
from ..._utils.arrays import frozen
from ...core.graph import Graph
from ...core.nodes import Nodes
from ...core.points import Points
from ...core.space import Space
from ...neighbors import Search
from ...neighbors.codes import Codes, float_type
from ...neighbors.shortlist import Found, Shortlist, rescore, spare
from ...parallel import kernel, map_blocks
from ..state import no_arcs

EXACT_PAIRS = 6e9  # past this many comparisons, an approximate search of everything is quicker


def extended(graph: Graph, vectors: np.ndarray, nodes: Nodes, search: Search) -> Graph:
    """The graph of the first rows of `vectors`, grown to all of them."""
    before, n = graph.n_nodes, len(vectors)
    points, k = Points.of(vectors, graph.space), _length(nodes, search)
    graph = replace(graph, indptr=np.pad(graph.indptr, (0, n - before), "edge"), points=points)
    fresh = nodes.first[nodes.first >= before]
    if len(fresh) and k:
        closest, gaining = _meet(graph, nodes, fresh, k)
        gaining = gaining[gaining < before]
        offers = neighbors.nearest(points.subset(gaining), points.subset(fresh), k)
        held = graph.arcs_of(gaining)
        kept = np.repeat(gaining, np.diff(graph.indptr)[gaining]), *(a[held] for a in _data(graph))
        arcs = zip(kept, _arcs(gaining, fresh, offers), _arcs(fresh, nodes.first, closest), strict=True)
        merged = Graph.from_edges(n, *map(np.concatenate, arcs)).top(k)
        graph = spliced(graph, np.concatenate([gaining, fresh]), merged)
    return _with_copies(graph, nodes)


def reduced(graph: Graph, keep: np.ndarray, vectors: np.ndarray, nodes: Nodes, search: Search) -> Graph:
    """The graph of the rows `keep`, whose vectors and nodes are given, with every list full again."""
    graph = replace(graph.subgraph(keep), points=Points.of(vectors, graph.space))
    short = nodes.first[np.diff(graph.indptr)[nodes.first] < _length(nodes, search)]
    if len(short):
        graph = spliced(graph, short, _searched(graph, short, nodes, search))
    return _with_copies(graph, nodes)


def built(points: Points, search: Search) -> Graph:
    """A new search, whose weights mean what those of the stored graph do."""
    graph, space = neighbors.build(points, search), points.space
    weights = space.weights(graph.values) if space.is_distance else graph.weights
    return replace(graph, weights=weights, space=space, points=points)


def surroundings(graph: Graph, core: np.ndarray, enough: int) -> np.ndarray:
    """A mask of the rows `core` and their neighbours, widened further until it has `enough` rows."""
    inside = np.zeros(graph.n_nodes, np.bool_)
    inside[core] = True
    wanted = graph.n_nodes  # all of the first ring, and of later ones what is still missing
    while len(core) and wanted > 0:
        reached = np.zeros_like(inside)
        reached[graph.indices[graph.arcs_of(core)]] = True
        core = np.flatnonzero(reached & ~inside)[:wanted]
        inside[core] = True
        wanted = enough - int(np.count_nonzero(inside))
    return inside


def spliced(graph: Graph, rows: np.ndarray, other: Graph) -> Graph:
    """`graph`, with the lists of `rows` taken from `other`, which lists nothing for any other row."""
    stays = np.ones(graph.n_nodes, np.bool_)
    stays[rows] = False
    indptr = np.concatenate([[0], np.where(stays, np.diff(graph.indptr), np.diff(other.indptr)).cumsum()])
    starts = np.where(stays, graph.indptr[:-1], other.indptr[:-1])

    def joined(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        out = np.empty(indptr[-1], old.dtype)
        bits = frozen(old).view(np.int32), frozen(new, old.dtype.type).view(np.int32), out.view(np.int32)
        map_blocks(lambda a, b: _splice(indptr, starts, stays, a, b, *bits), graph.n_nodes, 1 << 15)
        return out

    indices, weights, values = map(joined, _data(graph), _data(other))
    return replace(graph, indptr=indptr, indices=indices, weights=weights, values=values)


@kernel
def _splice(
    indptr: np.ndarray,
    starts: np.ndarray,
    stays: np.ndarray,
    start: int,
    stop: int,
    old: np.ndarray,
    new: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(start, stop):
        given = old if stays[i] else new
        for t in range(indptr[i + 1] - indptr[i]):
            out[indptr[i] + t] = given[starts[i] + t]


def placed(graph: Graph, rows: np.ndarray, n: int, keep: np.ndarray) -> Graph:
    """The lists of the nodes in the mask `keep`, in a graph of n nodes where node i is `rows[i]`."""
    part = graph.where(keep[graph.sources()])
    return Graph.from_edges(n, rows[part.sources()], rows[part.indices], part.weights, part.values)


def _searched(graph: Graph, rows: np.ndarray, nodes: Nodes, search: Search) -> Graph:
    """New lists for `rows`, and none for any other row."""
    assert graph.points is not None
    n, base = graph.n_nodes, graph.points.subset(nodes.first)
    if len(rows) * len(base) > EXACT_PAIRS:
        return placed(built(base, search), nodes.first, n, np.isin(nodes.first, rows))
    nearest = neighbors.nearest(graph.points.subset(rows), base, _length(nodes, search), nodes.of_item[rows])
    return Graph.from_edges(n, *_arcs(rows, nodes.first, nearest))


def _with_copies(graph: Graph, nodes: Nodes) -> Graph:
    """The graph with each further copy listing the first, and zero vectors nothing."""
    if len(nodes.first) == graph.n_nodes:
        return graph
    others = np.setdiff1d(np.arange(graph.n_nodes), nodes.first, assume_unique=True)
    return spliced(graph, others, nodes.to_items(no_arcs(len(nodes.first), Space(graph.space.metric))))


def _meet(graph: Graph, nodes: Nodes, fresh: np.ndarray, k: int) -> tuple[Found, np.ndarray]:
    """One pass over all the vectors, for both directions.

    Returns the k nearest nodes of each fresh row, and the rows that may have a fresh one closer than
    the last on their list. The second errs towards yes.
    """
    assert graph.points is not None
    points, rows = graph.points, np.sort(nodes.first)
    reach, full = np.full(len(rows), np.inf), np.diff(graph.indptr)[rows] >= k
    last = graph.indptr[rows[full] + 1] - 1
    reach[full] = (
        np.square(graph.values[last], dtype=float) if graph.space.is_distance else 2 - 2 * graph.weights[last]
    )
    new = Codes.of(points.subset(fresh), float_type(points))
    shrink = 1 - 1000 * np.finfo(new.dtype).eps  # type: ignore[type-var]
    half = shrink * new.square[:, None] / 2
    shortlist, lock = Shortlist(new, spare(k), nodes.of_item[fresh]), threading.Lock()
    asking = np.arange(len(fresh), dtype=np.int32)

    def block(a: int, b: int) -> np.ndarray:
        some, best = Codes.of(points.subset(rows[a:b]), new.dtype), np.full(b - a, -np.inf)
        for start in range(0, len(fresh), 512):
            part = slice(start, start + 512)
            dots = new.rows[part] @ some.rows.T
            with lock:
                shortlist.rate(asking[part], dots, some, nodes.of_item[rows[a:b]])
            dots -= half[part]
            best = np.maximum(best, dots.max(0))
        return shrink * some.square - 2 * best <= reach[a:b] * (1 + 1e-5)

    reached = np.concatenate(map_blocks(block, len(rows), 512, "Finding neighbours"))
    closest = rescore(points.subset(fresh), points.subset(nodes.first), shortlist.candidates(), k)
    return closest, rows[reached]


def _length(nodes: Nodes, search: Search) -> int:
    assert search.k is not None
    return max(min(search.k, len(nodes.first) - 1), 0)


def _data(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return graph.indices, graph.weights, graph.values


def _arcs(rows: np.ndarray, base: np.ndarray, found: Found) -> tuple[np.ndarray, ...]:
    indices, weights, values = found
    real = indices >= 0
    return np.repeat(rows, real.sum(1)), base[indices[real]], weights[real], values[real]
