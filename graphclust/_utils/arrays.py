"""Small helpers on NumPy arrays."""

import numpy as np


def frozen(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A read-only C-order view, so that a kernel compiles once for mapped and ordinary arrays."""
    view = np.ascontiguousarray(array, dtype).view(np.ndarray)
    view.flags.writeable = False
    return view


def renumber(labels: np.ndarray) -> np.ndarray:
    """Labels from 0 by falling cluster size, then first member. Each -1 becomes a cluster of one."""
    labels, alone = labels.astype(np.int64), labels < 0
    if labels.max(initial=0) >= 2 * len(labels):  # too sparse to count in a table
        labels = np.unique(labels, return_inverse=True)[1]
    labels[alone] = labels.max(initial=0) + 1 + np.arange(alone.sum())
    sizes = np.bincount(labels)
    first = np.full(len(sizes), len(labels))
    np.minimum.at(first, labels, np.arange(len(labels)))
    used = np.flatnonzero(sizes)
    first[used[np.argsort(first[used] - sizes[used] * len(labels))]] = np.arange(len(used))
    return first[labels]
