"""The kernels of `auto` against plain versions, and its training."""

import subprocess
import sys

import numpy as np
import pytest

import graphclust
from graphclust.metrics import quality
from graphclust_plugins.auto import arcs, clusters, merging, network
from graphclust_plugins.auto.lists import K, describe, scales, tabulate


@pytest.fixture(scope="module")
def lists(people):
    graph = graphclust.knn_graph(people([1] * 20 + [9] * 10 + [50], noise=0.9)[0], center=True)
    return tabulate(graph, scales(graph))


def test_shared_neighbours_and_triangles(lists):
    nodes = describe(lists)
    beliefs = arcs.score(lists, nodes, network.load()["first"])
    blocks = arcs.features(lists, nodes, beliefs)(0, len(lists))
    rows = np.vstack([block.copy() for block in blocks]).reshape(len(lists), K, -1)
    chance = np.zeros((len(lists), len(lists)))
    np.put_along_axis(chance, lists.near, beliefs.chance, 1)
    for i, r in np.random.default_rng(0).integers([len(lists), K], size=(200, 2)):
        j = lists.near[i, r]
        shared = [len(set(lists.near[i, :m]) & set(lists.near[j, :m])) / m for m in (4, 8, 16, 32)]
        np.testing.assert_allclose(rows[i, r, :4], shared)
        support = chance[i] @ chance[j]
        triangle = rows[i, r, -arcs.SHARED - arcs.TRIANGLE :][:3]
        np.testing.assert_allclose(triangle, [chance[i, j], chance[j, i], support / (support + 3)], atol=1e-5)


def test_merged_shapes_are_those_of_the_members(lists):
    labels, into = np.arange(len(lists), dtype=np.int32) % 12, np.arange(12, dtype=np.int32) // 3
    shapes = clusters.Shapes.of(lists, labels).merged(into)
    for c in range(4):
        points = lists.points[np.flatnonzero(into[labels] == c)] / lists.scale
        np.testing.assert_allclose(shapes.means[c], points.mean(0), atol=1e-6)
        np.testing.assert_allclose(shapes.spreads[c], points.var(0).sum(), rtol=1e-4)


def test_links_sum_the_arcs_between_clusters(lists):
    rng = np.random.default_rng(0)
    labels, chance = np.arange(len(lists), dtype=np.int32) % 12, rng.random(lists.near.shape, np.float32)
    links = clusters.Links.of(lists, chance, describe(lists), labels)
    mass = np.zeros((12, 12))
    np.add.at(mass, (labels[:, None], labels[lists.near]), chance)
    np.testing.assert_allclose(links.inside[:, clusters.MASS], mass.diagonal(), rtol=1e-4)
    np.fill_diagonal(mass, 0)
    np.testing.assert_allclose(links.outside[:, clusters.MASS], mass.sum(1), rtol=1e-4)
    np.testing.assert_array_equal(links.partners, np.argsort(-mass)[:, : clusters.PARTNERS])


@pytest.mark.parametrize(("within", "clusters_left"), [(0.95, 3), (0.6, 32)])
def test_the_pieces_of_a_crowd_join_only_where_their_arcs_are_sure(people, within, clusters_left):
    x, y = people([300, 20, 20])
    graph = graphclust.knn_graph(x, center=True)
    lists = tabulate(graph, scales(graph))
    y = y[lists.order]
    chance = np.where(y[lists.near] == y[:, None], within, 0.02).astype(np.float32)
    pieces = clusters.compact(np.where(y == 0, 3 + np.arange(len(y)) % 30, y))
    stage = merging.Stage(lists, chance, describe(lists), 0, pieces, clusters.Shapes.of(lists, pieces))
    while (joined := merging._crowds(stage, merging.BAR)) is not None:
        stage = joined
    assert len(set(stage.labels)) == len(set(zip(stage.labels, y, strict=True))) == clusters_left


def test_links_carried_over_a_merge_are_those_summed_afresh(lists):
    rng, nodes = np.random.default_rng(0), describe(lists)
    chance, labels = rng.random(lists.far.shape, np.float32), np.arange(len(lists), dtype=np.int32) // 2
    into = clusters.compact(np.where(np.arange(labels.max() + 1) == 40, 3, np.arange(labels.max() + 1)))
    before = clusters.Links.of(lists, chance, nodes, labels)
    carried = clusters.Links.of(lists, chance, nodes, into[labels], (before, into))
    for name, table in vars(clusters.Links.of(lists, chance, nodes, into[labels])).items():
        np.testing.assert_array_equal(getattr(carried, name), table)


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
            "6",
            "--steps",
            "150",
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
    assert network.SHIPPED.stat().st_size < 1e6
