"""NetworkX and igraph graphs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Items
from .. import columns
from ..options import Reading
from . import edges


def from_networkx(graph: Any, reading: Reading) -> Items:
    """The graph, with its own node objects as `keys`."""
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
    """The graph, whose ids are the attribute `name` or `id` if that is unique."""
    key = next((name for name in ("name", "id") if name in graph.vs.attributes()), None)
    named = key is not None and None not in graph.vs[key] and len(set(graph.vs[key])) == graph.vcount()
    keys = graph.vs[key] if named else list(range(graph.vcount()))
    nodes = [
        columns.series(name, graph.vs[name]) for name in graph.vs.attributes() if not (named and name == key)
    ]
    if (weight := reading.weight_column or "weight") in graph.es.attributes():
        _refuse_nan(graph.es[weight])
    attributes = pl.DataFrame([columns.series(name, graph.es[name]) for name in graph.es.attributes()])
    sources, targets = map(
        pl.Series, np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32).reshape(-1, 2).T
    )
    items = edges.build(
        _ids(keys), pl.DataFrame(nodes), sources, targets, attributes, graph.is_directed(), reading
    )
    return replace(
        items,
        keys=keys,
        has_ids=items.has_ids and (named or reading.ids is not None or bool(reading.id_column)),
    )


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
