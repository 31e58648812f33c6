"""Which reader a file, a folder or an object goes to."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Items
from . import columns, contents, paths
from .arrays import anndata, checks, matrices
from .arrays import files as array_files
from .graphs import files as graph_files
from .graphs import objects
from .options import Reading
from .tables import batches, json


def read(source: Any, kind: str | None = None, **options: Any) -> Items:
    """Read and check vectors, a matrix or a graph.

    Parameters
    ----------
    source : path, array, tensor, table, dict, AnnData or graph
        A file or folder, or the data itself. It is never changed.
    kind : {"vectors", "distance", "affinity", "graph"}, optional
        What the source holds. A square matrix of distances or affinities needs it.
    **options
        The other fields of `Reading`.

    Returns
    -------
    Items
        The data with its ids and other columns, and notes on what the reader decided.

    Raises
    ------
    InputError
        If the likeliest reading fails, or two are likely. The message names the cause and the way out.

    Examples
    --------
    >>> import polars as pl
    >>> from graphclust.readers import read
    >>> items = read(pl.DataFrame({"id": ["a", "b"], "embedding": ["[1,0,0]", "[0,1,0]"]}))
    >>> items.kind, items.ids.to_list(), items.vectors.shape
    ('vectors', ['a', 'b'], (2, 3))
    """
    reading = Reading(kind, **options)
    reading.refuse("anything but neo4j://HOST", "label", "relationship")
    if isinstance(source, Items):
        return source
    if isinstance(source, str | os.PathLike):
        with paths.opened(source) as files:
            return _from_folder(files, reading) if os.path.isdir(source) else _from_file(files[0], reading)
    if is_a(source, "networkx", "Graph"):
        return objects.from_networkx(source, reading)
    if is_a(source, "igraph", "Graph"):
        return objects.from_igraph(source, reading)
    if is_a(source, "anndata", "AnnData"):
        return _from_anndata(source, reading)
    if isinstance(source, dict) and json.vectors_key(source):
        source = json.to_table(source)
    if is_table(source):
        return contents.from_table(batches.open_frame(source), reading)
    reading.refuse("an array", "vector_column", "header", "decimal")
    if isinstance(source, dict):  # id → vector
        reading = reading if reading.ids is not None else replace(reading, ids=columns.series("id", source))
        source = list(source.values())
    return checks.from_array(as_array(source), reading)


def is_a(source: Any, module: str, *names: str) -> bool:
    """isinstance, without importing a library that the user has not."""
    return module in sys.modules and isinstance(
        source, tuple(getattr(sys.modules[module], name) for name in names)
    )


def is_table(source: Any) -> bool:
    """Whether it is a Polars, pandas or Arrow table."""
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


def _from_file(path: Path, reading: Reading) -> Items:
    suffix = paths.suffix(path)
    if suffix in paths.ARRAYS:
        return array_files.from_file(path, reading)
    if suffix == ".h5ad":
        return _from_anndata(path, reading)
    if suffix in (".json", ".cyjs"):
        reading.refuse(f"a {suffix} file", "header")
        document = json.load(path)
        graph = graph_files.from_json(document, reading)
        return graph or contents.from_table(batches.open_frame(json.to_table(document)), reading)
    if suffix in paths.GRAPHS:
        return graph_files.from_file(path, reading)
    if suffix in paths.TEXT:
        if reading.kind in matrices.PAIRWISE and (triangle := matrices.read_triangle(path)):
            matrix, names = triangle
            return checks.from_array(matrix, reading, None if names is None else pl.DataFrame({"id": names}))
        if graph := graph_files.from_text(path, reading):
            return graph
    return contents.from_table(batches.open_files([path], reading), reading)


def _from_folder(files: list[Path], reading: Reading) -> Items:
    if paths.suffix(files[0]) in paths.ARRAYS:
        return array_files.from_shards(files, reading)
    return contents.from_table(batches.open_files(files, reading, sharded=True), reading)


def _from_anndata(source: Any, reading: Reading) -> Items:
    array, kind, observations, note = anndata.load(source, reading)
    table = batches.from_pandas(observations)
    if reading.ids is None and reading.id_column is None:
        reading, table = replace(reading, ids=table[columns.INDEX]), table.drop(columns.INDEX)
    return checks.from_array(as_array(array), replace(reading, kind=kind), table, note)
