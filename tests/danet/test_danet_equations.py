"""Each equation of DA-Net against a plain dense version, and DGL against torch."""

import sys
from importlib.util import find_spec

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import graphclust
from graphclust.danet import Settings
from graphclust.danet.edges import STEPS, Neighborhoods
from graphclust.danet.linking import best_threshold, components, cosine_graph, sweep
from graphclust.danet.network import Network
from graphclust.danet.ops import Backend, DGLEdges, Edges
from graphclust.danet.structure import Reach, Structure, bound, density, nearest_denser
from graphclust.neighbors import Search

needs_dgl = pytest.mark.skipif(find_spec("dgl") is None, reason="DGL has no wheel for this Python")
BACKENDS = ["torch", pytest.param("dgl", marks=needs_dgl)]
K, REACH = 6, Reach(clique_size=5, clique_bound=0.55, chain_bound=0.4)


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def scatter(n, d, seed):
    """Unit vectors in loose groups, with a few outliers."""
    rng = np.random.default_rng(seed)
    noise = rng.uniform(0.3, 1.3, (n, 1)) * rng.standard_normal((n, d))
    return unit(rng.standard_normal((4, d))[rng.integers(4, size=n)] + noise).astype(np.float32)


def nearest(x, i, k):
    return [j for j in np.argsort(-(x @ x[i])) if j != i][:k]


def plain_density(x, k):
    return np.array([sum(x[i] @ x[j] for j in nearest(x, i, k)) for i in range(len(x))])


def plain_chain(x, rho, i, lowest):
    chain = [i]
    while denser := [j for j in range(len(x)) if rho[j] > rho[chain[-1]]]:
        step = max(denser, key=lambda j: x[j] @ x[chain[-1]])
        if x[step] @ x[chain[-1]] < lowest:
            break
        chain.append(step)
    return chain


def plain_clique(x, i, reach):
    return [i, *(j for j in nearest(x, i, reach.clique_size) if x[i] @ x[j] > reach.clique_bound)]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def matrix(weights, name):
    return np.eye(len(weights[f"{name}.u"])) + weights[f"{name}.u"] @ weights[f"{name}.v"]


def plain_phi(x, i, weights, layers):
    """Eq. 5."""
    if not layers:
        return x[i]
    members = x[plain_clique(x, i, REACH)]
    a = np.maximum(members @ members.T, 0)
    f, alpha = np.hstack([members, -members]), sigmoid(weights["clique.alpha_logit"])
    for layer in range(layers):
        context = np.linalg.inv(np.diag(a.sum(1))) @ a @ f @ matrix(weights, f"clique.w.{layer}")
        f = np.maximum(alpha * f + (1 - alpha) * context, 0)
    return unit(np.subtract(*np.split(f[0], 2)))


def plain_psi(phi, weights, settings):
    """The LSTM, then eqs. 6 and 7, on one chain's features."""
    if not settings.lstm_layers:
        return phi[0]
    sequence = list(phi)
    for layer in range(settings.lstm_layers):
        w = {p: weights[f"chain.lstm.{p}_l{layer}"] for p in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")}
        h = c = np.zeros(settings.hidden)
        for t, seen in enumerate(sequence):
            i, f, g, o = np.split(w["weight_ih"] @ seen + w["weight_hh"] @ h + w["bias_ih"] + w["bias_hh"], 4)
            c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
            sequence[t] = h = sigmoid(o) * np.tanh(c)
    keys = phi @ weights["chain.key.0.weight"].T @ weights["chain.key.1.weight"].T
    scores = keys @ sequence[-1] / np.sqrt(settings.hidden)
    if settings.attention_bias:
        scores -= np.exp(weights["chain.log_sharpness"]) * (1 - phi @ phi[0])
        scores -= weights["chain.step_cost"] * np.arange(len(phi))
    return unit(np.exp(scores) / np.exp(scores).sum() @ (phi @ matrix(weights, "chain.value")))


def scrambled(dim, settings, backend):
    """A network far from its initial weights, in which every term matters."""
    network, rng = Network(dim, settings, Backend.of("cpu", backend)), np.random.default_rng(1)
    shapes = {name: array.shape for name, array in network.weights().items()}
    network.set_weights({name: rng.normal(0, 0.5, shape).astype("f4") for name, shape in shapes.items()})
    return network


@pytest.fixture(scope="module")
def structure():
    x = scatter(60, 20, seed=0)
    built = Structure.of(x, cosine_graph(x, K, Search()), REACH, K)
    assert {1, 6} < set(built.clique_sizes)
    assert {1, 2, 4} <= set((built.chains(np.arange(60), 99) >= 0).sum(1))
    return built


@given(st.integers(1, 40), st.integers(1, 8), st.floats(-0.5, 0.9), st.integers(0, 999))
def test_density_chains_and_cliques_follow_the_equations(n, k, lowest, seed):
    x, reach = scatter(n, 6, seed), Reach(k, lowest, lowest)
    graph = cosine_graph(x, k, Search())
    built, rho = Structure.of(x, graph, reach, k), density(graph, k)
    np.testing.assert_allclose(rho, plain_density(x, k), atol=1e-5)
    for i, (chain, clique) in enumerate(
        zip(built.chains(np.arange(n), n), built.cliques(np.arange(n)), strict=True)
    ):
        assert list(chain[chain >= 0]) == plain_chain(x, rho, i, lowest)
        assert list(clique[clique >= 0]) == plain_clique(x, i, reach)


def test_a_chain_reaches_denser_items_outside_the_neighbour_list():
    x = scatter(2500, 8, seed=2)
    graph = cosine_graph(x, 2, Search())
    rho = density(graph, 2)
    scores = np.where(rho > rho[:, None], x @ x.T, -1)
    expected = np.where(scores.max(1) >= 0.8, scores.argmax(1), -1)
    unlisted = (expected >= 0) & (graph.table(graph.indices, 2, -1) != expected[:, None]).all(1)
    assert unlisted.sum() > 256
    np.testing.assert_array_equal(nearest_denser(x, graph, rho, 0.8), expected)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"gcn_layers": 0},
        {"lstm_layers": 0},
        {"gcn_layers": 0, "lstm_layers": 0},
        {"gcn_layers": 1, "lstm_layers": 1, "chain_length": 2},
        {"gcn_layers": 4, "lstm_layers": 4, "rank": None, "attention_bias": False},
    ],
    ids=str,
)
def test_the_network_follows_the_equations(structure, backend, changes):
    settings = Settings(**{"rank": 3, "hidden": 5} | changes)
    x, network = structure.features, scrambled(20, settings, backend)
    weights, rho = network.weights(), plain_density(x, K)
    phi = np.array([plain_phi(x, i, weights, settings.gcn_layers) for i in range(len(x))])
    chains = [plain_chain(x, rho, i, REACH.chain_bound)[: settings.chain_length] for i in range(len(x))]
    expected = np.array([plain_psi(phi[chain], weights, settings) for chain in chains])
    np.testing.assert_allclose(network.refine(structure), expected, atol=2e-5)
    batch = np.array([41, 3, 17, 59])
    np.testing.assert_allclose(
        network(torch.tensor(x), structure, batch).detach(), expected[batch], atol=2e-5
    )


@needs_dgl
def test_dgl_and_torch_agree_in_outputs_and_gradients(structure):
    found = {}
    for backend in ("dgl", "torch"):
        network = scrambled(20, Settings(gcn_layers=3, rank=3, hidden=5), backend)
        out = network(torch.tensor(structure.features), structure, np.arange(60))
        (out * torch.tensor(scatter(60, 20, seed=5))).sum().backward()
        found[backend] = {"out": out.detach()} | {name: p.grad for name, p in network.named_parameters()}
    assert all(gradient.abs().max() > 1e-4 for gradient in found["torch"].values())
    torch.testing.assert_close(found["dgl"], found["torch"], atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_graph_operations_have_true_gradients(backend):
    edges = Backend.of("cpu", backend).edges(torch.tensor([0, 2, 1, 1, 2, 3]), torch.tensor([2, 1, 3]), 4)
    random = torch.Generator().manual_seed(0)
    given = [torch.randn(n, 35, dtype=torch.float64, generator=random, requires_grad=True) for n in (4, 3)]
    assert torch.autograd.gradcheck(lambda u, v: edges.sum(edges.softmax(edges.dot(u, v) / 6), u), given)


def test_dgl_is_the_default_wherever_it_installs():
    installs = sys.version_info < (3, 12) and sys.platform != "win32"
    assert Backend.of("cpu").edges is (DGLEdges if installs else Edges)


def test_without_dgl_torch_takes_over(monkeypatch):
    monkeypatch.setattr("graphclust.danet.ops.find_spec", lambda name: None)
    assert Backend.of("cpu").edges is Edges
    with pytest.raises(graphclust.InputError, match="needs the dgl package"):
        Backend.of("cpu", "dgl")


def test_the_untrained_network_keeps_negative_coordinates():
    x = scatter(30, 9, seed=3)
    alone = Structure.of(x, cosine_graph(x, K, Search()), Reach(5, 1, 1), K)
    np.testing.assert_allclose(Network(9, Settings(), Backend.of("cpu")).refine(alone), x, atol=1e-6)


def test_blocks_do_not_change_the_result(structure, monkeypatch):
    network = scrambled(20, Settings(), "auto")
    whole = network.refine(structure)
    monkeypatch.setattr(Backend, "block_size", lambda self, floats: 7)
    np.testing.assert_allclose(network.refine(structure), whole, atol=1e-5)


def test_every_threshold_of_the_sweep_gives_the_clusters_of_algorithm_1():
    x = scatter(50, 6, seed=4)
    graph, counts = cosine_graph(x, 3, Search()), set()
    for threshold, labels in sweep(graph, 40):
        plain = nx.empty_graph(len(x))
        plain.add_edges_from((i, j) for i in plain for j in nearest(x, i, 3) if x[i] @ x[j] > threshold)
        expected = {frozenset(part) for part in nx.connected_components(plain)}
        for found in (labels, components(graph.where(graph.weights > threshold))):
            assert {frozenset(np.flatnonzero(found == label)) for label in found} == expected
        counts.add(len(expected))
    assert len(counts) > 10


def test_the_threshold_leaves_room_on_both_sides(people):
    x, truth = people([6] * 10, noise=0.2)
    threshold, score = best_threshold(cosine_graph(x, 32, Search()), truth)
    cosines, same = unit(x) @ unit(x).T, truth == truth[:, None]
    assert score == pytest.approx(100, abs=0.01)
    assert cosines[~same].max() + 0.1 < threshold < cosines[same].min() - 0.05


@pytest.mark.parametrize(
    ("same", "expected"), [([1, 1, 0, 0], 0.7), ([1, 0, 1, 0], 0.55), ([0, 0, 0, 0], 0.95), ([1] * 4, 0.49)]
)
def test_a_bound_falls_where_pairs_stop_being_true(same, expected):
    assert bound(np.array([0.9, 0.8, 0.6, 0.5]), np.array(same), 0.3) == pytest.approx(expected)


@given(st.integers(2, 45), st.integers(1, 3), st.integers(0, 999))
def test_edge_features_and_averaging_are_their_plain_versions(n, stride, seed):
    x, h = scatter(n, 6, seed), scatter(n, 6, seed + 1)
    around = Neighborhoods.of(x, cosine_graph(x, 32, Search()), h, 5, stride, Search())
    graph, found = around.graph, around.features(0, n)
    listed = [nearest(h, i, 5 * stride)[::stride] for i in range(n)]
    for edge, (i, j) in list(enumerate(zip(graph.sources(), graph.indices, strict=True)))[::7]:
        expected = {
            "shared_input_8": len({i, *nearest(x, i, 8)} & {j, *nearest(x, j, 8)}) / 8,
            "shared_refined_16": len({i, *listed[i]} & {j, *listed[j]}) / 16,
            "input_to_refined": np.log(1.001 - x[i] @ h[j]),
            "rank": np.log1p(listed[i].index(j)),
            "target_input_distance_0": np.log(1.001 - x[j] @ x[nearest(x, j, 1)[0]]),
        }
        assert {name: found[name][edge] for name in expected} == pytest.approx(expected, abs=1e-3)
    np.testing.assert_array_equal(np.vstack([around.table(0, 1), around.table(1, n)]), around.table(0, n))

    mixing, weights = np.eye(n), np.random.default_rng(seed).random(graph.n_edges, np.float32)
    mixing[graph.sources(), graph.indices] = weights
    for _ in range(STEPS):
        h = unit(mixing @ h)
    np.testing.assert_allclose(around.averaged(weights), h, atol=1e-4)
