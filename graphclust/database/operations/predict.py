"""Which stored cluster a new vector belongs to, according to the stored method."""

from dataclasses import replace

import numpy as np

from ...core.graph import Graph
from ...core.nodes import Nodes
from ...core.points import Points
from ...methods.registry import Method
from ..state import State
from . import levels, lists, scan
from .assignment import overlaps

ENOUGH = 3_000  # stored nodes that the method sees at least
MARGIN = 1.1  # of a cluster's own extent: the farthest that a newcomer may be from its closest member
STANDS_OUT = 0.8  # ... unless that member is this much closer than the last of the newcomer's neighbours


def predict(state: State, vectors: np.ndarray, method: Method) -> tuple[np.ndarray, np.ndarray]:
    """A cluster id or -1 for each vector, and a confidence."""
    assert state.vectors is not None
    space, search = state.near.space, replace(state.run.search(), engine="auto")
    (closest, _, _), _ = scan.nearest(state.vectors, state.nodes, Points.of(vectors, space), search.k or 1)
    around = state.nodes.first[np.unique(closest[closest >= 0])]
    known = np.flatnonzero(lists.surroundings(state.near, around, ENOUGH))
    if len(known) < ENOUGH:  # any prefix of the nodes is a fair sample of everyone else
        known = np.union1d(known, state.nodes.first[:ENOUGH])
    together = np.concatenate([state.vectors[known], vectors])
    nodes = Nodes.of_vectors(together, drop_zeros=space.metric == "cosine")
    if not len(known):
        return np.full(len(vectors), -1), np.ones(len(vectors), np.float32)
    graph = lists.built(Points(together, nodes.first, space), search)
    found = np.concatenate([state.found[known], np.full(len(vectors), -1)])[nodes.first]
    answer = levels.on_stored_level(state, method, graph, found)
    stored = np.concatenate([state.labels[known], np.full(len(vectors), -1)])[nodes.first]

    # The vote of a newcomer's closest neighbours, among those that the method put it with.
    sources, targets = graph.sources(), graph.indices
    voting = (
        (stored[sources] < 0) & (stored[targets] >= 0) & (answer.labels[sources] == answer.labels[targets])
    )
    pairs, inverse = np.unique(
        sources[voting].astype(np.int64) << 32 | stored[targets[voting]], return_inverse=True
    )
    pairs = pairs[np.argsort(np.bincount(inverse, 1 / (graph.ranks()[voting] + 1) ** 2), kind="stable")]
    clusters, groups, _ = overlaps(stored, answer.labels)  # for one whose list holds only other newcomers
    largest = np.full(graph.n_nodes, -1)
    largest[groups[::-1]] = clusters[::-1]
    labels = largest[answer.labels]
    labels[pairs >> 32] = pairs & 0xFFFFFFFF
    rejected = _far_out(graph, stored, labels, answer.labels)
    labels = np.where(stored >= 0, stored, np.where(rejected, -1, labels))
    confidence = np.where(rejected & (stored < 0), 0.5, np.asarray(answer.confidence)).astype(np.float32)
    at = nodes.of_item[len(known) :]
    return np.where(at >= 0, labels[at], -1), np.where(at >= 0, confidence[at], np.float32(1))


def _far_out(graph: Graph, stored: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Newcomers well outside the cluster that they were given. Some methods leave nobody alone."""
    sources, targets, lengths = graph.sources(), graph.indices, graph.distances()
    extent = np.zeros(stored.max() + 2)
    inside = (stored[sources] >= 0) & (stored[sources] == stored[targets])
    np.maximum.at(extent, stored[sources[inside]], lengths[inside])
    gap, last = np.full(graph.n_nodes, np.inf), np.zeros(graph.n_nodes)
    np.maximum.at(last, sources, lengths)
    member = (labels[sources] == stored[targets]) & (labels[sources] >= 0)
    np.minimum.at(gap, sources[member], lengths[member])
    limit = MARGIN * extent[labels]
    out = (labels >= 0) & (limit > 0) & (gap > limit) & (gap > STANDS_OUT * last)
    # One whose list holds only newcomers follows those of its group that can be measured.
    measured = (stored < 0) & np.isfinite(gap)
    backed = np.bincount(groups, measured & ~out)[groups] > 0
    return np.where(measured, out, (labels >= 0) & ~backed)
