"""Vectors for texts, by Sentence Transformers."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ... import progress, readers
from ...core.errors import InputError
from ...core.items import Items
from ...export.summary import counted
from . import models
from .models import Stored

DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 32


def read(source: Any, reading: readers.Reading, stored: Stored) -> Items | None:
    """A table's items with the vectors of their texts, or None if it has vectors of its own.

    Equal texts get equal vectors, stored ones included, and an empty text gets zeros.
    """
    items = readers.read_texts(source, reading)
    if items is None or items.texts is None:
        return None
    embedded_here = models.digest_of(stored.model) and not stored.photos
    if stored.action == "update" and reading.model is None and not embedded_here:
        return items  # the texts only describe the stored vectors
    texts = items.texts.str.strip_chars().replace("", None)
    if not texts.count():
        raise InputError(f"the column {items.text_column!r} holds no text")
    name, model, encoder = stored.choose(reading.model, DEFAULT, photos=False), stored.model, None
    known, old = pl.Series(dtype=pl.String), None
    if stored.items is not None and (before := stored.items()).texts is not None:
        known, old = before.texts.str.strip_chars(), before.vectors
    if reading.model is not None or not texts.is_in(known.implode()).all():
        encoder, model = _load(name)
        stored.check(model)
    if stored.model is None or model is None or not models.same(stored.model, model):
        known = known.clear()
    first = (known.is_first_distinct() & known.is_not_null()).arg_true()
    rows = texts.replace_strict(known.gather(first), first, default=None, return_dtype=pl.Int64)
    new = texts.is_not_null() & rows.is_null()
    distinct = texts.filter(new).unique().sort()
    made = _encode(encoder, distinct) if len(distinct) else old
    assert made is not None
    vectors = np.zeros((len(items), made.shape[1]), np.float32)
    vectors[new.to_numpy()] = made[distinct.search_sorted(texts.filter(new)).to_numpy()]
    if old is not None and rows.count():
        vectors[rows.is_not_null().to_numpy()] = old[rows.drop_nulls().to_numpy()]
    notes = [f"the vectors are of the column {items.text_column!r}, by the model {name}"]
    notes += [f"{counted(texts.null_count(), 'item')} without text"] if texts.has_nulls() else []
    return replace(items, vectors=vectors, model=model, notes=(*items.notes, *notes))


def _load(name: str) -> tuple[Any, str]:
    """The encoder, and its name with a digest. No code that comes with a model is run."""
    with models.loading(name):
        library = models.library("sentence_transformers", "texts")
        models.library("transformers", "texts").utils.logging.disable_progress_bar()
        encoder, digest = library.SentenceTransformer(name, trust_remote_code=False), hashlib.sha256()
    for weights in encoder.parameters():
        digest.update(weights.detach().float().cpu().contiguous().numpy())
    return encoder, f"{name}@{digest.hexdigest()[: models.DIGITS]}"


def _encode(encoder: Any, texts: pl.Series) -> np.ndarray:
    """Texts of like length share a batch, which then needs little padding."""
    order, parts = np.argsort(-texts.str.len_chars().cast(pl.Int64).to_numpy(), kind="stable"), []
    with progress.step("Embedding texts", len(texts)) as advance:
        for start in range(0, len(texts), BATCH):
            batch = texts.gather(order[start : start + BATCH]).to_list()
            parts.append(encoder.encode(batch, normalize_embeddings=True, show_progress_bar=False))
            advance(len(batch))
    return np.concatenate(parts)[np.argsort(order)]
