"""Kills, interrupts, a full disk and a second writer leave the old state or the new one, whole."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

from graphclust import Database, GraphclustError
from graphclust.database.storage import writing
from graphclust.database.storage.engine import Engine

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")

KILLS = int(os.environ.get("GRAPHCLUST_KILLS", 3))

# Says when it has loaded everything and when each command has returned, so that kills land in the writing.
WRITER = """
import sys, numpy as np, polars as pl, graphclust
from graphclust.database.storage import writing
x = np.load(sys.argv[2])
commands = [
    lambda db: db.add(x[200:210]),
    lambda db: db.name(0, "Ada"),
    lambda db: db.same(0, 1, 2),
    lambda db: db.remove(range(20, 40)),
    lambda db: db.update(pl.DataFrame({"id": ["5"], "place": ["Rome"]})),
    lambda db: db.cluster(threshold=0.75),
    lambda db: db.undo(),
    lambda db: db.undo(),
    lambda db: db.redo(),
    lambda db: db.add(x[210:]),
    lambda db: db.compact(),
    lambda db: db.different(3, 4),
]
if __name__ == "__main__":
    writing.LARGE = int(sys.argv[3])
    with graphclust.Database(sys.argv[1]) as db:
        for command in (db.add, db.predict):
            command(x[200:210], **({"dry_run": True} if command == db.add else {}))
    print(flush=True)
    for command in commands:
        with graphclust.Database(sys.argv[1]) as db:
            command(db)
            print(flush=True)
        if command is commands[3]:
            with graphclust.Database(sys.argv[1], read_only=True) as db:
                db.query("RETURN 1")
"""


@pytest.fixture(scope="module")
def story(tmp_path_factory, people, contents):
    """A folder with a database, and what that holds after each of the writer's commands."""
    folder = tmp_path_factory.mktemp("story")
    x = people([13] * 20)[0]
    np.save(folder / "x.npy", x)
    with Database(folder / "start.gcdb") as db:
        db.cluster("threshold", threshold=0.6, k=8)
        db.add(x[:200])
    script = {"__name__": "story"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["", "", folder / "x.npy"])
        exec(WRITER, script)
    shutil.copy(folder / "start.gcdb", folder / "told.gcdb")
    with Database(folder / "told.gcdb") as db:
        states = [contents(db)]
        for done, command in enumerate(script["commands"], 1):
            command(db)
            for suffix in ("", ".wal"):  # what a kill leaves just after a commit
                if (file := folder / f"told.gcdb{suffix}").exists():
                    shutil.copy(file, folder / f"{done}.gcdb{suffix}")
            states.append(contents(db))
    return folder, states, script["commands"]


def start_writer(story, path, **options):
    shutil.copy(story[0] / "start.gcdb", path)
    line = [sys.executable, "-c", WRITER, path, story[0] / "x.npy", str(writing.LARGE)]
    writer = subprocess.Popen(line, bufsize=0, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
    assert writer.stdout.readline() == b"\n", writer.stderr.read()
    return writer


def check_whole(story, path, done, contents):
    """Every command that returned is kept, the next is all or nothing, and the file takes more."""
    with Database(path, read_only=True) as db:
        assert contents(db) in story[1][done : done + 2]
    with Database(path) as db:
        before = contents(db)
        db.same(10, 11, 12, 13)
        db.undo()
        assert contents(db) == before
        db.compact()
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_every_command_is_recovered_from_the_log_alone(story, contents):
    folder, states, _ = story
    assert len(list(folder.glob("*.wal"))) >= 7
    for done, state in enumerate(states[1:], 1):
        with Database(folder / f"{done}.gcdb", read_only=True) as db:
            assert contents(db) == state


@pytest.mark.parametrize("done", [1, 4, 7] if KILLS < 10 else range(12))
def test_a_kill_before_any_step_on_the_disk_loses_nothing(
    either_size, story, tmp_path, contents, monkeypatch, done
):
    live = tmp_path / "live" / "faces.gcdb"
    live.parent.mkdir()
    shutil.copy(story[0] / "start.gcdb", live)
    with Database(live) as db:
        for command in story[2][:done]:
            command(db)
    moments = []

    def photographed(function):
        def call(*given, **named):
            moments.append(shutil.copytree(live.parent, tmp_path / str(len(moments))) / live.name)
            return function(*given, **named)

        return call

    with monkeypatch.context() as patch:
        for owner, name in ((os, "fsync"), (os, "replace"), (os, "unlink"), (Engine, "checkpoint")):
            patch.setattr(owner, name, photographed(getattr(owner, name)))
        with Database(live) as db:
            story[2][done](db)
        with Database(live, read_only=True) as db:
            db.query("RETURN 1")
    reached = []
    for moment in moments:
        with Database(moment) as db:
            reached.append(story[1].index(contents(db), done, done + 2))
            if reached[-1] > done and db.info()["can_undo"] and done not in (6, 7):
                db.undo()
                assert contents(db) == story[1][done]
    assert reached == sorted(reached) and set(reached) == {done, done + 1}


@pytest.mark.parametrize("turn", range(KILLS))
def test_a_kill_at_a_random_moment_loses_nothing(either_size, story, path, contents, turn):
    rng = np.random.default_rng(turn)
    with start_writer(story, path) as writer:
        done, started = rng.integers(12), time.perf_counter()
        for _ in range(done):
            assert writer.stdout.readline() == b"\n"
        usual = (time.perf_counter() - started) / done if done else 0.2
        time.sleep(rng.uniform(0, 1.2 * usual))
        writer.send_signal(signal.SIGINT if turn % 11 == 2 else signal.SIGKILL)
        done += len(writer.communicate()[0])
    check_whole(story, path, done, contents)


@pytest.mark.parametrize("call", range(2))
def test_an_interrupt_as_a_merge_begins_loses_nothing(story, path, contents, monkeypatch, call):
    def interrupted(engine):
        found = meta(engine)
        calls.append(engine)
        if len(calls) == call + 1:
            raise KeyboardInterrupt
        return found

    shutil.copy(story[0] / "start.gcdb", path)
    db, meta, calls = Database(path), Engine.meta, []
    story[2][0](db)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Engine, "meta", interrupted)
        db.close()
    check_whole(story, path, 1, contents)


@pytest.mark.parametrize("room", [2_000, 40_000])
def test_a_full_disk_loses_nothing(either_size, story, path, contents, room):
    import resource

    def limit():  # past this size a write to any file fails, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with start_writer(story, path, preexec_fn=limit) as writer:
        done, errors = writer.communicate()
    assert writer.returncode and (b"annot write" in errors or b"too large" in errors), errors
    check_whole(story, path, len(done), contents)


def test_a_disk_without_room_is_noticed_before_writing(db, monkeypatch):
    db.add(np.eye(9)[:3])
    usage = shutil.disk_usage(db.path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(GraphclustError, match="MB free"):
        db.same(0, 1)
    assert db.corrections().is_empty()


def test_a_second_writer_or_a_reader_gets_a_clear_message(db, path, run_process):
    db.add(pl.DataFrame({"vector": np.eye(9)[:3]}))
    assert "is in use" in run_process("same", path, 0, 1, code=2).stderr
    with pytest.raises(GraphclustError, match="is in use"):
        Database(path, read_only=True)
    db.close()
    with Database(path, read_only=True) as one, Database(path, read_only=True) as two:
        assert len(one) == len(two) == 3
        with pytest.raises(GraphclustError, match="is in use"):
            Database(path)
        with pytest.raises(GraphclustError, match="read-only"):
            one.same(0, 1)
