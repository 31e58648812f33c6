"""The nodes of one label as items: with a vector property, or with the relationships of one type."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ... import progress
from ...core.errors import InputError
from ...core.items import Items
from ...readers import Reading, columns, limits
from ...readers.arrays import checks, storage
from ...readers.graphs import edges
from ...readers.options import NONE, listed, pick
from .server import OWN, Server, connected, quoted

SAMPLE = 1_000  # nodes in which a vector property and an id property are looked for
SUFFIXES = ("", "_confidence", "_levels", "_name")  # of the properties that hold a clustering


def read(address: Any, reading: Reading) -> Items:
    """Checked items. Their other properties become columns, except clusters that graphclust wrote."""
    reading.refuse("Neo4j", "ids", "header", "decimal")
    with connected(address) as server:
        label, count = counted(server, reading.label)
        key = id_property(server, label, reading.id_column)
        vector, relationship = chosen_data(server, label, reading)
        said = f"read the {label!r} nodes from Neo4j; ids are " + (
            f"from the property {key!r}" if key else "element ids, which Neo4j may reuse after a deletion"
        )
        if vector is not None:
            _refuse_missing(server, label, vector, key, count)
        parts: list[Any] = []
        with progress.step("Reading nodes", count) as advance:
            blocks = _nodes(server, label, vector, parts, advance)
            array = storage.gather(blocks) if vector is not None else next(blocks, None)
        elements = pl.Series([element for element, _ in parts], dtype=pl.String)
        table = _table([properties for _, properties in parts])
        ids = elements if key is None else columns.as_text(table[key])
        table = table.drop("id") if key == "id" else table
        rest = replace(reading, label=None, relationship=None, vector_column=None, id_column=None, ids=ids)
        if relationship is None:
            said += f", and vectors from {vector!r}"
            return checks.from_array(array, replace(rest, kind=reading.kind or "vectors"), table, said)
        links, attributes = _relationships(server, label, relationship, elements)
        said += f", and edges are the {relationship!r} relationships among them"
        return edges.build(ids, table, links["source"], links["target"], attributes, None, rest, said)


def counted(server: Server, label: str | None) -> tuple[str, int]:
    """The label, and the number of its nodes, of which there must be some."""
    count = 0 if label is None else server.rows(f"MATCH (n:{quoted(label)}) RETURN count(n)")[0][0]
    if label is None or not count:
        fault = "--label must say which nodes to use" if label is None else f"no node has the label {label!r}"
        known = sorted(name for (name,) in server.rows("CALL db.labels()"))
        raise InputError(f"{fault}; the labels are {listed(known, 12)}")
    limits.check_size(count)
    return label, count


def id_property(server: Server, label: str, asked: str | None) -> str | None:
    """The property that was asked for, or else one that is called as ids are and tells all nodes apart."""
    if asked == NONE:
        return None
    nodes = f"MATCH (n:{quoted(label)})"
    found = server.rows(f"{nodes} WITH n LIMIT {SAMPLE} UNWIND keys(n) AS k RETURN DISTINCT k ORDER BY k")
    keys = [key for (key,) in found]
    usual = [pick(keys, None, [name]) for name in (*columns.ID_NAMES, *columns.KEY_NAMES)]
    for key in [asked] if asked else [*filter(None, usual), *filter(columns.is_id_name, keys)]:
        counts = f"{nodes} RETURN count(n), count(n[$key]), count(DISTINCT n[$key])"
        count, having, distinct = server.rows(counts, key=key)[0]
        if distinct == count:
            return key
        if asked and having < count:
            raise InputError(f"{count - having:,} of {count:,} {label!r} nodes have no property {key!r}")
        if asked:
            raise InputError(f"ids must be unique, and {key!r} has {distinct:,} values on {count:,} nodes")
    return None


def located(server: Server, label: str, key: str | None) -> pl.DataFrame:
    """The `id` and the `element` id of each node."""
    statement = f"MATCH (n:{quoted(label)}) RETURN elementId(n), {'n[$key]' if key else 'elementId(n)'} AS id"
    rows = server.rows(statement, key=key)
    ids = columns.as_text(columns.series("id", [_plain(value) for _, value in rows]))
    return pl.DataFrame({"id": ids, "element": pl.Series([row[0] for row in rows], dtype=pl.String)})


def chosen_data(server: Server, label: str, reading: Reading) -> tuple[str | None, str | None]:
    """The vector property or else the relationship type: the user's, or the only one there is."""
    if reading.relationship is not None:
        reading.refuse("relationships", "vector_column")
        return None, reading.relationship
    if reading.vector_column is not None:
        if not isinstance(reading.vector_column, str):
            raise InputError("in Neo4j, the vectors are one property, which holds a list of numbers")
        return reading.vector_column, None
    sample = _table(
        [
            row[0]
            for row in server.rows(f"MATCH (n:{quoted(label)}) RETURN {_PAIRS} LIMIT {SAMPLE}", vector="")
        ]
    )
    lists = [c.name for c in sample if isinstance(c.dtype, pl.List) and c.dtype.inner.is_numeric()]
    vectors = [] if reading.kind == "graph" else list(filter(columns.is_vector_name, lists)) or lists
    types = [] if reading.kind == "vectors" else _types(server, label)
    if len(vectors) + len(types) != 1:
        raise InputError(
            f"choose what to cluster the {label!r} nodes by: --vector-column ({listed(lists)}) "
            f"or --relationship ({listed(types, 12)})"
        )
    return (vectors[0], None) if vectors else (None, types[0])


def _types(server: Server, label: str) -> list[str]:
    statement = f"MATCH (:{quoted(label)})-[r]->(:{quoted(label)}) RETURN DISTINCT type(r) AS t ORDER BY t"
    return [name for (name,) in server.rows(statement)]


def _refuse_missing(server: Server, label: str, vector: str, key: str | None, count: int) -> None:
    name = "n[$key]" if key else "elementId(n)"
    statement = f"MATCH (n:{quoted(label)}) WHERE n[$vector] IS NULL RETURN count(n), collect({name})[..3]"
    lacking, examples = server.rows(statement, vector=vector, key=key)[0]
    if lacking:
        raise InputError(
            f"{lacking:,} of {count:,} {label!r} nodes have no property {vector!r}, such as "
            f"{listed(examples)}; set it on them, or give the others a label of their own"
        )


# A node's properties as pairs, but for the vector and for what an earlier run wrote.
_PAIRS = f"""[k IN keys(n) WHERE NOT k IN [$vector, '{OWN}'] AND NOT (k IN coalesce(n.{OWN}, []) AND
    any(s IN {list(SUFFIXES)} WHERE k ENDS WITH s AND left(k, size(k) - size(s)) + '_levels' IN n.{OWN}))
    | [k, n[k]]]"""


def _nodes(
    server: Server, label: str, vector: str | None, parts: list[Any], advance: Any
) -> Iterator[np.ndarray]:
    """The vectors, if any, a batch at a time. Each node's element id and properties go into `parts`."""
    statement = f"MATCH (n:{quoted(label)}) RETURN elementId(n), {_PAIRS}, n[$vector]"
    for batch in server.batches(statement, vector=vector or ""):
        elements, properties, values = zip(*batch, strict=True)
        parts += zip(elements, properties, strict=True)
        if vector is not None:
            yield _block(values, vector)
        advance(len(batch))


def _block(values: Sequence[Any], name: str) -> np.ndarray:
    values = [value if isinstance(value, list) else _plain(value) for value in values]
    if not all(isinstance(value, list) and value and type(value[0]) in (int, float) for value in values):
        raise InputError(f"the property {name!r} must be a list of numbers on every node")
    if len(lengths := set(map(len, values))) > 1:
        raise InputError(f"the lists in the property {name!r} differ in length: {listed(sorted(lengths))}")
    return np.array(values, np.float64)


def _relationships(
    server: Server, label: str, kind: str, elements: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of the ends, and the properties. They are sorted, so that every read gives the same order."""
    # A record for each node, not each relationship: the driver spends most of its time per record.
    statement = f"""MATCH (a:{quoted(label)}) RETURN [(a)-[r:{quoted(kind)}]->(b:{quoted(label)})
        | [elementId(a), elementId(b), [k IN keys(r) WHERE k <> '{OWN}' | [k, r[k]]]]] AS arcs"""
    parts: list[pl.DataFrame] = []
    properties: list[Any] = []
    with progress.step("Reading relationships", len(elements)) as advance:
        for batch in server.batches(statement):
            if arcs := [arc for record in batch for arc in record[0]]:
                sources, targets, pairs = zip(*arcs, strict=True)
                parts.append(pl.DataFrame({"source": sources, "target": targets}))
                properties += pairs
            advance(len(batch))
    if not parts:
        raise InputError(
            f"no {kind!r} relationship joins two {label!r} nodes; "
            f"those that do are {listed(_types(server, label), 12)}"
        )
    rows = pl.int_range(len(elements), dtype=pl.Int32, eager=True)
    links = pl.concat(parts).select(pl.all().replace_strict(elements, rows, default=None))
    if any(end.has_nulls() for end in links):
        raise InputError(f"{label!r} nodes were added while they were being read; try again")
    order, attributes = np.lexsort((links["target"], links["source"])), _table(properties)
    return links[order], attributes[order] if attributes.width else attributes


def _table(properties: Sequence[Sequence[Any]]) -> pl.DataFrame:
    table = columns.frame([{key: _plain(value) for key, value in pairs} for pairs in properties])
    return pl.DataFrame(sorted(table, key=lambda column: column.name))


def _plain(value: Any) -> Any:
    """The driver's dates, times and vectors as Python's own, and its points and durations as text."""
    if isinstance(value, list):
        return value if not value or isinstance(value[0], int | float | str) else list(map(_plain, value))
    if hasattr(value, "to_native"):
        return value.to_native()
    return str(value) if isinstance(value, tuple) else bytes(value) if isinstance(value, bytearray) else value
