"""From the tables of the schema to a state."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ...core.graph import Graph
from ...core.nodes import Nodes
from ...core.points import Points
from ...core.space import Space
from ..runs import JSON_FIELDS, Run
from ..schema import META, TREE, Patch, Table, decode_meta, schema_in
from ..state import Deferred, Facts, Geometry, State, no_arcs
from ..vectors import allocated
from . import branches
from .tables import schema_of, table

Reader = Callable[[Table, Sequence[str]], pl.DataFrame]  # some columns of a table, rows in any order
Scanner = Callable[[Table, Sequence[str], Callable[[pl.DataFrame], Any]], list[Any]]  # see `Engine.scan`


def load(meta: dict, read: Reader, scan: Scanner | None = None) -> State:
    """The state that these tables hold. Its geometry and its hierarchy are read on first use."""
    tables = schema_in(meta)
    facts = Facts(**{entry.name: meta[entry.name] for entry in fields(Facts) if entry.name in meta})

    def whole(name: str) -> pl.DataFrame:
        return read(tables[name], [column for column in tables[name].columns if column != "vector"])

    def at_once(about: Table, names: Sequence[str], job: Callable[[pl.DataFrame], Any]) -> list[Any]:
        return [job(read(about, [*about.identity, *names]))]

    items, members = whole("Item").sort("seq").rechunk(), whole("IN_CLUSTER").sort("from")
    seq, chosen, levels = items["seq"].to_numpy(), members["representative"], facts.levels
    clusters = whole("Cluster")
    corrections = [
        whole(kind.upper()).select(pl.lit(kind).alias("kind"), pl.all()) for kind in ("same", "different")
    ]
    state = State(
        facts=facts,
        items=items,
        edges=whole("EDGE").sort("number") if facts.kind == "graph" else None,
        hierarchy=Deferred(lambda: branches.from_tables(whole, seq, **levels) if levels else None),
        found=members["found"].to_numpy(),
        labels=members["to"].to_numpy(),
        confidence=members["confidence"].to_numpy(),
        representatives=np.searchsorted(seq, chosen.to_numpy()) if chosen.count() else None,
        names=dict(clusters.drop_nulls("name").sort("id").select("id", "name").iter_rows()),
        hidden=frozenset(clusters.filter("hidden")["id"] if meta["format"] > 1 else ()),
        provisional=members["provisional"].to_numpy() if meta["format"] > 1 else np.zeros(len(seq), np.bool_),
        corrections=pl.concat(corrections).sort("number", "from"),
        runs=tuple(map(run_of, whole("Run").sort("id").iter_rows(named=True))),
    )
    return replace(state, geometry=Deferred(partial(_geometry, state, scan or at_once)))


def patched(state: State, patch: Patch, read: Reader, scan: Scanner) -> State:
    """The state to which this patch leads. `read` and `scan` serve its deferred parts, once it is stored."""

    def after(about: Table, names: Sequence[str]) -> pl.DataFrame:
        if about.name in TREE:
            return read(about, names)
        now = state.items if about.name == "Item" else table(state, about.name)
        if about.name in patch:
            gone, come = patch[about.name]
            kept = now.join(gone, about.identity, "anti", maintain_order="left")
            now = pl.concat([kept, come.select(now.columns)])
        return now[list(names)]

    new = load(decode_meta(after(META, list(META.columns)), "the history"), after, scan)
    same_items, was, now = np.array_equal(new.seq, state.seq), state.facts, new.facts
    if (
        same_items
        and not {"NEAR", "LINKED"} & set(patch)
        and (was.near, was.linked) == (now.near, now.linked)
    ):
        new = replace(new, geometry=state.geometry)
    if same_items and not set(TREE) & set(patch) and was.levels == now.levels:
        new = replace(new, hierarchy=state.hierarchy)
    return new


def _geometry(state: State, scan: Scanner) -> Geometry:
    tables, facts, n = schema_of(state), state.facts, len(state)
    row_of = np.zeros(facts.next_seq, np.int32)
    row_of[state.seq] = np.arange(n)
    vectors, nodes = None, Nodes.identity(n)
    if facts.dim is not None:
        vectors = allocated(n, facts.dim)
        scan(tables["Item"], ["vector"], partial(_place_vectors, vectors, row_of))
        vectors.flags.writeable = False
        nodes = Nodes.of_vectors(vectors, drop_zeros=facts.near["space"]["metric"] == "cosine")

    def graph(name: str, about: dict, vectors: np.ndarray | None) -> Graph:
        k = n if vectors is None else state.run.settings["k"]  # format 1 may hold displaced arcs too
        arrays = _joined(n, scan(tables[name], ["weight", "strength"], partial(_lists, row_of, k)))
        return described_graph(arrays, about, vectors)

    linked = None if facts.linked is None else graph("LINKED", facts.linked, None)
    return Geometry(vectors, nodes, graph("NEAR", facts.near, vectors), linked)


def described_graph(arrays: Sequence[np.ndarray], about: dict, vectors: np.ndarray | None) -> Graph:
    """The graph with these four arrays, and the space and direction that the Meta table gives."""
    indptr, indices, weights, values = arrays
    space = Space.from_json(about["space"])
    points = None if vectors is None else Points.of(vectors, space)
    return Graph(indptr, indices, weights, values, space, points, about["directed"])


def run_of(row: dict[str, Any]) -> Run:
    return Run(**row | {key: json.loads(row[key]) for key in JSON_FIELDS})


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
