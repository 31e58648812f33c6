"""The commands `cluster`, `evaluate`, `compare`, `methods` and `demo`, and the functions behind them."""

import io
import json
import runpy
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust import neighbors
from graphclust.metrics import evaluate, quality

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def faces(tmp_path, people):
    vectors, truth = people([20] * 5)
    np.savez(tmp_path / "faces.npz", x=vectors, y=truth)
    return vectors, truth


def test_help_imports_nothing_heavy(run_process):
    done = run_process("cluster", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {
        "numpy",
        "numba",
        "polars",
        "pyarrow",
        "scipy",
        "sklearn",
        "torch",
        "ladybug",
        "rich",
    }


def test_a_later_run_loads_no_compiler_and_no_database(run_process, faces):
    first = run_process("cluster", "faces.npz")
    later = run_process("cluster", "faces.npz", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in later.stderr.splitlines()}
    assert later.stdout == first.stdout and "numba" in imported
    assert not imported & {"numba.np.arraymath", "scipy.linalg", "graphclust.database", "rich", "torch"}


def test_the_command_reference_is_current():
    page = runpy.run_path(str(ROOT / "scripts" / "cli_docs.py"))["page"]()
    assert (ROOT / "docs" / "cli.md").read_text("utf-8") == page, "run: python scripts/cli_docs.py"


def test_labels_go_to_stdout_and_the_summary_to_stderr(run, faces):
    done = run("cluster", "faces.npz", "-m", "threshold", "--set", "threshold=0.5")
    table = pl.read_csv(io.StringIO(done.stdout))
    assert table.columns[:2] == ["id", "cluster"]
    assert table["id"].to_list() == list(range(100))
    assert quality(faces[1], table["cluster"]) == 100
    assert "100 items in 5 clusters" in done.stderr


def test_the_main_job(run, faces):
    assert not run("cluster", "faces.npz", "--db", "faces.gcdb", "-o", "labels.csv").stdout
    for labels in ("labels.csv", "faces.gcdb"):
        scores = json.loads(run("evaluate", labels, "--truth", "faces.npz", "--json").stdout)
        assert (scores["q"], scores["clusters"], scores["coverage"]) == (100, 5, 100)
    run("export", "faces.gcdb", "faces.graphml")
    exported = dict(nx.read_graphml("faces.graphml").nodes(data="cluster"))
    assert [exported[str(row)] for row in range(100)] == pl.read_csv("labels.csv")["cluster"].to_list()


def test_clustering_a_database_is_a_new_run_unless_dry(run, faces):
    def stored():
        with graphclust.Database("faces.gcdb") as db:
            return db.result().method

    run("cluster", "faces.npz", "--db", "faces.gcdb", "--dry-run")
    assert not Path("faces.gcdb").exists()
    run("cluster", "faces.npz", "--db", "faces.gcdb", "-m", "infomap")
    run("cluster", "faces.gcdb", "-m", "leiden", "--dry-run")
    assert "replicator" in run("compare", "faces.gcdb", "-m", "replicator").stdout
    assert stored() == "infomap"
    run("cluster", "faces.gcdb", "-m", "leiden")
    assert stored() == "leiden"
    assert graphclust.cluster("faces.gcdb", "threshold", threshold=0.99).n_clusters == 100
    assert stored() == "threshold"
    assert "option of the run" in run("cluster", "faces.gcdb", "--set", "dry_run=1", code=2).stderr
    assert "leave out --db" in run("cluster", "faces.gcdb", "--db", "other.gcdb", code=2).stderr
    assert "does not apply" in run("cluster", "faces.gcdb", "--id-column", "id", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "kmeans"], "installed: auto"),
        (["--set", "colour=red"], "no parameter 'colour'"),
        (["--set", "granularity"], "NAME=VALUE"),
        (["-m", "leiden", "--set", "resolution=1", "--set", "resolution=2"], "given twice"),
        (["-m", "leiden", "--set", "resolution=high"], "a number or none"),
        (["-m", "leiden", "--set", "resolution=nan"], "a number or none"),
        (["-m", "leiden", "--set", "objective=best"], "cpm or modularity"),
        (["-m", "replicator", "--set", "granularity=0"], "above 0"),
        (["-m", "infomap", "--set", "trials=0"], "at least 1"),
        (["-m", "threshold", "--set", "threshold=60"], "from -1 to 1"),
        (["-o", "faces.npz"], "also an input"),
        (["-o", "out.xlsx"], "suffix"),
        (["--db", "out.csv"], "also an input"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(run, faces, tmp_path, arguments, message):
    assert (
        message in run("cluster", "faces.npz", "-o", "out.csv", "--db", "x.gcdb", *arguments, code=2).stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["faces.npz"]


def test_python_passes_reading_options_on(faces):
    table = pl.DataFrame({"face": [f"f{row}" for row in range(100)], "embedding": faces[0]})
    assert graphclust.cluster(table, "threshold", id_column="face", threshold=0.5).ids[:2] == ["f0", "f1"]
    assert graphclust.cluster(faces[0][:2], "threshold", ids=["a", "b"]).ids == ["a", "b"]


def test_truth_is_joined_by_id_and_its_coverage_reported(run):
    Path("labels.csv").write_text("id,cluster\n007,0\n7,1\nb,0\nc,0\n")
    Path("truth.csv").write_text("id,person\nb,Bo\n007,Ada\n7,Ada\n")
    done = run("evaluate", "labels.csv", "--truth", "truth.csv", "--json")
    assert json.loads(done.stdout) == pytest.approx(evaluate([0, 0, 1], [0, 1, 0]) | {"coverage": 75})
    assert "3 of the 4 items" in done.stderr
    assert "2 clusters found, 2 true" in run("evaluate", "labels.csv", "--truth", "truth.csv").stdout


def test_compare_searches_once_and_matches_single_runs(run, people, monkeypatch):
    vectors, truth = people([20] * 8, d=8, noise=0.8)
    np.savez("faces.npz", x=vectors, y=truth)
    searches, build = [], neighbors.build
    monkeypatch.setattr(neighbors, "build", lambda *given: searches.append(given) or build(*given))
    sweeps = "-m", "leiden:resolution=0.1,1:objective=cpm,modularity", "-m", "replicator"
    rows = json.loads(
        run("compare", "faces.npz", *sweeps, "--truth", "faces.npz", "--json", "-o", "all.csv").stdout
    )
    assert len(searches) == 1
    assert [row["seeds"] for row in rows] == [3, 3, 3, 3, 1]
    columns = pl.read_csv("all.csv")
    for row in rows:
        alone = [
            graphclust.cluster(vectors, row["method"], seed=s, **row["parameters"])
            for s in range(row["seeds"])
        ]
        assert columns[row["setting"]].to_list() == alone[0].labels.tolist()
        assert row["q"] == pytest.approx(np.mean([quality(truth, result.labels) for result in alone]))
        others = columns.drop("id", row["setting"])
        assert row["agreement"] == pytest.approx(
            np.mean([evaluate(c, alone[0].labels)["ari"] for c in others])
        )


def test_compare_reports_the_modularity_that_networkx_does(run):
    club = nx.karate_club_graph()
    nx.write_graphml(club, "club.graphml")
    (row,) = json.loads(
        run("compare", "club.graphml", "-m", "leiden", "--seeds", 1, "--json", "-o", "all.gexf").stdout
    )
    found = graphclust.cluster(club, "leiden")
    assert row["modularity"] == pytest.approx(nx.community.modularity(club, found.communities()))
    assert [label for _, label in nx.read_gexf("all.gexf").nodes(data="leiden")] == found.labels.tolist()


def test_methods_lists_parameters_and_defaults(run):
    listed = {about["name"]: about for about in json.loads(run("methods", "--json").stdout)}
    assert listed["threshold"]["parameters"][0] == {
        "name": "threshold",
        "type": "a number or none",
        "default": "none",
    }


def test_the_demo_runs_twice(run):
    for _ in range(2):
        assert "1,797 items" in run("demo", "out").stdout
    nodes = nx.read_graphml("out/digits.graphml").nodes.values()
    assert evaluate([node["digit"] for node in nodes], [node["cluster"] for node in nodes])["nmi"] > 70
    assert Path("out/digits.html").stat().st_size > 10_000
