"""In: a file, a folder, or an array, table or graph in memory.
Out: checked `Items`, labels or corrections. Every check on input is made here."""

from .columns import as_text, respell
from .labels import Labels, align, read_labels
from .options import Reading
from .sources import read
from .updates import read_columns, read_corrections, read_nodes, read_texts

__all__ = [
    "Labels",
    "Reading",
    "align",
    "as_text",
    "read",
    "read_columns",
    "read_corrections",
    "read_labels",
    "read_nodes",
    "read_texts",
    "respell",
]
