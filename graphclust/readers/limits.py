"""Size limits, checked before the work."""

import os
from contextlib import suppress
from pathlib import Path
from statistics import median

from ..core.errors import InputError

MAX_ITEMS = 2**31 - 1
MAX_DIM = 1 << 20
ITEM_BYTES = 800  # an item's id and neighbour list, with their working copies
EDGE_BYTES = 200  # a row of an edge list
MAX_LINE = 1 << 25  # characters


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
    """Refuse `what` if it needs more bytes than there are."""
    if needed > (allowed := memory()):
        raise InputError(
            f"{what} would need about {needed / 1e9:,.1f} GB of memory, and there is {allowed / 1e9:,.1f} GB"
        )


def check_size(n: int, d: int = 0) -> None:
    """Refuse n items of d numbers that cannot be clustered here, even with the numbers left on disk."""
    check_memory(n * (ITEM_BYTES + d), f"{n:,} items" + (f" of {d:,} numbers" if d else ""))
    if n > MAX_ITEMS or d > MAX_DIM:
        raise InputError(f"the limit is {MAX_ITEMS:,} items of {MAX_DIM:,} numbers; got {n:,} of {d:,}")


def estimate_rows(paths: list[Path], lines_per_row: float = 1) -> int:
    """The rows of text files, from the length of their first lines. Too many even for edges are refused."""
    lines = 0.0
    for path in paths:
        with open(path, "rb") as file:
            lengths = [len(line) for line in file.read(1 << 20).splitlines(True)[:200] if line.strip()]
        lines += path.stat().st_size / median(lengths) if lengths else 0
    rows = int(lines / lines_per_row)
    check_memory(rows * EDGE_BYTES, f"a table of some {rows:,} rows")
    return rows


def check_file(path: Path, growth: float) -> None:
    """Refuse a file that takes `growth` times its size once parsed, if that is too much."""
    size = path.stat().st_size
    check_memory(size * growth, f"parsing {size / 1e9:,.1f} GB")
