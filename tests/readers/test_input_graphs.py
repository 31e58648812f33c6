import igraph
import networkx as nx
import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust import InputError
from graphclust.readers import align, read, read_labels

MAIL = "from,to,count\nann,007,3\n007,ann,1\nann,cy,2\nann,cy,5\ncy,cy,1\n"


def arcs(items):
    edges = items.edges
    return list(
        zip(items.ids.gather(edges.sources), items.ids.gather(edges.targets), edges.weights, strict=True)
    )


@pytest.fixture
def graph():
    made = nx.DiGraph(
        [("b", "a", {"weight": 2.5, "kind": "x"}), ("a", "c", {"weight": -1.0}), ("c", "c", {})]
    )
    made.add_node("alone", age=3)
    return made


@pytest.mark.parametrize("suffix", ["graphml", "gexf", "gml"])
def test_graph_files_keep_direction_weights_and_attributes(tmp_path, graph, suffix):
    path = tmp_path / f"g.{suffix}"
    getattr(nx, f"write_{suffix}")(graph, path)
    items = read(path)
    assert items.ids.to_list() == list(graph) and items.edges.directed
    assert arcs(items) == [("b", "a", 2.5), ("a", "c", -1), ("c", "c", 1)]
    assert items.columns["age"].to_list() == [None, None, None, 3]
    assert items.edges.columns["kind"].to_list() == ["x", None, None]
    assert not read(path, directed=False).edges.directed
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut off"):
        read(path)


def test_graph_objects(graph):
    for source in (graph, igraph.Graph.from_networkx(graph, "name")):
        assert arcs(read(source)) == [("b", "a", 2.5), ("a", "c", -1), ("c", "c", 1)]
    assert not read(igraph.Graph.Ring(4)).has_ids
    assert read(nx.Graph([(1, "1")])).ids.to_list() == ["1", "'1'"]
    assert len(read(nx.empty_graph(3))) == 3
    with pytest.raises(InputError, match="no items"):
        read(nx.Graph())
    for bad in (np.nan, np.inf, "heavy"):
        with pytest.raises(InputError, match="weight"):
            read(nx.Graph([(0, 1, {"weight": bad})]))


def test_communities_are_sets_of_the_users_own_nodes():
    graph = nx.relabel_nodes(nx.caveman_graph(3, 5), lambda node: (node // 5, frozenset([node])))
    result = graphclust.cluster(graph, method="leiden")
    assert sorted(result.communities(), key=lambda nodes: min(nodes)[0]) == list(
        nx.connected_components(graph)
    )
    assert nx.utils.edges_equal(result.to_networkx().edges, graph.edges)


def test_a_directed_edge_list_with_counts(tmp_path):
    (tmp_path / "mail.csv").write_text(MAIL)
    items = read(tmp_path / "mail.csv")
    assert arcs(items) == [
        ("ann", "007", 3),
        ("007", "ann", 1),
        ("ann", "cy", 2),
        ("ann", "cy", 5),
        ("cy", "cy", 1),
    ]
    result = graphclust.cluster(items)
    assert "weighted by 'count'" in result.summary() and "edges are directed" in result.summary()
    for name, parse in (("out.graphml", nx.read_graphml), ("out.gexf", nx.read_gexf)):
        result.export(tmp_path / name)
        back = parse(tmp_path / name)
        assert back.is_directed() and sorted(back.edges(data="count")) == sorted(arcs(items))
        assert arcs(read(tmp_path / name)) == arcs(items)
    assert read(tmp_path / "mail.csv", weight_column="none").edges.weights.tolist() == [1] * 5


def test_other_edge_lists(tmp_path):
    (tmp_path / "snap.txt").write_text(
        "# A graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n10\t2\n2\t3\n"
    )
    items = read(tmp_path / "snap.txt")
    assert items.ids.to_list() == ["2", "3", "10"] and "undirected" in items.notes[0]
    (tmp_path / "w.edges").write_text("a b  0.5\nb c 2\n")
    assert arcs(read(tmp_path / "w.edges")) == [("a", "b", 0.5), ("b", "c", 2)]
    table = pl.DataFrame({"Source": [5, 6], "Target": [6, 7], "Type": "Directed", "year": [2020, 2021]})
    items = read(table)
    assert (
        items.edges.directed and arcs(items) == [("5", "6", 1), ("6", "7", 1)] and "'year'" in items.notes[0]
    )
    assert arcs(read(table, weight_column="year"))[1] == ("6", "7", 2021)


@pytest.mark.parametrize(
    "header", ["source_id,target_id,count", "who,whom,count", "FromNodeId,ToNodeId,Weight"]
)
def test_an_edge_list_is_known_under_other_headings(tmp_path, header):
    (tmp_path / "a.csv").write_text(header + "\n1,2,5\n2,3,1\n")
    assert arcs(read(tmp_path / "a.csv")) == [("1", "2", 5), ("2", "3", 1)]


def test_an_edge_list_that_could_be_misread_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("who,whom\nann,bob\nbob,cy\n")
    with pytest.raises(InputError, match="--no-header"):
        read(tmp_path / "a.csv")
    assert (
        len(read(tmp_path / "a.csv", header=True)) == 3 and len(read(tmp_path / "a.csv", header=False)) == 5
    )
    (tmp_path / "b.csv").write_text("user,film,stars\nann,Up,4.5\nbob,Up,3\n")
    with pytest.raises(InputError, match="--kind graph"):
        read(tmp_path / "b.csv")
    assert arcs(read(tmp_path / "b.csv", "graph", weight_column="stars"))[0] == ("ann", "Up", 4.5)


def test_mixed_directions_and_unknown_nodes(tmp_path):
    text = '<graphml><graph edgedefault="undirected"><node id="a"/><node id="b"/>{}</graph></graphml>'
    path = tmp_path / "g.graphml"
    path.write_text(text.format('<edge source="a" target="b"/><edge source="a" target="a" directed="true"/>'))
    assert arcs(read(path)) == [("a", "b", 1), ("a", "a", 1), ("b", "a", 1)]
    path.write_text(text.format('<edge source="a" target="z"/>'))
    with pytest.raises(InputError, match="lacks: 'z'"):
        read(path)
    path.write_text(text.format('<node id="a"/>'))
    with pytest.raises(InputError, match="repeated"):
        read(path)


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
@pytest.mark.parametrize("entity", ['"expanded"', 'SYSTEM "beside.txt"'])
def test_xml_with_entities_is_refused(tmp_path, suffix, entity):
    (tmp_path / "beside.txt").write_text("private")
    path = tmp_path / f"g.{suffix}"
    path.write_text(
        f'<!DOCTYPE g [<!ENTITY e {entity}>]><g><graph><node id="a"><data>&e;</data></node></graph></g>'
    )
    with pytest.raises(InputError, match="entities"):
        read(path)


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "directed", "truth"),
    [
        ("football.gml", 115, 613, False, "football.graphml"),
        ("football.graphml", 115, 613, False, "football.gml"),
        ("email-Eu-core.txt", 1005, 25571, True, "email-Eu-core-department-labels.txt"),
        ("LesMiserables.gexf", 77, 254, True, "LesMiserables.gexf"),
        ("Java.gexf", 1538, 8032, True, None),
    ],
)
def test_files_as_others_wrote_them(shared_data, tmp_path, name, nodes, edges, directed, truth):
    items = read(shared_data / "graphs" / name)
    assert (len(items), len(items.edges.sources), items.edges.directed) == (nodes, edges, directed)
    if truth:
        assert len(align(read_labels(shared_data / "graphs" / truth), items.ids, True)[0]) == nodes
    graphclust.cluster(items, method="leiden").export(tmp_path / "out.gexf")
    back = read(tmp_path / "out.gexf")
    assert arcs(back) == arcs(items)
    if name.endswith(".gexf"):
        assert np.array_equal(back.positions, items.positions) and back.columns["label"].equals(
            items.columns["label"]
        )
