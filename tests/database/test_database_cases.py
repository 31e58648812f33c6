"""Situations that break other tools, on a real database file."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust import Database, GraphclustError, InputError
from graphclust.methods import registry


def table(x, **columns):
    return pl.DataFrame({"vector": x, **columns})


def line(*places):
    """Points on a line, for a database that joins those within 1.5 of each other."""
    return np.column_stack([places, np.zeros(len(places))]).astype(np.float32)


@pytest.fixture
def chain(db):
    """Rows of 8 and of 4 points with a gap of one place between them, and 40 points far away."""
    db.cluster("threshold", threshold=1.5, metric="euclidean")
    db.add(line(*range(8), *range(9, 13), *range(100, 140)))
    return db


@pytest.mark.parametrize("method", ["auto", "leiden", "infomap", "threshold", "replicator"])
def test_one_outlier_changes_no_other_id(db, people, clusters, method):
    db.cluster(method)
    db.add(people([1, 1, 2, 5, 9, 14, 30, 40] * 3, noise=0.8)[0])
    for seed in range(2):
        before = clusters(db)
        changes = db.add(np.random.default_rng(seed + 10).standard_normal((1, 64)))
        assert clusters(db).items() >= before.items()
        assert (changes.added, changes.moved) == (1, 0)


def test_the_larger_part_keeps_the_id_and_retired_ids_stay_retired(chain, clusters):
    large, small, far = (clusters(chain)[item] for item in ("0", "9", "20"))
    changes = chain.add(line(8), ids=["bridge"])
    assert changes.merged == {small: large}
    assert set(clusters(chain).values()) == {large, far}
    changes = chain.remove("bridge")
    now = clusters(chain)
    assert (now["0"], now["20"]) == (large, far)
    assert now["9"] not in (large, small, far)
    assert changes.split == {now["9"]: large}


def test_clusters_with_different_names_never_merge_by_themselves(chain, clusters):
    before = clusters(chain)
    names = {before["0"]: "Ada", before["9"]: "Bob"}
    for cluster, name in names.items():
        chain.name(cluster, name)
    chain.add(line(8), ids=["bridge"])
    chain.cluster(threshold=5.0)
    assert clusters(chain).items() >= before.items()
    assert chain.result().names == names


@pytest.mark.parametrize("method", ["leiden", "threshold", "replicator", "duplicates"])
def test_names_and_corrections_outlive_another_method_and_reopening(library, path, clusters, method):
    library.name(clusters(library)["60"], "Ada")
    library.same(0, 12)
    library.different(24, 25)
    library.cluster(method)
    library.close()
    with Database(path) as db:
        now = clusters(db)
        assert now["0"] == now["12"] and now["24"] != now["25"]
        ((cluster, name),) = db.query("MATCH (c:Cluster) WHERE c.name IS NOT NULL RETURN c.id, c.name").rows()
        assert name == "Ada" and cluster in {now[str(item)] for item in range(60, 72)}
        assert db.corrections().rows() == [(1, "same", ["0", "12"]), (2, "different", ["24", "25"])]


def test_different_holds_when_an_item_comes_between(library, faces, clusters):
    library.different(0, 1)
    library.add(faces[0][:2].mean(0, keepdims=True))
    now = clusters(library)
    assert now["0"] != now["1"]
    assert len({now[str(item)] for item in range(2, 12)}) == 1, "only one of the two has to leave"


def test_two_faces_of_one_photo_stay_apart_unless_same_says_so(db, faces, clusters):
    sources = ["a.jpg", "a.jpg", "", "", None, None, " ", " "] + [f"{i}.jpg" for i in range(232)]
    db.add(table(faces[0], source=sources), source_column="source")
    now = clusters(db)
    assert now["0"] != now["1"]
    assert len({now[str(item)] for item in range(2, 12)}) == 1
    db.add(table(faces[0][[20]], source=["12.jpg"]), ids=["copy"])
    assert clusters(db)["copy"] != clusters(db)["20"]
    db.same(0, 1)
    assert len({clusters(db)[str(item)] for item in range(12)}) == 1


def test_same_joins_whole_clusters(library, clusters):
    library.same(0, 1, 2, 12, 13)
    now = clusters(library)
    assert len({now[str(item)] for item in range(24)}) == 1
    assert len(set(now.values())) == 19


def test_contradictions_are_refused_with_their_chain(library, clusters, contents):
    library.same(0, 12)
    library.same(12, 24)
    library.different(24, 36)
    library.name(clusters(library)["48"], "Ada")
    library.name(clusters(library)["60"], "Bob")
    before = contents(library)
    with pytest.raises(InputError, match="different 0 24, but same 0 12, same 12 24"):
        library.different(0, 24)
    with pytest.raises(InputError, match="different 24 36, but same 24 12, same 12 0, same 0 36"):
        library.same(0, 36)
    with pytest.raises(InputError, match=r"'Ada'.*'Bob', but same 48 60"):
        library.same(48, 60)
    with pytest.raises(InputError, match="contradict"):
        library.apply([("same", 100, 120), ("different", 0, 12)])
    with pytest.raises(InputError, match="two different items"):
        library.different(5, 5)
    assert contents(library) == before


def test_bad_or_repeated_adds_change_nothing(library, faces, path):
    library.close()
    before, x = path.read_bytes(), faces[0]
    with Database(path) as db:
        with pytest.raises(InputError, match="64 dimensions, and these have 32"):
            db.add(x[:3, :32])
        with pytest.raises(InputError, match="'1' exists with another vector"):
            db.add(x[[0, 5, 7]], ids=["0", "1", "new"])
        assert db.add(x[:3], ids=[0, 1, 2]).added == 0
    assert path.read_bytes() == before


def test_the_same_file_without_ids_is_a_repeat_unless_copies_are_asked_for(run, faces, path, clusters):
    np.save("x.npy", faces[0])
    run("add", path, "x.npy")
    assert "--copies" in run("add", path, "x.npy", code=2).stderr
    assert "240 items added" in run("add", path, "x.npy", "--copies").stderr
    with Database(path) as db:
        now = clusters(db)
    assert all(now[str(row)] == now[str(row + 240)] for row in range(240))


@dataclass(frozen=True)
class Modelled:
    model: str = ""

    def cluster(self, graph):
        return np.arange(graph.n_nodes) % json.loads(Path(self.model).read_text())


def test_an_overwritten_model_file_is_noticed(path, faces, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "load", lambda name: Modelled)
    monkeypatch.chdir(tmp_path)
    model, x = tmp_path / "model.json", faces[0]
    model.write_text("2")
    with Database(path) as db:
        db.cluster("modelled", model="model.json")
        db.add(x[:50])
    monkeypatch.chdir(tmp_path.parent)
    with Database(path) as db:
        db.add(x[50:52])
        model.write_text("3")
        for command in (lambda: db.add(x[52:54]), lambda: db.predict(x[52:54]), db.cluster):
            with pytest.raises(GraphclustError, match=r"model\.json has changed.*hash"):
                command()
        assert "has changed" in db.remove(0).notes[0]
        assert db.cluster(model=str(model)).n_clusters == 3


def test_removed_items_are_nowhere_and_compact_erases_their_bytes(db, faces, path, tmp_path, clusters):
    ids = [f"secret-{row:03}" if row % 120 >= 12 else f"kept-{row}" for row in range(240)]
    db.add(table(faces[0], id=ids, place=[f"{name}-street" for name in ids]))
    db.same(ids[0], ids[20])
    db.name(clusters(db)[ids[50]], "secret-name")
    db.remove([name for name in ids if "secret" in name])
    assert len(db) == 24
    assert "secret" not in repr(db.query("MATCH (n) RETURN n").rows())
    for suffix in ("csv", "graphml"):
        db.result().export(tmp_path / f"out.{suffix}")
        assert "secret" not in (tmp_path / f"out.{suffix}").read_text()
    assert db.predict(faces[0][:1] + 0.01)["cluster"][0] == clusters(db)["kept-0"]
    assert db.add(faces[0][:1] + 0.01).labels[0] == clusters(db)["kept-0"]

    def on_disk():
        return b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())

    traces = [b"secret", faces[0][50, :2].tobytes()]
    assert all(trace in on_disk() for trace in traces)
    db.compact()
    assert not any(trace in on_disk() for trace in traces)
    assert b"kept-120" in path.read_bytes()


@pytest.mark.parametrize(
    "statement",
    [
        "RETURN 1; RETURN 2",
        "COMMIT; CREATE (:Cluster {id: 99})",
        "RETURN '//'; MATCH (n:Item) DETACH DELETE n",
        "RETURN 1 /* ' */; CREATE (:Cluster {id: 99}) /* ' */",
        "CREATE (:Cluster {id: 99})",
        "MATCH (c:Cluster) SET c.name = 'x'",
        "MATCH (i:Item) DETACH DELETE i",
        "WITH 99 AS n MERGE (:Cluster {id: n})",
        "DROP TABLE NEAR",
        "COPY (MATCH (i:Item) RETURN i.id) TO 'out.csv'",
        "/* */ copy (RETURN 1) TO 'in.csv'",
        "LOAD FROM 'in.csv' RETURN *",
        "WITH 1 AS x LoAd/**/FrOm 'in.csv' RETURN *",
        "UNWIND [1] AS x LOAD WITH HEADERS (a STRING) FROM 'in.csv' RETURN *",
        "CALL read_csv_serial('in.csv') RETURN *",
        "MATCH (i:Item) CALL `read_csv_serial`('in.csv') RETURN *",
        "CALL threads=1",
        "EXPORT DATABASE 'out'",
        "",
    ],
)
def test_queries_that_write_or_touch_files_are_refused(db, tmp_path, monkeypatch, contents, statement):
    monkeypatch.chdir(tmp_path)
    db.cluster("threshold")
    db.add(np.eye(9)[:3])
    Path("in.csv").write_text("private\nprivate\n")
    before = contents(db)
    with pytest.raises(GraphclustError) as refusal:
        db.query(statement)
    assert "private" not in str(refusal.value)
    assert contents(db) == before
    assert Path("in.csv").read_text() == "private\nprivate\n"
    assert not list(tmp_path.glob("out*"))


def test_no_input_and_no_other_database_is_overwritten(run, faces, path):
    np.save("x.npy", faces[0])
    np.save("other.npy", faces[0][::-1])
    table(faces[0]).write_parquet("x.parquet")
    run("cluster", "x.npy", "--db", path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert "other items" in run("cluster", "other.npy", "--db", path, code=2).stderr
    run("cluster", "x.npy", "--db", "x.npy", code=2)
    run("add", "x.npy", "x.npy", code=2)
    run("predict", path, "x.parquet", "-o", "x.parquet", code=2)
    run("review", path, "-o", path, code=2)
    run("dump", path, "x.npy", code=2)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_text_stays_text_in_cypher_and_csv(run, faces, path):
    odd = ["<&\"'", "a\0b\n", "😀", "=1+1", "[1,2]", "'}) DETACH DELETE i //", "-5", "007"]
    with Database(path) as db:
        db.add(faces[0], ids=odd + [f"n{row}" for row in range(232)])
        db.different(odd[4], odd[5])
        for cluster, name in enumerate(odd):
            db.name(cluster, name)
    run("same", path, "-5", "007")
    with Database(path) as db:
        assert db.result().ids[:8] == list(db.result().names.values()) == odd
        found = db.query("MATCH (i:Item {id: $id}) RETURN i.seq, 'LOAD FROM x;' AS text;", {"id": odd[5]})
        assert found.rows() == [(5, "LOAD FROM x;")]
    assert run("query", path, "MATCH (c:Cluster {id: 3}) RETURN c.name AS n").stdout == "n\n'=1+1\n"


def test_sources_and_tags_apply_without_a_database(faces):
    sources = ["a.jpg", "a.jpg"] + [f"{i}.jpg" for i in range(238)]
    tags = [{24: "Ada", 36: "Ada", 48: "Bob", 49: "Cy"}.get(row) for row in range(240)]
    result = graphclust.cluster(
        table(faces[0], source=sources, name=tags), source_column="source", name_column="name"
    )
    labels = result.labels
    assert labels[0] != labels[1] and labels[48] != labels[49]
    assert len(set(labels[24:48])) == 1
    assert result.names == {labels[24]: "Ada", labels[48]: "Bob", labels[49]: "Cy"}
