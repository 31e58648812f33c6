"""Input that is read in the light of what a database already holds."""

import os
from dataclasses import replace
from typing import Any

import polars as pl

from ... import readers
from ..._utils.escapes import from_cell
from ...core.errors import InputError
from ...core.items import Items, row_ids
from ...readers import Reading, cells, columns, coordinates, delimited, sources, tables
from ...readers.options import NONE, listed, pick
from ..state import State

_ANSWERS = {
    "same": "same",
    "yes": "same",
    "y": "same",
    "different": "different",
    "no": "different",
    "n": "different",
}


def items(state: State, source: Any, reading: dict[str, Any], described: bool = False) -> Items:
    """Checked items. If `described`, a table may have columns only, and its items then have no vectors."""
    for option, column in (("source_column", "source"), ("name_column", "name")):
        if reading.get(option) is None and _roles(state, option) == [] and column in state.facts.item_columns:
            reading = reading | {option: NONE}
    found = _columns_only(state, source, Reading(**reading)) if described else None
    found = readers.read(source, **reading) if found is None else found
    for option, role in (("source_column", "sources"), ("name_column", "names")):
        own = [] if found.columns is None else found.columns.columns
        names = [name for name in _roles(state, option) if name in own]
        if names and getattr(found, role) is None and reading.get(option) is None:
            assert found.columns is not None
            rest = found.columns if names[0] in state.facts.item_columns else found.columns.drop(names[0])
            found = replace(found, columns=rest, **{role: columns.text(found.columns[names[0]])})  # type: ignore[arg-type]
            found = replace(
                found, notes=tuple(note for note in found.notes if not note.startswith(repr(names[0])))
            )
    return aligned(state, found)


def aligned(state: State, given: Items) -> Items:
    """The items, with named coordinates in the order of the stored ones."""
    stored = state.facts.coordinates
    if given.vectors is None or list(given.coordinates) == stored or set(given.coordinates) != set(stored):
        return given
    vectors = given.vectors.take([given.coordinates.index(name) for name in stored], 1)
    return replace(given, vectors=vectors, coordinates=tuple(stored), shards=())


def corrections(source: Any) -> list[tuple[str, str, str]]:
    """The answered rows of a table with the columns `answer`, `item` and `other`."""
    if not _is_table(source):
        source = pl.DataFrame(
            [list(map(str, row)) for row in source], ["answer", "item", "other"], orient="row"
        )
    table, is_text = _whole(source, Reading(header=True if _is_text(source) else None))
    names = {key: pick(table.columns, None, [key]) for key in ("answer", "item", "other")}
    if None in names.values():
        raise InputError(f"corrections need the columns answer, item and other; got {listed(table.columns)}")
    table = pl.DataFrame({key: columns.text(table[str(name)]) for key, name in names.items()})
    table = table.select(**{key: from_cell(pl.col(key)) for key in names}) if is_text else table
    answered = []
    for number, (answer, item, other) in enumerate(table.rows(), 1):
        if answer := (answer or "").strip().lower():
            if answer not in _ANSWERS or item is None or other is None:
                wanted = "two items, and the answer same, different or none at all"
                raise InputError(f"row {number} needs {wanted}; got {listed([answer, item, other])}")
            answered.append((_ANSWERS[answer], item, other))
    return answered


def _roles(state: State, option: str) -> list[str]:
    """The names of the columns that the stored sources, or the stored tags, came from."""
    stored, usual = state.items["source"], "source"
    if option == "name_column":
        stored, usual = state.items["anchor"].set(~state.items["tagged"], None), "name"
    if not stored.count():
        return []
    known, filled = state.facts.item_columns, stored.is_not_null()
    own = {name: state.items[prop] for name, prop in known.items() if not state.items[prop].dtype.is_nested()}
    same = [
        name
        for name, column in own.items()
        if columns.text(column.filter(filled)).equals(stored.drop_nulls())
    ]
    return same + [usual] * (usual not in known)


def _columns_only(state: State, source: Any, reading: Reading) -> Items | None:
    """Items without vectors, or None if the source has some. A box's four numbers are not a new model's."""
    if not _is_table(source) or reading.vector_column is not None:
        return None
    table = _open(source, reading)
    sample = table.peek()[0]
    if state.vectors is not None and (not table.named or _has_vectors(state, sample, reading)):
        return None
    whole, is_text = _whole(source, reading)
    if is_text:
        whole = cells.typed_columns(whole, reading)
    return columns.attach(Items("vectors", row_ids(len(whole))), whole, reading)


def _has_vectors(state: State, sample: pl.DataFrame, reading: Reading) -> bool:
    assert state.vectors is not None
    sample = sample.select(column for column in sample if column.name not in state.facts.item_columns)
    try:
        names = coordinates.choose(sample, reading, named=True)
        dim = coordinates.extract(sample, names, 0).shape[1]
    except InputError:  # a wide table that is not read as vectors deserves the reader's message
        return sample.width > 16 or pick(sample.columns, None, coordinates.VECTOR_NAMES) is not None
    return dim == state.vectors.shape[1] or dim > 8 or names[0].lower() in coordinates.VECTOR_NAMES


def _is_text(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.splitext(source)[1].lower() in delimited.SUFFIXES


def _is_table(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.path.splitext(source)[1].lower() in tables.SUFFIXES
    return sources.is_table(source)


def _open(source: Any, reading: Reading) -> tables.Table:
    if not isinstance(source, str | os.PathLike):
        return tables.open_frame(source)
    with sources.opened(source) as path:
        return tables.open_files([path], reading)


def _whole(source: Any, reading: Reading) -> tuple[pl.DataFrame, bool]:
    """All of a table, and whether it came from text."""
    table = _open(source, reading)
    if not isinstance(source, str | os.PathLike):
        return pl.concat(table.peek()[1], how="vertical_relaxed"), False
    with sources.opened(source):
        return pl.concat(table.peek()[1], how="vertical_relaxed"), table.is_text
