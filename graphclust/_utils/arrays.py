"""Small helpers on NumPy arrays."""

import numpy as np

from ..parallel import kernel


def frozen(array: np.ndarray, dtype: type | None = None) -> np.ndarray:
    """A read-only C-order view, so that a kernel compiles once for mapped and ordinary arrays."""
    view = np.ascontiguousarray(array, dtype).view(np.ndarray)
    view.flags.writeable = False
    return view


def renumber(labels: np.ndarray) -> np.ndarray:
    """Labels from 0 by falling cluster size, then first member. Each -1 becomes a cluster of one."""
    if labels.max(initial=0) >= 4 * len(labels):  # too sparse to count in a table
        labels = np.where(labels < 0, -1, np.unique(labels, return_inverse=True)[1])
    return _renumbered(frozen(labels, np.int64), int(labels.max(initial=0)) + 1)


@kernel
def _renumbered(labels: np.ndarray, count: int) -> np.ndarray:
    """A counting sort of the clusters by size, which meets them in the order of their first members."""
    sizes, number = np.zeros(count, np.int32), np.full(count, -1, np.int32)
    following, out, largest = np.zeros(len(labels) + 2, np.int32), np.empty(len(labels), np.int64), 1
    for label in labels:
        if label >= 0:
            sizes[label] += 1
    for members in sizes:
        following[members] += 1
        largest = max(largest, int(members))
    used = 0
    for size in range(largest, 0, -1):
        following[size], used = used, used + following[size]
    for i, label in enumerate(labels):
        if label >= 0 and number[label] >= 0:
            out[i] = number[label]
            continue
        size = int(sizes[label]) if label >= 0 else 1
        out[i] = following[size]
        following[size] += 1
        if label >= 0:
            number[label] = out[i]
    return out
