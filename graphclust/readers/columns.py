"""Ids, sources, names and the user's other columns."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Items, row_ids
from .options import Reading, listed, pick

ID_NAMES = ("id", "_id", "ids", "uuid")
LABEL_NAMES = ("cluster", "truth", "label", "labels", "class", "identity", "person", "target", "y")
LABEL_NAMES += ("community", "group", "category", "gt", "value", "club", "name")  # type: ignore[assignment]
INDEX = "unnamed"
INDEX_NAMES = (INDEX, "unnamed: 0", "__index_level_0__")  # how pandas saves an index
MAX_PER_SOURCE = 50  # a `source` that typically holds more items than this is a category, not a photo


def usable(name: str) -> str:
    """A column's name, changed only where Polars would take it for none or for a pattern."""
    return f"{name}_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name or INDEX


def series(name: str, values: Any) -> pl.Series:
    """Any Python values as a column. Those of mixed or unusual types become text."""
    name = usable(name)
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufU":
        return pl.Series(name, values.astype(values.dtype.newbyteorder("=")))
    values = [_plain(value) for value in values]
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 or kinds == {int, float}:
        try:
            column = pl.Series(name, values, pl.Float64 if len(kinds) > 1 else None)
            if column.dtype != pl.Object and dict not in kinds:
                return column
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass
    return pl.Series(name, [_spelled(value) for value in values], pl.String)


def frame(records: Sequence[Mapping[Any, Any]]) -> pl.DataFrame:
    """One dict per row as a table."""
    keys = dict.fromkeys(key for record in records for key in record)
    return pl.DataFrame([series(str(key), [record.get(key) for record in records]) for key in keys])


def from_arrow(table: Any) -> pl.DataFrame:
    """Column by column: converted as a whole, any one column would keep all the others in memory."""
    return pl.DataFrame(
        [pl.Series(usable(name), table.column(i)) for i, name in enumerate(table.schema.names)]
    )


def text(column: pl.Series) -> pl.Series:
    """Values as strings, with whole floats as integers, and null for whatever is empty."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.floor()) & (column.abs() < 2**53)).all():
            column = column.cast(pl.Int64)
    if column.dtype.is_nested():
        raise InputError(f"column {column.name!r} must hold one value a row; it holds {column.dtype}")
    return column.cast(pl.String).replace("", None)


def checked_ids(column: pl.Series, n: int) -> pl.Series:
    ids = text(column).alias("id")
    if len(ids) != n:
        raise InputError(f"there are {len(ids):,} ids for {n:,} items")
    if ids.has_nulls():
        raise InputError(f"the id is empty in rows {listed(ids.is_null().arg_true())}, counted from 0")
    if ids.n_unique() < n:
        repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
        raise InputError(
            f"repeated ids: {listed(repeated)}. Ids must be unique; "
            "--id-column names another column, and --id-column none numbers the rows"
        )
    return ids


def id_column(table: pl.DataFrame, asked: str | None) -> str | None:
    """The column that holds ids. A saved index counts, unless it only numbers the rows."""
    name = pick(table.columns, asked, ID_NAMES)
    if name is not None or asked is not None or not table.width:
        return name
    index = pick(table.columns, None, INDEX_NAMES)
    for name in (index, *(first for first in table.columns[:2] if first.lower().endswith(("_id", " id")))):
        if name is not None and table[name].n_unique() == len(table) and not _numbers_rows(table[name]):
            return name
    return None


def attach(items: Items, table: pl.DataFrame, reading: Reading) -> Items:
    """`items` with the ids, sources, names and other columns that `table` holds for them."""
    notes, used = list(items.notes), []
    usual = items.kind != "graph"
    key = id_column(table, reading.id_column) if usual else pick(table.columns, reading.id_column)
    if reading.ids is not None:
        items = replace(items, ids=checked_ids(series("id", reading.ids), len(items)), has_ids=True)
    elif key is not None:
        items = replace(items, ids=checked_ids(table[key], len(items)), has_ids=True)
        used += [key] if key in ("id", "ids") or key.lower() in INDEX_NAMES else []
        notes += [] if used or reading.id_column else [f"ids are from the column {key!r}"]

    source = pick(table.columns, reading.source_column, ["source"] if usual else [])
    if source is not None:
        sources = text(table[source]).alias("source")
        if reading.source_column or _typical_count(sources) <= MAX_PER_SOURCE:
            items = replace(items, sources=sources)
            used += [source] if source == "source" else []
        else:
            notes.append(
                f"{source!r} has too few values to name photos and is only kept; see --source-column"
            )

    name = pick(table.columns, reading.name_column, ["name"] if usual else [])
    if name is not None:
        names = text(table[name]).alias("name")
        if reading.name_column or 2 * names.drop_nulls().n_unique() <= len(names):
            items = replace(items, names=names)
            used += [name] if name == "name" else []
        else:
            notes.append(f"{name!r} is too varied to hold name tags and is only kept; see --name-column")

    index = [c.name for c in table if c.name.lower() in INDEX_NAMES and c.dtype.is_integer()]
    rest = table.drop({*used, *index})
    return replace(items, columns=rest if rest.width else None, notes=tuple(notes))


def _numbers_rows(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and column.cast(pl.String).equals(row_ids(len(column)))


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    return None if isinstance(value, float) and value != value else value


def _spelled(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
    return None if value is None else str(value).encode(errors="backslashreplace").decode()


def _typical_count(values: pl.Series) -> float:
    counts = values.drop_nulls().unique_counts().to_numpy()
    return float(np.median(counts)) if len(counts) else 0
