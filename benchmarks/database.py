"""The database's quality as it grows, and the time of its commands.

python -m benchmarks.database quality --data FOLDER
python -m benchmarks.database speed [--items 584000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import graphclust
from graphclust.metrics import quality

from .datasets import FIVE_SETS, load, synthetic_faces
from .peers import hnswlib_infomap


def grown(path: Path, x: np.ndarray, start: int, batches: int, method: str) -> np.ndarray:
    with graphclust.Database(path) as db:
        db.cluster(method)
        for batch in (x[:start], *np.array_split(x[start:], batches)):
            db.add(batch, copies=True)
        return db.result().labels


def measure_quality(folder: Path, data: Path, method: str) -> None:
    print("| Set | Full run | Half, then ten batches |\n|---|---|---|")
    for name in FIVE_SETS:
        x, y = load(data, name)
        full = quality(y, graphclust.cluster(x, method).labels)
        batched = quality(y, grown(folder / f"{name}-grown.gcdb", x, len(x) // 2, 10, method))
        print(f"| {name} | {full:.1f} | {batched:.1f} |", flush=True)
    x, y = load(data, "lfw")
    for batches in (10, 50):
        labels = grown(folder / f"lfw-{batches}.gcdb", x, 100, batches, method)
        print(f"lfw grown from 100 items in {batches} batches: {quality(y, labels):.1f}", flush=True)


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def command(*arguments: object) -> float:
    line = [sys.executable, "-m", "graphclust", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def measure_speed(folder: Path, n: int, peer: bool) -> None:
    x, y = synthetic_faces(n + 1010)
    for path, size in ((folder / "warm.gcdb", 30_000), (folder / "faces.gcdb", n)):  # the first one compiles
        np.save(folder / "old.npy", x[:size])
        np.save(folder / "new.npy", x[n : n + 1000])
        times = {"cluster --db": command("cluster", folder / "old.npy", "--db", path)}
        times["add 1,000"] = command("add", path, folder / "new.npy")
        np.save(folder / "one.npy", x[-1:])
        for name, *given in (["predict", folder / "one.npy"], ["name", 3, "Ada"], ["info"]):
            times[f"{name}, whole command"] = command(name, path, *given)
        for name, *given in (["same", 100, 101], ["remove", 102]):
            times[f"{name}, whole command"] = command(name, path, *given)
            times[f"undo of {name}, whole command"] = command("undo", path)
        start = time.perf_counter()
        with graphclust.Database(path) as db:
            times["open"] = time.perf_counter() - start
            labels = db.result().labels
            mates = [np.flatnonzero(labels == cluster)[:2] for cluster in range(20, 25)]
            jobs = {
                "predict": lambda i, db=db: db.predict(x[[-1 - i]]),
                "same": lambda i, db=db: db.same(2 * i, 2 * i + 1),
                "different": lambda i, db=db, mates=mates: db.different(*mates[i]),
                "name": lambda i, db=db: db.name(30 + i, f"person {i}"),
            }
            score = quality(np.concatenate([y[:size], y[n : n + 1000]]), labels)
            for name, job in jobs.items():
                runs = [seconds(lambda i=i, job=job: job(i)) for i in range(5)]
                times[f"{name}, first"], times[f"{name}, median of 5"] = runs[0], float(np.median(runs))
            times["review"] = seconds(db.review)
    print(f"{n:,} items, Q {score:.1f} after the add, {path.stat().st_size / 1e6:,.0f} MB")
    reference = None
    if peer:
        times["hnswlib + Infomap"] = reference = seconds(lambda: hnswlib_infomap(x[:n]))
    for name, taken in times.items():
        print(f"| {name} | {taken:.2f} s |" + (f" 1/{reference / taken:.0f} |" if reference else ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["quality", "speed"])
    parser.add_argument("--data", type=Path, help="the folder of the labelled sets")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--items", type=int, default=584_000)
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    if options.what == "quality" and options.data is None:
        parser.error("quality needs --data")
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "quality":
            measure_quality(Path(folder), options.data, options.method)
        else:
            measure_speed(Path(folder), options.items, not options.no_peer)


if __name__ == "__main__":
    main()
