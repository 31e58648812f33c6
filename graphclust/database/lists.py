"""Keeping the neighbour lists right as items come and go. Graphs here are over item rows."""

from dataclasses import replace

import numpy as np

from .. import neighbors
from ..graph import Graph
from ..neighbors import Search
from ..neighbors.codes import Codes, float_type
from ..neighbors.shortlist import Found
from ..nodes import Nodes
from ..parallel import map_blocks
from ..points import Points
from ..space import Space
from .state import no_arcs

EXACT_PAIRS = 6e9  # past this many comparisons, an approximate search of everything is quicker


def extended(graph: Graph, vectors: np.ndarray, nodes: Nodes, search: Search) -> Graph:
    """The graph of the first rows of `vectors`, grown to all of them."""
    before, n = graph.n_nodes, len(vectors)
    points, k = Points.of(vectors, graph.space), _length(nodes, search)
    graph = replace(graph, indptr=np.pad(graph.indptr, (0, n - before), "edge"), points=points)
    old, fresh = np.sort(nodes.first[nodes.first < before]), nodes.first[nodes.first >= before]
    if len(fresh) and len(old):
        gaining = old[_within_reach(graph, old, points.subset(fresh), k)]
        offers = _arcs(gaining, fresh, neighbors.nearest(points.subset(gaining), points.subset(fresh), k))
        held = graph.arcs_of(gaining)
        kept = np.repeat(gaining, np.diff(graph.indptr)[gaining]), *(a[held] for a in _data(graph))
        merged = Graph.from_edges(n, *map(np.concatenate, zip(kept, offers, strict=True))).top(k)
        graph = spliced(graph, gaining, merged)
    return _relisted(graph, fresh, nodes, search)


def reduced(graph: Graph, keep: np.ndarray, vectors: np.ndarray, nodes: Nodes, search: Search) -> Graph:
    """The graph of the rows `keep`, whose vectors and nodes are given, with every list full again."""
    graph = replace(graph.subgraph(keep), points=Points.of(vectors, graph.space))
    short = nodes.first[np.diff(graph.indptr)[nodes.first] < _length(nodes, search)]
    return _relisted(graph, short, nodes, search)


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
    before = np.diff(graph.indptr)
    after = np.where(stays, before, np.diff(other.indptr))
    kept, places = np.repeat(stays, before), np.repeat(stays, after)
    changed = np.flatnonzero(~places)
    arrays = []
    for old, new in zip(_data(graph), _data(other), strict=True):
        arrays.append(np.empty(len(places), old.dtype))
        arrays[-1][places], arrays[-1][changed] = old[kept], new
    indptr = np.concatenate([[0], after.cumsum()])
    return replace(graph, indptr=indptr, indices=arrays[0], weights=arrays[1], values=arrays[2])


def placed(graph: Graph, rows: np.ndarray, n: int, keep: np.ndarray) -> Graph:
    """The lists of the nodes in the mask `keep`, in a graph of n nodes where node i is `rows[i]`."""
    part = graph.where(keep[graph.sources()])
    return Graph.from_edges(n, rows[part.sources()], rows[part.indices], part.weights, part.values)


def _relisted(graph: Graph, rows: np.ndarray, nodes: Nodes, search: Search) -> Graph:
    """The graph with new lists for `rows`, and each further copy listing the first."""
    assert graph.points is not None
    n, base = graph.n_nodes, graph.points.subset(nodes.first)
    found = no_arcs(n)
    if len(rows) * len(base) > EXACT_PAIRS:
        found = placed(built(base, search), nodes.first, n, np.isin(nodes.first, rows))
    elif len(rows) and (k := _length(nodes, search)):
        nearest = neighbors.nearest(graph.points.subset(rows), base, k, nodes.of_item[rows])
        found = Graph.from_edges(n, *_arcs(rows, nodes.first, nearest))
    graph = spliced(graph, rows, found)
    others = np.setdiff1d(np.arange(n), nodes.first, assume_unique=True)
    if not len(others):
        return graph
    return spliced(graph, others, nodes.to_items(no_arcs(len(nodes.first), Space(graph.space.metric))))


def _within_reach(graph: Graph, old: np.ndarray, fresh: Points, k: int) -> np.ndarray:
    """Whether each old row may have a fresh point closer than the last on its list. Errs towards yes."""
    assert graph.points is not None
    points, full = graph.points, np.diff(graph.indptr)[old] >= k
    reach, last = np.full(len(old), np.inf), graph.indptr[old[full] + 1] - 1
    reach[full] = (
        np.square(graph.values[last], dtype=float) if graph.space.is_distance else 2 - 2 * graph.weights[last]
    )
    new = Codes.of(fresh, float_type(fresh))
    slack = 1000 * np.finfo(new.dtype).eps  # type: ignore[type-var]

    def block(a: int, b: int) -> np.ndarray:
        some = Codes.of(points.subset(old[a:b]), new.dtype)
        scores = some.rows @ new.rows.T
        if graph.space.is_distance:
            scores -= (1 - slack) * new.square / 2
        least = (1 - slack) * some.square - 2 * scores.max(1) + (0 if graph.space.is_distance else 1 - slack)
        return least <= reach[a:b] * (1 + 1e-5)

    return np.concatenate(
        map_blocks(block, len(old), max((1 << 19) // len(fresh), 256), "Updating neighbours")
    )


def _length(nodes: Nodes, search: Search) -> int:
    assert search.k is not None
    return max(min(search.k, len(nodes.first) - 1), 0)


def _data(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return graph.indices, graph.weights, graph.values


def _arcs(rows: np.ndarray, base: np.ndarray, found: Found) -> tuple[np.ndarray, ...]:
    indices, weights, values = found
    real = indices >= 0
    return np.repeat(rows, real.sum(1)), base[indices[real]], weights[real], values[real]
