"""The probability that two neighbours belong together, from the shape of their lists alone.

The first network reads distances, ranks and shared neighbours. The second also reads the first's
answers around the arc, so that an arc is trusted when the triangles on it are.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from graphclust.kernels import prefetch_row
from graphclust.parallel import kernel, map_blocks

from ..lists import NODE_FEATURES, PROFILE, K, Lists, columns, neighbour_mean, squash, squashed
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
_LISTED = np.float32(1e-18)  # added to a score, so that a listed node never has 0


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
        out[-SHARED:] = whole[:, None]
        for start in range(a, b, block):
            raw = lists.raw[start : min(start + block, b)].astype(np.float32)
            _features(lists.near, lists.far, raw, *given, start, places, out)
            yield out[:, : raw.size].T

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
    """A line of `out` for each feature.

    `places` is scratch, all zero: for each node, 1 + its rank in the current list, or OWNER. A node's
    features are made in a table of a fixed shape, in which each loop over its arcs is a few vectors.
    """
    k = np.uint64(near.shape[1])  # K, which as a constant would unroll these loops and leave them scalar
    width, half, second = nodes.shape[1], np.float32(0.2), len(probability) > 0
    own_scores, tallies, shared = (
        np.zeros(OWNER + 1, np.float32),
        np.empty(K, np.int64),
        np.empty((K, K), np.float32),
    )
    pair, triangle = np.empty((PAIR, K), np.float32), np.empty((TRIANGLE, K), np.float32)
    ours, theirs, distance = (
        np.empty((width, K), np.float32),
        np.empty((width, K), np.float32),
        np.empty(K, np.float32),
    )
    for r in range(K):
        pair[6, r], pair[10, r] = _LOG_RANK[r], has_vectors
    for i in range(np.uint64(start), np.uint64(start + len(raw))):
        for r in range(K):
            places[np.uint32(near[i, r])], distance[r], pair[9, r] = (
                r + 1,
                far[i, r],
                raw[np.uint64(i - start), r],
            )
            own_scores[r + 1] = probability[i, r] + _LISTED if second else 0
        places[i] = OWNER
        for r in range(K):
            j, tally, soon = np.uint64(near[i, r]), 0, near[min(int(np.int64(i)) + 1, len(near) - 1), r]
            prefetch_row(near, soon)
            prefetch_row(nodes, soon)
            if second:
                prefetch_row(probability, soon)
                prefetch_row(mass, soon)
                for t in range(K):
                    place = places[np.uint32(near[j, t])]
                    tally += _TALLIES[t, place]
                    shared[r, t] = own_scores[place]
            else:
                for t in range(K):
                    tally += _TALLIES[t, places[np.uint32(near[j, t])]]
            tallies[r], back = tally, np.uint64(K - min(tally >> 48, K))
            pair[7, r] = _LOG_RANK[back]
            for c in range(width):
                theirs[c, r] = nodes[j, c]
            if second:
                triangle[1, r], triangle[7, r] = probability[j, back] if back < K else 0, mass[j]
        for r in range(K):
            places[np.uint32(near[i, r])] = 0
        places[i] = 0

        for c in range(6):
            for r in range(k):
                pair[c, r] = np.float32(np.int32(tallies[r] >> 8 * c & 255)) * _SHARES[c]
        last, twice = nodes[i, SHAPE - 1], np.float32(2) * spread[i]
        for r in range(k):
            pair[8, r] = squashed(distance[r], np.float32(1)) * np.float32(has_vectors)
            pair[11, r] = squashed(distance[r] - last, twice)
            pair[12, r] = squashed(distance[r] - theirs[SHAPE - 1, r], twice)
        for c in range(width):
            value = nodes[i, c]
            if c < SHAPE:
                for r in range(k):
                    ours[c, r] = squashed(distance[r] - value, half)
            else:
                for r in range(k):
                    ours[c, r] = value
        for c in range(SHAPE):
            for r in range(k):
                theirs[c, r] = squashed(distance[r] - theirs[c, r], half)
        for r in range(K if second else 0):
            j, both, covered, listed = np.uint64(near[i, r]), np.float32(0), np.float32(0), np.float32(0)
            for t in range(k):
                both += shared[r, t] * probability[j, t]
                covered += shared[r, t]
                listed += probability[j, t] if shared[r, t] > 0 else np.float32(0)
            triangle[0, r], triangle[2, r], triangle[5, r], triangle[6, r] = (
                probability[i, r],
                both,
                covered,
                listed,
            )
        if second:
            own_mass = mass[i]
            for r in range(k):
                own, both = triangle[0, r], triangle[2, r]
                rest_i, rest_j = own_mass - own + half, triangle[7, r] - triangle[1, r] + half
                triangle[2, r], triangle[3, r], triangle[4, r] = (
                    both / (both + np.float32(3)),
                    both / rest_i,
                    both / rest_j,
                )
                triangle[5, r], triangle[6, r], triangle[7, r] = (
                    triangle[5, r] / rest_i,
                    triangle[6, r] / rest_j,
                    np.sqrt(own),
                )
        line, first = 0, np.uint64((i - start) * K)
        for part in (pair, ours, theirs, triangle):
            for c in range(min(len(part), len(out) - SHARED - line)):
                for r in range(k):
                    out[np.uint64(line), first + r] = part[c, r]
                line += 1
