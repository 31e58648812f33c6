"""graphclust as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from . import api
from .core.errors import check_choice
from .methods import registry
from .neighbors import Search


class GraphClust(ClusterMixin, BaseEstimator):
    """Clusters the rows of X, or with `kind` "distance" or "affinity", the items of a square matrix X.

    The arguments are those of `graphclust.cluster`. Other keywords are the method's parameters, and take
    part in `get_params`, `set_params` and `clone`. `fit` sets `labels_` (n,), `confidence_` (n,),
    `n_clusters_` and `result_`.

    >>> GraphClust("threshold", threshold=0.9).fit_predict([[1, 0], [1, 0.1], [0, 1]]).tolist()
    [0, 0, 1]
    """

    def __init__(
        self,
        method: Any = registry.DEFAULT,
        *,
        kind: str = "vectors",
        metric: str | None = None,
        k: int | None = None,
        engine: str = "auto",
        device: str = "auto",
        random_state: Any = 0,
        **parameters: Any,
    ) -> None:
        self.method = method
        self.kind = kind
        self.metric = metric
        self.k = k
        self.engine = engine
        self.device = device
        self.random_state = random_state
        self._parameters = parameters

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._parameters

    def set_params(self, **params: Any) -> Self:
        own = {name: params.pop(name) for name in self._get_param_names() if name in params}
        self._parameters = self._parameters | params
        return super().set_params(**own)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster X. y is ignored."""
        check_choice("kind", self.kind, ("vectors", "distance", "affinity"))
        X = validate_data(self, X, accept_sparse="csr", dtype=(np.float32, np.float64))
        seed = self.random_state
        seed = int(
            seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31 - 1)
        )
        search = Search(self.metric, self.k, self.engine, self.device, seed=seed)
        self.result_ = api.run(X, self.method, self._parameters, search, {"kind": self.kind})
        self.labels_, self.confidence_ = self.result_.labels, self.result_.confidence
        self.n_clusters_ = self.result_.n_clusters
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kind != "vectors"
        tags.input_tags.sparse = True
        return tags
