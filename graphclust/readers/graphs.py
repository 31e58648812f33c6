"""NetworkX and igraph graphs, and GML files."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Items
from . import columns, edges, limits
from .options import Reading


def from_networkx(graph: Any, reading: Reading) -> Items:
    keys = list(graph)
    row = {key: i for i, key in enumerate(keys)}
    nodes = [dict(data) for _, data in graph.nodes(data=True)]
    positions = saved_positions([_pop_position(data) for data in nodes])
    links = list(graph.edges(data=True))
    sources, targets = (pl.Series([row[link[end]] for link in links], dtype=pl.Int32) for end in (0, 1))
    _refuse_nan([link[2].get(reading.weight_column or "weight") for link in links])
    attributes = columns.frame([link[2] for link in links])
    items = edges.build(
        _ids(keys), columns.frame(nodes), sources, targets, attributes, graph.is_directed(), reading
    )
    return replace(items, positions=positions, keys=keys)


def from_igraph(graph: Any, reading: Reading) -> Items:
    key = next((name for name in ("name", "id") if name in graph.vs.attributes()), None)
    named = key is not None and None not in graph.vs[key] and len(set(graph.vs[key])) == graph.vcount()
    keys = graph.vs[key] if named else list(range(graph.vcount()))
    nodes = [
        columns.series(name, graph.vs[name]) for name in graph.vs.attributes() if not (named and name == key)
    ]
    if (weight := reading.weight_column or "weight") in graph.es.attributes():
        _refuse_nan(graph.es[weight])
    attributes = pl.DataFrame([columns.series(name, graph.es[name]) for name in graph.es.attributes()])
    sources, targets = map(pl.Series, np.array(graph.get_edgelist(), np.int32).reshape(-1, 2).T)
    items = edges.build(
        _ids(keys), pl.DataFrame(nodes), sources, targets, attributes, graph.is_directed(), reading
    )
    return replace(
        items,
        keys=keys,
        has_ids=items.has_ids and (named or reading.ids is not None or bool(reading.id_column)),
    )


def from_gml(path: Path, reading: Reading) -> Items:
    """Labels are the ids where they tell the nodes apart, as in NetworkX."""
    import networkx as nx

    limits.check_file(path, 30)
    text = path.read_text("utf-8-sig")
    if not re.search(r"^\s*multigraph\s", text, re.M):  # other programs repeat edges without saying so
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    try:
        graph = nx.parse_gml(text, label=None)
    except nx.NetworkXError as error:
        raise InputError(f"the GML is malformed or cut off: {error}") from None
    items = replace(from_networkx(graph, reading), keys=None)
    if items.columns is None or "label" not in items.columns or reading.id_column or reading.ids is not None:
        return items
    labels, rest = columns.text(items.columns["label"]).alias("id"), items.columns.drop("label")
    if labels.has_nulls() or labels.n_unique() < len(items):
        return items
    return replace(items, ids=labels, columns=rest if rest.width else None)


def saved_positions(points: Sequence[Any]) -> np.ndarray | None:
    """(n, 2) where every node has a position, and they are not all the same."""
    try:
        positions = np.array(points, np.float64)
    except (TypeError, ValueError):
        return None
    usable = positions.shape[1:] == (2,) and np.isfinite(positions).all() and np.ptp(positions, axis=0).any()
    return positions if usable else None


def _pop_position(data: dict[Any, Any]) -> Any:
    """Where NetworkX's drawing functions, or its GEXF or GML reader, put a position."""
    for style in ("viz", "graphics"):
        if isinstance(data.get(style), dict):
            drawn = data.pop(style)
            point = drawn.get("position", drawn)
            return point.get("x"), point.get("y")
    return data.get("pos")


def _ids(keys: list[Any]) -> pl.Series:
    ids = pl.Series([str(key) for key in keys], dtype=pl.String)
    if ids.n_unique() < len(keys) or (ids == "").any():  # 1 and "1" are different nodes
        return pl.Series([repr(key) for key in keys], dtype=pl.String)
    return ids


def _refuse_nan(weights: list[Any]) -> None:
    """Among attributes NaN stands for a missing value, but a weight of NaN is a fault."""
    if bad := [i for i, weight in enumerate(weights) if weight != weight]:
        raise InputError(f"the weight is NaN in {len(bad):,} edges, first in edge {bad[0]}, counted from 0")
