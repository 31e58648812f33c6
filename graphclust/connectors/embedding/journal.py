"""The faces found so far in a folder, kept until they are stored, so that an interrupted run can resume.

They are biometric data: only the user can read them, and they lie in the user's cache, not with the photos.
"""

import hashlib
import json
import os
import shutil
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Photo:
    """What was found in one file."""

    pixels: int  # their fingerprint
    boxes: list[list[int]]
    vectors: bytes = b""  # float32, one after the other


@contextmanager
def opened(folder: Path, digest: str) -> Iterator[tuple[dict[int, Photo], Callable[[int, Photo], None]]]:
    """What the model with this digest has found, by the files' fingerprints, and a function to add to it."""
    path, found = _place(folder) / f"{digest}.jsonl", {}
    path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.parent.mkdir(0o700, exist_ok=True)
    path.touch(0o600)
    with open(path, "rb") as lines:
        for line in lines:
            with suppress(ValueError):  # a line that was cut off
                key, pixels, boxes, vectors = json.loads(line)
                found[key] = Photo(pixels, boxes, b64decode(vectors))
    with open(path, "ab", buffering=0) as file:

        def add(key: int, photo: Photo) -> None:
            line = json.dumps([key, photo.pixels, photo.boxes, b64encode(photo.vectors).decode()])
            file.write(f"\n{line}".encode())

        yield found, add


def discard(source: Any) -> None:
    """Delete what is kept for this source, if anything is."""
    if isinstance(source, str | os.PathLike):
        shutil.rmtree(_place(source), ignore_errors=True)


def discard_all() -> None:
    """Delete what any interrupted run has left."""
    shutil.rmtree(_root(), ignore_errors=True)


def _place(folder: str | os.PathLike) -> Path:
    return _root() / hashlib.sha256(os.fsencode(os.path.realpath(folder))).hexdigest()[:16]


def _root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "graphclust", "faces")
