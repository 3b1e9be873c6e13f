import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    QuantileRegressor,
)
from sklearn.neural_network import MLPRegressor

from nonsmooth import (
    ManhattanClassifier,
    ManhattanRegressor,
    UniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.errors import InputError

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*collapsed", "ignore:overflow"
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(50, 2))
Y = np.exp(np.sin(X[:, 0]) + 0.2 * RNG.normal(size=50))


@pytest.mark.parametrize("regressor", [UniformRegressor, ManhattanRegressor])
def test_our_fit_is_optimal_for_its_own_data_and_loss_only(regressor):
    model = regressor().fit(X, Y)
    verdict = check_optimality(model, X, Y)
    assert verdict.proves == "global optimum"
    assert verdict.loss == pytest.approx(model.loss_)
    assert not check_optimality(model, X, Y[::-1]).holds
    other = "manhattan" if regressor is UniformRegressor else "uniform"
    assert not check_optimality(model, X, Y, loss=other).holds


@pytest.mark.parametrize("classifier", [UniformClassifier, ManhattanClassifier])
def test_class_labels(classifier):
    labels = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [-0.5, 0.5])]
    verdicts = check_optimality(classifier().fit(X, labels), X, labels)
    assert [verdict.proves for verdict in verdicts] == ["global optimum"] * 3


def test_several_outputs_hold_only_if_all_do():
    targets = np.column_stack([Y, X[:, 1] ** 2])
    model = UniformRegressor().fit(X, targets)
    assert check_optimality(model.networks_, X, targets).holds
    verdicts = check_optimality((model.coef_, model.intercept_ + np.array([0, 0.1])), X, targets)
    assert [verdict.holds for verdict in verdicts] == [True, False]
    assert (verdicts.holds, verdicts.proves) == (False, "not optimal")
    assert "Output 1. The KKT condition fails" in str(verdicts)


def test_scikit_learn_linear_models():
    frame = pd.DataFrame(X, columns=["a", "b"])
    median = QuantileRegressor(alpha=0).fit(frame, Y)
    assert check_optimality(median, frame, Y, loss="manhattan").proves == "global optimum"
    mean = LinearRegression(fit_intercept=False).fit(X, Y)
    assert check_optimality(mean, X, Y, loss="manhattan").proves == "not optimal"


@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu", "identity"])
def test_a_perceptron_is_read_as_it_predicts(activation):
    model = MLPRegressor(hidden_layer_sizes=(3,), activation=activation, random_state=0).fit(X, Y)
    verdict = check_optimality(model, X, Y, loss="manhattan")
    assert_allclose(verdict.loss, np.abs(model.predict(X) - Y).sum())
    assert verdict.proves == "not optimal"
    assert np.abs(verdict.improved.predict(X) - Y).sum() < verdict.loss


def test_a_perceptron_with_optimal_weights_holds():
    network = UniformRegressor(hidden_units=2, weight_decay=0, n_starts=2).fit(X, Y).networks_[0]
    model = MLPRegressor(hidden_layer_sizes=(2,), activation="tanh", max_iter=1).fit(X, Y)
    model.coefs_ = [network.weights.T, network.outer[:, None]]
    model.intercepts_ = [network.biases, np.array([network.offset])]
    assert check_optimality(model, X, Y).proves == "stationary point"


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (([1, 1], 0), {"loss": "mse"}, "Unknown loss"),
        (([1, 1], 0), {"tol": -1}, "tol must be"),
        (([1, 1], 0), {"rcond": "small"}, "rcond must be"),
        (([1, 1], 0), {"activation": "swish"}, "Unknown activation"),
        (([1, 1, 1], 0), {}, r"weights of shape \(1, 2\)"),
        (([1, np.nan], 0), {}, r"coef\[1\] is NaN"),
        (([1, 1], [0, 0]), {}, "as many intercepts"),
        ((np.eye(2), 0), {}, "2 output"),
        ((np.eye(2), [0, 0], [1, 1], 0), {}, "Name the hidden units"),
        (([1, 1], 0), {"y": Y[1:]}, "50 rows and y has 49"),
        (([1, 1], 0), {"y": ["a"] * 50}, "y must be"),
        (([1, 1], 0), {"X": X[:0], "y": []}, "X has shape"),
        (([1e308, 1e308], 0), {}, "not finite"),
        (LinearRegression(), {}, "Pass a fitted"),
        (LinearRegression().fit(X, Y), {"activation": "tanh"}, "its own activation"),
        (LogisticRegression().fit(X, Y > 1), {}, "is a classifier"),
        (PoissonRegressor().fit(X, Y), {}, "its link"),
        (([1, 1], 0), {"quantile": 1}, "quantile must be"),
        (([1, 1], 0), {"alpha": -1}, "alpha must be"),
        (([1, 1], 0), {"loss": "uniform", "alpha": 1}, "alpha belongs to the manhattan"),
        (([1, 1], 0), {"error_weight": 1, "sample_weight": 1}, "cannot go with error_weight"),
        (([1, 1], 0), {"error_weight": -Y}, r"error_weight\[\d+\] is -"),
        (([1, 1], 0), {"bounds": (0, [1, 2, 3])}, "bounds must have"),
        (([1, 1], 0), {"activation": "tanh", "alpha": 1}, "cannot combine alpha"),
        (([1, 1], 0), {"fit_intercept": "no"}, "fit_intercept must be"),
        (([1, 1], 0), {"weight_decay": -1}, "weight_decay must be"),
    ],
)
def test_bad_input_is_named(model, options, message):
    with pytest.raises(InputError, match=message):
        check_optimality(model, **({"X": X, "y": Y} | options))


@pytest.mark.parametrize("layers", [(), (3, 2), (3, 2, 4)])
def test_a_perceptron_of_any_depth(layers):
    model = MLPRegressor(hidden_layer_sizes=layers, max_iter=5, random_state=0).fit(X, Y)
    verdict = check_optimality(model, X, Y)
    assert verdict.loss == pytest.approx(np.abs(model.predict(X) - Y).max())
    assert verdict.improved.hidden_units == layers
    assert np.abs(verdict.improved.predict(X) - Y).max() < verdict.loss
    assert "alpha=0.0001, is not part of this objective" in str(verdict)


@pytest.mark.parametrize("container", [np.asarray, lambda X: np.column_stack([X, X + 1e3])])
def test_a_model_without_an_intercept_is_judged_without_one(container):
    inputs = container(X[:, :1] + 2)
    model = QuantileRegressor(alpha=0, fit_intercept=False).fit(inputs, Y)
    assert check_optimality(model, inputs, Y, loss="manhattan").proves == "global optimum"
    assert check_optimality(model, inputs, Y).objective == "manhattan"
    # Two such columns span the constant, so only one misses it.
    freed = check_optimality(model, inputs, Y, fit_intercept=True)
    assert freed.holds == (inputs.shape[1] == 2)


@pytest.mark.parametrize("loss", ["uniform", "manhattan"])
def test_a_step_adds_no_intercept_to_a_model_without_one(loss):
    verdict = check_optimality(LinearRegression(fit_intercept=False).fit(X, Y), X, Y, loss=loss)
    assert verdict.improved_loss < verdict.loss
    assert verdict.improved.biases.tolist() == [0]


def test_the_best_line_through_the_origin():
    x, slope = np.linspace(0, 1, 100_001), 2 * np.sqrt(2) - 2
    assert check_optimality(([slope], 0), x, x**2, fit_intercept=False).proves == "global optimum"
    assert not check_optimality(([slope], 0), x, x**2).holds


def test_a_zero_loss_needs_no_scipy():
    code = (
        "import sys; from nonsmooth import check_optimality;"
        "assert check_optimality(([2], 1), [0, 1], [1, 3]).holds;"
        "assert 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("classifier", [UniformClassifier, ManhattanClassifier])
@pytest.mark.parametrize("name", ["ECG200", "ItalyPowerDemand", "DistalPhalanxOutlineCorrect"])
def test_fits_to_normalised_series_are_optimal_within_their_rank(ucr_dir, name, classifier):
    table = np.loadtxt(ucr_dir / name / f"{name}_TRAIN.tsv")
    series, labels = table[:, 1:], table[:, 0]
    with pytest.warns(UserWarning, match="left out 1 weak direction"):
        model = classifier().fit(series, labels)
    verdict = check_optimality(model, series, labels)
    assert (verdict.proves, verdict.holds) == ("restricted optimum", True)
    assert verdict.restricted_rank == series.shape[1] - 1
