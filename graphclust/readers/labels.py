"""True classes or a labels file, and joining them to items."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Items, row_ids
from . import columns, paths, sources
from .arrays import anndata, archives
from .arrays.files import load_npy
from .columns import LABEL_NAMES
from .options import Reading, listed, pick
from .tables import batches, text


@dataclass(frozen=True, eq=False)
class Labels:
    """One class per item.

    Parameters
    ----------
    ids : polars.Series or None
        The items' ids, or None for labels in the items' order. Items whose class is empty are left out,
        so then there are always ids.
    values : ndarray of shape (n,)
        Integers or strings.

    Examples
    --------
    >>> from graphclust.readers import read_labels
    >>> read_labels(["cat", None, "dog"]).ids.to_list()
    ['0', '2']
    """

    ids: pl.Series | None
    values: np.ndarray


def read_labels(source: Any, column: str | None = None) -> Labels:
    """Read true classes, or the labels of a clustering.

    Parameters
    ----------
    source : path, array, table, dict by id, AnnData or graph
        Where the labels are.
    column : str, optional
        The column, key or node attribute that holds them, if its name does not show it.

    Returns
    -------
    Labels
        The labels, with ids if the source has any.

    Examples
    --------
    >>> from graphclust.readers import read_labels
    >>> read_labels({"a": 3, "b": 5}).values.tolist()
    [3, 5]
    """
    if isinstance(source, Labels):
        return source
    if isinstance(source, str | os.PathLike):
        if paths.suffix(source) in paths.GRAPHS:
            return _from_graph(sources.read(source), column)
        with paths.opened(source) as files:
            return _from_files(files, column)
    if sources.is_a(source, "anndata", "AnnData"):
        source = source.obs
    if isinstance(source, Mapping):
        return _checked(columns.series("id", map(str, source)), columns.series("label", source.values()))
    if sources.is_a(source, "networkx", "Graph") or sources.is_a(source, "igraph", "Graph"):
        return _from_graph(sources.read(source), column)
    if sources.is_table(source):
        return _from_table(batches.open_frame(source), column)
    return _from_array(source.cpu() if sources.is_a(source, "torch", "Tensor") else source)


def align(labels: Labels, ids: pl.Series, has_ids: bool) -> tuple[np.ndarray, np.ndarray]:
    """Join labels to items: by id where both sides have ids, and otherwise by position.

    Parameters
    ----------
    labels : Labels
        As `read_labels` returns them.
    ids : polars.Series
        The items' ids.
    has_ids : bool
        False if those are only row numbers.

    Returns
    -------
    rows : ndarray
        The rising rows of the items that have a label.
    values : ndarray
        Their labels.

    Examples
    --------
    >>> import polars as pl
    >>> from graphclust.readers import align, read_labels
    >>> align(read_labels({"c": 1, "a": 2}), pl.Series(["a", "b", "c"]), True)
    (array([0, 2]), array([2, 1]))
    """
    if labels.ids is not None:
        spelled = columns.respell(labels.ids, ids)
        places = ids.replace_strict(
            spelled if spelled.n_unique() == len(spelled) else labels.ids,
            np.arange(len(labels.ids)),
            default=None,
            return_dtype=pl.Int64,
        )
        if places.count() == len(labels.ids) or (has_ids and places.count()):
            return places.is_not_null().arg_true().to_numpy().astype(np.int64), labels.values[
                places.drop_nulls()
            ]
        if has_ids:
            raise InputError(
                f"the labels and the items share no id: the labels have {listed(labels.ids.head(3))}, "
                f"the items {listed(ids.head(3))}"
            )
    if len(labels.values) != len(ids):
        heading = f"; if {str(labels.values[0])!r} is a heading, change it to 'label'"
        raise InputError(
            f"there are {len(labels.values):,} labels for {len(ids):,} items, "
            "and no ids on both sides to join them by" + heading * (len(labels.values) == len(ids) + 1)
        )
    return np.arange(len(ids)), labels.values


def _from_files(files: list[Path], column: str | None) -> Labels:
    path, suffix = files[0], paths.suffix(files[0])
    if suffix in paths.TABLES:
        return _from_table(
            batches.open_files(files, Reading(header=False if suffix == ".meta" else None)), column
        )
    if len(files) > 1 or suffix not in (".npy", ".h5ad", *paths.ARCHIVES):
        raise InputError("labels must be in a .npy, a file of named arrays, a table or a graph file")
    if suffix == ".npy":
        return _from_array(load_npy(path))
    if suffix == ".h5ad":
        return _from_table(batches.open_frame(anndata.observations(path)), column)
    with archives.opened(path) as archive:
        key = pick(archive.keys, None, columns.ID_NAMES)
        others = [name for name in archive.keys if name != key and name not in archives.KINDS]
        name = _choose(others, column or pick(others, None, [archives.TRUTH]))
        return _from_array(
            archive.load(name), None if key is None else columns.series("id", archive.load(key))
        )


def _choose(names: list[str], column: str | None) -> str:
    name = pick(names, column, LABEL_NAMES) or (names[0] if len(names) == 1 else None)
    if name is None:
        raise InputError(
            f"cannot tell what holds the labels; choose with --truth-column among {listed(names, 12)}"
        )
    return name


def _from_array(source: Any, ids: pl.Series | None = None) -> Labels:
    array = np.asarray(source, None if hasattr(source, "dtype") else object)
    array = array[:, 0] if array.shape[1:] == (1,) else array
    if array.ndim != 1:
        raise InputError(f"labels must be one value per item; got an array of shape {array.shape}")
    return _checked(ids, columns.series("label", array))


def _from_graph(items: Items, column: str | None) -> Labels:
    table = pl.DataFrame() if items.columns is None else items.columns
    names = [name for name in table.columns if name != "label" or column == name or table.width == 1]
    return _checked(items.ids if items.has_ids else None, table[_choose(names, column)])


def _from_table(table: batches.Table, column: str | None) -> Labels:
    sample, parts = table.peek()
    if table.named:
        key = columns.id_column(sample, None)
        names = [name for name in sample.columns if name != key and name.lower() not in columns.INDEX_NAMES]
        if (
            key is None
            and len(names) == 2
            and pick(names[:1], None, LABEL_NAMES) is None
            and column != names[0]
        ):
            key = names.pop(0) if sample[names[0]].n_unique() == len(sample) else None
    else:
        key = sample.columns[0] if sample.width > 1 and column != sample.columns[0] else None
        names = [name for name in sample.columns if name != key]
    wanted = [_choose(names, column), *([] if key is None else [key])]
    whole = pl.concat((batch[wanted] for batch in parts), how="vertical_relaxed")
    if table.is_text:
        whole = text.typed(whole.with_columns(whole.to_series().str.strip_chars()), {key})
    return _checked(None if key is None else whole[key], whole.to_series())


def _checked(ids: pl.Series | None, values: pl.Series) -> Labels:
    ids = None if ids is None else columns.checked_ids(ids, len(values))
    values = values if values.dtype.is_integer() else columns.as_text(values)
    if not values.count():
        raise InputError("there are no labels")
    if values.has_nulls():
        ids = (row_ids(len(values)) if ids is None else ids).filter(values.is_not_null())
        values = values.drop_nulls()
    whole = values.cast(pl.Int64, strict=False)
    return Labels(
        ids, whole.to_numpy() if whole.cast(values.dtype).equals(values) else values.to_numpy().astype(str)
    )
