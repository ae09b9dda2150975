"""`KMeans`, beside scikit-learn's own and inside its tools."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scenes import blobs, photo, same_partition

import quantize
from quantize import QuantizeError, kmeans

pytest.importorskip("sklearn")
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from quantize import KMeans

METRICS = ["euclidean", "mahalanobis", "elliptical"]
ROWS = np.random.default_rng(0).random((1500, 3)) * (1, 2, 3)
WEIGHTS = np.random.default_rng(1).integers(0, 4, len(ROWS))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "metric", ["euclidean", *(pytest.param(it, marks=pytest.mark.slow) for it in METRICS[1:])]
)
def test_scikit_learn_s_checks_pass_but_for_those_that_its_own_fails(metric):
    checks = check_estimator(KMeans(metric=metric), on_fail=None)
    failed = {it["check_name"]: it["exception"] for it in checks if it["status"] == "failed"}
    failed.pop("check_sample_weight_equivalence_on_dense_data", None)
    assert len(checks) > 40
    assert not failed


def test_it_has_every_parameter_of_scikit_learn_s():
    theirs = cluster.KMeans(random_state=0).get_params()
    assert KMeans().get_params() == theirs | {"metric": "euclidean"}


def test_without_scikit_learn_only_kmeans_the_class_is_missing():
    script = """
import inspect, sys
sys.modules["sklearn"] = sys.modules["scipy"] = None
import quantize
from quantize import *
inspect.getmembers(quantize)
kmeans([1, 2, 9], 2)
try:
    from quantize import KMeans
except ImportError as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "pip install 'quantize-image[sklearn]'" in printed
    assert "KMeans" not in quantize.__all__


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_methods_and_attributes_agree(metric, dtype, weights):
    rows = ROWS.astype(dtype)
    model = KMeans(6, metric=metric).fit(rows, sample_weight=weights)
    distances = pickle.loads(pickle.dumps(model)).transform(rows)
    assert distances.dtype == model.cluster_centers_.dtype == dtype
    assert np.array_equal(model.labels_, model.predict(rows))
    assert np.array_equal(model.labels_, distances.argmin(axis=1))
    costs = np.square(distances.min(axis=1)) * (1 if weights is None else weights)
    assert model.inertia_ == pytest.approx(costs.sum(), rel=1e-5)
    assert model.score(rows, sample_weight=weights) == -model.inertia_


@pytest.mark.parametrize("metric", METRICS)
def test_it_finds_what_the_function_finds(metric):
    model = KMeans(5, tol=0, random_state=3, metric=metric).fit(ROWS)
    cost, labels, centers = kmeans(ROWS, 5, seed=3, metric=metric)
    assert np.array_equal(model.labels_, labels.ravel())
    assert np.allclose(model.cluster_centers_, centers)
    assert model.inertia_ == pytest.approx(cost, rel=1e-5)


@pytest.mark.parametrize("max_iter", [1, 2, 7, 300])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_from_given_centers_the_iterations_are_scikit_learn_s(max_iter, weights):
    ours, theirs = (
        kind(6, init=ROWS[:6], max_iter=max_iter, tol=0).fit(ROWS, sample_weight=weights)
        for kind in (KMeans, cluster.KMeans)
    )
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert np.allclose(ours.transform(ROWS[::7] + 1), theirs.transform(ROWS[::7] + 1))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.n_iter_ == theirs.n_iter_


def test_pixel_rows_get_no_more_inertia_than_from_scikit_learn():
    rows = photo().reshape(-1, 3)
    assert KMeans(16).fit(rows).inertia_ <= cluster.KMeans(16, random_state=0).fit(rows).inertia_


def test_tol_ends_the_iterations_whatever_the_unit():
    def iterations(unit, tol):
        return KMeans(6, init=ROWS[:6] * unit, tol=tol).fit(ROWS * unit).n_iter_

    assert iterations(1, 0.1) == iterations(2.0**-40, 0.1) < iterations(1, 0)


def test_more_attempts_and_every_kind_of_start_work():
    def first_rows(rows, count, random_state):
        return rows[random_state.permutation(len(rows))[:count]]

    for init in ("k-means++", "random", first_rows):
        once, often = (KMeans(30, init=init, n_init=n, tol=0).fit(ROWS) for n in (1, 12))
        assert often.inertia_ < once.inertia_
    with pytest.warns(RuntimeWarning, match="one attempt"):
        KMeans(3, init=ROWS[:3], n_init=5).fit(ROWS)


def test_a_random_state_advances_and_a_seed_repeats():
    shared = np.random.RandomState(0)
    inertias = [KMeans(30, random_state=it).fit(ROWS).inertia_ for it in (shared, shared, 4, 4)]
    assert inertias[0] != inertias[1]
    assert inertias[2] == inertias[3]


@pytest.mark.parametrize(
    "places",
    [[0, 1.7e9, 1.7e9 + 10, 1.7e9 + 20], [0, 5e8, 5e8 + 10, 5e8 + 20], [0, 1e-50, 2e-50, 3e-50]],
)
def test_new_rows_keep_the_precision_of_float64(places):
    truth = np.arange(4).repeat(50)
    noise = np.random.default_rng(0).normal(size=(2, 200, 1)) * (places[3] - places[2]) / 20
    seen, new = np.array(places)[truth, None] + noise
    model = KMeans(4).fit(seen)
    assert same_partition(model.labels_, truth)
    assert np.array_equal(model.predict(new), model.labels_)


def test_too_few_distinct_rows_warn():
    with pytest.warns(ConvergenceWarning, match="fewer than 3"):
        assert KMeans(3).fit([[0], [0], [1], [1]]).inertia_ == 0


def test_a_grid_search_over_a_pipeline_counts_the_blobs():
    rows, truth = blobs([[0, 0], [20, 0], [0, 20], [20, 20]], 100)
    grid = {"kmeans__n_clusters": [2, 4, 7], "kmeans__metric": METRICS[:2]}
    folds = KFold(3, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), KMeans())
    search = GridSearchCV(pipeline, grid, scoring="adjusted_rand_score", cv=folds).fit(rows, truth)
    assert search.best_params_["kmeans__n_clusters"] == 4
    assert same_partition(search.predict(rows), truth)
    assert GridSearchCV(pipeline, grid, cv=folds).fit(rows).best_estimator_[-1].n_clusters == 7


def test_the_manual_s_example_runs():
    page, names = (Path(__file__).parents[2] / "docs/kmeans.md").read_text("utf-8"), {}
    exec(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], names)
    assert set(names["labels"]) == {0, 1, 2}


def test_dataframes_go_in_and_come_out():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {"x": ROWS[:, 0], "flag": ROWS[:, 1] > 1, "count": pandas.array(WEIGHTS, "Int64")}
    )
    model = KMeans(2).set_output(transform="pandas").fit(frame)
    assert list(model.feature_names_in_) == ["x", "flag", "count"]
    assert list(model.transform(frame).columns) == ["kmeans0", "kmeans1"]
    frame.loc[3, "count"] = None
    with pytest.raises(QuantizeError, match="column 'count' has missing"):
        model.predict(frame)


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_clusters": 0},
        {"n_clusters": 2000},
        {"init": "best"},
        {"init": ROWS[:3]},
        {"n_init": "many"},
        {"max_iter": 0},
        {"tol": -1},
        {"algorithm": "full"},
        {"metric": "cosine"},
    ],
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(QuantizeError, match=next(iter(parameters))):
        KMeans(**parameters).fit(ROWS)
