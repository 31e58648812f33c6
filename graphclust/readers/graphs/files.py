"""Graph files other than XML and tables: GML, Pajek, SIF, NetworkX's lists, and JSON."""

import ast
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Items, row_ids
from .. import columns, limits
from ..options import Reading, pick
from ..paths import suffix
from ..tables import layout
from ..tables.numbers import count_numbers
from . import edge_lists, edges
from .objects import from_networkx, saved_positions

_GML_VALUE = re.compile(
    r'"[^"]*"|#.*|(?<=\s)(?:([+-]?\d+)(e[+-]?\d+)|([+-]?inf|nan)|(true|false))(?=[\s\]])', re.I
)
_DICT_EDGE = r"^(.+?)([ \t,;|])(\{(?:['\"].*)?\})\s*$"
_RELATIONS = {"pp", "pd", "pr", "rc", "cr", "gl", "pm", "mp"}  # Cytoscape's usual ones


def from_file(path: Path, reading: Reading) -> Items:
    """The graph in a file whose suffix says that it holds one."""
    if suffix(path) in (".graphml", ".gexf"):
        from . import xml

        return xml.from_file(path, reading)
    limits.check_file(path, 30)
    reader = {".gml": _gml, ".net": _pajek, ".pajek": _pajek}.get(suffix(path), _adjacency_list)
    return reader(path, reading)


def from_text(path: Path, reading: Reading) -> Items | None:
    """The graph in SIF or in NetworkX's edges with dicts, which are no tables; or None for other text."""
    if reading.kind == "vectors" or reading.vector_column is not None or reading.header:
        return None
    lines = [line for line in layout.first_lines(path) if line.strip() and not line.startswith("#")]
    if not lines or len(lines[0]) > 10_000:
        return None
    found = re.match(_DICT_EDGE, lines[0])
    if found and len(found[1].split(found[2])) == 2:
        return _edges_with_dicts(path, found[2], reading)
    return _adjacency_list(path, reading) if _is_sif(lines) else None


def _lines(path: Path) -> pl.Series:
    limits.check_file(path, 30)
    lines = pl.Series(path.read_text("utf-8-sig").split("\n")).str.strip_chars()
    return lines.filter((lines != "") & ~lines.str.starts_with("#"))


def _edges_with_dicts(path: Path, separator: str, reading: Reading) -> Items:
    """What `nx.write_edgelist` writes by default. The dicts are parsed as literals, and never run."""
    lines = _lines(path)
    source, target, data = lines.str.splitn(separator, 3).struct.unnest()
    data = data.fill_null("{}").str.replace_all(r"np\.\w+\(([^()]*)\)", "${1}")
    distinct = data.unique()
    try:
        attributes = columns.frame([dict(ast.literal_eval(text)) for text in distinct])
    except (ValueError, SyntaxError, TypeError, RecursionError):
        raise InputError(
            "each line must hold two nodes and a dict of plain values; one is malformed or cut off"
        ) from None
    if attributes.width:
        attributes = attributes[data.replace_strict(distinct, np.arange(len(distinct)))]
    table = pl.DataFrame([source, target, *attributes])
    return edge_lists.from_edge_list(table, (source.name, target.name), reading, named=True)


def _is_sif(lines: list[str]) -> bool:
    """Whether the second word of each line is a relation between the first and the others."""
    separator = "\t" if any("\t" in line for line in lines) else None
    rows = [line.strip().split(separator) for line in lines]
    links = [row for row in rows if len(row) > 1]
    if not links or min(map(len, links)) < 3 or layout.HEADINGS & {cell.lower() for cell in rows[0]}:
        return False
    sources, relations = {row[0] for row in rows}, {row[1] for row in links}
    if len(relations) > len(links) / 2 + 1 or any(map(count_numbers, relations)):
        return False
    if links[0][1] not in _RELATIONS and all(row[1] != links[0][1] for row in links[1:]):
        return False  # the first line may be a header
    targets = {cell for row in links for cell in row[2:]}
    numbers = [cell for cell in targets if count_numbers(cell)]
    if numbers and (not all(map(str.isdigit, numbers)) or len(set(map(len, links))) == 1 < len(links[0]) - 2):
        return False  # an id, a label and coordinates
    return relations <= _RELATIONS or bool(sources & targets and not relations & (sources | targets))


def _adjacency_list(path: Path, reading: Reading) -> Items:
    """Lines of a node and its neighbours, with a relation between them in SIF. Tabs, if any, separate."""
    lines, first = _lines(path), 1 if suffix(path) == ".adjlist" else 2
    words = lines.str.extract_all(r"[^\t]+" if lines.str.contains("\t").any() else r"\S+")
    words = words.list.eval(pl.element().str.strip_chars())
    if first == 2 and (words.list.len() == 2).any():
        raise InputError(
            f"the line {lines.filter(words.list.len() == 2)[0][:40]!r} has a relation, but no target"
        )
    links = pl.DataFrame(
        {
            "source": words.list.first(),
            "interaction": words.list.get(1, null_on_oob=True),
            "target": words.list.slice(first),
        }
    )
    links = links.filter(pl.col("target").list.len() > 0).explode("target")
    ids = pl.concat([words.list.first(), links["target"]]).unique(maintain_order=True)
    attributes = links[["interaction"]] if first == 2 else pl.DataFrame()
    return edges.build(ids, pl.DataFrame(), links["source"], links["target"], attributes, None, reading)


def _gml(path: Path, reading: Reading) -> Items:
    """Labels are the ids where they tell the nodes apart, as in NetworkX."""
    import networkx as nx

    def respelled(value: re.Match[str]) -> str:
        """NetworkX needs a point before an exponent, INF and NAN in capitals, and booleans as numbers."""
        if value[4]:
            return str(int(value[4].lower() == "true"))
        return f"{value[1]}.0{value[2]}" if value[1] else (value[3] or "").upper() or value[0]

    text = re.sub(r'(?<=\sdirected\s)\s*"(\w+)"', r"\1", path.read_text("utf-8-sig"))
    text = _GML_VALUE.sub(respelled, text)
    if not re.search(r"^\s*multigraph\s", text, re.M):  # other programs repeat edges without saying so
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    try:
        graph = nx.parse_gml(text, label=None)
    except nx.NetworkXError as error:
        raise InputError(f"the GML is malformed or cut off: {error}") from None
    return _labelled(replace(from_networkx(graph, reading), keys=None), reading)


def _labelled(items: Items, reading: Reading) -> Items:
    """The items with their labels as ids, where those tell them apart."""
    if items.columns is None or "label" not in items.columns or reading.id_column or reading.ids is not None:
        return items
    labels, rest = columns.as_text(items.columns["label"]).alias("id"), items.columns.drop("label")
    if labels.has_nulls() or labels.n_unique() < len(items):
        return items
    return replace(items, ids=labels, columns=rest if rest.width else None)


def _pajek(path: Path, reading: Reading) -> Items:
    """igraph gives all edges the direction of the last section, so it is given one section at a time."""
    import igraph

    sections = re.split(r"(?m)^(?=[ \t]*\*)", path.read_text("utf-8-sig"))
    vertices = next((part for part in sections if re.match(r"\s*\*vertices", part, re.I)), None)
    if vertices is None:
        raise InputError("a Pajek file needs a *Vertices line; name a plain edge list .edges")
    limits.check_size(int(re.findall(r"\d+|$", vertices)[0] or 0))
    graphs, tables = [], []
    with tempfile.TemporaryDirectory(prefix="graphclust-") as folder:
        for part in [part for part in sections if re.match(r"\s*\*(arcs|edges|matrix)", part, re.I)] or [
            "*Edges"
        ]:
            Path(folder, "part.net").write_text(f"{vertices.strip()}\n{part.strip()}\n", "utf-8")
            try:
                graphs.append(graph := igraph.Graph.Read_Pajek(str(Path(folder, "part.net"))))
            except igraph.InternalError as error:
                raise InputError(f"the Pajek file is malformed or cut off: {error}") from None
            ends = pl.DataFrame(
                np.array(graph.get_edgelist(), np.int32).reshape(-1, 2), ["*from", "*to"], orient="row"
            )
            ends = ends.with_columns(pl.Series("*directed", np.full(len(ends), graph.is_directed())))
            tables.append(
                ends.hstack([columns.series(name, graph.es[name]) for name in graph.es.attributes()])
            )
    links, given = pl.concat(tables, how="diagonal_relaxed"), graphs[0].vs
    label = pick(given.attributes(), None, ["name", "id"])
    own = [name for name in given.attributes() if name not in ("name", "id", "x", "y", "z", "shape")]
    nodes = [columns.series(name, given[name]) for name in own] + (
        [columns.series("label", given[label])] if label else []
    )
    sources, targets, directed, *attributes = links
    items = edges.build(
        row_ids(len(given), 1),
        pl.DataFrame(nodes),
        sources,
        targets,
        pl.DataFrame(attributes),
        directed,
        reading,
    )
    placed = "x" in given.attributes()
    positions = saved_positions(list(zip(given["x"], given["y"], strict=True))) if placed else None
    return _labelled(replace(items, positions=positions), reading)


def from_json(document: Any, reading: Reading) -> Items | None:
    """The graph in node-link JSON as NetworkX, D3, graphology or Cytoscape write it; or else None."""
    if not isinstance(document, dict):
        return None
    parts = document.get("elements", document)
    if not isinstance(parts, dict) or not isinstance(parts.get("nodes"), list):
        return None
    if (key := pick(parts, None, ["edges", "links"])) is None:
        return None

    def flat(entry: Any) -> dict[str, Any]:
        entry = dict(entry) if isinstance(entry, dict) else {"id": entry}
        inner = [entry.pop(name) for name in ("data", "attributes") if isinstance(entry.get(name), dict)]
        return entry | {name: value for part in inner for name, value in part.items() if name not in entry}

    nodes, links = (columns.frame(list(map(flat, parts[name]))) for name in ("nodes", key))
    name = pick(nodes.columns, None, ["id", "key", "name"])
    ids = row_ids(len(parts["nodes"])) if name is None else _spelled(nodes[name])
    ends = next((pair for pair in edge_lists.END_NAMES if set(pair) <= set(links.columns)), ())
    if parts[key] and not ends:
        raise InputError(f"each of the {key} needs a source and a target")
    sources, targets = (_spelled(links[end]) for end in ends) if ends else (ids.clear(), ids.clear())
    if (
        ends
        and links[ends[0]].dtype.is_integer()
        and (name == "name" or not sources.is_in(ids.implode()).any())
    ):
        sources, targets = (ids.gather(links[end]) for end in ends)  # D3's links give positions
    options = document.get("options")
    said = options.get("type") if isinstance(options, dict) else document.get("directed")
    directed = {"True": True, "directed": True, "False": False, "undirected": False}.get(str(said))
    return edges.build(ids, nodes.drop(name or []), sources, targets, links.drop(ends), directed, reading)


def _spelled(ids: pl.Series) -> pl.Series:
    """JSON has lists for the tuples that NetworkX allows as nodes."""
    return (
        pl.Series([str(tuple(key)) for key in ids.to_list()])
        if isinstance(ids.dtype, pl.List)
        else columns.as_text(ids)
    )
