"""Files and in-memory objects to checked items. Every check on input is made here."""

from .labels import Labels, align, read_labels
from .options import Reading
from .sources import read

__all__ = ["Labels", "Reading", "align", "read", "read_labels"]
