"""What the report holds. tests/app uses it in a browser."""

import io
import json
import re

import networkx as nx
import numpy as np
import polars as pl
import pytest
from exporting import AWKWARD, clustered
from PIL import Image

from graphclust.export.overview import Overview
from graphclust.export.report import snapshot
from graphclust.export.report.thumbnails import Pictures
from graphclust.readers import read
from graphclust.review import questions


def data_of(result, path, **options):
    result.export(path, **options)
    return json.loads(re.search('id="data">(.*?)</script>', path.read_text("utf-8"), re.S)[1])


def pictures(folder, name, **columns):
    return Pictures(read(pl.DataFrame({"vector": [[1.0, 2]], "source": name} | columns)), [folder])


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.data)), int)


def test_the_report_holds_every_id_and_says_what_it_lacks(people, tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "TEXT", 1000)
    x, y = people([len(AWKWARD)])
    table = pl.DataFrame({"id": AWKWARD, "vector": x, "long": "x" * 100, "path": "lost.jpg"})
    data = data_of(clustered(table, y), tmp_path / "report.html")
    assert data["ids"] == AWKWARD and data["columns"] == [[], ["lost.jpg"] * len(y)]
    overview = data["overview"]
    assert "--images" in overview["warning"] and not overview["pictures"]
    assert "'long' is too large" in overview["notes"][-1]


def test_typical_members_come_first_and_named_clusters_are_not_in_doubt(people):
    x, y = people([30, 30], noise=0.3)
    x[np.flatnonzero(y == 0)[0]] += np.random.default_rng(0).standard_normal(64)
    assert Overview.of(clustered(x, y)).typical_first[29] == np.flatnonzero(y == 0)[0]
    chain = nx.barbell_graph(4, 0)
    for names, merges in (({}, 1), ({0: "Ada", 1: "Bob"}, 0)):
        assert (
            len(questions(clustered(chain, [0] * 4 + [1] * 4, names), 9).filter(question="merge")) == merges
        )


def test_a_thumbnail_shows_the_box_of_the_upright_photo(tmp_path):
    photo = Image.new("RGB", (1600, 1200), "red")
    photo.paste("blue", (1000, 0, 1600, 600))
    turned = Image.Exif()
    turned[274] = 6
    photo.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=turned)
    made = pictures(tmp_path, "a.jpg", box=[[1050, 50, 1550, 550]])
    assert np.allclose(pixels(made.thumbnail(0, 96)), (0, 0, 255), atol=5)
    tall = pixels(pictures(tmp_path, "a.jpg", box=[[1500, 0, 1600, 400]]).thumbnail(0, 96))
    assert tall.shape == (96, 96, 3) and np.allclose(tall, (0, 0, 255), atol=5)  # no padding at the edge
    whole = pixels(made.photo(0, 800))
    assert whole.shape == (600, 800, 3) and whole[25, 650, 1] > 150 > whole[150, 650, 1]  # the outline


def test_a_heic_photo_has_a_thumbnail(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    heif.from_pillow(Image.new("RGB", (200, 100), "blue")).save(tmp_path / "a.heic")
    assert np.allclose(pixels(pictures(tmp_path, "a.heic").thumbnail(0, 96)), (0, 0, 255), atol=9)


@pytest.mark.parametrize("peak", [4095, 65535])
def test_a_16_bit_image_keeps_its_greys(tmp_path, peak):
    ramp = np.linspace(0, 1, 32)[None].repeat(32, 0)
    Image.fromarray((peak * ramp).astype(np.uint16)).save(tmp_path / "a.png")
    assert np.allclose(pixels(pictures(tmp_path, "a.png").thumbnail(0, 96))[..., 0], 255 * ramp, atol=1)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_stands_out_from_its_transparent_ground(tmp_path, mode, ink):
    drawing = np.full((32, 32, 4), ink, np.uint8)
    drawing[..., 3] = 255 * (np.arange(32) < 16)
    Image.fromarray(drawing).convert(mode).save(tmp_path / "a.png")
    made = pixels(pictures(tmp_path, "a.png").thumbnail(0, 96))
    assert (made[:, :16] == ink).all() and (abs(made[:, 16:] - ink) > 150).all()


def test_in_a_notebook(people):
    pytest.importorskip("matplotlib").use("agg")
    x, y = people([20, 10])
    result = clustered(x, y, {0: "<b>$Ada^$"})
    assert "30 items in 2 clusters" in repr(result) and "&lt;b&gt;$Ada^$" in result._repr_html_()
    ax = result.plot()
    ax.figure.canvas.draw()
    assert len(ax.collections[0].get_offsets()) == 30 and [text.get_text() for text in ax.texts] == [
        "<b>$Ada^$",
        "1",
    ]
