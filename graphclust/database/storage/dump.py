"""A database as a folder of Parquet files, one for each table, which needs no LadybugDB to be read."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...core.errors import DatabaseError, InputError
from ..schema import META, Table, decode_meta
from ..state import State
from . import loading, tables


def write(state: State, folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists already; name a new or an empty folder")
    if not folder.resolve().parent.is_dir():
        raise InputError(f"{folder}: the folder {folder.parent} does not exist")
    draft = Path(tempfile.mkdtemp(prefix=".graphclust-", dir=folder.resolve().parent))
    try:
        for name in tables.schema_of(state):
            with (draft / f"{name}.parquet").open("wb") as file:
                tables.table(state, name).write_parquet(file)
        if folder.exists():
            folder.resolve().rmdir()
        os.replace(draft, folder.resolve())
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def read(folder: Path) -> State:
    def part(table: Table, names: Sequence[str]) -> pl.DataFrame:
        return pl.read_parquet(folder / f"{table.name}.parquet", columns=list(names), glob=False)

    try:
        meta = decode_meta(part(META, list(META.columns)), folder)
        _check_ends(meta, part)
        return loading.load(meta, part)
    except (OSError, pl.exceptions.PolarsError, KeyError, IndexError, TypeError, ValueError) as error:
        raise DatabaseError(f"{folder} is not a whole dump of a graphclust database: {error}") from error


def _check_ends(meta: dict, part: loading.Reader) -> None:
    """Tables of different dumps, or edited ones, must not pass for a database."""
    schema = tables.schema_in(meta)
    keys = {name: part(schema[name], [schema[name].key]).to_series() for name in ("Item", "Cluster")}
    for table in schema.values():
        for end, kind in zip(("from", "to"), table.ends or (), strict=False):
            if not part(table, [end])[end].is_in(keys[kind].implode()).all():
                raise ValueError(f"{table.name} has an edge to a node that {kind} lacks")
    if not part(schema["IN_CLUSTER"], ["from"])["from"].sort().equals(keys["Item"].sort()):
        raise ValueError("IN_CLUSTER does not have one row for each item")
