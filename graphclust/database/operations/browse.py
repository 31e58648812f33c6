"""Tables of a library's clusters, of one cluster's members, and of an item's neighbours."""

import numpy as np
import polars as pl

from ...core.statistics import typical_first
from ...export.tables import beside, user_columns
from ..state import State
from .assignment import names_of


def clusters(state: State, level: int | None, hidden: bool) -> pl.DataFrame:
    result = state.result() if level is None else state.result().at(level)
    share = np.bincount(result.labels, np.isin(state.labels, list(state.hidden)))
    table = result.cluster_table()
    is_hidden = pl.Series(2 * share[table["cluster"].to_numpy()] > table["size"].to_numpy())
    return table.with_columns(hidden=is_hidden) if hidden else table.filter(~is_hidden)


def members(state: State, cluster: int) -> pl.DataFrame:
    result = state.result()
    order = typical_first(result)
    rows = order[state.labels[order] == cluster]
    table = pl.DataFrame({"id": state.ids.gather(rows), "confidence": state.confidence[rows]})
    return beside(table, (column.gather(rows) for column in user_columns(result)))


def similar(state: State, row: int, n: int) -> pl.DataFrame:
    """Vectors are all compared, since the stored lists are short and ranked by the centred cosine."""
    graph, is_distance = state.graph, state.graph.space.is_distance
    if graph.points is None:
        arcs = graph.arcs_of(np.array([row]))
        others, values = graph.indices[arcs], graph.values[arcs]
    else:
        values = graph.points.measure(
            graph.points.subset(np.array([row])), np.zeros((len(state), 1), np.int32)
        )[1]
        others, values = np.delete(np.arange(len(state)), row), np.delete(values, row)
    closest = np.argsort(values if is_distance else -values, kind="stable")[:n]
    labels = state.labels[others[closest]]
    return pl.DataFrame(
        {
            "id": state.ids.gather(others[closest]),
            "cluster": labels,
            "name": names_of(state, labels),
            "distance" if is_distance else "similarity": values[closest],
        }
    )
