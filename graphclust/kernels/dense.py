"""Small computations on dense rows."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir

from ..parallel import kernel
from . import tiles
from .tiles import F32, I32, I64, LANES, ROWS, Emitter, emitted, prefetch

STRIP = 2 * LANES  # rows that go through all the layers together


def mlp_logits(layers: Sequence[np.ndarray], features: np.ndarray) -> np.ndarray:
    """The forward pass of a multilayer perceptron with ReLU activations and one output.

    Parameters
    ----------
    layers : sequence of ndarray of shape (inputs + 1, outputs)
        Each layer's weights, with its bias as the last row.
    features : ndarray of shape (n, inputs)
        Fortran order is the quickest.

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
    if tiles.has("avx512f") and _fits(layers, features):
        features = features if features.strides[0] == 4 else np.asfortranarray(features)
        lines = features.ctypes.data, features.strides[1] // 4, len(features)
        weights = np.concatenate([layer.ravel() for layer in layers])
        return _forward(*lines, weights, np.array([layer.shape for layer in layers]))
    for layer in layers[:-1]:
        features = features @ layer[:-1]
        _add_bias_relu(features, layer[-1].copy())
    return features @ layers[-1][:-1, 0] + layers[-1][-1, 0]


def _fits(layers: Sequence[np.ndarray], features: np.ndarray) -> bool:
    """Whether the arrays are of the type and the shapes that `_forward` takes."""
    width = features.shape[1]
    for layer in layers:
        if layer.dtype != np.float32 or not 0 < width == len(layer) - 1:
            return False
        if (width := layer.shape[1]) % ROWS and layer is not layers[-1]:
            return False
    return features.dtype == np.float32 and width == 1


def _units(count: int, e: Emitter, weights: Any, inputs: Any, width: Any, given: Any, out: Any) -> None:
    """Some units of a layer for a strip of rows, from lines to lines. ReLU follows, if they are several."""
    units = [e.add(weights, I64(4 * unit)) for unit in range(count)]
    biases = [[e.splat(e.word(unit, e.mul(inputs, width), F32))] * 2 for unit in units]
    for unit, sums in enumerate(e.products(units, width, inputs, given, I64(STRIP), biases)):
        for half, total in enumerate(sums):
            zero = total.type(None)
            total = e.select(e.fcmp_ordered(">", total, zero), total, zero) if count > 1 else total
            e.put(total, out, STRIP * unit + LANES * half)


_hidden, _output = (emitted(partial(_units, count)) for count in (ROWS, 1))


@kernel
def _forward(features: int, stride: int, n: int, weights: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Each feature is a line of n words, `stride` after the one before. The layers' weights come in turn."""
    out, lines = np.empty(n + STRIP, np.float32), 0
    for at in range(len(shapes)):  # with NumPy's `max`, each run would import Numba's linear algebra
        lines = max(lines, int(shapes[at, 0]))
    memory = np.zeros((2 * lines + 1) * STRIP, np.float32)
    memory = memory[-np.int64(memory.ctypes.data) % 64 // 4 :]
    for first in range(0, n, STRIP):
        given, layer = np.int64(memory.ctypes.data), np.int64(weights.ctypes.data)
        for line in range(shapes[0, 0] - 1):
            _copy(features + 4 * (first + line * stride), given + 4 * STRIP * line, n - first)
        made = given + 4 * STRIP * lines
        for at in range(len(shapes) - 1):
            inputs, width = shapes[at, 0] - 1, shapes[at, 1]
            for unit in range(0, width, ROWS):
                _hidden(layer + 4 * unit, inputs, width, given, made + 4 * STRIP * unit)
            given, made, layer = made, given, layer + 4 * (inputs + 1) * width
        _output(layer, shapes[-1, 0] - 1, 1, given, out.ctypes.data + 4 * first)
    return out[:n]


@emitted
def _copy(e: Emitter, source: Any, target: Any, count: Any) -> None:
    """A strip of one line, with zeros for the words past `count`."""
    kind, limit = ir.VectorType(F32, LANES), e.splat(e.trunc(count, I32))
    for start in range(0, STRIP, LANES):
        wanted = e.icmp_signed("<", limit.type(list(range(start, start + LANES))), limit)
        place = e.at(source, start, kind)
        e.put(e.named("llvm.masked.load.v16f32.p0", kind, place, I32(4), wanted, kind(None)), target, start)


@kernel
def _add_bias_relu(rows: np.ndarray, bias: np.ndarray) -> None:
    for i in range(len(rows)):
        for t in range(len(bias)):
            value = rows[i, t] + bias[t]
            rows[i, t] = value if value > 0 else np.float32(0)


@kernel
def prefetch_row(table: np.ndarray, row: int) -> None:
    """Start to load a row into the cache, for a kernel that will soon read it out of order.

    Parameters
    ----------
    table : ndarray
        In C order. Of a long row only the start is asked for: the processor follows on by itself.
    row : int

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.kernels import prefetch_row
    >>> prefetch_row(np.zeros((3, 2)), 1)
    """
    start = np.int64(table.ctypes.data) + table.strides[0] * np.int64(row)
    for address in range(start & -64, start + min(table.strides[0], 1024), 64):
        prefetch(address)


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
