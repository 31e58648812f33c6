import random

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

from graphclust import kernels


@pytest.fixture(autouse=True)
def seeded_igraph():
    random.seed(0)


def arrays(matrix):
    matrix = sp.csr_array(matrix)
    return matrix.indptr, matrix.indices, matrix.data


def dense(indptr, indices, weights):
    return sp.csr_array((weights, indices, indptr), shape=(len(indptr) - 1,) * 2).toarray()


def weighted(seed, n=300):
    graph = nx.gaussian_random_partition_graph(n, 25, 5, 0.25, 0.02, seed=seed)
    upper = sp.triu(nx.to_scipy_sparse_array(graph)).astype(np.float32)
    upper.data = np.random.default_rng(seed).uniform(0.5, 2, upper.nnz).astype(np.float32)
    return (upper + upper.T).tocsr()


@pytest.mark.parametrize("seed", range(3))
def test_sums_between_clusters_are_matrix_products(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.random((40, 40)) * (rng.random((40, 40)) < 0.1)
    labels = rng.permutation(40) % 7
    member = np.eye(7)[labels]
    sums = member.T @ matrix @ member
    assert np.allclose(dense(*kernels.aggregate(*arrays(matrix), labels)), sums)
    assert np.allclose(dense(*kernels.symmetrize(*arrays(matrix))), matrix + matrix.T)
    assert np.allclose(kernels.volumes(*arrays(matrix), labels), [sums.diagonal(), sums.sum(1), sums.sum(0)])
    a, b, between = kernels.edges_between(labels, *matrix.nonzero(), matrix[matrix.nonzero()])
    upper = np.triu(sums + sums.T, 1)
    assert np.array_equal([a, b], upper.nonzero()) and np.allclose(between, upper[a, b])
    view = igraph.Graph.Weighted_Adjacency(matrix)
    assert kernels.modularity(*arrays(matrix), labels) == pytest.approx(view.modularity(labels, "weight"))


@pytest.mark.parametrize("resolution", [0.3, 1, 4])
def test_leiden_reaches_the_modularity_that_igraph_does(resolution):
    ours, theirs = [], []
    for seed in range(6):
        matrix = weighted(seed)
        view = igraph.Graph.Weighted_Adjacency(matrix.toarray(), "undirected")
        labels = kernels.leiden(*arrays(matrix), resolution, seed=seed, iterations=2)
        assert all(view.subgraph(np.flatnonzero(labels == c)).is_connected() for c in range(labels.max() + 1))
        peer = view.community_leiden("modularity", "weight", resolution).membership
        ours.append(view.modularity(labels, "weight", resolution))
        theirs.append(view.modularity(peer, "weight", resolution))
    assert np.mean(ours) > np.mean(theirs) - 0.004


def test_leiden_with_sizes_optimises_the_constant_potts_model():
    matrix = weighted(0)
    view = igraph.Graph.Weighted_Adjacency(matrix.toarray(), "undirected")

    def potts(labels):
        same = np.equal.outer(labels, labels)
        return ((matrix.toarray() - 0.1) * same).sum()

    ours = [kernels.leiden(*arrays(matrix), 0.1, sizes=np.ones(300), seed=s, iterations=2) for s in range(20)]
    theirs = [view.community_leiden("CPM", "weight", 0.1).membership for _ in range(20)]
    assert sum(map(potts, ours)) > 0.985 * sum(map(potts, theirs))


@pytest.mark.parametrize("refine", [True, False])
def test_leiden_repeats_itself_and_never_worsens_its_start(refine):
    graph = arrays(weighted(1))
    good = kernels.leiden(*graph, iterations=4)
    kept = good.copy()
    again = kernels.leiden(*graph, start=good, seed=5, refine=refine)
    assert np.array_equal(good, kept) and np.array_equal(good, kernels.leiden(*graph, iterations=4))
    assert kernels.modularity(*graph, again) >= kernels.modularity(*graph, good) - 1e-9
    with pytest.raises(ValueError, match="start from 0 to 299"):
        kernels.leiden(*graph, start=good - 1)


@pytest.mark.parametrize("n", [0, 1, 5])
def test_nodes_without_edges_stay_alone(n):
    assert kernels.leiden(*arrays(np.zeros((n, n)))).tolist() == list(range(n))


def test_with_two_sizes_no_single_move_raises_the_directed_modularity():
    matrix = nx.to_numpy_array(nx.scale_free_graph(40, seed=0))
    view, graph = igraph.Graph.Weighted_Adjacency(matrix), kernels.symmetrize(*arrays(matrix))
    sizes = 2 * np.column_stack([matrix.sum(1), matrix.sum(0)])
    labels = kernels.leiden(*graph, 0.5 / matrix.sum(), sizes=sizes, iterations=5)
    for _ in range(3):
        labels = kernels.local_moving(*graph, 0.5 / matrix.sum(), sizes=sizes, start=labels)
    moves = [np.where(np.arange(40) == node, to, labels) for node in range(40) for to in range(41)]
    assert max(view.modularity(move, "weight") for move in moves) <= view.modularity(labels, "weight") + 1e-9
