"""Dumping what is intact in a damaged database. All work is on a copy.

The seal's parity rebuilds most damage exactly. Where it cannot, each column is read twice, with the lost
blocks as they are and inverted: a value that reads the same both times does not depend on them. A child
process does that reading, since LadybugDB may crash on it.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import polars as pl

from ...core.errors import DatabaseError
from ...readers.options import listed
from ..schema import META, Table, decode_meta, schema_in
from . import dump, tables
from .engine import Engine
from .files import damage, log
from .files.seal import Seal
from .store import Store

PATIENCE = 600  # seconds for one reading of a damaged file
_USERS = ("Meta", "Run", "Item", "Cluster", "IN_CLUSTER", "EDGE", "SAME", "DIFFERENT")


def salvage(path: Path, folder: Path) -> list[str]:
    """Write a dump, and return what it lacks."""
    dump.check_folder(folder)
    with tempfile.TemporaryDirectory(prefix=".graphclust-", dir=folder.resolve().parent) as scratch:
        copy = Path(shutil.copyfile(path, Path(scratch, "db")))
        seal, damaged = damage.inspect(copy)
        if seal is not None and (lost := seal.repair(copy, damaged)):
            return _partial_dump(copy, seal, lost, folder)
        missing, own_log = [], Path(f"{path.resolve()}.wal")
        token = log.token(own_log)
        if token if seal is None else seal.logged and own_log.is_file() and token in (None, seal.token):
            patches, whole = log.read(own_log, None if seal is None else seal.logged)
            token = token or bytes(16)
            data = log.SIGNATURE + token + b"".join(map(log.encode, patches))
            Path(f"{copy}.wal").write_bytes(data)
            if seal is not None:
                seal.pointing(copy, token, len(data))
            missing += [] if whole else [f"the commands after the first {len(patches)} in {own_log}"]
        store = Store(copy, read_only=True)
        with closing(store.file):
            dump.write(tables.all_tables(store.load()), folder)
    return missing


def _partial_dump(copy: Path, seal: Seal, lost: list[int], folder: Path) -> list[str]:
    readings = []
    for turn in range(2):
        readings.append(_read_in_children(copy, copy.with_name(f"reading{turn}")))
        blocks = np.memmap(copy, np.uint8, shape=seal.size)
        for i in lost:
            blocks[i * seal.block : (i + 1) * seal.block] ^= 0xFF
        blocks.flush()
    if readings[0][0] is None or readings[0][0] != readings[1][0]:
        raise DatabaseError("the damage is in the part that says where everything lies; nothing can be saved")
    frames, missing = {}, []
    for table in map(schema_in(readings[0][0]).__getitem__, _USERS):
        columns, hit = [], []
        for name in table.columns:
            one, other = (found.get((table.name, name)) for _, found in readings)
            if one is None or other is None or len(one) != len(other):
                missing.append(f"{table.name}.{name}")
                continue
            intact = one.eq_missing(other)
            columns.append(one.to_frame().select(pl.when(intact).then(pl.first())).to_series())
            hit += [] if intact.all() else [(name, ~intact)]
        frames[table.name] = frame = pl.DataFrame(columns)
        for name, rows in hit:
            ids = f" ({listed(frame['id'].filter(rows))})" if "id" in frame and name != "id" else ""
            missing.append(f"{table.name}.{name} in {rows.sum():,} rows{ids}")
    dump.write(frames.items(), folder)
    return [
        *missing,
        "the graphs and the hierarchy, so `restore` cannot read it; `add` can read Item.parquet",
    ]


def _read_in_children(copy: Path, out: Path) -> tuple[dict | None, dict[tuple[str, str], pl.Series]]:
    """The Meta values, and each column that can be read. After a crash, a new child takes the next column."""
    out.mkdir()
    while not (out / "done").exists():
        before = len(list(out.iterdir()))
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([sys.executable, "-m", __name__, copy, out], capture_output=True, timeout=PATIENCE)
        if len(list(out.iterdir())) == before:
            return None, {}
    meta = decode_meta(pl.read_ipc((out / "meta").read_bytes()), "the file")
    files = {(table.name, name): out / f"{i}.arrow" for i, (table, name) in enumerate(_columns(meta))}
    return meta, {
        key: pl.read_ipc(file.read_bytes()).to_series() for key, file in files.items() if file.exists()
    }


def _columns(meta: dict) -> Iterator[tuple[Table, str]]:
    return (
        (table, name) for table in schema_in(meta).values() if table.name in _USERS for name in table.columns
    )


def _child(copy: Path, out: Path) -> None:
    engine = Engine(copy)
    rows = engine.read(META, list(META.columns))
    meta = decode_meta(rows, copy)
    rows.write_ipc(out / "meta")
    for i, (table, name) in enumerate(_columns(meta)):
        if not (tried := out / f"{i}.tried").exists():
            tried.touch()
            engine.read(table, [name], in_order=True).write_ipc(out / "draft")
            (out / "draft").rename(out / f"{i}.arrow")
    (out / "done").touch()


if __name__ == "__main__":
    _child(*map(Path, sys.argv[1:]))
