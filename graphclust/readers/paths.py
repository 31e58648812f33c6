"""The files behind a path: their formats, a folder's contents, and decompression."""

import csv
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from lzma import LZMAError
from pathlib import Path
from zipfile import BadZipFile

import polars as pl

from .._utils.signature import is_neo4j
from ..core.errors import InputError
from .options import listed, natural

RAW = (".npy", ".fvecs", ".fbin", ".bin")  # these can be memory-mapped
ARCHIVES = (".npz", ".safetensors", ".h5", ".hdf5")
ARRAYS = (*RAW, *ARCHIVES, ".mtx")
EDGE_LISTS = (".edges", ".edgelist", ".el", ".ncol")
TEXT = (".csv", ".tsv", ".tab", ".txt", ".meta", ".vec", ".emb", *EDGE_LISTS)
PARQUET = (".parquet", ".pq")
TABLES = (*TEXT, *PARQUET, ".jsonl", ".ndjson", ".json")
GRAPHS = (".graphml", ".gexf", ".gml", ".net", ".pajek", ".sif", ".adjlist", ".cyjs")
SUFFIXES = (*ARRAYS, ".h5ad", *TABLES, *GRAPHS)
_COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_PARSER_ERRORS = (ValueError, EOFError, OSError, BadZipFile, zlib.error, LZMAError, csv.Error)


def suffix(source: str | os.PathLike[str]) -> str:
    """The suffix that says a file's format, in lower case: `.csv` for `a.CSV.gz`."""
    path = Path(source)
    found = (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()
    return ".edges" if found not in SUFFIXES and path.name.startswith("out.") else found  # KONECT's naming


@contextmanager
def opened(source: str | os.PathLike[str]) -> Iterator[list[Path]]:
    """The uncompressed file, or a folder's files. An error in the block becomes one that names the source."""
    if is_neo4j(source):
        raise InputError("this input must be a file, and cannot come from Neo4j")
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if not path.is_dir() and suffix(path) not in SUFFIXES:
        pickled = "a pickle could run code and is never loaded; " * (
            suffix(path) in (".pkl", ".pickle", ".pt")
        )
        raise InputError(f"{path}: {pickled}the suffix must be one of {' '.join(SUFFIXES)}")
    try:
        with ExitStack() as stack:
            yield [_decompressed(file, stack) for file in (data_files(path) if path.is_dir() else [path])]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(f"{path}: the text is not UTF-8; save it in that encoding") from None
    except (*_PARSER_ERRORS, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0][:300]
        fault = "cannot be read" if getattr(error, "errno", None) else "is malformed or cut off"
        raise InputError(f"{path}: the file {fault}: {cause}") from error


def data_files(folder: Path) -> list[Path]:
    """In natural order."""
    paths = [
        path
        for path in folder.rglob("*")
        if suffix(path) in (*ARRAYS, *TABLES)
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    suffixes = set(map(suffix, paths))
    if len(suffixes) > 1:
        suffixes -= {".json", ".txt", ".meta"}  # these describe the data beside them
    if len(suffixes) != 1:
        raise InputError(f"a folder must hold data files of one format; it has {listed(sorted(suffixes))}")
    return sorted((path for path in paths if suffix(path) in suffixes), key=natural)


def _decompressed(path: Path, stack: ExitStack) -> Path:
    """A compressed file is unpacked into a private temporary folder, which lasts as long as `stack`."""
    if (module := _COMPRESSED.get(path.suffix.lower())) is None:
        return path
    if suffix(path) in (*RAW, *PARQUET):
        raise InputError(f"a {suffix(path)} file is read in place; decompress it first")
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="graphclust-"))
    with import_module(module).open(path) as packed, open(Path(folder, path.stem), "wb") as file:
        while block := packed.read(1 << 24):
            if shutil.disk_usage(folder).free < 8 * len(block):
                raise InputError("there is no room to decompress it; set TMPDIR to a larger disk")
            file.write(block)
    return Path(file.name)
