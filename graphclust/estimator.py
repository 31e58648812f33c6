"""graphclust as a scikit-learn estimator."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from . import api, readers
from .core.errors import InputError, check_choice
from .methods import registry
from .methods.result import Result

if TYPE_CHECKING:
    from .database.state import State

# What `predict` derives from a fit. It is kept out of the estimator, which `predict` must not change.
_STATES: "WeakKeyDictionary[Result, State]" = WeakKeyDictionary()


class GraphClust(ClusterMixin, BaseEstimator):
    """`graphclust.cluster` as a scikit-learn estimator.

    Parameters
    ----------
    method : str, class or instance
    level, n_clusters, min_size : int, optional
        Another cut of the hierarchy than the method's choice: see `Result.at`.
    kind : {"vectors", "distance", "affinity"}
        Whether X holds a row for each item, or is a square matrix.
    metric, k, engine, device
        The neighbour search, as for `graphclust.cluster`.
    random_state : int, RandomState or None
    **parameters
        The method's parameters, which take part in `get_params`, `set_params` and `clone`. One that has
        the name of a keyword above gets that keyword.

    Attributes
    ----------
    labels_, confidence_ : ndarray of shape (n,)
    probabilities_ : ndarray of shape (n,)
        `confidence_` under HDBSCAN's name for it, which BERTopic reads.
    n_clusters_ : int
    result_ : Result

    Examples
    --------
    >>> from graphclust import GraphClust
    >>> GraphClust("threshold", threshold=0.9).fit_predict([[1, 0], [1, 0.1], [0, 1]]).tolist()
    [0, 0, 1]
    """

    def __init__(
        self,
        method: Any = registry.DEFAULT,
        *,
        level: int | None = None,
        n_clusters: int | None = None,
        min_size: int | None = None,
        kind: str = "vectors",
        metric: str | None = None,
        k: int | None = None,
        engine: str = "auto",
        device: str = "auto",
        random_state: Any = 0,
        **parameters: Any,
    ) -> None:
        self.method = method
        self.level = level
        self.n_clusters = n_clusters
        self.min_size = min_size
        self.kind = kind
        self.metric = metric
        self.k = k
        self.engine = engine
        self.device = device
        self.random_state = random_state
        self._parameters = parameters

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords, and the method's parameters that were given.

        Parameters
        ----------
        deep : bool

        Returns
        -------
        dict

        Examples
        --------
        >>> from graphclust import GraphClust
        >>> GraphClust("leiden", resolution=0.5).get_params()["resolution"]
        0.5
        """
        return super().get_params(deep) | self._parameters

    def set_params(self, **params: Any) -> Self:
        """Set keywords and the method's parameters. Any other name raises ValueError.

        Parameters
        ----------
        **params

        Returns
        -------
        self

        Examples
        --------
        >>> from graphclust import GraphClust
        >>> GraphClust().set_params(method="leiden", resolution=0.5).get_params()["resolution"]
        0.5
        """
        own = {name: params.pop(name) for name in self._get_param_names() if name in params}
        try:
            known = registry.parameters(registry.class_of(own.get("method", self.method))) if params else {}
        except InputError:  # as in scikit-learn, a wrong value is left for `fit` to refuse
            known = params
        if unknown := params.keys() - known:
            valid = ", ".join(sorted({*self._get_param_names(), *known}))
            raise InputError(f"Invalid parameter {min(unknown)!r} for {self}. Valid parameters are: {valid}")
        self._parameters = self._parameters | params
        return super().set_params(**own)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster X.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d) or (n, n)
        y : ignored

        Returns
        -------
        self

        Examples
        --------
        >>> from graphclust import GraphClust
        >>> from sklearn.datasets import load_iris
        >>> GraphClust(n_clusters=3).fit(load_iris().data).n_clusters_
        3
        """
        defaults = self.__init__.__kwdefaults__  # type: ignore[misc]
        given = {name: getattr(self, name) for name in defaults if name != "random_state"}
        given = {name: value for name, value in given.items() if value != defaults[name]}
        parameters, options = api.split_keywords(self.method, given)
        check_choice("kind", options.setdefault("kind", "vectors"), ("vectors", "distance", "affinity"))
        X = validate_data(self, X, accept_sparse="csr", dtype=(np.float32, np.float64))
        seed = self.random_state
        options["seed"] = int(
            seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31 - 1)
        )
        parameters |= self._parameters
        self.result_ = api.run(X, self.method, parameters, options)
        self._fitted_method = self.method, parameters, options["seed"]
        self.labels_, self.confidence_ = self.result_.labels, self.result_.confidence
        self.n_clusters_, self.probabilities_ = self.result_.n_clusters, self.confidence_
        return self

    @available_if(lambda self: self.kind == "vectors")
    def predict(self, X: Any) -> np.ndarray:
        """Find the fitted clusters of new vectors, as `Database.predict` does. The fit does not change.

        Parameters
        ----------
        X : array or sparse matrix of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)
            Values of `labels_`. -1 is for a stranger, and for a cluster that `min_size` leaves out.

        Examples
        --------
        >>> from graphclust import GraphClust
        >>> fitted = GraphClust("threshold", threshold=0.9, metric="cosine").fit([[1, 0], [1, 0.1], [0, 1]])
        >>> fitted.predict([[1, 0.05], [-1, -1]]).tolist()
        [0, -1]
        """
        from .database.operations import growth, predict
        from .database.state import State

        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=(np.float32, np.float64), reset=False)
        vectors, result = readers.read(X, "vectors").vectors, self.result_
        assert vectors is not None
        if result not in _STATES:  # it has every cluster, and no parameters, which need not be JSON here
            whole = result.at(result.level) if (result.labels < 0).any() else result
            _STATES[result] = growth.stored(State(), replace(whole, parameters={}))[0]
        state = _STATES[result]
        labels = np.full(state.labels.max() + 2, -1)
        labels[state.labels] = result.labels
        return labels[predict.predict(state, vectors, registry.create(*self._fitted_method))[0]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kind != "vectors"
        tags.input_tags.sparse = True
        return tags
