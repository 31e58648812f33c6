"""Which reader a file, a folder or an object goes to."""

import csv
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl

from ..core.errors import GraphclustError, InputError
from ..core.items import Items
from . import arrays, binary, columns, contents, graphs, tables
from .options import Reading, listed, natural

GRAPH_SUFFIXES = (".graphml", ".gexf", ".gml")
SUFFIXES = (*binary.SUFFIXES, *tables.SUFFIXES, *GRAPH_SUFFIXES)


def read(source: Any, kind: str | None = None, **options: Any) -> Items:
    """Checked items from a path, an array, a tensor, a table or a graph. `Reading` lists the options."""
    reading = Reading(kind, **options)
    if isinstance(source, Items):
        return source
    if isinstance(source, str | os.PathLike):
        with opened(source) as path:
            return _from_folder(path, reading) if path.is_dir() else _from_file(path, reading)
    if is_a(source, "networkx", "Graph"):
        return graphs.from_networkx(source, reading)
    if is_a(source, "igraph", "Graph"):
        return graphs.from_igraph(source, reading)
    if is_table(source):
        return contents.from_table(tables.open_frame(source), reading)
    reading.refuse("an array", "vector_column", "header", "decimal")
    if isinstance(source, dict):  # id → vector
        reading = reading if reading.ids is not None else replace(reading, ids=columns.series("id", source))
        source = list(source.values())
    return arrays.from_array(as_array(source), reading)


@contextmanager
def opened(source: str | os.PathLike[str]) -> Iterator[Path]:
    """The path, for a block whose errors, its parsers' too, become an InputError that names the file."""
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if not path.is_dir() and path.suffix.lower() not in SUFFIXES:
        pickled = "a pickle could run code and is never loaded; " * (
            path.suffix in (".pkl", ".pickle", ".pt")
        )
        raise InputError(f"{path}: {pickled}the suffix must be one of {' '.join(SUFFIXES)}")
    try:
        yield path
    except GraphclustError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it in that encoding") from None
    except (
        ValueError,
        EOFError,
        OSError,
        BadZipFile,
        zlib.error,
        csv.Error,
        pl.exceptions.PolarsError,
    ) as error:
        raise InputError(
            f"{path}: the file is malformed or cut off: {str(error).splitlines()[0][:300]}"
        ) from error


def is_a(source: Any, module: str, *names: str) -> bool:
    """isinstance, without importing a library that the user has not."""
    return module in sys.modules and isinstance(
        source, tuple(getattr(sys.modules[module], name) for name in names)
    )


def is_table(source: Any) -> bool:
    return (
        isinstance(source, pl.DataFrame | pl.LazyFrame | pl.Series)
        or is_a(source, "pandas", "DataFrame", "Series")
        or is_a(source, "pyarrow", "Table", "RecordBatch")
    )


def as_array(source: Any) -> Any:
    """A NumPy or SciPy array that shares the source's memory where it can."""
    if is_a(source, "scipy.sparse", "sparray", "spmatrix") or isinstance(source, np.memmap):
        return source
    if is_a(source, "torch", "Tensor"):
        tensor = source.detach().cpu()
        tensor = tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor
        if str(tensor.layout) == "torch.strided":
            return tensor.numpy()
        import scipy.sparse as sp

        entries = tensor.to_sparse_coo().coalesce()
        return sp.coo_array(
            (entries.values().numpy(), tuple(entries.indices().numpy())), shape=tuple(tensor.shape)
        )
    if isinstance(source, np.ma.MaskedArray):
        return np.ma.filled(source.astype(np.float32), np.nan)
    try:
        array = np.asarray(source)
        if array.dtype != object:
            return array
        if not array.ndim:
            raise TypeError
        return np.array(array.tolist(), np.float64)
    except ValueError as error:
        cause = "ragged rows: they differ in length" if "inhomogeneous" in str(error) else error
        raise InputError(f"expected rows of numbers; got {cause}") from None
    except TypeError:
        raise InputError(
            f"expected a path, numbers, a table or a graph; got {type(source).__name__}"
        ) from None


def shards(folder: Path) -> list[Path]:
    """A folder's data files in natural order."""
    paths = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (*binary.SUFFIXES, *tables.SUFFIXES)
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    suffixes = {path.suffix.lower() for path in paths}
    if len(suffixes) > 1:
        suffixes -= {".json", ".txt", ".meta"}  # these describe the data beside them
    if len(suffixes) != 1:
        raise InputError(f"a folder must hold data files of one format; it has {listed(sorted(suffixes))}")
    paths = [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(paths, key=natural)


def _from_file(path: Path, reading: Reading) -> Items:
    suffix = path.suffix.lower()
    if suffix in binary.SUFFIXES:
        return binary.from_file(path, reading)
    if suffix in tables.SUFFIXES:
        return contents.from_table(tables.open_files([path], reading), reading)
    if suffix == ".gml":
        return graphs.from_gml(path, reading)
    from . import xml

    return xml.from_file(path, reading)


def _from_folder(folder: Path, reading: Reading) -> Items:
    paths = shards(folder)
    if paths[0].suffix.lower() in binary.SUFFIXES:
        return binary.from_shards(paths, reading)
    return contents.from_table(tables.open_files(paths, reading, sharded=True), reading)
