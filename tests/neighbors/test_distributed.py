"""The search on real Dask worker processes, on the loopback interface."""

import os
import signal
import socket

import cloudpickle
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import graphclust
from graphclust import metrics
from graphclust.neighbors.ivf import cells, distributed


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **options) as running:
        yield running


@pytest.fixture(scope="module")
def library(people):
    x, y = people([40] * 150 + [1] * 300)
    x[5], x[9] = x[4], 0
    return x, y


def agreement(a, b):
    return ((a.to_scipy() != 0) * (b.to_scipy() != 0)).sum() / a.n_edges


def test_workers_read_parquet_shards_themselves(cluster, library, tmp_path, monkeypatch):
    x, y = library
    for at, part in enumerate(np.array_split(x, 5)):
        pl.DataFrame({"vector": part}).write_parquet(tmp_path / f"{at}.parquet")
    readers, begin = [], distributed._Workers.encode
    monkeypatch.setattr(
        distributed._Workers, "encode", lambda w, dtype: readers.extend(w.shards) or begin(w, dtype)
    )
    spread, alone = graphclust.cluster(tmp_path, scheduler=cluster.scheduler_address), graphclust.cluster(x)
    assert sum(len(cloudpickle.dumps(read)) for _, _, read in readers) < x.nbytes / 100
    assert abs(metrics.quality(y, spread.labels) - metrics.quality(y, alone.labels)) < 0.5
    assert agreement(spread.graph, alone.graph) > 0.95


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_data_without_clusters_gives_the_exact_graph(cluster, metric):
    x = np.random.default_rng(0).standard_normal((2000, 64), np.float32)
    graph = graphclust.knn_graph(x, metric=metric, scheduler=cluster.scheduler_address)
    assert agreement(graph, graphclust.knn_graph(x, metric=metric, engine="exact")) > 0.999


def test_workers_look_centres_up_as_one_machine_does(cluster, library, monkeypatch):
    monkeypatch.setattr(cells, "FLAT_LIMIT", 20)
    spread = graphclust.knn_graph(library[0], scheduler=cluster.scheduler_address)
    assert agreement(spread, graphclust.knn_graph(library[0], engine="partitioned")) > 0.99


def test_a_worker_killed_mid_run_changes_nothing(cluster, library, tmp_path, monkeypatch):
    np.save(tmp_path / "x.npy", library[0])
    whole = graphclust.knn_graph(tmp_path / "x.npy", scheduler=cluster.scheduler_address)
    scan, killed = distributed._Workers.scan, []

    def kill_then_scan(workers, *arguments):
        holder = next(iter(workers.client.who_has(workers.parts[:1]).values()))[0]
        killed.append(workers.client.run(os.getpid)[holder])
        os.kill(killed[0], signal.SIGKILL)
        return scan(workers, *arguments)

    monkeypatch.setattr(distributed._Workers, "scan", kill_then_scan)
    again = graphclust.knn_graph(tmp_path / "x.npy", scheduler=cluster.scheduler_address)
    with Client(cluster) as client:
        assert killed[0] not in client.run(os.getpid).values()
    assert (whole.to_scipy() != again.to_scipy()).nnz == 0


def test_local_starts_its_own_workers(run_process, library, tmp_path):
    np.save(tmp_path / "x.npy", library[0])
    run_process("cluster", "x.npy", "--scheduler", "local", "-o", "labels.csv")
    assert metrics.quality(library[1], pl.read_csv(tmp_path / "labels.csv")["cluster"].to_numpy()) > 98


def test_an_unreachable_scheduler_is_named(library, monkeypatch):
    monkeypatch.setattr(distributed, "TIMEOUT", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(graphclust.InputError, match=f"cannot reach a Dask scheduler at {address}"):
            graphclust.cluster(library[0], scheduler=address)


def test_the_hierarchy_is_that_of_one_machine(cluster, library):
    spread = graphclust.cluster(library[0], scheduler=cluster.scheduler_address)
    alone = graphclust.cluster(library[0], engine="partitioned")
    assert spread.level == alone.level and len(alone.levels) > 2
    np.testing.assert_array_equal(spread.levels, alone.levels)
