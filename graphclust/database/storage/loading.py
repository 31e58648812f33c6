"""From the tables of the schema to a state."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any, cast

import numpy as np
import polars as pl

from ...core.graph import Graph
from ...core.nodes import Nodes
from ...core.points import Points
from ...core.space import Space
from ..runs import JSON_FIELDS, Run
from ..schema import Table, decode_meta
from ..state import Facts, State, no_arcs
from ..unread import Unread
from ..vectors import allocated
from .tables import schema_in, schema_of, table

Reader = Callable[[Table, Sequence[str]], pl.DataFrame]  # some columns of a table, rows in any order
Scanner = Callable[[Table, Sequence[str], Callable[[pl.DataFrame], Any]], list[Any]]  # see `Engine.scan`


def load(meta: dict, read: Reader) -> State:
    """The state that these tables hold."""
    return completed(outline(meta, read), _at_once(read))


def outline(meta: dict, read: Reader) -> State:
    """The state with stand-ins for its vectors, nodes and graphs."""
    tables = schema_in(meta)
    facts = Facts(**{entry.name: meta[entry.name] for entry in fields(Facts) if entry.name in meta})

    def whole(name: str) -> pl.DataFrame:
        return read(tables[name], [column for column in tables[name].columns if column != "vector"])

    def graph(about: dict | None) -> Any:
        return about and Unread(space=Space.from_json(about["space"]), directed=about["directed"])

    items, members = whole("Item").sort("seq").rechunk(), whole("IN_CLUSTER").sort("from")
    chosen = members["representative"]
    corrections = [
        whole(kind.upper()).select(pl.lit(kind).alias("kind"), pl.all()) for kind in ("same", "different")
    ]
    return State(
        facts,
        items,
        cast(Any, Unread(shape=(len(items), meta["dim"]))) if meta["dim"] else None,
        whole("EDGE").sort("number") if facts.kind == "graph" else None,
        cast(Any, Unread()),
        graph(meta["near"]),
        graph(meta["linked"]),
        members["found"].to_numpy(),
        members["to"].to_numpy(),
        members["confidence"].to_numpy(),
        np.searchsorted(items["seq"].to_numpy(), chosen.to_numpy()) if chosen.count() else None,
        dict(whole("Cluster").drop_nulls("name").sort("id").select("id", "name").iter_rows()),
        pl.concat(corrections).sort("number", "from"),
        tuple(map(run_of, whole("Run").sort("id").iter_rows(named=True))),
    )


def completed(state: State, scan: Scanner) -> State:
    """An outline with its vectors, nodes and graphs."""
    tables, n = schema_of(state), len(state)
    row_of = np.zeros(state.facts.next_seq, np.int32)
    row_of[state.seq] = np.arange(n)
    vectors, nodes = None, Nodes.identity(n)
    if state.vectors is not None:
        vectors = allocated(*state.vectors.shape)
        scan(tables["Item"], ["vector"], partial(_place_vectors, vectors, row_of))
        vectors.flags.writeable = False
        nodes = Nodes.of_vectors(vectors, drop_zeros=state.graph.space.metric == "cosine")

    def graph(name: str, about: Graph, vectors: np.ndarray | None) -> Graph:
        k = n if vectors is None else state.run.settings["k"]  # see `patch.as_written`
        arrays = _joined(n, scan(tables[name], ["weight", "strength"], partial(_lists, row_of, k)))
        points = None if vectors is None else Points.of(vectors, about.space)
        return Graph(*arrays, about.space, points, about.directed)

    linked = state.linked and graph("LINKED", state.linked, None)
    return replace(
        state, vectors=vectors, nodes=nodes, graph=graph("NEAR", state.graph, vectors), linked=linked
    )


def patched(state: State, patch: dict[str, tuple[pl.DataFrame, pl.DataFrame]]) -> State:
    """The state to which this patch leads from the given one."""

    @cache
    def after(name: str, vectors: bool = False) -> pl.DataFrame:
        now = state.items if name == "Item" and not vectors else table(state, name)
        if name not in patch:
            return now
        gone, come = patch[name]
        if vectors and "vector" not in come.columns:
            return now
        kept = now.join(gone, schema_of(state)[name].identity, "anti", maintain_order="left")
        return pl.concat([kept, come.select(now.columns)])

    def read(about: Table, names: Sequence[str]) -> pl.DataFrame:
        return after(about.name, about.name == "Item" and "vector" in names)[list(names)]

    meta = decode_meta(after("Meta"), "the undo log")
    new = outline(meta, read)
    graphs_change = {"NEAR", "LINKED"} & set(patch) or {"near", "linked"} & set(patch["Meta"][0]["key"])
    if graphs_change or not np.array_equal(new.seq, state.seq):
        return completed(new, _at_once(read))
    return replace(new, vectors=state.vectors, nodes=state.nodes, graph=state.graph, linked=state.linked)


def run_of(row: dict[str, Any]) -> Run:
    return Run(**row | {key: json.loads(row[key]) for key in JSON_FIELDS})


def _at_once(read: Reader) -> Scanner:
    return lambda about, names, job: [job(read(about, [*about.identity, *names]))]


def _place_vectors(vectors: np.ndarray, row_of: np.ndarray, frame: pl.DataFrame) -> None:
    for block in frame.iter_slices(1 << 11):
        vectors[row_of[block["seq"].to_numpy()]] = block["vector"].to_numpy()


def _lists(row_of: np.ndarray, k: int, arcs: pl.DataFrame) -> tuple[int, Graph]:
    """The first k of the lists of a run of rows, and the first of those rows."""
    sources, targets = (row_of[arcs[end].to_numpy()] for end in ("from", "to"))
    first, last = (int(sources.min()), int(sources.max())) if len(arcs) else (0, -1)
    measures = (arcs[measure].to_numpy() for measure in ("strength", "weight"))
    return first, Graph.from_edges(last + 1 - first, sources - first, targets, *measures).top(k)


def _joined(n: int, runs: list[tuple[int, Graph]]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of the graph of n rows that has these runs of lists."""
    degrees = np.zeros(n + 1, np.int64)
    for first, run in runs:
        degrees[first + 1 : first + 1 + run.n_nodes] = np.diff(run.indptr)
    parts = [no_arcs(0), *(run for _, run in runs)]
    indices, weights, values = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("indices", "weights", "values")
    )
    return degrees.cumsum(), indices, weights, values
