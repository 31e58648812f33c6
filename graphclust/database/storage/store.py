"""A state on disk: whole commits, and the way back and forth through them.

A commit is a patch in the log, or a new file renamed over the old. Each gets a revision of its own.
"""

import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import polars as pl

from ...core.errors import DatabaseError
from ..runs import Run
from ..schema import FORMAT, RUN, Patch, Table, encode_meta, schema_in
from ..state import Deferred, Geometry, State
from . import cypher, loading, tables
from .cache import Cache
from .engine import Engine
from .files import damage, log, seal
from .files.file import DatabaseFile, check_room, link_or_copy
from .history import History, write_private
from .patch import difference, inverse


class Store:
    def __init__(self, path: Path, read_only: bool) -> None:
        self.file = DatabaseFile(path, read_only, partial(_write, State(), ""))
        self.path, self._cache = self.file.path, Cache(self.file.path)
        self._cached: tuple[str, Deferred[Geometry]] | None = None  # what the cache holds, and its revision
        self._known: tuple[str, int] | None = None  # the revision and its format, unless a write has failed
        try:
            self._current()
        except BaseException:
            self.file.close()
            raise

    def load(self) -> State:
        stored = loading.load(self.file.reader().meta(), self._read, self._scan)
        revision, cache = self.revision, self._cache

        def read() -> Geometry:
            if cache.holds(revision) and (cached := cache.read(revision, stored.facts)) is not None:
                return cached
            self._cached = None
            return stored.geometry.value

        state = replace(stored, geometry=Deferred(read))
        self._cached = (revision, state.geometry) if cache.holds(revision) else None
        return state

    def close(self, state: State | None, discard: bool) -> None:
        """Close the file, and bring the cache up to its last state, if that is known."""
        try:
            if state is not None and not discard:
                if self._cached is not None and self._cached[1] is state.geometry:
                    self._cache.rename(self._cached[0], self.revision)
                elif state.geometry.is_read:
                    self._cache.write(self.revision, state.geometry.value)
        finally:
            self._cached = None
            self.file.close(discard)

    def query(self, statement: str, parameters: dict[str, Any] | None) -> pl.DataFrame:
        statement = cypher.checked(statement)
        return cypher.frame(*self.file.reader().ask(statement, cypher.values(statement, parameters)))

    @property
    def revision(self) -> str:
        return self._current()[0]

    def history(self) -> History:
        return History.read(Path(f"{self.path}.undo"), self.revision)

    def info(self) -> dict[str, Any]:
        def count(pattern: str) -> int:
            return engine.ask(f"MATCH {pattern}")[1][0][0]

        engine, history = self.file.reader(), self.history()
        meta = engine.meta()
        runs = engine.read(schema_in(meta)["Run"], list(RUN)).sort("id")
        run = loading.run_of(runs.row(-1, named=True)) if len(runs) else Run()
        return {
            "path": str(self.path),
            "format": meta["format"],
            "bytes": self.path.stat().st_size,
            "kind": meta["kind"],
            "dimensions": meta["dim"],
            "model": meta.get("model"),
            "text_column": meta.get("text_column"),
            "items": count("(:Item) RETURN count(*)"),
            "clusters": count("(:Cluster) RETURN count(*)"),
            "level": (meta.get("levels") or {}).get("chosen"),
            "named": count("(c:Cluster) RETURN count(c.name)"),
            "edges": count("()-[:NEAR]->() RETURN count(*)"),
            "corrections": count("()-[e:SAME|DIFFERENT]->() RETURN count(DISTINCT e.number)"),
            "runs": len(runs),
            "method": run.method,
            "parameters": run.parameters,
            "settings": run.settings | ({"metric": meta["near"]["space"]["metric"]} if meta["dim"] else {}),
            "columns": meta["item_columns"],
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
        revision, size = uuid.uuid4().hex, self.path.stat().st_size
        with self._writing() as (history, previous):
            saved = history.new_file("database" if patch is None else "patch")

            def record() -> None:
                history.after(command, summary, saved, size).write(revision)

            if patch is None:
                self.file.replace(partial(_write, new, revision), saved, record)
            else:
                write_private(saved, log.encode(patch))
                record()
                self.file.append(_stamped(patch, previous, revision))
            self._known = revision, FORMAT

    def rewrite(self, state: State) -> None:
        """Replace the file by one that holds this state, with no history and no trace of an earlier one."""
        revision = uuid.uuid4().hex
        with self._writing():
            self.file.replace(partial(_write, state, revision), None, self._cache.clear)
            self._cached = None
            self._known = revision, FORMAT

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
                with closing(Engine(copy)) as engine:
                    return loading.load(engine.meta(), engine.read)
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
        new = loading.patched(state, patch, self._read, self._scan)
        if not dry_run:
            with self._writing() as (history, previous):
                history.moved(back).write(revision)
                self.file.append(_stamped(patch, previous, revision))
                self._known = revision, FORMAT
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
        with closing(Engine(target, saved)) as engine:
            return engine.meta()["revision"]

    @contextmanager
    def _writing(self) -> Iterator[tuple[History, str]]:
        """Yields the history and the revision. Only the history of the revision that is reached stays."""
        history, revision = self.history(), self.revision
        history.prune(revision)  # a killed writer may have left a second name of the live file
        self._known = None
        try:
            yield history, revision
        except OSError as error:
            raise DatabaseError(f"cannot write {self.path}: {error}") from error
        finally:
            with suppress(DatabaseError, OSError):
                self.history().prune(self.revision)

    def _current(self) -> tuple[str, int]:
        if self._known is None:
            meta = self.file.reader().meta()
            self._known = meta["revision"], meta["format"]
        return self._known

    def _read(self, table: Table, names: Sequence[str]) -> pl.DataFrame:
        return self.file.reader().read(table, names)

    def _scan(self, *arguments: Any) -> list[Any]:
        return self.file.reader().scan(*arguments)


def _write(state: State, revision: str, path: Path) -> None:
    def stamped(name: str, frame: pl.DataFrame) -> tuple[str, pl.DataFrame]:
        return name, frame.vstack(encode_meta({"revision": revision})) if name == "Meta" else frame

    arcs = state.graph.n_edges + (state.linked.n_edges if state.linked else 0)
    size = int(state.items.estimated_size()) + 40 * arcs + getattr(state.vectors, "nbytes", 0)
    size += 0 if state.edges is None else 2 * int(state.edges.estimated_size())
    check_room(path, size)
    with closing(Engine(path, room=size)) as engine:
        engine.create(tables.schema_of(state), starmap(stamped, tables.all_tables(state)))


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
