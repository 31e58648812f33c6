"""Fitting one network to weighted rows."""

from itertools import pairwise

import numpy as np
import torch
from scipy.linalg import block_diag

from ..network import Network

BATCH = 1024


def fit(
    rows: np.ndarray,
    targets: np.ndarray,
    hidden: tuple[int, ...],
    steps: int,
    seed: int,
    shared: int,
    blur: float,
) -> Network:
    """Minimise the cross-entropy to targets from 0 to 1. The inputs' scaling folds into the first layer.

    The last `shared` features describe a whole data set. They are blurred, or the network would tell the
    training sets apart by them, and learn each by heart.
    """
    rng = torch.Generator().manual_seed(seed)
    sample = rows[:: max(len(rows) // 100_000, 1)].astype(np.float32)
    mean, scale = sample.mean(0), 1 / (sample.std(0) + 0.02)
    widths = (rows.shape[1], *hidden, 1)
    layers = [torch.nn.Linear(a, b) for a, b in pairwise(widths)]
    for layer in layers:
        for values in layer.parameters():
            torch.nn.init.uniform_(values, -(layer.in_features**-0.5), layer.in_features**-0.5, rng)
    net = torch.nn.Sequential(*(part for layer in layers for part in (layer, torch.nn.ReLU())))[:-1]
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps, pct_start=0.1)
    x, y, shift, factor = map(torch.from_numpy, (rows, targets.astype(np.float32), mean, scale))
    for _ in range(steps):
        batch = torch.randint(len(x), (BATCH,), generator=rng)
        inputs = (x.index_select(0, batch) - shift) * factor
        inputs[:, -shared:] += blur * torch.randn(BATCH, shared, generator=rng)
        logits = net(inputs)[:, 0]
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(logits, y[batch]).backward()
        optimiser.step()
        schedule.step()
    found = [np.vstack([layer.weight.detach().numpy().T, layer.bias.detach().numpy()]) for layer in layers]
    found[0][:-1] *= scale[:, None]
    found[0][-1] -= mean @ found[0][:-1]
    return Network(tuple(np.ascontiguousarray(layer) for layer in found))


def averaged(networks: list[Network]) -> Network:
    """One wider network that gives the mean logit of several, which err apart on unfamiliar data."""
    first, middle, last = zip(*(network.layers for network in networks), strict=True)
    side_by_side = [block_diag(*(layer[:-1] for layer in middle)), np.hstack([layer[-1] for layer in middle])]
    mean = np.vstack([*(layer[:-1] for layer in last), sum(layer[-1:] for layer in last)]) / len(networks)
    return Network((np.hstack(first), np.vstack(side_by_side), mean))
