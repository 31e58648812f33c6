"""Constraints over any labels, and ids carried from one partition to the next."""

from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

import graphclust
from graphclust.constraints.corrections import Constraints, enforce
from graphclust.database.operations.assignment import inherit
from graphclust.metrics import quality


@given(st.integers(0, 10**6))
def test_every_constraint_holds_and_nothing_else_changes(seed):
    rng, n = np.random.default_rng(seed), 40
    graph = graphclust.knn_graph(rng.standard_normal((n, 9)), k=rng.integers(1, 9).item())
    labels, same = rng.integers(0, 8, n), rng.integers(0, n, (rng.integers(5), 2))
    must_link = nx.empty_graph(n)
    must_link.add_edges_from(same)
    different = np.array([p for p in rng.integers(0, n, (8, 2)) if not nx.has_path(must_link, *p)]).reshape(
        -1, 2
    )
    sources = [str(s) if s < 5 else None for s in rng.integers(0, 12, n)]
    out = enforce(labels, Constraints(pl.Series(sources), None, same, different), graph.subgraph)

    shared = [(a, b) for a, b in combinations(range(n), 2) if sources[a] and sources[a] == sources[b]]
    apart = [*different, *(pair for pair in shared if not nx.has_path(must_link, *pair))]
    assert all(out[a] == out[b] for a, b in same)
    assert all(out[a] != out[b] for a, b in apart)
    must_link.add_edges_from((a, b) for a, b in combinations(range(n), 2) if labels[a] == labels[b])
    for group in nx.connected_components(must_link):
        assert not set(out[list(group)]) & set(np.delete(out, list(group)))
        if not any(a in group and b in group for a, b in apart):
            assert len(set(out[list(group)])) == 1


def test_different_finds_the_boundary_between_two_people(people):
    for sizes in ([8, 5], [80, 50], [100, 3]):
        x, y = people(sizes)
        pair = np.array([[np.argmax(y == 0), np.argmax(y == 1)]])
        out = enforce(np.zeros(len(y), int), Constraints(different=pair), graphclust.knn_graph(x).subgraph)
        assert quality(y, out) == 100


def test_different_within_one_person_costs_one_item(people):
    for size in (8, 30, 100):
        graph = graphclust.knn_graph(people([size])[0])
        out = enforce(np.zeros(size, int), Constraints(different=np.array([[0, 1]])), graph.subgraph)
        assert np.bincount(out).tolist() == [size - 1, 1]


@given(st.lists(st.tuples(st.integers(-1, 5), st.integers(0, 5)), min_size=1))
def test_ids_go_to_the_largest_overlaps_first(pairs):
    old, new = np.array(pairs).T
    expected = [-1] * (new.max() + 1)
    for (given_id, part), _ in sorted(Counter(pairs).items(), key=lambda entry: (-entry[1], entry[0])):
        if given_id >= 0 and expected[part] < 0 and given_id not in expected:
            expected[part] = given_id
    assert inherit(old, new).tolist() == expected
