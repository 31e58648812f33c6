"""The database's quality as it grows, and the time of its commands.

python -m benchmarks.database quality --data FOLDER
python -m benchmarks.database speed [--items 584000]
"""

import argparse
import shutil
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

MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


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


def command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes. A process inherits its parent's peak, so a small one starts it."""
    line = [sys.executable, "-c", MEASURED, sys.executable, "-m", "graphclust", *map(str, arguments)]
    took, kilobytes = subprocess.run(line, check=True, capture_output=True).stdout.split()
    return float(took), float(kilobytes) / 1e6


def measure_speed(folder: Path, n: int, series: int = 0) -> dict[str, list[float]]:
    """Each step's seconds and gigabytes as a whole command, and its seconds on an open database."""
    x, _ = synthetic_faces(n + 2001 + 1000 * series, seed=13)
    old, new, one, path = (folder / name for name in ("old.npy", "new.npy", "one.npy", f"{n}.gcdb"))
    added = min(n // 10, 1000)
    for file, rows in ((old, x[:n]), (new, x[n : n + added]), (one, x[-1:])):
        np.save(file, rows)
    times = {
        "cluster": [
            *command("cluster", old, "-o", folder / "labels.csv"),
            seconds(lambda: graphclust.cluster(x[:n])),
        ],
        "cluster --db": [*command("cluster", old, "--db", path), np.nan],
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
    untouched = Path(shutil.copy(path, folder / "untouched.gcdb"))
    for name, (given, _) in steps.items():
        times[name] = [*command(name.split()[0], path, *given)]
    with graphclust.Database(shutil.copy(untouched, folder / f"{n}-open.gcdb")) as db:
        for name, (_, job) in steps.items():
            times[name].append(seconds(partial(job, db)))
    print(f"{n:,} items: {untouched.stat().st_size / 1e6:,.0f} MB")

    path = untouched.replace(folder / f"{n}-queried.gcdb")
    for name, before in (
        ("first", []),
        ("again", []),
        ("after name", ["name", 3, "Ada"]),
        ("after add", ["add", new]),
    ):
        if before:
            command(before[0], path, *before[1:])
        times[f"query, {name}"] = [*command("query", path, "MATCH ()-[e:NEAR]->() RETURN count(e)"), np.nan]
    print(f"after a query: {path.stat().st_size / 1e6:,.0f} MB")

    if series:
        path, each = folder / "series.gcdb", []
        command("cluster", old, "--db", path)
        for start in range(n, n + 1000 * series, 1000):
            np.save(new, x[start : start + 1000])
            each.append(command("add", path, new))
        times[f"add, mean of {series} in a row"] = [*np.mean(each, 0), np.nan]
        times["add, the slowest of those"] = [*max(each), np.nan]
    return times


def show_speed(folder: Path, n: int) -> None:
    measure_speed(folder, 70_000)  # compiles
    small, large = measure_speed(folder, 1000), measure_speed(folder, n, series=20)
    print(f"| Seconds | 1,000: command | Python | {n:,}: command | Python | Against `cluster` | Its GB |")
    for name, (took, gigabytes, in_python) in large.items():
        values = *small.get(name, [np.nan] * 3)[::2], took, in_python, took / large["cluster"][0], gigabytes
        print(f"| `{name}` |", *("|" if np.isnan(value) else f"{value:.2f} |" for value in values))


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
