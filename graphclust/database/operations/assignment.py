"""From a method's labels to the database's clusters: names and corrections kept, ids carried over.

An item keeps the name under which it is shown. Only a correction, a new tag or `name` takes it away, with
one exception: a name that an item got from a `cluster` run alone is *provisional*, and the next such run
may take it back. So trying a coarser level loses nothing.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from ...constraints.corrections import Constraints, codes, enforce, join, tag_pairs
from ..state import State


def assign(
    state: State, touched: np.ndarray | None = None, rerun: bool = False, corrected: np.ndarray | None = None
) -> State:
    """The state with its labels made anew from `found`, around the `touched` rows or everywhere.

    `corrected` are the rows of the corrections that the user has just made.
    """
    same = np.concatenate([state.pairs("same"), tagged_pairs(state)])
    kept = _kept_names(state, same, rerun)
    namesakes = tag_pairs(kept)
    rows = np.arange(len(state))
    if touched is not None:
        rows = _closure(state, join(state.found, np.concatenate([same, namesakes])), touched)
    if not len(rows):
        return state
    local = np.full(len(state), -1)
    local[rows] = np.arange(len(rows))

    def within(pairs: np.ndarray) -> np.ndarray:
        return local[pairs][(local[pairs] >= 0).all(1)]

    kept, different = kept.gather(rows), within(state.pairs("different"))
    constraints = Constraints(state.items["source"].gather(rows), kept, within(same), different)
    groups, constraints = _holding_names(state, rows, constraints, within(namesakes), rerun)
    outside = _outside(groups, state.labels[rows])
    if corrected is not None:  # the user may be saying that the wrong one of two has left
        outside[different[np.isin(rows[different], corrected).any(1)]] = False
    parts = enforce(groups, constraints, lambda chosen: state.subgraph(rows[chosen]), outside)
    return with_clusters(state, rows, parts, kept, rerun)


def with_clusters(
    state: State, rows: np.ndarray, parts: np.ndarray, kept: pl.Series, rerun: bool = False
) -> State:
    """The state with `rows`, which are whole clusters, regrouped into `parts`. `kept` are their names."""
    ids = inherit(state.labels[rows], parts)
    fresh = np.flatnonzero(ids < 0)
    ids[fresh] = state.facts.next_cluster + np.arange(len(fresh))
    new = _relabelled(state, rows, ids[parts], kept, rerun)
    if state.hidden:
        new = replace(new, hidden=_still_hidden(state, new.labels))
    return new.with_facts(next_cluster=state.facts.next_cluster + len(fresh))


def tagged_pairs(state: State) -> np.ndarray:
    """Pairs of rows that have the same tag."""
    rows = state.items["tagged"].arg_true()
    return rows.to_numpy().astype(np.int64)[tag_pairs(state.items["anchor"].gather(rows))]


def anchored_names(state: State, rows: np.ndarray) -> pl.Series:
    """The name that the user gave each row, by a tag or by naming the cluster that it was in."""
    items = state.items.select("anchor", "tagged")[rows]
    shown = names_of(state, state.labels[rows])
    return items["anchor"].set(~(items["tagged"] | items["anchor"].eq_missing(shown)), None)


def names_of(state: State, clusters: np.ndarray) -> pl.Series:
    """The name of each of these clusters, or null."""
    ids = pl.Series("name", clusters, pl.Int64)
    if not state.names:
        return pl.Series("name", dtype=pl.String).extend_constant(None, len(ids))
    return ids.replace_strict(state.names, default=None, return_dtype=pl.String)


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


def _kept_names(state: State, same: np.ndarray, rerun: bool) -> pl.Series:
    """The name that each row keeps. One that it has only as a member gives way where `same` meets another."""
    anchor, tagged = state.items["anchor"], state.items["tagged"]
    names = anchor.zip_with(tagged, names_of(state, state.labels))
    if rerun:
        names = names.set(pl.Series(state.provisional) & ~tagged, None)
    linked, ends = np.unique(same, return_inverse=True)
    components = join(np.arange(len(linked)), ends.reshape(-1, 2))
    apart = Constraints(names=names.gather(linked)).cannot_links(components)
    clashing = linked[apart.items[apart.clashing(components)]]
    yielding = clashing[anchor.gather(clashing).ne_missing(names.gather(clashing)).to_numpy()]
    return names.clone().scatter(yielding, None) if len(yielding) else names


def _holding_names(
    state: State, rows: np.ndarray, constraints: Constraints, namesakes: np.ndarray, rerun: bool
) -> tuple[np.ndarray, Constraints]:
    """The method's groups and the constraints, changed so that all who keep a name stay together.

    A group follows its named members if they include a tag, most of that name, or half of the group's old
    items. Else they leave it. A name with a `different` inside it may be split like any group.
    """
    groups = np.unique(state.found[rows], return_inverse=True)[1]
    if not len(namesakes):
        return groups, constraints
    named, name = codes(constraints.names)
    _, piece, sizes = np.unique(groups[named] << 32 | name, return_inverse=True, return_counts=True)
    tagged = np.bincount(piece, state.items["tagged"].to_numpy()[rows[named]])[piece] > 0
    old = np.bincount(groups, state.labels[rows] >= 0)[groups[named]]
    leaving = ~tagged & (2 * sizes[piece] <= np.bincount(name)[name]) & (2 * sizes[piece] < old)
    groups[named[leaving]] = groups.max() + 1 + piece[leaving]

    components = join(np.arange(len(rows)), constraints.same)
    whole = join(components, namesakes)
    apart = replace(constraints, names=None, sources=constraints.sources if rerun else None).cannot_links(
        components
    )
    contradicted = np.isin(whole[namesakes[:, 0]], whole[apart.items[apart.clashing(whole)]])
    same = np.concatenate([constraints.same, namesakes[~contradicted]])
    return join(groups, namesakes[contradicted]), replace(constraints, same=same)


def _outside(groups: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The old items that are not in the cluster which holds over half of their group."""
    group, cluster, shared = overlaps(groups, clusters)
    most, main = 2 * shared > np.bincount(groups)[group], np.full(groups.max() + 1, -1)
    main[group[most]] = cluster[most]
    return (clusters >= 0) & (main[groups] >= 0) & (clusters != main[groups])


def _still_hidden(state: State, labels: np.ndarray) -> frozenset[int]:
    """A cluster is hidden if most of its old members were."""
    hidden = np.bincount(labels, np.isin(state.labels, list(state.hidden)))
    return frozenset(np.flatnonzero(2 * hidden > np.bincount(labels, state.labels >= 0)).tolist())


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


def _relabelled(state: State, rows: np.ndarray, clusters: np.ndarray, kept: pl.Series, rerun: bool) -> State:
    """The state with `rows` in these clusters. A name that was split goes with its tags, or most anchors."""
    labels = state.labels.copy()
    labels[rows] = clusters
    if not state.names and not kept.count():
        return replace(state, labels=labels)
    members = state.items.select("anchor", "tagged")[rows].with_columns(
        name=kept, cluster=clusters, stayed=clusters == state.labels[rows]
    )
    anchored = pl.col("anchor").eq_missing(pl.col("name"))
    places = (
        members.drop_nulls("name")
        .group_by("name", "cluster")
        .agg(pl.col("tagged").any(), anchored.sum(), pl.len(), pl.col("stayed").any())
        .sort("tagged", "anchor", "len", "stayed", "cluster", descending=[True, True, True, True, False])
        .unique("name", keep="first", maintain_order=True)
    )
    redone = set(np.intersect1d(state.labels[rows], list(state.names)).tolist())
    names = {cluster: name for cluster, name in state.names.items() if cluster not in redone}
    new = replace(
        state, labels=labels, names=dict(sorted((names | dict(places["cluster", "name"].rows())).items()))
    )
    members = members.with_columns(name=names_of(new, clusters))
    orphaned = pl.col("name").is_not_null() & ~anchored.any().over("cluster")  # its anchors have all left
    provisional = kept.is_null() if rerun else pl.Series(state.provisional[rows])
    members = members.select(
        anchor=pl.when(anchored | orphaned).then("name"),
        provisional=provisional & pl.col("name").is_not_null() & ~anchored & ~orphaned,
    )
    flags = state.provisional.copy()
    flags[rows] = members["provisional"].to_numpy()
    anchors = state.items["anchor"].clone().scatter(rows, members["anchor"])
    return replace(new, items=state.items.with_columns(anchors), provisional=flags)
