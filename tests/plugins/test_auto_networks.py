"""`auto` on networks, neighbour matrices and scored pairs."""

from itertools import pairwise

import networkx as nx
import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits
from sklearn.neighbors import kneighbors_graph

import graphclust
from graphclust.metrics import quality
from graphclust_plugins.auto import communities
from graphclust_plugins.auto.networks import generate, sweep
from graphclust_plugins.auto.networks.network import Network


def planted(count, size, degree, mixing, directed=False):
    inside, between = degree * (1 - mixing) / (size - 1), degree * mixing / (count * size - size)
    graph = nx.random_partition_graph([size] * count, inside, between, seed=0, directed=directed)
    return graph, np.array(graph) // size


def test_the_karate_club_has_two_factions():
    club = nx.karate_club_graph()
    assert quality([side for _, side in club.nodes(data="club")], graphclust.cluster(club).labels) > 85


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize("shape", [(2, 400, 10, 0.1), (150, 10, 8, 0.2), (20, 60, 16, 0.4)])
def test_planted_communities_of_any_size_are_found(shape, quick, monkeypatch):
    monkeypatch.setattr(sweep, "THOROUGH", 0 if quick else sweep.THOROUGH)
    graph, truth = planted(*shape)
    result = graphclust.cluster(graph)
    assert quality(truth, result.labels) > 93
    assert result.support[result.level] == max(value or 0 for value in result.support)
    purity = np.mean(
        [
            np.mean(truth[result.labels == label] == own)
            for label, own in zip(result.labels, truth, strict=True)
        ]
    )
    assert result.confidence.mean() == pytest.approx(purity, abs=0.12)


def test_a_ring_of_cliques_has_no_resolution_limit():
    assert graphclust.cluster(nx.ring_of_cliques(200, 5)).n_clusters == 200


def test_a_random_graph_gets_little_support_for_any_split():
    result = graphclust.cluster(nx.gnm_random_graph(600, 4000, seed=0))
    splits = [
        value or 0
        for value, level in zip(result.support, result.levels, strict=True)
        if np.bincount(level).max() < 300
    ]
    assert max(splits) < 0.5


def test_weights_alone_can_tell_communities():
    truth, rng = np.arange(60) % 5, np.random.default_rng(0)
    matrix = np.triu(np.where(truth[:, None] == truth, 40, 5) * rng.uniform(0.5, 1.5, (60, 60)), 1)
    assert quality(truth, graphclust.cluster(nx.from_numpy_array(matrix + matrix.T)).labels) == 100


def test_the_fit_of_a_directed_network_is_its_directed_modularity():
    graph, truth = planted(4, 20, 6, 0.2, directed=True)
    result = graphclust.cluster(graph)
    assert quality(truth, result.labels) > 90
    found = Network.of(result.graph).fit(result.labels).objective()
    assert found == pytest.approx(nx.community.modularity(graph, result.communities()))


def test_pairs_with_low_scores_stay_apart():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(300), rng.integers(1, 5, 300))
    a, b = np.nonzero(np.triu(truth[:, None] // 2 == truth // 2, 1))
    scores = np.where(truth[a] == truth[b], rng.uniform(0.8, 1, len(a)), rng.uniform(0.01, 0.2, len(a)))
    result = graphclust.cluster(pl.DataFrame({"source": a, "target": b, "weight": scores}))
    assert quality(truth[np.array(result.ids, int)], result.labels) > 98


def test_a_connectivity_matrix_gives_the_digits():
    vectors, digits = load_digits(return_X_y=True)
    assert quality(digits, graphclust.cluster(kneighbors_graph(vectors, 15), kind="affinity").labels) > 78


def test_an_adjacency_matrix_keeps_the_edges_of_its_hubs():
    graph, _ = planted(6, 80, 60, 0.6)
    found = [
        graphclust.cluster(nx.to_scipy_sparse_array(graph), kind=kind).labels
        for kind in ("graph", "affinity")
    ]
    assert quality(*found) == 100


def test_a_lower_granularity_only_merges():
    found = [graphclust.cluster(nx.karate_club_graph(), granularity=value) for value in (8, 2, 1, 0.5, 0.2)]
    assert found[0].n_clusters > found[2].n_clusters > found[-1].n_clusters
    for fine, coarse in pairwise(found):
        assert len(set(zip(fine.labels, coarse.labels, strict=True))) == fine.n_clusters


@pytest.mark.parametrize("nodes", [800, 40_000])
def test_threads_do_not_matter(nodes, monkeypatch):
    rng = np.random.default_rng(0)
    sources = rng.integers(nodes, size=6 * nodes)
    targets = np.where(
        rng.random(len(sources)) < 0.8,
        sources // 20 * 20 + rng.integers(20, size=len(sources)),
        sources[::-1],
    )
    found = []
    for threads in ("1", "4"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(
            communities.cluster(graphclust.Graph.network(nodes, sources, targets, np.ones(len(sources))))
        )
    assert np.array_equal(found[0].levels, found[1].levels) and np.array_equal(
        found[0].confidence, found[1].confidence
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("graph", "count"),
    [
        (nx.path_graph(2), 1),
        (nx.complete_graph(7), 1),
        (nx.star_graph(30), 1),
        (nx.DiGraph([(0, 1), (2, 3)]), 2),
        (nx.empty_graph(3), 3),
        (nx.disjoint_union_all([nx.complete_graph(size) for size in (1, 2, 3, 30)]), 4),
    ],
)
def test_plain_shapes(graph, count):
    assert graphclust.cluster(graph).n_clusters == count


@pytest.mark.parametrize("kind", generate.KINDS)
def test_generated_networks_link_classes_more_than_chance_would(kind):
    ends, weights, classes = kind(np.random.default_rng(1), 400)
    graph = graphclust.Graph.network(400, *ends, weights)
    assert Network.of(graph).fit(classes).objective() > 0.1
