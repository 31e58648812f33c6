"""The exact engine in torch, for a GPU. The same code runs on CPU tensors."""

import numpy as np
import torch

from .. import progress
from ..points import Points
from .codes import float_type
from .shortlist import Found, rescore, spare

GROUP = 32  # scores that one maximum stands for


def search(points: Points, k: int, device: str, budget: int | None = None) -> Found:
    """Each point's k nearest others, in blocks that fit `budget` bytes: by default half the free memory."""
    budget = budget or (torch.cuda.mem_get_info()[0] // 2 if device == "cuda" else 1 << 28)
    n, size = len(points), min(spare(k) + 1, len(points))
    dtype = torch.float64 if float_type(points) is np.float64 else torch.float32
    chunk = max(budget // 2 // (points.dim * dtype.itemsize), size)
    best = np.full((n, size), -np.inf, np.float32)
    found = np.full((n, size), -1, np.int32)
    with progress.step("Finding neighbours", n * n) as advance:
        for first in range(0, n, chunk):
            base = _upload(points.subset(slice(first, first + chunk)), device, dtype)
            bias = base.square().sum(1) / -2
            step = max(budget // 3 // ((len(base) + points.dim + size * GROUP) * dtype.itemsize), 1)
            for start in range(0, n, step):
                rows = slice(start, start + step)
                asking = base[rows] if chunk >= n else _upload(points.subset(rows), device, dtype)
                scores, indices = _top(torch.addmm(bias, asking, base.T), size)
                scores -= asking.square().sum(1, keepdim=True) / 2
                scores = torch.cat([scores.float(), torch.from_numpy(best[rows]).to(device)], 1)
                indices = torch.cat([indices.int() + first, torch.from_numpy(found[rows]).to(device)], 1)
                scores, places = scores.topk(size, sorted=False)
                best[rows], found[rows] = scores.cpu().numpy(), indices.gather(1, places).cpu().numpy()
                advance(len(asking) * len(base))
    found[found == np.arange(n)[:, None]] = -1
    return rescore(points, points, found, k)


def _upload(points: Points, device: str, dtype: torch.dtype) -> torch.Tensor:
    out = torch.empty((len(points), points.dim), dtype=dtype, device=device)
    for start in range(0, len(points), 1 << 18):
        out[start : start + (1 << 18)] = torch.from_numpy(points[start : start + (1 << 18)])
    return out


def _top(scores: torch.Tensor, size: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's best scores and their columns. They lie in the groups with the best maxima, or the tail."""
    n, width = scores.shape
    stride = width // GROUP
    if stride <= size:
        return scores.topk(min(size, width), sorted=False)
    groups = scores[:, : stride * GROUP].unflatten(1, (GROUP, stride)).amax(1).topk(size, sorted=False)[1]
    inside = groups[:, :, None] + stride * torch.arange(GROUP, device=scores.device)
    tail = torch.arange(stride * GROUP, width, device=scores.device).expand(n, -1)
    columns = torch.cat([inside.flatten(1), tail], 1)
    top, places = scores.gather(1, columns).topk(size, sorted=False)
    return top, columns.gather(1, places)
