"""The write-ahead log, `DB.wal`: the patches that are committed but not yet merged into the file.

It starts with a signature and the token that the file's seal names. Each record is a length, a CRC-32,
and a ZIP archive of Arrow tables. The history keeps its patches as such records too.
"""

import io
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl

from ...schema import Patch

SIGNATURE = b"graphclust log 1"
START = len(SIGNATURE) + 16
_RECORD = struct.Struct("<QI")


def token(path: Path) -> bytes | None:
    """The token of a log, or None if there is no log of graphclust's at this path."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(START)
    return start[len(SIGNATURE) :] if start.startswith(SIGNATURE) and len(start) == START else None


def encode(patch: Patch) -> bytes:
    """A patch as one record."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, both in patch.items():
            for side, rows in zip(("gone", "come"), both, strict=True):
                archive.writestr(f"{name}.{side}", rows.write_ipc(None).getvalue())
    body = buffer.getvalue()
    return _RECORD.pack(len(body), zlib.crc32(body)) + body


def decode(data: bytes) -> Iterator[tuple[Patch, int]]:
    """Each patch and the place where its record ends, up to the first record that is not whole."""
    end = 0
    while end + _RECORD.size <= len(data):
        length, checksum = _RECORD.unpack_from(data, end)
        start, end = end + _RECORD.size, end + _RECORD.size + length
        if not length or end > len(data) or zlib.crc32(body := data[start:end]) != checksum:
            return
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            yield from_parts(archive.namelist(), archive.read), end


def from_parts(names: Iterable[str], read: Callable[[str], bytes]) -> Patch:
    """The patch whose tables are the Arrow files `TABLE.gone` and `TABLE.come`."""
    tables = [name.removesuffix(".gone") for name in names if name.endswith(".gone")]
    return {name: (pl.read_ipc(read(f"{name}.gone")), pl.read_ipc(read(f"{name}.come"))) for name in tables}


def read(path: Path, logged: int | None) -> tuple[list[Patch], bool]:
    """The intact patches in the first `logged` bytes, or in all, and whether those are all there."""
    data = path.read_bytes()[:logged]
    records = list(decode(data[START:]))
    end = START + (records[-1][1] if records else 0)
    return [patch for patch, _ in records], end == (logged or len(data))
