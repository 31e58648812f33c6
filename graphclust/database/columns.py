"""The user's own columns as Cypher properties."""

import json
import re
from collections.abc import Iterable, Mapping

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


def stack(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The rows of both. A column that one side lacks is null there, and numbers widen as needed."""
    for name in set(old.columns) & set(new.columns):
        if new[name].null_count() == len(new):
            new = new.with_columns(pl.Series(name, dtype=old[name].dtype).extend_constant(None, len(new)))
        elif old[name].null_count() == len(old):
            old = old.with_columns(pl.Series(name, dtype=new[name].dtype).extend_constant(None, len(old)))
    try:
        both = pl.concat([old, new], how="diagonal_relaxed", rechunk=True)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the new columns' types do not fit the stored ones: {error}") from error
    return pl.DataFrame([_storable(column) for column in both])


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
