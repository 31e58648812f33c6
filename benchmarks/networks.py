"""Communities in networks: quality beside igraph's Leiden, and speed beside NetworKit, igraph and Infomap.

python -m benchmarks.networks quality [--data FOLDER]
python -m benchmarks.networks speed [--nodes 1000000] [--degree 16] [--no-igraph]
python -m benchmarks.networks libraries [--nodes 100000]
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import igraph
import networkx as nx
import numpy as np
import scipy.sparse as sp

import graphclust
from graphclust.metrics import quality
from graphclust_plugins.auto.networks.generate import pick, true_confidence

from .methods import show

PLANTED = [
    (20_000, 40, 12, 0.4),
    (20_000, 2000, 8, 0.3),
    (5000, 200, 20, 0.6),
    (2000, 10, 6, 0.3),
    (60_000, 15, 10, 0.5),
]
Labelled = tuple[sp.csr_array, np.ndarray]


def planted(n: int, size: int, degree: int, mixing: float, seed: int = 0) -> Labelled:
    """Communities of log-normal sizes, and nodes of Pareto degrees. A share `mixing` of edges is random."""
    rng = np.random.default_rng(seed)
    ends = (size * rng.lognormal(0, 0.6, n)).clip(5).cumsum()
    classes = rng.permutation(np.searchsorted(ends, np.arange(n)))
    pull, everyone = (1 + rng.pareto(2, n)).clip(max=30), np.zeros(n, int)
    sources, targets = pick(rng, pull, everyone, np.zeros(n * degree // 2 * 2, int)).reshape(2, -1)
    inside = rng.random(len(sources)) >= mixing
    targets[inside] = pick(rng, pull, classes, classes[sources[inside]])
    return adjacency(n, sources, targets), classes


def adjacency(n: int, sources: np.ndarray, targets: np.ndarray) -> sp.csr_array:
    """The upper triangle of a simple undirected graph."""
    ends = np.sort([sources, targets], 0)[:, sources != targets].astype(np.int32)
    return sp.csr_array((np.ones(ends.shape[1], bool), ends), shape=(n, n)).astype(np.float32)


def real(folder: Path) -> Iterator[tuple[str, Labelled]]:
    """The six labelled networks, undirected and unweighted."""
    for name in ("cora", "polblogs", "polbooks"):
        with np.load(folder / "graphs" / f"{name}.npz") as data:
            yield name, (adjacency(len(data["y"]), *data["edges"].T), data["y"])
    mail, people = (
        np.loadtxt(folder / "graphs" / f"email-Eu-core{part}.txt", int) for part in ("", "-department-labels")
    )
    yield "email", (adjacency(len(people), *mail.T), people[:, 1])
    football = nx.read_graphml(folder / "graphs" / "football.graphml")
    for name, graph, truth in (("football", football, "value"), ("karate", nx.karate_club_graph(), "club")):
        classes = np.unique(list(nx.get_node_attributes(graph, truth).values()), return_inverse=True)[1]
        yield name, (adjacency(len(graph), *nx.to_scipy_sparse_array(graph).nonzero()), classes)


def as_igraph(matrix: sp.csr_array) -> igraph.Graph:
    graph = igraph.Graph(matrix.shape[0])
    graph.add_edges(np.column_stack(matrix.nonzero()))
    return graph


def cluster(matrix: sp.csr_array, method: str = "auto", **options: Any) -> graphclust.Result:
    return graphclust.cluster(matrix, method, kind="graph", directed=False, **options)


def calibration_error(result: graphclust.Result, classes: np.ndarray) -> float:
    """The mean gap in percent between confidence and what it estimates, over ten bins of confidence."""
    gaps = result.confidence - true_confidence(result.labels, classes)
    return 100 * np.abs(np.bincount((result.confidence * 9.999).astype(int), gaps)).sum() / len(gaps)


def scores(matrix: sp.csr_array, classes: np.ndarray, seeds: int) -> list[float]:
    graph, results = as_igraph(matrix), [cluster(matrix, seed=seed) for seed in range(seeds)]
    random.seed(0)

    def leiden(resolution: float) -> float:
        runs = (graph.community_leiden("modularity", resolution=resolution) for _ in range(seeds))
        return float(np.mean([quality(classes, run.membership) for run in runs]))

    ours = [
        (
            quality(classes, each.labels),
            max(quality(classes, level) for level in each.levels),
            calibration_error(each, classes),
        )
        for each in results
    ]
    return [*np.mean(ours, 0), leiden(1), max(map(leiden, np.geomspace(0.03, 100, 15)))]


def show_quality(folder: Path | None) -> None:
    show("Network", "`auto`", "Its best level", "Calibration error", "Leiden", "Leiden tuned on the truth")
    show("---", *["--:"] * 5)
    rows = {name: scores(*network, 5) for name, network in (real(folder) if folder else ())}
    rows |= {"mean": np.mean(list(rows.values()), 0)} if rows else {}
    rows |= {f"planted{shape}": scores(*planted(*shape), 1) for shape in PLANTED}
    for name, row in rows.items():
        show(name, *(f"{value:.1f}" for value in row))


def show_times(classes: np.ndarray, runs: dict[str, Callable[[], Any]]) -> None:
    """Each run returns labels."""
    show("Run", "Seconds", "Processor seconds", "Q")
    show("---", *["--:"] * 3)
    for name, run in runs.items():
        wall, processor = time.perf_counter(), time.process_time()
        labels = run()
        wall, processor = time.perf_counter() - wall, time.process_time() - processor
        show(name, f"{wall:.2f}", f"{processor:.2f}", f"{quality(classes, labels):.1f}")


def show_speed(nodes: int, degree: int, with_igraph: bool) -> None:
    """graphclust's time includes reading the source. The peers' graphs are built beforehand."""
    import networkit

    cluster(planted(50_000, 100, 16, 0.35)[0])  # imports, and compiles the kernels
    matrix, classes = planted(nodes, 100, degree, 0.35)
    theirs = networkit.GraphFromCoo(tuple(ends.astype(np.uint64) for ends in matrix.nonzero()), n=nodes)
    runs = {
        "`auto`, from a sparse matrix": lambda: cluster(matrix).labels,
        "NetworKit's PLM with refinement": lambda: (
            networkit.community.PLM(theirs, True).run().getPartition().getVector()
        ),
    }
    if with_igraph:
        graph = as_igraph(matrix)
        runs["`auto`, from an igraph graph"] = lambda: graphclust.cluster(graph).labels
        runs["igraph's Leiden"] = lambda: graph.community_leiden("modularity").membership
    show_times(classes, runs)


def show_libraries(nodes: int) -> None:
    """`leiden` and `infomap` beside their libraries, all from the same sparse matrix."""
    import infomap

    def their_infomap() -> list[int]:
        solver = infomap.Infomap(two_level=True)
        solver.add_links(np.column_stack(matrix.nonzero()))
        modules = solver.run().modules()
        return [modules.get(node, -1) for node in range(nodes)]

    for method in ("leiden", "infomap"):
        cluster(planted(1000, 100, 16, 0.35)[0], method)
    matrix, classes = planted(nodes, 100, 16, 0.35)
    graph = as_igraph(matrix)
    runs = {
        "igraph's Leiden, on a ready graph": lambda: graph.community_leiden("modularity").membership,
        "`leiden`": lambda: cluster(matrix, "leiden").labels,
        "`leiden`, `reweight=false`, `iterations=2`": lambda: (
            cluster(matrix, "leiden", reweight=False, iterations=2).labels
        ),
        "The infomap package": their_infomap,
        "`infomap`": lambda: cluster(matrix, "infomap").labels,
        "`infomap`, `reweight=false`": lambda: cluster(matrix, "infomap", reweight=False).labels,
    }
    show_times(classes, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["quality", "speed", "libraries"])
    parser.add_argument("--data", type=Path, help="the folder of labelled sets")
    parser.add_argument("--nodes", type=int)
    parser.add_argument("--degree", type=int, default=16)
    parser.add_argument(
        "--no-igraph", action="store_true", help="leave out the runs that need an igraph graph"
    )
    options = parser.parse_args()
    if options.what == "quality":
        show_quality(options.data)
    elif options.what == "speed":
        show_speed(options.nodes or 1_000_000, options.degree, not options.no_igraph)
    else:
        show_libraries(options.nodes or 100_000)


if __name__ == "__main__":
    main()
