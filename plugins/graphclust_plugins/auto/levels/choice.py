"""Scoring the candidates, and nesting the best of each scale round the best of all."""

import numpy as np

from graphclust import Partition, nest

from ..network import Model, sigmoid
from .confidence import confidence
from .features import Candidates, Features

SPACING = 0.2  # the least difference of two levels in the mean log size of a cluster, or else a quarter
PLAUSIBLE = 0.25  # the support that makes a level of one cluster, or of single nodes only


def table(features: Features) -> np.ndarray:
    return np.array(list(features.values()), np.float32).T


def supports(found: Candidates, model: Model) -> np.ndarray:
    """Each candidate's expected Q, from 0 to 1."""
    return sigmoid(model["level"](table(found.features)))


def pooled(found: Candidates, support: np.ndarray) -> np.ndarray:
    """The supports, where a partition that both views give has the mean of its two.

    The thinned view cannot see whether a burst itself falls in two.
    """
    same = (found.agreement > 1 - 1e-9) & np.isclose(found.sizes, found.sizes[:, None], rtol=1e-9, atol=0)
    return same @ support / same.sum(1)


def described(found: Candidates, support: np.ndarray, index: int) -> dict[str, float]:
    """One candidate's features and support."""
    return {name: values[index] for name, values in found.features.items()} | {"support": support[index]}


def hierarchy(found: Candidates, model: Model, steps: int = 0) -> Partition:
    """The levels, with the one `steps` finer than the best supported as the labels."""
    support = pooled(found, supports(found, model))
    picked = _one_for_each_scale(found, support)
    best = picked.index(int(support.argmax()))

    levels = [labels[view.place] for view, labels in map(found.__getitem__, picked)]
    view, labels = found[picked[best]]
    labels, values = confidence(view, labels, described(found, support, picked[best]), model, reject=True)
    levels[best], values = labels[view.place], values[view.place]
    levels = nest(levels, best)
    counts = [labels.max() for labels in levels]
    kept = [
        at
        for at, count in enumerate(counts)
        if at == best or (count != counts[best] and counts.index(count) == at)
    ]
    chosen = kept[int(np.clip(kept.index(best) - steps, 0, len(kept) - 1))]
    if chosen != best:
        view = found.views[0]
        labels = levels[chosen][view.lists.order].astype(np.int32)
        values = confidence(view, labels, described(found, support, picked[chosen]), model, reject=False)[1][
            view.place
        ]
    return Partition(
        levels[chosen], values, levels=[levels[at] for at in kept], support=support[picked][kept].tolist()
    )


def _one_for_each_scale(found: Candidates, support: np.ndarray) -> list[int]:
    """The best, the near-copies, and each next best that is clearly finer or coarser; finest first."""
    features, sizes = found.features, found.sizes
    trivial = (features["one"] > 0) | (features["all_alone"] > 0)
    copies = np.flatnonzero((features["from_copies"] > 0) & ~trivial & (sizes < sizes[support.argmax()]))
    picked = [int(support.argmax()), *copies.tolist()]
    for index in np.argsort(-support, kind="stable").tolist():
        spacing = np.minimum(SPACING * (1 + abs(sizes[picked] - sizes[picked[0]])), sizes[picked] / 4 + 1e-9)
        if (abs(sizes[picked] - sizes[index]) >= spacing).all() and (
            support[index] > PLAUSIBLE or not trivial[index]
        ):
            picked.append(index)
    return sorted(picked, key=sizes.__getitem__)
