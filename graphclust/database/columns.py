"""The user's own columns as Cypher properties."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from ..core.errors import InputError

_RESERVED = {"vector", "rowid", "from", "to"}
_TYPES = {
    pl.Boolean: "BOOL",
    pl.String: "STRING",
    pl.Binary: "BLOB",
    pl.Date: "DATE",
    pl.Float32: "FLOAT",
    pl.Float64: "DOUBLE",
    **{
        getattr(pl, f"{kind}{bits}"): f"{kind.upper()}{bits}"
        for kind in ("Int", "UInt")
        for bits in (8, 16, 32, 64)
    },
}


def properties(names: Iterable[str], known: Mapping[str, str], built_in: Iterable[str]) -> dict[str, str]:
    """`known`, a property for each column name, extended to `names`. Cypher's properties ignore case."""
    out = dict(known)
    taken = {name.upper() for name in (*_RESERVED, *built_in, *known.values())}
    for name in names:
        if name not in out:
            out[name] = stem = re.sub(r"[^\w ]", "_", name).lstrip("_") or "column"
            count = 1
            while out[name].upper() in taken:
                count += 1
                out[name] = f"{stem}_{count}"
            taken.add(out[name].upper())
    return out


def storable(frame: pl.DataFrame | None, names: Mapping[str, str]) -> list[pl.Series]:
    """The columns under their property names, in types that read back from the file unchanged."""
    return [] if frame is None else [_storable(column).alias(names[column.name]) for column in frame]


def shown(frame: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame | None:
    """The user's columns of a stored table, under their own names."""
    return pl.DataFrame([frame[prop].alias(name) for name, prop in names.items()]) if names else None


def stack(old: pl.DataFrame, new: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
    """The rows of both. A column that one side lacks is null there. No value changes, or this is refused."""
    for name in (name for name in old.columns if name in new.columns and old[name].dtype != new[name].dtype):
        both = _in_one_type(old[name], new[name])
        if both is None:
            own = next((key for key, value in names.items() if value == name), name)
            raise InputError(
                f"the column {own!r} is stored as {old[name].dtype}, and these values are {new[name].dtype}, "
                f"such as {new[name].drop_nulls()[0]!r}; no one type holds both unchanged. Convert or rename "
                "the column in the input, or first `update` it for all the stored items"
            )
        old, new = old.with_columns(both[0]), new.with_columns(both[1])
    return pl.concat([old, new], how="diagonal", rechunk=True)


def _in_one_type(old: pl.Series, new: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """The new values in the stored type, or else both in a wider one of the same kind."""
    if not old.count() and new.count():
        return _converted(old, new.dtype), new  # type: ignore[return-value]
    if (fitted := _converted(new, old.dtype)) is not None:
        return old, fitted
    with suppress(pl.exceptions.PolarsError):
        wider = _nearest(
            pl.concat([old[:0].to_frame(), new[:0].to_frame()], how="vertical_relaxed").dtypes[0]
        )
        if wider is not None and _same_kind(old.dtype, wider) and not wider.is_temporal():
            widened, fitted = _converted(old, wider), _converted(new, wider)
            if widened is not None and fitted is not None:
                return widened, fitted
    return None


def _converted(column: pl.Series, dtype: pl.DataType) -> pl.Series | None:
    """The same values in another type, or None if one of them would change."""
    if not column.count():
        return pl.Series(column.name, dtype=dtype).extend_constant(None, len(column))
    with suppress(pl.exceptions.PolarsError):
        if column.dtype == pl.String and dtype.is_temporal():  # as a CSV holds dates
            if not column.drop_nulls().str.contains(r"^\d{4}-\d\d-\d\d").all():
                return None
            return _converted(_storable(column.str.to_datetime()), dtype)
        if dtype == pl.String and not column.dtype.is_nested():
            return column.cast(dtype)
        if _same_kind(column.dtype, dtype) or column.dtype == pl.String:
            cast = column.cast(dtype)
            return cast if cast.cast(column.dtype).equals(column) else None
    return None


def _same_kind(a: Any, b: Any) -> bool:
    """Whether a value of one type can mean the same in the other: a number as a number, not as a date."""
    if isinstance(a, pl.List) and isinstance(b, pl.List):
        return _same_kind(a.inner, b.inner)
    if isinstance(a, pl.Struct) and isinstance(b, pl.Struct):
        theirs = b.to_schema()
        return all(_same_kind(kind, theirs[name]) for name, kind in a if name in theirs)
    if a.is_temporal() and b.is_temporal():
        return getattr(a, "time_zone", None) == getattr(b, "time_zone", None)
    return a == b or (a.is_numeric() and b.is_numeric())


def cypher_type(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.List):
        return f"{cypher_type(dtype.inner)}[]"  # type: ignore[arg-type]
    if isinstance(dtype, pl.Struct):
        return f"STRUCT({', '.join(f'`{name}` {cypher_type(kind)}' for name, kind in dtype)})"  # type: ignore[arg-type]
    if isinstance(dtype, pl.Datetime):
        return "TIMESTAMP_TZ" if dtype.time_zone else "TIMESTAMP"
    return _TYPES[dtype.base_type()]


def _storable(column: pl.Series) -> pl.Series:
    dtype = _nearest(column.dtype)
    if dtype is not None:
        return column if dtype == column.dtype else column.cast(dtype)
    nested = column.dtype.is_nested()
    texts = [v if v is None else json.dumps(v, default=str) if nested else str(v) for v in column.to_list()]
    return pl.Series(column.name, texts, pl.String)


def _nearest(dtype: pl.DataType) -> pl.DataType | None:
    """The type to store a column as, or None for one that is kept as text."""
    if isinstance(dtype, pl.List | pl.Array):
        inner = _nearest(dtype.inner)  # type: ignore[arg-type]
        return None if inner is None else pl.List(inner)
    if isinstance(dtype, pl.Struct):
        fields = {name: _nearest(kind) for name, kind in dtype}  # type: ignore[arg-type]
        plain = {name.upper() for name in fields if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)}
        usable = len(plain) == len(fields) > 0 and all(kind is not None for kind in fields.values())
        return pl.Struct(fields) if usable else None  # type: ignore[arg-type]
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", "UTC" if dtype.time_zone else None)
    if dtype.base_type() in _TYPES:
        return dtype
    if dtype.is_float():
        return pl.Float32()
    return pl.String() if isinstance(dtype, pl.Categorical | pl.Enum | pl.Null) else None
