"""The hierarchy, for a method that gives none and for one that gives its own."""

from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import graphclust
from graphclust import GraphClust, InputError, Partition, PluginError
from graphclust.core.hierarchy import Hierarchy
from graphclust.metrics import quality
from graphclust.testing import check_clusterer


@dataclass(frozen=True)
class Close:
    """Components of the arcs within a distance, with a level for each of several."""

    distance: float = 1.5
    others: bool = False

    def cluster(self, graph):
        def within(distance):
            near = graph.where(graph.distances() < distance)
            return connected_components(near.to_scipy())[1]

        if not self.others:
            return within(self.distance)
        levels = [within(self.distance * factor) for factor in (0.2, 1, 8)]
        return Partition(levels[1], levels=levels, support=[0.1, 0.9, 0.88])


def families(strangers=0, size=40):
    """Four families of three groups. With 40 members, a group's neighbours are all its own."""
    rng = np.random.default_rng(0)
    group = np.arange(12).repeat(size)
    centres = 100 * np.eye(8)[np.arange(12) // 3] + 6 * np.eye(8)[4 + np.arange(12) % 3]
    points = centres[group] + rng.normal(0, 0.1, (len(group), 8))
    far = centres[np.arange(strangers) % 12] + np.eye(8)[7] * (2 + 2 * (np.arange(strangers)[:, None] // 12))
    return np.concatenate([points, far]), np.concatenate([group, np.arange(strangers) % 12])


def clustered(points, **options):
    return graphclust.cluster(points, Close, **{"metric": "euclidean"} | options)


def check_tree(result):
    assert np.array_equal(result.levels[result.level], result.labels)
    assert len(result.support) == len(result.levels)
    for fine, coarse in pairwise(result.levels):
        assert len(set(zip(fine, coarse, strict=True))) == len(set(fine))


def test_the_core_builds_coarser_levels_across_groups_that_share_no_edge():
    points, group = families()
    result = clustered(points)
    check_tree(result)
    assert result.level == 0 and quality(group, result.labels) == 100
    assert len(set(result.levels[-1])) <= 4
    assert quality(group // 3, result.at(n_clusters=4).labels) == 100
    for level, labels in enumerate(result.levels):
        assert np.array_equal(result.at(level).labels, labels) and result.at(level).level == level


@pytest.mark.parametrize("others", [False, True])
@pytest.mark.parametrize("count", [1, 2, 5, 12, 13, 40, 119, 138])
def test_n_clusters_is_exact_and_keeps_copies_together(count, others):
    points, _ = families(strangers=18, size=10)
    result = clustered(np.concatenate([points, points[:5]]), others=others, n_clusters=count)
    check_tree(result)
    assert result.n_clusters == count and np.array_equal(result.labels[:5], result.labels[-5:])


@pytest.mark.parametrize("kind", ["vectors", "distance"])
def test_strangers_join_their_nearest_cluster_and_do_not_use_up_the_count(kind):
    points, group = families(strangers=24, size=20)
    result = (
        clustered(points) if kind == "vectors" else clustered(cdist(points, points), kind=kind, metric=None)
    )
    assert result.n_clusters == 36
    assert quality(group, result.at(n_clusters=12).labels) == 100
    assert quality(group // 3, result.at(n_clusters=4).labels) == 100
    assert np.bincount(result.at(n_clusters=15).labels).min() > 1


def test_a_small_group_beside_a_large_one_counts():
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal(0, 0.1, (400, 3)), rng.normal(9, 0.1, (4, 3)), [[30, 0, 0]]])
    assert np.bincount(clustered(points, n_clusters=2).labels).tolist() in ([400, 5], [401, 4])


def test_more_clusters_than_distinct_items_is_noted():
    result = clustered(np.eye(3).repeat(2, 0), n_clusters=5)
    assert result.n_clusters == 3 and "3 clusters, not 5" in result.summary()


def test_a_network_of_many_components_is_cut_to_any_count():
    graph = nx.disjoint_union_all([nx.complete_graph(size) for size in (9, 8, 7, 6, 5, 4, 1, 1)])
    result = graphclust.cluster(graph, "leiden")
    assert [result.at(n_clusters=count).n_clusters for count in range(1, 42)] == list(range(1, 42))


def test_cuts_do_not_depend_on_the_row_order():
    points = np.random.default_rng(1).random((300, 2))
    order = np.random.default_rng(2).permutation(300)
    one, other = clustered(points, distance=0.03), clustered(points[order], distance=0.03)
    for a, b in zip(one.levels, other.levels, strict=True):
        assert quality(a[order], b) == 100
    assert quality(one.at(n_clusters=7).labels[order], other.at(n_clusters=7).labels) == 100


def test_min_size_labels_small_clusters_minus_one_everywhere(tmp_path):
    points, _ = families(strangers=6, size=10)
    result = clustered(points, min_size=2)
    check_tree(result)
    assert (result.labels < 0).tolist() == [False] * 120 + [True] * 6
    assert result.n_clusters == len(result.communities()) == len(result.cluster_table()) == 12
    assert result.summary().startswith("126 items in 12 clusters") and "6 in smaller" in result.summary()
    assert quality(clustered(points).labels, result.at().labels) == 100 and result.at().n_clusters == 18
    assert result.to_polars()["cluster"].to_list() == result.labels.tolist()
    for least in (2, 1000):
        result.at(min_size=least).export(tmp_path / "report.html")
        result.at(min_size=least).export(tmp_path / "clusters.graphml", view="clusters")
        assert len(nx.read_graphml(tmp_path / "clusters.graphml")) == (12 if least == 2 else 0)
    result.export(tmp_path / "items.gexf")
    assert nx.read_gexf(tmp_path / "items.gexf").nodes["125"]["cluster"] == -1


@pytest.mark.parametrize("others", [False, True])
def test_sources_and_tags_hold_at_every_level_and_count(others):
    points, _ = families(size=10)
    photos = [f"p{row % 10}" if row < 20 else None for row in range(120)]  # two groups are always together
    tags = [{30: "Ann", 31: "Ann", 40: "Bo", 119: "Ann"}.get(row) for row in range(120)]
    table = pl.DataFrame({"vector": points, "photo": photos, "tag": tags})
    result = clustered(table, others=others, source_column="photo", name_column="tag")
    cuts = [result.at(level) for level in range(len(result.levels))]
    assert all(np.array_equal(cut.labels, labels) for cut, labels in zip(cuts, result.levels, strict=True))
    exact = [result.at(n_clusters=count) for count in (2, 3, 8, 30)]
    assert [cut.n_clusters for cut in exact] == [2, 3, 8, 30]
    for cut in (*cuts, *exact, result.at(n_clusters=1)):
        check_tree(cut)
        for labels in cut.levels:
            assert (labels[:10] != labels[10:20]).all() and labels[30] == labels[31] == labels[119] != labels[
                40
            ]
        assert cut.names == {cut.labels[30]: "Ann", cut.labels[40]: "Bo"}


def test_a_plugins_own_levels_are_kept_and_a_close_one_is_named():
    points, group = families(size=10)
    result = clustered(points, others=True)
    check_tree(result)
    assert result.level == 1 and result.support == [0.1, 0.9, 0.88]
    assert quality(group // 3, result.at(2).labels) == 100
    assert (
        "level=1" in result.summary() and "4 clusters" in result.summary() and "--level 2" in result.summary()
    )
    assert result.to_polars()["level_2"].to_list() == result.levels[2].tolist()
    check_clusterer(Close, others=True)


@pytest.mark.parametrize(
    ("levels", "support", "message"),
    [
        ([[0, 0, 1, 1], [0, 1, 1, 1]], None, "level 0 is not nested"),
        ([[0, 1, 2, 3], [0, 0, 0, 0]], None, "one of its levels"),
        ([[0, 0, 1]], None, "4 integer labels in each level"),
        ([[0, 0, 1, 1]], [0.5, 0.5], "one per level"),
        ([[0, 0, 1, 1]], [1.5], "from 0 to 1"),
        (None, [0.5], "levels with their support"),
    ],
)
def test_wrong_levels_are_named(levels, support, message):
    @dataclass
    class Wrong:
        def cluster(self, graph):
            return Partition(np.array([0, 0, 1, 1]), levels=levels, support=support)

    with pytest.raises(PluginError, match=message):
        graphclust.cluster(np.eye(4), Wrong, kind="vectors")


@pytest.mark.parametrize(
    "options", [{"level": 99}, {"level": 0, "n_clusters": 2}, {"n_clusters": 0}, {"min_size": 1.5}]
)
def test_bad_cuts_are_refused(options):
    with pytest.raises(InputError, match=r"level|whole number"):
        clustered(families(size=3)[0], **options)


def test_a_tree_conforms_to_edited_labels():
    rng = np.random.default_rng(0)
    leaves = rng.integers(30, size=200)
    tree = Hierarchy.of([leaves, leaves // 3, leaves // 15], 1)
    edited = np.append(leaves // 3, [0, 77])
    edited[0] = 9 - edited[0]
    fine, chosen, coarse = tree.take(np.append(np.arange(200), [-1, -1])).conform(edited).levels()
    assert quality(edited, chosen) == quality(np.where(edited == 77, 2, edited // 5), coarse) == 100
    assert quality(leaves[1:], fine[1:200]) == 100 and (fine == fine[0]).sum() == 1


def test_the_estimator_and_the_command_take_the_cut(run):
    points, group = families(strangers=3, size=10)
    assert quality(group // 3, GraphClust(Close, metric="euclidean", n_clusters=4).fit_predict(points)) == 100
    np.save("points.npy", points)
    for option, value, name in [
        ("--clusters", 5, "n_clusters"),
        ("--level", -1, "level"),
        ("--min-size", 4, "min_size"),
    ]:
        run("cluster", "points.npy", "-m", "leiden", option, value, "-o", "labels.csv")
        expected = graphclust.cluster(points, "leiden", **{name: value}).labels
        assert pl.read_csv("labels.csv")["cluster"].to_list() == expected.tolist()
