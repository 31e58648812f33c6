"""The small networks that `auto` scores with, and their file."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file
from safetensors.numpy import save as serialised

from graphclust import InputError
from graphclust.kernels import mlp_logits

SHIPPED = Path(__file__).with_name("weights.safetensors")


class Network:
    """A perceptron from rows of features to one logit each."""

    batch = 2016  # rows to score at a time: more leave the cache, and fewer queue for the interpreter

    def __init__(self, layers: tuple[np.ndarray, ...]) -> None:
        self.layers = layers  # each (inputs + 1, outputs), with the bias as its last row

    def empty(self, rows: int, width: int) -> np.ndarray:
        """Memory for the transpose of so many rows, of the kind that this network reads fastest."""
        return np.empty((width, rows), np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return mlp_logits(self.layers, rows)


# "first" and "second" score arcs, "draft" and "merge" pairs of clusters, and "member" a node in a cluster.
# "level" scores a partition, and "confidence" and "alone" each node of the chosen one.
Model = dict[str, Network]


def load(path: Path = SHIPPED) -> Model:
    """The networks in a file, and the shipped ones for any that it lacks."""
    try:
        found = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read the weights in {path}: {error}") from error
    if path != SHIPPED:
        shipped = load_file(SHIPPED)
        if not found or not _shapes(found).items() <= _shapes(shipped).items():
            raise InputError(f"{path} does not hold weights for this version of auto; train them again")
        names = {key.partition(".")[0] for key in found}
        if any(key.partition(".")[0] in names for key in shipped.keys() - found.keys()):
            raise InputError(f"{path} holds only a part of a network; train it again")
        found = shipped | found
    layers: dict[str, list[np.ndarray]] = {}
    for key, layer in sorted(found.items()):
        layers.setdefault(key.partition(".")[0], []).append(layer)
    return {name: Network(tuple(found)) for name, found in layers.items()}


def _shapes(layers: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {key: layer.shape for key, layer in layers.items()}


def save(model: Model, path: Path) -> None:
    layers = {f"{name}.{i}": layer for name, net in model.items() for i, layer in enumerate(net.layers)}
    path.write_bytes(serialised(layers))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
