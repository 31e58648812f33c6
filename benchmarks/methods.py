"""The classic methods: their time beside the neighbour search, and their quality on labelled sets.

python -m benchmarks.methods [--data FOLDER] [--sizes 10000 100000 584000] [--methods threshold ...]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from graphclust import metrics, readers
from graphclust.methods import pipeline, registry
from graphclust.neighbors import Search

from .datasets import FIVE_SETS, synthetic_faces

METHODS = ("threshold", "replicator", "leiden", "infomap", "duplicates")
SETS = {name: (f"{name}.npz", f"{name}.npz") for name in (*FIVE_SETS, "mpeg7", "pendigits")}
SETS["football"] = "graphs/football.graphml", "graphs/football.graphml"
SETS["email-Eu-core"] = "graphs/email-Eu-core.txt", "graphs/email-Eu-core-department-labels.txt"


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def speed(n: int, names: list[str]) -> list[str]:
    """Seconds, the ratio to the default search, and Q, on generated faces of 256 dimensions."""
    vectors, truth = synthetic_faces(n)
    items = readers.read(vectors)
    prepared, searching = timed(pipeline.prepare, items, Search())
    cells = [f"{n:,}", f"{searching:.2f} s"]
    for method in map(registry.create, names):
        longer = pipeline.neighbors_needed(Search(), [method]) > prepared.search.k
        own = pipeline.prepare(items, Search(), [method]) if longer else prepared
        result, seconds = timed(pipeline.finish, own, method)
        score = "" if method.name == "duplicates" else f", Q {metrics.quality(truth, result.labels):.1f}"
        cells.append(f"{seconds:.2f} s ({seconds / searching:.2f}×){score}")
    shuffled = np.random.default_rng(0).permutation(truth)  # the largest contingency table
    return [*cells, f"{timed(metrics.evaluate, truth, shuffled)[1]:.3f} s"]


def quality(folder: Path, name: str, names: list[str]) -> list[str]:
    """Q and NMI at each method's defaults."""
    source, classes = (folder / path for path in SETS[name])
    items = readers.read(source)
    rows, truth = readers.align(readers.read_labels(classes), items.ids, items.has_ids)
    search = Search("euclidean" if name == "pendigits" else None)
    found = (pipeline.run(items, registry.create(method), search).labels[rows] for method in names)
    return [name, *("{q:.1f} / {nmi:.1f}".format(**metrics.evaluate(truth, labels)) for labels in found)]


def show(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of labelled sets")
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000, 584_000])
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    options = parser.parse_args()
    if options.data:
        names = [name for name in options.methods if name != "duplicates"]
        show("Q / NMI", *names)
        show(*["---"] * (len(names) + 1))
        for name in SETS:
            show(*quality(options.data, name, names))
        print()
    if options.sizes:
        speed(20_000, options.methods)  # imports, and compiles the kernels
        show("Items", "search", *options.methods, "evaluate")
        show(*["---"] * (len(options.methods) + 3))
        for n in options.sizes:
            show(*speed(n, options.methods))


if __name__ == "__main__":
    main()
