"""The database file: opening it safely, committing to its log, merging the log, and replacing it whole.

LadybugDB creates and deletes `NAME.tmp`, `NAME.shadow` and other files beside the one it writes, whoever
made them, and for everyone to read. So it writes only through a hard link in a private work folder.

A large file is a chain of sealed parts, of which none ever changes: there the log becomes one more part.
"""

import os
import shutil
import sys
import tempfile
import time
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...._utils.signature import is_database
from ....core.errors import DatabaseError
from ...schema import Patch, revision_in, schema_in
from ..engine import Engine, LockConflict, side_files
from . import damage, log, seal
from .access import check_path, check_room, copy_access, copy_range, link_or_copy, sync_folder
from .damage import DamageError
from .lock import Lock, creating
from .seal import Seal

LOG_LIMIT = 1 << 26  # bytes of log that a long-lived writer lets pile up
FRESH = 60  # seconds for which a check of the file's bytes is trusted
_open_files: "weakref.WeakSet[DatabaseFile]" = weakref.WeakSet()


class DatabaseFile:
    """A locked and checked file. `create` writes a missing one at the path that it is given."""

    def __init__(self, path: Path, read_only: bool, create: Callable[[Path], None]) -> None:
        check_path(path, read_only)
        self.path = path.resolve()
        self.created, self.forked = False, False
        self._copy: Path | None = None  # see `repaged`
        self._log, self._work = Path(f"{self.path}.wal"), Path(f"{self.path}.graphclust-work")
        self._link, self._draft = self._work / "link", self._work / "draft"
        self._engine = Engine(self.path)
        self.parts: list[Seal] = []  # of a chain
        self._lock = self._locked(read_only, create)
        _open_files.add(self)
        try:
            self._drop_torn_part(read_only)
            self._verify()
            if self._needs_recovery():
                self._recover(read_only)
        except BaseException:
            self.close(discard=self.created, merge=False)
            raise

    def reader(self) -> Engine:
        """The engine, on a file whose pages hold every commit unless it is a chain."""
        if not self.parts:
            self.merge()
        return self._engine

    def commits(self) -> list[Patch]:
        """Those of a chain, since its snapshot."""
        records = b"".join(part.read(self.path) for part in self.parts[2:])
        return [patch for patch, _ in log.decode(records)] + self._committed()

    def repaged(self, change: Callable[[Path], None], shared: bool) -> None:
        """Let `change` write a copy of a chain's pages, which then takes their place.

        While others read the file, or if it cannot be written, `reader` has the copy until `close`.
        """
        self.merge()
        self._drop_copy()
        writable, (pages, *rest) = self._writable(), self.parts
        if writable:
            self._work.mkdir(0o700, exist_ok=True)
        self._copy = Path(tempfile.mkdtemp(prefix="copy-", dir=self._work if writable else None), "db")
        try:
            check_room(self._copy, self.path.stat().st_size // 2)
            self._verify_again()
            copy_range(self.path, self._copy, 0, pages.size)
            change(self._copy)
            if not (writable and (not shared or self._lock.try_alone())):
                self._engine.close()
                self._engine = Engine(self._copy, self.path)
                return
            try:
                seal.apply(self._copy, chained=True)
                copy_range(self.path, self._copy, pages.end, rest[-1].end)
                self._install(self._copy)
            finally:
                self._lock.change(shared)
        except BaseException:
            self._drop_copy()
            raise
        self._drop_copy()

    def append(self, patch: Patch) -> None:
        """Commit a patch: write it to the log, and then its end to the seal."""
        record = log.encode(patch)
        check_room(self.path, len(record))
        now = self._seal or seal.apply(self.path)
        if not self._logged():
            self._drop_log()
            if os.path.lexists(self._log):
                raise DatabaseError(f"{self._log} is not graphclust's, but it needs that name; move it away")
            now = now.pointing(self.path, uuid.uuid4().bytes, 0)
            self._log.touch(0o600, exist_ok=False)
            record = log.SIGNATURE + now.token + record
            sync_folder(self.path.parent)
        copy_access(self.path, self._log)
        with self._log.open("r+b") as file:
            file.seek(now.logged)
            file.write(record)
            seal.sync(file)
        now.pointing(self.path, now.token, now.logged + len(record))
        if now.logged + len(record) > LOG_LIMIT:
            self._merge_if_possible()

    def merge(self) -> None:
        """Move the log's commits into the file. If this is interrupted, the next opening finishes it."""
        if not (self._logged() or self._interrupted()):
            return
        if self.parts:
            return self._chain_log()
        self._engine.close()
        self._verify_again()
        patches = self._committed()
        check_room(self.path, self._logged())
        with self._work_folder():
            try:
                os.link(self.path, self._link)
            except OSError:  # a file system without hard links
                shutil.copyfile(self.path, self._link)
            try:
                self._apply(patches)
            except LockConflict:  # on macOS and NFS, LadybugDB's lock and ours exclude each other
                self._link.unlink()
                shutil.copyfile(self.path, self._link)
                self._apply(patches)
            seal.apply(self._link, log.token(self._log) or bytes(16))
            if not self._link.samefile(self.path):
                self._install(self._link)
        self._drop_log()

    def replace(self, write: Callable[[Path], None], keep: Path | None, before: Callable[[], None]) -> None:
        """Commit a whole new file, which `write` makes. The old one stays as `keep`, if that is given."""
        self.merge()
        self._drop_log()
        with self._work_folder():
            write(self._draft)
            if Seal.of(self._draft) is None:
                seal.apply(self._draft)
            if keep is not None:
                link_or_copy(self.path, keep)
            before()
            self._install(self._draft)

    def close(self, discard: bool = False, merge: bool = True) -> None:
        """Merge the log and unlock; or, to `discard` a file that was created in vain, delete it."""
        if self.forked:
            return
        try:
            if merge and not discard:
                self._merge_if_possible()
            self._engine.close()
            self._drop_copy()
            if discard:
                self.path.unlink(missing_ok=True)
        finally:
            self._lock.release()

    def leave_to_parent(self) -> None:
        """In a forked child: closing would wait for threads that it lacks, and write the parent's file."""
        self.forked = True
        self._engine.leak()
        self._lock.drop()

    @property
    def _seal(self) -> Seal | None:
        """None also if another program has written the file since it was sealed."""
        found = Seal.of(self.path)
        return (
            found if found is not None and (found.chained or found.header == seal.header(self.path)) else None
        )

    def _locked(self, read_only: bool, create: Callable[[Path], None]) -> Lock:
        if not self.path.exists():
            with creating(self.path.parent):
                if not self.path.exists():
                    with self._work_folder():
                        create(self._draft)
                        seal.apply(self._draft)
                        os.replace(self._draft, self.path)
                    self.created = True
                    return Lock(self.path, shared=False)
        if not (read_only or os.access(self.path, os.W_OK)):
            raise DatabaseError(
                f"{self.path} cannot be written; open it read-only, or change its permissions"
            )
        return Lock(self.path, shared=read_only)

    def _verify(self) -> None:
        self._note(damage.verified(self.path))

    def _verify_again(self) -> None:
        """Before a new seal is made, which would hide new damage."""
        if time.monotonic() - self._checked > FRESH:
            self._verify()

    def _note(self, parts: list[Seal]) -> None:
        self.parts, self._checked = parts if len(parts) > 1 else [], time.monotonic()

    def _chain_log(self) -> None:
        """Until the new part's footer is written, the log still counts: see `_drop_torn_part`."""
        self._committed()
        records, last = self._log.read_bytes()[log.START :], self.parts[-1]
        check_room(self.path, len(records))
        try:
            self.parts.append(seal.append(self.path, [records], log.token(self._log) or bytes(16)))
        except BaseException:
            os.truncate(self.path, last.end)
            raise
        self._drop_log()

    def _drop_torn_part(self, read_only: bool) -> None:
        """Cut off what a killed writer had added of a part, all of which its log still holds."""
        if Seal.of(self.path) is not None or (token := log.token(self._log)) is None:
            return
        last = seal.last_before(self.path, self.path.stat().st_size, 2 * self._log.stat().st_size + (1 << 16))
        if last is not None and last.token == token and last.logged:
            with self._alone(read_only):
                os.truncate(self.path, last.end)

    def _writable(self) -> bool:
        return os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)

    @contextmanager
    def _alone(self, read_only: bool) -> Iterator[None]:
        if not self._writable():
            raise DamageError(self.path, f"{self.path} has a log to merge, but cannot be written")
        self._lock.change(shared=False)
        yield
        self._lock.change(shared=read_only)

    def _drop_copy(self) -> None:
        if self._copy is not None:
            self._engine.close()
            shutil.rmtree(self._copy.parent, ignore_errors=True)
            self._copy, self._engine = None, Engine(self.path)
            with suppress(OSError):
                self._work.rmdir()

    def _logged(self) -> int:
        """The committed bytes of the log. Without a seal a merge was under way, and all of it counts."""
        now = self._seal
        if now is None:
            return 0 if log.token(self._log) is None else self._log.stat().st_size
        return now.logged if self._log.exists() else 0

    def _interrupted(self) -> bool:
        return self._seal is None and any(file.exists() for file in side_files(self._link))

    def _needs_recovery(self) -> bool:
        now, token = self._seal, log.token(self._log)
        if now is not None and token not in (None, now.token):
            raise self._stale()
        if now is not None and now.logged and not self._log.exists():
            warnings.warn(
                f"{self.path} lacks its last commands: it was copied while open, or {self._log} was deleted",
                stacklevel=1,
            )
        return bool(self._logged() or self._interrupted() or self._format1_logs())

    def _recover(self, read_only: bool) -> None:
        """Finish the work of a writer that was killed."""
        with self._alone(read_only):
            moved = self._format1_logs()
            try:
                for old, new in moved.items():
                    self._work.mkdir(0o700, exist_ok=True)
                    os.replace(old, new)
                self.merge()
            except DatabaseError:
                for old, new in moved.items():
                    with suppress(FileNotFoundError):
                        os.replace(new, old)
                raise

    def _format1_logs(self) -> dict[Path, Path]:
        """LadybugDB's own logs, which format 1 kept beside the file, and their places in the work folder."""
        if self._seal is not None:
            return {}
        own_id, found = seal.header(self.path)[28:44], {}
        for old, new in zip(side_files(self.path), side_files(self._link), strict=True):
            if old.is_file() and not is_database(old) and own_id in seal.header(old):
                found[old] = new
        return found

    def _committed(self) -> list[Patch]:
        if not (logged := self._logged()):
            return []
        patches, whole = log.read(self._log, logged)
        if log.token(self._log) is None:
            raise DamageError(self.path, f"{self._log} is damaged at its start")
        if not whole:
            cause = (
                f"{self._log} is damaged or cut off: commands after its first {len(patches)} cannot be read"
            )
            raise DamageError(self.path, cause)
        os.truncate(self._log, logged)
        return patches

    def _apply(self, patches: list[Patch]) -> None:
        size = sum(
            int(rows.estimated_size()) for patch in patches for both in patch.values() for rows in both
        )
        if self._seal is not None:
            with closing(Engine(self._link, self.path)) as reader:
                self._unmerged(patches, reader.meta())
        seal.remove(self._link)  # first, since LadybugDB writes on closing even if nothing has changed
        with closing(Engine(self._link, self.path, room=size)) as engine:
            meta = engine.meta()
            for patch in self._unmerged(patches, meta):
                engine.apply(schema_in(meta), patch)
            engine.checkpoint()

    def _unmerged(self, patches: list[Patch], meta: dict) -> list[Patch]:
        """Those that follow the file's revision. A log that does not pass through it is refused."""
        starts = [revision_in(patch["Meta"][0]) for patch in patches]
        revisions = [*starts, *(revision_in(patch["Meta"][1]) for patch in patches[-1:])]
        if patches and meta["revision"] not in revisions:
            raise self._stale()
        return patches[revisions.index(meta["revision"]) if patches else 0 :]

    def _merge_if_possible(self) -> None:
        try:
            self.merge()
        except (DatabaseError, OSError) as error:
            warnings.warn(f"{error}; your changes are safe in {self._log}, so keep it", stacklevel=1)

    def _install(self, new: Path) -> None:
        self._engine.close()
        copy_access(self.path, new)
        try:
            self._lock.replace(new)
        finally:
            self._note(seal.chain(self.path))
        sync_folder(self.path.parent)

    def _drop_log(self) -> None:
        """Delete a log of ours that holds no commit, as a kill at the wrong moment may leave."""
        now = self._seal
        if now is not None and self._log.is_file():
            begun = any(now.token) and not self._log.stat().st_size
            if begun or log.token(self._log) == now.token:
                self._log.unlink()

    @contextmanager
    def _work_folder(self) -> Iterator[None]:
        self._work.mkdir(0o700, exist_ok=True)
        self._clear_work()
        try:
            yield
        finally:
            self._clear_work()
            with suppress(OSError):
                self._work.rmdir()

    def _clear_work(self) -> None:
        """While the file has no seal, LadybugDB needs the logs beside the link to recover it."""
        unsealed = self.path.exists() and self._seal is None
        for file in [*self._work.glob("draft*"), *self._work.glob("link" if unsealed else "link*")]:
            file.unlink()
        for folder in self._work.glob("copy-*"):  # of a reader that was killed
            shutil.rmtree(folder)

    def _stale(self) -> DatabaseError:
        return DatabaseError(
            f"{self._log} is the log of another version of {self.path.name}, as after restoring a backup. "
            "Nothing was changed. To use the file as it is, move the log away"
        )


def _after_fork() -> None:
    for file in _open_files:
        file.leave_to_parent()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
