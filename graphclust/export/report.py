"""One HTML file that works offline. The page gets its data as JSON, and never builds markup from it."""

import base64
import json
import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from ..core.clustering import Clustering
from . import layout, summary, thumbnails
from .colors import palette
from .overview import Overview

SHOWN = 5  # most typical members of a cluster, and least
MERGES = 50
THUMBNAILS = 3000
MEASURES = {"cosine": "cosine", "euclidean": "distance", "graph": "weight"}


def write_report(clustering: Clustering, path: Path, title: str, folders: Sequence[Path]) -> None:
    page = files(__package__) / "page"
    data = json.dumps(_data(clustering, title, folders), ensure_ascii=False, separators=(",", ":"))
    parts = {
        "style": (page / "report.css").read_text("utf-8"),
        "script": "".join((page / name).read_text("utf-8") for name in ("data.js", "map.js", "lists.js")),
        "data": data.replace("<", "\\u003c"),
    }
    html = re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], (page / "report.html").read_text("utf-8"))
    path.write_text(html, "utf-8")


def _data(clustering: Clustering, title: str, folders: Sequence[Path]) -> dict[str, Any]:
    """Items are ordered by cluster and then by typicality, so that a cluster is a range of them."""
    overview, items = Overview.of(clustering), clustering.items
    placed, rows, merges = layout.arrange(overview), overview.typical_first, overview.likely_merges(MERGES)
    place = np.argsort(rows)
    pairs = merges["item_a", "item_b"].to_numpy()
    pictures = thumbnails.make(items, _pictured(overview, pairs), folders)
    notes = list(clustering.notes)
    if not pictures and len(items) and (paths := thumbnails.image_paths(items)) is not None:
        notes.append(f"no image in the column {paths.name!r} could be read; --images names their folder")
    own = items.columns if items.kind == "graph" else None
    labelled = own is not None and "label" in own.columns and not own["label"].dtype.is_nested()
    return {
        "title": title,
        "settings": summary.settings(clustering),
        "notes": notes,
        "measure": MEASURES.get(overview.graph.metric, overview.graph.metric),
        "shown": SHOWN,
        "ids": items.ids.gather(rows).to_list(),
        "labels": own["label"].gather(rows).cast(str).to_list() if own is not None and labelled else None,
        "positions": _packed(placed.items[rows], "<f4"),
        "confidence": _packed(np.round(100 * clustering.confidence[rows]), "u1"),
        "density": _packed(255 * overview.density[rows], "u1"),
        "clusterIds": overview.ids.tolist(),
        "sizes": overview.sizes.tolist(),
        "centres": _packed(placed.centres, "<f4"),
        "colors": _packed(palette(overview.sizes), "u1"),
        "names": {str(id_): name for id_, name in clustering.names.items()},
        "merges": list(
            zip(*place[pairs].T.tolist(), merges["value"].to_list(), merges["arcs"].to_list(), strict=True)
        ),
        "pictures": {int(place[row]): url for row, url in pictures.items()},
    }


def _pictured(overview: Overview, pairs: np.ndarray) -> list[int]:
    """The items that the lists show, from the top; all of them if there are few."""
    rows = overview.typical_first
    cluster = overview.of_item[rows]
    rank = np.arange(len(rows)) - overview.starts[cluster]
    listed = (rank < SHOWN) | (rank >= overview.sizes[cluster] - SHOWN)
    faces = rows[overview.starts[overview.of_item[pairs.ravel()]]]
    wanted = np.concatenate(
        [pairs.ravel(), faces, rows[listed][:THUMBNAILS], rows[: len(rows) * (len(rows) <= THUMBNAILS)]]
    )
    return list(dict.fromkeys(wanted.tolist()))[:THUMBNAILS]


def _packed(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()
