"""Scores of a clustering against true classes, in percent. Memory is linear in the number of items."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .core.errors import InputError


def evaluate(truth: ArrayLike, labels: ArrayLike) -> dict[str, float]:
    """Score a clustering against true classes.

    Parameters
    ----------
    truth : array-like of shape (n,)
        Each item's class, as numbers or text.
    labels : array-like of shape (n,)
        Each item's cluster. An item with a negative number is a cluster of its own.

    Returns
    -------
    dict
        In percent: `q`, `pairwise_precision`, `pairwise_recall`, `pairwise_f`, the same three for `bcubed`,
        `nmi` and `ari`. As counts: `clusters`, `true_clusters` and `items`.

    Examples
    --------
    >>> from graphclust.metrics import evaluate
    >>> scores = evaluate(["a", "a", "b", "b"], [0, 0, 0, 1])
    >>> scores["pairwise_recall"], scores["bcubed_recall"], scores["clusters"]
    (50.0, 75.0, 2)
    """
    table = _Table.of(truth, labels)
    pairwise, bcubed = table.pairwise(), table.bcubed()
    scores = {"q": (pairwise[2] + bcubed[2]) / 2}
    for family, values in (("pairwise", pairwise), ("bcubed", bcubed)):
        scores |= {
            f"{family}_{part}": v for part, v in zip(("precision", "recall", "f"), values, strict=True)
        }
    scores |= {"nmi": table.nmi(), "ari": table.ari()}
    counts = {"clusters": len(table.clusters), "true_clusters": len(table.classes), "items": table.n}
    return {name: 100 * float(value) for name, value in scores.items()} | counts


def quality(truth: ArrayLike, labels: ArrayLike) -> float:
    """Q, the mean of pairwise F and BCubed F.

    Parameters
    ----------
    truth, labels : array-like of shape (n,)
        As for `evaluate`.

    Returns
    -------
    float
        From 0 to 100.

    Examples
    --------
    >>> from graphclust.metrics import quality
    >>> quality(["a", "a", "b"], [7, 7, -1])
    100.0
    """
    table = _Table.of(truth, labels)
    return 50 * float(table.pairwise()[2] + table.bcubed()[2])


@dataclass(frozen=True)
class _Table:
    """The cells of the contingency table that are not empty, and its margins."""

    n: int
    cells: np.ndarray  # items that share a class and a cluster
    cell_class: np.ndarray
    cell_cluster: np.ndarray
    classes: np.ndarray  # sizes
    clusters: np.ndarray  # sizes

    @classmethod
    def of(cls, truth: ArrayLike, labels: ArrayLike) -> "_Table":
        true, found = np.asarray(truth), np.asarray(labels)
        if true.ndim != 1 or true.shape != found.shape or not len(true):
            raise InputError(
                f"truth and labels need one value for each item; got shapes {true.shape} and {found.shape}"
            )
        rows, columns = _codes("truth", true), _codes("labels", found)
        if found.dtype.kind in "if" and (alone := found < 0).any():
            columns = _codes("labels", np.where(alone, -1 - np.arange(len(found)), columns))
        classes, clusters = np.bincount(rows), np.bincount(columns)
        keys, cells = np.unique(rows * len(clusters) + columns, return_counts=True)
        return cls(len(true), cells, *np.divmod(keys, len(clusters)), classes, clusters)

    def pairs(self) -> tuple[int, int, int]:
        """Pairs of items that share both a class and a cluster, a class, and a cluster."""
        both, true, found = ((int(s @ s) - self.n) // 2 for s in (self.cells, self.classes, self.clusters))
        return both, true, found

    def pairwise(self) -> tuple[float, float, float]:
        """Precision, recall and F over pairs. Where there is no pair to get wrong, the score is 1."""
        both, true, found = self.pairs()
        return _ratio(both, found), _ratio(both, true), _ratio(2 * both, true + found)

    def bcubed(self) -> tuple[float, float, float]:
        """Precision and recall averaged over items, and their F."""
        squares = np.square(self.cells, dtype=np.float64)
        precision = (squares / self.clusters[self.cell_cluster]).sum() / self.n
        recall = (squares / self.classes[self.cell_class]).sum() / self.n
        return precision, recall, 2 * precision * recall / (precision + recall)

    def nmi(self) -> float:
        """Mutual information over the arithmetic mean of the two entropies."""
        joint, true, found = (
            -(s / self.n) @ np.log(s / self.n) for s in (self.cells, self.classes, self.clusters)
        )
        return _ratio(2 * max(true + found - joint, 0), true + found)

    def ari(self) -> float:
        both, true, found = self.pairs()
        every = self.n * (self.n - 1) // 2
        return _ratio(2 * (both * every - true * found), (true + found) * every - 2 * true * found)


def _codes(what: str, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "O":
        values = np.where(np.equal(values, None) | (values != values), "", values).astype(str)  # type: ignore[call-overload]
    if (values.dtype.kind == "f" and np.isnan(values).any()) or (values.dtype.kind == "U" and "" in values):
        raise InputError(f"some items have no value in {what}; leave them out of both sides")
    return np.unique(values, return_inverse=True)[1].astype(np.int64, copy=False)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 1.0
