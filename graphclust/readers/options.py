"""The options of `read`."""

import numbers
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError, check_choice

KINDS = ("vectors", "distance", "affinity", "graph")
NONE = "none"  # as a column's name: do not look for that column


@dataclass(frozen=True)
class Reading:
    """What the user said about their input. None leaves the choice to the reader.

    Parameters
    ----------
    kind : {"vectors", "distance", "affinity", "graph"}, optional
        What the source holds.
    ids : sequence, optional
        One id per item, in place of any in the source.
    id_column, weight_column : str, optional
        The column of item ids, and the edge attribute to weigh by. "none" turns the default off.
    vector_column : str or list of str, optional
        A list column or an array's key; or coordinates, as "a,b,c", "first:last" or "f*".
    source_column, name_column : str or tuple of str, optional
        The column of each item's photo, and that of name tags. Of a tuple, the first that is there is used.
    text_column : str, optional
        The column of texts, whose words describe the clusters. A table without vectors gets theirs.
    model : str, optional
        The model that embeds texts or faces, by name or path; or the one that made the source's vectors.
    directed : bool, optional
        Whether edges have a direction.
    header : bool, optional
        Whether a text file's first row holds names.
    decimal : {"point", "comma"}, optional
        The decimal mark, where the other one marks thousands.
    dim : int, optional
        The numbers per row of a .bin file.
    label, relationship : str, optional
        The nodes to read from Neo4j, and the type of the relationships that are their edges.

    Examples
    --------
    >>> from graphclust.readers import Reading
    >>> Reading("graph", weight_column="calls").weight_column
    'calls'
    """

    kind: str | None = None
    ids: Any = None
    id_column: str | None = None
    vector_column: str | list[str] | None = None
    source_column: str | tuple[str, ...] | None = None
    name_column: str | tuple[str, ...] | None = None
    weight_column: str | None = None
    text_column: str | tuple[str, ...] | None = None
    model: str | None = None
    directed: bool | None = None
    header: bool | None = None
    decimal: str | None = None
    dim: int | None = None
    label: str | None = None
    relationship: str | None = None

    def __post_init__(self) -> None:
        if self.kind is not None:
            check_choice("kind", self.kind, KINDS)
        if self.decimal is not None:
            check_choice("decimal", self.decimal, ("point", "comma"))
        if self.dim is not None and not (isinstance(self.dim, numbers.Integral) and self.dim >= 1):
            raise InputError(f"dim must be a whole number of at least 1; got {self.dim!r}")

    def tag_columns(self, names: Collection[str]) -> list[str | None]:
        """The columns among `names` that were chosen for sources, name tags and texts."""
        return [pick(names, asked) for asked in (self.source_column, self.name_column, self.text_column)]

    def text_names(self) -> tuple[str, ...]:
        """The names that the text column may have."""
        asked = self.text_column or ()
        return (asked,) if isinstance(asked, str) else asked

    def refuse(self, what: str, *options: str) -> None:
        """Refuse options that would otherwise be ignored."""
        for option in options:
            if getattr(self, option) not in (None, NONE):
                raise InputError(f"--{option.replace('_', '-')} does not apply to {what}")


def pick(
    names: Collection[str], asked: str | tuple[str, ...] | None, usual: Iterable[str] = ()
) -> str | None:
    """The column that was asked for, or else the first of the `usual` names, in any case."""
    if isinstance(asked, tuple):  # names that the table need not have
        return next((name for name in asked if name in names), None) or pick(
            names, None, map(str.lower, asked)
        )
    if asked is None:
        folded = {name.lower(): name for name in reversed(list(names))}
        return next((name if name in names else folded[name] for name in usual if name in folded), None)
    if asked in names:
        return asked
    if asked == NONE:
        return None
    raise InputError(f"there is no column {asked!r}; the columns are {listed(names, 12)}")


def natural(name: object) -> str:
    """A sort key under which f2 precedes f10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))


def listed(values: Iterable[Any], most: int = 5) -> str:
    """The first few values, for a message."""
    values = list(values)
    shown = ", ".join(repr(value)[:60] for value in values[:most]) or "none"
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
