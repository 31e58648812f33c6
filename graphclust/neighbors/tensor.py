"""The exact engine in torch, for a GPU. The same code runs on CPU tensors.

Products in float16 pick twice the candidates needed. A point whose last neighbour is not ahead of the
rejected ones by more than float16 can err is searched again in float32, so the answer is exact.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from .. import progress
from ..core.points import Points
from .codes import float_type
from .shortlist import Found, rescore

GROUP = 32  # scores that one maximum stands for
ERROR = 2e-3  # a bound on the error of a float16 score, for vectors no longer than 1
BLOCK = 1 << 33  # bytes of scores at a time; more would be no faster
_precision_lock = threading.RLock()


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn off whatever lets torch round more than ERROR allows for, and restore the caller's settings.

    That is TF32 and bfloat16 in float32 products, float16 sums in float16 products, and autocast.
    The settings are global, so one search runs at a time.
    """
    cuda = torch.backends.cuda.matmul
    with _precision_lock, ExitStack() as undo:
        for backend in cuda, getattr(torch.backends.mkldnn, "matmul", None):
            if hasattr(backend, "fp32_precision"):  # since torch 2.9; the call below sets these too
                undo.callback(setattr, backend, "fp32_precision", backend.fp32_precision)  # type: ignore[union-attr]
                backend.fp32_precision = "ieee"  # type: ignore[union-attr]
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        for flag in "allow_fp16_reduced_precision_reduction", "allow_fp16_accumulation":
            if getattr(cuda, flag, False):
                undo.callback(setattr, cuda, flag, True)
                setattr(cuda, flag, False)
        for device in "cpu", "cuda":
            undo.enter_context(torch.autocast(device, enabled=False))
        yield


@full_precision()
def search(points: Points, k: int, device: str, budget: int | None = None) -> Found:
    """Each point's k nearest others, in blocks that fit `budget` bytes: by default half the free memory."""
    budget = budget or (torch.cuda.mem_get_info()[0] // 2 if device == "cuda" else 1 << 28)
    n, size = len(points), min(k + 3, len(points))
    dtype = torch.float64 if float_type(points) is np.float64 else torch.float32
    chunk = max(budget // 4 // (points.dim * dtype.itemsize), size)
    best = np.full((n, size), -np.inf, np.float32)
    found = np.full((n, size), -1, np.int32)
    with progress.step("Finding neighbours", n * n) as advance:
        for first in range(0, n, chunk):
            base = _Base(_upload(points.subset(slice(first, first + chunk)), device, dtype))
            width = len(base.rows) + 4 * size * (points.dim + 4 * GROUP)
            step = max(min(budget // 3, BLOCK) // (width * dtype.itemsize), 1)
            for start in range(0, n, step):
                rows = slice(start, start + step)
                queries = base.rows[rows] if chunk >= n else _upload(points.subset(rows), device, dtype)
                scores, indices = base.nearest(queries, size)
                scores, indices = scores.float(), indices.int() + first
                if chunk < n:
                    scores = torch.cat([scores, torch.from_numpy(best[rows]).to(device)], 1)
                    indices = torch.cat([indices, torch.from_numpy(found[rows]).to(device)], 1)
                    scores, places = scores.topk(size, sorted=False)
                    best[rows], indices = scores.cpu().numpy(), indices.gather(1, places)
                found[rows] = indices.cpu().numpy()
                advance(len(queries) * len(base.rows))
    del base, queries
    torch.cuda.empty_cache()
    order = np.argsort(found.min(1))
    found[found == np.arange(n, dtype=np.int32)[:, None]] = -1
    return rescore(points, points, found, k, order)


def _upload(points: Points, device: str, dtype: torch.dtype) -> Tensor:
    out = torch.empty((len(points), points.dim), dtype=dtype, device=device)
    for start in range(0, len(points), 1 << 18):
        out[start : start + (1 << 18)] = torch.from_numpy(points[start : start + (1 << 18)])
    return out


class _Base:
    """The points to search among. A score is minus half a squared distance."""

    def __init__(self, rows: Tensor) -> None:
        lengths = torch.linalg.vector_norm(rows, dim=1)
        self.rows, self.bias, self.longest = rows, lengths.square() / -2, lengths.max()
        if rows.dtype == torch.float32:  # tensor cores want both sides in multiples of 8
            extra = -len(rows) % GROUP
            self.half = pad(self._rounded(rows), (0, 0, 0, extra))
            self.half_bias = pad((self.bias / self.longest**2).half(), (0, extra), value=-torch.inf)

    def _rounded(self, rows: Tensor) -> Tensor:
        return pad((rows / self.longest).half(), (0, -rows.shape[1] % 8))

    def nearest(self, queries: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """The best scores of each query, and their rows."""
        squares = queries.square().sum(1, keepdim=True)
        if self.rows.dtype != torch.float32 or len(self.rows) <= 2 * size:
            scores, indices = self._exact(queries, size)
            return scores - squares / 2, indices
        half, indices = _top(torch.addmm(self.half_bias, self._rounded(queries), self.half.T), 2 * size)
        indices.clamp_(max=len(self.rows) - 1)  # padding is picked only after an overflow, which is redone
        scores = self.bias[indices] + (self.rows[indices] @ queries[:, :, None])[..., 0]
        scores, places = scores.topk(size, sorted=False)
        indices = indices.gather(1, places)
        margin = scores.amin(1) / self.longest**2 - half.amin(1)
        proven = margin.isfinite() & (margin > ERROR * (squares[:, 0].sqrt() / self.longest).clamp(min=1))
        again = (~proven).nonzero()[:, 0]
        if len(again):
            scores[again], indices[again] = self._exact(queries[again], size)
        return scores - squares / 2, indices

    def _exact(self, queries: Tensor, size: int) -> tuple[Tensor, Tensor]:
        return _top(torch.addmm(self.bias, queries, self.rows.T), size)


def _top(scores: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Each row's best scores and their columns. They lie in the groups with the best maxima, or the tail."""
    n, width = scores.shape
    stride = width // (8 * GROUP) * 8
    if stride <= 2 * size:
        return scores.topk(min(size, width), sorted=False)
    groups = _top(scores[:, : stride * GROUP].unflatten(1, (GROUP, stride)).amax(1), size)[1]
    inside = groups[:, :, None] + stride * torch.arange(GROUP, device=scores.device)
    tail = torch.arange(stride * GROUP, width, device=scores.device).expand(n, -1)
    columns = torch.cat([inside.flatten(1), tail], 1)
    top, places = scores.gather(1, columns).topk(size, sorted=False)
    return top, columns.gather(1, places)
