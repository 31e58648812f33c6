"""From the tables of the schema to a state."""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from ...core.graph import Graph
from ...core.nodes import Nodes
from ...core.space import Space
from ..geometry import Geometry, Lists, Vectors, no_arcs
from ..runs import JSON_FIELDS, Run
from ..schema import GRAPHS, META, TREE, Patch, Table, decode_meta, schema_in
from ..state import Deferred, Facts, State
from . import branches
from .patch import replayed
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

    items, members = _by(whole("Item"), "seq"), _by(whole("IN_CLUSTER"), "from")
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


def patched(state: State, patch: Patch, stored: Callable[[], State]) -> State:
    """The state to which this patch leads. Once it is stored, `stored` serves its deferred parts."""

    def after(about: Table, names: Sequence[str]) -> pl.DataFrame:
        now = state.items if about.name == "Item" else table(state, about.name)
        return replayed(now, about, [patch])[list(names)]

    new, later = load(decode_meta(after(META, list(META.columns)), "the history"), after), cache(stored)
    same_items, was, now = np.array_equal(new.seq, state.seq), state.facts, new.facts
    same_graphs = not set(GRAPHS) & set(patch) and (was.near, was.linked) == (now.near, now.linked)
    same_tree = not set(TREE) & set(patch) and was.levels == now.levels
    return replace(
        new,
        geometry=state.geometry if same_items and same_graphs else Deferred(lambda: later().geometry.value),
        hierarchy=state.hierarchy if same_items and same_tree else Deferred(lambda: later().tree),
    )


def _geometry(state: State, scan: Scanner) -> Geometry:
    tables, facts, n = schema_of(state), state.facts, len(state)
    row_of = np.zeros(facts.next_seq, np.int32)
    row_of[state.seq] = np.arange(n)
    vectors = None
    if facts.dim is not None:
        array = np.empty((n, facts.dim), np.float32)
        scan(tables["Item"], ["vector"], partial(_place_vectors, array, row_of))
        vectors = Vectors.of(array)

    def lists(name: str, about: dict) -> Lists:
        k = n if vectors is None or name == "LINKED" else state.run.settings["k"]  # format 1 may hold more
        arrays = _joined(n, scan(tables[name], ["weight", "strength"], partial(_lists, row_of, k)))
        return Lists.of(described_graph(arrays, about))

    return geometry_of(facts, vectors, lists)


def geometry_of(facts: Facts, vectors: Vectors | None, lists: Callable[[str, dict], Lists]) -> Geometry:
    """`lists` gives each graph, by its table's name and what the Meta table says of it."""
    near, linked = lists("NEAR", facts.near), None if facts.linked is None else lists("LINKED", facts.linked)
    return Geometry(
        vectors, Nodes.identity(len(near)) if vectors is None else vectors.nodes(near.space), near, linked
    )


def described_graph(arrays: Sequence[np.ndarray], about: dict) -> Graph:
    """The graph with these four arrays, and the space and direction that the Meta table gives."""
    indptr, indices, weights, values = arrays
    return Graph(indptr, indices, weights, values, Space.from_json(about["space"]), None, about["directed"])


def run_of(row: dict[str, Any]) -> Run:
    return Run(**row | {key: json.loads(row[key]) for key in JSON_FIELDS})


def _by(rows: pl.DataFrame, key: str) -> pl.DataFrame:
    """The rows in order, in one piece. Most come nearly in order, which a stable sort is quick on."""
    keys = rows[key].to_numpy()
    return rows.rechunk() if (keys[1:] > keys[:-1]).all() else rows[np.argsort(keys, kind="stable")]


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
