"""Tables without vectors: corrections, new columns for stored items, nodes, and texts to embed."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from .._utils.escapes import from_cell
from ..core.errors import InputError
from ..core.items import Items, row_ids
from . import columns, paths, sources
from .graphs.edge_lists import named_ends
from .options import NONE, Reading, listed, pick
from .tables import batches, text, vectors

_FIELDS = ("answer", "item", "other")
_ANSWERS = dict.fromkeys(["same", "yes", "y"], "same") | dict.fromkeys(["different", "no", "n"], "different")


def read_corrections(source: Any) -> pl.DataFrame:
    """Read the answers to review questions.

    Parameters
    ----------
    source : path, table or iterable of (answer, item, other)
        An answer is `same`, `yes`, `y`, `different`, `no` or `n`. Rows without one are left out.

    Returns
    -------
    polars.DataFrame
        The columns `answer` (`same` or `different`), `item` and `other`, as text.

    Examples
    --------
    >>> from graphclust.readers import read_corrections
    >>> read_corrections([("Yes", "a", "b"), ("", "a", "c")]).rows()
    [('same', 'a', 'b')]
    """
    if not _is_table(source):
        source = pl.DataFrame([list(map(str, row)) for row in source], _FIELDS, orient="row")
    is_text = isinstance(source, str | os.PathLike) and paths.suffix(source) in paths.TEXT
    with _opened(source, Reading(header=True if is_text else None)) as table:
        whole = pl.concat(table.peek()[1], how="vertical_relaxed")
    names = {key: pick(whole.columns, None, [key]) for key in _FIELDS}
    if None in names.values():
        raise InputError(f"corrections need the columns answer, item and other; got {listed(whole.columns)}")
    whole = pl.DataFrame({key: columns.as_text(whole[str(name)]) for key, name in names.items()})
    whole = whole.select(**{key: from_cell(pl.col(key)) for key in names}) if is_text else whole
    answered = []
    for number, (answer, item, other) in enumerate(whole.rows(), 1):
        if answer := (answer or "").strip().lower():
            if answer not in _ANSWERS or item is None or other is None:
                wanted = "two items, and the answer same, different or none at all"
                raise InputError(f"row {number} needs {wanted}; got {listed([answer, item, other])}")
            answered.append((_ANSWERS[answer], item, other))
    return pl.DataFrame(answered, dict.fromkeys(_FIELDS, pl.String), orient="row")


def read_columns(
    source: Any, width: int | None, known: Collection[str] = (), /, **options: Any
) -> Items | None:
    """Read a table that gives stored items new columns, but no new vectors.

    Parameters
    ----------
    source : path or table
        Anything that `read` takes.
    width : int or None
        The length of the stored vectors, or None if the stored items have none.
    known : collection of str
        The stored columns, which are never taken for coordinates.
    **options
        The fields of `Reading`.

    Returns
    -------
    Items or None
        Items without vectors; or None if the source is no table, or has vectors, and so is one for `read`.

    Examples
    --------
    >>> import polars as pl
    >>> from graphclust.readers import read_columns
    >>> read_columns(pl.DataFrame({"id": ["a"], "age": [31]}), 128).columns.columns
    ['age']
    """
    reading = Reading(**options)
    if not _is_table(source) or reading.vector_column is not None:
        return None
    with _opened(source, reading) as table:
        sample, parts = table.peek()
        new = sample.select(column for column in sample if column.name not in known)
        if width is not None and (not table.named or _has_vectors(new, width, reading)):
            return None
        whole = pl.concat(parts, how="vertical_relaxed")
        whole = text.typed_columns(whole, reading) if table.is_text else whole
        return columns.attach(Items("vectors", row_ids(len(whole))), whole, reading)


def read_nodes(source: Any, /, **options: Any) -> Items | None:
    """Read a table of a network's nodes: one with an id column, and no columns that name the ends of edges.

    Parameters
    ----------
    source : path or table
    **options
        The fields of `Reading`.

    Returns
    -------
    Items or None
        Items without edges; or None if the source is anything else, and so is one for `read`.

    Examples
    --------
    >>> import polars as pl
    >>> from graphclust.readers import read_nodes
    >>> read_nodes(pl.DataFrame({"id": ["a", "b"], "team": [1, 2]})).ids.to_list()
    ['a', 'b']
    """
    reading = Reading(**options)
    if not _is_table(source):
        return None
    with _opened(source, reading) as table:
        sample = table.peek()[0]
    if not pick(sample.columns, reading.id_column, columns.ID_NAMES) or named_ends(
        sample, said=True, likely=True
    ):
        return None
    return read_columns(source, None, **options)


def read_texts(source: Any, reading: Reading) -> Items | None:
    """Read a table whose vectors are yet to be made from its `text_column`.

    Parameters
    ----------
    source : path, table or list of str
    reading : Reading
        A `vector_column` of "none" has any vectors in the table passed over.

    Returns
    -------
    Items or None
        Items without vectors; or None if the source has vectors, or is no table with that column.

    Examples
    --------
    >>> from graphclust.readers import Reading, read_texts
    >>> read_texts(["Rain again", "A cat"], Reading(text_column="note")).columns.columns
    ['note']
    """
    if isinstance(source, list | tuple) and source and all(isinstance(cell, str) for cell in source):
        source = pl.DataFrame([columns.series(reading.text_names()[0], source)])
    if reading.vector_column not in (None, NONE) or not (_is_table(source) or _is_shards(source)):
        return None
    with _opened(source, reading) as table:
        sample, parts = table.peek()
        if (name := pick(sample.columns, reading.text_column)) is None:
            return None
        if reading.vector_column is None and _has_embeddings(sample.drop(name)):
            return None
        reading.refuse("texts", "weight_column", "directed", "dim")
        whole = pl.concat(parts, how="vertical_relaxed")
        whole = text.typed_columns(whole, reading) if table.is_text else whole
        return columns.attach(Items("vectors", row_ids(len(whole))), whole, reading)


def _has_embeddings(sample: pl.DataFrame) -> bool:
    """Beside texts, a few columns of numbers are taken to describe them, as dates and ratings do."""
    numeric = vectors.numeric_columns(sample)
    lists = (c for c in sample if c.name not in numeric and vectors.is_list(c))
    return (
        any(
            columns.is_vector_name(name) and not name.endswith(("encoding", "features"))
            for name in sample.columns
        )
        or any(columns.is_vector_name(c.name) or vectors.length(c) >= vectors.WIDE for c in lists)
        or len(vectors.numbered_family(numeric, sample.columns)) >= vectors.WIDE
    )


def _is_shards(source: Any) -> bool:
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(source)):
        return False
    return paths.suffix(paths.data_files(Path(source))[0]) in paths.TABLES


def _has_vectors(sample: pl.DataFrame, width: int, reading: Reading) -> bool:
    try:
        names = vectors.choose(sample, reading, named=True)
        dim = vectors.extract(sample, names, 0).shape[1]
    except InputError:  # a wide table that is not read as vectors deserves the reader's message
        return sample.width > 16 or any(map(columns.is_vector_name, sample.columns))
    return dim == width or dim > 8 or columns.is_vector_name(names[0])


def _is_table(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return paths.suffix(source) in paths.TABLES
    return sources.is_table(source)


@contextmanager
def _opened(source: Any, reading: Reading) -> Iterator[batches.Table]:
    if isinstance(source, str | os.PathLike):
        with paths.opened(source) as files:
            yield batches.open_files(files, reading)
    else:
        yield batches.open_frame(source)
