"""What a table holds: vectors, a matrix or an edge list."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Items
from . import columns, limits
from .arrays import checks, matrices, storage
from .graphs import edge_lists
from .options import Reading, listed
from .paths import PARQUET
from .tables import non_data, numbers, parquet, text, vectors
from .tables.batches import Table


def from_table(table: Table, reading: Reading) -> Items:
    """Checked items of whichever kind the table holds."""
    sample, batches = table.peek()
    counts = re.fullmatch(rf"(\d+) {sample.width - 1}", "".join(table.titles[-1:]))  # as word2vec writes them
    titles = [title for title in table.titles if not title.startswith(("#", "%")) and not counts]
    notes: tuple[str, ...] = (f"skipped above the table: {listed(titles, 2)}",) if titles else ()
    row_names = _row_names(sample) if table.named and reading.kind != "vectors" else None
    if row_names and reading.kind is None:  # numbered rows and columns may share numbers by accident
        if len(sample) == sample.width - 1 and "0" not in sample.columns and reading.vector_column is None:
            raise matrices.unknown_kind(len(sample))
        row_names = None
    if not (counts or row_names) and (ends := edge_lists.end_columns(sample, reading, table)):
        whole = pl.concat(batches, how="vertical_relaxed")
        if table.is_text and reading.header is None:
            edge_lists.refuse_second_header(whole[ends[0]], whole[ends[1]])
        if table.is_text:
            whole = text.typed(whole, set(ends), reading.decimal)
        items = edge_lists.from_edge_list(whole, ends, reading, table.named, table.titles)
        return replace(items, notes=notes + items.notes)
    if reading.id_column is None and reading.ids is None:
        if not table.named and (counts or _starts_with_ids(sample, reading)):
            row_names, notes = sample.columns[0], (*notes, "ids are from the first column")
        reading = replace(reading, id_column=row_names)
    names = vectors.choose(sample, reading, table.named)
    others = sample.drop(names).columns
    if table.is_text and len(names) > 1 and reading.decimal != "comma":
        cells = pl.Series(sum(sample[names].head(max(1000 // len(names), 2)).rows(), ()), dtype=pl.String)
        if not numbers.could_be_thousands(cells, "comma"):
            table.floats.update(names)  # the point is decimal, so Polars can parse the rest
    d = len(names) if len(names) > 1 else vectors.extract(sample.head(50), names, 0).shape[1]
    limits.check_size(table.rows, d)
    storage.check_disk(4 * table.rows * d)
    beside = []

    def rows() -> Iterator[np.ndarray]:
        start = 0
        for batch in batches:
            beside.append(batch[others])
            yield vectors.extract(numbers.without_thousands(batch[names], reading.decimal), names, start)
            start += len(batch)

    array = storage.gather(rows(), table.sharded)
    if counts and int(counts[1]) != len(array) and not table.sharded:
        raise InputError(
            f"the file is cut off or malformed: it declares {counts[1]} words, and holds {len(array)}"
        )
    rest = pl.concat(beside, how="vertical_relaxed") if others else pl.DataFrame()
    rest = pl.DataFrame(
        [c for c in rest if c.count() or (table.named and not c.name.startswith(columns.INDEX))]
    )
    if table.is_text:
        if not counts and not (reading.kind in matrices.PAIRWISE and len(names) in (1, len(array))):
            non_data.refuse_totals(array, rest)
        if not counts and reading.kind in (None, "vectors") and reading.vector_column is None:
            non_data.refuse_labels(array, names)
        rest = text.typed_columns(rest, reading)
    if not table.named and reading.id_column in rest.columns:
        rest, reading = rest.rename({str(reading.id_column): "id"}), replace(reading, id_column="id")
    if reading.kind not in (None, "vectors"):
        if table.named and len(names) == len(array):
            array, rest = _by_headings(array, names, rest, reading)
    elif len(names) > 1 and reading.vector_column is None:
        notes += (f"the coordinates are the {len(names)} columns from {names[0]!r} to {names[-1]!r}",)
    items = checks.from_array(array, reading, rest, *notes)
    if items.kind == "vectors" and table.named and len(names) > 1:
        items = replace(items, coordinates=tuple(names))
    if items.kind == "vectors" and table.suffix in PARQUET:
        return replace(items, shards=parquet.shards(list(table.paths), names))
    return items


def _row_names(sample: pl.DataFrame) -> str | None:
    """The first column, if it holds the other columns' names, as in a matrix."""
    first = sample.to_series()
    if not 2 <= len(first) < sample.width or first.dtype.is_nested() or first.n_unique() < len(first):
        return None
    return first.name if set(columns.as_text(first).str.strip_chars()) <= set(sample.columns[1:]) else None


def _starts_with_ids(sample: pl.DataFrame, reading: Reading) -> bool:
    """Whether the first column of a table without a header names the rows."""
    first = sample.to_series()
    if sample.width < 2 or reading.vector_column is not None or vectors.is_list(first):
        return False
    if 2 * numbers.to_numbers(first).null_count() > len(first) or any(map(vectors.is_list, sample[:, :32])):
        return True
    if reading.kind not in (None, "vectors") or not first.str.contains(r"^\s*[0-9]+\s*$").all():
        return False
    fractions = sample.to_series(1).str.contains(r"[.,]").any() and sample.width > 2
    return vectors.counts_rows(first) or (fractions and len(first) > 2 and first.n_unique() == len(first))


def _by_headings(
    matrix: np.ndarray, headings: list[str], rest: pl.DataFrame, reading: Reading
) -> tuple[np.ndarray, pl.DataFrame]:
    """A matrix with its columns in the order of its rows, and ids from whichever of the two has names."""
    place = {name: i for i, name in enumerate(headings)}
    for column in rest.select(~pl.selectors.nested()):
        rows = columns.as_text(column).str.strip_chars().to_list()
        if rows != headings and set(rows) == set(headings):
            order = [place[row] for row in rows]
            matrix = storage.gather(block[:, order] for block in storage.blocks(matrix))
            break
    if columns.id_column(rest, reading.id_column) or reading.id_column:
        return matrix, rest
    rest = rest.drop(columns.INDEX, strict=False)
    names = next((c for c in rest if c.dtype == pl.String and c.n_unique() == len(c)), pl.Series(headings))
    return matrix, pl.DataFrame([names.alias(columns.INDEX), *rest.drop(names.name, strict=False)])
