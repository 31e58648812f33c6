"""Reassigning each node: whether it belongs in its cluster, a rival one or neither."""

import numpy as np

from graphclust.parallel import kernel, map_blocks

from ..lists import K, squash
from ..network import Network
from .clusters import BESIDES_DISTANCES, COUNT, EIGHTH, LAST, MASS, NEARER, compact, gaps
from .pairs import MIN_COSINE
from .rounds import Stage
from .sides import TINY, as_lines

LEAST = 0.3  # a member's mean centred cosine to its cluster, as a share of that within the cluster
HELD = 3  # the feature that is the mean probability of the arcs that a node could have into the cluster


class Options:
    """For each node, its own cluster without it and the other one that its arcs favour."""

    def __init__(self, stage: Stage) -> None:
        self.lists, self.probability, self.nodes = stage.lists, stage.probability, stage.nodes
        self.labels, self.shapes = stage.labels, stage.shapes
        self.links, self.pairs = stage.pairs.links, stage.pairs

    def rows(self, a: int, b: int) -> tuple[np.ndarray, np.ndarray]:
        """The clusters (2, b - a), with -1 where there is none, and a row of features for each."""
        lists, shapes, pairs, nodes = self.lists, self.shapes, self.pairs, self.nodes[a:b]
        clusters, sums = _options(lists.near, self.probability, self.labels, a, b)
        sizes = shapes.sizes[clusters] - np.array([[1], [0]], np.float32)
        clusters[sizes == 0] = -1
        sizes = np.maximum(sizes, 1)
        across = cosine = np.zeros_like(sizes)
        if lists.points is not None:
            points = lists.points[a:b] * np.float32(1 / lists.scale)
            apart = gaps(points, np.tile(np.arange(b - a), 2), shapes.means, clusters.ravel()).reshape(2, -1)
            across = np.log((apart + shapes.spreads[clusters]) * (shapes.sizes[clusters] / sizes) + TINY)
            own, theirs = np.einsum("ij,ij->i", points, points), pairs.lengths[clusters]
            dot = (own + theirs - apart) / 2
            whole = sizes[0] + 1
            theirs[0] = np.maximum(whole**2 * theirs[0] - 2 * whole * dot[0] + own, 0)
            dot[0] = whole * dot[0] - own
            cosine = np.clip(dot / (np.sqrt(own * theirs) + TINY), -1, 1)
            if lists.points.space.metric == "cosine":
                cohesion = np.maximum(1 - np.exp(pairs.width[clusters]), 0)
                clusters[1 - np.exp(across) < np.maximum(LEAST * cohesion, MIN_COSINE / 2)] = -1
        clusters[1, sums[1, 1] == 0] = -1
        real = (clusters >= 0).astype(np.float32)
        count, mass, best, close = sums
        geometry = [
            squash(across - pairs.width[clusters], 0.4),
            squash(across - 2 * nodes[:, LAST], 0.4),
            cosine,
        ]
        inside = self.links.inside[clusters]
        facts = real * np.array(
            [
                real,
                np.log(sizes),
                count / np.minimum(sizes, K),
                mass / np.minimum(sizes, K),
                mass / (self.probability[a:b].sum(1) + TINY),
                mass / (count + TINY),
                best,
                close,
                inside[..., MASS] / (inside[..., COUNT] + TINY),
                squash(nodes[:, EIGHTH] - self.links.means[clusters, EIGHTH], 0.2),
                *(column * pairs.has_vectors for column in geometry),
                squash(across - across[::-1], 0.2) * real[::-1],
            ],
            np.float32,
        )
        shared = np.vstack([squash(nodes[:, LAST] - nodes[:, NEARER].T, 0.3), nodes[:, BESIDES_DISTANCES].T])
        heights = np.cumsum([len(facts), len(facts), len(shared), pairs.descriptors.shape[1], 1])
        out = np.empty((heights[-1] + 1 + len(pairs.whole), 2, b - a), np.float32)
        own, other, of_node, of_cluster, side, whole = np.split(out, heights)
        own[:], other[:], of_node[:], side[:] = facts, facts[:, ::-1], shared[:, None], [[0], [1]]
        as_lines(
            pairs.descriptors, clusters.ravel() % len(shapes.sizes), of_cluster.reshape(len(of_cluster), -1)
        )
        whole[:] = np.append(pairs.has_vectors, pairs.whole)[:, None, None]
        return clusters, out.reshape(len(out), -1).T


def reassign(options: Options, network: Network, threshold: float) -> np.ndarray:
    """Final labels. A node leaves its cluster only for a clearly better choice."""
    n = len(options.labels)
    labels = np.empty(n, np.int32)
    sizes = options.shapes.sizes

    def block(a: int, b: int) -> None:
        clusters, rows = options.rows(a, b)
        stay, go = np.where(clusters >= 0, network(rows).reshape(2, -1), -30)
        bound = rows[: b - a, HELD] > 0.9  # in a cluster larger than any in training, the arcs know best
        stay = np.where(bound & (sizes[options.labels[a:b]] > 1000), np.maximum(stay, 2), stay)
        room = sizes[clusters[1]] >= np.minimum(sizes[options.labels[a:b]] + 1, 3)  # so that no two swap
        moves = room & (go > np.maximum(stay + 0.2, threshold - 0.3))
        alone = ~moves & ((stay < threshold - 0.8) | (clusters[0] < 0))
        labels[a:b] = np.where(alone, len(sizes) + np.arange(a, b), np.where(moves, clusters[1], clusters[0]))

    map_blocks(block, n, 1 << 12)
    return compact(labels)


@kernel
def _options(
    near: np.ndarray, probability: np.ndarray, labels: np.ndarray, start: int, stop: int
) -> tuple[np.ndarray, np.ndarray]:
    clusters, sums = np.full((2, stop - start), -1, np.int32), np.zeros((4, 2, stop - start), np.float32)
    theirs = np.empty(K, np.int32)
    for i in range(start, stop):
        at, most = i - start, np.float32(-1)
        clusters[0, at] = labels[i]
        for r in range(K):
            theirs[r] = labels[near[i, r]] if near[i, r] != i else -1
        for r in range(K):
            if theirs[r] != labels[i] and theirs[r] >= 0:
                mass = np.float32(0)
                for t in range(K):
                    mass += probability[i, t] * (theirs[t] == theirs[r])
                if mass > most:
                    most, clusters[1, at] = mass, theirs[r]
        for r in range(K):
            side = 0 if theirs[r] == labels[i] else 1
            if theirs[r] == clusters[side, at]:
                sums[0, side, at] += 1
                sums[1, side, at] += probability[i, r]
                sums[2, side, at] = max(sums[2, side, at], probability[i, r])
                sums[3, side, at] += 1 / (r + 2)
    return clusters, sums
