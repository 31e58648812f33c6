"""Exports.

In: a `Clustering`. Out: a table, a drawing for Gephi, a picture, a report, or another library's object.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ..core.clustering import Clustering
from ..core.errors import InputError, check_choice
from .tables import beside, full_table, labels_table, user_columns, write_table
from .targets import GRAPHS, PICTURES, TABLES, Target, atomic, check_target

if TYPE_CHECKING:
    from .views import Drawing

__all__ = ["atomic", "check_target", "write", "write_columns", "write_labels", "write_table"]


def write(
    clustering: Clustering,
    path: Target,
    *,
    view: str = "items",
    around: Iterable[int | str] | int | str = (),
    edges: str | None = None,
    relayout: bool = False,
    images: Target | None = None,
    title: str | None = None,
) -> None:
    """Write a table, a graph file, a picture or the report. The file appears whole or not at all.

    Parameters
    ----------
    clustering : Clustering
    path : path
        Its suffix gives the format: .csv, .tsv, .parquet, .graphml, .gexf, .png, .svg or .html.
    view : {"items", "clusters"}
        What the nodes of a graph file or a picture are.
    around : cluster ids or names
        Draw only these clusters, with their surroundings.
    edges : {"strong", "all", "linked", "none"}, optional
    relayout : bool
        Ignore saved positions.
    images : path, optional
        The folder that the report's image paths start from.
    title : str, optional
        The report's.

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust import export
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> export.write(result, "clusters.gexf", view="clusters")
    >>> len(nx.read_gexf("clusters.gexf"))
    2
    """
    check_target(path)
    check_choice("view", view, ("items", "clusters"))
    suffix = Path(path).suffix.lower()
    chosen = list(around) if isinstance(around, Iterable) and not isinstance(around, str) else [around]
    if suffix not in (*GRAPHS, *PICTURES) and (view != "items" or chosen or edges or relayout):
        raise InputError("view, around, edges and relayout apply only to .graphml, .gexf, .png and .svg")
    if suffix != ".html" and (images or title):
        raise InputError("images and title apply only to the .html report")
    if view == "clusters" and (chosen or edges):
        raise InputError("around and edges apply only to the view of items")
    if suffix in TABLES:
        write_table(full_table(clustering, user_columns(clustering.items, bool(clustering.names))), path)
    elif suffix in (*GRAPHS, *PICTURES):
        from . import views

        if view == "clusters":
            _draw(views.clusters(clustering), path)
        elif chosen:
            _draw(views.around(clustering, chosen, edges, relayout), path)
        else:
            _draw(views.items(clustering, edges, relayout), path)
    else:
        from .report import write_report

        folders = [Path(images)] if images else [Path(), Path(path).parent]
        with atomic(path) as temporary:
            write_report(clustering, temporary, title or "graphclust", folders)


def write_labels(clustering: Clustering, path: Target | None) -> None:
    """Write the labels file.

    Parameters
    ----------
    clustering : Clustering
    path : path or None
        None is stdout. A path that is no table gets what `write` gives it.

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust import export
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> export.write_labels(result, None)
    id,cluster,confidence
    0,0,...
    """
    if path is None or Path(path).suffix.lower() in TABLES:
        write_table(labels_table(clustering), path)
    else:
        write(clustering, path)


def write_columns(clustering: Clustering, path: Target, labels: Mapping[str, np.ndarray]) -> None:
    """Write a table or a graph file with one column of labels per method.

    Parameters
    ----------
    clustering : Clustering
        It gives the ids, and the layout and colours.
    path : path
    labels : mapping of str to ndarray of shape (n,)

    Examples
    --------
    >>> import graphclust, networkx as nx
    >>> from graphclust import export
    >>> result = graphclust.cluster(nx.barbell_graph(4, 0))
    >>> export.write_columns(result, "all.gexf", {"mine": result.labels + 5})
    >>> nx.read_gexf("all.gexf").nodes["0"]["mine"]
    5
    """
    check_target(path, suffixes=(*TABLES, *GRAPHS))
    more = [pl.Series(name, values) for name, values in labels.items()]
    if Path(path).suffix.lower() in TABLES:
        write_table(beside(clustering.items.ids.to_frame("id"), more), path)
    else:
        from . import views

        _draw(views.items(clustering, None, False, more), path)


def _draw(drawing: "Drawing", path: Target) -> None:
    from .gephi import write_gexf, write_graphml
    from .pictures import write_picture

    writers = {".gexf": write_gexf, ".graphml": write_graphml} | dict.fromkeys(PICTURES, write_picture)
    with atomic(path) as temporary:
        writers[Path(path).suffix.lower()](drawing, temporary)
