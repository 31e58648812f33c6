"""Small pictures of the items that have an image path, to embed in the report."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ..core.items import Items
from ..parallel import map_blocks

SIDE = 72  # pixels
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM")
BOX = ("left", "top", "right", "bottom")
_IMAGE = r"(?i)\.(jpe?g|png|webp|bmp|gif|tiff?|p[gp]m)$"


def image_paths(items: Items) -> pl.Series | None:
    """The first of the user's columns, the sources and the ids that mostly names image files."""
    columns = [] if items.columns is None else items.columns.get_columns()
    for column in (*columns, items.sources, items.ids):
        if column is not None and column.dtype == pl.String:
            sample = column.drop_nulls().head(100)
            if 2 * sample.str.contains(_IMAGE).sum() > len(sample):
                return column
    return None


def make(items: Items, rows: list[int], folders: Sequence[Path]) -> dict[int, str]:
    """Data URLs by row. A relative path is sought in each of the folders; unreadable images are left out."""
    paths = image_paths(items)
    if paths is None:
        return {}
    names, boxes = paths.gather(rows).to_list(), _boxes(items, rows)

    def block(start: int, stop: int) -> list[str | None]:
        return [_thumbnail(names[i], boxes[i], folders) for i in range(start, stop)]

    made = (url for part in map_blocks(block, len(rows), 32, "Making thumbnails") for url in part)
    return {row: url for row, url in zip(rows, made, strict=True) if url}


def _boxes(items: Items, rows: list[int]) -> list[Any]:
    table = pl.DataFrame() if items.columns is None else items.columns
    if set(BOX) <= set(table.columns):
        return table[list(BOX)][rows].rows()
    if "box" in table.columns and isinstance(table["box"].dtype, pl.List | pl.Array):
        return table["box"].gather(rows).to_list()
    return [None] * len(rows)


def _thumbnail(name: str | None, box: Any, folders: Sequence[Path]) -> str | None:
    from PIL import Image, ImageOps

    try:
        path = next((folder / name for folder in folders if name and (folder / name).is_file()), None)
        if path is None:
            return None
        with Image.open(path, formats=FORMATS) as file:
            width = file.width
            boxed = (
                box is not None
                and len(box) == 4
                and None not in box
                and min(box[2] - box[0], box[3] - box[1]) > 1
            )
            shrink = (min(box[2] - box[0], box[3] - box[1]) if boxed else min(file.size)) / SIDE
            file.draft("RGB", (max(int(file.width / shrink), 1), max(int(file.height / shrink), 1)))
            scale, image = file.width / width, ImageOps.exif_transpose(file)
        if boxed:
            image = image.crop(tuple(scale * side for side in box))
        side = max(min(SIDE, *image.size), 1)
        image, data = ImageOps.fit(image.convert("RGB"), (side, side)), io.BytesIO()
    except (OSError, ValueError, TypeError, Image.DecompressionBombError):
        return None
    kind = "jpeg" if side > SIDE / 2 else "png"
    image.save(data, kind)
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"
