"""Merging clusters: along the edges between them, and by their centroids where no edge is left."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._utils.arrays import frozen, renumber
from ..kernels import aggregate, best_per_group, components, edges_between, leiden, symmetrize
from ..parallel import kernel, map_blocks
from .graph import Graph
from .hierarchy import parents_of

HANDFUL = 4  # clusters at which `coarsen` stops
NEIGHBORS = 15  # of each node in a neighbour graph that count in full
FAR = 0.05  # and how much the others count
SHRINK = 0.6  # a new level has at most this share of the clusters below it, unless it is a stable one
PARTNERS = 4096  # the largest clusters, among which one without edges looks for its nearest
PATIENCE = 8  # rounds in a row in which every merge may be refused

# Takes the current cluster of each first cluster, and pairs of current clusters to merge in turn.
# Returns each current cluster's new number, and which merges it refused.
Join = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def coarsen(graph: Graph, labels: np.ndarray, seed: int = 0) -> list[np.ndarray]:
    """Ever coarser unions of the given clusters, up to a handful of groups.

    Leiden's algorithm joins the clusters at falling resolutions of modularity. Clusters that share no edges
    are then joined by Ward's criterion if the graph has vectors, and otherwise stay apart.

    Parameters
    ----------
    graph : Graph
    labels : ndarray of shape (n_nodes,)
        The clusters to start from. Each -1 is a cluster of one.
    seed : int

    Returns
    -------
    list of ndarray of shape (n_nodes,)
        The levels above `labels`, each nested in the next.

    Examples
    --------
    >>> import numpy as np, graphclust
    >>> points = np.array([0, 1, 10, 11, 20, 21.0])[:, None]
    >>> graphclust.coarsen(graphclust.knn_graph(points, k=1), np.arange(6))[0].tolist()
    [0, 0, 1, 1, 2, 2]
    """
    labels = renumber(np.asarray(labels))
    return [renumber(level[labels]) for level in Linkage(graph, labels).coarsen(seed)]


class Linkage:
    """The clusters of a graph's nodes, as they merge. `labels` has the current cluster of each first one.

    `count` may add clusters that hold no node. `join` may refuse merges, which are then not tried again.
    """

    def __init__(self, graph: Graph, of_node: np.ndarray, count: int = 0, join: Join | None = None) -> None:
        count = max(count, int(of_node.max(initial=-1)) + 1)
        self.labels, self.sizes = np.arange(count), np.bincount(of_node, minlength=count)
        self._graph, self._of_node, self._join = graph, of_node, join or _join_all
        indptr, targets, weights = aggregate(graph.indptr, graph.indices, _affinities(graph), of_node)
        sources = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
        self._volumes = np.bincount(sources, weights, count) + np.bincount(targets, weights, count)
        self._edges = edges_between(self.labels, sources, targets, weights)  # a refused pair weighs -inf

    @property
    def count(self) -> int:
        return len(self._volumes)

    def coarsen(self, seed: int = 0) -> list[np.ndarray]:
        """`labels` at each of the levels that `coarsen` describes."""
        levels, last = [], self.count
        resolution = np.inf
        while last > HANDFUL and len(self._edges[0]):
            a, b, weights = self._edges
            highest = (weights / self._volumes[a] / self._volumes[b]).max()
            stable = highest < resolution / 2 and self.count < 0.9 * last
            if self.count <= SHRINK * last or stable:
                levels.append(self.labels)
                last = self.count
            if last > HANDFUL:
                resolution = min(resolution, highest) / 2
                graph = symmetrize(np.searchsorted(a, np.arange(self.count + 1)), b, weights)
                merged = leiden(*graph, resolution, sizes=self._volumes, seed=seed)
                if merged.max():
                    self._apply(merged)
                elif not self.merge(max(self.count // 2, 2)):  # Leiden would leave a single cluster
                    break
        if self.count < last:
            levels.append(self.labels)
        while self.count > HANDFUL and self._graph.points is not None and self.merge(self.count // 2):
            levels.append(self.labels)
        return levels

    def merge(self, count: int, families: np.ndarray | None = None) -> bool:
        """Merge until `count` clusters are left, the closest first. Returns whether any merged.

        With `families`, one for each first cluster, only those of one family merge. Family -1 takes no part,
        and is not counted. Two clusters are as close as their edges exceed what their volumes would predict.
        """
        families = np.zeros_like(self.labels) if families is None else families
        before, refusals = self.count, 0
        while refusals < PATIENCE:
            family, known = parents_of(self.labels, families), self.count
            if (excess := int((family >= 0).sum()) - count) <= 0:
                break
            movers = (family >= 0) & (np.bincount(family + 1)[family + 1] > 1)
            a, b = self._closest(movers, movers, family, relative=True)
            if not len(a):
                break
            self._try(*_first_merges(a, b, self.count, -(-excess // 4)))
            refusals = refusals + 1 if self.count == known else 0
        return self.count < before

    def attach(self, kept: np.ndarray) -> None:
        """Merge every other cluster into the nearest of those that the mask over first clusters keeps."""
        refusals = 0
        while refusals < PATIENCE:
            anchors, known = np.bincount(self.labels, kept) > 0, self.count
            a, b = self._closest(~anchors, anchors, np.zeros_like(anchors), relative=False)
            if not len(a):
                break
            self._try(a, b)
            refusals = refusals + 1 if self.count == known else 0

    def _closest(
        self, movers: np.ndarray, partners: np.ndarray, family: np.ndarray, relative: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Clusters among `movers` with their best partners of the same family, the best pair first."""
        low, high, weights = self._edges
        a, b, weights = np.concatenate([low, high]), np.concatenate([high, low]), np.tile(weights, 2)
        usable = np.flatnonzero((weights > 0) & movers[a] & partners[b] & (family[a] == family[b]))
        if len(usable):
            a, b, scores = a[usable], b[usable], weights[usable]
            scores = scores / (self._volumes[a] * self._volumes[b]) if relative else scores
            best = best_per_group(a, scores, self.count)
            a, b, scores = (array[best[best >= 0]] for array in (a, b, scores))
        elif movers.any() and partners.any():
            refused = (a << 32 | b)[weights < 0]
            a, b, scores = self._by_centroid(
                np.flatnonzero(movers), np.flatnonzero(partners), family, refused, relative
            )
        else:
            return a[:0], b[:0]
        order = np.argsort(-scores, kind="stable")
        return a[order], b[order]

    def _by_centroid(
        self, movers: np.ndarray, partners: np.ndarray, family: np.ndarray, refused: np.ndarray, ward: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each mover's nearest partner and minus its cost. Without vectors, all are equally far apart."""
        sizes = np.bincount(self.labels, self.sizes).clip(1).astype(np.float32)
        centroids = _sums(self._first_sums, self.labels, self.count) / sizes[:, None]
        squares = np.square(centroids).sum(1)
        partners = partners[np.argsort(-sizes[partners], kind="stable")[:PARTNERS]]

        def block(start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
            a, b = movers[start:stop, None], partners[None]
            costs = (squares[a] + squares[b] - 2 * centroids[a[:, 0]] @ centroids[partners].T).clip(1e-12)
            costs = costs / (1 / sizes[a] + 1 / sizes[b]) if ward else costs
            costs[
                (a == b) | (family[a] != family[b]) | (len(refused) > 0 and np.isin(a << 32 | b, refused))
            ] = np.inf
            return partners[costs.argmin(1)], costs.min(1)

        nearest, costs = map(np.concatenate, zip(*map_blocks(block, len(movers), 256), strict=True))
        found = np.isfinite(costs)
        return movers[found], nearest[found], -costs[found]

    @cached_property
    def _first_sums(self) -> np.ndarray:
        """The sum of each first cluster's points."""
        points = self._graph.points
        sums = np.zeros((len(self.labels), 0 if points is None else points.dim), np.float32)
        if points is not None:
            for start in range(0, len(points), 1 << 14):
                rows = slice(start, start + (1 << 14))
                _add_rows(points[rows], frozen(self._of_node[rows], np.int64), sums)
        return sums

    def _try(self, a: np.ndarray, b: np.ndarray) -> None:
        merged, refused = self._join(self.labels, a, b)
        barred = a[refused], b[refused], np.full(refused.sum(), -np.inf)
        self._edges = tuple(map(np.concatenate, zip(self._edges, barred, strict=True)))
        self._apply(merged)

    def _apply(self, merged: np.ndarray) -> None:
        self.labels, self._volumes = merged[self.labels], np.bincount(merged, self._volumes)
        self._edges = edges_between(merged, *self._edges)


def _affinities(graph: Graph) -> np.ndarray:
    """A network's positive weights. A neighbour graph's vary little, so its arcs are weighted by rank."""
    if graph.metric == "graph":
        return graph.weights.clip(0)
    ranks = graph.ranks()
    weights = np.where(ranks < NEIGHBORS, np.float32(1), np.float32(FAR)) / (ranks + 4).astype(np.float32)
    return weights * (graph.weights > 0) if graph.metric == "affinity" else weights


def _join_all(labels: np.ndarray, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    roots = components(int(labels.max()) + 1, a, b)
    return np.unique(roots, return_inverse=True)[1], np.zeros(len(a), np.bool_)


def _sums(rows: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, rows.shape[1]), np.float32)
    _add_rows(rows, frozen(labels, np.int64), sums)
    return sums


@kernel
def _add_rows(rows: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for i, label in enumerate(labels):
        for t in range(rows.shape[1]):
            sums[label, t] += rows[i, t]


@kernel
def _first_merges(a: np.ndarray, b: np.ndarray, count: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Of the first `most` pairs, those to merge now. Two that have both grown wait for new scores."""
    grown, taken = np.zeros(count, np.bool_), np.zeros(len(a), np.bool_)
    for turn in range(min(most, len(a))):
        if not (grown[a[turn]] and grown[b[turn]]):
            grown[a[turn]] = grown[b[turn]] = taken[turn] = True
    return a[taken], b[taken]
