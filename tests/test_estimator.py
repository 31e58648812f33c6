import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import graphclust
from graphclust import GraphClust
from graphclust.metrics import quality


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_check_estimator():
    check_estimator(GraphClust())


def test_it_works_in_a_pipeline(people):
    vectors, truth = people([20] * 6)
    assert quality(truth, make_pipeline(PCA(16), GraphClust()).fit_predict(vectors)) > 95


def test_a_methods_parameters_survive_clone_and_set_params(people):
    vectors, _ = people([20] * 6)
    original = GraphClust("threshold", threshold=0.5)
    changed = clone(original).set_params(threshold=0.82, k=8)
    assert original.get_params()["threshold"] == 0.5
    expected = graphclust.cluster(vectors, "threshold", threshold=0.82, k=8)
    assert np.array_equal(changed.fit_predict(vectors), expected.labels)
    assert changed.n_clusters_ == expected.n_clusters > original.fit(vectors).n_clusters_
    with pytest.raises(ValueError, match="no parameter 'treshold'"):
        GraphClust("threshold", treshold=0.5).fit(vectors)


def test_it_takes_a_distance_matrix(people):
    vectors, truth = people([20] * 4)
    assert quality(truth, GraphClust("infomap", kind="distance").fit_predict(cdist(vectors, vectors))) == 100


@pytest.fixture
def halves(people):
    """Vectors to fit and others with their classes. Class 6 is small, and those above are strangers."""
    vectors, truth = people([30] * 6 + [6] + [1] * 10)
    order = np.argsort(truth, kind="stable")
    vectors, truth = vectors[order], truth[order]
    fit = (np.arange(len(truth)) % 3 > 0) & (truth < 7)
    return vectors[fit], truth[fit], vectors[~fit], truth[~fit]


@pytest.mark.parametrize("options", [{}, {"min_size": 5}, {"n_clusters": 3}, {"method": "leiden"}], ids=str)
def test_predict_finds_the_fitted_clusters_and_strangers(halves, options):
    vectors, truth, others, classes = halves
    if "n_clusters" in options:  # a cluster of unrelated classes is wide enough to take in strangers
        others, classes = others[classes < 7], classes[classes < 7]
    fitted = GraphClust(**options).fit(vectors)
    expected = np.full(17, -1)
    expected[truth] = fitted.labels_
    assert (expected[6] == -1) == ("min_size" in options)
    assert fitted.predict(others).tolist() == expected[classes].tolist()
    assert np.array_equal(fitted.predict(vectors), fitted.labels_)
    assert [fitted.predict(others[[row]])[0] for row in (0, -1)] == expected[classes[[0, -1]]].tolist()
    assert pickle.loads(pickle.dumps(fitted)).predict(others).tolist() == expected[classes].tolist()


def test_predict_agrees_with_a_database(people, tmp_path):
    vectors, _ = people([12] * 20, noise=1.6)
    graphclust.cluster(vectors[:180], db=tmp_path / "a.gcdb")
    with graphclust.Database(tmp_path / "a.gcdb") as db:
        expected = db.predict(vectors[180:])["cluster"].to_list()
    assert GraphClust().fit(vectors[:180]).predict(vectors[180:]).tolist() == expected


def test_predict_follows_the_last_fit_and_takes_any_plugin(halves):
    @dataclass
    class Components:
        keep: Any = None

        def cluster(self, graph):
            return np.array(graph.where(self.keep(graph.weights)).to_igraph().components("weak").membership)

    vectors, _, others, _ = halves
    fitted = GraphClust(Components(lambda weights: weights > 0.5)).fit(vectors)
    expected = fitted.predict(others)
    assert set(expected) == set(range(-1, 7))
    assert np.array_equal(fitted.set_params(method="absent").predict(others), expected)
    assert fitted.set_params(method="auto", n_clusters=2).fit(vectors).predict(others).max() == 1
    assert not hasattr(GraphClust(kind="distance"), "predict")


@pytest.mark.parametrize("reduced", [False, True])
def test_bertopic_fits_transforms_and_saves_with_it(halves, tmp_path, reduced):
    bertopic = pytest.importorskip("bertopic")
    vectors, truth, others, classes = halves
    reducer = PCA(16) if reduced else bertopic.dimensionality.BaseDimensionalityReduction()
    model = bertopic.BERTopic(umap_model=reducer, hdbscan_model=GraphClust(min_size=5))
    topics, probabilities = model.fit_transform([f"the word{number}" for number in truth], vectors)
    assert len(set(zip(truth, topics, strict=True))) == 7 and set(topics) == set(range(-1, 6))
    assert np.array_equal(probabilities, model.hdbscan_model.confidence_)
    model.save(tmp_path / "model", serialization="pickle")
    found = bertopic.BERTopic.load(str(tmp_path / "model")).transform(["text"] * len(others), others)[0]
    words = [model.get_topic(topic)[0][0] if topic >= 0 else None for topic in found]
    assert words == [f"word{number}" if number < 6 else None for number in classes]
