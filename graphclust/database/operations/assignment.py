"""From a method's labels to the database's clusters: corrections kept, ids carried over, names placed."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...constraints.corrections import Constraints, enforce, join, tag_pairs
from ..state import State


def settle(state: State, touched: np.ndarray | None = None) -> State:
    """The state with its labels made anew from `found`, around the `touched` rows or everywhere."""
    same = np.concatenate([state.pairs("same"), tagged_pairs(state)])
    rows = np.arange(len(state)) if touched is None else _closure(state, join(state.found, same), touched)
    if not len(rows):
        return state
    local = np.full(len(state), -1)
    local[rows] = np.arange(len(rows))

    def within(pairs: np.ndarray) -> np.ndarray:
        return local[pairs][(local[pairs] >= 0).all(1)]

    sources, names = state.items["source"].gather(rows), binding_names(state, rows)
    constraints = Constraints(sources, names, within(same), within(state.pairs("different")))
    parts = enforce(np.unique(state.found[rows], return_inverse=True)[1], constraints, state.graph, rows)
    ids = inherit(state.labels[rows], parts)
    fresh = np.flatnonzero(ids < 0)
    ids[fresh] = state.facts.next_cluster + np.arange(len(fresh))
    labels = state.labels.copy()
    labels[rows] = ids[parts]
    settled = replace(state, labels=labels, names=_place_names(state, rows, labels[rows], names))
    return settled.noting(next_cluster=state.facts.next_cluster + len(fresh))


def tagged_pairs(state: State) -> np.ndarray:
    rows = state.items["tagged"].arg_true()
    return rows.to_numpy().astype(np.int64)[tag_pairs(state.items["anchor"].gather(rows))]


def binding_names(state: State, rows: np.ndarray) -> pl.Series:
    """Each row's anchor, where that is a tag or the name of its cluster. A stray anchor binds nothing."""
    items = state.items.select("anchor", "tagged")[rows]
    shown = names_of(state, state.labels[rows])
    return items["anchor"].set(~(items["tagged"] | items["anchor"].eq_missing(shown)), None)


def names_of(state: State, clusters: np.ndarray) -> pl.Series:
    names = pl.DataFrame(list(state.names.items()), {"id": pl.Int64, "name": pl.String}, orient="row")
    return pl.DataFrame({"id": clusters}, {"id": pl.Int64}).join(names, "id", "left", maintain_order="left")[
        "name"
    ]


def overlaps(old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of an old and a new label that share items, and how many: most first. -1 is no label."""
    known = (old >= 0) & (new >= 0)
    pairs, counts = np.unique(old[known].astype(np.int64) << 32 | new[known], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return pairs[order] >> 32, pairs[order] & 0xFFFFFFFF, counts[order]


def inherit(old: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """The old id that each part keeps, or -1: greedily, the largest overlaps first."""
    ids = np.full(parts.max(initial=-1) + 1, -1)
    given, taken, _ = overlaps(old, parts)
    while len(given):
        agreed = np.intersect1d(
            np.unique(given, return_index=True)[1], np.unique(taken, return_index=True)[1]
        )
        ids[taken[agreed]] = given[agreed]
        free = (ids[taken] < 0) & ~np.isin(given, given[agreed])
        given, taken = given[free], taken[free]
    return ids


def _closure(state: State, groups: np.ndarray, touched: np.ndarray) -> np.ndarray:
    """The rows that a chain of groups and current clusters leads to from the touched ones."""
    rows = np.union1d(touched, np.flatnonzero(state.labels < 0))
    while True:
        labelled = state.labels[rows][state.labels[rows] >= 0]
        wider = np.flatnonzero(_among(groups, groups[rows]) | _among(state.labels, labelled))
        if len(wider) == len(rows):
            return rows
        rows = wider


def _among(labels: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    table = np.zeros(labels.max(initial=0) + 2, np.bool_)  # the last entry answers for -1
    table[chosen] = True
    return table[labels]


def _place_names(state: State, rows: np.ndarray, labels: np.ndarray, binding: pl.Series) -> dict[int, str]:
    """Each name goes to the cluster with its tags, or else with the most of its anchors."""
    redone = set(np.intersect1d(state.labels[rows], list(state.names)).tolist())
    names = {cluster: name for cluster, name in state.names.items() if cluster not in redone}
    anchors = state.items.select("anchor", "tagged")[rows].with_columns(
        cluster=labels, binding=binding, stayed=labels == state.labels[rows]
    )
    votes = (
        anchors.filter(pl.col("anchor").is_in(binding.drop_nulls().unique().implode()))
        .with_columns(owner=pl.col("binding").max().over("cluster"))
        .filter(pl.col("owner").is_null() | (pl.col("owner") == pl.col("anchor")))
        .group_by("anchor", "cluster")
        .agg(pl.col("tagged").any(), pl.len(), pl.col("stayed").any())
        .sort("tagged", "len", "stayed", "cluster", "anchor", descending=[True, True, True, False, False])
    )
    placed = set(names.values())
    for name, cluster in votes.select("anchor", "cluster").iter_rows():
        if name not in placed and cluster not in names:
            names[cluster] = name
            placed.add(name)
    return dict(sorted(names.items()))
