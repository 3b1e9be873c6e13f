"""Several hidden layers, kinks, weight decay and weighted losses, as users reach them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import QuantileRegressor

from nonsmooth import (
    Activation,
    ManhattanRegressor,
    UniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.cli import main
from nonsmooth.core.decay import decay_rates
from nonsmooth.errors import InputError
from nonsmooth.models.store import load_model
from nonsmooth.solvers.nonconvex import newton

both_losses = pytest.mark.parametrize("make", [UniformRegressor, ManhattanRegressor])

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (150, 2))
CLEAN = np.sin(2 * X[:, 0]) * X[:, 1]
Y = CLEAN + RNG.uniform(-0.05, 0.05, len(X))


@both_losses
@pytest.mark.parametrize("activation", ["tanh", "softplus", "relu", "leaky_relu"])
@pytest.mark.parametrize("layers", [(5,), (4, 3), (4, 3, 3)])
@pytest.mark.filterwarnings("error")
def test_every_depth_ends_at_a_stationary_point_of_the_named_objective(make, activation, layers):
    model = make(activation, hidden_units=layers, n_starts=1).fit(X, Y)
    assert model.networks_[0].hidden_units == layers
    verdict = check_optimality(model, X, Y)
    assert verdict.holds
    assert verdict.weight_decay == model.weight_decay_ > 0
    errors = np.abs(model.predict(X) - Y)
    assert model.loss_ == (errors.max() if make is UniformRegressor else errors.sum())
    assert model.loss_ < 0.6 * make().fit(X, Y).loss_


@pytest.mark.parametrize("units", [2, pytest.param(8, marks=pytest.mark.slow)])
def test_relu_units_reach_the_known_error_for_a_square(units):
    x = np.linspace(0, 1, 201)
    model = UniformRegressor("relu", hidden_units=units).fit(x[:, None], x**2)
    assert model.loss_ <= 1.02 / (8 * (units + 0.5) ** 2)


@both_losses
def test_two_relu_layers_find_a_pyramid(make):
    pyramid = np.maximum(1 - np.abs(X).sum(axis=1), 0)
    assert make("relu", hidden_units=(5, 2)).fit(X, pyramid).loss_ < 1e-8


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_default_penalty_lowers_the_error_between_noisy_rows():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (30, 1))
    y, between = np.sin(3 * x[:, 0]) + 0.1 * rng.normal(size=30), np.linspace(x.min(), x.max(), 999)

    def error(**settings):
        model = UniformRegressor(hidden_units=12, n_starts=1, **settings).fit(x, y)
        return np.abs(model.predict(between[:, None]) - np.sin(3 * between)).max()

    assert error() < 0.3
    assert error(weight_decay=0) > 0.6


@both_losses
def test_a_given_weight_decay_is_the_documented_penalty_in_any_units(make):
    def fitted(X, y):
        return make(hidden_units=(3, 2), weight_decay=1e-3, n_starts=1).fit(X, y)

    moved_X, moved_y = X * [1e6, 1e-3] + [0, 5], 100 * Y - 7
    model, moved = fitted(X, Y), fitted(moved_X, moved_y)
    assert model.weight_decay_ == pytest.approx(1e-3)
    assert check_optimality(moved, moved_X, moved_y).holds
    assert not check_optimality(moved, moved_X, moved_y, weight_decay=0).holds
    assert moved.loss_ == pytest.approx(100 * model.loss_, rel=1e-3)


def test_the_penalty_is_plain_weight_decay_on_standardised_data():
    inputs, y = (X - X.mean(axis=0)) / X.std(axis=0), Y / Y.std()
    model = UniformRegressor(hidden_units=(2, 2), n_starts=1).fit(inputs, y)
    ((network, problem),) = model.optimality_problems(inputs, y)
    squares = sum(np.square(layer.weights).sum() for layer in network.layers)
    assert decay_rates(problem, network, 0.1) @ network.parameters**2 == pytest.approx(squares / 10)


@both_losses
def test_dependent_and_constant_columns_share_the_penalty(make):
    wider = np.column_stack([X, 1e3 * X.sum(axis=1), np.full(len(X), 0.1)])
    model = make(hidden_units=3, n_starts=1).fit(wider, Y)
    assert check_optimality(model, wider, Y).holds
    assert not model.networks_[0].weights[:, -1].any()


@both_losses
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_weights_and_no_intercept(make, activation):
    weights = np.where(np.arange(len(X)) % 5, np.exp(3 * X[:, 0]), 0.0)
    y = np.where(weights > 0, Y + 1, 1e9)
    model = make(activation, hidden_units=(3, 3), n_starts=1, fit_intercept=False)
    model.fit(X, y, weights)
    assert model.networks_[0].offset == 0
    name = "error_weight" if make is UniformRegressor else "sample_weight"
    assert check_optimality(model, X, y, **{name: weights}).holds
    assert np.median(np.abs(model.predict(X) - Y - 1)) < 0.3


@pytest.mark.parametrize("quantile", [0.05, 0.8])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_an_almost_linear_activation_agrees_with_quantile_regression(quantile, fit_intercept):
    settings = {"quantile": quantile, "fit_intercept": fit_intercept}
    weights = np.arange(len(X)) % 4
    expected = QuantileRegressor(alpha=0, **settings).fit(X + 1, Y + 3, weights)
    model = ManhattanRegressor(Activation("copy", np.copy), **settings).fit(X + 1, Y + 3, weights)
    assert_allclose(model.predict(X), expected.predict(X), atol=1e-5)


def test_a_deep_quantile_has_its_share_of_the_rows_below():
    model = ManhattanRegressor(hidden_units=(3, 2), quantile=0.9, n_starts=1).fit(X, Y)
    excess = Y - model.predict(X)
    assert np.mean(excess < -1e-7) <= 0.9 <= np.mean(excess < 1e-7)
    assert check_optimality(model, X, Y).holds


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("rows", [60, 150], ids=["over the rows", "over some weights"])
def test_the_forms_for_large_networks_fit(rows, monkeypatch):
    monkeypatch.setattr(newton, "STEP_WORK", 4e5)
    monkeypatch.setattr(newton, "LEAST_DRAWN", 10)
    model = UniformRegressor(hidden_units=(20, 20), n_starts=1, max_iter=600)
    assert model.fit(X[:rows], CLEAN[:rows]).loss_ < 1e-3


def test_too_many_weights_are_refused():
    with pytest.raises(InputError, match="10,201 weights after its first layer"):
        UniformRegressor(hidden_units=(100, 100)).fit(X, Y)


def test_weight_decay_needs_a_hidden_layer():
    with pytest.raises(InputError, match="weight_decay needs a hidden layer"):
        ManhattanRegressor("tanh", weight_decay=0.1).fit(X, Y)


def test_a_deep_classifier_is_saved_whole(tmp_path):
    labels = np.digitize(np.abs(X[:, 0]), [0.3, 0.6])
    model = UniformClassifier("relu", hidden_units=np.array([6, 3]), n_starts=1).fit(X, labels)
    assert model.score(X, labels) == 1
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert list(loaded.settings.hidden_units) == [6, 3]
    assert [
        each.settings.get("weight_decay", 0) for each in loaded.solutions
    ] == model.weight_decay_
    assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize("kind", ["uniform", "mse"])
def test_the_command_line_takes_layers(kind, tmp_path):
    data, saved = tmp_path / "rows.csv", tmp_path / "model.json"
    np.savetxt(data, np.column_stack([X, Y]), delimiter=",", header="a,b,y", comments="")
    options = f"--label y --task regression --kind {kind} --hidden-units 3,2 --activation relu"
    options += " --n-starts 1" * (kind == "uniform")
    assert not main(["fit", str(data), *options.split(), "--out", str(saved)])
    assert load_model(saved).solutions[0].network.hidden_units == (3, 2)


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "softplus", "relu", "leaky_relu"])
def test_pytorch_predicts_the_same_and_gets_the_same_verdict(activation):
    torch = pytest.importorskip("torch")
    model = UniformRegressor(activation, hidden_units=(3, 2), n_starts=1).fit(X, Y)
    module = model.networks_[0].to_torch()
    assert_allclose(module(torch.tensor(X)).detach()[:, 0], model.predict(X), atol=1e-12)
    verdict = check_optimality(module, X, Y, weight_decay=model.weight_decay_)
    assert verdict.proves == check_optimality(model, X, Y).proves


@pytest.mark.slow
def test_pytorch_cannot_take_an_unknown_activation():
    pytest.importorskip("torch")
    model = UniformRegressor(Activation("tanh", np.arctan), hidden_units=1, n_starts=1).fit(X, Y)
    with pytest.raises(InputError, match="no module for the activation"):
        model.networks_[0].to_torch()


def test_a_fit_too_large_to_check_says_that_it_is_unconfirmed(monkeypatch):
    monkeypatch.setattr("nonsmooth.models.confirming.LARGEST_CHECKED", 5)
    with pytest.warns(ConvergenceWarning, match="before it could confirm"):
        model = UniformRegressor(hidden_units=2, n_starts=1).fit(X, Y)
    assert not model.multipliers_.any()
