"""A clustering as a file: a table, a drawing for Gephi, or a report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..clustering import Clustering
from .tables import beside, labels_table, user_columns, write_table
from .targets import TABLES, Target, atomic, check_target

__all__ = ["atomic", "check_target", "write", "write_columns", "write_labels", "write_table"]


def write(clustering: Clustering, path: Target, **options: Any) -> None:
    write_table(beside(labels_table(clustering), user_columns(clustering)), path)


def write_labels(clustering: Clustering, path: Target | None) -> None:
    """The labels file, on stdout for None. A path that is no table gets what `write` gives it."""
    if path is None or Path(path).suffix.lower() in TABLES:
        write_table(labels_table(clustering), path)
    else:
        write(clustering, path)


def write_columns(clustering: Clustering, path: Target, labels: Mapping[str, np.ndarray]) -> None:
    """One column of labels per method. A drawing is laid out and coloured by `clustering`."""
    more = [pl.Series(name, values) for name, values in labels.items()]
    write_table(beside(clustering.items.ids.to_frame("id"), more), path)
