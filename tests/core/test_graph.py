"""The graph type against dense matrices."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphclust import Graph


@st.composite
def dense(draw):
    rng, n = np.random.default_rng(draw(st.integers(0, 999))), draw(st.sampled_from([1, 2, 7, 30, 200]))
    matrix = rng.uniform(-0.5, 1, (n, n)).astype(np.float32) * (rng.random((n, n)) < draw(st.floats(0, 1)))
    np.fill_diagonal(matrix, 0)
    return matrix


def graph_of(matrix, **options):
    sources, targets = np.nonzero(matrix)
    order = np.random.default_rng(0).permutation(len(sources))
    return Graph.from_edges(
        len(matrix), sources[order], targets[order], matrix[sources, targets][order], **options
    )


@given(dense())
def test_lists_hold_every_arc_strongest_first(matrix):
    graph = graph_of(matrix)
    np.testing.assert_array_equal(graph.to_scipy().toarray(), matrix)
    best = np.sort(np.where(matrix != 0, matrix, -9), axis=1)[:, ::-1]
    k = min(3, len(matrix))
    np.testing.assert_array_equal(graph.table(graph.weights, k, -9), best[:, :k])
    assert graph.top(k).n_edges == (best[:, :k] > -9).sum()


@given(dense())
def test_mutual_keeps_arcs_that_both_ends_list(matrix):
    np.testing.assert_array_equal(graph_of(matrix).mutual().to_scipy().toarray(), matrix * (matrix.T != 0))


@given(dense())
def test_subgraph(matrix):
    nodes = np.random.default_rng(1).permutation(len(matrix))[: len(matrix) // 2 + 1]
    np.testing.assert_array_equal(
        graph_of(matrix).subgraph(nodes).to_scipy().toarray(), matrix[nodes][:, nodes]
    )


@given(dense(), st.booleans())
def test_views_are_undirected_and_positive(matrix, directed):
    graph = graph_of(matrix, directed=directed)
    listed = (matrix != 0) * 1 + (matrix.T != 0)
    expected = np.maximum((matrix + matrix.T) / (1 if directed else np.maximum(listed, 1)), 0)
    np.testing.assert_allclose(nx.to_numpy_array(graph.to_networkx()), expected, atol=1e-6)
    np.testing.assert_allclose(graph.to_igraph().get_adjacency(attribute="weight").data, expected, atol=1e-6)
    np.testing.assert_allclose(nx.to_numpy_array(graph.to_networkx(directed=True, negative=True)), matrix)


@pytest.mark.parametrize("directed", [False, True])
def test_a_network_is_the_sum_of_its_edges(directed):
    rng = np.random.default_rng(0)
    sources, targets = rng.zipf(1.5, 3000) % 150, rng.integers(150, size=3000)
    weights = rng.integers(-4, 9, 3000) / 4
    dense = np.zeros((160, 160))
    np.add.at(dense, (sources, targets), weights)
    dense = (dense if directed else dense + dense.T) * (1 - np.eye(160))
    expected = Graph.from_edges(160, *dense.nonzero(), dense[dense.nonzero()])
    found = Graph.network(160, sources, targets, weights, directed)
    for name in ("indptr", "indices", "weights"):
        assert np.array_equal(getattr(found, name), getattr(expected, name))
