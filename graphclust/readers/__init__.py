"""Files and in-memory objects to checked items. Every check on input is made here."""

from .columns import respell
from .columns import text as as_text
from .labels import Labels, align, read_labels
from .options import Reading
from .sources import read
from .updates import read_columns, read_corrections

__all__ = [
    "Labels",
    "Reading",
    "align",
    "as_text",
    "read",
    "read_columns",
    "read_corrections",
    "read_labels",
    "respell",
]
