import base64
import html
import io
import json
import os
import re
import subprocess

import networkx as nx
import numpy as np
import polars as pl
import pytest
from exporting import AWKWARD, clustered
from PIL import Image
from tools import needs

from graphclust.export import thumbnails
from graphclust.export.overview import Overview
from graphclust.readers import read

FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += (
    " --disable-component-update --disable-sync --window-size=1280,800 --virtual-time-budget=5000 --dump-dom"
)

# Uses the page as a reader would, through its elements and events, and records what it shows.
VISIT = """<script>onload = () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const find = (text) => { $("search").value = text; $("search").dispatchEvent(new Event("input")); };
  const painted = () => {
    draw();
    return pen.getImageData(0, 0, canvas.width, canvas.height).data.filter((v, i) => i % 4 == 3 && v).length;
  };
  const box = canvas.getBoundingClientRect();
  const middle = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2, pointerId: 1 };
  const seen = { figures: texts("#figures b"), titles: texts("h2 span"), chips: texts(".members span") };
  seen.whole = painted();
  seen.pictures = all("article img").map((image) => image.naturalWidth);
  $("more").click();
  seen.afterMore = all("article").length;
  $("zoom-out").click();
  seen.zoomedOut = painted();
  find(QUERY);
  seen.found = texts("h2 span");
  all("article")[0].click();
  find("no such thing");
  seen.none = texts("#status");
  for (const type of ["pointermove", "pointerdown", "pointerup"])
    canvas.dispatchEvent(new PointerEvent(type, middle));
  seen.tip = $("tip").textContent;
  seen.clicked = texts("h2 span");
  $("show-merges").click();
  seen.merges = texts("h2 span");
  seen.requests = performance.getEntriesByType("resource").length;
  document.body.append(element("pre", { hidden: true }, JSON.stringify(seen)));
};</script>"""


def visit(path, query):
    page = path.with_name("visited.html")
    page.write_text(path.read_text("utf-8") + VISIT.replace("QUERY", json.dumps(query)), "utf-8")
    line = [
        needs("chromium"),
        *FLAGS.split(),
        f"--user-data-dir={path.parent / 'profile'}",
        "--enable-logging=stderr",
    ]
    line += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    done = subprocess.run(
        [*line, page.as_uri()], capture_output=True, encoding="utf-8", timeout=180, check=True
    )
    assert not [line for line in done.stderr.splitlines() if "CONSOLE" in line and "readback" not in line]
    return json.loads(html.unescape(re.search('<pre hidden="">(.*)</pre>', done.stdout, re.S)[1]))


def test_the_report_shows_lists_finds_and_keeps_text_as_text(people, tmp_path):
    x, y = people([24, *[3] * 9])
    y[np.flatnonzero(y == 0)[:8]] = 10  # one person in two clusters
    order = np.argsort(
        (y == 0) | (y == 10), kind="stable"
    )  # the awkward ids go to clusters that are shown whole
    ids = [*AWKWARD, *(f"face {i}" for i in range(len(x) - len(AWKWARD)))]
    Image.new("RGB", (100, 90), "red").save(tmp_path / "a.jpg")
    table = pl.DataFrame({"id": ids, "vector": x[order], "path": [None] * 26 + ["lost.jpg"] + ["a.jpg"] * 24})
    name = "<img src=x onerror=console.log(1)></script><!--"
    clustered(table, y[order], {0: name}).export(tmp_path / "report.html", title=name)
    seen = visit(tmp_path / "report.html", "FACE 9")
    assert seen["figures"] == ["51", "11", "16", "0"] and seen["titles"][:2] == [name, "Cluster 10"]
    assert set(AWKWARD) < set(seen["chips"]) and seen["pictures"] == [72] * 18
    assert seen["whole"] > 2 * seen["zoomedOut"] > 0 and seen["requests"] == 0
    assert seen["found"] == seen["clicked"] == [f"Cluster {y[order][ids.index('face 9')]}"]
    assert seen["found"][0] in seen["tip"] and seen["none"] == ["0 clusters found"]
    assert seen["merges"][:2] == [name, "Cluster 10"]


def test_a_large_report_lists_a_page_at_a_time(tmp_path):
    rows = np.arange(60_000)
    clustered(pl.DataFrame({"source": rows, "target": rows // 6 * 6}), rows // 6).export(
        tmp_path / "report.html"
    )
    seen = visit(tmp_path / "report.html", "59999")
    assert seen["figures"][:2] == ["60,000", "10,000"] and (len(seen["titles"]), seen["afterMore"]) == (
        40,
        80,
    )
    assert seen["found"] == seen["clicked"] == ["Cluster 9999"] and seen["whole"] > 30_000


def test_typical_members_come_first_and_named_clusters_are_not_in_doubt(people):
    x, y = people([30, 30], noise=0.3)
    x[np.flatnonzero(y == 0)[0]] += np.random.default_rng(0).standard_normal(64)
    assert Overview.of(clustered(x, y)).typical_first[29] == np.flatnonzero(y == 0)[0]
    chain = nx.barbell_graph(4, 0)
    assert Overview.of(clustered(chain, [0] * 4 + [1] * 4)).likely_merges(5)["item_a", "item_b"].rows() == [
        (3, 4)
    ]
    assert Overview.of(clustered(chain, [0] * 4 + [1] * 4, {0: "Ada", 1: "Bob"})).likely_merges(5).is_empty()


def test_a_thumbnail_shows_the_box_of_the_upright_photo(tmp_path):
    photo = Image.new("RGB", (1600, 1200), "red")
    photo.paste("blue", (1000, 0, 1600, 600))
    turned = Image.Exif()
    turned[274] = 6
    photo.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=turned)
    items = read(pl.DataFrame({"vector": [[1.0, 2]], "source": "a.jpg", "box": [[1050, 50, 1550, 550]]}))
    url = thumbnails.make(items, [0], [tmp_path])[0]
    assert np.allclose(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))), (0, 0, 255), atol=5)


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
