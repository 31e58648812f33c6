"""Files that hold arrays: .npy, .npz, .fvecs, raw .bin and Matrix Market."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Items, Shard
from . import arrays, columns, limits, storage
from .options import Reading, listed, pick

MAPPED = (".npy", ".fvecs", ".bin")
SUFFIXES = (*MAPPED, ".npz", ".mtx")
SHARD_ROWS = 100_000
KEYS = {"x": "vectors", "distance": "distance", "affinity": "affinity"}
TRUTH = "y"


def from_file(path: Path, reading: Reading) -> Items:
    array, table, reading = _load(path, reading)
    items = arrays.from_array(array, reading, table)
    return replace(items, shards=_shards([path], [len(items)], reading)) if items.kind == "vectors" else items


def from_shards(paths: list[Path], reading: Reading) -> Items:
    """The rows of several files. A file that holds one 1-D vector is an item with the file's name."""
    tables, counts = [], dict.fromkeys(paths, 0)

    def rows() -> Iterator[np.ndarray]:
        for path in paths:
            array, table, said = _load(path, reading)
            if array.ndim == 1:
                array, table = array[None], pl.DataFrame({"id": [path.stem]})
            if array.shape[:1] == (0,):
                continue
            if said.kind not in (None, "vectors"):
                raise InputError(f"only vectors can be read from a folder; {path.name} holds a matrix")
            arrays.check_shape(array.shape, array.dtype, replace(said, kind="vectors"))
            tables.append(table)
            counts[path] = array.shape[0]
            yield from storage.blocks(array)

    vectors = storage.gather(rows(), mapped=True)
    if len({tuple(sorted(table.columns)) for table in tables}) > 1:
        raise InputError("the files do not all have the same ids and other arrays")
    table = pl.concat(tables, how="diagonal_relaxed")
    items = arrays.from_array(vectors, replace(reading, kind="vectors"), table)
    return replace(items, shards=_shards(paths, list(counts.values()), reading))


def load_npy(path: Path) -> np.ndarray:
    """The file's array, mapped."""
    with open(path, "rb") as file:
        shape, dtype = _header(file)
        missing = file.tell() + math.prod(shape) * dtype.itemsize - path.stat().st_size
    if missing > 0:
        raise InputError(f"the file is cut off: an array of shape {shape} needs {missing / 1e6:,.3f} MB more")
    return np.load(path, mmap_mode="r")


class Archive:
    """An .npz, whose arrays' shapes are known before any is unpacked."""

    def __init__(self, path: Path) -> None:
        import zipfile

        try:
            self.zip = zipfile.ZipFile(path)
        except zipfile.BadZipFile:
            raise InputError("the file is cut off, or is no .npz archive") from None
        self.keys = [name.removesuffix(".npy") for name in self.zip.namelist() if name.endswith(".npy")]

    def header(self, key: str) -> tuple[tuple[int, ...], np.dtype]:
        with self.zip.open(f"{key}.npy") as file:
            return _header(file)

    def load(self, key: str) -> np.ndarray:
        shape, dtype = self.header(key)
        limits.check_memory(math.prod(shape) * dtype.itemsize, f"unpacking {key!r} of shape {shape}")
        with self.zip.open(f"{key}.npy") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
        return np.char.decode(array, "utf-8") if dtype.kind == "S" else array


def _shards(paths: list[Path], counts: list[int], reading: Reading) -> tuple[Shard, ...]:
    if paths[0].suffix.lower() not in MAPPED:
        return ()
    shards, start = [], 0
    for path, count in zip(paths, counts, strict=True):
        for a in range(0, count, SHARD_ROWS):
            b = min(a + SHARD_ROWS, count)
            shards.append((start + a, start + b, partial(_read_rows, path.absolute(), reading.dim, a, b)))
        start += count
    return tuple(shards)


def _read_rows(path: Path, dim: int | None, start: int, stop: int) -> np.ndarray:
    rows = np.atleast_2d(_load(path, Reading(dim=dim))[0])
    return np.array(rows[start:stop], np.float32, order="C")


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    if file.read(6) != np.lib.format.MAGIC_PREFIX:
        raise InputError("the file is empty or is no NumPy array; pickled data is never loaded")
    file.seek(0)
    first = np.lib.format.read_magic(file) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise InputError(
            "it holds a pickled array (ragged rows or Python objects), which could run code and is "
            "never loaded; save numbers with astype('float32') and text with astype(str)"
        )
    return shape, dtype


def _load(path: Path, reading: Reading) -> tuple[Any, pl.DataFrame, Reading]:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        return _npz(path, reading)
    reading.refuse(f"a {suffix} file", "vector_column", "header", "decimal")
    if suffix == ".npy":
        array = load_npy(path)
    else:
        array = _matrix_market(path) if suffix == ".mtx" else _raw(path, reading.dim)
    return array, pl.DataFrame(), reading


def _npz(path: Path, reading: Reading) -> tuple[Any, pl.DataFrame, Reading]:
    archive = Archive(path)
    with archive.zip:
        if {"format", "shape", "data"} <= set(archive.keys):
            import scipy.sparse as sp

            limits.check_memory(3 * sum(entry.file_size for entry in archive.zip.infolist()), "unpacking it")
            return sp.load_npz(path), pl.DataFrame(), reading
        headers = {key: archive.header(key) for key in archive.keys if key != TRUTH}
        usual = sorted(KEYS, key=lambda key: KEYS[key] != reading.kind)
        key = pick(headers, None if reading.vector_column is None else str(reading.vector_column), usual)
        if key is None:
            found = [key for key, (shape, _) in headers.items() if len(shape) == 2] or list(headers)
            if len(found) != 1:
                raise InputError(
                    f"no key is x, distance or affinity; --vector-column chooses among {listed(found)}"
                )
            key = found[0]
        reading = replace(reading, kind=reading.kind or KEYS.get(key))
        if key in ("distance", "affinity") and reading.kind not in (
            key,
            "graph" if key == "affinity" else key,
        ):
            raise InputError(f"--kind is {reading.kind}, but the file holds the key {key!r}")
        arrays.check_shape(*headers[key], reading)
        beside = [
            columns.series(other, archive.load(other))
            for other, (shape, _) in headers.items()
            if other not in (key, *KEYS)
            and shape[:1] == headers[key][0][:1]
            and shape[1:] <= (16,)
            and len(shape) < 3
        ]
        table = pl.DataFrame(beside)
        if (ids := pick(headers, None, columns.ID_NAMES)) and ids not in table.columns:
            raise InputError(f"{ids!r} has shape {headers[ids][0]}, but there are {headers[key][0][0]} items")
        return archive.load(key), table, reading


def _raw(path: Path, dim: int | None) -> np.ndarray:
    """float32 rows. In .fvecs, an int32 before each row gives its length."""
    size, counted = path.stat().st_size, path.suffix.lower() == ".fvecs"
    if size < 4:
        raise InputError("there are no items")
    if counted:
        dim = int(np.fromfile(path, "<i4", 1)[0])
    elif dim is None:
        raise InputError("a .bin file is raw float32 rows; give their length with --dim (dim= in Python)")
    if dim < 1 or size % (4 * (dim + counted)):
        raise InputError(
            f"{size:,} bytes are not whole rows of {dim} float32: it is cut off, or of another dimension"
        )
    rows = np.memmap(path, "<f4", "r", shape=(size // 4 // (dim + counted), dim + counted))
    if not counted:
        return rows
    limits.check_size(len(rows), dim)
    if len(other := np.flatnonzero(rows[:, 0].view("<i4") != dim)):
        raise InputError(f"ragged rows: row {other[0]} does not have the {dim} numbers of the first")
    return rows[:, 1:]


def _matrix_market(path: Path) -> Any:
    from scipy.io import mminfo, mmread

    n, d, entries, *_ = mminfo(path)
    limits.check_size(n)
    limits.check_memory(48 * entries, f"a {n:,} × {d:,} matrix of {entries:,} entries")
    return mmread(path, spmatrix=False)
