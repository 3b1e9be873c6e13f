"""The linear solvers on known answers, awkward inputs and limits."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.linalg import qr

from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.errors import InputError
from nonsmooth.solvers.exact.backends import BasisBackend
from nonsmooth.solvers.exact.programme import Face
from nonsmooth.solvers.manhattan import fit_manhattan
from nonsmooth.solvers.uniform import fit_uniform
from tests.solvers.linear_problems import (
    distance_to_cone,
    loss_at_level,
    make_problem,
    manhattan_loss,
    reference_basis,
)

IDENTITY, RELU, SIGMOID = (ACTIVATIONS[name] for name in ("identity", "relu", "sigmoid"))
fit_minimax = partial(fit_uniform, activation=IDENTITY)
both_losses = pytest.mark.parametrize("solve", [fit_minimax, fit_manhattan], ids=["max", "sum"])
both_tie_breaks = pytest.mark.parametrize("tie_break", ["min_norm", "basic"])


def parameters(fit):
    return np.append(fit.network.weights, fit.network.biases)


def noisy(n_rows=60, n_features=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    return X, X.sum(axis=1) + rng.normal(size=n_rows)


def test_uniform_line_to_a_parabola():
    x = np.linspace(0, 1, 101)
    fit = fit_minimax(x[:, None], x**2)
    assert parameters(fit) == pytest.approx([1, -1 / 8])
    assert fit.support.tolist() == [0, 50, 100]
    assert fit.multipliers[fit.support] == pytest.approx([-1 / 4, 1 / 2, -1 / 4])


@pytest.mark.parametrize("degree", range(1, 13))
def test_chebyshev_polynomials(degree):
    x = np.cos(np.linspace(0, np.pi, 10 * (degree + 1) + 1))
    fit = fit_minimax(x[:, None] ** np.arange(1, degree + 1), x ** (degree + 1))
    assert fit.lower_bound <= 2.0**-degree
    assert fit.loss == pytest.approx(2.0**-degree, rel=1e-9)
    assert len(fit.support) == degree + 2


def test_manhattan_known_answers():
    median = fit_manhattan(np.zeros((5, 1)), np.array([1.0, 2, 3, 10, 100]))
    assert (*parameters(median), median.loss) == (0, 3, 107)
    x = np.linspace(0, 1, 5)
    line = fit_manhattan(x[:, None], x**2)
    assert (*parameters(line), line.loss) == pytest.approx((1, -3 / 16, 7 / 16))


def test_sigmoid_known_answer():
    fit = fit_uniform(np.array([[-1.0], [0], [1]]), np.array([0.2, 0.8, 0.2]), SIGMOID)
    assert (*parameters(fit), fit.loss) == pytest.approx((0, 0, 0.3))


@pytest.mark.parametrize("name", ["identity", "leaky_relu", "sigmoid", "tanh", "softplus"])
@pytest.mark.parametrize("family", ["tall", "many_columns", "deficient", "scaled", "monomials"])
def test_weights_alone_satisfy_the_kkt_conditions(family, name):
    activation = ACTIVATIONS[name]
    X, z = make_problem(family, 1)
    y = activation.value(z / np.abs(z).max() + np.random.default_rng(0).uniform(-1, 1, len(z)))
    fit = fit_uniform(X, y, activation, atol=1e-5)
    residuals = fit.network.predict(X) - y
    active = np.abs(residuals) >= fit.loss * (1 - 1e-6)
    signed = np.sign(residuals[active, None]) * reference_basis(X)[active]
    origin = np.append(np.zeros(signed.shape[1]), 1.0)
    assert distance_to_cone(np.column_stack([signed, np.ones(len(signed))]), origin) < 1e-6
    assert active[fit.support].all()
    assert len(fit.support) <= fit.rank + 2
    assert np.array_equal(np.sign(fit.multipliers[fit.support]), np.sign(residuals[fit.support]))


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("family", ["tall", "outliers", "wide"])
def test_each_step_at_least_halves_the_bracket(family, name):
    X, y = make_problem(family, 2, ACTIVATIONS[name])
    fit = fit_uniform(X, y, ACTIVATIONS[name])
    assert fit.trace[0] == pytest.approx([0, np.abs(y - ACTIVATIONS[name].value(0 * y)).max()])
    assert fit.trace[-1].tolist() == [fit.lower_bound, fit.loss]
    widths = np.diff(fit.trace)[:, 0]
    assert np.all(widths[1:] <= widths[:-1] / 2 + 1e-8 * np.ptp(y))


@both_losses
@both_tie_breaks
def test_one_row(solve, tie_break):
    fit = solve(np.array([[3.0, -2.0]]), np.array([7.0]), tie_break=tie_break)
    assert (fit.loss, fit.rank, fit.status) == (pytest.approx(0), 0, "converged")


@both_losses
def test_constant_and_duplicate_columns(solve):
    X, y = noisy()
    plain = solve(X, y)
    padded = np.column_stack([X, X[:, 0], np.full(len(X), 0.1)])
    first, *others = plain.network.weights[0]
    shared = solve(padded, y)
    assert shared.network.weights[0] == pytest.approx([first / 2, *others, first / 2, 0])
    basic = solve(padded, y, tie_break="basic")
    assert basic.loss == pytest.approx(plain.loss)
    assert np.count_nonzero(parameters(basic)) == 5


@both_losses
@both_tie_breaks
def test_column_scales_far_apart(solve, tie_break):
    X, y = noisy()
    scaled = np.column_stack([X * [1e6, 1e-6, 1, 1e12], 1e6 * X[:, 0]])
    fit = solve(scaled, y, tie_break=tie_break)
    assert fit.network.predict(scaled) == pytest.approx(solve(X, y).network.predict(X), abs=1e-10)


@both_losses
@pytest.mark.parametrize(
    ("x_scale", "x_offset", "y_scale"),
    [(1, 1e9, 1), (1e200, 0, 1), (1e-200, 0, 1), (1, 0, 1e200), (1, 0, 1e-200)],
)
def test_extreme_units(solve, x_scale, x_offset, y_scale):
    X, y = noisy()
    fit = solve(X * x_scale + x_offset, y * y_scale)
    assert fit.status == "converged"
    assert fit.loss / y_scale == pytest.approx(solve(X, y).loss, rel=1e-5)


def test_manhattan_ignores_how_far_an_outlier_is():
    X, y = noisy()
    near, far = (fit_manhattan(X, np.append(size, y[1:])) for size in (1e3, 1e14))
    assert parameters(far) == pytest.approx(parameters(near), rel=1e-9)


def test_ties_at_positive_loss_go_to_the_smallest_weights():
    X, y = np.array([[0.0], [0], [1]]), np.array([0.0, 2, 5])
    assert parameters(fit_minimax(X, y)) == pytest.approx([3, 1])
    assert parameters(fit_manhattan(X, y)) == pytest.approx([3, 2])


def test_inseparable_classes_give_exactly_the_constant():
    X, y = noisy(300)
    assert parameters(fit_minimax(X, 1.0 + (y > 0))).tolist() == [0, 0, 0, 0, 1.5]


def test_basic_uses_the_columns_of_pivoted_qr():
    X, y = noisy(8, 30)
    picks = qr(np.column_stack([np.ones(8), X]), pivoting=True)[2][:8]
    fit = fit_minimax(X, y, tie_break="basic")
    assert set(np.flatnonzero(np.roll(parameters(fit), 1))) == set(picks)


@pytest.mark.parametrize("family", ["wide", "repeated_rows", "tall"])
def test_norm_multipliers_rebuild_the_weights(family):
    X, y = make_problem(family, 3)
    fit = fit_minimax(X, y)
    assert fit.norm_multipliers @ X == pytest.approx(fit.network.weights[0], abs=1e-8)
    assert fit.norm_multipliers.sum() == pytest.approx(0, abs=1e-8)


@both_losses
def test_rcond_drops_the_rounding_noise_of_a_file(solve):
    X, y = noisy(40, 12)
    X = (X - X.mean(axis=1, keepdims=True)).round(8)
    kept, dropped = solve(X, y), solve(X, y, rcond=1e-7)
    assert (kept.rank, dropped.rank) == (12, 11)
    assert np.abs(parameters(dropped)).max() < 100 < np.abs(parameters(kept)).max()


@pytest.mark.parametrize(
    ("name", "targets", "infimum"),
    [
        ("sigmoid", [0, 0, 1, 1], 0),
        ("tanh", [-3, -1, 1, 1], 2),
        ("softplus", [-0.5, 0, 0, 1], 0.5),
        ("relu", [-0.5, 0, 1, 2], 0.5),
    ],
)
def test_targets_outside_the_range(name, targets, infimum):
    fit = fit_uniform(np.arange(4.0)[:, None], np.array(targets, float), ACTIVATIONS[name])
    assert (fit.status, fit.lower_bound) == ("converged", infimum)
    assert fit.loss == pytest.approx(infimum, abs=1e-7)


def test_relu_may_give_up_on_a_row():
    # Fitting the first row at all costs more than predicting zero for it.
    X, y = np.array([[-9.0], [0], [1], [2]]), np.array([0.3, 0, 5, 10])
    fit = fit_uniform(X, y, RELU)
    assert (fit.loss, fit.lower_bound) == pytest.approx((0.3, 0.3))
    assert parameters(fit) == pytest.approx([4.7, 0.3])


@both_losses
@pytest.mark.parametrize("shape", [(200, 10), (400, 80), (30_000, 4)])
@pytest.mark.parametrize("limit", [{"max_iter": 1}, {"max_iter": 4}, {"time_limit": 0.0}])
def test_limits_leave_honest_bounds(solve, shape, limit):
    X, y = noisy(*shape)
    fit, optimum = solve(X, y, **limit), solve(X, y).loss
    assert fit.status in limit
    assert fit.n_iter <= limit.get("max_iter", 1)
    assert 0 <= fit.lower_bound <= optimum < fit.loss < 3 * optimum


@pytest.mark.parametrize("tie_break", ["min_norm", "solver"])
def test_every_early_stop_brackets_the_optimum(tie_break):
    X, y = noisy()
    y = SIGMOID.value(y)
    optimum = fit_uniform(X, y, SIGMOID).loss
    for max_iter in range(1, 12):
        fit = fit_uniform(X, y, SIGMOID, max_iter=max_iter, tie_break=tie_break)
        assert fit.lower_bound <= optimum <= fit.loss + 1e-12


def test_a_false_proof_does_not_move_the_lower_bound(monkeypatch):
    def broken(backend, programme, budget, warm):
        worst = np.arange(60) == programme.terms.targets[:60].argmin()
        return Face(programme.origin(), 1.0 * worst, worst)

    monkeypatch.setattr(BasisBackend, "minimise", broken)
    fit = fit_minimax(*noisy())
    assert (fit.status, fit.lower_bound) == ("stalled", 0)


@both_losses
def test_inputs_are_left_alone_and_bad_tie_breaks_are_named(solve):
    X, y = noisy()
    X.flags.writeable = y.flags.writeable = False
    assert solve(X, y).loss == pytest.approx(solve(np.asfortranarray(X), y).loss)
    with pytest.raises(InputError, match="'smallest'"):
        solve(X, y, tie_break="smallest")


@st.composite
def small_integer_problems(draw):
    """Full of ties, repeated rows and dependent columns."""
    shape = draw(st.integers(1, 12)), draw(st.integers(2, 6))
    table = draw(arrays(np.int64, shape, elements=st.integers(-2, 2))).astype(float)
    return table[:, 1:], table[:, 0]


@given(small_integer_problems())
def test_degenerate_problems_match_highs(problem):
    X, y = problem
    design = reference_basis(X)
    assert fit_minimax(X, y).loss == pytest.approx(loss_at_level(design, y, IDENTITY, 0), abs=1e-9)
    assert fit_manhattan(X, y).loss == pytest.approx(manhattan_loss(design, y), abs=1e-9)


@both_losses
@given(small_integer_problems(), st.sampled_from([-3.0, 1e-8, 1e8]), st.sampled_from([0, -5, 1e4]))
def test_weights_follow_a_shift_and_scaling_of_the_targets(solve, problem, scale, shift):
    X, y = problem
    plain, moved = solve(X, y), solve(X, scale * (y + shift))
    assert (plain.status, moved.status) == ("converged", "converged")
    assert moved.network.weights / scale == pytest.approx(plain.network.weights, abs=1e-7)
    assert moved.network.biases / scale - shift == pytest.approx(plain.network.biases, abs=1e-7)
