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
from . import edges
from .inputs import Inputs, without_vectors
from .linking import components, cosine_graph
from .model import Model
from .settings import Settings
from .structure import Structure

if TYPE_CHECKING:
    from .network import Network


class DANet:
    """Refines vectors so that those of one identity move together.

    Without `fit`, the network keeps its initial weights, and is calibrated on the default clusterer's
    answer for the vectors that it is given.

    Parameters
    ----------
    preset : {"default", "paper"}
    metric, engine, device, scheduler
        The options of the neighbour search, as for `graphclust.cluster`. The network also runs on `device`.
    seed : int, default 0
    backend : {"auto", "dgl", "torch"}
        Whose graph operations to use. `auto` is DGL wherever it can run.
    **settings
        Fields of `Settings`, which change the preset.

    Attributes
    ----------
    model : Model or None
        What `fit` or `load` gave.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.danet import DANet
    >>> truth = np.arange(6).repeat(5)
    >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
    >>> DANet(epochs=1).fit(vectors, truth).transform(vectors).shape
    (30, 8)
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
        """Read a saved network.

        Parameters
        ----------
        model : path or Model
        **options
            The search options, `seed` and `backend`. The settings are the model's own.

        Returns
        -------
        DANet

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> DANet(epochs=0).fit(vectors, truth).save("model.safetensors")
        >>> DANet.load("model.safetensors", device="cpu").settings.epochs
        0
        """
        net = cls(**options)
        if given := sorted(options.keys() & {"preset", *vars(net.settings)}):
            raise InputError(f"a saved model has its own {' and '.join(given)}; leave that out")
        net.model = model if isinstance(model, Model) else Model.load(model)
        net.settings = net.model.settings
        return net

    def save(self, path: Target) -> None:
        """Write the fitted model to one file, which appears whole or not at all.

        Parameters
        ----------
        path : path
            By convention it ends in .safetensors.

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> DANet(epochs=0).fit(vectors, truth).save("model.safetensors")
        """
        self._fitted().save(path)

    def summary(self) -> str:
        """Describe what `fit` found.

        Returns
        -------
        str

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> print(DANet(epochs=0, clique_size=4).fit(vectors, truth).summary())
        Cliques of up to 4 neighbours; threshold ...
        """
        model = self._fitted()
        lines = [f"Cliques of up to {model.reach.clique_size} neighbours; threshold {model.threshold:.4f}"]
        if losses := model.history:
            lines += [
                f"Loss on held-out identities: {losses[0]:.3f} untrained, "
                f"{min(losses):.3f} at the best of {len(losses) - 1} epochs",
                f"Rounds of the edge network kept: {len(edges.from_arrays(model.weights))}",
            ]
        return "\n".join(lines)

    def fit(self, vectors: Any, truth: Any, checkpoint: Target | None = None) -> "DANet":
        """Calibrate and train on the items that have a label.

        Parameters
        ----------
        vectors : array-like of shape (n, d), table or path
        truth : array-like of shape (n,), table or path
            Identities, at least four of them with two or more vectors. A negative number is no label.
        checkpoint : path, optional
            A file written after each epoch, from which a repeated call resumes.

        Returns
        -------
        DANet
            This object, with its `model` set.

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> len(DANet(epochs=2).fit(vectors, truth).model.history)  # untrained, then each epoch
        3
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
        """Refine a collection of vectors. Each result depends on its neighbours in the collection.

        Parameters
        ----------
        vectors : array-like of shape (n, d), table or path

        Returns
        -------
        ndarray of shape (n, d)
            Unit vectors in input order, with one more column under the Euclidean metric. Under cosine, zero
            vectors stay zero.

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> refined = DANet(epochs=0).fit(vectors, truth).transform(vectors)
        >>> bool(refined[0] @ refined[1] > 0.99)
        True
        """
        prepared = self._prepare(_read(vectors), self.model)
        graph, at = prepared.graph, prepared.nodes.of_item
        if not graph.n_nodes:
            raise InputError("all the vectors are zero, and a zero vector has no cosine")
        refined = self.refine(graph, self.model or self.calibrate(graph))[at]
        refined[at < 0] = 0
        return refined

    def calibrate(self, graph: Graph) -> Model:
        """Make a model without labels: the initial weights, with bounds and a threshold from pseudo-labels.

        Parameters
        ----------
        graph : Graph
            A neighbour graph of vectors.

        Returns
        -------
        Model

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust import knn_graph
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> DANet().calibrate(knn_graph(vectors)).weights
        {}
        """
        if graph.points is None:
            raise without_vectors(graph.metric)
        method = registry.create(seed=self.search.seed)
        pseudo = clusterers.partition(method, graph, clusterers.calibrate(method, graph))
        return self._fit(graph, pseudo.labels, False, None)

    def refine(self, graph: Graph, model: Model) -> np.ndarray:
        """Refine the vectors of a graph's nodes.

        Parameters
        ----------
        graph : Graph
            A neighbour graph of vectors.
        model : Model

        Returns
        -------
        ndarray of shape (n_nodes, d)
            As from `transform`, in node order.

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust import knn_graph
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> net = DANet(epochs=0).fit(vectors, truth)
        >>> net.refine(knn_graph(vectors), net.model).shape
        (30, 8)
        """
        structure = Structure.of(*model.inputs.read(graph), model.reach, model.settings.neighbors)
        network = self._network(model.inputs, model.settings)
        if model.weights:
            network.set_weights({name: model.weights[name] for name in network.state_dict()})
        refined = network.refine(structure)
        for edge_network in edges.from_arrays(model.weights) if graph.n_edges else ():
            lists = model.settings.links, edge_network.stride.item(), self.search
            around = edges.Neighborhoods.of(structure.features, structure.graph, refined, *lists)
            refined = around.averaged(edge_network.weights(around))
        return refined

    def cluster(self, graph: Graph, model: Model, threshold: float | None = None) -> Partition:
        """Refine a graph's nodes, and link those above a threshold (algorithm 1).

        Parameters
        ----------
        graph : Graph
            A neighbour graph of vectors.
        model : Model
        threshold : float, optional
            A cosine of refined vectors. By default the model's.

        Returns
        -------
        Partition
            The connected components, and the `linked` graph.

        Examples
        --------
        >>> import numpy as np
        >>> from graphclust import knn_graph
        >>> from graphclust.danet import DANet
        >>> truth = np.arange(6).repeat(5)
        >>> vectors = np.eye(8)[truth] + np.random.default_rng(0).normal(0, 0.05, (30, 8))
        >>> net = DANet(epochs=0).fit(vectors, truth)
        >>> len(set(net.cluster(knn_graph(vectors), net.model).labels))
        6
        """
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
        train = train and settings.epochs > 0 and settings.gcn_layers + settings.lstm_layers > 0
        if train:
            history = Trainer(data, network, reach, None if checkpoint is None else Path(checkpoint)).run()
            weights = network.weights()
        rounds, threshold = data.edge_networks(network, reach, settings.edge_rounds if train else 0)
        return Model(settings, inputs, reach, threshold, weights | edges.to_arrays(rounds), history)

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
