"""The seal: checksums and parity behind LadybugDB's last page, where it does not look.

LadybugDB trusts its file, and a flipped bit gives a wrong value or a crash. So the bytes are checked
before it sees them. The seal holds the parity blocks, a CRC-32 for each block, padding and a footer.
Block i belongs to parity group i mod `groups`, so one run of up to `groups` blocks can be rebuilt.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ....parallel import map_blocks

PAGE = 4096
HEADER = 49  # the bytes of LadybugDB's first page that mean something; the rest is leftover memory
MAX_BLOCKS = 1 << 13
MAX_GROUPS = 64
_MAGIC = b"graphclust seal1"
_FOOTER = struct.Struct(f"<16sQII{HEADER}s16sQ")


@dataclass(frozen=True)
class Seal:
    """The footer. Rewriting it with a new `logged` is what commits a record of the log."""

    size: int  # of LadybugDB's part of the file
    block: int
    groups: int
    header: bytes
    token: bytes = bytes(16)  # names the one log that belongs to this file
    logged: int = 0  # the committed bytes of that log

    @classmethod
    def of(cls, path: Path) -> "Seal | None":
        """None for a file of format 1, or one whose writer was killed while it merged the log."""
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _FOOTER.size - 4, 0))
            footer, checksum = file.read(_FOOTER.size), file.read()
        if footer.startswith(_MAGIC) and checksum == _checksum(footer):
            return cls(*_FOOTER.unpack(footer)[1:])
        return None

    def pointing(self, path: Path, token: bytes, logged: int) -> "Seal":
        """Store how much of which log is committed."""
        seal = replace(self, token=token, logged=logged)
        with path.open("r+b") as file:
            file.seek(-_FOOTER.size - 4, os.SEEK_END)
            seal._write_footer(file)
        return seal

    def damaged_blocks(self, path: Path) -> list[int]:
        """The blocks that do not match their checksums."""

        def damaged(first: int, stop: int) -> list[int]:
            with path.open("rb") as file:
                blocks = zip(range(first, stop), self._blocks(file, first), strict=False)
                return [i for i, block in blocks if zlib.crc32(block.data) != expected[i]]

        with path.open("rb") as file:
            expected = self._checksums(file)
        return [i for part in map_blocks(damaged, len(expected), (1 << 26) // self.block + 1) for i in part]

    def repair(self, path: Path, damaged: list[int]) -> list[int]:
        """Rebuild these blocks in place from the parity. Returns those that cannot be rebuilt."""
        with path.open("r+b") as file:
            expected, (parity, _) = self._checksums(file), self._digest(file)
            file.seek(self.size)
            parity ^= np.fromfile(file, np.uint8, parity.size).reshape(parity.shape)
            lost = []
            for i in damaged:
                error = parity[i % self.groups]
                block = next(self._blocks(file, i)) ^ error
                if zlib.crc32(block.data) == expected[i]:
                    file.seek(i * self.block)
                    file.write(block[: self.size - i * self.block])
                elif error.any():  # else the block is sound, and its checksum is what was damaged
                    lost.append(i)
        return lost

    def _blocks(self, file: BinaryIO, first: int = 0) -> Iterator[np.ndarray]:
        """Each block in turn, in one buffer, with zeros for the bytes that do not count."""
        block = np.empty(self.block, np.uint8)
        file.seek(first * self.block)
        for start in range(first * self.block, self.size, self.block):
            block[file.readinto(block[: self.size - start]) :] = 0  # type: ignore[attr-defined]
            if not start:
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
        file.seek(self.size + self.groups * self.block)
        return np.frombuffer(file.read(4 * count).ljust(4 * count), "<u4").tolist()

    def _write_footer(self, file: BinaryIO) -> None:
        footer = _FOOTER.pack(_MAGIC, *astuple(self))
        file.write(footer + _checksum(footer))
        sync(file)


def apply(path: Path, token: bytes = bytes(16)) -> Seal:
    """Seal a file that has no seal."""
    size = path.stat().st_size
    block = PAGE * -(-size // (PAGE * MAX_BLOCKS))
    with path.open("r+b") as file:
        seal = Seal(size, block, min(size // block // 16 + 1, MAX_GROUPS), file.read(HEADER), token)
        parity, checksums = seal._digest(file)
        file.seek(size)
        file.write(parity.tobytes() + checksums.tobytes())
        file.write(bytes(-(file.tell() + _FOOTER.size + 4) % PAGE))  # no footer spans two sectors
        sync(file)
        seal._write_footer(file)
    return seal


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
