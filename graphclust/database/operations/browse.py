"""Tables of a library's clusters, of one cluster's members, and of an item's neighbours."""

import numpy as np
import polars as pl

from ...core.items import Items
from ...core.points import Points
from ...core.statistics import closest, strength_inside
from ...export.tables import beside, user_columns
from ..state import State
from . import scan
from .assignment import names_of


def clusters(state: State, level: int | None, hidden: bool) -> pl.DataFrame:
    result = state.result() if level is None else state.result().at(level)
    share = np.bincount(result.labels, np.isin(state.labels, list(state.hidden)))
    table = result.cluster_table()
    is_hidden = pl.Series(2 * share[table["cluster"].to_numpy()] > table["size"].to_numpy())
    return table.with_columns(hidden=is_hidden) if hidden else table.filter(~is_hidden)


def members(state: State, cluster: int) -> pl.DataFrame:
    """As `typical_first` orders them, for which only the members' own lists are read."""
    rows, nodes = np.flatnonzero(state.labels == cluster), state.nodes
    first = np.append(nodes.first, -1)[nodes.of_item[rows]]
    originals = nodes.first[np.isin(state.labels[nodes.first], state.labels[first[first >= 0]])]
    inside = strength_inside(closest(state.near.only(originals)), state.labels)
    rows = rows[np.argsort(-inside[first] * state.confidence[rows], kind="stable")]
    table = pl.DataFrame({"id": state.ids.gather(rows), "confidence": state.confidence[rows]})
    own = user_columns(state.described(Items(state.facts.kind, state.ids)), bool(state.names))
    return beside(table, (column.gather(rows) for column in own))


def similar(state: State, row: int, n: int) -> pl.DataFrame:
    """Vectors are all compared, since the stored lists are short and ranked by the centred cosine."""
    space = state.near.space
    if state.vectors is None:
        graph = state.near.only(np.array([row]))
        others, values = graph.indices, graph.values
    else:
        item = state.vectors.points(np.array([row]), space)

        def measured(rows: np.ndarray, points: Points) -> np.ndarray:
            return points.measure(item, np.zeros((len(rows), 1), np.int32))[1]

        values = np.concatenate(scan.over(state.vectors, np.arange(len(state)), space, measured))
        others, values = np.delete(np.arange(len(state)), row), np.delete(values, row)
    nearest = np.argsort(values if space.is_distance else -values, kind="stable")[:n]
    labels = state.labels[others[nearest]]
    return pl.DataFrame(
        {
            "id": state.ids.gather(others[nearest]),
            "cluster": labels,
            "name": names_of(state, labels),
            "distance" if space.is_distance else "similarity": values[nearest],
        }
    )
