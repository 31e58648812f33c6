"""How long the app takes to answer, over HTTP, in milliseconds of wall-clock and of CPU time.

python -m benchmarks.app [--items 584000 | --db FILE]

A given database is copied first, since the benchmark edits it.
"""

import argparse
import http.client
import json
import shutil
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import numpy as np

import graphclust
from graphclust.app.server import running

from .datasets import synthetic_faces

ROUNDS = 7


class Client:
    def __init__(self, address: str) -> None:
        self.url, self.times = urlsplit(address), defaultdict[str, list[tuple[float, float]]](list)
        self.connection = http.client.HTTPConnection(self.url.netloc, timeout=600)

    def ask(self, title: str, name: str, body: str | None = None, **query: object) -> Any:
        wall, cpu = time.perf_counter(), time.process_time()
        self.connection.request(
            "POST" if body else "GET", f"/api/{name}?{self.url.query}&{urlencode(query)}", body
        )
        response = self.connection.getresponse()
        answer = response.read()
        self.times[title].append((time.perf_counter() - wall, time.process_time() - cpu))
        if response.status != 200:
            raise RuntimeError(answer.decode())
        return json.loads(answer)

    def edit(self, title: str, action: str, **fields: object) -> None:
        revision = self.ask("Overview, before each view", "overview")["revision"]
        self.ask(title, "edit", json.dumps({"action": action, "revision": revision} | fields))


def measure(client: Client) -> None:
    clusters = client.ask("A page of clusters", "clusters", show="all")["rows"]
    for turn in range(ROUNDS):
        one, other = (cluster["id"] for cluster in clusters[2 * turn : 2 * turn + 2])
        item = client.ask("A page of members", "members", id=one, count=120)["rows"][-1]["id"]
        client.edit("Name", "name", cluster=one, name=f"Person {turn}")
        client.ask("A page of clusters", "clusters", show="all", start=60 * turn)
        client.ask("Name completion", "clusters", show="named", query="pers", count=20)
        client.ask("Search", "search", query=item, count=120)
        client.ask("An item and its neighbours", "item", id=item)
        client.edit("Move an item", "move", items=[item], to=other)
        client.edit("Merge", "merge", clusters=[one, other], name="")
        client.edit("Undo", "undo")
    client.ask("Another level", "clusters", level=1)
    client.ask("Review's questions", "questions")
    client.ask("The map", "map")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=584_000)
    parser.add_argument("--db", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "faces.gcdb")
        if options.db:
            shutil.copy(options.db, path)
        else:
            with graphclust.Database(path) as db:
                db.add(synthetic_faces(options.items)[0])
        wall, cpu = time.perf_counter(), time.process_time()
        with graphclust.Database(path) as db, running(db) as address:
            client = Client(address)
            client.times["Start"].append((time.perf_counter() - wall, time.process_time() - cpu))
            measure(client)
            print(f"{len(db):,} items\n")
    print("| Request | First | Median | First, CPU | Median, CPU |\n|---|---|---|---|---|")
    for title, times in client.times.items():
        first, median = 1000 * np.array(times[0]), 1000 * np.median(times, 0)
        print(f"| {title} | {first[0]:.0f} | {median[0]:.0f} | {first[1]:.0f} | {median[1]:.0f} |")


if __name__ == "__main__":
    main()
