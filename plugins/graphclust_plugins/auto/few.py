"""The one rule on the raw measure, for items too few to show what is near and what is far."""

from typing import Any

import numpy as np

from graphclust import Graph, Partition
from graphclust.kernels import components

SAME = 0.9  # the least raw cosine of two items of one group, or their affinity as a share of the top one
NEAR = 0.3  # their largest distance, as a share of that of two random items, or of a quarter of their length


def by_rule(graph: Graph, state: dict[str, Any], granularity: float) -> Partition:
    """Join the items that are within the rule's bound, which a higher granularity tightens."""
    if graph.metric == "cosine":
        far, bound = 1 - graph.values, 1 - SAME
    elif graph.metric == "affinity":
        far, bound = 1 - graph.weights / np.float32(state["top"]), 1 - SAME
    else:
        length = 0 if graph.vectors is None else float(np.linalg.norm(graph.vectors, axis=1).min())
        far, bound = graph.values, NEAR * max(state["scale"], length / 4)
    joined = far <= bound / granularity
    labels = components(graph.n_nodes, graph.sources()[joined], graph.indices[joined])
    uncertainty = np.zeros(graph.n_nodes)  # a half for an arc right at the bound
    ratio = np.maximum(far * granularity / bound, 1e-9)
    np.maximum.at(uncertainty, graph.sources(), np.minimum(ratio, 1 / ratio) / 2)
    return Partition(labels, 1 - uncertainty)
