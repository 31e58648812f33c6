"""The cells of delimited text."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from ..._utils.escapes import from_cell
from ...core.errors import InputError
from ..columns import from_arrow, id_column
from ..options import Reading
from .layout import COMMENT, NULL, SPACES, Layout, single_spaced
from .numbers import ambiguous

CHUNK = 1 << 24  # bytes parsed at a time
FIRST = 1 << 19  # fewer at first, while every column still comes as text
MAX_CELL = 1 << 20  # beyond this, an open quote is taken for a mistake
_FLOAT = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+(e[+-]?[0-9]+)?|e[+-][0-9]+)?$"


def batches(path: Path, layout: Layout, floats: Collection[str]) -> Iterator[pl.DataFrame]:
    """The table's rows as text, with null for an empty cell. Blank rows are left out.

    Columns that are in `floats` by the time a batch is read may come as float32, which is faster.
    """
    with open(path, "rb") as file:
        file.seek(layout.start)
        size = min(FIRST, CHUNK)
        while data := file.read(size) + file.readline():
            size = CHUNK
            if b'"' in data and data.count(b'"') % 2:  # a quoted cell goes on in the next line
                lines = file.readlines(MAX_CELL)
                closing = next((i + 1 for i, line in enumerate(lines) if line.count(b'"') % 2), len(lines))
                data += b"".join(lines[:closing])
                file.seek(-sum(map(len, lines[closing:])), os.SEEK_CUR)
            if data.isspace():
                continue
            if layout.separator == SPACES:
                data = single_spaced(pl.Series([data.decode("utf-8-sig")])).item().encode()
            table = _parse(data, layout, floats)
            if layout.padded:
                table = table.with_columns(pl.col(pl.String).str.strip_chars(" ").replace("", None))
            if layout.separator == "\t" and b"\\" in data:
                table = table.with_columns(pl.col(pl.String).replace(NULL, None))
            yield table.filter(~pl.all_horizontal(pl.all().is_null())) if table[:, 0].has_nulls() else table


def _parse(data: bytes, layout: Layout, floats: Collection[str]) -> pl.DataFrame:
    """Polars is the fastest but pads short rows, so its answer counts only where each line is a full row."""
    schema = {name: pl.Float32 if name in floats else pl.String for name in layout.names}
    with suppress(pl.exceptions.PolarsError):
        table = pl.read_csv(data, has_header=False, separator=layout.separator, schema=schema)
        quoted, separators = b'"' in data, len(table) * (table.width - 1)
        full = not table[:, -1].has_nulls() or (
            not quoted and data.count(layout.separator.encode()) == separators
        )
        if full and b"\n" in data and len(table) == data.count(b"\n") + (not data.endswith(b"\n")):
            return table.with_columns(pl.col(pl.String).replace("", None)) if quoted else table
    return _parse_strictly(data.decode(), layout)


def _parse_strictly(text: str, layout: Layout) -> pl.DataFrame:
    """Arrow's threads get nothing of Python's: a callback or buffer that they hold can abort it at exit."""
    import pyarrow as pa
    from pyarrow import csv

    stream, faults = pa.BufferOutputStream(), []
    stream.write(text.encode())

    def invalid(row: Any) -> str:
        if not row.text.strip(f" \t{layout.separator}") or COMMENT.match(row.text):
            return "skip"
        faults.append(
            f"the row {row.text[:40]!r} has {row.actual_columns} values, not {row.expected_columns}"
        )
        return "error"

    reading = csv.ReadOptions(column_names=layout.names, use_threads=False, block_size=stream.tell() + 1)
    parsing = csv.ParseOptions(
        delimiter=layout.separator, newlines_in_values=True, invalid_row_handler=invalid
    )
    types = dict.fromkeys(layout.names, pa.string())
    converting = csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
    try:
        return from_arrow(csv.read_csv(stream.getvalue(), reading, parsing, converting))
    except pa.ArrowInvalid as error:
        raise InputError(f"ragged rows or a cut-off file: {faults[0] if faults else error}") from None


def typed(table: pl.DataFrame, as_typed: set[str | None], decimal: str | None = None) -> pl.DataFrame:
    """Cells as numbers wherever that loses nothing, except in the columns to be kept `as_typed`."""
    return pl.DataFrame([_typed(column, column.name in as_typed, decimal) for column in table])


def typed_columns(table: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """`typed` for the items' own columns, whose ids, sources and names stay as they were written."""
    kept = id_column(table, reading.id_column), *reading.tag_columns(table.columns)
    return typed(table, {*kept, "source", "name"}, reading.decimal)


def _typed(column: pl.Series, as_typed: bool, decimal: str | None) -> pl.Series:
    if not as_typed and column.null_count() < len(column):
        whole = column.cast(pl.Int64, strict=False)
        if whole.cast(pl.String).equals(column):
            return whole
        if column.str.contains(_FLOAT).all() and (
            decimal == "point" or (decimal is None and ambiguous([column]) is None)
        ):
            return column.cast(pl.Float64)
    return pl.select(from_cell(pl.lit(column))).to_series().alias(column.name)
