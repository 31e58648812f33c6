"""Nodes, edges and their attributes as a checked graph."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Edges, Items
from .. import columns, limits
from ..arrays import matrices
from ..options import Reading, listed, pick
from ..tables.numbers import to_numbers, without_thousands
from ..tables.vectors import numeric_columns

WEIGHT_NAMES = ("weight", "count", "value", "similarity", "score", "strength")
_SCORES = (  # the last words of other columns in which more is closer, the most telling first
    "combined_score",
    "prob|proba|probability|p_match|likelihood",
    "similarity|sim|affinity|cosine|jaccard|dice|tanimoto|jaro|winkler|correlation|corr|pearson|spearman|ani|pident",
    "scores?|bitscore|confidence|overlap",
    "weights?|counts?|strength|frequency|freq",
)
_DISTANCES = re.compile(
    r"(.*_)?(dist|distances?|dissimilarity|divergence|cost|euclidean|manhattan|hamming|levenshtein|l2|rmsd)(_.*)?"
)
_SIGNIFICANCES = re.compile(r"(.*_)?([peq]_?val(ue)?|fdr|rank)")  # less is closer here too


def weight_column(names: list[str], distances: bool) -> str | None:
    """The column that says how close an edge's ends are. Only with `distances` may it be one of those."""
    far = [name for name in names if _DISTANCES.fullmatch(columns.snake_case(name))]
    near = (
        n
        for words in _SCORES
        for n in names
        if n not in far and re.fullmatch(f"(.*_)?({words})", columns.snake_case(n))
    )
    return pick(names, None, WEIGHT_NAMES) or next(near, far[0] if far and distances else None)


def build(
    ids: pl.Series,
    nodes: pl.DataFrame,
    sources: pl.Series,
    targets: pl.Series,
    attributes: pl.DataFrame,
    directed: bool | pl.Series | None,
    reading: Reading,
    *said: str,
    pairs: bool = False,
) -> Items:
    """A graph whose edges' ends are ids or, if integers, rows; or a sparse matrix if they hold distances.

    `directed` is what the input itself says, of all edges or of each, and `said` are notes for the summary.
    `pairs` marks a plain list, in which a distance is all there is to say how close two nodes are.
    """
    reading.refuse("a graph", "vector_column", "dim")
    if reading.kind == "vectors":
        raise InputError("--kind is vectors, but this is a graph")
    if not len(ids):
        raise InputError("there are no items: the graph has no nodes")
    limits.check_size(len(ids))
    ids, notes = columns.checked_ids(ids, len(ids)), list(said)
    if isinstance(directed, pl.Series):
        both, directed = (~directed).arg_true(), directed.any()
        if directed and len(both) and reading.directed is not False:
            sources, targets = pl.concat([sources, targets[both]]), pl.concat([targets, sources[both]])
            attributes = pl.concat([attributes, attributes[both]]) if attributes.width else attributes
            notes.append(f"{len(both):,} undirected edges among directed ones count in both directions")
    first, second = _rows(sources, ids), _rows(targets, ids)
    items = columns.attach(Items("graph", ids, has_ids=True), nodes, reading)
    name, unused = _choose_weight(attributes, reading, pairs)
    weights = pl.Series(np.ones(len(first))) if name is None else _weights(attributes[name], reading)
    kind = _kind(name, weights, reading, pairs)
    if kind != "graph":
        return _as_matrix(items, kind, first, second, weights, notes)
    if name is not None:
        notes.append(f"edges are weighted by {name!r}")
        if 0 < weights.null_count() < len(first):
            notes.append(f"{weights.null_count():,} edges have no weight and count as 1")
    elif unused and _lists_every_pair(len(ids), first, second):
        raise InputError(
            f"every pair is listed, so only a score can tell clusters; choose among {listed(unused)} with "
            "--weight-column, and add --kind distance if less is closer"
        )
    elif unused:
        notes.append(f"edges are unweighted; --weight-column can choose {listed(unused)}")
    if reading.directed is not None:
        directed = reading.directed
    elif directed is None:
        arcs = (first.astype(np.int64) << 32 | second)[first != second]
        directed = bool(
            pl.Series(arcs >> 32 | (arcs & 0xFFFFFFFF) << 32).is_in(pl.Series(arcs).implode()).any()
        )
        notes.append(
            "edges are directed, since some pairs are listed both ways; --undirected overrides that"
            if directed
            else "edges are undirected, since no pair is listed both ways; --directed overrides that"
        )
    if loops := int((first == second).sum()):
        notes.append(f"{loops:,} self-loops are kept, but do not affect the clusters")
    attributes = attributes.drop(name) if name == "weight" else attributes
    edges = Edges(
        first, second, weights.fill_null(1).to_numpy(), directed, attributes if attributes.width else None
    )
    return replace(items, edges=edges, notes=(*items.notes, *notes))


def _rows(ends: pl.Series, ids: pl.Series) -> np.ndarray:
    if not len(ends) or ends.dtype.is_integer():
        return ends.cast(pl.Int32).to_numpy()
    rows = ends.replace_strict(ids, np.arange(len(ids)), default=None, return_dtype=pl.Int32)
    if rows.has_nulls():
        raise InputError(
            f"edges name nodes that the graph lacks: {listed(ends.filter(rows.is_null()).unique())}"
        )
    return rows.to_numpy()


def _choose_weight(table: pl.DataFrame, reading: Reading, pairs: bool) -> tuple[str | None, list[str]]:
    """The column to weigh by, and the columns of numbers that could have been."""
    countable = [column.name for column in table if column.dtype.is_numeric() or column.dtype == pl.String]
    numeric = [name for name in numeric_columns(table.head(1000)) if not columns.is_id_name(name)]
    if reading.weight_column is not None:
        return pick(countable, reading.weight_column), []
    if reading.kind == "distance":
        far = [name for name in numeric if _DISTANCES.fullmatch(columns.snake_case(name))]
        return next(iter(far), None) or (
            numeric[0] if len(numeric) == 1 else pick(numeric, None, ["weight", "value"])
        ), numeric
    name = pick(countable, None, WEIGHT_NAMES) or weight_column(numeric, pairs)
    return name or (numeric[0] if reading.kind == "affinity" and len(numeric) == 1 else None), numeric


def _weights(column: pl.Series, reading: Reading) -> pl.Series:
    column = column.replace("-", None) if column.dtype == pl.String else column  # BioGRID's missing value
    weights = to_numbers(without_thousands(column.to_frame(), reading.decimal).to_series())
    if len(bad := (column.is_not_null() & ~(weights.abs() < 3e38).fill_null(False)).arg_true()):
        raise InputError(
            f"the weight {column.name!r} is NaN, infinite or no number in edges {listed(bad)}, "
            "counted from 0; --weight-column chooses another, or none"
        )
    return weights


def _kind(name: str | None, weights: pl.Series, reading: Reading, pairs: bool) -> Any:
    """Edges of negative weight join nothing, so scores that are all negative count as negated distances."""
    if reading.kind in matrices.PAIRWISE:
        if name is None:
            raise InputError(
                f"--kind is {reading.kind}, but these are edges; name its column with --weight-column"
            )
        return reading.kind
    if name is not None and any(
        words.fullmatch(columns.snake_case(name)) for words in (_DISTANCES, _SIGNIFICANCES)
    ):
        return "distance"
    return (
        "negated"
        if pairs and not reading.kind and (weights < 0).any() and not (weights > 0).any()
        else "graph"
    )


def _as_matrix(
    items: Items, kind: Any, first: np.ndarray, second: np.ndarray, values: pl.Series, notes: list[str]
) -> Items:
    if values.has_nulls():
        raise InputError(
            f"{values.name!r} is empty in edges {listed(values.is_null().arg_true())}, counted from 0"
        )
    if kind == "negated":
        kind, values = "distance", (-values).alias(f"-{values.name}")
    matrix = matrices.from_pairs(len(items), first, second, values.to_numpy(), kind)
    notes.append(
        f"the pairs are read as a sparse {kind} matrix of {values.name!r}, in which "
        + ("less is closer; --kind affinity reverses that" if kind == "distance" else "more is closer")
    )
    matrix = matrices.non_negative(matrix) if kind == "distance" else matrix
    return replace(items, kind=kind, matrix=matrix, notes=(*items.notes, *notes))


def _lists_every_pair(n: int, first: np.ndarray, second: np.ndarray) -> bool:
    every = n * (n - 1) // 2
    if n < 10 or not every <= len(first) <= n * n:
        return False
    keys = np.minimum(first, second).astype(np.int64) * n + np.maximum(first, second)
    return len(np.unique(keys[first != second])) == every
