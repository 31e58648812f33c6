"""What `undo` and `redo` need, in the private folder `DB.undo/`.

Each command has one file there: its patch, or the whole database on its other side. An index lists them,
and is named after the revision that it belongs to. Writing it before the commit, and deleting the others
after, keeps history and database in step through a crash.
"""

import gzip
import json
import re
import shutil
import uuid
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from ...core.errors import DatabaseError

MAX_COMMANDS = 100
MIN_BUDGET = 2_000_000_000  # bytes
BUDGET_IN_FILES = 4  # ... or so many times the database's size, if that is more
_OURS = re.compile(r"[0-9a-f]{32}(\.(patch|database|index))?")  # format 1 used no suffix


@dataclass(frozen=True)
class Entry:
    """One command."""

    command: str
    summary: str
    time: str
    file: str
    size: int = 0


@dataclass(frozen=True)
class History:
    """The commands in order. The first `done` of them can be undone, and the others redone."""

    folder: Path
    entries: tuple[Entry, ...] = ()
    done: int = 0

    @classmethod
    def read(cls, folder: Path, revision: str) -> "History":
        """The history that led to this revision. One that is gone or unreadable is empty."""
        if _OURS.fullmatch(revision):
            with suppress(OSError, EOFError, ValueError, zlib.error):
                index = json.loads(gzip.decompress((folder / f"{revision}.index").read_bytes()))
                return cls(folder, tuple(Entry(**entry) for entry in index["entries"]), index["done"])
            if (folder / revision).exists():
                return cls(folder, (Entry("", "the last command in format 1", "", revision),), 1)
        return cls(folder)

    def new_file(self, kind: str) -> Path:
        """The path for a `patch` or a `database`."""
        self._make_folder()
        return self.folder / f"{uuid.uuid4().hex}.{kind}"

    def after(self, command: str, summary: str, file: Path, database_size: int) -> "History":
        """The history with one more command, less the undone ones and the oldest past the budget."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entries = [*self.entries[: self.done], Entry(command, summary, now, file.name, file.stat().st_size)]
        budget = max(MIN_BUDGET, BUDGET_IN_FILES * database_size)
        while len(entries) > MAX_COMMANDS or (len(entries) > 1 and sum(e.size for e in entries) > budget):
            del entries[0]
        return replace(self, entries=tuple(entries), done=len(entries))

    def next(self, back: bool) -> Entry | None:
        """The command that an undo, or a redo, would take."""
        place = self.done - back
        return self.entries[place] if 0 <= place < len(self.entries) else None

    def moved(self, back: bool, file: Path | None = None) -> "History":
        """The history after an undo or a redo, which may put another `file` on the command's far side."""
        entries, place = list(self.entries), self.done - back
        if file is not None:
            entries[place] = replace(entries[place], file=file.name, size=file.stat().st_size)
        return replace(self, entries=tuple(entries), done=place if back else place + 1)

    def write(self, revision: str) -> None:
        """Store the index, as that of a revision which is about to be committed."""
        if self.entries:
            index = {"entries": [asdict(entry) for entry in self.entries], "done": self.done}
            write_private(self.folder / f"{revision}.index", gzip.compress(json.dumps(index).encode(), 1))

    def prune(self, revision: str) -> None:
        """Delete each file of ours that this history does not need."""
        if not self.folder.is_dir():
            return
        needed = {f"{revision}.index", *(entry.file for entry in self.entries)} if self.entries else set()
        ours = [path for path in self.folder.iterdir() if _OURS.fullmatch(path.name)]
        for path in ours:
            if path.name not in needed:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if ours and not any(self.folder.iterdir()):
            self.folder.rmdir()

    def _make_folder(self) -> None:
        try:
            self.folder.mkdir(0o700, exist_ok=True)
        except FileExistsError:
            raise DatabaseError(
                f"{self.folder} is a file, but the history needs that name; move it"
            ) from None


def write_private(path: Path, data: bytes) -> None:
    """Write a file that only its owner can read."""
    path.touch(0o600)
    path.write_bytes(data)
