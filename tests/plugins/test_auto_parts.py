"""The kernels of `auto` against plain versions, and its training."""

import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

import graphclust
from graphclust.metrics import quality
from graphclust_plugins.auto import network
from graphclust_plugins.auto.levels import candidates, copies, features, separation
from graphclust_plugins.auto.lists import K, describe, scales, tabulate
from graphclust_plugins.auto.merging import arcs, clusters


@pytest.fixture(scope="module")
def lists(people):
    graph = graphclust.knn_graph(people([1] * 20 + [9] * 10 + [50], noise=0.9)[0], center=True)
    return tabulate(graph, scales(graph))


def test_shared_neighbours_and_triangles(lists):
    nodes = describe(lists)
    scores = arcs.score(lists, nodes, network.load()["first"])
    blocks = arcs.features(lists, nodes, scores)(0, len(lists))
    rows = np.vstack([block.copy() for block in blocks]).reshape(len(lists), K, -1)
    probability = np.zeros((len(lists), len(lists)))
    np.put_along_axis(probability, lists.near, scores.probability, 1)
    for i, r in np.random.default_rng(0).integers([len(lists), K], size=(200, 2)):
        j = lists.near[i, r]
        shared = [len(set(lists.near[i, :m]) & set(lists.near[j, :m])) / m for m in (4, 8, 16, 32)]
        np.testing.assert_allclose(rows[i, r, :4], shared)
        support = probability[i] @ probability[j]
        triangle = rows[i, r, -arcs.SHARED - arcs.TRIANGLE :][:3]
        np.testing.assert_allclose(
            triangle, [probability[i, j], probability[j, i], support / (support + 3)], atol=1e-5
        )


def test_merged_shapes_are_those_of_the_members(lists):
    labels, into = np.arange(len(lists), dtype=np.int32) % 12, np.arange(12, dtype=np.int32) // 3
    shapes = clusters.Shapes.of(lists, labels).merged(into)
    for c in range(4):
        points = lists.points[np.flatnonzero(into[labels] == c)] / lists.scale
        np.testing.assert_allclose(shapes.means[c], points.mean(0), atol=1e-6)
        np.testing.assert_allclose(shapes.spreads[c], points.var(0).sum(), rtol=1e-4)


def test_links_sum_the_arcs_between_clusters(lists):
    rng = np.random.default_rng(0)
    labels, probability = np.arange(len(lists), dtype=np.int32) % 12, rng.random(lists.near.shape, np.float32)
    links = clusters.Links.of(lists, probability, describe(lists), labels)
    mass = np.zeros((12, 12))
    np.add.at(mass, (labels[:, None], labels[lists.near]), probability)
    np.testing.assert_allclose(links.inside[:, clusters.MASS], mass.diagonal(), rtol=1e-4)
    np.fill_diagonal(mass, 0)
    np.testing.assert_allclose(links.outside[:, clusters.MASS], mass.sum(1), rtol=1e-4)
    np.testing.assert_array_equal(links.partners, np.argsort(-mass)[:, : clusters.PARTNERS])


def test_links_carried_over_a_merge_are_those_summed_afresh(lists):
    rng, nodes = np.random.default_rng(0), describe(lists)
    probability, labels = rng.random(lists.far.shape, np.float32), np.arange(len(lists), dtype=np.int32) // 2
    into = clusters.compact(np.where(np.arange(labels.max() + 1) == 40, 3, np.arange(labels.max() + 1)))
    before = clusters.Links.of(lists, probability, nodes, labels)
    carried = clusters.Links.of(lists, probability, nodes, into[labels], (before, into))
    for name, table in vars(clusters.Links.of(lists, probability, nodes, into[labels])).items():
        np.testing.assert_array_equal(getattr(carried, name), table)


def test_agglomeration_is_average_linkage_of_squared_distances():
    x = np.random.default_rng(0).standard_normal((40, 5)).astype(np.float32)
    a, b = np.triu_indices(40, 1)
    shapes = np.ones(40, np.float32), x.copy(), np.zeros(40, np.float32)
    heights = candidates._agglomerate(a, b, np.zeros(len(a), np.float32), *shapes)[2]
    np.testing.assert_allclose(np.sort(heights), linkage(pdist(x, "sqeuclidean"), "average")[:, 2], rtol=0.01)


def test_agreement_is_the_quality_of_one_partition_against_another():
    partitions = np.random.default_rng(0).integers([[2], [5], [30]], size=(3, 400))
    plain = [[quality(a, b) / 100 for b in partitions] for a in partitions]
    np.testing.assert_allclose(features.agreements(partitions), plain, atol=1e-3)
    np.testing.assert_allclose(
        features.agreements(partitions[:2], partitions[2:]), np.array(plain)[:2, 2:], atol=1e-3
    )


@pytest.mark.parametrize(("d", "apart", "expected"), [(2, 6, 6), (1000, 0, 0), (20, 8, 8)])
def test_separation_is_measured_in_deviations_and_not_found_in_noise(d, apart, expected):
    x, y = np.random.default_rng(0).standard_normal((600, d)), np.arange(600) % 2
    x[:, 0] += apart * y
    graph = graphclust.knn_graph(x, metric="euclidean")
    lists = tabulate(graph, scales(graph))
    measures = separation.separation(lists, y[lists.order].astype(np.int32), 2 * x.var(0).sum())
    assert measures[:, separation.MEASURES.index("d_prime")].mean() == pytest.approx(expected, abs=0.7)


@pytest.mark.parametrize("d", [3, 8])
def test_the_intrinsic_dimension_ignores_the_space_around(d):
    rng = np.random.default_rng(0)
    graph = graphclust.knn_graph(rng.standard_normal((2000, d)) @ np.eye(d, 50), metric="euclidean")
    assert copies.intrinsic_dimension(tabulate(graph, scales(graph))) == pytest.approx(d, rel=0.2)


def test_weights_without_level_networks_take_the_shipped_ones(people, tmp_path):
    merging = {
        key: v
        for key, v in load_file(network.SHIPPED).items()
        if not key.startswith(("level", "conf", "alone"))
    }
    save_file(merging, tmp_path / "old")
    x = people([20] * 10, noise=1.2)[0]
    np.testing.assert_array_equal(
        graphclust.cluster(x, weights=tmp_path / "old").confidence, graphclust.cluster(x).confidence
    )
    save_file({key: v for key, v in merging.items() if key != "merge.1"}, tmp_path / "cut")
    with pytest.raises(graphclust.InputError, match="part of a network"):
        graphclust.cluster(x, weights=tmp_path / "cut")


def test_retraining_repeats_and_gives_usable_weights(people, tmp_path):
    x, y = people([20] * 30)
    np.savez(tmp_path / "set.npz", x=x, y=y)
    for name in "ab":
        command = [
            "-m",
            "graphclust_plugins.auto.training",
            name,
            "set.npz",
            "--generated",
            "12",
            "--steps",
            "200",
        ]
        subprocess.run([sys.executable, *command], cwd=tmp_path, check=True)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    x, y = people([20] * 30, seed=1)
    assert quality(y, graphclust.cluster(x, weights=tmp_path / "a").labels) > 90


def test_other_files_are_refused_as_weights(tmp_path):
    (tmp_path / "weights").write_text("not weights")
    with pytest.raises(graphclust.InputError, match="cannot read the weights"):
        graphclust.cluster(np.eye(30, 20), weights=tmp_path / "weights")


def test_the_shipped_weights_are_small():
    assert network.SHIPPED.stat().st_size < 1.2e6
