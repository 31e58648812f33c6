"""Questions that Cypher answers about a database."""

import datetime as dt
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import graphclust

RECIPES = {
    "The largest clusters": """
        MATCH (c:Cluster) RETURN c.id, c.name, c.size ORDER BY c.size DESC, c.id LIMIT 5""",
    "Ada's photos since June": """
        MATCH (i:Item)-[:IN_CLUSTER]->(:Cluster {name: 'Ada'}) WHERE i.taken >= date('2024-06-01')
        RETURN i.source, i.taken ORDER BY i.taken LIMIT 5""",
    "Who is seen with Ada": """
        MATCH (a:Item)-[:IN_CLUSTER]->(:Cluster {name: 'Ada'}), (b:Item)-[:IN_CLUSTER]->(c:Cluster)
        WHERE a.source = b.source AND a.id <> b.id
        RETURN c.id, c.name, count(*) AS photos ORDER BY photos DESC LIMIT 5""",
    "The faces most like face 0": """
        MATCH (:Item {id: '0'})-[e:NEAR]->(i:Item) RETURN i.id, e.weight ORDER BY e.weight DESC LIMIT 5""",
    "Mutual neighbours in different clusters": """
        MATCH (a:Item)-[e:NEAR]->(b:Item)-[:NEAR]->(a), (a)-[:IN_CLUSTER]->(p), (b)-[:IN_CLUSTER]->(q)
        WHERE p.id < q.id RETURN a.id, b.id, e.weight ORDER BY e.weight DESC LIMIT 5""",
    "The least certain members": """
        MATCH (i:Item)-[m:IN_CLUSTER]->(c:Cluster) WHERE c.size > 1
        RETURN i.id, c.id, m.confidence ORDER BY m.confidence LIMIT 5""",
    "The history of runs": "MATCH (r:Run) RETURN r.id, r.command, r.method, r.time ORDER BY r.id",
}

rng = np.random.default_rng(0)
who = np.concatenate([rng.choice(12, 2, replace=False) for _ in range(120)])  # two faces in each photo
faces = pl.DataFrame(
    {
        "vector": rng.standard_normal((12, 64))[who] + 0.5 * rng.standard_normal((240, 64)),
        "source": [f"{face // 2}.jpg" for face in range(240)],
        "taken": [dt.date(2024, 1, 1) + dt.timedelta(face // 2 * 3) for face in range(240)],
    }
)

with tempfile.TemporaryDirectory() as folder, graphclust.Database(Path(folder) / "faces.gcdb") as db:
    db.name(db.add(faces, source_column="source").labels[0], "Ada")
    for title, statement in RECIPES.items():
        print(title, db.query(statement), sep="\n")
