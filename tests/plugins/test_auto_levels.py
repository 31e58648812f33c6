"""The level that `auto` chooses, on each kind of data, and its confidence."""

import itertools

import networkx as nx
import numpy as np
import pytest
from sklearn import datasets
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize, scale

import graphclust
from graphclust.metrics import quality
from graphclust_plugins.auto import Auto

seeds = pytest.mark.parametrize("seed", range(2))


def q(x, y, **options):
    return quality(y, graphclust.cluster(x, **options).labels)


def in_a_cone(sizes, seed):
    """People of two kinds, under a model that gives strangers a cosine of about 0.84."""
    rng, decay = np.random.default_rng(seed), np.exp(-np.arange(100) / 30)
    y = np.repeat(np.arange(len(sizes)), sizes)
    centres, kinds, noise = (normalize(rng.normal(size=(m, 100)) * decay) for m in (len(sizes), 2, len(y)))
    x = (centres + 0.7 * kinds[np.arange(len(sizes)) % 2])[y] + 0.6 * noise
    return x + 2.9 * normalize(rng.normal(size=(1, 100))), y


def broad_topics(n, count, seed):
    """Clouds that are several times as wide as their centres are apart."""
    rng = np.random.default_rng(seed)
    y = rng.integers(count, size=n)
    axes = normalize(rng.normal(size=(count * 21, 200))).reshape(count, 21, 200)
    amounts = np.c_[np.full(n, 0.5), rng.normal(0, 0.15, (n, 20))]
    return np.einsum("ia,iad->id", amounts, axes[y]) + rng.normal(0, 0.04, (n, 200)), y


@pytest.mark.parametrize(
    ("name", "least"), [("digits", 82), ("iris", 74), ("wine", 80), ("breast_cancer", 72)]
)
def test_the_sets_of_scikit_learn(name, least):
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert q(x if name in ("digits", "iris") else scale(x), y) >= least


def test_distances_along_a_graph_of_networkx():
    graph = nx.connected_caveman_graph(8, 10)
    assert q(nx.floyd_warshall_numpy(graph), np.arange(80) // 10, kind="distance") >= 90


@pytest.mark.parametrize(("n", "count"), [(600, 2), (2000, 25)])
def test_broad_topics_are_not_left_as_single_items(n, count):
    assert q(*broad_topics(n, count, 0)) >= 97


@pytest.mark.parametrize("sizes", [(25, 25), (120, 15)])
@seeds
def test_two_people_in_a_cone(sizes, seed):
    assert q(*in_a_cone(sizes, seed)) >= 95


@seeds
def test_one_person_and_strangers_differ_whatever_the_dimension(seed):
    for zeros in (0, 28):
        one, strangers = (
            np.pad(in_a_cone(sizes, seed)[0], ((0, 0), (0, zeros))) for sizes in ([150], [1] * 150)
        )
        assert graphclust.cluster(one).n_clusters == 1
        assert graphclust.cluster(strangers).n_clusters >= 140


def test_a_stranger_beside_a_few_people_stays_alone(people):
    x, y = people([40] * 4 + [1] * 12, 256, 0.8)
    found = [graphclust.cluster(np.vstack([x[y < 4], stranger])).labels for stranger in x[y >= 4]]
    assert all((labels == labels[-1]).sum() == 1 for labels in found)


@seeds
def test_predict_and_add_keep_strangers_out_in_a_cone(tmp_path, seed):
    x, y = in_a_cone([43] * 4 + [1] * 12, seed)
    later = (np.arange(len(y)) % 43 >= 40) | (y >= 4)
    with graphclust.Database(tmp_path / "db") as db:
        db.add(x[~later])
        placed = np.array([db.predict(row)["cluster"][0] >= 0 for row in x[later]])
        joined = np.array([not db.add(row[None], dry_run=True).created for row in x[later]])
    for answers in (placed, joined):
        assert answers[y[later] < 4].mean() > 0.9 and answers[y[later] >= 4].mean() <= 0.25


@pytest.mark.parametrize(("share", "frames"), [(0.3, 6), (1, 10), (0.1, 50)])
def test_bursts_are_a_level_below_the_people(people, share, frames):
    rng = np.random.default_rng(0)
    x, y = people([70, 40, 25, 15, 10], 128, 0.7)
    shot = np.repeat(np.arange(len(y)), np.where(rng.random(len(y)) < share, frames, 1))
    result = graphclust.cluster(x[shot] + 0.2 * rng.standard_normal((len(shot), 128)))
    assert quality(y[shot], result.labels) >= 98
    assert max(quality(shot, labels) for labels in result.levels[: result.level]) >= 98


def test_faint_groups_in_many_dimensions(people):
    assert q(*people([120] * 4, 2000, 2.6)) >= 99


def test_shapes_in_the_plane_stay_whole():
    assert q(*datasets.make_moons(900, noise=0.06, random_state=3)) >= 98
    assert q(*datasets.make_circles(900, noise=0.04, factor=0.4, random_state=3)) >= 98


@pytest.mark.parametrize("draw", ["standard_normal", "random"])
def test_a_cloud_without_groups_is_one_cluster(draw):
    assert (
        np.bincount(graphclust.cluster(getattr(np.random.default_rng(1), draw)((1500, 2))).labels).max()
        > 1400
    )


def test_a_sparse_matrix_of_distances():
    x, y = datasets.load_digits(return_X_y=True)
    assert q(kneighbors_graph(x, 15, mode="distance"), y, kind="distance") >= 78


def test_granularity_walks_along_one_hierarchy():
    x = datasets.load_digits().data[:800]
    results = [graphclust.cluster(x, granularity=g) for g in (4, 2, 1, 0.5, 0.25)]
    for fine, coarse in itertools.pairwise(results):
        assert len(set(zip(fine.labels, coarse.labels, strict=True))) == fine.n_clusters > coarse.n_clusters
    for result in results:
        assert quality(result.labels, results[2].levels[result.level]) == 100


def test_confidence_is_about_the_share_of_right_cluster_mates(people):
    confidences, shares = [], []
    for noise in (0.6, 1.1, 1.4):
        x, y = people([25] * 30, 32, noise)
        result = graphclust.cluster(x)
        mates = (result.labels == result.labels[:, None]) & ~np.eye(len(y), dtype=bool)
        some = mates.any(1)
        confidences.append(result.confidence[some].mean())
        shares.append(((mates & (y == y[:, None])).sum(1)[some] / mates.sum(1)[some]).mean())
    assert shares[0] > 0.95 > 0.8 > shares[-1]
    assert confidences == sorted(confidences, reverse=True)
    assert np.abs(np.subtract(confidences, shares)).mean() < 0.12


def test_a_part_of_the_data_gets_levels_too(people):
    x, y = people([30] * 20 + [1] * 40, 128)
    graph, rows = graphclust.knn_graph(x, center=True), np.flatnonzero(y % 2)
    found = Auto().cluster(graph.subgraph(rows), Auto().calibrate(graph))
    assert quality(y[rows], found.labels) > 99
    assert len(found.levels) == len(found.support) > 1


def test_duplicates_takes_edited_records_by_default(people):
    rng = np.random.default_rng(0)
    record = np.repeat(np.arange(500), rng.integers(1, 3, 500))
    x = people([50] * 10, 128, 2)[0][record]
    result = graphclust.cluster(
        x + rng.uniform(0.2, 0.8, (len(x), 1)) * rng.standard_normal(x.shape), "duplicates"
    )
    assert quality(record, result.labels) > 98
    np.testing.assert_array_equal(result.labels[result.representatives], result.labels)


def test_duplicates_among_three_items():
    assert graphclust.cluster([[1, 0, 0], [1, 0.01, 0], [0, 1, 0]], "duplicates").labels.tolist() == [0, 0, 1]
