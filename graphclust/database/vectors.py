"""The stored vectors, kept with room behind them, so that an add need not copy them all."""

import numpy as np


class _Room(np.ndarray):
    used: int  # rows that some state holds, and that never change again


def allocated(n: int, dim: int) -> np.ndarray:
    """An array (n, dim) to fill. The room behind it takes no memory until it is used."""
    return _front(_Room((n + n // 4, dim), np.float32), n)


def stacked(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The rows of both, read-only. `new` is always copied: the caller may go on to change it."""
    n, room = len(old) + len(new), old.base
    if isinstance(room, _Room) and room.used == len(old) and n <= len(room):
        both = _front(room, n)
    else:
        both = allocated(n, new.shape[1])
        both[: len(old)] = old
    both[len(old) :] = new
    both.flags.writeable = False
    return both


def _front(room: _Room, n: int) -> np.ndarray:
    room.used = n
    return np.ndarray((n, room.shape[1]), np.float32, room)
