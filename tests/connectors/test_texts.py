import numpy as np
import polars as pl
import pytest
from tools import missing

import graphclust
from graphclust import Database, InputError, readers
from graphclust.connectors.embedding import models, texts

SENTENCES = [
    *(f"My {cat} {does}." for cat in ("cat", "kitten") for does in ("purrs", "hunts mice", "naps", "meows")),
    *(
        f"{rain} is forecast {when}."
        for rain in ("Rain", "A storm")
        for when in ("today", "soon", "at 5", "again")
    ),
    *(f"{verb} the {bread}." for verb in ("Bake", "Knead") for bread in ("bread", "dough", "loaf", "rolls")),
]
NOTES = pl.DataFrame({"id": [f"n{i}" for i in range(24)], "note": SENTENCES, "stars": [1, 2, 3] * 8})


@pytest.fixture(scope="module")
def encoder():
    try:
        return texts._load(texts.DEFAULT)[0]
    except graphclust.GraphclustError as error:
        missing(str(error))


@pytest.fixture
def db(encoder, tmp_path):
    graphclust.cluster(NOTES[1:], text_column="note", db=tmp_path / "a.gcdb", n_clusters=3)
    with Database(tmp_path / "a.gcdb") as opened:
        yield opened


@pytest.fixture(scope="module")
def folders(encoder, tmp_path_factory):
    """The default model in a folder, and one with other weights."""
    folder = tmp_path_factory.mktemp("models")
    encoder.save(str(folder / "same"), create_model_card=False)
    other = texts._load(str(folder / "same"))[0]
    next(other.parameters()).data *= -1
    other.save(str(folder / "other"), create_model_card=False)
    return folder / "same", folder / "other"


def test_a_file_of_texts_is_embedded_clustered_and_described(encoder, tmp_path):
    blank = pl.DataFrame({"id": ["blank", "again"], "note": [" ", SENTENCES[0]], "stars": [1, 1]})
    pl.concat([NOTES, blank]).write_csv(tmp_path / "notes.csv")
    result = graphclust.cluster(tmp_path / "notes.csv", text_column="note")
    vectors = result.items.vectors
    np.testing.assert_allclose(vectors[:24], encoder.encode(SENTENCES), atol=1e-5)
    assert not vectors[24].any() and (vectors[25] == vectors[0]).all()
    assert result.settings["metric"] == "cosine" and (result.labels == result.labels[24]).sum() == 1
    labels = result.at(n_clusters=3).labels[:24].reshape(3, 8)
    assert (labels == labels[:, :1]).all() and len(set(labels[:, 0])) == 3
    assert "forecast" in result.summary() and "1 item without text" in result.summary()


def test_a_database_embeds_later_texts_with_its_own_model(db, monkeypatch):
    assert db.info()["model"].startswith(f"{texts.DEFAULT}@")
    cats, bread = db.result().labels[[0, -1]]
    assert db.predict(["My cat purrs loudly.", "Bake the bread now."])["cluster"].to_list() == [cats, bread]
    added = db.add(NOTES).labels
    assert added[0] in added[1:8] and len(db) == 24
    db.update(pl.DataFrame({"id": ["n1"], "note": ["Knead the bread dough."]}))
    assert db.result().items.vectors[0] @ db.result().items.vectors[19] > 0.8
    monkeypatch.setattr(texts, "_load", None)  # stored texts need no model
    db.add(NOTES[2:].rename({"note": "Note"}))
    db.update(pl.DataFrame({"id": ["n1"], "stars": [5]}))
    assert len(db) == 24 and db.result().items.texts.count() == 24


def test_two_models_are_never_mixed(db, folders):
    same, other = folders
    bare = pl.DataFrame({"id": ["x"], "vector": np.ones((1, 384))})
    for refused in (db.add, db.predict):
        with pytest.raises(InputError, match="cannot be mixed"):
            refused(NOTES[:1], model=other)
    with pytest.raises(InputError, match="cannot be mixed"):
        db.update(NOTES[1:3], model=other)
    with pytest.raises(InputError, match="do not say what made them"):
        db.add(bare)
    with pytest.raises(InputError, match="cannot be mixed"):
        db.add(bare, model="intfloat/e5-small-v2")
    assert len(db) == 23 and not db.history().height
    db.add(NOTES[:1], model=same)
    db.add(bare, model=same)
    db.remove("x")
    db.update(NOTES, model=other)
    assert models.name_of(db.info()["model"]) == str(other)
    db.undo()
    assert models.name_of(db.info()["model"]) == str(same)


def test_texts_beside_vectors_only_describe_them(tmp_path, monkeypatch):
    monkeypatch.setattr(texts, "_load", None)
    vectors = np.random.default_rng(0).normal(size=(24, 384)).astype(np.float32)
    with Database(tmp_path / "a.gcdb") as db:
        db.add(NOTES.with_columns(embedding=vectors))
        db.update(NOTES, text_column="note")
        assert (db.result().items.vectors == vectors).all() and db.info()["text_column"] == "note"
        with pytest.raises(InputError, match="does not record a model for texts"):
            db.add(NOTES.drop("id"))


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
@pytest.mark.parametrize(
    "more", [{}, {"source": "web", "target": "a b"}, {f"m{'x' * i}": i / 3 for i in range(20)}]
)
def test_prose_does_not_confuse_the_table_reader(tmp_path, suffix, more):
    prose = ["1 2 3 go; 4 5", "#tag; 10 20", "# so; 7 8 9", 'say "hi", then\n2; 3', "007", "Total; 1 1"]
    table = pl.DataFrame({"text": prose}).with_columns(**{name: pl.lit(v) for name, v in more.items()})
    table.write_csv(tmp_path / f"a{suffix}", separator="," if suffix == ".csv" else "\t")
    items = readers.read_texts(tmp_path / f"a{suffix}", readers.Reading(text_column="text"))
    assert items.columns.equals(table)


def test_bad_input_is_named(encoder, tmp_path):
    with pytest.raises(InputError, match="no column 'text'; the columns are 'id', 'note'"):
        graphclust.cluster(NOTES, text_column="text")
    with pytest.raises(InputError, match="holds no text"):
        graphclust.cluster(["", " "], text_column="text")
    with pytest.raises(InputError, match="cannot load the model"):
        graphclust.cluster(NOTES, text_column="note", model=tmp_path)
