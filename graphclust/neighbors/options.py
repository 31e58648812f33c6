"""The options of a neighbour search."""

import numbers
from dataclasses import dataclass

from .. import devices
from ..core.errors import InputError, check_choice

METRICS = ("cosine", "euclidean")
ENGINES = ("auto", "exact", "partitioned", "hnsw")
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
        if self.k is not None and not (isinstance(self.k, numbers.Integral) and self.k >= 1):
            raise InputError(f"k must be a whole number of at least 1; got {self.k!r}")
        if not (isinstance(self.seed, numbers.Integral) and 0 <= self.seed < 2**31):
            raise InputError(f"seed must be a whole number from 0 to {2**31 - 1}; got {self.seed!r}")
        if self.scheduler is not None and (self.engine in ("exact", "hnsw") or self.device == "cuda"):
            raise InputError(
                "a scheduler runs the partitioned engine on processors; leave engine and device out"
            )
        devices.resolve(self.device, large=False)
