"""Progress bars on stderr. They show only inside `shown()`, on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_bars: ContextVar["Progress | None"] = ContextVar("bars", default=None)


@contextmanager
def shown(enabled: bool = True) -> Iterator[None]:
    """Show a bar for each `step` taken inside this block."""
    if not enabled or not sys.stderr.isatty() or _bars.get() is not None:
        yield
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        token = _bars.set(bars)
        try:
            yield
        finally:
            _bars.reset(token)


@contextmanager
def step(title: str | None, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """One long step; yields a function that advances its bar. Without a title nothing shows."""
    bars = _bars.get()
    if bars is None or title is None:
        yield lambda _: None
        return
    task = bars.add_task(title, total=total)
    try:
        yield lambda amount: bars.advance(task, amount)
    finally:
        bars.remove_task(task)
