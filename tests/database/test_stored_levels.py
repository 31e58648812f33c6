"""The hierarchy in a database."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from walking import groups, walked_levels

import graphclust
from graphclust.core.hierarchy import Hierarchy
from graphclust.database.operations import recluster
from graphclust.database.storage import branches
from graphclust.metrics import quality


@dataclass(frozen=True)
class Grid:
    """Cells of 1, 10 and 100 along the first axis. It prefers those of 10, and of 1 past `fickle` items."""

    fickle: int = 10**6

    def cluster(self, graph):
        levels = [(graph.vectors[:, 0] // width).astype(int) for width in (1, 10, 100)]
        support = [0.7, 0.6, 0.3] if graph.n_nodes > self.fickle else [0.6, 0.7, 0.3]
        return graphclust.Partition(levels[np.argmax(support)], levels=levels, support=support)


def points(n, seed=0):
    """Shots in 3 bursts of each of 4 people in each of 3 families."""
    rng = np.random.default_rng(seed)
    places = 100 * rng.integers(3, size=n) + 10 * rng.integers(4, size=n) + rng.integers(3, size=n)
    return np.column_stack([places + rng.uniform(0.4, 0.6, n), np.zeros(n)]).astype(np.float32)


def cells(db, width):
    items = db.result().items
    return groups(zip(items.ids, items.vectors[:, 0] // width, strict=True))


@given(st.integers(0, 10**6))
def test_any_tree_comes_back_from_its_tables(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 30))
    levels = graphclust.nest(
        [rng.integers(rng.integers(1, 40), size=n) for _ in range(rng.integers(1, 6))], 0
    )
    tree, seq = Hierarchy.of(levels), np.sort(rng.choice(100, n, replace=False))
    back = branches.from_tables(branches.to_tables(tree, seq).__getitem__, seq, 0, tree.support)
    assert np.array_equal(back.levels(), levels)


@pytest.mark.parametrize("by_regions", [False, True])
def test_cypher_walks_the_true_tree_through_adds_and_removes(db, monkeypatch, by_regions):
    monkeypatch.setattr(recluster, "ENOUGH", 100 if by_regions else 10**6)
    monkeypatch.setattr(recluster, "MOST", 1)
    db.cluster(Grid)
    x = points(300)
    strangers = np.float32([[55.5, 0], [55.6, 0], [5.5, 0], [5.6, 0]])
    commands = [(db.add, x[:280]), (db.add, x[280:]), (db.add, strangers), (db.remove, range(40))]
    for command, argument in [*commands, (lambda rows: db.add(rows, copies=True), x[[50]])]:
        command(argument)
        assert walked_levels(db) == [cells(db, width) for width in (1, 10, 100)]


def test_another_level_runs_no_method_and_keeps_names_and_corrections(db, clusters, monkeypatch):
    db.cluster(Grid)
    x = points(300)
    db.add(x)
    person = (x[:, 0] // 10).astype(int)
    ada, bob, one, other = (str(np.argmax(person == p)) for p in (0, 1, 10, 20))
    db.name(clusters(db)[ada], "Ada")
    db.name(clusters(db)[bob], "Bob")
    db.same(one, other)
    before = db.result()
    monkeypatch.setattr(Grid, "cluster", None)
    for level, count in ((2, 3), (0, 31), (1, 11)):
        result, now = db.cluster(level=level), clusters(db)
        assert (result.n_clusters, result.level) == (count, level) and now[one] == now[other]
        assert {result.names[label] for label in result.labels[person == 0]} == {"Ada"}
        assert {result.names[label] for label in result.labels[person == 1]} == {"Bob"}
    assert quality(before.labels, result.labels) == 100
    assert db.cluster(n_clusters=7).n_clusters == 7 and len(db.result().names) == 2


@pytest.mark.parametrize(("shaped", "width"), [(None, 1), ("name", 10), ("level", 100)])
def test_a_library_that_the_user_has_shaped_keeps_its_level_as_it_grows(db, shaped, width):
    db.cluster(Grid, fickle=200)
    x = points(400)
    db.add(x[:200])
    if shaped:
        db.name(0, "Ada") if shaped == "name" else db.cluster(level=2)
    db.add(x[200:210])
    db.add(x[210:])
    assert quality(x[:, 0] // width, db.result().labels) == 100


def test_names_are_evidence_for_the_level_of_a_new_run(db):
    db.cluster(Grid)
    db.add(points(300))
    assert db.cluster(Grid, fickle=0).level == 0
    db.cluster(Grid)
    for cluster in db.query("MATCH (c:Cluster) RETURN c.id LIMIT 3").to_series():
        db.name(cluster, f"person {cluster}")
    assert db.cluster(Grid, fickle=0).level == 1


def test_the_commands_for_a_method_without_levels(run, faces, path):
    np.save("x.npy", faces[0][:-2])
    np.save("more.npy", faces[0][-2:])
    run("cluster", "x.npy", "-m", "threshold", "--set", "threshold=0.6", "--db", path)
    rows = json.loads(run("levels", path, "--json").stdout)
    assert (
        rows[0] == {"level": 0, "clusters": 20, "chosen": True, "support": None} and rows[-1]["clusters"] <= 4
    )
    run("cluster", path, "--level", 1, "-o", "out.csv")
    assert "moved" not in run("add", path, "more.npy").stderr
    after = json.loads(run("levels", path, "--json").stdout)
    assert after[1]["chosen"] and [row["clusters"] for row in after] == [row["clusters"] for row in rows]
    assert "level must be" in run("cluster", path, "--level", 99, code=2).stderr


@pytest.mark.parametrize("method", ["auto", "threshold", "leiden"])
@pytest.mark.parametrize("count", [3, 15])
def test_a_count_that_was_asked_for_outlasts_an_add(tmp_path, people, method, count):
    x, _ = people([7, 7, 7, 4, 5, 9], d=48)
    before = graphclust.cluster(x[:-1], method, n_clusters=count, db=tmp_path / "db").labels
    with graphclust.Database(tmp_path / "db") as db:
        db.add(x[-1:])
        assert db.result().labels[:-1].tolist() == before.tolist()
