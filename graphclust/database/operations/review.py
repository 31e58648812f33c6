"""The table of questions that `review` shows."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...constraints.corrections import Constraints
from ...review import ranked
from ..state import State
from .assignment import anchored_names, names_of, tagged_pairs


def questions(state: State, limit: int) -> pl.DataFrame:
    """`merge` pairs two clusters' typical items; `split` one of an uncertain part with one of the rest."""
    graph, labels = state.near.whole, state.labels
    same = np.concatenate([state.pairs("same"), tagged_pairs(state)])
    names = anchored_names(state, np.arange(len(state)))
    constraints = Constraints(state.items["source"], names, same, state.pairs("different"))
    rows = state.nodes.first
    found = ranked(graph, rows, rows, labels, state.confidence, constraints, limit, state.hidden)
    a, b = found["a"].to_numpy(), found["b"].to_numpy()
    sizes = np.bincount(labels)
    return pl.DataFrame(
        {
            "answer": pl.Series([None] * len(a), dtype=pl.String),
            "question": found["question"],
            "item": state.ids.gather(a),
            "other": state.ids.gather(b),
            "cluster": labels[a],
            "other_cluster": labels[b],
            "size": sizes[labels[a]],
            "other_size": sizes[labels[b]],
            "name": names_of(state, labels[a]),
            "other_name": names_of(state, labels[b]),
            "distance" if graph.space.is_distance else "similarity": _values(state, a, b),
        }
    )


def _values(state: State, a: np.ndarray, b: np.ndarray) -> pl.Series:
    """The user's measure between the rows; without vectors, only where the one lists the other."""
    graph = state.near.whole
    if state.vectors is not None:
        one, other = (state.vectors.points(rows, graph.space) for rows in (a, b))
        return pl.Series(one.measure(other, np.arange(len(b))[:, None])[1][:, 0])
    values = replace(graph, weights=graph.values).to_scipy()
    return pl.Series(
        [values[i, j] or values[j, i] or None for i, j in zip(a, b, strict=True)], dtype=pl.Float32
    )
