"""The stored hierarchy: which level a library is on, and keeping the tree true as items come and go."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ... import metrics
from ..._utils.arrays import renumber
from ...core.clustering import Partition
from ...core.graph import Graph
from ...core.hierarchy import Hierarchy, majority, nest
from ...core.linkage import coarsen
from ...methods import clusterers
from ...methods.registry import Method
from ...methods.result import Result
from ..state import State
from .assignment import overlaps

TOLERANCE = 2  # points of Q by which another level must fit the stored clusters better than the method's own
STRANGER = 3  # a newcomer is one if so many times as uncertain as the least sure tenth of a cluster,
SURE = 0.92  # and less sure than this
PRIOR = 5  # the method's support counts for as much as so many clusters that the user has named or corrected


def with_hierarchy(state: State) -> State:
    """The state with a tree. For one of format 1, the coarser levels are built on the stored clusters."""
    if state.facts.levels is not None or not len(state):
        return state
    return state.with_tree(uncorrected(state).hierarchy)


def listing(state: State) -> pl.DataFrame:
    """One row for each level."""
    tree = with_hierarchy(state).tree
    assert tree is not None
    counts, numbers = tree.counts, np.arange(len(tree))
    counts[tree.level] = _count(state.labels)
    support = pl.Series(tree.support, dtype=pl.Float64).round(3)
    return pl.DataFrame(
        {"level": numbers, "clusters": counts, "chosen": numbers == tree.level, "support": support}
    )


def uncorrected(state: State) -> Result:
    """The stored run as the method gave it, before names and corrections."""
    bare = replace(state, labels=state.found, names={}, corrections=state.corrections.clear())
    return replace(bare.result(), items=state.bare_items())


def on_stored_level(state: State, method: Method, graph: Graph, stored: np.ndarray) -> Partition:
    """The method's answer on a graph, at the level that matches the nodes' `stored` labels; -1 is new.

    Where that is not the method's own choice, the answer only places the new nodes: a level that the data
    does not single out is cut differently by each run.
    """
    answer = clusterers.partition(method, graph, state.run.state)
    tree = clusterers.hierarchy(method, answer)
    if tree is None and not _is_moved(state):
        return replace(answer, levels=[answer.labels])
    levels, own = ([answer.labels], 0) if tree is None else (tree.levels(), tree.level)
    if state.representatives is not None:
        return replace(answer, levels=levels)
    if _is_moved(state):
        levels += coarsen(graph, levels[-1], state.run.search().seed)
    answer, level = replace(answer, levels=levels, representatives=None), _closest(levels, own, stored)
    if level == own and tree is not None:
        estimated = not np.array_equal(answer.confidence, clusterers.default_confidence(graph, answer.labels))  # type: ignore[arg-type]
        return _without_strangers(answer, stored < 0) if estimated and answer.support is not None else answer
    labels = renumber(_placed(graph, stored, levels[level]))
    return replace(answer, labels=labels, confidence=clusterers.default_confidence(graph, labels))


def _without_strangers(answer: Partition, new: np.ndarray) -> Partition:
    """The answer, with each new node alone that is far less sure of its cluster than the old members are.

    A method expects most items to have a group. A newcomer is as likely a stranger, and must not get a name.
    """
    labels, confidence = answer.labels, np.asarray(answer.confidence)
    old = pl.DataFrame({"label": labels, "confidence": confidence}).filter(~new)
    low = old.group_by("label").agg(pl.col("confidence").quantile(0.1, "lower"))
    limits = np.zeros(labels.max() + 1)
    limits[low["label"]] = np.minimum(1 - STRANGER * (1 - low["confidence"].to_numpy()), SURE)
    out = new & (confidence < limits[labels])
    labels = renumber(np.where(out, -1, labels))
    return replace(answer, labels=labels, confidence=np.where(out, np.float32(0.5), confidence))


def keeping_level(state: State, result: Result) -> Result:
    """A full run on a library that has grown: at the level that it had, if the user has shaped it."""
    if not (state.names or len(state.corrections) or _is_moved(state)) or (state.labels < 0).all():
        return result
    if result.tree is None and not _is_moved(state):
        return result
    return result.at(_closest(result.levels, result.level, state.labels))


def by_evidence(state: State, result: Result) -> Result:
    """A new run, at the level that both the data and the clusters that the user has shaped support best."""
    corrected = state.labels[np.concatenate([state.pairs("same"), state.pairs("different")]).ravel()]
    shaped = np.union1d(corrected, list(state.names)).astype(np.int64)
    support = [] if result.tree is None else [value for value in result.tree.support if value is not None]
    if not len(shaped) or len(support) != len(result.known_levels) or support[result.level] < max(support):
        return result  # there is no evidence, or a parameter has moved the level
    known = np.where(np.isin(state.labels, shaped) & ~state.provisional, state.labels, -1)
    sizes, scores = np.bincount(known[known >= 0]), []
    for labels, value in zip(result.known_levels.levels(), support, strict=True):
        cluster, group, shared = overlaps(known, labels)
        best = np.zeros(len(sizes))
        np.maximum.at(best, cluster, 2 * shared / (sizes[cluster] + np.bincount(labels)[group]))
        scores.append(PRIOR * value + best.sum())
    return result.at(max(range(len(scores)), key=lambda level: (scores[level], -abs(level - result.level))))


def fitted(state: State, rows: np.ndarray | None = None, levels: Sequence[np.ndarray] = ()) -> State:
    """The state with its tree extended to the new items, and nested round `found`.

    `levels` are the method's on the region `rows`. At each stored level, a new item joins its closest old
    neighbour if the method's level of about as many clusters puts the two together.
    """
    if (tree := state.tree) is None:
        return state
    before, n = len(tree.leaves), len(state)
    if before == n:
        return state.with_tree(tree.conform(state.found))
    stored = [np.concatenate([labels, before + np.arange(n - before)]) for labels in tree.levels()]
    if rows is not None:
        region, old = state.near.only(rows[rows >= before]).subgraph(rows), rows < before
        levels = [*levels, np.zeros(len(rows), np.int64)]
        counts = np.log([_count(labels[old]) for labels in levels])
        for labels in stored:
            groups = levels[int(np.abs(counts - np.log(_count(labels[rows[old]]))).argmin())]
            labels[rows] = _placed(region, np.where(old, labels[rows], -1), groups, n)
    first, of_item = np.arange(n), state.nodes.of_item
    first[of_item >= 0] = state.nodes.first[of_item[of_item >= 0]]
    for labels in stored:
        labels[:] = labels[first]
    stored[tree.level] = state.found
    stored = nest(stored, tree.level)
    return state.with_tree(Hierarchy.of(stored, tree.level, tree.support))


def _placed(graph: Graph, stored: np.ndarray, groups: np.ndarray, unused: int = 0) -> np.ndarray:
    """`stored`, where each new node (-1) joins its closest old neighbour, or else most, in its own group.

    A group of new nodes alone gets a label from `unused` up.
    """
    old, new = stored >= 0, np.flatnonzero(stored < 0)
    labels = np.append(majority(groups[old], stored[old]), np.full(len(groups), -1))[groups]
    labels = np.where(labels < 0, max(unused, stored.max() + 1) + groups, labels)
    sources, targets = np.repeat(new, np.diff(graph.indptr)[new]), graph.indices[graph.arcs_of(new)]
    together = np.flatnonzero(old[targets] & (groups[sources] == groups[targets]))[::-1]
    labels[sources[together]] = stored[targets[together]]  # the closest comes last, and wins
    return np.where(old, stored, labels)


def _count(labels: np.ndarray) -> int:
    return max(int(np.count_nonzero(np.bincount(labels))), 1)


def _is_moved(state: State) -> bool:
    """Whether the library is on another level than the best supported one, or than a method's only one."""
    if state.facts.levels is None:
        return False
    chosen, support = state.facts.levels["chosen"], state.facts.levels["support"]
    best = max((value for value in support if value is not None), default=None)
    return (chosen > 0 or state.facts.by_count) if best is None else support[chosen] != best


def _closest(levels: Sequence[np.ndarray], own: int, stored: np.ndarray) -> int:
    """The level nearest to the method's own, among those that fit the stored labels about the best."""
    known = stored >= 0
    if known.sum() < 2:
        return own
    fit = np.array([metrics.quality(stored[known], labels[known]) for labels in levels])
    good = np.flatnonzero(fit >= fit.max() - TOLERANCE)
    return int(good[np.abs(good - own).argmin()])
