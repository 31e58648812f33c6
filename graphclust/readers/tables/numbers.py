"""Text as numbers, with a point or a comma as the decimal mark."""

import re

import polars as pl

from ...core.errors import InputError

MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # as patterns: the decimal mark, and that of thousands
_HEAD = r"^\s*[+\-−]?[1-9][0-9]{0,2}"
_SPACE = "[ \xa0\u202f'’]"
_SPACED = rf"{_HEAD}({_SPACE}[0-9]{{3}})+([.,][0-9]+)?\s*$"
_GROUPED = {name: rf"{_HEAD}({group}[0-9]{{3}})+({mark}[0-9]+)?\s*$" for name, (mark, group) in MARKS.items()}
_PLAIN = r"[+\-−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?|nan|inf(?:inity)?)"
_NUMBER = re.compile("|".join([rf"\s*{_PLAIN}\s*", _SPACED, *_GROUPED.values()]), re.I)
_BRACKETED = re.compile(
    r"\s*(?:\w*[\[{(]\s*)+(?=np\.|[+-]?(?:\.?\d|nan|inf))"
    r"(?:[^a-z]++|e|nan|inf|np\.\w+)*+(?:\w+=.*)?(?<=[\]})\s])",
    re.I | re.S,
)
_BARE = re.compile(r"\s*[+-]?\.?\d[\d.e+-]*([,;| ] ?[+-]?\.?\d[\d.e+-]*){2,}\s*", re.I)


def count_numbers(cell: str, bare: bool = True) -> int:
    """1 for a number, the length of a list of numbers, else 0. A `bare` list has no brackets."""
    if _NUMBER.fullmatch(cell):
        return 1
    if _BRACKETED.fullmatch(cell) or (bare and _BARE.fullmatch(cell)):
        return len(re.findall(r"[^\s,;|]+", cell))
    return 0


def to_numbers(column: pl.Series, dtype: type[pl.DataType] = pl.Float64) -> pl.Series:
    """A column as numbers, with null for what is none. A lone point or comma is decimal."""
    parsed = column.cast(dtype, strict=False)
    if column.dtype != pl.String or parsed.null_count() == column.null_count():
        return parsed
    column = column.str.strip_chars().str.replace("−", "-")
    parsed = column.str.replace(",", ".").cast(dtype, strict=False)
    if parsed.null_count() == column.null_count():
        return parsed
    # What is left may have thousands that are beyond doubt: 1,200.5 and 1.200.000 and 1 200,5.
    unspaced = column.str.replace_all(_SPACE, "").str.replace(",", ".")
    for text in (
        *(_ungrouped(column, mark) for mark in MARKS),
        unspaced.zip_with(column.str.contains(_SPACED), column),
    ):
        parsed = parsed.fill_null(text.cast(dtype, strict=False))
    return parsed


def without_thousands(table: pl.DataFrame, decimal: str | None) -> pl.DataFrame:
    """Columns of numbers, without the thousands marks that `decimal` implies. If in doubt, it is required."""
    texts = [table[name] for name, dtype in table.schema.items() if dtype == pl.String]
    if decimal is not None:
        return table.with_columns(_ungrouped(column, decimal) for column in texts)
    if (found := ambiguous(texts, has_floats=len(texts) < table.width)) is not None:
        raise InputError(
            f"{found[0]!r} in column {found.name!r} may be {re.sub('[., ]', '', found[0])} or "
            f"{to_numbers(found)[0]:g}; say which mark is decimal with --decimal point or comma"
        )
    return table


def ambiguous(texts: list[pl.Series], has_floats: bool = False) -> pl.Series | None:
    """Cells such as 1.200, where every such mark could be one of thousands and other cells suggest so."""
    cells = pl.concat(texts or [pl.Series(dtype=pl.String)], rechunk=True)
    for decimal in ["point"] if has_floats else MARKS:
        mark, group = MARKS[decimal]
        if (
            could_be_thousands(cells[:100], decimal)
            and could_be_thousands(cells, decimal)
            and cells.str.contains(group).any()
        ):
            suggested = has_floats or cells.str.contains(rf"{mark}|{group}.*{group}").any()
            for column in texts:
                found = column.filter(column.str.contains(rf"{_HEAD}{group}[0-9]{{3}}\s*$"))
                if len(found) and (suggested or column.str.contains(rf"{_HEAD}\s*$").any()):
                    return found
    return None


def could_be_thousands(cells: pl.Series, decimal: str) -> bool:
    """Whether the mark that is not `decimal` stands only where one of thousands could."""
    return cells.filter(cells.str.contains(MARKS[decimal][1])).str.contains(_GROUPED[decimal]).all()


def _ungrouped(column: pl.Series, decimal: str) -> pl.Series:
    bare = column.str.replace_all(MARKS[decimal][1], "")
    return bare.str.replace(",", ".").zip_with(column.str.contains(_GROUPED[decimal]), column)
