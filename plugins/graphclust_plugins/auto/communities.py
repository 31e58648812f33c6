"""Communities of a network: partitions at every resolution, and a learned choice among them."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from safetensors.numpy import load_file

from graphclust import Graph, Partition, nest
from graphclust.kernels import mlp_logits
from graphclust.parallel import map_blocks

from .network import sigmoid
from .networks import features
from .networks.network import Network
from .networks.sweep import Candidate, finished, sweep

WEIGHTS = Path(__file__).parent / "networks" / "weights.safetensors"
MOST_ENTRIES = 20_000_000  # of a dense matrix, to be read whole
APART = 1.6  # the least ratio of the cluster sizes of two adjacent levels

Models = dict[str, list[np.ndarray]]  # the layers of the perceptrons "level" and "confidence"


@dataclass(frozen=True, eq=False)
class Family:
    """The candidates that one reading of the edges gives, with their features."""

    network: Network
    candidates: list[Candidate]
    features: features.Features


def cluster(graph: Graph, granularity: float = 1.0, seed: int = 0) -> Partition:
    """The levels of a network, with the best supported one chosen, or one `granularity` times finer."""
    if not (graph.weights > 0).any():
        return Partition(np.arange(graph.n_nodes))
    graph, models = _uncut(graph), load(WEIGHTS)
    network, levels, support, best = hierarchy(families(graph, seed), models, seed)
    sizes = np.log([mean_size(labels) for labels in levels])
    chosen = int(np.abs(sizes - sizes[best] + np.log(granularity)).argmin())
    nodes = features.of_nodes(network, levels[chosen], support[chosen], sizes[chosen] - sizes[best])
    blocks = map_blocks(
        lambda a, b: predict(models["confidence"], nodes, slice(a, b)), graph.n_nodes, 1 << 13
    )
    return Partition(levels[chosen], np.concatenate(blocks), levels=levels, support=support)


def families(graph: Graph, seed: int, quick: bool | None = None) -> list[Family]:
    """Candidates from all the edges. Weights from 0 to 1 may be scores, so the high ones alone give more."""
    networks = [Network.of(graph)]
    if graph.weights.max() <= 1 and (threshold := _otsu(graph.weights)) is not None:
        networks.append(Network.of(graph.where(graph.weights > threshold)))
    found = [(network, sweep(network, seed, quick)) for network in networks]
    return [Family(*each, features.of_candidates(networks[0], *each)) for each in found]


def hierarchy(
    found: list[Family], models: Models, seed: int
) -> tuple[Network, list[np.ndarray], list[float], int]:
    """The best candidate's network, levels nested round it, their support, and its place among them."""
    family, support = max(
        ((each, predict(models["level"], each.features)) for each in found), key=lambda pair: pair[1].max()
    )
    candidates = family.candidates
    sizes = np.log([each.sizes @ each.sizes for each in candidates])
    kept: list[int] = []
    for number in np.argsort(-support, kind="stable").tolist():
        in_order = all(
            (sizes[number] - sizes[other]) * np.sign(number - other) > np.log(APART) for other in kept
        )
        kept += [number] * in_order
    best, kept = kept[0], sorted(kept)
    levels = [
        finished(family.network, candidates[each], seed) if each == best else candidates[each].labels
        for each in kept
    ]
    return family.network, nest(levels, kept.index(best)), support[kept].tolist(), kept.index(best)


def mean_size(labels: np.ndarray) -> float:
    """The size of the average node's cluster."""
    sizes = np.bincount(labels)
    return float(sizes @ sizes / len(labels))


def predict(layers: list[np.ndarray], given: features.Features, rows: slice = slice(None)) -> np.ndarray:
    return sigmoid(mlp_logits(layers, features.as_rows(given, rows)))


@cache
def load(path: Path) -> Models:
    layers = sorted(load_file(path).items())
    return {
        name: [layer for key, layer in layers if key.startswith(name)] for name in ("level", "confidence")
    }


def _uncut(graph: Graph) -> Graph:
    """With all the entries of its matrix, since lists of equal length lose most of a hub's edges."""
    if graph.matrix is None or graph.space.complete:
        return graph
    entries, rows = graph.matrix.entries, graph.matrix.rows
    if isinstance(entries, np.ndarray) and np.count_nonzero(entries) > MOST_ENTRIES:
        return graph
    arcs = sp.csr_array(entries)[rows][:, rows].tocoo()
    return replace(
        Graph.network(len(rows), arcs.row, arcs.col, arcs.data, True),
        directed=graph.directed,
        space=graph.space,
    )


def _otsu(weights: np.ndarray) -> float | None:
    """Otsu's threshold between low and high positive weights, if the low ones are under half the others."""
    values = np.sort(weights[weights > 0][:: len(weights) // 100_000 + 1]).astype(np.float64)
    cuts = np.flatnonzero(np.diff(values)) + 1
    if not len(cuts):
        return None
    below = np.cumsum(values - values.mean())[cuts - 1]
    cut = cuts[np.argmax(below**2 / (cuts * (len(values) - cuts)))]
    return float(values[cut - 1]) if values[:cut].mean() < values[cut:].mean() / 2 else None
