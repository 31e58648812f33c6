"""The one graph type. igraph, NetworkX and SciPy objects are views made on request."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._utils.arrays import frozen
from ..kernels import groups
from ..parallel import kernel, map_blocks
from .adjacency import adjacency, among
from .matrix import Matrix
from .points import Points
from .space import Space

if TYPE_CHECKING:
    import igraph
    import networkx as nx
    import scipy.sparse as sp


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Neighbour lists in CSR form, each with its strongest edge first, without self-loops or repeats.

    Node i lists `indices[indptr[i]:indptr[i + 1]]`. Lists may differ in length, and be empty.

    Attributes
    ----------
    indptr : ndarray of shape (n + 1,)
    indices : ndarray of shape (m,)
    weights : ndarray of shape (m,)
        The similarities that rank neighbours.
    values : ndarray of shape (m,)
        The user's own measure: raw cosines, distances, affinities or edge weights.
    directed : bool
        Whether the user's own graph or matrix was.
    matrix : Matrix or None
        The whole matrix that the lists were cut from. A database lacks it.

    Examples
    --------
    >>> import graphclust
    >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
    >>> graph.indptr.tolist(), graph.indices.tolist(), graph.values.tolist()
    ([0, 1, 2, 3], [1, 0, 1], [1.0, 1.0, 2.0])
    """

    indptr: np.ndarray  # (n + 1,) int64
    indices: np.ndarray  # (m,) int32
    weights: np.ndarray  # (m,) float32 similarities, in the space of the search
    values: np.ndarray  # (m,) float32 in the user's measure: raw cosines, distances or affinities
    space: Space = field(default_factory=lambda: Space("graph"))
    points: Points | None = None  # the nodes' vectors as the search saw them
    directed: bool = False  # whether the user's own graph or matrix was
    matrix: Matrix | None = None  # the whole matrix that the lists were cut from; a database lacks it

    @classmethod
    def from_edges(
        cls,
        n: int,
        sources: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        values: np.ndarray | None = None,
        *,
        space: Space | None = None,
        points: Points | None = None,
        directed: bool = False,
    ) -> "Graph":
        """A graph from distinct arcs in any order. An undirected edge is given in both directions.

        Parameters
        ----------
        n : int
        sources, targets, weights : ndarray of shape (m,)
        values : ndarray of shape (m,), optional
            The user's own measure; by default the weights.
        space, points, directed
            The graph's attributes of these names.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import numpy as np, graphclust
        >>> graphclust.Graph.from_edges(3, np.array([0, 0]), np.array([1, 2]), [0.1, 0.9]).indices.tolist()
        [2, 1]
        """
        weights = np.asarray(weights, np.float32)
        indptr, order = groups(sources, n)
        keys = frozen(weights), frozen(targets, np.int32)
        map_blocks(lambda a, b: _sort_lists(indptr[a : b + 1], *keys, order), n, 1 << 14)
        ranked = weights[order]
        shown = ranked if values is None else np.asarray(values, np.float32)[order]
        return cls(indptr, keys[1][order], ranked, shown, space or Space("graph"), points, directed)

    @classmethod
    def network(
        cls, n: int, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, directed: bool = False
    ) -> "Graph":
        """A network from its edges, each given once. Parallel edges add up; self-loops and zeros are dropped.

        Parameters
        ----------
        n : int
            The number of nodes.
        sources, targets, weights : ndarray of shape (m,)
        directed : bool
            If false, both ends list each edge.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import numpy as np, graphclust
        >>> graph = graphclust.Graph.network(3, np.array([0, 1]), np.array([1, 0]), np.array([1.0, 2.0]))
        >>> graph.indices.tolist(), graph.weights.tolist()
        ([1, 0], [3.0, 3.0])
        """
        if len(weights) and not all(0 <= ends.min() <= ends.max() < n for ends in (sources, targets)):
            raise ValueError(f"the ends of edges must be from 0 to {n - 1}")
        indptr, indices, sums = adjacency(n, sources, targets, weights, directed)
        return cls(indptr, indices, sums, sums, directed=directed)

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes} nodes, {self.n_edges} arcs, {self.metric})"

    @property
    def n_nodes(self) -> int:
        """The number of nodes, those without an edge included."""
        return len(self.indptr) - 1

    @property
    def n_edges(self) -> int:
        """Listed arcs: an edge that both ends list counts twice."""
        return len(self.indices)

    @property
    def metric(self) -> str:
        """cosine or euclidean for vectors; distance, affinity or graph otherwise."""
        return self.space.metric

    @cached_property
    def vectors(self) -> np.ndarray | None:
        """The user's vectors (n, d) in node order, or None. Reading parts of `points` avoids this copy."""
        if self.points is None:
            return None
        vectors, rows = self.points.vectors, self.points.rows
        return vectors if np.array_equal(rows, np.arange(len(vectors))) else vectors[rows]

    def sources(self) -> np.ndarray:
        """The node that lists each arc, (m,) int32.

        Returns
        -------
        ndarray of shape (m,)

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=2)
        >>> graph.sources().tolist()
        [0, 0, 1, 1, 2, 2]
        """
        return np.repeat(np.arange(self.n_nodes, dtype=np.int32), np.diff(self.indptr))

    def arcs_of(self, nodes: np.ndarray) -> np.ndarray:
        """The arcs that `nodes` list, in their order.

        Parameters
        ----------
        nodes : ndarray of int

        Returns
        -------
        ndarray of int
            Positions in `indices`.

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=2)
        >>> graph.arcs_of([2, 0]).tolist()
        [4, 5, 0, 1]
        """
        starts, degrees = self.indptr[:-1][nodes], np.diff(self.indptr)[nodes]
        return np.arange(degrees.sum()) + np.repeat(starts - degrees.cumsum() + degrees, degrees)

    def ranks(self) -> np.ndarray:
        """Each arc's place in its list, from 0.

        Returns
        -------
        ndarray of shape (m,)

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=2)
        >>> graph.ranks().tolist()
        [0, 1, 0, 1, 0, 1]
        """
        return (np.arange(self.n_edges) - np.repeat(self.indptr[:-1], np.diff(self.indptr))).astype(np.int32)

    def reverse_ranks(self) -> np.ndarray:
        """For each arc i → j, the place of i in j's list, or -1 where j does not list i.

        Returns
        -------
        ndarray of shape (m,)

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
        >>> graph.reverse_ranks().tolist()
        [0, 0, -1]
        """
        out = np.empty(self.n_edges, np.int32)
        lists = frozen(self.indptr, np.int64), frozen(self.indices, np.int32)
        map_blocks(lambda a, b: _reverse_ranks(*lists, a, b, out), self.n_nodes, 1 << 14)
        return out

    def distances(self) -> np.ndarray:
        """A dissimilarity ≥ 0 per arc that falls as the weight rises: a true distance where there is one.

        Returns
        -------
        ndarray of shape (m,)

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
        >>> graph.distances().tolist()
        [1.0, 1.0, 2.0]
        """
        if self.space.is_distance:
            return self.values
        top = 1 if self.metric == "cosine" else self.weights.max(initial=0)
        return np.sqrt(2 * np.maximum(top - self.weights, 0))

    def table(self, data: np.ndarray, k: int, fill: float) -> np.ndarray:
        """Per-arc `data` as (n, k): the first k of each list, padded with `fill`.

        Parameters
        ----------
        data : ndarray of shape (m,)
        k : int
        fill : float

        Returns
        -------
        ndarray of shape (n, k)

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
        >>> graph.table(graph.indices, 2, -1).tolist()
        [[1, -1], [0, -1], [1, -1]]
        """
        degrees = np.diff(self.indptr)
        if self.n_nodes and degrees.min() == degrees.max() >= k:
            return np.ascontiguousarray(data.reshape(self.n_nodes, degrees[0])[:, :k])
        out = np.full((self.n_nodes, k), fill, data.dtype)
        out[np.arange(k) < degrees[:, None]] = data if degrees.max(initial=0) <= k else data[self.ranks() < k]
        return out

    def where(self, keep: np.ndarray) -> "Graph":
        """The same nodes with only the arcs that the mask (m,) keeps.

        Parameters
        ----------
        keep : ndarray of shape (m,)

        Returns
        -------
        Graph

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=2)
        >>> graph.where(graph.values < 2.5).n_edges
        4
        """
        kept = np.flatnonzero(keep)
        weights = self.weights[kept]
        values = weights if self.values is self.weights else self.values[kept]
        indptr = np.searchsorted(kept, self.indptr)
        return replace(self, indptr=indptr, indices=self.indices[kept], weights=weights, values=values)

    def top(self, k: int) -> "Graph":
        """Each node's k strongest arcs.

        Parameters
        ----------
        k : int

        Returns
        -------
        Graph

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=2)
        >>> graph.top(1).indices.tolist()
        [1, 0, 1]
        """
        if np.diff(self.indptr).max(initial=0) <= k:
            return self
        degrees = np.diff(self.indptr)
        runs = np.column_stack([np.minimum(degrees, k), np.maximum(degrees - k, 0)]).ravel()
        cut = self.where(np.tile([True, False], self.n_nodes).repeat(runs))
        return replace(cut, space=replace(self.space, complete=False)) if self.space.complete else cut

    def mutual(self) -> "Graph":
        """The arcs that both ends list.

        Returns
        -------
        Graph

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
        >>> graph.mutual().indices.tolist()
        [1, 0]
        """
        return self.where(self.reverse_ranks() >= 0)

    def subgraph(self, nodes: np.ndarray) -> "Graph":
        """The distinct `nodes`, renumbered in that order, with the arcs among them.

        Parameters
        ----------
        nodes : ndarray of int

        Returns
        -------
        Graph

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=2)
        >>> graph.subgraph([2, 0]).values.tolist()
        [3.0, 3.0]
        """
        points = None if self.points is None else self.points.subset(nodes)
        matrix = None if self.matrix is None else self.matrix.subset(nodes)
        lists = among(self.indptr, self.indices, self.weights, self.values, nodes)
        return Graph(*lists, self.space, points, self.directed, matrix)

    def pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each undirected edge once: its two ends and its weight.

        Two opposite arcs add up in the user's directed graph, and are averaged otherwise.

        Returns
        -------
        sources, targets, weights : ndarray

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
        >>> [ends.tolist() for ends in graph.pairs()[:2]]
        [[0, 2], [1, 1]]
        """
        sources, back = self.sources(), self.reverse_ranks()
        arcs = np.flatnonzero((back < 0) | (sources < self.indices))
        targets, weights, back = self.indices[arcs], self.weights[arcs], back[arcs]
        both = back >= 0
        weights[both] += self.weights[self.indptr[targets[both]] + back[both]]
        if not (self.directed and self.metric == "graph"):
            weights[both] /= 2
        return sources[arcs], targets, weights

    def to_scipy(self) -> "sp.csr_array":
        """The weights as an (n, n) sparse array; row i holds i's list.

        Returns
        -------
        scipy.sparse.csr_array

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
        >>> graph.to_scipy().shape
        (3, 3)
        """
        import scipy.sparse as sp

        index = np.int32 if self.n_edges < 2**31 else np.int64
        arrays = self.weights.copy(), self.indices.astype(index), self.indptr.astype(index)
        return sp.csr_array(arrays, shape=(self.n_nodes, self.n_nodes))

    def to_igraph(self, directed: bool = False, negative: bool = False) -> "igraph.Graph":
        """An igraph graph with the attribute `weight`; edges of weight ≤ 0 only if `negative`.

        Parameters
        ----------
        directed : bool
            Keep each arc, in place of `pairs`.
        negative : bool

        Returns
        -------
        igraph.Graph

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
        >>> graph.to_igraph().get_edgelist()
        [(0, 1), (1, 2)]
        """
        import igraph

        sources, targets, weights = self._edges(directed, negative)
        view = igraph.Graph(self.n_nodes, directed=directed)
        view.add_edges(np.column_stack([sources, targets]).astype(np.int64))
        view.es["weight"] = weights.tolist()
        return view

    def to_networkx(self, directed: bool = False, negative: bool = False) -> "nx.Graph":
        """A NetworkX graph on the nodes 0 to n - 1, with the edges of `to_igraph`.

        Parameters
        ----------
        directed, negative : bool
            As for `to_igraph`.

        Returns
        -------
        networkx.Graph or networkx.DiGraph

        Examples
        --------
        >>> import graphclust
        >>> graph = graphclust.knn_graph([[0.0], [1.0], [3.0]], k=1)
        >>> list(graph.to_networkx().edges)
        [(0, 1), (1, 2)]
        """
        import networkx as nx

        view = nx.DiGraph() if directed else nx.Graph()
        view.add_nodes_from(range(self.n_nodes))
        view.add_weighted_edges_from(zip(*(a.tolist() for a in self._edges(directed, negative)), strict=True))
        return view

    def _edges(self, directed: bool, negative: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        sources, targets, weights = (self.sources(), self.indices, self.weights) if directed else self.pairs()
        keep = slice(None) if negative else weights > 0
        return sources[keep], targets[keep], weights[keep]


@kernel
def _reverse_ranks(indptr: np.ndarray, indices: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    for i in range(start, stop):
        for arc in range(indptr[i], indptr[i + 1]):
            theirs = indices[indptr[indices[arc]] : indptr[indices[arc] + 1]]
            place = 0
            for t in range(len(theirs)):
                place += (t + 1) * (theirs[t] == i)
            out[arc] = place - 1


@kernel
def _sort_lists(indptr: np.ndarray, weights: np.ndarray, targets: np.ndarray, order: np.ndarray) -> None:
    """Shell sort of each list by falling weight, then rising target: linear on lists already in order."""
    for i in range(len(indptr) - 1):
        arcs = order[indptr[i] : indptr[i + 1]]
        gap = max(len(arcs) // 64, 1)
        while gap:
            for t in range(gap, len(arcs)):
                arc, place = arcs[t], t
                key = -weights[arc], targets[arc]
                while place >= gap and (-weights[arcs[place - gap]], targets[arcs[place - gap]]) > key:
                    arcs[place] = arcs[place - gap]
                    place -= gap
                arcs[place] = arc
            gap = max(gap * 4 // 9, 1) if gap > 1 else 0
