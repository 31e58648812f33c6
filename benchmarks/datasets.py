"""Data for the benchmarks: the labelled sets in a folder, and generated faces and texts."""

from pathlib import Path

import numpy as np

FIVE_SETS = ("lfw", "pins", "cfp", "omniglot", "clinc150")
# The level networks train on these, whose terms allow it, and on what `public_sets` makes, in this order.
TRAINING_SETS = (
    *("caltech101", "clinc150", "dblpacm_e5", "drybean", "mnist_pca50"),
    *("omniglot", "pendigits", "sc_pbmc68k", "sc_zhengmix8", "uci_segment"),
)
PUBLIC_SETS = (
    *("docstrings_e5", "docstrings_minilm", "fashion_dinov2", "fashion_pca50"),
    *("letters", "satellite", "wordnet_families", "wordnet_topics"),
)
VECTOR_SETS = (
    *("lfw", "lfw_arcface", "pins", "cfp", "cfp_arcface", "coil20"),
    *("tweet_minilm", "tweet_e5", "news20", "bbc", "sc_muraro", "uci_har"),
    *TRAINING_SETS,
)


def load(folder: str | Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Vectors (or distances) and true classes from `folder/name.npz`."""
    with np.load(Path(folder) / f"{name}.npz") as data:
        return data["x" if "x" in data else "distance"].astype(np.float32), data["y"]


def synthetic_faces(n: int, d: int = 256, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors and identities, with look-alikes, four poses, poor shots and MS-Celeb-1M's class sizes."""
    rng = np.random.default_rng(seed)
    decay = np.float32(40) / (40 + np.arange(d, dtype=np.float32))

    def directions(count: int) -> np.ndarray:
        return _unit(rng.standard_normal((count, d), np.float32) * decay)

    shots = np.clip(rng.lognormal(np.log(68) - 0.32, 0.8, n), 1, 600).astype(int)
    people = int(np.searchsorted(shots.cumsum(), n)) + 1
    who = rng.permutation(np.repeat(np.arange(people), shots[:people])[:n])
    family = rng.choice(directions(max(people // 6, 1)), people)
    identity = _unit(directions(people) + np.float32(rng.uniform(0.3, 1.3, (people, 1))) * family)
    poses = directions(4 * people).reshape(people, 4, d) * np.float32([[0.15], [0.4], [0.55], [0.7]])
    camera, artefacts = rng.uniform(0.75, 1.25, people), directions(8)
    vectors = np.empty((n, d), np.float32)
    for start in range(0, n, 1 << 16):
        person = who[start : start + (1 << 16)]
        m = len(person)
        blur = np.float32(camera[person] * rng.lognormal(-0.35, 0.35, m))[:, None]
        sharp = identity[person] + poses[person, rng.choice(4, m, p=[0.55, 0.25, 0.13, 0.07])]
        damage = blur * directions(m) + 0.8 * (blur - 0.7).clip(0) * rng.choice(artefacts, m)
        vectors[start : start + m] = _unit(sharp + damage)
    return vectors, who


def synthetic_texts(n: int, d: int = 384, seed: int = 0, topics: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors and topics. A topic is a broad cloud along 24 of 200 shared axes, without tight groups."""
    rng = np.random.default_rng(seed)
    centres, axes = (_unit(rng.standard_normal((count, d), np.float32)) for count in (topics, 200))
    topic = rng.integers(topics, size=n)
    vectors = rng.normal(0, 0.5 / d**0.5, (n, d)).astype(np.float32)
    for number, centre in enumerate(centres):
        members = topic == number
        vectors[members] += (
            0.45 * centre + rng.normal(0, 0.16, (members.sum(), 24)) @ rng.permutation(axes)[:24]
        )
    return _unit(vectors), topic


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
