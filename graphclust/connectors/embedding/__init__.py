"""In: a table of texts or a folder of photos, and the items that a database holds already.
Out: `Items` with the vectors of a pretrained model, and that model's name."""

import os
from typing import Any

from ...core.items import Items
from ...readers import Reading
from ...readers.options import NONE
from . import photos, texts
from .models import Stored

__all__ = ["Stored", "read"]


def read(source: Any, reading: Reading, stored: Stored | None = None) -> Items | None:
    """Embed texts or the faces in photos.

    Parameters
    ----------
    source : path or object
        A photo or a folder of them; or a table with `reading.text_column`, or a list of such texts.
    reading : Reading
    stored : Stored, optional
        The database that the items are for.

    Returns
    -------
    Items or None
        None if the source is neither, or has vectors of its own.

    Examples
    --------
    >>> from graphclust.connectors import embedding
    >>> from graphclust.readers import Reading
    >>> embedding.read([[0.0, 1.0]], Reading()) is None
    True
    """
    if reading.kind is None and isinstance(source, str | os.PathLike) and (found := photos.find(source)):
        return photos.read(found, reading, stored or Stored())
    if reading.text_column not in (None, (), NONE) and reading.kind in (None, "vectors"):
        return texts.read(source, reading, stored or Stored())
    return None
