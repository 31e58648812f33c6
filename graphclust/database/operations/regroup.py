"""`merge` and `move`: edits to whole clusters, recorded as the corrections that make them last."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...kernels import best_per_group
from ..state import State
from . import edits, levels
from .assignment import names_of, with_clusters


def merge(state: State, clusters: list[int], name: str | None = None) -> State:
    clusters = list(dict.fromkeys(clusters))
    if len(clusters) < 2:
        raise InputError("merge takes two or more different clusters")
    named = [cluster for cluster in clusters if cluster in state.names]
    if name is not None:
        if name not in [state.names[cluster] for cluster in named]:
            raise InputError(f"none of these clusters is named {name!r}")
        anchor, names = (
            pl.col("anchor"),
            {c: n for c, n in state.names.items() if c not in named or n == name},
        )
        renamed = anchor.is_in([state.names[cluster] for cluster in named])
        items = state.items.with_columns(anchor=pl.when(renamed).then(pl.lit(name)).otherwise(anchor))
        state = replace(state, items=items, names=names)
    elif len(named) > 1:
        raise InputError(
            f"{state.title(named[0])} and {state.title(named[1])} have different names; "
            "to join them, give the one the other's name"
        )
    inside = np.isin(state.labels, clusters)
    rows = np.union1d(_surest(state, inside)[clusters], _of_one_source(state, inside))
    new = edits.checked(edits.recorded(_without_different(state, inside), [("same", rows)]))
    rows = np.flatnonzero(inside)
    return with_clusters(new, rows, np.zeros_like(rows), names_of(state, state.labels[rows]))


def move(state: State, rows: np.ndarray, target: int | None) -> State:
    """`found` follows the move, so that a later split draws no other item along."""
    if not len(rows):
        raise InputError("name the items to move")
    moving = np.zeros(len(state), np.bool_)
    moving[rows] = True
    arriving = moving | (state.labels == target)
    moving &= state.labels != target
    if not moving.any() or (target is None and np.array_equal(moving, state.labels == state.labels[rows[0]])):
        return state
    rows, staying = np.flatnonzero(moving), _surest(state, ~moving)
    hosts = staying[[] if target is None else [target]]
    together = np.union1d(np.concatenate([rows, hosts]), _of_one_source(state, arriving))
    pieces = np.unique(state.found << 32 | state.labels, return_inverse=True)[1]
    stand_ins = _surest(state, ~moving, pieces)[
        pieces
    ]  # of the same cluster and the same group of the method
    left = np.where(stand_ins[rows] < 0, staying[state.labels[rows]], stand_ins[rows])
    corrections = [("different", pair) for pair in np.column_stack([rows, left])[left >= 0]]
    corrections += [("same", together)] if len(together) > 1 else []
    new = edits.recorded(_without_same(_without_different(state, arriving), moving, stand_ins), corrections)

    name, mask = None if target is None else state.names.get(target), pl.Series(moving)
    items = state.items.with_columns(
        anchor=pl.when(mask).then(pl.lit(name, pl.String)).otherwise("anchor"),
        tagged=pl.col("tagged") & ~mask,
    )
    labels = np.where(moving, -1 if target is None else target, state.labels)
    remaining = set(np.intersect1d(labels, list(state.names)).tolist())
    new = replace(
        new,
        items=items,
        found=np.where(moving, state.found[hosts[0]] if len(hosts) else state.found.max() + 1, state.found),
        labels=labels,
        confidence=np.where(moving, np.float32(1), state.confidence),
        names={cluster: text for cluster, text in state.names.items() if cluster in remaining},
        provisional=state.provisional & ~moving,
    )
    rows = np.flatnonzero(np.isin(labels, [*labels[rows], *state.labels[rows]]))
    parts = np.unique(labels[rows], return_inverse=True)[1]
    return with_clusters(levels.fitted(edits.checked(new)), rows, parts, names_of(new, labels[rows]))


def _surest(state: State, among: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """For each cluster, or group, its most confident row in the mask `among`, or -1."""
    groups, rows = state.labels if groups is None else groups, np.flatnonzero(among)
    return np.append(rows, -1)[best_per_group(groups[rows], state.confidence[rows], int(groups.max()) + 1)]


def _of_one_source(state: State, among: np.ndarray) -> np.ndarray:
    """The rows in the mask that share a source with another. Only a `same` lets them share a cluster."""
    sources = state.items["source"].filter(among)
    return np.flatnonzero(among)[(sources.is_duplicated() & sources.is_not_null()).to_numpy()]


def _without_different(state: State, among: np.ndarray) -> State:
    """The state without the `different` corrections that lie within the mask."""
    ends = np.searchsorted(state.seq, state.corrections.select("from", "to").to_numpy())
    going = pl.Series(among[ends[:, 0]] & among[ends[:, 1]]) & (state.corrections["kind"] == "different")
    return replace(state, corrections=state.corrections.filter(~going))


def _without_same(state: State, moving: np.ndarray, stand_ins: np.ndarray) -> State:
    """The state in which, in each `same`, an item that stays takes the place of one that moves."""
    members = edits.as_members(state.corrections)
    rows = np.searchsorted(state.seq, members["seq"].to_numpy())
    replaced = moving[rows] & (members["kind"] == "same").to_numpy()
    rows[replaced] = stand_ins[rows[replaced]]
    members = members.with_columns(seq=state.seq[rows]).filter(rows >= 0).unique().sort("number", "seq")
    return replace(state, corrections=edits.as_links(members))
