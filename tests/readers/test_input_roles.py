"""When a column gives sources or name tags, and how a database remembers that."""

import unicodedata

import numpy as np
import polars as pl
import pytest

from graphclust import Database, InputError
from graphclust.database.operations import inputs
from graphclust.readers import read, read_corrections, respell

X = np.random.default_rng(0).standard_normal((12, 16))
TABLE = pl.DataFrame({"id": list("abcdefghijkl"), "vector": X}).with_columns(
    source=pl.col("id") + ".jpg", name=pl.Series(["Ada", None, None] * 4), who=pl.col("id").str.to_uppercase()
)
BOXED = TABLE.with_columns(box=[1, 2, 30, 40])


def nfd(text):
    return unicodedata.normalize("NFD", text)


def test_name_and_source_are_plain_columns_and_the_notes_say_how_to_use_them():
    items = read(TABLE)
    assert items.sources is None and items.names is None
    assert items.columns.columns == ["source", "name", "who"]
    assert "--source-column source" in items.notes[0] and "--name-column name" in items.notes[1]


@pytest.mark.parametrize(
    "box",
    [
        "box",
        "bbox",
        "faceBox",
        "left top right bottom",
        "X Y Width Height",
        "bbox_x1 bbox_y1 bbox_x2 bbox_y2",
    ],
)
def test_source_is_a_photo_beside_a_box(box):
    table = TABLE.with_columns(**dict.fromkeys(box.split(), 1))
    assert read(table).sources.equals(TABLE["source"]) and read(table).names is None
    assert read(table, source_column="none").sources is None


@pytest.mark.parametrize("columns", ["inbox", "x y", "width height"])
def test_what_is_no_box(columns):
    assert read(TABLE.with_columns(**dict.fromkeys(columns.split(), 1))).sources is None


def test_tags_and_sources_ignore_differences_that_do_not_show():
    spellings = [nfd("Zoé B"), "Zoé B", " Zoé\xa0 B ", "Zoe B"] * 3
    items = read(TABLE.with_columns(who=pl.Series(spellings)), name_column="who", source_column="who")
    assert items.names[:4].to_list() == ["Zoé B"] * 3 + ["Zoe B"]
    assert items.sources[:4].to_list() == [nfd("Zoé B")] * 3 + [
        "Zoe B"
    ]  # a path keeps a spelling that exists


def test_an_exact_spelling_wins_and_an_ambiguous_one_is_left():
    known = pl.Series(["a", "a ", "é"])
    assert respell(pl.Series(["a ", " a", nfd("é "), "z", None]), known).to_list() == [
        "a ",
        " a",
        "é",
        "z",
        None,
    ]


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "format 1"])
@pytest.mark.parametrize(
    ("first", "options", "later", "source", "name"),
    [
        (TABLE, {}, BOXED, None, None),
        (BOXED, {}, TABLE, "source", None),
        (BOXED, {"source_column": "none"}, BOXED, None, None),
        (TABLE, {"source_column": "source", "name_column": "name"}, TABLE, "source", "name"),
        (TABLE, {"source_column": "who", "name_column": "who"}, BOXED, "who", "who"),
        (TABLE, {"name_column": "who"}, TABLE.drop("who"), None, None),
    ],
)
def test_a_database_remembers_the_choice(tmp_path, recorded, first, options, later, source, name):
    with Database(tmp_path / "a.gcdb") as db:
        db.cluster("threshold")
        db.add(first[:6], **options)
    with Database(tmp_path / "a.gcdb", read_only=True) as db:
        state = db._state if recorded else db._state.with_facts(source_column=None, name_column=None)
    for table, described in ((later[6:], False), (later[6:].drop("vector"), True)):
        items = inputs.items(state, table, {}, described)
        assert (items.source_column, items.name_column) == (source, name)
        assert items.names is None if name is None else items.names.to_list() == table[name].to_list()


def test_corrections_find_their_items(tmp_path):
    (tmp_path / "a.csv").write_text(nfd("Answer; item; other\nYes; été; 007 \n;a;b\nn;007;7\n"), "utf-8")
    found = inputs.corrections(tmp_path / "a.csv", pl.Series(["7", "007", "été"]))
    assert found == [("same", "été", "007"), ("different", "007", "7")]
    with pytest.raises(InputError, match="row 1 needs"):
        read_corrections([("maybe", "a", "b")])
