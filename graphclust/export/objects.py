"""A clustering for other Python tools: NetworkX, Matplotlib and notebooks."""

from html import escape
from typing import TYPE_CHECKING, Any

import polars as pl

from ..core.clustering import Clustering
from ..core.extras import require
from . import pictures, summary, views
from .colors import palette
from .overview import Overview
from .tables import full_table, user_columns

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes

LISTED = 10  # clusters in a notebook's summary


def to_networkx(clustering: Clustering, edges: str | None) -> "nx.Graph":
    """Nodes are a graph's own objects, or else ids. Parallel edges make it a multigraph."""
    import networkx as nx

    links, directed = views.edge_data(clustering, edges)
    ends = (
        links.select("source", "target")
        if directed
        else links.select(
            source=pl.min_horizontal("source", "target"), target=pl.max_horizontal("source", "target")
        )
    )
    kinds = (nx.MultiGraph, nx.MultiDiGraph) if ends.is_duplicated().any() else (nx.Graph, nx.DiGraph)
    graph = kinds[directed]()
    keys = clustering.items.keys or clustering.items.ids.to_list()
    nodes = full_table(clustering, user_columns(clustering.items, bool(clustering.names))).drop("id")
    graph.add_nodes_from(zip(keys, _records(nodes), strict=True))
    sources, targets = ([keys[row] for row in links[end]] for end in ("source", "target"))
    graph.add_edges_from(zip(sources, targets, _records(links.drop("source", "target")), strict=True))
    return graph


def plot(clustering: Clustering, ax: "Axes | None") -> "Axes":
    """See `Result.plot`. A network is drawn with its edges."""
    ax = ax or require("matplotlib.pyplot", "plot", "plot()").figure(figsize=(8, 8)).gca()
    pictures.draw(views.items(clustering, "none" if clustering.items.edges is None else None), ax)
    ax.set_title(summary.headline(clustering))
    return ax


def notebook_html(clustering: Clustering) -> str:
    """The summary, and the largest clusters with their most typical members."""
    overview, (headline, *details) = Overview.of(clustering), summary.text(clustering).split("\n")
    rows = []
    for number, color in enumerate(palette(overview.sizes[:LISTED])):
        id_, size = overview.ids[number], overview.sizes[number]
        typical = clustering.items.ids.gather(
            overview.typical_first[overview.starts[number] :][: min(size, 3)]
        )
        width = 1 + 120 * size // overview.sizes[0]
        bar = f'<div style="width:{width}px;height:10px;background:#{color.tobytes().hex()}"></div>'
        cells = id_, escape(clustering.names.get(id_, "")), f"{size:,}", bar, escape(", ".join(typical))
        rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    head = "".join(f"<th>{name}</th>" for name in ("cluster", "name", "items", "", "most typical"))
    lines = "<br>".join([f"<b>{escape(headline)}</b>", *map(escape, details)])
    return f'<div class="tex2jax_ignore"><p>{lines}</p><table><tr>{head}</tr>{"".join(rows)}</table></div>'


def _records(table: pl.DataFrame) -> list[dict[str, Any]]:
    """Rows without their missing values, with float32 as the decimals that a file would hold."""
    table = table.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
    return [{name: value for name, value in row.items() if value is not None} for row in table.to_dicts()]
