"""Arrays that are mapped from the database file, and stay out of the process's memory."""

import mmap
import sys
from pathlib import Path

import numpy as np


def mapped(path: Path, start: int, size: int) -> np.ndarray:
    """These bytes of a file, which must not change. `start` is at a page's start."""
    if sys.platform == "win32":  # a mapped file cannot be replaced there
        return np.fromfile(path, np.uint8, size, offset=start)
    with path.open("rb") as file:
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8, size, start)


def release(array: np.ndarray) -> None:
    """Let go of the pages that were read, if the array is mapped. The system's cache keeps them."""
    if (memory := _mapping(array)) is not None:
        memory.madvise(mmap.MADV_DONTNEED)


def is_mapped(array: np.ndarray) -> bool:
    return _mapping(array) is not None


def _mapping(array: np.ndarray) -> mmap.mmap | None:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner.obj if isinstance(owner, memoryview) and isinstance(owner.obj, mmap.mmap) else None
