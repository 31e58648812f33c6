"""Tables of nodes and edges as a checked graph."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Edges, Items
from . import columns, coordinates, delimited, figures, limits
from .options import NONE, Reading, listed, pick

END_NAMES = (("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2"), ("sender", "receiver"))
WEIGHT_NAMES = ("weight", "count", "value", "similarity", "score", "strength")


def end_columns(sample: pl.DataFrame, reading: Reading, suffix: str, named: bool) -> tuple[str, str] | None:
    """The two columns of node ids, if the table is an edge list."""
    if reading.kind not in (None, "graph") or reading.vector_column is not None:
        return None
    said = (
        reading.kind
        or reading.weight_column
        or reading.directed is not None
        or suffix in delimited.EDGE_SUFFIXES
    )
    if not said and (sample.width > coordinates.WIDE or any(map(coordinates.is_list, sample))):
        return None
    names = [name for name in sample.columns if name.lower() not in columns.INDEX_NAMES]
    stems = {
        re.sub(r"[ _]?(node)?[ _]?id$|[ _]", "", name.lower()): name
        for name in (names if said else names[:3])
    }
    for source, target in END_NAMES:
        if source in stems and target in stems:
            return stems[source], stems[target]
    if said:
        if len(names) < 2:
            raise InputError("an edge list needs two columns of node ids")
        square = len(names) == len(sample) > 4 or len(names) > 100  # the sample holds only the first rows
        adjacency = square and reading.weight_column is None
        return None if adjacency else (names[0], names[1])
    if named:
        return (names[0], names[1]) if len(names) > 1 and _name_the_same_nodes(sample[names]) else None
    if sample.width not in (2, 3):
        return None
    ends = pl.concat([sample.to_series(0), sample.to_series(1)])
    words = sample.width == 2 or 2 * figures.numbers(sample.to_series(1)).null_count() > len(sample)
    if words and 4 * figures.numbers(ends).null_count() > 3 * len(ends):
        return names[0], names[1]
    if not ends.str.contains(r"^\s*[0-9]+\s*$").all():
        return None
    if suffix != ".txt":
        raise InputError(
            "these rows of whole numbers may be edges or points; say which with --kind graph or vectors"
        )
    return names[0], names[1]


def _name_the_same_nodes(sample: pl.DataFrame) -> bool:
    """Whether the first two columns share values, which are words or stand beside a weight."""
    first, second = sample.to_series(0), sample.to_series(1)
    if first.dtype != second.dtype or not (first.dtype == pl.String or first.dtype.is_integer()):
        return False
    if pick(sample.columns, None, columns.ID_NAMES) or not first.is_in(second.implode()).any():
        return False
    values = figures.numbers(first)
    weighted = sample.width == 3 and pick(sample.columns[2:], None, WEIGHT_NAMES) is not None
    return not values.count() or (weighted and (values == values.floor()).all())


def refuse_second_header(sources: pl.Series, targets: pl.Series) -> None:
    """Headings among the edges, as where files were joined, or below a title that was taken for them."""
    pairs = (sources + "," + targets).str.to_lowercase()
    if len(found := pairs.is_in([",".join(pair) for pair in END_NAMES]).arg_true()):
        raise InputError(
            f"the edge {pairs[found[0]]!r} in row {found[0]}, counted from 0, looks like a second header; "
            "leave one header in the file or, if it is an edge, say --header or --no-header"
        )


def _refuse_unmarked_header(sources: pl.Series, targets: pl.Series) -> None:
    """Two words that occur nowhere else, above edges that nearly all touch others, may be a header."""
    ends = pl.concat([sources, targets])
    unique = ends.is_unique().to_numpy()
    lone = unique[: len(sources)] & unique[len(sources) :]
    if len(lone) > 2 and lone[0] and lone[1:].mean() < 0.1 and figures.numbers(ends.head(1)).has_nulls():
        raise InputError(
            f"the first row, {sources[0]!r} and {targets[0]!r}, may be an edge or a header; "
            "say which with --header or --no-header"
        )


def from_edge_list(table: pl.DataFrame, ends: tuple[str, str], reading: Reading, named: bool) -> Items:
    """Nodes come in the order of their ids if those are all whole numbers, else as they first appear."""
    sources, targets = (columns.text(table[name]).str.strip_chars().replace("", None) for name in ends)
    if len(open_ended := (sources.is_null() | targets.is_null()).arg_true()):
        raise InputError(f"the edges in rows {listed(open_ended)}, counted from 0, lack an end")
    if not named and reading.header is None:
        _refuse_unmarked_header(sources, targets)
    both = pl.concat([sources, targets]).gather(np.arange(2 * len(table)).reshape(2, -1).T.ravel())
    ids = both.unique(maintain_order=True)
    if not (whole := ids.cast(pl.Int64, strict=False)).has_nulls():
        ids = ids.gather(whole.arg_sort())
    rest = pl.DataFrame(
        [c for c in table if c.name not in ends and c.name.lower() not in columns.INDEX_NAMES]
    )
    if not named and rest.width and reading.weight_column is None:
        third = rest.to_series()
        if figures.numbers(third).count():
            rest = rest.rename({third.name: "weight"})
    directed = None
    if kind := pick(rest.columns, None, ["type"]):  # as Gephi writes it
        said = set(rest[kind].cast(pl.String).str.to_lowercase().unique())
        directed = "directed" in said if said <= {"directed", "undirected"} else None
    return build(ids, pl.DataFrame(), sources, targets, rest, directed, reading)


def build(
    ids: pl.Series,
    nodes: pl.DataFrame,
    sources: pl.Series,
    targets: pl.Series,
    attributes: pl.DataFrame,
    directed: bool | None,
    reading: Reading,
) -> Items:
    """A graph whose edges' ends are ids or, if integers, rows. `directed` is what the input itself says."""
    reading.refuse("a graph", "vector_column", "dim")
    if reading.kind not in (None, "graph"):
        raise InputError(f"--kind is {reading.kind}, but this is a graph")
    if not len(ids):
        raise InputError("there are no items: the graph has no nodes")
    limits.check_size(len(ids))
    ids = columns.checked_ids(ids, len(ids))
    first, second = _rows(sources, ids), _rows(targets, ids)
    weights, attributes, notes = _weights(attributes, reading, len(first))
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
    edges = Edges(first, second, weights, directed, attributes if attributes.width else None)
    items = columns.attach(Items("graph", ids, edges=edges, has_ids=True), nodes, reading)
    return replace(items, notes=(*items.notes, *notes))


def _rows(ends: pl.Series, ids: pl.Series) -> np.ndarray:
    if not len(ends) or ends.dtype.is_integer():
        return ends.cast(pl.Int32).to_numpy()
    rows = ends.replace_strict(ids, np.arange(len(ids)), default=None, return_dtype=pl.Int32)
    if rows.has_nulls():
        raise InputError(
            f"edges name nodes that the graph lacks: {listed(ends.filter(rows.is_null()).unique())}"
        )
    return rows.to_numpy()


def _weights(table: pl.DataFrame, reading: Reading, m: int) -> tuple[np.ndarray, pl.DataFrame, list[str]]:
    """The weights, the attributes that remain, and what the summary should say."""
    countable = [column.name for column in table if column.dtype.is_numeric() or column.dtype == pl.String]
    name = pick(countable, reading.weight_column, WEIGHT_NAMES)
    if name is None:
        unused = [
            column.name for column in table if column.dtype.is_numeric() and column.name.lower() != "id"
        ]
        note = f"edges are unweighted; --weight-column can choose {listed(unused)}"
        return np.ones(m), table, [note] if unused and reading.weight_column != NONE else []
    weights = figures.numbers(figures.settled(table[[name]], reading.decimal).to_series())
    bad = (table[name].is_not_null() & ~(weights.abs() < 3e38).fill_null(False)).arg_true()
    if len(bad):
        raise InputError(
            f"the weight {name!r} is NaN, infinite or no number in edges {listed(bad)}, counted from 0; "
            "--weight-column chooses another, or none"
        )
    notes = [f"edges are weighted by {name!r}"]
    if 0 < weights.null_count() < m:
        notes.append(f"{weights.null_count():,} edges have no weight and count as 1")
    return weights.fill_null(1).to_numpy(), table.drop(name) if name == "weight" else table, notes
