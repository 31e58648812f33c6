"""Data with no groups to compare: a handful of items, one person only, or strangers only.

The shape of neighbourhoods cannot tell one person from a crowd of strangers, so the raw measure decides.
"""

from typing import Any

import numpy as np

from graphclust import Graph

SAME, SAME_WITH_OFFSET = 0.5, 0.9  # the raw cosine of two items of one group
NEAR = 0.3  # without cosines: a distance, as a share of that of two random items


def fewest(graph: Graph) -> int:
    """Below this many items, the rule decides alone."""
    return 20 if graph.metric == "cosine" else 12


def rule(graph: Graph) -> dict[str, float]:
    """The typical raw cosine of the data, and the one above which items count as the same."""
    if graph.metric != "cosine" or graph.points is None:
        return {}
    sample = graph.points.vectors[graph.points.rows[:256]].astype(np.float64)
    lengths = np.linalg.norm(sample, axis=1)
    units = sample / lengths[:, None]
    typical = float(np.median((units @ units.T)[np.triu_indices(len(units), 1)])) if len(units) > 1 else 1.0
    return {"typical": typical, "same": SAME_WITH_OFFSET if _has_offset(units, lengths, typical) else SAME}


def _has_offset(units: np.ndarray, lengths: np.ndarray, typical: float) -> bool:
    """Whether the vectors look like those of a model under which even strangers have a high cosine.

    Those are non-negative features, transformers' with a few huge coordinates, dlib's face vectors, and any
    in so few dimensions that high cosines come by chance.
    """
    d, mean = units.shape[1], units.mean(0)
    spiked = d * (mean**4).sum() > 8 * (mean**2).sum() ** 2
    dlib = d == 128 and typical > 0.7 and 1.2 < np.median(lengths) < 1.8
    return bool((units >= 0).all() or spiked or dlib or d < 24)


def by_rule(graph: Graph, data: dict[str, Any], granularity: float) -> np.ndarray:
    """Average linkage of a few items, up to the rule's bound."""
    n = graph.n_nodes
    if not graph.n_edges:
        return np.arange(n)
    if graph.metric == "cosine":
        far, bound = 1 - graph.values, 1 - data["same"]
    elif graph.metric == "affinity":
        far, bound = 1 - graph.weights / np.float32(data["top"]), 1 - SAME
    else:
        far, bound = graph.values, NEAR * data["scale"]
    bound /= granularity
    totals = np.full((n, n), max(2 * bound, far.max(), 1e-9), np.float64)
    totals[graph.indices, graph.sources()] = far
    totals[graph.sources(), graph.indices] = far
    totals = (totals + totals.T) / 2
    labels = np.arange(n)
    while True:
        member = (labels == np.unique(labels)[:, None]).astype(np.float64)
        member /= member.sum(1, keepdims=True)
        means = member @ totals @ member.T + np.diag(np.full(len(member), np.inf))
        if means.min() > bound:
            return labels
        a, b = np.unravel_index(means.argmin(), means.shape)
        labels[member[a] > 0] = labels[member[b].argmax()]


def is_one_group(graph: Graph, data: dict[str, Any], labels: np.ndarray, granularity: float) -> bool:
    """Whether all items are alike by the rule, and the clusters found among them are not distinct."""
    if "same" not in data or 1 - data["typical"] > (1 - data["same"]) / granularity:
        return False
    near, weights = graph.table(graph.indices, 3, 0), graph.table(graph.weights, 3, -1)
    if data["typical"] < SAME_WITH_OFFSET:  # they may be strangers, so any sign of structure is enough
        return bool((weights[:, 0] > 0.5).mean() < 0.15)
    sizes = np.bincount(labels)
    held = (labels[near] == labels[:, None]).all(1) & (weights[:, 2] > 0.5)
    return bool(held.mean() < 0.3 or sizes.max() > 0.9 * len(labels))
