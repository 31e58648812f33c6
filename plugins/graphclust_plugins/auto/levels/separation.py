"""How far sampled clusters stand from their closest rivals, and whether they fall in two themselves.

Directions are estimated without the points that are projected on them, so noise in many dimensions
does not pass for separation.
"""

import numpy as np

from graphclust.kernels import groups
from graphclust.parallel import kernel

from ..lists import K, Lists

CLUSTERS, MEMBERS = 16, 48  # the sample: clusters by their share of the nodes, and members of each
_CLOSENESS = 0.43 / np.arange(4, K + 4)  # the weights of a list's arcs, which sum to about 1
MEASURES = (
    "rival_links",  # the share of the members' arcs that go to the rival
    "links_back",  # the share of the rival's arcs that come back
    "rival_size",  # the log ratio of the sizes
    "within",  # the mean squared distance of two members, as a share of that of two random nodes
    "across",  # the same of a member and one of the rival
    "centroid_gap",  # the squared distance of the centroids, as a share of `across`
    "d_prime",  # the distance along the line between the centroids, in standard deviations along it
    "valley",  # the gap on that line between the nearer tenth of each
    "overlap",  # the share of the points that lie on the wrong side
    "main_axis",  # the share of the cluster's variance along its main axis
    "bimodality",  # the share of the variance along that axis that the best cut in two explains
    "radius_spread",  # how much the members' distances from the centroid vary
)


def separation(lists: Lists, labels: np.ndarray, total: float) -> np.ndarray:
    """MEASURES for each sampled cluster, NaN where undefined. `total` is that of two random nodes."""
    starts, members = groups(labels, int(labels.max()) + 1)
    sizes = np.diff(starts)
    by_size = np.argsort(sizes, kind="stable")
    sampled = by_size[
        np.searchsorted(sizes[by_size].cumsum(), (np.arange(CLUSTERS) + 0.5) / CLUSTERS * len(labels))
    ]
    if lists.points is None:
        vectors, rows, unit = np.zeros((1, 0), np.float32), np.zeros(len(labels), np.int64), False
    else:
        vectors, rows = np.ascontiguousarray(lists.points.vectors).view(np.ndarray), lists.points.rows
        unit = lists.points.space.metric == "cosine"
    vectors.flags.writeable = False
    return _measure(
        lists.near, labels, starts, members, sampled, vectors, rows.astype(np.int64, copy=False), unit, total
    )


@kernel
def _measure(
    near: np.ndarray,
    labels: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    sampled: np.ndarray,
    vectors: np.ndarray,
    rows: np.ndarray,
    unit: bool,
    total: float,
) -> np.ndarray:
    out, links = np.full((len(sampled), len(MEASURES)), np.nan), np.zeros(len(starts) - 1)
    for turn, own in enumerate(sampled):
        size = starts[own + 1] - starts[own]
        if turn and own == sampled[turn - 1] and (size <= MEMBERS or turn % 2):
            out[turn] = out[turn - 1]
            continue
        ours = _some(members[starts[own] : starts[own + 1]], turn)
        rival = _count_links(near, labels, ours, own, links)
        if rival == own and len(links) > 1:  # no arc leaves, so any other cluster will do
            rival = (own + 1 + turn % (len(links) - 1)) % len(links)
        forth = links[rival]
        _clear(near, labels, ours, links)
        x = _points(vectors, rows, ours, ours[0], unit, total)
        mean, variance = _centre(x)
        if len(x) > 1 and x.shape[1]:
            out[turn, 3] = 2 * variance
        if len(x) > 5 and x.shape[1]:
            out[turn, 9], out[turn, 10], out[turn, 11] = _shape(x)
        if rival == own:
            continue
        theirs = _some(members[starts[rival] : starts[rival + 1]], turn)
        _count_links(near, labels, theirs, rival, links)
        out[turn, 0], out[turn, 1] = forth, links[own]
        out[turn, 2] = np.log((starts[rival + 1] - starts[rival]) / size)
        _clear(near, labels, theirs, links)
        if x.shape[1]:
            y = _points(vectors, rows, theirs, ours[0], unit, total)
            other, other_variance = _centre(y)
            line = mean - other
            gap = _dot(line, line) - variance / len(x) - other_variance / len(y)
            out[turn, 4] = gap + variance + other_variance
            if len(x) > 1 and len(y) > 1:
                out[turn, 5] = gap / (out[turn, 4] + 1e-20)
            if len(x) > 2:
                out[turn, 6], out[turn, 7], out[turn, 8] = _along(_held_out(x, line), -_held_out(y, -line))
    return out


@kernel
def _some(nodes: np.ndarray, turn: int) -> np.ndarray:
    """Up to MEMBERS nodes, evenly spaced; others on each turn."""
    if len(nodes) <= MEMBERS:
        return nodes.copy()
    return nodes[((np.arange(MEMBERS) + turn / CLUSTERS) * (len(nodes) / MEMBERS)).astype(np.int64)]


@kernel
def _count_links(
    near: np.ndarray, labels: np.ndarray, nodes: np.ndarray, own: int, links: np.ndarray
) -> np.int64:
    """Add the nodes' arcs to `links` by cluster, the closer ones counting more. Returns the most linked."""
    best, most, inside, weights = np.int64(own), 0.0, 0.0, _CLOSENESS / len(nodes)
    for node in nodes:
        for r in range(K):
            other = np.uint32(labels[np.uint32(near[np.uint64(node), r])])
            if other == own:
                inside += weights[r]
                continue
            links[other] += weights[r]
            if links[other] > most:
                best, most = np.int64(other), links[other]
    links[own] = inside
    return best


@kernel
def _clear(near: np.ndarray, labels: np.ndarray, nodes: np.ndarray, links: np.ndarray) -> None:
    if len(links) < 8 * K * len(nodes):
        links[:] = 0
        return
    for i in nodes:
        for r in range(K):
            links[labels[near[i, r]]] = 0


@kernel
def _dot(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for t in range(len(a)):
        total += a[t] * b[t]
    return total


@kernel
def _points(
    vectors: np.ndarray, rows: np.ndarray, nodes: np.ndarray, origin: int, unit: bool, total: float
) -> np.ndarray:
    """The nodes' vectors, seen from that of `origin`, with two random nodes a distance of 1 apart."""
    out, zero = np.empty((len(nodes), vectors.shape[1]), np.float32), vectors[rows[origin]]
    scale, shrink = np.float32(total**-0.5), _inverse_length(zero) if unit else np.float32(1)
    for at, node in enumerate(nodes):
        x = vectors[rows[node]]
        factor = _inverse_length(x) if unit else np.float32(1)
        for t in range(len(x)):
            out[at, t] = (x[t] * factor - zero[t] * shrink) * scale
    return out


@kernel
def _inverse_length(x: np.ndarray) -> np.float32:
    total = 1e-76
    for t in range(len(x)):
        total += np.float64(x[t]) * np.float64(x[t])
    return np.float32(total**-0.5)


@kernel
def _centre(x: np.ndarray) -> tuple[np.ndarray, float]:
    """Subtract the mean in place. Returns it, and the unbiased variance summed over the coordinates."""
    mean, scatter = np.zeros(x.shape[1], np.float32), 0.0
    for i in range(len(x)):
        for t in range(len(mean)):
            mean[t] += x[i, t] * np.float32(1 / len(x))
    for i in range(len(x)):
        for t in range(len(mean)):
            x[i, t] -= mean[t]
        scatter += _dot(x[i], x[i])
    return mean, scatter / max(len(x) - 1, 1)


@kernel
def _held_out(x: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Each centred point's place on the line to its centroid, from the middle, with the point left out."""
    out, length, share = np.empty(len(x)), _dot(line, line), 1 / max(len(x) - 1, 1)
    for i in range(len(x)):
        along, square = _dot(x[i], line), _dot(x[i], x[i])
        out[i] = (length + 2 * along + square - square * (1 + share) ** 2) / 2
    return out


@kernel
def _along(a: np.ndarray, b: np.ndarray) -> tuple[float, float, float]:
    """d_prime, valley and overlap of two sets of places on a line, with `a` on the positive side."""
    (high, upper), (low, lower) = _moments(a), _moments(b)
    deviation = np.sqrt((upper * len(a) + lower * len(b)) / (len(a) + len(b) - 2)) + 1e-12
    valley = np.sort(a)[len(a) // 10] - np.sort(b)[len(b) - 1 - len(b) // 10]
    middle = (high + low) / 2
    overlap = (_moments(1.0 * (a < middle))[0] + _moments(1.0 * (b > middle))[0]) / 2
    return (high - low) / deviation, valley / deviation, overlap


@kernel
def _moments(values: np.ndarray) -> tuple[float, float]:
    """The mean and the variance. With NumPy's, each run would import Numba's linear algebra."""
    mean = variance = 0.0
    for value in values:
        mean += value / len(values)
    for value in values:
        variance += (value - mean) ** 2 / len(values)
    return mean, variance


@kernel
def _shape(x: np.ndarray) -> tuple[float, float, float]:
    """main_axis, bimodality and radius_spread of centred points, by a few power iterations."""
    squares = np.array([np.float64(_dot(point, point)) + 1e-30 for point in x])
    axis, places = x[np.argsort(squares)[3 * len(x) // 4]].copy(), np.empty(len(x))
    for _ in range(3):
        axis *= _inverse_length(axis)
        for i in range(len(x)):
            places[i] = _dot(x[i], axis)
        axis[:] = 0
        for i in range(len(x)):
            weight = np.float32(places[i])
            for t in range(len(axis)):
                axis[t] += weight * x[i, t]
    length = _inverse_length(axis)
    for i in range(len(x)):
        places[i] = (_dot(x[i], axis) - places[i] * squares[i]) * length
    (mean, variance), typical = _moments(places), _moments(squares)[0]
    below = explained = 0.0
    for count, place in enumerate(np.sort(places)[:-1], 1):
        below += place - mean
        explained = max(explained, below**2 / (count * (len(x) - count)))
    return (
        variance / typical,
        explained / (variance + 1e-30),
        _moments(np.log(squares / typical + 1e-3))[1] ** 0.5,
    )
