"""Tables, from files or from memory, as vectors, a matrix or an edge list."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..errors import InputError
from ..items import Items
from . import arrays, cells, columns, coordinates, delimited, edges, figures, limits, parquet, storage, strays
from .options import Reading, listed

SUFFIXES = (*delimited.SUFFIXES, *parquet.SUFFIXES, ".jsonl", ".ndjson", ".json")
ROWS = 1 << 13  # per batch


@dataclass(frozen=True)
class Table:
    """Rows that arrive in batches, and can be read once."""

    batches: Iterator[pl.DataFrame]
    suffix: str = ""
    named: bool = True  # False for text without a header
    sharded: bool = False
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()
    rows: int = 0  # an estimate, for text
    floats: set[str] = field(default_factory=set)  # add the columns that will be used only as numbers

    @property
    def is_text(self) -> bool:
        return self.suffix in delimited.SUFFIXES

    def peek(self) -> tuple[pl.DataFrame, Iterator[pl.DataFrame]]:
        """The first rows, and all the batches that have any."""
        filled = (_usably_named(batch) for batch in self.batches if len(batch))
        first = next(filled, None)
        if first is None:
            raise InputError("there are no items")
        return first.head(1000), chain([first], filled)


def open_files(paths: list[Path], reading: Reading, sharded: bool = False) -> Table:
    """One table from files of one format, which must have the same columns."""
    suffix = paths[0].suffix.lower()
    if suffix not in delimited.SUFFIXES:
        rows = limits.estimate_rows(paths) if suffix in (".jsonl", ".ndjson") else 0
        reading.refuse(f"a {suffix} file", "header")
        parts = parquet.batches(paths) if suffix in parquet.SUFFIXES else map(_json, paths)
        return Table(_alike(paths, parts), suffix, sharded=sharded, paths=tuple(paths), rows=rows)
    square = reading.kind in ("distance", "affinity")
    layouts = [delimited.examine(path, reading.header, square) for path in paths]
    titles = [title for title in layouts[0].titles if not title.startswith(("#", "%"))]
    notes = (f"skipped above the table: {listed(titles, 2)}",) if titles else ()
    rows = limits.estimate_rows(paths, layouts[0].lines_per_row)
    floats: set[str] = set()
    texts = (cells.batches(path, layout, floats) for path, layout in zip(paths, layouts, strict=True))
    return Table(_alike(paths, texts), suffix, layouts[0].header, sharded, notes, floats=floats, rows=rows)


def open_frame(source: Any) -> Table:
    """A pandas, Polars or Arrow table."""
    if isinstance(source, pl.LazyFrame):
        return Table(iter(source.collect_batches(chunk_size=ROWS)))
    table = _from_pandas(source) if hasattr(source, "iloc") else pl.DataFrame(source)
    return Table(table.iter_slices(ROWS))


def from_table(table: Table, reading: Reading) -> Items:
    sample, batches = table.peek()
    if ends := edges.end_columns(sample, reading, table.suffix, table.named):
        whole = pl.concat(batches, how="vertical_relaxed")
        if table.is_text:
            whole = cells.typed(whole, set(ends), reading.decimal)
        items = edges.from_edge_list(whole, ends, reading, table.named)
        return replace(items, notes=table.notes + items.notes)
    if (
        not table.named
        and reading.id_column is None
        and reading.ids is None
        and _starts_with_ids(sample, reading)
    ):
        reading = replace(reading, id_column=sample.columns[0])
        table = replace(table, notes=(*table.notes, "ids are from the first column"))
    names = coordinates.choose(sample, reading, table.named)
    others = sample.drop(names).columns
    if len(names) > 1 and reading.decimal != "comma" and figures.has_points(sample[names]):
        table.floats.update(names)
    d = len(names) if len(names) > 1 else coordinates.extract(sample.head(1), names, 0).shape[1]
    limits.check_size(table.rows, d)
    storage.check_disk(4 * table.rows * d)
    beside = []

    def rows() -> Iterator[np.ndarray]:
        start = 0
        for batch in batches:
            beside.append(batch[others])
            yield coordinates.extract(figures.settled(batch[names], reading.decimal), names, start)
            start += len(batch)

    array = storage.gather(rows(), table.sharded)
    rest = pl.concat(beside, how="vertical_relaxed") if others else pl.DataFrame()
    rest = pl.DataFrame(
        [c for c in rest if c.count() or (table.named and not c.name.startswith(columns.INDEX))]
    )
    if table.is_text:
        strays.refuse_totals(array, rest)
        if reading.kind in (None, "vectors") and reading.vector_column is None:
            strays.refuse_labels(array, names)
        kept = columns.id_column(rest, reading.id_column), reading.source_column, reading.name_column
        rest = cells.typed(rest, {*kept, "source", "name"}, reading.decimal)
    if not table.named and reading.id_column in rest.columns:
        rest, reading = rest.rename({str(reading.id_column): "id"}), replace(reading, id_column="id")
    notes = table.notes
    if reading.kind not in (None, "vectors"):
        if table.named and len(names) == len(array):
            array, rest = _by_headings(array, names, rest, reading)
    elif len(names) > 1 and reading.vector_column is None:
        notes += (f"the coordinates are the {len(names)} columns from {names[0]!r} to {names[-1]!r}",)
    items = arrays.from_array(array, reading, rest, *notes)
    if items.kind == "vectors" and table.suffix in parquet.SUFFIXES:
        return replace(items, shards=parquet.shards(list(table.paths), names))
    return items


def _usably_named(batch: pl.DataFrame) -> pl.DataFrame:
    changed = {name: columns.usable(name) for name in batch.columns if columns.usable(name) != name}
    return batch.rename(changed) if changed else batch


def _starts_with_ids(sample: pl.DataFrame, reading: Reading) -> bool:
    """Whether the first column of a table without a header names the rows."""
    first = sample.to_series()
    if sample.width < 2 or reading.vector_column is not None or coordinates.is_list(first):
        return False
    if 2 * figures.numbers(first).null_count() > len(first) or coordinates.is_list(sample.to_series(1)):
        return True
    if reading.kind not in (None, "vectors") or not first.str.contains(r"^\s*[0-9]+\s*$").all():
        return False
    fractions = sample.to_series(1).str.contains(r"[.,]").any() and sample.width > 2
    return coordinates.counts_rows(first) or (fractions and len(first) > 2 and first.n_unique() == len(first))


def _by_headings(
    matrix: np.ndarray, headings: list[str], rest: pl.DataFrame, reading: Reading
) -> tuple[np.ndarray, pl.DataFrame]:
    """A matrix with its columns in the order of its rows, and ids from whichever of the two has names."""
    for column in rest:
        if not column.dtype.is_nested() and set(rows := columns.text(column).to_list()) == set(headings):
            place = {name: i for i, name in enumerate(headings)}
            if rows != headings:
                matrix = storage.gather(
                    block[:, [place[row] for row in rows]] for block in storage.blocks(matrix)
                )
            return matrix, rest if columns.id_column(rest, reading.id_column) else rest.rename(
                {column.name: columns.INDEX}
            )
    if not rest.width and reading.id_column is None:
        rest = pl.DataFrame({columns.INDEX: headings})
    return matrix, rest


def _alike(paths: list[Path], parts: Iterator[Iterator[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    names = None
    for path, part in zip(paths, parts, strict=True):
        for batch in part:
            names = names or batch.columns
            if odd := set(names) ^ set(batch.columns):
                raise InputError(
                    f"{path.name} and the files before it differ in the columns {listed(sorted(odd))}"
                )
            yield batch if batch.columns == names else batch[names]


def _json(path: Path) -> Iterator[pl.DataFrame]:
    if not path.stat().st_size:
        return
    if path.suffix.lower() == ".json":
        limits.check_file(path, 10)
        yield pl.read_json(path, infer_schema_length=None)
        return
    try:
        with open(path, "rb") as file:
            yield from pl.scan_ndjson(file, infer_schema_length=None).collect_batches(chunk_size=ROWS)
    except pl.exceptions.PolarsError:
        _name_bad_line(path)
        raise


def _name_bad_line(path: Path) -> None:
    """Polars does not say where JSON Lines go wrong."""

    def refuse(word: str) -> None:
        raise ValueError(f"{word} is no finite number")

    with open(path, encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip() and not isinstance(json.loads(line, parse_constant=refuse), dict):
                    raise ValueError('expected an object, such as {"id": "a", "vector": [0.1, 0.2]}')
            except ValueError as error:
                raise InputError(
                    f"line {number} is malformed or cut off: {getattr(error, 'msg', error)}"
                ) from None


def _from_pandas(source: Any) -> pl.DataFrame:
    source = source.to_frame() if source.ndim == 1 else source
    names = [columns.usable(str(name)) for name in source.columns]
    if len(set(names)) < len(names):
        raise InputError("the table has columns of the same name")
    made = [_pandas_column(name, source.iloc[:, i]) for i, name in enumerate(names)]
    if columns.INDEX not in names:
        index = source.index.to_flat_index().map(str) if source.index.nlevels > 1 else source.index
        made.insert(0, _pandas_column(columns.INDEX, index.to_series()))
    return pl.DataFrame(made)


def _pandas_column(name: str, column: Any) -> pl.Series:
    import pyarrow as pa

    with suppress(pa.ArrowException, OverflowError, UnicodeError, pl.exceptions.PolarsError):
        values = pa.array(column, from_pandas=True)
        if not isinstance(values.type, pa.BaseExtensionType):
            return pl.Series(name, values)
    return columns.series(name, column.tolist())
