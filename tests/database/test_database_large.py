"""The ways of a large database, forced on small ones."""

import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from graphclust import Database, Graph, GraphclustError
from graphclust.core.points import Points
from graphclust.core.space import Space
from graphclust.database.geometry import Lists, Vectors
from graphclust.database.operations import recluster, scan
from graphclust.database.storage import engine, writing
from graphclust.database.storage.files import seal


def arcs_in_file(db):
    return db.query("MATCH (a)-[:NEAR]->(b) RETURN a.id, b.id").rows()


def arcs_in_memory(db):
    result = db.result()
    ids, graph = result.items.ids, result.graph
    return sorted(zip(ids.gather(graph.sources()), ids.gather(graph.indices), strict=True))


@pytest.mark.parametrize("asked", ["each time", "at the end"])
def test_the_file_holds_exactly_the_nearest_neighbours(either_size, path, monkeypatch, asked):
    monkeypatch.setattr(scan, "BLOCK", 100)
    monkeypatch.setattr(engine, "BLOCK", 64)
    x = np.random.default_rng(0).standard_normal((330, 4)).astype(np.float32)
    with Database(path) as db:
        db.cluster("threshold", threshold=0.5, k=5, metric="euclidean")
        db.add(x[:300])
    commands = [
        lambda db: db.add(x[300:310]),
        lambda db: db.undo(),
        lambda db: db.add(x[300:310]),
        lambda db: db.add(x[310:]),
        lambda db: db.remove(range(290, 305)),
        lambda db: db.undo(),
        lambda db: db.remove(range(300, 330)),
    ]
    for command in commands:
        with Database(path) as db:
            command(db)
            live = arcs_in_memory(db)
        with Database(path) as db:
            held = db.result().items
            apart = np.linalg.norm(held.vectors[:, None] - held.vectors, axis=2)
            nearest = zip(held.ids, np.argsort(apart)[:, 1:6].tolist(), strict=True)
            assert live == arcs_in_memory(db) == sorted((a, held.ids[b]) for a, row in nearest for b in row)
            if asked == "each time" or command is commands[-1]:
                assert sorted(arcs_in_file(db)) == live


@pytest.mark.parametrize("seed", range(3))
def test_a_large_library_is_the_same_as_a_small_one(tmp_path, people, contents, monkeypatch, seed):
    """The same commands on both, each from a copy of the closed file alone."""
    rng, (x, _) = np.random.default_rng(seed), people([9] * 30, seed=seed)
    x[rng.choice(270, 30)], x[rng.choice(270, 4)] = x[rng.choice(270, 30)], 0
    table = pl.DataFrame({"id": [f"i{i}" for i in range(270)], "vector": x, "rank": range(270)})
    commands = [
        lambda db: db.add(table[:240]),
        lambda db: db.add(table[240:250]),
        lambda db: db.name(1, "Ada"),
        lambda db: db.remove(table["id"][235:245]),
        lambda db: db.undo(),
        lambda db: db.add(table[250:255]),
        lambda db: db.undo(),
        lambda db: db.add(table[255:]),  # takes the keys of the items that were undone
        lambda db: db.cluster(level=0),
        lambda db: db.cluster("threshold"),
        lambda db: db.remove(table["id"][:9]),
    ]
    outcomes = []
    for large in (1 << 40, 0):
        monkeypatch.setattr(writing, "LARGE", large)
        path, seen = tmp_path / f"{large}.gcdb", []
        for command in commands:
            with Database(path, lazy=True) as db:
                command(db)
            with Database(shutil.copy(path, tmp_path / "copy.gcdb"), read_only=True) as db:
                result, info = db.result(), db.info()
                seen += [arcs_in_memory(db), result.items.vectors.tolist(), result.to_polars().rows()]
                seen += [[level.tolist() for level in result.levels], info["edges"], db.show(0).rows()]
        assert info["format"] == (2 if large else 3)
        with Database(path, read_only=True) as db:
            outcomes.append([*seen, contents(db)])
    assert outcomes[0] == outcomes[1]


def test_small_changes_leave_the_pages_alone_until_they_are_many(chained, library, faces, path, monkeypatch):
    library.close()
    monkeypatch.setattr(writing, "MOST_PARTS", 3)
    before = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(engine.Engine, "_open", None)
        for command in (lambda db: db.add(faces[0][:1] + 0.1), lambda db: db.remove(3), Database.undo):
            with Database(path, lazy=True) as db:
                command(db), db.predict(faces[0][0]), db.info()
    assert len(seal.chain(path)) == 5 and path.read_bytes()[:-4096].startswith(before[:-4096])
    with Database(path) as db:
        db.name(0, "Ada")
    with Database(path) as db:
        assert (len(seal.chain(path)), len(db), db.result().names) == (2, 241, {0: "Ada"})
        assert db.undo().named == {0: None}
        db.remove(239), db.compact()
    assert faces[0][239].tobytes() not in path.read_bytes() and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("hindrance", ["another reader", "no permission", None])
def test_a_reader_queries_the_latest_commits(chained, library, path, monkeypatch, hindrance):
    library.name(0, "Ada")
    library.close()
    before, other = path.read_bytes(), Database(path, read_only=True)
    if hindrance != "another reader":
        other.close()
    if hindrance == "no permission":
        monkeypatch.setattr(os, "access", lambda *_: False)
    with Database(path, read_only=True) as db:
        assert db.query("MATCH (c:Cluster) RETURN count(c.name)").item() == 1
        assert sorted(arcs_in_file(db)) == arcs_in_memory(db)
        Database(path, read_only=True).close()
        monkeypatch.undo()
        with pytest.raises(GraphclustError, match="is in use"):
            Database(path)
    other.close()
    assert (path.read_bytes() == before) == bool(hindrance)
    assert {file.name for file in path.parent.iterdir()} == {path.name, f"{path.name}.undo"}


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_a_part_that_a_kill_tore_is_taken_from_the_log(chained, library, path, share):
    library.remove(3)
    log, size = Path(f"{path}.wal").read_bytes(), path.stat().st_size
    library.close()
    os.truncate(path, size + int(share * (path.stat().st_size - 4096 - size)))
    with pytest.raises(GraphclustError, match="cut off"):
        Database(path)
    Path(f"{path}.wal").write_bytes(log)
    with Database(path, read_only=True) as db:
        assert len(db) == 239


def test_a_library_of_zero_vectors_and_a_query_of_none_are_scanned():
    space, stored = Space("cosine"), Vectors.of(np.zeros((3, 8), np.float32))
    for count in (0, 2):
        queries = Points.of(np.ones((count, 8), np.float32), space)
        assert scan.nearest(stored, stored.nodes(space), queries, 4)[0][0].tolist() == [[-1] * 4] * count


def test_the_cache_of_an_earlier_release_does_not_outlive_a_removed_item(library, path):
    folder = Path(f"{path}.graphclust-cache")
    folder.mkdir()
    (folder / "vectors.array").touch()
    library.remove(3)
    assert not folder.exists()


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_rounded_scan_finds_what_floats_do(people, monkeypatch, metric):
    monkeypatch.setattr(scan, "ROUNDED_FROM", 0)
    x = people([10] * 300 + [1] * 12_000, d=96)[0]
    x[:50] = x[50] + 0.02 * x[:50]  # closer to each other than int8 can tell
    space, stored = Space(metric), Vectors.of(x[:-400]).appended(x[-400:])
    nodes, queries = stored.nodes(space), Points.of(x[:400] + np.float32(0.001), space)
    a, b = queries[:].astype(float), Points.of(x, space)[:].astype(float)
    squares = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T
    reach = np.full(len(x), np.median(squares.min(0)))
    (found, _, _), reached = scan.nearest(stored, nodes, queries, 8, reach=reach)
    np.testing.assert_allclose(
        np.take_along_axis(squares, nodes.first[found], 1), np.sort(squares)[:, :8], rtol=1e-3, atol=1e-6
    )
    assert np.isin(np.flatnonzero(squares.min(0) <= reach), reached).all() and len(reached) < 0.8 * len(x)


def test_a_small_region_tells_strangers_from_members(db, monkeypatch):
    monkeypatch.setattr(recluster, "ENOUGH", 50)
    monkeypatch.setattr(recluster, "MOST", 1)
    rng = np.random.default_rng(0)
    who = rng.permutation(np.concatenate([np.repeat(np.arange(100), 5), np.arange(100, 2600)]))
    x = rng.standard_normal((2600, 16))[who] + 0.2 * rng.standard_normal((3000, 16))
    for batch in np.split(x, [-20, -10]):
        db.add(batch)
    found, true = (np.bincount(labels)[labels][-20:] for labels in (db.result().labels, who))
    assert (found != true).sum() <= 1


@pytest.mark.parametrize("seed", range(5))
def test_edited_lists_are_those_of_a_plain_table(seed):
    rng = np.random.default_rng(seed)

    def graph_of(table):
        sources, targets = np.nonzero(table)
        return Graph.from_edges(
            len(table), sources, targets, table[sources, targets], -table[sources, targets]
        )

    def random_table(n):
        return rng.integers(1, 4, (n, n)) * (rng.random((n, n)) < 0.1)

    table = random_table(30)
    lists = Lists.of(graph_of(table))
    for step in rng.integers(3, size=12):
        n = len(table)
        rows = rng.random(n) < (0.2 if step == 0 else 0.9)
        if step == 0:
            new = random_table(n) * rows[:, None]
            table, lists = np.where(rows[:, None], new, table), lists.replaced(rows, graph_of(new))
        elif step == 1:
            table, lists = table[rows][:, rows], lists.take(np.flatnonzero(rows))
        else:
            table, lists = np.pad(table, (0, 3)), lists.padded(n + 3)
        expected = graph_of(table)
        for name in ("indptr", "indices", "weights", "values"):
            assert np.array_equal(getattr(lists.whole, name), getattr(expected, name))
        assert np.array_equal(lists.last("weights"), np.where(table, table, 9).min(1) % 9)


def test_two_adds_to_the_same_vectors_do_not_share_their_rows():
    first = Vectors.of(np.zeros((8, 2), np.float32)).take(np.arange(1, 8))
    one, other = first.appended(np.ones((1, 2))), first.appended(np.full((2, 2), 2))
    assert (one.whole[:, 0].tolist(), other[np.array([8, 0, 7])][:, 0].tolist()) == ([0] * 7 + [1], [2, 0, 2])


def test_names_and_joins_read_no_vector_and_match_those_of_a_full_load(library, path, contents, monkeypatch):
    twin = path.with_name("twin.gcdb")
    library.close()
    twin.write_bytes(path.read_bytes())
    scans, scan = [], engine.Engine.scan
    monkeypatch.setattr(engine.Engine, "scan", lambda *given: scans.append(1) or scan(*given))
    commands = [
        (lambda db: db.name(3, "Ada"), False),
        (lambda db: db.same(iter([0, 12])), False),
        (lambda db: db.undo(), False),
        (lambda db: db.name(3, None), False),
        (lambda db: db.undo(), False),
        (lambda db: db.different(iter([24, 25])), True),
        (lambda db: db.remove(30), True),
        (lambda db: db.undo(), False),
        (lambda db: db.redo(), False),
    ]
    for command, reads in commands:
        scans.clear()
        with Database(path, lazy=True) as lazy:
            report = repr(command(lazy))
            assert bool(scans) == reads
            with Database(twin) as full:
                assert (repr(command(full)), contents(full)) == (report, contents(lazy))
                assert arcs_in_memory(full) == arcs_in_memory(lazy)
                assert full.result().names == lazy.result().names
