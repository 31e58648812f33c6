"""Tables, from files or from memory, as batches of rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ...core.errors import InputError
from .. import columns, limits
from ..options import Reading, listed
from ..paths import PARQUET, TEXT, suffix
from . import json, layout, parquet, text

ROWS = 1 << 13  # per batch


@dataclass(frozen=True)
class Table:
    """Rows that arrive in batches, and can be read once."""

    batches: Iterator[pl.DataFrame]
    suffix: str = ""
    named: bool = True  # False for text without a header
    sharded: bool = False
    titles: tuple[str, ...] = ()  # the lines above a text table, comments included
    paths: tuple[Path, ...] = ()
    rows: int = 0  # an estimate, for text
    floats: set[str] = field(default_factory=set)  # add the columns that will be used only as numbers

    @property
    def is_text(self) -> bool:
        """Whether every cell arrives as text."""
        return self.suffix in TEXT

    def peek(self) -> tuple[pl.DataFrame, Iterator[pl.DataFrame]]:
        """The first rows, and all the batches that have any."""
        filled = (_plain(batch) for batch in self.batches if len(batch))
        first = next(filled, None)
        if first is None:
            raise InputError("there are no items")
        return first.head(1000), chain([first], filled)


def open_files(paths: list[Path], reading: Reading, sharded: bool = False) -> Table:
    """One table from files of one format, which must have the same columns."""
    kind = suffix(paths[0])
    if kind not in TEXT:
        rows = limits.estimate_rows(paths) if kind in (".jsonl", ".ndjson") else 0
        reading.refuse(f"a {kind} file", "header")
        parts = parquet.batches(paths) if kind in PARQUET else map(_json, paths)
        return Table(_alike(paths, parts), kind, sharded=sharded, paths=tuple(paths), rows=rows)
    layouts = [
        layout.examine(path, reading.header, reading.kind not in (None, "vectors"), reading.text_names())
        for path in paths
    ]
    rows = limits.estimate_rows(paths, layouts[0].lines_per_row)
    floats: set[str] = set()
    texts = (text.batches(path, found, floats) for path, found in zip(paths, layouts, strict=True))
    return Table(
        _alike(paths, texts), kind, layouts[0].header, sharded, layouts[0].titles, floats=floats, rows=rows
    )


def open_frame(source: Any) -> Table:
    """A pandas, Polars or Arrow table."""
    if isinstance(source, pl.LazyFrame):
        return Table(iter(source.collect_batches(chunk_size=ROWS)))
    if hasattr(source, "iloc"):
        return Table(from_pandas(source).iter_slices(ROWS))
    table = columns.from_arrow(source) if hasattr(source, "num_rows") else pl.DataFrame(source)
    return Table(table.iter_slices(ROWS))


def _plain(batch: pl.DataFrame) -> pl.DataFrame:
    changed = {name: columns.usable(name) for name in batch.columns if columns.usable(name) != name}
    extended = [name for name, dtype in batch.schema.items() if isinstance(dtype, pl.BaseExtension)]
    batch = batch.with_columns(batch[name].ext.storage() for name in extended) if extended else batch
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
    return iter([json.to_table(json.load(path))]) if suffix(path) == ".json" else json.lines(path, ROWS)


def from_pandas(source: Any) -> pl.DataFrame:
    """A pandas table or series, with its index as the first column."""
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
        if not getattr(values.type, "extension_name", "").startswith("pandas."):
            return columns.arrow_series(name, values)
    return columns.series(name, column.tolist())
