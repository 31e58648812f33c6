"""A map in linear time: each cluster is a disc of its own, near those that it has most edges to.

Within a disc the most typical items lie in the middle, and neighbours lie on the same side.
The unit of length is the distance between adjacent items.
"""

import numpy as np

from ...parallel import kernel
from ..overview import Overview

SMOOTHING = 16  # rounds of averaging that bring neighbours to the same side
PIXEL = 0.5  # of the raster on which discs are kept apart


def discs(overview: Overview) -> tuple[np.ndarray, np.ndarray]:
    """Place the clusters, so that no two discs touch.

    Parameters
    ----------
    overview : Overview

    Returns
    -------
    centres : ndarray of shape (clusters, 2)
    radii : ndarray of shape (clusters,)

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export.layout.discs import discs
    >>> from graphclust.export.overview import Overview
    >>> discs(Overview.of(graphclust.cluster(nx.barbell_graph(4, 0))))[1].round(2).tolist()
    [1.13, 1.13]
    """
    radii = np.sqrt(overview.sizes / np.pi)
    if not len(radii):
        return np.zeros((0, 2)), radii
    room = (1.4 if overview.graph.metric == "graph" else 1.08) * radii + 0.35  # a network's edges need space
    filled = 0.5 + 0.45 / (1 + len(radii) / 40)  # a few discs pack more tightly than a crowd
    order = _linkage_order(overview)
    area = np.square(room[order])
    along = np.empty((len(radii), 4))
    along[order] = (np.cumsum(area)[:, None] - area[:, None] * np.linspace(1 / 8, 7 / 8, 4)) / area.sum()
    extent = np.sqrt(area.sum() / filled) / PIXEL
    targets = _to_disc(_hilbert(along.ravel())).reshape(-1, 4, 2).mean(1) * extent
    away = np.linalg.norm(targets, axis=1) + 1e-9
    targets *= np.clip((extent - 1.2 * room / PIXEL) / away, 0, 1)[:, None]  # large discs keep off the rim
    half = int(1.3 * extent + 4 * room[0] / PIXEL) + 8
    centres = _place_discs(targets + half, room / PIXEL, np.zeros((2 * half, 2 * half), np.bool_))
    return (centres - half) * PIXEL, radii


def _linkage_order(overview: Overview) -> np.ndarray:
    """Clusters in a row, by Borůvka's rounds: each group joins the one that it is most linked to."""
    import scipy.sparse as sp
    from scipy.sparse.csgraph import connected_components

    a, b, weights = (overview.links[name].to_numpy() for name in ("a", "b", "weight"))
    n = len(overview.ids)
    levels = [np.arange(n)]
    jitter = np.random.default_rng(0).uniform(0.999, 1, len(weights))  # equal weights would join all at once
    weights = weights * jitter
    while len(a):
        links = sp.csr_array((np.r_[weights, weights], (np.r_[a, b], np.r_[b, a])), shape=(n, n)).tocoo()
        members = np.bincount(levels[-1], minlength=n)
        affinity = links.data / np.sqrt(members[links.col])
        strongest = np.zeros(n)
        np.maximum.at(strongest, links.row, affinity)
        best = affinity == strongest[links.row]
        joins = sp.coo_array((np.ones(best.sum()), (links.row[best], links.col[best])), shape=(n, n))
        n, group = connected_components(joins, directed=False)
        levels.append(group[levels[-1]])
        left = group[links.row] < group[links.col]
        a, b, weights = group[links.row[left]], group[links.col[left]], links.data[left]
    return np.lexsort(levels)


def _hilbert(along: np.ndarray, depth: int = 11) -> np.ndarray:
    """Points in the square from -1 to 1, at these fractions of a curve that fills it."""
    steps = (along * 4**depth).astype(np.int32)
    x, y = np.zeros_like(steps), np.zeros_like(steps)
    for side in 1 << np.arange(depth, dtype=np.int32):
        right = steps >> 1 & 1
        up = (steps ^ right) & 1
        flipped = np.where(right, side - 1 - y, y), np.where(right, side - 1 - x, x)
        x, y = np.where(up, x, flipped[0]) + side * right, np.where(up, y, flipped[1]) + side * up
        steps >>= 2
    return (np.column_stack([x, y]) + 0.5) / 2 ** (depth - 1) - 1


def _to_disc(points: np.ndarray) -> np.ndarray:
    """Shirley and Chiu's concentric map from the square, which keeps the density even."""
    x, y = points[:, 0], points[:, 1]
    wide = np.abs(x) > np.abs(y)
    angle = np.where(wide, y / x, 2 - x / y) * np.pi / 4
    return np.where(wide, x, y)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


@kernel
def _place_discs(targets: np.ndarray, radii: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """Put each disc, the largest first, at the first free place on a spiral around its target."""
    centres = np.empty_like(targets)
    for i in range(len(radii)):
        radius, trial, free = radii[i], 0, False
        while not free:
            reach = (0.3 + radius / 16) * trial**0.5 * (1 + trial / 2000) % len(taken)
            x = targets[i, 0] + reach * np.cos(2.39996 * trial)
            y = targets[i, 1] + reach * np.sin(2.39996 * trial)
            trial += 1
            free = radius < min(x, y) and max(x, y) < len(taken) - radius - 1
            if free:
                free = not taken[int(x), int(y)]
                for u in range(int(x - radius + 0.5), int(x + radius + 0.5) if free else 0):
                    chord = max(radius**2 - (u + 0.5 - x) ** 2, 0.0) ** 0.5
                    for v in range(int(y - chord + 0.5), int(y + chord + 0.5)):
                        free &= not taken[u, v]
                    if not free:
                        break
        centres[i, 0], centres[i, 1] = x, y
        for u in range(int(x - radius + 0.5), int(x + radius + 0.5)):
            chord = max(radius**2 - (u + 0.5 - x) ** 2, 0.0) ** 0.5
            for v in range(int(y - chord + 0.5), int(y + chord + 0.5)):
                taken[u, v] = True
    return centres


def smoothed(overview: Overview) -> np.ndarray:
    """Random points that are averaged again and again with those of their neighbours in the same cluster.

    Parameters
    ----------
    overview : Overview

    Returns
    -------
    ndarray of shape (items, 2)
        Within a cluster, each coordinate has mean 0 and variance 1, unless the points have merged.

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export.layout.discs import smoothed
    >>> from graphclust.export.overview import Overview
    >>> smoothed(Overview.of(graphclust.cluster(nx.path_graph(9)))).shape
    (9, 2)
    """
    import scipy.sparse as sp

    nodes, graph = overview.clustering.nodes, overview.graph.top(8)
    cluster, sources = overview.of_item[nodes.first], graph.sources()
    inside = cluster[sources] == cluster[graph.indices]
    near = sp.csr_array((inside.astype(np.float32), graph.indices, graph.indptr), shape=(graph.n_nodes,) * 2)
    degrees = 1 + near.sum(0) + near.sum(1)
    counts = np.maximum(np.bincount(cluster, minlength=len(overview.ids)), 1)

    def mean(values: np.ndarray) -> np.ndarray:
        return (np.bincount(cluster, values, len(counts)) / counts).astype(np.float32)[cluster]

    def standard(values: np.ndarray) -> np.ndarray:
        values = values - mean(values)
        return values / (np.sqrt(mean(values * values)) + 1e-9)

    points = np.random.default_rng(0).standard_normal((graph.n_nodes, 2), np.float32)
    for done in range(1, SMOOTHING + 1):
        points = (points + near @ points + near.T @ points) / degrees[:, None]
        if done % 4 == 0:  # keep the two coordinates centred and distinct within each cluster
            x = standard(points[:, 0])
            points = np.column_stack([x, standard(points[:, 1] - x * mean(x * points[:, 1]))])
    return np.vstack([points, [1, 0]])[nodes.of_item]


def rings(overview: Overview, radii: np.ndarray) -> np.ndarray:
    """Space the items evenly on rings around their clusters' centres.

    Parameters
    ----------
    overview : Overview
    radii : ndarray of shape (clusters,)

    Returns
    -------
    ndarray of shape (items, 2)
        Each item's offset from its centre.

    Examples
    --------
    >>> import graphclust, networkx as nx, numpy as np
    >>> from graphclust.export.layout.discs import rings
    >>> from graphclust.export.overview import Overview
    >>> offsets = rings(Overview.of(graphclust.cluster(nx.barbell_graph(4, 0))), np.ones(2))
    >>> np.hypot(*offsets.T).round(2).tolist()[:2]
    [0.5, 0.5]
    """
    rows, angles = overview.typical_first, np.arctan2(*smoothed(overview).T[::-1])
    cluster = overview.of_item[rows]
    sizes, count = overview.sizes[cluster], np.maximum(np.round(radii), 1)[cluster]
    ring = np.floor(count * np.sqrt((np.arange(len(rows)) - overview.starts[cluster] + 0.5) / sizes))
    begins = np.r_[True, (np.diff(cluster) != 0) | (np.diff(ring) != 0)][: len(rows)]
    number = np.cumsum(begins) - 1
    rows = rows[np.argsort(8.0 * number + angles[rows])]
    place = (np.arange(len(rows)) - np.flatnonzero(begins)[number] + 0.5) / np.bincount(number)[number]
    turn = 2 * np.pi * (place - 0.5)
    distance = np.where(sizes > 1, (ring + 0.5) * radii[cluster] / count, 0)
    offsets = np.empty((len(rows), 2))
    offsets[rows] = distance[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
    return offsets
