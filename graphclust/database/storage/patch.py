"""The difference between two states: per table, the rows that go and the rows that come."""

import numpy as np
import polars as pl

from ..._utils.arrays import frozen
from ...core.graph import Graph
from ...parallel import kernel, map_blocks
from ..schema import TREE, Patch
from ..state import State, no_arcs
from . import branches
from .tables import arc_rows, item_rows, schema_of, table

LARGEST = 2_000_000  # rows of a patch


def difference(old: State, new: State) -> Patch | None:
    """The patch from one state to the other, or None where writing a new file is the better way."""
    tables, same_geometry = schema_of(new), old.geometry is new.geometry
    if schema_of(old) != tables or not len(old) or not (same_geometry or old.graph.space is new.graph.space):
        return None
    patch, trees = {}, []
    if old.hierarchy is not new.hierarchy:
        trees = [branches.to_tables(state.tree, state.seq) for state in (old, new)]
    for name in tables:
        if name == "Item":
            rows = _items(old, new)
        elif name in ("NEAR", "LINKED"):
            if same_geometry:
                continue
            was, now = (old.graph, new.graph) if name == "NEAR" else (old.linked, new.linked)
            if was is now:
                continue
            rows = _arcs(old.seq, was or no_arcs(len(old)), new.seq, now or no_arcs(len(new)))
        elif name == "EDGE":
            before, after = table(old, name), table(new, name)
            rows = before.join(after, "number", "anti"), after.join(before, "number", "anti")
        elif name in TREE and not trees:
            continue
        else:
            before, after = (
                (each[name] for each in trees) if name in TREE else (table(old, name), table(new, name))
            )
            gone, come = _changed(before, after)
            rows = before[gone], after[come]
        if len(rows[0]) or len(rows[1]):
            patch[name] = rows
    return patch if sum(len(rows) for both in patch.values() for rows in both) <= LARGEST else None


def inverse(patch: Patch) -> Patch:
    """The patch that takes this one back."""
    return {name: (come, gone) for name, (gone, come) in patch.items()}


def _changed(before: pl.DataFrame, after: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each table's rows that the other lacks."""
    if len(before) == len(after):  # most commands keep every row in its place
        differs = np.zeros(len(after), np.bool_)
        for name in after.columns:
            differs |= before[name].ne_missing(after[name]).to_numpy()
        if before[:, 0].equals(after[:, 0]) and "number" not in after.columns:
            return np.flatnonzero(differs), np.flatnonzero(differs)

    def lacking(these: pl.DataFrame, those: pl.DataFrame) -> np.ndarray:
        return these.with_row_index().join(those, those.columns, "anti", nulls_equal=True)["index"].to_numpy()

    return lacking(before, after), lacking(after, before)


def _items(old: State, new: State) -> tuple[pl.DataFrame, pl.DataFrame]:
    gone, come = _changed(*(state.items.select("seq", "anchor", "tagged") for state in (old, new)))
    if old.geometry is new.geometry or old.vectors is new.vectors:  # only names have changed
        return old.items[gone], new.items[come]
    return item_rows(old, gone), item_rows(new, come)


def _arcs(
    old_seq: np.ndarray, old: Graph, new_seq: np.ndarray, new: Graph
) -> tuple[pl.DataFrame, pl.DataFrame]:
    def only_in(seq: np.ndarray, graph: Graph, other_seq: np.ndarray, other: Graph) -> pl.DataFrame:
        arcs = np.zeros(0, np.int64)
        if graph.n_edges:
            twin = np.where(np.isin(seq, other_seq), np.searchsorted(other_seq, seq), -1)
            lacking = np.ones(graph.n_edges, np.bool_)
            lists = *_lists(graph), *_lists(other)
            map_blocks(lambda a, b: _match(*lists, twin, a, b, lacking), graph.n_nodes, 1 << 15)
            arcs = np.flatnonzero(lacking)
        return arc_rows(seq, graph, np.searchsorted(graph.indptr, arcs, "right") - 1, arcs)

    return only_in(old_seq, old, new_seq, new), only_in(new_seq, new, old_seq, old)


def _lists(graph: Graph) -> tuple[np.ndarray, ...]:
    ends = frozen(graph.indptr, np.int64), frozen(graph.indices, np.int32)
    return *ends, frozen(graph.weights, np.float32), frozen(graph.values, np.float32)


@kernel
def _match(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    other_indptr: np.ndarray,
    other_indices: np.ndarray,
    other_weights: np.ndarray,
    other_values: np.ndarray,
    twin: np.ndarray,
    start: int,
    stop: int,
    lacking: np.ndarray,
) -> None:
    """Clears `lacking` for each arc that the other graph has too. Each search starts at the last match."""
    for i in range(start, stop):
        if twin[i] < 0:
            continue
        first, end = other_indptr[twin[i]], other_indptr[twin[i] + 1]
        place = first
        for arc in range(indptr[i], indptr[i + 1]):
            target = twin[indices[arc]]
            for _ in range(end - first if target >= 0 else 0):
                if other_indices[place] == target:
                    lacking[arc] = other_weights[place] != weights[arc] or other_values[place] != values[arc]
                    break
                place = place + 1 if place + 1 < end else first
