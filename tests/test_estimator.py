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
