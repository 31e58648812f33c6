"""The best candidates so far of each query, fed by blocks of matrix products."""

import numpy as np

from ..parallel import kernel, map_blocks
from ..points import Points
from ..space import frozen

Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # (n, k) indices, weights and values; -1 pads the indices


def spare(k: int) -> int:
    """Candidates to keep for k neighbours, so that rounding in the products loses none."""
    return k + 2 + k // 8


class Shortlist:
    """A min-heap of (score, candidate) per query."""

    def __init__(self, n: int, size: int) -> None:
        self.scores = np.full((n, size), -np.inf, np.float32)
        self.indices = np.full((n, size), -1, np.int32)

    def offer(self, queries: np.ndarray, scores: np.ndarray, first: int, own: np.ndarray) -> None:
        """Row r of `scores` rates candidates from `first` on for `queries[r]`, which skips `own[query]`."""
        _offer(self.scores, self.indices, queries, scores, first, own)


@kernel
def _offer(
    best: np.ndarray, found: np.ndarray, queries: np.ndarray, scores: np.ndarray, first: int, own: np.ndarray
) -> None:
    size = best.shape[1]
    for r in range(len(queries)):
        query, row = queries[r], scores[r]
        heap, held = best[query], found[query]
        floor = heap[0]
        for start in range(0, len(row), 32):
            part = row[start : start + 32]
            above = 0
            for t in range(len(part)):
                above += part[t] > floor
            if not above:
                continue
            for t in range(len(part)):
                score = part[t]
                if score <= floor or first + start + t == own[query]:
                    continue
                place = 0
                while 2 * place + 1 < size:
                    child = 2 * place + 1
                    child += child + 1 < size and heap[child + 1] < heap[child]
                    if heap[child] >= score:
                        break
                    heap[place], held[place] = heap[child], held[child]
                    place = child
                heap[place], held[place] = score, first + start + t
                floor = heap[0]


def rescore(
    queries: Points, base: Points, candidates: np.ndarray, k: int, order: np.ndarray | None = None
) -> Found:
    """The k best candidates of each query by their exact float32 measure, best first."""
    weights, values = queries.measure(base, candidates, order)
    shape = len(queries), k
    out = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    keys = np.nan_to_num(-values, nan=-np.inf) if queries.space.is_distance else weights
    given = frozen(keys), frozen(candidates, np.int32), weights, values
    map_blocks(lambda a, b: _rank(*given, a, b, *out), len(queries), 1 << 13)
    return out


@kernel
def _rank(
    keys: np.ndarray,
    candidates: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
    out_indices: np.ndarray,
    out_weights: np.ndarray,
    out_values: np.ndarray,
) -> None:
    """A candidate's place is the count of better ones, which vectorises where a sort would branch."""
    k = out_indices.shape[1]
    for i in range(start, stop):
        key, index = keys[i], candidates[i]
        for c in range(k):
            out_indices[i, c], out_weights[i, c], out_values[i, c] = -1, -np.inf, np.nan
        for c in range(len(key)):
            place = 0
            for t in range(len(key)):
                place += (key[t] > key[c]) | ((key[t] == key[c]) & (index[t] < index[c]))
            if place < k and index[c] >= 0:
                out_indices[i, place] = index[c]
                out_weights[i, place], out_values[i, place] = weights[i, c], values[i, c]
