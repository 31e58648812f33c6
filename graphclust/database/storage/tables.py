"""A state as the tables of the schema."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from ...core.graph import Graph
from .. import columns
from ..geometry import no_arcs
from ..runs import JSON_FIELDS
from ..schema import EDGE, FORMAT, GRAPHS, RUN, Schema, encode_meta, schema
from ..state import State, no_rows
from . import branches


def schema_of(state: State, bulk: bool = True) -> Schema:
    def types(frame: Any, names: dict[str, str]) -> dict[str, str]:
        return {name: columns.cypher_type(frame[name].dtype) for name in names.values()}

    facts = state.facts
    return schema(
        facts.dim if bulk else None,
        types(state.items, facts.item_columns),
        types(state.edges, facts.edge_columns),
    )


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
            return item_rows(state)
        case "Cluster":
            sizes = np.bincount(state.labels)
            ids = pl.Series("id", np.flatnonzero(sizes))
            names = pl.DataFrame(list(state.names.items()), {"id": pl.Int64, "name": pl.String}, orient="row")
            return (
                ids.to_frame()
                .join(names, "id", "left", maintain_order="left")
                .with_columns(size=sizes[sizes > 0], hidden=pl.col("id").is_in(list(state.hidden)))
            )
        case "IN_CLUSTER":
            seq, chosen = state.seq, state.representatives
            member = {"from": seq, "to": state.labels, "confidence": state.confidence, "found": state.found}
            representative = pl.lit(None, pl.Int64) if chosen is None else pl.Series(seq[chosen])
            return pl.DataFrame(member).with_columns(
                representative=representative, provisional=state.provisional
            )
        case "NEAR" | "LINKED":
            lists = state.near if name == "NEAR" else state.linked
            graph = no_arcs(0) if lists is None else lists.whole
            return arc_rows(state.seq, graph, graph.sources(), slice(None))
        case "EDGE":
            return no_rows(EDGE) if state.edges is None else state.edges
        case _:
            return state.corrections.filter(kind=name.lower()).drop("kind")


def all_tables(state: State, bulk: bool = True) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each table by name, one at a time. Without the `bulk`, there are no vectors and no neighbours."""
    known = branches.to_tables(state.tree, state.seq)
    if not bulk:
        known |= {"Item": state.items} | {name: table(State(), name) for name in GRAPHS}
    return ((name, known[name] if name in known else table(state, name)) for name in schema_of(state))


def item_rows(state: State, rows: np.ndarray | None = None) -> pl.DataFrame:
    frame = state.items if rows is None else state.items[rows]
    if state.vectors is None:
        return frame
    vectors = state.vectors.whole if rows is None else state.vectors[rows]
    return frame.with_columns(pl.Series("vector", vectors, pl.Array(pl.Float32, vectors.shape[1])))


def arc_rows(seq: np.ndarray, graph: Graph, sources: np.ndarray, arcs: np.ndarray | slice) -> pl.DataFrame:
    ends = {"from": seq[sources], "to": seq[graph.indices[arcs]]}
    return pl.DataFrame(ends | {"weight": graph.values[arcs], "strength": graph.weights[arcs]})


def _meta(state: State) -> pl.DataFrame:
    tables, facts = schema_of(state), state.facts
    derived = {
        "item_types": {name: tables["Item"].columns[name] for name in facts.item_columns.values()},
        "edge_types": {name: tables["EDGE"].columns[name] for name in facts.edge_columns.values()},
    }
    return encode_meta({"application": "graphclust", "format": FORMAT} | asdict(facts) | derived)
