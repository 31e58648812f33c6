"""Clusters as a column of an AnnData's `obs`, as scanpy writes its own. `readers` reads the AnnData."""

from typing import Any

import numpy as np
import polars as pl

from ..core.clustering import Clustering
from ..core.errors import InputError
from ..readers import as_text, columns


def annotate(clustering: Clustering, cells: Any, key: str) -> None:
    """Set `obs[key]` to categories of text in numeric order, and `uns[key]["params"]`.

    A cell that is no item, or whose label is -1, gets a missing value.
    """
    import pandas as pd  # AnnData has imported it

    labels = np.full(cells.n_obs, -1)
    labels[_rows(clustering, cells)] = clustering.labels
    numbers = np.unique(labels[labels >= 0])
    codes = np.where(labels < 0, -1, np.searchsorted(numbers, labels))
    cells.obs[key] = pd.Categorical.from_codes(codes, numbers.astype(str))
    used = (
        clustering.settings | clustering.parameters | {"method": clustering.method, "level": clustering.level}
    )
    plain = {
        name: value if np.isscalar(value) else str(value) for name, value in used.items() if value is not None
    }
    cells.uns[key] = {"params": plain}
    for stale in (f"{key}_colors", f"dendrogram_{key}"):  # scanpy's, of the clusters that were there before
        cells.uns.pop(stale, None)


def _rows(clustering: Clustering, cells: Any) -> np.ndarray:
    """Each item's row: by `obs_names` or the column that holds the ids, or in order if there are no ids."""
    items = clustering.items
    if not items.has_ids:
        if len(items) != cells.n_obs:
            raise InputError(
                f"the {len(items):,} items have no ids, and the AnnData has {cells.n_obs:,} cells"
            )
        return np.arange(len(items))
    for values in (cells.obs_names, *(cells.obs[name] for name in cells.obs)):
        if values.is_unique and not (ids := as_text(columns.series("id", values.to_numpy()))).has_nulls():
            rows = items.ids.replace_strict(ids, np.arange(len(ids)), default=None, return_dtype=pl.Int64)
            if not rows.has_nulls():
                return rows.to_numpy()
    missing = items.ids.filter(~items.ids.is_in(list(map(str, cells.obs_names))))
    if not len(missing):
        raise InputError("the AnnData's obs_names repeat; call its obs_names_make_unique()")
    raise InputError(f"the AnnData lacks {len(missing):,} of the clustered items, such as {missing[0]!r}")
