"""Tables that list edges or scored pairs: how they are recognised, and their ends."""

import re

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Items
from .. import columns
from ..options import Reading, listed, pick
from ..paths import EDGE_LISTS
from ..tables import vectors
from ..tables.batches import Table
from ..tables.numbers import to_numbers
from . import edges

END_NAMES = (("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2"), ("sender", "receiver"))
END_NAMES += (("source", "destination"), ("start", "end"))  # type: ignore[assignment]
_SIDES = {"1": "2", "a": "b", "l": "r", "left": "right", "i": "j", "u": "v", "ltable": "rtable"}
_NODE_WORDS = re.compile(rf"\b(id|idx|index|interactor|symbol|{columns.ITEM_WORDS})\b")
_KONECT = re.compile(r"%\s*(sym|asym|bip)\b")
_SNAP = re.compile(r"#\s*(directed|undirected) ", re.I)


def end_columns(sample: pl.DataFrame, reading: Reading, table: Table) -> tuple[str, str] | None:
    """The two columns of node ids, if the table is an edge list."""
    if reading.kind == "vectors" or reading.vector_column is not None:
        return None
    names = [name for name in sample.columns if name.lower() not in columns.INDEX_NAMES]
    said = bool(reading.kind == "graph" or reading.weight_column or table.suffix in EDGE_LISTS)
    said |= reading.directed is not None or any(_KONECT.match(t) or _SNAP.match(t) for t in table.titles)
    if said and len(names) < 2:
        raise InputError("an edge list needs two columns of node ids")
    square = len(names) == len(sample) > 4 or len(names) > 100  # the sample holds only the first rows
    if len(names) < 2 or (not said and (len(names) > 100 or any(map(vectors.is_list, sample)))):
        return None
    numeric = vectors.numeric_columns(sample[names])
    if (
        len(vectors.numbered_family(numeric, names)) >= vectors.WIDE
        and table.named
        and not reading.weight_column
    ):
        return None
    scored = edges.weight_column(numeric[2:] if numeric[:2] == names[:2] else numeric, True) is not None
    likely = said or scored
    if (
        table.named
        and (likely or len(numeric) < vectors.WIDE)
        and (ends := named_ends(sample[names], said, likely))
    ):
        return ends
    if said:
        return None if square and reading.weight_column is None else (names[0], names[1])
    first, second = sample[names[0]], sample[names[1]]
    if len(names) > vectors.WIDE or not (_could_be_ids(first) and _could_be_ids(second)):
        return None
    shared = _share_values(first, second)
    words = names[0] not in numeric and names[1] not in numeric
    if table.named:
        found = (shared and (words or scored)) or (words and scored and len(names) == 3)
        found = found and not pick(names, None, columns.ID_NAMES)
    elif words:
        if len(names) == 3 and not shared and _share_values(first, sample[names[2]]):
            return names[0], names[2]  # with a relation between them
        found = len(names) <= 3 or (shared and first.n_unique() < len(first))
    else:
        timed = len(names) == 4 and (to_numbers(sample[names[3]]) > 1e8).all() and shared
        found = (
            numeric[:2] == names[:2]
            and (len(names) < 4 or timed)
            and not (reading.kind and len(names) == len(sample))
        )
        if found and table.suffix != ".txt" and not reading.kind:
            raise InputError(
                "these rows of whole numbers may be edges or points; say which with --kind graph or vectors"
            )
    return (names[0], names[1]) if found else None


def _share_values(first: pl.Series, second: pl.Series) -> bool:
    nested = first.dtype.is_nested() or second.dtype.is_nested()
    return not nested and columns.as_text(first).is_in(columns.as_text(second).implode()).any()


def _could_be_ids(column: pl.Series) -> bool:
    """Whether it holds words or whole numbers that are not negative."""
    if column.dtype == pl.String:
        return 2 * to_numbers(column).count() < len(column) or column.str.contains(r"^\s*[0-9]+\s*$").all()
    return column.dtype.is_integer() or column.dtype in (pl.Categorical, pl.Enum)


def named_ends(sample: pl.DataFrame, said: bool, likely: bool) -> tuple[str, str] | None:
    """`source` and `target` or the like, or twins such as `protein1` and `protein2`, or `id_l` and `id_r`.

    Unless an edge list is `likely` anyway, the names must be among the first three, or speak of nodes.
    """
    words = {name: re.findall(r"[^\W\d_]+|\d+", columns.snake_case(name)) for name in sample.columns}
    stems = {
        re.sub(r"(node)?id$|(?<=.)node$", "", "".join(words[name])): name
        for name in sample.columns[: None if likely else 3]
    }
    for source, target in END_NAMES:
        if source in stems and target in stems and (source != "start" or "id" in words[stems[source]]):
            ends = stems[source], stems[target]
            if said or set(ends) <= set(sample.columns[:3]) or _share_values(*sample.select(ends)):
                return ends
    by_words, pairs = {tuple(parts): name for name, parts in words.items()}, []
    for name, parts in words.items():
        for i, side in enumerate(parts):
            twin, third = (
                by_words.get((*parts[:i], s, *parts[i + 1 :])) for s in (_SIDES.get(side, ""), "3")
            )
            if twin and not third and _could_be_ids(sample[name]) and _could_be_ids(sample[twin]):
                nodes = _NODE_WORDS.search(" ".join(parts)) is not None
                if nodes or (likely and name in sample.columns[:2] and twin in sample.columns[:2]):
                    pairs.append((("symbol" not in parts, "id" not in parts, not nodes), (name, twin)))
    if not likely and pick(sample.columns, None, columns.ID_NAMES):
        return None
    return min(pairs, key=lambda pair: pair[0])[1] if pairs else None


def refuse_second_header(sources: pl.Series, targets: pl.Series) -> None:
    """Headings among the edges, as where files were joined, or below a title that was taken for them."""
    pairs = (sources + "," + targets).str.to_lowercase()
    if len(found := pairs.is_in([",".join(pair) for pair in END_NAMES[:5]]).arg_true()):
        raise InputError(
            f"the edge {pairs[found[0]]!r} in row {found[0]}, counted from 0, looks like a second header; "
            "leave one header in the file or, if it is an edge, say --header or --no-header"
        )


def _refuse_unmarked_header(sources: pl.Series, targets: pl.Series) -> None:
    """Two words that occur nowhere else, above edges that nearly all touch others, may be a header."""
    ends = pl.concat([sources, targets])
    unique = ends.is_unique().to_numpy()
    lone = unique[: len(sources)] & unique[len(sources) :]
    if len(lone) > 2 and lone[0] and lone[1:].mean() < 0.1 and to_numbers(ends.head(1)).has_nulls():
        raise InputError(
            f"the first row, {sources[0]!r} and {targets[0]!r}, may be an edge or a header; "
            "say which with --header or --no-header"
        )


def from_edge_list(
    table: pl.DataFrame, ends: tuple[str, str], reading: Reading, named: bool, titles: tuple[str, ...] = ()
) -> Items:
    """Nodes come in the order of their ids if those are all whole numbers, else as they first appear."""
    sources, targets = (columns.as_text(table[name]).str.strip_chars().replace("", None) for name in ends)
    if len(open_ended := (sources.is_null() | targets.is_null()).arg_true()):
        raise InputError(f"the edges in rows {listed(open_ended)}, counted from 0, lack an end")
    if not named and reading.header is None:
        _refuse_unmarked_header(sources, targets)
    declared = next((m[1].lower() for t in titles if (m := _KONECT.match(t) or _SNAP.match(t))), "")
    if declared == "bip":  # each side is numbered from 1
        sources, targets = "left:" + sources, "right:" + targets
    if "source_dataset_l" in table and not table["source_dataset_l"].equals(table["source_dataset_r"]):
        sources = (
            columns.as_text(table["source_dataset_l"]) + ":" + sources
        )  # Splink's ids repeat across datasets
        targets = columns.as_text(table["source_dataset_r"]) + ":" + targets
    both = pl.concat([sources, targets]).gather(np.arange(2 * len(table)).reshape(2, -1).T.ravel())
    ids = both.unique(maintain_order=True)
    if not (whole := ids.cast(pl.Int64, strict=False)).has_nulls():
        ids = ids.gather(whole.arg_sort())
    rest = pl.DataFrame(
        [c for c in table if c.name not in ends and c.name.lower() not in columns.INDEX_NAMES]
    )
    if not named and rest.width and reading.weight_column is None and to_numbers(rest.to_series()).count():
        rest = rest.rename({rest.columns[0]: "weight"})
    directed = declared in ("asym", "directed") if declared else None
    if kind := pick(rest.columns, None, ["type"]):  # as Gephi writes it
        said = set(rest[kind].cast(pl.String).str.to_lowercase().unique())
        directed = "directed" in said if said <= {"directed", "undirected"} else directed
    notes = () if ends == tuple(table.columns[:2]) else (f"edges are from {ends[0]!r} to {ends[1]!r}",)
    return edges.build(ids, pl.DataFrame(), sources, targets, rest, directed, reading, *notes, pairs=True)
