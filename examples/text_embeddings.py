"""Group support tickets by topic, then find those that were sent twice.

The embedding here is TF-IDF, so that nothing is downloaded. With the extra `texts`, leave the vectors out,
and `text_column` embeds the texts with a sentence model.
"""

import random

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

import graphclust

TOPICS = {
    "billing": "invoice refund charged card payment receipt price subscription",
    "login": "password reset locked account login code email verify",
    "shipping": "parcel delivery late tracking courier address arrived lost",
    "crash": "app crash freezes update screen error restart phone",
}


def tickets() -> pl.DataFrame:
    rng = random.Random(0)
    rows = [
        {"topic": topic, "text": " ".join(rng.choices(words.split(), k=12))}
        for topic, words in TOPICS.items()
        for _ in range(25)
    ]
    rows += [row | {"text": row["text"].upper() + "!"} for row in rows[::20]]
    return pl.DataFrame(rows).with_row_index("id")


def embed(texts: list[str]):
    return TfidfVectorizer().fit_transform(texts).toarray()


table = tickets()
table = table.with_columns(vector=embed(table["text"].to_list()))

topics = graphclust.cluster(table, text_column="text")
print(topics.summary())
print(topics.cluster_table().select("size", "keywords", "texts"))
print(f"Q against the true topics: {graphclust.metrics.quality(table['topic'], topics.labels):.1f}")

copies = graphclust.cluster(table, method="duplicates", threshold=0.999).to_polars()
print(copies.filter(pl.col("id") != pl.col("representative")).select("id", "representative", "text"))
