import sys
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from exporting import AWKWARD, clustered
from matplotlib.figure import Figure
from PIL import Image

from graphclust.export import pictures
from graphclust.export.colors import palette

SVG = "{http://www.w3.org/2000/svg}"


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter(f"{SVG}text")]


def test_a_png_shows_each_cluster_in_its_colour_and_in_a_place_of_its_own(people, tmp_path):
    for result in clustered(nx.ring_of_cliques(3, 9), np.arange(27) // 9), clustered(*people([40, 30, 20])):
        result.export(tmp_path / "out.png")
        pixels = np.asarray(Image.open(tmp_path / "out.png").convert("RGB"))[::4, ::4]
        patches = [np.argwhere((pixels == color).all(2)) for color in palette(np.full(3, 9))]
        centres = np.array([patch.mean(0) for patch in patches])
        for number, patch in enumerate(patches):
            nearest = np.linalg.norm(patch[:, None] - centres, axis=2).argmin(1)
            assert len(patch) > 500 and (nearest == number).mean() > 0.95


def test_hubs_and_names_are_written_and_no_caption_covers_another(people, tmp_path):
    result = clustered(nx.les_miserables_graph(), np.arange(77) // 40, {1: "Paris"})
    for name in "a.svg", "b.svg":
        result.export(tmp_path / name)
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()
    assert {"Valjean", "Paris"} < set(texts(tmp_path / "a.svg")) and "Napoleon" not in texts(
        tmp_path / "a.svg"
    )
    boxes = [text.get_window_extent() for text in result.plot(Figure().gca()).texts]
    assert len(boxes) > 5 and all(box.count_overlaps(boxes) == 1 for box in boxes)
    vectors = clustered(*people([40, 30]), {1: "Ada"})
    for options in {}, {"view": "clusters"}, {"around": "Ada", "edges": "none"}:
        vectors.export(tmp_path / "c.svg", **options)
        assert "Ada" in texts(tmp_path / "c.svg")


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text(tmp_path):
    ids = [r"$\frac{$", "$x^2$", "n" * 500, "東京", *AWKWARD]
    graph = nx.cycle_graph(ids)
    nx.set_node_attributes(graph, {id_: (0.01 * row, row) for row, id_ in enumerate(ids)}, "pos")
    clustered(graph, [0] * len(ids)).export(tmp_path / "out.svg")
    assert {r"$\frac{$", "$x^2$", "n" * 31 + "…", "東京", "</script><b>", "<&\"'>", "a b"} < set(
        texts(tmp_path / "out.svg")
    )


def test_characters_that_the_default_font_lacks_come_from_another():
    assert (
        pictures._fonts("é") == ["sans-serif"]
        and len(pictures._fonts("\N{MATHEMATICAL BOLD FRAKTUR CAPITAL A}")) == 2
    )


def test_a_large_svg_holds_its_shapes_as_an_image(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "SHAPES", 50)
    monkeypatch.setattr(pictures, "EDGES", 100)
    clustered(nx.les_miserables_graph(), [0] * 77).export(tmp_path / "out.svg")
    tags = [element.tag for element in ElementTree.parse(tmp_path / "out.svg").iter()]
    assert (
        f"{SVG}image" in tags and tags.count(f"{SVG}path") < 50 and "Valjean" in texts(tmp_path / "out.svg")
    )


def test_the_commands_write_pictures_or_name_the_extra_before_any_work(run, tmp_path, monkeypatch):
    nx.write_graphml(nx.les_miserables_graph(), tmp_path / "in.graphml")
    run("cluster", "in.graphml", "--db", "net.gcdb", "-o", "first.svg")
    run("export", "net.gcdb", "stored.svg")
    assert "Valjean" in texts(tmp_path / "stored.svg") and texts(tmp_path / "stored.svg") == texts(
        tmp_path / "first.svg"
    )
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "[plot]" in run("cluster", "in.graphml", "--db", "other.gcdb", "-o", "out.png", code=2).stderr
    assert not (tmp_path / "other.gcdb").exists()
