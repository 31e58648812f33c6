"""One writer or any number of readers. LadybugDB alone lets a reader in while another process writes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ....core.errors import DatabaseError

if sys.platform != "win32":
    import fcntl


class Lock:
    """A lock on the file itself, and so on all its names. The system releases it if the process dies."""

    def __init__(self, path: Path, shared: bool) -> None:
        self._path, self._descriptor = path, None
        try:
            if sys.platform == "win32":  # an open file cannot be replaced there, so another one is held
                self._descriptor = os.open(f"{path}.graphclust-lock", os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
                return
            while self._descriptor is None:
                self._descriptor = os.open(path, os.O_RDONLY if shared else os.O_RDWR)
                self.change(shared)
                if not os.path.samestat(os.fstat(self._descriptor), path.stat()):  # replaced just now
                    self.release()
        except FileExistsError:
            raise self._in_use() from None
        except BaseException:
            self.drop()
            raise

    def change(self, shared: bool) -> None:
        """Become one of the readers, or the only user."""
        if sys.platform != "win32" and self._descriptor is not None:
            try:
                fcntl.flock(self._descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise self._in_use() from None

    def try_alone(self) -> bool:
        """As a reader, become the only user if there is no other."""
        try:
            self.change(shared=False)
        except DatabaseError:
            self.change(shared=True)  # a refused change has let go of the lock
            return False
        return True

    def replace(self, new: Path) -> None:
        """Rename `new` over the file, which is at no moment unlocked."""
        if sys.platform == "win32":
            return os.replace(new, self._path)
        other = Lock(new, shared=False)
        try:
            os.replace(new, self._path)
        finally:
            if not new.exists():
                self._descriptor, other._descriptor = other._descriptor, self._descriptor
            other.release()

    def release(self) -> None:
        if sys.platform != "win32" and self._descriptor is not None:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        self.drop()

    def drop(self) -> None:
        """Let go without unlocking, as a forked child must: it shares the lock with its parent."""
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def _in_use(self) -> DatabaseError:
        return DatabaseError(
            f"{self._path} is in use: another command or an open Database has locked it; "
            "try again when that has finished"
        )


@contextmanager
def creating(folder: Path) -> Iterator[None]:
    """Wait for anyone else who is creating a database here: a missing file cannot be locked."""
    if sys.platform == "win32":
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS locks no folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
