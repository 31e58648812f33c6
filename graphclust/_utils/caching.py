"""Numba's disk cache, read without setting up Numba's compiler."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.cpython import hashing  # noqa: F401  (defines symbols that code which hashes text links to)


class Cache(FunctionCache):
    """Numba loads all of its compiler, and SciPy's linear algebra, before it looks into its cache.

    That is a quarter of a short run, and machine code needs only the runtime. The compiler still sets
    itself up when a kernel is not in the cache.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
