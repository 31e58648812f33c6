"""Checking a file before LadybugDB reads it, and saying what is wrong with it."""

import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from ....core.errors import DatabaseError
from ..engine import Engine, check_version
from . import seal
from .seal import PAGE, Seal

_PARTS = {  # by table, in the user's words
    "Cluster": "the clusters and their names",
    "IN_CLUSTER": "the items' clusters",
    "EDGE": "your edges",
    "SAME": "your corrections",
    "DIFFERENT": "your corrections",
    "NEAR": "the neighbour graph",
    "LINKED": "the method's graph",
    "Branch": "the hierarchy",
    "PART_OF": "the hierarchy",
    "Run": "the record of runs",
    "Meta": "the settings",
}
_ITEM_PARTS = {"vector": "the items' vectors", "id": "the items' ids", "anchor": "the names"}


class DamageError(DatabaseError):
    """A database that does not open as it is, but of which `dump` may save all or a part."""

    def __init__(self, path: Path, cause: str) -> None:
        self.cause = cause
        super().__init__(
            f"{cause}. Nothing was changed. Use a backup, or save what is intact with "
            f"`graphclust dump {path} FOLDER`, from which `restore` makes a new database"
        )


def verified(path: Path) -> list[Seal]:
    """The seals of a sound file's parts; none if it has none to go by."""
    parts, header = inspect(path), seal.header(path)
    pages = parts[0][1] if parts and not parts[0][0].start else []
    if not parts or pages:
        check_version(path, int.from_bytes(header[4:12], "little"), exact=bool(pages))
    if parts and parts[0][0].start:
        raise DamageError(path, f"{path} is damaged before byte {parts[0][0].start:,}")
    for found, damaged in parts:
        if damaged:
            raise DamageError(path, f"{path} is damaged {_where(path, found, damaged)}")
    if header[44] == 2 and int.from_bytes(header[45:], "little") * PAGE > path.stat().st_size:
        raise DatabaseError(f"{path} is damaged, or not a graphclust database: its end is cut off")
    if len(parts) == 1 and parts[0][0].chained:
        raise cut_off(path)
    return [found for found, _ in parts]


def inspect(path: Path) -> list[tuple[Seal, list[int]]]:
    """The seal of each part, and its damaged blocks. Writing with LadybugDB itself voids a lone seal."""
    parts = [(found, found.damaged_blocks(path)) for found in seal.chain(path)]
    lone = len(parts) == 1 and not parts[0][0].chained
    return [] if lone and len(parts[0][1]) > 1 and _rewritten(parts[0][0], seal.header(path)) else parts


def cut_off(path: Path) -> DamageError:
    return DamageError(path, f"{path} is damaged: its end is cut off")


def _rewritten(found: Seal, header: bytes) -> bool:
    return header[:4] == found.header[:4] and header[28:44] == found.header[28:44] and header != found.header


def _where(path: Path, found: Seal, damaged: list[int]) -> str:
    start, stop = damaged[0] * found.block, min((damaged[-1] + 1) * found.block, found.size)
    place = f"between bytes {found.start + start:,} and {found.start + stop:,}"
    with suppress(OSError, DatabaseError), tempfile.TemporaryDirectory(prefix="graphclust-") as folder:
        copy = Path(shutil.copyfile(path, Path(folder, "db")))
        if found.repair(copy, damaged):
            foreign = not found.start and _rewritten(found, seal.header(path))
            return f"{place}, " + ("as by another program" if foreign else "too widely to be repaired")
        if found.start:
            return f"{place}, in its snapshot or its latest commands; a dump repairs all of it"
        pages = found.block // PAGE
        with closing(Engine(copy)) as engine:
            hit = engine.columns_in([range(i * pages, (i + 1) * pages) for i in damaged])
        parts = {_PARTS.get(table) or _ITEM_PARTS.get(name, f"the column {name}") for table, name in hit}
        return f"{place}, in {', '.join(sorted(parts)) or 'its own bookkeeping'}; a dump repairs all of it"
    return place
