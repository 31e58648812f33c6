"""The questions whose answers would improve the clusters most.

A question's worth is what putting its mistake right would add to Q, times the share of that which a
small network expects the answer to bring. scripts/fit_review.py fits the networks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from heapq import merge
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from safetensors.numpy import load_file

from ..constraints.corrections import Constraints, join
from ..core.graph import Graph
from ..kernels import mlp_logits
from ..parallel import map_blocks
from .pieces import Pieces
from .scene import Doubts, Scene

WEIGHTS = Path(__file__).with_name("weights.safetensors")
BLOCK = 1 << 14  # nodes
PAYOFF = {"merge": 1.2, "split": 0.8}  # at F = 0.8, a missing pair costs 2 - F and a wrong one F
# On unfamiliar data the networks overrate small chances of large mistakes, and parts that the method trusts.
CAUTION = 0.25  # so worth falls by this power of a piece's size
TRUSTED = 0.6  # and a split's worth falls towards 0 as its confidence rises from here to 1
FRESH = 0.7  # a split is asked about only if earlier ones leave this much of its piece
COLUMNS = {"question": pl.String, "a": pl.Int64, "b": pl.Int64}


@dataclass(frozen=True)
class Question:
    kind: str
    worth: float
    members: np.ndarray  # the nodes that may be misplaced
    target: int  # the cluster that they may belong in, or not


def ranked(
    graph: Graph,
    nodes: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    confidence: np.ndarray,
    constraints: Constraints,
    limit: int,
    splits: bool = True,
) -> pl.DataFrame:
    """The best questions that the constraints leave open: `merge` or `split`, and two item rows a and b.

    Only the graph's `nodes` are asked about, which are the items `rows`. The other arguments are per item.
    """
    order = np.argsort(labels[rows], kind="stable")
    graph, rows = graph.subgraph(nodes[order]), rows[order]
    if not graph.n_edges:
        return pl.DataFrame(schema=COLUMNS)
    scene = Scene(graph, labels[rows], confidence[rows])
    bonds = join(np.arange(len(labels)), constraints.same)
    marks, ids = constraints.marks(bonds), labels[rows[scene.clusters.starts[:-1]]]
    keys = pl.DataFrame({"cluster": labels[marks.items], "key": marks.keys}).unique()
    held, bond_sizes = bonds[rows], np.bincount(bonds[rows])

    def cuts(start: int, stop: int) -> Iterator[Question]:
        doubts = scene.splits(start, stop)
        distrust = np.minimum((1.01 - doubts.pieces.mean(scene.confidence)) / (1.01 - TRUSTED), 1)
        return _questions("split", doubts, ~_bound(doubts.pieces, held, bond_sizes), distrust)

    found = [_questions("merge", d, ~_barred(ids[d.which], ids[d.targets], keys)) for d in scene.merges()]
    found += map_blocks(cuts, graph.n_nodes, BLOCK) if splits else []
    chosen = _distinct(scene, merge(*found, key=lambda question: -question.worth))
    table = [(kind, *rows[pair]) for kind, pair in islice(chosen, limit)]
    return pl.DataFrame(table, COLUMNS, orient="row")


def ends(scene: Scene, members: np.ndarray, target: int, cut: np.ndarray) -> list[int]:
    """The two nodes to show: the most typical of the members, and of the rest of the target cluster.

    A node that an earlier answer may `cut` off does not stand for its cluster.
    """
    rest = np.setdiff1d(scene.clusters[target], members, assume_unique=True)
    staying = [nodes if cut[nodes].all() else nodes[~cut[nodes]] for nodes in (members, rest)]
    return [nodes[scene.merit[nodes].argmax()] for nodes in staying]


def _questions(
    kind: str, doubts: Doubts, open_: np.ndarray, factor: np.ndarray | float = 1
) -> Iterator[Question]:
    """The open doubts by falling worth. They are rated at once, and made into questions on demand."""
    pieces, which, targets = doubts.pieces, doubts.which, doubts.targets
    worth = PAYOFF[kind] * doubts.gain * _expected(kind, doubts.signs) * factor
    worth /= pieces.sizes[which] ** CAUTION
    order = np.argsort(-worth, kind="stable")
    return (Question(kind, worth[i], pieces[which[i]], targets[i]) for i in order[open_[order]])


def _expected(kind: str, signs: np.ndarray) -> np.ndarray:
    logits = mlp_logits([layer for name, layer in _layers() if name.startswith(kind)], signs)
    return np.exp(-np.logaddexp(0, -logits))


@cache
def _layers() -> list[tuple[str, np.ndarray]]:
    return sorted(load_file(WEIGHTS).items())


def _barred(a: np.ndarray, b: np.ndarray, keys: pl.DataFrame) -> np.ndarray:
    """Whether the two clusters share a key, so that a constraint keeps them apart."""
    pairs = pl.DataFrame({"cluster": a, "b": b}).with_row_index().join(keys, "cluster")
    clashes = pairs.join(keys, left_on=["b", "key"], right_on=["cluster", "key"])
    return np.bincount(clashes["index"].to_numpy(), minlength=len(a)) > 0


def _bound(pieces: Pieces, bonds: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Whether `same` or a tag ties a member of each piece to a node outside it."""
    held = bonds[pieces.members]
    places, counts = np.unique((pieces.owners() << 32 | held)[sizes[held] > 1], return_counts=True)
    return np.bincount(places[counts < sizes[places & 0xFFFFFFFF]] >> 32, minlength=len(pieces)) > 0


def _distinct(scene: Scene, questions: Iterator[Question]) -> Iterator[tuple[str, list[int]]]:
    """The kind and the two nodes of each question that no answer to the earlier ones could settle."""
    cut, left = np.zeros(len(scene.labels), np.bool_), scene.sizes.copy()
    group = np.arange(len(left))
    for question in questions:
        members, target = question.members, question.target
        if question.kind == "merge":
            one, other = group[scene.labels[members[0]]], group[target]
            if one == other:
                continue
            group[group == one] = other
        else:
            new = np.count_nonzero(~cut[members])
            if cut[members[scene.merit[members].argmax()]] or not FRESH * len(members) <= new < left[target]:
                continue
            cut[members] = True
            left[target] -= new
        yield question.kind, ends(scene, members, target, cut)
