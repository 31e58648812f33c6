"""The faces in a folder of photos, as items.

A photo has two fingerprints, which a database keeps whether or not it has faces: that of its path, size and
time says that the file need not be opened again, and that of its pixels knows it after a move or a copy.
"""

import hashlib
import os
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...core.items import Items
from ...export.summary import counted
from ...parallel import map_blocks
from ...readers import Reading, paths
from ...readers.options import listed
from . import faces, journal, models
from .journal import Photo
from .models import Stored

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".jpg", ".jpeg", ".png", ".heic", ".heif", ".avif", ".webp", ".tif", ".tiff", ".bmp", ".gif")
SUFFIXES += (".ppm", ".pgm")  # type: ignore[assignment]
FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "TIFF", "BMP", "GIF", "PPM")
SIDECARS = (".json", ".txt", ".meta")  # a library may have some for each photo
SKIPPED = {
    "known": "read before",
    "copy": "with the same pixels as another; if they have moved, `update` gives their faces the new paths",
    "changed": "changed since their faces were stored; remove those to have them read again",
    "unreadable": "unreadable",
}


@dataclass(frozen=True)
class Folder:
    """The photos under a path."""

    path: Path
    files: list[Path]
    others: int = 0  # files of other types


def find(source: str | os.PathLike) -> Folder | None:
    """The photos in a folder and its subfolders, unless it holds as many data files; or a single photo."""
    root = Path(os.path.abspath(source))
    if not root.is_dir():
        return Folder(root, [root]) if root.suffix.lower() in SUFFIXES and root.exists() else None
    files, others = list[Path](), Counter[str]()
    closed = list[Path]()  # folders that cannot be listed, which count as unreadable files
    for folder, folders, names in os.walk(root, onerror=lambda error: closed.append(Path(error.filename))):
        folders[:] = [name for name in folders if not name.startswith((".", "@eaDir"))]  # Synology's previews
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES:
                files.append(path)
            else:
                others[paths.suffix(path)] += 1
    data = sum(others[suffix] / (3 if suffix in SIDECARS else 1) for suffix in (*paths.ARRAYS, *paths.TABLES))
    return Folder(root, sorted(files + closed), others.total()) if len(files) > data else None


def read(folder: Folder, reading: Reading, stored: Stored) -> Items:
    """An item for each face. To add, only new photos are read; to update, only stored faces are kept."""
    given = (field.name for field in fields(reading) if not isinstance(getattr(reading, field.name), tuple))
    reading.refuse("photos", *(name for name in given if name != "model"))
    finder = faces.Faces(stored.choose(reading.model, faces.DEFAULT, photos=True))
    stored.check(finder.model)
    before = None if stored.items is None or stored.action == "predict" else stored.items()
    only_new = stored.action == "add" or (stored.action == "cluster" and before is not None)
    known = set(_unpacked(stored.photos).tolist()) if only_new else set()
    with_faces = (
        set(before.sources) if only_new and before is not None and before.sources is not None else set()
    )
    scanned = _scan(folder, finder, known, with_faces)

    seen, skipped, photos = set(known), defaultdict(list), {}
    for path, (key, photo) in zip(folder.files, scanned, strict=True):
        if isinstance(photo, str):
            skipped[photo].append(path)
            continue
        if photo.pixels not in seen or stored.action == "update":
            photos[path] = photo
        else:
            skipped["known" if str(path) in with_faces else "copy"].append(path)
        seen |= {key, photo.pixels}
    table = _table(photos)
    empty = sum(not photo.boxes for photo in photos.values())
    notes = [f"{counted(len(table), 'face')} in {counted(len(photos), 'photo')}"]
    notes[0] += f", {empty:,} of those with none" if empty else ""
    for cause in sorted(skipped):
        examples = "" if cause == "known" else f": {listed((path.name for path in skipped[cause]), 3)}"
        notes.append(f"skipped {counted(len(skipped[cause]), 'file')} {SKIPPED[cause]}{examples}")
    notes += [f"skipped {counted(folder.others, 'file')} of other types"] if folder.others else []

    vectors = np.frombuffer(b"".join(photo.vectors for photo in photos.values()), np.float32)
    vectors = vectors.reshape(len(table), -1 if len(table) else 0)
    if before is not None and stored.action == "update":
        table, seen = _among(table, before), set()
        vectors = vectors[table["row"].to_numpy()]
    if before is not None and stored.action == "cluster" and not len(table):
        return replace(before, notes=tuple(notes))
    if not len(table) and (before is None or stored.action == "update"):
        journal.discard(folder.path)
        raise InputError(f"{folder.path}: there are no faces to {stored.action}: {'; '.join(notes)}")
    return Items(
        "vectors",
        table["id"],
        vectors,
        has_ids=True,
        sources=table["path"].alias("source"),
        columns=table["path", "box"],
        notes=tuple(notes),
        source_column="path",
        model=finder.model,
        photos=_packed(np.array(list(seen - known), np.uint64)),
    )


def union(a: str, b: str) -> str:
    """Two sets of fingerprints, as `Items.photos` holds them, in one."""
    return _packed(np.union1d(_unpacked(a), _unpacked(b))) if b else a


def _scan(
    folder: Folder, finder: faces.Faces, known: set[int], with_faces: set[str]
) -> list[tuple[int, Photo | str]]:
    """Each file's fingerprint, and what it holds or why it is skipped."""
    models.library("pillow_heif", "photos").register_heif_opener()

    def scan(path: Path) -> tuple[int, Photo | str]:
        try:
            status = path.stat()
            key = _fingerprint(f"{path} {status.st_size} {status.st_mtime_ns}".encode())
            if key in known or not path.is_file():
                return key, "known" if key in known else "unreadable"
            if key in done and str(path) not in with_faces:
                return key, done[key]
            image, scale = _upright(path)
        except MemoryError:
            raise
        except Exception:  # Pillow's decoders raise all kinds
            return 0, "unreadable"
        if (pixels := _fingerprint(image.tobytes())) in known:
            return key, Photo(pixels, [])
        if str(path) in with_faces:
            return key, "changed"
        boxes, vectors = finder(image)
        keep(key, photo := Photo(pixels, np.rint(boxes * scale).astype(int).tolist(), vectors.tobytes()))
        return key, photo

    with journal.opened(folder.path, str(models.digest_of(finder.model))) as (done, keep):
        return map_blocks(lambda at, _: scan(folder.files[at]), len(folder.files), 1, "Finding faces")


def _upright(path: Path) -> tuple["Image", float]:
    """The photo in RGB, turned as its EXIF says, and how many times larger it is in the file."""
    from PIL import Image, ImageOps

    with Image.open(path, formats=FORMATS) as file:
        width, shrink = file.width, max(file.size) / max(faces.SEARCH_SIDES)
        if file.format in ("JPEG", "MPO"):  # which decode faster at a half or a quarter
            file.draft("RGB", (max(int(file.width / shrink), 1), max(int(file.height / shrink), 1)))
        scale, image = width / file.width, ImageOps.exif_transpose(file)
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGB"), scale


def _table(photos: dict[Path, Photo]) -> pl.DataFrame:
    """An id has the file's name and pixels and the face's number, but not the folder, which may move."""
    rows = [
        (f"{path.name}#{photo.pixels >> 16:012x}-{number}", str(path), box)
        for path, photo in photos.items()
        for number, box in enumerate(photo.boxes)
    ]
    return pl.DataFrame(rows, {"id": pl.String, "path": pl.String, "box": pl.List(pl.Int64)}, orient="row")


def _among(found: pl.DataFrame, stored: Items) -> pl.DataFrame:
    """The stored faces that were found again, each with its `row`. A copy counts if the original is gone."""
    if stored.columns is None or stored.columns.schema.get("box") != pl.List(pl.Int64):
        return found.with_row_index("row").clear()
    photo = pl.col("id").str.extract(r"#([0-9a-f]+)-\d+$").alias("photo")
    old = pl.DataFrame({"id": stored.ids, "was": stored.columns["box"], "source": stored.sources})
    new = found.with_row_index("row").select("row", "path", "box", photo)
    pairs = old.with_columns(photo).join(new, "photo")
    box, was = pl.col("box").list.get, pl.col("was").list.get
    pairs = pairs.filter(((box(i) + box(i + 2)) / 2).is_between(was(i), was(i + 2)) for i in (0, 1))
    distance = sum((box(i) - was(i)).abs() for i in range(4))
    best = pairs.sort(pl.col("path").ne_missing(pl.col("source")), distance, "row").unique("id", keep="first")
    return best.sort("row")


def _fingerprint(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])


def _packed(fingerprints: np.ndarray) -> str:
    return b64encode(np.sort(fingerprints).astype("<u8").tobytes()).decode()


def _unpacked(text: str) -> np.ndarray:
    return np.frombuffer(b64decode(text), "<u8")
