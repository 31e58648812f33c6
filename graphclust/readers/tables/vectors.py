"""Which of a table's columns hold the vectors, and their numbers."""

import re
from collections import Counter
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from ...core.errors import InputError
from ..columns import ID_NAMES, INDEX_NAMES, VECTOR_NAMES, is_id_name, is_vector_name, snake_case
from ..options import Reading, listed, natural, pick
from .numbers import count_numbers, to_numbers

WIDE = 8  # beside this many evident coordinates, a column that differs from them is not one
_DESCRIPTIVE = re.compile(
    r"(.*_)?(idx|index|row|key|label|class|target|cluster|group|category|identity|person|subject|"
    r"truth|source|name|timestamp)s?"
)
_OPENING = re.compile(r"\s*[\[{]\s*[+-]?\.?\d")
_ENCODED = r"^[A-Za-z0-9+/=_-]{160,}$|^\\+x[0-9a-f]{32}|^b['\"]"  # as base64, hexadecimal or Python's bytes
_WRAPPING = r",\s*(dtype|shape|device|grad_fn|requires_grad)=[\s\S]*|[A-Za-z][\w.]*\(|[()\[\]{}]"


def choose(sample: pl.DataFrame, reading: Reading, named: bool) -> list[str]:
    """One list column, or the coordinate columns. Without `named`, the names say nothing."""
    taken = {reading.id_column, *reading.tag_columns(sample.columns)}
    free = [
        name for name in sample.columns if name not in taken and name.lower() not in (*ID_NAMES, *INDEX_NAMES)
    ]
    if reading.vector_column is not None:
        return _asked(sample.columns, free, reading.vector_column)
    numeric = numeric_columns(sample[free])
    rest = sample[free].drop(numeric).columns
    lists = [name for name in rest if is_list(sample[name])]
    if name := pick(lists, None, VECTOR_NAMES):
        return [name]
    if reading.kind not in (None, "vectors") and (numeric or not lists):
        empty = [
            name for name in rest if named and not sample[name].count() and not name.startswith(INDEX_NAMES)
        ]
        return [name for name in free if name in {*numeric, *empty}] if empty else numeric
    family = numbered_family(numeric, free) if named else []
    if len(family) < WIDE and not any(map(is_vector_name, lists)):
        _refuse_unreadable(sample.select(name for name in rest if name not in lists))
    wide = [name for name in lists if length(sample[name]) > 4]  # a box has four numbers
    wide = list(filter(is_vector_name, lists)) or wide
    if wide or (lists and len(numeric) < WIDE):
        if len(wide or lists) > 1:
            raise InputError(f"the columns {listed(lists)} all hold lists; choose one with --vector-column")
        return wide or lists
    numeric = [name for name in numeric if not (is_id_name(name) or _DESCRIPTIVE.fullmatch(snake_case(name)))]
    if not numeric:
        raise InputError(
            f"no column holds vectors or coordinates; the columns are {listed(sample.columns, 12)}"
        )
    if len(numeric) == 1 and len(free) > 1:
        raise InputError(
            f"only the column {numeric[0]!r} holds numbers; for an edge list say --kind graph, "
            "or else name the coordinates with --vector-column"
        )
    family = numbered_family(numeric, free) if named else []
    if len(family) >= WIDE or set(family) == set(numeric):
        return family
    whole = [name for name in numeric if name not in family and _is_whole(sample[name])]
    if all(name in whole or _is_zero(sample[name]) for name in numeric):  # only a row counter stands out
        whole = [name for name in (numeric[0], numeric[-1]) if counts_rows(sample[name])]
    elif not named:
        whole = [name for name in whole if name in (*numeric[:2], *numeric[-2:])]
    rest = [name for name in numeric if name not in whole]
    if whole and not (set(rest) == set(family) or (len(rest) >= WIDE and not named)):
        raise InputError(
            f"the whole numbers in column {listed(whole)} may be ids, labels or coordinates; "
            f"name the coordinates with --vector-column, as in {','.join(rest[:3])!r}, or '*' for all"
        )
    return rest


def _refuse_unreadable(table: pl.DataFrame) -> None:
    """Refuse a column that seems meant as the vectors, so that no other is clustered in its place."""
    for column in table:
        first = column.drop_nulls().head(20)
        is_text = column.dtype == pl.String and len(first)
        label = is_text and snake_case(column.name).endswith(("encoding", "features")) and len(first[0]) < 32
        encoded = (
            first.str.contains(_ENCODED).all()
            if is_text
            else column.dtype == pl.Binary and first.bin.size().sum() > 64 * len(first)
        )
        if encoded or (is_vector_name(column.name) and not label):
            raise InputError(
                f"column {column.name!r} seems to hold the embeddings, but not as lists of numbers: it has "
                f"{listed(first[:1]) if len(first) else 'no values'}; save them as lists such as [0.1, 0.2], "
                "or name other columns with --vector-column"
            )


def extract(table: pl.DataFrame, names: list[str], start: int) -> np.ndarray:
    """The vectors of rows that begin at row `start`. What is missing becomes NaN."""
    if len(names) > 1 or not is_list(table[names[0]]):
        plain = _plain_numbers(table[names])
        if plain.width < len(names):
            plain = pl.DataFrame([_parsed(table[name], start, 1) for name in names])
        return plain.to_numpy(order="c")
    column = _lists(table[names[0]], start)
    lengths = column.list.len().fill_null(0).to_numpy()
    d = int(np.bincount(lengths, minlength=2)[1:].argmax()) + 1
    if len(odd := np.flatnonzero(lengths != d)):
        raise InputError(
            f"ragged rows: row {start + odd[0]} has {lengths[odd[0]]} numbers in {names[0]!r}, "
            f"and the others {d}"
        )
    return _parsed(column.explode(), start, d).to_numpy().reshape(len(table), d)


def is_list(column: pl.Series) -> bool:
    """Whether it holds lists of numbers, as such or as text."""
    if isinstance(column.dtype, pl.List | pl.Array):
        inner = column.dtype.inner
        return inner.is_numeric() or (
            isinstance(inner, pl.List | pl.Array) and is_list(_unnested(column[:20]))
        )
    cells: list[str] = column.drop_nulls().head(5).to_list() if column.dtype == pl.String else []
    least = 2 if is_vector_name(column.name) else WIDE  # without brackets, a few numbers may be a phone's
    lists = [
        cell
        for cell in cells
        if _OPENING.match(cell) or count_numbers(cell, False) > 1 or count_numbers(cell) >= least
    ]
    return 2 * len(lists) >= len(cells) > 0


def numeric_columns(table: pl.DataFrame) -> list[str]:
    """The columns of numbers. A few bad cells do not make a column text: they are errors, to be reported."""
    plain = set(_plain_numbers(table).columns)

    def mostly_numbers(column: pl.Series) -> bool:
        return column.dtype == pl.String and 2 * to_numbers(column).count() >= column.count() > 0

    return [name for name in table.columns if name in plain or mostly_numbers(table[name])]


def counts_rows(column: pl.Series) -> bool:
    """Whether the values rise in even steps, as row numbers do."""
    steps = to_numbers(column).diff().drop_nulls()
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


def numbered_family(numeric: list[str], names: list[str]) -> list[str]:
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


def _is_whole(column: pl.Series) -> bool:
    """Whether it holds only whole numbers. A column of zeros changes no distance, and does not count."""
    values = to_numbers(column).fill_nan(None).drop_nulls()
    spelled = column.dtype.is_integer() or (
        column.dtype == pl.String and not column.str.contains(r"[.,]").any()
    )
    return bool((values == values.floor()).all()) and not _is_zero(values) and (spelled or len(values) >= 8)


def _is_zero(column: pl.Series) -> bool:
    return not (to_numbers(column) != 0).any()


def length(column: pl.Series) -> int:
    return _lists(column.drop_nulls().head(1), 0).list.len().sum()  # type: ignore[return-value]


def _unnested(column: pl.Series) -> pl.Series:
    """The lists in a column shaped (n, 1, d). Any other nesting gives no lists."""
    lists = column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    return (
        lists.list.first() if (lists.list.len() == 1).all() else pl.Series(column.name, [None] * len(lists))
    )


def _lists(column: pl.Series, start: int) -> pl.Series:
    if isinstance(column.dtype, pl.List | pl.Array):
        if column.dtype.inner.is_nested():
            return _lists(_unnested(column), start)
        return column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
    column = column.str.strip_chars()
    if len(unclosed := (column.str.contains(r"^\w*[\[{(]") & ~column.str.contains(r"[\]})]$")).arg_true()):
        raise InputError(
            f"the list in row {start + unclosed[0]}, column {column.name!r}, is not closed: "
            "it is cut off, lacks quotes around it, or is sparse"
        )
    if (
        column.str.ends_with(")").any() or column.str.contains("(", literal=True).any()
    ):  # as Python prints them
        column = column.str.replace_all(_WRAPPING, "")
    column = column.str.strip_chars("[]{} \n")
    mark = next((mark for mark in ";|," if column[:20].str.contains(mark, literal=True).any()), None)
    return column.str.split(mark) if mark else column.str.extract_all(r"\S+")


def _parsed(column: pl.Series, start: int, per_row: int) -> pl.Series:
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean, pl.Null)):
        raise InputError(f"column {column.name!r} holds {column.dtype}, not numbers")
    values = to_numbers(column, pl.Float32)
    if values.null_count() > column.null_count():
        at = (values.is_null() & column.is_not_null()).arg_true()[0]
        raise InputError(
            f"{column[at][:40]!r} in row {start + at // per_row} (counted from 0), "
            f"column {column.name!r}, is not a number"
            + "; the vector was shortened when it was printed"
            * (column[at].strip() == "...")
        )
    return values
