"""Each command, the user's columns, matrices and graphs, and files of other formats."""

import datetime as dt
import io
import json
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust import Database, GraphclustError, InputError
from graphclust.database.operations import lists, recluster
from graphclust.metrics import quality


def csv(done):
    return pl.read_csv(io.StringIO(done.stdout), infer_schema=False)


def test_the_commands_from_the_first_item_to_a_restored_copy(run, faces, path):
    x = faces[0]
    for name, rows in (("one", x[:1]), ("rest", x[1:228]), ("asked", x[[3, 230]] + 0.01)):
        np.save(name, rows)
    run("info", path, code=2)
    assert "dry run" in run("add", path, "one.npy", "--dry-run").stderr
    assert not list(path.parent.glob("faces*"))
    run("add", path, "one.npy")
    run("add", path, "rest.npy", "-o", "added.csv")
    added = pl.read_csv("added.csv")
    assert added["id"].to_list() == list(range(1, 228))
    run("name", path, added["cluster"][0], "Ada")
    guess = csv(run("predict", path, "asked.npy"))
    assert guess.select("cluster", "name").rows() == [(str(added["cluster"][0]), "Ada"), ("-1", None)]
    assert "1 cluster merged" in run("same", path, 12, 24).stderr
    run("different", path, 36, 37)
    run("corrections", "withdraw", path, 1)
    run("corrections", "withdraw", path, 1, code=2)
    Path("gone.txt").write_text("100\n101\n")
    run("remove", path, 99, "--from", "gone.txt")
    assert "no item '99'" in run("remove", path, 99, code=2).stderr
    run("undo", path)
    assert "undid withdraw" in run("undo", path).stderr
    assert "redid withdraw" in run("redo", path).stderr
    history = json.loads(run("history", path, "--json").stdout)
    assert [row["command"] for row in history] == ["add", "name", "same", "different", "withdraw", "remove"]
    assert csv(run("history", path))["undone"].to_list() == ["false"] * 5 + ["true"]
    run("review", path, "-n", 5, "-o", "questions.csv")
    questions = pl.read_csv("questions.csv", infer_schema=False)
    questions.with_columns(answer=pl.Series(["different", None, "", None, None])).write_csv("answers.csv")
    assert "1 correction recorded" in run("corrections", "apply", path, "answers.csv").stderr
    run("compact", path)
    run("dump", path, "dump")
    run("restore", "copy.gcdb", "dump")
    assert "already holds items" in run("restore", "copy.gcdb", "dump", code=2).stderr
    facts = json.loads(run("info", "copy.gcdb", "--json").stdout)
    assert [facts[key] for key in ("items", "named", "corrections", "format")] == [228, 1, 2, 2]
    assert csv(run("corrections", "list", "copy.gcdb"))["items"][0] == '["36","37"]'
    assert "items        228" in run("info", path).stdout


def test_a_stored_run_is_the_run_in_memory_and_keeps_its_ids_in_any_row_order(db, people):
    x = people([1, 2, 5, 30, 60] * 2)[0]
    x[:3], x[10] = x[3], 0
    ids, fresh = np.arange(len(x)), graphclust.cluster(x, "leiden")
    assert db.store(fresh).labels.tolist() == fresh.labels.tolist()
    assert db.cluster().labels.tolist() == fresh.labels.tolist()
    again = db.store(graphclust.cluster(x[::-1], "leiden", ids=ids[::-1]))
    assert again.labels.tolist() == fresh.labels[::-1].tolist()
    assert (db.result().graph.to_scipy() != fresh.graph.to_scipy()).nnz == 0


@pytest.mark.parametrize("exact_pairs", [1e9, 100])
def test_lists_stay_those_of_a_new_search(db, people, monkeypatch, exact_pairs):
    x = people([10] * 30)[0]
    x[[280, 281]], x[282] = x[0], 0
    db.cluster("threshold", threshold=0.6, k=6)
    db.add(x[:270])
    db.add(x[270:])
    monkeypatch.setattr(lists, "EXACT_PAIRS", exact_pairs)
    db.remove(range(10))
    result = db.result()
    points = result.node_graph.points[:]
    cosines = points @ points.T - 9 * np.eye(len(points))
    assert result.node_graph.indices.tolist() == np.argsort(-cosines)[:, :6].ravel().tolist()
    assert len(points) == 288 and result.labels[270] == result.labels[271]


@pytest.mark.parametrize("method", ["auto", "infomap", "threshold"])
def test_reclustering_a_region_finds_new_people_and_old_ones(db, people, monkeypatch, method):
    monkeypatch.setattr(recluster, "ENOUGH", 50)
    monkeypatch.setattr(recluster, "MOST", 1)
    x, y = people([45] * 25 + [12])
    order = np.argsort((y == 25) | (np.arange(len(y)) < 6), kind="stable")
    db.cluster(method)
    db.add(x[order][:-18])
    changes = db.add(x[order][-18:])
    assert changes.moved == 0 and changes.created
    assert quality(y[order], db.result().labels) == 100


def test_the_graph_that_a_method_cut_grows_with_an_add(db, faces):
    db.cluster("threshold", threshold=0.6, mutual=True)
    db.add(faces[0][:-3])
    db.add(faces[0][-3:])
    assert db.result().linked.n_nodes == 240


@pytest.mark.parametrize("method", ["auto", "leiden", "threshold"])
def test_predict_knows_its_people_and_its_strangers(db, people, path, method):
    x, y = people([30] * 12)
    known, asked = np.flatnonzero(y < 9)[20:], np.flatnonzero(y < 9)[:20]
    db.cluster(method)
    labels = db.add(x[known]).labels
    cluster_of = dict(zip(y[known], labels, strict=True))
    db.close()
    before = path.read_bytes()
    with Database(path) as db:
        assert db.predict(x[asked])["cluster"].to_list() == [cluster_of[person] for person in y[asked]]
        assert db.predict(x[asked[0]])["cluster"].to_list() == [cluster_of[y[asked[0]]]]
        assert db.predict(x[known[:3]])["cluster"].to_list() == labels[:3].tolist()
        assert set(db.predict(x[y >= 9])["cluster"]) == {-1}
        assert db.predict(x[y == 10][:1])["cluster"][0] == db.predict(np.zeros((1, 64)))["cluster"][0] == -1
    assert path.read_bytes() == before


def test_review_asks_first_about_a_split_person_and_a_merged_pair(db, people):
    x, y = people([20] * 10)
    faulty = np.where((y == 0) & (np.arange(200) % 2 == 0), 10, np.where(y == 2, 1, y))
    result = graphclust.cluster(x, "threshold")
    db.store(type(result)(**vars(result) | {"labels": faulty}))
    questions = db.review(2)
    assert sorted(questions["question"]) == ["merge", "split"]
    pairs = questions.select("item", "other").rows()
    db.apply([("same" if y[int(a)] == y[int(b)] else "different", a, b) for a, b in pairs])
    assert quality(y, db.result().labels) == 100
    assert not set(pairs) & set(db.review(50).select("item", "other").rows())


def test_columns_are_stored_queried_updated_and_exported(db, faces, path):
    n = len(faces[0])
    own = {
        "ID": [f"u{i}" for i in range(n)],
        "_id": range(n),
        "group": [None, "", "g"] * (n // 3),
        "Group": [0.5] * n,
        "taken": [dt.date(2020, 1, 1) + dt.timedelta(i) for i in range(n)],
        "box": [[i, 2, 3, 4] for i in range(n)],
        "face`s": [{"yaw": 1.5, "end": True}] * n,
    }
    table = pl.DataFrame(own)
    db.add(table[:200].with_columns(vector=faces[0][:200]), ids=range(200))
    db.add(table[200:].with_columns(vector=faces[0][200:]), ids=range(200, n))
    db.close()
    with Database(path) as db:
        assert db.result().items.columns.equals(table)
        assert db.info()["columns"]["ID"] == "ID_2"
        found = db.query("MATCH (i:Item) WHERE i.taken = date('2020-01-03') RETURN i.box[1], i.`group`")
        assert found.rows() == [(2, "g")]
        db.update(pl.DataFrame({"id": ["1"], "group": ["new"], "x": [0.5], "y": [0.25]}))
        after = db.result().to_polars()
        assert after["group"][:3].to_list() == [None, "new", "g"] and after["x"].count() == 1
        assert np.array_equal(db.result().items.vectors, faces[0])
        db.undo()
        db.remove(0, 1, 2)
        db.undo()
    with Database(path) as db:
        assert db.result().items.columns.equals(table)


def test_a_csv_of_columns_updates_without_vectors(run, faces, path):
    np.save("x.npy", faces[0])
    run("add", path, "x.npy")
    Path("boxes.csv").write_text("id,x,y,w,h,path\n7,1.5,2.5,3.5,4.5,007.jpg\n")
    run("update", path, "boxes.csv")
    found = run("query", path, "MATCH (i:Item) WHERE i.w > 3 RETURN i.id, i.path, size(i.vector)")
    assert csv(found).rows() == [("7", "007.jpg", "64")]


def test_a_new_embedding_model_keeps_ids_names_and_corrections(library, faces, clusters):
    library.name(clusters(library)["0"], "Ada")
    library.same(12, 24)
    before = clusters(library)
    other = np.float32(faces[0] @ np.random.default_rng(0).standard_normal((64, 200)))
    with pytest.raises(InputError, match="all the items at once"):
        library.update(other[:5], ids=range(5))
    library.update(other[::-1], ids=range(239, -1, -1))
    assert np.array_equal(library.result().items.vectors, other)
    assert clusters(library) == before and library.result().names == {before["0"]: "Ada"}
    library.undo()
    assert np.array_equal(library.result().items.vectors, faces[0])


def test_tags_name_and_join_clusters_in_later_batches_too(db, faces, clusters):
    x = faces[0]
    tags = pl.Series([{0: "Ada", 12: "Ada", 24: "Bob"}.get(row) for row in range(200)])
    db.add(pl.DataFrame({"vector": x[:200], "name": tags}), name_column="name")
    db.name(clusters(db)["36"], "Cy")
    db.add(pl.DataFrame({"vector": x[[204, 216]], "name": ["Bob", "Cy"]}), ids=["b", "c"])
    now = clusters(db)
    assert (now["13"], now["b"], now["c"]) == (now["1"], now["25"], now["37"])
    assert db.result().names == {now["1"]: "Ada", now["25"]: "Bob", now["37"]: "Cy"}
    with pytest.raises(InputError, match="0 12 are tagged 'Ada'"):
        db.different(0, 12)
    db.update(pl.DataFrame({"id": ["12"], "name": ["Eve"]}))
    assert [db.result().names[clusters(db)[item]] for item in ("1", "13")] == ["Ada", "Eve"]
    db.name(clusters(db)["13"], "Bob")
    assert clusters(db)["13"] == clusters(db)["25"]


def test_duplicates_keep_their_promise_as_items_come_and_go(db):
    rng = np.random.default_rng(0)
    x = np.float32(rng.uniform(0, 6, (120, 2)))
    db.cluster("duplicates", threshold=0.5, metric="euclidean")
    for batch in (x[:100], x[100:110], x[110:]):
        db.add(batch)
    db.remove(np.unique(db.result().representatives)[:10])
    result = db.result()
    vectors, chosen = result.items.vectors, result.representatives
    assert np.linalg.norm(vectors - vectors[chosen], axis=1).max() <= 0.5
    assert len(set(chosen)) == result.n_clusters < 100


def test_a_graph_keeps_its_own_edges_attributes_and_positions(db, path):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((f"n{i}", {"pos": (i, -i), "team": i // 4}) for i in range(8))
    arcs = [(0, 1), (0, 1), (1, 2), (2, 3), (3, 3), (4, 5), (5, 6), (6, 7), (7, 4), (3, 4)]
    graph.add_edges_from((f"n{a}", f"n{b}", {"weight": 1.0 + a, "from": "mail"}) for a, b in arcs)
    result = graphclust.cluster(graph, "leiden")
    db.store(result)
    db.store(graphclust.cluster(graph, "infomap"))
    db.close()
    with Database(path) as db:
        given, kept = result.items, db.cluster("leiden").items
        assert kept.edges.directed and kept.edges.columns.equals(given.edges.columns)
        assert kept.columns.equals(given.columns) and np.array_equal(kept.positions, given.positions)
        for field in ("sources", "targets", "weights"):
            assert np.array_equal(getattr(kept.edges, field), getattr(given.edges, field))
        db.remove("n3")
        assert db.query("MATCH ()-[e:EDGE]->() RETURN count(e)").item() == 7
        with pytest.raises(InputError, match="holds a directed network"):
            db.add(np.eye(9)[:3], kind="vectors")


def test_a_matrix_is_reclustered_from_its_stored_neighbours(db, people):
    x = people([10] * 8)[0]
    distances = np.linalg.norm(x[:, None] - x, axis=2)
    for _ in range(2):
        db.store(graphclust.cluster(distances, "threshold", kind="distance"))
    with pytest.raises(InputError, match="other items"):
        db.store(graphclust.cluster(2 * distances, "threshold", kind="distance"))
    direct = graphclust.cluster(distances, "leiden", kind="distance")
    assert quality(direct.labels, db.cluster("leiden").labels) == 100


def test_the_caller_may_change_their_arrays_afterwards(db, faces):
    x = faces[0].copy()
    db.add(x)
    x[:] = 0
    db.result().labels[:] = 7
    assert np.array_equal(db.result().items.vectors, faces[0]) and db.result().n_clusters > 1


def test_a_dump_that_is_not_whole_is_refused(library, tmp_path):
    library.dump(tmp_path / "dump")
    items = tmp_path / "dump" / "Item.parquet"
    pl.read_parquet(items)[1:].write_parquet(items)
    with pytest.raises(GraphclustError, match="not a whole dump"), Database(tmp_path / "new.gcdb") as db:
        db.restore(tmp_path / "dump")
    assert not (tmp_path / "new.gcdb").exists()


def test_named_coordinates_in_another_order_are_the_same_points(run, path):
    centres = np.array([[0, 30, 60], [60, 30, 0], [30, 0, 60]])
    x = centres.repeat(30, 0) + np.random.default_rng(0).normal(size=(90, 3))
    table = pl.DataFrame(x, ["x", "y", "z"])
    table[2:].write_csv("old.csv")
    table[:2].select("z", "y", "x").write_csv("new.csv")
    run("cluster", "old.csv", "--db", path)
    guess = csv(run("predict", path, "new.csv"))["cluster"].cast(int).to_list()
    run("add", path, "new.csv")
    with Database(path) as db:
        result = db.result()
    np.testing.assert_allclose(result.items.vectors[-2:], x[:2], rtol=1e-6)
    assert guess == [result.labels[0]] * 2
