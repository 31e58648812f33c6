"""A colour for each cluster, which reads on white and on black."""

import numpy as np

FIRST = ("3b7dd8", "f08c2e", "2fa866", "dc4a55", "8e62cf", "1fb0bd", "e667ae", "9db52c", "a9703f", "e3b81f")


def palette(sizes: np.ndarray) -> np.ndarray:
    """Choose the colours. Clusters of one are nearly grey.

    Parameters
    ----------
    sizes : ndarray of shape (clusters,)
        In falling order.

    Returns
    -------
    ndarray of shape (clusters, 3)
        Red, green and blue bytes.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.export.colors import palette
    >>> palette(np.array([9, 1]))[0].tobytes().hex()
    '3b7dd8'
    """
    turn = np.arange(len(sizes))[:, None]
    hue, light = (0.618034 * turn + 0.1) % 1, 0.4 + 0.22 * (0.754878 * turn % 1)
    alone = sizes[:, None] == 1
    light, chroma = np.where(alone, 0.68, light), np.where(alone, 0.04, 0.24)
    sector = (np.array([0, 8, 4]) + 12 * hue) % 12  # HSL to RGB
    colors = np.round(255 * (light - chroma * np.clip(np.minimum(sector - 3, 9 - sector), -1, 1)))
    chosen = np.frombuffer(bytes.fromhex("".join(FIRST)), np.uint8).reshape(-1, 3)[: (sizes > 1).sum()]
    colors[: len(chosen)] = chosen
    return colors.astype(np.uint8)
