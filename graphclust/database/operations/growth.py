"""Commands that change which items there are, or what they hold: store, add, remove, update and compact."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from ...core.errors import GraphclustError, InputError
from ...core.items import Items, row_ids
from ...core.nodes import Nodes
from ...export.summary import counted
from ...methods import pipeline
from ...methods.registry import Method
from ...methods.result import Result
from ...parallel import meanwhile
from ...readers.options import listed
from ..geometry import Lists, Vectors, no_arcs
from ..state import State
from . import edits, levels, lists, recluster
from .assignment import assign
from .intake import appended, comparable, described, differing, matching, next_number, subset, with_model

RENEW = 0.2  # the share of items that may come and go before the space and calibration are fitted anew

Outcome = tuple[State, list[str]]  # with notes for the user
MakeMethod = Callable[[], Method]


def stored(state: State, result: Result) -> tuple[State, np.ndarray]:
    """The state with a finished run, and the row of each of its items."""
    items = result.items
    if not len(state) or items.model is not None:
        state = with_model(state, items)
    if not len(state):
        return recluster.adopt(appended(state, items), result, "cluster"), np.arange(len(items))
    rows = matching(state, items)
    if not np.array_equal(rows, np.arange(len(rows))):
        result = _reordered(result, rows)
    return recluster.adopt(described(state, rows, items), result, "cluster"), rows


def add(state: State, items: Items, make: MakeMethod, copies: bool) -> tuple[State, list[str], np.ndarray]:
    """Also returns the row of each given item."""
    before, state = len(state), with_model(state, items)
    if not len(items):  # no photo was new, or had a face
        return state, [], np.zeros(0, np.int64)
    if not items.has_ids:
        items = replace(items, ids=row_ids(len(items), next_number(state, len(items))))
    if not before:
        return recluster.run_again(appended(state, items), make(), "add"), [], np.arange(len(items))
    vectors = comparable(state, items, "add")
    rows = state.find(items.ids).copy()
    known = rows >= 0
    if (clash := differing(state, rows[known], vectors[known])).any():
        ids = listed(items.ids.filter(known).filter(clash))
        raise InputError(f"the id {ids} exists with another vector; use update to replace vectors")
    notes = [f"{counted(int(known.sum()), 'item')} skipped, being stored already"] if known.any() else []
    if known.all():
        return state, notes, rows
    rows[~known] = before + np.arange((~known).sum())
    state = appended(state, subset(items, np.flatnonzero(~known)) if known.any() else items)
    assert state.vectors is not None
    nodes = state.vectors.nodes(state.near.space)
    fresh = nodes.first[nodes.first >= before]
    repeats = _repeats(nodes, before)
    if repeats == len(items) and not (items.has_ids or copies):
        raise InputError(
            "every one of these vectors is stored already, so this looks like a repeat; "
            "pass --copies, or give the items ids, to add them again"
        )
    notes += [f"{counted(repeats, 'new item')} with the vector of a stored one"] if repeats else []
    return _grown(state.with_geometry(nodes=nodes), make(), before, fresh), notes, rows


def _grown(state: State, method: Method, before: int, fresh: np.ndarray) -> State:
    if len(fresh) > max(RENEW * before, 1) or len(fresh) * before > lists.EXACT_PAIRS:
        return recluster.run_again(state, method, "add")
    geometry, hierarchy = state.geometry.value, state.hierarchy
    with meanwhile(lambda: hierarchy.value) as tree:
        near, _ = lists.extended(geometry, state.run.search()), tree()
    state = state.with_geometry(near=near).with_facts(drift=state.facts.drift + len(state) - before)
    if not len(fresh):
        return assign(levels.fitted(recluster.label_copies(state)), np.arange(before, len(state)))
    arcs = recluster.displaced(state, fresh)
    uncalibrated = state.run.state is None and hasattr(method.clusterer, "calibrate")
    if uncalibrated or (len(arcs[0]) and state.facts.drift > RENEW * state.facts.fitted):
        return recluster.run_again(state, method, "add")
    return recluster.insert(state, method, fresh, arcs)


def remove(state: State, gone: np.ndarray, make: MakeMethod) -> Outcome:
    stays = np.ones(len(state), np.bool_)
    stays[gone] = False
    keep = np.flatnonzero(stays)
    if not len(keep):
        facts = replace(state.facts, kind="vectors", item_columns={}, edge_columns={})
        return State(facts, runs=state.runs).with_geometry(near=Lists.of(no_arcs(0))).with_tree(None), []
    edges, chosen = state.edges, state.representatives
    if edges is not None:
        edges = edges.filter(
            ~pl.any_horizontal(pl.col("from", "to").is_in(pl.Series(state.seq[gone]).implode()))
        )
    if chosen is not None:
        chosen = (stays.cumsum() - 1)[np.where(stays[chosen], chosen, np.arange(len(state)))[keep]]
    left = np.bincount(state.labels, stays)
    new = replace(
        _geometry_of(state, keep),
        items=state.items[keep],
        edges=edges,
        found=state.found[keep],
        labels=state.labels[keep],
        confidence=state.confidence[keep],
        representatives=chosen,
        names={cluster: name for cluster, name in state.names.items() if left[cluster]},
        hidden=frozenset(cluster for cluster in state.hidden if left[cluster]),
        provisional=state.provisional[keep],
        corrections=edits.without(state.corrections, state.seq[gone]),
    ).with_facts(drift=state.facts.drift + len(state) - len(keep))
    new = assign(
        new.with_tree(state.tree and state.tree.take(keep)),
        np.flatnonzero(np.isin(new.labels, state.labels[gone]) | np.isin(new.found, state.found[gone])),
    )
    try:
        return recluster.split_shrunken(new, make(), state.found[gone]), []
    except GraphclustError as error:  # removing someone's data must not wait for a plugin or a model file
        return new, [f"the clusters that lost items were not clustered again: {error}"]


def _geometry_of(state: State, keep: np.ndarray) -> State:
    """The state with the vectors and lists of these rows alone."""
    near, linked = state.near.take(keep), None if state.linked is None else state.linked.take(keep)
    if state.vectors is None:
        return state.with_geometry(nodes=Nodes.identity(len(keep)), near=near, linked=linked)
    vectors = state.vectors.take(keep)
    state = state.with_geometry(vectors=vectors, nodes=vectors.nodes(near.space), near=near, linked=linked)
    return state.with_geometry(near=lists.refilled(state.geometry.value, state.run.search()))


def update(state: State, items: Items, make: MakeMethod, metric: str | None) -> Outcome:
    """`items` may lack vectors, and then only its columns count."""
    if not items.has_ids and len(items) != len(state):
        raise InputError(
            f"without ids, update needs a row for each of the {len(state):,} items; got {len(items):,}"
        )
    rows = state.rows(items.ids) if items.has_ids else np.arange(len(state))
    new = described(state, rows, items)
    vectors = stored = state.bare_items().vectors
    if items.vectors is not None:
        if len(rows) < len(state) or vectors is None:
            comparable(state, items, "update some of")
        if vectors is None or vectors.shape[1] != items.vectors.shape[1]:
            vectors = np.zeros((len(state), items.vectors.shape[1]), np.float32)
        elif differing(state, rows, items.vectors).any():
            vectors = vectors.copy()
        if vectors is not stored or items.model is not None:
            new = with_model(new, items, replaced=vectors is not stored and len(rows) == len(state))
        if vectors is not stored:
            vectors[rows] = items.vectors
            new = new.with_facts(coordinates=list(items.coordinates)) if len(rows) == len(state) else new
    elif items.matrix is not None or items.edges is not None:
        matching(state, items)
    if metric is not None:
        settings = state.run.settings | {"metric": state.run.search(metric=metric).metric}
        new = replace(new, runs=(*state.runs[:-1], replace(state.run, settings=settings)))
    if vectors is stored and metric in (None, state.graph.metric):
        unchanged = new.items.equals(state.items) and new.facts == state.facts
        return (state if unchanged else assign(new, rerun=True)), []
    new = recluster.run_again(
        new.with_geometry(vectors=None if vectors is None else Vectors.of(vectors)), make(), "update"
    )
    return replace(new, runs=(*state.runs, new.run)), []


def purged(state: State, make: MakeMethod) -> Outcome:
    """The state with nothing left that was computed from removed items. Its clusters stay as they are.

    The mean gives a removed vector away, and so do the similarities that were centred on it and whatever
    a method calibrated. All of these are computed again.
    """
    if state.facts.next_seq == len(state):
        return state, []
    runs, notes = [replace(run, state=None) for run in state.runs], list[str]()
    if state.vectors is None or not state.facts.drift:
        return replace(state, runs=(*runs[:-1], state.run) if len(state) else tuple(runs)), notes
    prepared = pipeline.prepare(state.bare_items(), state.run.search(metric=state.graph.metric))
    graph, linked = prepared.nodes.to_items(prepared.graph), None
    try:
        result = pipeline.finish(prepared, make())
        runs[-1], linked = replace(state.run, state=result.state), result.linked
    except GraphclustError as error:  # as in `remove`
        notes = [f"the method was not calibrated again, so run `cluster` before `predict`: {error}"]
    state = state.with_geometry(
        nodes=prepared.nodes,
        near=Lists.of(graph),
        linked=None if linked is None else Lists.of(linked),
    )
    return replace(state, runs=tuple(runs)).with_facts(fitted=len(state), drift=0), notes


def _repeats(nodes: Nodes, before: int) -> int:
    """How many rows from `before` on have the vector of a row before it, zero vectors included."""
    stored = np.append(nodes.first < before, (nodes.of_item[:before] < 0).any())
    return int(stored[nodes.of_item[before:]].sum())


def _reordered(result: Result, rows: np.ndarray) -> Result:
    """The clustering with item i moved to `rows[i]`."""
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
        tree=result.tree and result.tree.take(order),
        items=subset(result.items, order),
    )
