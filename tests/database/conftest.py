"""Fixtures for the tests on real database files."""

import numpy as np
import pytest

from graphclust import Database
from graphclust.database.storage import writing


@pytest.fixture
def path(tmp_path):
    return tmp_path / "faces.gcdb"


@pytest.fixture
def chained(monkeypatch):
    """Every database with items is stored as a large one is."""
    monkeypatch.setattr(writing, "LARGE", 0)


@pytest.fixture(params=["small", "large"])
def either_size(request):
    if request.param == "large":
        request.getfixturevalue("chained")


@pytest.fixture
def db(path):
    with Database(path) as opened:
        yield opened


@pytest.fixture
def faces(people):
    """20 people with 12 shots each, in the order of the people, and their true classes."""
    x, y = people([12] * 20)
    order = np.argsort(y, kind="stable")
    return x[order], y[order]


@pytest.fixture
def library(db, faces):
    """`faces` in a database. Person p has the ids 12p to 12p + 11."""
    db.add(faces[0])
    assert len(set(zip(db.result().labels, faces[1], strict=True))) == db.result().n_clusters == 20
    return db


@pytest.fixture(scope="session")
def clusters():
    """`clusters(db)` is the cluster of each id, as Cypher reads it from the file."""
    return lambda db: dict(db.query("MATCH (i:Item)-[:IN_CLUSTER]->(c:Cluster) RETURN i.id, c.id").rows())


@pytest.fixture(scope="session")
def contents():
    """`contents(db)` is every node and edge of the file, but for time stamps and how it is stored."""

    def read(db):
        def bare(value):
            return repr(sorted((k, v) for k, v in value.items() if k != "time" and not k.startswith("_")))

        ask, found = db._store.engine().ask, []
        for table in ("Item", "Cluster", "Branch", "Run", "Meta"):
            nodes = ask(f"MATCH (n:{table}) RETURN n")[1]
            found += [
                table + bare(node)
                for (node,) in nodes
                if node.get("key") not in ("revision", "format", "unloaded")
            ]
        for table in ("NEAR", "LINKED", "EDGE", "IN_CLUSTER", "IN_BRANCH", "PART_OF", "SAME", "DIFFERENT"):
            found += [
                table + repr(edge) for edge in ask(f"MATCH (a)-[e:{table}]->(b) RETURN a.id, b.id, e.*")[1]
            ]
        return sorted(found)

    return read
