import datetime
import math

import networkx as nx
import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust.core import keywords as module
from graphclust.core.items import Items, row_ids

TOPICS = [["cat", "purr", "whisker"], ["rain", "cloud", "storm"], ["bread", "oven", "flour"]]


def described(labels, text_column=None, **columns):
    items = Items("vectors", row_ids(len(labels)), columns=pl.DataFrame(columns), text_column=text_column)
    return module.keywords(items, np.asarray(labels)).to_list()


@pytest.fixture
def notes():
    rng, topic = np.random.default_rng(0), np.repeat([0, 1, 2], [30, 20, 10])
    texts = [f"Today the {TOPICS[t][0]} and a {rng.choice(TOPICS[t][1:])}." for t in topic]
    return pl.DataFrame({"vector": np.eye(16)[topic] + rng.normal(0, 0.05, (60, 16)), "note": texts})


def test_words_are_ranked_as_by_the_plain_equation():
    rng = np.random.default_rng(1)
    labels = rng.integers(0, 6, 300) * 7 - 1
    texts = [{f"w{n:03}" for n in (rng.geometric(0.1, 9) + 3 * label) % 90} for label in labels]
    mean, expected = sum(map(len, texts)) / 6, []
    for label in np.unique(labels):
        own, scores = [text for text, at in zip(texts, labels, strict=True) if at == label], {}
        for word in sorted(set().union(*own)):
            count, total = sum(word in text for text in own), sum(word in text for text in texts)
            if count / len(own) >= 1.5 * (total - count) / (300 - len(own)):
                scores[word] = count * math.log(1 + mean / total)
        expected.append(sorted(scores, key=lambda word: -scores[word])[:8])
    assert described(labels, "t", t=[" ".join(text) for text in texts]) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's Ada's CAFÉ, isn’t it? https://a.example/x 2024", ["ada", "café"]),
        ("हिन्दी भाषा", ["भाषा", "हिन्दी"]),
        ("天气好", ["天气", "气好"]),
        ("?!", []),
        (None, []),
    ],
)
def test_words_of_any_script_stay_whole(text, words):
    assert described([0], "t", t=pl.Series([text], dtype=pl.String)) == [words]


def test_columns_that_set_a_cluster_apart_describe_it_and_noise_does_not():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], 40)
    found = described(
        labels,
        city=["Oslo"] * 40 + ["Rome", "Lima", "Kyiv", None] * 20,
        age=np.r_[np.arange(40) % 10, 30 + np.arange(40), 100 + np.arange(40)] + 0.5,
        noise=rng.normal(size=120),
        same=[1] * 120,
        unique=list(map(str, range(120))),
        box=[[1, 2]] * 120,
    )
    assert found == [["city=Oslo", "age<=30.5"], ["age=30.5..100.5"], ["age>100.5"]]
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(120)]
    assert described(labels, day=days)[0] == ["day<=2020-02-10"]


def test_keywords_reach_the_table_the_summary_and_gephi(notes, tmp_path):
    result = graphclust.cluster(notes, text_column="note", n_clusters=3)
    table = result.cluster_table()
    assert [set(words) for words in table["keywords"]] == list(map(set, TOPICS))
    assert all("cat" in text for text in table["texts"][0]) and table["texts"][0].n_unique() == 2
    assert "cluster 1 (20 items): rain, " in result.summary()
    merged = result.at(n_clusters=2).cluster_table()["keywords"]
    assert sorted(merged.list.len()) == [3, 6]
    for view in ("items", "clusters"):
        result.export(tmp_path / "a.gexf", view=view)
        assert nx.read_gexf(tmp_path / "a.gexf").nodes["0"]["label"].startswith("cat, ")


def test_a_database_remembers_the_text_column_and_counts_words_once(notes, tmp_path):
    graphclust.cluster(notes[:55], text_column="note", db=tmp_path / "a.gcdb", n_clusters=3)
    with graphclust.Database(tmp_path / "a.gcdb") as db:
        db.add(notes[55:])
        assert db.info()["text_column"] == "note"
        assert db.result().cluster_table()["keywords"][0][0] == "cat"
        counted = module._terms.cache_info().misses
        db.same("0", "30")
        assert {"cat", "rain"} <= set(db.result().cluster_table()["keywords"][0])
        assert module._terms.cache_info().misses == counted


@pytest.mark.parametrize(
    "dtype",
    [
        *(pl.Int8, pl.UInt64, pl.Int128, pl.Float16, pl.Float32, pl.Decimal(9, 2), pl.Boolean, pl.String),
        *(pl.Date, pl.Time, pl.Duration("ms"), pl.Datetime("ns", "Europe/Oslo"), pl.Categorical, pl.Enum),
    ],
    ids=str,
)
def test_a_column_of_any_plain_type_can_describe(dtype):
    column = pl.Series([0] * 20 + list(range(1, 20)) + [None])
    if dtype in (pl.Categorical, pl.Enum):
        column, dtype = column.cast(pl.String), pl.Enum(map(str, range(20))) if dtype == pl.Enum else dtype
    others = {"empty": pl.Series([None] * 40, dtype=dtype), "odd": [np.inf, np.nan] * 20, "null": [None] * 40}
    (word,), _ = described(np.arange(40) // 20, value=column.cast(dtype), **others)
    assert word.startswith(("value=", "value<="))
