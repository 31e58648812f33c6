"""A dense or sparse array as checked vectors, a matrix or an adjacency matrix."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Items, row_ids
from .. import columns, limits
from ..options import Reading, listed
from . import matrices, storage


def from_array(array: Any, reading: Reading, table: pl.DataFrame | None = None, *notes: str) -> Items:
    """Checked items. `table` holds the ids and other columns of the array's rows."""
    kind: Any = reading.kind or "vectors"
    sparse = not isinstance(array, np.ndarray)
    n, d = checked_shape(array.shape, array.dtype, reading, sparse)
    if kind != "graph":
        reading.refuse(f"{kind} input", "weight_column", "directed")
    if sparse:
        import scipy.sparse as sp

        with np.errstate(over="ignore"):
            array = sp.csr_array(array, dtype=np.float32, copy=True)
        array.sum_duplicates()
    elif array.size < n * d:
        array = matrices.from_condensed(array, kind)
        notes += (f"the numbers are the condensed pairs of {n:,} items, in the order of SciPy's pdist",)
        table = table if table is not None and len(table) == n else None
    elif array.ndim > 2:
        array = array.reshape(n, d)
    if kind == "vectors" or not sparse:
        array = storage.as_float32(array)
    if kind in matrices.PAIRWISE and (full := matrices.mirrored(array, kind)) is not None:
        array, notes = full, (*notes, "the matrix is triangular, so each entry counts both ways")
    items = Items(kind, row_ids(n), notes=notes)
    items = columns.attach(items, pl.DataFrame() if table is None else table, reading)
    _check_finite(array, items)
    if reading.kind is None and n == d and matrices.looks_pairwise(array):
        raise matrices.unknown_kind(n)
    if kind == "vectors":
        return replace(items, vectors=array)
    if kind == "graph":
        return replace(items, edges=matrices.adjacency_edges(array, reading.directed))
    return replace(items, matrix=matrices.non_negative(array) if kind == "distance" else array)


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """(n, d) for shapes such as (n, 1, d), which stacked model outputs have. Any other shape stays."""
    return (
        (shape[0], math.prod(shape[1:])) if len(shape) > 2 and sum(k != 1 for k in shape[1:]) < 2 else shape
    )


def checked_shape(
    shape: tuple[int, ...], dtype: np.dtype, reading: Reading, sparse: bool = False
) -> tuple[int, int]:
    """The rows and columns that an array stands for. A file's header is enough to tell, and to refuse it."""
    if shape and not shape[0]:
        raise InputError("there are no items")
    shape = squeezed(shape)
    one_axis = len(shape) == 1 or (len(shape) == 2 and min(shape) == 1 < max(shape))
    if one_axis and reading.kind in matrices.PAIRWISE and not sparse:
        shape = (matrices.condensed_size(max(shape)),) * 2
    if len(shape) != 2:
        raise InputError(
            f"expected a 2-D array with one row per item; got a {len(shape)}-D array of shape {shape}"
            + "; for a single item, give vector[None], and for condensed distances, --kind distance"
            * (len(shape) == 1)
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
        raise matrices.unknown_kind(n)
    if pairwise and not sparse:
        limits.check_memory(4 * n * n, f"a dense {n:,} × {n:,} matrix")
    limits.check_size(n, 0 if pairwise else d)
    return n, d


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
