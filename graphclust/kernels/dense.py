"""Small computations on dense rows."""

from collections.abc import Sequence

import numpy as np

from ..parallel import kernel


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
        features = features @ layer[:-1]
        _add_bias_relu(features, layer[-1].copy())
    return features @ layers[-1][:-1, 0] + layers[-1][-1, 0]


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
