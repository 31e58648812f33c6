"""Size limits, checked before the work."""

import os
from contextlib import suppress
from pathlib import Path

from ..errors import InputError

MAX_ITEMS = 2**31 - 1
MAX_DIM = 1 << 20
ITEM_BYTES = 800  # an item's id and neighbour list, with their working copies


def memory() -> float:
    """The bytes that this process may use: the machine's, or its container's or ulimit's if less."""
    limits = [float("inf")]
    if os.name == "posix":
        import resource

        limits += [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
        limits += [limit for limit in resource.getrlimit(resource.RLIMIT_AS) if limit > 0]
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def check_memory(needed: float, what: str) -> None:
    if needed > (allowed := memory()):
        raise InputError(
            f"{what} would need about {needed / 1e9:,.1f} GB of memory, and there is {allowed / 1e9:,.1f} GB"
        )


def check_size(n: int, d: int = 0) -> None:
    """Refuse n items of d numbers that cannot be clustered here, even with the numbers left on disk."""
    check_memory(n * (ITEM_BYTES + d), f"{n:,} items" + (f" of {d:,} numbers" if d else ""))
    if n > MAX_ITEMS or d > MAX_DIM:
        raise InputError(f"the limit is {MAX_ITEMS:,} items of {MAX_DIM:,} numbers; got {n:,} of {d:,}")


def check_file(path: Path, growth: float) -> None:
    """Refuse a file that takes `growth` times its size once parsed, if that is too much."""
    size = path.stat().st_size
    check_memory(size * growth, f"parsing {size / 1e9:,.1f} GB")
