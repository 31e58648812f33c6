"""Tables, from files or from memory, as batches of rows."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ..core.errors import InputError
from . import cells, columns, delimited, limits, parquet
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


def _usably_named(batch: pl.DataFrame) -> pl.DataFrame:
    changed = {name: columns.usable(name) for name in batch.columns if columns.usable(name) != name}
    return batch.rename(changed) if changed else batch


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
