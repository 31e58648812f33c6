"""The questions whose answers would improve the clusters most.

A question's worth is the chance that the clustering is wrong about it, times what its answer would
add to pairwise and BCubed F. The chance is read off the stored graph, so it serves any method.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from ..corrections import Constraints, join
from ..graph import Graph
from ..splitting import Links, between, sharpened
from .settle import binding_names, names_of, tagged_pairs
from .state import State

Signs = dict[str, np.ndarray]
ROUNDS = 30  # of diffusion, which finds a cluster's loosest part

# The log-odds that the clustering is wrong, as weights of the signs' logarithms: see scripts/fit_review.py.
WEIGHTS = Path(__file__).with_name("review.json")


@dataclass(frozen=True)
class Doubts:
    """Possible mistakes of one kind: `apart` clusters, a cluster's `halves`, or a `member`."""

    kind: str
    ends: np.ndarray  # (2, m) the rows to ask about
    gain: np.ndarray  # (m,) what putting each right would add to F
    signs: Signs

    def evidence(self) -> Signs:
        logs = {name: np.log(sign + 1e-9).clip(-8, 8) for name, sign in self.signs.items()}
        return logs | {"constant": np.ones(len(self.gain))}


def questions(state: State, limit: int) -> pl.DataFrame:
    """`merge` pairs two clusters' most typical items; `split` a doubtful item and a typical one."""
    graph, labels = state.graph, state.labels
    found = _open(state, _ranked(state), limit)
    a, b = found["a"].to_numpy(), found["b"].to_numpy()
    sizes = np.bincount(labels)
    return pl.DataFrame(
        {
            "answer": pl.Series([None] * len(a), dtype=pl.String),
            "question": found["question"],
            "item": state.ids.gather(a),
            "other": state.ids.gather(b),
            "cluster": labels[a],
            "other_cluster": labels[b],
            "size": sizes[labels[a]],
            "other_size": sizes[labels[b]],
            "name": names_of(state, labels[a]),
            "other_name": names_of(state, labels[b]),
            "distance" if graph.space.is_distance else "similarity": _values(graph, a, b),
        }
    )


def _ranked(state: State) -> pl.DataFrame:
    """Every question, as two rows and a worth, the most useful first."""
    weights, found = json.loads(WEIGHTS.read_text()), []
    for some in doubts(state):
        odds = sum(weights[some.kind][name] * value for name, value in some.evidence().items())
        rows = pl.DataFrame({"a": some.ends[0], "b": some.ends[1], "worth": some.gain / (1 + np.exp(-odds))})
        found.append(rows.with_columns(question=pl.lit("merge" if some.kind == "apart" else "split")))
    return pl.concat(found).sort("worth", "a", "b", descending=True)


def doubts(state: State) -> Iterator[Doubts]:
    graph, labels, n = state.graph, state.labels, len(state)
    arcs = graph.sources(), graph.indices, sharpened(graph)
    inside = labels[arcs[0]] == labels[arcs[1]]
    ties = arcs[0][inside], arcs[1][inside], arcs[2][inside]
    hold, sizes = _strength(n, *ties), np.bincount(labels)  # hold: how firmly an item sits in its cluster
    side = _sides(labels, ties, hold)
    halves = 2 * labels + (side > 0)
    for kind, parts, merit, crossing in [
        ("apart", labels, hold, ~inside),
        ("halves", halves, hold * np.abs(side), inside),
    ]:
        pairs, signs = _borders(state, parts, arcs, crossing)
        yield Doubts(kind, _best(parts, merit)[pairs], _gain(sizes, *np.bincount(parts)[pairs]), signs)
    centre = _best(labels, hold)[labels]
    rows = np.flatnonzero(centre != np.arange(n))
    size = sizes[labels[rows]]
    signs = {
        "doubt": 1.01 - state.confidence[rows],
        "hold": hold[rows] / _usual(hold),
        "hold against its mates'": hold[rows] * size / (np.bincount(labels, hold)[labels[rows]] + 1e-30),
        "size": size,
    }
    yield Doubts("member", np.stack([rows, centre[rows]]), _gain(sizes, np.ones(len(rows)), size - 1), signs)


def _borders(state: State, parts: np.ndarray, arcs: Links, keep: np.ndarray) -> tuple[np.ndarray, Signs]:
    """The pairs (2, m) of parts that the arcs in the mask `keep` join, the smaller first, and their signs."""
    lengths, counts = state.graph.distances() + 1e-9, np.bincount(parts)
    own, within = parts[arcs[0]], parts[arcs[0]] == parts[arcs[1]]
    keep = keep & ~within
    ends = arcs[0][keep], arcs[1][keep]
    a, b, cut = between(parts, (*ends, arcs[2][keep]))
    gap = between(parts, (*ends, lengths[keep]))[2] / between(parts, (*ends, np.ones(len(ends[0]))))[2]
    small, large = pairs = np.where(counts[a] < counts[b], [a, b], [b, a])
    usual = _usual(lengths[within])
    spread = (np.bincount(own, lengths * within, len(counts)) + usual) / (
        np.bincount(own, within, len(counts)) + 1
    )
    volume = np.bincount(parts, _strength(len(parts), *arcs)) + 1e-30
    outward = np.bincount(parts, _strength(len(parts), arcs[0], arcs[1], arcs[2] * ~within)) + 1e-30
    doubt = 1.01 - np.bincount(parts, state.confidence) / counts.clip(1)
    low, middle, high = np.quantile(np.log(np.bincount(state.labels)[state.labels]), [0.25, 0.5, 0.75])
    oversize = (np.log(counts[a] + counts[b]) - middle) / (high - low + 0.2)
    return pairs, {
        "share of the smaller part's weight": cut / volume[small],
        "share of the smaller part's outward weight": cut / outward[small],
        "share of the larger part's outward weight": cut / outward[large],
        "gap over the smaller part's spread": gap / spread[small],
        "gap over the larger part's spread": gap / spread[large],
        "gap over the usual spread": gap / usual,
        "smaller size": counts[small],
        "larger size": counts[large],
        "doubt in the smaller part": doubt[small],
        "doubt in the larger part": doubt[large],
        "joint size against the usual": np.exp(oversize.clip(-1, 2)),
        "smaller size against the usual": counts[small] / np.exp(middle),
        "usual doubt": np.full(len(cut), 1.01 - state.confidence.mean()),
    }


def _sides(labels: np.ndarray, ties: Links, hold: np.ndarray) -> np.ndarray:
    """Each cluster's Fiedler vector, by diffusion: its sign halves the cluster where that is loosest."""
    (sources, targets, weights), n = ties, len(labels)
    volume = np.bincount(labels, hold) + 1e-30
    side = np.random.default_rng(0).standard_normal(n)
    for _ in range(ROUNDS):
        pull = np.bincount(sources, weights * side[targets], n) + np.bincount(
            targets, weights * side[sources], n
        )
        side = 0.3 * side + 0.7 * pull / (hold + 1e-30)
        side -= (np.bincount(labels, hold * side) / volume)[labels]
        side /= np.sqrt(np.bincount(labels, side**2))[labels] + 1e-30
    return side


def _usual(values: np.ndarray) -> float:
    return float(np.median(values[values > 0])) if values.any() else 1.0


def _gain(sizes: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """What pairwise and BCubed F gain, to first order, when groups of these sizes are put right."""
    return a * b / (sizes @ sizes) + a * b / (a + b) / sizes.sum()


def _open(state: State, found: pl.DataFrame, limit: int) -> pl.DataFrame:
    """The first questions that neither a constraint nor an earlier question's answer would settle."""
    labels, everyone = state.labels, np.arange(len(state))
    same = np.concatenate([state.pairs("same"), tagged_pairs(state)])
    bonds = join(everyone, same)
    marks = Constraints(
        state.items["source"], binding_names(state, everyone), same, state.pairs("different")
    ).marks(bonds)
    order = np.argsort(labels[marks.items], kind="stable")
    marks = marks.where(order)
    starts = np.searchsorted(labels[marks.items], np.arange(labels.max(initial=0) + 2))
    chosen, asked = [], set()
    for index, (question, a, b) in enumerate(found.select("question", "a", "b").iter_rows()):
        if question == "merge":
            mine, theirs = (slice(*starts[labels[row] : labels[row] + 2]) for row in (a, b))
            settled = len(np.intersect1d(marks.keys[mine], marks.keys[theirs])) > 0
        else:
            settled = bonds[a] == bonds[b]
        if not settled and (pair := frozenset([a, b])) not in asked:
            asked.add(pair)
            chosen.append(index)
            if len(chosen) == limit:
                break
    return found[chosen]


def _strength(n: int, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (np.bincount(sources, weights, n) + np.bincount(targets, weights, n)).astype(np.float64)


def _best(labels: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """For each label, its row of the highest merit."""
    best, order = np.zeros(labels.max(initial=-1) + 1, np.int64), np.argsort(merit, kind="stable")
    best[labels[order]] = order
    return best


def _values(graph: Graph, a: np.ndarray, b: np.ndarray) -> pl.Series:
    """The user's measure between the rows; without vectors, only where the one lists the other."""
    if graph.points is not None:
        return pl.Series(graph.points.subset(a).measure(graph.points, b[:, None])[1][:, 0])
    values = replace(graph, weights=graph.values).to_scipy()
    return pl.Series(
        [values[i, j] or values[j, i] or None for i, j in zip(a, b, strict=True)], dtype=pl.Float32
    )
