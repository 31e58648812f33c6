"""The pairs of clusters that might be one, and the features that a merge is scored on."""

from functools import reduce

import numpy as np

from ..lists import K, Lists, squash
from .clusters import (
    BESIDES_DISTANCES,
    BEST,
    CLOSE,
    COUNT,
    EIGHTH,
    FAR,
    FIRST,
    LAST,
    MASS,
    NEARER,
    OWN_SCORES,
    Links,
    Shapes,
    gaps,
)
from .prior import Prior
from .sides import SIDE, TINY, as_lines, side

TRIED = 4  # partners of each cluster that are scored
MIN_COSINE = 0.12  # the least mean centred cosine within a cluster, and twice the least across a merge
SHARED = 12  # the last features of a row, which describe all the data


def _least(table: np.ndarray) -> np.ndarray:
    """Each row's minimum. For so few columns, `min(1)` is ten times slower."""
    return reduce(np.minimum, table.T)


class Pairs:
    """`small[i]` and `large[i]` are a candidate pair; `rows(a, b)` gives features for a range of them."""

    def __init__(
        self, shapes: Shapes, links: Links, lists: Lists, floor: float, activity: np.ndarray | None
    ) -> None:
        """A pair needs an arc of a probability above `floor`, and activities that sum to 2."""
        self.shapes, self.links, self.items = shapes, links, lists.items
        sizes, partners = shapes.sizes, links.partners[:, :TRIED]
        count, own = len(sizes), np.arange(len(sizes), dtype=np.int32)[:, None]
        self.has_vectors = np.float32(shapes.means.shape[1] > 0)
        listed = partners >= 0
        partners = np.where(listed, partners, own)
        apart = gaps(shapes.means, np.repeat(own, TRIED), shapes.means, partners.ravel()).reshape(
            count, TRIED
        )
        self.lengths = np.einsum("ij,ij->i", shapes.means, shapes.means)
        self.across = np.where(
            listed, np.log(apart + shapes.spreads[:, None] + shapes.spreads[partners] + TINY), 1
        )
        self.cosines = np.where(listed, self._cosine(own, partners, apart), 0)
        self.descriptors = self._descriptors(partners)

        tried = listed & (links.to_partner[:, :TRIED, BEST] > floor)
        if activity is not None:
            tried &= activity[:, None] + activity[partners] >= 2
        a, place = np.nonzero(tried)
        b = partners[a, place]
        ahead = (sizes[a] < sizes[b]) | ((sizes[a] == sizes[b]) & (a < b))
        once = ahead | ~((partners[b] == a[:, None]) & tried[b]).any(1)
        apart, spreads, total = apart[a, place], shapes.spreads, sizes[a] + sizes[b]
        scatter = sizes[a] * spreads[a] + sizes[b] * spreads[b] + apart * sizes[a] * sizes[b] / total
        joined = 2 * scatter / (total - 1)  # the mean squared distance within the two together
        if lists.points is not None and lists.points.space.metric == "cosine":
            once &= (joined < 1 - MIN_COSINE) & (apart + spreads[a] + spreads[b] < 1 - MIN_COSINE / 2)
        self.small, self.large = np.where(ahead, a, b)[once], np.where(ahead, b, a)[once]
        self.apart, self.joined = apart[once], joined[once]

    def __len__(self) -> int:
        return len(self.small)

    def _cosine(self, a: np.ndarray, b: np.ndarray, apart: np.ndarray) -> np.ndarray:
        return (self.lengths[a] + self.lengths[b] - apart) / (
            2 * np.sqrt(self.lengths[a] * self.lengths[b]) + TINY
        )

    def _descriptors(self, partners: np.ndarray) -> np.ndarray:
        """Per cluster: its own shape, and that of the clusters around it, which shows what is usual here."""
        sizes, links = self.shapes.sizes, self.links
        inside, outside, means = links.inside, links.outside, links.means
        several = (sizes > 1).astype(np.float32)
        self.variance = self.shapes.spreads * sizes / np.maximum(sizes - 1, 1)
        self.width = (
            np.where(sizes > 1, np.log(2 * self.variance + TINY), 2 * means[:, FIRST]) * self.has_vectors
        )
        self.inner = np.where(
            inside[:, COUNT] > 0, inside[:, FAR] / (inside[:, COUNT] + TINY), means[:, FIRST]
        )
        leak = outside[:, MASS] / (inside[:, MASS] + outside[:, MASS] + np.float32(0.1))
        margin = squash(_least(self.across) - self.width, 0.5) * self.has_vectors
        local = np.column_stack(
            [np.log(sizes), np.sqrt(leak), squash(self.width, 1), margin, -_least(-self.cosines)]
        )
        weight = np.sqrt(sizes)[:, None]
        around = np.hstack([local * weight, weight])
        context = []
        for hop in range(3):
            around = reduce(np.add, (around.take(column, 0) for column in partners.T))
            if hop != 1:
                context.append(around[:, :-1] / around[:, -1:])
        whole = (inside[:, COUNT] + outside[:, COUNT]) / (sizes * K)
        # The rim of a subgraph, whose lists are cut short, hardly counts.
        self.counts = sizes * (whole / (whole.max() + TINY)) ** 16 + np.float32(1e-30)
        share = self.counts / self.counts.sum()
        average = share @ local
        varying = np.sqrt(share @ (local - average) ** 2)
        slopes = squash(means[:, [LAST]] - means[:, NEARER], 0.2)
        self.whole = np.hstack([average, varying[:3], share @ slopes, share @ means[:, OWN_SCORES]])
        own = [
            several,
            inside[:, COUNT] / (sizes * np.clip(sizes - 1, 1, K)),
            inside[:, MASS] / (inside[:, COUNT] + TINY),
            outside[:, MASS] / (outside[:, COUNT] + TINY),
            np.sqrt(outside[:, CLOSE] / sizes),
            np.log(outside[:, MASS] / sizes + np.float32(0.01)) / 2,
            np.sqrt(self.lengths).clip(0, 2),
            squash(means[:, LAST] - self.inner, 0.3),
            squash(means[:, LAST] - means[:, FIRST], 0.3),
            squash(means[:, LAST] - means[:, EIGHTH], 0.2),
            squash(self.width - 2 * self.inner, 0.7) * self.has_vectors,
        ]
        return np.column_stack([local, *own, means[:, BESIDES_DISTANCES], *context]).astype(
            np.float32, copy=False
        )

    def rows(self, start: int, stop: int, prior: Prior | None) -> np.ndarray:
        a, b, apart = self.small[start:stop], self.large[start:stop], self.apart[start:stop]
        sizes, spreads = self.shapes.sizes, self.shapes.spreads
        total = sizes[a] + sizes[b]
        square = apart + spreads[a] + spreads[b] + TINY
        across, cosine = np.log(square), self._cosine(a, b, apart)
        pooled = (sizes[a] * spreads[a] + sizes[b] * spreads[b] + square / 8) / np.maximum(total - 1.75, 0.25)
        excess = apart / pooled - 1 / sizes[a] - 1 / sizes[b]
        geometry = [
            cosine,
            squash(across, 1),
            np.sqrt(apart / square),
            squash(excess, 0.3),
            np.ones_like(cosine),
        ]
        joined = np.log(self.joined[start:stop] + TINY)
        geometry += [squash(joined, 1), squash(joined - self.width[b], 0.1)]
        columns = [
            *(prior.features(sizes[a], sizes[b], joined * self.has_vectors) if prior else []),
            np.log(np.maximum(total / self.items, 0.01)),
            np.log(total),
            *(column * self.has_vectors for column in geometry),
        ]
        heights = np.cumsum([len(columns), SIDE, SIDE, *[self.descriptors.shape[1]] * 2])
        out = np.empty((heights[-1] + len(self.whole), len(a)), np.float32)
        first, *parts, last = np.split(out, heights)
        first[:], last[:] = columns, self.whole[:, None]
        known = sizes, self.width, self.inner, self.across, self.cosines
        for at, (own, other) in enumerate(((a, b), (b, a))):
            side(
                (own, other, across, cosine),
                tuple(vars(self.links).values()),
                known,
                self.has_vectors,
                parts[at],
            )
            as_lines(self.descriptors, own, parts[2 + at])
        return out.T
