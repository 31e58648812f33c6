"""The edge network, which the paper does not have: it weights the edges along which vectors are averaged.

It reads only similarities and ranks, never coordinates, so what it learns holds for unseen identities.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.arrays import frozen
from ..core.graph import Graph
from ..kernels import mlp_logits
from ..neighbors import Search
from ..parallel import kernel, map_blocks, serial_products
from .linking import cosine_graph
from .structure import bound

RANKS = (0, 3, 7, 15, 31)  # the neighbours whose distances describe an item's density
POWER, STEPS = 6, 3  # an edge weighs its probability to this power, in this many steps of averaging
PURITY = 0.1  # edges so long that fewer of them than this were true in training weigh nothing
FOLDS, UPDATES, BATCH = 3, 400, 1024
TRAINING_ITEMS = 20_000


@dataclass(frozen=True, eq=False)
class Neighborhoods:
    """Unit vectors and their neighbour graph, both before and after refining."""

    inputs: np.ndarray
    input_graph: Graph
    refined: np.ndarray
    graph: Graph
    stride: int

    @classmethod
    def of(
        cls, inputs: np.ndarray, input_graph: Graph, refined: np.ndarray, k: int, stride: int, search: Search
    ) -> "Neighborhoods":
        """Each refined vector lists k others: every `stride`-th of its nearest."""
        graph = cosine_graph(refined, k * stride, search)
        return cls(inputs, input_graph, refined, graph.where(graph.ranks() % stride == 0), stride)

    def features(self, start: int, stop: int) -> dict[str, np.ndarray]:
        """Per edge of `graph` that these items list. Their order is part of the model file's format."""
        arcs = slice(self.graph.indptr[start], self.graph.indptr[stop])
        sources, targets = self._sources[arcs], self.graph.indices[arcs]
        x, h, back = self.inputs, self.refined, self._reverse_ranks[arcs]
        before, after = self._lists
        found = {
            "refined_distance": _log_distance(self.graph.weights[arcs]),
            "input_distance": _log_distance(_dots(x, x, sources, targets)),
            "input_to_refined": _log_distance(_dots(x, h, sources, targets)),
            "refined_to_input": _log_distance(_dots(h, x, sources, targets)),
            "rank": np.log1p(np.arange(arcs.start, arcs.stop) - self.graph.indptr[sources]),
            "reverse_rank": np.log1p(np.where(back < 0, 48, back)),
            "shared_input_8": _shared(before, 8, sources, targets),
            "shared_input_32": _shared(before, 32, sources, targets),
            "shared_refined_16": _shared(after, 16, sources, targets),
        }
        for end, items in ("source", sources), ("target", targets):
            found |= {f"{end}_{name}": values[items] for name, values in self._item_features.items()}
        return found

    def table(self, start: int, stop: int) -> np.ndarray:
        return np.array(list(self.features(start, stop).values()), np.float32).T

    def averaged(self, weights: np.ndarray) -> np.ndarray:
        """The refined vectors after STEPS weighted means with their neighbours; an item itself weighs 1."""
        vectors, lists = self.refined, (self.graph.indptr, self.graph.indices, weights)
        for _ in range(STEPS):
            old, vectors = vectors, np.empty_like(vectors)
            map_blocks(lambda a, b: _average(*lists, old, vectors, a, b), len(old), 1 << 12)  # noqa: B023
        return vectors

    @cached_property
    def _item_features(self) -> dict[str, np.ndarray]:
        found = {"shift": _log_distance(np.einsum("ij,ij->i", self.inputs, self.refined))}
        for name, graph in ("input", self.input_graph), ("refined", self.graph):
            cosines = graph.table(graph.weights, RANKS[-1] + 1, 0)  # missing neighbours count as unrelated
            found |= {f"{name}_distance_{rank}": _log_distance(cosines[:, rank]) for rank in RANKS}
        return found

    @cached_property
    def _lists(self) -> list[np.ndarray]:
        return [frozen(g.table(g.indices, 32, -1), np.int32) for g in (self.input_graph, self.graph)]

    @cached_property
    def _sources(self) -> np.ndarray:
        return self.graph.sources()

    @cached_property
    def _reverse_ranks(self) -> np.ndarray:
        return self.graph.reverse_ranks()


@dataclass(frozen=True, eq=False)
class EdgeNetwork:
    """A perceptron for the probability that an edge's two ends are of one identity."""

    hidden: np.ndarray  # (features + 1, 32), with the bias as the last row
    output: np.ndarray  # (33, 1)
    limits: np.ndarray  # (2, features) the range seen in training, to which features are clipped
    min_cosine: np.ndarray  # (1,) see PURITY
    stride: np.ndarray  # (1,) of the neighbourhoods that it was trained on

    @classmethod
    def fit(
        cls, table: np.ndarray, cosines: np.ndarray, same: np.ndarray, stride: int, seed: int
    ) -> "EdgeNetwork":
        from sklearn.neural_network import MLPClassifier

        rng, batch = np.random.default_rng(seed), min(BATCH, len(table) // 32 + 1)
        mean, scale = table.mean(0), table.std(0) + 1e-2
        drawn = rng.integers(len(table), size=UPDATES * batch)
        net = MLPClassifier((32,), alpha=0.05, batch_size=batch, learning_rate_init=0.005, random_state=seed)
        with serial_products():
            net.partial_fit((table[drawn] - mean) / scale, same[drawn], classes=[False, True])
        first = net.coefs_[0] / scale[:, None]
        layers = [first, net.intercepts_[0] - mean @ first], [net.coefs_[1], net.intercepts_[1]]
        hidden, output, limits = (np.vstack(rows) for rows in (*layers, [table.min(0), table.max(0)]))
        return cls(
            hidden, output, limits, np.array([bound(cosines, same, PURITY)], np.float32), np.array([stride])
        )

    def weights(self, around: Neighborhoods) -> np.ndarray:
        """The weight of each edge of `around.graph`."""

        def block(a: int, b: int) -> np.ndarray:
            return mlp_logits([self.hidden, self.output], around.table(a, b).clip(*self.limits))

        around.features(0, 0)  # fills the caches, on all cores
        logits = np.concatenate(map_blocks(block, len(around.refined), 512, "Weighting edges"))
        return np.exp(-POWER * np.logaddexp(0, -logits)) * (around.graph.weights > self.min_cosine)


def cross_fit(
    views: list[Neighborhoods], truth: np.ndarray, seed: int
) -> tuple[EdgeNetwork, list[np.ndarray]]:
    """A network fitted to all identities, and per view the edge weights from ones that held each source out.

    Those weights show what the network will do on new identities. Each view holds the first items of `truth`.
    """
    folds = (np.argsort(np.argsort(np.bincount(truth), kind="stable")) % FOLDS)[truth]
    parts = []
    for view in views:
        table = view.table(0, min(len(view.refined), TRAINING_ITEMS))
        sources, targets = view.graph.sources()[: len(table)], view.graph.indices[: len(table)]
        parts.append(
            (table, view.graph.weights[: len(table)], truth[sources] == truth[targets], folds[sources])
        )
    table, cosines, same, fold = map(np.concatenate, zip(*parts, strict=True))
    weights = [np.zeros(view.graph.n_edges, np.float32) for view in views]
    for held_out in range(FOLDS):
        if (seen := fold != held_out).any():
            network = EdgeNetwork.fit(table[seen], cosines[seen], same[seen], views[0].stride, seed)
            for view, out in zip(views, weights, strict=True):
                np.copyto(out, network.weights(view), where=folds[view.graph.sources()] == held_out)
    return EdgeNetwork.fit(table, cosines, same, views[0].stride, seed), weights


def to_arrays(networks: list[EdgeNetwork]) -> dict[str, np.ndarray]:
    """One network for each round, as entries of `Model.weights`."""
    return {f"edges.{i}.{name}": a for i, net in enumerate(networks) for name, a in vars(net).items()}


def from_arrays(weights: dict[str, np.ndarray]) -> list[EdgeNetwork]:
    rounds: dict[int, dict[str, np.ndarray]] = {}
    for key, array in weights.items():
        if key.startswith("edges."):
            _, number, name = key.split(".")
            rounds.setdefault(int(number), {})[name] = array
    return [EdgeNetwork(**rounds[number]) for number in sorted(rounds)]


def _log_distance(cosines: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(1 - cosines, 0) + np.float32(1e-3))


@kernel
def _dots(left: np.ndarray, right: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    out = np.empty(len(sources), np.float32)
    for edge in range(len(sources)):
        x, y, total = left[sources[edge]], right[targets[edge]], np.float32(0)
        for t in range(len(x)):
            total += x[t] * y[t]
        out[edge] = total
    return out


@kernel
def _shared(lists: np.ndarray, k: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Per edge, the items common to both ends and their first k neighbours, over k. -1 pads `lists`."""
    out, marks = np.empty(len(sources), np.float32), np.zeros(len(lists) + 1, np.uint8)
    for edge in range(len(sources)):
        i, j = sources[edge], targets[edge]
        if edge == 0 or i != sources[edge - 1]:
            for item, mark in (sources[max(edge - 1, 0)], 0), (i, 1):
                marks[item] = mark
                for t in range(k):
                    marks[lists[item, t]] = mark
            marks[-1] = 0
        count = np.int32(marks[j])
        for t in range(k):
            count += marks[lists[j, t]]
        out[edge] = count / k
    return out


@kernel
def _average(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    vectors: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        total = vectors[i].copy()
        for arc in range(indptr[i], indptr[i + 1]):
            if weights[arc] > 0:
                for t in range(len(total)):
                    total[t] += weights[arc] * vectors[indices[arc], t]
        out[i] = total / max(np.sqrt((total * total).sum()), 1e-12)
