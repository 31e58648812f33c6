"""GraphML and GEXF files, with nodes and edges in the order that the file gives."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, iterparse
from xml.parsers import expat

import polars as pl

from ..._utils.escapes import from_xml
from ...core.errors import InputError
from ...core.items import Items
from .. import columns, limits
from ..options import Reading, listed
from . import edges
from .objects import saved_positions

_DIRECTED = dict.fromkeys(["directed", "true", "1"], True) | dict.fromkeys(
    ["undirected", "mutual", "false", "0"], False
)
_WHOLE, _REAL = ("int", "integer", "long", "short", "byte"), ("float", "double", "bigdecimal")


@dataclass
class _Part:
    """The nodes or the edges, as they are parsed."""

    keys: dict[Any, tuple[str, str, str | None]] = field(default_factory=dict)  # name, type and default
    rows: list[dict[Any, str | None]] = field(default_factory=list)  # by key; XML attributes as (name,)

    def text(self, key: Any) -> pl.Series:
        cells = pl.Series([row.get(key) for row in self.rows], dtype=pl.String)
        return pl.select(from_xml(pl.lit(cells))).to_series()

    def table(self) -> pl.DataFrame:
        found: dict[str, pl.Series] = {}
        for key, (name, kind, default) in self.keys.items():
            name = columns.usable(pl.select(from_xml(pl.lit(name))).item())
            column = _typed(self.text(key) if default is None else self.text(key).fill_null(default), kind)
            if name in found:  # NetworkX declares a name once for each type that it has
                column = pl.select(pl.coalesce(found[name], column)).to_series()
            if column.count():
                found[name] = column
        return pl.DataFrame(found)


def from_file(path: Path, reading: Reading) -> Items:
    """The graph in a GraphML or GEXF file."""
    limits.check_file(path, 8)
    _refuse_entities(path)
    nodes, links, default = _parse(path)
    table = nodes.table()
    positions = saved_positions(list(zip(nodes.text(("x",)), nodes.text(("y",)), strict=True)))
    if path.suffix.lower() == ".graphml" and {"x", "y"} <= set(table.columns):
        positions = saved_positions(table["x", "y"].rows())
        if positions is not None:
            drawn = ["r", "g", "b", "size"] if {"r", "g", "b"} <= set(table.columns) else []
            table = table.drop("x", "y", *drawn, strict=False)
    ids, sources, targets = nodes.text(("id",)), links.text(("source",)), links.text(("target",))
    said = links.text(("type",)).fill_null(links.text(("directed",))).fill_null(default)
    said = (said if len(said) else pl.Series([default])).str.strip_chars().str.to_lowercase()
    if len(unknown := said.filter(~said.is_in(list(_DIRECTED)))):
        raise InputError(
            f"an edge's direction must be one of {', '.join(_DIRECTED)}; got {listed(unknown.unique())}"
        )
    directed = said.replace_strict(_DIRECTED, return_dtype=pl.Boolean)
    items = edges.build(ids, table, sources, targets, links.table(), directed, reading)
    return replace(items, positions=positions)


def _refuse_entities(path: Path) -> None:
    """Entities can only be declared before the root element, so only that part is read."""

    def declared(*_: Any) -> None:
        raise InputError("the XML declares entities, which are never expanded")

    def started(*_: Any) -> None:
        raise StopIteration

    parser = expat.ParserCreate()
    parser.EntityDeclHandler, parser.StartElementHandler = declared, started
    with open(path, "rb") as file, suppress(StopIteration, expat.ExpatError):
        parser.ParseFile(file)


def _elements(path: Path) -> Iterator[tuple[str, Element]]:
    """Each element once it is whole, without its namespace, which programs spell in many ways."""
    try:
        for _, element in iterparse(path):
            element.tag = element.tag.rpartition("}")[2]
            yield element.tag, element
    except ParseError as error:
        raise InputError(f"the XML is malformed or cut off: {error}") from None


def _parse(path: Path) -> tuple[_Part, _Part, str]:
    parts = {"node": _Part(), "edge": _Part()}
    for part in parts.values():
        part.keys[("label",)] = "label", "string", None
    parts["edge"].keys[("weight",)] = "weight", "double", None
    default = "undirected"
    for tag, element in _elements(path):
        if tag in parts:
            row: dict[Any, str | None] = {(name,): value for name, value in element.items()}
            for child in element.iter():
                if child.tag == "data":
                    row[child.get("key")] = child.text
                elif child.tag == "attvalue":
                    row[child.get("for", child.get("id"))] = child.get("value")
                elif child.tag in ("position", "Geometry"):  # GEXF's, and yEd's
                    row["x",], row["y",] = child.get("x"), child.get("y")
                elif child.tag == "NodeLabel":
                    row["label",] = child.text
            parts[tag].rows.append(row)
            element.clear()
        elif tag == "key" and "yfiles.type" not in element.attrib:
            for name, part in parts.items():
                if element.get("for", "all") in (name, "all"):
                    part.keys[element.get("id")] = _declared(element, "attr.name", "attr.type")
        elif tag == "attributes" and element.get("class") in parts:
            for child in element:
                parts[element.attrib["class"]].keys[child.get("id")] = _declared(child, "title", "type")
        elif tag == "graph":
            default = element.get("edgedefault") or element.get("defaultedgetype") or "undirected"
        elif tag == "hyperedge":
            raise InputError("the graph has hyperedges; only edges between two nodes can be read")
    return parts["node"], parts["edge"], default


def _declared(element: Element, name: str, kind: str) -> tuple[str, str, str | None]:
    return (
        element.get(name) or element.get("id", ""),
        element.get(kind, "string").lower(),
        element.findtext("default"),
    )


def _typed(cells: pl.Series, kind: str) -> pl.Series:
    """Cells as the declared type, or as text if any is not of that type."""
    bare = cells.str.strip_chars().replace("", None)
    if kind == "boolean":
        typed = bare.str.to_lowercase().replace_strict(
            {"true": True, "1": True, "false": False, "0": False}, default=None
        )
    elif kind in _WHOLE or kind in _REAL:
        typed = bare.cast(pl.Int64 if kind in _WHOLE else pl.Float64, strict=False)
    else:
        return cells
    return typed if typed.null_count() == bare.null_count() else cells
