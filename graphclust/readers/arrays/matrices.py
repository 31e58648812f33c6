"""Square matrices of distances, affinities or edge weights, and their shorter forms."""

import math
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Edges
from .. import limits
from . import storage

PAIRWISE = ("distance", "affinity")


def condensed_size(length: int) -> int:
    """The number of items that have this many pairs."""
    n = (1 + math.isqrt(1 + 8 * length)) // 2
    if n * (n - 1) // 2 != length:
        raise InputError(
            f"a 1-D matrix must be condensed, with n(n - 1)/2 entries as from SciPy's pdist; got {length:,}"
        )
    return n


def from_condensed(pairs: np.ndarray, kind: str) -> np.ndarray:
    """The square form of the entries above the diagonal, given row by row."""
    from scipy.spatial.distance import squareform

    with np.errstate(over="ignore"):
        matrix = squareform(np.asarray(pairs, np.float32).ravel())
    np.fill_diagonal(matrix, 0 if kind == "distance" else np.nan_to_num(pairs).max())
    return matrix


def mirrored(matrix: Any, kind: str) -> Any | None:
    """The symmetric matrix of which one triangle is given, or None if both hold values.

    The empty triangle of a dense matrix is zero or NaN, and its diagonal may then be NaN too.
    """
    if not isinstance(matrix, np.ndarray):
        entries = matrix.tocoo()
        sides = np.sign(entries.row - entries.col)[entries.data != 0]
        if (sides > 0).any() == (sides < 0).any():
            return None
        kept = np.sign(entries.row - entries.col) != -np.sign(sides.sum())
        return from_pairs(matrix.shape[0], entries.row[kept], entries.col[kept], entries.data[kept], kind)
    upper = any(np.nan_to_num(row[i + 1 :]).any() for i, row in enumerate(matrix))
    lower = any(np.nan_to_num(row[:i]).any() for i, row in enumerate(matrix))
    if upper == lower:
        return None
    full = np.array(matrix.T if upper else matrix, order="C")
    for i in range(len(full)):
        full[i, i + 1 :] = full[i + 1 :, i]
    np.fill_diagonal(full, np.nan_to_num(full.diagonal(), nan=0 if kind == "distance" else np.nanmax(full)))
    return full


def from_pairs(n: int, rows: np.ndarray, columns: np.ndarray, values: np.ndarray, kind: str) -> Any:
    """A sparse matrix in which a pair listed one way counts both ways. Of repeats, the closest counts."""
    import scipy.sparse as sp

    given = pl.DataFrame({"row": rows, "column": columns, "value": values})
    given = given.sort("value", descending=kind != "distance")
    both = pl.concat([given, given.select(row="column", column="row", value="value")])
    row, column, value = (c.to_numpy() for c in both.unique(["row", "column"], keep="first"))
    return sp.csr_array((value.astype(np.float32), (row, column)), shape=(n, n))


def read_triangle(path: Path) -> tuple[np.ndarray, list[str] | None] | None:
    """The matrix and row names of text whose rows grow or shrink by one number, or None for other text."""

    def split(line: str) -> list[str]:
        separator = next((mark for mark in "\t;," if mark in line), None)
        return [cell.strip().replace(",", ".") for cell in line.strip().split(separator)]

    with open(path, encoding="utf-8-sig") as file:
        lines = filter(str.strip, iter(lambda: file.readline(limits.MAX_LINE), ""))
        rows = [split(line) for _, line in zip(range(5), lines, strict=False)]
        if {len(b) - len(a) for a, b in pairwise(rows[1:])} not in ({1}, {-1}) or len(rows) < 4:
            return None
        limits.check_file(path, 16)
        rows += map(split, lines)
    rows = rows[1:] if rows[0] == [str(len(rows) - 1)] else rows  # PHYLIP starts with the number of rows
    names = (
        [row.pop(0) for row in rows] if re.search(r"[^\d.eE+-]", "".join(row[0] for row in rows)) else None
    )
    growing = len(rows[-1]) > len(rows[0])
    rows = rows if growing else [row[::-1] for row in reversed(rows)]
    if any(len(b) - len(a) != 1 for a, b in pairwise(rows)) or len(rows[0]) > 1:
        raise InputError("ragged rows: each row of a triangular matrix must be one number longer or shorter")
    if rows[0] and len({float(row[-1]) for row in rows}) > 1:  # no diagonal, so the first item has no row
        rows = [[], *rows]
    matrix = np.full((len(rows), len(rows)), np.nan, np.float32)
    for i, row in enumerate(rows):
        matrix[i, : len(row)] = row
    return (matrix if growing else matrix[::-1, ::-1]), names


def unknown_kind(n: int) -> InputError:
    """The error for a square matrix that may not be vectors."""
    return InputError(
        f"this square {n} × {n} matrix looks like distances or affinities, not vectors; "
        "say which with --kind distance, affinity, graph or vectors (kind= in Python)"
    )


def looks_pairwise(array: np.ndarray) -> bool:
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


def non_negative(matrix: Any) -> Any:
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


def adjacency_edges(matrix: Any, directed: bool | None) -> Edges:
    """The non-zero entries as edges, which are directed if the matrix is asymmetric."""
    import scipy.sparse as sp

    matrix = sp.csr_array(matrix)
    symmetric = (matrix != matrix.T).nnz == 0
    directed = not symmetric if directed is None else directed
    entries = sp.triu(matrix) if symmetric and not directed else matrix.tocoo()
    ends = entries.row.astype(np.int32), entries.col.astype(np.int32)
    return Edges(*ends, entries.data.astype(np.float64), directed)
