"""Rows of any numeric type as one float32 array, mapped from a temporary file when it is large."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from ...core.errors import InputError
from ..limits import check_size

IN_MEMORY = 1 << 27  # bytes of converted rows above which they go to a file
BLOCK = 1 << 22  # numbers handled at a time


def blocks(rows: Any) -> Iterator[np.ndarray]:
    """A dense or sparse 2-D array, a few dense rows at a time."""
    step = max(BLOCK // max(rows.shape[1], 1), 1)
    for start in range(0, rows.shape[0], step):
        block = rows[start : start + step]
        yield block if isinstance(block, np.ndarray) else block.toarray()


def as_float32(rows: Any) -> np.ndarray:
    """`rows` itself where it is float32 in C order already."""
    if isinstance(rows, np.ndarray) and rows.dtype == np.float32 and rows.flags.c_contiguous:
        return rows
    check_disk(4 * rows.shape[0] * rows.shape[1])
    return gather(blocks(rows))


def check_disk(size: int) -> None:
    """Refuse this many bytes of rows if they need a temporary file and the disk lacks the room."""
    folder = tempfile.gettempdir()
    if size > IN_MEMORY and size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"the numbers need {size / 1e9:,.1f} GB as float32, and {folder} has {free / 1e9:,.1f} GB free; "
            "set TMPDIR to a larger disk"
        )


def gather(parts: Iterable[np.ndarray], mapped: bool = False) -> np.ndarray:
    """The parts' rows as one array. It is a np.memmap if it is large, or if `mapped`."""
    # Pages cost nothing until they are written, and each part's memory can serve the next.
    held, size, d, converted = np.empty(IN_MEMORY // 4, np.float32), 0, 0, _converted(parts)
    for part in converted:
        d = part.shape[1]
        if mapped or size + part.size > len(held):
            return _spill(chain([held[:size].reshape(-1, d), part], converted))
        held[size : size + part.size] = part.ravel()
        size += part.size
    if not size:
        raise InputError("there are no items")
    held.resize((size // d, d), refcheck=False)
    return held


def _converted(parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    n = d = 0
    for part in parts:
        if not len(part):
            continue
        if n and part.shape[1] != d:
            raise InputError(f"ragged rows: row {n} has {part.shape[1]} numbers, and those before it {d}")
        n, d = n + len(part), part.shape[1]
        with np.errstate(over="ignore"):
            part = np.ascontiguousarray(part, np.float32)
        yield part
    check_size(n, d)


def _spill(parts: Iterator[np.ndarray]) -> np.ndarray:
    descriptor, path = tempfile.mkstemp(".npy", "graphclust-")
    try:
        with open(descriptor, "wb") as file:
            n = 0
            for part in parts:
                n += len(part)
                file.seek(0)  # NumPy pads the header, so that the number of rows can grow in place
                header = {"descr": part.dtype.str, "fortran_order": False, "shape": (n, part.shape[1])}
                np.lib.format.write_array_header_1_0(file, header)
                file.seek(0, os.SEEK_END)
                file.write(part.data)
        array = np.load(path, mmap_mode="r")
    except BaseException:
        os.unlink(path)
        raise
    weakref.finalize(array.base, _remove, path, os.getpid())  # the mapping outlives every view of it
    return array


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # a forked child shares the file
        with suppress(OSError):
            os.unlink(path)
