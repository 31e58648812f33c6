"""Other users of a database's file, the files beside it, and what they may see."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust import Database, GraphclustError
from graphclust.database.storage.engine import Engine, LockConflict

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX links, modes and fork")

BESIDE = ["tmp", "shadow", "pinned.tmp", "wal.checkpoint", "checkpoint.apply.lock", "draft", "busy"]


def python(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("kind", ["copy", "folder"])
def test_no_file_of_the_users_is_touched(library, path, kind):
    library.close()
    own = [Path(f"{path}.{suffix}") for suffix in [*BESIDE, "undo/notes"]]
    own = [file / "notes" if kind == "folder" else file for file in own]
    data = path.read_bytes()
    for file in own:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    with Database(path) as db:
        db.name(0, "Ada")
        assert db.info()["named"] == 1
        db.update(pl.DataFrame({"id": ["0"], "a": [1]}))
        db.undo()
        db.compact()
    assert all(file.read_bytes() == data for file in own)


@pytest.mark.parametrize("suffix", ["wal", "undo"])
def test_a_file_of_the_users_under_a_needed_name_stops_only_writing(library, path, suffix):
    library.close()
    Path(f"{path}.{suffix}").write_text("mine")
    with Database(path) as db:
        with pytest.raises(GraphclustError, match="move it"):
            db.name(0, "Ada")
        assert (len(db), db.info()["named"]) == (240, 0)
    assert Path(f"{path}.{suffix}").read_text() == "mine"


def test_threads_that_share_a_database_lose_nothing(library, faces, path):
    def work(i):
        library.add(faces[0][[12 * i]] + 0.01, ids=[f"new{i}"])
        library.name(i, f"person {i}")
        return library.query("MATCH (i:Item {id: $id}) RETURN i.id", {"id": f"new{i}"}).item()

    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(work, range(8)))
    library.close()
    with Database(path) as db:
        assert sorted(db.result().ids[240:]) == added and len(db.result().names) == 8


def test_a_command_inside_another_is_not_overwritten(library):
    with pytest.raises(GraphclustError, match="inside this one"):
        library.remove(str(library.name(0, "Ada").added) for _ in range(1))
    assert (len(library), library.result().names) == (240, {0: "Ada"})


def test_a_forked_child_leaves_the_database_to_its_parent_who_may_forget_to_close(library, path):
    library.close()
    code = """if True:
        import os, signal, sys, graphclust
        db = graphclust.Database(sys.argv[1])
        db.name(0, "Ada")
        db.info()
        db.name(1, "Bob")
        if not os.fork():
            signal.alarm(60)
            try:
                db.name(2, "child")
            except graphclust.GraphclustError as error:
                print(error)
            db.close()
            sys.exit()
        assert os.wait()[1] == 0
        db.name(3, "Cy")
    """
    assert "parent process" in python(code, path)
    assert not Path(f"{path}.wal").exists()
    with Database(path) as db:
        assert db.result().names == {0: "Ada", 1: "Bob", 3: "Cy"}


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_another_name_admits_no_second_writer(library, path, link):
    link(path, other := path.with_name("other.gcdb"))
    for read_only in (False, True):
        with pytest.raises(GraphclustError, match="is in use"):
            Database(other, read_only)


@pytest.mark.parametrize("lacking", ["hard links", "two locks"])
def test_other_file_systems_write_through_a_copy(library, path, monkeypatch, lacking):
    def no_link(*_):
        raise PermissionError

    def one_lock(engine):
        if engine.path != path and engine.path.samefile(path):
            raise LockConflict
        return meta(engine)

    meta = Engine.meta
    monkeypatch.setattr(*((os, "link", no_link) if lacking == "hard links" else (Engine, "meta", one_lock)))
    library.name(0, "Ada")
    library.update(pl.DataFrame({"id": ["0"], "a": [1]}))
    library.undo()
    assert library.query("MATCH (c:Cluster) RETURN count(c.name)").item() == 1
    with pytest.raises(GraphclustError, match="is in use"):
        Database(path)


def test_nothing_beside_a_private_database_is_open_to_others(library, path, monkeypatch):
    def look(*given):
        seen.update({file.name: file.stat().st_mode & 0o077 for file in path.parent.iterdir()})
        return checkpoint(*given)

    seen, checkpoint = {}, Engine.checkpoint
    monkeypatch.setattr(Engine, "checkpoint", look)
    path.chmod(0o600)
    library.remove(3)
    library.update(pl.DataFrame({"id": ["0"], "a": [1]}))
    library.compact()
    assert len(seen) == 4 and not any(seen.values()) and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_compacted_file_is_the_same_whoever_was_removed(tmp_path, faces, contents, metric):
    """Two libraries differ only in one person. Without that person, no number tells them apart."""
    numbers = []
    for person in (faces[0][228:], faces[0][216:228] * 3):
        with Database(tmp_path / f"{len(numbers)}.gcdb") as db:
            db.cluster("threshold", metric=metric)
            db.add(np.concatenate([faces[0][:216], person]))
            db.cluster()
            db.remove(range(216, 228))
            labels = db.result().labels
            db.compact()
            assert np.array_equal(db.result().labels, labels)
            numbers.append([row for row in contents(db) if row.startswith(("Meta", "NEAR", "LINKED", "Run"))])
    assert [row for row in numbers[0] if "next_cluster" not in row and "levels" not in row] == [
        row for row in numbers[1] if "next_cluster" not in row and "levels" not in row
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_low_memory_is_called_low_memory(library, path):
    library.close()
    code = """if True:
        import resource, sys, graphclust
        graphclust.Database(sys.argv[1], read_only=True).close()
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 27),) * 2)
        try:
            graphclust.Database(sys.argv[1], read_only=True)
        except graphclust.GraphclustError as error:
            print(error)
    """
    assert python(code, path).startswith("there is not enough memory")


def test_a_path_that_is_not_utf8_is_refused(tmp_path):
    with pytest.raises(GraphclustError, match="UTF-8"):
        Database(tmp_path / os.fsdecode(b"\xff.gcdb"))


def test_a_file_named_like_a_parameter_is_not_taken_for_a_model(db, faces, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(__file__, "auto")
    db.add(faces[0])
    assert db.query("MATCH (r:Run) RETURN r.files").item() == "{}"
    assert json.loads(db.query("MATCH (r:Run) RETURN r.parameters").item())["device"] == "auto"


def test_a_run_by_path_keeps_the_seed(library, path):
    library.cluster("leiden", seed=7)
    library.close()
    assert (
        graphclust.cluster(path).settings["seed"] == graphclust.cluster(path, "infomap").settings["seed"] == 7
    )


@pytest.mark.parametrize("given", [b"17", bytearray(b"17"), pl.DataFrame({"0": [1]}), np.eye(2, dtype=int)])
def test_only_a_list_is_read_as_a_list_of_ids(library, given):
    with pytest.raises(GraphclustError, match="one list"):
        library.remove(given)


def test_query_parameters_may_be_numpy_values_and_may_not_be_missing(library):
    among = "MATCH (c:Cluster) WHERE c.id IN $ids AND c.size = $size RETURN count(c), '$text'"
    assert library.query(among, {"ids": np.arange(3), "size": np.int32(12)}).row(0) == (3, "$text")
    with pytest.raises(GraphclustError, match=r"no value for \$size"):
        library.query(among, {"ids": [np.int64(1)]})
