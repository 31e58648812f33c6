"""The questions of `review`, what their answers do, and the report's share in them."""

from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import graphclust
from graphclust.constraints.corrections import Constraints, enforce
from graphclust.metrics import quality
from graphclust.review import questions, ranked, ranking
from graphclust.review.arcs import ALL, FIRST, HOME, IN, OUT, SECOND, SELF, WEIGHT, Arcs
from graphclust.review.parts import Parts


def stored(db, source, labels, **options):
    db.store(replace(graphclust.cluster(source, "leiden", **options), labels=np.asarray(labels, np.int64)))


def answer(db, y, limit):
    pairs = db.review(limit).select("item", "other").rows()
    db.apply([("same" if y[int(a)] == y[int(b)] else "different", a, b) for a, b in pairs])
    return pairs


def spoiled(y):
    """Person 0 in two clusters, and persons 1 and 2 in one."""
    return np.where((y == 0) & (np.arange(len(y)) % 2 == 0), y.max() + 1, np.where(y == 2, 1, y))


@pytest.mark.parametrize("kind", ["vectors", "distance", "affinity", "graph"])
def test_a_few_answers_repair_any_kind_of_database(db, people, kind):
    x, y = people([20] * 10)
    chance = np.where(y[:, None] == y, 0.6, 0.01)
    edges = np.triu(np.random.default_rng(0).random(chance.shape) < chance, 1)
    source = {"vectors": x, "distance": cdist(x, x), "affinity": x @ x.T, "graph": nx.Graph(edges * 1.0)}
    stored(db, source[kind], spoiled(y), kind=kind)
    answer(db, y, 5)
    assert quality(y, db.result().labels) == 100


def test_a_refused_merge_leaves_review_and_the_report(db, people):
    x, y = people([14] * 10)
    stored(db, x, spoiled(y))
    halves = {0, 10}

    def proposed():
        result, asked = db.result(), db.review(1000).filter(question="merge")["item", "other"]
        pairs = (
            questions(result, 50).filter(question="merge")["a", "b"].to_numpy(),
            asked.cast(int).to_numpy(),
        )
        return [[set(pair) for pair in spoiled(y)[some]] for some in pairs]

    assert [merges[0] for merges in proposed()] == [halves, halves]
    db.different(*(np.flatnonzero(spoiled(y) == half)[-1] for half in halves))
    assert all(merges and halves not in merges for merges in proposed())


def test_a_confirmed_cluster_is_not_questioned_again(db, people):
    x, y = people([20] * 10)
    stored(db, x, spoiled(y))
    db.same(np.flatnonzero(spoiled(y) == 1))
    splits = db.review(1000).filter(question="split")["item"].cast(int).to_numpy()
    assert len(splits) and not (spoiled(y)[splits] == 1).any()


@pytest.mark.parametrize("x", [np.ones((1, 9)), np.ones((5, 9)), np.zeros((3, 9))])
def test_without_two_distinct_items_there_is_no_question(db, x):
    db.add(x)
    assert db.review().is_empty() and questions(db.result(), 5).is_empty()


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 10**6))
def test_questions_are_distinct_and_open_in_any_blocks(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 60))
    graph = graphclust.knn_graph(rng.standard_normal((n, 9)), k=rng.integers(1, 9).item())
    graph, rows = graph.where(rng.random(graph.n_edges) < rng.choice([0.3, 1])), np.arange(n)
    known = Constraints(
        pl.Series([str(s) if s < 3 else None for s in rng.integers(0, 20, n)], dtype=pl.String)
    )
    labels = 3 * enforce(rng.integers(0, rng.integers(1, n + 1), n), known, graph.subgraph)
    given_ = graph, rows, rows, labels, rng.random(n), known, 1000
    found = ranked(*given_)
    assert len({frozenset(pair) for pair in found["a", "b"].rows() if pair[0] != pair[1]}) == len(found)
    merges = nx.MultiGraph()
    for question, a, b in found.rows():
        assert (labels[a] == labels[b]) == (question == "split")
        if question == "merge":
            merges.add_edge(labels[a], labels[b])
            one, other = (set(known.sources.filter(labels == labels[end]).drop_nulls()) for end in (a, b))
            assert not one & other
    assert not len(merges) or nx.is_forest(merges)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "BLOCK", 7)
        assert sorted(ranked(*given_).rows()) == sorted(found.rows())


@given(st.integers(0, 10**6))
def test_arc_sums_are_the_plain_sums(seed):
    rng, n = np.random.default_rng(seed), 30
    graph, labels = graphclust.knn_graph(rng.standard_normal((n, 9)), k=5), rng.integers(0, 5, n)
    sets = [np.flatnonzero(labels == labels[i])[: rng.integers(1, 9)] for i in range(6)]
    arcs = Arcs.of(graph)
    totals = arcs.sum(Parts.of([len(members) for members in sets], np.concatenate(sets)), labels)
    for members, sums, clusters in zip(sets, totals.sums, totals.clusters, strict=True):
        plain, home = np.zeros((7, 2, 4)), labels[members[0]]  # by cluster; 5 is the part and 6 is nobody
        for i, j, measures in zip(graph.sources(), graph.indices, arcs.measures, strict=True):
            for way, near, far in (OUT, i, j), (IN, j, i):
                plain[5 if far in members else labels[far], way] += measures * (near in members)
        weight = plain[:5, :, WEIGHT].sum(1)
        adjacent = [*(c for c in np.argsort(-weight) if c != home and weight[c] > 0), -1, -1][:2]
        assert clusters[[FIRST, SECOND]].tolist() == adjacent
        expected = [*plain[[5, home, *adjacent]], plain.sum(0)]
        np.testing.assert_allclose(sums[[SELF, HOME, FIRST, SECOND, ALL]], expected, rtol=1e-4)


def parted(graph, pairs):
    known, rows = Constraints(different=np.array(pairs)), np.arange(graph.n_nodes)
    return enforce(np.zeros_like(rows), known, graph.subgraph)


def test_people_parted_from_one_person_do_not_end_up_together():
    y = np.repeat(np.arange(4), 6)
    affinity = np.where(y[:, None] == y, 1, np.where(y[:, None] * y == 0, 0.5, 0.3))  # 0 resembles everyone
    graph = graphclust.knn_graph(affinity, kind="affinity")
    assert quality(y, parted(graph, [(0, 6), (0, 12), (0, 18)])) == 100


def test_strays_parted_from_one_item_take_nobody_along():
    affinity = np.random.default_rng(0).uniform(0.75, 0.8, (40, 40))
    affinity[:2], affinity[:, :2] = 0.6, 0.6
    affinity[:5, :5] = 0.8  # the two strays resemble three true members
    affinity[2:5, 2:5] = 0.9
    labels = parted(graphclust.knn_graph(affinity, kind="affinity"), [(0, 20), (1, 20)])
    assert np.flatnonzero(labels != labels[20]).tolist() == [0, 1]


def test_a_near_duplicate_leaves_with_its_twin(people):
    x = people([60])[0]
    x[0] += 0.8 * np.random.default_rng(1).standard_normal(64)
    x[1] = x[0] + 0.01
    labels = parted(graphclust.knn_graph(x, center=False), [(0, 2)])
    assert np.flatnonzero(labels == labels[0]).tolist() == [0, 1]


def test_an_item_parted_from_one_person_and_tied_to_another_moves_alone(db, people):
    x, y = people([60] * 4)
    stored(db, x, y)
    (*moved, mate), home = np.flatnonzero(y == 0)[:6], np.argmax(y == 1)
    for item in moved:
        db.different(item, mate)
        db.same(item, home)
        y[item] = 1
        assert quality(y, db.result().labels) == 100
