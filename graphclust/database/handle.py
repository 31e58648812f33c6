"""An open database: its file, the state in memory, and the step from one state to the next."""

import os
import threading
import weakref
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from types import TracebackType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ..core.errors import DatabaseError, InputError
from ..methods import registry
from ..methods.registry import Method
from .changes import Changes
from .operations import levels
from .runs import Run
from .state import State
from .storage.store import Store

Location = str | os.PathLike[str]
H = TypeVar("H", bound="Handle")
P = ParamSpec("P")
T = TypeVar("T")


def exclusive(method: Callable[Concatenate[H, P], T]) -> Callable[Concatenate[H, P], T]:
    """Let threads that share a database take turns."""

    @wraps(method)
    def locked(self: H, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if self._store.file.forked:
            raise DatabaseError(f"{self.path} was opened by the parent process; open it again in this one")
        with self._turn:
            return method(self, *args, **kwargs)

    return locked


class Handle:
    """The part of `Database` that is no command."""

    def __init__(self, path: Location, read_only: bool = False, *, lazy: bool = False) -> None:
        self.path, self.read_only = Path(path), read_only
        self._store, self._turn = Store(self.path, read_only), threading.RLock()
        self._close = weakref.finalize(self, self._store.file.close)  # also if the user forgets
        self._loaded: State | None = None
        self._given: tuple[Run, Method] | None = None  # serves a clusterer that has no entry point
        self._tried = self._wrote = False
        try:
            if self._store.file.created:
                self._loaded = State()
            elif not (read_only or lazy):
                self._state.read_all()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Merge the log into the file, and let others in.

        A file that was created only for a write that failed, or for a dry run, is deleted again.

        Examples
        --------
        >>> import graphclust
        >>> db = graphclust.Database("library.gcdb")
        >>> db.close()
        """
        if self._store.file.forked:
            return
        with self._turn:
            state, self._loaded = self._loaded, None
            if self._close.detach():
                self._store.close(state, discard=self._store.file.created and self._tried and not self._wrote)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._tried |= error is not None
        self.close()

    @exclusive
    def __len__(self) -> int:
        return len(self._state)

    def __repr__(self) -> str:
        return f"Database({str(self.path)!r})"

    @property
    def _open(self) -> Store:
        if not self._close.alive:
            raise DatabaseError(f"{self.path} has been closed")
        return self._store

    @property
    def _state(self) -> State:
        if self._loaded is None:
            self._loaded = self._open.load()
        return self._loaded

    def _filled(self) -> State:
        if not len(self._state):
            raise InputError(f"{self.path} holds no items")
        return self._state

    def _method(self) -> Method:
        run = self._state.run
        if self._given is not None and not run.files and run.method not in registry.installed()[0]:
            given, method = self._given
            if (given.method, given.parameters) == (run.method, run.parameters):
                return method
        return run.create()

    def _begin(self, dry_run: bool) -> State:
        if self.read_only and not dry_run:
            raise DatabaseError(f"{self.path} was opened read-only")
        self._tried = True
        return self._state

    def _commit(
        self,
        command: str,
        old: State,
        new: State,
        dry_run: bool,
        rewrite: bool = False,
        notes: Iterable[str] = (),
    ) -> Changes:
        changes = replace(Changes.between(old, new), dry_run=dry_run, notes=list(notes))
        if not dry_run and new is not old:
            new = levels.with_hierarchy(new)
            self._write(old, lambda: self._open.commit(old, new, command, changes.summary(), rewrite), new)
        return changes

    def _write(self, old: State, write: Callable[[], State | None], new: State | None = None) -> None:
        """Go from `old` to `new`, or else to the state that `write` returns."""
        if old is not self._loaded:
            raise DatabaseError(f"{self.path} was changed by a command inside this one, which is not stored")
        self._loaded, wrote, self._wrote = (
            None,
            self._wrote,
            True,
        )  # if the write fails, the file says what holds
        try:
            reached = write()
        except DatabaseError:
            self._wrote = wrote
            raise
        self._loaded = reached if new is None else new


def flat(given: tuple[Any, ...]) -> list[Any]:
    """Arguments given one by one, or as one list."""
    if len(given) != 1 or not isinstance(given[0], Iterable) or isinstance(given[0], str):
        return list(given)
    if isinstance(given[0], bytes | bytearray | memoryview) or len(getattr(given[0], "shape", "1")) != 1:
        raise InputError(f"give ids one by one, or as one list; got {type(given[0]).__name__}")
    return list(given[0])
