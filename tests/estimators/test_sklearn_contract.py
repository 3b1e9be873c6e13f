"""The estimators keep scikit-learn's contract, and work inside its tools and sktime's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from nonsmooth import (
    ManhattanClassifier,
    ManhattanRegressor,
    RegularizedUniformClassifier,
    UniformClassifier,
    UniformRegressor,
)

REGRESSORS = [UniformRegressor, ManhattanRegressor]
CLASSIFIERS = [UniformClassifier, ManhattanClassifier, RegularizedUniformClassifier]
LINEAR = [make() for make in REGRESSORS + CLASSIFIERS]
HIDDEN = [make(hidden_units=2, n_starts=1, max_iter=25) for make in REGRESSORS + CLASSIFIERS[:2]]
WIDER = [
    UniformRegressor(fit_intercept=False, bounds=(-1e3, 1e3)),
    ManhattanRegressor(quantile=0.6, alpha=0.001),
]


def inapplicable(estimator):
    if not (isinstance(estimator, ManhattanRegressor) and estimator.hidden_units):
        return {}
    return {
        "check_regressors_train": "It sets alpha, which a hidden layer refuses.",
        "check_sample_weight_equivalence_on_dense_data": "Random starts depend on the rows.",
        # scikit-learn 1.6.0 runs it whatever the tags say.
        "check_sample_weight_equivalence_on_sparse_data": "A hidden layer takes dense rows.",
    }


@pytest.fixture
def blobs():
    X, y = make_blobs(60, centers=[[0, 0, 0], [9, 9, 0]], random_state=0)
    return X, np.array(["no", "yes"])[y]


@pytest.mark.filterwarnings("ignore::nonsmooth.estimators.CollapseWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(LINEAR + HIDDEN + WIDER, expected_failed_checks=inapplicable)
def test_estimator_checks(estimator, check, monkeypatch):
    # Without this the array API check skips itself; it then runs on NumPy arrays.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.filterwarnings("ignore::nonsmooth.estimators.CollapseWarning")
@pytest.mark.parametrize("estimator", LINEAR, ids=repr)
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("make", REGRESSORS)
def test_grid_search_finds_the_degree_of_a_polynomial(make):
    x = np.random.default_rng(0).uniform(-1, 1, (60, 1))
    search = GridSearchCV(
        make_pipeline(PolynomialFeatures(), make()),
        {"polynomialfeatures__degree": [1, 2, 3]},
        scoring="neg_max_error",
        error_score="raise",
    ).fit(x, x[:, 0] ** 3)
    assert search.best_params_ == {"polynomialfeatures__degree": 3}
    assert search.best_score_ > -1e-6


@pytest.mark.parametrize(
    ("make", "grid"),
    [
        (UniformClassifier, {"tie_break": ["min_norm", "basic"], "activation": [None, "sigmoid"]}),
        (ManhattanClassifier, {"tie_break": ["min_norm", "basic"]}),
        (RegularizedUniformClassifier, {"tail_share": [None, 0, 1], "penalty": [None, 0.1]}),
    ],
)
def test_classifiers_in_a_pipeline_and_a_grid_search(make, grid, blobs):
    search = GridSearchCV(make(), grid, cv=3, scoring="roc_auc", error_score="raise")
    assert make_pipeline(StandardScaler(), search).fit(*blobs).score(*blobs) == 1
    assert search.cv_results_["mean_test_score"].min() == 1


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize("make", CLASSIFIERS)
def test_data_frames_and_string_labels(make, dtype, blobs):
    X, y = blobs
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = make().fit(frame, pd.Series(y, dtype=dtype))
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert model.classes_.tolist() == ["no", "yes"]
    assert model.predict(frame).tolist() == y.tolist()


@pytest.mark.parametrize("make", CLASSIFIERS)
def test_pickles_and_clones(make, blobs):
    model = make().fit(*blobs)
    for copy in (pickle.loads(pickle.dumps(model)), clone(model).fit(*blobs)):
        np.testing.assert_array_equal(copy.coef_, model.coef_)


@pytest.mark.parametrize("make", CLASSIFIERS)
@pytest.mark.slow
def test_inside_sktime(make):
    from sktime.transformations.compose import Id

    rng = np.random.default_rng(0)
    y = np.array(["sine", "cosine"] * 20)
    phase = np.linspace(0, 6, 30) + np.where(y == "sine", 0, np.pi / 2)[:, None]
    panel = (np.sin(phase) + rng.normal(scale=0.1, size=phase.shape))[:, None, :]
    pipeline = (Id() * make()).fit(panel[:20], y[:20])
    assert pipeline.predict(panel[20:]).tolist() == y[20:].tolist()
