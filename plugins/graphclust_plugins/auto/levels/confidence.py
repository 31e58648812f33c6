"""How right each node's cluster is: the share of its other members that truly belong with the node."""

from dataclasses import replace

import numpy as np

from graphclust.parallel import kernel, map_blocks

from ..lists import K, Lists, squash
from ..merging.clusters import Shapes, compact
from ..network import Model, Network, sigmoid
from .features import Features
from .view import View

OF_LEVEL = (  # the features of the whole partition that count for each node
    "support",
    "size",
    "concentration",
    "alone",
    "like_merged",
    "like_others",
    "conductance",
    "d_prime",
    "bimodality",
    "boundary",
    "data_probability",
    "data_dimension",
    "data_vectors",
    "merged_alone",
)
SUMS = (
    "inside_share",
    "inside_probability",
    "mass_inside",
    "best_inside",
    "best_outside",
    "distance",
    "raw_distance",
)


def node_features(view: View, labels: np.ndarray, level: dict[str, float]) -> Features:
    """Each node's arcs into its cluster, alone and beside those of the other members."""
    lists, counts = view.lists, np.bincount(labels)
    sums = np.empty((len(SUMS), len(labels)), np.float32)

    def block(a: int, b: int) -> None:
        _sum_arcs(
            lists.near,
            lists.far,
            lists.raw[a:b].astype(np.float32),
            view.probability,
            labels,
            counts,
            a,
            sums,
        )

    def of_cluster(values: np.ndarray) -> np.ndarray:
        return (np.bincount(labels, values) / counts).astype(np.float32)[labels]

    map_blocks(block, len(labels), 1 << 13)
    found = dict(zip(SUMS, sums, strict=True))
    found |= {
        f"cluster_{name}": of_cluster(found[name])
        for name in ("inside_share", "inside_probability", "mass_inside")
    }
    for name in ("distance", "raw_distance"):
        excess = found[name] - of_cluster(found[name])
        found[f"{name}_excess"] = squash(excess, 0.3)
        found[f"{name}_z"] = squash(excess / (of_cluster(abs(excess)) + np.float32(0.005)), 4)
        found[name] = squash(found[name], 1) * (lists.points is not None)
    found["projection"] = squash(excess := _projections(lists, labels) - 1, 0.5)
    found["projection_z"] = squash(excess / (of_cluster(abs(excess)) + np.float32(0.005)), 4)
    found["cluster_size"] = np.log(counts.clip(1, 5000), dtype=np.float32)[labels]
    found["single"] = (counts == 1)[labels]
    found["slope"] = squash(lists.far[:, -1] - lists.far[:, 0], 0.3)
    return found | {
        f"level_{name}": np.broadcast_to(np.float32(level[name]), len(labels)) for name in OF_LEVEL
    }


def _projections(lists: Lists, labels: np.ndarray) -> np.ndarray:
    """Each node's place on the line from the mean of all (0) to that of its cluster (1), before any centring.

    Noise leaves a member at 1, however far it throws it, while a look-alike falls short.
    """
    if lists.points is None:
        return np.ones(len(labels), np.float32)
    points = lists.points
    if points.space.metric == "cosine":
        points = replace(points, space=replace(points.space, mean=None))
    shapes = Shapes.of(replace(lists, points=points, scale=1.0), labels)
    centre = shapes.sizes @ shapes.means / np.float32(len(labels))
    lines = shapes.means - centre
    lengths, starts = np.einsum("ij,ij->i", lines, lines), lines @ centre
    slack = 0.02 * (shapes.spreads + lengths) + np.float32(1e-30)  # a cluster round the centre has no line

    def block(a: int, b: int) -> np.ndarray:
        own = labels[a:b]
        return (np.einsum("ij,ij->i", points[a:b], lines[own]) - starts[own] + slack[own]) / (
            lengths + slack
        )[own]

    return np.concatenate(map_blocks(block, len(labels), 1 << 10))


def confidence(
    view: View, labels: np.ndarray, level: dict[str, float], model: Model, reject: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The labels and their confidence, which for a node on its own is the probability that it has no group.

    With `reject`, a node leaves its cluster where that probability is above its confidence as a member.
    Only one that merging left alone may, and only from a trusted cluster, so the chosen level stands.
    """
    features, n = node_features(view, labels, level), len(labels)

    def scored(network: Network, nodes: np.ndarray | slice) -> np.ndarray:
        return sigmoid(network(np.array([values[nodes] for values in features.values()], np.float32).T))

    member = np.concatenate(map_blocks(lambda a, b: scored(model["confidence"], slice(a, b)), n, 1 << 12))
    single, usual = features["single"], (np.bincount(labels, member) / np.bincount(labels))[labels]
    merged = view.partitions[0]
    outlier = (member < 0.5) & (usual > 0.5) & (np.bincount(merged) == 1)[merged] & reject
    asked, alone = np.flatnonzero(single | outlier), np.zeros(n, np.float32)
    alone[asked] = scored(model["alone"], asked)
    leaves = single | (alone > member)
    values = np.where(leaves, alone, member)
    return compact(np.where(leaves, len(labels) + np.arange(len(labels)), labels)), values


@kernel
def _sum_arcs(
    near: np.ndarray,
    far: np.ndarray,
    raw: np.ndarray,
    probability: np.ndarray,
    labels: np.ndarray,
    counts: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    """SUMS for as many nodes as `raw` has rows. The distances are means over the first four arcs inside."""
    for i in range(start, start + len(raw)):
        inside = possible = mass = total = best = rival = distance = uncentred = np.float32(0)
        count = 0
        for r in range(K):
            if near[i, r] == i:
                break
            p, weight = probability[i, r], np.float32(1) / np.float32(r + 4)
            possible += weight * (r < counts[labels[i]] - 1)
            total += p
            if labels[near[i, r]] != labels[i]:
                rival = max(rival, p)
                continue
            inside, mass, best, count = inside + weight, mass + p, max(best, p), count + 1
            if count <= 4:
                distance, uncentred = distance + far[i, r], uncentred + raw[i - start, r]
        if not count:
            rank = 0 if counts[labels[i]] == 1 else K - 1
            distance, uncentred = far[i, rank], raw[i - start, rank]
        few = min(max(count, 1), 4)
        out[0, i], out[1, i], out[2, i] = (
            inside / (possible + 1e-6),
            mass / (count + 1e-6),
            mass / (total + 0.01),
        )
        out[3, i], out[4, i], out[5, i], out[6, i] = best, rival, distance / few, (distance + uncentred) / few
