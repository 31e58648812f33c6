"""Small helpers on NumPy arrays."""

import numpy as np


def frozen(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A read-only C-order view, so that a kernel compiles once for mapped and ordinary arrays."""
    view = np.ascontiguousarray(array, dtype).view(np.ndarray)
    view.flags.writeable = False
    return view


def renumber(labels: np.ndarray) -> np.ndarray:
    """Labels from 0 by falling cluster size, then first member. Each -1 becomes a cluster of one."""
    labels = labels.astype(np.int64)
    labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
    _, first, inverse, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -sizes)))[inverse]
