"""What the user says about the clusters: names, `same` and `different`."""

from collections import defaultdict, deque
from dataclasses import replace

import numpy as np
import polars as pl

from ...constraints.corrections import join
from ...constraints.splitting import Marks
from ...core.errors import InputError
from ...readers.options import listed
from ..state import CORRECTIONS, State
from .assignment import binding_names, settle, tagged_pairs

Correction = tuple[str, np.ndarray]  # "same" or "different", and rows


def correct(state: State, corrections: list[Correction]) -> State:
    """The state with these corrections too. One that is already there is not made twice."""
    new = _recorded(state, corrections)
    if new is state:
        return state
    check(new)
    return settle(new, np.concatenate([rows for _, rows in corrections]))


def withdraw(state: State, numbers: list[int]) -> State:
    if unknown := sorted(set(numbers) - set(state.corrections["number"])):
        raise InputError(f"there is no correction number {listed(unknown)}")
    going = pl.col("number").is_in(numbers)
    touched = np.searchsorted(state.seq, state.corrections.filter(going).select("from", "to").to_numpy())
    return settle(replace(state, corrections=state.corrections.filter(~going)), touched.ravel())


def name(state: State, cluster: int, text: str | None) -> State:
    """Name a cluster, anchored to its present members; None takes its name away.

    A name stands for one person, so giving it to a second cluster joins the two.
    """
    members = state.labels == cluster
    if not members.any():
        raise InputError(f"the database has no cluster {cluster}")
    old, holder = state.names.get(cluster), _holders(state).get(text, cluster)
    anchor, inside = pl.col("anchor"), pl.Series(members)
    items = state.items.with_columns(
        anchor=pl.when(inside).then(pl.lit(text, pl.String)).when(anchor.ne_missing(old)).then(anchor),
        tagged=pl.col("tagged") & (~inside | (text is not None)),
    )
    names = {key: value for key, value in (state.names | {cluster: text}).items() if value is not None}
    new = replace(state, items=items, names=dict(sorted(names.items())))
    if holder == cluster:
        return new if text is not None else settle(new, np.flatnonzero(members))
    rows = np.array([_typical(new, holder), _typical(new, cluster)])
    new = _recorded(new, [("same", rows)])
    check(new)
    return settle(new, rows)


def listing(state: State) -> pl.DataFrame:
    """One row for each correction: its number, its kind and its items' ids."""
    members = _members(state.corrections)
    ids = state.ids.gather(np.searchsorted(state.seq, members["seq"].to_numpy()))
    return members.with_columns(items=ids).group_by("number", "kind", maintain_order=True).agg("items")


def without(corrections: pl.DataFrame, gone: np.ndarray) -> pl.DataFrame:
    """The corrections over the items that remain."""
    return _links(_members(corrections).filter(~pl.col("seq").is_in(pl.Series(gone).implode())))


def reanchored(state: State) -> State:
    """A name whose anchors have all left its cluster moves to the members that remain, if any do."""
    everyone = np.arange(len(state))
    held = set(binding_names(state, everyone).drop_nulls().unique())
    alive = set(np.intersect1d(state.labels, list(state.names)).tolist())
    for cluster, text in state.names.items():
        if text not in held and cluster in alive:
            state = name(state, cluster, text)
    names = {cluster: text for cluster, text in state.names.items() if cluster in alive}
    return _forgetting(replace(state, names=names))


def retagged(old: State, new: State) -> State:
    """`new`, whose tags have been replaced, without the names that no item bears out any more."""
    held = set(binding_names(new, np.arange(len(new))).drop_nulls().unique())
    return _forgetting(replace(new, names={key: text for key, text in old.names.items() if text in held}))


def tie_tags(state: State) -> State:
    """Tie each tag to the cluster that already has that name, and refuse tags against a correction."""
    tagged = state.items.select("anchor", "tagged").with_row_index("row").filter("tagged")
    if not len(tagged):
        return state
    tagged = tagged.with_columns(cluster=state.labels[tagged["row"].to_numpy()])
    holders, ties = _holders(state), []
    for text, row, clusters in (
        tagged.group_by("anchor", maintain_order=True).agg(pl.first("row"), "cluster").rows()
    ):
        if text in holders and holders[text] not in clusters:
            anchored = (state.labels == holders[text]) & state.items["anchor"].eq_missing(text).to_numpy()
            ties += [("same", np.array([other, row])) for other in np.flatnonzero(anchored)[:1]]
    state = _recorded(state, ties)
    check(state)
    return state


def check(state: State) -> None:
    """Refuse a state in which a chain of `same` and tags links two items that must stay apart."""
    same, different = np.concatenate([state.pairs("same"), tagged_pairs(state)]), state.pairs("different")
    rows, local = np.unique(np.concatenate([same, different]), return_inverse=True)
    local = local.reshape(-1, 2)
    bonds = join(np.arange(len(rows)), local[: len(same)])
    broken = np.flatnonzero(bonds[local[len(same) :, 0]] == bonds[local[len(same) :, 1]])
    if len(broken):
        a, b = different[broken[-1]]
        raise InputError(
            f"these corrections contradict each other: different {state.ids[int(a)]} {state.ids[int(b)]}, "
            f"but {_chain(state, same, a, b)}; withdraw one of them first (see corrections list)"
        )
    names = binding_names(state, rows)
    named = names.is_not_null().arg_true().to_numpy()
    values = names.drop_nulls().rank("dense").to_numpy()
    clashing = named[Marks(named, np.zeros(len(named), np.int64), values).clashing(bonds)]
    if len(clashing):
        group = clashing[bonds[clashing] == bonds[clashing[0]]]
        a, b = int(group[0]), int(group[(names.gather(group) != names[int(group[0])]).to_numpy()][0])
        raise InputError(
            f"this contradicts the names: item {state.ids[int(rows[a])]} is {names[a]!r} and item "
            f"{state.ids[int(rows[b])]} is {names[b]!r}, but {_chain(state, same, rows[a], rows[b])}; "
            "give the two clusters one name, or first part the item from its cluster with different"
        )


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


def _recorded(state: State, corrections: list[Correction]) -> State:
    members, number = [], state.facts.next_correction
    known = _members(state.corrections).group_by("number", "kind").agg("seq")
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
    added = _links(
        pl.DataFrame(members, {"number": pl.Int64, "kind": pl.String, "seq": pl.Int64}, orient="row")
    )
    return replace(state, corrections=pl.concat([state.corrections, added])).noting(next_correction=number)


def _members(corrections: pl.DataFrame) -> pl.DataFrame:
    members = corrections.unpivot(["from", "to"], index=["number", "kind"], value_name="seq").drop("variable")
    return members.unique().sort("number", "seq")


def _links(members: pl.DataFrame) -> pl.DataFrame:
    """A correction is stored as a path through its items."""
    links = members.with_columns(to=pl.col("seq").shift(-1).over("number")).rename({"seq": "from"})
    return links.drop_nulls().select(list(CORRECTIONS))


def _holders(state: State) -> dict[str | None, int]:
    return {text: cluster for cluster, text in state.names.items()}


def _typical(state: State, cluster: int) -> int:
    members = np.flatnonzero(state.labels == cluster)
    return int(members[state.confidence[members].argmax()])


def _forgetting(state: State) -> State:
    """Stray anchors of names that no longer exist are dropped, so that they cannot come back."""
    anchor = pl.col("anchor")
    alive = anchor.is_in(pl.Series(list(state.names.values()), dtype=pl.String).implode()) | pl.col("tagged")
    return replace(state, items=state.items.with_columns(anchor=pl.when(alive).then(anchor)))
