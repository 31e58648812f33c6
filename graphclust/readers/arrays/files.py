"""Files that hold arrays, alone or as a folder of shards."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Items, Shard
from .. import limits
from ..options import Reading
from ..paths import ARCHIVES, RAW, suffix
from . import archives, checks, storage

SHARD_ROWS = 100_000


def from_file(path: Path, reading: Reading) -> Items:
    """The items in one file."""
    array, table, reading = _load(path, reading)
    items = checks.from_array(array, reading, table)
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
            checks.checked_shape(array.shape, array.dtype, replace(said, kind="vectors"))
            tables.append(table)
            counts[path] = array.shape[0]
            yield from storage.blocks(array)

    vectors = storage.gather(rows(), mapped=True)
    if len({tuple(sorted(table.columns)) for table in tables}) > 1:
        raise InputError("the files do not all have the same ids and other arrays")
    table = pl.concat(tables, how="diagonal_relaxed")
    items = checks.from_array(vectors, replace(reading, kind="vectors"), table)
    return replace(items, shards=_shards(paths, list(counts.values()), reading))


def load_npy(path: Path) -> np.ndarray:
    """The file's array, mapped."""
    with open(path, "rb") as file:
        shape, dtype = archives.npy_header(file)
        missing = file.tell() + math.prod(shape) * dtype.itemsize - path.stat().st_size
    if missing > 0:
        raise InputError(f"the file is cut off: an array of shape {shape} needs {missing / 1e6:,.3f} MB more")
    return np.load(path, mmap_mode="r")


def _shards(paths: list[Path], counts: list[int], reading: Reading) -> tuple[Shard, ...]:
    if suffix(paths[0]) not in RAW:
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


def _load(path: Path, reading: Reading) -> tuple[Any, pl.DataFrame, Reading]:
    if suffix(path) in ARCHIVES:
        reading.refuse(f"a {suffix(path)} file", "header", "decimal")
        array, table, reading = archives.load(path, reading)
    else:
        reading.refuse(f"a {suffix(path)} file", "vector_column", "header", "decimal")
        loader = {".npy": load_npy, ".mtx": _matrix_market}.get(suffix(path))
        array, table = (loader(path), pl.DataFrame()) if loader else _raw(path, reading)
    return array.reshape(checks.squeezed(array.shape)) if array.ndim > 2 else array, table, reading


def _raw(path: Path, reading: Reading) -> tuple[np.ndarray, pl.DataFrame]:
    """float32 rows. In .fvecs an int32 before each row gives its length, and in .fbin two give the shape."""
    size, dim, start, counted = path.stat().st_size, reading.dim, 0, suffix(path) == ".fvecs"
    if size < 4:
        raise InputError("there are no items")
    head = np.fromfile(path, np.uint8, 1 << 16).tobytes()
    if counts := re.match(rb"(\d+) (\d+)\n", head):
        return _word2vec(path, int(counts[1]), int(counts[2]), counts.end())
    first, second = (int.from_bytes(head[at : at + 4], "little") for at in (0, 4))
    if counted:
        dim = first
    elif suffix(path) == ".fbin" or size == 8 + 4 * first * second > 8:
        if size != 8 + 4 * first * second:
            raise InputError(
                f"the file is cut off, or is not the {first:,} × {second:,} float32 that it declares"
            )
        dim, start = second, 8
    elif other := _other_float_type(head):
        raise InputError(
            f"a .bin file must hold float32, and these bytes look like {other}; convert it with "
            f"np.save('vectors.npy', np.fromfile(path, '{other}').reshape(-1, {dim or 'DIM'}))"
        )
    elif dim is None and reading.kind in (None, "vectors"):
        raise InputError("a .bin file is raw float32 rows; give their length with --dim (dim= in Python)")
    dim = 1 if dim is None else dim  # a matrix without --dim is condensed
    if dim < 1 or (size - start) % (4 * (dim + counted)):
        raise InputError(
            f"{size:,} bytes are not whole rows of {dim} float32: it is cut off, or of another dimension"
        )
    rows = np.memmap(path, "<f4", "r", start, ((size - start) // 4 // (dim + counted), dim + counted))
    if not counted:
        return rows, pl.DataFrame()
    limits.check_size(len(rows), dim)
    if len(ragged := np.flatnonzero(rows[:, 0].view("<i4") != dim)):
        raise InputError(f"ragged rows: row {ragged[0]} does not have the {dim} numbers of the first")
    return rows[:, 1:], pl.DataFrame()


def _other_float_type(head: bytes) -> str | None:
    """float64 or float16, if the bytes are evidently that. A float's last byte holds its exponent."""
    data = np.frombuffer(head, np.uint8, len(head) // 8 * 8).reshape(-1, 8)
    data = data[data[:, 7] & 0x7F != 0]
    if len(data) < 8:
        return None
    second, fourth, eighth = (data[:, [1, 3, 7]] & 0x7F).T
    low, high = np.percentile(eighth, [2, 98])
    if high - low > 48:
        return None
    second = second[data[:, 0] != 0]  # an exponent in float16, and else only digits
    if len(second) >= 8 and ((second >= low - 2) & (second <= high + 2)).mean() > 0.8:
        return "float16"
    # In float64 the first four bytes are only digits. As float32 they are beyond 1e±15, or always zero.
    extreme = (fourth != 0) & (abs(fourth.astype(int) - 64) > 25)
    ordinary = 62 <= low <= high <= 65
    return "float64" if ordinary and (extreme.mean() > 0.2 or not data[:, :4].any()) else None


def _word2vec(path: Path, n: int, dim: int, start: int) -> tuple[np.ndarray, pl.DataFrame]:
    """word2vec's binary format: after a line of counts, each word, a space and its float32 vector."""
    limits.check_size(n, dim)
    limits.check_file(path, 3)
    entries = re.compile(rb"\n?([^ ]+) (.{%d})" % (4 * dim), re.S).findall(path.read_bytes(), start)
    if len(entries) != n:
        raise InputError(
            f"the file is cut off or malformed: it declares {n:,} words, and holds {len(entries):,}"
        )
    vectors = np.frombuffer(b"".join(vector for _, vector in entries), "<f4").reshape(n, dim)
    return vectors, pl.DataFrame({"id": [word.decode() for word, _ in entries]})


def _matrix_market(path: Path) -> Any:
    from scipy.io import mminfo, mmread

    n, d, entries, *_ = mminfo(path)
    limits.check_size(n)
    limits.check_memory(48 * entries, f"a {n:,} × {d:,} matrix of {entries:,} entries")
    return mmread(path, spmatrix=False)
