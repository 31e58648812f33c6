"""An open database: its file, the state in memory, and the step from one state to the next."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Self

from ..core.errors import DatabaseError, InputError
from ..methods import registry
from ..methods.registry import Method
from .changes import Changes
from .runs import Run
from .state import State
from .storage.store import Store
from .unread import NotRead, Unread

Location = str | os.PathLike[str]


class Handle:
    """The part of `Database` that is no command."""

    def __init__(self, path: Location, read_only: bool = False, *, lazy: bool = False) -> None:
        self.path, self.read_only = Path(path), read_only
        self._opened: Store | None = Store(self.path, read_only)
        self._loaded: State | None = None
        self._given: tuple[Run, Method] | None = None  # serves a clusterer that has no entry point
        self._tried = self._wrote = False
        try:
            if self._store.created:
                self._loaded = State()
            elif not (read_only or lazy):
                self._loaded = self._state
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """A file that was created for a write that failed, or for a dry run, is deleted again."""
        store, self._opened, self._loaded = self._opened, None, None
        if store is not None:
            store.close(discard=store.created and self._tried and not self._wrote)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._tried |= error is not None
        self.close()

    def __del__(self) -> None:
        if getattr(self, "_opened", None) is not None:
            self.close()

    def __len__(self) -> int:
        return len(self._outline)

    def __repr__(self) -> str:
        return f"Database({str(self.path)!r})"

    @property
    def _store(self) -> Store:
        if self._opened is None:
            raise DatabaseError(f"{self.path} has been closed")
        return self._opened

    @property
    def _outline(self) -> State:
        """The state, whose vectors and graphs may not have been read."""
        if self._loaded is None:
            self._loaded = self._store.outline()
        return self._loaded

    @property
    def _state(self) -> State:
        if isinstance(self._outline.graph, Unread):
            self._loaded = self._store.completed(self._outline)
        return self._outline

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

    def _allow(self, dry_run: bool) -> None:
        if self.read_only and not dry_run:
            raise DatabaseError(f"{self.path} was opened read-only")
        self._tried = True

    def _begin(self, dry_run: bool) -> State:
        self._allow(dry_run)
        return self._state

    def _lightly(self, command: Callable[[State], Changes], dry_run: bool) -> Changes:
        """Run a command that often needs no vector or edge, and read those only if it does."""
        self._allow(dry_run)
        with suppress(NotRead):
            return command(self._outline)
        return command(self._state)

    def _edit(self, change: Callable[[State], State], dry_run: bool) -> Changes:
        return self._lightly(lambda state: self._commit(change(state), dry_run), dry_run)

    def _commit(self, new: State, dry_run: bool, rewrite: bool = False, notes: Iterable[str] = ()) -> Changes:
        old = self._outline
        if not dry_run and new is not old:
            self._loaded = None  # if the write fails, the file says which state holds
            self._store.commit(old, new, rewrite)
            self._loaded, self._wrote = new, True
        return replace(Changes.between(old, new), dry_run=dry_run, notes=list(notes))
