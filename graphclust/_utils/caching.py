"""Numba's disk cache, made quicker to read and unable to stop a run.

This is the only module that touches Numba's private members, and it works without any of them.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

import numba


def cached_jit(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`numba.njit`, cached on disk wherever a cache folder can be written."""
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except (RuntimeError, OSError):  # Numba found no writable folder
        return numba.njit(**options)(function)
    with suppress(AttributeError):
        compiled._cache = _Cache(compiled._cache)
    return compiled


class _Cache:
    """A wrapper of one function's cache. A file that cannot be read or written counts as a miss."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own sets up the whole compiler first, a quarter of a short run; the runtime is enough."""
        with suppress(OSError):
            with suppress(ImportError, AttributeError, TypeError):
                import_module("numba.cpython.hashing")  # defines symbols that code which hashes text links to
                import_module("numba.core.runtime").rtsys.initialize(context)
                return self.inner._load_overload(signature, context)
            return self.inner.load_overload(signature, context)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            self.inner.save_overload(*arguments)
