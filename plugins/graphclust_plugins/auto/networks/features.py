"""What the models read: about each candidate partition, and about each node of the chosen one."""

import numpy as np

from graphclust.parallel import kernel, map_blocks

from .network import Network
from .sweep import Candidate

EDGES = 4000  # in the sample on which triangles are counted
NODES = 30_000  # in the sample on which partitions are compared
CONSTANTS = 9  # the last features of a candidate, which describe the whole network

Features = dict[str, np.ndarray]


def of_candidates(whole: Network, network: Network, candidates: list[Candidate]) -> Features:
    """One value per candidate of `network`, which is `whole` or its strong edges."""
    n, edges = len(network), network.effective_edges
    nodes = slice(None, None, n // NODES + 1)
    sampled = [each.labels[nodes] for each in candidates]
    (
        coverage,
        expected,
        modularity,
        likelihood,
        fitted,
        resolution,
        compression,
        size,
        alone,
        spread,
        largest,
    ) = np.array(
        [
            (
                each.fit.coverage,
                each.fit.expected,
                each.fit.objective(),
                each.fit.likelihood(),
                each.fit.resolution(),
                each.resolution,
                each.compression,
                each.sizes @ each.sizes / n,
                (each.sizes == 1).sum() / n,
                np.sqrt(np.cov(np.log(each.sizes), aweights=each.sizes, ddof=0)),
                each.sizes.max() / n,
            )
            for each in candidates
        ]
    ).T
    stability = np.array(
        [
            np.mean([_agreement(own, other[nodes]) for other in each.others] or [0])
            for own, each in zip(sampled, candidates, strict=True)
        ]
    )
    best = int(compression.argmax())
    shifts = {"finer": -2, "fine": -1, "coarse": 1, "coarser": 2, "coarsest": 4}
    near = {
        name: (np.arange(len(candidates)) + shift).clip(0, len(candidates) - 1)
        for name, shift in shifts.items()
    }
    saved = compression / (edges * likelihood.max() + 1)
    found = {
        "coverage": coverage,
        "expected": np.sqrt(expected),
        "modularity": modularity,
        "modularity_share": modularity / max(modularity.max(), 1e-3),
        "resolution": np.log(resolution).clip(max=4),
        "resolution_to_fitted": np.log(resolution / fitted).clip(-5, 5),
        "saved": saved.clip(-1),
        "saved_to_best": (saved - saved[best]).clip(-1),
        "saved_per_node_to_best": np.log(0.01 + (compression[best] - compression) / n),
        "size": np.log(size).clip(max=8),
        "size_to_best": np.log(size / size[best]).clip(-5, 5),
        "agreement_with_best": np.array([_agreement(own, sampled[best]) for own in sampled]),
        "alone": np.sqrt(alone),
        "size_spread": spread,
        "largest": largest,
        "stability": stability,
        "stability_to_best": stability - stability[modularity >= modularity.max() / 2].max(initial=0),
    }
    for name, other in near.items():
        found[f"agreement_{name}"] = np.array(
            [_agreement(own, sampled[j]) for own, j in zip(sampled, other, strict=True)]
        )
        found[f"stability_{name}"] = stability[other]
        found[f"saved_{name}"] = (saved[other] - saved).clip(-0.5, 0.5)
        found[f"cut_{name}"] = np.log((1.01 - coverage[other]) / (1.01 - coverage))
    sources, targets, weights, overlaps = _edge_sample(whole)
    inside = np.array([each.labels[sources] == each.labels[targets] for each in candidates])
    found["edges_inside"] = inside.mean(1)
    for name, values in {
        "overlap": overlaps,
        "triangle": overlaps > 0,
        "weight": weights / weights.max(),
    }.items():
        for side, mask in {"inside": inside, "between": ~inside}.items():
            found[f"{name}_{side}"] = np.sqrt(
                (mask @ values.astype(np.float64) + values.mean()) / (mask.sum(1) + 1)
            )
    degrees = np.diff(network.csr[0])
    found["density_inside"] = np.log((coverage * degrees.mean() / size).clip(1e-3, 1))
    constants = {
        "quick": not candidates[0].others,
        "pruned": network is not whole,
        "nodes": min(np.log(n), 9),
        "degree": np.log(degrees.mean()),
        "degree_spread": np.log1p(degrees).std(),
        "weight_spread": min(weights.std() / weights.mean(), 2),
        "triangles": np.mean(overlaps > 0),
        "best_saved": max(saved[best], -1),
        "best_modularity": modularity.max(),
    }
    return found | {name: np.full(len(candidates), float(value)) for name, value in constants.items()}


def of_nodes(network: Network, labels: np.ndarray, support: float, coarseness: float) -> Features:
    """One value per node. `coarseness` is the log of the cluster size over that of the best level."""
    shares = np.zeros((2, len(labels)), np.float32)
    map_blocks(lambda a, b: _shares(*network.csr, labels, a, b, shares), len(labels), 1 << 17)
    sizes = np.bincount(labels)
    cluster_share = np.bincount(labels, shares[0]) / np.maximum(sizes, 1)
    return {
        "own_share": shares[0],
        "rival_share": shares[1],
        "degree": np.log1p(np.diff(network.csr[0]).clip(max=100).astype(np.float32)),
        "cluster_share": cluster_share.astype(np.float32)[labels],
        "cluster_size": np.log(sizes.clip(1, 3000)).astype(np.float32)[labels],
        "cluster_of_all": (sizes / len(labels)).astype(np.float32)[labels],
        "alone": (sizes == 1)[labels],
        "support": np.broadcast_to(support, len(labels)),
        "coarseness": np.broadcast_to(np.clip(coarseness, -3, 3), len(labels)),
    }


def as_rows(features: Features, rows: slice = slice(None)) -> np.ndarray:
    return np.array([values[rows] for values in features.values()], np.float32).T


def _agreement(one: np.ndarray, other: np.ndarray) -> float:
    """Pairwise F, with each node paired with itself too."""
    both = np.unique(one.astype(np.int64) << 32 | other, return_counts=True)[1]
    shared, first, second = (float(sizes @ sizes) for sizes in (both, np.bincount(one), np.bincount(other)))
    return 2 * shared / (first + second)


def _edge_sample(network: Network) -> tuple[np.ndarray, ...]:
    """Ends and weights of some edges, and the share of the smaller end's other neighbours that both have."""
    indptr, indices, weights = network.csr
    arcs = np.random.default_rng(0).choice(len(indices), min(EDGES, len(indices)), replace=False)
    sources, targets = np.searchsorted(indptr, arcs, "right") - 1, indices[arcs]
    return sources, targets, weights[arcs].astype(np.float64), _overlaps(indptr, indices, sources, targets)


@kernel
def _overlaps(
    indptr: np.ndarray, indices: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    marks, out = np.full(len(indptr), -1, np.int32), np.empty(len(sources))
    for edge in range(len(sources)):
        one, other = (
            indices[indptr[sources[edge]] : indptr[sources[edge] + 1]],
            indices[indptr[targets[edge]] : indptr[targets[edge] + 1]],
        )
        for j in one:
            marks[j] = edge
        common = 0
        for j in other:
            common += marks[j] == edge
        out[edge] = common / max(min(len(one), len(other)) - 1, 1)
    return out


@kernel
def _shares(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    """The share of each node's weight that goes to its own cluster, and to the strongest other one."""
    links = np.zeros(len(labels))
    for i in range(start, stop):
        total, rival = 1e-300, 0.0
        for arc in range(indptr[i], indptr[i + 1]):
            other = labels[indices[arc]]
            links[other] += weights[arc]
            total += weights[arc]
            rival = max(rival, links[other] * (other != labels[i]))
        out[0, i], out[1, i] = links[labels[i]] / total, rival / total
        for arc in range(indptr[i], indptr[i + 1]):
            links[labels[indices[arc]]] = 0
