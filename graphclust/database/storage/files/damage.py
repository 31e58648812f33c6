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


def verified(path: Path) -> Seal | None:
    """The seal of a sound file, or None if it has none to go by."""
    found, damaged = inspect(path)
    header = seal.header(path)
    if found is None or damaged:
        check_version(path, int.from_bytes(header[4:12], "little"), exact=bool(damaged))
    if found is not None and damaged:
        raise DamageError(path, f"{path} is damaged {_where(path, found, damaged)}")
    if header[44] == 2 and int.from_bytes(header[45:], "little") * PAGE > path.stat().st_size:
        raise DatabaseError(f"{path} is damaged, or not a graphclust database: its end is cut off")
    return found


def inspect(path: Path) -> tuple[Seal | None, list[int]]:
    """The file's seal and its damaged blocks. Writing with LadybugDB itself voids the seal."""
    found = Seal.of(path)
    if found is None:
        return None, []
    damaged, header = found.damaged_blocks(path), seal.header(path)
    same_file = header[:4] == found.header[:4] and header[28:44] == found.header[28:44]
    if len(damaged) > 1 and same_file and header != found.header:
        return None, []
    return found, damaged


def _where(path: Path, found: Seal, damaged: list[int]) -> str:
    start, stop = damaged[0] * found.block, min((damaged[-1] + 1) * found.block, found.size)
    place = f"between bytes {start:,} and {stop:,}"
    with suppress(OSError, DatabaseError), tempfile.TemporaryDirectory(prefix="graphclust-") as folder:
        copy = Path(shutil.copyfile(path, Path(folder, "db")))
        if found.repair(copy, damaged):
            return f"{place}, too widely to be repaired"
        pages = found.block // PAGE
        with closing(Engine(copy)) as engine:
            hit = engine.columns_in([range(i * pages, (i + 1) * pages) for i in damaged])
        parts = {_PARTS.get(table) or _ITEM_PARTS.get(name, f"the column {name}") for table, name in hit}
        return f"{place}, in {', '.join(sorted(parts)) or 'its own bookkeeping'}; a dump repairs all of it"
    return place
