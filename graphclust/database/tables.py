"""A state as the tables of the schema, and back."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

from ..graph import Graph
from ..nodes import Nodes
from ..points import Points
from ..space import Space
from . import columns
from .runs import JSON_FIELDS, Run
from .schema import EDGE, FORMAT, RUN, Schema, Table, decode_meta, encode_meta, schema
from .state import Facts, State, no_arcs, no_rows
from .vectors import allocated

Reader = Callable[[Table, Sequence[str]], pl.DataFrame]  # some columns of a table, rows in any order
Scanner = Callable[[Table, Sequence[str], Callable[[pl.DataFrame], Any]], list[Any]]  # see `Engine.scan`


def schema_of(state: State) -> Schema:
    def types(frame: Any, names: dict[str, str]) -> dict[str, str]:
        return {name: columns.cypher_type(frame[name].dtype) for name in names.values()}

    dim = None if state.vectors is None else state.vectors.shape[1]
    facts = state.facts
    return schema(dim, types(state.items, facts.item_columns), types(state.edges, facts.edge_columns))


def schema_in(meta: dict) -> Schema:
    """The schema that a Meta table describes."""
    return schema(meta["dim"], meta["item_types"], meta["edge_types"])


def table(state: State, name: str) -> pl.DataFrame:
    match name:
        case "Meta":
            return _meta(state)
        case "Run":
            rows = [
                asdict(run) | {key: json.dumps(getattr(run, key)) for key in JSON_FIELDS}
                for run in state.runs
            ]
            return pl.DataFrame(rows, no_rows(RUN).schema)
        case "Item":
            return item_rows(state, slice(None))
        case "Cluster":
            sizes = np.bincount(state.labels)
            ids = pl.Series("id", np.flatnonzero(sizes))
            names = pl.DataFrame(list(state.names.items()), {"id": pl.Int64, "name": pl.String}, orient="row")
            return (
                ids.to_frame()
                .join(names, "id", "left", maintain_order="left")
                .with_columns(size=sizes[sizes > 0])
            )
        case "IN_CLUSTER":
            seq, chosen = state.seq, state.representatives
            member = {"from": seq, "to": state.labels, "confidence": state.confidence, "found": state.found}
            representative = pl.lit(None, pl.Int64) if chosen is None else pl.Series(seq[chosen])
            return pl.DataFrame(member).with_columns(representative=representative)
        case "NEAR" | "LINKED":
            graph = (state.graph if name == "NEAR" else state.linked) or State().graph
            return arc_rows(state.seq, graph, graph.sources(), slice(None))
        case "EDGE":
            return no_rows(EDGE) if state.edges is None else state.edges
        case _:
            return state.corrections.filter(kind=name.lower()).drop("kind")


def item_rows(state: State, rows: np.ndarray | slice) -> pl.DataFrame:
    frame = state.items[rows]
    if state.vectors is None:
        return frame
    vectors = state.vectors[rows]
    return frame.with_columns(pl.Series("vector", vectors, pl.Array(pl.Float32, vectors.shape[1])))


def arc_rows(seq: np.ndarray, graph: Graph, sources: np.ndarray, arcs: np.ndarray | slice) -> pl.DataFrame:
    ends = {"from": seq[sources], "to": seq[graph.indices[arcs]]}
    return pl.DataFrame(ends | {"weight": graph.values[arcs], "strength": graph.weights[arcs]})


def _meta(state: State) -> pl.DataFrame:
    def described(graph: Graph | None) -> dict | None:
        return None if graph is None else {"space": graph.space.to_json(), "directed": bool(graph.directed)}

    tables, facts = schema_of(state), state.facts
    derived = {
        "dim": None if state.vectors is None else state.vectors.shape[1],
        "item_types": {name: tables["Item"].columns[name] for name in facts.item_columns.values()},
        "edge_types": {name: tables["EDGE"].columns[name] for name in facts.edge_columns.values()},
        "near": described(state.graph),
        "linked": described(state.linked),
    }
    return encode_meta({"application": "graphclust", "format": FORMAT} | asdict(facts) | derived)


def load(meta: dict, read: Reader, scan: Scanner | None = None) -> State:
    """The state that these tables hold. With `scan`, the large ones are read in blocks."""
    tables = schema_in(meta)
    facts = Facts(**{entry.name: meta[entry.name] for entry in fields(Facts)})

    def whole(name: str) -> pl.DataFrame:
        return read(tables[name], [column for column in tables[name].columns if column != "vector"])

    def blocks(name: str, names: list[str], job: Callable[[pl.DataFrame], Any]) -> list[Any]:
        table = tables[name]
        return [job(read(table, [*table.identity, *names]))] if scan is None else scan(table, names, job)

    runs = tuple(map(run_of, whole("Run").sort("id").iter_rows(named=True)))
    items = whole("Item").sort("seq").rechunk()
    row_of = np.zeros(facts.next_seq, np.int32)
    row_of[items["seq"].to_numpy()] = np.arange(len(items))
    vectors, nodes = None, Nodes.identity(len(items))
    if meta["dim"]:
        vectors = allocated(len(items), meta["dim"])
        blocks("Item", ["vector"], partial(_place_vectors, vectors, row_of))
        vectors.flags.writeable = False
        nodes = Nodes.of_vectors(vectors, drop_zeros=meta["near"]["space"]["metric"] == "cosine")

    def graph(name: str, about: dict, vectors: np.ndarray | None) -> Graph:
        space = Space.from_json(about["space"])
        k = len(items) if vectors is None else runs[-1].settings["k"]  # see `patch.as_written`
        arrays = _joined(len(items), blocks(name, ["weight", "strength"], partial(_lists, row_of, k)))
        return Graph(
            *arrays, space, None if vectors is None else Points.of(vectors, space), about["directed"]
        )

    members = whole("IN_CLUSTER").sort("from")
    chosen = members["representative"]
    corrections = [
        whole(kind.upper()).select(pl.lit(kind).alias("kind"), pl.all()) for kind in ("same", "different")
    ]
    return State(
        facts,
        items,
        vectors,
        whole("EDGE").sort("number") if facts.kind == "graph" else None,
        nodes,
        graph("NEAR", meta["near"], vectors),
        graph("LINKED", meta["linked"], None) if meta["linked"] else None,
        members["found"].to_numpy(),
        members["to"].to_numpy(),
        members["confidence"].to_numpy(),
        row_of[chosen.to_numpy()].astype(np.int64) if chosen.count() else None,
        dict(whole("Cluster").drop_nulls("name").sort("id").select("id", "name").iter_rows()),
        pl.concat(corrections).sort("number", "from"),
        runs,
    )


def patched(state: State, patch: dict[str, tuple[pl.DataFrame, pl.DataFrame]]) -> State:
    """The state to which this patch leads from the given one."""

    @cache
    def after(name: str) -> pl.DataFrame:
        now, about = table(state, name), schema_of(state)[name]
        if name not in patch:
            return now
        gone, come = patch[name]
        return pl.concat([now.join(gone, about.identity, "anti"), come], how="diagonal")

    return load(
        decode_meta(after("Meta"), "the undo log"), lambda about, names: after(about.name)[list(names)]
    )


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
