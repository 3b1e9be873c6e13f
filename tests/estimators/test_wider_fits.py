"""Weights, quantiles, limits and sparse input, as users of the estimators meet them."""

import json

import numpy as np
import pytest
import sklearn
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from nonsmooth import (
    ManhattanClassifier,
    ManhattanRegressor,
    UniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.errors import InfeasibleError, InputError
from nonsmooth.models.fitting import verdict
from nonsmooth.models.store import load_model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = X @ [1, -2, 0.5] + 3 + RNG.standard_t(3, 60)
W = RNG.uniform(0.1, 2, 60)
REGRESSORS = [UniformRegressor, ManhattanRegressor]
WEIGHT = {UniformRegressor: "error_weight", ManhattanRegressor: "sample_weight"}


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix])
@pytest.mark.parametrize(
    "settings",
    [
        {"quantile": 0.9, "alpha": 0},
        {"quantile": 0.2, "alpha": 0.05},
        {"alpha": 0.01, "fit_intercept": False},
        {"alpha": 10.0},
    ],
)
def test_it_stands_in_for_scikit_learns_quantile_regressor(settings, form):
    theirs = QuantileRegressor(**settings).fit(X, Y, sample_weight=W)
    ours = ManhattanRegressor(**settings).fit(form(X), Y, sample_weight=W)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-5)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-5)
    pinball = mean_pinball_loss(Y, theirs.predict(X), sample_weight=W, alpha=theirs.quantile)
    objective = 2 * W.sum() * (pinball + theirs.alpha * np.abs(theirs.coef_).sum())
    assert (ours.loss_, ours.lower_bound_) == pytest.approx((objective, objective))
    assert check_optimality(theirs, form(X), Y, sample_weight=W).proves == "global optimum"


@pytest.mark.parametrize("make", REGRESSORS)
def test_after_a_one_hot_encoder(make):
    groups = np.arange(63)[:, None] % 7
    y = RNG.normal(size=63)
    model = make_pipeline(OneHotEncoder(), make()).fit(groups, y)[-1]
    table = y.reshape(9, 7)
    by_hand = np.abs(table - np.median(table, axis=0)).sum()
    expected = np.ptp(table, axis=0).max() / 2 if make is UniformRegressor else by_hand
    assert model.loss_ == pytest.approx(expected)


@pytest.mark.parametrize("make", [UniformClassifier, ManhattanClassifier])
def test_classifiers_take_sparse_rows(make):
    labels = np.arange(60) % 3
    rows = np.eye(3)[labels] + 0.3 * np.maximum(X, 0)
    dense, model = make().fit(rows, labels), make().fit(sparse.csr_matrix(rows), labels)
    assert model.loss_ == pytest.approx(dense.loss_)
    assert model.score(sparse.coo_array(rows), labels) == 1
    assert check_optimality(model, sparse.csr_array(rows), labels).proves == "global optimum"


def test_repeated_sparse_entries_add_up_and_stay_as_given():
    twice = sparse.csr_array(([1.0, 1.0, 3.0], [0, 0, 0], [0, 2, 3]), shape=(2, 1))
    assert UniformRegressor().fit(twice, [4, 6]).coef_ == pytest.approx([2])
    assert twice.nnz == 3


def test_each_output_may_have_its_own_weights():
    both = np.exp(X[:, :2])
    model = UniformRegressor().fit(X, both, error_weight=1 / both)
    alone = UniformRegressor().fit(X, both[:, 1], error_weight=1 / both[:, 1])
    np.testing.assert_allclose(model.coef_[1], alone.coef_)
    assert check_optimality(model, X, both, error_weight=1 / both).proves == "global optimum"


@pytest.mark.parametrize("make", REGRESSORS)
def test_weights_are_routed_to_each_fold(make):
    name = WEIGHT[make]
    with sklearn.config_context(enable_metadata_routing=True):
        model = make().set_fit_request(**{name: True}).set_score_request(sample_weight=True)
        folds = cross_validate(
            model,
            X,
            Y,
            cv=KFold(2),
            params={name: W},
            return_estimator=True,
            error_score="raise",
        )
    expected = make().fit(X[30:], Y[30:], W[30:])
    np.testing.assert_allclose(folds["estimator"][0].coef_, expected.coef_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quantile": 1}, "^quantile is 1"),
        ({"quantile": np.nan}, "^quantile is nan"),
        ({"alpha": -1}, "^alpha is -1"),
        ({"fit_intercept": "no"}, "^fit_intercept is 'no'"),
        ({"bounds": 0}, "^bounds must have a lower and an upper limit"),
        ({"bounds": ([0, 0], 1)}, "one number or 3 numbers"),
        ({"bounds": [(0, 1)] * 3}, "^bounds has a pair for each weight"),
        ({"bounds": (np.nan, 1)}, "^bounds has a limit that is NaN"),
        ({"bounds": (1, 0)}, "^bounds cannot be met"),
        ({"constraints": np.ones(3)}, "^constraints must be a scipy"),
        ({"constraints": [{"type": "eq"}]}, r"^constraints\[0\] is not a LinearConstraint"),
        ({"constraints": LinearConstraint([1, 1], 0)}, "^constraints has 2 columns"),
        ({"constraints": LinearConstraint([1] * 4, 0), "fit_intercept": False}, "has 4 columns"),
        ({"bounds": (0, 1), "hidden_units": 2}, "^bounds cannot be combined with a hidden layer"),
        ({"constraints": LinearConstraint([1] * 3), "hidden_units": 2}, "^constraints cannot be"),
        ({"alpha": 1, "activation": "tanh"}, "^alpha cannot be combined with an activation"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        ManhattanRegressor(**settings).fit(X, Y)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (W[:5], r" has shape \(5,\)"),
        (np.r_[W[:-1], -1], r"\[59\] is -1"),
        (np.r_[np.inf, W[1:]], r"\[0\] is inf"),
        (W * np.nan, r"\[0\] is nan"),
        (0 * W, " is zero at every row"),
        ("relative", " must be real numbers"),
    ],
)
@pytest.mark.parametrize("make", REGRESSORS)
def test_bad_weights_are_named(make, weights, message):
    with pytest.raises(InputError, match=f"^{WEIGHT[make]}{message}"):
        make().fit(X, Y, weights)


def test_what_a_solver_cannot_take_is_refused_by_name():
    with pytest.raises(InputError, match=r"^error_weight cannot be combined with tie_break"):
        UniformRegressor(tie_break="solver").fit(X, Y, W)
    with pytest.raises(InputError, match=r"^A sparse X cannot be combined with a hidden layer"):
        UniformRegressor(hidden_units=2).fit(sparse.csr_array(X), Y)
    with pytest.raises(InputError, match=r"NaN, first at X\[1, 2\]"):
        UniformRegressor().fit(sparse.csc_array([[1, 0, 0], [0, 0, np.nan]]), [0, 1])


def test_two_pairs_are_not_taken_for_the_lower_and_the_upper_limits():
    with pytest.raises(InputError, match="has a pair for each weight"):
        UniformRegressor(bounds=((0, None), (0, None))).fit(X[:, :2], Y)
    fixed = UniformRegressor(bounds=[(1, 2, 3), (1, 2, 3)]).fit(X, Y)
    assert fixed.coef_.tolist() == [1, 2, 3]


def saved(model, folder):
    model.save(folder / "m.json")
    return json.loads((folder / "m.json").read_text()), load_model(folder / "m.json")


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_each_setting_is_saved(form, tmp_path):
    limit = LinearConstraint(form([[1.0, 1, 0], [0, 1, 1]]), [0, -np.inf], 1)
    settings = {"quantile": 0.3, "alpha": 0.01, "fit_intercept": False}
    model = ManhattanRegressor(**settings, bounds=Bounds([-1, -np.inf, 0]), constraints=limit)
    model.fit(X, Y)
    limit.ub = np.full(2, 7.0)
    file, loaded = saved(model, tmp_path)
    assert settings.items() <= file["settings"].items()
    assert file["settings"]["bounds"] == [[-1, None, 0], None]
    assert "constraints" not in file["settings"] and file["withheld"] == ["constraints"]
    np.testing.assert_array_equal(loaded.predict(X)[:, 0], model.predict(X))
    with pytest.raises(InputError, match="constraints were not saved"):
        check_optimality(loaded, X, Y)
    kept = model.model_.settings.constraints
    assert check_optimality(loaded, X, Y, constraints=kept).proves == "global optimum"
    assert check_optimality(loaded, X, Y, constraints=[]).proves == "not optimal"


@pytest.mark.parametrize(
    "limit",
    [
        LinearConstraint(np.c_[X, np.ones(60)], lb=Y),
        LinearConstraint(-np.c_[X, np.ones(60)][:5], ub=-Y[:5]),
        LinearConstraint(np.diff(X, axis=0), lb=-9),
        LinearConstraint(np.c_[X, np.ones(60)][:40] / 3, lb=Y[:40] / 3),
        LinearConstraint(np.c_[X, np.ones(60)][:40].astype(np.float32), lb=Y[:40]),
    ],
)
def test_nothing_about_single_rows_is_saved(limit, tmp_path):
    file, loaded = saved(UniformRegressor(constraints=limit).fit(X, Y, W), tmp_path)
    assert file["withheld"] == ["error_weight", "constraints"]
    assert "constraints" not in file["settings"]
    assert len(json.dumps(file)) < 900
    with pytest.raises(InputError, match="fitted with error_weight"):
        verdict(loaded, X, Y)
    with pytest.raises(InputError, match="constraints were not saved"):
        verdict(loaded, X, Y, weights=W)


@pytest.mark.parametrize("hidden_units", [0, 2])
@pytest.mark.parametrize(
    ("make", "settings"), [(UniformRegressor, {}), (ManhattanRegressor, {"quantile": 0.8})]
)
def test_weights_and_no_intercept_with_an_activation(make, settings, hidden_units):
    x, weights = X[:, :1], np.where(np.arange(60) % 10, W, 0)
    y = np.tanh(x[:, 0]) / 2 + 0.1 * np.sin(Y)
    spoiled = np.where(weights > 0, y, 1e3)
    model = make("tanh", hidden_units=hidden_units, fit_intercept=False, **settings)
    errors = weights * (model.fit(x, spoiled, weights).predict(x) - y)
    pinball = np.where(errors > 0, 0.4, -1.6) @ errors
    assert model.loss_ == pytest.approx(pinball if settings else np.abs(errors).max())
    assert model.networks_[0].layers[-1].biases == 0
    given = {WEIGHT[make]: weights}
    assert check_optimality(model, x, spoiled, **given).holds
    assert not check_optimality(model, x, spoiled, fit_intercept=True, **given).holds
    assert not check_optimality(model, x, y, **{WEIGHT[make]: weights[::-1]}).holds


@pytest.mark.parametrize("make", REGRESSORS)
def test_limits_that_cannot_be_met_say_so(make):
    with pytest.raises(InfeasibleError, match="cannot"):
        make(bounds=(0, None), constraints=LinearConstraint([1, 1, 1], ub=-1)).fit(X, Y)
