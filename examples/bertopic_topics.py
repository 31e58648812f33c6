"""Let BERTopic find its topics with graphclust in place of HDBSCAN, then place new texts.

The vectors here are TF-IDF, so that nothing is downloaded. Without them, BERTopic embeds the texts itself.
"""

import random

from bertopic import BERTopic
from bertopic.dimensionality import BaseDimensionalityReduction
from sklearn.feature_extraction.text import TfidfVectorizer

from graphclust import GraphClust

SUBJECTS = [
    "invoice refund charged card payment receipt price subscription",
    "password reset locked account login code email verify",
    "parcel delivery late tracking courier address arrived lost",
]
rng = random.Random(0)
texts = [" ".join(rng.choices(words.split(), k=12)) for words in SUBJECTS for _ in range(40)]
words = TfidfVectorizer().fit(texts)

# graphclust needs no UMAP step. `min_size` does the work of BERTopic's `min_topic_size`.
model = BERTopic(umap_model=BaseDimensionalityReduction(), hdbscan_model=GraphClust(min_size=10))
model.fit(texts, words.transform(texts).toarray())
print(model.get_topic_info()[["Topic", "Count", "Name"]])

new = ["the courier lost my parcel, and tracking says that the delivery arrived late"]
topics, _ = model.transform(new, words.transform(new).toarray())
print(new[0], "->", model.topic_labels_[topics[0]])
