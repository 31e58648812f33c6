"""Undo and redo over many commands."""

from pathlib import Path

import polars as pl
import pytest

from graphclust import Database, GraphclustError
from graphclust.database.storage import history


def test_twenty_five_commands_are_undone_and_redone_across_openings(library, faces, path, contents):
    commands = [
        lambda i: library.name(i, f"person {i}"),
        lambda i: library.remove(200 + i),
        lambda i: library.add(faces[0][[i]] + 0.01),
        lambda i: library.different(5 * i, 5 * i + 1),
        lambda i: library.update(pl.DataFrame({"id": ["0"], f"column{i}": [i]})),
    ]
    states = [contents(library)]
    for i in range(25):
        commands[i % 5](i % 19)
        states.append(contents(library))
    library.close()
    for step, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
        with Database(path, lazy=True) as db:
            for done, state in enumerate(expected):
                getattr(db, step)()
                assert done % 4 or contents(db) == state
            with pytest.raises(GraphclustError, match=f"nothing to {step}"):
                getattr(db, step)()
            assert contents(db) == expected[-1]


def test_undo_stops_at_the_first_items_and_a_new_command_forgets_the_undone(db, faces):
    db.cluster("threshold", threshold=0.6)
    db.add(faces[0])
    assert db.history().is_empty()
    db.remove(range(240))
    db.undo()
    db.name(0, "Ada")
    assert db.history()["command"].to_list() == ["name"] and not db.info()["can_redo"]
    db.undo()
    with pytest.raises(GraphclustError, match="nothing to undo"):
        db.undo()
    assert len(db) == 240


def test_the_history_keeps_within_its_budget(library, path, monkeypatch):
    monkeypatch.setattr(history, "MIN_BUDGET", 0)
    for i in range(6):
        library.update(pl.DataFrame({"id": ["0"], "count": [i]}))
    used = sum(file.stat().st_size for file in Path(f"{path}.undo").iterdir())
    assert 3 <= len(library.history()) <= 4 and used < 4.1 * path.stat().st_size
    monkeypatch.setattr(history, "MAX_COMMANDS", 2)
    library.name(0, "Ada")
    assert library.history()["command"].to_list() == ["update", "name"]


@pytest.mark.parametrize("suffix", ["patch", "database", "index"])
def test_a_damaged_history_changes_nothing(library, path, contents, suffix):
    library.update(pl.DataFrame({"id": ["0"], "a": [1]})) if suffix == "database" else library.remove(3)
    before, (file,) = contents(library), Path(f"{path}.undo").glob(f"*.{suffix}")
    data = bytearray(file.read_bytes())
    data[len(data) // 3] ^= 4
    file.write_bytes(data)
    with pytest.raises(GraphclustError, match=r"damaged|nothing to undo"):
        library.undo()
    assert contents(library) == before
