"""A database as a folder of Parquet files, one for each table, which needs no LadybugDB to be read."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl

from ...core.errors import DatabaseError, InputError
from ..schema import KEYS, META, Table, decode_meta, schema_in
from ..state import State
from . import loading


def write(frames: Iterable[tuple[str, pl.DataFrame]], folder: Path) -> None:
    """Write tables, by name, to a new private folder."""
    check_folder(folder)
    draft = Path(tempfile.mkdtemp(prefix=".graphclust-", dir=folder.resolve().parent))
    try:
        for name, frame in frames:
            with (draft / f"{name}.parquet").open("wb") as file:
                frame.write_parquet(file)
        if folder.exists():
            folder.resolve().rmdir()
        os.replace(draft, folder.resolve())
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def check_folder(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists already; name a new or an empty folder")
    if not folder.resolve().parent.is_dir():
        raise InputError(f"{folder}: the folder {folder.parent} does not exist")


def read(folder: Path) -> State:
    def part(table: Table, names: Sequence[str]) -> pl.DataFrame:
        return pl.read_parquet(folder / f"{table.name}.parquet", columns=list(names), glob=False)

    try:
        meta = decode_meta(part(META, list(META.columns)), folder)
        _check_ends(meta, part)
        return loading.load(meta, part).read_all()
    except (OSError, pl.exceptions.PolarsError, KeyError, IndexError, TypeError, ValueError) as error:
        raise DatabaseError(f"{folder} is not a whole dump of a graphclust database: {error}") from error


def _check_ends(meta: dict, part: loading.Reader) -> None:
    """Tables of different dumps, or edited ones, must not pass for a database."""
    schema = schema_in(meta)
    keys = {name: part(schema[name], [schema[name].key]).to_series() for name in KEYS if name in schema}
    for table in schema.values():
        for end, kind in zip(("from", "to"), table.ends or (), strict=False):
            if not part(table, [end])[end].is_in(keys[kind].implode()).all():
                raise ValueError(f"{table.name} has an edge to a node that {kind} lacks")
    if not part(schema["IN_CLUSTER"], ["from"])["from"].sort().equals(keys["Item"].sort()):
        raise ValueError("IN_CLUSTER does not have one row for each item")
