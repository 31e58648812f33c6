"""A library's neighbour lists: those of a graph that never changes, and the few that were edited since."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._utils.arrays import frozen
from ...core.graph import Graph
from ...core.space import Space
from ...parallel import kernel, map_blocks
from .mapped import is_mapped, release

BLOCK = 1 << 15  # lists that one thread reads at a time


def no_arcs(n: int, space: Space | None = None) -> Graph:
    nothing = np.zeros(0, np.float32)
    return Graph(np.zeros(n + 1, np.int64), np.zeros(0, np.int32), nothing, nothing, space or Space("graph"))


@dataclass(frozen=True, eq=False)
class Lists:
    """A graph over item rows. A list that is not `edited` is in `base`, and names only items that stay."""

    base: Graph  # perhaps mapped
    origin: np.ndarray  # (n,) each row's node in `base`, or -1
    edited: np.ndarray  # (n,) a mask, which has every row without an origin
    edits: Graph  # over the rows, with the edited lists alone

    @classmethod
    def of(cls, graph: Graph) -> "Lists":
        n = graph.n_nodes
        return cls(replace(graph, points=None, matrix=None), np.arange(n), np.zeros(n, np.bool_), no_arcs(n))

    def __len__(self) -> int:
        return len(self.origin)

    @property
    def space(self) -> Space:
        return self.base.space

    @cached_property
    def degrees(self) -> np.ndarray:
        unedited = np.append(np.diff(self.base.indptr), 0)[self.origin]
        return np.where(self.edited, np.diff(self.edits.indptr), unedited)

    @cached_property
    def whole(self) -> Graph:
        """All the lists, in memory."""
        unchanged = len(self) == self.base.n_nodes and not self.edited.any()
        return self.base if unchanged and not is_mapped(self.base.indices) else self.only(slice(None))

    def only(self, rows: np.ndarray | slice) -> Graph:
        """A graph over all the rows, with the lists of these alone."""
        degrees = np.zeros(len(self), np.int64)
        degrees[rows] = self.degrees[rows]
        indptr, filled = np.concatenate([[0], degrees.cumsum()]), np.flatnonzero(degrees)
        out = np.empty(indptr[-1], np.int32), *(np.empty(indptr[-1], np.float32) for _ in range(2))
        own = np.arange(len(self), dtype=np.int32)

        def block(a: int, b: int) -> None:
            some = filled[slice(*np.searchsorted(filled, [a, b]))]
            old, new = some[~self.edited[some]], some[self.edited[some]]
            _copy(*arrays_of(self.base), self.origin[old], row_of, indptr[old], *out)
            _copy(*arrays_of(self.edits), new, own, indptr[new], *out)
            release(self.base.indices)

        row_of = self._row_of
        map_blocks(block, len(self), BLOCK)
        return replace(self.base, indptr=indptr, indices=out[0], weights=out[1], values=out[2])

    def last(self, measure: str) -> np.ndarray:
        """The `weights` or `values` at the end of each list. For an empty one it means nothing."""
        out = np.zeros(len(self), np.float32)
        for graph, node, chosen in (
            (self.base, self.origin, ~self.edited),
            (self.edits, np.arange(len(self)), self.edited),
        ):
            rows = np.flatnonzero(chosen & (self.degrees > 0))
            out[rows] = getattr(graph, measure)[graph.indptr[node[rows] + 1] - 1]
        release(self.base.indices)
        return out

    def replaced(self, rows: np.ndarray, graph: Graph) -> "Lists":
        """With the lists of `rows` taken from a graph that lists nothing for any other row."""
        edited, changed = self.edited.copy(), np.zeros(len(self), np.bool_)
        edited[rows] = changed[rows] = True
        edits = Lists(self.edits, np.arange(len(self)), changed, graph).only(slice(None))
        return replace(self, edited=edited, edits=edits)

    @classmethod
    def patched(cls, base: Graph, origin: np.ndarray, edited: np.ndarray, changes: Graph) -> "Lists":
        """The lists of `base`, with `changes` over the rows: arcs to put in or, at -inf, to delete."""
        lists = cls(base, origin, edited | (origin < 0), no_arcs(len(origin)))
        most = np.append(np.diff(base.indptr), 0)[origin][edited].sum() + changes.n_edges + 1
        indptr = np.zeros(len(origin) + 1, np.int64)
        out = np.empty(most, np.int32), np.empty(most, np.float32), np.empty(most, np.float32)
        given = arrays_of(base), arrays_of(changes), origin, lists._row_of, lists.edited
        for start in range(0, len(origin), BLOCK):
            _merge(*given, start, min(start + BLOCK, len(origin)), indptr, out)
            release(base.indices)
        indices, weights, values = (array[: indptr[-1]] for array in out)
        return replace(lists, edits=Graph(indptr, indices, weights, values))

    def take(self, rows: np.ndarray) -> "Lists":
        """The lists of these rising rows, less their arcs to any other."""
        going = np.ones(len(self), np.bool_)
        going[rows] = False
        edited = self.edited | self._listing(going)
        return Lists(self.base, self.origin[rows], edited[rows], self.only(edited).subgraph(rows))

    def padded(self, n: int) -> "Lists":
        """With empty lists at the end, n in all."""
        more = 0, n - len(self)
        origin, edited = (
            np.pad(self.origin, more, constant_values=-1),
            np.pad(self.edited, more, constant_values=True),
        )
        return Lists(
            self.base, origin, edited, replace(self.edits, indptr=np.pad(self.edits.indptr, more, "edge"))
        )

    @cached_property
    def _row_of(self) -> np.ndarray:
        """The inverse of `origin`."""
        row_of = np.full(self.base.n_nodes + 1, -1, np.int32)
        row_of[self.origin] = np.arange(len(self))
        return row_of

    def _listing(self, among: np.ndarray) -> np.ndarray:
        """A mask of the rows whose lists in `base` name one in this mask."""
        base, named = self.base, np.append(among, False)[self._row_of]

        def block(a: int, b: int) -> np.ndarray:
            arcs = base.indptr[a] + np.flatnonzero(named.take(base.indices[base.indptr[a] : base.indptr[b]]))
            release(base.indices)
            return np.searchsorted(base.indptr, arcs, "right") - 1

        listing = np.zeros(base.n_nodes + 1, np.bool_)
        for nodes in map_blocks(block, base.n_nodes, BLOCK):
            listing[nodes] = True
        return listing[self.origin]


def arrays_of(graph: Graph) -> tuple[np.ndarray, ...]:
    """A graph's four arrays, in the types that kernels are compiled for."""
    ends = frozen(graph.indptr, np.int64), frozen(graph.indices, np.int32)
    return *ends, frozen(graph.weights, np.float32), frozen(graph.values, np.float32)


@kernel
def _copy(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    nodes: np.ndarray,
    number: np.ndarray,
    starts: np.ndarray,
    out_indices: np.ndarray,
    out_weights: np.ndarray,
    out_values: np.ndarray,
) -> None:
    """Put the list of each of `nodes` at its start, with the targets renumbered."""
    for at, node in enumerate(nodes):
        for arc in range(indptr[node], indptr[node + 1]):
            place = starts[at] + arc - indptr[node]
            out_indices[place] = number[indices[arc]]
            out_weights[place], out_values[place] = weights[arc], values[arc]


@kernel
def _merge(
    old: tuple,
    new: tuple,
    origin: np.ndarray,
    row_of: np.ndarray,
    edited: np.ndarray,
    start: int,
    stop: int,
    indptr: np.ndarray,
    out: tuple,
) -> None:
    """Merge two sorted lists for each edited row. An old arc goes if its target has, or is among the new."""
    filled = indptr[start]
    for i in range(start, stop):
        change, end = new[0][i], new[0][i + 1]
        named = new[1][change:end]
        arc, last = (old[0][origin[i]], old[0][origin[i] + 1]) if edited[i] and origin[i] >= 0 else (0, 0)
        while arc < last or (change < end and new[2][change] > -np.inf):
            target = row_of[old[1][arc]] if arc < last else -1
            if arc == last or (change < end and (new[2][change], target) > (old[2][arc], new[1][change])):
                out[0][filled], out[1][filled], out[2][filled] = (
                    new[1][change],
                    new[2][change],
                    new[3][change],
                )
                filled, change = filled + 1, change + 1
                continue
            stays = target >= 0
            for other in named:
                stays &= other != target
            out[0][filled], out[1][filled], out[2][filled] = target, old[2][arc], old[3][arc]
            filled, arc = filled + stays, arc + 1
        indptr[i + 1] = filled
