"""The seal: checksums and parity behind LadybugDB's last page, where it does not look.

LadybugDB trusts its file, and a flipped bit gives a wrong value or a crash. So the bytes are checked
before it sees them. The seal holds the parity blocks, a CRC-32 for each block, padding and a footer.
Block i belongs to parity group i mod `groups`, so one run of up to `groups` blocks can be rebuilt.

A large database is a chain of such sealed parts: LadybugDB's pages, a snapshot, and later commits.
"""

import mmap
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ....parallel import map_blocks

PAGE = 4096
HEADER = 49  # the bytes of LadybugDB's first page that mean something; the rest is leftover memory
MAX_BLOCKS = 1 << 13
MAX_GROUPS = 64
_MAGIC, _CHAINED = b"graphclust seal1", b"graphclust seal2"
_FOOTER = struct.Struct(f"<16sQII{HEADER}s16sQ")
_END = _FOOTER.size + 4


@dataclass(frozen=True)
class Seal:
    """The footer. Rewriting it with a new `logged` is what commits a record of the log."""

    size: int  # of what is sealed
    block: int
    groups: int
    header: bytes
    token: bytes = bytes(16)  # names the one log that belongs to this file
    logged: int = 0  # the committed bytes of that log
    chained: bool = False  # a part of a chain, whose footer has a page of its own and is there twice
    start: int = 0  # where the part lies in the file
    end: int = 0

    @classmethod
    def of(cls, path: Path, end: int | None = None) -> "Seal | None":
        """The seal that ends at `end`, or the last one.

        None for a file of format 1, or one whose writer was killed while it merged the log.
        """
        with path.open("rb") as file:
            end = file.seek(0, os.SEEK_END) if end is None else end
            for back, magics in ((_END, (_MAGIC, _CHAINED)), (PAGE, (_CHAINED,))):
                file.seek(max(end - back, 0))
                footer, checksum = file.read(_FOOTER.size), file.read(4)
                if footer.startswith(magics) and checksum == _checksum(footer):
                    magic, *values = _FOOTER.unpack(footer)
                    seal = replace(cls(*values), chained=magic == _CHAINED, end=end)
                    return replace(seal, start=end - seal._length) if seal.chained else seal
        return None

    def pointing(self, path: Path, token: bytes, logged: int) -> "Seal":
        """Store how much of which log is committed."""
        seal = replace(self, token=token, logged=logged)
        with path.open("r+b") as file:
            seal._write_footer(file)
        return seal

    def read(self, path: Path) -> bytes:
        """What is sealed."""
        with path.open("rb") as file:
            file.seek(self.start)
            return file.read(self.size)

    def damaged_blocks(self, path: Path) -> list[int]:
        """The blocks that do not match their checksums."""

        def damaged(first: int, stop: int) -> list[int]:
            with path.open("rb") as file:
                blocks = zip(range(first, stop), self._blocks(file, first), strict=False)
                return [i for i, block in blocks if zlib.crc32(block.data) != expected[i]]

        with path.open("rb") as file:
            expected = self._checksums(file)
        if self.size < 1 << 22:
            return damaged(0, len(expected))
        return [i for part in map_blocks(damaged, len(expected), (1 << 26) // self.block + 1) for i in part]

    def repair(self, path: Path, damaged: list[int]) -> list[int]:
        """Rebuild these blocks in place from the parity. Returns those that cannot be rebuilt."""
        with path.open("r+b") as file:
            expected, (parity, _) = self._checksums(file), self._digest(file)
            file.seek(self.start + self.size)
            parity ^= np.fromfile(file, np.uint8, parity.size).reshape(parity.shape)
            lost = []
            for i in damaged:
                error = parity[i % self.groups]
                block = next(self._blocks(file, i)) ^ error
                if zlib.crc32(block.data) == expected[i]:
                    file.seek(self.start + i * self.block)
                    file.write(block[: self.size - i * self.block])
                elif error.any():  # else the block is sound, and its checksum is what was damaged
                    lost.append(i)
        return lost

    @property
    def _length(self) -> int:
        """Of the part with its seal, in whole pages, so that no footer spans two sectors."""
        used = self.size + self.groups * self.block + 4 * -(-self.size // self.block)
        return -(-(used + (PAGE if self.chained else _END)) // PAGE) * PAGE

    def _blocks(self, file: BinaryIO, first: int = 0) -> Iterator[np.ndarray]:
        """Each block in turn, in one buffer, with zeros for the bytes that do not count."""
        block = np.empty(self.block, np.uint8)
        file.seek(self.start + first * self.block)
        for start in range(first * self.block, self.size, self.block):
            block[file.readinto(block[: self.size - start]) :] = 0  # type: ignore[attr-defined]
            if not self.start + start:
                block[HEADER:PAGE] = 0
            yield block

    def _digest(self, file: BinaryIO) -> tuple[np.ndarray, np.ndarray]:
        parity, checksums = np.zeros((self.groups, self.block), np.uint8), []
        for i, block in enumerate(self._blocks(file)):
            parity[i % self.groups] ^= block
            checksums.append(zlib.crc32(block.data))
        return parity, np.array(checksums, "<u4")

    def _checksums(self, file: BinaryIO) -> list[int]:
        count = -(-self.size // self.block)
        file.seek(self.start + self.size + self.groups * self.block)
        return np.frombuffer(file.read(4 * count).ljust(4 * count), "<u4").tolist()

    def _write_footer(self, file: BinaryIO) -> None:
        footer = _FOOTER.pack(_CHAINED if self.chained else _MAGIC, *astuple(self)[:6])
        footer += _checksum(footer)
        footer = footer.ljust(PAGE - _END, b"\0") + footer if self.chained else footer
        file.seek(self.end - len(footer))
        file.write(footer)
        sync(file)


def apply(path: Path, token: bytes = bytes(16), chained: bool = False, start: int = 0) -> Seal:
    """Seal a file's bytes from `start` on."""
    size = path.stat().st_size - start
    block = PAGE * -(-size // (PAGE * MAX_BLOCKS))
    groups = min(size // block // 16 + 1, MAX_GROUPS)
    seal = Seal(size, block, groups, header(path), token, 0, chained, start)
    seal = replace(seal, end=start + seal._length)
    with path.open("r+b") as file:
        parity, checksums = seal._digest(file)
        file.seek(start + size)
        file.write(parity.tobytes() + checksums.tobytes())
        sync(file)
        seal._write_footer(file)
    return seal


def append(path: Path, data: Iterable[bytes | memoryview], token: bytes = bytes(16)) -> Seal:
    """Add a part to a chain."""
    with path.open("ab") as file:
        start = file.tell()
        file.writelines(data)
    return apply(path, token, True, start)


def chain(path: Path) -> list[Seal]:
    """The seals of a file's parts, in order. They start at 0 unless one is lost."""
    found = [Seal.of(path)]
    while found[-1] is not None and found[-1].start > 0:
        found.append(Seal.of(path, found[-1].start))
    return [seal for seal in reversed(found) if seal is not None]


def last_before(path: Path, end: int, within: int | None = None) -> Seal | None:
    """The last seal of a chain that is whole before `end`, and at most `within` bytes from there."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        place, first = end, 0 if within is None else max(end - within, 0)
        while (place := data.rfind(_CHAINED, first, place)) >= 0:
            stop = -(-(place + 1) // PAGE) * PAGE
            if stop <= end and (seal := Seal.of(path, stop)) is not None:
                return seal
    return None


def remove(path: Path) -> None:
    """Cut the seal off, before LadybugDB writes where it is."""
    if (seal := Seal.of(path)) is not None and seal.header == header(path):
        with path.open("r+b") as file:
            file.truncate(seal.size)
            sync(file)


def header(path: Path) -> bytes:
    """LadybugDB's header: `LBUG`, the storage version, where the catalogue is, an id and the page count."""
    with path.open("rb") as file:
        return file.read(HEADER).ljust(HEADER, b"\0")


def sync(file: BinaryIO) -> None:
    """Wait until what was written is on the disk."""
    file.flush()
    os.fsync(file.fileno())


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")
