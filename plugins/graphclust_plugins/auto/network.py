"""The small networks that `auto` scores with, and their file."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file
from safetensors.numpy import save as serialised

from graphclust import InputError
from graphclust.parallel import kernel

SHIPPED = Path(__file__).with_name("weights.safetensors")


class Network:
    """A perceptron from rows of features to one logit each."""

    batch = 1 << 12  # rows to score at a time: more leave the cache, and fewer queue for the interpreter

    def __init__(self, layers: tuple[np.ndarray, ...]) -> None:
        self.layers = layers  # each (inputs + 1, outputs), with the bias as its last row

    def empty(self, rows: int, width: int) -> np.ndarray:
        """Memory for features, of the kind that this network reads fastest."""
        return np.empty((rows, width), np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        for layer in self.layers[:-1]:
            rows = rows @ layer[:-1]
            _activate(rows, layer[-1].copy())
        return rows @ self.layers[-1][:-1, 0] + self.layers[-1][-1, 0]


@kernel
def _activate(rows: np.ndarray, bias: np.ndarray) -> None:
    for i in range(len(rows)):
        for t in range(len(bias)):
            value = rows[i, t] + bias[t]
            rows[i, t] = value if value > 0 else np.float32(0)


# "first" and "second" score arcs, "draft" and "merge" pairs, and "member" an item in a cluster.
Model = dict[str, Network]


def load(path: Path = SHIPPED) -> Model:
    try:
        found = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read the weights in {path}: {error}") from error
    if path != SHIPPED and _shapes(found) != _shapes(load_file(SHIPPED)):
        raise InputError(f"{path} does not hold weights for this version of auto; train them again")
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
