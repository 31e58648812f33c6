"""Input that is read in the light of what a database already holds."""

from dataclasses import replace
from typing import Any

import polars as pl

from ... import connectors, readers
from ...connectors import embedding
from ...connectors.embedding import journal, models
from ...core.items import Items
from ...readers.options import NONE
from ..state import State


def items(
    state: State, source: Any, reading: dict[str, Any], described: bool = False, growing: bool = False
) -> Items:
    """Checked items. If `described`, a table may have columns only, and its items then have no vectors.

    Input for a `growing` network is edges with the stored direction, or a table of nodes.
    """
    remembered = {
        "source_column": _remembered(state, state.facts.source_column, "source", state.items["source"]),
        "name_column": _remembered(state, state.facts.name_column, "name", _tags(state)),
        "text_column": state.facts.text_column and (state.facts.text_column,),
    }
    reading = reading | {option: names for option, names in remembered.items() if reading.get(option) is None}
    found = _embedded(state, source, reading, "update" if described else "add" if growing else "cluster")
    if described and found is None:
        found = readers.read_columns(source, state.facts.dim, state.facts.item_columns, **reading)
    elif growing and state.facts.kind == "graph" and reading.get("kind") in (None, "graph"):
        found = readers.read_nodes(source, **reading)
        stored = {"kind": "graph", "directed": state.facts.near["directed"]}
        reading |= {option: value for option, value in stored.items() if reading.get(option) is None}
    found = connectors.read(source, **reading) if found is None else found
    for name, values in ((found.source_column, found.sources), (found.name_column, found.names)):
        own = pl.DataFrame() if found.columns is None else found.columns
        if values is not None and name in state.facts.item_columns and name not in own:
            found = replace(found, columns=pl.DataFrame([*own, values.alias(name)]))  # a plain column too
    if found.sources is not None:
        found = replace(found, sources=readers.respell(found.sources, state.items["source"]))
    if found.names is not None:
        in_use = pl.concat([pl.Series(list(state.names.values()), dtype=pl.String), _tags(state)])
        found = replace(found, names=readers.respell(found.names, in_use))
    return aligned(state, found)


def queries(state: State, source: Any, reading: dict[str, Any]) -> Items:
    """Items to predict. Only the text column and the model are the database's."""
    if state.facts.text_column and reading.get("text_column") is None:
        reading = reading | {"text_column": (state.facts.text_column,)}
    found = _embedded(state, source, reading, "predict")
    found = items(State(), source, reading) if found is None else found
    if found.model is not None:
        models.check_same(state.facts.model, found.model)
    journal.discard(source)
    return found


def _embedded(state: State, source: Any, reading: dict[str, Any], action: str) -> Items | None:
    """Texts or photos under the database's model, or None for any other source."""
    if len(state) and state.facts.kind != "vectors":
        return None
    stored = embedding.Stored(
        state.full_items if len(state) else None, state.facts.model, state.facts.photos, action
    )
    return embedding.read(source, readers.Reading(**reading), stored)


def aligned(state: State, given: Items) -> Items:
    """The items, with named coordinates in the order of the stored ones."""
    stored = state.facts.coordinates
    if given.vectors is None or list(given.coordinates) == stored or set(given.coordinates) != set(stored):
        return given
    vectors = given.vectors.take([given.coordinates.index(name) for name in stored], 1)
    return replace(given, vectors=vectors, coordinates=tuple(stored), shards=())


def corrections(source: Any, ids: pl.Series) -> list[tuple[str, str, str]]:
    """The answered rows of a corrections table, with the items spelled as they are among `ids`."""
    table = readers.read_corrections(source)
    return table.with_columns(readers.respell(table[end], ids) for end in ("item", "other")).rows()


def _tags(state: State) -> pl.Series:
    return state.items["anchor"].set(~state.items["tagged"], None)


def _remembered(state: State, choice: str | None, usual: str, stored: pl.Series) -> tuple[str, ...] | None:
    """The columns in which to look for sources or tags, or None for the reader's default."""
    known = state.facts.item_columns
    if choice:
        return () if choice == NONE else (choice,)
    if choice == "" or not len(state):
        return () if usual in map(str.lower, known) else None
    if not stored.count():  # format 1 did not record the choice, so what is stored has to show it
        return ()
    own = {name: state.items[prop].filter(stored.is_not_null()) for name, prop in known.items()}
    same = [
        name
        for name, column in own.items()
        if not column.dtype.is_nested() and readers.as_text(column).equals(stored.drop_nulls())
    ]
    return (*same, *[usual] * (usual not in known))
