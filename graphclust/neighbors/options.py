"""The options of a neighbour search."""

import ctypes
import numbers
import sys
from dataclasses import dataclass
from functools import cache

from ..errors import InputError, check_choice

METRICS = ("cosine", "euclidean")
ENGINES = ("auto", "exact", "partitioned", "hnsw")
DEVICES = ("auto", "cpu", "cuda")
DEFAULT_K = 32


@dataclass(frozen=True)
class Search:
    """How to find neighbours. `metric` and `k` are chosen from the data and the method when None."""

    metric: str | None = None
    k: int | None = None
    engine: str = "auto"
    device: str = "auto"
    scheduler: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.metric is not None:
            check_choice("metric", self.metric, METRICS)
        check_choice("engine", self.engine, ENGINES)
        check_choice("device", self.device, DEVICES)
        if self.k is not None and not (isinstance(self.k, numbers.Integral) and self.k >= 1):
            raise InputError(f"k must be a whole number of at least 1; got {self.k!r}")
        if not (isinstance(self.seed, numbers.Integral) and 0 <= self.seed < 2**31):
            raise InputError(f"seed must be a whole number from 0 to {2**31 - 1}; got {self.seed!r}")
        if self.scheduler is not None and (self.engine in ("exact", "hnsw") or self.device == "cuda"):
            raise InputError(
                "a scheduler runs the partitioned engine on processors; leave engine and device out"
            )
        if self.device == "cuda":
            resolve_device(self.device)


def resolve_device(device: str) -> str:
    """cpu or cuda, for `auto` too. torch is imported only on a machine with NVIDIA's driver."""
    check_choice("device", device, DEVICES)
    if device != "cpu" and _has_cuda():
        return "cuda"
    if device == "cuda":
        raise InputError("device cuda was asked for, but torch finds no CUDA GPU; use device cpu or auto")
    return "cpu"


@cache
def _has_cuda() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
