"""DA-Net as a user meets it: training, model files, the clusterer and the commands."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import graphclust
from graphclust import InputError
from graphclust.danet import DANet, Model
from graphclust.danet.edges import EdgeNetwork
from graphclust.danet.linking import best_threshold, cosine_graph
from graphclust.danet.structure import Structure
from graphclust.danet.training import Trainer
from graphclust.metrics import quality
from graphclust.neighbors import Search
from graphclust.testing import check_clusterer
from graphclust_plugins.danet import DANetClusterer

QUICK = {"epochs": 3, "clique_size": 8}
QUICK_OPTIONS = "--epochs", 3, "--clique-size", 8


def shots(seed, people=24, noise=0.6, turn=0):
    """12 shots of each person. `turn` moves all faces along one axis, which only training can remove."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(people), 12)
    vectors = rng.standard_normal((people, 32))[truth] + noise * rng.standard_normal((len(truth), 32))
    vectors[:, 0] += turn * rng.choice([-1, 1], len(truth))
    return vectors.astype(np.float32), truth


def best_q(vectors, truth):
    return best_threshold(cosine_graph(vectors, 32, Search()), truth)[1]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("danet") / "model.safetensors"
    DANet(**QUICK).fit(*shots(0)).save(path)
    return path


@pytest.fixture
def labelled(tmp_path):
    x, y = shots(0)
    np.savez(tmp_path / "train.npz", x=x, y=y)
    return tmp_path / "train.npz"


def test_the_untrained_network_beats_the_original_vectors():
    net = DANet(epochs=0).fit(*shots(0, noise=0.9))
    x, truth = shots(1, noise=0.9)
    assert not net.model.weights
    assert best_q(net.transform(x), truth) > best_q(x, truth) + 10


def test_training_learns_to_ignore_pose():
    net = DANet(clique_size=5).fit(*shots(0, people=48, turn=4))
    x, truth = shots(1, people=48, turn=4)
    untrained = DANet.load(replace(net.model, weights={})).transform(x)
    assert best_q(net.transform(x), truth) > best_q(untrained, truth) + 10


def test_the_stored_threshold_suits_unseen_people(model):
    x, truth = shots(1)
    result = graphclust.cluster(x, method="danet", model=model)
    assert result.state["threshold"] == Model.load(model).threshold
    assert quality(truth, result.labels) > best_q(DANet.load(model).transform(x), truth) - 3


def test_the_clusterer_links_the_vectors_that_transform_gives(model):
    x, _ = shots(1)
    refined = DANet.load(model).transform(x)
    linked = graphclust.cluster(x, method="danet", model=model, threshold=0.93).linked
    cosines = (refined[linked.sources()] * refined[linked.indices]).sum(1)
    np.testing.assert_allclose(linked.weights, cosines, atol=1e-5)
    assert linked.n_edges == (refined @ refined.T > 0.93).sum() - len(x) > 0


def test_transform_ignores_row_order_and_keeps_copies_and_zeros(model):
    x, _ = shots(1)
    x = np.vstack([x, x[:1], np.zeros((1, 32), np.float32)])
    net, order = DANet.load(model), np.random.default_rng(0).permutation(len(x))
    refined = net.transform(x)
    np.testing.assert_array_equal(net.transform(x[order]), refined[order])
    np.testing.assert_array_equal(refined[-2], refined[0])
    np.testing.assert_allclose(np.linalg.norm(refined, axis=1), [1] * (len(x) - 1) + [0], atol=1e-5)


def test_a_model_centres_by_its_own_mean_so_one_person_stays_whole(people, tmp_path):
    x, truth = people([15] * 20 + [40])
    x += 2
    DANet(epochs=1).fit(x[truth < 20], truth[truth < 20]).save(tmp_path / "m.safetensors")
    assert (
        graphclust.cluster(x[truth == 20], method="danet", model=tmp_path / "m.safetensors").n_clusters == 1
    )


def test_a_seed_repeats_the_file_and_another_seed_does_not(model, tmp_path):
    for seed in (0, 1):
        DANet(seed=seed, **QUICK).fit(*shots(0)).save(tmp_path / "again.safetensors")
        assert ((tmp_path / "again.safetensors").read_bytes() == model.read_bytes()) == (seed == 0)


def test_training_stops_early_and_keeps_the_best_epoch(monkeypatch):
    losses, seen = iter([5, 4, 2, 3, 2.5, 1]), []

    def loss(self):
        seen.append(self.network.weights()["clique.alpha_logit"])
        return next(losses)

    monkeypatch.setattr(Trainer, "_validation_loss", loss)
    found = DANet(clique_size=8, patience=2).fit(*shots(0)).model
    assert found.history == [5, 4, 2, 3, 2.5]
    assert found.weights["clique.alpha_logit"] == seen[2] != seen[4]


def test_validation_identities_are_never_trained_on(monkeypatch):
    runs = []
    monkeypatch.setattr(Trainer, "run", lambda self: runs.append(self) or [])
    DANet(**QUICK).fit(*shots(0))
    identity = {
        row.tobytes(): who for row, who in zip(runs[0].data.features, runs[0].data.truth, strict=True)
    }
    trained, held = (
        {identity[r.tobytes()] for r in s.features} for s in (runs[0].training, runs[0].validation)
    )
    assert (len(trained), len(held), trained & held) == (18, 6, set())


def test_an_interrupted_command_resumes_to_the_same_file(run, labelled, model, monkeypatch, tmp_path):
    command = "train", labelled, "--truth", labelled, "-o", "m.safetensors", *QUICK_OPTIONS
    epoch, begun = Trainer._epoch, []

    def interrupted_once(self, number):
        begun.append(number)
        if begun == [1, 2]:
            raise KeyboardInterrupt
        epoch(self, number)

    monkeypatch.setattr(Trainer, "_epoch", interrupted_once)
    run(*command, code=130)
    assert not (tmp_path / "m.safetensors").exists()
    assert "other data, settings or seed" in run(*command, "--seed", 5, code=2).stderr
    assert "held-out identities" in run(*command).stderr
    assert begun == [1, 2, 2, 3]
    assert (tmp_path / "m.safetensors").read_bytes() == model.read_bytes()
    assert not (tmp_path / "m.safetensors.checkpoint").exists()


def test_embed_and_cluster_commands(run, model, tmp_path):
    x, _ = shots(1)
    np.save(tmp_path / "x.npy", x)
    run("embed", "x.npy", "--model", model, "-o", "refined.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "refined.npy"), DANet.load(model).transform(x))
    run("cluster", "x.npy", "-m", "danet", "--set", f"model={model}", "-o", "labels.csv")
    expected = graphclust.cluster(x, method="danet", model=model).labels
    np.testing.assert_array_equal(pl.read_csv(tmp_path / "labels.csv")["cluster"], expected)
    assert "also an input" in run("embed", "x.npy", "-o", "x.npy", code=2).stderr
    assert (
        "its own neighbors" in run("embed", "x.npy", "--model", model, "-k", 5, "-o", "r.npy", code=2).stderr
    )


def test_without_labels_embed_and_cluster_still_work(run, people, tmp_path):
    x, truth = people([1, 2, 5, 12, 20, 20, 40, 60], noise=0.6)
    np.save(tmp_path / "x.npy", x)
    run("embed", "x.npy", "-o", "refined.npy")
    refined, same = np.load(tmp_path / "refined.npy"), truth == truth[:, None]
    assert (refined @ refined.T)[same].mean() > 0.9 > 0.2 > (refined @ refined.T)[~same].mean()
    assert quality(truth, graphclust.cluster(x, method="danet").labels) > 97


def test_euclidean_points_on_one_ray_stay_apart():
    truth = np.repeat(np.arange(8), 25)
    x = (10 + 10 * truth)[:, None] + np.random.default_rng(0).normal(0, 0.5, (200, 2))
    net = DANet(metric="euclidean", **QUICK).fit(x, truth)
    graph = graphclust.knn_graph(x[::-1] + 0.1, metric="euclidean")
    assert quality(truth[::-1], net.cluster(graph, net.model).labels) > 99


@pytest.mark.parametrize("backend", ["auto", "torch"])
@pytest.mark.parametrize(("gcn", "lstm"), [(0, 2), (2, 0), (0, 0), (3, 1)])
def test_each_sub_network_can_be_turned_off(gcn, lstm, backend):
    net = DANet(gcn_layers=gcn, lstm_layers=lstm, backend=backend, epochs=1, clique_size=8).fit(*shots(0))
    parts = {name.split(".")[0] for name in net.model.weights}
    assert ("clique" in parts, "chain" in parts) == (gcn > 0, lstm > 0)


def test_the_paper_preset_runs_table_1_from_bin_and_meta_files(run, people, tmp_path):
    for name, seed in (("train", 0), ("test", 1)):
        x, truth = people([8] * 12, d=32, noise=0.6, seed=seed)
        x.tofile(tmp_path / f"{name}.bin")
        np.savetxt(tmp_path / f"{name}.meta", truth, "%d")
    options = "--dim", "32", "--epochs", "1"
    run("train", "train.bin", "--truth", "train.meta", "--preset", "paper", "-o", "m.safetensors", *options)
    found = Model.load(tmp_path / "m.safetensors")
    assert (found.settings.neighbors, found.reach.clique_bound, found.inputs.space.mean) == (256, 0.6, None)
    assert graphclust.cluster(x, method="danet", model=tmp_path / "m.safetensors").settings["k"] == 256

    line = [sys.executable, "-m", "benchmarks.danet", "paper", *options]
    for name in ("train", "test"):
        line += [f"--{name}", tmp_path / f"{name}.bin", tmp_path / f"{name}.meta"]
    table = subprocess.run(line, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    rows = [row.split("|") for row in table.stdout.splitlines()[2:]]
    assert [row[1].strip() for row in rows] == ["original", "local only", "long-range only", "both"]
    assert float(rows[-1][4]) > 90


def test_items_without_a_label_are_left_out(model, tmp_path):
    (x, y), extra = shots(0), shots(2)[0]
    DANet(**QUICK).fit(np.vstack([extra, x]), np.r_[np.full(len(extra), -1), y]).save(
        tmp_path / "m.safetensors"
    )
    assert (tmp_path / "m.safetensors").read_bytes() == model.read_bytes()


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (np.arange(287) // 12, "287 labels for 288 items"),
        (np.zeros(288, int), "at least 4 identities"),
        (np.arange(288), "at least 4 identities"),
        (np.full(288, -1), "no label"),
    ],
)
def test_labels_that_do_not_fit_are_refused(run, labelled, tmp_path, truth, message):
    np.save(tmp_path / "truth.npy", truth)
    assert message in run("train", labelled, "--truth", "truth.npy", "-o", "m.safetensors", code=2).stderr
    assert not list(tmp_path.glob("m.*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gcn_layers": -1}, "gcn_layers must be a whole number"),
        ({"clique_bound": 1.5}, "clique_bound must be a number between"),
        ({"learning_rate": float("nan")}, "learning_rate must be"),
        ({"depth": 2}, "must be one of neighbors"),
        ({"preset": "fast"}, "default, paper"),
        ({"backend": "jax"}, "auto, dgl, torch"),
        ({"preset": "paper", "metric": "euclidean"}, "under the metric cosine"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        DANet(**options).fit(*shots(0))


def test_a_model_of_another_dimension_is_refused(model, people):
    x, _ = people([5, 5], d=16)
    for use in (DANet.load(model).transform, lambda x: graphclust.cluster(x, method="danet", model=model)):
        with pytest.raises(InputError, match="32 dimensions; these have 16"):
            use(x)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-5] + bytes([data[-5] ^ 1]) + data[-4:],
        lambda data: data.replace(b'clique_size\\": 8', b'clique_size\\": 9'),
    ],
    ids=["empty", "cut off", "one bit of a weight", "one setting"],
)
def test_a_damaged_model_is_refused(run, model, labelled, tmp_path, damage):
    (tmp_path / "bad.safetensors").write_bytes(damage(model.read_bytes()))
    assert "damaged" in run("embed", labelled, "--model", "bad.safetensors", "-o", "r.npy", code=2).stderr
    assert (
        "damaged" in run("cluster", labelled, "-m", "danet", "--set", "model=bad.safetensors", code=2).stderr
    )
    assert not (tmp_path / "r.npy").exists()


def test_a_missing_foreign_or_newer_model_is_refused(model, tmp_path):
    path = tmp_path / "other.safetensors"
    with pytest.raises(InputError, match="no such"):
        DANet.load(path)
    save_file({"w": np.ones(3)}, path)
    with pytest.raises(InputError, match="not a DA-Net model"):
        DANet.load(path)
    with safe_open(model, "numpy") as file:
        header = json.loads(file.metadata()["graphclust.danet"])
    save_file({"w": np.ones(3)}, path, {"graphclust.danet": json.dumps(header | {"format": 3})})
    with pytest.raises(InputError, match="format 3"):
        DANet.load(path)


def test_a_database_notices_that_its_model_was_overwritten(run, model, labelled, tmp_path, monkeypatch):
    shutil.copy(model, tmp_path / "m.safetensors")
    run("cluster", labelled, "-m", "danet", "--set", "model=m.safetensors", "--db", "faces.gcdb")
    x, _ = shots(0)
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    with graphclust.Database(tmp_path / "faces.gcdb") as db:
        db.add(x[:2] + 0.01)
        replace(Model.load(model), threshold=0.5).save(tmp_path / "m.safetensors")
        with pytest.raises(graphclust.GraphclustError, match="has changed"):
            db.add(x[2:4] + 0.01)
        stored = db.result()
    assert len(stored.labels) == len(x) + 2
    with pytest.raises(InputError, match="has changed"):
        DANetClusterer(str(tmp_path / "m.safetensors")).cluster(stored.node_graph, stored.state)


@pytest.mark.parametrize("n", [1, 2, 3, 10])
def test_tiny_inputs_keep_strangers_apart_and_join_near_copies(model, n):
    x = shots(3)[0][::12][:n]
    for options in ({}, {"model": model}):
        assert graphclust.cluster(x, method="danet", **options).n_clusters == n
        labels = graphclust.cluster(np.vstack([x, x + 0.01]), method="danet", **options).labels
        assert quality(np.tile(np.arange(n), 2), labels) == 100


def test_input_without_vectors_is_refused(model):
    distances = np.abs(np.arange(9.0) - np.arange(9.0)[:, None])
    for options in ({}, {"model": model}):
        with pytest.raises(InputError, match="DA-Net refines vectors"):
            graphclust.cluster(distances, method="danet", kind="distance", **options)


def test_the_plugin_keeps_the_contract_with_a_model(people, tmp_path):
    DANet(epochs=0).fit(*people([9] * 8, d=16)).save(tmp_path / "m.safetensors")
    check_clusterer("danet", model=tmp_path / "m.safetensors")


def test_refined_vectors_gain_on_real_unseen_faces(shared_data):
    with np.load(shared_data / "cfp.npz") as data:
        x, truth = data["x"].astype(np.float32), data["y"]
    first = np.unique(truth, return_inverse=True)[1] % 2 == 0
    refined = DANet(epochs=2).fit(x[first], truth[first]).transform(x[~first])
    assert best_q(refined, truth[~first]) > best_q(x[~first], truth[~first]) + 10


def test_strict_chains_stop_at_their_own_peak(people):
    x, truth = people([50] * 12, d=16, noise=0.7)
    loose, strict = (
        DANet(epochs=0, clique_size=8, strict_chains=on).fit(x, truth).model for on in (False, True)
    )
    graph, crossing = graphclust.knn_graph(x, center=True), []
    for model in (loose, strict):
        denser = Structure.of(*model.inputs.read(graph), model.reach, 32).denser
        crossing.append((truth[denser] != truth)[denser >= 0].sum())
    assert crossing[1] < crossing[0]


def test_a_model_of_format_1_gives_the_output_that_it_always_gave():
    """Version 0.1.0 wrote both files, from generated vectors."""
    path, old = (
        Path(__file__).with_name("format1.safetensors"),
        Path(__file__).with_name("format1_output.npz"),
    )
    with np.load(old) as expected:
        np.testing.assert_allclose(DANet.load(path).transform(expected["x"]), expected["refined"], atol=1e-5)
        assert (
            quality(expected["labels"], graphclust.cluster(expected["x"], "danet", model=path).labels) == 100
        )


@pytest.fixture(scope="module")
def with_edges(tmp_path_factory):
    path = tmp_path_factory.mktemp("danet") / "edges.safetensors"
    DANet(epochs=1, clique_size=6).fit(*shots(0, people=100, noise=1.0)).save(path)
    return path


def test_the_edge_network_gains_on_unseen_people(with_edges):
    model, (x, truth) = Model.load(with_edges), shots(1, people=100, noise=1.0)
    others = {name: array for name, array in model.weights.items() if not name.startswith("edges.")}
    without = best_q(DANet.load(replace(model, weights=others)).transform(x), truth)
    assert quality(truth, graphclust.cluster(x, "danet", model=with_edges).labels) > without + 2


def test_the_edge_network_ignores_row_order_and_threads(with_edges, monkeypatch):
    x, net = shots(1, people=100, noise=1.0)[0], DANet.load(with_edges)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    refined = net.transform(x)
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    np.testing.assert_array_equal(net.transform(x[::-1]), refined[::-1])


@pytest.mark.parametrize("n", [1, 2, 3, 10])
def test_the_edge_network_keeps_a_few_strangers_apart(with_edges, n):
    x = np.eye(n, 32) + 0.05
    assert graphclust.cluster(x, method="danet", model=with_edges).n_clusters == n


def test_an_edge_network_that_does_not_help_is_left_out(monkeypatch):
    monkeypatch.setattr(EdgeNetwork, "weights", lambda self, around: np.ones(around.graph.n_edges, "f4"))
    weights = DANet(epochs=1, clique_size=6).fit(*shots(0, noise=1.2)).model.weights
    assert weights and not any(name.startswith("edges.") for name in weights)


def test_edges_reach_past_identities_that_are_larger_than_the_lists(people):
    x, truth = people([60] * 16, d=16, noise=0.8)
    model = DANet(epochs=1, clique_size=6, links=8).fit(x, truth).model
    assert model.weights["edges.0.stride"] == 8
