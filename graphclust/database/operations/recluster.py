"""Running the stored method: on everything, or on the part that a change has touched."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...constraints.corrections import join
from ...core.clustering import Partition
from ...core.errors import InputError
from ...core.graph import Graph
from ...methods import pipeline
from ...methods.pipeline import Prepared
from ...methods.registry import Method
from ...methods.result import Result
from ...neighbors import Search
from ..geometry import Lists
from ..state import State
from . import levels, lists
from .assignment import assign, inherit, overlaps

ENOUGH = 20_000  # nodes that a method sees at least, where the database has them
CLOSEST = 2  # neighbours of each new node whose own lists a region holds whole
MOST = 0.7  # a region with more than this share of the nodes becomes the whole graph
MIN_CHANGE = 0.1  # of a cluster's size: the items that must come or go before a region's run may split it


def prepared(state: State, search: Search, methods: Sequence[Method]) -> Prepared:
    """The stored graph if it serves this search and these methods, else a new one."""
    stored = state.run.search()
    if search.k is None:
        asked = [getattr(method.clusterer, "neighbors", 0) or 0 for method in methods]
        search = replace(search, k=max([stored.k or 0, *asked]))
    items, graph = state.bare_items(), state.graph
    if state.vectors is not None:
        search = replace(search, metric=search.metric or graph.metric)
        engines = "auto", stored.engine
        if search.metric != graph.metric or search.k != stored.k or search.engine not in engines:
            return pipeline.prepare(items, search, methods)
        graph = state.nodes.from_items(graph)  # ties go to the lower node, as they do in a new search
        lists_ = graph.sources(), graph.indices, graph.weights, graph.values
        graph = Graph.from_edges(graph.n_nodes, *lists_, space=graph.space, points=graph.points)
        return Prepared(items, state.nodes, graph, replace(search, engine=stored.engine))
    if search.metric is not None:
        raise InputError(f"metric applies to vectors; this database's kind is {items.kind}")
    if items.kind != "graph" and search.k != stored.k:
        raise InputError(
            f"the database keeps {stored.k} neighbours of each row, not the whole matrix; for {search.k}, "
            f"cluster the matrix file again with --db, or else pass -k {stored.k}"
        )
    return Prepared(items, state.nodes, graph, search)


def adopt(state: State, result: Result, command: str) -> State:
    """The state with a run over all its items as the current one."""
    if result.node_graph.space is not state.near.space:
        state = state.with_geometry(nodes=result.nodes, near=Lists.of(result.graph))
        state = state.with_facts(fitted=len(state), drift=0)
    settings = result.settings | ({} if state.vectors is not None else {"metric": None})
    if command != "cluster":  # a metric that nobody chose stays open to the data
        settings["metric"] = state.run.search().metric
    run = state.run.followed_by(command, result.method, result.parameters, result.state, settings)
    if (state.labels < 0).all():  # the first run keeps its own numbers
        labels = state.facts.next_cluster + result.labels
        state = replace(state, labels=labels).with_facts(next_cluster=int(labels.max()) + 1)
    state = state.with_geometry(linked=None if result.linked is None else Lists.of(result.linked))
    state = replace(with_answer(state, result), runs=(*state.runs, run))
    return assign(state, rerun=command != "add")


def with_answer(state: State, result: Result) -> State:
    """The state with this result as the method's answer. Its clusters are still to be assigned."""
    chosen = result.representatives
    return replace(
        state.with_tree(result.hierarchy).with_facts(by_count=result.by_count),
        found=_stable(state.found, result.labels),
        confidence=np.array(result.confidence, np.float32),
        representatives=None if chosen is None else chosen.astype(np.int64),
    )


def moved(state: State, level: int | None, n_clusters: int | None) -> State:
    """The state on another level of its stored tree. A count is of the clusters after corrections."""
    state = levels.with_hierarchy(state)
    now = levels.uncorrected(state) if n_clusters is None else state.result()
    result = now.at(level, n_clusters=n_clusters)
    if n_clusters is None:  # a cluster that is the same on both levels keeps the method's confidence
        sizes = [np.bincount(each.labels)[each.labels] for each in (now, result)]
        result = replace(result, confidence=np.where(sizes[0] == sizes[1], now.confidence, result.confidence))
    return assign(with_answer(state, result), rerun=True)


def run_again(state: State, method: Method, command: str) -> State:
    """Search, calibrate and cluster everything again, with the stored settings."""
    result = pipeline.run(state.bare_items(), method, state.run.search())
    return adopt(state, levels.keeping_level(state, result), command)


def displaced(state: State, fresh: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The arcs from an old item to a fresh one that ranks among its cluster's own members."""
    graph, is_fresh = state.near.edits, np.zeros(len(state), np.bool_)
    is_fresh[fresh] = True
    arcs = np.flatnonzero(is_fresh[graph.indices])
    sources = np.searchsorted(graph.indptr, arcs, "right") - 1
    found = state.found[state.nodes.first]
    mates = np.bincount(found[found >= 0], minlength=state.found.max() + 2)[state.found[sources]] - 1
    close = (state.found[sources] >= 0) & (arcs - graph.indptr[sources] < np.maximum(mates, 1))
    return sources[close], graph.indices[arcs[close]]


def insert(state: State, method: Method, fresh: np.ndarray, arcs: tuple[np.ndarray, np.ndarray]) -> State:
    """Label the fresh nodes. An old cluster changes only if one of them comes among its members."""
    first, closest = state.nodes.first, state.near.only(fresh).top(CLOSEST).indices
    gaining = _much_changed(state, overlaps(state.found[arcs[0]], arcs[1])[0])
    core = np.unique(np.concatenate([fresh, closest, first[np.isin(state.found[first], gaining)]]))
    rows, answer = _cluster_region(state, method, core)
    label, old = _per_row(state, rows, answer), state.found[rows]
    among = label[arcs[0]] == label[arcs[1]]
    touched = _open_to_change(state, rows, overlaps(state.found[arcs[0][among]], arcs[1][among])[0])
    free = (old < 0) | np.isin(old, touched) | (answer.representatives is not None)
    names = state.found.max() + 1 + np.arange(answer.labels.max() + 1)
    # At the rim of a region lists are cut short, which makes strangers look close, so the rim has no say.
    inner = np.isin(rows, core) | (len(rows) == len(first))
    voting = ~free & inner
    # A group joins an untouched cluster if it holds most of it, or else holds only new items.
    stays, groups, counts = overlaps(old[voting], answer.labels[voting])
    sizes = np.bincount(state.found[first][state.found[first] >= 0])
    joins = (2 * counts > sizes[stays]) | ~np.isin(groups, answer.labels[free & (old >= 0)])
    groups, largest = np.unique(groups[joins], return_index=True)
    names[groups] = stays[joins][largest]
    new = _accept(state, rows, answer, free, names[answer.labels])
    new = _bridged(new, method, fresh, rows, answer, np.union1d(rows[inner], arcs[0]))
    return _assigned(state, new, rows, answer, free)


def _bridged(
    state: State, method: Method, fresh: np.ndarray, rows: np.ndarray, answer: Partition, ends: np.ndarray
) -> State:
    """Merge clusters that a fresh node links by one of `ends`, if the method puts most of each together."""
    graph, found, first = state.near.only(fresh), state.found, state.nodes.first
    label = _per_row(state, rows, answer)
    a, b = graph.sources(), graph.indices
    bridges = np.column_stack([a, b])[(label[a] == label[b]) & (found[a] != found[b]) & np.isin(b, ends)]
    if not len(bridges):
        return state
    if len(rows) < len(first):  # the margin held only a part of the cluster at the far end
        rows, answer = _cluster_region(state, method, first[np.isin(found[first], found[bridges])])
    clusters, groups, counts = overlaps(found[rows], answer.labels)
    most = 2 * counts > np.bincount(found[first])[clusters]
    home = -1 - np.arange(found.max() + 1)
    home[clusters[most]] = groups[most]
    return replace(state, found=join(found, bridges[np.equal(*home[found[bridges]].T)]))


def _open_to_change(state: State, rows: np.ndarray, touches: np.ndarray) -> np.ndarray:
    """The labels that may split, given one label in `touches` for each item that came or went.

    On a part of the graph a method decides a little differently, so there one more item is no reason.
    """
    return np.unique(touches) if len(rows) == len(state.nodes.first) else _much_changed(state, touches)


def _much_changed(state: State, touches: np.ndarray) -> np.ndarray:
    touched, counts = np.unique(touches, return_counts=True)
    found = state.found[state.nodes.first]
    sizes = np.bincount(found[found >= 0], minlength=touched.max(initial=0) + 1)
    return touched[counts >= MIN_CHANGE * sizes[touched]]


def _per_row(state: State, rows: np.ndarray, answer: Partition) -> np.ndarray:
    label = np.full(len(state), -1)
    label[rows] = answer.labels
    return label


def split_shrunken(state: State, method: Method, shrunk: np.ndarray) -> State:
    """Let the clusters of `found` that lost members fall apart, if the method no longer holds them."""
    asked = _much_changed(state, shrunk) if _by_regions(state) else shrunk
    core = state.nodes.first[np.isin(state.found[state.nodes.first], asked)]
    if not len(core):
        return state
    rows, answer = _cluster_region(state, method, core)
    free, parts = np.ones(len(rows), np.bool_), answer.labels
    if answer.representatives is None:
        free = np.isin(state.found[rows], _open_to_change(state, rows, shrunk))
        parts = np.unique(state.found[rows] << 32 | parts, return_inverse=True)[1]
    new = _accept(state, rows, answer, free, state.found.max() + 1 + parts)
    return _assigned(state, new, rows, answer, free)


def label_copies(state: State) -> State:
    """Give each further copy what the first has, and each zero vector a label of its own."""
    of_item, rows = state.nodes.of_item, np.arange(len(state))
    rows[of_item >= 0] = state.nodes.first[of_item[of_item >= 0]]
    found, chosen = state.found[rows], state.representatives
    found[found < 0] = found.max() + 1 + np.arange((found < 0).sum())
    representatives = None if chosen is None else chosen[rows]
    return replace(state, found=found, confidence=state.confidence[rows], representatives=representatives)


def _by_regions(state: State) -> bool:
    """Whether the method sees only a part of the graph. A representative may move any distance, and a
    network's communities depend on all of it.
    """
    return len(state.nodes.first) > ENOUGH and state.representatives is None and state.edges is None


def _cluster_region(state: State, method: Method, core: np.ndarray) -> tuple[np.ndarray, Partition]:
    """The method's answer on the rows `core` and a margin, in canonical order."""
    rows = state.nodes.first
    if _by_regions(state):
        inside = lists.surroundings(state.near, core, ENOUGH)[rows]
        rows = rows if inside.mean() > MOST else rows[inside]
    return rows, levels.on_stored_level(state, method, state.subgraph(rows), state.found[rows])


def _accept(state: State, rows: np.ndarray, answer: Partition, free: np.ndarray, labels: np.ndarray) -> State:
    """Take the answer for the nodes in the mask `free`."""
    moved = rows[free]
    found, confidence = state.found.copy(), state.confidence.copy()
    found[moved], confidence[moved] = labels[free], np.asarray(answer.confidence)[free]
    chosen, linked = state.representatives, state.linked
    if chosen is not None and answer.representatives is not None:
        chosen = chosen.copy()
        chosen[moved] = rows[answer.representatives[free]]
    if linked is not None and answer.linked is not None:
        linked = linked.replaced(moved, lists.placed(answer.linked, rows, len(state), free))
    new = replace(
        state.with_geometry(linked=linked), found=found, confidence=confidence, representatives=chosen
    )
    return label_copies(new)


def _assigned(old: State, new: State, rows: np.ndarray, answer: Partition, free: np.ndarray) -> State:
    new = replace(new, found=_stable(old.found, new.found))
    return assign(levels.fitted(new, rows, answer.levels or ()), rows[free])


def _stable(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The partition `new` under the numbers of `old` where they carry over, so that few rows change."""
    parts = np.unique(new, return_inverse=True)[1]
    numbers = inherit(old, parts)
    unused = np.setdiff1d(np.arange(len(numbers)), numbers)
    numbers[numbers < 0] = unused[: (numbers < 0).sum()]
    return numbers[parts]
