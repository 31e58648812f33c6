"""Which connector a source goes to."""

from typing import Any

from .. import readers
from .._utils.signature import is_neo4j
from ..core.items import Items


def read(source: Any, kind: str | None = None, **options: Any) -> Items:
    """`readers.read`, which also takes what only a connector reads."""
    if is_neo4j(source):
        from . import neo4j

        return neo4j.read(source, readers.Reading(kind, **options))
    return readers.read(source, kind, **options)
