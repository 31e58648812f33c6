"""From scored arcs to clusters: seeds, then rounds of merging, the surest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphclust.kernels import components
from graphclust.parallel import kernel, map_blocks

from .arcs import Beliefs
from .clusters import COUNT, MASS, Links, Merges, Shapes, compact
from .lists import K, Lists
from .network import Network, sigmoid
from .pairs import Pairs
from .usual import Usual

BAR = -0.2  # the logit above which clusters merge: F gains once a little under half the new pairs are right
HOPELESS = 2.0  # a pair this far below the bar is not judged again until one of the two grows
LIKELY, SURE = 1.6, 2.7  # how far above the bar the arcs out of a crowd's pieces lie: each piece's, and all
LEAK = 0.05  # the chances of the arcs that leave a crowd, as a share of those within it
LEADS = (3.0, 2.5, 2.0, 1.5, 1.0, 0.6, 0.3, *[0.0] * 30)  # how far above the bar each round's lies


@dataclass(frozen=True, eq=False)
class Stage:
    """The clusters between two rounds."""

    lists: Lists
    chance: np.ndarray
    nodes: np.ndarray  # see `summary`
    floor: float  # clusters with no arc of a higher chance between them are not judged
    labels: np.ndarray
    shapes: Shapes
    heat: np.ndarray | None = None  # per cluster: 2 if it has just grown, 0 if it has no hope, else 1
    merges: Merges | None = None  # those that led here

    @cached_property
    def pairs(self) -> Pairs:
        links = Links.of(self.lists, self.chance, self.nodes, self.labels, self.merges)
        return Pairs(self.shapes, links, self.lists, self.floor, self.heat)

    def merged(self, into: np.ndarray, heat: np.ndarray | None) -> "Stage":
        """The stage at which cluster i has become `into[i]`."""
        shapes, merges = self.shapes.merged(into), (self.pairs.links, into)
        return replace(self, labels=into[self.labels], shapes=shapes, heat=heat, merges=merges)


Judge = Callable[[Stage, Usual | None], np.ndarray]  # a logit for each of the stage's pairs


def summary(nodes: np.ndarray, beliefs: Beliefs) -> np.ndarray:
    """The nodes' features that are averaged over clusters: three log distances, then the rest."""
    return np.hstack([nodes[:, [0, 3, 5, 6, 8, 10, 14]], beliefs.nodes[:, [1, 3, 5, 7]]])


def judged_by(network: Network) -> Judge:
    def judge(stage: Stage, usual: Usual | None) -> np.ndarray:
        pairs = stage.pairs
        blocks = 2 * min(len(pairs) // 4096 + 1, 8)  # even, and equal, so that small rounds use two cores
        size = min(max(len(pairs) // blocks + 1, 256), 1 << 13)
        return np.concatenate(map_blocks(lambda a, b: network(pairs.rows(a, b, usual)), len(pairs), size))

    return judge


def seeds(lists: Lists, chance: np.ndarray, bar: float) -> np.ndarray:
    """Small sure clusters: each node joins its likeliest close neighbour, if that is likely enough."""
    best = chance[:, :6].argmax(1)
    nodes = np.arange(len(lists))
    sure = chance[nodes, best] > sigmoid(np.array(max(bar, 0) + LEADS[0], np.float32))
    return compact(components(len(nodes), nodes[sure], lists.near[nodes, best][sure]))


def merge(stage: Stage, judge: Judge, usual: Usual | None, bar: float, leads: Sequence[float]) -> Stage:
    """One round for each lead: merge the pairs whose logit is that far above `bar`."""
    leads = list(leads)
    while leads and len(stage.pairs):
        logits = judge(stage, usual)
        top = logits.max()
        leads = [lead for lead in leads if bar + lead < top]
        if leads:
            small, large = stage.pairs.small, stage.pairs.large
            into = compact(_choose(small, large, logits, bar + leads.pop(0), len(stage.shapes.sizes)))
            heat, hopeful = np.zeros(into.max() + 1, np.int8), logits > min(bar, BAR) - HOPELESS
            heat[into[small[hopeful]]] = heat[into[large[hopeful]]] = 1
            heat[np.bincount(into) > 1] = 2
            stage = stage.merged(into, heat)
    return stage


def two_passes(
    lists: Lists,
    nodes: np.ndarray,
    beliefs: Beliefs,
    first: Judge,
    second: Judge | None,
    bar: float,
    crowds: bool = True,
) -> Stage:
    """The first pass learns what is usual here; the second starts again from its surest merges."""
    labels = seeds(lists, beliefs.chance, bar)
    floor = float(sigmoid(np.array(min(bar, BAR) - 2.5, np.float32)))
    stage = Stage(lists, beliefs.chance, summary(nodes, beliefs), floor, labels, Shapes.of(lists, labels))
    stage = merge(stage, first, None, max(bar, BAR), LEADS[:2])
    draft = merge(stage, first, None, bar if second is None else BAR, LEADS[2:])
    if second is None:
        return draft
    usual = Usual.of(draft.shapes.sizes, draft.pairs.width, draft.pairs.counts)
    stage = merge(stage, second, usual, bar, LEADS[2:])
    while crowds and (joined := _crowds(stage, bar)) is not None:
        stage = merge(joined, second, usual, bar, LEADS[2:])
    return stage


def _crowds(stage: Stage, bar: float) -> Stage | None:
    """Join the pieces of a crowd, if there are any: clusters whose arcs mostly leave them, yet are sure.

    In a group of many more than K, no two pieces share enough arcs for a judge that sees one pair. Junk
    also clumps, and the judge is right to refuse it, so a crowd must be very sure and closed on itself.
    """
    likely, sure = sigmoid(bar + np.array([LIKELY, SURE], np.float32))
    links, sizes = stage.pairs.links, stage.shapes.sizes
    mass, count = links.outside[:, MASS], links.outside[:, COUNT]
    piece = (mass > likely * count) & (count > K / 2 * sizes)
    tied = links.to_partner[..., MASS] > likely * links.to_partner[..., COUNT]
    a, place = np.nonzero(tied & piece[:, None] & piece[links.partners])
    if not len(a):
        return None
    b = links.partners[a, place]
    into = compact(components(len(sizes), a, b))
    joined = Links.of(stage.lists, stage.chance, stage.nodes, into[stage.labels], (links, into))
    closed = joined.outside[:, MASS] < LEAK * joined.inside[:, MASS]
    kept = (closed & (np.bincount(into, mass) > sure * np.bincount(into, count)))[into[a]]
    return stage.merged(compact(components(len(sizes), a[kept], b[kept])), None) if kept.any() else None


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
