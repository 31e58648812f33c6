"""Dumping what is intact in a damaged database. All work is on a copy.

The seal's parity rebuilds most damage exactly. Where it cannot, each column is read twice, with the lost
blocks as they are and inverted: a value that reads the same both times does not depend on them. A child
process does that reading, since LadybugDB may crash on it.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import polars as pl

from ...core.errors import DatabaseError
from ...readers.options import listed
from ..schema import META, Patch, Table, decode_meta, revision_in, schema_in
from . import dump, snapshot, tables
from .engine import Engine
from .files import damage, log
from .files.seal import Seal, last_before
from .patch import replayed, with_vectors
from .store import Store

PATIENCE = 600  # seconds for one reading of a damaged file
_USERS = ("Meta", "Run", "Item", "Cluster", "IN_CLUSTER", "EDGE", "SAME", "DIFFERENT")


def salvage(path: Path, folder: Path) -> list[str]:
    """Write a dump, and return what it lacks."""
    dump.check_folder(folder)
    with tempfile.TemporaryDirectory(prefix=".graphclust-", dir=folder.resolve().parent) as scratch:
        copy, own_log = Path(shutil.copyfile(path, Path(scratch, "db"))), Path(f"{path.resolve()}.wal")
        if parts := _chain(copy):
            return _chain_dump(copy, parts, own_log, folder)
        seal, damaged = next(iter(damage.inspect(copy)), (None, []))
        if seal is not None and (lost := seal.repair(copy, damaged)):
            return _partial_dump(copy, {seal: lost}, folder)
        patches, missing = _logged(seal, own_log)
        if patches:
            token = log.token(own_log) or bytes(16)
            data = log.SIGNATURE + token + b"".join(map(log.encode, patches))
            Path(f"{copy}.wal").write_bytes(data)
        if seal is not None:
            seal.pointing(copy, *((token, len(data)) if patches else (bytes(16), 0)))
        store = Store(copy, read_only=True)
        with closing(store.file):
            dump.write(tables.all_tables(store.load()), folder)
    return missing


def _logged(seal: Seal | None, own_log: Path) -> tuple[list[Patch], list[str]]:
    """The intact commits in the log that belongs to a file, and what is missing."""
    token = log.token(own_log)
    if not (token if seal is None else seal.logged and own_log.is_file() and token in (None, seal.token)):
        return [], []
    patches, whole = log.read(own_log, None if seal is None else seal.logged)
    return patches, [] if whole else [f"the commands after the first {len(patches)} in {own_log}"]


def _chain(copy: Path) -> list[Seal]:
    """The parts of a chain whose footers can be found."""
    parts, end = list[Seal](), copy.stat().st_size
    lone = (last := Seal.of(copy)) is not None and not last.chained
    while end > 0 and not lone and (part := last_before(copy, end)) is not None:
        parts, end = [part, *parts], part.start
    return parts


def _chain_dump(copy: Path, parts: list[Seal], own_log: Path, folder: Path) -> list[str]:
    """From the snapshot, or else from the pages; with the commits up to the first that is lost."""
    losses = {part: part.repair(copy, part.damaged_blocks(copy)) for part in parts}
    intact = [part for part in parts if part.start and not losses[part]]
    kept = intact.pop(0) if intact and snapshot.is_at(copy, intact[0]) else None
    patches = [patch for part in intact for patch, _ in log.decode(part.read(copy))]
    starts = [revision_in(patch["Meta"][0]) for patch in patches]
    reached = [snapshot.revision(copy, [kept])] if kept else starts[:1]
    reached += [revision_in(patch["Meta"][1]) for patch in patches]
    gap = next((at for at, start in enumerate(starts) if start != reached[at]), None)
    patches, whole = patches[:gap], gap is None and parts[-1] in (kept, *intact)
    later, missing = _logged(parts[-1], own_log) if whole else ([], [])
    if not whole or (parts[-1].end < copy.stat().st_size and not later):
        missing.append(f"any commands after the first {len(patches)} since the file was last written whole")
    if kept is not None:
        dump.write(tables.all_tables(snapshot.Snapshot(copy, kept).state(patches + later)), folder)
        return missing
    if parts[0].start:
        raise DatabaseError("the damage is in the part that says where everything lies; nothing can be saved")
    behind = [part for part in parts if part.start == parts[0].end]
    if intact and not (behind and behind[0].end == intact[0].start):
        missing.append("perhaps the first commands since the file was last written whole")
    damaged = {part: losses[part] for part in (parts[0], *behind)}
    return _partial_dump(copy, damaged, folder, patches + later) + missing


def _partial_dump(
    copy: Path, losses: dict[Seal, list[int]], folder: Path, patches: Sequence[Patch] = ()
) -> list[str]:
    """`losses` has the lost blocks of the pages, and then those of a snapshot."""
    readings = []
    for turn in range(2):
        meta, found = _read_in_children(copy, copy.with_name(f"reading{turn}"))
        if meta and meta.get("unloaded") and meta["dim"] and len(losses) > 1 and ("Item", "seq") in found:
            order = found["Item", "seq"].arg_sort().arg_sort().to_numpy()
            vectors = snapshot.vectors_in(copy, list(losses)[1], len(order), meta["dim"])
            found["Item", "vector"] = pl.Series("vector", vectors[order])
        readings.append((meta, found))
        for seal, lost in losses.items():
            blocks = np.memmap(copy, np.uint8, offset=seal.start, shape=seal.size)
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
        if set(table.identity) <= set(frame.columns):
            frames[table.name] = _replayed(frame, table, patches)
        for name, rows in hit:
            ids = f" ({listed(frame['id'].filter(rows))})" if "id" in frame and name != "id" else ""
            missing.append(f"{table.name}.{name} in {rows.sum():,} rows{ids}")
    dump.write(frames.items(), folder)
    return [
        *missing,
        "the graphs and the hierarchy, so `restore` cannot read it; `add` can read Item.parquet",
    ]


def _replayed(frame: pl.DataFrame, table: Table, patches: Sequence[Patch]) -> pl.DataFrame:
    """A patch that changes only an item's name has no vector, so those are replayed apart."""
    rest = replayed(frame.drop("vector", strict=False), table, patches)
    if "vector" not in frame:
        return rest
    return rest.join(replayed(frame.select("seq", "vector"), table, with_vectors(patches)), "seq", "left")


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
