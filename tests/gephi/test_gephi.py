"""Both graph formats through Gephi's own importers and renderer, in one run of Java."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from tools import classpath, needs

import graphclust
from graphclust.export import views

TOOLKIT = "org.gephi:gephi-toolkit:0.10.1:all"  # one jar that holds its dependencies
TEXTS = ["<&\"'>", "😀", "</script>", "007", "a\tb", "]]>", '"a" "b"', "a & < b", "Zoë 東京"]
TAKEN = ["id", "edgeid", "Edge Weight", "edgelabel", "color", "R"]  # by some version of Gephi
COLUMNS = {
    "count": (2**40, "Long"),
    "share": (0.1, "Double"),
    "flag": (True, "Boolean"),
    "d3": ("x", "String"),
}

pytestmark = pytest.mark.parametrize("suffix", ["graphml", "gexf"])


@pytest.fixture(scope="module")
def cases(people):
    """Name to result and options."""
    awkward = nx.cycle_graph(TEXTS, nx.DiGraph)
    data = {name: value for name, (value, _) in COLUMNS.items()}
    for text, (a, b) in zip(TEXTS, list(awkward.edges), strict=True):
        awkward.nodes[text].update(data, note=text, size="large", level_0="mine")
        awkward[a][b].update(data | {name: name for name in TAKEN}, weight=2.5, label=text)
    awkward.add_weighted_edges_from([(TEXTS[1], TEXTS[0], 4), (TEXTS[0], TEXTS[0], 0.5)])
    signed = nx.MultiGraph([(0, 1), (0, 1), (1, 2, {"weight": 0}), (2, 3, {"weight": -1})])
    network, vectors = (
        graphclust.cluster(nx.les_miserables_graph()),
        graphclust.cluster(people([30, 31, 32])[0]),
    )
    return {
        "picture_network": (network, {}),
        "picture_vectors": (vectors, {}),
        "picture_clusters": (vectors, {"view": "clusters"}),
        "around": (network, {"around": 1}),
        "awkward": (graphclust.cluster(awkward), {}),
        "signed": (graphclust.cluster(signed), {}),
    }


@pytest.fixture(scope="module")
def folder(cases, tmp_path_factory):
    line = [needs("java"), "-Djava.awt.headless=true", "-cp", classpath(TOOLKIT, dependencies=False)]
    folder = tmp_path_factory.mktemp("gephi")
    for suffix in "graphml", "gexf":
        for name, (result, options) in cases.items():
            result.export(folder / f"{name}.{suffix}", **options)
        text = (folder / f"around.{suffix}").read_text("utf-8")
        (folder / f"broken.{suffix}").write_text(
            text.replace("true", "x").replace("boolean", "long"), "utf-8"
        )
    line += [Path(__file__).with_name("Gephi.java"), *folder.iterdir()]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def imported(folder, suffix):
    return lambda name: json.loads((folder / f"{name}.{suffix}.json").read_text("utf-8"))


def test_gephi_has_no_warning(cases, imported):
    for name in [*cases.keys() - {"signed"}, "broken"]:
        warnings = [issue for issue in imported(name)["issues"] if not issue.startswith("INFO")]
        assert bool(warnings) == (name == "broken"), warnings


@pytest.mark.parametrize("name", ["picture_network", "picture_vectors", "awkward"])
def test_positions_sizes_colours_labels_weights_and_directions_arrive(cases, imported, name):
    drawing, found = views.items(cases[name][0]), imported(name)
    by_id, ids, style = {node["id"]: node for node in found["nodes"]}, drawing.nodes["id"], drawing.style
    nodes = pl.DataFrame([by_id.pop(id_) | {"data": None} for id_ in ids])
    assert not by_id and nodes["label"].equals(style["label"])
    assert nodes["color"].to_list() == ["#" + bytes(row).hex() for row in style["r", "g", "b"].rows()]
    theirs, ours = (table["x", "y"].to_numpy() for table in (nodes, style))  # Gephi scales and centres them
    assert np.allclose(*((each - each.mean(0)) / each.std(0).sum() for each in (theirs, ours)), atol=1e-4)
    assert np.corrcoef(nodes["size"], style["size"])[0, 1] > 0.999
    ends = tuple if drawing.directed else frozenset
    wanted = {
        ends([ids[a], ids[b]]): weight for a, b, weight in drawing.edges["source", "target", "weight"].rows()
    }
    assert {ends([e["source"], e["target"]]): e["weight"] for e in found["edges"]} == pytest.approx(wanted)
    assert {edge["directed"] for edge in found["edges"]} == {name == "awkward"}


def test_levels_and_centrality_are_columns_of_numbers(cases, imported):
    result, found = cases["picture_network"][0], imported("picture_network")
    whole = ["cluster", "degree", *(f"level_{level}" for level in range(len(result.levels)))]
    types = dict.fromkeys(whole, "Long") | dict.fromkeys(
        ["confidence", "pagerank", "participation"], "Double"
    )
    assert len(result.levels) > 1 and found["node_types"] == types
    data = {node["id"]: node["data"] for node in found["nodes"]}
    for row in result.to_polars().to_dicts():
        assert data[row.pop("id")] == pytest.approx(row)


def test_users_columns_keep_their_types_and_text(imported):
    found = imported("awkward")
    values, types = ({name: pair[i] for name, pair in COLUMNS.items()} for i in (0, 1))
    assert types.items() < found["node_types"].items() and types.items() < found["edge_types"].items()
    for node in found["nodes"]:
        wanted = values | {"note": node["id"], "user_size": "large", "user_level_0": "mine"}
        assert wanted.items() < node["data"].items()
    edges = {edge["label"]: edge["data"] for edge in found["edges"] if edge["weight"] == 2.5}
    assert edges == dict.fromkeys(TEXTS, values | {f"user_{name}": name for name in TAKEN})


def test_gephi_sums_parallel_edges_and_warns_of_weights_that_are_not_positive(imported):
    found = imported("signed")
    assert sorted(edge["weight"] for edge in found["edges"]) == [-1, 2]
    assert {issue.split(":")[0] for issue in found["issues"]} == {"INFO", "SEVERE", "WARNING"}


@pytest.mark.parametrize("name", ["picture_network", "picture_vectors", "picture_clusters"])
def test_gephi_s_picture_has_visible_nodes_that_lie_apart(folder, imported, suffix, name):
    picture, found = ElementTree.parse(folder / f"{name}.{suffix}.svg"), imported(name)
    circles = picture.findall(".//{*}circle")
    assert len(circles) == len(found["nodes"]) and len(picture.findall(".//{*}path")) == len(found["edges"])
    *points, radii = np.array([[float(circle.get(key)) for key in ("cx", "cy", "r")] for circle in circles]).T
    colors, points = np.array([circle.get("fill") for circle in circles]), np.transpose(points)
    gaps = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    assert (gaps > radii + radii[:, None]).all() and radii.max() > 0.15 * np.median(gaps.min(1))
    assert name == "picture_clusters" or (colors[gaps.argmin(1)] == colors).mean() > 0.9
