"""The probability that two neighbours belong together, from the shape of their lists alone.

The first network reads distances, ranks and shared neighbours. The second also reads the first's
answers around the arc, so that an arc is trusted when the triangles on it are.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from graphclust.parallel import kernel, map_blocks

from ..lists import NODE_FEATURES, PROFILE, K, Lists, columns, neighbour_mean, squash
from ..network import Network, sigmoid

PAIR, TRIANGLE = 13, 8  # features of the arc itself, and of the scores around it
SHARED = 6  # the last features of a row, which describe all the data
SHAPE = len(PROFILE)
SCORE_FEATURES = (  # of each node: sums over its arcs, then three of them averaged over two hops
    "mass",
    "log_mass",
    "margin",
    "uncertainty",
    "first_probability",
    "wider_log_mass",
    "wider_margin",
    "wider_uncertainty",
)
_LOG_RANK = np.log1p(np.arange(K + 1, dtype=np.float32)) / 2
OWNER = K + 1
_SHARES = 1 / np.array([4, 8, 16, 32, 6, 6], np.float32)
_LISTED = np.array([0, *[1] * K, 0], np.float32)


def _tallies() -> np.ndarray:
    """What j's neighbour of rank t adds to seven counts, a byte each, by its place in i's list.

    They count the neighbours shared among the first 4, 8, 16 and 32, among i's first 6 and among j's first 6.
    The last is K less the rank of i itself.
    """
    theirs, mine = np.meshgrid(np.arange(K), [K, *range(K), K], indexing="ij")
    both = np.maximum(theirs, mine)
    counts = [both < 4, both < 8, both < 16, both < K, mine < 6, (theirs < 6) & (both < K)]
    counts.append((K - theirs) * (np.arange(K + 2) == OWNER))
    return np.sum([count.astype(np.int64) << 8 * byte for byte, count in enumerate(counts)], axis=0)


_TALLIES = _tallies()
_ANY = Network(())


@dataclass(frozen=True, eq=False)
class ArcScores:
    """One network's answers."""

    probability: np.ndarray  # (n, K); 0 for padding
    nodes: np.ndarray  # (n, SCORE_FEATURES)


def features(
    lists: Lists, nodes: np.ndarray, before: ArcScores | None, reader: Network = _ANY
) -> Callable[[int, int], Iterator[np.ndarray]]:
    """A function from a range of nodes to a row of features for each of their arcs.

    It yields as many rows at a time as `reader` likes, each block in the memory of the one before.
    """
    probability, mass, whole = np.empty((0, K), np.float32), np.empty(0, np.float32), overall(lists, nodes)
    if before is not None:
        probability, at = before.probability, SCORE_FEATURES.index("mass")
        mass, nodes = before.nodes[:, at].copy(), np.hstack([nodes, np.delete(before.nodes, at, 1)])
    width = PAIR + 2 * nodes.shape[1] + (TRIANGLE if before else 0) + SHARED
    given = (
        nodes,
        np.exp(nodes[:, NODE_FEATURES.index("log_slope")]),
        probability,
        mass,
        lists.points is not None,
    )

    block = reader.batch // K

    def rows(a: int, b: int) -> Iterator[np.ndarray]:
        out, places = reader.empty(block * K, width), np.zeros(len(lists), np.uint8)
        out[:, -SHARED:] = whole
        for start in range(a, b, block):
            raw = lists.raw[start : min(start + block, b)].astype(np.float32)
            _features(lists.near, lists.far, raw, *given, start, places, out[: raw.size])
            yield out[: raw.size]

    return rows


def overall(lists: Lists, nodes: np.ndarray) -> np.ndarray:
    """What lists are like in this data as a whole."""
    rows = np.arange(0, len(nodes), max(len(nodes) // 8192, 1))
    listed = (lists.near[rows] != rows[:, None]).sum(1)
    some = nodes[rows[listed == listed.max()]]  # at the rim of a subgraph, lists are cut short
    profile = some[:, columns(NODE_FEATURES, *(f"distance_{rank}" for rank in (1, 4, 8, 16, 32)))]
    slopes = squash(np.diff(profile, axis=1), 0.1)
    level = squash(some[:, columns(NODE_FEATURES, "distance_8", "distance_32")], 1) * (
        lists.points is not None
    )
    return np.concatenate([slopes.mean(0), level.mean(0)])


def score(lists: Lists, nodes: np.ndarray, network: Network, before: ArcScores | None = None) -> ArcScores:
    n = len(lists)
    rows, probability = features(lists, nodes, before, network), np.empty((n, K), np.float32)
    sums = np.empty((n, 5), np.float32)

    def block(a: int, b: int) -> None:
        logits = np.concatenate([network(some) for some in rows(a, b)])
        p = probability[a:b] = sigmoid(logits.reshape(-1, K)) * (lists.near[a:b] != np.arange(a, b)[:, None])
        mass = p.sum(1)
        inside = (np.einsum("ij,ij->i", p, lists.far[a:b]) + 0.01 * lists.far[a:b, 0]) / (mass + 0.01)
        uncertainty = (mass - np.einsum("ij,ij->i", p, p)) / (mass + 0.1)
        sums[a:b] = np.column_stack(
            [mass, np.log1p(mass), squash(lists.far[a:b, -1] - inside, 0.3), uncertainty, p[:, 0]]
        )

    map_blocks(block, n, 1 << 10, "Scoring neighbours")
    averaged = sums[:, columns(SCORE_FEATURES, "log_mass", "margin", "uncertainty")]
    wider = neighbour_mean(lists.near, neighbour_mean(lists.near, averaged))
    return ArcScores(probability, np.hstack([sums, wider]))


@kernel
def _features(
    near: np.ndarray,
    far: np.ndarray,
    raw: np.ndarray,
    nodes: np.ndarray,
    spread: np.ndarray,
    probability: np.ndarray,
    mass: np.ndarray,
    has_vectors: bool,
    start: int,
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    """`places` is scratch, all zero: for each node, 1 + its rank in the current list, or OWNER."""
    width, half, second = np.uint64(nodes.shape[1]), np.float32(0.2), len(probability) > 0
    own_scores = np.zeros(OWNER + 1, np.float32)
    for i in range(np.uint64(start), np.uint64(start + len(out) // K)):
        for r in range(K):
            places[np.uint32(near[i, r])] = r + 1
            own_scores[r + 1] = probability[i, r] if second else 0
        places[i] = OWNER
        for r in range(K):
            j, row, distance = np.uint64(near[i, r]), np.uint64((i - start) * K + r), far[i, r]
            tally, shared, covered, theirs = 0, np.float32(0), np.float32(0), np.float32(0)
            if second:
                for t in range(K):
                    place = places[np.uint32(near[j, t])]
                    tally += _TALLIES[t, place]
                    shared += own_scores[place] * probability[j, t]
                    covered += own_scores[place]
                    theirs += _LISTED[place] * probability[j, t]
            else:
                for t in range(K):
                    tally += _TALLIES[t, places[np.uint32(near[j, t])]]
            back = K - min(tally >> 48, K)
            for c in range(6):
                out[row, c] = np.float32(tally >> 8 * c & 255) * _SHARES[c]
            out[row, 6], out[row, 7] = _LOG_RANK[r], _LOG_RANK[back]
            out[row, 8] = distance / (np.float32(1) + abs(distance)) * np.float32(has_vectors)
            out[row, 9], out[row, 10] = raw[np.uint64(i - start), r], has_vectors
            for side in range(2):
                node, at = j if side else np.uint64(i), np.uint64(PAIR) + np.uint64(side) * width
                gap = distance - nodes[node, SHAPE - 1]
                out[row, 11 + side] = gap / (abs(gap) + np.float32(2) * spread[i])
                for c in range(np.uint64(SHAPE)):
                    gap = distance - nodes[node, c]
                    out[row, at + c] = gap / (abs(gap) + half)
                for c in range(np.uint64(SHAPE), width):
                    out[row, at + c] = nodes[node, c]
            if second:
                own, reverse = (
                    own_scores[r + 1],
                    probability[j, np.uint64(back)] if back < K else np.float32(0),
                )
                rest_i, rest_j = mass[i] - own + half, mass[j] - reverse + half
                triangle = (
                    own,
                    reverse,
                    shared / (shared + np.float32(3)),
                    shared / rest_i,
                    shared / rest_j,
                    covered / rest_i,
                    theirs / rest_j,
                    np.sqrt(own),
                )
                for f in range(TRIANGLE):
                    out[row, np.uint64(PAIR + f) + width + width] = triangle[f]
        for r in range(K):
            places[np.uint32(near[i, r])] = 0
        places[i] = 0
