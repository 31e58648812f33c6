"""Files of named arrays: .npz, safetensors and HDF5."""

import math
import posixpath
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.extras import require
from .. import columns, limits, paths
from ..options import Reading, listed, natural, pick
from . import checks

KINDS = {"x": "vectors", "distance": "distance", "affinity": "affinity"}  # by key
TRUTH = "y"
Header = tuple[tuple[int, ...], np.dtype]


@dataclass(frozen=True)
class Archive:
    """Arrays by key, whose shapes and types are known before any is unpacked."""

    keys: list[str]
    header: Callable[[str], Header]
    unpack: Callable[[str], np.ndarray]

    def load(self, key: str) -> np.ndarray:
        """One array, if it fits in memory."""
        shape, dtype = self.header(key)
        limits.check_memory(math.prod(shape) * dtype.itemsize, f"unpacking {key!r} of shape {shape}")
        array = self.unpack(key)
        return np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array


def opened(path: Path) -> AbstractContextManager[Archive]:
    """The archive in a file of any of the formats."""
    return {".npz": _npz, ".safetensors": _safetensors}.get(paths.suffix(path), _hdf5)(path)


def load(path: Path, reading: Reading) -> tuple[Any, pl.DataFrame, Reading]:
    """The main array, other per-item arrays as columns, and `reading` with the kind that the key implies."""
    with opened(path) as archive:
        if paths.suffix(path) == ".npz" and {"format", "shape", "data"} <= set(archive.keys):
            import scipy.sparse as sp

            limits.check_memory(32 * math.prod(archive.header("data")[0]), "unpacking it")
            return sp.load_npz(path), pl.DataFrame(), reading
        headers = {key: archive.header(key) for key in archive.keys if key != TRUTH}
        if reading.vector_column is None and _one_vector_a_key(headers):
            keys = sorted(archive.keys, key=natural)
            return np.stack([archive.load(key).ravel() for key in keys]), pl.DataFrame({"id": keys}), reading
        key = _main_key(headers, reading)
        reading = replace(reading, kind=reading.kind or KINDS.get(key))
        if (
            key in ("distance", "affinity")
            and reading.kind != key
            and (key, reading.kind) != ("affinity", "graph")
        ):
            raise InputError(f"--kind is {reading.kind}, but the file holds the key {key!r}")
        n, _ = checks.checked_shape(*headers[key], reading)
        table = pl.DataFrame(
            [
                columns.series(other, archive.load(other))
                for other, (shape, _) in headers.items()
                if other not in (key, *KINDS) and shape[:1] == (n,) and shape[1:] <= (16,) and len(shape) < 3
            ]
        )
        if (ids := pick(headers, None, columns.ID_NAMES)) and ids not in table.columns:
            raise InputError(f"{ids!r} has shape {headers[ids][0]}, but there are {n} items")
        return archive.load(key), table, reading


def _one_vector_a_key(headers: dict[str, Header]) -> bool:
    if len(headers) < 5 or len(set(headers.values())) > 1:
        return False
    shape, dtype = next(iter(headers.values()))
    return dtype.kind == "f" and shape[:-1] in ((), (1,)) and math.prod(shape) > 1


def _main_key(headers: dict[str, Header], reading: Reading) -> str:
    usual = sorted(KINDS, key=lambda key: KINDS[key] != reading.kind)
    if key := pick(headers, None if reading.vector_column is None else str(reading.vector_column), usual):
        return key
    numeric = [key for key, (shape, dtype) in headers.items() if shape and dtype.kind in "biuf"]
    found = [key for key in numeric if len(headers[key][0]) > 1] or [
        key for key in numeric if not columns.is_id_name(key)
    ]
    found = list(filter(columns.is_vector_name, numeric)) or found
    if len(found) != 1:
        raise InputError(
            f"no key is x, distance or affinity; --vector-column chooses among {listed(found or headers)}"
        )
    return found[0]


def npy_header(file: IO[bytes]) -> Header:
    """The shape and type of a .npy, which must not be a pickle."""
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


@contextmanager
def _npz(path: Path) -> Iterator[Archive]:
    def header(key: str) -> Header:
        with file.open(f"{key}.npy") as entry:
            return npy_header(entry)

    def unpack(key: str) -> np.ndarray:
        with file.open(f"{key}.npy") as entry:
            return np.lib.format.read_array(entry, allow_pickle=False)

    if not zipfile.is_zipfile(path):
        raise InputError("the file is cut off, or is no .npz archive")
    with zipfile.ZipFile(path) as file:
        yield Archive([name[:-4] for name in file.namelist() if name.endswith(".npy")], header, unpack)


@contextmanager
def _safetensors(path: Path) -> Iterator[Archive]:
    import safetensors

    def header(key: str) -> Header:
        tensor = file.get_slice(key)
        return tuple(tensor.get_shape()), np.dtype("f4" if "F" in tensor.get_dtype() else "i4")

    def unpack(key: str) -> np.ndarray:
        dtype = file.get_slice(key).get_dtype()
        if dtype.startswith(("F8", "F6", "F4")):
            raise InputError(f"{key!r} is of the type {dtype}; save it with 16 bits or more")
        if dtype != "BF16":
            return file.get_tensor(key)
        if not raw:
            raw.update(safetensors.deserialize(path.read_bytes()))
        upper_halves = np.frombuffer(raw[key]["data"], "<u2")  # NumPy has no bfloat16
        return (upper_halves.astype(np.uint32) << 16).view(np.float32).reshape(raw[key]["shape"])

    raw: dict[str, Any] = {}
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield Archive(list(file.keys()), header, unpack)
    except safetensors.SafetensorError as error:
        raise InputError(f"the file is malformed or cut off: {error}") from None


@contextmanager
def _hdf5(path: Path) -> Iterator[Archive]:
    """A key is a dataset's path, less the groups that all datasets are in."""
    h5py = require("h5py", "hdf5", "reading HDF5")

    def unpack(key: str) -> np.ndarray:
        dataset = datasets[key]
        if dataset.external or dataset.is_virtual:
            raise InputError(f"{key!r} is stored in other files, which are never opened")
        return dataset.asstr("utf-8")[()] if h5py.check_string_dtype(dataset.dtype) else dataset[()]

    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        names = [name for name in names if isinstance(file[name], h5py.Dataset)]
        start = len(
            posixpath.commonpath([f"/{posixpath.dirname(name)}" for name in names] or ["/"]).rstrip("/")
        )
        datasets = {name[start:]: file[name] for name in names}
        yield Archive(list(datasets), lambda key: (datasets[key].shape or (), datasets[key].dtype), unpack)
