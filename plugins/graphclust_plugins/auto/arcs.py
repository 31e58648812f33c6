"""The chance that two neighbours belong together, from the shape of their lists alone.

The first network reads distances, ranks and shared neighbours. The second also reads the first's
answers around the arc, so that an arc is believed when the triangles on it are.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphclust.parallel import kernel, map_blocks

from .lists import K, PROFILE, Lists, neighbour_mean, squash
from .network import Network, sigmoid

BLOCK = 64  # nodes whose features stay in the cache
PAIR, TRIANGLE = 13, 8  # features of the arc itself, and of the beliefs around it
SHARED = 6  # the last features of a row, which describe all the data
SHAPE = len(PROFILE)
_LOG_RANK = np.log1p(np.arange(K + 1, dtype=np.float32)) / 2


@dataclass(frozen=True, eq=False)
class Beliefs:
    """One network's answers."""

    chance: np.ndarray  # (n, K); 0 for padding
    nodes: np.ndarray  # (n, c) what they say about each node; the first column is their sum


def features(lists: Lists, nodes: np.ndarray, before: Beliefs | None) -> Callable[[int, int], np.ndarray]:
    """A function from a range of nodes to a row of features for each of their arcs."""
    chance, whole = np.empty((0, K), np.float32), overall(lists, nodes)
    if before is not None:
        chance, nodes = before.chance, np.hstack([nodes, before.nodes[:, 1:]])
    mass = np.ascontiguousarray(before.nodes[:, 0]) if before else np.empty(0, np.float32)
    width = PAIR + 2 * nodes.shape[1] + (TRIANGLE if before else 0) + len(whole)
    spread = np.exp(nodes[:, SHAPE])

    def rows(a: int, b: int) -> np.ndarray:
        out = np.empty(((b - a) * K, width), np.float32)
        raw = lists.raw[a:b].astype(np.float32)
        _features(lists.near, lists.far, raw, nodes, spread, chance, mass, lists.points is not None, a, out)
        out[:, -len(whole) :] = whole
        return out

    return rows


def overall(lists: Lists, nodes: np.ndarray) -> np.ndarray:
    """What lists are like in this data as a whole."""
    rows = np.arange(0, len(nodes), max(len(nodes) // 8192, 1))
    listed = (lists.near[rows] != rows[:, None]).sum(1)
    some = nodes[rows[listed == listed.max()]]  # at the rim of a subgraph, lists are cut short
    slopes = squash(np.diff(some[:, [0, 2, 3, 4, 5]], axis=1), 0.1)
    level = squash(some[:, [3, 5]], 1) * (lists.points is not None)
    return np.concatenate([slopes.mean(0), level.mean(0)])


def score(lists: Lists, nodes: np.ndarray, network: Network, before: Beliefs | None = None) -> Beliefs:
    n = len(lists)
    rows, chance = features(lists, nodes, before), np.empty((n, K), np.float32)
    sums = np.empty((n, 5), np.float32)

    def block(a: int, b: int) -> None:
        logits = np.concatenate([network(rows(s, min(s + BLOCK, b))) for s in range(a, b, BLOCK)])
        p = chance[a:b] = sigmoid(logits.reshape(-1, K)) * (lists.near[a:b] != np.arange(a, b)[:, None])
        mass = p.sum(1)
        inside = (np.einsum("ij,ij->i", p, lists.far[a:b]) + 0.01 * lists.far[a:b, 0]) / (mass + 0.01)
        doubt = (mass - np.einsum("ij,ij->i", p, p)) / (mass + 0.1)
        sums[a:b] = np.column_stack(
            [mass, np.log1p(mass), squash(lists.far[a:b, -1] - inside, 0.3), doubt, p[:, 0]]
        )

    map_blocks(block, n, 16 * BLOCK, "Scoring neighbours")
    wider = neighbour_mean(lists.near, neighbour_mean(lists.near, sums[:, 1:4]))
    return Beliefs(chance, np.hstack([sums, wider]))


@kernel
def _features(
    near: np.ndarray,
    far: np.ndarray,
    raw: np.ndarray,
    nodes: np.ndarray,
    spread: np.ndarray,
    chance: np.ndarray,
    mass: np.ndarray,
    has_vectors: bool,
    start: int,
    out: np.ndarray,
) -> None:
    width, one, half = nodes.shape[1], np.float32(1), np.float32(0.2)
    place = np.empty(K, np.int32)  # for each of j's neighbours, its rank in i's list, or K
    mine, believed = np.empty(K, np.int32), np.zeros(K + 1, np.float32)
    for i in range(start, start + len(out) // K):
        mine[:] = near[i]
        if len(chance):
            believed[:K] = chance[i]
        for r in range(K):
            j, row, distance = near[i, r], out[(i - start) * K + r], far[i, r]
            theirs = near[j]
            back = np.int32(K)
            for t in range(K):
                place[t] = K
                back = min(back, np.int32(t) if theirs[t] == i else np.int32(K))
            for s in range(K):
                for t in range(K):
                    place[t] = np.int32(s) if theirs[t] == mine[s] else place[t]
            in4 = in8 = in16 = in32 = my_first = their_first = np.int32(0)
            for t in range(K):
                both = max(place[t], np.int32(t))
                in4 += both < 4
                in8 += both < 8
                in16 += both < 16
                in32 += both < K
                my_first += place[t] < 6
                their_first += (t < 6) & (both < K)
            row[0], row[1], row[2], row[3] = in4 / 4, in8 / 8, in16 / 16, in32 / 32
            row[4], row[5], row[6], row[7] = my_first / 6, their_first / 6, _LOG_RANK[r], _LOG_RANK[back]
            row[8] = distance / (one + abs(distance)) if has_vectors else 0
            row[9], row[10] = raw[i - start, r], has_vectors
            for side, node in enumerate((i, np.int64(j))):
                gap = (distance - nodes[node, SHAPE - 1]) / spread[i]
                row[11 + side] = gap / (abs(gap) + 2)
                at = PAIR + side * width
                for c in range(SHAPE):
                    gap = distance - nodes[node, c]
                    row[at + c] = gap / (abs(gap) + half)
                for c in range(SHAPE, width):
                    row[at + c] = nodes[node, c]
            if len(chance):
                shared = covered = theirs_covered = np.float32(0)
                for t in range(K):
                    shared += believed[place[t]] * chance[j, t]
                    covered += believed[place[t]]
                    theirs_covered += chance[j, t] * (place[t] < K)
                own, reverse = believed[r], chance[j, back] if back < K else np.float32(0)
                rest_i, rest_j, at = mass[i] - own + half, mass[j] - reverse + half, PAIR + 2 * width
                row[at], row[at + 1], row[at + 2] = own, reverse, shared / (shared + 3)
                row[at + 3], row[at + 4] = shared / rest_i, shared / rest_j
                row[at + 5], row[at + 6] = covered / rest_i, theirs_covered / rest_j
                row[at + 7] = np.sqrt(own)
