"""Where a database may be written, and who may read it."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from ...._utils.signature import is_database, is_neo4j
from ....core.errors import DatabaseError
from .damage import DamageError
from .seal import Seal, sync


def check_path(path: Path, must_exist: bool = False) -> None:
    """Refuse a path that holds something else, or at which no database can be made."""
    if is_neo4j(path):  # the message leaves out the address, which may hold a password
        raise DatabaseError("a database is a file; `export DB neo4j://HOST` copies one to Neo4j")
    if must_exist and not path.exists():
        raise DatabaseError(f"there is no database {path}")
    if path.exists() and not is_database(path):
        if path.is_file() and Seal.of(path) is not None:
            raise DamageError(path, f"{path} is damaged at its start")
        raise DatabaseError(f"{path} is not a graphclust database; it is left as it is")
    if not path.parent.is_dir():
        raise DatabaseError(f"cannot create {path}: the folder {path.parent} does not exist")
    if str(path.resolve()).encode(errors="replace").decode() != str(path.resolve()):
        raise DatabaseError(f"LadybugDB needs a path in UTF-8; rename {os.fsencode(path.resolve())!r}")


def check_room(path: Path, size: int) -> None:
    """Refuse to write about `size` bytes without room to spare: LadybugDB aborts if its log does not fit."""
    needed = 3 * size + (1 << 23)
    if shutil.disk_usage(path.parent).free < needed:
        raise DatabaseError(f"cannot write {path}: the disk has less than {needed >> 20} MB free")


def copy_access(source: Path, target: Path) -> None:
    """Let those read `target` who may read `source`, and nobody else."""
    given, now = source.stat(), target.stat()
    mode = given.st_mode & 0o777
    if sys.platform != "win32" and (given.st_uid, given.st_gid) != (now.st_uid, now.st_gid):
        try:
            os.chown(target, given.st_uid if os.geteuid() == 0 else -1, given.st_gid)
        except OSError:
            mode &= ~0o070
    if mode != now.st_mode & 0o777:
        target.chmod(mode)


def link_or_copy(source: Path, target: Path) -> None:
    """Give a file that nobody will change a second name."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def copy_range(source: Path, target: Path, start: int, stop: int) -> None:
    """Add these bytes of one file to another."""
    with source.open("rb") as given, target.open("ab") as file:
        given.seek(start)
        file.writelines(given.read(min(stop - at, 1 << 22)) for at in range(start, stop, 1 << 22))
        sync(file)


def sync_folder(folder: Path) -> None:
    with suppress(OSError):  # not every system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
