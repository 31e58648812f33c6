import json
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from graphclust import InputError
from graphclust.readers import read, read_labels
from graphclust.readers.tables import text as cells

X = np.random.default_rng(0).standard_normal((12, 3)).round(3)
IDS = ["007", "NA", "1e5", "7", "null", "-5", *"abcdef"]
FRAME = pd.DataFrame(X, columns=["f0", "f1", "f2"])
NAMED = pd.concat([pd.Series(IDS, name="id"), FRAME], axis=1)
CLEAN = NAMED.to_csv(index=False)


@pytest.fixture
def from_text(tmp_path):
    def reader(text, name="x.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read(tmp_path / name, **options)

    return reader


WITH_IDS = {
    "clean": CLEAN,
    "no header": NAMED.to_csv(index=False, header=False),
    "index": NAMED.to_csv(),
    "ids as the index": FRAME.set_axis(IDS).to_csv(),
    "ids last": NAMED[["f0", "f1", "f2", "id"]].to_csv(index=False),
    "numbered header": pd.DataFrame(X, IDS).to_csv(index_label="id"),
    "R": FRAME.set_axis(IDS).to_csv(index_label=False, sep=" "),
    "columns in another order": NAMED[["id", "f2", "f0", "f1"]].to_csv(index=False),
    "bom": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "semicolons": NAMED.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": NAMED.to_csv(index=False, decimal=","),
    "tabs": NAMED.to_csv(index=False, sep="\t"),
    "quoted": NAMED.to_csv(index=False, quoting=1),
    "padded": CLEAN.replace(",", ", "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": "Faces of 2024\n\n" + CLEAN,
    "padded title": "Faces,,,\nExported by Ada,,,\n,,,\n" + CLEAN,
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "pgvector": "id,embedding\n" + "".join(f'{i},"{row}"\n' for i, row in zip(IDS, X.tolist(), strict=True)),
    "pgvector without header": "".join(f"{i}\t{row}\n" for i, row in zip(IDS, X.tolist(), strict=True)),
    "printed arrays": pd.DataFrame({"id": IDS, "v": list(X)}).to_csv(index=False),
}
WITHOUT_IDS = {
    "header": FRAME.to_csv(index=False),
    "bare": FRAME.to_csv(index=False, header=False),
    "bom": "\ufeff" + FRAME.to_csv(index=False, header=False),
    "numbered header": pd.DataFrame(X).to_csv(index=False),
    "index": pd.DataFrame(X).to_csv(),
    "index twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "semicolons": FRAME.to_csv(index=False, header=False, sep=";", decimal=","),
    "excel": "sep=,\n" + FRAME.to_csv(index=False, header=False, lineterminator=",\n"),
    "title": "Faces\n" + FRAME.to_csv(index=False, header=False),
    "savetxt": "# a b c\n" + "".join("".join(f"{value:14.6e}" for value in row) + "\n" for row in X),
    "lists": "".join(f'"{row}"\n' for row in X.tolist()),
}


@pytest.mark.parametrize("form", WITH_IDS)
def test_csv_with_ids_reads_as_the_clean_file(from_text, form):
    items = from_text(WITH_IDS[form])
    assert np.allclose(items.vectors, X) and items.ids.to_list() == IDS and items.columns is None


@pytest.mark.parametrize("form", WITHOUT_IDS)
def test_csv_without_ids_reads_as_the_clean_file(from_text, form):
    items = from_text(WITHOUT_IDS[form])
    assert np.allclose(items.vectors, X) and not items.has_ids and items.columns is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no items"),
        ("id,f0,f1\n", "no items"),
        (CLEAN + "z,0.1,0.2\n", "ragged"),
        (CLEAN + "z,0.1,0.2,0.3,0.4\n", "ragged"),
        ("0.5,0.5\n" + WITHOUT_IDS["bare"], "ragged"),
        (CLEAN[:-12], "cut-off"),
        (CLEAN + "a,0.1,0.2,0.3\n", "repeated ids: 'a'"),
        (CLEAN + "z,0.1,,0.3\n", r"rows 12 \(ids 'z'\)"),
        (CLEAN + "z,0.1,nan,0.3\n", "NaN"),
        (CLEAN + "z,0.1,n/a,0.3\n", "'n/a' in row 12"),
        ("0.5,oops,0.5\n" + WITHOUT_IDS["bare"], "'oops' in row 0"),
        (WITH_IDS["pgvector"] + 'z,"[1,2]"\n', "ragged rows: row 12"),
        (WITH_IDS["pgvector"].replace('"', ""), "quotes|ragged"),
        (",0.5,0.5\n" + WITHOUT_IDS["bare"], "missing number in rows 0"),
        ('from,to,count\na,b,3\nb,c,"1,200"\n', "may be 1200 or 1.2"),
        ("id,text\na,b\n", "no column holds"),
        ("from,to\na,b\nfrom,to\nb,c\n", "second header"),
        ("Details,,Values\nsource,target,count\na,b,3\nb,c,4\nc,a,5\n", "second header"),
        ("id,f0,f0\na,0.1,0.2\n", "repeats"),
        ("1,2\n3,4\n5,7\n", "--kind"),
    ],
)
def test_bad_csv_is_refused_with_its_cause(from_text, text, cause):
    with pytest.raises(InputError, match=cause):
        from_text(text)


@pytest.mark.parametrize("name", ["label", "class", "person_id", "y", "who"])
def test_a_named_label_column_is_kept_but_is_no_coordinate(from_text, name):
    table = FRAME.assign(**{name: np.arange(12) % 3})
    for items in (from_text(table.to_csv(index=False)), read(table)):
        assert np.allclose(items.vectors, X) and items.columns[name].to_list() == [0, 1, 2] * 4


def test_whole_numbers_beside_coordinates_are_never_used_silently(from_text):
    numbered = FRAME.set_axis(range(100, 112)).to_csv(header=False)
    assert from_text(numbered).ids[0] == "100" and np.allclose(from_text(numbered).vectors, X)
    labelled = pd.DataFrame(X, columns=list("abc")).assign(who=np.arange(12) % 3)
    for header, asked in ((True, "a:c"), (False, "1,2,3")):
        text = labelled.to_csv(index=False, header=header)
        with pytest.raises(InputError, match="--vector-column"):
            from_text(text)
        assert np.allclose(from_text(text, vector_column=asked).vectors, X)
        assert from_text(text, vector_column="*").vectors.shape == (12, 4)
    wide = from_text(
        pd.DataFrame(np.column_stack([X, X, X, np.arange(12) % 3])).to_csv(index=False, header=False)
    )
    assert wide.vectors.shape == (12, 9) and "9 columns" in wide.notes[0]


def test_list_columns_from_files_and_frames(tmp_path):
    records = [
        {"id": i, "box": [1, 2, 3, 4], "embedding": row} for i, row in zip(IDS, X.tolist(), strict=True)
    ]
    (tmp_path / "x.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "x.json").write_text(json.dumps(records))
    table = pl.DataFrame(records)
    table.write_parquet(tmp_path / "list.parquet")
    table.with_columns(embedding=X).write_parquet(tmp_path / "array.parquet")
    pd.DataFrame(records).set_index("id").rename_axis(None).to_parquet(tmp_path / "pandas.parquet")
    frames = [
        table,
        table.lazy(),
        table.to_arrow(),
        pd.DataFrame(records),
        pd.DataFrame(records).set_index("id"),
    ]
    for source in (*tmp_path.iterdir(), *frames):
        items = read(source)
        assert (
            np.allclose(items.vectors, X) and items.ids.to_list() == IDS and items.columns.columns == ["box"]
        )
    assert np.allclose(read(pd.Series(list(X))).vectors, X)
    with pytest.raises(InputError, match="--vector-column"):
        read(table.rename({"embedding": "face"}))
    with pytest.raises(InputError, match="row 12 has 0"):
        read(pl.DataFrame([*records, {"id": "z"}]))


@pytest.mark.parametrize(
    ("line", "cause"), [('{"vector": [1, NaN]}', "NaN"), ('{"vector": [1,', "cut off"), ("[1, 2]", "object")]
)
def test_bad_json_lines_are_named(from_text, line, cause):
    with pytest.raises(InputError, match=f"line 2 .*{cause}"):
        from_text('{"vector": [1, 2]}\n' + line, "x.jsonl")


def test_sources_names_and_other_columns(from_text):
    table = NAMED.assign(source=["p1", "p1", "", *"qrstuvwxy"], name=["Ada", *[""] * 11], zip="01234", age=31)
    items = from_text(table.to_csv(index=False), source_column="source", name_column="name")
    assert items.sources[:3].to_list() == ["p1", "p1", None] and items.names[:2].to_list() == ["Ada", None]
    assert items.columns.row(0, named=True) == {"zip": "01234", "age": 31}
    items = read(table, id_column="none", source_column="zip", name_column="none")
    assert not items.has_ids and items.sources[0] == "01234" and items.names is None
    with pytest.raises(InputError, match="no column 'photo'"):
        read(table, source_column="photo")


def test_a_category_named_source_and_titles_named_name_constrain_nothing():
    items = read(
        pl.DataFrame({"vector": np.tile(X, (10, 1)), "source": "web", "name": list(map(str, range(120)))})
    )
    assert items.sources is None and items.names is None and items.columns.columns == ["source", "name"]


def test_awkward_column_names_are_kept(from_text):
    names = ["ID", "_id", "group", "Group", "a*", "é ü"]
    items = from_text(NAMED.assign(**dict.fromkeys(names, "v")).to_csv(index=False))
    assert items.ids.to_list() == IDS and items.columns.columns == names
    assert read(NAMED.assign(**{"*": "v", "^a$": "v"})).columns.columns == ["*_", "^a$_"]


def test_a_matrix_with_headings_in_another_order(from_text):
    distances = pd.DataFrame(cdist(X, X), IDS, IDS)
    for text in (distances.to_csv(), distances[IDS[::-1]].to_csv(), distances.to_csv(index=False)):
        items = from_text(text, kind="distance")
        assert items.ids.to_list() == IDS and np.allclose(items.matrix, distances)
    with pytest.raises(InputError, match="--kind"):
        from_text(distances.to_csv())
    line = np.abs(np.arange(5)[:, None] - np.arange(5))
    assert np.array_equal(
        from_text(pd.DataFrame(line).to_csv(header=False, index=False), kind="distance").matrix, line
    )


def test_chunks_may_end_anywhere(from_text, monkeypatch):
    table = NAMED.assign(note='two\n\n"lines"')
    for chunk in range(1, 90, 8):
        monkeypatch.setattr(cells, "CHUNK", chunk)
        items = from_text(table.to_csv(index=False))
        assert np.allclose(items.vectors, X) and items.columns["note"].to_list() == table.note.tolist()


def test_a_folder_of_tables(tmp_path):
    NAMED[:5].to_csv(tmp_path / "a.csv", index=False)
    NAMED[5:][["f2", "f1", "f0", "id"]].to_csv(tmp_path / "b.csv", index=False)
    assert np.allclose(read(tmp_path).vectors, X) and read(tmp_path).ids.to_list() == IDS
    FRAME.to_csv(tmp_path / "c.csv", index=False)
    with pytest.raises(InputError, match=r"c\.csv.*differ in the columns 'id'"):
        read(tmp_path)


def test_labels_from_tables(tmp_path):
    NAMED.assign(who=list("xy") * 6, age=3).to_csv(tmp_path / "x.csv", index=False)
    with pytest.raises(InputError, match="--truth-column"):
        read_labels(tmp_path / "x.csv")
    labels = read_labels(tmp_path / "x.csv", "who")
    assert labels.ids.to_list() == IDS and labels.values.tolist() == list("xy") * 6
    (tmp_path / "names.txt").write_text("Ada\nBob\nAda\n")
    assert read_labels(tmp_path / "names.txt").values.tolist() == ["Ada", "Bob", "Ada"]
    (tmp_path / "people.csv").write_text("person\nAda\nBob\nAda\n")
    assert read_labels(tmp_path / "people.csv").values.tolist() == ["Ada", "Bob", "Ada"]
    assert read_labels(pd.Series([1, 2], ["a", "b"])).ids.to_list() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "thousands", "fraction"),
    [
        ("a;b\n950;3\n1.200;4\n7;5\n", "comma", "point"),
        ("a;b\n95;3\n1.234;4\n7;5\n", "comma", "point"),
        ("a;b\n2.345;0,5\n1.234;1,5\n3.456;2,5\n", "comma", None),
        ("a;b\n2.000.000;3\n1.234;4\n3.456;5\n", "comma", None),
        ('a,b\n950,3\n"1,234",4\n7,5\n', "point", "comma"),
        ('a,b\n"2,345",0.5\n"1,234",1.5\n"3,456",2.5\n', "point", "comma"),
    ],
)
def test_a_mark_that_may_be_one_of_thousands_needs_the_option(from_text, text, thousands, fraction):
    with pytest.raises(InputError, match=r"'\d[.,]\d{3}' in column 'a' may be \d{4} or \d\.\d+; .*--decimal"):
        from_text(text, vector_column="*")
    large = from_text(text, vector_column="*", decimal=thousands).vectors[1, 0]
    assert large in (1200, 1234)
    if fraction:
        assert from_text(text, vector_column="*", decimal=fraction).vectors[1, 0] == np.float32(large / 1000)


def test_thousands_late_in_a_file_in_weights_and_in_other_columns(from_text, monkeypatch):
    monkeypatch.setattr(cells, "CHUNK", 40)
    with pytest.raises(InputError, match="--decimal"):
        from_text("a;b\n" + "950;3\n17;4\n" * 30 + "1.200;5\n" + "950;3\n" * 30)
    edges = "from;to;count\na;b;950\nb;c;1.200\n"
    with pytest.raises(InputError, match="--decimal"):
        from_text(edges)
    assert from_text(edges, decimal="comma").edges.weights.tolist() == [950, 1200]
    assert from_text(edges, decimal="point").edges.weights.tolist() == [950, 1.2]
    priced = from_text('v,price\n"[1,2]",950\n"[3,4]",1.200\n"[5,7]",3\n')
    assert priced.columns["price"].to_list() == ["950", "1.200", "3"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1.200,2.500\n3.125,1.000\n4.000,9.750\n", [1.2, 3.125, 4]),
        ("a,b\n3,1.125\n2.375,1.5\n4,2\n", [3, 2.375, 4]),
        ("a,b\n0,1.125\n2.300,0\n4.000,2.100\n", [0, 2.3, 4]),
        ("a;b\n1,200;2,500\n3,125;1,000\n4,000;9,750\n", [1.2, 3.125, 4]),
        ("a;b\n1.200,5;2,5\n3.000,25;1,5\n4,5;9,5\n", [1200.5, 3000.25, 4.5]),
        ("a;b\n1 200,5;2,5\n3\xa0000;1,5\n4,5;9,5\n", [1200.5, 3000, 4.5]),
        ('a,b\n"1,200.5",2.5\n"3,000.25",1.5\n4.5,9.5\n', [1200.5, 3000.25, 4.5]),
    ],
)
def test_marks_that_the_file_itself_settles(from_text, text, expected):
    assert np.allclose(from_text(text).vectors[:, 0], expected)


def test_a_last_row_of_totals_is_refused_only_if_it_adds_up(from_text):
    def with_row(table, *cells, **options):
        return from_text(table.to_csv(index=False, **options) + ",".join(map(str, cells)))

    for word, row in (("Total", X.sum(0)), ("GRAND TOTAL:", X.sum(0).round(2)), ("Mean", X.mean(0))):
        with pytest.raises(InputError, match=r"last row holds the (totals|means).*delete it"):
            with_row(NAMED, word, *row)
    wide = pd.DataFrame(np.tile(X, 3))
    with pytest.raises(InputError, match="totals"):
        with_row(wide, *wide.sum(), header=False)
    assert with_row(NAMED, "total", 0.1, 0.2, 0.3).ids[-1] == "total"  # a word among word vectors
    assert len(from_text("x,y\n1,1\n2,2\n3,3\n")) == 3


def test_a_label_column_among_whole_numbers_is_refused(from_text):
    pixels, digits = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 256, (2000, 32))
    cases = [(pixels, digits), (codes, np.arange(2000) // 500), (codes, rng.integers(0, 600, 2000))]
    classes = rng.integers(0, 10, 2000)
    cases += [((rng.normal(0, 30, (10, 16))[classes] + rng.normal(0, 5, (2000, 16))).round(), classes)]
    cases += [(codes, rng.permutation(10**6)[:2000]), (rng.random((2000, 9)), np.arange(2000) // 1200)]
    for values, labels in cases:
        d, written = (
            values.shape[1],
            partial(pd.DataFrame.to_csv, header=False, index=False, float_format="%g"),
        )
        assert np.allclose(from_text(written(pd.DataFrame(values))).vectors, values, atol=1e-5)
        for both, asked in (((values, labels), f"1:{d}"), ((labels, values), f"2:{d + 1}")):
            text = written(pd.DataFrame(np.column_stack(both)))
            with pytest.raises(InputError, match=f"labels or ids.*--vector-column '{asked}'"):
                from_text(text)
            assert np.allclose(from_text(text, vector_column=asked).vectors, values, atol=1e-5)
            assert from_text(text, vector_column="*").vectors.shape[1] == d + 1


def test_a_large_adjacency_matrix_in_text_is_no_edge_list(from_text):
    ring = np.roll(np.eye(1100, dtype=int), 1, 1)
    items = from_text(pl.DataFrame(ring).write_csv(include_header=False), kind="graph", header=False)
    assert len(items) == 1100 and np.array_equal(items.edges.targets, (items.edges.sources + 1) % 1100)
