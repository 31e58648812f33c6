"""Networks with known communities, of the kinds on which the models are trained."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

import graphclust

Rng = np.random.Generator
Drawn = tuple[np.ndarray, np.ndarray, np.ndarray]  # the ends of edges (2, m), their weights, and the classes


def draw(seed: int, largest: int = 12_000) -> tuple[str, graphclust.Graph, np.ndarray]:
    """A network of a random kind and size: the kind's name, the graph and its nodes' classes."""
    rng = np.random.default_rng(seed)
    kind = list(KINDS)[rng.choice(len(KINDS), p=list(KINDS.values()))]
    ends, weights, classes = kind(rng, int(_between(rng, 24 if largest < 20_000 else largest / 4, largest)))
    order, n = rng.permutation(len(classes)), len(classes)
    off = ends[0] != ends[1]
    arcs = sp.csr_array((weights[off], tuple(order[ends[:, off]])), shape=(n, n))
    directed = kind is not scored_pairs and rng.random() < (0.5 if kind is neighbours else 0.15)
    arcs = (arcs if directed else arcs.maximum(arcs.T)).tocoo()
    if np.ptp(weights) == 0 and rng.random() < 0.85:
        arcs.data[:] = 1
    graph = graphclust.Graph.from_edges(n, arcs.row, arcs.col, arcs.data, directed=directed)
    return kind.__name__, graph, classes[np.argsort(order)]


def blocks(rng: Rng, n: int) -> Drawn:
    """A degree-corrected block model. Edges that leave a block go anywhere, or prefer related blocks."""
    classes = _classes(rng, n, int(_between(rng, 2, max(n / 6, 3))) if rng.random() < 0.97 else 1)
    pull = _popularity(rng, n)
    degree = _between(rng, 4, min(50, n / 4, 300_000 / n))
    sources = pick(rng, pull, np.zeros(n, int), np.zeros(int(n * degree / 2), int))
    mixing = rng.uniform(0.03, 0.45 if degree < 8 else 0.72) * rng.lognormal(0, rng.choice([0, 0.4]), n)
    targets = pick(rng, pull, classes, classes[sources])
    leaving = rng.random(len(sources)) < mixing[sources]
    targets[leaving] = pick(rng, pull, np.zeros(n, int), np.zeros(leaving.sum(), int))
    if rng.random() < 0.35:
        family = rng.integers(max(int((classes.max() + 1) / _between(rng, 2, 8)), 1), size=n)[classes]
        near = leaving & (rng.random(len(sources)) < rng.uniform(0.2, 0.6))
        targets[near] = pick(rng, pull, family, family[sources[near]])
    ends = _with_hubs(rng, np.array([sources, targets]), n)
    return ends, _weights(rng, ends, classes), classes


def social(rng: Rng, n: int) -> Drawn:
    """A block model in which friends of friends meet, and which has circles of friends inside its blocks."""
    classes = _classes(rng, n, int(_between(rng, 2, np.clip(n / 8, 3, 120))))
    pull = _popularity(rng, n)
    circles = np.unique(classes * n + np.arange(n) // _between(rng, 3, 30) // 1, return_inverse=True)[1]
    degree = _between(rng, 3, min(30, n / 5, 200_000 / n))
    sources = pick(rng, pull, np.zeros(n, int), np.zeros(int(n * degree / 2), int))
    targets = pick(rng, pull, classes, classes[sources])
    kind = rng.choice(3, len(sources), p=rng.dirichlet([4, 1.5, 1.3]))
    targets[kind == 1] = pick(rng, pull, circles, circles[sources[kind == 1]])
    targets[kind == 2] = pick(rng, pull, np.zeros(n, int), np.zeros((kind == 2).sum(), int))
    ends = np.array([sources, targets])
    for _ in range(rng.integers(3)):
        ends = np.hstack([ends, _closing(rng, ends, n, rng.uniform(0.1, 0.5))])
    ends = _with_hubs(rng, ends, n)
    return ends, _weights(rng, ends, classes), classes


def citations(rng: Rng, n: int) -> Drawn:
    """Papers arrive, each near an earlier one of its field, and cite that one's surroundings."""
    classes = rng.permutation(_classes(rng, n, int(_between(rng, 2, np.clip(n / 20, 3, 40)))))
    references, copying, mixing = _between(rng, 1.3, 12), rng.uniform(0.2, 0.9), rng.uniform(0.03, 0.3)
    near: list[list[int]] = [[] for _ in range(n)]
    cited: dict[int, list[int]] = {field: [] for field in range(-1, classes.max() + 1)}
    ends = []
    for paper, field in enumerate(classes.tolist()):
        for _ in range(rng.geometric(1 / references) if cited[field] else 0):
            if near[paper] and rng.random() < copying:
                options = near[near[paper][rng.integers(len(near[paper]))]]
            else:
                options = cited[-1 if rng.random() < mixing else field]
            other = options[rng.integers(len(options))]
            if other != paper and (classes[other] == field or options is cited[-1] or rng.random() < 0.5):
                ends.append((paper, other))
                near[paper].append(other)
                near[other].append(paper)
                cited[classes[other]] += [other] * (rng.random() < 0.5)
        cited[field].append(paper)
        cited[-1].append(paper)
    return np.array(ends).T, np.ones(len(ends)), classes


def teams(rng: Rng, n: int) -> Drawn:
    """Co-authors: each work joins a few people, mostly of one lab, else of its field, else anyone."""
    classes = _classes(rng, n, int(_between(rng, 2, np.clip(n / 6, 3, 200))))
    labs = np.unique(classes * n + np.arange(n) // _between(rng, 4, 100) // 1, return_inverse=True)[1]
    pull = _popularity(rng, n)
    leaders = pick(rng, pull, np.zeros(n, int), np.zeros(int(n * _between(rng, 0.6, 3)), int))
    members = np.tile(leaders, (6, 1))
    scope = rng.choice(3, members.shape, p=rng.dirichlet([2, 4, 1]))
    for number, groups in enumerate((labs, classes, np.zeros(n, int))):
        members[scope == number] = pick(rng, pull, groups, groups[members[scope == number]])
    members[0], size = leaders, 2 + rng.binomial(4, rng.uniform(0.1, 0.6), len(leaders))
    ends = np.hstack([members[[a, b]][:, size > b] for b in range(6) for a in range(b)])
    return ends, np.ones(ends.shape[1]), classes


def neighbours(rng: Rng, n: int) -> Drawn:
    """Each point lists its nearest others. Classes are clouds or curved sheets, with or without lumps."""
    many = rng.random() < 0.3
    classes = _classes(
        rng, n, int(n / _between(rng, 8, 60)) + 2 if many else int(_between(rng, 2, np.clip(n / 25, 3, 40)))
    )
    count, own, dim = classes.max() + 1, int(_between(rng, 2, 24)), int(_between(rng, 2 + 10 * many, 48))
    latent = rng.standard_normal((n, own))
    lumps = rng.integers(rng.integers(2, 12), size=n)
    latent += rng.choice([0, rng.uniform(0, 1)]) * rng.standard_normal((count, 12, own))[classes, lumps]
    latent = np.hstack(
        [latent, rng.uniform(0, 1) * np.sin(latent @ rng.standard_normal((own, own)) / own**0.5 * 1.5)]
    )
    axes = rng.standard_normal((min(count, 50), 2 * own, dim)) * rng.lognormal(
        0, 0.25, (min(count, 50), 1, 1)
    )
    points = np.empty((n, dim))
    for number, each in enumerate(axes):
        points[classes % 50 == number] = latent[classes % 50 == number] @ each / own**0.5
    centres = (
        rng.standard_normal((count, dim))
        + rng.uniform(0, 1) * rng.standard_normal((count, dim))[rng.integers(count // 3 + 1, size=count)]
    )
    points += centres[classes] * _between(rng, 0.35, 1.6) * (1 + 12 / dim**1.3) + rng.normal(
        0, rng.uniform(0, 0.6), (n, dim)
    )
    graph = graphclust.knn_graph(
        points, int(_between(rng, 4, min(30, n / 4))), kind="vectors", metric="euclidean"
    )
    ends = np.array([graph.sources(), graph.indices])
    if rng.random() < 0.4:  # a social network with homophily: only some neighbours meet, and some strangers
        activity = _popularity(rng, n)
        ends = ends[
            :, rng.random(ends.shape[1]) < rng.uniform(0.3, 0.9) * activity[ends[0]] / activity.mean()
        ]
        strangers = pick(
            rng, activity, np.zeros(n, int), np.zeros(2 * int(ends.shape[1] * rng.uniform(0, 0.3)), int)
        )
        ends = np.hstack([ends, strangers.reshape(2, -1)])
    elif rng.random() < 0.5:
        return ends, graph.weights ** _between(rng, 0.3, 4), classes
    return ends, np.ones(ends.shape[1]), classes


def scored_pairs(rng: Rng, n: int) -> Drawn:
    """Record linkage: small entities, with a match probability for the pairs that blocking lets through."""
    sizes = np.minimum(
        rng.geometric(1 / _between(rng, 1.4, 8), n) if rng.random() < 0.6 else rng.zipf(2, n), 40
    )
    classes = np.repeat(np.arange(n), sizes)[:n]
    a, b = np.repeat(np.arange(n), 40), (np.arange(n)[:, None] + np.arange(1, 41)).ravel()
    a, b = a[b < n], b[b < n]
    same, block = classes[a] == classes[b], classes // _between(rng, 1.2, 8) // 1
    listed = np.where(same, rng.uniform(0.6, 1.2), (block[a] == block[b]) * _between(rng, 0.1, 1))
    kept = rng.random(len(a)) < listed
    far = rng.integers(n, size=(2, int(n * rng.choice([0, _between(rng, 0.05, 3)]))))
    ends = np.unique(np.sort(np.hstack([np.array([a, b])[:, kept], far]), 0), axis=1)
    same, margin = classes[ends[0]] == classes[ends[1]], rng.uniform(1.2, 3.5)
    scores = 1 / (1 + np.exp(-_between(rng, 0.5, 3) * rng.normal(np.where(same, margin, -margin))))
    kept = scores > rng.choice([0, 0, 0.05, 0.5])
    return ends[:, kept], scores[kept], classes


KINDS: dict[Callable[[Rng, int], Drawn], float] = {
    blocks: 0.4,
    social: 0.14,
    citations: 0.11,
    teams: 0.06,
    neighbours: 0.22,
    scored_pairs: 0.07,
}


def true_confidence(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The share of each node's fellow members in its class; for a node alone, whether it should be."""
    _, cell, counts = np.unique(
        labels.astype(np.int64) << 32 | classes, return_inverse=True, return_counts=True
    )
    others = np.bincount(labels)[labels] - 1
    return np.where(others > 0, (counts[cell] - 1) / others.clip(1), np.bincount(classes)[classes] == 1)


def _between(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(max(high, low)))))


def _classes(rng: Rng, n: int, count: int) -> np.ndarray:
    """Classes of uneven size, in rising order."""
    shares = rng.lognormal(0, rng.choice([0.05, rng.uniform(0.2, 1.1)], p=[0.25, 0.75]), count)
    return np.unique(
        np.searchsorted(shares.cumsum() / shares.sum(), (np.arange(n) + 0.5) / n), return_inverse=True
    )[1]


def _popularity(rng: Rng, n: int) -> np.ndarray:
    if rng.random() < 0.4:
        return np.minimum(rng.pareto(rng.uniform(1.3, 3), n) + 1, 50)
    return rng.lognormal(0, rng.uniform(0, 1.3), n)


def pick(rng: Rng, pull: np.ndarray, groups: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A node of each wanted group, drawn in proportion to `pull`."""
    order = np.argsort(groups, kind="stable")
    total = np.concatenate([[0], pull[order].cumsum()])
    low, high = (total[np.searchsorted(groups[order], wanted, side)] for side in ("left", "right"))
    return order[np.searchsorted(total, rng.uniform(low, high), "right").clip(1, len(order)) - 1]


def _closing(rng: Rng, ends: np.ndarray, n: int, share: float) -> np.ndarray:
    """New edges that each close a triangle."""
    sources, targets = np.hstack([ends, ends[::-1]])
    first = rng.integers(len(sources), size=int(share * ends.shape[1]))
    return np.array([sources[first], targets[pick(rng, np.ones(len(sources)), sources, targets[first])]])


def _with_hubs(rng: Rng, ends: np.ndarray, n: int) -> np.ndarray:
    """Now and then, a few nodes to which all classes link, like the core of a software library."""
    if rng.random() < 0.88:
        return ends
    added = int(ends.shape[1] * rng.uniform(0.1, 0.6))
    hubs = rng.permutation(n)[(rng.zipf(rng.uniform(1.2, 1.8), added) - 1) % n]
    return np.hstack([ends, [rng.integers(n, size=added), hubs]])


def _weights(rng: Rng, ends: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Mostly ones; else counts or fractions, which tend to be larger inside classes."""
    if rng.random() < 0.75:
        return np.ones(ends.shape[1])
    weights = rng.lognormal(
        rng.uniform(0, 1.2) * (classes[ends[0]] == classes[ends[1]]), rng.uniform(0.3, 1.3)
    )
    return np.ceil(weights) if rng.random() < 0.6 else weights / (weights + 2) / 2
