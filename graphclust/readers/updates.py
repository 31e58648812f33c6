"""Tables that speak of items which are stored already: corrections, and new values for their columns."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from .._utils.escapes import from_cell
from ..core.errors import InputError
from ..core.items import Items, row_ids
from . import cells, columns, coordinates, delimited, sources, tables
from .options import Reading, listed, pick

_FIELDS = ("answer", "item", "other")
_ANSWERS = dict.fromkeys(["same", "yes", "y"], "same") | dict.fromkeys(["different", "no", "n"], "different")


def read_corrections(source: Any) -> pl.DataFrame:
    if not _is_table(source):
        source = pl.DataFrame([list(map(str, row)) for row in source], _FIELDS, orient="row")
    is_text = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in delimited.SUFFIXES
    with _opened(source, Reading(header=True if is_text else None)) as table:
        whole = pl.concat(table.peek()[1], how="vertical_relaxed")
    names = {key: pick(whole.columns, None, [key]) for key in _FIELDS}
    if None in names.values():
        raise InputError(f"corrections need the columns answer, item and other; got {listed(whole.columns)}")
    whole = pl.DataFrame({key: columns.text(whole[str(name)]) for key, name in names.items()})
    whole = whole.select(**{key: from_cell(pl.col(key)) for key in names}) if is_text else whole
    answered = []
    for number, (answer, item, other) in enumerate(whole.rows(), 1):
        if answer := (answer or "").strip().lower():
            if answer not in _ANSWERS or item is None or other is None:
                wanted = "two items, and the answer same, different or none at all"
                raise InputError(f"row {number} needs {wanted}; got {listed([answer, item, other])}")
            answered.append((_ANSWERS[answer], item, other))
    return pl.DataFrame(answered, dict.fromkeys(_FIELDS, pl.String), orient="row")


def read_columns(
    source: Any, width: int | None, known: Collection[str] = (), /, **options: Any
) -> Items | None:
    reading = Reading(**options)
    if not _is_table(source) or reading.vector_column is not None:
        return None
    with _opened(source, reading) as table:
        sample, batches = table.peek()
        new = sample.select(column for column in sample if column.name not in known)
        if width is not None and (not table.named or _has_vectors(new, width, reading)):
            return None
        whole = pl.concat(batches, how="vertical_relaxed")
        whole = cells.typed_columns(whole, reading) if table.is_text else whole
        return columns.attach(Items("vectors", row_ids(len(whole))), whole, reading)


def _has_vectors(sample: pl.DataFrame, width: int, reading: Reading) -> bool:
    try:
        names = coordinates.choose(sample, reading, named=True)
        dim = coordinates.extract(sample, names, 0).shape[1]
    except InputError:  # a wide table that is not read as vectors deserves the reader's message
        return sample.width > 16 or pick(sample.columns, None, coordinates.VECTOR_NAMES) is not None
    return dim == width or dim > 8 or names[0].lower() in coordinates.VECTOR_NAMES


def _is_table(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in tables.SUFFIXES
    return sources.is_table(source)


@contextmanager
def _opened(source: Any, reading: Reading) -> Iterator[tables.Table]:
    if isinstance(source, str | os.PathLike):
        with sources.opened(source) as path:
            yield tables.open_files([path], reading)
    else:
        yield tables.open_frame(source)
