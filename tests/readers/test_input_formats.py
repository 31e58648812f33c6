"""Vectors and matrices as other programs write them."""

import base64
import bz2
import gzip
import json
import lzma
import sys
import tempfile
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import pdist, squareform

from graphclust import GraphclustError, InputError
from graphclust.readers import read, read_columns, read_labels

RNG = np.random.default_rng(3)
X = RNG.standard_normal((14, 24)).round(4).astype(np.float32)
IDS = [f"w{i}" for i in range(14)]
KEYS = [uuid.uuid5(uuid.NAMESPACE_DNS, name) for name in IDS]
D = squareform(pdist(X)).round(4)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, lines):
    Path(name).write_text("\n".join(lines) + "\n", "utf-8")
    return name


def joined(row, mark=","):
    return mark.join(map(str, row))


def rows(template, mark=","):
    return [template.format(id=name, v=joined(row, mark)) for name, row in zip(IDS, X, strict=True)]


def holds(items, ids=IDS):
    return items.ids.to_list() == list(map(str, ids)) and np.allclose(items.vectors, X, atol=1e-6)


DUMPS = {
    "copy.tsv": rows("{id}\t[{v}]"),
    "copy.txt": rows('{id}\ta 5" disk, 1,2,3 of them\t\\N\t2024-01-02 10:00:00\t[{v}]\t7'),
    "real array.csv": rows("{id}\t{{{v}}}"),
    "pg_dump.txt": ["COPY items (id, embedding) FROM stdin;", *rows("{id}\t[{v}]"), "\\."],
    "unaligned.txt": ["id|embedding", *rows("{id}|[{v}]"), "(14 rows)"],
    "aligned.txt": [" id  | embedding ", "-----+-----------", *rows(" {id:3} | [{v}]"), "(14 rows)", ""],
    "semicolons.csv": rows("{id};[{v}]"),
    "bare.tsv": rows("{id}\t{v}"),
    "spaced.csv": ["id,embedding", *rows("{id},{v}", " ")],
    "bars.csv": ["id,vec", *rows("{id},{v}", "|")],
    "array.csv": ["id,embedding", *rows('{id},"array([{v}], dtype=float32)"')],
    "tensor.csv": ["id,embedding", *rows("{id},\"tensor([[{v}]], device='cuda:0')\"")],
    "scalars.csv": ["id,embedding", *rows('{id},"[np.float32({v})]"', "), np.float32(")],
    "glove.txt": rows("{id} {v}", " "),
    "fasttext.vec": ["14 24", *rows("{id} {v} ", " ")],
}


@pytest.mark.parametrize("name", DUMPS)
def test_vectors_in_text(name):
    assert holds(read(saved(name, DUMPS[name])))


def test_any_token_is_a_word():
    words = ["to", ",", '"', "#", "%", "id", "1", "nan", "'s", "a\xa0b", '"a', "(", "--", "1,5"]
    lines = [f"{word} {joined(row, ' ')}" for word, row in zip(words, X, strict=True)]
    assert holds(read(saved("glove.txt", lines)), words)
    assert holds(read(saved("words.txt", ["14 24", *lines])), words)
    with pytest.raises(InputError, match="declares 14 words, and holds 13"):
        read(saved("words.txt", ["14 24", *lines[:-1]]))
    numbered = [f"{7 * i % 14} {joined(row, ' ')}" for i, row in enumerate(X[:2])]
    assert read(saved("nodes.emb", ["2 24", *numbered])).ids.to_list() == ["0", "7"]


def test_word2vec_binary():
    data = b"14 24\n" + b"".join(
        f"{name} ".encode() + row.tobytes() + b"\n" for name, row in zip(IDS, X, strict=True)
    )
    Path("words.bin").write_bytes(data)
    assert holds(read("words.bin"))
    Path("words.bin").write_bytes(data[:-9])
    with pytest.raises(InputError, match="cut off"):
        read("words.bin")


@pytest.mark.parametrize("name", ["embedding", "faceEmbedding", "payload"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda row: "\\x" + row.tobytes().hex(),
        lambda row: base64.b64encode(row.tobytes()).decode(),
        lambda row: row.tobytes(),
        lambda row: str(row.tobytes()),
        lambda row: np.array2string(row, threshold=9),
        lambda row: f"{{1:{row[0]},3:{row[1]}}}/48",
    ],
)
def test_no_other_column_stands_in_for_unreadable_embeddings(name, spell):
    box = {side: RNG.random(14) for side in ("x", "y", "width", "height")}
    table = pl.DataFrame({"id": IDS, **box, name: [spell(row) for row in np.tile(X, 2)]})
    with pytest.raises(InputError, match=name):
        read(table)
    assert read(table, vector_column="x:height").vectors.shape == (14, 4)
    assert read_columns(table, 48) is None or name == "payload"


@pytest.mark.parametrize("values", [None, "a.npy", {"type": 1, "values": [1.0]}])
def test_an_embedding_column_without_vectors_is_named(values):
    with pytest.raises(InputError, match="'embedding'"):
        read(pl.DataFrame({"landmarks": X[:, :10], "embedding": [values] * 14}))
    assert holds(read(pl.DataFrame({"id": IDS, "v": X, "encoding": "utf-8", "embedding_model": "m"})))


@pytest.mark.parametrize(
    "name", ["faceId", "FaceID", "face-id", "faceid", "id_face", "image_uuid", "pk", "GUID"]
)
def test_spellings_of_an_id_column(name):
    assert holds(read(pl.DataFrame({name: IDS, "embedding": X})))
    assert not read(pl.DataFrame({name: "same", "embedding": X})).has_ids


def test_a_numeric_id_in_camel_case_is_no_coordinate():
    table = pl.DataFrame(X[:, :3], list("abc")).with_columns(
        personId=pl.int_range(14) % 3, valid=pl.Series(IDS)
    )
    assert read(table).vectors.shape == (14, 3) and not read(table).has_ids


def test_binary_ids():
    raw = [key.bytes for key in KEYS]
    for ids, spelled in (
        (pa.array(raw, pa.uuid()), KEYS),
        (pa.array(raw, pa.binary(16)), KEYS),
        (pa.array([key[:12] for key in raw]), [key[:12].hex() for key in raw]),
        (pa.array([name.encode() for name in IDS]), IDS),
    ):
        table = pa.table({"id": ids, "embedding": X.tolist()})
        pq.write_table(table, "x.parquet")
        assert holds(read("x.parquet"), spelled) and holds(read(table), spelled)
    assert holds(read(pd.DataFrame({"id": KEYS, "embedding": list(X)})), KEYS) and holds(
        read(X, ids=KEYS), KEYS
    )
    lines = [json.dumps({"_id": {"$oid": name}, "v": row}) for name, row in zip(IDS, X.tolist(), strict=True)]
    assert holds(read(saved("mongo.jsonl", lines)))


def test_tensors_and_axes_of_one():
    for stacked in (X[:, None], X[:, :, None, None]):
        np.save("x.npy", stacked)
        np.savez("x.npz", features=stacked, ids=IDS)
        assert holds(read(stacked, ids=IDS)) and holds(read("x.npz"))
        assert np.array_equal(read("x.npy").shards[0][2](), X)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(X[:, None].copy())
    for column in (tensors, X[:, None].tolist()):
        pq.write_table(pa.table({"id": IDS, "embedding": column}), "x.parquet")
        assert holds(read("x.parquet")) and holds(read(pl.read_parquet("x.parquet")))
    with pytest.raises(InputError, match="embedding"):
        read(pa.table({"embedding": X.reshape(14, 2, 12).tolist()}))
    pq.write_table(pa.table({"embedding": [None] * 20 + X.tolist()}), "x.parquet")
    with pytest.raises(InputError, match="row 0 has 0 numbers in 'embedding'"):
        read("x.parquet")


def test_json_documents():
    lists = X.tolist()
    chroma = {
        "ids": IDS,
        "embeddings": lists,
        "metadatas": [None, *[{"page": 1}] * 13],
        "included": ["embeddings"],
    }
    records = [{"id": name, "values": row} for name, row in zip(IDS, lists, strict=True)]
    for document in (chroma, {"vectors": records, "namespace": ""}, dict(zip(IDS, lists, strict=True))):
        assert holds(read(saved("x.json", [json.dumps(document)])))
    assert holds(read(chroma | {"embeddings": X})) and holds(
        read(saved("x.json", [json.dumps(lists)])), range(14)
    )
    assert len(read(saved("x.json", [json.dumps({"id": "a", "vector": lists[0]})]))) == 1
    for change, cause in (({"ids": IDS[1:]}, "13 entries for 14"), ({"embeddings": None}, "the keys are")):
        with pytest.raises(InputError, match=cause):
            read(saved("x.json", [json.dumps(chroma | change)]))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(suffix, module, monkeypatch):
    for folder in ("parts", "scratch"):
        Path(folder).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", "scratch")
    path, data = Path(f"parts/x.jsonl.{suffix}"), pl.DataFrame({"id": IDS, "v": X, "label": 1}).write_ndjson()
    path.write_bytes(module.compress(data.encode()))
    assert holds(read(path)) and holds(read("parts")) and len(read_labels(path).values) == 14
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut off"):
        read(path)
    assert not list(Path("scratch").iterdir())


def test_a_bin_of_other_floats_is_refused_and_float32_never_is():
    normal = RNG.standard_normal((200, 16))
    counts = RNG.integers(0, 256, (200, 16))
    for values in (
        normal,
        normal / 30,
        normal.astype("f4"),
        abs(normal) * (normal > 0),
        normal * 100,
        counts,
    ):
        for dtype in ("float64", "float16"):
            values.astype(dtype).tofile("x.bin")
            with pytest.raises(InputError, match=dtype):
                read("x.bin", dim=16)
    scales = 10.0 ** RNG.integers(-6, 7, 16)
    for values in (
        normal,
        normal.astype("f2"),
        normal * scales,
        normal * 1e-20,
        counts,
        counts * 9,
        counts > 99,
    ):
        values.astype("f4").tofile("x.bin")
        assert np.array_equal(read("x.bin", dim=16).vectors, values.astype("f4"))
    Path("x.fbin").write_bytes(np.array(X.shape, "<i4").tobytes() + X.tobytes())
    assert np.array_equal(read("x.fbin").vectors, X) and np.array_equal(read("x.fbin").shards[0][2](), X)


def test_safetensors():
    from safetensors.numpy import save_file

    save_file({"embeddings": X, "ids": np.arange(14) * 2}, "x.safetensors")
    assert holds(read("x.safetensors"), range(0, 28, 2))
    save_file(dict(zip(IDS, X, strict=True)), "x.safetensors")
    assert holds(read("x.safetensors"))
    halves = (X.view(np.uint32) >> 16).astype("<u2")
    header = json.dumps(
        {"x": {"dtype": "BF16", "shape": X.shape, "data_offsets": [0, halves.nbytes]}}
    ).encode()
    data = len(header).to_bytes(8, "little") + header + halves.tobytes()
    Path("x.safetensors").write_bytes(data)
    assert np.allclose(read("x.safetensors").vectors, X, rtol=2**-7)
    Path("x.safetensors").write_bytes(data[:-5])
    with pytest.raises(InputError, match="cut off"):
        read("x.safetensors")


def test_hdf5(monkeypatch):
    h5py = pytest.importorskip("h5py")
    with h5py.File("x.h5", "w") as file:
        file["run/embeddings"], file["run/ids"], file["run/y"], file["run/model"] = X, IDS, range(14), "m"
        file["run/box"] = np.ones((14, 4))
    assert holds(read("x.h5")) and read("x.h5").columns.columns == ["box"]
    assert read_labels("x.h5").ids.to_list() == IDS
    X.tofile("other.bin")
    with h5py.File("linked.h5", "w") as file:
        file.create_dataset("x", X.shape, "f4", external="other.bin")
    with pytest.raises(InputError, match="other files"):
        read("linked.h5")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(GraphclustError, match=r'pip install "\.\[hdf5\]"'):
        read("x.h5")


def test_anndata(monkeypatch):
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(sp.csr_matrix(X), pd.DataFrame({"kind": list("ab") * 7}, IDS))
    cells.write_h5ad("raw.h5ad")
    cells.obsm["X_pca"], cells.obsp["connectivities"] = X[:, :5], sp.csr_matrix(D < 7, dtype="f4")
    cells.write_h5ad("x.h5ad")
    assert holds(read("raw.h5ad")) and read_labels("x.h5ad", "kind").ids.to_list() == IDS
    for source in ("x.h5ad", cells):
        assert np.array_equal(read(source).vectors, X[:, :5]) and holds(read(source, vector_column="X"))
        assert read(source).columns["kind"].to_list() == list("ab") * 7
        assert np.array_equal(read(source, "affinity").matrix.toarray(), D < 7)
        assert read(source, "graph").ids.to_list() == IDS
        with pytest.raises(InputError, match="chooses among 'X', 'X_pca'"):
            read(source, vector_column="X_umap")
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(GraphclustError, match=r"\[anndata\]"):
        read("x.h5ad")


def test_a_triangle_stands_for_the_whole_matrix():
    for half in (np.triu(D), np.tril(D), np.where(np.tri(14, k=-1), D, np.nan)):
        pd.DataFrame(half, IDS, IDS).to_csv("named.csv")
        pd.DataFrame(half).to_csv("bare.csv", header=False, index=False, na_rep="nan")
        for source in (half, "named.csv", "bare.csv"):
            assert np.allclose(read(source, "distance").matrix, D)
    assert np.allclose(read(sp.csr_array(np.tril(D)), "distance").matrix.toarray(), D)
    assert np.allclose(read(np.triu(1 / (1 + D)), "affinity").matrix, 1 / (1 + D))
    for lines in (
        [joined(D[i, : i + 1]) for i in range(14)],
        [joined(D[i, :i], " ") for i in range(14)],
        [joined(D[i, i + 1 :], "\t") for i in range(14)],
        ["14", *(joined([IDS[i], *D[i, :i]], " ") for i in range(14))],
    ):
        assert np.allclose(read(saved("ragged.txt", lines), "distance").matrix, D)
    assert read("ragged.txt", "distance").ids.to_list() == IDS


def test_condensed_distances():
    pairs = squareform(D)
    np.savez("d.npz", distance=pairs, ids=IDS)
    pd.Series(pairs, name="distance").to_csv("d.csv")
    pairs.astype("f4").tofile("d.bin")
    texts = (
        saved("column.txt", map(str, pairs)),
        saved("row.csv", [joined(pairs)]),
        saved("d.json", [str(pairs.tolist())]),
    )
    for source in (pairs, list(pairs), pairs[:, None], pd.Series(pairs), "d.npz", "d.csv", "d.bin", *texts):
        assert np.allclose(read(source, "distance").matrix, D)
    assert read("d.npz").ids.to_list() == IDS
    with pytest.raises(InputError, match="condensed"):
        read(pairs[1:], "distance")


@pytest.mark.parametrize("kind", ["distance", "affinity", "graph"])
@pytest.mark.parametrize("names", [[f"node{i}" for i in range(14)], range(70, 0, -5), ["from", "to", "x"]])
def test_a_matrix_keeps_its_names(kind, names):
    matrix = D[: len(names), : len(names)]
    table = pd.DataFrame(matrix, names, names)
    forms = [{}, {"index_label": "gene"}, {"sep": ";", "decimal": ","}, {"index_label": False, "sep": "\t"}]
    for options in forms:
        table.to_csv("m.csv", **options)
        items = read("m.csv", kind)
        assert items.ids.to_list() == list(map(str, names))
        found = items.matrix[np.triu_indices(len(names), 1)] if items.edges is None else items.edges.weights
        assert np.allclose(found, squareform(matrix))
        with pytest.raises(InputError, match="--kind"):
            read("m.csv")
    assert read(table, kind).ids.to_list() == list(map(str, names))


@pytest.mark.parametrize("text", ["+33 1 23 45 67 89", "1;2;3", "(500) Days (2009)", "(555) 123-4567"])
def test_text_with_a_few_numbers_is_no_vector(text):
    pl.DataFrame(X[:, :3], list("abc")).with_columns(note=pl.lit(text)).write_csv("x.csv")
    assert np.array_equal(read("x.csv").vectors, X[:, :3])


def test_json_by_column():
    pd.DataFrame({"embedding": X.tolist()}, IDS).to_json("x.json")
    assert holds(read("x.json"))
    assert read(saved("x.json", ['{"source": [1, 2], "target": [2, 3]}'])).kind == "graph"
    with pytest.raises(InputError, match=r"\.jsonl"):
        read(saved("x.json", ['{"v": [1, 2]}'] * 2))


def test_numbers_in_a_header_make_it_neither_an_item_nor_a_matrix():
    pd.DataFrame(X).to_csv("x.csv")
    assert holds(read("x.csv"), range(14)) and holds(read(pd.DataFrame(X)), range(14))
    pd.DataFrame(X, IDS, np.arange(24) + 400.5).to_csv("x.csv", index_label="id")
    assert holds(read("x.csv"))
    square = RNG.standard_normal((14, 14))
    assert np.allclose(read(pd.DataFrame(square)).vectors, square)
