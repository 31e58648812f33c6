"""From scored arcs to clusters: seeds, then rounds of merging, the surest first."""

from collections.abc import Callable

import numpy as np

from graphclust.kernels import components
from graphclust.parallel import kernel, map_blocks

from .arcs import Beliefs
from .clusters import Links, Shapes, compact
from .lists import Lists
from .network import sigmoid
from .pairs import Pairs

Judge = Callable[[Pairs, np.ndarray], np.ndarray]  # pairs, and the nodes' labels, to a logit per pair
BARS = (3.0, 2.5, 2.0, 1.5, 1.0, 0.6, 0.3)  # how far above the final bar each early round's lies
ROUNDS = 40


def summary(nodes: np.ndarray, beliefs: Beliefs) -> np.ndarray:
    """The nodes' features that are averaged over clusters: three log distances, then the rest."""
    return np.hstack([nodes[:, [0, 3, 5, 6, 8, 10, 14]], beliefs.nodes[:, [1, 3, 5, 7]]])


def judged_by(network: Callable[[np.ndarray], np.ndarray]) -> Judge:
    def judge(pairs: Pairs, labels: np.ndarray) -> np.ndarray:
        return np.concatenate(map_blocks(lambda a, b: network(pairs.rows(a, b)), len(pairs), 1 << 12))

    return judge


def seeds(lists: Lists, chance: np.ndarray, bar: float) -> np.ndarray:
    """Small sure clusters: each node joins its likeliest close neighbour, if that is likely enough."""
    best = chance[:, :6].argmax(1)
    nodes = np.arange(len(lists))
    sure = chance[nodes, best] > sigmoid(np.float32(max(bar, 0) + BARS[0]))
    return compact(components(len(nodes), nodes[sure], lists.near[nodes, best][sure]))


def merge(
    lists: Lists, chance: np.ndarray, nodes: np.ndarray, labels: np.ndarray, judge: Judge, bar: float
) -> tuple[np.ndarray, Shapes, Links]:
    """Merge until no pair's logit is above `bar`."""
    shapes = Shapes.of(lists, labels)
    floor = float(sigmoid(np.float32(bar - 2.5)))
    bars = [bar + lead for lead in BARS]
    for _ in range(ROUNDS):
        links = Links.of(lists, chance, nodes, labels)
        pairs = Pairs(shapes, links, floor)
        logits = judge(pairs, labels) if len(pairs) else np.empty(0, np.float32)
        top = logits.max(initial=-np.inf)
        if top <= bar:
            return labels, shapes, links
        bars = [level for level in bars if level < top]
        into = compact(
            _choose(pairs.small, pairs.large, logits, bars.pop(0) if bars else bar, len(shapes.sizes))
        )
        labels, shapes = into[labels], shapes.merged(into)
    return labels, shapes, Links.of(lists, chance, nodes, labels)


@kernel
def _choose(small: np.ndarray, large: np.ndarray, logits: np.ndarray, bar: float, count: int) -> np.ndarray:
    """Each cluster joins its best partner if that is larger and stays put, so that no chain forms."""
    best, into = np.full(count, -1), np.arange(count).astype(np.int32)
    for pair in range(len(logits)):
        if logits[pair] > bar:
            for c in (small[pair], large[pair]):
                if best[c] < 0 or logits[pair] > logits[best[c]]:
                    best[c] = pair
    for c in range(count):
        if best[c] >= 0 and small[best[c]] == c:
            host = large[best[c]]
            if large[best[host]] == host:
                into[c] = host
    return into
