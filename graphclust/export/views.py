"""The three drawings: items, clusters, and chosen clusters with their surroundings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..core.clustering import Clustering
from ..core.errors import InputError
from ..core.items import Edges, Items
from ..core.keywords import keywords
from ..core.nodes import Nodes
from . import edges, layout
from .colors import palette
from .layout.discs import discs
from .overview import Overview
from .tables import beside, full_table, user_columns

# Gephi takes attributes of these names, in any case, for the drawing instead of showing them as data.
STYLES = ("label", "r", "g", "b", "color")
NODE_STYLES = (*STYLES, "nodelabel", "x", "y", "z", "xpos", "ypos", "zpos", "size", "viz")
EDGE_STYLES = (*STYLES, "weight", "edge weight", "edgelabel", "key", "id", "edgeid")
UNIT = 20  # Gephi's units between adjacent items
KEYWORDS = 3  # in a label
LINKS = 3  # edges drawn from each cluster
SURROUNDING = 200  # the most items drawn around chosen clusters, or as many as they have members


@dataclass(frozen=True, eq=False)
class Drawing:
    """What a graph file or a picture holds, in Gephi's units."""

    nodes: pl.DataFrame  # id, then the data
    style: pl.DataFrame  # label, x, y, size, r, g, b
    edges: pl.DataFrame  # source and target rows, weight, then the data
    captions: pl.DataFrame  # what a picture writes, in order of need: text, x, y, and the size of its subject
    directed: bool = False


def node_data(clustering: Clustering, more: Iterable[pl.Series] = ()) -> pl.DataFrame:
    """The data of each item, under names that Gephi shows as columns. A graph's own labels stay `label`.

    Parameters
    ----------
    clustering : Clustering
    more : iterable of polars.Series
        Further columns, which go before the user's.

    Returns
    -------
    polars.DataFrame

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export import views
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> views.node_data(result)["degree"][3]
    4
    """
    own = user_columns(clustering.items, bool(clustering.names))
    if (labels := _own_labels(clustering.items)) is not None:
        own = [column for column in own if column.name != labels.name]
    table = full_table(clustering, [*more, *own], NODE_STYLES)
    return table if labels is None else table.with_columns(labels)


def edge_data(clustering: Clustering, which: str | None) -> tuple[pl.DataFrame, bool]:
    """The edges, with their data under names that Gephi shows as columns.

    Parameters
    ----------
    clustering : Clustering
    which : {"strong", "all", "linked", "none"} or None
        By default a network's own edges, or else the strong ones.

    Returns
    -------
    edges : polars.DataFrame
        `source` and `target` rows, `weight`, and other data.
    directed : bool

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export import views
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> len(views.edge_data(result, None)[0])
    13
    """
    table, directed = edges.select(clustering, which)
    kept = [name for name in ("source", "target", "weight", "label") if name in table.columns]
    return beside(table[kept], table.drop(kept), EDGE_STYLES), directed


def items(
    clustering: Clustering, which: str | None = None, relayout: bool = False, more: Sequence[pl.Series] = ()
) -> Drawing:
    """Draw every item.

    Parameters
    ----------
    clustering : Clustering
    which : {"strong", "all", "linked", "none"} or None
        By default a network's own edges, or else the strong ones.
    relayout : bool
        Ignore saved positions.
    more : sequence of polars.Series
        Further columns.

    Returns
    -------
    Drawing

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export import views
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> len(views.items(result).nodes)
    8
    """
    links, directed = edge_data(clustering, which)
    saved = None if relayout else clustering.items.positions
    return _of_items(clustering, Overview.of(clustering), node_data(clustering, more), saved, links, directed)


def clusters(clustering: Clustering) -> Drawing:
    """Draw one node per cluster, with edges to its closest clusters.

    Parameters
    ----------
    clustering : Clustering

    Returns
    -------
    Drawing

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export import views
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> views.clusters(result).nodes["members"].to_list()
    [4, 4]
    """
    overview = Overview.of(clustering)
    centres, radii = discs(overview)
    ids = pl.Series(overview.ids)
    confidence = np.bincount(overview.of_item, clustering.confidence, len(ids)) / overview.sizes
    nodes = pl.DataFrame({"id": ids.cast(pl.String), "cluster": ids, "members": overview.sizes}).with_columns(
        confidence=pl.Series(confidence.astype(np.float64)).round(4),
        typical=clustering.items.ids.gather(overview.typical_first[overview.starts]),
    )
    if clustering.names:
        nodes = nodes.with_columns(name=_names(clustering, ids))
    count = clustering.n_clusters  # items labelled -1 are not drawn
    links = overview.links.filter(pl.col("b") < count)
    ends = pl.Series(links["a", "b"].to_numpy().ravel()).to_frame("end")
    places = ends.select(pl.int_range(pl.len()).over("end")).to_numpy().reshape(-1, 2)
    links = links.filter(places.min(1) < LINKS).select(source="a", target="b", weight="weight", arcs="arcs")
    if (about := _keywords(clustering, ids)).count():
        nodes = nodes.with_columns(about)
    label = _names(clustering, ids).fill_null(about).fill_null(nodes["id"])
    style = _style(label, _scaled(centres), 0.6 * UNIT * radii, palette(overview.sizes))[:count]
    captions = style.head(layout.HUBS).select("x", "y", "size", text="label")
    return Drawing(nodes[:count], style, links, captions)


def around(clustering: Clustering, chosen: Iterable[int | str], which: str | None, relayout: bool) -> Drawing:
    """Draw the members of some clusters, and the other items closest to them.

    Parameters
    ----------
    clustering : Clustering
    chosen : iterable of cluster ids or names
    which : {"strong", "all", "linked", "none"} or None
        By default a network's own edges, or else the strong ones.
    relayout : bool
        Ignore saved positions.

    Returns
    -------
    Drawing

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust.export import views
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> views.around(result, [0], None, False).nodes["chosen"].to_list()
    [True, True, True, True, False]
    """
    member = np.isin(clustering.labels, [id_ for wanted in chosen for id_ in _find(clustering, wanted)])
    nodes, graph = clustering.nodes, clustering.node_graph
    inside = member[nodes.first]
    crossing = graph.where(np.repeat(inside, np.diff(graph.indptr)) != inside[graph.indices])
    outside = edges.measured(crossing).sort("weight", descending=True, maintain_order=True)
    outside = outside.with_columns(
        pl.Series(end, nodes.first[outside[end]], pl.Int32) for end in ("source", "target")
    )
    outer = pl.Series(np.where(member[outside["source"]], outside["target"], outside["source"]))
    best = outer.is_first_distinct().arg_true().head(max(SURROUNDING, int(member.sum())))
    shown = member.copy()
    shown[outer[best]] = True
    rows = np.flatnonzero(shown)

    links, directed = edge_data(clustering, which)
    if which in (None, "strong") and clustering.items.edges is None:  # every outsider shows why it is here
        pair = pl.struct(
            low=pl.min_horizontal("source", "target"), high=pl.max_horizontal("source", "target")
        )
        links = links.filter(shown[links["source"]] & shown[links["target"]])
        links = pl.concat([links, outside[best]]).filter(pair.is_first_distinct())
    links = links.filter(shown[links["source"]] & shown[links["target"]])
    links = links.with_columns(
        pl.Series(end, np.searchsorted(rows, links[end])) for end in ("source", "target")
    )
    saved = None if relayout or clustering.items.positions is None else clustering.items.positions[rows]
    data = node_data(clustering, [pl.Series("chosen", member)])[rows]
    return _of_items(clustering, Overview.of(_part(clustering, rows)), data, saved, links, directed)


def _find(clustering: Clustering, wanted: int | str) -> list[int]:
    """Cluster ids by id or, failing that, by name."""
    if str(wanted).isdecimal() and int(wanted) in clustering.labels:
        return [int(wanted)]
    found = [id_ for id_, name in clustering.names.items() if name == wanted]
    if not found:
        raise InputError(f"no cluster has the id or name {wanted!r}")
    return found


def _part(clustering: Clustering, rows: np.ndarray) -> Clustering:
    """Enough of a clustering of these rows to lay them out."""
    of_item = clustering.nodes.of_item[rows]
    kept, first = np.unique(of_item, return_index=True)
    kept, first = kept[kept >= 0], first[kept >= 0]
    nodes = Nodes(np.where(of_item < 0, -1, np.searchsorted(kept, of_item)), first)
    graph = clustering.node_graph.subgraph(kept)
    own = None if clustering.items.edges is None else Edges(*graph.pairs())
    part = Items(clustering.items.kind, clustering.items.ids.gather(rows), edges=own)
    return Clustering(
        items=part,
        labels=clustering.labels[rows],
        confidence=clustering.confidence[rows],
        nodes=nodes,
        node_graph=graph,
        names=clustering.names,
    )


def _of_items(
    whole: Clustering,
    overview: Overview,
    nodes: pl.DataFrame,
    saved: np.ndarray | None,
    links: pl.DataFrame,
    directed: bool,
) -> Drawing:
    network, unit = whole.items.edges is not None, UNIT if saved is None else 1
    placed = layout.arrange(overview, saved, nodes["pagerank"].to_numpy() if network else None)
    ids = pl.Series(overview.ids)
    about = _keywords(whole, ids)
    names = _names(whole, ids)
    titles = names if whole.items.texts is None else names.fill_null(about)
    own = nodes["label"] if "label" in nodes.columns else nodes["id"].clear(len(nodes))
    label = own.fill_null(titles.gather(overview.of_item)).fill_null(nodes["id"])
    positions = _scaled(placed.items) if saved is None else saved
    style = _style(label, positions, unit * placed.sizes, palette(overview.sizes)[overview.of_item])
    hubs = style.select("x", "y", "size", text=own.fill_null(nodes["id"]))[placed.labelled]
    described = about.fill_null(ids.cast(pl.String)).set(pl.Series(overview.sizes < 2), None)
    titles = titles if network else names.fill_null(described)
    captions = pl.concat(
        [_captions(titles.set(ids < 0, None), unit * placed.centres, unit * placed.radii), hubs]
    )
    return Drawing(nodes.drop("label", strict=False), style, links, captions, directed)


def _captions(titles: pl.Series, centres: np.ndarray, radii: np.ndarray) -> pl.DataFrame:
    captions = pl.DataFrame({"x": centres[:, 0], "y": centres[:, 1], "size": radii, "text": titles})
    return captions.drop_nulls().head(layout.HUBS)


def _names(clustering: Clustering, clusters: pl.Series) -> pl.Series:
    return clusters.replace_strict(clustering.names, default=None, return_dtype=pl.String)


def _keywords(clustering: Clustering, clusters: pl.Series) -> pl.Series:
    """The first keywords of these clusters as a text each, or null."""
    words = (
        keywords(clustering.items, clustering.labels).list.head(KEYWORDS).list.join(", ").replace("", None)
    )
    return words.gather(np.searchsorted(np.unique(clustering.labels), clusters)).set(clusters < 0, None)


def _own_labels(given: Items) -> pl.Series | None:
    if given.kind == "graph" and given.columns is not None and given.columns.schema.get("label") == pl.String:
        return given.columns["label"]
    return None


def _scaled(positions: np.ndarray) -> np.ndarray:
    return np.round(UNIT * positions, 1)


def _style(label: pl.Series, positions: np.ndarray, sizes: np.ndarray, colors: np.ndarray) -> pl.DataFrame:
    place = {
        "label": label,
        "x": positions[:, 0],
        "y": positions[:, 1],
        "size": pl.Series(sizes, dtype=pl.Float64).round_sig_figs(4),
    }
    return pl.DataFrame(place | dict(zip("rgb", colors.T, strict=True)))
