"""A state as the tables of the schema, and back."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from ..graph import Graph
from ..nodes import Nodes
from ..points import Points
from ..space import Space, frozen
from . import columns
from .runs import JSON_FIELDS, Run
from .schema import EDGE, FORMAT, RUN, Schema, Table, decode_meta, encode_meta, schema
from .state import Facts, State, no_rows

Reader = Callable[[Table, Sequence[str]], pl.DataFrame]  # some columns of a table, rows in any order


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


def load(meta: dict, read: Reader) -> State:
    """The state that these tables hold."""
    tables = schema_in(meta)
    facts = Facts(**{entry.name: meta[entry.name] for entry in fields(Facts)})

    def whole(name: str) -> pl.DataFrame:
        return read(tables[name], [column for column in tables[name].columns if column != "vector"])

    items = whole("Item").sort("seq").rechunk()
    row_of = np.zeros(facts.next_seq, np.int32)
    row_of[items["seq"].to_numpy()] = np.arange(len(items))
    vectors, nodes = None, Nodes.identity(len(items))
    if meta["dim"]:
        vectors = _vectors(read(tables["Item"], ["seq", "vector"]), row_of, meta["dim"])
        nodes = Nodes.of_vectors(vectors, drop_zeros=meta["near"]["space"]["metric"] == "cosine")

    def graph(name: str, about: dict, vectors: np.ndarray | None) -> Graph:
        arcs, space = whole(name), Space.from_json(about["space"])
        return Graph.from_edges(
            len(items),
            *(row_of[arcs[end].to_numpy()] for end in ("from", "to")),
            *(arcs[measure].to_numpy() for measure in ("strength", "weight")),
            space=space,
            points=None if vectors is None else Points.of(vectors, space),
            directed=about["directed"],
        )

    members = whole("IN_CLUSTER").sort("from")
    chosen = members["representative"]
    corrections = [
        whole(kind.upper()).select(pl.lit(kind).alias("kind"), pl.all()) for kind in ("same", "different")
    ]
    runs = whole("Run").sort("id").iter_rows(named=True)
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
        tuple(run_of(row) for row in runs),
    )


def patched_back(state: State, patch: dict[str, tuple[pl.DataFrame, pl.DataFrame]]) -> State:
    """The state from which this patch led to the given one."""

    @cache
    def before(name: str) -> pl.DataFrame:
        now, about = table(state, name), schema_of(state)[name]
        if name not in patch:
            return now
        gone, come = patch[name]
        return pl.concat([now.join(come, about.identity, "anti"), gone], how="diagonal")

    return load(
        decode_meta(before("Meta"), "the undo log"), lambda about, names: before(about.name)[list(names)]
    )


def run_of(row: dict[str, Any]) -> Run:
    return Run(**row | {key: json.loads(row[key]) for key in JSON_FIELDS})


def _vectors(frame: pl.DataFrame, row_of: np.ndarray, dim: int) -> np.ndarray:
    vectors = np.empty((len(frame), dim), np.float32)
    for block in frame.iter_slices(1 << 13):
        vectors[row_of[block["seq"].to_numpy()]] = block["vector"].to_numpy()
    return frozen(vectors)
