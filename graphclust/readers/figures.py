"""Text as numbers, with a point or a comma as the decimal mark."""

import polars as pl

from ..core.errors import InputError

MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # as patterns: the decimal mark, and that of thousands
_HEAD = r"^\s*[+\-−]?[1-9][0-9]{0,2}"
_SPACE = "[ \xa0\u202f'’]"
_SPACED = rf"{_HEAD}({_SPACE}[0-9]{{3}})+([.,][0-9]+)?$"


def numbers(column: pl.Series, dtype: type[pl.DataType] = pl.Float64) -> pl.Series:
    """A column as numbers, with null for what is none. A lone point or comma is decimal: see `settled`."""
    if column.dtype != pl.String:
        return column.cast(dtype)
    parsed = column.cast(dtype, strict=False)
    if parsed.null_count() == column.null_count():
        return parsed
    column = column.str.strip_chars().str.replace("−", "-")
    parsed = column.str.replace(",", ".").cast(dtype, strict=False)
    if parsed.null_count() == column.null_count():
        return parsed
    # What is left may have thousands that are beyond doubt: 1,200.5 and 1.200.000 and 1 200,5.
    spaced = (
        column.str.replace_all(_SPACE, "")
        .str.replace(",", ".")
        .zip_with(column.str.contains(_SPACED), column)
    )
    for text in (_ungrouped(column, "point"), _ungrouped(column, "comma"), spaced):
        parsed = parsed.fill_null(text.cast(dtype, strict=False))
    return parsed


def settled(table: pl.DataFrame, decimal: str | None) -> pl.DataFrame:
    """Columns of numbers, without the thousands marks that `decimal` implies. If in doubt, it is required."""
    texts = [table[name] for name, dtype in table.schema.items() if dtype == pl.String]
    if decimal is not None:
        return table.with_columns(_ungrouped(column, decimal) for column in texts)
    if (found := doubtful(texts, has_floats=len(texts) < table.width)) is not None:
        whole = found[0].replace(",", "").replace(".", "").strip()
        raise InputError(
            f"{found[0]!r} in column {found.name!r} may be {whole} or {numbers(found)[0]:g}; "
            "say which mark is decimal with --decimal point or comma"
        )
    return table


def doubtful(texts: list[pl.Series], has_floats: bool = False) -> pl.Series | None:
    """Cells such as 1.200, where every such mark could be one of thousands and other cells suggest so."""
    if not texts:
        return None
    cells = pl.concat(texts, rechunk=True)
    for decimal in ["point"] if has_floats else MARKS:
        mark, thousands = MARKS[decimal]
        if (
            _all_grouped(cells[:100], decimal)
            and _all_grouped(cells, decimal)
            and cells.str.contains(thousands).any()
        ):
            shown = has_floats or cells.str.contains(rf"{mark}|{thousands}.*{thousands}").any()
            for column in texts:
                found = column.filter(column.str.contains(rf"{_HEAD}{thousands}[0-9]{{3}}\s*$"))
                if len(found) and (shown or _continue_whole_numbers(found, column)):
                    return found
    return None


def has_points(table: pl.DataFrame) -> bool:
    """Whether the first rows show the point to be decimal, so that later ones need no look for thousands."""
    cells = pl.Series(
        [
            cell
            for row in table.head(max(1000 // table.width, 2)).rows()
            for cell in row
            if isinstance(cell, str)
        ],
        dtype=pl.String,
    )
    return not _all_grouped(cells, "comma")


def _grouped(decimal: str) -> str:
    mark, thousands = MARKS[decimal]
    return rf"{_HEAD}({thousands}[0-9]{{3}})+({mark}[0-9]+)?\s*$"


def _all_grouped(cells: pl.Series, decimal: str) -> bool:
    return cells.filter(cells.str.contains(MARKS[decimal][1])).str.contains(_grouped(decimal)).all()


def _ungrouped(column: pl.Series, decimal: str) -> pl.Series:
    bare = column.str.replace_all(MARKS[decimal][1], "")
    return bare.str.replace(",", ".").zip_with(column.str.contains(_grouped(decimal)), column)


def _continue_whole_numbers(found: pl.Series, column: pl.Series) -> bool:
    """As in 950, 1.200. Whatever writes 950 for 950.000 writes 1.2 for 1.200; and 1000 is never bare."""
    whole = column.str.strip_chars().cast(pl.Int64, strict=False).drop_nulls().to_numpy()
    if not 0 < (most := int(abs(whole).max(initial=0))) < 1000:
        return False
    return found.str.contains(r",|0\s*$").any() or (10 * numbers(found).abs() < most).any()
