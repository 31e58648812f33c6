"""The default method, on situations that break other tools."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_circles, make_moons

import graphclust
from graphclust.metrics import evaluate, quality

seeds = pytest.mark.parametrize("seed", range(3))


def labels_of(*arguments, **options):
    return graphclust.cluster(*arguments, **options).labels


def same_partition(a, b):
    return len(set(zip(a.tolist(), b.tolist(), strict=True))) == len(set(a.tolist())) == len(set(b.tolist()))


def around(centres, counts, noise, seed):
    """Vectors around given centres, and their classes."""
    truth = np.repeat(np.arange(len(centres)), counts)
    return centres[truth] + noise * np.random.default_rng(seed + 50).standard_normal(
        (len(truth), centres.shape[1])
    ), truth


def faces(count, seed, d=128):
    return np.random.default_rng(seed).standard_normal((count, d))


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize(
    "sizes", [[1], [2], [1, 1], [2, 1], [1, 1, 1], [3], [4, 3, 2, 1], [1] * 10, [9, 8, 1, 7]]
)
def test_a_few_items(people, sizes, metric):
    x, y = people(sizes, noise=0.02)
    assert same_partition(labels_of(x, metric=metric), y)


@pytest.mark.parametrize("n", [10, 25, 200, 3000])
@pytest.mark.parametrize("noise", [0.2, 0.7])
def test_one_person_only(people, n, noise):
    assert labels_of(people([n], 128, noise)[0]).max() == 0


@pytest.mark.parametrize("n", [10, 25, 200, 3000])
@pytest.mark.parametrize("d", [64, 512])
def test_strangers_only(people, n, d):
    assert len(set(labels_of(people([1] * n, d)[0]))) == n


@pytest.mark.parametrize("length", [1, 1.4])
def test_strangers_with_an_offset_like_dlibs_are_not_one_person(length):
    rest = faces(100, 0) * np.exp(-np.arange(128) / 30)
    x = 2.3 * np.linalg.norm(rest, axis=1).mean() * faces(1, 1) / 128**0.5 + rest
    assert np.bincount(labels_of(length * x / np.linalg.norm(x, axis=1, keepdims=True))).max() < 10


@seeds
@pytest.mark.parametrize("noise", [0.3, 0.7])
def test_classes_of_very_different_sizes(people, seed, noise):
    x, y = people([1, 2, 5, 500] + [1, 2, 5] * 3 * seed, 128, noise, seed)
    assert same_partition(labels_of(x), y)


@seeds
def test_no_two_people_join_through_blur(seed):
    centres = faces(20, seed)
    x, y = around(centres, 15, 0.5, seed)
    found = labels_of(np.vstack([x, around(centres.mean(0, keepdims=True), 30, 0.1, seed + 1)[0]]))
    assert same_partition(found[: len(y)], y)


@seeds
@pytest.mark.parametrize("others", [0, 10])
def test_look_alikes_with_points_between_them(seed, others):
    centres = faces(2 + others, seed)
    centres[1] = 0.6 * centres[0] + 0.8 * centres[1]
    x, y = around(centres, 25, 0.35, seed)
    between = centres[0] + np.array([[0.3], [0.5], [0.7]]) * (centres[1] - centres[0])
    assert same_partition(labels_of(np.vstack([x, between]))[: len(y)], y)


@seeds
@pytest.mark.parametrize("shots", [3, 8, 40])
def test_bursts_of_one_person(seed, shots):
    x, y = around(faces(15, seed), 20, 0.5, seed)
    bursts = around(x[y == 0], shots, 0.03, seed + 1)[0]
    assert same_partition(labels_of(np.vstack([bursts, x[y > 0]])), np.r_[[0] * len(bursts), y[y > 0]])


@pytest.mark.parametrize("engine", ["exact", "partitioned", "hnsw"])
def test_exact_copies(engine):
    y = np.arange(5000) % 5
    assert same_partition(labels_of(faces(5, 0)[y], engine=engine), y)


def test_memory_stays_linear_with_half_the_items_in_one_class(people):
    peaks = []
    for n in (5000, 5000, 20_000):  # the first run loads the kernels
        x, y = people([n // 2] + [20] * (n // 40))
        tracemalloc.start()
        found = labels_of(x, engine="partitioned")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert quality(y, found) > 99
    assert peaks[2] < 5 * peaks[1]


@pytest.mark.parametrize("offset", [0, 2.5, 6])
def test_scale_and_a_common_offset_hardly_matter(people, offset):
    x = people([1] * 100 + [3] * 30 + [25] * 40 + [150], 128, 0.7)[0]
    rng = np.random.default_rng(0)
    moved = (x + offset * rng.standard_normal(128)) * rng.uniform(0.01, 100, (len(x), 1))
    assert quality(labels_of(x), labels_of(moved)) > 98


@pytest.mark.parametrize("engine", ["exact", "partitioned"])
def test_row_order_threads_and_reruns_change_nothing(people, monkeypatch, engine):
    x = people([1] * 500 + [8] * 200 + [100] * 30, 32, 1.0)[0]
    order = np.random.default_rng(0).permutation(len(x))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    first = graphclust.cluster(x, engine=engine)
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    second = graphclust.cluster(x[order], engine=engine)
    assert np.array_equal(first.labels[order], second.labels)
    assert np.array_equal(first.confidence[order], second.confidence)


def test_an_untidy_graph():
    graph = nx.MultiGraph(nx.ring_of_cliques(4, 6))
    graph.add_nodes_from(["alone", "looped"])
    graph.add_weighted_edges_from([("looped", "looped", 1), (0, 1, 2), (0, 12, -3)])
    assert same_partition(labels_of(graph), np.r_[np.arange(24) // 6, 4, 5])


@pytest.mark.parametrize("form", ["distance", "asymmetric", "signed", "kernel", "blocks", "sparse"])
def test_matrices(people, form):
    x, y = people([20] * 10 + [6] * 5 + [70])
    far, cosines = cdist(x, x), 1 - cdist(x, x, "cosine")
    kind, matrix = {
        "distance": ("distance", far),
        "asymmetric": ("distance", far * np.random.default_rng(0).uniform(0.95, 1.05, far.shape)),
        "signed": ("affinity", cosines - 0.3),
        "kernel": ("affinity", np.exp(-(far**2) / 20)),
        "blocks": ("affinity", (y == y[:, None]) * 1.0),
        "sparse": ("affinity", sp.csr_array(cosines * (cosines > 0.5))),
    }[form]
    assert quality(y, labels_of(matrix, kind=kind)) > 98


@pytest.mark.parametrize(
    "made",
    [
        make_blobs(900, centers=[[3, 3], [12, 12], [24, 24]], random_state=0),
        make_moons(1000, noise=0.05, random_state=0),
        make_circles(1000, noise=0.04, factor=0.4, random_state=0),
    ],
)
def test_points_in_a_plane(made):
    scores = evaluate(made[1], labels_of(made[0]))
    assert scores["pairwise_precision"] > 99.5
    assert scores["clusters"] <= 2 * scores["true_clusters"]
    assert "cosine ignores length" in graphclust.cluster(made[0], metric="cosine").summary()


def test_large_clusters_in_a_plane():
    x, y = make_blobs(45_000, centers=[[0, 0], [9, 9], [0, 20]], random_state=1)
    assert quality(y, labels_of(x)) > 99


def test_granularity_moves_from_coarse_to_fine(people):
    x = people([1] * 100 + [12] * 100, 24, 0.8)[0]
    counts = [graphclust.cluster(x, granularity=g).n_clusters for g in (0.25, 0.5, 1, 2, 4)]
    assert counts == sorted(set(counts))


def test_wrong_items_are_the_least_confident(people):
    x, y = people([15] * 150, 32, 0.9)
    result = graphclust.cluster(x)
    joined = result.labels == result.labels[:, None]
    wrong = joined & (y != y[:, None])
    kept = result.confidence > np.quantile(result.confidence, 0.1)
    assert 0 < wrong[kept][:, kept].sum() < 0.6 * wrong.sum()
