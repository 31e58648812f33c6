"""The layout of delimited text: its separator, where its table starts, and its header."""

import csv
import re
from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import polars as pl

from ..._utils.escapes import from_cell
from ...core.errors import InputError
from ..columns import ID_NAMES, INDEX, LABEL_NAMES, usable
from ..limits import MAX_LINE
from ..options import listed
from ..paths import EDGE_LISTS, suffix
from .numbers import count_numbers

HEADINGS = {*ID_NAMES, "source", "target", "from", "to", "src", "dst", "node1", "node2", "name", "weight"}
HEADINGS |= {"label", "class", "cluster", "truth", "identity", "vector", "embedding", "distance"}
SPACES = " "  # as a separator: any run of spaces and tabs
NULL = "\\N"  # in database dumps
COMMENT = re.compile(r"[#%]\s|(-[-+]+|\(\d+ rows?\)|\\\.)\s*$")  # with psql's rule, row count and end mark
SAMPLE = 1 << 17  # characters from which the layout is worked out
Row = tuple[int, int, list[str]]  # the lines at which it starts and stops, and its cells


@dataclass(frozen=True)
class Layout:
    """How one file's table is written."""

    separator: str
    start: int  # the byte at which the first row of data begins
    names: list[str]  # "1", "2", ... where there is no header
    header: bool
    titles: tuple[str, ...]  # lines of text above the table
    lines_per_row: int  # at most, where cells hold line breaks
    padded: bool  # whether a space follows each separator


def first_lines(path: Path) -> list[str]:
    """The lines from which a text file's layout is worked out."""
    lines, size = list[str](), 0
    with open(path, encoding="utf-8", newline="") as file:
        while len(lines) < 300 and (size < SAMPLE or len(lines) < 8) and (line := file.readline(MAX_LINE)):
            lines.append(line)
            size += len(line)
    return lines


def single_spaced(text: pl.Series) -> pl.Series:
    """Space-separated lines as CSV. A quote that its line does not close is a word, as in GloVe's files."""
    text = text.str.replace_all(r"[ \t]{2,}|\t", " ").str.replace_all("(?mR)^ | $", "")
    return text.str.replace_all(r'(?mR)^"([^"\s]*) ([^"\r\n]*)$', '"""${1}" ${2}')


def examine(path: Path, header: bool | None, square: bool = False, texts: tuple[str, ...] = ()) -> Layout:
    """The layout of a file. `square` says that it holds a matrix, and `texts` names a column of prose."""
    lines = first_lines(path)
    offsets = list(accumulate((len(line.encode()) for line in lines), initial=0))
    lines = [line.removeprefix("\ufeff") for line in lines]
    separator = None if header is False else _around_heading(lines, texts, suffix(path))
    header = True if separator else header
    separator = separator or _separator(lines[: max(min(bisect(offsets, SAMPLE // 8), 40), 8)], suffix(path))
    if not (rows := _rows(lines, separator)):
        raise InputError("there are no items")
    width, titles = _usual_width(rows), []
    bare = suffix(path) in EDGE_LISTS  # only comments stand above these
    while len(rows) > 1 and _is_title(rows[0][2], rows[1][2], width, separator == SPACES):
        if bare and not rows[0][2][0].startswith(("#", "%")):
            break
        titles.append(separator.join(rows.pop(0)[2]).strip(separator))
    start, stop, first = rows[0]
    body = [row for *_, row in rows[1:] if len(row) == width]
    row_names = first[: len(body)] == [row[0] for row in body]
    if not bare and len(first) == width - 1 and (row_names or all(map(_is_word, first))):
        first = ["", *first]  # R leaves out the heading of its row names
    if header is None:
        header = _is_header(first, body, square, separator == SPACES)
        comment = titles[-1].split() if titles else []
        if not header and comment[:1] == ["#"] and len(comment) == width + 1 and HEADINGS & set(comment):
            header, first, stop = True, comment[1:], start
    names = _names(first) if header else [str(i + 1) for i in range(len(first))]
    padded = width > 1 and all(cell[:1] in " " for row in body or [first] for cell in row[1:])
    lines_per_row = max(b - a for a, b, _ in rows)
    return Layout(
        separator, offsets[stop if header else start], names, header, tuple(titles), lines_per_row, padded
    )


def _names(cells: list[str]) -> list[str]:
    names = [cells[0].strip().removeprefix("# "), *map(str.strip, cells[1:])]  # "# " as np.savetxt writes it
    names = pl.select(from_cell(pl.lit(pl.Series(names)))).to_series().to_list()
    names = [usable(name) if name or not i else f"{INDEX} {i + 1}" for i, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the header repeats the names {listed(repeated)}")
    return names


def _rows(lines: list[str], separator: str) -> list[Row]:
    """The rows that hold anything."""
    if separator == SPACES:
        lines = single_spaced(pl.Series(lines, dtype=pl.String)).to_list()
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader, rows, start = csv.reader(lines, delimiter=separator), [], 0
    for row in reader:
        if any(cell.strip() for cell in row):
            rows.append((start, reader.line_num, row))
        start = reader.line_num
    return rows


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for *_, row in rows if not COMMENT.match(row[0]) and row[0] not in ("#", "%"))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _separator(lines: list[str], suffix: str) -> str:
    """The one that leaves the most numbers whole, alone or in lists. Of equals, the most regular."""
    scores: dict[str, tuple[int, bool, int]] = {}
    for separator in ("\t", ";", ",", "|", SPACES):
        if (
            separator == SPACES
            and suffix in (".csv", ".tsv")
            and any(split for _, split, _ in scores.values())
        ):
            break
        rows = _rows(lines, separator)
        width = _usual_width(rows)
        found = sum(count_numbers(cell, width > 1) for *_, row in rows if len(row) == width for cell in row)
        if separator == SPACES and scores["\t"][1]:
            found //= 2  # text between tabs has a number here and there
        if found or separator != SPACES or suffix not in (".csv", ".meta"):
            scores[separator] = found, width > 1, sum(len(row) == width for *_, row in rows)
    return max(scores, key=scores.__getitem__)


def _around_heading(lines: list[str], names: tuple[str, ...], suffix: str) -> str | None:
    """The separator under which the header has one of these names. The marks in prose say nothing."""
    widths = {}
    for separator in (",\t;|" if suffix == ".csv" else "\t,;|") if names else "":
        rows = (row for *_, row in _rows(lines[:5], separator))
        if row := next((row for row in rows if set(names) & set(map(str.strip, row))), None):
            widths[separator] = len(row)
    return max(widths, key=widths.__getitem__, default=None)


def _is_word(cell: str) -> bool:
    return cell.strip() not in ("", NULL) and not count_numbers(cell)


def _is_title(row: list[str], following: list[str], width: int, spaced: bool) -> bool:
    filled = [cell for cell in row if cell.strip()]
    names_follow = not any(map(count_numbers, following)) or following[-1] == str(width - 2)
    if row[0].startswith(("#", "%")):
        return len(row) != width or names_follow or (spaced and row[0] in "#%")
    if spaced and len(row) == 2 < width and row[0].isdigit() and row[1] == str(width - 1):
        return True  # word2vec's counts
    if width == 1 or any(map(count_numbers, filled)):
        return len(row) != width and names_follow and not count_numbers(row[0])
    if len(row) == width:
        return len(filled) < min(width / 2 + 0.5, 3) and bool(row[0]) and (names_follow or width > 2)
    return len(filled) != width - 1 or names_follow or width == 2


def _is_header(first: list[str], body: list[list[str]], square: bool, spaced: bool) -> bool:
    words = list(map(_is_word, first))
    if not body or len(first) != len(body[0]):
        return all(words) or first[0].strip().lower() in HEADINGS
    top = body[: max(min(1000 // len(first), 20), 3)]
    numeric = [sum(count_numbers(row[i]) > 0 for row in top) * 2 > len(top) for i in range(len(first))]
    if 2 * sum(word and number for word, number in zip(words, numeric, strict=True)) > sum(numeric):
        return True  # words above numbers
    row_names = {row[0] for row in body}
    cornered = not first[0].strip() and all(map(str.strip, row_names))
    if (cornered and all(words[1:])) or (len(row_names) == len(body) > 2 and row_names <= set(first[1:])):
        return not count_numbers(first[0])  # names above a column of row names
    numbers = [cell.strip() for cell in first if count_numbers(cell)]
    if spaced and not all(map(str.isdigit, numbers)):
        return False  # a word and its vector, even if the word is `to` or `name`
    headings = HEADINGS if len(first) > 1 else HEADINGS.union(LABEL_NAMES)
    if any(c.strip().lower() in headings and all(row[i] != c for row in body) for i, c in enumerate(first)):
        return True
    if len(numbers) + cornered < 2 or numbers != [str(i) for i in range(len(numbers))]:
        return cornered and square
    fractions = any(re.search(r"[.,]", row[-len(numbers)]) for row in body)  # below pandas' default header
    return cornered or ((fractions or len(numbers) > 3) and not (square and len(body) + 1 == len(first)))
