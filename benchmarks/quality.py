"""Quality of the default method on labelled and generated sets: python -m benchmarks.quality --data DIR"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import scale

import graphclust
from graphclust.metrics import evaluate, quality
from graphclust_plugins.auto import network
from graphclust_plugins.auto.networks.generate import true_confidence

from . import peers
from .datasets import PUBLIC_SETS, TRAINING_SETS, VECTOR_SETS, load, synthetic_faces, synthetic_texts

BINS = 10
TRAINED = (*TRAINING_SETS, *PUBLIC_SETS)
FOLDS = 4


def calibration_error(confidence: np.ndarray, correct: np.ndarray, weights: np.ndarray | float = 1) -> float:
    """The expected calibration error over BINS equal bins, in percent."""
    bins, weights = (confidence * BINS).astype(int).clip(max=BINS - 1), np.broadcast_to(weights, len(correct))
    return float(100 * np.abs(np.bincount(bins, weights * (confidence - correct))).sum() / weights.sum())


def table(sets: Iterator[tuple[str, np.ndarray, np.ndarray]], weights: dict[str, Path], others: bool) -> None:
    """One row a set. Those in `weights` are scored with these weights too."""
    columns = ["Q", "Source left out", "Best level", "True count", "Calibration error"]
    columns += ["EVoC", "HDBSCAN"] * others
    print("| Set | Classes | Found |", *(f"{name} |" for name in columns))
    print("|---|" + "--:|" * (len(columns) + 2))
    rows, items = [], []
    for name, x, y in sets:
        result, count = graphclust.cluster(x), len(np.unique(y))
        unseen = graphclust.cluster(x, weights=weights[name]) if name in weights else result
        known = name in weights or name not in TRAINED
        correct = true_confidence(result.labels, np.unique(y, return_inverse=True)[1])
        items.append((result.confidence, correct, np.full(len(y), 1 / len(y))))
        row = [
            quality(y, result.labels),
            quality(y, unseen.labels) if known else np.nan,
            max(quality(y, labels) for labels in result.levels),
            quality(y, result.at(n_clusters=count).labels),
            calibration_error(*items[-1]),
        ]
        rows.append(
            row + ([quality(y, peers.evoc(peers.unit(x))), quality(y, peers.hdbscan(x))] if others else [])
        )
        print(
            f"| {name} | {count:,} | {result.n_clusters:,} |", *(f"{v:.1f} |" for v in rows[-1]), flush=True
        )
    print("| mean | | |", *(f"{value:.1f} |" for value in np.mean(rows, axis=0)))
    pooled = calibration_error(*map(np.concatenate, zip(*items, strict=True)))
    print(f"\nCalibration error of all items together, each set weighing the same: {pooled:.1f}\n")


def without_each_source(examples: Sequence[Any], folder: Path) -> dict[str, Path]:
    """For each training set, a level network that has seen neither it nor the other sources of its fold.

    Sets whose names begin alike have one source.
    """
    from graphclust_plugins.auto.training import levels

    folds = np.unique([name.split("_")[0] for name in TRAINED], return_inverse=True)[1] % FOLDS
    for fold in range(FOLDS):
        rest = [example for example in examples if example.source < 0 or folds[example.source] != fold]
        network.save({"level": levels.fit_level(rest, 0, levels.STEPS)}, folder / f"{fold}.safetensors")
    return {name: folder / f"{fold}.safetensors" for name, fold in zip(TRAINED, folds, strict=True)}


def training_examples(folder: Path) -> Sequence[Any]:
    from graphclust_plugins.auto.training import levels, sets

    labelled = [sets.read(folder / f"{name}.npz") for name in TRAINED]
    return levels.over_sets(levels.ranked, levels.GENERATED, labelled, network.load(), (0, 1))


def bundled() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The sets that ship with scikit-learn; those with mixed units are standardised."""
    for name in ("digits", "iris", "wine", "breast_cancer"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, x if name in ("digits", "iris") else scale(x), y


def other_data(folder: Path) -> None:
    for make, sizes in (
        (synthetic_faces, (10_000, 100_000)),
        (synthetic_texts, (3000, 10_000, 30_000, 100_000)),
    ):
        for n in sizes:
            x, y = make(n, seed=11)
            print(f"{make.__name__}({n:_}): Q {quality(y, graphclust.cluster(x).labels):.1f}", flush=True)
    x, y = load(folder, "mpeg7")
    labels = graphclust.cluster(x, kind="distance").labels
    print(f"mpeg7: Q {quality(y, labels):.1f}, NMI {evaluate(y, labels)['nmi']:.1f}")
    x, y = load(folder, "dblpacm_e5")
    print(f"dblpacm_e5, duplicates: Q {quality(y, graphclust.cluster(x, 'duplicates').labels):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the labelled sets")
    parser.add_argument(
        "--leave-out",
        action="store_true",
        help="retrain without each source; needs the public sets in the folder too",
    )
    parser.add_argument("--peers", action="store_true", help="also run EVoC and HDBSCAN")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        weights = (
            without_each_source(training_examples(options.data), Path(folder)) if options.leave_out else {}
        )
        table(((name, *load(options.data, name)) for name in VECTOR_SETS), weights, options.peers)
        if (options.data / f"{PUBLIC_SETS[0]}.npz").exists():
            table(((name, *load(options.data, name)) for name in PUBLIC_SETS), weights, options.peers)
    table(bundled(), {}, options.peers)
    other_data(options.data)


if __name__ == "__main__":
    main()
