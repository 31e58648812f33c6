"""Partitions of a network at falling resolutions of modularity, each started from the one before."""

from dataclasses import dataclass, replace

import numpy as np

from graphclust.parallel import map_blocks

from ..merging.clusters import compact
from .network import Fit, Network

THOROUGH = 400_000  # arcs up to which every resolution gets full runs from several seeds
MOST_RUNS = 6
STEP = 1.5  # between resolutions
QUICK_STEP = 2.5
TOLERANCE = 0.02  # a relative change that is too small to be worth more work
ROUGH = 0.03  # the share of nodes that move after a merge, above which the clusters need a full run
LOWEST = 0.02  # resolution


@dataclass(frozen=True, eq=False)
class Candidate:
    resolution: float
    labels: np.ndarray  # from 0, without gaps
    fit: Fit
    sizes: np.ndarray  # of the clusters
    compression: float
    others: tuple[np.ndarray, ...] = ()  # what the other seeds found
    final: bool = True  # whether single nodes have been moved since the last merge


def sweep(network: Network, seed: int, quick: bool | None = None) -> list[Candidate]:
    """Candidates from fine to coarse. The time spent on a large network is about that of two Leiden runs."""
    quick = len(network.csr[1]) > THOROUGH if quick is None else quick
    return _quick(network, seed) if quick else _thorough(network, seed)


def finished(network: Network, candidate: Candidate, seed: int) -> np.ndarray:
    """The candidate's labels, with the node moves that a quick sweep left out."""
    if candidate.final:
        return candidate.labels
    return _polish(network, candidate.labels, candidate.resolution, seed)[0]


def _thorough(network: Network, seed: int) -> list[Candidate]:
    indptr, targets, weights = network.csr
    excess = weights * network.total / np.repeat(network.degrees, np.diff(indptr)) / network.degrees[targets]
    highest = int(np.ceil(np.log(max(float(np.quantile(excess, 0.6)), 1)) / np.log(STEP)))
    resolutions = STEP ** np.arange(highest, np.log(LOWEST) / np.log(STEP), -1)
    runs = int(np.clip(THOROUGH // len(targets), 2, MOST_RUNS))

    def run(number: int, _: int) -> list[np.ndarray]:
        found: list[np.ndarray] = []
        for step, resolution in enumerate(resolutions):
            start = found[-1] if found and not (number % 2 and runs > 2) else None  # some start afresh
            found.append(network.leiden(resolution, (seed * MOST_RUNS + number) * 256 + step, start, 2))
        return found

    candidates: list[Candidate] = []
    for resolution, found in zip(resolutions, zip(*map_blocks(run, runs, 1), strict=True), strict=True):
        fits = [network.fit(labels) for labels in found]
        best = int(np.argmax([fit.objective(resolution) for fit in fits]))
        candidates.append(
            _candidate(network, resolution, found[best], fits[best], found[:best] + found[best + 1 :])
        )
        if fits[best].coverage > 1 - 1e-6:  # each component is one cluster
            break
    return candidates


def _quick(network: Network, seed: int) -> list[Candidate]:
    """Merges run on the network of the clusters. Nodes move too while many do, or the fit improves."""
    labels = compact(network.local_moving(np.sqrt(2 * network.effective_edges) / 8, seed))
    clusters = network.contracted(labels)
    fit = clusters.fit(np.arange(len(clusters)))
    resolution = fit.resolution() * QUICK_STEP
    candidates, rough = [_candidate(network, resolution, labels, fit)], True
    while (resolution := resolution / QUICK_STEP) > LOWEST and candidates[-1].fit.coverage < 1 - 1e-6:
        last, best = candidates[-1], max(candidates, key=lambda each: each.compression)
        merged = clusters.leiden(resolution, seed + len(candidates), refine=rough and len(candidates) > 1)
        fit = clusters.fit(merged)
        if fit.expected < (1 + TOLERANCE) * last.fit.expected and merged.max() > (1 - TOLERANCE) * len(
            clusters
        ):
            candidates.append(replace(last, resolution=resolution))
            continue
        candidates.append(_candidate(network, resolution, merged[last.labels], fit, final=False))
        if rough or candidates[-1].compression > best.compression:
            labels, rough = _polish(network, candidates[-1].labels, resolution, seed + len(candidates))
            clusters = network.contracted(labels)
            candidates[-1] = _candidate(network, resolution, labels, clusters.fit(np.arange(len(clusters))))
        elif fit.expected > 2 * best.fit.expected and fit.rates()[1] > (1 - TOLERANCE) * best.fit.rates()[1]:
            break  # far larger clusters cut about as many edges, so those that are left are random
        else:
            clusters = clusters.contracted(merged)
    return candidates


def _polish(network: Network, labels: np.ndarray, resolution: float, seed: int) -> tuple[np.ndarray, bool]:
    """Move single nodes. If many do, the clusters were rough, and get full runs for as long as those gain."""
    moved = network.local_moving(resolution, seed, labels)
    if np.mean(moved != labels) <= ROUGH:
        return compact(moved), False
    reached = network.fit(moved).objective(resolution)
    for run in range(MOST_RUNS):
        moved = network.leiden(resolution, seed + run, moved)
        before, reached = reached, network.fit(moved).objective(resolution)
        if reached - before < TOLERANCE / 2 * abs(reached):
            break
    return moved, True


def _candidate(
    network: Network,
    resolution: float,
    labels: np.ndarray,
    fit: Fit,
    others: tuple[np.ndarray, ...] = (),
    final: bool = True,
) -> Candidate:
    sizes = np.bincount(labels)
    return Candidate(
        resolution, labels, fit, sizes, fit.compression(network.effective_edges, sizes), others, final
    )
