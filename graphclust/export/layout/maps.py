"""The map of a clustering: discs for vectors and matrices, and a force-directed layout for networks.

The unit of length is about the distance between adjacent items.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..centrality import centrality
from ..overview import Overview
from . import discs, forces

if TYPE_CHECKING:
    import scipy.sparse as sp

SPRINGS = 1.8  # the stiffness of all of a node's edges, per unit of its mass
CROSSING = 0.3  # an edge between communities pulls this share as hard
MARGIN = 0.1  # of free space around a node
SMALL = 400  # the most nodes for Kamada and Kawai's layout, whose time is quadratic
HUBS = 200  # the most nodes that are offered a label


@dataclass(frozen=True, eq=False)
class Layout:
    """Where and how large to draw everything. Clusters have the numbers of the `Overview`."""

    items: np.ndarray  # (items, 2)
    sizes: np.ndarray  # (items,) radii
    centres: np.ndarray  # (clusters, 2)
    radii: np.ndarray  # (clusters,) of the discs, or of discs as spread out as a network's communities
    labelled: np.ndarray  # the item rows of a network's hubs, the most deserving of a label first
    edges: np.ndarray  # (m, 2) item rows: a network's own edges


def arrange(
    overview: Overview, positions: np.ndarray | None = None, pagerank: np.ndarray | None = None
) -> Layout:
    """Lay out the items.

    Parameters
    ----------
    overview : Overview
    positions : ndarray of shape (items, 2), optional
        Saved positions to keep. Sizes then follow their scale.
    pagerank : ndarray of shape (items,), optional
        What sizes a network's nodes, if not their PageRank in it.

    Returns
    -------
    Layout

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export.layout import arrange
    >>> from graphclust.export.overview import Overview
    >>> layout = arrange(Overview.of(graphclust.cluster(nx.star_graph(9))))
    >>> layout.items.shape, int(layout.sizes.argmax()), int(layout.labelled[0]), len(layout.edges)
    ((10, 2), 0, 0, 9)
    """
    own, of_item = overview.clustering.items.edges, overview.of_item
    if own is None or not len(of_item):
        sizes, hubs, edges = 0.16 + 0.24 * overview.density, np.zeros(0, int), np.zeros((0, 2), np.int32)
        if positions is None:
            centres, radii = discs.discs(overview)
            return Layout(centres[of_item] + discs.rings(overview, radii), sizes, centres, radii, hubs, edges)
    else:
        pagerank = centrality(overview.clustering)["pagerank"].to_numpy() if pagerank is None else pagerank
        sizes, hubs = _sizes(pagerank), _hubs(overview, pagerank)
        edges = np.column_stack([own.sources, own.targets])
    if positions is None:
        positions = _network(overview, sizes)
    else:
        sizes = sizes * _spacing(positions)
    centres = np.column_stack([np.bincount(of_item, x) / overview.sizes for x in positions.T])
    spread = np.square(positions - centres[of_item]).sum(1) + np.square(sizes) / 2
    radii = np.sqrt(2 * np.bincount(of_item, spread) / overview.sizes)
    return Layout(positions, sizes, centres, radii, hubs, edges)


def _sizes(pagerank: np.ndarray) -> np.ndarray:
    """Radii whose area grows with the PageRank above the lowest, up to a share of the map."""
    excess = pagerank - pagerank.min()
    if excess.max() < 1e-4 * pagerank.mean():  # equal but for rounding
        return np.full(len(excess), 0.3)
    growth = 0.24 * np.sqrt(excess / excess.mean())
    return 0.12 + growth * min(1, (1 + np.sqrt(len(excess)) / 25) / growth.max())


def _hubs(overview: Overview, pagerank: np.ndarray) -> np.ndarray:
    """Each community's first node, and all of at least the mean PageRank. Communities take turns."""
    rows = np.lexsort((-pagerank, overview.of_item))
    rank = np.arange(len(rows)) - overview.starts[overview.of_item[rows]]
    first = (rank == 0) & (overview.sizes[overview.of_item[rows]] > 2)
    kept = first | (pagerank[rows] > 0.999 * pagerank.mean())
    return rows[kept][np.argsort(-pagerank[rows[kept]] / (1 + rank[kept]), kind="stable")[:HUBS]]


def _spacing(positions: np.ndarray) -> float:
    """The usual distance between adjacent nodes."""
    from scipy.spatial import KDTree

    distinct = np.unique(positions, axis=0)
    return float(np.median(KDTree(distinct).query(distinct, [2])[0])) if len(distinct) > 1 else 1.0


def _network(overview: Overview, sizes: np.ndarray) -> np.ndarray:
    """Lay out the communities as single nodes, and then their members from there."""
    import scipy.sparse as sp

    n, of_item = len(sizes), overview.of_item
    masses = np.maximum(3.6 * np.square(sizes + 2 * MARGIN), 0.6)
    springs = _springs(overview, masses)
    if n <= SMALL:
        start = _kamada_kawai(springs, masses)
    else:
        member = sp.csr_array((np.ones(n), (np.arange(n), of_item)))
        between, totals = member.T @ springs @ member, member.T @ masses
        between = sp.csr_array(between - sp.diags_array(between.diagonal()))
        count, radii = len(totals), np.sqrt(totals / np.pi)
        start = _kamada_kawai(between, totals) if count <= SMALL else discs.discs(overview)[0]
        centres = forces.relax(start, between, totals, 1.15 * radii, np.arange(count), _steps(count))
        start = centres[of_item] + np.tanh(discs.smoothed(overview) / 2) * radii[of_item, None]
    start = start + np.random.default_rng(0).uniform(-0.3, 0.3, (n, 2))
    return forces.relax(start, springs, masses, sizes + MARGIN, of_item, _steps(n))


def _steps(n: int) -> int:
    return int(np.clip(20_000 / np.sqrt(n), 30, 300))


def _springs(overview: Overview, masses: np.ndarray) -> "sp.csr_array":
    """Each node shares a stiffness that follows its mass among its edges, by the roots of their weights."""
    import scipy.sparse as sp

    graph, n = overview.graph, len(masses)
    a, b, weights = graph.sources(), graph.indices, np.sqrt(graph.weights.clip(0), dtype=np.float64)
    weights *= np.where(overview.of_item[a] == overview.of_item[b], 1, CROSSING)
    totals = np.bincount(a, weights, n) + np.bincount(b, weights, n)
    share = SPRINGS * masses / np.where(totals > 0, totals, 1)
    weights *= (share[a] + share[b]) / 2
    springs = sp.csr_array((weights, b, graph.indptr), shape=(n, n))
    return springs + springs.T


def _kamada_kawai(springs: "sp.csr_array", masses: np.ndarray) -> np.ndarray:
    """igraph's layout by shortest paths, which untangles what forces alone would leave folded."""
    import igraph

    n, links = len(masses), springs.tocoo()
    kept = (links.row < links.col) & (links.data > 0)
    a, b = links.row[kept], links.col[kept]
    lengths = np.clip(links.data[kept] / np.sqrt(masses[a] * masses[b]), 1e-4, None) ** -0.25
    graph = igraph.Graph(n, np.column_stack([a, b]).tolist())
    seed = np.random.default_rng(0).standard_normal((n, 2))
    points = np.array(graph.layout_kamada_kawai(seed=seed.tolist(), weights=lengths.tolist() or None).coords)
    points = points - points.mean(0) + 1e-3 * seed
    return points * np.sqrt(masses.sum() / np.square(points).sum(1).mean() / 2)
