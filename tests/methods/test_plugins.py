import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import graphclust
from graphclust.methods import registry
from graphclust.testing import check_clusterer

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples" / "walktrap_plugin"
BUILT_IN = ["auto", "danet", "duplicates", "infomap", "leiden", "replicator", "threshold"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which pip has installed the example plugin."""
    target = tmp_path_factory.mktemp("site")
    options = "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target
    subprocess.run([sys.executable, "-m", "pip", "install", *options, EXAMPLE], check=True)
    return target


@pytest.fixture
def vectors_file(tmp_path, people):
    vectors, truth = people([20] * 5)
    np.savez(tmp_path / "faces.npz", x=vectors, y=truth)
    return tmp_path / "faces.npz"


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_methods_keep_the_contract(name):
    check_clusterer(name)


def test_the_example_plugin_works_in_every_command(site, monkeypatch, run, people):
    monkeypatch.syspath_prepend(site)
    check_clusterer("walktrap")
    assert re.search(r"walktrap.*\n +Random-walk communities.\n +--set steps=4", run("methods").stdout)

    vectors, truth = people([20] * 5)
    np.savez("old.npz", x=vectors[:80], y=truth[:80])
    np.save("new.npy", vectors[80:])
    done = run("cluster", "old.npz", "-m", "walktrap", "--set", "steps=3", "--db", "faces.gcdb")
    assert "method=walktrap, steps=3" in done.stderr
    rows = json.loads(
        run("compare", "old.npz", "-m", "walktrap:steps=3,5", "--truth", "old.npz", "--json").stdout
    )
    assert [(row["parameters"], row["q"]) for row in rows] == [({"steps": 3}, 100), ({"steps": 5}, 100)]
    run("add", "faces.gcdb", "new.npy")
    with graphclust.Database("faces.gcdb") as db:
        stored = db.result()
    assert stored.method == "walktrap"
    assert graphclust.metrics.quality(truth, stored.labels) == 100


def test_the_tutorial_shows_the_example_as_it_is():
    page = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    for name in ("graphclust_walktrap.py", "pyproject.toml", "test_walktrap.py"):
        assert (EXAMPLE / name).read_text("utf-8") in page


@pytest.fixture
def faulty(tmp_path, monkeypatch):
    """An installed package whose plugins are each wrong in one way."""
    folder = tmp_path / "site"
    (folder / "faulty-1.dist-info").mkdir(parents=True)
    (folder / "faulty-1.dist-info" / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: faulty\nVersion: 1\n"
    )
    (folder / "faulty-1.dist-info" / "entry_points.txt").write_text(
        f"[{registry.GROUP}]\nmissing = no_such_module:X\nthreshold = faulty:Short\n"
        "short = faulty:Short\nplain = faulty:dataclass\n"
    )
    (folder / "faulty.py").write_text(
        "from dataclasses import dataclass\n@dataclass\n"
        "class Short:\n    def cluster(self, graph): return [0]\n"
    )
    monkeypatch.syspath_prepend(folder)


def test_faulty_plugins_are_named_and_the_others_keep_working(faulty, run, vectors_file):
    listed = run("methods")
    assert all(f"\n{name}" in f"\n{listed.stdout}" for name in BUILT_IN)
    assert "'missing' of faulty failed to import" in listed.stderr
    assert "'plain' of faulty must be a dataclass" in listed.stderr
    assert "faulty registers the method 'threshold'" in listed.stderr
    assert "no_such_module" in run("cluster", vectors_file, "-m", "missing", code=2).stderr
    wrong = run("cluster", vectors_file, "-m", "short", "-o", "labels.csv", code=2)
    assert "'short' must return 100 integer labels" in wrong.stderr
    assert not Path("labels.csv").exists()
    assert "in 5 clusters" in run("cluster", vectors_file, "-m", "threshold").stderr


def test_compare_goes_on_after_a_faulty_plugin(faulty, run, vectors_file):
    named = run("compare", vectors_file, "-m", "short", "-m", "leiden", code=2)
    assert "leiden" in named.stdout
    assert "'short' must return" in named.stderr
    everything = run("compare", vectors_file, "--seeds", 1, "--json")
    assert [row["method"] for row in json.loads(everything.stdout)] == [*BUILT_IN, "hdbscan", "kmeans"]
    assert "'missing'" in everything.stderr
    assert "'short'" in everything.stderr


def reorders_weights(graph):
    graph.weights.sort()
    return np.arange(graph.n_nodes)


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (lambda graph: [0], "80 integer labels"),
        (lambda graph: np.zeros(graph.n_nodes), "of float64"),
        (lambda graph: np.full(graph.n_nodes, -2), "from -1"),
        (
            lambda graph: graphclust.Partition(np.arange(graph.n_nodes), np.full(graph.n_nodes, 2)),
            "confidences",
        ),
        (lambda graph: np.random.default_rng(time.time_ns()).integers(9, size=graph.n_nodes), "second run"),
        (lambda graph: graph.indices[graph.indptr[:-1]], "IndexError"),
        (lambda graph: graph.vectors.argmax(1), "a distance matrix"),
        (reorders_weights, "changed the graph|read-only"),
    ],
)
def test_the_conformance_check_finds_faults(answer, complaint):
    @dataclass(frozen=True)
    class Faulty:
        def cluster(self, graph):
            return answer(graph)

    with pytest.raises(AssertionError, match=complaint):
        check_clusterer(Faulty)


def test_a_clusterer_that_says_auto_follows_the_runs_engine_and_device(people):
    @dataclass(frozen=True)
    class Following:
        engine: str = "auto"
        device: str = "auto"

        def cluster(self, graph):
            seen.append((self.engine, self.device))
            return [0] * graph.n_nodes

    seen, x = [], people([10, 10])[0]
    result = graphclust.cluster(x, Following, engine="hnsw", device="cpu")
    graphclust.cluster(x, Following(engine="exact"), engine="hnsw")
    assert seen == [("hnsw", "cpu"), ("exact", "auto")]
    assert result.parameters == {"engine": "auto", "device": "auto"}
