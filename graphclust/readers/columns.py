"""Ids, sources, names and the user's other columns."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.items import Items, row_ids
from .options import NONE, Reading, listed, pick

ID_NAMES = ("id", "_id", "ids", "uuid")
KEY_NAMES = ("uid", "guid", "pk", "identifier", "key")  # ids only if unique
ITEM_WORDS = (
    "item|node|vertex|face|image|img|photo|asset|doc|document|chunk|record|row|sample|cell|user|gene|protein"
)
VECTOR_NAMES = (
    "vector",
    "embedding",
    "embeddings",
    "vectors",
    "emb",
    "vec",
    "descriptor",
    "encoding",
    "features",
)
_ENCODINGS = "b64|base64|hex|blob|bytes|json|str|text|data"
LABEL_NAMES = ("cluster", "truth", "label", "labels", "class", "identity", "person", "target", "y")
LABEL_NAMES += ("community", "group", "category", "gt", "value", "club", "name")  # type: ignore[assignment]
INDEX = "unnamed"
INDEX_NAMES = (INDEX, "unnamed: 0", "__index_level_0__")  # how pandas saves an index
BOX_SIDES = [
    sides.split()
    for sides in (
        "left top right bottom",
        "left top width height",
        "x y width height",
        "x y w h",
        "x1 y1 x2 y2",
        "x0 y0 x1 y1",
        "xmin ymin xmax ymax",
    )
]
_BOX = "(b?box|bounding_?box|facial_area|face_location|rect|rectangle)"
MAX_PER_SOURCE = 50  # a `source` that typically holds more items than this is a category, not a photo


def usable(name: str) -> str:
    """A column's name, changed only where Polars would take it for none or for a pattern."""
    return f"{name}_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name or INDEX


def series(name: str, values: Any) -> pl.Series:
    """Any Python values as a column. Those of mixed or unusual types become text."""
    name = usable(name)
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufU":
        return pl.Series(name, values.astype(values.dtype.newbyteorder("=")))
    values = [_plain(value) for value in values]
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 or kinds == {int, float}:
        try:
            column = pl.Series(name, values, pl.Float64 if len(kinds) > 1 else None)
            if column.dtype != pl.Object and dict not in kinds:
                return column
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass
    return pl.Series(name, [_spelled(value) for value in values], pl.String)


def frame(records: Sequence[Mapping[Any, Any]]) -> pl.DataFrame:
    """One dict per row as a table."""
    keys = dict.fromkeys(key for record in records for key in record)
    return pl.DataFrame([series(str(key), [record.get(key) for record in records]) for key in keys])


def from_arrow(table: Any) -> pl.DataFrame:
    """An Arrow table, column by column: converted as a whole, any one would keep all the others in memory."""
    return pl.DataFrame([arrow_series(name, table.column(i)) for i, name in enumerate(table.schema.names)])


def arrow_series(name: str, values: Any) -> pl.Series:
    """An Arrow array as a column, with UUIDs as text and tensors as flat lists."""
    column = pl.Series(usable(name), values)
    if getattr(values.type, "extension_name", None) == "arrow.uuid":
        return _uuids(column)
    return column.ext.storage() if isinstance(column.dtype, pl.BaseExtension) else column


def as_text(column: pl.Series) -> pl.Series:
    """Spell ids, sources or tags as text.

    Parameters
    ----------
    column : polars.Series
        One value a row. Whole floats lose their `.0`. Bytes become text if they are that, a UUID if there
        are 16, and otherwise hexadecimal.

    Returns
    -------
    polars.Series
        Strings, with null for whatever is empty.

    Examples
    --------
    >>> import polars as pl
    >>> from graphclust.readers import as_text
    >>> as_text(pl.Series([7.0, None])).to_list()
    ['7', None]
    """
    if (
        isinstance(column.dtype, pl.Struct) and len(column.dtype.fields) == 1
    ):  # such as MongoDB's {"$oid": ...}
        column = column.struct.unnest().to_series().alias(column.name)
    if column.dtype == pl.Object:
        column = series(column.name, column.to_list())
    if column.dtype == pl.Binary:
        with suppress(pl.exceptions.PolarsError):
            if not (decoded := column.cast(pl.String)).str.contains(r"[\x00-\x1f]").any():
                return decoded.replace("", None)
        return _uuids(column) if (column.bin.size() == 16).all() else column.bin.encode("hex")
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.floor()) & (column.abs() < 2**53)).all():
            column = column.cast(pl.Int64)
    if column.dtype.is_nested():
        raise InputError(f"column {column.name!r} must hold one value a row; it holds {column.dtype}")
    return column.cast(pl.String).replace("", None)


def _uuids(column: pl.Series) -> pl.Series:
    return column.bin.encode("hex").str.replace("(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-")


def normalized(values: pl.Series) -> pl.Series:
    """Text without the differences that do not show: in composed form (NFC), with single inner spaces."""
    return values.str.normalize("NFC").str.replace_all(r"[\s\u200b\ufeff]+", " ").str.strip_chars()


def respell(values: pl.Series, known: pl.Series, unify: bool = False) -> pl.Series:
    """Spell text as it is spelled elsewhere, where the two differ only in Unicode form or stray spaces.

    Parameters
    ----------
    values : polars.Series
        Strings or nulls.
    known : polars.Series
        The spellings to use.
    unify : bool
        Where several known spellings match, take the first. By default such a value stays as it is.

    Returns
    -------
    polars.Series
        `values`, of which those that match nothing are unchanged.

    Examples
    --------
    >>> import polars as pl
    >>> from graphclust.readers import respell
    >>> respell(pl.Series([" Ada", "Bob "]), pl.Series(["Ada"])).to_list()
    ['Ada', 'Bob ']
    """
    if not unify and values.is_in(known.implode()).all():
        return values
    spellings = pl.DataFrame({"known": known.drop_nulls().unique(maintain_order=True)})
    spellings = spellings.with_columns(key=normalized(spellings["known"]))
    spellings = spellings.unique("key", keep="first" if unify else "none")
    found = normalized(values).replace_strict(
        spellings["key"], spellings["known"], default=None, return_dtype=pl.String
    )
    return found.fill_null(values).alias(values.name)


def box_columns(names: Sequence[str]) -> list[str]:
    """The column that holds a bounding box, or the four that hold its sides."""
    keys = {re.sub(rf"^({_BOX}|face)_?|_", "", snake_case(name)): name for name in names}
    sides = next((sides for sides in BOX_SIDES if keys.keys() >= set(sides)), ())
    whole = [name for name in names if re.fullmatch(rf"(.*_)?{_BOX}", snake_case(name))]
    return whole or [keys[side] for side in sides]


@lru_cache(1 << 13)
def snake_case(name: str) -> str:
    """A column's name in one spelling: `faceId`, `Face ID` and `face.id` are `face_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name)).strip("_").lower()


def checked_ids(column: pl.Series, n: int) -> pl.Series:
    """The column as n unique strings."""
    ids = as_text(column).alias("id")
    if len(ids) != n:
        raise InputError(f"there are {len(ids):,} ids for {n:,} items")
    if ids.has_nulls():
        raise InputError(f"the id is empty in rows {listed(ids.is_null().arg_true())}, counted from 0")
    if ids.n_unique() < n:
        repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
        raise InputError(
            f"repeated ids: {listed(repeated)}. Ids must be unique; "
            "--id-column names another column, and --id-column none numbers the rows"
        )
    return ids


def id_column(table: pl.DataFrame, asked: str | None) -> str | None:
    """The column that holds ids. A saved index counts, unless it only numbers the rows."""
    name = pick(table.columns, asked, ID_NAMES)
    if name is not None or asked is not None or not table.width:
        return name
    index = pick(table.columns, None, INDEX_NAMES)
    leading = [name for name in table.columns if name != index][:2]
    for name in (index, *filter(is_id_name, leading), pick(table.columns, None, KEY_NAMES)):
        if name is not None and table[name].n_unique() == len(table) and not _numbers_rows(table[name]):
            return name
    return None


def is_id_name(name: str) -> bool:
    """Whether a column is called as ids are: `face_id`, `faceId`, `FACEID`, `id_face`, `image_uuid`."""
    return bool(re.fullmatch(rf"(.*_|{ITEM_WORDS})?(id|uu?id|guid)s?|id_.*", snake_case(name)))


def is_vector_name(name: str) -> bool:
    """Whether a column is called as vectors are: `embedding`, `faceVector`, `embedding_base64`."""
    return bool(re.fullmatch(rf"(.*_)?({'|'.join(VECTOR_NAMES)})(_({_ENCODINGS}))?", snake_case(name)))


def attach(items: Items, table: pl.DataFrame, reading: Reading) -> Items:
    """`items` with the ids, sources, names and other columns that `table` holds for them."""
    notes, used = list(items.notes), []
    usual = not items.has_ids  # a graph's nodes have ids already, and attributes that play no part
    key = id_column(table, reading.id_column) if usual else pick(table.columns, reading.id_column)
    if reading.ids is not None:
        items = replace(items, ids=checked_ids(series("id", reading.ids), len(items)), has_ids=True)
    elif key is not None:
        items = replace(items, ids=checked_ids(table[key], len(items)), has_ids=True)
        used += [key] if key in ("id", "ids") or key.lower() in INDEX_NAMES else []
        notes += [] if used or reading.id_column else [f"ids are from the column {key!r}"]
    elif usual and reading.id_column is None and len(items) > 1:
        unique = [c.name for c in table[:, :3] if c.dtype == pl.String and c.n_unique() == len(items)]
        notes += [f"ids are row numbers; --id-column can choose {listed(unique)}"] if unique else []

    source = pick(table.columns, reading.source_column)
    if reading.source_column is None and usual and box_columns(table.columns):
        source = pick(table.columns, None, ["source"])
        if source is not None and _typical_count(as_text(table[source])) > MAX_PER_SOURCE:
            source = None
        elif source is not None:
            notes.append(f"items of one {source!r} stay apart; --source-column none allows them to join")
    if source is not None:
        sources = as_text(table[source]).alias("source")
        items = replace(items, sources=respell(sources, sources, unify=True))
    name = pick(table.columns, reading.name_column)
    if name is not None:
        items = replace(items, names=normalized(as_text(table[name])).replace("", None).alias("name"))
    for role, chosen, asked, effect in (
        ("source", source, reading.source_column, "keeps the items of one photo apart"),
        ("name", name, reading.name_column, "makes its values name tags"),
    ):
        choice: dict[str, Any] = {f"{role}_column": chosen or (NONE if asked == NONE else None)}
        items = replace(items, **choice)
        used += [role] if chosen == role else []
        if usual and not chosen and asked != NONE and (plain := pick(table.columns, None, [role])):
            notes.append(f"{plain!r} does not affect the clusters; --{role}-column {plain} {effect}")

    index = [c.name for c in table if c.name.lower() in INDEX_NAMES and c.dtype.is_integer()]
    if (text := pick(table.columns, reading.text_column)) is not None:
        texts = as_text(table[text]).alias(reading.text_names()[0])  # in the case that a database has it in
        table, text = table.rename({text: texts.name}).with_columns(texts), texts.name
        items, used = replace(items, text_column=text), [name for name in used if name in table]
    rest = table.drop({*used, *index} - {text})
    return replace(items, columns=rest if rest.width else None, notes=tuple(notes))


def _numbers_rows(column: pl.Series) -> bool:
    return not column.dtype.is_nested() and as_text(column).equals(row_ids(len(column)))


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    return None if isinstance(value, float) and value != value else value


def _spelled(value: Any) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False, skipkeys=True)
    return None if value is None else str(value).encode(errors="backslashreplace").decode()


def _typical_count(values: pl.Series) -> float:
    counts = values.drop_nulls().unique_counts().to_numpy()
    return float(np.median(counts)) if len(counts) else 0
