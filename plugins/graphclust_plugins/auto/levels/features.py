"""What the level networks read about each candidate partition. No feature reads a single coordinate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from graphclust.kernels import groups
from graphclust.parallel import kernel, map_blocks, meanwhile

from ..lists import K, Lists, squash
from ..merging.clusters import compact
from .candidates import FAMILIES
from .copies import intrinsic_dimension
from .separation import MEASURES, separation
from .view import View

Features = dict[str, np.ndarray]  # by name, one value for each candidate
PROBES = 1024  # nodes whose lists are read
COMPARED = 4096  # nodes on which two candidates are compared
LARGEST = 10.0  # log counts are cut off here, at about the size of the largest training sets
BANDS = {"first": slice(0, 1), "close": slice(1, 4), "middle": slice(4, 12), "far": slice(12, K)}


@dataclass(frozen=True, eq=False)
class Candidates:
    """The candidates of all views, in turn."""

    views: list[View]
    features: Features
    agreement: np.ndarray  # (c, c) the Q of each against each other, from 0 to 1
    sizes: np.ndarray  # (c,) the mean log size of a node's cluster

    @classmethod
    def of(cls, views: list[View]) -> "Candidates":
        parts = [_of_view(view) for view in views]
        for at, (own, other) in enumerate(zip(parts, parts[::-1], strict=True)):
            count = len(views[at].partitions)
            shared = {
                f"other_{name}": other[name][0]
                for name in (
                    "merged_size",
                    "merged_alone",
                    "merged_inside_far",
                    "data_probability",
                    "data_gap",
                )
            }
            shared |= {"thinned": at, "repeats": np.log(len(views[0].lists) / len(views[-1].lists))}
            own |= {name: np.full(count, value) for name, value in shared.items()}
        features = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        some = views[0].lists.order[:COMPARED]  # whole neighbourhoods, so that small clusters count too
        agreement = agreements(
            np.array([labels[view.place[some]] for view in views for labels in view.partitions])
        )
        return cls(
            views, features | _of_agreement(agreement, features), agreement, features["size_with_copies"]
        )

    def __getitem__(self, index: int) -> tuple[View, np.ndarray]:
        return [(view, labels) for view in self.views for labels in view.partitions][index]


def _of_view(view: View) -> Features:
    lists, weights, count = view.lists, np.bincount(view.place), len(view.partitions)
    sizes = map_blocks(lambda at, _: _of_sizes(view.partitions[at], weights), count, 1)
    found = {name: np.array([row[name] for row in sizes]) for name in sizes[0]}
    with meanwhile(partial(_of_arcs, view, found["concentration"])) as of_arcs:
        data, total = _of_data(view)
        measures = map_blocks(lambda at, _: separation(lists, view.partitions[at], total), count, 1)
        found |= of_arcs() | _of_separation(np.array(measures))
    found |= {f"from_{name}": np.log1p(votes) for name, votes in zip(FAMILIES, view.votes.T, strict=True)}
    for name in (
        "size",
        "alone",
        "size_spread",
        "inside_far",
        "boundary",
        "probability_cut",
        "within",
        "d_prime",
    ):
        data[f"merged_{name}"] = found[name][0]
    found["size_above_merged"] = found["size"] - found["size"][0]
    return found | {name: np.full(len(sizes), value) for name, value in data.items()}


def _of_data(view: View) -> tuple[dict[str, float], float]:
    """What the data is like as a whole, and the mean squared distance of two random nodes."""
    lists, step = view.lists, len(view.lists) // PROBES + 1
    far, probability = lists.far[::step], view.probability[::step]
    found = {
        "nodes": min(np.log(len(lists)), LARGEST),
        "listed": (lists.near[::step] != np.arange(0, len(lists), step)[:, None]).mean(),
        "dimension": np.log(np.clip(intrinsic_dimension(lists), 0.5, 100)),
        "probability": probability.mean(),
        "first_probability": probability[:, 0].mean(),
        "mutual": (lists.near[lists.near[::step, :4], :8] == np.arange(0, len(lists), step)[:, None, None])
        .any(2)
        .mean(),
        "gap": squash(np.diff(far, axis=1).max(1), 0.2).mean(),
        "slope": squash(far[:, -1] - far[:, 7], 0.2).mean(),
        "first_slope": squash(far[:, 7] - far[:, 0], 0.3).mean(),
        "density_spread": squash(far[:, 7].std(), 0.2),
    }
    cloud, total = _of_cloud(lists)
    return {f"data_{name}": value for name, value in (found | cloud).items()}, total


def _of_cloud(lists: Lists) -> tuple[dict[str, float], float]:
    """The shape of a sample of the vectors. The pairs of a Gaussian cloud would have almost no skew."""
    names = (
        "vectors",
        "euclidean",
        "raw_cosine",
        "raw_distance",
        "rank",
        "skew",
        "radius_spread",
        "closest",
        "closer",
        "close",
        "reach",
    )
    if lists.points is None:
        return dict.fromkeys(names, 0.0), 1.0
    x = lists.points.vectors[lists.points.rows[lists.places[:256]]].astype(np.float64)
    cosine = lists.points.space.metric == "cosine"
    if cosine:
        x /= np.linalg.norm(x, axis=1, keepdims=True) + 1e-300
    length, x = np.square(x).sum(1).mean(), x - x.mean(0)
    gram, m = x @ x.T, len(x)
    squares, pairs = gram.diagonal(), np.triu_indices(m, 1)
    total = 2 * squares.sum() / (m - 1) + 1e-60
    apart = (squares[:, None] + squares - 2 * gram)[pairs] / total
    products = (gram[pairs] - gram[pairs].mean()) / total * 2
    offset = min(total / 2 / (length + 1e-300), 1)
    values: tuple[Any, ...] = (
        1,
        not cosine,
        1 - offset,
        np.log(max(offset, 0.02)),
        -np.log(np.clip(np.square(products).mean(), 1 / 300, 2)),
        squash(np.mean(products**3) / (products.std() ** 3 + 1e-30), 1),
        squash(np.log(squares / total + 1e-3).std(), 0.3),
        *np.sqrt(np.quantile(apart, [0.005, 0.05, 0.3]).clip(0)),
        np.exp(np.median(lists.far[:: len(lists) // PROBES + 1, -1])).clip(0, 1.5),
    )
    return dict(zip(names, values, strict=True)), total


def _of_sizes(labels: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """The sizes of the clusters, as a random node finds them."""
    sizes = np.bincount(labels).astype(np.float64)
    shares, logs = sizes / len(labels), np.log(sizes)
    size, concentration = shares @ logs, shares @ shares
    return {
        "size": min(size, LARGEST - 1),
        "size_spread": min(np.sqrt(shares @ (logs - size) ** 2), 3),
        "pair_size": min(np.log(shares @ sizes) - size, 4),
        "size_with_copies": weights @ np.log(np.bincount(labels, weights))[labels] / weights.sum(),
        "entropy": min(np.log(len(labels)) - size, LARGEST - 2),
        "concentration": concentration,
        "largest": shares.max(),
        "alone": shares[sizes == 1].sum(),
        "pairs": shares[sizes == 2].sum(),
        "small": shares[sizes < 8].sum(),
        "all_alone": len(sizes) == len(labels),
        "one": len(sizes) == 1,
    }


def _of_arcs(view: View, concentration: np.ndarray) -> Features:
    """How the partitions cut the lists of the probes."""
    lists = view.lists
    probes = np.arange(0, len(lists), len(lists) // PROBES + 1)
    near, far, probability = lists.near[probes], lists.far[probes], view.probability[probes]
    listed = near != probes[:, None]
    own = np.array([labels[probes] for labels in view.partitions])
    mates = np.array([np.bincount(labels)[labels[probes]] for labels in view.partitions]) - 1
    inside = (np.array([labels[near] for labels in view.partitions]) == own[..., None]) & listed
    possible = (np.arange(K) < mates[..., None]) & listed
    by_rank, could, both = inside.sum(1), possible.sum(1), (inside & possible).sum(1)
    found = {}
    for name, ranks in BANDS.items():
        found[f"inside_{name}"] = by_rank[:, ranks].sum(1) / max(listed[:, ranks].sum(), 1)
        found[f"cut_{name}"] = np.sqrt(1 - (both[:, ranks].sum(1) + 0.5) / (could[:, ranks].sum(1) + 0.5))

    ones = inside.astype(np.float32)
    count, mass, distance = (
        np.einsum("cpk,pk->cp", ones, v.astype(np.float32)) for v in (listed, probability, far)
    )
    outside, close = listed.sum(1) - count, 1 / np.arange(2, K + 2, dtype=np.float32) * listed
    leak = 1 - np.einsum("cpk,pk->cp", ones, close) / (close.sum(1) + 1e-9)
    border = (count > 0) & (outside > 0)
    step = ((far * listed).sum(1) - distance) / outside.clip(1) - distance / count.clip(1)
    last = np.take_along_axis(np.diff(far, axis=1, append=far[:, -1:]).T, (mates - 1).clip(0, K - 1), 0)
    cluster = [np.unique(row, return_inverse=True)[1] for row in own]
    conductance = np.array(
        [(np.bincount(c, row) / np.bincount(c))[c] for c, row in zip(cluster, leak, strict=True)]
    )
    logs = np.log(conductance.clip(0) + 0.003)

    def mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        return (values * where).sum(1) / (where.sum(1) + 1e-3)

    return found | {
        "modularity": 1 - leak.mean(1) - concentration,
        "leak_beside_random": leak.mean(1) / (1.01 - concentration),
        "conductance": logs.mean(1),
        "conductance_spread": logs.std(1),
        "closed": (conductance < 0.01).mean(1),
        "interior": (outside == 0).mean(1),
        "probability_inside": mass.sum(1) / (count.sum(1) + 1e-3),
        "probability_outside": (probability.sum() - mass.sum(1)) / (outside.sum(1) + 1e-3),
        "probability_cut": np.sqrt(np.clip(1 - (mass.sum(1) + 1) / (probability.sum() + 1), 0, 1)),
        "alone_probability": mean(probability[:, 0], mates == 0),
        "boundary": mean(squash(step, 0.2), border),
        "gap_after_mates": mean(squash(last, 0.1), (mates > 0) & (mates < K)),
        "border_density": mean(squash(far[:, 7] - far[:, 7].mean(), 0.2), leak > 0.2),
    }


def _of_separation(measures: np.ndarray) -> Features:
    """The mean, a low and a high value of each measure, over the clusters that have it."""
    scaled: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "rival_links": lambda v: np.log(v + 0.002),
        "links_back": lambda v: np.log(v + 0.002),
        "rival_size": lambda v: squash(v, 2),
        "within": lambda v: np.sqrt(v.clip(0, 2)),
        "across": lambda v: np.sqrt(v.clip(0, 2)),
        "d_prime": lambda v: squash(v, 4),
        "valley": lambda v: squash(v, 2),
        "main_axis": np.sqrt,
    }
    found, rows = {}, np.arange(len(measures))
    for name, values in zip(MEASURES, np.moveaxis(measures, 2, 0), strict=True):
        values = np.sort(scaled.get(name, lambda v: v.clip(-1, 2))(values), axis=1)
        known, values = np.isfinite(values).sum(1), np.nan_to_num(values)
        found[name] = values.sum(1) / known.clip(1)
        found[f"low_{name}"] = values[rows, known // 8]
        found[f"high_{name}"] = values[rows, known - 1 - known // 8]
    return found


def _of_agreement(agreement: np.ndarray, features: Features) -> Features:
    """How well other candidates, of the same family or another, bear each one out."""
    others, size = agreement * (1 - np.eye(len(agreement))), features["size_with_copies"]
    found = {f"like_{name}": (others * (features[f"from_{name}"] > 0)).max(1) for name in FAMILIES[:-1]}
    found["like_finer"] = (others * (size < size[:, None] - 0.3)).max(1)
    found["like_coarser"] = (others * (size > size[:, None] + 0.3)).max(1)
    found["like_others"] = np.log((agreement**8).sum(1))
    return found | {"size_with_copies": np.minimum(size, LARGEST - 1)}


def agreements(partitions: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """The mean of pairwise F and BCubed F of each row of labels against each of `others`, by default its own.

    One pair is added to all counts, so that two partitions without any pairs agree.
    """
    both = partitions if others is None else np.vstack([partitions, others])
    both = np.array([compact(labels) for labels in both])
    sizes = np.array([np.bincount(labels)[labels] for labels in both])
    count, n, by_node = len(partitions), both.shape[1], np.ascontiguousarray(both.T)
    shares, pairs, out = np.ascontiguousarray(1 / sizes.T), sizes.sum(1) - n, np.zeros((count, len(both)))

    def one(row: int, _: int) -> None:
        first = row if others is None else count
        shared, precision, recall = _overlaps(*groups(both[row], both[row].max() + 1), by_node, shares, first)
        pairwise = (2 * (shared - n) + 2) / (pairs[row] + pairs[first:] + 2)
        out[row, first:] = pairwise / 2 + precision * recall / (precision + recall) / n

    map_blocks(one, count, 1)
    return np.maximum(out, out.T) if others is None else out[:, count:]


@kernel
def _overlaps(
    starts: np.ndarray, members: np.ndarray, labels: np.ndarray, shares: np.ndarray, first: int
) -> np.ndarray:
    """Sums over the nodes, against each partition from `first` on: the nodes that share both of its clusters,
    and their shares of the one and of the other. `labels` and `shares`, 1 / size, are (n, partitions).
    """
    width, skipped = np.uint64(labels.shape[1] - first), np.uint64(first)
    out, shared, counts = np.zeros((3, width)), np.zeros((len(members), width), np.int32), np.ones(width)
    for c in range(len(starts) - 1):
        span, share = range(starts[c], starts[c + 1]), 1 / (starts[c + 1] - starts[c])
        several = width if share < 1 else np.uint64(0)
        for at in span:
            i = np.uint64(members[at])
            for p in range(several):
                shared[np.uint32(labels[i, skipped + p]), p] += 1
        for at in span:
            i = np.uint64(members[at])
            for p in range(several):
                counts[p] = shared[np.uint32(labels[i, skipped + p]), p]
            for p in range(width):
                count = counts[p] if share < 1 else 1.0
                out[0, p] += count
                out[1, p] += count * share
                out[2, p] += count * shares[i, skipped + p]
        for at in span:
            i = np.uint64(members[at])
            for p in range(several):
                shared[np.uint32(labels[i, skipped + p]), p] = 0
    return out
