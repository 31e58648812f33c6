"""Given items against the stored ones: whether they match, and their rows in the tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ...connectors.embedding import models, photos
from ...constraints.corrections import filled
from ...core.errors import InputError
from ...core.items import Edges, Items
from .. import columns
from ..geometry import Vectors
from ..schema import EDGE, ITEM
from ..state import State
from . import edits


def matching(state: State, items: Items) -> np.ndarray:
    """The rows of `items`, which must be all that the database holds, and nothing else."""
    rows = state.find(items.ids)
    same = items.kind == state.facts.kind and len(items) == len(state) and bool((rows >= 0).all())
    if same and items.vectors is not None and state.vectors is not None:
        same = items.vectors.shape[1] == state.facts.dim and not differing(state, rows, items.vectors).any()
    elif same and items.edges is not None:
        mine, theirs = state.bare_items().edges, items.edges
        assert mine is not None
        ends = (mine.sources, rows[theirs.sources]), (mine.targets, rows[theirs.targets])
        same = mine.directed == theirs.directed and all(
            np.array_equal(*two) for two in (*ends, (mine.weights, theirs.weights))
        )
    elif same:
        order = np.argsort(rows)
        given = items.matrix[order[state.graph.sources()], order[state.graph.indices]]  # type: ignore[index]
        same = np.array_equal(np.asarray(given, np.float32), state.graph.values)
    if not same:
        raise InputError("the database already holds other items; use add or update, or name a new file")
    return rows


def comparable(state: State, items: Items, action: str) -> np.ndarray:
    """The items' vectors, if they can be measured against the stored ones."""
    if state.facts.dim is None or items.vectors is None:
        raise InputError(
            f"cannot {action} these items: that takes vectors on both sides, but the database holds "
            f"the kind {state.facts.kind}, and the input is of the kind {items.kind}"
        )
    if items.vectors.shape[1] != state.facts.dim:
        raise InputError(
            f"the database's vectors have {state.facts.dim} dimensions, and these have "
            f"{items.vectors.shape[1]}; to change the embedding model, update all the items at once"
        )
    return items.vectors


def with_model(state: State, items: Items, replaced: bool = False) -> State:
    """The state, knowing the items' model and photos. Another model is refused, unless all is `replaced`."""
    model = state.facts.model
    if replaced or not len(state):
        model = items.model
    else:
        models.check_same(model, items.model)
        model = items.model if model is None or models.digest_of(items.model) else model
    if model == state.facts.model and not items.photos:
        return state
    return state.with_facts(model=model, photos=photos.union(state.facts.photos, items.photos))


def appended(state: State, items: Items) -> State:
    """The state with these items at its end, in no cluster and with no neighbours yet."""
    n, facts = len(items), state.facts
    names = columns.properties(
        [] if items.columns is None else items.columns.columns, facts.item_columns, ITEM
    )
    seq = facts.next_seq + np.arange(n)
    built_in = {"seq": seq, "id": items.ids, "source": None, "anchor": None, "tagged": False}
    layout = dict.fromkeys(["layout_x", "layout_y"])
    rows = pl.DataFrame(built_in | layout | _given(items)).cast(state.items.select(list(ITEM)).schema)
    rows = columns.stack(state.items, rows.with_columns(columns.storable(items.columns, names)), names)
    vectors, chosen = state.vectors, state.representatives
    if items.vectors is not None:  # a copy, since the caller may go on to change them
        vectors = Vectors.of(items.vectors.copy()) if vectors is None else vectors.appended(items.vectors)
    linked = None if state.linked is None else state.linked.padded(len(rows))
    new = replace(
        state.with_geometry(vectors=vectors, linked=linked),
        items=rows,
        provisional=np.pad(state.provisional, (0, n)),
        found=np.pad(state.found, (0, n), constant_values=-1),
        labels=np.pad(state.labels, (0, n), constant_values=-1),
        confidence=np.pad(state.confidence, (0, n), constant_values=1),
        representatives=None if chosen is None else np.concatenate([chosen, len(state) + np.arange(n)]),
    )
    new = new.with_facts(item_columns=names, next_seq=facts.next_seq + n)
    if items.edges is not None:
        new = with_edges(new, items.edges, seq)
    if not len(state):
        new = new.with_facts(kind=items.kind, coordinates=list(items.coordinates))
        new = new.with_facts(source_column=facts.source_column or "", name_column=facts.name_column or "")
    return edits.checked(new.with_facts(has_ids=facts.has_ids or items.has_ids, **_choices(items)))


def with_edges(state: State, edges: Edges, seq: np.ndarray) -> State:
    """The state with these edges too, whose ends are the items with the keys `seq`."""
    own = [] if edges.columns is None else edges.columns.columns
    names, old = columns.properties(own, state.facts.edge_columns, EDGE), state.edges
    start = int(old["number"][-1]) + 1 if old is not None and len(old) else 0
    ends = {
        "from": seq[edges.sources],
        "to": seq[edges.targets],
        "number": start + np.arange(len(edges.weights)),
    }
    rows = pl.DataFrame(ends | {"weight": edges.weights.astype(float)})
    rows = rows.with_columns(columns.storable(edges.columns, names))
    rows = rows if old is None else columns.stack(old, rows, names)
    return replace(state, edges=rows).with_facts(edge_columns=names)


def _choices(items: Items) -> dict[str, str]:
    """The columns of sources, tags and texts that were chosen for this input, which later input then uses."""
    choices = {"source_column": items.source_column, "name_column": items.name_column}
    choices["text_column"] = items.text_column
    return {option: column for option, column in choices.items() if column is not None}


def _given(items: Items) -> dict[str, pl.Series]:
    """The built-in columns of the Item table for which the input has values."""
    given = {}
    if items.sources is not None:
        given["source"] = filled(items.sources)
    if items.names is not None:
        given["anchor"] = filled(items.names)
        given["tagged"] = given["anchor"].is_not_null()
    if items.positions is not None:
        given["layout_x"], given["layout_y"] = (
            pl.Series(axis, dtype=pl.Float64) for axis in items.positions.T
        )
    return given


def described(state: State, rows: np.ndarray, items: Items) -> State:
    """The state with the columns that `items` has in place of those of `rows`."""
    names = columns.properties(
        [] if items.columns is None else items.columns.columns, state.facts.item_columns, ITEM
    )
    given = _given(items) | {column.name: column for column in columns.storable(items.columns, names)}
    if not given:
        return state
    if "anchor" in given:  # a blank tag takes back a tag, but not a name that the user gave since
        old = state.items.select("anchor", "tagged")[rows]
        given["anchor"] = given["anchor"].fill_null(old["anchor"].set(old["tagged"], None))
    others = np.setdiff1d(np.arange(len(state)), rows)
    rest = state.items.select("seq", *(name for name in given if name in state.items))[others]
    both = columns.stack(rest, pl.DataFrame({"seq": state.seq[rows]} | given), names).sort("seq")
    new = replace(state, items=state.items.with_columns(both)).with_facts(
        item_columns=names, **_choices(items)
    )
    if "anchor" in given:
        new = edits.checked(edits.retagged(state, new))
    return new


def rebased(state: State, old: str, new: str) -> tuple[State, int]:
    """The state with each path in the folder `old` moved to `new`, and how many items that concerns."""
    old, new = old.rstrip("/\\"), new.rstrip("/\\")
    texts = state.items.select("source", *state.facts.item_columns.values()).select(pl.col(pl.String))
    inside = texts.select(pl.all().str.contains(rf"^{pl.escape_regex(old)}[/\\]"))
    if not (count := inside.select(pl.any_horizontal(pl.all()).sum()).item()):
        raise InputError(f"no stored path starts with the folder {old!r}")
    moved = (
        (new + column.str.strip_prefix(old))
        .zip_with(inside[column.name].fill_null(False), column)
        .alias(column.name)
        for column in texts
    )
    return replace(state, items=state.items.with_columns(moved)), count


def differing(state: State, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    assert state.vectors is not None
    blocks = [slice(start, start + (1 << 14)) for start in range(0, len(rows) + 1, 1 << 14)]
    return np.concatenate([(state.vectors[rows[block]] != vectors[block]).any(1) for block in blocks])


def next_number(state: State, n: int) -> int:
    """Where the ids of n items without any start: after all earlier items, and clear of the user's ids."""
    start = state.facts.next_seq
    numbers = state.ids.cast(pl.Int64, strict=False)
    while len(taken := numbers.filter(numbers.is_between(start, start + n - 1))):
        start = int(taken.to_numpy().max()) + 1
    return start


def subset(items: Items, rows: np.ndarray) -> Items:
    def some(part: Any) -> Any:
        return None if part is None else part[rows]

    per_item = "ids", "vectors", "sources", "names", "columns", "positions"
    return replace(items, **{name: some(getattr(items, name)) for name in per_item})
