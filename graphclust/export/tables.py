"""A clustering as a table, and tables as CSV, TSV or Parquet."""

import io
import json
import sys
from collections.abc import Collection, Iterable
from pathlib import Path

import polars as pl

from .._utils.escapes import to_cell
from ..core.clustering import Clustering
from ..core.items import Items
from .centrality import centrality
from .targets import TABLES, Target, atomic, check_target

RENAMED = "user_"  # goes before a column's name where that is taken


def labels_table(clustering: Clustering) -> pl.DataFrame:
    """id, cluster and confidence; then name and representative where there are any."""
    ids, labels = clustering.items.ids, pl.Series(clustering.labels)
    table = {"id": ids, "cluster": labels, "confidence": pl.Series(clustering.confidence).round(4)}
    if clustering.names:
        table["name"] = labels.replace_strict(clustering.names, default=None, return_dtype=pl.String)
    if clustering.representatives is not None:
        table["representative"] = ids.gather(clustering.representatives)
    return pl.DataFrame(table)


def full_table(
    clustering: Clustering, more: Iterable[pl.Series], reserved: Collection[str] = ()
) -> pl.DataFrame:
    """The labels table, a network's centrality, `more` as `beside` adds it, and the levels, finest first."""
    levels = {f"level_{level}": labels for level, labels in enumerate(clustering.levels)}
    table = beside(labels_table(clustering).with_columns(*centrality(clustering), **levels), more, reserved)
    return table.select(pl.exclude(list(levels)), *levels)


def user_columns(items: Items, named: bool) -> list[pl.Series]:
    """What came with the items, except the vectors. `named` says that clusters have names."""
    own = [] if items.columns is None else items.columns.get_columns()
    if items.sources is not None and items.sources.count() and not any(map(items.sources.equals, own)):
        own.insert(0, items.sources.alias("source"))
    if items.names is not None and items.names.count() and not any(map(items.names.equals, own)):
        own.insert(0, items.names.alias("tag" if named else "name"))
    return own


def beside(table: pl.DataFrame, more: Iterable[pl.Series], reserved: Collection[str] = ()) -> pl.DataFrame:
    """`table` with more columns, renamed where their names are taken or, in any case, `reserved`."""
    more = list(more)
    wanted, made = {column.name for column in more}, {column.name: column for column in table}
    for column in more:
        name = column.name
        while name in made or name.lower() in reserved or (name != column.name and name in wanted):
            name = RENAMED + name
        made[name] = column
    return pl.DataFrame(made)


def flat(column: pl.Series) -> pl.Series:
    """Numbers and booleans as they are, and anything else as text: lists and records as JSON."""
    if column.dtype.is_integer() or column.dtype.is_float() or column.dtype in (pl.Boolean, pl.String):
        return column
    if isinstance(column.dtype, pl.BaseExtension):
        return flat(column.ext.storage())
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if isinstance(column.dtype, pl.Duration):
        return column.dt.to_string("iso")
    if not column.dtype.is_nested():
        return column.cast(pl.String)
    value = pl.col("v")
    encoded = pl.struct(value).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    if "Binary" in str(column.dtype):  # which Polars cannot write as JSON
        encoded = value.map_batches(
            lambda rows: pl.Series([json.dumps(row, default=bytes.hex) for row in rows.to_list()]), pl.String
        )
    return (
        column.to_frame("v").select(pl.when(value.is_not_null()).then(encoded)).to_series().alias(column.name)
    )


def write_table(table: pl.DataFrame, path: Target | None) -> None:
    """Write by suffix, or CSV to stdout for None. Text that a spreadsheet would run is kept as text."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        sys.stdout.write(_cells(table).write_csv())
        return
    check_target(path, suffixes=TABLES)
    suffix = Path(path).suffix.lower()
    with atomic(path) as temporary:
        if suffix == ".parquet":
            table.write_parquet(temporary)
        else:
            _cells(table).write_csv(temporary, separator="\t" if suffix == ".tsv" else ",")


def _cells(table: pl.DataFrame) -> pl.DataFrame:
    def guarded(column: pl.Series) -> pl.Series:
        return pl.select(to_cell(pl.lit(column))).to_series() if column.dtype == pl.String else column

    names = guarded(pl.Series(table.columns, dtype=pl.String))
    return pl.DataFrame({name: guarded(flat(column)) for name, column in zip(names, table, strict=True)})
