import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import graphclust
from graphclust.metrics import evaluate, quality
from graphclust_plugins import replicator


def dense(graph, data):
    matrix = np.zeros((graph.n_nodes, graph.n_nodes))
    matrix[graph.sources(), graph.indices] = data
    return matrix


def dense_affinities(distances, neighbors):
    order = np.argsort(distances, 1)
    scale = np.sort(distances, 1)[:, min(10, neighbors)]
    kept = np.argsort(order, 1) <= neighbors
    return np.exp(-(distances**2) / np.outer(scale, scale)) * kept


def dense_diffusion(affinities, rounds):
    game = affinities / affinities.sum(1, keepdims=True)
    rows = []
    for x in game:
        for _ in range(rounds):
            x = x * (game @ x) / (x @ game @ x)
        rows.append(x)
    return np.array(rows) * (1 - np.eye(len(game)))


def dense_replicator_graph(diffused, links):
    chosen = (np.argsort(np.argsort(-diffused, 1), 1) < links) & (diffused > 0)
    scaled = diffused / diffused.max(1, keepdims=True)
    return (scaled + scaled.T) / 2 * (chosen & chosen.T)


def dense_merging(weights, c):
    n = len(weights)
    groups, inner = [{i} for i in range(n)], [0.0] * n
    edges = [(1 - weights[a, b], a, b) for a, b in np.argwhere(np.triu(weights))]
    for gap, i, j in sorted(edges):
        if j not in groups[i] and gap <= min(inner[i] + c / len(groups[i]), inner[j] + c / len(groups[j])):
            union = groups[i] | groups[j]
            for member in union:
                groups[member], inner[member] = union, gap
    return [min(group) for group in groups]


@given(st.integers(0, 999), st.integers(3, 50), st.integers(2, 35), st.integers(0, 4), st.floats(0.3, 8))
def test_each_step_agrees_with_its_dense_version(seed, n, neighbors, rounds, granularity):
    points = np.random.default_rng(seed).standard_normal((n, 5))
    distances, neighbors = cdist(points, points), min(neighbors, n - 1)
    graph = graphclust.knn_graph(distances, neighbors, kind="distance")
    expected = dense_diffusion(dense_affinities(distances, neighbors), rounds)
    diffused = replicator.diffuse(graph, replicator.affinities(graph, 0), rounds)
    np.testing.assert_allclose(dense(graph, diffused), expected, rtol=1e-3, atol=1e-9)

    settings = {
        "neighbors": neighbors,
        "rounds": rounds,
        "granularity": granularity,
        "links": 4,
        "prune": False,
        "adopt": False,
    }
    result = graphclust.cluster(distances, "replicator", kind="distance", **settings)
    linked = dense(result.linked, result.linked.weights)
    np.testing.assert_allclose(linked, dense_replicator_graph(expected, 4), atol=1e-4)
    assert quality(dense_merging(linked, 3 / granularity), result.labels) == 100


def test_without_a_number_of_rounds_the_strategies_are_stable(people):
    graph = graphclust.knn_graph(people([8, 8], d=4)[0], 15, metric="euclidean")
    payoffs = replicator.affinities(graph, 0)
    settled = dense(graph, replicator.diffuse(graph, payoffs, None))
    np.testing.assert_allclose(settled, dense_diffusion(dense(graph, payoffs) + np.eye(16), 3000), atol=1e-3)


def test_items_that_nobody_lists_back_are_adopted_but_strangers_are_not(people):
    vectors, truth = people([200] * 3 + [1] * 10, d=128)
    plain, adopting = (
        graphclust.cluster(vectors, "replicator", adopt=adopt).labels for adopt in (False, True)
    )
    assert quality(truth, plain) < quality(truth, adopting)
    assert (np.bincount(adopting)[adopting[truth >= 3]] == 1).all()


@pytest.mark.parametrize("shift", [0, -100])
def test_negative_and_asymmetric_affinities(people, shift):
    vectors, truth = people([15] * 6)
    affinities = np.corrcoef(vectors) + np.random.default_rng(0).normal(0, 0.03, (90, 90)) + shift
    assert quality(truth, graphclust.cluster(affinities, "replicator", kind="affinity").labels) > 95


def test_the_defaults_on_shapes_and_drawings(shared_data):
    scores = {}
    for name in ("mpeg7", "omniglot"):
        path = shared_data / f"{name}.npz"
        scores[name] = evaluate(np.load(path)["y"], graphclust.cluster(path, "replicator").labels)
    assert scores["mpeg7"]["nmi"] >= 92.7
    assert scores["omniglot"]["q"] > 51.4
