"""A row of totals, or a column of labels, among the numbers of a text file."""

import re

import numpy as np
import polars as pl

from ...core.errors import InputError

SUMS = r"(?i)^\W*((grand |sub)?totals?|totale?|sum(s|me|ma)?|gesamt(summe|ergebnis)?|all)\W*$"
MEANS = r"(?i)^\W*(mean|average|avg)\W*$"
ALIKE = 1.5  # columns whose ranges or spreads are within this factor are of one scale


def refuse_totals(array: np.ndarray, beside: pl.DataFrame) -> None:
    """Refuse a last row that holds the sums of the others, or their means if it is also called so."""
    if len(array) < 3:
        return
    words = pl.Series(
        [cell for row in beside.tail(1).rows() for cell in row if isinstance(cell, str)], dtype=pl.String
    )
    above, last = array[:-1, :64], array[-1, :64].astype(np.float64)
    means = words.str.contains(MEANS).any()
    expected = above.sum(0, np.float64) / (len(above) if means else 1)
    if not np.linalg.norm(last - expected) < 0.01 * np.linalg.norm(expected) < np.inf:
        return
    # Without a word for it, a few small whole numbers can add up by chance.
    telling = len(above) >= 6 and (
        np.count_nonzero(last) >= 8 or np.abs(last).max() > 4 * np.abs(above).max()
    )
    if means or telling or words.str.contains(SUMS).any():
        raise InputError(
            f"the last row holds the {'means' if means else 'totals'} of the rows above it; "
            "delete it or, if it is an item, move it up"
        )


def refuse_labels(array: np.ndarray, names: list[str]) -> None:
    """Refuse a first or last column of whole numbers that is unlike all others, as labels and ids are."""
    sample = np.array(array[:: max(len(array) // 1000, 1)], np.float64)
    if len(names) < 5 or len(array) < 20 or not np.isfinite(sample).all():
        return
    for at, rest in ((-1, names[:-1]), (0, names[1:])):
        if not re.fullmatch(r"\D+\d+", names[at]) and _stands_out(sample[:, at], np.delete(sample, at, 1)):
            raise InputError(
                f"column {names[at]!r} is unlike the others, and its whole numbers may be labels or ids; "
                f"leave it out with --vector-column {rest[0] + ':' + rest[-1]!r}, or keep it with '*'"
            )


def _stands_out(column: np.ndarray, others: np.ndarray) -> bool:
    span, spans = np.ptp(column), np.ptp(others, axis=0)
    if not span or (column % 1).any():
        return False
    if (others % 1).any(0).mean() > 0.9:
        return bool(np.count_nonzero(column) > 0.05 * len(column))
    usual = np.median(spans)
    if not usual or _alike(spans, usual).mean() < 0.5 or _alike(usual, span):
        return False  # each column has a scale of its own, or this one shares theirs
    shares = np.unique(column, return_counts=True)[1] / len(column)
    classes = abs(column.min()) <= 1 and len(shares) > 0.7 * span and shares.max() < 0.75
    has_twin = (_alike(spans, span) & _alike(others.std(0), column.std())).any()
    return span > 10 * spans.max() or (classes and not has_twin)


def _alike(values: np.ndarray, value: float) -> np.ndarray:
    return (values <= ALIKE * value) & (value <= ALIKE * values)
