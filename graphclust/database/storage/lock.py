"""One writer or any number of readers. LadybugDB alone lets a reader in while another process writes."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

from ...core.errors import DatabaseError

if sys.platform != "win32":
    import fcntl


class Lock:
    """A lock on a file beside the database. The system releases it if the process dies."""

    def __init__(self, database: Path, shared: bool) -> None:
        self._path = Path(f"{database}.busy")
        self._file: IO[bytes] | None = None
        if sys.platform == "win32" or (shared and not os.access(database.parent, os.W_OK)):
            return  # LadybugDB's own lock is mandatory on Windows, and a read-only folder has no writer
        while self._file is None:
            file = self._path.open("ab")
            if not _take(file, shared):
                file.close()
                raise DatabaseError(
                    f"{database} is in use: another command or an open Database has locked it; "
                    "try again when that has finished"
                )
            if os.fstat(file.fileno()).st_nlink:
                self._file = file
            else:  # its last holder deleted it just now
                file.close()

    def release(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            with file, suppress(OSError):
                if _take(file, shared=False) and os.fstat(file.fileno()).st_nlink:
                    self._path.unlink()


def _take(file: IO[bytes], shared: bool) -> bool:
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
