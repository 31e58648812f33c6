import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from graphclust import InputError
from graphclust.metrics import evaluate, quality


def dense_scores(truth, labels):
    same, joined = truth[:, None] == truth, labels[:, None] == labels
    off = ~np.eye(len(truth), dtype=bool)
    right = (same & joined)[off]
    scores = {
        "pairwise_precision": right.sum() / joined[off].sum() if joined[off].any() else 1,
        "pairwise_recall": right.sum() / same[off].sum() if same[off].any() else 1,
        "bcubed_precision": ((same & joined).sum(1) / joined.sum(1)).mean(),
        "bcubed_recall": ((same & joined).sum(1) / same.sum(1)).mean(),
        "nmi": normalized_mutual_info_score(truth, labels),
        "ari": adjusted_rand_score(truth, labels),
    }
    for family in ("pairwise", "bcubed"):
        p, r = scores[f"{family}_precision"], scores[f"{family}_recall"]
        scores[f"{family}_f"] = 2 * p * r / (p + r) if p + r else 0
    scores["q"] = (scores["pairwise_f"] + scores["bcubed_f"]) / 2
    counts = {"clusters": len(set(labels)), "true_clusters": len(set(truth)), "items": len(truth)}
    return {name: 100 * value for name, value in scores.items()} | counts


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 7)), min_size=1, max_size=40))
def test_scores_match_their_definitions(rows):
    truth, labels = np.array(rows).T
    expected = dense_scores(truth, labels)
    assert evaluate(truth, labels) == pytest.approx(expected, abs=1e-9)
    assert quality(truth, labels) == pytest.approx(expected["q"])


def test_each_negative_label_is_a_cluster_of_one():
    assert evaluate([0, 0, 1, 1], [-1, -1, 5, 5]) == pytest.approx(evaluate([0, 0, 1, 1], [0, 1, 2, 2]))


def test_text_labels_score_like_numbers():
    names = np.array(["Ada", "Ada", "Bo", "Cy"], object)
    assert evaluate(names, ["x", "y", "y", "z"]) == evaluate([0, 0, 1, 2], [0, 1, 1, 2])


def test_huge_clusters_do_not_overflow():
    n = 400_000
    scores = evaluate(np.arange(n) % 2, np.zeros(n, np.int32))
    assert scores["pairwise_precision"] == pytest.approx(100 * (n / 2 - 1) / (n - 1))
    assert scores["ari"] == 0


@pytest.mark.parametrize(
    ("truth", "labels"),
    [([], []), ([1, 2], [1]), ([[1]], [[1]]), ([1, np.nan], [0, 0]), (["a", None], [0, 0])],
)
def test_unusable_labels_are_refused(truth, labels):
    with pytest.raises(InputError):
        evaluate(truth, labels)
