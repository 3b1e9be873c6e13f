"""What a fit returns, through the estimators."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from nonsmooth import (
    ManhattanClassifier,
    ManhattanRegressor,
    RegularizedUniformClassifier,
    UniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.errors import InputError
from nonsmooth.estimators import CollapseWarning, DroppedDirectionWarning
from nonsmooth.estimators.checks import checked_rows
from nonsmooth.models.store import load_model

pytestmark = pytest.mark.filterwarnings("error")

REGRESSORS = [UniformRegressor, ManhattanRegressor]
CLASSIFIERS = [UniformClassifier, ManhattanClassifier, RegularizedUniformClassifier]
LOSSES = {UniformRegressor: np.max, ManhattanRegressor: np.sum}


def noisy_plane(n=60, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, X @ rng.normal(size=p) + rng.uniform(-1, 1, n)


def clusters(classes, n=12):
    y = np.repeat(classes, n)
    X = 10 * (y[:, None] == np.array(classes))
    return X + np.random.default_rng(0).normal(size=X.shape), y


def by_linprog(make, X, y):
    A = np.c_[X, np.ones(len(y))]
    room = np.ones((len(y), 1)) if make is UniformRegressor else np.eye(len(y))
    cost = np.r_[np.zeros(A.shape[1]), np.ones(room.shape[1])]
    return linprog(cost, np.block([[A, -room], [-A, -room]]), np.r_[y, -y], bounds=(None, None)).fun


@pytest.mark.parametrize("tie_break", ["min_norm", "basic"])
@pytest.mark.parametrize("make", REGRESSORS)
def test_the_attributes_describe_a_certified_optimum(make, tie_break):
    X, y = noisy_plane()
    model = make(tie_break=tie_break).fit(X, y)
    optimum = by_linprog(make, X, y)
    assert model.coef_.shape == (4,)
    assert isinstance(model.intercept_, float)
    np.testing.assert_allclose(model.predict(X), X @ model.coef_ + model.intercept_)
    assert model.loss_ == pytest.approx(LOSSES[make](np.abs(model.predict(X) - y)))
    assert model.loss_ == pytest.approx(optimum, rel=1e-6)
    assert optimum * (1 - 1e-5) <= model.lower_bound_ <= optimum + 1e-10
    np.testing.assert_allclose(model.multipliers_ @ X, 0, atol=1e-6)
    np.testing.assert_array_equal(model.support_, np.flatnonzero(model.multipliers_))
    assert model.rank_ == 4
    assert model.trace_.shape[1] == 2
    assert check_optimality(model, X, y).holds


@pytest.mark.parametrize("make", REGRESSORS)
def test_several_outputs_are_fitted_separately(make):
    X, y = noisy_plane()
    Y = np.c_[y, 1e6 * y**2]
    model, alone = make().fit(X, Y), [make().fit(X, column) for column in Y.T]
    np.testing.assert_allclose(model.coef_, [one.coef_ for one in alone])
    assert model.loss_ == pytest.approx(LOSSES[make]([one.loss_ for one in alone]))
    assert model.intercept_.shape == (2,)
    assert model.multipliers_.shape == (2, 60)
    assert set(model.support_) == {*alone[0].support_, *alone[1].support_}
    assert make().fit(X, Y[:, :1]).predict(X).shape == (60, 1)
    with pytest.raises(InputError, match="1 columns, but the model has 2"):
        check_optimality(model, X, y)


@pytest.mark.parametrize(("scale", "shift"), [(1e-8, 0), (1e8, 0), (-3, 1e4)])
@pytest.mark.parametrize("make", REGRESSORS)
def test_results_follow_a_shift_or_scaling_of_the_targets(make, scale, shift):
    X, y = noisy_plane()
    moved = make().fit(X, scale * y + shift)
    np.testing.assert_allclose(moved.coef_ / scale, make().fit(X, y).coef_, atol=1e-5)


@pytest.mark.parametrize("make", REGRESSORS)
class TestEdges:
    def test_one_row(self, make):
        model = make().fit([[1.0, 2.0]], [3.0])
        assert model.predict([[1.0, 2.0], [5.0, 0.0]]) == pytest.approx([3, 3])

    def test_constant_targets(self, make):
        X, _ = noisy_plane()
        assert make().fit(X, np.full(60, 7)).predict(2 * X) == pytest.approx(7)

    def test_constant_and_duplicate_columns(self, make):
        X, y = noisy_plane()
        model = make().fit(np.c_[X, X[:, 0], np.full(60, 0.1)], y)
        assert model.loss_ == pytest.approx(by_linprog(make, X, y), rel=1e-6)
        assert model.rank_ == 4
        assert model.coef_[4:] == pytest.approx([model.coef_[0], 0], abs=1e-8)

    def test_duplicate_rows_with_different_targets(self, make):
        model = make().fit([[0], [0], [1]], [0, 2, 5])
        assert model.loss_ == pytest.approx(1 if make is UniformRegressor else 2, abs=1e-5)

    def test_column_scales_far_apart(self, make):
        X, y = noisy_plane()
        model = make().fit(X * [1e-6, 1, 1, 1e6], y)
        assert model.loss_ == pytest.approx(by_linprog(make, X, y), rel=1e-6)


@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"time_limit": 0}])
@pytest.mark.parametrize("make", REGRESSORS)
def test_a_limit_ends_the_fit_with_honest_bounds(make, limit):
    X, y = noisy_plane(300, 10)
    with pytest.warns(ConvergenceWarning, match=next(iter(limit))):
        model = make(**limit).fit(X, y)
    assert model.lower_bound_ <= make().fit(X, y).loss_ <= model.loss_
    assert model.loss_ == pytest.approx(LOSSES[make](np.abs(model.predict(X) - y)))


@pytest.mark.parametrize("classes", [["a", "b"], [-1, 1], [False, True], ["x", "y", "z"]])
@pytest.mark.parametrize("make", CLASSIFIERS)
def test_classes_and_decision_values(make, classes):
    X, y = clusters(classes)
    model = make().fit(X, y)
    decisions = model.decision_function(X)
    chosen = (decisions > 0).astype(int) if len(classes) == 2 else decisions.argmax(axis=1)
    assert model.predict(X).tolist() == model.classes_[chosen].tolist() == y.tolist()
    assert model.coef_.shape == (1 if len(classes) == 2 else 3, len(classes))
    assert model.intercept_.shape == model.coef_.shape[:1]
    assert model.collapsed_ is False


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_uniform_classifier_with_each_activation(activation):
    X, y = clusters(["a", "b", "c"])
    model = UniformClassifier(activation).fit(X, y)
    assert model.score(X, y) == 1
    assert check_optimality(model, X, y).holds


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (UniformRegressor(), "identity"),
        (ManhattanRegressor(), "identity"),
        (UniformClassifier(), "leaky_relu"),
        (ManhattanClassifier(), "identity"),
        (UniformClassifier(hidden_units=1, n_starts=1), "tanh"),
    ],
)
def test_default_activations(model, name):
    assert model.fit([[0], [1]], [1, 2]).networks_[0].activation.name == name


@pytest.mark.parametrize(("common", "rare"), [("a", "b"), ("b", "a")])
def test_a_collapsed_classifier_predicts_the_majority(common, rare):
    X = np.random.default_rng(0).normal(size=(90, 2))
    y = np.array([common, common, rare] * 30)
    with pytest.warns(CollapseWarning, match="most frequent class"):
        model = UniformClassifier().fit(X, y)
    assert model.collapsed_
    assert set(model.predict(100 * X)) == {common}
    assert set(model.decision_function(100 * X) > 0) == {common == "b"}


def test_one_collapsed_class_leaves_the_others_alone():
    X, y = [[0], [1], [5], [6], [10], [11]], ["low", "low", "mid", "mid", "top", "top"]
    with pytest.warns(CollapseWarning, match="'mid' against the rest"):
        model = UniformClassifier(multiclass="one_vs_rest").fit(X, y)
    assert model.collapsed_
    assert model.predict(X).tolist() == y


@pytest.mark.parametrize("make", CLASSIFIERS)
def test_a_files_rounding_noise_is_not_fitted(make):
    X, y = clusters(["a", "b", "c", "d"])
    X = ((X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)).round(8)
    with pytest.warns(DroppedDirectionWarning, match="left out 1 weak"):
        model = make().fit(X, y)
    assert (model.rank_, model.n_dropped_, model.lower_bound_) == (3, 1, 0)
    assert np.abs(model.coef_).max() < 10


@pytest.mark.parametrize("make", REGRESSORS)
def test_a_hidden_layer(make, capsys):
    X = np.linspace(-1, 1, 25)[:, None]
    y = X[:, 0] ** 2
    model = make(hidden_units=2, n_starts=2, random_state=3, verbose=True).fit(X, y)
    assert "2/2" in capsys.readouterr().err
    assert model.loss_ < make().fit(X, y).loss_ / 10
    assert model.networks_[0].weights.shape == (2, 1)
    assert not hasattr(model, "coef_")
    again = make(hidden_units=2, n_starts=2, random_state=3).fit(X, y)
    assert capsys.readouterr().err == ""
    np.testing.assert_array_equal(again.predict(X), model.predict(X))


@pytest.mark.parametrize("make", CLASSIFIERS)
def test_a_saved_model_predicts_the_same(make, tmp_path):
    X, y = clusters(["a", "b", "c"])
    frame = pd.DataFrame(X, columns=["u", "v", "w"])
    model = make().fit(frame, pd.Series(y))
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    np.testing.assert_allclose(loaded.margins(X), model.decision_function(frame), atol=1e-14)
    assert loaded.predict(X).tolist() == y.tolist()
    assert loaded.inputs["feature_names"] == ["u", "v", "w"]


def test_the_regularized_model_makes_no_claim_of_optimality():
    X, y = clusters(["a", "b"])
    with pytest.raises(InputError, match="do not apply"):
        check_optimality(RegularizedUniformClassifier().fit(X, y), X, y)


def test_floats_are_not_copied():
    X, y = noisy_plane()
    assert checked_rows(UniformRegressor(), X, y, reset=True)[0] is X


@pytest.mark.parametrize("make", REGRESSORS)
def test_a_tall_fit_needs_little_more_memory_than_its_input(make):
    X, y = noisy_plane(50_000, 20)
    make().fit(X[:100], y[:100])
    tracemalloc.start()
    try:
        make().fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 4 * X.nbytes
    finally:
        tracemalloc.stop()


def test_a_failed_refit_leaves_no_stale_weights():
    model = UniformRegressor().fit(*noisy_plane())
    with pytest.raises(InputError):
        model.fit([[np.nan]], [1.0])
    with pytest.raises(NotFittedError):
        model.predict([[1.0]])
