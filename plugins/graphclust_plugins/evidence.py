"""Edge weights from shared neighbours.

A neighbour graph lists k neighbours for every item, strangers included, and its similarities vary little.
Community detection needs a graph whose edges mean "the same". These functions make one, without labels.
"""

from typing import Any

import numpy as np

from graphclust import Graph
from graphclust.kernels import nearby_order
from graphclust.parallel import kernel, map_blocks

WIDTH = 32  # neighbours read per item
SAMPLE = 2048  # items that the calibration reads
TIGHT = 0.65  # the overlap of the closest pairs, where clusters are not much larger than WIDTH
SURE = 0.6  # the least overlap that a sure arc is credited with
NEEDED = 0.4  # the support that an edge needs
CONTRAST = 0.4  # the share of its ends' best contrast that an edge needs
LEAST_CONTRAST = 0.25  # and what it needs in any case, between vectors


def sample(graph: Graph) -> np.ndarray:
    """Up to SAMPLE nodes, evenly spread."""
    return np.arange(0, graph.n_nodes, -(-graph.n_nodes // SAMPLE) or 1)


def calibrate(graph: Graph) -> dict[str, Any]:
    """The mean overlap of two neighbour lists by their owners' distance, and two landmark distances.

    Lists overlap little inside a cluster much larger than WIDTH. So an arc is `sure` if it is no longer than
    those with the most overlap, or than half of `far`, the distance of strangers.
    """
    graph = graph.top(WIDTH)
    nodes = sample(graph)
    arcs = graph.arcs_of(nodes)
    if graph.metric == "graph" or not len(arcs):
        return {"distances": [0.0], "overlaps": [TIGHT], "sure": 0.0, "far": 0.0, "top": 0.0}
    top = float(graph.weights.max())
    lengths = distances(graph, top)
    shared = overlaps(graph, *_by_rank(graph, np.ones(WIDTH + 1)), nodes)[arcs]
    bins = np.array_split(np.argsort(lengths[arcs], kind="stable"), min(20, -(-len(arcs) // 50)))
    curve = np.maximum.accumulate([shared[part].mean() for part in reversed(bins)])[::-1]
    far = stranger_distance(graph, top)
    return {
        "distances": [float(lengths[arcs[part]].mean()) for part in bins],
        "overlaps": (curve * max(TIGHT / max(curve[0], 0.01), 1)).tolist(),
        "sure": float(max(1.05 * np.median(lengths[arcs[shared >= np.quantile(shared, 0.9)]]), far / 2)),
        "far": far,
        "top": top,
    }


def stranger_distance(graph: Graph, top: float) -> float:
    """The root mean square distance of two random vectors; for a matrix, the largest that it shows.

    Vectors that are too few to be centred go by their largest distance too, or by a cosine of 0.875.
    """
    if graph.metric == "cosine":
        if (mean := graph.space.mean) is None:
            return float(np.clip(distances(graph, top).max(), 0.5, np.sqrt(2)))
        return float(np.sqrt(2 * max(1 - mean @ mean, 0)))
    if graph.points is not None:
        return float(np.sqrt(2 * graph.points[sample(graph)].var(0, np.float64).sum()))
    return float(max(distances(graph, top).max(), np.sqrt(2 * max(top, 0)) * (graph.metric == "affinity")))


def distances(graph: Graph, top: float) -> np.ndarray:
    """Each arc's length, without centring. Affinities are read as cosines whose largest is `top`."""
    if graph.metric == "affinity":
        return np.sqrt(2 * np.maximum(np.float32(top) - graph.weights, 0))
    if graph.metric == "cosine":
        return np.sqrt(2 - 2 * np.minimum(graph.values, 1))
    return graph.values


def support(graph: Graph, state: dict[str, Any], nodes: np.ndarray | None = None) -> np.ndarray:
    """A weight per arc of a neighbour graph cut to WIDTH, 0 where its ends look like strangers.

    Three parts in four are the overlap that is usual at the arc's distance, and one its own overlap.
    The weight then falls with the arc's contrast against the best of either end.
    Only the arcs of `nodes` are filled in, if given.
    """
    nodes = nearby_order(graph.indptr, graph.indices) if nodes is None else nodes
    out = overlaps(graph, *_by_rank(graph, 1 / (np.arange(WIDTH + 1) + 5)), nodes)
    lists = graph.indptr, graph.indices, distances(graph, state["top"])
    grid = np.linspace(0, state["distances"][-1] or 1, 256)
    usual = np.interp(grid, state["distances"], state["overlaps"])
    floor = 0.0 if graph.metric == "affinity" else CONTRAST  # a narrow kernel has no such scale
    least = 1e-6 if graph.points is None else LEAST_CONTRAST  # a matrix may list no stranger at all
    if graph.metric == "affinity" and not state["far"]:  # every affinity is the same, and none is positive
        least = np.inf
    rule = usual, float(grid[1]), state["sure"], state["far"] or np.inf, floor, least
    map_blocks(lambda a, b: _support(*lists, *rule, nodes[a:b], out), len(nodes), 1 << 13)
    return out


def reweighted(graph: Graph, state: dict[str, Any]) -> Graph:
    """The supported edges, weighted by their support. The user's own graph keeps every positive edge."""
    if graph.metric == "graph":
        return _reweighted_network(graph)
    graph = graph.top(WIDTH)
    weights = support(graph, state)
    kept = np.flatnonzero(weights > 0)
    return Graph.from_edges(graph.n_nodes, graph.sources()[kept], graph.indices[kept], weights[kept])


def _reweighted_network(graph: Graph) -> Graph:
    """Each undirected edge's weight times the overlap of its ends' neighbourhoods."""
    n = graph.n_nodes
    both = Graph.network(n, graph.sources(), graph.indices, graph.weights) if graph.directed else graph
    both = both if both.weights.min(initial=1) > 0 else both.where(both.weights > 0)
    sources, degrees = both.sources(), np.diff(both.indptr)
    strength = np.bincount(sources, both.weights, n)
    own = 1 / (degrees + 1)
    mass = both.weights / strength[sources] * (1 - own[sources])
    shared = overlaps(both, mass, own, np.arange(n), longer=False)
    once = (degrees[sources] - degrees[both.indices]) * 2 + (sources < both.indices) > 0
    return Graph.network(n, sources[once], both.indices[once], (both.weights * shared)[once])


def _by_rank(graph: Graph, profile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masses of arcs and of nodes: each list, with its owner first, shares 1 in the ratios of `profile`."""
    degrees, profile = np.diff(graph.indptr), profile.astype(np.float32)
    scale = 1 / profile.cumsum()[degrees]
    return (scale[:, None] * profile[1:])[np.arange(WIDTH) < degrees[:, None]], scale * profile[0]


def overlaps(
    graph: Graph, mass: np.ndarray, own: np.ndarray, nodes: np.ndarray, longer: bool = True
) -> np.ndarray:
    """For each arc i → j of `nodes`, the sum over all x of min(i's mass on x, j's mass on x).

    Without `longer`, arcs to a longer list are skipped, so that a hub's list is not read once per edge.
    """
    out = np.zeros(graph.n_edges, np.float32)
    lists = graph.indptr, graph.indices, mass.astype(np.float32, copy=False), own.astype(np.float32)
    map_blocks(lambda a, b: _overlaps(*lists, nodes[a:b], longer, out), len(nodes), 1 << 12)
    return out


@kernel
def _overlaps(
    indptr: np.ndarray,
    indices: np.ndarray,
    mass: np.ndarray,
    own: np.ndarray,
    nodes: np.ndarray,
    longer: bool,
    out: np.ndarray,
) -> None:
    held = np.zeros(len(own), np.float32)
    for i in nodes:
        first, last = indptr[i], indptr[i + 1]
        for arc in range(first, last):
            held[indices[arc]] = mass[arc]
        held[i] = own[i]
        for arc in range(first, last):
            j = indices[arc]
            if longer or indptr[j + 1] - indptr[j] <= last - first:
                total = min(held[j], own[j])
                for theirs in range(np.uint64(indptr[j]), np.uint64(indptr[j + 1])):
                    total += min(held[np.uint32(indices[theirs])], mass[theirs])
                out[arc] = total
        for arc in range(first, last):
            held[indices[arc]] = 0
        held[i] = 0


@kernel
def _support(
    indptr: np.ndarray,
    indices: np.ndarray,
    lengths: np.ndarray,
    usual: np.ndarray,
    step: float,
    sure: float,
    far: float,
    floor: float,
    least: float,
    nodes: np.ndarray,
    shared: np.ndarray,
) -> None:
    """Overlaps become weights in place. Contrast is 1 for a copy and 0 for a stranger."""
    for i in nodes:
        for arc in range(indptr[i], indptr[i + 1]):
            j = indices[arc]
            expected = usual[int(min(lengths[arc] / step + 0.5, len(usual) - 1))]
            expected = max(expected, SURE) if lengths[arc] <= sure else expected
            weight = min(max((3 * expected + shared[arc]) / 4 / NEEDED - 1, 0), 1)
            nearest = min(lengths[indptr[i]], lengths[indptr[j]] if indptr[j + 1] > indptr[j] else np.inf)
            contrast, best = 1 - (lengths[arc] / far) ** 2, 1 - (nearest / far) ** 2
            shared[arc] = (
                weight * max(contrast / max(best, contrast) - floor, 0) / (1 - floor)
                if contrast > least
                else 0
            )
