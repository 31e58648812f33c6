"""Quality and time of the default method beside untuned peers: python -m benchmarks.quality --data DIR"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import graphclust
from graphclust import readers
from graphclust.metrics import evaluate, quality

from . import peers
from .datasets import FIVE_SETS, load, synthetic_faces


def scored(job: Callable[[], np.ndarray], truth: np.ndarray) -> tuple[float, float]:
    start = time.perf_counter()
    labels = job()
    return quality(truth, labels), time.perf_counter() - start


def five_sets(folder: Path, weights: dict[str, str]) -> None:
    x = synthetic_faces(5000)[0]
    peers.evoc(x), graphclust.cluster(x, engine="partitioned")  # compile both before timing
    print("| Q (seconds) | auto | EVoC | HDBSCAN |\n|---|---|---|---|")
    table = []
    for name in FIVE_SETS:
        x, y = load(folder, name)
        jobs = [
            lambda x=x, name=name: graphclust.cluster(x, weights=weights.get(name)).labels,
            lambda x=x: peers.evoc(peers.unit(x)),
            lambda x=x: peers.hdbscan(x),
        ]
        table.append([scored(job, y) for job in jobs])
        print(f"| {name} |", *(f"{q:.1f} ({seconds:.2f}) |" for q, seconds in table[-1]), flush=True)
    print("| mean |", *(f"{q:.1f} |" for q in np.mean(table, axis=0)[:, 0]))


def wrong_pairs(truth: np.ndarray, labels: np.ndarray) -> int:
    both = np.unique(np.column_stack([truth, labels]), axis=0, return_counts=True)[1]
    return int((np.bincount(labels) ** 2).sum() - (both**2).sum()) // 2


def confidence(folder: Path) -> None:
    for name in FIVE_SETS[:3]:
        x, y = load(folder, name)
        result = graphclust.cluster(x)
        kept = np.argsort(result.confidence, kind="stable")[len(y) // 10 :]
        before, after = wrong_pairs(y, result.labels), wrong_pairs(y[kept], result.labels[kept])
        print(f"{name}: wrong pairs {before} -> {after} without the least sure tenth ({after / before:.0%})")


def other_data(folder: Path) -> None:
    x, y = synthetic_faces(100_000, seed=11)
    print(f"100,000 generated faces: Q {quality(y, graphclust.cluster(x).labels):.1f}")
    x, y = load(folder, "mpeg7")
    print(f"mpeg7: NMI {evaluate(y, graphclust.cluster(x, kind='distance').labels)['nmi']:.1f}")
    x, y = load(folder, "pendigits")
    ours = [quality(y, graphclust.cluster(x, metric=metric).labels) for metric in ("euclidean", "cosine")]
    theirs = np.mean([quality(y, peers.evoc(peers.unit(x))) for _ in range(5)])
    print(
        f"pendigits: Q {ours[0]:.1f} (Euclidean), {ours[1]:.1f} (cosine); EVoC, mean of 5 runs, {theirs:.1f}"
    )
    networks = {
        "football.gml": ("football.gml", "value"),
        "email-Eu-core.txt": ("email-Eu-core-department-labels.txt", None),
    }
    for name, (truth_file, column) in networks.items():
        path = folder / "graphs" / name
        items = readers.read(path, "graph")
        rows, y = readers.align(
            readers.read_labels(path.with_name(truth_file), column=column), items.ids, True
        )
        runs = {
            "auto": {},
            "leiden": {"reweight": False, "objective": "modularity"},
            "infomap": {"reweight": False},
        }
        found = {
            m: graphclust.cluster(path, m, kind="graph", **options).labels for m, options in runs.items()
        }
        print(f"{name}: Q", ", ".join(f"{m} {quality(y, labels[rows]):.1f}" for m, labels in found.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the labelled sets")
    parser.add_argument(
        "--weights", nargs="*", default=[], metavar="SET=FILE", help="other weights for a set"
    )
    arguments = parser.parse_args()
    five_sets(arguments.data, dict(pair.split("=", 1) for pair in arguments.weights))
    confidence(arguments.data)
    other_data(arguments.data)


if __name__ == "__main__":
    main()
