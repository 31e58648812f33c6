"""From scored arcs to clusters: seeds, then rounds of merging, the surest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphclust.kernels import components
from graphclust.parallel import kernel, map_blocks

from ..lists import NODE_FEATURES, Lists, columns
from ..network import Network, sigmoid
from .arcs import SCORE_FEATURES, ArcScores
from .clusters import FROM_LISTS, FROM_SCORES, Links, Merges, Shapes, compact
from .pairs import Pairs
from .prior import Prior

THRESHOLD = -0.2  # the logit of the draft and of training: F gains once nearly half the new pairs are right
PRUNE = 2.0  # a pair this far below the threshold is not scored again until one of the two grows
MARGINS = (3.0, 2.5, 2.0, 1.5, 1.0, 0.6, 0.3, *[0.0] * 30)  # how far above the threshold each round's lies


@dataclass(frozen=True, eq=False)
class Stage:
    """The clusters between two rounds."""

    lists: Lists
    probability: np.ndarray
    nodes: np.ndarray  # see `summary`
    floor: float  # clusters with no arc of a higher probability between them are not scored
    labels: np.ndarray
    shapes: Shapes
    activity: np.ndarray | None = (
        None  # per cluster: 2 if it has just grown, 0 if no merge is plausible, else 1
    )
    merges: Merges | None = None  # those that led here
    history: tuple[np.ndarray, ...] = ()  # the labels before each round so far

    @cached_property
    def pairs(self) -> Pairs:
        links = Links.of(self.lists, self.probability, self.nodes, self.labels, self.merges)
        return Pairs(self.shapes, links, self.lists, self.floor, self.activity)

    def merged(self, into: np.ndarray, activity: np.ndarray | None) -> "Stage":
        """The stage at which cluster i has become `into[i]`."""
        shapes, merges = self.shapes.merged(into), (self.pairs.links, into)
        labels, history = into[self.labels], (*self.history, self.labels)
        return replace(self, labels=labels, shapes=shapes, activity=activity, merges=merges, history=history)


Scorer = Callable[[Stage, Prior | None], np.ndarray]  # a logit for each of the stage's pairs


def summary(nodes: np.ndarray, scores: ArcScores) -> np.ndarray:
    """The nodes' features that are averaged over clusters."""
    return np.hstack(
        [
            nodes[:, columns(NODE_FEATURES, *FROM_LISTS)],
            scores.nodes[:, columns(SCORE_FEATURES, *FROM_SCORES)],
        ]
    )


def pair_scorer(network: Network) -> Scorer:
    def scorer(stage: Stage, prior: Prior | None) -> np.ndarray:
        pairs = stage.pairs
        blocks = 2 * min(len(pairs) // 4096 + 1, 8)  # even, and equal, so that small rounds use two cores
        size = min(max(len(pairs) // blocks + 1, 256), 1 << 13)
        return np.concatenate(map_blocks(lambda a, b: network(pairs.rows(a, b, prior)), len(pairs), size))

    return scorer


def seeds(lists: Lists, probability: np.ndarray, threshold: float) -> np.ndarray:
    """Small sure clusters: each node joins its likeliest close neighbour, if that is likely enough."""
    best = probability[:, :6].argmax(1)
    nodes = np.arange(len(lists))
    sure = probability[nodes, best] > sigmoid(np.array(max(threshold, 0) + MARGINS[0], np.float32))
    return compact(components(len(nodes), nodes[sure], lists.near[nodes, best][sure]))


def merge(
    stage: Stage, scorer: Scorer, prior: Prior | None, threshold: float, margins: Sequence[float]
) -> Stage:
    """One round for each margin: merge the pairs whose logit is that far above `threshold`."""
    margins = list(margins)
    while margins and len(stage.pairs):
        logits = scorer(stage, prior)
        top = logits.max()
        margins = [margin for margin in margins if threshold + margin < top]
        if margins:
            small, large = stage.pairs.small, stage.pairs.large
            into = compact(_choose(small, large, logits, threshold + margins.pop(0), len(stage.shapes.sizes)))
            activity, plausible = (
                np.zeros(into.max() + 1, np.int8),
                logits > min(threshold, THRESHOLD) - PRUNE,
            )
            activity[into[small[plausible]]] = activity[into[large[plausible]]] = 1
            activity[np.bincount(into) > 1] = 2
            stage = stage.merged(into, activity)
    return stage


def two_passes(
    lists: Lists,
    nodes: np.ndarray,
    scores: ArcScores,
    first: Scorer,
    second: Scorer | None,
    threshold: float,
) -> Stage:
    """The first pass learns what is usual here; the second starts again from its surest merges."""
    labels = seeds(lists, scores.probability, threshold)
    floor = float(sigmoid(np.array(min(threshold, THRESHOLD) - 2.5, np.float32)))
    stage = Stage(lists, scores.probability, summary(nodes, scores), floor, labels, Shapes.of(lists, labels))
    stage = merge(stage, first, None, max(threshold, THRESHOLD), MARGINS[:2])
    draft = merge(stage, first, None, threshold if second is None else THRESHOLD, MARGINS[2:])
    if second is None:
        return draft
    prior = Prior.of(draft.shapes.sizes, draft.pairs.width, draft.pairs.counts)
    return merge(stage, second, prior, threshold, MARGINS[2:])


@kernel
def _choose(
    small: np.ndarray, large: np.ndarray, logits: np.ndarray, threshold: float, count: int
) -> np.ndarray:
    """Each cluster joins its best partner if that is larger and stays put, so that no chain forms."""
    best, into = np.full(count, -1), np.arange(count).astype(np.int32)
    for pair in range(len(logits)):
        if logits[pair] > threshold:
            for c in (small[pair], large[pair]):
                if best[c] < 0 or logits[pair] > logits[best[c]]:
                    best[c] = pair
    for c in range(count):
        if best[c] >= 0 and small[best[c]] == c:
            host = large[best[c]]
            if large[best[host]] == host:
                into[c] = host
    return into
