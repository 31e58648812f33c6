"""DA-Net's tables, and its time and memory beside hnswlib + Infomap.

python -m benchmarks.danet quality --data FOLDER
python -m benchmarks.danet learning --data FOLDER
python -m benchmarks.danet speed
python -m benchmarks.danet paper --train TRAIN.bin TRAIN.meta --test TEST.bin TEST.meta --dim 256
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

import graphclust
from graphclust import readers
from graphclust.danet import PRESETS, DANet, Model
from graphclust.danet.linking import components, cosine_graph, sweep
from graphclust.danet.structure import Structure
from graphclust.metrics import evaluate, quality
from graphclust.neighbors import Search

from .datasets import FIVE_SETS, load, synthetic_faces

ARCFACE = "lfw_arcface", "cfp_arcface"
Scores = dict[str, float]


def halves(vectors: np.ndarray, truth: np.ndarray, seed: int) -> tuple[np.ndarray, ...]:
    """Training vectors and classes, then test vectors and classes: half of the classes each."""
    classes = np.unique(truth, return_inverse=True)[1]
    first = (np.random.default_rng(seed).permutation(classes.max() + 1) % 2 == 0)[classes]
    return vectors[first], truth[first], vectors[~first], truth[~first]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def at_best_threshold(vectors: np.ndarray, truth: np.ndarray) -> Scores:
    """Algorithm 1's scores at the threshold with the best pairwise F, and the best Q of any threshold."""
    scores, previous = [], None
    for threshold, labels in sweep(cosine_graph(vectors, 32, Search()), 600):
        if labels is not previous:
            scores.append(evaluate(truth, labels) | {"threshold": threshold})
        previous = labels
    return max(scores, key=lambda s: s["pairwise_f"]) | {"best_q": max(s["q"] for s in scores)}


def other_clusterers(vectors: np.ndarray, truth: np.ndarray, threshold: float) -> tuple[float, float]:
    """Pairwise F of k-means told the true count, and of DBSCAN at its best radius and minimum size."""
    from sklearn.cluster import DBSCAN, KMeans
    from sklearn.neighbors import radius_neighbors_graph, sort_graph_by_row_values

    means = KMeans(len(np.unique(truth)), n_init=1, random_state=0).fit_predict(vectors)
    radii = (1 - threshold) * np.geomspace(0.7, 1.6, 12)
    near = radius_neighbors_graph(vectors, radii[-1], mode="distance", metric="cosine", include_self=True)
    near = sort_graph_by_row_values(near, warn_when_not_sorted=False)
    dense = [DBSCAN(r, min_samples=m, metric="precomputed").fit_predict(near) for r in radii for m in (2, 5)]
    return evaluate(truth, means)["pairwise_f"], max(evaluate(truth, d)["pairwise_f"] for d in dense)


def chain_statistics(model: Model, vectors: np.ndarray, truth: np.ndarray) -> Scores:
    graph = graphclust.knn_graph(vectors, model.settings.listed, center=True)
    structure = Structure.of(*model.inputs.read(graph), model.reach, model.settings.neighbors)
    rows = np.arange(len(truth))
    chains = structure.chains(rows, model.settings.chain_length)
    lengths = (chains >= 0).sum(1)
    return {
        "most neighbours in a clique": model.reach.clique_size,
        "mean chain length": lengths.mean(),
        "longest chain": lengths.max(),
        "chains that end in another class, %": 100 * np.mean(truth[chains[rows, lengths - 1]] != truth),
    }


def without_edge_network(model: Model) -> DANet:
    kept = {name: array for name, array in model.weights.items() if not name.startswith("edges.")}
    return DANet.load(replace(model, weights=kept))


def learning(vectors: np.ndarray, classes: np.ndarray, seed: int) -> dict[str, Scores]:
    """What training adds to a network whose bounds and threshold were calibrated on the same labels."""
    *training, x, truth = halves(vectors, classes, seed)
    trained = DANet(seed=seed).fit(*training)
    untrained = DANet(seed=seed, epochs=0, clique_size=trained.model.reach.clique_size).fit(*training)
    nets = {"untrained": untrained, "the paper's networks trained": without_edge_network(trained.model)}
    best, stored = {}, {}
    for name, net in (nets | {"trained": trained}).items():
        refined = net.transform(x)
        best[name] = at_best_threshold(refined, truth)["pairwise_f"]
        if net in (untrained, trained):
            near = cosine_graph(refined, 32, Search())
            stored[name] = quality(truth, components(near.where(near.weights > net.model.threshold)))
    tables = {"Pairwise F, best threshold": best, "Q, stored threshold": stored}
    return {title: rows | {"gain": rows["trained"] - rows["untrained"]} for title, rows in tables.items()}


def one_set(vectors: np.ndarray, classes: np.ndarray, seed: int) -> dict[str, Scores]:
    """One column of each table, for the paper's two networks without the edge network."""
    *training, x, truth = halves(vectors, classes, seed)
    net = DANet(seed=seed, edge_rounds=0).fit(*training)
    model, refined = net.model, net.transform(x)
    originals = [(at_best_threshold(v, truth), v) for v in (unit(x), unit(unit(x) - unit(x).mean(0)))]
    original, plain = max(originals, key=lambda pair: pair[0]["pairwise_f"])
    same = {"seed": seed, "clique_size": model.reach.clique_size, "edge_rounds": 0}
    ablations = {
        "local only": DANet(lstm_layers=0, **same).fit(*training),
        "long-range only": DANet(gcn_layers=0, **same).fit(*training),
        "both, untrained": DANet.load(replace(model, weights={})),
        "both, without the attention bias": DANet(attention_bias=False, **same).fit(*training),
    }
    rows = {"original": originals[0][0], "original, centred": originals[1][0]}
    rows |= {name: at_best_threshold(other.transform(x), truth) for name, other in ablations.items()}
    both = rows["both"] = at_best_threshold(refined, truth)
    with tempfile.TemporaryDirectory() as folder:
        net.save(path := Path(folder) / "model.safetensors")
        stored = graphclust.cluster(x, method="danet", model=path).labels
    before = other_clusterers(plain, truth, original["threshold"])
    after = other_clusterers(refined, truth, both["threshold"])
    return {
        "Table 1, pairwise F": {name: row["pairwise_f"] for name, row in rows.items()},
        "Table 1, precision": {name: row["pairwise_precision"] for name, row in rows.items()},
        "Table 1, recall": {name: row["pairwise_recall"] for name, row in rows.items()},
        "Table 4, pairwise F": {
            "k-means, original": before[0],
            "k-means, refined": after[0],
            "DBSCAN, original": before[1],
            "DBSCAN, refined": after[1],
        },
        "Q": {
            "best threshold": both["best_q"],
            "stored threshold": quality(truth, stored),
            "no model and no labels": quality(truth, graphclust.cluster(x, method="danet").labels),
        },
        "Structure": chain_statistics(model, x, truth),
    }


def report_tables(measure: Callable, folder: Path, names: list[str], seeds: list[int]) -> None:
    runs = [[measure(*load(folder, name), seed) for seed in seeds] for name in names]
    for title, rows in runs[0][0].items():
        print(f"\n| {title} | {' | '.join(names)} | mean |\n|---{'|---' * (len(names) + 1)}|")
        for row in rows:
            values = [np.mean([run[title][row] for run in column]) for column in runs]
            print(f"| {row} | {' | '.join(f'{v:.1f}' for v in [*values, np.mean(values)])} |")


def report_paper(train: list[Path], test: list[Path], dim: int, epochs: int) -> None:
    """The last four rows of the paper's table 1, with its settings, on learn-to-cluster's files."""
    training, items = readers.read(train[0], dim=dim), readers.read(test[0], dim=dim)
    rows, truth = readers.align(readers.read_labels(test[1]), items.ids, items.has_ids)
    variants = {"local only": {"lstm_layers": 0}, "long-range only": {"gcn_layers": 0}, "both": {}}
    print("| | precision | recall | pairwise F |\n|---|---|---|---|")
    for name in ("original", *variants):
        vectors = items.vectors
        if name in variants:
            vectors = DANet("paper", epochs=epochs, **variants[name]).fit(training, train[1]).transform(items)
        best = at_best_threshold(vectors[rows], truth)
        cells = " | ".join(f"{best[f'pairwise_{part}']:.2f}" for part in ("precision", "recall", "f"))
        print(f"| {name} | {cells} |", flush=True)


def timed(folder: Path, ours: bool) -> tuple[float, float, np.ndarray]:
    """Seconds, this process's peak memory in GB, and the labels."""
    vectors = np.load(folder / "vectors.npy")
    start = time.perf_counter()
    if ours:
        labels = graphclust.cluster(vectors, method="danet", model=folder / "model.safetensors").labels
    else:
        from .peers import hnswlib_infomap

        labels = hnswlib_infomap(vectors)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, labels


def report_speed(n: int, training: int, edge_rounds: int, peer: bool) -> None:
    """Each side runs in a fresh process, so that imports count and the memory is its own."""
    seconds = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        net = DANet(edge_rounds=edge_rounds).fit(*synthetic_faces(training, seed=1))
        net.save(folder / "model.safetensors")
        print(net.summary())
        vectors, truth = synthetic_faces(n)
        np.save(folder / "vectors.npy", vectors)
        del vectors
        for side in ("danet", "hnswlib + Infomap")[: 1 + peer]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                took, peak, labels = pool.submit(timed, folder, side == "danet").result()
            seconds.append(took)
            print(f"{side}: {took:.1f} s, {peak:.1f} GB, Q {quality(truth, labels):.1f}", flush=True)
    if peer:
        print(f"danet is {seconds[1] / seconds[0]:.2f} times as fast")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, sets, seeds in ("quality", FIVE_SETS, [0]), ("learning", (*FIVE_SETS, *ARCFACE), [0, 1, 2]):
        tables = commands.add_parser(name)
        tables.add_argument("--data", type=Path, required=True, help="the folder of labelled .npz sets")
        tables.add_argument("--sets", nargs="+", default=sets)
        tables.add_argument("--seeds", nargs="+", type=int, default=seeds, help="splits to average over")
    speed = commands.add_parser("speed")
    speed.add_argument("--items", type=int, default=584_000)
    speed.add_argument("--training-items", type=int, default=100_000)
    speed.add_argument("--edge-rounds", type=int, default=PRESETS["default"].edge_rounds)
    speed.add_argument("--no-peer", action="store_true")
    paper = commands.add_parser("paper")
    paper.add_argument("--train", nargs=2, type=Path, required=True, metavar=("BIN", "META"))
    paper.add_argument("--test", nargs=2, type=Path, required=True, metavar=("BIN", "META"))
    paper.add_argument("--dim", type=int, default=256)
    paper.add_argument("--epochs", type=int, default=PRESETS["paper"].epochs)
    given = parser.parse_args(arguments)
    if given.command in ("quality", "learning"):
        report_tables(
            one_set if given.command == "quality" else learning, given.data, given.sets, given.seeds
        )
    elif given.command == "paper":
        report_paper(given.train, given.test, given.dim, given.epochs)
    else:
        report_speed(given.items, given.training_items, given.edge_rounds, not given.no_peer)


if __name__ == "__main__":
    main()
