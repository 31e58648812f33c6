"""CSV and other delimited text: where its table starts, how it is separated, and its header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import polars as pl

from .._utils.escapes import from_cell
from ..core.errors import InputError
from .columns import ID_NAMES, INDEX, LABEL_NAMES, usable
from .limits import MAX_LINE
from .options import listed

EDGE_SUFFIXES = (".edges", ".edgelist", ".el", ".ncol")
SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".meta", *EDGE_SUFFIXES)
HEADINGS = {*ID_NAMES, "source", "target", "from", "to", "src", "dst", "node1", "node2", "name"}
HEADINGS |= {"label", "class", "cluster", "truth", "identity", "vector", "embedding"}
SPACES = " "  # as a separator: any run of spaces and tabs
SAMPLE = 1 << 17  # characters from which the layout is worked out
_NUMBER = re.compile(
    r"\s*([+\-−]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf(inity)?"
    r"|\d{1,3}((\.\d{3})+(,\d+)?|(,\d{3})+\.\d+|([ \xa0\u202f'’]\d{3})+([.,]\d+)?))|[\[{]\s*[+-]?\.?\d.*)\s*",
    re.I | re.S,
)


@dataclass(frozen=True)
class Layout:
    """How one file's table is written."""

    separator: str
    start: int  # the byte at which the first row of data begins
    names: list[str]  # "1", "2", ... where there is no header
    header: bool
    titles: tuple[str, ...]  # lines of text above the table
    lines_per_row: int  # at most, where cells hold line breaks


def examine(path: Path, header: bool | None, square: bool = False) -> Layout:
    """The layout of a file. `square` says that it holds a matrix."""
    with open(path, encoding="utf-8", newline="") as file:
        lines: list[str] = []
        size = 0
        while len(lines) < 300 and (size < SAMPLE or len(lines) < 8) and (line := file.readline(MAX_LINE)):
            lines.append(line)
            size += len(line)
    offsets = list(accumulate((len(line.encode()) for line in lines), initial=0))
    lines = [line.removeprefix("\ufeff") for line in lines]
    separator = _separator(lines, path.suffix.lower())
    rows = _rows(lines, separator)
    if not rows:
        raise InputError("there are no items")
    width, titles = _usual_width(rows), []
    while len(rows) > 1 and _is_title(rows[0][2], rows[1][2], width, separator == SPACES):
        titles.append(separator.join(rows.pop(0)[2]).strip(separator))
    lines_per_row = max(stop - start for start, stop, _ in rows)
    start, stop, first = rows[0]
    body = [row for *_, row in rows[1:] if len(row) == width]
    if len(first) == width - 1 and all(map(_is_word, first)):
        first = ["", *first]  # R leaves out the heading of its row names
    if header is None:
        header = _is_header(first, body, square)
    if not header:
        return Layout(
            separator,
            offsets[start],
            [str(i + 1) for i in range(len(first))],
            False,
            tuple(titles),
            lines_per_row,
        )
    names = [name.strip() for name in first]
    names[0] = names[0].removeprefix("# ")  # as np.savetxt writes it
    names = pl.select(from_cell(pl.lit(pl.Series(names)))).to_series().to_list()
    names = [usable(name) if name or not i else f"{INDEX} {i + 1}" for i, name in enumerate(names)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the header repeats the names {listed(repeated)}")
    return Layout(separator, offsets[stop], names, True, tuple(titles), lines_per_row)


def _rows(lines: list[str], separator: str) -> list[tuple[int, int, list[str]]]:
    """Each row that holds anything, after the lines at which it starts and stops."""
    if separator == SPACES:
        lines = [" ".join(line.split()) for line in lines]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader, rows, start = csv.reader(lines, delimiter=separator), [], 0
    for row in reader:
        if any(cell.strip() for cell in row):
            rows.append((start, reader.line_num, row))
        start = reader.line_num
    return rows


def _usual_width(rows: list[tuple[int, int, list[str]]]) -> int:
    widths = Counter(len(row) for *_, row in rows if not row[0].startswith(("# ", "% ")))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _separator(lines: list[str], suffix: str) -> str:
    """The one that splits most rows, and leaves the most numbers whole."""
    scores = {}
    for separator in ("\t", ";", ",", "|", SPACES):
        rows = (
            _rows(lines[:40], separator)
            if separator == SPACES or any(separator in line for line in lines[:40])
            else []
        )
        cells = [cell for *_, row in rows for cell in row[:64]]
        if _usual_width(rows) > 1:
            scores[separator] = sum(_NUMBER.fullmatch(cell) is not None for cell in cells)
    if suffix in (".csv", ".tsv") and (len(scores) > 1 or not scores.get(SPACES) or "[" in lines[-1]):
        scores.pop(SPACES, None)
    return max(scores, key=scores.__getitem__, default="\t" if suffix == ".tsv" else ",")


def _is_word(cell: str) -> bool:
    return bool(cell.strip()) and not _NUMBER.fullmatch(cell)


def _is_title(row: list[str], following: list[str], width: int, spaced: bool) -> bool:
    filled = [cell for cell in row if cell.strip()]
    names_follow = not any(map(_NUMBER.fullmatch, following)) or following[-1] == str(width - 2)
    if row[0].startswith(("#", "%")):
        return len(row) != width or names_follow or (spaced and row[0] in "#%")
    if width == 1 or any(map(_NUMBER.fullmatch, filled)):
        return len(row) != width and names_follow and not _NUMBER.fullmatch(row[0])
    if len(row) == width:
        return len(filled) < min(width / 2 + 0.5, 3) and bool(row[0]) and (names_follow or width > 2)
    return len(filled) != width - 1 or names_follow or width == 2


def _is_header(first: list[str], body: list[list[str]], square: bool) -> bool:
    words = list(map(_is_word, first))
    if not body or len(first) != len(body[0]):
        return all(words) or first[0].strip().lower() in HEADINGS
    top = body[: max(min(1000 // len(first), 20), 3)]
    numeric = [sum(bool(_NUMBER.fullmatch(row[i])) for row in top) * 2 > len(top) for i in range(len(first))]
    named = sum(word and number for word, number in zip(words, numeric, strict=True))
    cornered = not first[0].strip() and all(row[0].strip() for row in body)  # above a column of row names
    if named * 2 > sum(numeric) or (cornered and (square or all(words[1:]))):
        return True
    headings = HEADINGS if len(first) > 1 else HEADINGS.union(LABEL_NAMES)
    if any(
        cell.strip().lower() in headings and all(row[i] != cell for row in body)
        for i, cell in enumerate(first)
    ):
        return True
    counted = [cell.strip() for cell, word in zip(first, words, strict=True) if cell and not word]
    numbering = [str(i) for i in range(len(counted))]  # pandas' default header
    if len(counted) + cornered > 1 and counted == numbering:
        if square and len(body) + 1 == len(first):
            return False
        fractions = any(re.search(r"[.,]", row[len(first) - len(counted)]) for row in body)
        return fractions or cornered or len(counted) > 3
    return False
