"""The neighbour graph as fixed-width tables, with what each node's own list says about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphclust import Graph
from graphclust.kernels import nearby_order, random_pair_sqdistances
from graphclust.parallel import kernel, map_blocks

K = 32
PROFILE = (0, 1, 3, 7, 15, 31)  # the ranks whose distances describe a list
NODE_FEATURES = (  # the columns that `describe` gives
    *(f"distance_{rank + 1}" for rank in PROFILE),
    "log_slope",
    "relative_distance_2",
    "relative_distance_32",
    "slope",
    "listed_by",
    "listed_early",
    "largest_step",
    "largest_step_rank",
    "raw",
)


@dataclass(frozen=True, eq=False)
class Lists:
    """Nodes are renumbered so that neighbours lie close in memory; `order` holds their old numbers.

    A short list is padded with the node itself, at its last distance.
    """

    order: np.ndarray  # (n,)
    places: np.ndarray  # (n,) the inverse of `order`
    near: np.ndarray  # (n, K) int32
    far: np.ndarray  # (n, K) log distances; 0 is the distance of two random items, where that is known
    raw: np.ndarray  # (n, K) float16: the same for the uncentred vectors, less `far`
    points: Any  # the nodes' projected vectors, or None
    scale: float  # the distance of two random points
    items: int  # nodes in the whole data, of which these may be a part

    def __len__(self) -> int:
        return len(self.order)


def columns(names: tuple[str, ...], *wanted: str) -> list[int]:
    """The places of some features among all."""
    return [names.index(name) for name in wanted]


def scales(graph: Graph) -> dict[str, Any]:
    """The typical distance of two random items: as the search measures it, and before centring."""
    if graph.points is None:
        top = 1.05 * most if (most := float(graph.weights.max(initial=0))) > 1.001 else 1.0
        found = {"top": top, "signed": bool(graph.weights.min(initial=0) < 0)}
        last = _distances(graph, found)[graph.indptr[1:][np.diff(graph.indptr) > 0] - 1]
        return {
            **found,
            "items": graph.n_nodes,
            "scale": float(np.median(last[last > 0])) if (last > 0).any() else 1.0,
        }
    sample = graph.points.vectors[graph.points.rows[:512]].astype(np.float64)
    if graph.metric == "cosine":
        sample /= np.linalg.norm(sample, axis=1, keepdims=True)
    sample -= np.median(sample, axis=0)
    raw = float(np.sqrt(max(np.quantile(random_pair_sqdistances(sample, 128), 0.8), 0))) or 1.0
    return {"items": graph.n_nodes, "scale": 2**0.5 if graph.metric == "cosine" else raw, "raw_scale": raw}


def _distances(graph: Graph, state: dict[str, Any]) -> np.ndarray:
    """Affinities are read as a Gaussian kernel or, if some are negative, as cosines; the two agree near 1."""
    if graph.metric != "affinity":
        return graph.distances()
    share = np.minimum(graph.weights / np.float32(state["top"]), 1)
    return np.sqrt(1 - share if state["signed"] else -np.log(np.maximum(share, 1e-30)))


def tabulate(graph: Graph, state: dict[str, Any]) -> Lists:
    n = graph.n_nodes
    order = nearby_order(graph.indptr, graph.indices)
    number = np.empty(n, np.int32)
    number[order] = np.arange(n)
    near, far, raw = np.empty((n, K), np.int32), np.empty((n, K), np.float32), np.zeros((n, K), np.float16)
    distances = None if graph.metric == "cosine" else _distances(graph, state)

    indptr, indices = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)

    def logs(values: np.ndarray, scale: float) -> np.ndarray:
        return np.log(np.clip(values / np.float32(scale), 1e-5, 1e3))

    def block(a: int, b: int) -> None:
        arcs = _arcs(indptr, indices, order, number, a, near[a:b])
        if distances is not None:
            far[a:b] = logs(distances.take(arcs), state["scale"])
        else:
            far[a:b] = logs(np.sqrt(2 - 2 * graph.weights.take(arcs)), state["scale"])
            uncentred = logs(np.sqrt(2 - 2 * graph.values.take(arcs)), state["raw_scale"])
            raw[a:b] = np.clip(uncentred - far[a:b], -1, 1)

    map_blocks(block, n, 1 << 11)
    return Lists(
        order,
        number,
        near,
        far,
        raw,
        None if graph.points is None else graph.points.subset(order),
        state["scale"],
        max(state["items"], n),
    )


@kernel
def _arcs(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    number: np.ndarray,
    first: int,
    near: np.ndarray,
) -> np.ndarray:
    """Fills the rows of `near`, which are from `first` on, and returns the arc behind each entry."""
    arcs = np.empty(near.shape, np.int64)
    for at in range(len(near)):
        start, stop = indptr[order[first + at]], indptr[order[first + at] + 1]
        for r in range(near.shape[1]):
            arcs[at, r] = min(start + r, stop - 1)
            near[at, r] = number[np.uint32(indices[np.uint64(start + r)])] if start + r < stop else first + at
    return arcs


def describe(lists: Lists) -> np.ndarray:
    """NODE_FEATURES: the profile of each node's distances, then its place among its neighbours."""
    near, far = lists.near, lists.far
    profile = far[:, PROFILE]
    listed_by, listed_early = np.log1p(_listed_by(near))
    local = np.column_stack([far[:, 1], far[:, -1], far[:, -1] - far[:, 3]])  # second, last, and the slope
    around = neighbour_mean(near, local)
    wider = neighbour_mean(near, around)

    def block(a: int, b: int) -> np.ndarray:
        steps = np.diff(far[a:b, 1:], axis=1) * np.sqrt(np.arange(2, K, dtype=np.float32))
        return np.column_stack(
            [
                profile[a:b],
                np.log(wider[a:b, 2] + np.float32(0.005)),
                squash(local[a:b, :2] - around[a:b, :2], 0.2),
                squash(wider[a:b, 1] - wider[a:b, 0], 0.3),
                listed_by[a:b],
                listed_early[a:b],
                squash(steps.max(1), 0.3),
                np.log1p(steps.argmax(1), dtype=np.float32),
                lists.raw[a:b, ::4].mean(1, np.float32),
            ]
        )

    return np.concatenate(map_blocks(block, len(lists), 1 << 12))


def squash(values: np.ndarray, half: float) -> np.ndarray:
    """Values between -1 and 1, reaching a half at `half`."""
    return values / (np.abs(values) + np.float32(half))


squashed = kernel(squash)  # for other kernels, on one number


def neighbour_mean(near: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of `values` (n, c) over every other neighbour of each node."""
    values = np.ascontiguousarray(values, np.float32)
    out = np.zeros_like(values)
    map_blocks(lambda a, b: _neighbour_mean(near[a:b], values, out[a:b]), len(near), 1 << 13)
    return out


@kernel
def _neighbour_mean(near: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(near)):
        for c in range(values.shape[1]):
            total = np.float32(0)
            for r in range(1, K, 2):
                total += values[np.uint32(near[i, r]), c]
            out[i, c] = total / (K // 2)


@kernel
def _listed_by(near: np.ndarray) -> np.ndarray:
    counts = np.zeros((2, len(near)), np.float32)
    for i in range(len(near)):
        for r in range(K):
            counts[0, near[i, r]] += 1
        for r in range(6):
            counts[1, near[i, r]] += 1
    return counts
