"""A dense or sparse array as checked vectors, a matrix or an adjacency matrix."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Edges, Items, row_ids
from . import columns, limits, storage
from .options import Reading, listed


def from_array(array: Any, reading: Reading, table: pl.DataFrame | None = None, *notes: str) -> Items:
    """`table` holds the ids and other columns of the array's rows."""
    kind: Any = reading.kind or "vectors"
    sparse = not isinstance(array, np.ndarray)
    check_shape(array.shape, array.dtype, reading, sparse)
    if kind != "graph":
        reading.refuse(f"{kind} input", "weight_column", "directed")
    n = array.shape[0]
    items = Items(kind, row_ids(n), notes=notes)
    items = columns.attach(items, pl.DataFrame() if table is None else table, reading)
    if sparse:
        import scipy.sparse as sp

        with np.errstate(over="ignore"):
            array = sp.csr_array(array, dtype=np.float32, copy=True)
        array.sum_duplicates()
    if kind == "vectors" or not sparse:
        array = storage.as_float32(array)
    _check_finite(array, items)
    if reading.kind is None and n == array.shape[1] and _looks_pairwise(array):
        raise _unknown_kind(n)
    if kind == "vectors":
        return replace(items, vectors=array)
    if kind == "graph":
        return replace(items, edges=_adjacent(array, reading.directed))
    return replace(items, matrix=_distances(array) if kind == "distance" else array)


def check_shape(shape: tuple[int, ...], dtype: np.dtype, reading: Reading, sparse: bool = False) -> None:
    """What can be refused from a file's header, before its numbers are read."""
    if shape and not shape[0]:
        raise InputError("there are no items")
    if len(shape) != 2:
        raise InputError(
            f"expected a 2-D array with one row per item; got a {len(shape)}-D array of shape {shape}"
            + "; for a single item, give vector[None]" * (len(shape) == 1)
        )
    if dtype.kind not in "biuf":
        raise InputError(f"expected real numbers; got an array of {dtype}")
    n, d = shape
    if not d:
        raise InputError("the rows hold no numbers")
    if reading.dim not in (None, d):
        raise InputError(f"--dim is {reading.dim}, but the rows hold {d} numbers")
    pairwise = reading.kind not in (None, "vectors")
    if pairwise and n != d:
        raise InputError(f"a matrix of kind {reading.kind} must be square; got {n} × {d}")
    if sparse and reading.kind is None and n == d:
        raise _unknown_kind(n)
    if pairwise and not sparse:
        limits.check_memory(4 * n * n, f"a dense {n:,} × {n:,} matrix")
    limits.check_size(n, 0 if pairwise else d)


def _unknown_kind(n: int) -> InputError:
    return InputError(
        f"this square {n} × {n} matrix looks like distances or affinities, not vectors; "
        "say which with --kind distance, affinity, graph or vectors (kind= in Python)"
    )


def _check_finite(array: Any, items: Items) -> None:
    if isinstance(array, np.ndarray):
        bad = np.flatnonzero(np.concatenate([~np.isfinite(block).all(1) for block in storage.blocks(array)]))
    else:
        bad = np.unique(np.searchsorted(array.indptr, np.flatnonzero(~np.isfinite(array.data)), "right") - 1)
    if len(bad):
        ids = f" (ids {listed(items.ids.gather(bad[:5]))})" if items.has_ids else ""
        raise InputError(
            f"NaN, infinity or a missing number in rows {listed(bad.tolist())}{ids}, counted from 0; "
            "every value must be finite as float32"
        )


def _looks_pairwise(array: np.ndarray) -> bool:
    """Whether rows and columns seem to be the same items: by the diagonal, or by symmetry."""
    a = np.array(array[:512, :512], np.float64)
    diagonal, upper = a.diagonal(), np.triu_indices(len(a), 1)
    above, below = a[upper], a.T[upper]
    if not (above.any() or below.any()) or not np.ptp(a):  # all apart, or all alike, under either reading
        return False
    tolerance = 1e-3 * np.abs(a).max()
    if np.abs(above - below).max() <= tolerance or (np.abs(diagonal).max() <= tolerance and len(a) > 2):
        return True
    if len(a) < 5:
        return False
    if np.ptp(diagonal) <= tolerance / 100 or (diagonal >= a.max(1)).all() or (diagonal <= a.min(1)).all():
        return True
    alike = np.corrcoef(above, below)[0, 1] if above.std() and below.std() else 0
    return bool(alike > max(0.3, 5 / np.sqrt(len(above))))


def _distances(matrix: Any) -> Any:
    """Distances without the slightly negative values that rounding leaves."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    least = values.min(initial=0)
    if least < -1e-4 * values.max(initial=0):
        raise InputError(
            f"distances cannot be negative, but one is {least:g}; for similarities use --kind affinity"
        )
    if least < 0 and values is matrix:
        return storage.gather(np.maximum(block, 0) for block in storage.blocks(matrix))
    if least < 0:
        matrix.data = np.maximum(values, 0)
    return matrix


def _adjacent(matrix: Any, directed: bool | None) -> Edges:
    import scipy.sparse as sp

    matrix = sp.csr_array(matrix)
    symmetric = (matrix != matrix.T).nnz == 0
    directed = not symmetric if directed is None else directed
    entries = sp.triu(matrix) if symmetric and not directed else matrix.tocoo()
    ends = entries.row.astype(np.int32), entries.col.astype(np.int32)
    return Edges(*ends, entries.data.astype(np.float64), directed)
