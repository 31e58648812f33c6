"""In: a `Clustering`. Out: what the front end in app/page shows of it, for `serve` a page at a time,
and for the report as one HTML file that works offline."""

from collections.abc import Sequence
from pathlib import Path

from ...core.clustering import Clustering
from . import page, snapshot
from .catalog import Catalog


def write_report(clustering: Clustering, path: Path, title: str, folders: Sequence[Path]) -> None:
    """Write the front end with all its data. Relative image paths are sought in `folders`."""
    catalog = Catalog(clustering, title, folders, tree=clustering.hierarchy)
    path.write_text(page.html(snapshot.of(catalog)), "utf-8")
