"""Small computations on dense rows."""

from collections.abc import Sequence

import numpy as np

from .._utils.arrays import frozen
from ..parallel import kernel
from . import tiles
from .tiles import LANES, ROWS

_narrow, _wide = (tiles.tile(count * LANES, integers=False) for count in (1, 2))


def mlp_logits(layers: Sequence[np.ndarray], features: np.ndarray) -> np.ndarray:
    """The forward pass of a multilayer perceptron with ReLU activations and one output.

    Parameters
    ----------
    layers : sequence of ndarray of shape (inputs + 1, outputs)
        Each layer's weights, with its bias as the last row.
    features : ndarray of shape (n, inputs)

    Returns
    -------
    ndarray of shape (n,)
        One logit for each row.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import mlp_logits
    >>> absolute = [np.array([[1.0, -1.0], [0.0, 0.0]]), np.array([[1.0], [1.0], [0.0]])]
    >>> mlp_logits(absolute, np.array([[-2.0], [3.0]]))
    array([2., 3.])
    """
    for layer in layers[:-1]:
        fits = features.dtype == layer.dtype == np.float32 and features.shape[1] + 1 == len(layer) > 1
        if fits and layer.shape[1] % LANES == 0 and tiles.has("avx512f"):
            features = _layer(frozen(features), frozen(layer))
        else:
            features = features @ layer[:-1]
            _add_bias_relu(features, layer[-1].copy())
    return features @ layers[-1][:-1, 0] + layers[-1][-1, 0]


@kernel
def _layer(rows: np.ndarray, layer: np.ndarray) -> np.ndarray:
    (n, inputs), width = rows.shape, layer.shape[1]
    out = np.empty((n, width), np.float32)
    for first in range(0, n, 8 * ROWS):
        for column in range(0, width, 2 * LANES):
            weights = layer.ctypes.data + 4 * column
            for row in range(first, min(first + 8 * ROWS, n), ROWS):
                left = rows.ctypes.data + 4 * row * inputs, min(ROWS, n - row), inputs
                right = weights, width, weights + 4 * inputs * width
                if column + LANES < width:
                    _wide(*left, *right, out.ctypes.data + 4 * (row * width + column), width)
                else:
                    _narrow(*left, *right, out.ctypes.data + 4 * (row * width + column), width)
    return out


@kernel
def _add_bias_relu(rows: np.ndarray, bias: np.ndarray) -> None:
    for i in range(len(rows)):
        for t in range(len(bias)):
            value = rows[i, t] + bias[t]
            rows[i, t] = value if value > 0 else np.float32(0)


def random_pair_sqdistances(sample: np.ndarray, count: int) -> np.ndarray:
    """Squared Euclidean distances of random pairs: from each row of a sample to its first `count` rows.

    Parameters
    ----------
    sample : ndarray of shape (n, d)
        Points in random order, as a graph's nodes are. Centre them first, or rounding swamps the result.
    count : int

    Returns
    -------
    ndarray of shape (n, min(n, count))
        The diagonal pairs a row with itself. Rounding can leave an entry just below zero.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import random_pair_sqdistances
    >>> random_pair_sqdistances(np.array([[-1.0], [0.0], [2.0]]), 2).tolist()
    [[0.0, 1.0], [1.0, 0.0], [9.0, 4.0]]
    """
    squares = np.einsum("ij,ij->i", sample, sample)
    return squares[:, None] + squares[:count] - 2 * (sample @ sample[:count].T)
