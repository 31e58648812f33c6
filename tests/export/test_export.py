import csv
import datetime
import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from exporting import AWKWARD, clustered
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from tools import needs

import graphclust
from graphclust import InputError, export
from graphclust._utils import escapes
from graphclust.export import gephi
from graphclust.readers import read, read_labels

GEPHI = Path(__file__).parents[1] / "gephi"
FORMATS = {"graphml": nx.read_graphml, "gexf": nx.read_gexf}


def gephi_lite(*paths):
    """Each file as nodes by id, and edges."""
    line = [needs("node", (GEPHI / "node_modules").is_dir()), GEPHI / "parse.js", *paths]
    graphs = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    return [
        ({node["key"]: node["attributes"] for node in graph["nodes"]}, graph["edges"]) for graph in graphs
    ]


def both(result, folder, **options):
    paths = [folder / f"out.{suffix}" for suffix in FORMATS]
    for path in paths:
        result.export(path, **options)
    return paths


def weights(edges):
    return {frozenset([a, b]): weight for a, b, weight in edges}


@pytest.fixture(scope="module")
def result(people):
    x, y = people([40, 25, 8, 2, 1])
    return clustered(x, 3 * y, {3: "Ada"}, ids=[f"f{i}" for i in range(len(x))])


@pytest.fixture(scope="module")
def awkward(people):
    x, y = people([10, len(AWKWARD) - 10])
    table = pl.DataFrame({"id": AWKWARD, "vector": x, "=note<&>": AWKWARD[::-1]})
    return clustered(table, y, {0: "=cmd|'<b>\x02", 1: "😀"})


def test_every_parser_reads_the_same_ids_weights_and_clusters(result, tmp_path):
    graphml, gexf = both(result, tmp_path)
    expected, clusters = result.to_networkx(), dict(zip(result.ids, result.labels, strict=True))
    cosines = 1 - cdist(result.items.vectors, result.items.vectors, "cosine")
    assert expected.number_of_edges() > 200
    for a, b, weight in expected.edges(data="weight"):
        assert weight == pytest.approx(cosines[int(a[1:]), int(b[1:])], abs=1e-5)
    wanted = weights(expected.edges(data="weight"))
    for back in (nx.read_graphml(graphml), nx.read_gexf(gexf)):
        assert list(back) == result.ids and dict(back.nodes(data="cluster")) == clusters
        assert weights(back.edges(data="weight")) == wanted
    back = igraph.Graph.Read_GraphML(str(graphml))
    assert back.vs["id"] == result.ids and back.vs["cluster"] == result.labels.tolist()
    assert weights(
        (*(result.ids[end] for end in edge.tuple), edge["weight"]) for edge in back.es
    ) == pytest.approx(wanted)
    for nodes, edges in gephi_lite(graphml, gexf):
        assert {id_: node["cluster"] for id_, node in nodes.items()} == clusters
        assert weights((e["source"], e["target"], e["attributes"]["weight"]) for e in edges) == wanted


def test_the_drawing_is_laid_out_coloured_sized_and_labelled(result, tmp_path):
    for nodes, _ in gephi_lite(*both(result, tmp_path)):
        table = pd.DataFrame(nodes.values(), list(nodes))
        assert table.color.nunique() == len(table.groupby(["cluster", "color"])) == 5
        assert (table.label == table.name.fillna(table.index.to_series())).all() and "Ada" in set(table.label)
        assert np.allclose(table.confidence, result.confidence, atol=1e-4)
        assert table["size"][table.cluster == 0].min() > table["size"][table.cluster == 12].max() > 0
        gaps = cdist(table[["x", "y"]], table[["x", "y"]]) + np.diag([np.inf] * len(table))
        assert (result.labels[gaps.argmin(1)] != result.labels).sum() == 1  # the item that is alone
        assert (gaps > table["size"].to_numpy() + table["size"].to_numpy()[:, None]).all()


def test_the_view_of_clusters(tmp_path):
    graph = nx.ring_of_cliques(4, 5)
    graph.add_edges_from([(2, 7), (3, 8)])
    for path in both(clustered(graph, np.arange(20) // 5, {2: "Ada"}), tmp_path, view="clusters"):
        back = FORMATS[path.suffix[1:]](path)
        assert (
            dict(back.nodes(data="members")) == dict.fromkeys("0123", 5) and back.nodes["2"]["label"] == "Ada"
        )
        assert weights(back.edges(data="arcs")) == weights(
            [("0", "1", 6), ("1", "2", 2), ("2", "3", 2), ("3", "0", 2)]
        )
        assert back["0"]["1"]["weight"] > 2 * back["1"]["2"]["weight"] > 0


def test_chosen_clusters_with_their_surroundings(result, tmp_path):
    graph = nx.ring_of_cliques(6, 5)
    clustered(graph, np.arange(30) // 5, {2: "Ada"}).export(tmp_path / "a.graphml", around=["Ada", 4])
    back, members = nx.read_graphml(tmp_path / "a.graphml", int), {*range(10, 15), *range(20, 25)}
    assert {node for node, chosen in back.nodes(data="chosen") if chosen} == members
    assert nx.utils.edges_equal(back.edges, graph.subgraph(members | nx.node_boundary(graph, members)).edges)
    result.export(tmp_path / "b.gexf", around=6)
    back = nx.read_gexf(tmp_path / "b.gexf")
    assert 8 < len(back) < len(result.ids) and nx.is_connected(back) and not back.is_multigraph()
    with pytest.raises(InputError, match="no cluster"):
        result.export(tmp_path / "c.gexf", around="Bob")


def test_the_choice_of_edges(people):
    x, _ = people([30, 30])
    cut = graphclust.cluster(x, method="replicator")
    rows = lambda graph: weights((int(a), int(b), w) for a, b, w in graph.edges(data="weight"))  # noqa: E731
    assert rows(cut.to_networkx("linked")) == pytest.approx(rows(cut.linked.to_networkx(negative=True)))
    assert (
        not rows(cut.to_networkx("none"))
        and rows(cut.to_networkx()).keys() < rows(cut.to_networkx("all")).keys()
    )
    with pytest.raises(InputError, match="--edges all"):
        replace(cut, node_linked=None).to_networkx("linked")
    for a, b, data in graphclust.cluster(x, metric="euclidean").to_networkx().edges(data=True):
        assert (
            data["distance"] == pytest.approx(np.linalg.norm(x[int(a)] - x[int(b)]), 1e-4)
            and 0 < data["weight"] < 1
        )


def test_one_column_per_method(result, tmp_path):
    labels = {"leiden:resolution=0.1": result.labels // 6, "auto": result.labels}
    export.write_columns(result, tmp_path / "all.gexf", labels)
    export.write_columns(result, tmp_path / "all.csv", labels)
    assert pl.read_csv(tmp_path / "all.csv").columns == ["id", *labels]
    for name, values in labels.items():
        assert [value for _, value in nx.read_gexf(tmp_path / "all.gexf").nodes(data=name)] == values.tolist()


def test_saved_positions_are_kept_unless_asked(tmp_path):
    graph = nx.path_graph(3)
    for node in graph:
        graph.nodes[node].update(x=0.125 * node, y=-1.5, label=f"n{node}", size=7)
    nx.write_graphml(graph, tmp_path / "in.graphml")
    result = clustered(tmp_path / "in.graphml", [0, 0, 1])
    for nodes, _ in gephi_lite(*both(result, tmp_path)):
        assert [nodes["2"][name] for name in ("x", "y", "label", "user_size")] == [0.25, -1.5, "n2", 7]
    result.export(tmp_path / "new.graphml", relayout=True)
    assert nx.read_graphml(tmp_path / "new.graphml").nodes["2"]["x"] != 0.25


def test_awkward_text_stays_text_in_xml(awkward, tmp_path):
    paths = both(awkward, tmp_path)
    plain = [id_ for id_ in AWKWARD if id_ not in ("a\x01b\x1f", "_x0001_")]
    assert igraph.Graph.Read_GraphML(str(paths[0])).vcount() == len(AWKWARD)
    for path, (nodes, _) in zip(paths, gephi_lite(*paths), strict=True):
        assert set(plain) < set(FORMATS[path.suffix[1:]](path)) == set(nodes)
        back = read(path)
        assert back.ids.to_list() == AWKWARD and back.columns["=note<&>"].to_list() == AWKWARD[::-1]
        assert set(back.columns["name"]) == set(awkward.names.values())


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_awkward_text_stays_text_in_tables(awkward, tmp_path, suffix):
    awkward.export(tmp_path / f"out.{suffix}")
    back = read_labels(tmp_path / f"out.{suffix}")
    assert back.ids.to_list() == AWKWARD and np.array_equal(back.values, awkward.labels)
    if suffix == "csv":
        with open(tmp_path / "out.csv", newline="", encoding="utf-8") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert {cell for cell in cells if cell.startswith(tuple("=+-@\t\r"))} == {"-5"} and "007" in cells


@given(
    st.lists(st.sampled_from([*"'=-+5e._\x00\x01\t\ufffe", "_x", "0001", "005F", "_x0001_", "_x005F_"])).map(
        "".join
    )
)
def test_escapes_are_reversible(text):
    value = pl.lit(text)
    assert pl.select(escapes.from_cell(escapes.to_cell(value))).item() == text
    assert pl.select(escapes.from_xml(escapes.to_xml(value).str.replace_all("&#9;", "\t"))).item() == text


def test_odd_columns_are_data_and_leave_the_drawing_alone(people, tmp_path):
    x, y = people([2, 2])
    odd = {
        "gaps": [None, 1.5, np.nan, np.inf],
        "lists": [[1, 2], [], None, [3]],
        "scalars": [np.int64(2**40), np.str_("a"), np.bool_(True), None],
        "flag": np.array([True, False, True, True]),
        "big": np.array([2**63, 1, 2, 3], np.uint64),
        "when": [datetime.date(2020, 1, 2)] * 4,
        "month": pd.period_range("2020-01", periods=4, freq="M"),
        "record": [{"a": b"x"}] * 4,
        "empty": [None] * 4,
    }
    odd |= {
        name: list("pqrs")
        for name in ("x", "Size", "label", "cluster", "user_x", "ID", "_id", "group", "Group", "a*")
    }
    result = clustered(pd.DataFrame({"id": list("0123"), "vector": list(x), **odd}), y)
    (tmp_path / "plain").mkdir()
    paths = both(result, tmp_path)
    read_back = gephi_lite(*paths, *both(clustered(x, y), tmp_path / "plain"))
    for path, (nodes, _), (plain, _) in zip(paths, read_back, read_back[2:], strict=False):
        assert all(plain[id_].items() <= node.items() for id_, node in nodes.items())
        assert [node.get("gaps") for node in nodes.values()] == [None, 1.5, None, "inf"]
        first = FORMATS[path.suffix[1:]](path).nodes["0"]
        assert [first[name] for name in ("lists", "flag", "big", "when")] == [
            "[1,2]",
            True,
            str(2**63),
            "2020-01-02",
        ]
        for name in (
            "user_user_x",
            "user_x",
            "user_Size",
            "user_label",
            "user_cluster",
            "ID",
            "_id",
            "Group",
            "a*",
        ):
            assert first[name] == "p"
    assert igraph.Graph.Read_GraphML(str(paths[0])).vs["gaps"][3] == np.inf
    for suffix, parse in (("csv", pl.read_csv), ("parquet", pl.read_parquet)):
        result.export(tmp_path / f"out.{suffix}")
        assert set(odd) < set(parse(tmp_path / f"out.{suffix}").columns)


def test_the_labels_file(result, capsys):
    export.write_labels(replace(result, names={}), None)
    assert capsys.readouterr().out.startswith(f"id,cluster,confidence\nf0,{result.labels[0]},")
    export.write_labels(replace(result, representatives=np.full(len(result.ids), 5)), None)
    head, first, *_ = capsys.readouterr().out.splitlines()
    assert head == "id,cluster,confidence,name,representative" and first.endswith(",f5")


@pytest.mark.parametrize(
    "vectors", [[[1, 2, 3]], [[1, 2, 3]] * 3, np.zeros((2, 9)), np.eye(9)[[0, 0, 1]] * [[1], [1], [0]]]
)
def test_tiny_results_with_copies_and_zero_vectors_export(tmp_path, vectors):
    result = graphclust.cluster(vectors, kind="vectors")
    for options in ({}, {"view": "clusters"}, {"around": 0}):
        assert all(len(read(path)) for path in both(result, tmp_path, **options))
    result.export(tmp_path / "report.html")
    assert len(result.to_networkx()) == len(vectors)


@pytest.mark.parametrize("error", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failure_leaves_the_previous_file_and_nothing_else(result, tmp_path, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(gephi, "_edge_lines", fail)
    monkeypatch.setattr(os, "fsync", fail)
    names = [f"out{suffix}" for suffix in export.targets.SUFFIXES]
    for name in names:
        (tmp_path / name).write_text("before")
        with pytest.raises(type(error)):
            result.export(tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(names, "before")


def test_wrong_targets_and_options_are_refused(result, tmp_path):
    (tmp_path / "in.csv").write_text("1")
    (tmp_path / "link.csv").symlink_to("in.csv")
    for name, cause in (("link.csv", "an input"), ("out.xlsx", "suffix"), ("no/out.csv", "does not exist")):
        with pytest.raises(InputError, match=cause):
            export.check_target(tmp_path / name, tmp_path / "in.csv")
    for name, options in (
        ("a.csv", {"view": "clusters"}),
        ("a.gexf", {"edges": "some"}),
        ("a.gexf", {"images": "."}),
    ):
        with pytest.raises(InputError):
            result.export(tmp_path / name, **options)


def test_the_export_command(run, people, tmp_path):
    x, _ = people([20, 20, 20])
    pl.DataFrame({"vector": x, "year": 2020}).write_parquet(tmp_path / "x.parquet")
    run("cluster", "x.parquet", "--db", "db.csv", "-o", "labels.csv", "-m", "replicator")
    labels = pl.read_csv(tmp_path / "labels.csv")["cluster"]
    run("export", "db.csv", "out.graphml", "--edges", "linked")
    back = nx.read_graphml(tmp_path / "out.graphml")
    assert [data["cluster"] for data in back.nodes.values()] == labels.to_list() and back.nodes["0"][
        "year"
    ] == 2020
    run("export", "db.csv", "out.gexf", "--view", "clusters")
    assert len(nx.read_gexf(tmp_path / "out.gexf")) == labels.n_unique()
    run("export", "db.csv", "part.gexf", "--around", "0")
    run("export", "db.csv", "report.html")
    assert "is a database" in run("cluster", "x.parquet", "-o", "db.csv", code=2).stderr
    run("export", "missing.gcdb", "out.csv", code=2)
    assert not (tmp_path / "missing.gcdb").exists()
