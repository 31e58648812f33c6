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
    """Show a bar for each `step` taken inside a `with` block, if stderr is a terminal.

    Parameters
    ----------
    enabled : bool, default True

    Examples
    --------
    >>> from graphclust import progress
    >>> with progress.shown(), progress.step("Waiting"):
    ...     pass
    """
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
    """Mark a `with` block as one long step, which has a progress bar inside `shown`.

    Parameters
    ----------
    title : str or None
        Without a title nothing shows.
    total : float, optional
        The amount of work, if it is known.

    Yields
    ------
    callable
        `advance(amount)` moves the bar on. Any thread may call it.

    Examples
    --------
    >>> from graphclust import progress
    >>> with progress.step("Counting", 3) as advance:
    ...     for _ in range(3):
    ...         advance(1)
    """
    bars = _bars.get()
    if bars is None or title is None:
        yield lambda _: None
        return
    task = bars.add_task(title, total=total)
    try:
        yield lambda amount: bars.advance(task, amount)
    finally:
        bars.remove_task(task)
