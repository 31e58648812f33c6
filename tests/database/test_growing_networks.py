"""A stored network takes more edges and nodes."""

from pathlib import Path

import networkx as nx
import polars as pl
import pytest

import graphclust
from graphclust import Database, InputError


@pytest.mark.parametrize("method", ["auto", "leiden"])
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_a_grown_network_is_the_whole_one_and_keeps_ids_and_names(path, clusters, kind, method):
    whole = kind(nx.ring_of_cliques(12, 6))
    start = whole.subgraph(range(1, 66)).copy()
    start.remove_edge(7, 8)
    whole.add_node("alone", team="none")
    with Database(path) as db:
        db.store(graphclust.cluster(start, method))
        db.name(clusters(db)["2"], "Ada")
        before = clusters(db)
        changes = db.add(whole)
        assert (changes.added, changes.moved) == (8, 0)
        assert db.add(whole).added == 0 and len(db.history()) == 2
    with Database(path) as db:
        assert clusters(db).items() >= before.items()
        assert sorted(db.show("Ada")["id"]) == list("012345") and db.result().n_clusters == 13
        arcs = db.query("MATCH (a)-[:NEAR]->(b) RETURN a.id, b.id").rows()
        assert sorted(arcs) == sorted((str(a), str(b)) for a, b in whole.to_directed().edges)
        assert db.query("MATCH ()-[e:EDGE]->() RETURN count(e)").item() == whole.number_of_edges()
        db.undo()
        assert clusters(db) == before


def test_edge_lists_and_node_tables_by_command(run, path, clusters):
    nx.write_gml(nx.ring_of_cliques(12, 6), "ring.gml")
    run("cluster", "ring.gml", "--db", path)
    Path("nodes.csv").write_text("Id,Label\nnew,Newcomer\n0,ignored\n")
    assert "1 item added" in run("add", path, "nodes.csv").stderr
    pl.DataFrame({"source": "new", "target": [2, 3, 4], "weight": 2.0}).write_csv("edges.csv")
    assert "3 edges added" in run("add", path, "edges.csv").stderr
    assert "3 edges skipped" in run("add", path, "edges.csv").stderr
    run("add", path, "edges.csv", "--copies")
    with Database(path) as db:
        assert clusters(db)["new"] == clusters(db)["2"]
        assert db.similar("new")["id", "similarity"].rows() == [("2", 4), ("3", 4), ("4", 4)]
        with pytest.raises(InputError, match="an undirected network"):
            db.add("edges.csv", directed=True)
