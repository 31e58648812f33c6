"""A state on disk: whole commits, and the way back and forth through them.

A commit is a patch in the log, or a new file renamed over the old. Each gets a revision of its own.
"""

import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.errors import DatabaseError
from ..schema import CHAINED, FORMAT, Patch, Table, encode_meta, schema_in
from ..state import State
from . import cypher, loading, snapshot, writing
from .engine import Engine
from .files import damage, log, seal
from .files.access import link_or_copy
from .files.file import DatabaseFile
from .history import History, write_private
from .patch import difference, inverse
from .snapshot import Snapshot


class Store:
    def __init__(self, path: Path, read_only: bool) -> None:
        self.file = DatabaseFile(path, read_only, partial(writing.write, State(), ""))
        self.path, self._read_only = self.file.path, read_only
        self._known: tuple[str, int] | None = None  # the revision and its format, unless a write has failed
        self._written = False
        try:
            self._current()
        except BaseException:
            self.file.close()
            raise

    def load(self) -> State:
        if self.file.parts:
            return self._snapshot().state(self.file.commits())
        return loading.load(self.file.reader().meta(), self._read, self._scan)

    def close(self, state: State | None, discard: bool) -> None:
        """Close the file. A chain that has grown long is written anew, if its last state is known."""
        try:
            if self._written and state is not None and self.file.parts and not discard:
                with suppress(DatabaseError, OSError):  # the commits are safe as they are
                    self.file.merge()
                    if writing.is_long(self.file.parts[2:]):
                        self.file.replace(partial(writing.write, state, self.revision), None, lambda: None)
        finally:
            self.file.close(discard)

    def query(self, statement: str, parameters: dict[str, Any] | None) -> pl.DataFrame:
        statement = cypher.checked(statement)
        values = cypher.values(statement, parameters)
        return cypher.frame(*self.engine().ask(statement, values))

    def engine(self) -> Engine:
        """LadybugDB, on pages that hold every edge and every commit."""
        if self.file.parts:
            meta = self.file.reader().meta()
            if meta["revision"] != self.revision or meta["unloaded"]:
                change = partial(
                    writing.catch_up, self._snapshot(), self.file.commits(), self.revision, self.path
                )
                try:
                    self.file.repaged(change, shared=self._read_only)
                except OSError as error:
                    raise DatabaseError(f"cannot prepare {self.path} for Cypher: {error}") from error
        return self.file.reader()

    @property
    def revision(self) -> str:
        return self._current()[0]

    def history(self) -> History:
        return History.read(Path(f"{self.path}.undo"), self.revision)

    def info(self, state: State) -> dict[str, Any]:
        facts, run, history = state.facts, state.run, self.history()
        counting = "MATCH ()-[:NEAR]->() RETURN count(*)"
        return {
            "path": str(self.path),
            "format": self._current()[1],
            "bytes": self.path.stat().st_size,
            "kind": facts.kind,
            "dimensions": facts.dim,
            "model": facts.model,
            "text_column": facts.text_column,
            "items": len(state),
            "clusters": int(np.count_nonzero(np.bincount(state.labels))),
            "level": (facts.levels or {}).get("chosen"),
            "named": len(state.names),
            "edges": int(state.near.degrees.sum())
            if self.file.parts
            else self.engine().ask(counting)[1][0][0],
            "corrections": state.corrections["number"].n_unique(),
            "runs": len(state.runs),
            "method": run.method,
            "parameters": dict(run.parameters),
            "settings": run.settings | ({"metric": facts.near["space"]["metric"]} if facts.dim else {}),
            "columns": dict(facts.item_columns),
            "can_undo": history.next(back=True) is not None,
            "can_redo": history.next(back=False) is not None,
        }

    def commit(self, old: State, new: State, command: str, summary: str, rewrite: bool = False) -> None:
        """Store `new`. `rewrite` says that stored vectors or columns have changed, which no patch covers."""
        if not old.facts.next_seq:  # undo stops short of the first items
            return self.rewrite(new)
        patch = None if rewrite or self._current()[1] < FORMAT else difference(old, new)
        if patch == {}:
            return
        if not self.file.parts and writing.is_large(new):
            patch = None
        revision, size = uuid.uuid4().hex, self.path.stat().st_size
        with self._writing() as (history, previous):
            saved = history.new_file("database" if patch is None else "patch")

            def record() -> None:
                history.after(command, summary, saved, size).write(revision)

            if patch is None:
                self.file.replace(partial(writing.write, new, revision), saved, record)
            else:
                write_private(saved, log.encode(patch))
                record()
                self.file.append(_stamped(patch, previous, revision))
            self._reached(revision)

    def rewrite(self, state: State) -> None:
        """Replace the file by one that holds this state, with no history and no trace of an earlier one."""
        revision = uuid.uuid4().hex
        with self._writing():
            self.file.replace(partial(writing.write, state, revision), None, lambda: None)
            self._reached(revision)

    def travel(self, state: State, back: bool, dry_run: bool) -> State:
        """Undo the command that led to this state, or redo the next one. Returns the state after that."""
        history, verb = self.history(), "undo" if back else "redo"
        if (entry := history.next(back)) is None:
            raise DatabaseError(f"{self.path} has nothing to {verb}")
        saved = history.folder / entry.file
        if saved.suffix == ".patch":
            return self._replay(state, saved, back, dry_run)
        if dry_run:
            with tempfile.TemporaryDirectory() as folder:
                self._fetch(saved, copy := Path(folder, "db"))
                with closing((store := Store(copy, read_only=True)).file):
                    return store.load()
        with self._writing():
            here, revision = history.new_file("database"), []
            self.file.replace(
                lambda draft: revision.append(self._fetch(saved, draft)),
                here,
                lambda: history.moved(back, here).write(*revision),
            )
        return self.load()

    def _replay(self, state: State, saved: Path, back: bool, dry_run: bool) -> State:
        with _from_history(saved):
            ((patch, _),) = log.decode(saved.read_bytes())
        patch, revision = inverse(patch) if back else patch, uuid.uuid4().hex
        new = loading.patched(state, patch, self.load)
        if not dry_run:
            with self._writing() as (history, previous):
                history.moved(back).write(revision)
                self.file.append(_stamped(patch, previous, revision))
                self._reached(revision)
        return new

    def _fetch(self, saved: Path, target: Path) -> str:
        """Put the database on the far side of a command at `target`, and return its revision."""
        with _from_history(saved):
            if saved.is_dir():  # a patch of format 1, which applies to the file as it is now
                patch = log.from_parts(
                    [part.name for part in saved.iterdir()], lambda p: (saved / p).read_bytes()
                )
                shutil.copyfile(self.path, target)
                seal.remove(target)
            else:
                damage.verified(saved)
                link_or_copy(saved, target)
        if saved.is_dir():
            with closing(Engine(target, self.path, room=self.path.stat().st_size)) as engine:
                patch = inverse(patch)
                if "NEAR" in patch:  # format 1 left displaced arcs in large files, so some are there already
                    patch["NEAR"] = pl.concat(patch["NEAR"]).unique(["from", "to"]), patch["NEAR"][1]
                engine.apply(schema_in(engine.meta()), patch)
                engine.checkpoint()
        if len(parts := seal.chain(target)) > 1:
            return snapshot.revision(target, parts)
        with closing(Engine(target, saved)) as engine:
            return engine.meta()["revision"]

    @contextmanager
    def _writing(self) -> Iterator[tuple[History, str]]:
        """Yields the history and the revision. Only the history of the revision that is reached stays."""
        history, revision = self.history(), self.revision
        history.prune(revision)  # a killed writer may have left a second name of the live file
        self._known, self._written = None, True
        try:
            _drop_cache(Path(f"{self.path}.graphclust-cache"))
            yield history, revision
        except OSError as error:
            raise DatabaseError(f"cannot write {self.path}: {error}") from error
        finally:
            with suppress(DatabaseError, OSError):
                self.history().prune(self.revision)

    def _current(self) -> tuple[str, int]:
        if self._known is None and self.file.parts:
            self.file.merge()
            self._known = snapshot.revision(self.path, self.file.parts), CHAINED
        elif self._known is None:
            if (meta := self.file.reader().meta())["format"] == CHAINED:
                raise damage.cut_off(self.path)
            self._known = meta["revision"], meta["format"]
        return self._known

    def _reached(self, revision: str) -> None:
        self._known = revision, CHAINED if self.file.parts else FORMAT

    def _snapshot(self) -> Snapshot:
        return Snapshot(self.path, self.file.parts[1])

    def _read(self, table: Table, names: Sequence[str]) -> pl.DataFrame:
        return self.file.reader().read(table, names)

    def _scan(self, *arguments: Any) -> list[Any]:
        return self.file.reader().scan(*arguments)


def _drop_cache(folder: Path) -> None:
    """Release 0.2.0 kept a copy of the vectors there, which must not outlive a removed one."""
    with suppress(FileNotFoundError, NotADirectoryError):
        for file in folder.iterdir():
            if file.suffix in (".json", ".array"):
                file.unlink()
        with suppress(OSError):
            folder.rmdir()


def _stamped(patch: Patch, previous: str, revision: str) -> Patch:
    gone, come = patch.get("Meta", (encode_meta({}).cast(pl.String),) * 2)
    stamps = encode_meta({"revision": previous}), encode_meta({"revision": revision})
    return patch | {"Meta": (gone.vstack(stamps[0]), come.vstack(stamps[1]))}


@contextmanager
def _from_history(saved: Path) -> Iterator[None]:
    try:
        yield
    except (DatabaseError, OSError, ValueError, pl.exceptions.PolarsError) as error:
        raise DatabaseError(f"the history's file {saved} is damaged or gone; nothing was changed") from error
