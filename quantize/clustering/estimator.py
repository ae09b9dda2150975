"""`KMeans`: the engine as a scikit-learn estimator."""

import math
import warnings
from numbers import Integral, Real
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quantize.clustering.attempts import Metric, Plan, among_points, fit
from quantize.clustering.data import Data
from quantize.clustering.rows import checked_columns, checked_weights, one_of, whole_number
from quantize.engine.lloyd import Stop
from quantize.errors import OptionError, QuantizeError
from quantize.jit import Doubles1, Ints1

try:
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data

    from quantize.clustering.fitted import FittedCenters
except ImportError as error:
    raise ImportError(
        "quantize.KMeans needs scikit-learn 1.6 or later: pip install 'quantize-image[sklearn]'"
    ) from error

FLOATS = [np.float64, np.float32]
SEEDINGS = {"k-means++": None, "random": among_points}
# What `n_init="auto"` means for random rows or a callable, as in scikit-learn.
AUTO_ATTEMPTS = 10


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """K-means with the parameters, methods and attributes of `sklearn.cluster.KMeans`.

    `metric` is that of `quantize.kmeans`. `random_state` is 0 unless given, so a fit repeats.
    `X` is never changed, whatever `copy_x`, and both values of `algorithm` give the same clusters.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = 0,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: Metric = "euclidean",
    ) -> None:
        self.n_clusters, self.init, self.n_init = n_clusters, init, n_init
        self.max_iter, self.tol, self.verbose = max_iter, tol, verbose
        self.random_state, self.copy_x, self.algorithm = random_state, copy_x, algorithm
        self.metric = metric

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters of the rows of `X`, each counted `sample_weight` times."""
        self._check_parameters()
        rows = self._rows(X, reset=True)
        if len(rows) < self.n_clusters:
            raise QuantizeError(f"n_samples={len(rows)} should be >= n_clusters={self.n_clusters}")
        weights = _weights(sample_weight, len(rows))
        found = fit(rows, weights, self._plan(rows, weights))
        self.cluster_centers_, self.n_iter_ = found.centers, found.iterations
        self._whitening, self._shapes = found.whitening, found.shapes
        self._n_features_out = self.n_clusters
        # The centers have moved since the last labels, and `labels_` must be what `predict` gives.
        self.labels_, self.inertia_ = self._fitted().assign(rows, weights)

        if not np.bincount(self.labels_, minlength=self.n_clusters).all():
            message = f"fewer than {self.n_clusters} clusters have points; X may repeat its rows"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        if self.verbose:
            print(f"Inertia {self.inertia_} after {self.n_iter_} iterations.")
        return self

    def predict(self, X: ArrayLike) -> Ints1:
        """The number of each row's nearest center."""
        return self._fitted().assign(self._rows(X))[0]

    def transform(self, X: ArrayLike) -> NDArray[np.floating]:
        """The distance from each row to each center, under `metric`."""
        fitted, rows = self._fitted(), self._rows(X)
        return np.asarray(np.sqrt(fitted.squared_distances(rows)), rows.dtype)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The negative of the inertia of `X`, so that higher is better."""
        fitted, rows = self._fitted(), self._rows(X)
        return -fitted.assign(rows, _weights(sample_weight, len(rows)))[1]

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Ints1:
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.floating]:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _fitted(self) -> FittedCenters:
        check_is_fitted(self, "cluster_centers_")
        return FittedCenters(np.asarray(self.cluster_centers_), self._whitening, self._shapes)

    def _rows(self, X: ArrayLike, reset: bool = False) -> NDArray[Any]:
        try:
            return np.asarray(validate_data(self, X, dtype=FLOATS, reset=reset))
        except (TypeError, ValueError):
            checked_columns(X)  # If one is at fault, this error names it.
            raise

    def _check_parameters(self) -> None:
        whole_number("n_clusters", self.n_clusters, 1)
        whole_number("max_iter", self.max_iter, 1)
        if self.n_init != "auto":
            whole_number("n_init", self.n_init, 1)
        if isinstance(self.random_state, Integral):
            whole_number("random_state", self.random_state, 0)
        if not (isinstance(self.tol, Real) and 0 <= self.tol < math.inf):
            raise OptionError(f"tol must be a number of at least 0, not {self.tol!r}")
        one_of("metric", self.metric, get_args(Metric))
        one_of("algorithm", self.algorithm, ("lloyd", "elkan"))
        if isinstance(self.init, str):
            one_of("init", self.init, tuple(SEEDINGS))

    def _plan(self, rows: NDArray[Any], weights: Doubles1 | None) -> Plan:
        init, count, random = self.init, int(self.n_clusters), check_random_state(self.random_state)
        is_named = isinstance(init, str)
        attempts = AUTO_ATTEMPTS if callable(init) or (is_named and init == "random") else 1
        attempts = attempts if self.n_init == "auto" else int(self.n_init)
        if callable(init):
            starts = [init(rows, count, random_state=random) for _ in range(attempts)]
        else:
            starts = [] if is_named else [init]
        if starts and attempts > len(starts):
            message = f"init gives the centers, so there is one attempt, not n_init={attempts}"
            warnings.warn(message, RuntimeWarning, stacklevel=3)

        labels = self._labels_from(starts, rows, weights) if starts else []

        def stop(data: Data) -> Stop:
            # Scikit-learn bounds the sum of the squared shifts, and this bound on each ensures it.
            shift = math.sqrt(self.tol * data.variance() / count) if self.tol else 0.0
            return Stop(int(self.max_iter) - bool(starts), shift)  # Labels took one iteration.

        is_seed = isinstance(self.random_state, Integral)
        seed = int(self.random_state if is_seed else random.randint(np.iinfo(np.int32).max))
        seeding = SEEDINGS[init] if is_named else None
        return Plan(count, self.metric, stop, len(starts) or attempts, seed, seeding, labels)

    def _labels_from(
        self, starts: list[ArrayLike], rows: NDArray[Any], weights: Doubles1 | None
    ) -> list[Ints1]:
        """For each set of given centers, the rows' nearest. Labels hold in any units."""
        is_plain, shape = self.metric == "euclidean", (self.n_clusters, rows.shape[1])
        whitening = None if is_plain else Data.of(rows, weights, 1, whiten=True).whitening
        labels = []
        for start in starts:
            centers = check_array(start, dtype=rows.dtype, input_name="init")
            if centers.shape != shape:
                raise OptionError(f"init must have the shape {shape}, not {centers.shape}")
            labels.append(FittedCenters(centers, whitening, []).assign(rows)[0])
        return labels


def _weights(sample_weight: ArrayLike | None, count: int) -> Doubles1 | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight)
    if weights.ndim > 1:
        raise QuantizeError(f"sample_weight must have the shape {(count,)}, not {weights.shape}")
    return checked_weights(weights if weights.ndim else np.full(count, weights), count)
