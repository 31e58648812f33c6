"""Which connector a source goes to."""

from dataclasses import replace
from typing import Any

from .. import readers
from .._utils.signature import is_neo4j
from ..core.items import Items
from . import embedding
from .embedding.models import name_of


def read(source: Any, kind: str | None = None, **options: Any) -> Items:
    """`readers.read`, which also takes what only a connector reads."""
    reading = readers.Reading(kind, **options)
    if is_neo4j(source):
        from . import neo4j

        items = neo4j.read(source, reading)
    elif (embedded := embedding.read(source, reading)) is not None:
        return embedded
    else:
        items = readers.read(source, kind, **options)
    if items.kind != "vectors":
        reading.refuse(f"{items.kind} input", "model")
    return items if reading.model is None else replace(items, model=name_of(reading.model))
