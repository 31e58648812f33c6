"""The difference between two states: per table, the rows that go and the rows that come."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ..._utils.arrays import frozen
from ...core.graph import Graph
from ...parallel import kernel, map_blocks
from ..geometry import Lists, no_arcs
from ..geometry.lists import arrays_of
from ..schema import GRAPHS, TREE, Patch, Table
from ..state import State
from . import branches
from .tables import arc_rows, item_rows, schema_of, table

LARGEST = 2_000_000  # rows of a patch
COMES = "_comes"


def difference(old: State, new: State) -> Patch | None:
    """The patch from one state to the other, or None where writing a new file is the better way."""
    tables, same_geometry = schema_of(new), old.geometry is new.geometry
    if schema_of(old) != tables or not len(old) or not (same_geometry or old.near.space is new.near.space):
        return None
    patch, trees = {}, []
    if old.hierarchy is not new.hierarchy:
        trees = [branches.to_tables(state.tree, state.seq) for state in (old, new)]
    for name in tables:
        if name == "Item":
            rows = _items(old, new)
        elif name in GRAPHS:
            if same_geometry:
                continue
            was, now = (old.near, new.near) if name == "NEAR" else (old.linked, new.linked)
            if was is now:
                continue
            rows = _arcs(
                old.seq, was or Lists.of(no_arcs(len(old))), new.seq, now or Lists.of(no_arcs(len(new)))
            )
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


def last_changes(table: Table, patches: Sequence[Patch], names: Sequence[str] = ()) -> pl.DataFrame | None:
    """Each row that these patches touch, as it last went or came, and in `COMES` which."""
    sides = [(side, bool(comes)) for p in patches for comes, side in enumerate(p.get(table.name, ()))]
    events = [side.select(*(names or side.columns), pl.lit(comes).alias(COMES)) for side, comes in sides]
    if not events:
        return None
    rows = pl.concat(events)
    if table.name not in GRAPHS:
        return rows.unique(table.identity, keep="last")
    return rows.filter((pl.col("from") * (1 << 32) + pl.col("to")).is_last_distinct())  # in far less memory


def replayed(rows: pl.DataFrame, table: Table, patches: Sequence[Patch]) -> pl.DataFrame:
    """Some columns of a table after these patches, in any order."""
    if (last := last_changes(table, patches, rows.columns)) is None:
        return rows
    named = rows[table.key].is_in(last[table.key].implode())  # far quicker than a join of all the rows
    kept, come = rows.filter(named).join(last, table.identity, "anti"), last.filter(COMES).drop(COMES)
    return pl.concat([rows.filter(~named) if named.any() else rows, pl.concat([kept, come]).sort(table.key)])


def with_vectors(patches: Sequence[Patch]) -> list[Patch]:
    """Those whose items have their vectors, which one that only changes names leaves out."""
    return [patch for patch in patches if "Item" in patch and "vector" in patch["Item"][1]]


def _changed(before: pl.DataFrame, after: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each table's rows that the other lacks."""
    if before[:, 0].dtype.is_integer() and "number" not in after.columns:  # the first column is a key
        old, new = (rows[:, 0].to_numpy() for rows in (before, after))
        kept, stayed = _shared(frozen(old, np.int64), frozen(new, np.int64))
        differs = np.zeros(np.count_nonzero(kept), np.bool_)
        for was, now in zip(before.filter(kept), after.filter(stayed), strict=True):
            differs |= was.ne_missing(now).to_numpy()
        kept[np.flatnonzero(kept)[differs]] = stayed[np.flatnonzero(stayed)[differs]] = False
        return np.flatnonzero(~kept), np.flatnonzero(~stayed)

    def lacking(these: pl.DataFrame, those: pl.DataFrame) -> np.ndarray:
        return these.with_row_index().join(those, those.columns, "anti", nulls_equal=True)["index"].to_numpy()

    return lacking(before, after), lacking(after, before)


def _items(old: State, new: State) -> tuple[pl.DataFrame, pl.DataFrame]:
    gone, come = _changed(*(state.items.select("seq", "anchor", "tagged") for state in (old, new)))
    if old.geometry is new.geometry or old.vectors is new.vectors:  # only names have changed
        return old.items[gone], new.items[come]
    return item_rows(old, gone), item_rows(new, come)


def _arcs(
    old_seq: np.ndarray, old: Lists, new_seq: np.ndarray, new: Lists
) -> tuple[pl.DataFrame, pl.DataFrame]:
    def twins(seq: np.ndarray, other_seq: np.ndarray) -> np.ndarray:
        rows = np.full(max(seq[-1:].sum(), other_seq[-1:].sum()) + 1, -1)
        rows[other_seq] = np.arange(len(other_seq))
        return rows[seq]

    def changed(lists: Lists, other: Lists, twin: np.ndarray) -> Graph:
        """The lists that may differ."""
        if lists.base is not other.base:
            return lists.whole
        more = np.append(other.edited, True)[twin] & ~lists.edited
        return lists.only(lists.edited | more) if more.any() else lists.edits

    def only_in(seq: np.ndarray, graph: Graph, other: Graph, twin: np.ndarray) -> pl.DataFrame:
        lacking, lists = np.ones(graph.n_edges, np.bool_), (*arrays_of(graph), *arrays_of(other))
        map_blocks(lambda a, b: _match(*lists, twin, a, b, lacking), graph.n_nodes, 1 << 15)
        arcs = np.flatnonzero(lacking)
        return arc_rows(seq, graph, np.searchsorted(graph.indptr, arcs, "right") - 1, arcs)

    forth, back = twins(old_seq, new_seq), twins(new_seq, old_seq)
    was, now = changed(old, new, forth), changed(new, old, back)
    return only_in(old_seq, was, now, forth), only_in(new_seq, now, was, back)


@kernel
def _shared(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the keys that both of two rising arrays have."""
    in_b, in_a, i, j = np.zeros(len(a), np.bool_), np.zeros(len(b), np.bool_), 0, 0
    while i < len(a) and j < len(b):
        in_b[i] = in_a[j] = a[i] == b[j]
        i, j = i + (a[i] <= b[j]), j + (a[i] >= b[j])
    return in_b, in_a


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
