"""What `leiden`, `infomap` and `replicator` share, and their agreement with the libraries."""

import igraph
import leidenalg
import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import graphclust
from graphclust.metrics import quality
from graphclust_plugins import evidence

METHODS = ["leiden", "infomap", "replicator", "threshold"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sizes", [[10] * 3, [20] * 12, [1] * 20 + [2] * 10 + [5] * 10 + [100, 500]])
def test_clear_classes_are_found_untuned(people, method, sizes):
    vectors, truth = people(sizes)
    assert quality(truth, graphclust.cluster(vectors, method).labels) > 90


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("sizes", [[1] * 100, [3, 3, 2, 1, 1]])
def test_strangers_with_a_common_offset_stay_apart(people, method, sizes):
    vectors, truth = people(sizes, d=512)
    assert quality(truth, graphclust.cluster(vectors + 2, method).labels) == 100


@pytest.mark.parametrize("method", METHODS)
def test_matrices_work_like_their_vectors(people, method):
    vectors, truth = people([15] * 6)
    for matrix, kind in ((cdist(vectors, vectors), "distance"), (np.corrcoef(vectors), "affinity")):
        assert quality(truth, graphclust.cluster(matrix, method, kind=kind).labels) > 95


@pytest.mark.parametrize("method", METHODS)
def test_a_matrix_that_relates_nothing_joins_nothing(method):
    assert graphclust.cluster(np.eye(6), method, kind="affinity").n_clusters == 6
    assert graphclust.cluster(1 - np.eye(6), method, kind="distance").n_clusters == 6


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("directed", [False, True])
def test_planted_communities_are_found(method, directed):
    network = nx.planted_partition_graph(6, 15, 0.7, 0.02, seed=0, directed=directed)
    assert quality([node // 15 for node in network], graphclust.cluster(network, method).labels) > 90


@pytest.mark.parametrize("method", [*METHODS, "duplicates"])
def test_row_order_and_threads_do_not_matter(people, method, monkeypatch):
    vectors, _ = people([15] * 300, d=16, noise=0.7)
    order = np.random.default_rng(0).permutation(len(vectors))
    found = []
    for threads, rows in (("1", vectors), ("4", vectors[order])):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(graphclust.cluster(rows, method).labels)
    assert np.array_equal(found[0][order], found[1])


@pytest.mark.parametrize(
    ("method", "name", "coarse", "fine"),
    [
        ("leiden", "resolution", 0.01, 0.5),
        ("infomap", "markov_time", 3, 0.3),
        ("replicator", "granularity", 0.3, 5),
    ],
)
def test_the_main_parameter_sets_the_size_of_clusters(method, name, coarse, fine):
    points = np.random.default_rng(0).uniform(size=(400, 2))
    counts = [
        graphclust.cluster(points, method, metric="euclidean", **{name: v}).n_clusters for v in (coarse, fine)
    ]
    assert 2 * counts[0] < counts[1]


def test_without_reweighting_leiden_reaches_the_best_modularity_of_the_karate_club():
    club = igraph.Graph.Famous("Zachary")
    best = leidenalg.find_partition(club, leidenalg.ModularityVertexPartition, n_iterations=-1, seed=0)
    labels = graphclust.cluster(club, "leiden", reweight=False, iterations=-1).labels
    assert club.modularity(labels.tolist()) == pytest.approx(best.modularity, abs=1e-3)


def test_without_reweighting_infomap_agrees_with_igraphs():
    club = igraph.Graph.Famous("Zachary")
    labels = graphclust.cluster(club, "infomap", reweight=False, trials=10).labels
    assert quality(club.community_infomap(trials=50).membership, labels) == 100


def test_overlaps_agree_with_their_dense_version(people):
    graph = graphclust.knn_graph(people([9, 20, 30])[0], 12).mutual()
    rng = np.random.default_rng(0)
    mass, own = rng.uniform(size=graph.n_edges), rng.uniform(size=graph.n_nodes)
    rows = np.diag(own)
    rows[graph.sources(), graph.indices] = mass
    expected = np.minimum(rows[graph.sources()], rows[graph.indices]).sum(1)
    np.testing.assert_allclose(evidence.overlaps(graph, mass, own, np.arange(59)), expected, rtol=1e-5)


def test_a_network_keeps_its_edges_weighted_by_overlap():
    network = nx.gnp_random_graph(30, 0.2, seed=0)
    rows = nx.to_numpy_array(network) + np.eye(30)
    rows /= rows.sum(1, keepdims=True)
    expected = np.minimum(rows[:, None], rows).sum(2) * nx.to_numpy_array(network)
    linked = graphclust.cluster(network, "leiden").linked
    np.testing.assert_allclose(linked.to_scipy().toarray(), expected, rtol=1e-5)
