"""The manual: its links resolve, its reference is complete and current, and its commands run."""

import inspect
import re
import runpy
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from tools import missing

import graphclust
from graphclust.connectors.embedding import texts

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
reference = SimpleNamespace(**runpy.run_path(str(ROOT / "scripts" / "api_docs.py")))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link that stays in the project."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert not set(PAGES[1:]) - {target for target, _ in links(ROOT / "README.md")}


def test_the_python_reference_is_current():
    found = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert found == reference.page(), "run: python scripts/api_docs.py"


def gaps(thing):
    """What a public docstring lacks."""
    parts = reference.sections(thing)
    if not parts[""]:
        yield "a summary"
    if ">>>" not in parts.get("Examples", ""):
        yield "an example"
    described = {"dry_run"}  # `Database` explains it once for all its methods
    for names, *_ in reference.fields(parts.get("Parameters", "")):
        described |= set(re.findall(r"\w+", names))
    yield from (given.name for given in reference.parameters(thing) or [] if given.name not in described)
    if inspect.isclass(thing):
        yield from (f"a docstring on {name}" for name, one in reference.members(thing) if not one.__doc__)
    elif not parts.keys() & {"Returns", "Yields"}:
        returns = inspect.signature(getattr(thing, "py_func", thing)).return_annotation
        if returns not in (None, Iterator[None]):
            yield "the result"


@pytest.mark.parametrize("module", reference.MODULES)
def test_public_names_have_parameters_a_result_and_an_example(module):
    found = [f"{name} lacks {gap}" for name, thing in reference.entries(module) for gap in gaps(thing)]
    assert not found, "\n".join(found)


@pytest.fixture
def follow(run, monkeypatch):
    """`follow(page, skip)` runs a page's commands in order, except those that match the pattern `skip`.

    Each line of a text block must be in the output of the commands above it, but for its numbers.
    """

    def enter(line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            monkeypatch.chdir(*arguments)
        if program != "graphclust":
            return ""
        done = run(*arguments)
        return done.stdout + done.stderr

    def commands(page, skip=None):
        text, output = (ROOT / "docs" / page).read_text("utf-8"), ""
        for language, block in re.findall(r"^```(sh|text)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            if language == "sh":
                lines = [line for line in block.splitlines() if not (skip and re.search(skip, line))]
                output = "".join(map(enter, lines)) if lines else None
            elif output is not None:
                shown, printed = (set(re.sub(r"\d+", "0", part).splitlines()) for part in (block, output))
                assert not shown - printed - {"..."}

    return commands


def test_the_tutorial_ends_with_a_named_corrected_exported_library(follow):
    follow("tutorial.md", skip="photos|tickets|serve")
    labels = pl.read_csv("labels.csv")
    stale = "the demo's clusters have changed: update the numbers in docs/tutorial.md"
    for name, digit in (("One", 1), ("Eight", 8)):
        assert (labels.filter(name=name)["digit"] == digit).mean() > 0.85, stale
    corrected = labels["cluster"] != pl.read_csv("digits.csv")["cluster"]
    assert set(labels.filter(corrected).select("name", "digit").rows()) == {("One", 1), ("Eight", 8)}, stale
    assert "One" in Path("report.html").read_text("utf-8")
    assert nx.read_gexf("map.gexf").nodes["206"]["name"] == "Eight"


def test_the_tutorials_texts_become_topics(follow):
    try:
        texts._load(texts.DEFAULT)
    except graphclust.GraphclustError as error:
        missing(str(error))
    shutil.copytree(ROOT / "examples", "examples")
    Path("more.csv").write_text("id,text\nnew,I cannot log in with my password\n")
    follow("tutorial.md", skip="photos|demo|digits")
    with graphclust.Database("tickets.gcdb") as db:
        cluster = db.result().labels[-1]
        assert "password" in db.list().filter(cluster=cluster)["keywords"].item()


def test_the_guide_to_networks_runs(follow):
    pytest.importorskip("matplotlib")
    edges = nx.les_miserables_graph().edges(data="weight")
    pl.DataFrame(list(edges), ["source", "target", "weight"], orient="row").write_csv("edges.csv")
    Path("more-edges.csv").write_text("source,target,weight\nHugo,Valjean,3\n")
    follow("networks.md")
    nodes = pl.read_csv("nodes.csv")
    assert nodes["cluster"].n_unique() == 6 and nodes.sort("pagerank")["id"][-1] == "Valjean"


def test_the_guide_to_duplicates_runs(follow):
    originals = np.random.default_rng(0).normal(size=(100, 32))
    vectors = np.vstack([originals, originals[:30] + 0.05])
    pl.DataFrame({"vector": vectors, "table": ["a"] * 100 + ["b"] * 30}).write_parquet("records.parquet")
    Path("pairs.csv").write_text("id_l,id_r,match_probability\na,b,0.99\nb,c,0.1\nc,d,0.97\n")
    follow("duplicates.md")
    assert len(pl.read_csv("labels.csv").filter(pl.col("id") == pl.col("representative"))) == 100
    assert pl.read_csv("links.csv")["cluster"].n_unique() == 100
    assert pl.read_csv("entities.csv")["cluster"].to_list() == [0, 0, 1, 1]
