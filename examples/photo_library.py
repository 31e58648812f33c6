"""A photo library that grows: name people, fix a mistake, add photos, and recognise a new face."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import graphclust

rng = np.random.default_rng(0)
PEOPLE = rng.standard_normal((31, 128))


def embed(people: np.ndarray) -> np.ndarray:
    """Stands in for a face model."""
    return PEOPLE[people] + 0.5 * rng.standard_normal((len(people), 128))


def album(name: str, people: np.ndarray) -> pl.DataFrame:
    """One face a row. `source` is its photo: two faces of one photo are never one person."""
    photos = [f"{name}/{number}.jpg" for number in range(len(people))]
    return pl.DataFrame({"id": [f"{photo}#0" for photo in photos], "source": photos, "vector": embed(people)})


with tempfile.TemporaryDirectory() as folder, graphclust.Database(Path(folder) / "faces.gcdb") as db:
    spring = db.add(album("spring", np.arange(300) % 25), source_column="source")  # remembered for later adds
    print("spring:", spring.summary())
    db.name(spring.labels[0], "Ada")

    # Face 1 is Ada as a child, which no model could know. Its whole cluster follows it.
    print("same:", db.same(spring.ids[0], spring.ids[1]).summary())

    summer = album("summer", np.arange(180) % 30)
    print("summer:", db.add(summer, dry_run=True).summary())
    db.add(summer)

    # Ids, names and corrections outlive a run with another method.
    print(db.cluster("infomap").summary())
    print(db.predict(embed(np.array([1, 30])), ids=["child", "stranger"]))
    print(db.review(3).select("question", "item", "other", "similarity"))

    db.remove(spring.ids[2])
    db.compact()
    print(f"{len(db)} faces; the removed one is gone from the file")
