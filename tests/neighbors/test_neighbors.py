"""Every engine against a plain float64 search."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import graphclust
from graphclust import neighbors
from graphclust.core.points import Points
from graphclust.core.space import Space
from graphclust.neighbors import codes, fused, keys, shortlist
from graphclust.neighbors.ivf import cells, index
from graphclust.neighbors.ivf import index as ivf_index

engines = pytest.mark.parametrize("engine", ["exact", "partitioned", "hnsw"])
metrics = pytest.mark.parametrize("metric", ["cosine", "euclidean"])


def plain(x, metric, rows=300):
    far = cdist(x[:rows], x, metric)
    np.fill_diagonal(far, np.inf)
    return far


def recall(lists, x, metric):
    far = plain(x, metric)
    bound = np.sort(far, axis=1)[:, [lists.shape[1] - 1]]
    return (np.take_along_axis(far, lists[:300], 1) <= bound * (1 + 1e-5) + 1e-7).mean()


def lists_of(graph, k):
    return graph.indices.reshape(graph.n_nodes, k)


@engines
@metrics
@pytest.mark.parametrize("shape", ["people", "offset", "no clusters", "far-off plane"])
def test_recall(people, engine, metric, shape):
    rng = np.random.default_rng(0)
    x = {
        "people": people([40] * 100 + [1] * 1000)[0],
        "offset": people([10] * 500)[0] + 6,
        "no clusters": rng.standard_normal((4000, 96), np.float32),
        "far-off plane": rng.random((5000, 3), np.float32) + np.float32(3 if metric == "cosine" else 500),
    }[shape]
    graph = graphclust.knn_graph(x, 16, engine=engine, metric=metric)
    assert recall(lists_of(graph, 16), x, metric) >= (0.999 if engine == "exact" else 0.95)


@engines
@metrics
def test_values_are_in_the_users_measure_whatever_the_centring(people, engine, metric):
    x = people([20] * 15)[0] + 2
    graph = graphclust.knn_graph(x, 8, engine=engine, metric=metric, center=True)
    far = plain(x, metric)[graph.sources(), graph.indices]
    np.testing.assert_allclose(graph.values, 1 - far if metric == "cosine" else far, atol=1e-5)
    assert (np.diff(graph.weights.reshape(-1, 8)) <= 0).all()


def test_centred_weights_are_cosines_of_the_centred_unit_vectors(people):
    x = people([20] * 15)[0] + 2
    graph = graphclust.knn_graph(x, 8, center=True)
    centred = x / np.linalg.norm(x, axis=1, keepdims=True) - graph.space.mean
    np.testing.assert_allclose(
        graph.weights, 1 - plain(centred, "cosine")[graph.sources(), graph.indices], atol=1e-5
    )
    assert recall(lists_of(graph, 8), centred, "cosine") > 0.999


def test_one_dominant_person_does_not_become_the_centre(people):
    x, y = people([1800] + [10] * 20)
    graph = graphclust.knn_graph(x, 8, center=True)
    points = graph.points[np.flatnonzero(y == 0)]
    assert np.median(points @ points.T) > 0.6


@engines
@pytest.mark.parametrize("n", [1, 2, 3, 10])
def test_fewer_items_than_neighbours(engine, n):
    graph = graphclust.knn_graph(np.random.default_rng(n).normal(size=(n, 16)), 32, engine=engine)
    assert (graph.to_scipy().toarray() != 0).tolist() == (1 - np.eye(n)).astype(bool).tolist()


@engines
def test_copies_fill_each_others_lists_first(people, engine):
    x = np.repeat(people([1] * 60)[0], [1, 3, 40] * 20, axis=0)
    graph = graphclust.knn_graph(x, 8, engine=engine)
    np.testing.assert_allclose(
        graph.values.reshape(-1, 8)[:300], 1 - np.sort(plain(x, "cosine"))[:, :8], atol=1e-5
    )
    assert (graph.sources() != graph.indices).all()
    assert graph.to_scipy().tocoo().tocsr().nnz == graph.n_edges


@engines
def test_row_order_and_threads_change_nothing(people, engine, monkeypatch):
    x = people([30] * 100 + [1] * 500)[0]
    order = np.random.default_rng(0).permutation(len(x))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    first = graphclust.knn_graph(x, 10, engine=engine).to_scipy()
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    second = graphclust.knn_graph(x[order], 10, engine=engine).to_scipy()
    assert (first[order][:, order] != second).nnz == 0


@metrics
@pytest.mark.parametrize("noise", [0.5, 0.002])
def test_int8_is_used_only_where_it_ranks_correctly(people, monkeypatch, metric, noise):
    x = people([200] * 15, noise=noise)[0]
    monkeypatch.setattr(index, "fast_type", lambda points: np.int8)
    used, encode = [], index.Local.encode
    monkeypatch.setattr(index.Local, "encode", lambda self, dtype: used.append(dtype) or encode(self, dtype))
    graph = graphclust.knn_graph(x, 32, engine="partitioned", metric=metric)
    assert (used[-1] is np.int8) == (noise == 0.5)
    assert recall(lists_of(graph, 32), x, metric) >= 0.95


@metrics
@pytest.mark.parametrize("shape", ["faces", "overlapping", "plane", "line"])
def test_recall_with_centres_looked_up_and_probes_in_waves(people, monkeypatch, metric, shape):
    rng = np.random.default_rng(0)
    x = {
        "faces": people([200] * 10 + [60] * 100 + [12] * 200 + [1] * 1000, noise=0.8)[0],
        "overlapping": people([100] * 120, 24, noise=1.1)[0],
        "plane": rng.lognormal(size=(12_000, 3)),
        "line": rng.random((12_000, 1)) * [1, 2] + [1, 0],
    }[shape]
    monkeypatch.setattr(cells, "FLAT_LIMIT", 50)
    monkeypatch.setattr(cells, "LISTS_PER_CENTROID", 3)
    monkeypatch.setattr(cells, "LISTS_PER_POINT", 2)
    monkeypatch.setattr(index, "BATCH_PROBES", 1)
    monkeypatch.setattr(index, "PROBES_PER_POINT", 2)
    monkeypatch.setattr(index.probing, "PROBE_BYTES", 0)
    plans, scan = [], index.Local.scan
    monkeypatch.setattr(index.Local, "scan", lambda s, plan, k: plans.append(plan) or scan(s, plan, k))
    graph = graphclust.knn_graph(x, 16, engine="partitioned", metric=metric)
    assert plans[0].centroids.lists is not None
    assert np.isfinite(plans[0].radius_factor)
    assert recall(lists_of(graph, 16), x.astype(np.float32), metric) >= 0.95
    assert graph.to_scipy().tocoo().tocsr().nnz == graph.n_edges


@given(st.integers(1, 300), st.integers(1, 80), st.integers(0, 400), st.booleans(), st.integers(0, 99))
def test_a_shortlist_is_the_start_of_the_sorted_offers(width, size, bound, repeats, seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.integers(-5, 6, (n, 6)).astype(np.float32) for n in (4, width))
    base, own, ids = codes.Codes.of(b, np.float32), rng.integers(-1, width, 4), np.arange(width, dtype="i4")
    found = shortlist.Shortlist(
        codes.Codes.of(a, np.float32), size, own, np.full(4, bound), keys.DISTINCT * repeats
    )
    cut = rng.integers(width)
    for part in slice(cut, None), slice(None if repeats else cut):
        found.offer(shortlist.Cells.one(slice(0, 4), slice(*part.indices(width)[:2])), base, ids)
    for row, far, skipped in zip(found.best_first(), cdist(a, b, "sqeuclidean"), own, strict=True):
        best = [i for i in np.argsort(far, kind="stable") if far[i] <= bound and i != skipped][:size]
        assert shortlist.unpack(row)[0].tolist() == best + [-1] * (size - len(best))


def test_int8_codes_give_nearly_the_same_products(people):
    x = people([5] * 20, d=50)[0]
    coded = codes.Codes.of(x, np.int8)
    found = codes.products(coded.rows, coded.rows) * np.outer(coded.scale, coded.scale)
    np.testing.assert_allclose(found, x @ x.T, atol=0.01 * (x @ x.T).max())


@given(st.integers(1, 40), st.integers(1, 60), st.integers(1, 70), st.integers(0, 99))
def test_nearest_of_other_points(queries, base, k, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.standard_normal((queries, 5), np.float32), rng.standard_normal((base, 5), np.float32)
    space = Space("euclidean")
    found, _, values = neighbors.nearest(Points.of(a, space), Points.of(b, space), k)
    np.testing.assert_allclose(values[:, :base], np.sort(cdist(a, b))[:, :k], rtol=1e-4)
    assert (found[:, base:] == -1).all()


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kind", ["distance", "affinity"])
def test_matrices_give_the_same_lists_as_their_vectors(people, form, kind):
    x = people([10] * 12)[0]
    matrix = cdist(x, x) if kind == "distance" else 5 - cdist(x, x)
    graph = graphclust.knn_graph(form(matrix), 6, kind=kind)
    assert recall(lists_of(graph, 6), x, "euclidean") == 1
    assert not graph.directed


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_distances_that_float32_cannot_square_are_refused(people, scale):
    x = people([10] * 5)[0]
    with pytest.raises(graphclust.InputError, match="rescale"):
        graphclust.knn_graph(x * scale, metric="euclidean")
    np.testing.assert_allclose(
        graphclust.knn_graph(x * scale).values, graphclust.knn_graph(x).values, atol=1e-5
    )


def test_points_in_few_dimensions_are_euclidean_unless_on_a_sphere():
    x = np.random.default_rng(0).normal(size=(50, 3))
    assert graphclust.knn_graph(x).metric == "euclidean"
    assert graphclust.knn_graph(x / np.linalg.norm(x, axis=1, keepdims=True)).metric == "cosine"


@pytest.mark.parametrize(
    "options", [{"k": 0}, {"engine": "fast"}, {"metric": "dot"}, {"device": "tpu"}, {"seed": -1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(graphclust.InputError, match=f"{next(iter(options))} must be"):
        graphclust.knn_graph(np.eye(30, 20), **options)


@pytest.mark.parametrize("by_blas", [False, True])
@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@given(st.integers(0, 40), st.integers(0, 100), st.integers(1, 40), st.integers(1, 20), st.integers(0, 99))
def test_one_product_fills_the_shortlists_of_both_sides(by_blas, dtype, height, width, words, size, seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.integers(-127, 128, (n, 4 * words)) for n in (height, width))
    left, right = (
        codes.Codes(x.astype(dtype), np.ones(len(x), "f"), (x * x).sum(1).astype("f")) for x in (a, b)
    )
    found, mirror = shortlist.Shortlist(left, size), shortlist.Shortlist(right, size)
    with pytest.MonkeyPatch.context() as patch:
        if by_blas:
            patch.setattr(fused, "serves", lambda _: False)
            patch.setattr(shortlist, "TILE", 70)
        both = shortlist.Cells.one(slice(0, height), slice(0, width))
        found.offer(both, right, np.arange(width, dtype="i4"), seed % 2 == 0, mirror)
    far = ((a[:, None] - b) ** 2).sum(2)
    for side, table in ((found, far), (mirror, far.T)):
        ids, squares = (part[:, : table.shape[1]] for part in shortlist.unpack(side.best_first()))
        assert np.array_equal(ids, np.argsort(table, kind="stable")[:, :size])
        assert np.array_equal(squares, np.sort(table)[:, :size])


def test_hundreds_of_centroids_are_the_nearest_ones():
    x = np.random.default_rng(0).standard_normal((5200, 24), np.float32)
    quantizer, far = (
        cells.Quantizer.of(x[200:], np.zeros(5000), np.float32),
        cdist(x[:200], x[200:], "sqeuclidean"),
    )
    within = np.where(np.arange(200) < 100, np.inf, np.sort(far)[:, 150] - 1e-3)
    found, squares = shortlist.unpack(quantizer.search(codes.Codes.of(x[:200], np.float32), 400, within))
    counts = (found >= 0).sum(1)
    assert (
        (counts[:100] == 400).mean() > 0.85 and counts[:100].min() > 250 and abs(counts[100:] - 150).max() < 3
    )
    np.testing.assert_allclose(squares[found >= 0], np.sort(far)[:, :400][found >= 0], rtol=1e-4)


@pytest.mark.parametrize(("items", "bounded"), [(150_000, False), (400_000, False), (1_000_000, True)])
def test_all_pairs_are_compared_while_that_costs_less_than_the_bound(items, bounded):
    plan = index.ProbePlan(
        cells.Quantizer.of(np.ones((1, 256), "f"), np.zeros(1), np.int8), np.full(items // 50, 50), 45
    )
    assert np.isfinite(plan.bounded().radius_factor) == bounded


def test_a_small_search_in_few_dimensions_is_exact_where_float32_cannot_rank():
    rng = np.random.default_rng(0)
    x = (rng.choice([-50, 0, 50], (3000, 1)) + 0.01 * rng.standard_normal((3000, 3))).astype(np.float32)
    assert recall(lists_of(graphclust.knn_graph(x, 8), 8), x, "euclidean") == 1


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_small_search_is_exact_where_rounding_cannot_rank(people, metric):
    x = people([30] * 60, 128)[0]
    x[:200] = x[0] + 0.02 * np.random.default_rng(0).standard_normal((200, 128))
    quick, exact = (graphclust.knn_graph(x, metric=metric, engine=engine) for engine in ("auto", "exact"))
    np.testing.assert_allclose(quick.values, exact.values, rtol=1e-5)


def test_only_the_automatic_engine_is_bounded_on_noise(monkeypatch):
    monkeypatch.setattr("graphclust.neighbors.search.SMALL", 0)
    monkeypatch.setattr("graphclust.neighbors.ivf.probing.MOST_PAIRS", 1000)
    x = np.random.default_rng(0).standard_normal((6000, 48), np.float32)
    exact = graphclust.knn_graph(x, engine="exact").to_scipy() != 0
    bounded, whole = (graphclust.knn_graph(x, engine=engine) for engine in ("auto", "partitioned"))
    assert bounded.n_edges == whole.n_edges == exact.nnz
    recalls = [(exact * (graph.to_scipy() != 0)).sum() / exact.nnz for graph in (bounded, whole)]
    assert 0.25 < recalls[0] < 0.9 < 0.95 < recalls[1]


def test_cells_are_larger_where_lists_overlap_less(people, monkeypatch):
    monkeypatch.setattr(ivf_index, "MANY", 0)
    sizes, fit = [], ivf_index.kmeans.fit
    monkeypatch.setattr(
        ivf_index.kmeans, "fit", lambda x, size, *rest: sizes.append(size) or fit(x, size, *rest)
    )
    for classes in ([40] * 600, [4000] * 6):
        graphclust.knn_graph(people(classes, 48)[0], engine="partitioned")
    assert sizes == [64, 120]
