import gc
import os
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import graphclust
from graphclust import InputError
from graphclust.readers import align, read, read_labels
from graphclust.readers.arrays import files, storage

X = np.random.default_rng(0).integers(-100, 100, (30, 6)).astype(np.float32)


def sparse_npy(path, shape):
    """A file of that shape that takes no room on the disk."""
    with open(path, "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        file.truncate(file.tell() + 4 * shape[0] * shape[1])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
def test_non_finite_values_are_refused_by_row_and_id(value):
    x = X.astype(np.float64)
    x[[3, 17], 2] = value
    with pytest.raises(InputError, match=r"NaN, infinity.* rows 3, 17 \(ids 'f3', 'f17'\)"):
        read(x, ids=[f"f{i}" for i in range(30)])
    with pytest.raises(InputError, match="rows 3, 17"):
        read(sp.csr_array(x[:, [2] * 30]), "affinity")


def test_zero_vectors_are_alone_and_counted(people):
    x, _ = people([10, 10])
    x[[2, 5]] = 0
    result = graphclust.cluster(x)
    assert np.bincount(result.labels)[result.labels[[2, 5]]].tolist() == [1, 1]
    assert "2 zero vectors" in result.summary()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ([], "no items"),
        (np.zeros((0, 4)), "no items"),
        (np.zeros((4, 0)), "no numbers"),
        (np.ones(5), "1-D"),
        (np.ones((2, 3, 4)), "3-D"),
        ([[1, 2], [1]], "ragged"),
        ([["a", "b"]], "real numbers"),
        (X.astype(complex), "real numbers"),
        (np.ma.masked_equal(X, X[4, 0]), "missing"),
        (object(), "got object"),
    ],
)
def test_what_is_no_table_of_numbers_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        read(source)


@pytest.mark.parametrize(
    ("ids", "cause"),
    [(["a"] * 30, "repeated ids: 'a'"), (["a"], "1 ids for 30"), ([None, *range(29)], "empty in rows 0")],
)
def test_bad_ids_are_refused(ids, cause):
    with pytest.raises(InputError, match=cause):
        read(X, ids=ids)


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", ">f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_any_layout_reads_as_float32_and_is_not_changed(tmp_path, mapped, dtype, order):
    given = np.array(X, dtype, order=order)
    given.flags.writeable = False
    np.save(tmp_path / "x.npy", given)
    for source in [tmp_path / "x.npy", np.load(tmp_path / "x.npy", mmap_mode="r")] if mapped else [given]:
        vectors = read(source).vectors
        assert vectors.dtype == np.float32 and vectors.flags.c_contiguous
        assert np.array_equal(vectors, X) and np.array_equal(given, X)


def test_tensors_sparse_arrays_lists_and_dicts():
    import torch

    tensor = torch.tensor(X, requires_grad=True)
    for source in (
        tensor,
        tensor.bfloat16(),
        tensor.detach().to_sparse(),
        sp.coo_matrix(X),
        X.tolist(),
        list(X),
    ):
        assert np.array_equal(read(source).vectors, X)
    items = read({"a": X[0], "b": X[1]})
    assert items.ids.to_list() == ["a", "b"] and np.array_equal(items.vectors, X[:2])


def write_every_binary_format(folder):
    np.save(folder / "x.npy", X)
    np.savez_compressed(folder / "x.npz", x=X)
    X.tofile(folder / "x.bin")
    np.column_stack([np.full(30, 6, np.int32).view(np.float32), X]).tofile(folder / "x.fvecs")
    scipy.io.mmwrite(folder / "x.mtx", sp.coo_array(X))
    pl.DataFrame({"vector": X}).write_parquet(folder / "x.parquet")


@pytest.mark.parametrize("suffix", ["npy", "npz", "bin", "fvecs", "mtx", "parquet"])
def test_binary_files_read_and_are_refused_when_cut_off(tmp_path, suffix):
    write_every_binary_format(tmp_path)
    path = tmp_path / f"x.{suffix}"
    items = read(path, dim=6)
    assert np.array_equal(items.vectors, X) and not items.has_ids and items.ids[29] == "29"
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match=f"x.{suffix}.*cut off"):
        read(path, dim=6)
    path.write_bytes(b"")
    with pytest.raises(InputError):
        read(path, dim=6)


def test_learn_to_cluster_features_and_labels(tmp_path):
    X.tofile(tmp_path / "part1.bin")
    (tmp_path / "part1.meta").write_text("".join(f"{i // 3}\n" for i in range(30)))
    with pytest.raises(InputError, match="--dim"):
        read(tmp_path / "part1.bin")
    assert read_labels(tmp_path / "part1.meta").values.tolist() == [i // 3 for i in range(30)]


def test_an_npz_says_its_kind_and_keeps_its_truth_from_the_items(tmp_path):
    ids = np.array([f"{i:03}" for i in range(30)])
    np.savez(
        tmp_path / "d.npz", distance=cdist(X, X), y=np.arange(30) % 3, ids=ids, path=np.char.add(ids, ".jpg")
    )
    items, truth = read(tmp_path / "d.npz"), read_labels(tmp_path / "d.npz")
    assert items.kind == "distance" and items.columns.columns == ["path"] and items.ids[7] == "007"
    assert truth.ids.equals(items.ids) and truth.values.tolist() == [0, 1, 2] * 10
    with pytest.raises(InputError, match="holds the key 'distance'"):
        read(tmp_path / "d.npz", "affinity")
    np.savez(tmp_path / "two.npz", one=X, other=-X)
    with pytest.raises(InputError, match="--vector-column"):
        read(tmp_path / "two.npz")
    assert np.array_equal(read(tmp_path / "two.npz", vector_column="other").vectors, -X)


def test_a_square_matrix_is_not_taken_for_vectors():
    rng, distances = np.random.default_rng(1), cdist(X, X)
    noisy = np.exp(-distances / 100) * rng.uniform(0.9, 1.1, (30, 30))
    for matrix in (distances, X @ X.T, noisy, distances * rng.random((30, 30)), sp.csr_array(distances)):
        with pytest.raises(InputError, match="--kind"):
            read(matrix)
        assert read(matrix, "affinity").matrix.shape == read(matrix, "vectors").vectors.shape == (30, 30)
    for n in (2, 3, 5, 8, 128):
        assert read(rng.standard_normal((n, n)) + rng.standard_normal(n)).kind == "vectors"


def test_matrices(tmp_path):
    distances = cdist(X, X).astype(np.float32)
    near = sp.csr_array(distances * (distances < 150))
    sp.save_npz(tmp_path / "d.npz", near)
    scipy.io.mmwrite(tmp_path / "d.mtx", near, symmetry="symmetric")
    for name in ("d.npz", "d.mtx"):
        assert np.allclose(read(tmp_path / name, "distance").matrix.toarray(), near.toarray())
    assert len(read(near, "graph").edges.sources) == near.nnz // 2
    assert read(distances - 1e-4 * np.eye(30), "distance").matrix.min() == 0
    with pytest.raises(InputError, match="negative"):
        read(-distances, "distance")
    with pytest.raises(InputError, match="square"):
        read(X, "distance")


class Trap:
    """Unpickling this makes a folder."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_pickles_are_refused_and_not_run(tmp_path):
    trap = np.array([[Trap(tmp_path / "ran")]])
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "b.npz", x=trap, y=trap)
    for name in ("c.npy", "d.pkl"):
        (tmp_path / name).write_bytes(pickle.dumps(trap))
    for name in ("a.npy", "b.npz", "c.npy", "d.pkl"):
        for reader in (read, read_labels):
            with pytest.raises(InputError, match="pickle"):
                reader(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_what_cannot_fit_is_refused_with_an_estimate(tmp_path):
    sparse_npy(tmp_path / "huge.npy", (2_000_000_000, 64))
    sparse_npy(tmp_path / "square.npy", (1_000_000, 1_000_000))
    (tmp_path / "huge.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n3000000000 3000000000 1\n1 1 1\n"
    )
    with open(tmp_path / "huge.csv", "wb") as file:
        file.write(b"0.5,0.25\n" * 1000)
        file.truncate(10**12)
    for name, kind in (
        ("huge.npy", None),
        ("huge.csv", None),
        ("square.npy", "distance"),
        ("huge.mtx", "affinity"),
    ):
        with pytest.raises(InputError, match=r"would need about [\d,.]+ GB"):
            read(tmp_path / name, kind)


def test_a_float32_file_stays_mapped(tmp_path):
    sparse_npy(tmp_path / "x.npy", (50_000, 1024))
    tracemalloc.start()
    vectors = read(tmp_path / "x.npy").vectors
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert vectors.filename == tmp_path / "x.npy" and peak < vectors.nbytes / 10


def test_other_types_stream_into_a_file_that_lives_as_long_as_any_view(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "IN_MEMORY", 100)
    monkeypatch.setattr(storage, "BLOCK", 24)
    np.save(tmp_path / "x.npy", X.astype(np.float16))
    vectors = read(tmp_path / "x.npy").vectors
    path, view = vectors.filename, np.asarray(vectors)[3:]
    del vectors
    gc.collect()
    assert np.array_equal(np.load(path), X)
    del view
    assert not os.path.exists(path)


@pytest.mark.parametrize("suffix", ["npy", "parquet"])
def test_a_folder_is_one_mapped_array_in_natural_order_with_shards(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(files, "SHARD_ROWS", 4)
    for number, rows in zip((2, 9, 10, 11), (X[:10], X[:0], X[10:13], X[13:]), strict=True):
        if suffix == "npy":
            np.save(tmp_path / f"part-{number}.npy", rows)
        else:
            table = pl.DataFrame({"vector": rows}, {"vector": pl.Array(pl.Float32, 6)})
            table.write_parquet(tmp_path / f"part-{number}.parquet", row_group_size=4)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "about.json").write_text("{}")
    items = read(tmp_path)
    assert np.array_equal(np.load(items.vectors.filename), X)
    shards = pickle.loads(pickle.dumps(items.shards))
    assert len(shards) > 4 and [start for start, *_ in shards] == [0, *(stop for _, stop, _ in shards[:-1])]
    assert np.array_equal(np.concatenate([load() for *_, load in shards]), X)


def test_parquet_batches_are_not_kept(tmp_path):
    import pyarrow

    pl.DataFrame({"id": np.arange(5000), "vector": np.ones((5000, 512), np.float32)}).write_parquet(
        tmp_path / "x.parquet"
    )
    before = pyarrow.total_allocated_bytes()
    items = read(tmp_path, id_column="none")
    assert (
        pyarrow.total_allocated_bytes() - before < items.vectors.nbytes / 10 and items.columns.height == 5000
    )


def test_a_folder_of_single_vectors_takes_ids_from_the_names(tmp_path):
    np.save(tmp_path / "ada.npy", X[0])
    np.save(tmp_path / "bob.npy", X[1])
    assert read(tmp_path).ids.to_list() == ["ada", "bob"]
    np.save(tmp_path / "cy.npy", X[2, :3])
    with pytest.raises(InputError, match="ragged"):
        read(tmp_path)


def test_options_that_would_be_ignored_are_refused():
    for options in (
        {"weight_column": "w"},
        {"vector_column": "v"},
        {"id_column": "i"},
        {"dim": 5},
        {"kind": "x"},
    ):
        with pytest.raises(InputError):
            read(X, **options)


def test_truth_is_joined_by_id_or_else_by_position(tmp_path):
    ids = pl.Series(["007", "7", "NA", "b"])
    (tmp_path / "truth.csv").write_text("id,person\nb,Bob\nz,Zoe\n7,\n007,Ada\nNA,Ada\n")
    rows, values = align(read_labels(tmp_path / "truth.csv"), ids, True)
    assert rows.tolist() == [0, 2, 3] and values.tolist() == ["Ada", "Ada", "Bob"]
    (tmp_path / "rows.txt").write_text("3 5\n1 6\n")
    rows, values = align(read_labels(tmp_path / "rows.txt"), read(X).ids, False)
    assert rows.tolist() == [1, 3] and values.tolist() == [6, 5]
    assert align(read_labels([4, 3, 2, 1]), ids, True)[1].tolist() == [4, 3, 2, 1]
    with pytest.raises(InputError, match="3 labels for 4 items"):
        align(read_labels([1, 2, 3]), ids, True)
    with pytest.raises(InputError, match="share no id"):
        align(read_labels({"x": 1}), ids, True)


def test_bad_input_exits_with_2_and_writes_nothing(run, tmp_path):
    np.save(tmp_path / "x.npy", X * np.nan)
    assert "NaN" in run("cluster", "x.npy", "-o", "labels.csv", code=2).stderr
    assert os.listdir(tmp_path) == ["x.npy"]


def test_reading_an_npz_and_writing_labels_load_nothing_heavy(tmp_path):
    np.savez(tmp_path / "x.npz", x=X)
    script = """
import sys, numpy as np
from graphclust import export, readers
from graphclust.methods.result import Result
items = readers.read("x.npz")
result = Result(items=items, labels=np.arange(30), confidence=np.ones(30), nodes=None, node_graph=None)
export.write_labels(result, "labels.csv")
print(*{"pyarrow", "pandas", "networkx", "scipy.sparse", "torch", "PIL", "igraph"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == "" and (tmp_path / "labels.csv").read_text().startswith("id,cluster")
