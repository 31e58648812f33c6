"""Files and in-memory objects to checked items."""

import os
from typing import Any

import numpy as np

from ..items import Items, row_ids


def read(source: Any, kind: str | None = None) -> Items:
    if isinstance(source, str | os.PathLike):
        data = np.load(source)
        key = next(key for key in ("x", "distance", "affinity") if key in data)
        source, kind = data[key], None if key == "x" else key
    array = np.ascontiguousarray(source, np.float32)
    if kind in ("distance", "affinity"):
        return Items(kind, row_ids(len(array)), matrix=array)
    return Items("vectors", row_ids(len(array)), vectors=array)
