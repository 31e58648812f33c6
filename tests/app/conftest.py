"""A small library with known clusters, its server, and a real browser."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from PIL import Image
from tools import missing, needs

import graphclust
from graphclust.app.server import running

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync"


@pytest.fixture(scope="session")
def stored(people, tmp_path_factory):
    """Clusters of 330, 12, 9, 8, 6 and 5, where 1 and 4 are one person. Item "p2-3" is of person 2."""
    folder = tmp_path_factory.mktemp("library")
    x, y = people([330, 18, 9, 8, 5])
    x, y = x[np.argsort(y, kind="stable")], np.sort(y)
    place = np.arange(len(y)) - np.searchsorted(y, y)
    labels = np.where((y == 1) & (place >= 12), 4, np.where(y == 4, 5, y))
    table = {
        "id": [f"p{person}-{number}" for person, number in zip(y, place, strict=True)],
        "vector": x,
        "city": np.array(["Oslo", "Lima", "São Paulo", "Accra", "Hanoi"])[y],
        "path": np.where(y == 4, "lost.jpg", "a.jpg"),
    }
    Image.new("RGB", (400, 300), "red").save(folder / "a.jpg")
    result = graphclust.cluster(pl.DataFrame(table), "threshold", source_column="none")
    with graphclust.Database(folder / "people.gcdb") as db:
        db.store(replace(result, labels=labels, tree=None))
    return folder


@pytest.fixture
def library_path(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "library") / "people.gcdb"


@pytest.fixture
def library(library_path):
    with graphclust.Database(library_path) as db:
        yield db


@pytest.fixture
def address(library):
    pytest.importorskip("starlette")
    with running(library, folders=[library.path.parent]) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        missing("needs playwright, of the test extra")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs("chromium"), args=FLAGS.split())


@pytest.fixture
def visit(browser):
    """`visit(url)` opens a tab. A script error, a breach of policy or an outside request fails it."""
    context, faults = browser.new_context(), []

    def open_(url, width=1200):
        page, own = context.new_page(), ("data:", url.split("?")[0].split("#")[0])
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(url)
        page.locator("main[aria-busy=false]").wait_for()
        return page

    yield open_
    context.close()
    assert not faults
