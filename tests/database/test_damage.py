"""Damage to the file or its log is noticed and named, changes nothing, and leaves a way out."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from graphclust import Database, GraphclustError
from graphclust.database.storage.files import seal


def flip(path, *places):
    data = bytearray(path.read_bytes())
    for place in places:
        data[place] ^= 0x10
    path.write_bytes(data)
    return bytes(data)


@pytest.fixture
def crashed(library, path):
    """A copy of the database and its log, as a writer that was killed after three names leaves them."""
    for cluster in range(3):
        library.name(cluster, f"person {cluster}")
    copy = path.with_name("crashed.gcdb")
    return Path(shutil.copy(path, copy)), Path(shutil.copy(f"{path}.wal", f"{copy}.wal"))


@pytest.mark.parametrize("seed", range(5))
def test_the_parity_rebuilds_any_run_of_blocks(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(seal, "MAX_BLOCKS", 50)
    rng, file = np.random.default_rng(seed), tmp_path / "file"
    file.write_bytes(data := rng.bytes(int(rng.integers(300_000, 900_000))))
    made = seal.apply(file)
    assert seal.Seal.of(file) == made and not made.damaged_blocks(file)
    start = int(rng.integers(seal.PAGE, len(data)))
    flip(file, *range(start, min(start + (made.groups - 1) * made.block, len(data)), 7))
    assert (damaged := made.damaged_blocks(file)) and made.repair(file, damaged) == []
    assert file.read_bytes()[: len(data)] == data


def test_no_flipped_bit_gives_a_wrong_answer(library, path, contents):
    library.name(0, "Ada")
    expected, refused = contents(library), 0
    library.close()
    size = path.stat().st_size
    for place in [
        0,
        5,
        13,
        30,
        46,
        900,
        size - 1,
        size - 60,
        *np.random.default_rng(0).integers(size, size=40),
    ]:
        data = flip(path, place)
        try:
            with Database(path, read_only=True) as db:
                assert contents(db) == expected
        except GraphclustError as error:
            refused += 1
            assert "damaged" in str(error) or place == 5
        assert path.read_bytes() == data
        flip(path, place)
    assert refused > 35


@pytest.mark.parametrize("part", ["vectors", "ids", "names", "bookkeeping", "start"])
def test_damage_is_named_and_a_dump_repairs_it(db, faces, path, run, contents, part):
    db.add(faces[0], ids=[f"face-{i}" for i in range(240)])
    db.name(0, "Ada Lovelace")
    db.compact()
    expected = contents(db)
    db.close()
    known = {"vectors": faces[0][7].tobytes(), "ids": b"face-77face-78", "names": b"Ada Lovelace"}
    place = path.read_bytes().index(known.get(part, b"LBUG" if part == "start" else b"IN_CLUSTER"))
    data = flip(path, place)
    assert part in run("name", path, 1, "Bob", code=2).stderr
    assert "is damaged" in run("dump", path, "dump").stderr
    with Database("new.gcdb") as new:
        new.restore("dump")
        assert contents(new) == expected
    assert path.read_bytes() == data


def test_what_the_parity_cannot_repair_is_left_out_and_named(db, people, path, run):
    x = people([100] * 12, d=256)[0]
    db.cluster("threshold", threshold=0.6, k=4)
    db.add(x)
    db.close()
    made, first = seal.Seal.of(path), path.read_bytes().index(x[7].tobytes())
    flip(path, first, first + made.groups * made.block + 9)
    assert "too widely" in run("info", path, code=2).stderr
    message = run("dump", path, "dump", code=2).stderr
    assert "Item.vector in" in message and "'7'" in message
    items = pl.read_parquet("dump/Item.parquet").drop_nulls("vector")
    assert 1180 < len(items) < 1200 and np.array_equal(items["vector"].to_numpy(), x[items["id"].cast(int)])


@pytest.mark.parametrize("harm", ["flip", "cut", "start"])
def test_a_damaged_log_is_refused_and_its_intact_commands_can_be_dumped(crashed, run, harm):
    copy, log = crashed
    size = log.stat().st_size
    if harm == "cut":
        log.write_bytes(log.read_bytes()[: size // 2])
    else:
        flip(log, size // 2 if harm == "flip" else 3)
    before = copy.read_bytes(), log.read_bytes()
    assert "is damaged" in run("info", copy, code=2).stderr
    run("dump", copy, "dump", code=0 if harm == "start" else 2)
    assert pl.read_parquet("dump/Cluster.parquet")["name"].count() == (3 if harm == "start" else 1)
    assert (copy.read_bytes(), log.read_bytes()) == before
    log.unlink()
    with pytest.warns(match="lacks its last commands"), Database(copy) as db:
        db.name(5, "Ada")
    with Database(copy) as db:
        assert db.result().names == {5: "Ada"}


def test_a_stale_log_is_not_merged_into_the_very_file_that_it_started_from(library, path):
    library.close()
    backup = path.read_bytes()
    with Database(path) as db:
        db.remove(3)
        log = Path(f"{path}.wal").read_bytes()
    path.write_bytes(backup)
    Path(f"{path}.wal").write_bytes(log)
    with pytest.raises(GraphclustError, match="another version"):
        Database(path)
    assert (path.read_bytes(), Path(f"{path}.wal").read_bytes()) == (backup, log)


@pytest.mark.parametrize("step", [-20, 20])
def test_another_storage_version_is_not_damage(library, path, step):
    library.close()
    data = bytearray(path.read_bytes())
    data[4] += step
    path.write_bytes(data)
    with pytest.raises(GraphclustError, match="another version of LadybugDB"):
        Database(path)


@pytest.fixture
def chain(chained, library, faces, path, monkeypatch):
    """The parts of a large file: pages, a snapshot, and three commands."""
    monkeypatch.chdir(path.parent)
    library.close()
    for command in (
        lambda db: db.add(faces[0][:1] + 0.1),
        lambda db: db.name(0, "Ada"),
        lambda db: db.remove(3),
    ):
        with Database(path) as db:
            command(db)
    return seal.chain(path)


def dumped(folder):
    tables = {file.stem: pl.read_parquet(file) for file in Path(folder).iterdir()}
    return tables["Item"].sort("seq"), tables["Cluster"]["name"].count()


def test_no_flipped_bit_costs_a_large_file_anything(chain, path):
    with Database(path, read_only=True) as db:
        db.dump("whole")
    for part in chain:
        for place in (part.start + 3, part.start + part.size - 9, part.end - 4090, part.end - 30):
            flip(path, place)
            if place < part.start + part.size:
                with pytest.raises(GraphclustError, match="damaged"):
                    Database(path)
            assert Database.salvage(path, f"dump{place}") == []
            assert dumped(f"dump{place}")[0].equals(dumped("whole")[0])
            flip(path, place)


@pytest.mark.parametrize(("lost", "items", "names"), [(0, 240, 1), (2, 240, 0), (3, 241, 0), (4, 241, 1)])
def test_a_part_that_is_lost_whole_is_named_and_the_rest_is_saved(chain, path, faces, lost, items, names):
    data, part = bytearray(path.read_bytes()), chain[lost]
    data[max(part.start, 4096) : part.end] = bytes(part.end - max(part.start, 4096))
    path.write_bytes(data)
    with pytest.raises(GraphclustError, match="damaged"):
        Database(path)
    missing = " ".join(Database.salvage(path, "dump"))
    saved, named = dumped("dump")
    assert (len(saved), named) == (items, names) and np.array_equal(saved["vector"][0], faces[0][0])
    assert ("commands after" in missing) == (lost > 1)


@pytest.mark.parametrize("queried", [False, True])
def test_wide_damage_in_a_snapshot_costs_only_the_vectors_there(chain, path, queried):
    with Database(path, read_only=True) as db:
        db.dump("whole")
        assert not queried or db.query("MATCH (i:Item) RETURN count(i.vector)").item() == 240
    data, part = bytearray(path.read_bytes()), seal.chain(path)[1]
    data[part.start : part.start + part.size - 40_000] = bytes(part.size - 40_000)
    path.write_bytes(data)
    missing = Database.salvage(path, "dump")
    (saved, named), whole = dumped("dump"), dumped("whole")[0]
    kept = saved["vector"].is_not_null()
    assert (
        named == 1
        and saved["id"].equals(whole["id"])
        and saved["vector"].filter(kept).equals(whole["vector"].filter(kept))
    )
    assert kept.all() if queried else 130 < kept.sum() < 160 and missing[0].startswith("Item.vector in")


def test_a_large_file_that_ladybug_wrote_is_refused_and_saved(chain, path):
    import ladybug

    ladybug.Database(path, max_db_size=1 << 28).close()
    with pytest.raises(GraphclustError, match="another program"):
        Database(path)
    assert Database.salvage(path, "dump") == [] and dumped("dump")[1] == 1
