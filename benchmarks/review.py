"""How much of the error the first questions of `review` remove, answered from the truth.

python -m benchmarks.review --data FOLDER [--method auto] [--rounds 1]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import graphclust
from graphclust.metrics import quality

from .datasets import FIVE_SETS, load

QUESTIONS = 100


def reviewed(path: Path, x: np.ndarray, y: np.ndarray, method: str, rounds: int) -> tuple[float, float]:
    """Q of a full run, and Q after the questions, asked in so many calls, are answered."""
    with graphclust.Database(path) as db:
        before = db.store(graphclust.cluster(x, method)).labels
        for _ in range(rounds):
            pairs = db.review(QUESTIONS // rounds).select("item", "other").rows()
            db.apply([("same" if y[int(a)] == y[int(b)] else "different", a, b) for a, b in pairs])
        return quality(y, before), quality(y, db.result().labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the labelled sets")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--rounds", type=int, default=1, help="calls of review that share the questions")
    options = parser.parse_args()
    print(f"| Set | Q before | After {QUESTIONS} answers | Error cut |\n|---|---|---|---|")
    cuts = []
    with tempfile.TemporaryDirectory() as folder:
        for name in FIVE_SETS:
            path = Path(folder, f"{name}.gcdb")
            before, after = reviewed(path, *load(options.data, name), options.method, options.rounds)
            cuts.append((after - before) / (100 - before))
            print(f"| {name} | {before:.1f} | {after:.1f} | {cuts[-1]:.1%} |", flush=True)
    print(f"\nMean error cut: {np.mean(cuts):.1%}")


if __name__ == "__main__":
    main()
