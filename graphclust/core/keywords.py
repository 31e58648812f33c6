"""What each cluster is about: the words of its texts, or else the column values that set it apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import polars.selectors as cs

from .items import Items

if TYPE_CHECKING:
    import scipy.sparse as sp

WORDS = 8  # listed for each cluster
VALUES = 3  # likewise, each of another column
MIN_LIFT = 1.5  # how many times as common a term must be inside a cluster as outside it
MIN_Z = 3  # standard deviations by which a value's count must exceed that of a random cluster
# A Chinese or Japanese character is paired with each neighbour, as those scripts have no spaces.
_WORD = r"\p{Han}{2}|[\p{L}--\p{Han}][\w--\p{Han}]+"
_NO_WORDS = r"https?://\S+|\b\w+n['’]t\b|['’](?:s|m|d|re|ve|ll)\b"
_PLAIN = cs.string(include_categorical=True) | cs.enum() | cs.boolean() | cs.numeric() | cs.temporal()


def keywords(items: Items, labels: np.ndarray) -> pl.Series:
    """Describe each cluster in a few terms, the most telling first.

    Texts are described by class-based TF-IDF (Grootendorst 2022, arXiv:2203.05794), in which a text counts
    once for each of its words. Without a text column, a cluster is described by the values or ranges that
    most of its members have, and that are significantly rarer elsewhere.

    Parameters
    ----------
    items : Items
    labels : ndarray of shape (n,)

    Returns
    -------
    polars.Series
        A list of strings, which may be empty, for each of `numpy.unique(labels)`.

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> from graphclust.core.items import Items, row_ids
    >>> from graphclust.core.keywords import keywords
    >>> notes = pl.DataFrame({"note": ["The cat purrs", "A cat", "Rain again"]})
    >>> keywords(Items("vectors", row_ids(3), columns=notes, text_column="note"), np.array([0, 0, 1]))[0][0]
    'cat'
    """
    texts, terms = items.texts, None
    if items.columns is not None and len(labels):
        terms = _terms(_Content(items.columns if texts is None else texts.to_frame()), texts is not None)
    if terms is None:
        return pl.Series("keywords", [[]], pl.List(pl.String)).new_from_index(0, len(np.unique(labels)))
    return _best(terms, texts is not None, labels.astype(np.int64).tobytes()).clone()


@lru_cache(4)
def _best(terms: "_Terms", is_text: bool, packed_labels: bytes) -> pl.Series:
    """Cached, since naming or hiding a cluster changes no label."""
    labels = np.frombuffer(packed_labels, np.int64)
    n_clusters = len(np.unique(labels))
    table, n = terms.per_cluster(labels), len(labels)
    count, size, total = (pl.col(name).cast(pl.Float64) for name in ("count", "size", "total"))
    inside, outside = count / size, (total - count) / (n - size).clip(1)
    table = table.filter(inside >= MIN_LIFT * outside)
    if is_text:
        score = count * (1 + terms.matrix.nnz / n_clusters / total).log()
    else:
        variance = size * total / n * (1 - total / n) * (n - size) / max(n - 1, 1)  # hypergeometric
        z = np.sqrt(MIN_Z**2 + 2 * np.log(len(np.unique(terms.columns))))  # Bonferroni's correction, roughly
        significant = count - size * total / n > z * variance.sqrt()
        table, score = table.filter(significant, count > 1, inside >= 0.5), inside - outside
    table = table.sort("cluster", -score, "term")
    if not is_text:
        table = table.unique(["cluster", "column"], keep="first", maintain_order=True)
    best = table.group_by("cluster").agg(pl.col("term").head(WORDS if is_text else VALUES))
    clusters = pl.DataFrame({"cluster": np.arange(n_clusters)})
    found = clusters.join(best, "cluster", "left", maintain_order="left")["term"].fill_null([])
    return found.list.eval(pl.lit(terms.names).gather(pl.element())).alias("keywords")


@dataclass(frozen=True, eq=False)
class _Terms:
    """Which items have which words or values."""

    matrix: "sp.csr_array"  # (items, terms) ones
    names: pl.Series  # (terms,)
    columns: np.ndarray  # (terms,) the number of the column that each is from

    def per_cluster(self, labels: np.ndarray) -> pl.DataFrame:
        """A row for each term in each cluster: its `count` there, its `total`, and the cluster's `size`."""
        import scipy.sparse as sp

        _, dense, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        members = sp.csr_array((np.ones(len(dense), np.int32), (dense, np.arange(len(dense)))))
        counts = (members @ self.matrix).tocoo()
        cluster, term = counts.row.astype(np.int64), counts.col
        totals = np.bincount(term, counts.data)
        return pl.DataFrame({"cluster": cluster, "term": term, "count": counts.data}).with_columns(
            size=sizes[cluster], total=totals[term], column=self.columns[term]
        )


@dataclass(frozen=True, eq=False)
class _Content:
    """A table as a cache key. A database makes new `Items` after every edit, with the same columns."""

    table: pl.DataFrame

    def __hash__(self) -> int:
        return hash(self.table.shape)

    def __eq__(self, other: object) -> bool:
        mine, theirs = self.table, other.table if isinstance(other, _Content) else pl.DataFrame()
        return mine.schema == theirs.schema and mine.select(_PLAIN).equals(theirs.select(_PLAIN))


@lru_cache(1)
def _terms(content: _Content, is_text: bool) -> _Terms | None:
    return _words(content.table.to_series()) if is_text else _values(content.table.select(_PLAIN))


def _words(texts: pl.Series) -> _Terms | None:
    from sklearn.feature_extraction.text import CountVectorizer

    plain = texts.fill_null("").str.normalize("NFKC").str.to_lowercase().str.replace_all(_NO_WORDS, " ")
    words = plain.str.replace_all(r"(\p{Han})", "$1 $1").str.extract_all(_WORD).list.join(" ")
    counter = CountVectorizer(token_pattern=r"\S+", stop_words="english", binary=True, dtype=np.int32)
    try:
        matrix = counter.fit_transform(words)
    except ValueError:  # there is no word
        return None
    names = pl.Series(counter.get_feature_names_out(), dtype=pl.String)
    return _Terms(matrix, names, np.zeros(len(names), np.int32))


def _values(table: pl.DataFrame) -> _Terms | None:
    rows, terms, names, columns = [], [], list[pl.Series](), list[int]()
    for number, column in enumerate(table):
        for codes, spelled in _categories(column):
            rows.append(codes.is_not_null().arg_true().to_numpy())
            terms.append(len(columns) + codes.drop_nulls().cast(pl.Int64).to_numpy())
            names.append(column.name + spelled)
            columns += [number] * len(spelled)
    if not columns:
        return None
    import scipy.sparse as sp

    places = np.concatenate(rows), np.concatenate(terms)
    matrix = sp.csr_array((np.ones(len(places[0]), np.int32), places), shape=(len(table), len(columns)))
    return _Terms(matrix, pl.concat(names), np.array(columns))


def _categories(column: pl.Series) -> Iterator[tuple[pl.Series, pl.Series]]:
    """The values that repeat, and the thirds of an ordered column: each item's code, and their names."""
    column = column.fill_nan(None) if column.dtype.is_float() else column
    values = column.filter(column.is_duplicated()).drop_nulls().unique().sort()
    if len(values):
        codes = column.replace_strict(values, np.arange(len(values)), default=None, return_dtype=pl.Int64)
        yield codes, "=" + _spelled(values)
    if (column.dtype.is_numeric() or column.dtype.is_temporal()) and column.n_unique() > 4:
        ordered = column.drop_nulls().sort()
        bounds = ordered.gather([len(ordered) // 3, 2 * len(ordered) // 3])
        low, high = _spelled(bounds)
        frame = pl.DataFrame({"value": column})
        third = sum((pl.col("value") > pl.lit(bounds[i : i + 1]).first()).cast(pl.Int64) for i in range(2))
        yield frame.select(third).to_series(), pl.Series([f"<={low}", f"={low}..{high}", f">{high}"])


def _spelled(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return values.cast(pl.Float64).round_sig_figs(6).cast(pl.String).str.strip_suffix(".0")
    if values.dtype.is_temporal():
        return values.dt.to_string().str.replace(r"\.0+\b", "")
    return values.cast(pl.String).str.replace(r"(?s)^(.{39}).{2,}", "$1…")
