"""The graph database: the only part that knows LadybugDB, which it imports on first use."""

from .changes import Changes
from .library import Database, check_target

__all__ = ["Changes", "Database", "check_target"]
