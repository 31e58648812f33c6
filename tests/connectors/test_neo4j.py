"""Against a real Neo4j server. What it holds is checked with the driver and plain Cypher."""

import datetime
import logging
import socket
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust import GraphclustError, InputError
from graphclust.connectors.neo4j import parse
from graphclust.connectors.neo4j import server as sessions
from graphclust.metrics import quality

neo4j = pytest.importorskip("neo4j")
from neo4j_server import connect, started  # noqa: E402

VECTORS = ("--label", "Face", "--vector-column", "embedding")
ODD = ["two words", "a`) DETACH DELETE n //", "a\\u0060) DETACH DELETE n //", "\\u005Cu0060", "$é'\"{}\\"]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with started(tmp_path_factory.mktemp("neo4j")) as (port, password), connect(port, password) as driver:
        yield port, password, driver


@pytest.fixture
def cypher(server, monkeypatch):
    """Runs a statement on the emptied server, and gives its rows as tuples."""
    monkeypatch.setenv("NEO4J_USERNAME", "neo4j")
    monkeypatch.setenv("NEO4J_PASSWORD", server[1])

    def rows(statement, **parameters):
        return [tuple(record) for record in server[2].execute_query(statement, parameters).records]

    rows("MATCH (n) DETACH DELETE n")
    return rows


@pytest.fixture
def url(server, cypher):
    return f"neo4j://127.0.0.1:{server[0]}"


@pytest.fixture
def faces(cypher, people):
    """120 Face nodes of six people, and a bystander."""
    vectors, truth = people([20] * 6)
    rows = [{"id": f"f{i:03}", "embedding": vectors[i].tolist(), "age": i} for i in range(len(truth))]
    cypher("UNWIND $rows AS row CREATE (n:Face) SET n = row", rows=rows)
    cypher("CREATE (:Item:Cluster {id: 'f000', cluster: 'mine'})")
    return vectors, truth


def everything(cypher):
    return [
        cypher("MATCH (n) RETURN elementId(n) AS e, labels(n), properties(n) ORDER BY e"),
        cypher("MATCH (a)-[r]->(b) RETURN elementId(r) AS e, a.id, b.id, properties(r) ORDER BY e"),
    ]


def column(cypher, name, label="Face"):
    return [row[0] for row in cypher(f"MATCH (n:{label}) RETURN n[$name] ORDER BY n.id", name=name)]


@contextmanager
def dying(port, sent=np.inf, received=np.inf):
    """The address of a relay to the server that goes away for good after so many bytes."""
    listener, ends = socket.create_server(("127.0.0.1", 0)), []

    def die():
        for end in [listener, *ends]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def pump(source, sink, left):
        with suppress(OSError):
            while data := source.recv(1024):
                if (left := left - len(data)) < 0:
                    return die()
                sink.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                ends.extend([listener.accept()[0], socket.create_connection(("127.0.0.1", port))])
                for way in ((ends[-2], ends[-1], sent), (ends[-1], ends[-2], received)):
                    threading.Thread(target=pump, args=way, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    try:
        yield f"bolt://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        die()
        for end in [listener, *ends]:
            end.close()


def test_the_server_reports_nothing_and_listens_on_loopback(cypher, server):
    settings = dict(cypher("SHOW SETTINGS YIELD name, value"))
    assert settings["dbms.usage_report.enabled"] == settings["server.bolt.telemetry.enabled"] == "false"
    assert settings["server.bolt.listen_address"] == f"127.0.0.1:{server[0]}"


def test_vectors_are_clustered_and_written_back(run, url, cypher, faces, monkeypatch):
    monkeypatch.setattr(sessions, "BATCH", 50)
    expected = graphclust.cluster(faces[0])
    assert "to 120 'Face' nodes" in run("cluster", url, *VECTORS, "--write", "person").stderr
    assert quality(expected.labels, column(cypher, "person")) == quality(faces[1], expected.labels) == 100
    assert np.allclose(column(cypher, "person_confidence"), expected.confidence, atol=1e-4)
    levels = np.array(column(cypher, "person_levels")).T
    assert [quality(*two) for two in zip(levels, expected.levels, strict=True)] == [100] * len(levels)
    assert levels[expected.level].tolist() == column(cypher, "person")
    assert column(cypher, "age") == list(range(120)) and column(cypher, "person", "Item") == [None]
    before = everything(cypher)
    run("cluster", url, *VECTORS, "--write", "person")
    assert everything(cypher) == before
    run("cluster", url, *VECTORS, "--write", "person", "--clusters", 2)
    assert len(set(column(cypher, "person"))) == 2


def test_only_write_writes(run, url, cypher, faces):
    before = everything(cypher)
    assert len(run("cluster", url, "--label", "Face").stdout.splitlines()) == 121
    assert "dry run" in run("cluster", url, *VECTORS, "--write", "person", "--dry-run").stderr
    assert everything(cypher) == before


def test_properties_become_columns_but_earlier_clusters_do_not(url, cypher, faces):
    cypher("""MATCH (n:Face) SET n.seen = date('2020-02-03'), n.tags = ['a'], n.at = point({x: 1, y: 2}),
        n.took = duration('P1D'), n.when = datetime('2020-02-03T04:05:06+02:00'),
        n.odd = [1, 'x'][n.age % 2]""")
    graphclust.cluster(url, label="Face", write="person")
    items = graphclust.cluster(Path(url + "/neo4j"), label="Face").items
    order = items.ids.arg_sort()
    assert np.array_equal(items.vectors[order], faces[0])
    assert items.columns[order].row(1, named=True) == {
        "age": 1,
        "at": "CartesianPoint(1.0, 2.0)",
        "odd": "x",
        "seen": datetime.date(2020, 2, 3),
        "tags": ["a"],
        "took": "P1D",
        "when": datetime.datetime(2020, 2, 3, 2, 5, 6, tzinfo=datetime.UTC),
    }


def test_a_network_is_read_with_its_weights_and_lone_nodes(run, url, cypher):
    graph = nx.les_miserables_graph()
    cypher("UNWIND $names AS name CREATE (:Person {name: name})", names=[*graph, "Nobody"])
    statement = """UNWIND $edges AS e MATCH (a:Person {name: e[0]}), (b:Person {name: e[1]})
        CREATE (a)-[:KNOWS {weight: e[2]}]->(b), (a)-[:OTHER]->(a), (a)-[:KNOWS]->(:Dog)"""
    cypher(statement, edges=list(map(list, graph.edges(data="weight"))))
    result = graphclust.cluster(url, label="Person", relationship="KNOWS", id_column="name")
    graph.add_node("Nobody")
    found = result.to_networkx()
    assert not found.is_directed() and set(found) == set(graph)
    assert (
        nx.to_scipy_sparse_array(found, list(graph)).todense().tolist() == nx.to_numpy_array(graph).tolist()
    )
    for _ in range(2):  # by element ids, and again into the same database
        run(
            "cluster",
            url,
            "--label",
            "Person",
            "--relationship",
            "KNOWS",
            "--write",
            "group",
            "--db",
            "a.gcdb",
        )
    written = dict(cypher("MATCH (n:Person) RETURN n.name, n.group"))
    run("add", "a.gcdb", url, "--label", "Person", "--relationship", "KNOWS")
    with graphclust.Database("a.gcdb") as db:
        assert len(db.result().items.edges.weights) == graph.number_of_edges()
    assert quality(result.labels, [written[name] for name in result.ids]) == 100
    assert "'KNOWS', 'OTHER'" in run("cluster", url, "--label", "Person", code=2).stderr


def test_a_library_grows_from_neo4j_and_writes_its_names_back(run, url, cypher, faces):
    run("cluster", url, *VECTORS, "--db", "a.gcdb")
    cypher("CREATE (:Face {id: 'new', embedding: $vector})", vector=(faces[0][0] + 0.01).tolist())
    run("add", "a.gcdb", url, *VECTORS)
    with graphclust.Database("a.gcdb") as db:
        first = int(db.result().labels[db.result().ids.index("f000")])
        db.name(first, "Ada")
    run("export", "a.gcdb", url, "--label", "Face", "--write", "person")
    assert column(cypher, "person_name") == [
        "Ada" if same else None for same in [*(faces[1] == faces[1][0]), 1]
    ]
    graphclust.cluster(url, label="Face").annotate(url, "person", label="Face")
    assert set(column(cypher, "person_name")) == {None}


@pytest.mark.parametrize("name", ["person", "person_levels"])
def test_a_property_of_the_user_is_not_overwritten_unasked(run, url, cypher, faces, name):
    run("cluster", url, *VECTORS, "--write", "person")
    cypher("CREATE (n:Face) SET n = $own", own={"id": "z", "embedding": faces[0][0].tolist(), name: "mine"})
    before = everything(cypher)
    said = run("cluster", url, *VECTORS, "--write", "person", "--db", "a.gcdb", code=2).stderr
    assert f"property {name!r} that graphclust did not write" in said and "Nothing was written" in said
    assert everything(cypher) == before and not Path("a.gcdb").exists()
    run("cluster", url, *VECTORS, "--write", "person", "--overwrite")
    assert "mine" not in column(cypher, name)


def test_a_property_that_appears_during_the_write_is_kept(url, cypher, faces, monkeypatch):
    write = sessions.Server.write

    def late(*arguments, **parameters):
        cypher("MATCH (n:Face {id: 'f007'}) SET n.person = 'mine'")
        return write(*arguments, **parameters)

    monkeypatch.setattr(sessions.Server, "write", late)
    with pytest.raises(InputError, match=r"somebody else .* 119 of 120 nodes"):
        graphclust.cluster(url, label="Face", write="person")
    assert column(cypher, "person")[7] == "mine"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ("REMOVE n.embedding", VECTORS, "1 of 120 'Face' nodes have no property 'embedding', such as 'f007'"),
        ("SET n.embedding = 'text'", VECTORS, "must be a list of numbers"),
        ("SET n.embedding = [1.0]", VECTORS, "differ in length: 1, 64"),
        ("SET n.embedding = [0.0 / 0.0] + n.embedding[1..]", VECTORS, "ids 'f007'"),
        ("SET n.age = 8", (*VECTORS, "--id-column", "age"), "ids must be unique"),
        ("REMOVE n.age", (*VECTORS, "--id-column", "age"), "have no property 'age'"),
        ("", ("--label", "face"), "no node has the label 'face'; the labels are 'Cluster', 'Face'"),
        ("", (), "--label must say"),
        ("", ("--label", "Face", "--relationship", "KNOWS"), "no 'KNOWS' relationship"),
        ("", (*VECTORS, "--relationship", "KNOWS"), "--vector-column does not apply"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, url, cypher, faces, change, options, message):
    cypher(f"MATCH (n:Face {{id: 'f007'}}) {change} RETURN 1")
    said = run("cluster", url, *options, "--write", "person", code=2).stderr
    assert message in said and "Nothing was written" in said
    assert set(column(cypher, "person")) == {None}


@pytest.mark.parametrize("name", ["id", "embedding", "graphclust_properties"])
def test_not_even_overwrite_replaces_the_input(run, url, cypher, faces, name):
    before = everything(cypher)
    for options in (VECTORS, VECTORS[:2]):
        assert (
            "write to another" in run("cluster", url, *options, "--write", name, "--overwrite", code=2).stderr
        )
    assert everything(cypher) == before


@pytest.mark.parametrize("name", ODD)
def test_labels_and_property_names_stay_text(url, cypher, name):
    cypher("UNWIND range(0, 5) AS i CREATE (n:$($name) {id: i}) SET n[$name] = [i / 3, 1 - i / 3]", name=name)
    cypher("MATCH (a), (b) WHERE a.id < b.id AND a[$name] = b[$name] CREATE (a)-[:$($name)]->(b)", name=name)
    for by in ("vector_column", "relationship"):
        result = graphclust.cluster(
            url, "threshold", threshold=0.5, label=name, write=name + by, **{by: name}
        )
        written = [row[0] for row in cypher("MATCH (n) RETURN n[$name] ORDER BY n.id", name=name + by)]
        assert quality([0, 0, 0, 1, 1, 1], written) == 100
    result.export(url, label=name + "2")
    assert cypher(
        "MATCH (n) WHERE n[$name] IS NOT NULL RETURN labels(n) AS l, count(*) ORDER BY l", name=name
    ) == [
        ([name], 6),
        ([name + "2"], 6),
    ]


def test_a_wrong_or_missing_password(run, url, faces, monkeypatch):
    monkeypatch.setenv("NEO4J_PASSWORD", "not-this-one")
    said = run("cluster", url, *VECTORS, "--write", "person", code=2).stderr
    assert "refused the user name or password" in said and "Nothing was written" in said
    assert "not-this-one" not in said
    monkeypatch.delenv("NEO4J_PASSWORD")
    assert "needs a password; set NEO4J_USERNAME" in run("cluster", url, *VECTORS, code=2).stderr


def test_a_database_that_the_server_lacks(run, url):
    assert "absent" in run("cluster", url + "/absent", *VECTORS, code=2).stderr


def test_the_password_reaches_no_log_or_stored_run(run, url, server, faces, caplog):
    with caplog.at_level(logging.DEBUG):
        done = run("cluster", url, *VECTORS, "--write", "person", "--db", "a.gcdb")
    assert "LOGON" in caplog.text and "TELEMETRY" not in caplog.text
    assert server[1] not in caplog.text + done.stdout + done.stderr
    with graphclust.Database("a.gcdb") as db:
        assert server[1] not in str(db.query("MATCH (n) RETURN n").rows())


@pytest.mark.parametrize(
    "address", ["neo4j://ada:s3cret@{}", "BOLT+routing://ada:s3/cret@{}", "neo4j://{}?password=s3cret"]
)
def test_credentials_in_an_address_are_refused_and_not_repeated(run, address):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = address.format(f"127.0.0.1:{bound.getsockname()[1]}")
        for line in (
            "cluster {}",
            "export a.gcdb {}",
            "info {}",
            "cluster x.npy --db={}",
            "cluster x.npy {}",
        ):
            said = run(*line.format(address).split(), code=2).stderr
            assert "NEO4J_PASSWORD" in said and "s3" not in said
        result = graphclust.cluster(nx.barbell_graph(4, 0))
        stored = lambda address: graphclust.cluster(nx.barbell_graph(4, 0), db=address)  # noqa: E731
        for call in (
            graphclust.cluster,
            graphclust.compare,
            graphclust.Database,
            stored,
            result.export,
            result.annotate,
        ):
            with pytest.raises(GraphclustError) as refused:
                call(address)
            assert "s3" not in str(refused.value)


def test_addresses():
    assert (
        parse("neo4j+s://example.test")
        == parse(Path("neo4j+s://example.test/"))
        == ("neo4j+s://example.test", None)
    )
    assert parse("bolt://[::1]:7688/my.db") == ("bolt://[::1]:7688", "my.db")


@pytest.mark.parametrize("scheme", ["neo4j", "bolt"])
def test_a_server_that_is_down(run, scheme):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{bound.getsockname()[1]}"
        said = run("cluster", address, *VECTORS, "--write", "person", code=2).stderr
    assert said.startswith(f"graphclust: error: {address}: cannot connect") and "Nothing was written" in said


def test_a_server_that_dies_during_the_read(run, server, faces):
    with dying(server[0], received=30_000) as address:
        said = run("cluster", address, *VECTORS, "--db", "a.gcdb", code=2).stderr
    assert "connection was lost" in said and "Nothing was written" in said and not Path("a.gcdb").exists()


def test_a_server_that_dies_during_the_write(run, server, url, cypher, faces, monkeypatch):
    monkeypatch.setattr(sessions, "BATCH", 20)
    with dying(server[0], sent=10_000) as address:
        said = run("cluster", address, *VECTORS, "--write", "person", "--db", "a.gcdb", code=2).stderr
    done = 120 - column(cypher, "person").count(None)
    assert (
        0 < done < 120 and f"Written to Neo4j: {done} of 120 nodes" in said and "a.gcdb holds the run" in said
    )
    run("cluster", url, *VECTORS, "--write", "person", "--db", "a.gcdb")
    assert quality(faces[1], column(cypher, "person")) == 100


def test_options_of_neo4j_are_refused_elsewhere(run):
    np.save("x.npy", np.eye(3, 4))
    for option in ("--label A", "--relationship R", "--write p", "--overwrite"):
        assert "neo4j://HOST" in run("cluster", "x.npy", *option.split(), code=2).stderr


def test_without_the_driver_the_extra_is_named(run, url, monkeypatch):
    monkeypatch.setitem(sys.modules, "neo4j", None)
    assert 'pip install ".[neo4j]"' in run("cluster", url, *VECTORS, code=2).stderr


def test_a_library_is_copied_and_kept_up_to_date(run, server, url, cypher, faces, monkeypatch):
    monkeypatch.setattr(sessions, "BATCH", 100)
    own = {
        "day": datetime.date(2020, 2, 3),
        "cluster": "theirs",
        "big": 2**64 - 1,
        "box": [1, 2],
        "more": {"a": 1},
    }
    table = pl.DataFrame({"id": [f"f{i:03}" for i in range(120)], "vector": faces[0]})
    result = graphclust.cluster(table.join(pl.DataFrame([own]), how="cross"), db="a.gcdb")
    with dying(server[0], sent=120_000) as address:
        assert "120 of 120 new items" in run("export", "a.gcdb", address, code=2).stderr
    run("export", "a.gcdb", url)
    members = cypher(
        "MATCH (n:Item)-[:IN_CLUSTER]->(c:Cluster) RETURN properties(n), c.id, c.size ORDER BY n.id"
    )
    assert [(row[0]["cluster"], *row[1:]) for row in members] == [(c, c, 20) for c in result.labels]
    assert np.array_equal([row[0]["vector"] for row in members], faces[0])
    first = [members[0][0][name] for name in ("day", "user_cluster", "big", "box", "more")]
    assert first == [own["day"], "theirs", str(own["big"]), [1, 2], '{"a":1}']
    near = cypher("MATCH (a)-[r:NEAR]->(b) RETURN a.id, b.id, r.weight")
    assert {frozenset(row[:2]) for row in near} == set(map(frozenset, result.to_networkx().edges))
    unit = faces[0] / np.linalg.norm(faces[0], axis=1, keepdims=True)
    assert all(abs(unit[int(a[1:])] @ unit[int(b[1:])] - weight) < 1e-5 for a, b, weight in near)
    before = everything(cypher)
    run("export", "a.gcdb", url)
    assert everything(cypher) == before

    cypher("MATCH (n:Item {id: 'f001'}), (f:Face {id: 'f001'}) CREATE (f)-[:NEAR]->(n)")
    cypher("MATCH (n:Item {id: 'f003'}) SET n.note = 'mine'")
    other = int(np.flatnonzero(result.labels != result.labels[3])[-1])
    with graphclust.Database("a.gcdb") as db:
        db.remove("f001", "f002")
        db.same("f003", f"f{other:03}")
        db.name(int(db.result().labels[1]), "Ada")
        n_edges = db.result().to_networkx().number_of_edges()
    assert "1 nodes that left the library stay" in run("export", "a.gcdb", url).stderr
    assert cypher("MATCH (n:Item {id: 'f002'}) RETURN n") == []
    assert cypher("MATCH (n:Item {id: 'f001'})-[r]-(f) RETURN n.vector, n.cluster, labels(f)") == [
        (None, None, ["Face"])
    ]
    assert cypher("MATCH (n {note: 'mine'})-[:IN_CLUSTER]->(c) RETURN n.cluster_name, c.name") == [
        ("Ada", "Ada")
    ]
    assert cypher("MATCH (:Item)-[r:NEAR]->() RETURN count(r)") == [(n_edges,)]
    assert cypher("MATCH (c:Cluster) RETURN count(c.size), sum(c.size)") == [(5, 118)]
    assert cypher("MATCH (n:Item:Cluster) RETURN properties(n)") == [({"id": "f000", "cluster": "mine"},)]

    cypher("MATCH (c:Cluster) WHERE c.size < 21 SET c.name = 'mine'")
    before = everything(cypher)
    assert "did not write" in run("export", "a.gcdb", url, code=2).stderr and everything(cypher) == before
    run("export", "a.gcdb", url, "--overwrite", "--edges", "none")
    assert cypher("MATCH (c:Cluster) RETURN collect(c.name), COUNT { (:Item)-[:NEAR]->() }") == [(["Ada"], 0)]


def test_a_copied_network_keeps_its_edges_and_other_copies(url, cypher):
    graph = nx.MultiDiGraph(nx.barbell_graph(4, 0))
    graph.add_edges_from([(0, 1, {"weight": 2.5, "kind": "second"}), (7, 7)])
    result = graphclust.cluster(graph)
    for title in ("a", "b", "a"):
        result.export(url, label="Node", title=title)
    found = cypher("MATCH (a)-[r:EDGE]->(b) RETURN toInteger(a.id), toInteger(b.id), r.weight")
    assert sorted(found) == sorted(2 * list(graph.edges(data="weight", default=1)))
    assert cypher("MATCH ()-[r {kind: 'second'}]->() RETURN r.weight") == [(2.5,), (2.5,)]
