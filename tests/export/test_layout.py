import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from exporting import clustered
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from graphclust.export.layout import arrange, forces
from graphclust.export.overview import Overview


def planted(count, size, seed=0):
    """A network in which a third of the edges ignore the communities."""
    rng, n = np.random.default_rng(seed), count * size
    a = np.repeat(np.arange(n), 6)
    b = np.where(
        rng.random(len(a)) < 1 / 3, rng.integers(0, n, len(a)), a - a % size + rng.integers(0, size, len(a))
    )
    return clustered(sp.csr_array((np.ones(len(a)), (a, b)), (n, n)), np.arange(n) // size, kind="graph")


@given(st.lists(st.sampled_from([1, 1, 1, 2, 3, 7, 8, 30, 200]), min_size=1, max_size=40))
@settings(max_examples=20)
def test_discs_never_touch_and_hold_their_items(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    overview = Overview.of(
        clustered(np.random.default_rng(0).random((len(labels), 4)), labels, kind="vectors")
    )
    placed = arrange(overview)
    gaps = cdist(placed.centres, placed.centres) - placed.radii - placed.radii[:, None]
    assert (gaps[np.triu_indices(len(sizes), 1)] > 0).all()
    away = np.linalg.norm(placed.items - placed.centres[overview.of_item], axis=1)
    assert (away < placed.radii[overview.of_item]).all() and pdist(placed.items).min(initial=1) > 0.5


def test_discs_of_similar_clusters_lie_close():
    turns = np.linspace(0, 2 * np.pi, 800, endpoint=False)
    labels = np.random.default_rng(0).permutation(200)[np.arange(800) // 4]
    overview = Overview.of(clustered(np.c_[np.cos(turns), np.sin(turns)], labels, kind="vectors"))
    centres, links = arrange(overview).centres, overview.links[:200]
    assert (
        np.linalg.norm(centres[links["a"]] - centres[links["b"]], axis=1).mean() < 0.6 * pdist(centres).mean()
    )


def test_barnes_hut_is_close_to_the_sum_over_all_pairs():
    rng = np.random.default_rng(0)
    points, masses = rng.normal(0, 20, (1500, 2)), rng.uniform(0.5, 3, 1500)
    points = points[KDTree(points, 8).indices]
    offsets = points[:, None] - points
    exact = (offsets * (masses / (np.square(offsets).sum(2) + np.eye(1500)))[:, :, None]).sum(1)
    found = forces._repulsion(np.vstack([*points.T, masses, 0 * masses]))[:, :2]
    assert np.linalg.norm(found - exact, axis=1).mean() < 0.01 * np.linalg.norm(exact, axis=1).mean()


@pytest.mark.parametrize(("count", "size"), [(5, 20), (12, 80), (420, 12)])
def test_communities_stay_together_and_nodes_apart(count, size):
    result = planted(count, size)
    placed = arrange(Overview.of(result))
    gaps, nearest = (each[:, 1] for each in KDTree(placed.items).query(placed.items, 2))
    assert (result.labels[nearest] == result.labels).mean() > 0.95
    assert (gaps > placed.sizes + placed.sizes[nearest]).mean() > 0.99


def test_edges_are_short_within_a_community_and_between_them():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(12, 12))
    ring, shuffled = nx.ring_of_cliques(120, 4), np.random.default_rng(0).permutation(120)
    for result in clustered(grid, [0] * 144), clustered(ring, shuffled[np.arange(480) // 4]):
        placed = arrange(Overview.of(result))
        lengths = np.linalg.norm(np.subtract(*placed.items[placed.edges.T]), axis=1)
        assert np.quantile(lengths, 0.95) < 0.25 * pdist(placed.items).mean()


def test_the_central_community_lies_in_the_middle_and_hubs_are_large_and_labelled():
    graph = nx.les_miserables_graph()
    found = nx.community.louvain_communities(graph, seed=0)
    labels = [next(i for i, members in enumerate(found) if node in members) for node in graph]
    overview, names = Overview.of(clustered(graph, labels)), list(graph)
    placed, pagerank = arrange(overview), np.array(list(nx.pagerank(graph, tol=1e-10).values()))
    central = np.linalg.norm(placed.centres - placed.items.mean(0), axis=1).argmin()
    assert central == overview.of_item[names.index("Valjean")]
    assert (
        np.diff(placed.sizes[pagerank.argsort()]) > -1e-3
    ).all() and placed.sizes.max() > 5 * placed.sizes.min()
    first = [names[row] for row in placed.labelled[:8]]
    assert first[0] == "Valjean" and {"Myriel", "Thenardier", "Fantine"} < set(first)


@pytest.mark.parametrize("n", [2, 3, 4, 9])
def test_the_nodes_of_a_clique_are_equal_and_come_to_rest_apart(n):
    placed = arrange(Overview.of(clustered(nx.complete_graph(n), [0] * n)))
    assert np.ptp(placed.sizes) == 0 and pdist(placed.items).min() > 2 * placed.sizes[0]


def test_the_layout_does_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr("graphclust.export.layout.maps._steps", lambda n: 5)
    overview, found = Overview.of(planted(50, 100)), []
    for threads in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(arrange(overview).items)
    assert np.array_equal(*found)


@given(
    st.lists(
        st.tuples(st.integers(0, 7), st.integers(0, 7), st.sampled_from([-1.0, 0, 1e-30, 1, 1, 3, 1e30])),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([nx.MultiGraph, nx.MultiDiGraph]),
    st.integers(1, 8),
)
@settings(max_examples=25)
def test_any_small_network_gets_distinct_places_and_networkx_s_centrality(edges, kind, count):
    graph, positive = kind(), kind()
    for each, kept in (graph, edges), (positive, [edge for edge in edges if edge[2] > 0]):
        each.add_nodes_from(range(8))
        each.add_weighted_edges_from(kept)
    result = clustered(graph, np.arange(8) % count - 1)
    placed, table = arrange(Overview.of(result)), result.to_polars()
    assert (pdist(placed.items) > pdist(placed.sizes[:, None], lambda a, b: a[0] + b[0])).all()
    assert np.abs(placed.items).max() < 20
    assert table["degree"].to_list() == [graph.degree(node) for node in graph]
    walked = positive.copy()
    if not graph.is_directed():  # igraph walks a loop from either end
        walked.add_edges_from(nx.selfloop_edges(positive, data=True))
    pagerank = nx.pagerank(walked, tol=1e-9, max_iter=1000)
    assert table["pagerank"].to_list() == pytest.approx(list(pagerank.values()), abs=1e-5)
    for node, participation in enumerate(table["participation"]):
        to = {}
        for a, b, weight in positive.edges(data="weight"):
            for other in [b] * (a == node) + [a] * (b == node):
                key = result.labels[other] if result.labels[other] >= 0 else ("alone", other)
                to[key] = to.get(key, 0) + weight
        plain = 1 - sum((weight / sum(to.values())) ** 2 for weight in to.values()) if to else 0
        assert participation == pytest.approx(plain, abs=1e-4)


def test_only_networks_carry_centrality_and_a_column_of_the_same_name_is_kept(people, tmp_path):
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, "PhD", "degree")
    clustered(graph, [0, 0, 1]).export(tmp_path / "out.csv")
    back = pl.read_csv(tmp_path / "out.csv")
    assert back["degree", "participation", "user_degree"].row(1) == (2, 0.5, "PhD")
    assert "pagerank" not in clustered(*people([3, 3])).to_polars().columns
