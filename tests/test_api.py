from dataclasses import dataclass

import igraph
import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN
from sklearn.preprocessing import normalize

import graphclust
from graphclust import GraphClust, InputError
from graphclust.metrics import quality


@dataclass(frozen=True)
class Stripes:
    k: int = 1
    dim: int = 0
    n_clusters: int = 0
    engine: str = "own"

    def cluster(self, graph):
        return np.arange(graph.n_nodes) % (self.k + self.dim + self.n_clusters)


@pytest.mark.parametrize(("name", "value"), [("k", 3), ("dim", 2), ("n_clusters", 2), ("engine", "other")])
def test_a_method_gets_a_keyword_that_it_has_a_parameter_for(people, name, value):
    vectors, _ = people([20] * 3)
    result = graphclust.cluster(vectors, Stripes, **{name: value})
    assert result.parameters[name] == value and result.settings["k"] == 32
    assert f" {name}={value}," in result.summary() and "run.k=32" in result.summary()
    assert GraphClust(Stripes, **{name: value}).fit(vectors).result_.parameters == result.parameters


def test_set_params_refuses_an_unknown_name_and_changes_nothing():
    estimator = GraphClust("leiden")
    with pytest.raises(ValueError, match=r"'resolutoin'.*resolution"):
        estimator.set_params(k=5, resolutoin=2)
    assert estimator.get_params() == GraphClust("leiden").get_params()


@pytest.mark.parametrize("kind", ["vectors", "distance"])
def test_cluster_takes_a_neighbour_graph_as_it_is(people, kind):
    vectors, truth = people([12] * 5)
    vectors[0], truth[0] = vectors[1], truth[1]
    graph = graphclust.knn_graph(vectors if kind == "vectors" else cdist(vectors, vectors), 9, kind=kind)
    result = graphclust.cluster(
        graph, "threshold", threshold=0.5 if kind == "vectors" else 8, ids=range(100, 160)
    )
    assert quality(truth, result.labels) == 100 and result.ids[0] == "100"
    assert np.diff(result.graph.indptr).max() == 9


def test_a_database_keeps_its_seed_and_the_clusters_that_min_size_hides(people, tmp_path):
    vectors, _ = people([10, 10, 1])
    path = tmp_path / "people.gcdb"
    graphclust.cluster(vectors, db=path, dry_run=True)
    assert not path.exists()
    assert graphclust.cluster(vectors, "leiden", db=path, seed=7, min_size=2).n_clusters == 2
    for method in (None, "infomap"):
        again = graphclust.cluster(path, method)
        assert again.settings["seed"] == 7 and again.n_clusters == 3
    assert graphclust.cluster(path, seed=0).settings["seed"] == 0


def test_compare_has_scikit_learns_baselines(people):
    vectors, truth = people([15] * 4 + [1] * 3)
    found = graphclust.compare(
        vectors, ["hdbscan", "kmeans:n_clusters=7", Stripes(k=2)], truth=truth, seeds=2
    )
    assert (
        quality(
            graphclust.nest([HDBSCAN(copy=True).fit_predict(normalize(vectors))], 0)[0],
            found.labels["hdbscan"],
        )
        == 100
    )
    assert [(row["method"], row["seeds"]) for row in found.rows] == [
        ("hdbscan", 1),
        ("kmeans", 2),
        ("Stripes", 1),
    ]
    assert found.rows[2]["q"] == quality(truth, graphclust.cluster(vectors, Stripes, k=2).labels)
    assert "needs vectors" in graphclust.compare(nx.path_graph(5), "kmeans").failures[0]
    with pytest.raises(InputError, match="no option 'resolution'"):
        graphclust.compare(vectors, "leiden", resolution=1)


@pytest.mark.parametrize("directed", [False, True])
def test_the_figures_of_a_network_are_those_of_networkx(directed):
    graph = nx.les_miserables_graph()
    graph.add_edge("Valjean", "Valjean", weight=3)
    graph = nx.DiGraph(graph.edges(data=True)) if directed else graph
    result = graphclust.cluster(graph, "leiden")
    expected = nx.community.modularity(graph, result.communities())
    assert result.modularity == pytest.approx(expected) and f"modularity {expected:.3f}" in result.summary()
    assert result.cluster_table()["modularity"].sum() == pytest.approx(expected)
    assert "hubs " + ", ".join(result.cluster_table()["hubs"][0]) in result.summary()
    simple = graph.copy()
    simple.remove_edge("Valjean", "Valjean")
    for row in result.cluster_table().iter_rows(named=True):
        members = result.communities()[row["cluster"]]
        assert row["size"] == len(members) and row["typical"] in members
        assert row["density"] == pytest.approx(nx.density(simple.subgraph(members)))
        assert row["conductance"] == pytest.approx(nx.conductance(nx.Graph(graph), members, weight="weight"))
        degrees = dict(simple.degree(members, "weight"))
        assert [degrees[hub] for hub in row["hubs"]] == sorted(degrees.values(), reverse=True)[:3]


def test_annotate_finds_the_nodes_of_the_users_graph(tmp_path):
    graph = nx.relabel_nodes(nx.barbell_graph(4, 0), lambda node: (node, "x"))
    result = graphclust.cluster(graph, "leiden")
    shuffled = nx.Graph(reversed(list(graph.edges)))
    assert result.annotate(shuffled, "side") is shuffled
    assert dict(shuffled.nodes(data="side")) == dict(zip(graph, result.labels, strict=True))
    nx.write_edgelist(numbered := nx.barbell_graph(4, 0), tmp_path / "edges.txt", data=False)
    graphclust.cluster(tmp_path / "edges.txt", "leiden", kind="graph").annotate(numbered)
    assert quality(np.arange(8) // 4, [label for _, label in numbered.nodes(data="cluster")]) == 100
    for view in (igraph.Graph.Famous("Zachary"), igraph.Graph.TupleList(nx.les_miserables_graph().edges)):
        found = graphclust.cluster(view, "leiden")
        assert found.annotate(view).vs["cluster"] == found.labels.tolist()
    graph.remove_node((7, "x"))
    with pytest.raises(InputError, match="lacks 1 of"):
        result.annotate(graph)
    assert not nx.get_node_attributes(graph, "cluster")
