"""Hot loops: cached Numba kernels that release the GIL, run over blocks by a thread pool.

Numba's own parallel layers die after a fork and under Dask's threads, so nothing here uses them.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

from . import progress
from ._utils.caching import cached_jit

T = TypeVar("T")
_worker = threading.local()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop with Numba, so that it releases the GIL and is cached on disk where that is possible.

    Sums may be reordered, so that they vectorise; infinities stay exact.

    Parameters
    ----------
    function : callable
        A function of numbers and NumPy arrays.

    Returns
    -------
    callable
        It compiles on its first call, and other kernels can call it.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.parallel import kernel
    >>> @kernel
    ... def count_positive(values):
    ...     count = 0
    ...     for value in values:
    ...         count += value > 0
    ...     return count
    >>> count_positive(np.array([1.0, -2.0, 3.0]))
    2
    """
    return cached_jit(function, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


def threads() -> int:
    """The number of threads that `map_blocks` uses.

    Returns
    -------
    int
        OMP_NUM_THREADS if it is set, else the cores that this process may use.

    Examples
    --------
    >>> from graphclust.parallel import threads
    >>> threads() >= 1
    True
    """
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdigit() and int(asked) else numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def map_blocks(job: Callable[[int, int], T], n: int, size: int, title: str | None = None) -> list[T]:
    """Call `job(start, stop)` for each block of `range(n)`, on all cores.

    Blocks do not depend on the number of threads, and matrix products inside a job take one thread,
    so results do not either. A call from inside a job runs in that job's thread.

    Parameters
    ----------
    job : callable
        It runs in parallel only while it releases the GIL, as kernels and NumPy do.
    n : int
    size : int
        The length of each block but the last.
    title : str, optional
        The title of a progress bar.

    Returns
    -------
    list
        What each call returned, in the order of the blocks.

    Examples
    --------
    >>> from graphclust.parallel import map_blocks
    >>> map_blocks(lambda start, stop: (start, stop), 5, 2)
    [(0, 2), (2, 4), (4, 5)]
    """
    blocks = [(start, min(start + size, n)) for start in range(0, n, size)]
    if getattr(_worker, "busy", False):
        return [job(*block) for block in blocks]
    with progress.step(title, n) as advance, serial_products():

        def run(block: tuple[int, int]) -> T:
            with _busy():
                result = job(*block)
            advance(block[1] - block[0])
            return result

        if len(blocks) < 2 or threads() == 1:
            return [run(block) for block in blocks]
        pool = _pool(threads(), os.getpid())
        futures = [pool.submit(run, block) for block in blocks]
        try:
            return [future.result() for future in futures]
        finally:  # after an error or an interrupt, no job may outlive the call
            wait([future for future in futures if not future.cancel()])


@contextmanager
def meanwhile(job: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Run a job on a thread of its own during a `with` block, in the time that the block's cores idle.

    Parameters
    ----------
    job : callable
        With one thread, or inside `map_blocks`, it runs when its result is asked for.

    Yields
    ------
    callable
        It waits for the job, and returns its result.

    Examples
    --------
    >>> from graphclust.parallel import meanwhile
    >>> with meanwhile(lambda: 6 * 7) as answer:
    ...     answer()
    42
    """
    if threads() == 1 or getattr(_worker, "busy", False):
        yield job
    else:
        with serial_products(), ThreadPoolExecutor(1) as thread:
            yield thread.submit(_busy()(job)).result


def even_block_size(n: int, limit: int, work: int | None = None) -> int:
    """A block size that cuts `range(n)` into an even number of nearly equal blocks, so that no core idles.

    Parameters
    ----------
    n : int
    limit : int
        About the most work that one block should hold.
    work : int, optional
        The work in all of `range(n)`, such as the members of n clusters. By default n.

    Returns
    -------
    int
        The `size` for `map_blocks`. It does not depend on the number of threads.

    Examples
    --------
    >>> from graphclust.parallel import even_block_size
    >>> even_block_size(1100, 1000)
    551
    """
    return n // ((n if work is None else work) // limit // 2 * 2 + 2) + 1


@lru_cache(1)
def _pool(size: int, process: int) -> ThreadPoolExecutor:
    """Starting threads costs more than a small job. A forked process gets new ones."""
    return ThreadPoolExecutor(size)


@contextmanager
def serial() -> Iterator[None]:
    """Keep all work inside a `with` block on the calling thread, as a Dask task must.

    Examples
    --------
    >>> import threading
    >>> from graphclust.parallel import map_blocks, serial
    >>> with serial():
    ...     set(map_blocks(lambda *_: threading.get_ident(), 8, 1)) == {threading.get_ident()}
    True
    """
    with serial_products(), _busy():
        yield


@contextmanager
def _busy() -> Iterator[None]:
    _worker.busy = True
    try:
        yield
    finally:
        _worker.busy = False


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_products() -> Iterator[None]:
    """Give each matrix product one thread inside a `with` block.

    Its rounding then does not depend on the number of cores, and BLAS's idle threads do not slow the pool's.

    Examples
    --------
    >>> import numpy as np
    >>> from graphclust.parallel import serial_products
    >>> with serial_products():
    ...     np.ones((1, 3)) @ np.ones((3, 1))
    array([[3.]])
    """
    torch = sys.modules.get("torch")
    before = torch.get_num_threads() if torch else 0
    with _blas().limit(limits=1):
        try:
            if torch:
                torch.set_num_threads(1)
            yield
        finally:
            if torch:
                torch.set_num_threads(before)
