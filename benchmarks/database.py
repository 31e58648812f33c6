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
from functools import partial
from pathlib import Path

import numpy as np

import graphclust
from graphclust.metrics import quality

from .datasets import FIVE_SETS, load, synthetic_faces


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


def measure_speed(folder: Path, n: int) -> dict[str, list[float]]:
    """Each step as a whole command, and then on an open database."""
    x, _ = synthetic_faces(n + 2001, seed=12)
    old, new, one, path = (folder / name for name in ("old.npy", "new.npy", "one.npy", f"{n}.gcdb"))
    added = min(n // 10, 1000)
    for file, rows in ((old, x[:n]), (new, x[n : n + added]), (one, x[-1:])):
        np.save(file, rows)
    times = {
        "cluster": [
            command("cluster", old, "-o", folder / "labels.csv"),
            seconds(lambda: graphclust.cluster(x[:n])),
        ],
        "cluster --db": [command("cluster", old, "--db", path), np.nan],
    }
    steps: dict[str, tuple[list[object], Callable[[graphclust.Database], object]]] = {
        "info": ([], lambda db: db.info()),
        "levels": ([], lambda db: db.levels()),
        "list": ([], lambda db: db.list()),
        "show": ([3], lambda db: db.show(3)),
        "similar": ([100], lambda db: db.similar(100)),
        "predict": ([one], lambda db: db.predict(x[-1:])),
        "review": ([], lambda db: db.review()),
        "name": ([3, "Ada"], lambda db: db.name(6, "Bob")),
        "merge": ([4, 5], lambda db: db.merge(7, 8)),
        "move": ([100, "--to", "new"], lambda db: db.move(101, to="new")),
        "undo": ([], lambda db: db.undo()),
        "remove": ([102], lambda db: db.remove(103)),
        "add": ([new], lambda db: db.add(x[n + 1000 : n + 1000 + added])),
        "cluster --level": (["--level", 1], lambda db: db.cluster(level=2)),
    }
    for name, (given, _) in steps.items():
        times[name] = [command(name.split()[0], path, *given)]
    with graphclust.Database(path) as db:
        for name, (_, job) in steps.items():
            times[name].append(seconds(partial(job, db)))
    print(f"{n:,} items: {path.stat().st_size / 1e6:,.0f} MB")
    return times


def show_speed(folder: Path, n: int) -> None:
    measure_speed(folder, 30_000)  # compiles
    small, large = measure_speed(folder, 1000), measure_speed(folder, n)
    print(f"| Seconds | 1,000: command | Python | {n:,}: command | Python | Command against `cluster` |")
    for name, times in large.items():
        cells = (f"{value:.2f} |" for value in (*small[name], *times, times[0] / large["cluster"][0]))
        print(f"| `{name}` |", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["quality", "speed"])
    parser.add_argument("--data", type=Path, help="the folder of the labelled sets")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--items", type=int, default=584_000)
    options = parser.parse_args()
    if options.what == "quality" and options.data is None:
        parser.error("quality needs --data")
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "quality":
            measure_quality(Path(folder), options.data, options.method)
        else:
            show_speed(Path(folder), options.items)


if __name__ == "__main__":
    main()
