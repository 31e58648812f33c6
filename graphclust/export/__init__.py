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
    """Write by suffix. The file appears whole or not at all.

    GraphML and GEXF take `view` (items or clusters), `around` (ids or names of the clusters to draw,
    with their surroundings), `edges` (strong, all, linked or none) and `relayout` (ignore saved
    positions). The report takes `images` (the folder that image paths start from) and `title`.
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
        write_table(full_table(clustering, user_columns(clustering)), path)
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
            write_report(clustering, temporary, title or "Clusters", folders)


def write_labels(clustering: Clustering, path: Target | None) -> None:
    """The labels file, on stdout for None. A path that is no table gets what `write` gives it."""
    if path is None or Path(path).suffix.lower() in TABLES:
        write_table(labels_table(clustering), path)
    else:
        write(clustering, path)


def write_columns(clustering: Clustering, path: Target, labels: Mapping[str, np.ndarray]) -> None:
    """One column of labels per method. A drawing is laid out and coloured by `clustering`."""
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
