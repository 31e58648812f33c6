"""Labelled sets made from packaged public data: python -m benchmarks.public_sets FOLDER

Needs Debian's wordnet-base, dataset-fashion-mnist and r-cran-mlbench, the `test` extra, and rdata.
"""

import argparse
import ast
import gzip
import importlib.util
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

Texts = dict[str, list[str]]  # by class
Named = Iterator[tuple[str, np.ndarray, np.ndarray]]
MINILM, E5 = "sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"
# WordNet's lexicographer files: animal, artifact, body, communication, feeling, food, location, person,
# plant, possession, quantity, state, substance and time.
FILES = ("05", "06", "08", "10", "12", "13", "15", "18", "20", "21", "23", "26", "27", "28")
LIBRARIES = (  # all under BSD, MIT or like terms
    "anndata distributed h5py matplotlib networkx numba numpy.polynomial pandas PIL scipy.linalg "
    "scipy.optimize scipy.signal scipy.stats skimage sklearn sympy.combinatorics sympy.physics torch.nn"
)


def wordnet(root: Path) -> tuple[Texts, Texts]:
    """Nouns with their definitions: by lexicographer file, and by the hypernym of 12 to 200 of them."""
    texts, parents, topics = {}, {}, defaultdict(list)
    for line in (root / "usr/share/wordnet/data.noun").read_text().splitlines():
        if not line.startswith(" "):
            head, gloss = line.split(" | ")
            fields = head.split()
            texts[fields[0]] = f"{fields[4].replace('_', ' ')}: {gloss.strip()}"
            parents[fields[0]] = next((fields[i + 1] for i, f in enumerate(fields) if f in ("@", "@i")), None)
            topics[fields[1]].append(texts[fields[0]])
    families = defaultdict(list)
    for synset, parent in parents.items():
        families[parent].append(texts[synset])
    return {file: topics[file] for file in FILES}, {k: v for k, v in families.items() if 12 <= len(v) <= 200}


def docstrings() -> Texts:
    """The docstrings of 20 words or more, by library."""
    found = {}
    for library in LIBRARIES.split():
        files = sorted(Path(importlib.util.find_spec(library).origin).parent.rglob("*.py"))
        texts = (
            ast.get_docstring(node)
            for file in files
            if "test" not in file.parent.name
            for node in ast.walk(ast.parse(file.read_bytes()))
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
        )
        found[library] = sorted({text for text in texts if text and len(text.split()) >= 20})
    return found


def embedded(classes: Texts, model: str, most: int, each: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `each` texts of up to `most` classes, as the model embeds their first 80 tokens."""
    from sentence_transformers import SentenceTransformer

    rng, encoder = np.random.default_rng(0), SentenceTransformer(model, device="cpu")
    encoder.max_seq_length = 80
    groups = [
        rng.permutation(classes[name])[:each].tolist() for name in rng.permutation(list(classes))[:most]
    ]
    x = encoder.encode([text for group in groups for text in group], prompt="query: " * (model == E5))
    return x, np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def fashion(root: Path) -> Named:
    import torch
    from transformers import AutoModel

    images, y = (
        np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8)[header:]
        for pattern, header in (("t10k-images*", 16), ("t10k-labels*", 8))
        for file in (root / "usr/share/datasets/fashion-mnist").glob(pattern)
    )
    images = images.reshape(-1, 1, 28, 28) / np.float32(255)
    yield "fashion_pca50", PCA(50, random_state=0).fit_transform(images.reshape(len(y), -1)), y
    model = AutoModel.from_pretrained("facebook/dinov2-small")
    large = torch.nn.functional.interpolate(torch.from_numpy(images[:3000]), 84, mode="bicubic")
    with torch.no_grad():
        parts = [
            model(((part - 0.45) / 0.225).expand(-1, 3, -1, -1)).pooler_output for part in large.split(50)
        ]
    yield "fashion_dinov2", torch.cat(parts).numpy(), y[:3000]


def tables(root: Path) -> Named:
    import rdata

    for name, table, label in (
        ("satellite", "Satellite", "classes"),
        ("letters", "LetterRecognition", "lettr"),
    ):
        frame = rdata.read_rda(root / f"usr/lib/R/site-library/mlbench/data/{table}.rda")[table]
        y = frame.pop(label).cat.codes.to_numpy()
        yield name, scale(frame.to_numpy(float))[:8000], y[:8000]


def sets(root: Path) -> Named:
    yield from tables(root)
    (topics, families), documented = wordnet(root), docstrings()
    yield "wordnet_topics", *embedded(topics, MINILM, 14, 400)
    yield "wordnet_families", *embedded(families, E5, 120, 200)
    yield "docstrings_minilm", *embedded(documented, MINILM, 18, 280)
    yield "docstrings_e5", *embedded(documented, E5, 8, 280)
    yield from fashion(root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--root", type=Path, default=Path("/"), help="where the packages are unpacked")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    for name, x, y in sets(options.root):
        np.savez(options.folder / f"{name}.npz", x=x.astype(np.float32), y=y.astype(np.int64))
        print(name, x.shape, len(np.unique(y)), flush=True)


if __name__ == "__main__":
    main()
