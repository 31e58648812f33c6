"""DA-Net from end to end: training, refining and clustering."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import readers
from ..core.clustering import Partition
from ..core.errors import InputError
from ..core.extras import require
from ..core.graph import Graph
from ..core.items import Items, row_ids
from ..export.targets import Target
from ..methods import clusterers, pipeline, registry
from ..neighbors import Search
from .inputs import Inputs, without_vectors
from .linking import components, cosine_graph
from .model import Model
from .settings import Settings
from .structure import Structure

if TYPE_CHECKING:
    from .network import Network


class DANet:
    """Refines vectors so that those of one identity move together.

    `DANet().fit(vectors, truth).transform(others)` trains on labels. Without `fit`, the network keeps its
    initial weights, and is calibrated on the default clusterer's answer for the vectors that it is given.
    Keywords other than the search options and `backend` (auto, dgl or torch) are fields of `Settings`.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        metric: str | None = None,
        engine: str = "auto",
        device: str = "auto",
        scheduler: str | None = None,
        seed: int = 0,
        backend: str = "auto",
        **settings: Any,
    ) -> None:
        require("torch", "danet", "DA-Net")
        self.settings = Settings.of(preset, **settings)
        self.search = Search(metric, None, engine, device, scheduler, seed)
        self.backend = backend
        self.model: Model | None = None

    @classmethod
    def load(cls, model: Target | Model, **options: Any) -> "DANet":
        """A saved network. `options` are the search options and `backend`."""
        net = cls(**options)
        if given := sorted(options.keys() & {"preset", *vars(net.settings)}):
            raise InputError(f"a saved model has its own {' and '.join(given)}; leave that out")
        net.model = model if isinstance(model, Model) else Model.load(model)
        net.settings = net.model.settings
        return net

    def save(self, path: Target) -> None:
        self._fitted().save(path)

    def summary(self) -> str:
        """What training found."""
        model = self._fitted()
        lines = [f"Cliques of up to {model.reach.clique_size} neighbours; threshold {model.threshold:.4f}"]
        if losses := model.history:
            lines += [
                f"Loss on held-out identities: {losses[0]:.3f} untrained, "
                f"{min(losses):.3f} at the best of {len(losses) - 1} epochs"
            ]
        return "\n".join(lines)

    def fit(self, vectors: Any, truth: Any, checkpoint: Target | None = None) -> "DANet":
        """Train on the items that have a label; a negative number is no label.

        With a `checkpoint` file, an interrupted run goes on from its last epoch when it is repeated.
        """
        items, labels = _labelled(_read(vectors), truth)
        prepared = self._prepare(items, None)
        identities = np.unique(labels[prepared.nodes.first], return_inverse=True)[1]
        if (count := int((np.bincount(identities) > 1).sum())) < 4:
            raise InputError(
                f"training needs at least 4 identities with two or more distinct vectors; got {count}"
            )
        self.model = self._fit(prepared.graph, identities, True, checkpoint)
        return self

    def transform(self, vectors: Any) -> np.ndarray:
        """Refined unit vectors in input order. Each depends on its neighbours among `vectors`."""
        prepared = self._prepare(_read(vectors), self.model)
        graph, at = prepared.graph, prepared.nodes.of_item
        if not graph.n_nodes:
            raise InputError("all the vectors are zero, and a zero vector has no cosine")
        refined = self.refine(graph, self.model or self.calibrate(graph))[at]
        refined[at < 0] = 0
        return refined

    def calibrate(self, graph: Graph) -> Model:
        """A model without labels: the initial weights, with bounds and a threshold from pseudo-labels."""
        if graph.points is None:
            raise without_vectors(graph.metric)
        teacher = registry.create(seed=self.search.seed)
        guess = clusterers.partition(teacher, graph, clusterers.calibrate(teacher, graph))
        return self._fit(graph, guess.labels, False, None)

    def refine(self, graph: Graph, model: Model) -> np.ndarray:
        """The refined vectors of a graph's nodes."""
        structure = Structure.of(*model.inputs.read(graph), model.reach, model.settings.neighbors)
        network = self._network(model.inputs, model.settings)
        if model.weights:
            network.set_weights(model.weights)
        return network.refine(structure)

    def cluster(self, graph: Graph, model: Model, threshold: float | None = None) -> Partition:
        """Algorithm 1 on the refined vectors of a graph's nodes, by default at the model's threshold."""
        near = cosine_graph(self.refine(graph, model), model.settings.links, self.search)
        linked = near.where(near.weights > (model.threshold if threshold is None else threshold))
        return Partition(components(linked), linked=linked)

    def _fitted(self) -> Model:
        if self.model is None:
            raise InputError("there is no model yet; call fit first")
        return self.model

    def _fit(self, graph: Graph, truth: np.ndarray, train: bool, checkpoint: Target | None) -> Model:
        from .calibration import Labelled
        from .training import Trainer

        settings = self.settings
        inputs = Inputs.of(graph, settings.centred)
        data = Labelled(*inputs.read(graph), truth, settings, self.search)
        network = self._network(inputs, settings)
        reach = data.reach(network)
        weights, history = {}, []
        if train and settings.epochs and (settings.gcn_layers or settings.lstm_layers):
            history = Trainer(data, network, reach, None if checkpoint is None else Path(checkpoint)).run()
            weights = network.weights()
        threshold, _ = data.score(network, data.structure(reach))
        return Model(settings, inputs, reach, threshold, weights, history)

    def _network(self, inputs: Inputs, settings: Settings) -> "Network":
        from .network import Network
        from .ops import Backend

        return Network(inputs.width, settings, Backend.of(self.search.device, self.backend), self.search.seed)

    def _prepare(self, items: Items, model: Model | None) -> pipeline.Prepared:
        metric = self.search.metric
        if model is not None:
            model.inputs.check(items.vectors.shape[1])  # type: ignore[union-attr]
        needed = model.inputs.space.metric if model else None if self.settings.centred else "cosine"
        if needed and metric not in (None, needed):
            raise InputError(f"this network works under the metric {needed}; got {metric}")
        search = replace(self.search, metric=needed or metric, k=self.settings.listed)
        return pipeline.prepare(items, search, center=self.settings.centred)


def _read(source: Any) -> Items:
    items = source if isinstance(source, Items) else readers.read(source)
    if items.vectors is None:
        raise without_vectors(items.kind)
    return items


def _labelled(items: Items, truth: Any) -> tuple[Items, np.ndarray]:
    """The items that have a label, and their labels."""
    rows, labels = readers.align(readers.read_labels(truth), items.ids, items.has_ids)
    if labels.dtype.kind == "i":
        rows, labels = rows[labels >= 0], labels[labels >= 0]
    if not len(rows):
        raise InputError("every label is negative, which stands for no label")
    if len(rows) < len(items):
        items = Items("vectors", row_ids(len(rows)), items.vectors[rows])  # type: ignore[index]
    return items, labels
