"""What a clustering amounts to, in a few lines."""

import re
from typing import Any

import numpy as np
import polars as pl

from ..core.clustering import Clustering
from ..core.keywords import keywords
from ..core.statistics import community_table, modularity

DESCRIBED = 5  # the clusters that are described


def cluster_sizes(clustering: Clustering) -> np.ndarray:
    return np.unique(clustering.labels[clustering.labels >= 0], return_counts=True)[1]


def headline(clustering: Clustering) -> str:
    sizes = cluster_sizes(clustering)
    text = f"{counted(len(clustering.labels), 'item')} in {counted(len(sizes), 'cluster')}"
    if len(sizes):
        text += f"; the largest has {sizes.max():,}, and {(sizes == 1).sum():,} are alone"
    if left_out := int((clustering.labels < 0).sum()):
        text += f"; {left_out:,} in smaller clusters are labelled -1"
    return text


def settings(clustering: Clustering) -> dict[str, str]:
    """The method, its parameters, the numbers that it derived from the data, and the search."""
    state = clustering.state if isinstance(clustering.state, dict) else {}
    derived = {name: value for name, value in state.items() if isinstance(value, int | float)}
    given = {name: value for name, value in clustering.parameters.items() if value is not None}
    search = {name: value for name, value in clustering.settings.items() if value is not None}
    if clustering.items.kind != "vectors":
        unused = ("engine", "k") if clustering.items.kind == "graph" else ("engine",)
        search = {name: value for name, value in search.items() if name not in unused}
    own = derived | given
    run = {"level": clustering.level} | search
    run = {
        f"run.{name}" if own.get(name, value) not in (value, "auto") else name: value
        for name, value in run.items()
    }
    shown = {"method": clustering.method} | own | run
    return {name: _short(value) for name, value in shown.items()}


def text(clustering: Clustering) -> str:
    used = ", ".join(f"{name}={value}" for name, value in settings(clustering).items())
    notes = *clustering.notes, *_other_level(clustering)
    lines = [headline(clustering), used]
    if clustering.items.edges is not None:
        lines.append(f"modularity {modularity(clustering.items.edges, clustering.labels):.3f}")
    return "\n".join([*lines, *_largest(clustering), *(f"note: {note}" for note in notes)])


def _largest(clustering: Clustering) -> list[str]:
    """A line for each of the largest clusters that has keywords, or is a network's community."""
    items = clustering.items
    if items.columns is None and items.edges is None:
        return []
    numbers, sizes = np.unique(clustering.labels, return_counts=True)
    table = pl.DataFrame({"cluster": numbers, "size": sizes, "keywords": keywords(items, clustering.labels)})
    table = table if items.edges is None else table.hstack(community_table(clustering))
    lines = []
    largest = table.filter(pl.col("cluster") >= 0).sort("size", descending=True, maintain_order=True)
    for row in largest[:DESCRIBED].iter_rows(named=True):
        facts = [", ".join(row["keywords"])] if row["keywords"] else []
        if "hubs" in row:
            facts.append(f"density {row['density']:.2g}, conductance {row['conductance']:.2g}")
            facts.append(f"hubs {', '.join(row['hubs'])}")
        if facts:
            lines.append(f"cluster {row['cluster']} ({counted(row['size'], 'item')}): {'; '.join(facts)}")
    return [re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", line) for line in lines]


def _other_level(clustering: Clustering) -> list[str]:
    """Only the method's own levels have a support, so no others are built unless one of those is close."""
    if clustering.tree is None or clustering.known_levels.runner_up() is None:
        return []
    tree = clustering.hierarchy
    if (other := tree.runner_up()) is None:
        return []
    theirs, own = tree.support[other] or 0, tree.support[tree.level] or 0
    return [
        f"level {other}, with {counted(tree.counts[other], 'cluster')}, is "
        f"{'better' if theirs > own else 'nearly as well'} supported ({theirs:.2f} against {own:.2f}); "
        f"select it with --level {other}"
    ]


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _short(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)
