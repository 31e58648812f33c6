"""The questions whose answers would improve the clusters most.

A question's benefit is what correcting its mistake would add to Q, times the probability, from a small
network, that the answer brings that gain. scripts/fit_review.py fits the networks.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from heapq import merge
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from safetensors import safe_open

from ..constraints.corrections import Constraints, join, tag_pairs
from ..core.clustering import Clustering
from ..core.graph import Graph
from ..kernels import mlp_logits
from ..parallel import map_blocks
from .candidates import Candidates, Context
from .parts import Parts

WEIGHTS = Path(__file__).with_name("weights.safetensors")
BLOCK = 1 << 14  # nodes
PAYOFF = {"merge": 1.2, "split": 0.8}  # at F = 0.8, a missing pair costs 2 - F and a wrong one F
# On unfamiliar data the networks overrate unlikely large mistakes, and parts that the method trusts.
SIZE_PENALTY = 0.25  # so benefit falls by this power of a part's size
CONFIDENT = 0.6  # and a split's benefit falls towards 0 as its confidence rises from here to 1
MIN_UNCUT = 0.7  # a split is asked about only if earlier ones leave this much of its part
COLUMNS = {"question": pl.String, "a": pl.Int64, "b": pl.Int64}


@dataclass(frozen=True)
class Question:
    kind: str
    benefit: float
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
    hidden: Collection[int] = (),
) -> pl.DataFrame:
    """The best questions that the constraints leave open: `merge` or `split`, and two item rows a and b.

    Only the graph's `nodes` are asked about, which are the items `rows`. The other arguments are per item.
    No question is about a `hidden` cluster.
    """
    order = np.argsort(labels[rows], kind="stable")
    graph, rows = graph.subgraph(nodes[order]), rows[order]
    if not graph.n_edges:
        return pl.DataFrame(schema=COLUMNS)
    context = Context(graph, labels[rows], confidence[rows])
    linked = join(np.arange(len(labels)), constraints.same)
    apart, ids = constraints.cannot_links(linked), labels[rows[context.clusters.starts[:-1]]]
    keys = pl.DataFrame({"cluster": labels[apart.items], "key": apart.keys}).unique()
    groups, linked_sizes = linked[rows], np.bincount(linked[rows])

    def cuts(start: int, stop: int) -> Iterator[Question]:
        candidates = context.splits(start, stop)
        uncertainty = np.minimum((1.01 - candidates.parts.mean(context.confidence)) / (1.01 - CONFIDENT), 1)
        return _questions(
            "split", candidates, ~_must_link(candidates.parts, groups, linked_sizes), uncertainty
        )

    found = [
        _questions("merge", d, ~_cannot_link(ids[d.which], ids[d.targets], keys)) for d in context.merges()
    ]
    found += map_blocks(cuts, graph.n_nodes, BLOCK)
    shown, best = ~np.isin(ids, list(hidden)), merge(*found, key=lambda question: -question.benefit)
    chosen = _distinct(context, (q for q in best if shown[q.target] and shown[context.labels[q.members[0]]]))
    table = [(kind, *rows[pair]) for kind, pair in islice(chosen, limit)]
    return pl.DataFrame(table, COLUMNS, orient="row")


def questions(clustering: Clustering, limit: int) -> pl.DataFrame:
    """`ranked` for a whole clustering, under its names and corrections. An item labelled -1 is alone."""
    labels, items, rows = clustering.labels, clustering.items, clustering.nodes.first
    names = pl.Series(labels).replace_strict(clustering.names, default=None, return_dtype=pl.String)
    same, different = (
        np.zeros((0, 2), np.int64) if p is None else p for p in (clustering.same, clustering.different)
    )
    known = Constraints(
        items.sources,
        names if items.names is None else names.fill_null(items.names),
        np.concatenate([same, tag_pairs(items.names)]),
        different,
    )
    labels = np.where(labels < 0, labels.max(initial=0) + np.cumsum(labels < 0), labels)
    graph, nodes = clustering.node_graph, np.arange(len(rows))
    return ranked(graph, nodes, rows, labels, clustering.confidence, known, limit, clustering.hidden)


def ends(context: Context, members: np.ndarray, target: int, cut: np.ndarray) -> list[int]:
    """The two nodes to show: the most typical of the members, and of the rest of the target cluster.

    A node that an earlier answer may `cut` off does not stand for its cluster.
    """
    rest = np.setdiff1d(context.clusters[target], members, assume_unique=True)
    staying = [nodes if cut[nodes].all() else nodes[~cut[nodes]] for nodes in (members, rest)]
    return [nodes[context.typicality[nodes].argmax()] for nodes in staying]


def _questions(
    kind: str, candidates: Candidates, open_: np.ndarray, factor: np.ndarray | float = 1
) -> Iterator[Question]:
    """The open candidates by falling benefit. They are scored at once, and made into questions on demand."""
    parts, which, targets = candidates.parts, candidates.which, candidates.targets
    benefit = PAYOFF[kind] * candidates.gain * _probability(kind, candidates) * factor
    benefit /= parts.sizes[which] ** SIZE_PENALTY
    order = np.argsort(-benefit, kind="stable")
    return (Question(kind, benefit[i], parts[which[i]], targets[i]) for i in order[open_[order]])


def _probability(kind: str, candidates: Candidates) -> np.ndarray:
    names, layers = _network(kind)
    return np.exp(-np.logaddexp(0, -mlp_logits(layers, candidates.table(names))))


@cache
def _network(kind: str) -> tuple[list[str], list[np.ndarray]]:
    """The names of the features that a network reads, in order, and its layers."""
    with safe_open(WEIGHTS, "numpy") as file:
        layers = [file.get_tensor(key) for key in sorted(file.keys()) if key.startswith(kind)]
        return file.metadata()["features"].split(), layers


def _cannot_link(a: np.ndarray, b: np.ndarray, keys: pl.DataFrame) -> np.ndarray:
    """Whether the two clusters share a key, so that a constraint keeps them apart."""
    pairs = pl.DataFrame({"cluster": a, "b": b}).with_row_index().join(keys, "cluster")
    clashes = pairs.join(keys, left_on=["b", "key"], right_on=["cluster", "key"])
    return np.bincount(clashes["index"].to_numpy(), minlength=len(a)) > 0


def _must_link(parts: Parts, linked: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Whether `same` or a tag links a member of each part to a node outside it."""
    groups = linked[parts.members]
    places, counts = np.unique((parts.owners() << 32 | groups)[sizes[groups] > 1], return_counts=True)
    return np.bincount(places[counts < sizes[places & 0xFFFFFFFF]] >> 32, minlength=len(parts)) > 0


def _distinct(context: Context, questions: Iterator[Question]) -> Iterator[tuple[str, list[int]]]:
    """The kind and the two nodes of each question that no answer to the earlier ones could decide."""
    cut, left = np.zeros(len(context.labels), np.bool_), context.sizes.copy()
    group = np.arange(len(left))
    for question in questions:
        members, target = question.members, question.target
        if question.kind == "merge":
            one, other = group[context.labels[members[0]]], group[target]
            if one == other:
                continue
            group[group == one] = other
        else:
            new = np.count_nonzero(~cut[members])
            if (
                cut[members[context.typicality[members].argmax()]]
                or not MIN_UNCUT * len(members) <= new < left[target]
            ):
                continue
            cut[members] = True
            left[target] -= new
        yield question.kind, ends(context, members, target, cut)
