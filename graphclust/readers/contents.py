"""What a table holds: vectors, a matrix or an edge list."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ..core.items import Items
from . import arrays, cells, columns, coordinates, edges, figures, limits, parquet, storage, strays
from .options import Reading
from .tables import Table


def from_table(table: Table, reading: Reading) -> Items:
    sample, batches = table.peek()
    if ends := edges.end_columns(sample, reading, table.suffix, table.named):
        whole = pl.concat(batches, how="vertical_relaxed")
        if table.is_text and reading.header is None:
            edges.refuse_second_header(whole[ends[0]], whole[ends[1]])
        if table.is_text:
            whole = cells.typed(whole, set(ends), reading.decimal)
        items = edges.from_edge_list(whole, ends, reading, table.named)
        return replace(items, notes=table.notes + items.notes)
    if (
        not table.named
        and reading.id_column is None
        and reading.ids is None
        and _starts_with_ids(sample, reading)
    ):
        reading = replace(reading, id_column=sample.columns[0])
        table = replace(table, notes=(*table.notes, "ids are from the first column"))
    names = coordinates.choose(sample, reading, table.named)
    others = sample.drop(names).columns
    if len(names) > 1 and reading.decimal != "comma" and figures.has_points(sample[names]):
        table.floats.update(names)
    d = len(names) if len(names) > 1 else coordinates.extract(sample.head(1), names, 0).shape[1]
    limits.check_size(table.rows, d)
    storage.check_disk(4 * table.rows * d)
    beside = []

    def rows() -> Iterator[np.ndarray]:
        start = 0
        for batch in batches:
            beside.append(batch[others])
            yield coordinates.extract(figures.settled(batch[names], reading.decimal), names, start)
            start += len(batch)

    array = storage.gather(rows(), table.sharded)
    rest = pl.concat(beside, how="vertical_relaxed") if others else pl.DataFrame()
    rest = pl.DataFrame(
        [c for c in rest if c.count() or (table.named and not c.name.startswith(columns.INDEX))]
    )
    if table.is_text:
        strays.refuse_totals(array, rest)
        if reading.kind in (None, "vectors") and reading.vector_column is None:
            strays.refuse_labels(array, names)
        rest = cells.typed_columns(rest, reading)
    if not table.named and reading.id_column in rest.columns:
        rest, reading = rest.rename({str(reading.id_column): "id"}), replace(reading, id_column="id")
    notes = table.notes
    if reading.kind not in (None, "vectors"):
        if table.named and len(names) == len(array):
            array, rest = _by_headings(array, names, rest, reading)
    elif len(names) > 1 and reading.vector_column is None:
        notes += (f"the coordinates are the {len(names)} columns from {names[0]!r} to {names[-1]!r}",)
    items = arrays.from_array(array, reading, rest, *notes)
    if items.kind == "vectors" and table.named and len(names) > 1:
        items = replace(items, coordinates=tuple(names))
    if items.kind == "vectors" and table.suffix in parquet.SUFFIXES:
        return replace(items, shards=parquet.shards(list(table.paths), names))
    return items


def _starts_with_ids(sample: pl.DataFrame, reading: Reading) -> bool:
    """Whether the first column of a table without a header names the rows."""
    first = sample.to_series()
    if sample.width < 2 or reading.vector_column is not None or coordinates.is_list(first):
        return False
    if 2 * figures.numbers(first).null_count() > len(first) or coordinates.is_list(sample.to_series(1)):
        return True
    if reading.kind not in (None, "vectors") or not first.str.contains(r"^\s*[0-9]+\s*$").all():
        return False
    fractions = sample.to_series(1).str.contains(r"[.,]").any() and sample.width > 2
    return coordinates.counts_rows(first) or (fractions and len(first) > 2 and first.n_unique() == len(first))


def _by_headings(
    matrix: np.ndarray, headings: list[str], rest: pl.DataFrame, reading: Reading
) -> tuple[np.ndarray, pl.DataFrame]:
    """A matrix with its columns in the order of its rows, and ids from whichever of the two has names."""
    for column in rest:
        if not column.dtype.is_nested() and set(rows := columns.text(column).to_list()) == set(headings):
            place = {name: i for i, name in enumerate(headings)}
            if rows != headings:
                matrix = storage.gather(
                    block[:, [place[row] for row in rows]] for block in storage.blocks(matrix)
                )
            return matrix, rest if columns.id_column(rest, reading.id_column) else rest.rename(
                {column.name: columns.INDEX}
            )
    if not rest.width and reading.id_column is None:
        rest = pl.DataFrame({columns.INDEX: headings})
    return matrix, rest
