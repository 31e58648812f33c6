"""The time to read nodes from Neo4j and to write to it, on a new server that this starts on 127.0.0.1.

python -m benchmarks.neo4j [--nodes 100000] [--dim 128]

It needs Java, Maven and the `test` extra.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import graphclust
from graphclust import connectors

TESTS = Path(__file__).resolve().parent.parent / "tests"


def timed(title: str, job: Callable[[], Any]) -> Any:
    wall, own = time.perf_counter(), time.process_time()
    result = job()
    wall, own = time.perf_counter() - wall, time.process_time() - own
    print(f"| {title} | {wall:.1f} | {own:.1f} | {os.getloadavg()[0]:.1f} |", flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100_000)
    parser.add_argument("--dim", type=int, default=128)
    options = parser.parse_args()
    sys.path += [str(TESTS), str(TESTS / "connectors")]
    from neo4j_server import started

    rng, n = np.random.default_rng(0), options.nodes
    centres = rng.standard_normal((n // 20, options.dim), np.float32)
    vectors = centres[rng.integers(len(centres), size=n)] + 0.5 * rng.standard_normal(
        (n, options.dim), np.float32
    )
    result = graphclust.cluster(vectors)
    print(f"{n:,} nodes, {result.n_clusters:,} clusters, {result.to_networkx().number_of_edges():,} edges\n")
    with tempfile.TemporaryDirectory() as home, started(Path(home), ["-Xmx2g"], "1g") as (port, password):
        os.environ.update(NEO4J_USERNAME="neo4j", NEO4J_PASSWORD=password)
        url = f"neo4j://127.0.0.1:{port}"
        print("| Step | Seconds | graphclust's CPU seconds | Load average |\n|---|---|---|---|")
        timed("Export items, vectors, clusters and edges", lambda: result.export(url))
        items = timed(
            "Read nodes with vectors", lambda: connectors.read(url, label="Item", vector_column="vector")
        )
        assert np.array_equal(items.vectors, vectors[items.ids.cast(int)])
        timed(
            "Read nodes with relationships", lambda: connectors.read(url, label="Item", relationship="NEAR")
        )
        timed("Write clusters onto the nodes", lambda: result.annotate(url, "group", label="Item"))
        timed("Export again", lambda: result.export(url))


if __name__ == "__main__":
    main()
