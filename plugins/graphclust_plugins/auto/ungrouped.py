"""Data with no groups to compare: a handful of items, one person only, or strangers only.

The shape of neighbourhoods cannot tell one person from a crowd of strangers, so the raw measure decides.
"""

from typing import Any

import numpy as np

from graphclust import Graph
from graphclust.parallel import map_blocks

SAME, SAME_WITH_OFFSET = 0.5, 0.9  # the raw cosine of two items of one group
# Without cosines: a distance, as a share of that of two random items, or of a quarter of their length.
NEAR = 0.3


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
    cosines = (units @ units.T)[np.triu_indices(len(units), 1)] if len(units) > 1 else np.ones(1)
    typical = float(np.median(cosines))
    same = SAME_WITH_OFFSET if _has_offset(units, lengths, typical, float(cosines.std())) else SAME
    lower = float(np.quantile(cosines, 0.25))
    return {"typical": typical, "lower": lower, "spread": float(cosines.std()), "same": same}


def _has_offset(units: np.ndarray, lengths: np.ndarray, typical: float, spread: float) -> bool:
    """Whether the vectors look like those of a model under which even strangers have a high cosine.

    Those are non-negative features, transformers' with a few huge coordinates, dlib's face vectors, and any
    in so few dimensions that high cosines come by chance.
    """
    d, mean = units.shape[1], units.mean(0)
    spiked = d * (mean**4).sum() > 8 * (mean**2).sum() ** 2
    raw = typical > 0.7 and 1.2 < np.median(lengths) < 1.8
    scaled = typical > 0.78 and spread > 0.14 * (1 - typical)  # more uneven than noise around one centre
    dlib = d == 128 and (raw or scaled)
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
        length = 0 if graph.vectors is None else float(np.linalg.norm(graph.vectors, axis=1).min())
        far, bound = graph.values, NEAR * max(data["scale"], length / 4)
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


def overrule(graph: Graph, data: dict[str, Any], labels: np.ndarray, granularity: float) -> np.ndarray:
    """The learned labels, or the rule's where the data shows no groups to compare."""
    if "same" not in data or graph.points is None:
        return labels
    typical = data["typical"]
    closest = (graph.table(graph.values, 4, -1) - typical) / max(1 - typical, 1e-9)  # 0 is typical, 1 a copy
    one_bulk = 1 - data["lower"] < 1.6 * (1 - typical)  # few pairs are much farther apart than is typical
    if one_bulk and 1 - typical <= (1 - data["same"]) / granularity:
        # Short of SAME_WITH_OFFSET these may be strangers, so a smaller sign of groups is enough.
        rank, share = (3, 0.4) if typical >= SAME_WITH_OFFSET else (0, 0.15)
        if (closest[:, rank] > 0.6).mean() < share:
            return _join_the_crowd(graph, typical, labels)
    if (np.bincount(labels)[labels] > 1).mean() < 0.15 and granularity >= 1:
        spread = data["spread"] / max(1 - typical, 1e-9)
        chance = min(spread * np.sqrt(2 * np.log(20 * len(labels) ** 2)), 0.6)
        return np.where(closest[:, 0] > chance, labels, -1)
    return labels


def _join_the_crowd(graph: Graph, typical: float, labels: np.ndarray) -> np.ndarray:
    """One label for all the clusters that are about as close to the bulk of the items as those are."""
    assert graph.points is not None
    vectors, rows = graph.points.vectors, graph.points.rows

    def units(a: int, b: int) -> np.ndarray:
        return vectors[rows[a:b]] / np.linalg.norm(vectors[rows[a:b]], axis=1, keepdims=True)

    centre = np.median(units(0, 1024), axis=0)
    centre *= np.sqrt(typical) / np.linalg.norm(centre)
    cosines = np.concatenate(map_blocks(lambda a, b: units(a, b) @ centre, len(rows), 1 << 12))
    inside = np.bincount(labels, cosines) / np.bincount(labels) >= max(2.5 * typical - 1.5, 0.5 * typical)
    return np.where(inside[labels], 0, labels + 1)
