"""Fitting one network to weighted rows."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from scipy.linalg import block_diag
from torch.nn.functional import binary_cross_entropy_with_logits

from ..network import Network

BATCH, LISTS = 1024, 32  # rows, or lists of rows, in one step
RANKING = 0.4  # the weight of the ranking loss beside the cross-entropy
Standardise = Callable[[torch.Tensor], torch.Tensor]
Loss = Callable[[torch.nn.Module, Standardise, torch.Generator], torch.Tensor]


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
    x, y = torch.from_numpy(rows), torch.from_numpy(targets.astype(np.float32))

    def loss(net: torch.nn.Module, standardise: Standardise, rng: torch.Generator) -> torch.Tensor:
        batch = torch.randint(len(x), (BATCH,), generator=rng)
        inputs = standardise(x.index_select(0, batch))
        inputs[:, -shared:] += blur * torch.randn(BATCH, shared, generator=rng)
        return binary_cross_entropy_with_logits(net(inputs)[:, 0], y[batch])

    return _optimise(rows, hidden, steps, seed, loss)


def fit_ranking(
    rows: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    hidden: tuple[int, ...],
    steps: int,
    seed: int,
    blur: np.ndarray,
) -> Network:
    """As `fit`, for rows that come in lists of `counts`, and so that each list's best row scores highest.

    All the rows of a list get the same noise, of the deviation `blur` in each feature.
    """
    x, y, deviation = (torch.from_numpy(array.astype(np.float32)) for array in (rows, targets, blur))
    lengths, starts = torch.from_numpy(counts), torch.from_numpy(counts.cumsum() - counts)

    def loss(net: torch.nn.Module, standardise: Standardise, rng: torch.Generator) -> torch.Tensor:
        batch = torch.randint(len(counts), (LISTS,), generator=rng)
        real = torch.arange(counts.max()) < lengths[batch, None]
        which, place = real.nonzero(as_tuple=True)
        at, noise = starts[batch][which] + place, deviation * torch.randn(LISTS, len(blur), generator=rng)
        logits = net(standardise(x[at]) + noise[which])[:, 0]
        scores, truth = (
            torch.full(real.shape, -9.0).masked_scatter(real, v) for v in (logits.sigmoid(), y[at])
        )
        chosen, wanted = torch.log_softmax(25 * scores, 1), torch.softmax(40 * truth, 1)
        regret = -(chosen.exp() * truth + 0.05 * wanted * chosen).sum(1).mean()
        return binary_cross_entropy_with_logits(logits, y[at]) + RANKING * regret

    return _optimise(rows, hidden, steps, seed, loss)


def _optimise(rows: np.ndarray, hidden: tuple[int, ...], steps: int, seed: int, loss: Loss) -> Network:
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
    shift, factor = torch.from_numpy(mean), torch.from_numpy(scale)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(net, lambda x: (x - shift) * factor, rng).backward()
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
