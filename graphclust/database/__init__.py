"""In: results and commands. Out: a library in one file, which grows and keeps its names and corrections."""

from .changes import Changes
from .library import Database, read_for
from .storage.files.damage import DamageError

__all__ = ["Changes", "DamageError", "Database", "read_for"]
