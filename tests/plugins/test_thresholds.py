"""`threshold` and `duplicates`, against all-pairs answers."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import graphclust
from graphclust.metrics import quality
from graphclust_plugins import radius

METRICS = st.sampled_from(["cosine", "euclidean"])


def nested(seed, groups=4, parts=3, size=12, d=16):
    """Groups made of parts that are each larger than a short neighbour list, with a common offset."""
    rng = np.random.default_rng(seed)
    centres = rng.standard_normal((groups, d)).repeat(parts, 0) + rng.normal(0, 0.02, (groups * parts, d))
    vectors = centres.repeat(size, 0) + rng.normal(0, 0.002, (groups * parts * size, d)) + 2
    return vectors.astype(np.float32), np.arange(groups).repeat(parts * size)


def between_pairs(distances, share, metric):
    """A distance that no pair is close to, and the threshold that stands for it."""
    ordered = np.unique(distances)
    near = ordered[int(share * (len(ordered) - 30)) :][:30]
    widest = np.diff(near).argmax()
    limit = float(near[widest : widest + 2].mean())
    return limit, 1 - limit if metric == "cosine" else limit


@given(st.integers(0, 999), METRICS, st.floats(0.1, 0.6), st.integers(1, 8))
def test_a_threshold_gives_the_components_of_all_pairs(seed, metric, share, k):
    vectors, _ = nested(seed)
    distances = cdist(vectors, vectors, metric)
    limit, threshold = between_pairs(distances, share, metric)
    result = graphclust.cluster(vectors, "threshold", metric=metric, k=k, threshold=threshold)
    assert quality(connected_components(distances <= limit)[1], result.labels) == 100


@given(st.integers(0, 999), st.floats(0.002, 0.03))
def test_centring_does_not_change_what_a_cosine_threshold_joins(seed, share):
    rng = np.random.default_rng(seed)
    vectors = (rng.standard_normal((150, 8)) * rng.uniform(0.1, 1, (150, 1)) + 2).astype(np.float32)
    distances = cdist(vectors, vectors, "cosine")
    limit, threshold = between_pairs(distances + np.eye(150), share, "cosine")
    result = graphclust.cluster(vectors, "threshold", metric="cosine", k=3, threshold=threshold)
    assert quality(connected_components(distances <= limit)[1], result.labels) == 100


@pytest.mark.parametrize("method", ["threshold", "duplicates"])
@pytest.mark.parametrize("exact", [1e5, radius.EXACT])
def test_groups_larger_than_the_lists_stay_whole(monkeypatch, method, exact):
    monkeypatch.setattr(radius, "EXACT", exact)
    vectors, truth = nested(0, groups=20, size=40)
    assert quality(truth, graphclust.cluster(vectors, method, metric="cosine", threshold=0.999).labels) == 100


def test_mutual_links_only_items_that_list_each_other():
    line = np.array([[0.0], [1], [3], [6.5], [7]])
    settings = {"metric": "euclidean", "k": 1, "threshold": 2.0}
    assert quality([0, 0, 0, 1, 1], graphclust.cluster(line, "threshold", **settings).labels) == 100
    assert (
        quality([0, 0, 1, 2, 2], graphclust.cluster(line, "threshold", mutual=True, **settings).labels) == 100
    )


def test_matrices_and_graphs_are_cut_in_their_own_measure():
    distances = np.array([[0, 0.3, 2], [0.3, 0, 0.4], [2, 0.4, 0]])
    network = nx.Graph([(0, 1, {"weight": 7}), (1, 2, {"weight": 6})])
    for source, kind, threshold in (
        (distances, "distance", 0.3),
        (-distances, "affinity", -0.3),
        (network, None, 7),
    ):
        assert graphclust.cluster(source, "threshold", kind=kind, threshold=threshold).labels.tolist() == [
            0,
            0,
            1,
        ]


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_the_derived_threshold_is_reported_and_gives_the_same_clusters(people, metric):
    vectors, truth = people([1] * 10 + [3, 8, 20, 20, 40])
    derived = graphclust.cluster(vectors, "threshold", metric=metric)
    given = graphclust.cluster(vectors, "threshold", metric=metric, threshold=derived.state["threshold"])
    assert quality(truth, derived.labels) > 97
    assert np.array_equal(derived.labels, given.labels)
    assert "threshold=" in derived.summary()


@pytest.mark.parametrize("method", ["threshold", "duplicates"])
@pytest.mark.parametrize(("metric", "threshold"), [("cosine", 60), ("euclidean", -1)])
def test_a_threshold_outside_the_measure_is_refused(people, method, metric, threshold):
    with pytest.raises(graphclust.InputError, match="threshold must be"):
        graphclust.cluster(people([5, 5])[0], method, metric=metric, threshold=threshold)


@given(st.integers(0, 999), METRICS, st.floats(0.02, 0.5), st.booleans())
def test_every_duplicate_is_within_the_threshold_of_its_representative(seed, metric, share, as_matrix):
    vectors = np.random.default_rng(seed).standard_normal((120, 3)).astype(np.float32)
    distances = cdist(vectors, vectors, metric).clip(0)
    limit, threshold = between_pairs(distances, share, metric)
    if as_matrix:
        result = graphclust.cluster(distances, "duplicates", kind="distance", k=6, threshold=limit)
    else:
        result = graphclust.cluster(vectors, "duplicates", metric=metric, k=6, threshold=threshold)
    assert (distances[np.arange(120), result.representatives] <= limit).all()
    assert quality(result.representatives, result.labels) == 100
    assert result.n_clusters < 100


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("offset", [0, 20])
def test_by_default_only_near_copies_are_duplicates(people, metric, offset):
    records = people([20] * 10, noise=0.3)[0] + offset
    truth = np.arange(200).repeat([100, 3, 2, 2] + [1] * 196)
    vectors = records[truth] + np.random.default_rng(0).normal(0, 0.02, (len(truth), 64))
    assert quality(truth, graphclust.cluster(vectors, "duplicates", metric=metric).labels) == 100


def test_by_default_crowded_points_and_a_network_hold_no_duplicates():
    points = np.random.default_rng(0).uniform(size=(2000, 2))
    assert graphclust.cluster(points, "duplicates", metric="euclidean").n_clusters >= 1995
    assert graphclust.cluster(nx.karate_club_graph(), "duplicates").n_clusters == 34


def matrix_of(distances, kind, sparse):
    """The matrix, and the sign of its threshold. A sparse one lacks the largest distances."""
    sign = 1 if kind == "distance" else -1
    if not sparse:
        return sign * distances, sign
    stored = np.nonzero(distances < np.quantile(distances, 0.7))
    return sp.csr_array((sign * distances[stored], stored), distances.shape), sign


@given(
    st.integers(0, 999),
    st.sampled_from(["distance", "affinity"]),
    st.booleans(),
    st.booleans(),
    st.integers(1, 8),
)
def test_a_threshold_on_a_matrix_finds_every_pair(seed, kind, sparse, directed, k):
    rng, vectors = np.random.default_rng(seed), nested(seed)[0]
    distances = cdist(vectors, vectors) * (rng.uniform(1, 3, (len(vectors), 1)) if directed else 1)
    limit, _ = between_pairs(distances, rng.uniform(0.05, 0.4), "euclidean")
    matrix, sign = matrix_of(distances, kind, sparse)
    result = graphclust.cluster(matrix, "threshold", kind=kind, k=k, threshold=sign * limit)
    assert quality(connected_components(distances <= limit)[1], result.labels) == 100

    nodes = rng.permutation(len(vectors))[:90]
    pairs = radius.close_pairs(result.node_graph.subgraph(nodes), sign * limit)
    expected = (distances[np.ix_(nodes, nodes)] <= limit) & ~np.eye(90, dtype=bool)
    assert sorted(np.transpose(pairs).tolist()) == np.argwhere(expected).tolist()


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("method", ["threshold", "duplicates"])
def test_a_database_of_a_matrix_is_right_or_refuses(run, method, sparse):
    vectors, truth = nested(0, size=40)
    matrix, _ = matrix_of(cdist(vectors, vectors), "distance", sparse)
    with graphclust.Database("m.gcdb") as db:
        result = graphclust.cluster(matrix, method, kind="distance", threshold=0.5)
        assert quality(truth, db.store(result).labels) == 100
        assert "not clustered again" in db.remove(["0"]).notes[0]
        assert quality(truth[1:], db.result().labels) == 100
    assert "the matrix file itself" in run("cluster", "m.gcdb", "--set", "threshold=0.4", code=2).stderr
    run("cluster", "m.gcdb", "--set", "threshold=0.001")


def test_a_database_that_holds_a_whole_sparse_matrix_needs_no_file(tmp_path):
    chain = sp.diags_array([0.9, 0.9], offsets=[-1, 1], shape=(50, 50)).tocsr()
    with graphclust.Database(tmp_path / "m.gcdb") as db:
        db.store(graphclust.cluster(chain, "threshold", kind="affinity", threshold=0.5))
    with graphclust.Database(tmp_path / "m.gcdb") as db:
        db.remove(["20"])
        assert quality(np.arange(49) < 20, db.result().labels) == 100


def test_pairs_that_an_approximate_search_missed_are_found(people):
    graph = graphclust.knn_graph(people([2] * 50, noise=0.1)[0], 5)
    assert len(set(radius.connected(graph.where(graph.ranks() > 0), 0.9))) == 50


def test_the_exact_engine_finds_every_pair_at_any_size(monkeypatch):
    monkeypatch.setattr(radius, "EXACT", 1)
    vectors = nested(0, groups=60, parts=1, size=4, d=4)[0]
    distances = cdist(vectors, vectors)
    limit, _ = between_pairs(distances, 0.08, "euclidean")
    monkeypatch.setattr(radius, "CANDIDATES", 16)
    scores = [
        quality(
            connected_components(distances <= limit)[1],
            graphclust.cluster(vectors, "threshold", k=2, threshold=limit, engine=engine).labels,
        )
        for engine in ("auto", "exact")
    ]
    assert scores[0] < scores[1] == 100
