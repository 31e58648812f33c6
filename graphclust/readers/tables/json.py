"""JSON and JSON Lines as tables."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.errors import InputError
from .. import columns, limits
from ..options import listed
from .layout import HEADINGS


def load(path: Path) -> Any:
    """A file's document, with a list of records as a table already."""
    limits.check_file(path, 10)
    data = path.read_bytes().removeprefix(b"\xef\xbb\xbf").strip()
    if data[:1] == b"[" and data[1:100].lstrip()[:1] == b"{":
        return pl.read_json(data, infer_schema_length=None)
    try:
        return json.loads(data.decode() or "[]")
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            raise InputError(
                "it holds several JSON documents; if there is one a line, name it .jsonl"
            ) from None
        raise


def to_table(document: Any) -> pl.DataFrame:
    """The table in a list of records or of rows, in parallel lists, or in a mapping from id to vector."""
    if isinstance(document, pl.DataFrame):
        return document
    if isinstance(document, list):
        records = all(isinstance(row, dict) for row in document)
        return columns.frame(document) if records else _vectors(document).to_frame()
    if not isinstance(document, Mapping):
        raise InputError("expected a JSON list or object")
    lists = {
        key: value for key, value in document.items() if isinstance(value, list | np.ndarray) and len(value)
    }
    if key := vectors_key(document):  # as Chroma returns them
        n = len(lists[key])
        if odd := [name for name in lists if name.lower() in columns.ID_NAMES and len(lists[name]) != n]:
            raise InputError(f"{odd[0]!r} has {len(lists[odd[0]]):,} entries for {n:,} vectors")
        others = [name for name in lists if name not in (key, "included") and len(lists[name]) == n]
        return pl.DataFrame(
            [*(columns.series(name, lists[name]) for name in others), _vectors(lists[key], key)]
        )
    if len(lists) == 1 and isinstance((rows := next(iter(lists.values())))[0], dict):  # {"data": [...]}
        return columns.frame(list(rows))
    if any(columns.is_vector_name(name) and name in lists for name in document) and len(lists) < len(
        document
    ):
        return columns.frame([document])  # a single record
    if any(map(columns.is_vector_name, document)) and all(isinstance(c, dict) for c in document.values()):
        index = list(next(iter(document.values())))  # as pandas writes a table
        cells = [columns.series(name, map(column.get, index)) for name, column in document.items()]
        return pl.DataFrame([columns.series(columns.INDEX, index), *cells])
    headed = len(document) <= 16 and HEADINGS & set(document)
    flat = not any(isinstance(row[0], str | list | dict) for row in lists.values())
    if len(lists) == len(document) and flat and not headed:
        return pl.DataFrame([columns.series("id", list(lists)), _vectors(list(lists.values()))])
    if len(lists) == len(document) and len(set(map(len, lists.values()))) == 1:
        return pl.DataFrame([columns.series(name, values) for name, values in lists.items()])
    raise InputError(
        f"expected records, parallel lists, vectors by id or a graph; the keys are {listed(document, 12)}"
    )


def vectors_key(document: Mapping[Any, Any]) -> str | None:
    """The key that is called as vectors are and holds a list of them, if there is one."""
    for key, rows in document.items() if len(document) < 100 else ():
        filled = isinstance(rows, list | np.ndarray) and len(rows)
        if filled and isinstance(key, str) and columns.is_vector_name(key) and np.ndim(rows[0]):
            return key
    return None


def _vectors(rows: Any, name: str = "vector") -> pl.Series:
    try:
        return pl.Series(name, np.array(rows, np.float64))
    except (TypeError, ValueError):
        raise InputError(f"ragged rows: each {name!r} must be a list of numbers, all of one length") from None


def lines(path: Path, rows: int) -> Iterator[pl.DataFrame]:
    """JSON Lines, so many rows at a time."""
    try:
        with open(path, "rb") as file:
            if path.stat().st_size:
                yield from pl.scan_ndjson(file, infer_schema_length=None).collect_batches(chunk_size=rows)
    except pl.exceptions.PolarsError:
        _name_bad_line(path)
        raise


def _name_bad_line(path: Path) -> None:
    """Polars does not say where JSON Lines go wrong."""

    def refuse(word: str) -> None:
        raise ValueError(f"{word} is no finite number")

    with open(path, encoding="utf-8") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip() and not isinstance(json.loads(line, parse_constant=refuse), dict):
                    raise ValueError('expected an object, such as {"id": "a", "vector": [0.1, 0.2]}')
            except ValueError as error:
                raise InputError(
                    f"line {number} is malformed or cut off: {getattr(error, 'msg', error)}"
                ) from None
