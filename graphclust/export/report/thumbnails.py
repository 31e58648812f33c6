"""Pictures of the items that have an image path. Each is decoded and encoded anew, never passed on."""

import io
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from ...core.items import Items

if TYPE_CHECKING:
    from PIL.Image import Image

BOX = ("left", "top", "right", "bottom")
MARGIN = 1.1  # a thumbnail's side, over the longer side of its box
SHARP = 160  # pixels that a thumbnail needs; a large JPEG is decoded at a fraction that still has them
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "AVIF", "HEIF")
_IMAGE = r"(?i)\.(jpe?g|png|webp|bmp|gif|tiff?|p[gp]m|avif|hei[cf])$"


class Picture(NamedTuple):
    data: bytes
    media_type: str


class Pictures:
    """The images that some items name. A relative path is sought in each of `folders`."""

    def __init__(self, items: Items, folders: Sequence[Path]) -> None:
        self.paths, self._folders = image_paths(items), folders
        self._columns = pl.DataFrame() if items.columns is None else items.columns

    @cached_property
    def found(self) -> bool:
        """Whether any file of an even sample is there."""
        sample = pl.Series([]) if self.paths is None else self.paths.drop_nulls()
        return any(map(self._file, sample[:: 1 + len(sample) // 200]))

    def thumbnail(self, row: int, side: int) -> Picture | None:
        """A square of at most `side` pixels round the item's box, or None if the image cannot be read."""
        return self._made(row, side, whole=False)

    def photo(self, row: int, side: int) -> Picture | None:
        """The whole upright image within `side` pixels, with the item's box outlined."""
        return self._made(row, side, whole=True)

    def _made(self, row: int, side: int, whole: bool) -> Picture | None:
        from PIL import Image, ImageDraw, ImageOps

        path, box = None if self.paths is None else self._file(self.paths[row]), self._box(row)
        if path is None:
            return None
        try:
            with Image.open(path, formats=_formats()) as file:
                width = file.width
                part = min(file.size) if box is None else MARGIN * max(box[2:] - box[:2])
                shrink = max(file.size) / side if whole else part / min(side, SHARP)
                file.draft("RGB", (max(int(file.width / shrink), 1), max(int(file.height / shrink), 1)))
                scale, image = file.width / width, ImageOps.exif_transpose(file)
            if whole:
                image, width = _opaque(image), image.width
                image.thumbnail((side, side))
                if box is not None:
                    corners = (box * scale * image.width / width).tolist()
                    line = 1 + max(image.size) // 400
                    ImageDraw.Draw(image).rounded_rectangle(corners, 2 * line, None, "#ffd43b", line)
            else:
                image = _opaque(image if box is None else image.crop(_square(box * scale, image.size)))
                image = ImageOps.fit(image, (max(min(side, *image.size), 1),) * 2)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            return None
        kind, data = "jpeg" if max(image.size) > 48 else "png", io.BytesIO()
        image.save(data, kind, quality=85 if side > 100 else 75)
        return Picture(data.getvalue(), f"image/{kind}")

    def _file(self, name: str | None) -> Path | None:
        return next((f / name for f in self._folders if name and os.path.isfile(f / name)), None)

    def _box(self, row: int) -> np.ndarray | None:
        table = self._columns
        try:
            given = table.select(BOX).row(row) if set(BOX) <= set(table.columns) else table["box"][row]
            box = np.array(list(given), float).reshape(4)
        except (pl.exceptions.ColumnNotFoundError, TypeError, ValueError):
            return None
        return box if np.isfinite(box).all() and (box[2:] - box[:2]).min() > 1 else None


def image_paths(items: Items) -> pl.Series | None:
    """The first of the user's columns, the sources and the ids that mostly names image files."""
    columns = [] if items.columns is None else items.columns.get_columns()
    for column in (*columns, items.sources, items.ids):
        if column is not None and column.dtype == pl.String:
            sample = column.drop_nulls().head(100)
            if 2 * (sample.str.contains(_IMAGE) & ~sample.str.contains("^https?://")).sum() > len(sample):
                return column
    return None


@cache
def _formats() -> list[str]:
    from PIL import Image

    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]


def _square(box: np.ndarray, size: tuple[int, int]) -> tuple[float, float, float, float]:
    """The square round a box, moved and if need be shrunk to lie in an image of this size."""
    side = min(MARGIN * max(box[2:] - box[:2]), *size)
    left, top = np.clip((box[:2] + box[2:] - side) / 2, 0, np.subtract(size, side))
    return left, top, left + side, top + side


def _opaque(image: "Image") -> "Image":
    """8-bit RGB. Deep greys are scaled, not clipped, and what is transparent contrasts with the rest."""
    from PIL import Image, ImageStat

    if image.mode[0] in "IF":
        values = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        peaks = (1, 255, 65535) if image.mode == "F" else (4095, 65535)
        peak = next((peak for peak in peaks if values.max() <= peak), values.max())
        image = Image.fromarray(np.round(values * (255 / peak)).astype(np.uint8))
    if not image.has_transparency_data:
        return image.convert("RGB")
    image = image.convert("RGBA")
    seen = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
    light = seen.sum[0] > 224 * seen.count[0]
    return Image.alpha_composite(Image.new("RGBA", image.size, "#444" if light else "white"), image).convert(
        "RGB"
    )
