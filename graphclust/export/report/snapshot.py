"""All that the front end may ask about a clustering, as the data of a report."""

import base64
from typing import Any

import numpy as np

from ...core.hierarchy import parents_of
from ...parallel import map_blocks
from .catalog import EDGES, TYPICAL, Catalog, packed
from .records import NEIGHBORS, as_text

THUMBNAILS = 3000
SIDE = 96  # pixels
TEXT = 100_000_000  # bytes of the user's columns; browsers cannot parse much more


def of(catalog: Catalog) -> dict[str, Any]:
    clustering, records, overview = catalog.clustering, catalog.records, catalog.overview()
    order = catalog.ordered(np.arange(len(clustering.labels)))
    columns, room = [], TEXT
    for column in map(as_text, records.columns):
        size = column.str.len_bytes().cast(int).sum()
        columns.append(column.to_list() if size <= room else [])
        if size <= room:
            room -= int(size)
        else:
            overview["notes"].append(f"the column {column.name!r} is too large for a report; serve shows it")
    leaves = catalog.groups(0).of_item
    return {
        "overview": overview,
        "ids": records.items.ids.to_list(),
        "columns": columns,
        "confidence": packed(np.round(100 * clustering.confidence), "u1"),
        "order": packed(order, "<u4"),
        "leaves": packed(leaves, "<u4"),
        "levels": [
            catalog.columns(level)
            | {"ofLeaf": packed(parents_of(leaves, catalog.groups(level).of_item), "<u4")}
            for level in range(len(overview["levels"]))
        ],
        "arcs": _arcs(catalog),
        "map": catalog.map(),
        "questions": catalog.questions,
        "pictures": _thumbnails(catalog, order),
    }


def _arcs(catalog: Catalog) -> dict[str, str]:
    """A network's heaviest edges, or else as many of each item's nearest neighbours as there is room for."""
    nodes, edges = catalog.records.nodes, catalog.records.items.edges
    if edges is not None:
        kept = np.argsort(-edges.weights, kind="stable")[: 2 * EDGES]
        sources, targets, values = edges.sources[kept], edges.targets[kept], edges.weights[kept]
    else:
        graph, rows = catalog.records.graph, np.flatnonzero(nodes.of_item >= 0)
        graph = graph.top(min(NEIGHBORS, EDGES // max(len(rows), 1)))
        arcs = graph.arcs_of(nodes.of_item[rows])
        sources = np.repeat(rows, np.diff(graph.indptr)[nodes.of_item[rows]])
        targets, values = nodes.first[graph.indices[arcs]], graph.values[arcs]
    return {
        "sources": packed(sources, "<u4"),
        "targets": packed(targets, "<u4"),
        "values": packed(values, "<f4"),
    }


def _thumbnails(catalog: Catalog, order: np.ndarray) -> dict[int, str]:
    """Data URLs by row: for the questions, the largest clusters' covers, and then those clusters' members."""
    pictures, groups = catalog.records.pictures, catalog.groups(catalog.level)
    if not pictures.found:
        return {}
    order = order[np.argsort(groups.of_item[order], kind="stable")]
    rank = np.arange(len(order)) - np.repeat(groups.sizes.cumsum() - groups.sizes, groups.sizes)
    asked = [row for question in catalog.questions for row in question["rows"]]
    covers = order[rank < TYPICAL][: THUMBNAILS // 2]
    rest = order[np.argsort(rank // 24, kind="stable")[:THUMBNAILS]]
    rows = list(dict.fromkeys([*asked, *covers.tolist(), *rest.tolist()]))[:THUMBNAILS]
    blocks = map_blocks(
        lambda a, b: [pictures.thumbnail(row, SIDE) for row in rows[a:b]], len(rows), 32, "Making thumbnails"
    )
    return {
        row: f"data:{made.media_type};base64,{base64.b64encode(made.data).decode()}"
        for row, made in zip(rows, (made for block in blocks for made in block), strict=True)
        if made
    }
