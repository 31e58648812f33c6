"""What a clustering amounts to, in a few lines."""

from typing import Any

import numpy as np

from ..core.clustering import Clustering


def cluster_sizes(clustering: Clustering) -> np.ndarray:
    return np.unique(clustering.labels, return_counts=True)[1]


def headline(clustering: Clustering) -> str:
    sizes = cluster_sizes(clustering)
    text = f"{counted(len(clustering.labels), 'item')} in {counted(len(sizes), 'cluster')}"
    if len(sizes):
        text += f"; the largest has {sizes.max():,}, and {(sizes == 1).sum():,} are alone"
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
    shown = {"method": clustering.method} | derived | given | search
    return {name: _short(value) for name, value in shown.items()}


def text(clustering: Clustering) -> str:
    used = ", ".join(f"{name}={value}" for name, value in settings(clustering).items())
    return "\n".join([headline(clustering), used, *(f"note: {note}" for note in clustering.notes)])


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def _short(value: Any) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)
