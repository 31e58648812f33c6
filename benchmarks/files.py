"""Time reading and exporting, each beside a peer in the same run.

python -m benchmarks.files [--sizes 10000 100000 584000] [--shards 2000000] [--folder DIR]
"""

import argparse
import gc
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl

import graphclust
from graphclust import export, readers

from .datasets import synthetic_faces

PEER_LIMIT = 100_000  # NetworkX holds its whole XML tree in memory


def timed(job: Callable[[], object]) -> float:
    gc.collect()
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def row(n: int, step: str, path: Path, ours: float, peer: str = "", theirs: float | None = None) -> None:
    versus = "| | |" if theirs is None else f"| {peer} | {theirs:.2f} | {theirs / ours:.1f}×"
    print(f"| {n:,} | {step} | {path.stat().st_size / 1e6:,.0f} | {ours:.2f} {versus} |", flush=True)


def reading(vectors: np.ndarray, folder: Path) -> None:
    ids = pl.select(id=pl.format("face{}", pl.int_range(len(vectors))))
    csv, parquet = folder / "x.csv", folder / "x.parquet"
    ids.hstack(pl.DataFrame(vectors)).write_csv(csv, float_precision=6)
    ids.with_columns(vector=vectors).write_parquet(parquet)
    peers = {
        csv: lambda: pd.read_csv(csv, index_col="id").to_numpy(np.float32),
        parquet: lambda: np.stack(pd.read_parquet(parquet)["vector"]),
    }
    for path, peer in peers.items():
        # Best of three turns each: whoever first touches fresh memory pays for it.
        ours, theirs = np.min([(timed(partial(readers.read, path)), timed(peer)) for _ in range(3)], 0)
        row(len(vectors), f"read {path.suffix}", path, ours, "pandas", theirs)
        path.unlink()


def exporting(vectors: np.ndarray, folder: Path) -> None:
    """NetworkX writes the same nodes, data and edges, but makes no layout and writes no drawing."""
    n, result = len(vectors), graphclust.cluster(vectors)
    graph = result.to_networkx() if n <= PEER_LIMIT else None
    for suffix in ("csv", "parquet", "graphml", "gexf", "html"):
        path = folder / f"out.{suffix}"
        ours = timed(partial(result.export, path))
        peer = None if graph is None else getattr(nx, f"write_{suffix}", None)
        row(
            n,
            f"export .{suffix}",
            path,
            ours,
            "NetworkX",
            peer and timed(partial(peer, graph, folder / "peer")),
        )
    for step, options in (("clusters", {"view": "clusters"}), ("one cluster's surroundings", {"around": 0})):
        path = folder / "view.gexf"
        row(n, f"export {step}", path, timed(partial(result.export, path, **options)))


def streaming(n: int, folder: Path, d: int = 768, rows: int = 50_000) -> None:
    """Read a folder of Parquet shards, watching the memory that is not mapped files (Linux)."""
    (folder / "shards").mkdir()
    for start in range(0, n, rows):
        part = np.random.default_rng(start).standard_normal((min(rows, n - start), d), np.float32)
        table = pl.DataFrame({"id": np.arange(start, start + len(part)), "vector": part})
        table.write_parquet(folder / "shards" / f"part-{start}.parquet", compression="uncompressed")
    del part, table
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak[0] = max(peak[0], int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]))

    threading.Thread(target=watch, daemon=True).start()
    took = timed(partial(readers.read, folder / "shards"))
    done.set()
    print(
        f"{n:,} × {d} ({4 * n * d / 1e9:.1f} GB) read in {took:.1f} s; peak memory {peak[0] / 1e6:.2f} GB\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000, 584_000])
    parser.add_argument("--shards", type=int, help="also read this many items of 768 from Parquet shards")
    parser.add_argument("--folder", help="where the files are written; default: the temporary folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        folder = Path(name)
        if arguments.shards:
            streaming(arguments.shards, folder)
        export.write(graphclust.cluster(synthetic_faces(500)[0]), folder / "compile.gexf")
        print("| Items | Step | MB | Seconds | Peer | Its seconds | Ratio |\n|--:|---|--:|--:|---|--:|--:|")
        for n in arguments.sizes:
            vectors = synthetic_faces(n)[0]
            reading(vectors, folder)
            exporting(vectors, folder)


if __name__ == "__main__":
    main()
