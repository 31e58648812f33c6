"""What the user says about the clusters: names, `same` and `different`."""

from collections import defaultdict, deque
from dataclasses import replace

import numpy as np
import polars as pl

from ...constraints.corrections import join
from ...constraints.splitting import CannotLinks
from ...core.errors import InputError
from ...kernels import best_per_group
from ...readers.options import listed
from ..state import CORRECTIONS, State
from .assignment import anchored_names, assign, tagged_pairs

Correction = tuple[str, np.ndarray]  # "same" or "different", and rows


def correct(state: State, corrections: list[Correction]) -> State:
    """The state with these corrections too. One that is already there is not made twice."""
    new = recorded(state, corrections)
    if new is state:
        return state
    rows = np.concatenate([rows for _, rows in corrections])
    return assign(checked(new), rows, corrected=rows)


def withdraw(state: State, numbers: list[int]) -> State:
    if unknown := sorted(set(numbers) - set(state.corrections["number"])):
        raise InputError(f"there is no correction number {listed(unknown)}")
    going = pl.col("number").is_in(numbers)
    dropped = replace(state, corrections=state.corrections.filter(going))
    new = replace(state, corrections=state.corrections.filter(~going))
    touched = np.concatenate([dropped.pairs("same"), dropped.pairs("different")]).ravel()
    return assign(_unjoined(new, dropped.pairs("same")), touched)


def name(state: State, cluster: int, text: str | None) -> State:
    """Name a cluster, anchored to its present members; None takes its name away.

    A name stands for one person, so giving it to a second cluster joins the two.
    """
    members = state.labels == cluster
    old = state.names.get(cluster)
    holder = next((other for other, name in state.names.items() if name == text), cluster)
    anchor, inside = pl.col("anchor"), pl.Series(members)
    items = state.items.with_columns(
        anchor=pl.when(inside).then(pl.lit(text, pl.String)).when(anchor.ne_missing(old)).then(anchor),
        tagged=pl.col("tagged") & (~inside | (text is not None)),
    )
    names = {key: value for key, value in (state.names | {cluster: text}).items() if value is not None}
    new = replace(
        state, items=items, names=dict(sorted(names.items())), provisional=state.provisional & ~members
    )
    if holder == cluster:
        return new if text is not None else assign(new, np.flatnonzero(members))
    rows = best_per_group(state.labels, state.confidence, state.facts.next_cluster)[[holder, cluster]]
    return assign(checked(recorded(new, [("same", rows)])), rows)


def listing(state: State) -> pl.DataFrame:
    """One row for each correction: its number, its kind and its items' ids."""
    members = as_members(state.corrections)
    ids = state.ids.gather(np.searchsorted(state.seq, members["seq"].to_numpy()))
    return members.with_columns(items=ids).group_by("number", "kind", maintain_order=True).agg("items")


def without(corrections: pl.DataFrame, gone: np.ndarray) -> pl.DataFrame:
    """The corrections over the items that remain."""
    return as_links(as_members(corrections).filter(~pl.col("seq").is_in(pl.Series(gone).implode())))


def retagged(old: State, new: State) -> State:
    """`new`, whose tags have been replaced. The group of a retagged item may follow its new tag."""
    changed = old.items["anchor"].ne_missing(new.items["anchor"]).to_numpy()
    following = np.isin(new.found, new.found[changed]) & new.items["anchor"].is_null().to_numpy()
    held = set(anchored_names(new, np.arange(len(new))).drop_nulls().unique())
    names = {cluster: text for cluster, text in old.names.items() if text in held}
    return replace(new, names=names, provisional=new.provisional | following)


def checked(state: State) -> State:
    """The state, unless a chain of `same` and tags links two items that must stay apart."""
    same, different = np.concatenate([state.pairs("same"), tagged_pairs(state)]), state.pairs("different")
    rows, local = np.unique(np.concatenate([same, different]), return_inverse=True)
    local = local.reshape(-1, 2)
    must_link = join(np.arange(len(rows)), local[: len(same)])
    broken = np.flatnonzero(must_link[local[len(same) :, 0]] == must_link[local[len(same) :, 1]])
    if len(broken):
        a, b = different[broken[-1]]
        raise InputError(
            f"these corrections contradict each other: different {state.ids[int(a)]} {state.ids[int(b)]}, "
            f"but {_chain(state, same, a, b)}; withdraw one of them first (see corrections list)"
        )
    names = anchored_names(state, rows)
    named = names.is_not_null().arg_true().to_numpy()
    values = names.drop_nulls().rank("dense").to_numpy()
    clashing = named[CannotLinks(named, np.zeros(len(named), np.int64), values).clashing(must_link)]
    if len(clashing):
        group = clashing[must_link[clashing] == must_link[clashing[0]]]
        a, b = int(group[0]), int(group[(names.gather(group) != names[int(group[0])]).to_numpy()][0])
        raise InputError(
            f"this contradicts the names: item {state.ids[int(rows[a])]} is {names[a]!r} and item "
            f"{state.ids[int(rows[b])]} is {names[b]!r}, but {_chain(state, same, rows[a], rows[b])}; "
            "give the two clusters one name, or first part the item from its cluster with different"
        )
    return state


def _unjoined(state: State, pairs: np.ndarray) -> State:
    """The state in which the groups that only these `same` pairs held in a named cluster have left it.

    The name stays with its tags, or else with the group that has the most anchors.
    """
    groups = join(state.found, np.concatenate([state.pairs("same"), tagged_pairs(state)]))
    parted = pairs[groups[pairs[:, 0]] != groups[pairs[:, 1]]].ravel()
    tagged, anchored = state.items["tagged"].to_numpy(), state.items["anchor"].is_not_null().to_numpy()
    leaving = np.zeros(len(state), np.bool_)
    for cluster in np.intersect1d(state.labels[parted], list(state.names)):
        members = state.labels == cluster
        weights = 1 + len(state) * (anchored[members] + len(state) * tagged[members])
        main = np.bincount(groups[members], weights).argmax()
        leaving |= members & np.isin(groups, groups[parted]) & (groups != main)
    items = state.items.with_columns(state.items["anchor"].set(pl.Series(leaving), None))
    return replace(state, items=items, labels=np.where(leaving, -1, state.labels))


def _chain(state: State, same: np.ndarray, start: int, end: int) -> str:
    """The shortest chain of links from one row to another, in words."""
    links, corrections = defaultdict(list), len(state.pairs("same"))
    for index, (a, b) in enumerate(same.tolist()):
        links[a].append((b, index))
        links[b].append((a, index))
    chains: dict[int, tuple[str, ...]] = {int(start): ()}
    queue = deque(chains)
    while end not in chains:
        here = queue.popleft()
        for there, index in links[here]:
            if there not in chains:
                pair = f"{state.ids[here]} {state.ids[there]}"
                step = (
                    f"same {pair}"
                    if index < corrections
                    else f"{pair} are tagged {state.items['anchor'][here]!r}"
                )
                chains[there] = (*chains[here], step)
                queue.append(there)
    return ", ".join(chains[end])


def recorded(state: State, corrections: list[Correction]) -> State:
    """The state with these corrections listed, but not yet applied."""
    members, number = [], state.facts.next_correction
    known = as_members(state.corrections).group_by("number", "kind").agg("seq")
    seen, seq = {(kind, tuple(group)) for _, kind, group in known.rows()}, state.seq
    for kind, rows in corrections:
        group = tuple(np.unique(seq[rows]).tolist())
        if len(group) < 2 or (kind == "different" and len(rows) != 2):
            wanted = "two or more" if kind == "same" else "two"
            raise InputError(f"{kind} takes {wanted} different items; got {listed(state.ids.gather(rows))}")
        if (kind, group) not in seen:
            seen.add((kind, group))
            members += [(number, kind, item) for item in group]
            number += 1
    if not members:
        return state
    added = as_links(
        pl.DataFrame(members, {"number": pl.Int64, "kind": pl.String, "seq": pl.Int64}, orient="row")
    )
    return replace(state, corrections=pl.concat([state.corrections, added])).with_facts(
        next_correction=number
    )


def as_members(corrections: pl.DataFrame) -> pl.DataFrame:
    """One row for each item of each correction."""
    members = corrections.unpivot(["from", "to"], index=["number", "kind"], value_name="seq").drop("variable")
    return members.unique().sort("number", "seq")


def as_links(members: pl.DataFrame) -> pl.DataFrame:
    """A correction is stored as a path through its items."""
    links = members.with_columns(to=pl.col("seq").shift(-1).over("number")).rename({"seq": "from"})
    return links.drop_nulls().select(list(CORRECTIONS))
