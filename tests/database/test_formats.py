"""Files of earlier formats open whole, and others are left alone.

Each format's first release wrote its fixtures, from generated data. They must never be made anew.
"""

import datetime as dt
import gzip
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from graphclust import Database, GraphclustError
from graphclust.metrics import quality

LABELS = np.repeat([0, 1, 2, 2, 3], 8)


@pytest.fixture
def killed(tmp_path):
    """Format 1, after a name, a `same` and a `remove` that are still only in its log; and a dump."""
    with tarfile.open(Path(__file__).parent / "format1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "killed.gcdb"


def names(db):
    result = db.result()
    return [result.names.get(label) for label in result.labels]


def test_format_1_keeps_its_log_and_its_undo_through_the_migration(killed, contents):
    with Database(killed, read_only=True) as db:
        assert (db.info()["format"], names(db)) == (1, ["Ada"] * 8 + ["Bob"] * 8 + [None] * 23)
        assert db.levels()["clusters"][0] == 4
        vectors = db.result().items.vectors
    assert not Path(f"{killed}.wal").exists()
    with Database(killed) as db:
        db.add(pl.DataFrame({"id": ["new"], "vector": vectors[[32]] + 0.01, "name": ["Cy"], "source": ["a"]}))
        assert (db.info()["format"], names(db)[-8:]) == (2, ["Cy"] * 8)
        assert np.array_equal(db.result().items.vectors[:39], vectors)
        assert db.query("MATCH (b:Branch) RETURN count(b)").item() >= 4
        migrated = contents(db)
        db.undo()
        assert db.undo(dry_run=True).added == db.undo().added == 1
        assert quality(LABELS, db.result().labels) == 100 and db.result().ids[-1] == "f39"
        db.redo(), db.redo()
        assert contents(db) == migrated


def test_damage_in_the_log_of_format_1_is_refused(killed):
    log = Path(f"{killed}.wal")
    data = bytearray(log.read_bytes())
    data[100] ^= 1
    log.write_bytes(data)
    with pytest.raises(GraphclustError, match="WAL"):
        Database(killed)
    assert log.read_bytes() == data


def test_a_dump_of_format_1_is_restored(killed, db):
    db.restore(killed.with_name("dump"))
    assert names(db)[:16] == ["Ada"] * 8 + ["Bob"] * 8 and quality(LABELS, db.result().labels) == 100
    assert db.corrections().rows() == [(1, "same", ["f16", "f24"])]


def test_format_1_opens_and_takes_every_kind_of_change(path):
    path.write_bytes(gzip.decompress((Path(__file__).parent / "format1.gcdb.gz").read_bytes()))
    with Database(path) as db:
        result = db.result()
        assert (db.info()["format"], len(db), result.method) == (1, 24, "threshold")
        assert result.labels.tolist() == [0] * 6 + [1] * 12 + [3] * 5 + [4]
        assert result.names == {0: "Ada", 3: "Bob"}
        assert result.items.columns["taken"][0] == dt.date(2020, 1, 1)
        assert db.corrections().rows() == [(1, "same", ["f6", "f12"]), (2, "different", ["f18", "f23"])]
        assert db.add(result.items.vectors[:1] + 0.01).labels.tolist() == [0]
        db.remove("f1")
        assert db.cluster().names == result.names


@pytest.mark.parametrize("version", [2, 3])
def test_later_formats_keep_their_logs_and_their_history(either_size, tmp_path, version):
    """Each file has had a name, an add and a remove; a `same` is still only in its log."""
    with tarfile.open(Path(__file__).parent / f"format{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    vectors, kept = np.load(tmp_path / "vectors.npy"), np.delete(np.arange(40), 3)
    with Database(tmp_path / "killed.gcdb", read_only=True) as db:
        result = db.result()
        assert (db.info()["format"], names(db)) == (version, ["Ada"] * 7 + [None] * 32)
        assert (
            np.array_equal(result.items.vectors, vectors[kept])
            and quality(LABELS[kept], result.labels) == 100
        )
        assert result.items.columns["rank"].to_list() == kept.tolist()
        assert db.query("MATCH ()-[e:NEAR]->() RETURN count(e)").item() == result.graph.n_edges == 39 * 5
    with Database(tmp_path / "killed.gcdb") as db:
        assert db.add(vectors[:1] + 0.01).labels[0] == result.labels[0]
        assert [db.undo().notes for _ in range(4)] == [
            [f"undid {c}"] for c in ("add", "same", "remove", "add")
        ]
        assert np.array_equal(db.result().items.vectors, vectors[:38])


@pytest.mark.parametrize("kind", ["newer", "foreign", "text", "empty", "cut off"])
def test_files_that_cannot_be_read_are_left_untouched(path, run, kind):
    import ladybug

    if kind in ("newer", "cut off"):
        Database(path).close()
    if kind in ("newer", "foreign"):
        newer = "MATCH (m:Meta {key: 'format'}) SET m.value = '99'"
        with ladybug.Database(path, max_db_size=1 << 28) as raw, ladybug.Connection(raw) as connection:
            connection.execute(newer if kind == "newer" else "CREATE NODE TABLE Theirs(id INT64 PRIMARY KEY)")
    else:
        path.write_bytes(
            {"text": b"hello", "empty": b""}.get(kind, path.exists() and path.read_bytes()[:5000])
        )
    before = path.read_bytes()
    message = "format 99, which is newer" if kind == "newer" else "not a graphclust database"
    with pytest.raises(GraphclustError, match=message):
        Database(path)
    for command in ("info", "compact"):
        assert message in run(command, path, code=2).stderr
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
