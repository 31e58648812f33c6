"""Keeping the neighbour lists right as items come and go. Graphs here are over item rows."""

from dataclasses import replace

import numpy as np

from ... import neighbors
from ...core.graph import Graph
from ...core.nodes import Nodes
from ...core.points import Points
from ...core.space import Space
from ...neighbors import Search
from ...neighbors.shortlist import Found
from ..geometry import Geometry, Lists, no_arcs
from . import scan

EXACT_PAIRS = 6e9  # past this many comparisons, an approximate search of everything is quicker


def extended(geometry: Geometry, search: Search) -> Lists:
    """The lists, grown to all the vectors."""
    vectors, nodes, before, space = geometry.vectors, geometry.nodes, len(geometry.near), geometry.near.space
    assert vectors is not None
    near, k = geometry.near.padded(len(vectors)), _length(nodes, search)
    fresh = nodes.first[nodes.first >= before]
    if len(fresh) and k:
        last = near.last("values" if space.is_distance else "weights").astype(float)
        reach = np.where(near.degrees < k, np.inf, np.square(last) if space.is_distance else 2 - 2 * last)
        new = vectors.points(fresh, space)
        closest, gaining = scan.nearest(vectors, nodes, new, k, nodes.of_item[fresh], reach)
        gaining = gaining[gaining < before]
        held = near.only(gaining)
        offers = neighbors.nearest(vectors.points(gaining, space), new, k, within=reach[gaining])
        kept = held.sources(), held.indices, held.weights, held.values
        arcs = zip(kept, _arcs(gaining, fresh, offers), _arcs(fresh, nodes.first, closest), strict=True)
        merged = Graph.from_edges(len(near), *map(np.concatenate, arcs)).top(k)
        near = near.replaced(np.concatenate([gaining, fresh]), merged)
    return _with_copies(near, nodes)


def refilled(geometry: Geometry, search: Search) -> Lists:
    """The lists, after some items have gone, with every one full again."""
    vectors, nodes, near = geometry.vectors, geometry.nodes, geometry.near
    assert vectors is not None
    short = nodes.first[near.degrees[nodes.first] < (k := _length(nodes, search))]
    if len(short) * len(nodes.first) > EXACT_PAIRS:
        found = built(Points(vectors.whole, nodes.first, near.space), search)
        near = near.replaced(short, placed(found, nodes.first, len(near), np.isin(nodes.first, short)))
    elif len(short):
        closest, _ = scan.nearest(vectors, nodes, vectors.points(short, near.space), k, nodes.of_item[short])
        near = near.replaced(short, Graph.from_edges(len(near), *_arcs(short, nodes.first, closest)))
    return _with_copies(near, nodes)


def built(points: Points, search: Search) -> Graph:
    """A new search, whose weights mean what those of the stored graph do."""
    graph, space = neighbors.build(points, search), points.space
    weights = space.weights(graph.values) if space.is_distance else graph.weights
    return replace(graph, weights=weights, space=space, points=points)


def surroundings(near: Lists, core: np.ndarray, enough: int) -> np.ndarray:
    """A mask of the rows `core` and their neighbours, widened further until it has `enough` rows."""
    inside = np.zeros(len(near), np.bool_)
    inside[core] = True
    wanted = len(near)  # all of the first ring, and of later ones what is still missing
    while len(core) and wanted > 0:
        reached = np.zeros_like(inside)
        reached[near.only(core).indices] = True
        core = np.flatnonzero(reached & ~inside)[:wanted]
        inside[core] = True
        wanted = enough - int(np.count_nonzero(inside))
    return inside


def placed(graph: Graph, rows: np.ndarray, n: int, keep: np.ndarray) -> Graph:
    """The lists of the nodes in the mask `keep`, in a graph of n nodes where node i is `rows[i]`."""
    part = graph.where(keep[graph.sources()])
    return Graph.from_edges(n, rows[part.sources()], rows[part.indices], part.weights, part.values)


def _with_copies(near: Lists, nodes: Nodes) -> Lists:
    """The lists with each further copy listing the first, and zero vectors nothing."""
    if len(nodes.first) == len(near):
        return near
    others = np.ones(len(near), np.bool_)
    others[nodes.first] = False
    return near.replaced(others, nodes.to_items(no_arcs(len(nodes.first), Space(near.space.metric))))


def _length(nodes: Nodes, search: Search) -> int:
    assert search.k is not None
    return max(min(search.k, len(nodes.first) - 1), 0)


def _arcs(rows: np.ndarray, base: np.ndarray, found: Found) -> tuple[np.ndarray, ...]:
    indices, weights, values = found
    real = indices >= 0
    return np.repeat(rows, real.sum(1)), base[indices[real]], weights[real], values[real]
