"""The solver of random starts: known minima, awkward data, limits and seeds."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import QuantileRegressor

from nonsmooth import Activation, check_optimality
from nonsmooth.core.activations import ACTIVATIONS, get_activation
from nonsmooth.core.losses import NONSMOOTH_LOSSES
from nonsmooth.core.problem import Problem
from nonsmooth.data.functions import FUNCTIONS
from nonsmooth.errors import InputError
from nonsmooth.solvers.nonconvex.multistart import solve

pytestmark = pytest.mark.filterwarnings("error")
both_losses = pytest.mark.parametrize("loss", ["uniform", "manhattan"])

# The lowest largest error and mean error that are known, rounded up.
BEST_KNOWN = {"cusp": (2.6e-2, 3.9e-3), "runge": (1.9e-3, 1.1e-3)}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = np.sin(2 * X[:, 0]) + 0.1 * RNG.normal(size=40)


def fit(X, y, loss, units, activation="tanh", rcond=None, weight_decay=0, **options):
    problem = Problem(X, y, NONSMOOTH_LOSSES[loss], get_activation(activation), rcond)
    solution = solve(problem, hidden_units=units, weight_decay=weight_decay, **options)
    errors = np.abs(solution.network.predict(X) - y)
    assert solution.loss == (errors.max() if loss == "uniform" else errors.sum())
    assert solution.lower_bound <= solution.loss
    return solution


@pytest.mark.slow
@both_losses
@pytest.mark.parametrize("name", ["cusp", "runge"])
def test_default_settings_reach_the_best_known_loss_at_a_kkt_point(name, loss):
    X, y = FUNCTIONS[name].grid()
    solution = fit(X, y, loss, FUNCTIONS[name].units)
    assert solution.loss <= (
        BEST_KNOWN[name][0] if loss == "uniform" else BEST_KNOWN[name][1] * len(y)
    )
    assert (solution.status, solution.lower_bound) == ("converged", 0)
    assert check_optimality(solution.network, X, y, loss=loss).proves == "stationary point"


def test_the_fine_grid_holds_the_grid():
    for problem in FUNCTIONS.values():
        (X, y), (fine_X, fine_y) = problem.grid(), problem.fine_grid()
        kept = (slice(None, None, 10),) * problem.inputs
        side = (10 * problem.points - 9,) * problem.inputs
        assert_allclose(fine_X.reshape(*side, -1)[kept].reshape(X.shape), X, atol=1e-15)
        assert_allclose(fine_y.reshape(side)[kept].ravel(), y, atol=1e-7)


def test_alternating_errors_are_the_known_minimum():
    x = np.linspace(-1, 1, 5)
    solution = fit(x[:, None], np.tanh(2 * x) + 0.01 * (-1.0) ** np.arange(5), "uniform", 1)
    assert solution.loss == pytest.approx(0.01)
    assert_allclose(np.abs(solution.network.parameters), [2, 0, 1, 0], atol=1e-5)


def test_the_lower_of_two_known_minima_is_found():
    solution = fit(
        np.array([[-1.0], [0], [1]]), np.array([0.1, 0.9, 0.5]), "manhattan", 0, "sigmoid"
    )
    assert solution.loss == pytest.approx(0.5 - 1 / 730)


@both_losses
@pytest.mark.parametrize("activation", ["tanh", "sigmoid", "softplus", Activation("a", np.arctan)])
def test_a_planted_network_is_recovered(activation, loss):
    y = get_activation(activation).value(X @ [[1, -1], [0.5, 2]] + [0.3, -0.2]) @ [2, -1] + 5
    assert fit(X, y, loss, 2, activation, weight_decay=None).loss < 1e-7


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "softplus", "leaky_relu", "relu"])
def test_one_unit_ignores_outliers(activation):
    y = ACTIVATIONS[activation].value(X @ [1.0, -0.5] + 0.3)
    y[:4] += [5, -5, 1e9, 0.2]
    solution = fit(X, y, "manhattan", 0, activation)
    assert_allclose(solution.network.parameters, [1, -0.5, 0.3], atol=1e-4)


@pytest.mark.parametrize("weight_decay", [0, None])
def test_hidden_units_ignore_outliers(weight_decay):
    x = np.linspace(-1, 1, 60)
    clean = np.tanh(3 * x)
    y = clean + np.select([x == x[20], x == x[45]], [1e9, -30])
    assert_allclose(
        fit(x[:, None], y, "manhattan", 1, weight_decay=weight_decay).network.predict(x[:, None]),
        clean,
        atol=1e-4,
    )


def test_identity_units_agree_with_median_regression():
    errors = QuantileRegressor(alpha=0).fit(X, Y).predict(X) - Y
    assert fit(X, Y, "manhattan", 2, "identity").loss == pytest.approx(np.abs(errors).sum())


def test_targets_out_of_range_give_a_lower_bound():
    solution = fit(X, np.full(40, 3.0), "manhattan", 0, "sigmoid")
    assert solution.lower_bound == 80
    assert solution.loss == pytest.approx(80)


@settings(max_examples=10)
@given(st.sampled_from(["uniform", "manhattan"]), st.integers(-30, 30), st.integers(-30, 30))
def test_units_and_origin_do_not_change_the_loss(loss, x_power, y_power):
    plain = fit(X, Y, loss, 1, n_starts=1)
    moved = fit((X + 1e4) * 10.0**x_power, (Y - 1e3) * 10.0**y_power, loss, 1, n_starts=1)
    assert moved.loss / 10.0**y_power == pytest.approx(plain.loss, rel=1e-5)


@both_losses
@pytest.mark.parametrize("weight_decay", [0, None])
@pytest.mark.parametrize(("units", "activation"), [(3, "tanh"), ((2, 2), "relu")])
def test_degenerate_data(loss, weight_decay, units, activation):
    fitted = partial(fit, loss=loss, units=units, activation=activation, weight_decay=weight_decay)
    assert fitted(X[:1], Y[:1]).loss < 1e-9
    assert fitted(X, np.full(40, 7.0)).loss < 1e-9
    constant = np.ptp(Y) / 2 if loss == "uniform" else np.abs(Y - np.median(Y)).sum()
    assert fitted(np.ones((40, 2)), Y, n_starts=1).loss == pytest.approx(constant)


@both_losses
def test_wide_data_is_interpolated_but_for_conflicting_rows(loss):
    wide = np.random.default_rng(1).normal(size=(40, 3000))
    assert fit(wide, Y, loss, 10).loss < 1e-8
    wide[1] = wide[0]
    conflict = abs(Y[1] - Y[0]) / (2 if loss == "uniform" else 1)
    assert fit(wide, Y, loss, 10, n_starts=1).loss == pytest.approx(conflict, rel=1e-5)


@both_losses
def test_tall_data_is_fitted_on_all_rows(loss):
    rng = np.random.default_rng(2)
    x = rng.uniform(-1, 1, (20_000, 1))
    noise = rng.uniform(-0.1, 0.1, len(x))
    y = np.tanh(3 * x[:, 0]) + noise
    solution = fit(x, y, loss, 1, n_starts=1)
    assert solution.loss <= (np.abs(noise).max() if loss == "uniform" else np.abs(noise).sum())
    assert check_optimality(solution.network, x, y, loss=loss).holds


def test_the_seed_fixes_the_fit_and_more_starts_help():
    first, again, other = (fit(X, Y, "uniform", 3, n_starts=1, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(first.network.parameters, again.network.parameters)
    assert not np.array_equal(first.network.parameters, other.network.parameters)
    assert fit(X, Y, "uniform", 3, n_starts=3, seed=1).loss <= first.loss


@both_losses
def test_limits_are_reported(loss):
    cut_short = fit(X, Y, loss, 3, max_iter=5)
    assert (cut_short.status, cut_short.n_iter) == ("max_iter", 5)
    assert fit(X, Y, loss, 3, time_limit=0).status == "time_limit"


def test_progress_is_shown_only_when_asked(capsys):
    fit(X, Y, "uniform", 1, n_starts=2)
    assert capsys.readouterr() == ("", "")
    fit(X, Y, "uniform", 1, n_starts=2, progress=True)
    assert "2/2" in capsys.readouterr().err


def test_a_newton_matrix_beyond_memory_is_refused():
    tall = np.random.default_rng(0).normal(size=(9000, 10))
    with pytest.raises(InputError, match="fewer hidden_units"):
        fit(tall, tall[:, 0], "uniform", 1000)


@both_losses
def test_ten_units_interpolate_the_papers_data(ucr_dir, loss):
    table = np.loadtxt(ucr_dir / "HandOutlines" / "HandOutlines_TEST.tsv")
    series, targets = table[:, 1:], table[:, 0] + 1
    network = fit(series, targets, loss, 10, rcond=1e-7, weight_decay=None).network
    assert check_optimality(network, series, targets, loss=loss).proves == "global optimum"


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_the_rounds_on_the_worst_rows_of_tall_data_do_not_stall(activation):
    X = np.random.default_rng(0).random((12_000, 6))
    y = np.prod(0.5 + X, axis=1)
    solution = fit(X, y, "uniform", 4, activation, weight_decay=None, n_starts=1)
    decay = solution.settings["weight_decay"]
    assert check_optimality(solution.network, X, y, weight_decay=decay).holds
