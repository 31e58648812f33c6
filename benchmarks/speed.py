"""Time and memory beside the fastest peers: python -m benchmarks.speed JOB

Run it on an idle machine. Each measurement is a process of its own, so that its peak memory is its own.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import graphclust
from graphclust.metrics import quality

from . import peers
from .datasets import VECTOR_SETS, load, synthetic_faces, synthetic_texts

COMMAND = [sys.executable, "-m", "graphclust", "cluster"]


def apart(job: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def default_run(vectors: np.ndarray) -> np.ndarray:
    return graphclust.cluster(vectors).labels


def measured(
    method: Callable[[np.ndarray], np.ndarray], folder: Path, mapped: bool = False
) -> tuple[float, ...]:
    """Seconds, Q and peak gigabytes, after a run on 5,000 items that compiles the method."""
    x = np.load(folder / "x.npy", mmap_mode="r" if mapped else None)
    method(np.array(x[:5000]))
    start = time.perf_counter()
    labels = method(x)
    seconds = time.perf_counter() - start
    return (
        seconds,
        quality(np.load(folder / "y.npy"), labels),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    )


def save(folder: Path, make: Callable[..., Any], n: int, d: int, seed: int) -> None:
    for name, array in zip("xy", make(n, d, seed), strict=True):
        np.save(folder / f"{name}.npy", array)


def command_time(line: list[Any], **options: Any) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, line)), check=True, capture_output=True, **options)
    return time.perf_counter() - start


def few_shots(n: int, d: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A quarter of each person's faces, so that half of an item's neighbours are strangers."""
    vectors, people = synthetic_faces(4 * n, d, seed)
    return vectors[:n], people[:n]


def generated(arguments: argparse.Namespace, folder: Path) -> None:
    """Generated faces or texts of each size, beside EVoC and, if asked, hnswlib + Infomap."""
    methods = {"graphclust": default_run, "EVoC": peers.evoc}
    methods |= {"hnswlib + Infomap": peers.hnswlib_infomap} if arguments.infomap else {}
    make, dim = (synthetic_texts, 384) if arguments.texts else (synthetic_faces, 256)
    make = few_shots if arguments.small_groups else make
    for n in arguments.items:
        apart(save, folder, make, n, arguments.dim or dim, arguments.seed)
        ours = 0.0
        for name, method in methods.items():
            seconds, q, memory = apart(measured, method, folder)
            ours = ours or seconds
            print(
                f"{n} {name}: {seconds:.2f} s ({seconds / ours:.1f}x), Q {q:.1f}, {memory:.1f} GB", flush=True
            )


def real(arguments: argparse.Namespace, folder: Path) -> None:
    """The labelled sets of 5,000 items or more, in one process. The best of three runs; HDBSCAN runs once."""
    methods = {"graphclust": default_run, "EVoC": peers.evoc, "kNN + Leiden": peers.knn_leiden}
    methods["HDBSCAN"] = peers.hdbscan
    found: dict[str, list[tuple[float, float]]] = {name: [] for name in methods}
    print("| Set | Items |", *(f"{name} |" for name in methods))
    for title in VECTOR_SETS:
        x, y = load(arguments.data, title)
        if len(x) < 5000:
            continue
        for name, method in methods.items():
            given, runs = x if method is default_run else peers.unit(x), []
            for _ in range(3 if name in ("graphclust", "EVoC") else 1):
                start = time.perf_counter()
                labels = method(given)
                runs.append(time.perf_counter() - start)
            found[name].append((min(runs), quality(y, labels)))
        ours = found["graphclust"][-1][0]
        cells = (
            f"{t:.2f} s ({t / ours:.1f}×), Q {q:.1f} |" for t, q in (runs[-1] for runs in found.values())
        )
        print(f"| {title} | {len(x):,} |", *cells, flush=True)
    means = {
        name: (np.exp(np.log(np.array(runs)[:, 0]).mean()), np.mean(runs, 0)[1])
        for name, runs in found.items()
    }
    print(
        "| mean | |",
        *(f"{t:.2f} s ({t / means['graphclust'][0]:.1f}×), Q {q:.1f} |" for t, q in means.values()),
    )
    if arguments.plot:
        plot(found, means, arguments.plot)


def plot(found: dict[str, list[tuple[float, float]]], means: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 4), layout="constrained").subplots()
    for number, (name, runs) in enumerate(found.items()):
        axes.scatter(*zip(*runs, strict=True), 16, f"C{number}", alpha=0.45, linewidths=0)
        axes.scatter(*means[name], 130, f"C{number}", label=name, edgecolors="white")
    axes.set(xscale="log", xlabel="seconds", ylabel="Q", title="Each real set (small) and the mean (large)")
    axes.grid(alpha=0.3)
    axes.figure.legend(loc="outside right center")
    axes.figure.savefig(path, dpi=100)


def noise(arguments: argparse.Namespace, folder: Path) -> None:
    """The search on Gaussian noise, where no index helps."""
    rng = np.random.default_rng(arguments.seed)
    graphclust.knn_graph(rng.standard_normal((40_000, 128), np.float32))
    for n in (100_000, 1_000_000):
        x = peers.unit(rng.standard_normal((n, 128), np.float32))
        start = time.perf_counter()
        found = graphclust.knn_graph(x, 32).indices.reshape(-1, 32)
        print(f"{n}: {time.perf_counter() - start:.1f} s, recall {recall(x, found):.2f}", flush=True)


def recall(x: np.ndarray, found: np.ndarray) -> float:
    """The share of their 32 nearest that the first 500 unit vectors list."""
    truth = np.array([np.setdiff1d(np.argpartition(x @ -x[i], 33)[:33], i) for i in range(500)])
    return float((truth[:, :, None] == found[:500, None]).any(2).mean())


def search(arguments: argparse.Namespace, folder: Path) -> None:
    x = synthetic_faces(200_000, seed=arguments.seed)[0]
    graphclust.knn_graph(x[:70_000])
    jobs = {
        "graphclust": lambda: graphclust.knn_graph(x, 32).indices.reshape(-1, 32),
        "hnswlib": lambda: peers.hnswlib_search(x, 33)[0],
    }
    seconds = []
    for name, job in jobs.items():
        start = time.perf_counter()
        found = job()
        seconds.append(time.perf_counter() - start)
        print(f"{name}: {seconds[-1]:.1f} s ({seconds[-1] / seconds[0]:.1f}x), recall {recall(x, found):.3f}")


def small(arguments: argparse.Namespace, folder: Path) -> None:
    """Whole commands on one file. An empty cache of compiled kernels stands for a fresh install."""
    script = (
        f"import numpy, evoc; evoc.EVoC().fit_predict(numpy.load({str(arguments.file)!r})['x'].astype('f4'))"
    )
    lines = [*COMMAND, arguments.file, "-o", folder / "labels.csv"], [sys.executable, "-c", script]
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    runs = np.array([[command_time(line, env=env) for line in lines] for _ in range(8)])
    for name, (ours, theirs) in {
        "first run": runs[0],
        "later runs, median of 7": np.median(runs[1:], 0),
    }.items():
        print(f"{name}: graphclust {ours:.2f} s, EVoC {theirs:.2f} s ({theirs / ours:.1f}x)")


def save_shards(folder: Path, seed: int) -> None:
    import polars as pl

    x, y = synthetic_faces(2_000_000, 768, seed)
    np.save(folder / "y.npy", y)
    (folder / "shards").mkdir()
    for at, part in enumerate(np.array_split(x, 40)):
        pl.DataFrame({"vector": part}).write_parquet(
            folder / f"shards/{at:02}.parquet", compression="uncompressed"
        )


def large(arguments: argparse.Namespace, folder: Path) -> None:
    seconds = []
    for n in (584_000, 5_200_000):
        apart(save, folder, synthetic_faces, n, 256, arguments.seed)
        took, q, memory = apart(measured, default_run, folder, True)
        seconds.append(took)
        print(
            f"{n} mapped: {took:.1f} s ({took / seconds[0]:.1f}x), Q {q:.1f}, {memory:.1f} GB with the file",
            flush=True,
        )


def shards(arguments: argparse.Namespace, folder: Path) -> None:
    """Peak memory beyond mapped files, sampled from Linux's /proc."""
    import polars as pl

    apart(save_shards, folder, arguments.seed)
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(
        [*COMMAND, str(folder / "shards"), "-o", str(folder / "labels.parquet")]
    ) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = max([peak, *(int(line.split()[1]) for line in status if line.startswith("RssAnon"))])
            time.sleep(0.02)
    seconds = time.perf_counter() - start
    q = quality(np.load(folder / "y.npy"), pl.read_parquet(folder / "labels.parquet")["cluster"].to_numpy())
    print(f"6.1 GB of Parquet: {seconds:.0f} s, Q {q:.1f}, {peak / 1e6:.1f} GB beyond mapped files")


def gpu(arguments: argparse.Namespace, folder: Path) -> None:
    """Each device twice, since the first run also compiles, and starts CUDA."""
    x, y = synthetic_faces(max(arguments.items), arguments.dim or 256, arguments.seed)
    for device in ("cuda", "cuda", "cpu", "cpu"):
        start = time.perf_counter()
        labels = graphclust.cluster(x, device=device).labels
        print(f"{len(x)} on {device}: {time.perf_counter() - start:.2f} s, Q {quality(y, labels):.1f}")


def main() -> None:
    jobs = {job.__name__: job for job in (real, generated, search, noise, small, large, shards, gpu)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--items", type=int, nargs="+", default=[1000, 10_000, 100_000, 584_000])
    parser.add_argument("--dim", type=int)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--texts", action="store_true", help="for generated: texts, not faces")
    parser.add_argument("--small-groups", action="store_true", help="for generated: few faces of each person")
    parser.add_argument("--infomap", action="store_true", help="for generated: also hnswlib + Infomap")
    parser.add_argument("--data", type=Path, help="for real: the folder of the labelled sets")
    parser.add_argument("--plot", type=Path, help="for real: a PNG of quality against time")
    parser.add_argument("--file", type=Path, help="for small: an .npz with vectors x")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs[arguments.job](arguments, Path(folder))


if __name__ == "__main__":
    main()
