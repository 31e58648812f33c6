"""Commands that change which items there are, or what they hold: store, add, remove and update."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ..clustering import Clustering
from ..corrections import filled
from ..errors import GraphclustError, InputError
from ..export.summary import counted
from ..items import Items, row_ids
from ..nodes import Nodes
from ..readers.options import listed
from ..registry import Method
from ..space import frozen
from . import columns, edits, lists, recluster
from .schema import EDGE, ITEM
from .settle import settle
from .state import State

RENEW = 0.2  # the share of items that may come and go before the space and calibration are fitted anew

Outcome = tuple[State, list[str]]  # with notes for the user
MakeMethod = Callable[[], Method]


def stored(state: State, result: Clustering) -> tuple[State, np.ndarray]:
    """The state with a finished run, and the row of each of its items."""
    items = result.items
    if not len(state):
        return recluster.adopt(_appended(state, items), result, "cluster"), np.arange(len(items))
    rows = matching(state, items)
    if not np.array_equal(rows, np.arange(len(rows))):
        result = _reordered(result, rows)
    return recluster.adopt(_described(state, rows, items), result, "cluster"), rows


def matching(state: State, items: Items) -> np.ndarray:
    """The rows of `items`, which must be all that the database holds, and nothing else."""
    rows = state.find(items.ids)
    same = items.kind == state.facts.kind and len(items) == len(state) and bool((rows >= 0).all())
    if same and items.vectors is not None and state.vectors is not None:
        same = items.vectors.shape == state.vectors.shape and not _differing(state, rows, items.vectors).any()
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


def add(state: State, items: Items, make: MakeMethod, copies: bool) -> tuple[State, list[str], np.ndarray]:
    """Also returns the row of each given item."""
    before = len(state)
    if not items.has_ids:
        items = replace(items, ids=row_ids(len(items), _next_number(state, len(items))))
    if not before:
        return recluster.afresh(_appended(state, items), make(), "add"), [], np.arange(len(items))
    vectors = comparable(state, items, "add")
    rows = state.find(items.ids).copy()
    known = rows >= 0
    if (clash := _differing(state, rows[known], vectors[known])).any():
        ids = listed(items.ids.filter(known).filter(clash))
        raise InputError(f"the id {ids} exists with another vector; use update to replace vectors")
    notes = [f"{counted(int(known.sum()), 'item')} skipped, being stored already"] if known.any() else []
    if known.all():
        return state, notes, rows
    rows[~known] = before + np.arange((~known).sum())
    state = _appended(state, _subset(items, np.flatnonzero(~known)) if known.any() else items)
    assert state.vectors is not None
    nodes = Nodes.of_vectors(state.vectors, drop_zeros=state.graph.metric == "cosine")
    fresh = nodes.first[nodes.first >= before]
    repeats = _repeats(nodes, before)
    if repeats == len(items) and not (items.has_ids or copies):
        raise InputError(
            "every one of these vectors is stored already, so this looks like a repeat; "
            "pass --copies, or give the items ids, to add them again"
        )
    notes += [f"{counted(repeats, 'new item')} with the vector of a stored one"] if repeats else []
    return _grown(replace(state, nodes=nodes), make(), before, fresh), notes, rows


def _grown(state: State, method: Method, before: int, fresh: np.ndarray) -> State:
    assert state.vectors is not None
    if len(fresh) > max(RENEW * before, 1) or len(fresh) * before > lists.EXACT_PAIRS:
        return recluster.afresh(state, method, "add")
    graph = lists.extended(state.graph, state.vectors, state.nodes, state.run.search())
    state = replace(state, graph=graph).noting(drift=state.facts.drift + len(state) - before)
    if not len(fresh):
        return settle(recluster.spread(state), np.arange(before, len(state)))
    arcs = recluster.displaced(state, fresh)
    uncalibrated = state.run.state is None and hasattr(method.clusterer, "calibrate")
    if uncalibrated or (len(arcs[0]) and state.facts.drift > RENEW * state.facts.fitted):
        return recluster.afresh(state, method, "add")
    return recluster.absorb(state, method, fresh, arcs)


def remove(state: State, gone: np.ndarray, make: MakeMethod) -> Outcome:
    stays = np.ones(len(state), np.bool_)
    stays[gone] = False
    keep = np.flatnonzero(stays)
    if not len(keep):
        return State(
            replace(state.facts, kind="vectors", item_columns={}, edge_columns={}), runs=state.runs
        ), []
    vectors, nodes, edges, chosen = None, Nodes.identity(len(keep)), state.edges, state.representatives
    if state.vectors is None:
        graph = state.graph.subgraph(keep)
    else:
        vectors = frozen(state.vectors[keep])
        nodes = Nodes.of_vectors(vectors, drop_zeros=state.graph.metric == "cosine")
        graph = lists.reduced(state.graph, keep, vectors, nodes, state.run.search())
    if edges is not None:
        edges = edges.filter(
            ~pl.any_horizontal(pl.col("from", "to").is_in(pl.Series(state.seq[gone]).implode()))
        )
    if chosen is not None:
        chosen = (stays.cumsum() - 1)[np.where(stays[chosen], chosen, np.arange(len(state)))[keep]]
    new = replace(
        state,
        items=state.items[keep],
        vectors=vectors,
        edges=edges,
        nodes=nodes,
        graph=graph,
        linked=None if state.linked is None else state.linked.subgraph(keep),
        found=state.found[keep],
        labels=state.labels[keep],
        confidence=state.confidence[keep],
        representatives=chosen,
        corrections=edits.without(state.corrections, state.seq[gone]),
    ).noting(drift=state.facts.drift + len(state) - len(keep))
    new = edits.reanchored(new)
    new = settle(
        new, np.flatnonzero(np.isin(new.labels, state.labels[gone]) | np.isin(new.found, state.found[gone]))
    )
    try:
        return recluster.thin(new, make(), state.found[gone]), []
    except GraphclustError as error:  # removing someone's data must not wait for a plugin or a model file
        return new, [f"the clusters that lost items were not clustered again: {error}"]


def update(state: State, items: Items, make: MakeMethod, metric: str | None) -> Outcome:
    """`items` may lack vectors, and then only its columns count."""
    if not items.has_ids and len(items) != len(state):
        raise InputError(
            f"without ids, update needs a row for each of the {len(state):,} items; got {len(items):,}"
        )
    rows = state.rows(items.ids) if items.has_ids else np.arange(len(state))
    new = _described(state, rows, items)
    vectors = state.vectors
    if items.vectors is not None:
        if len(rows) < len(state) or vectors is None:
            comparable(state, items, "update some of")
        if vectors is None or vectors.shape[1] != items.vectors.shape[1]:
            vectors = np.zeros((len(state), items.vectors.shape[1]), np.float32)
        elif _differing(state, rows, items.vectors).any():
            vectors = vectors.copy()
        if vectors is not state.vectors:
            vectors[rows] = items.vectors
    elif items.matrix is not None or items.edges is not None:
        matching(state, items)
    if metric is not None:
        settings = state.run.settings | {"metric": state.run.search(metric=metric).metric}
        new = replace(new, runs=(*state.runs[:-1], replace(state.run, settings=settings)))
    if vectors is state.vectors and metric in (None, state.graph.metric):
        return (state if new.items.equals(state.items) else settle(new)), []
    new = recluster.afresh(
        replace(new, vectors=None if vectors is None else frozen(vectors)), make(), "update"
    )
    return replace(new, runs=(*state.runs, new.run)), []


def comparable(state: State, items: Items, action: str) -> np.ndarray:
    """The items' vectors, if they can be measured against the stored ones."""
    if state.vectors is None or items.vectors is None:
        raise InputError(
            f"cannot {action} these items: that takes vectors on both sides, but the database holds "
            f"the kind {state.facts.kind}, and the input is of the kind {items.kind}"
        )
    if items.vectors.shape[1] != state.vectors.shape[1]:
        raise InputError(
            f"the database's vectors have {state.vectors.shape[1]} dimensions, and these have "
            f"{items.vectors.shape[1]}; to change the embedding model, update all the items at once"
        )
    return items.vectors


def _appended(state: State, items: Items) -> State:
    """The state with these items at its end, in no cluster and with no neighbours yet."""
    n, facts = len(items), state.facts
    names = columns.properties(
        [] if items.columns is None else items.columns.columns, facts.item_columns, ITEM
    )
    seq = facts.next_seq + np.arange(n)
    built_in = {"seq": seq, "id": items.ids, "source": None, "anchor": None, "tagged": False}
    layout = dict.fromkeys(["layout_x", "layout_y"])
    rows = pl.DataFrame(built_in | layout | _given(items)).cast(state.items.select(list(ITEM)).schema)
    rows = columns.stack(state.items, rows.with_columns(columns.storable(items.columns, names)))
    vectors, edges, edge_names = None, None, {}
    if items.vectors is not None:  # always a copy: the caller may go on to change theirs
        vectors = frozen(
            np.concatenate([items.vectors] if state.vectors is None else [state.vectors, items.vectors])
        )
    if (own := items.edges) is not None:
        edge_names = columns.properties([] if own.columns is None else own.columns.columns, {}, EDGE)
        ends = {"from": seq[own.sources], "to": seq[own.targets], "number": np.arange(len(own.weights))}
        edges = pl.DataFrame(ends | {"weight": own.weights.astype(float)})
        edges = edges.with_columns(columns.storable(own.columns, edge_names))
    linked, chosen = state.linked, state.representatives
    new = replace(
        state,
        items=rows,
        vectors=vectors,
        edges=edges,
        linked=None if linked is None else replace(linked, indptr=np.pad(linked.indptr, (0, n), "edge")),
        found=np.pad(state.found, (0, n), constant_values=-1),
        labels=np.pad(state.labels, (0, n), constant_values=-1),
        confidence=np.pad(state.confidence, (0, n), constant_values=1),
        representatives=None if chosen is None else np.concatenate([chosen, len(state) + np.arange(n)]),
    )
    new = new.noting(
        kind=items.kind, item_columns=names, edge_columns=edge_names, next_seq=facts.next_seq + n
    )
    return edits.tie_tags(new.noting(has_ids=facts.has_ids or items.has_ids))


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


def _described(state: State, rows: np.ndarray, items: Items) -> State:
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
    both = columns.stack(rest, pl.DataFrame({"seq": state.seq[rows]} | given)).sort("seq")
    new = replace(state, items=state.items.with_columns(both)).noting(item_columns=names)
    if "anchor" in given:
        new = edits.tie_tags(edits.retagged(state, new))
    return new


def _differing(state: State, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    assert state.vectors is not None
    blocks = [slice(start, start + (1 << 14)) for start in range(0, len(rows) + 1, 1 << 14)]
    return np.concatenate([(state.vectors[rows[block]] != vectors[block]).any(1) for block in blocks])


def _repeats(nodes: Nodes, before: int) -> int:
    """How many rows from `before` on have the vector of a row before it, zero vectors included."""
    stored = np.append(nodes.first < before, (nodes.of_item[:before] < 0).any())
    return int(stored[nodes.of_item[before:]].sum())


def _next_number(state: State, n: int) -> int:
    """Where the ids of n items without any start: after all earlier items, and clear of the user's ids."""
    start = state.facts.next_seq
    numbers = state.ids.cast(pl.Int64, strict=False)
    while len(taken := numbers.filter(numbers.is_between(start, start + n - 1))):
        start = int(taken.to_numpy().max()) + 1
    return start


def _subset(items: Items, rows: np.ndarray) -> Items:
    def some(part: Any) -> Any:
        return None if part is None else part[rows]

    per_item = "ids", "vectors", "sources", "names", "columns", "positions"
    return replace(items, **{name: some(getattr(items, name)) for name in per_item})


def _reordered(result: Clustering, rows: np.ndarray) -> Clustering:
    """The clustering with item i moved to `rows[i]`. Its own `items` stay as they were."""
    order, chosen, nodes = np.argsort(rows), result.representatives, result.nodes
    graph = replace(result.node_graph, points=None)
    if result.items.vectors is None:  # nodes are items here, so the graphs move too
        linked = None if result.node_linked is None else result.node_linked.subgraph(order)
        result = replace(result, node_graph=graph.subgraph(order), node_linked=linked)
    else:
        of_item = nodes.of_item[order]
        listed_ = np.flatnonzero(of_item >= 0)
        first = listed_[np.unique(of_item[listed_], return_index=True)[1]]
        result = replace(result, nodes=Nodes(of_item, first), node_graph=graph)
    representatives = None if chosen is None else rows[chosen][order]
    return replace(
        result,
        labels=result.labels[order],
        confidence=result.confidence[order],
        representatives=representatives,
    )
