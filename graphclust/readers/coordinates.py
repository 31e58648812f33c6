"""Which of a table's columns hold the vectors, and their numbers."""

import re
from collections import Counter
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from ..core.errors import InputError
from .columns import ID_NAMES, INDEX_NAMES
from .figures import numbers
from .options import Reading, listed, natural, pick

VECTOR_NAMES = ("vector", "embedding", "embeddings", "vectors", "emb", "encoding", "features", "descriptor")
WIDE = 8  # beside this many evident coordinates, a column that differs from them is not one
_DESCRIPTIVE = re.compile(
    r"(.*[ _.-])?(id|idx|index|row|key|label|class|target|cluster|group|category|identity|person|subject|"
    r"truth|source|name|timestamp)s?"
)


def choose(sample: pl.DataFrame, reading: Reading, named: bool) -> list[str]:
    """One list column, or the coordinate columns. Without `named`, the names say nothing."""
    taken = {reading.id_column, *reading.tag_columns(sample.columns)}
    taken |= {name for name in sample.columns if name.lower() in (*ID_NAMES, *INDEX_NAMES)}
    free = [name for name in sample.columns if name not in taken]
    if reading.vector_column is not None:
        return _asked(sample.columns, free, reading.vector_column)
    plain = set(_plain_numbers(sample).columns)
    numeric = [name for name in free if name in plain or _is_numeric(sample[name])]
    if lists := [name for name in free if name not in plain and is_list(sample[name])]:
        wide = [name for name in lists if _length(sample[name]) > 4]  # a box has four numbers
        if name := pick(lists, None, VECTOR_NAMES):
            return [name]
        if wide or len(numeric) < WIDE:
            if len(wide or lists) > 1:
                raise InputError(
                    f"the columns {listed(lists)} all hold lists; choose one with --vector-column"
                )
            return wide or lists
    if reading.kind not in (None, "vectors"):
        return numeric
    numeric = [name for name in numeric if not _DESCRIPTIVE.fullmatch(name.lower())]
    if not numeric:
        raise InputError(
            f"no column holds vectors or coordinates; the columns are {listed(sample.columns, 12)}"
        )
    if len(numeric) == 1 and len(free) > 1:
        raise InputError(
            f"only the column {numeric[0]!r} holds numbers; for an edge list say --kind graph, "
            "or else name the coordinates with --vector-column"
        )
    series = _series(numeric, free) if named else []
    if len(series) >= WIDE or set(series) == set(numeric):
        return series
    doubtful = [name for name in numeric if name not in series and _is_whole(sample[name])]
    if all(name in doubtful or _is_zero(sample[name]) for name in numeric):  # only a row counter stands out
        doubtful = [name for name in (numeric[0], numeric[-1]) if counts_rows(sample[name])]
    elif not named:
        doubtful = [name for name in doubtful if name in (*numeric[:2], *numeric[-2:])]
    rest = [name for name in numeric if name not in doubtful]
    if doubtful and not (set(rest) == set(series) or (len(rest) >= WIDE and not named)):
        raise InputError(
            f"the whole numbers in column {listed(doubtful)} may be ids, labels or coordinates; "
            f"name the coordinates with --vector-column, as in {','.join(rest[:3])!r}, or '*' for all"
        )
    return rest


def extract(table: pl.DataFrame, names: list[str], start: int) -> np.ndarray:
    """The vectors of rows that begin at row `start`. What is missing becomes NaN."""
    if len(names) > 1 or not is_list(table[names[0]]):
        plain = _plain_numbers(table[names])
        if plain.width < len(names):
            plain = pl.DataFrame([_parsed(table[name], start, 1) for name in names])
        return plain.to_numpy(order="c")
    column = _lists(table[names[0]], start)
    lengths = column.list.len().fill_null(0).to_numpy()
    d = int(np.bincount(lengths).argmax())
    if len(odd := np.flatnonzero(lengths != d)):
        raise InputError(
            f"ragged rows: row {start + odd[0]} has {lengths[odd[0]]} numbers, and the others {d}"
        )
    return _parsed(column.explode(), start, d).to_numpy().reshape(len(table), d)


def is_list(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.List | pl.Array):
        return column.dtype.inner.is_numeric()
    return column.dtype == pl.String and _mostly(
        column.head(20).str.contains(r"(?i)^\s*[\[{]\s*[+-]?(\.?\d|nan|inf)")
    )


def counts_rows(column: pl.Series) -> bool:
    """Whether the values rise in even steps, as row numbers do."""
    steps = numbers(column).diff().drop_nulls()
    return len(steps) >= 4 and steps.n_unique() == 1 and steps[0] >= 1


def _asked(names: list[str], free: list[str], asked: str | list[str]) -> list[str]:
    if isinstance(asked, str):
        asked = [asked] if asked in names else asked.split(",")
    chosen: list[str] = []
    for part in map(str, asked):
        first, _, last = part.partition(":")
        if part in names:
            chosen.append(part)
        elif first in names and last in names and names.index(first) <= names.index(last):
            chosen += names[names.index(first) : names.index(last) + 1]
        elif matches := [name for name in free if fnmatchcase(name, part)]:
            chosen += matches
        else:
            raise InputError(f"there is no column {part!r}; the columns are {listed(names, 12)}")
    return list(dict.fromkeys(chosen))


def _series(numeric: list[str], names: list[str]) -> list[str]:
    """The largest family of numbered names, such as f0, f1, f2."""
    stems = {name: re.sub(r"\d+", "#", name) for name in names}
    counts = Counter(stems[name] for name in numeric if "#" in stems[name])
    largest = [
        stem for stem, count in counts.items() if count > 1 and count >= min(max(counts.values()), WIDE)
    ]
    return sorted((name for name in names if stems[name] in largest), key=natural)


def _plain_numbers(table: pl.DataFrame) -> pl.DataFrame:
    """As float32, the columns that need no closer look. All at once, as a call a column is slow."""
    if set(table.dtypes) == {pl.Float32}:
        return table
    given = table.select(pl.selectors.numeric() | pl.selectors.string())
    if not given.width:
        return given
    parsed = given.cast(pl.Float32, strict=False)
    before, after = given.null_count().row(0), parsed.null_count().row(0)
    return parsed.select(
        name for name, a, b in zip(given.columns, before, after, strict=True) if a == b < len(table)
    )


def _mostly(flags: pl.Series) -> bool:
    return 2 * int(flags.sum()) >= flags.count() > 0


def _is_numeric(column: pl.Series) -> bool:
    """A few bad cells do not make a column text: they are errors, to be reported."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric()
    return _mostly(numbers(column.drop_nulls()).is_not_null())


def _is_whole(column: pl.Series) -> bool:
    """Whether it holds only whole numbers. A column of zeros changes no distance, and does not count."""
    values = numbers(column).fill_nan(None).drop_nulls()
    spelled = column.dtype.is_integer() or (
        column.dtype == pl.String and not column.str.contains(r"[.,]").any()
    )
    return bool((values == values.floor()).all()) and not _is_zero(values) and (spelled or len(values) >= 8)


def _is_zero(column: pl.Series) -> bool:
    return not (numbers(column) != 0).any()


def _length(column: pl.Series) -> int:
    return _lists(column.drop_nulls().head(1), 0).list.len().sum()  # type: ignore[return-value]


def _lists(column: pl.Series, start: int) -> pl.Series:
    if isinstance(column.dtype, pl.Array):
        return column.arr.to_list()
    if column.dtype != pl.String:
        return column
    column = column.str.strip_chars()
    if len(unclosed := (~column.str.contains(r"[\]}]$")).arg_true()):
        raise InputError(
            f"the list in row {start + unclosed[0]} is not closed: it is cut off, or lacks quotes around it"
        )
    column = column.str.strip_chars("[]{} \n")
    if column.str.contains(",", literal=True).any():
        return column.str.split(",")
    return column.str.extract_all(r"\S+")  # as NumPy prints an array


def _parsed(column: pl.Series, start: int, per_row: int) -> pl.Series:
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean, pl.Null)):
        raise InputError(f"column {column.name!r} holds {column.dtype}, not numbers")
    values = numbers(column, pl.Float32)
    if values.null_count() > column.null_count():
        at = (values.is_null() & column.is_not_null()).arg_true()[0]
        raise InputError(
            f"{column[at][:40]!r} in row {start + at // per_row} (counted from 0), "
            f"column {column.name!r}, is not a number"
        )
    return values
