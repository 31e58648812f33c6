"""The ways of a large database, forced on small ones."""

import numpy as np
import pytest

from graphclust import Database, Graph
from graphclust.database.operations import lists, recluster
from graphclust.database.storage import cache, engine
from graphclust.database.vectors import stacked


def arcs_in_file(db):
    return db.query("MATCH (a)-[:NEAR]->(b) RETURN a.id, b.id").rows()


def arcs_in_memory(db):
    result = db.result()
    ids, graph = result.items.ids, result.graph
    return sorted(zip(ids.gather(graph.sources()), ids.gather(graph.indices), strict=True))


def test_the_file_and_its_cache_hold_exactly_the_nearest_neighbours(path, monkeypatch):
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    monkeypatch.setattr(cache, "BLOCK", 1000)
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
            assert sorted(arcs_in_file(db)) == live


def test_the_cache_is_private_checked_rebuilt_and_purged(library, faces, path, monkeypatch):
    def scanned():
        scans.clear()
        with Database(path, read_only=True) as db:
            assert np.array_equal(db.result().items.vectors, faces[0][: len(db)])
        return bool(scans)

    scans, scan, folder = [], engine.Engine.scan, path.with_name("faces.gcdb.graphclust-cache")
    monkeypatch.setattr(engine.Engine, "scan", lambda *given: scans.append(1) or scan(*given))
    monkeypatch.setattr(cache, "MIN_BYTES", 0)
    library.close()
    backup = path.read_bytes()
    for command in (lambda db: db.name(0, "Ada"), lambda db: db.remove(239), Database.compact):
        with Database(path, lazy=True) as db:
            command(db)
        assert not scanned() and not folder.stat().st_mode & 0o077
    assert not any(faces[0][239].tobytes() in file.read_bytes() for file in folder.iterdir())
    path.write_bytes(backup)
    assert scanned() and not scanned()
    vectors = max(folder.iterdir(), key=lambda file: file.stat().st_size)
    vectors.write_bytes(b"!" + vectors.read_bytes()[1:])
    assert scanned() and not scanned()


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


@pytest.mark.parametrize("seed", range(3))
def test_splicing_takes_each_list_from_its_own_side(seed):
    rng = np.random.default_rng(seed)

    def listed(graph):
        return [
            list(zip(*(a[graph.arcs_of([i])] for a in lists._data(graph)), strict=True)) for i in range(30)
        ]

    def random_graph():
        sources, targets = np.nonzero(rng.random((30, 30)) < 0.08)
        return Graph.from_edges(30, sources, targets, *rng.random((2, len(sources))))

    rows, old, new = rng.choice(30, 9, replace=False), random_graph(), random_graph()
    new = new.where(np.isin(new.sources(), rows))
    expected = [listed(new if i in rows else old)[i] for i in range(30)]
    assert listed(lists.spliced(old, rows, new)) == expected


def test_two_adds_to_the_same_vectors_do_not_share_their_rows():
    first = stacked(np.zeros((0, 2), np.float32), np.zeros((8, 2)))
    one, other = stacked(first, np.ones((1, 2))), stacked(first, np.full((2, 2), 2))
    assert np.shares_memory(first, one)
    assert (one[:, 0].tolist(), other[:, 0].tolist()) == ([0] * 8 + [1], [0] * 8 + [2, 2])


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
