"""Train DA-Net on labelled people, then cluster people that it has never seen.

The vectors are generated here; real ones come from a face model.
"""

import tempfile
from pathlib import Path

import numpy as np

import graphclust
from graphclust.danet import DANet
from graphclust.metrics import quality


def faces(people: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """15 noisy shots of each person."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), 15)
    return rng.standard_normal((people, 48))[who] + rng.standard_normal((len(who), 48)), who


known, names = faces(40, seed=0)
unseen, truth = faces(40, seed=1)

net = DANet(epochs=3).fit(known, names)
print(net.summary())

with tempfile.TemporaryDirectory() as folder:
    model = Path(folder) / "model.safetensors"
    net.save(model)
    result = graphclust.cluster(unseen, method="danet", model=model)
print(f"danet: {result.n_clusters} clusters of 40 people, Q {quality(truth, result.labels):.1f}")

# The refined vectors serve any clusterer.
for title, vectors in (("original", unseen), ("refined", net.transform(unseen))):
    labels = graphclust.cluster(vectors, method="threshold").labels
    print(f"threshold on the {title} vectors: Q {quality(truth, labels):.1f}")
