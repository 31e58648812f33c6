"""The forward pass of a perceptron, against the plain equation."""

import numpy as np
import pytest

from graphclust.kernels import mlp_logits


@pytest.mark.parametrize("rows", [0, 1, 7, 17, 32, 131])
@pytest.mark.parametrize("widths", [(1, 16), (49, 48, 16), (20, 80, 32), (5, 24, 7)])
def test_every_shape_of_layer(rows, widths):
    rng = np.random.default_rng(rows)
    layers = [
        rng.standard_normal((a + 1, b), np.float32) for a, b in zip(widths, [*widths[1:], 1], strict=True)
    ]
    x = rng.standard_normal((widths[0], rows), np.float32).T
    expected = x.astype(float)
    for layer in layers:
        logits = expected @ layer[:-1] + layer[-1]
        expected = logits.clip(0)
    for given in (
        x,
        x.copy(),
        np.asfortranarray(np.vstack([x, x]))[:rows],
        np.asfortranarray(x[:, ::-1])[:, ::-1],
    ):
        np.testing.assert_allclose(mlp_logits(layers, given), logits[:, 0], rtol=1e-4, atol=1e-3)
