"""Known answers and awkward cases of weighted, quantile, sparse and constrained fits."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint
from scipy.signal import remez
from statsmodels import datasets

from nonsmooth.core.activations import ACTIVATIONS, Activation
from nonsmooth.core.limits import Constraints, Limits
from nonsmooth.core.losses import MANHATTAN, UNIFORM, ManhattanLoss, UniformLoss
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InfeasibleError, InputError
from nonsmooth.solvers.exact.certificate import Fit
from tests.solvers.mixed_problems import highs_network, one_hot, solve, sparse_inputs, violation

pytestmark = pytest.mark.usefixtures("keep_sparse")

BOTH = pytest.mark.parametrize("loss", [UNIFORM, ManhattanLoss(quantile=0.3)], ids=["max", "sum"])


def noisy(X, loss, seed=0, **settings):
    rng = np.random.default_rng(seed)
    y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=X.shape[0])
    return Problem(X, y, loss, **settings)


def limited(problem, bounds=None, constraints=()):
    count = problem.X.shape[1]
    return replace(
        problem,
        bounds=bounds and Limits.of(bounds, count),
        constraints=Constraints.of(constraints, count, problem.fit_intercept),
    )


def normal_rows(n_rows, n_features):
    return np.random.default_rng(n_rows).normal(size=(n_rows, n_features))


def assert_optimal(problem, solution):
    assert solution.status == "converged"
    assert solution.loss == pytest.approx(
        problem.loss_of(highs_network(problem)), rel=1e-7, abs=1e-8
    )
    assert violation(problem, solution.network) <= 1e-9


@pytest.mark.parametrize(
    ("name", "expected"),
    [("stackloss", [0.831884, 0.573913, -0.060870, -39.689855]), ("engel", [0.560181, 81.482247])],
)
@pytest.mark.parametrize("bounds", [None, (-10, 10)])
def test_published_medians(name, expected, bounds):
    data = getattr(datasets, name).load_pandas().data
    target = {"stackloss": "STACKLOSS", "engel": "foodexp"}[name]
    problem = Problem(data.drop(columns=target).to_numpy(), data[target].to_numpy(), MANHATTAN)
    assert solve(limited(problem, bounds)).network.parameters == pytest.approx(expected, abs=1e-6)


def test_a_weighted_filter_is_that_of_remez():
    frequencies = np.append(np.linspace(0, 0.2, 2000), np.linspace(0.25, 0.5, 2500))
    passed = frequencies <= 0.2
    X = 2 * np.cos(2 * np.pi * np.outer(frequencies, np.arange(1, 16)))
    network = solve(Problem(X, passed * 1.0, UniformLoss(np.where(passed, 1.0, 10.0)))).network
    taps = remez(31, [0, 0.2, 0.25, 0.5], [1, 0], weight=[1, 10], grid_density=256)
    assert np.append(network.biases, network.weights) == pytest.approx(taps[15:], abs=1e-6)


def test_the_best_constant_for_a_relative_error_is_the_harmonic_mean_of_the_ends():
    y = np.geomspace(1e-3, 1e3, 50)
    solution = solve(Problem(np.ones((50, 1)), y, UniformLoss(1 / y), fit_intercept=False))
    assert solution.network.parameters == pytest.approx([2 / (1e3 + 1e-3), 0], rel=1e-9)


@pytest.mark.parametrize("loss", [UniformLoss, lambda weights: ManhattanLoss(weights, 0.9)])
def test_very_many_weighted_rows_give_the_fit_with_idle_bounds(loss):
    problem = noisy(normal_rows(21_000, 2), loss(np.random.default_rng(1).lognormal(size=21_000)))
    plain, general = solve(problem), solve(limited(problem, (-100, 100)))
    assert plain.status == general.status == "converged"
    assert plain.network.parameters == pytest.approx(general.network.parameters, abs=1e-8)


@BOTH
@pytest.mark.parametrize("family", ["factors", "scattered", "sparse_wide"])
@pytest.mark.parametrize("seed", range(3))
def test_sparse_inputs_give_the_smallest_weights_too(loss, family, seed):
    problem = noisy(sparse_inputs(family, np.random.default_rng(seed)), loss)
    # A given rcond keeps a dense one-hot design with the dense method.
    dense = solve(replace(problem, X=problem.X.toarray(), rcond=1e-12))
    solution = solve(problem)
    assert solution.network.weights == pytest.approx(dense.network.weights, abs=1e-5)
    assert solution.rank == dense.rank
    assert solution.norm_multipliers @ problem.X == pytest.approx(
        dense.network.weights[0], abs=1e-4
    )


@BOTH
def test_a_dense_one_hot_design_gives_the_fit_of_the_sparse_one(loss):
    X = one_hot(np.random.default_rng(0).integers(120, size=2000), 120)
    problem = noisy(sparse.hstack([X, normal_rows(2000, 1)], format="csr"), loss)
    solution = solve(replace(problem, X=problem.X.toarray()))
    assert np.array_equal(solution.network.weights, solve(problem).network.weights)
    assert_optimal(problem, solution)


@BOTH
@pytest.mark.parametrize("limit", ["DENSE_ENTRIES", "MAX_PAIRS"])
@pytest.mark.parametrize("family", ["factors", "scattered", "sparse_wide"])
def test_the_factorisations_for_large_designs(loss, limit, family, monkeypatch):
    monkeypatch.setattr(f"nonsmooth.solvers.linalg.sparse.{limit}", 0)
    problem = noisy(sparse_inputs(family, np.random.default_rng(1)), loss)
    assert_optimal(problem, solve(problem))


@BOTH
@pytest.mark.parametrize("shape", [(6000, 3000), (200, 20_000)])
def test_sparse_inputs_stay_sparse(loss, shape):
    rng = np.random.default_rng(0)
    X = one_hot(rng.integers(shape[1], size=shape[0]), shape[1])
    if shape[0] < shape[1]:
        X = sparse.random_array(shape, density=0.002, format="csr", rng=rng)
    tracemalloc.start()
    solution = solve(noisy(X, loss))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert solution.status == "converged"
    assert peak < 8 * shape[0] * shape[1] / 3


@BOTH
def test_many_rows_with_limits(loss):
    shares = LinearConstraint(np.ones(6), 1, 1)
    problem = limited(noisy(normal_rows(1000, 6), loss), (0, None), shares)
    solution = solve(problem)
    assert_optimal(problem, solution)
    weights = solution.network.weights[0]
    assert np.array_equal(weights == 0, solution.bound_multipliers < 0)
    assert (weights == 0).any()


def test_the_penalty_gives_exact_zeros():
    X = normal_rows(200, 8)
    problem = Problem(X, 3 * X[:, 0] + normal_rows(201, 1)[1:, 0], MANHATTAN, alpha=0.1)
    solution = solve(problem)
    assert_optimal(problem, solution)
    assert np.flatnonzero(solution.network.weights).tolist() == [0]


@BOTH
@pytest.mark.parametrize(
    ("bounds", "constraints"),
    [
        ((0, None), LinearConstraint([1, 1, 1], ub=-1)),
        (None, [LinearConstraint([1, 2, 0], 1, 1), LinearConstraint([2, 4, 0], 3, 3)]),
        (None, LinearConstraint([[1, -1, 0], [0, 1, -1], [-1, 0, 1]], 1e-6)),
        (None, LinearConstraint([0, 0, 0], 1)),
        ((1, 0), ()),
    ],
)
@pytest.mark.parametrize("n_rows", [40, 600])
def test_limits_that_cannot_be_met(loss, bounds, constraints, n_rows):
    with pytest.raises(InfeasibleError, match="cannot be met"):
        solve(limited(noisy(normal_rows(n_rows, 3), loss), bounds, constraints))


@BOTH
@pytest.mark.parametrize("seed", range(6))
def test_limits_that_contradict_each_other_across_scales(loss, seed):
    """The rows sum to zero, and in the first column only the small ones have entries."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 3, (3, 12)) * rng.choice([-1, 1], (3, 12)) * [[1e-3], [1e4], [1e-3]]
    rows[1, 0] = 0.0
    rows = np.vstack([rows, -rows.sum(axis=0)])
    met, problem = rows @ rng.normal(size=12), noisy(normal_rows(40, 12), loss)
    step = np.array([0, 0, 0, 1e-3 * np.abs(met).max()])
    with pytest.raises(InfeasibleError, match="cannot be met"):
        solve(limited(problem, None, LinearConstraint(rows, met + step)))
    assert solve(limited(problem, None, LinearConstraint(rows, met - step))).status == "converged"


@BOTH
@pytest.mark.parametrize("far", [1.0, 1e6])
def test_limits_that_leave_one_point(loss, far):
    problem = limited(
        noisy(normal_rows(40, 3), loss), (far, None), LinearConstraint([1, 1, 1], ub=3 * far)
    )
    solution = solve(problem)
    assert solution.status == "converged"
    assert solution.network.weights[0] == pytest.approx([far] * 3, rel=1e-9)


@BOTH
def test_limits_that_leave_only_weights_far_from_the_fit(loss):
    wedge = LinearConstraint([[1, -1, 0], [-1, 1.0001, 0]], 1)  # Its tip is at 20,000.
    problem = limited(noisy(normal_rows(40, 3), loss), None, wedge)
    solution, optimum = solve(problem), problem.loss_of(highs_network(problem))
    assert solution.loss == pytest.approx(optimum, rel=1e-9)
    assert optimum * (1 - 1e-6) <= solution.lower_bound <= optimum


@BOTH
def test_a_fit_that_is_cut_short_still_meets_its_limits(loss):
    problem = limited(
        noisy(normal_rows(200, 5), loss), (0, None), LinearConstraint(np.ones(5), 9, 9)
    )
    solution = solve(problem, max_iter=2)
    assert solution.status == "max_iter"
    assert violation(problem, solution.network) <= 1e-9
    assert solution.lower_bound <= solve(problem).loss <= solution.loss


def test_an_outlier_of_any_size_moves_no_weight():
    x = np.linspace(0, 1, 41)
    fits = [
        solve(
            limited(
                Problem(
                    x[:, None], np.where(x == 0.5, far, np.exp(x)), ManhattanLoss(quantile=0.3)
                ),
                (0, 1),
            )
        )
        for far in (100, 1e12)
    ]
    assert fits[1].network.parameters == pytest.approx(fits[0].network.parameters, abs=1e-9)


@BOTH
def test_timestamps_with_bounds(loss):
    problem = limited(noisy(normal_rows(50, 2) * [1, 100], loss, seed=1), (0, None))
    stamped = solve(replace(problem, X=problem.X + np.array([0, 1.7e9])))
    assert stamped.status == "converged"
    assert stamped.loss == pytest.approx(solve(problem).loss, rel=1e-5)


@BOTH
@pytest.mark.parametrize("degree", [6, 10])
def test_monomials_with_bounds_that_do_not_bind(loss, degree):
    x = np.linspace(0, 1, 300)
    problem = Problem(x[:, None] ** np.arange(1, degree + 1), np.abs(x - 0.3), loss)
    free, solution = solve(problem), solve(limited(problem, (-1e9, 1e9)))
    assert solution.status == "converged"
    assert solution.lower_bound <= free.loss
    assert solution.loss == pytest.approx(free.loss, rel=1e-6)


def test_a_falling_activation_keeps_the_limits_on_its_own_weights():
    rising = replace(noisy(normal_rows(60, 3), UNIFORM), activation=ACTIVATIONS["tanh"])
    rising = limited(
        replace(rising, y=np.tanh(rising.y / 3)), (0.01, 1), LinearConstraint([1, 1, 0, 1], ub=0)
    )
    falling = replace(rising, y=-rising.y, activation=Activation("falling", lambda z: -np.tanh(z)))
    expected = solve(rising).network.parameters
    assert solve(falling).network.parameters == pytest.approx(expected, abs=1e-6)


@BOTH
@pytest.mark.parametrize("X", [np.zeros((5, 2)), sparse.csr_array((500, 20))], ids=["dense", "csr"])
def test_nothing_to_fit(loss, X):
    problem = noisy(X, loss, fit_intercept=False)
    solution = solve(problem)
    assert solution.status == "converged"
    assert not solution.network.parameters.any()


@pytest.mark.parametrize(
    ("bounds", "constraints", "message"),
    [
        (([0, 0], 1), (), "each one number or 3 numbers"),
        ((np.nan, 1), (), "NaN"),
        (None, LinearConstraint([1, 1], 0), "has 2 columns"),
        (None, [{"type": "eq"}], r"constraints\[0\] must be"),
    ],
)
def test_malformed_limits_are_named(bounds, constraints, message):
    with pytest.raises(InputError, match=message):
        limited(noisy(normal_rows(9, 3), UNIFORM), bounds, constraints)


def slopes_on_timestamps(loss, offset):
    """A line for each of 20 groups, and its optimum: without the offset, it is the same model."""
    rng = np.random.default_rng(1)
    groups, times = np.eye(20)[rng.integers(20, size=400)], rng.integers(64, size=(400, 1)) / 64
    y = groups @ rng.normal(size=20) + 3 * times[:, 0] + rng.normal(size=400) / 10
    plain = Problem(np.c_[groups, groups * times], y, loss)
    stamped = replace(plain, X=sparse.csr_array(np.c_[groups, groups * (times + offset)]))
    return stamped, plain.loss_of(highs_network(plain))


@BOTH
@pytest.mark.parametrize("offset", [2.0**30, 2.0**36, 2.0**43])
def test_nearly_dependent_sparse_columns_give_no_false_bound(loss, offset):
    problem, optimum = slopes_on_timestamps(loss, offset)
    assert solve(problem).lower_bound <= optimum * (1 + 1e-6)


@BOTH
def test_slopes_on_timestamps_reach_the_optimum(loss):
    problem, optimum = slopes_on_timestamps(loss, 2.0**30)
    assert solve(problem).loss == pytest.approx(optimum, rel=1e-5)


@BOTH
def test_a_bound_that_is_not_reached_does_not_hide_a_weak_direction(loss):
    rng = np.random.default_rng(0)
    start, duration = rng.integers(9, size=200), rng.integers(64, size=200) / 64
    plain = Problem(np.c_[start, duration], 3 * duration + rng.normal(size=200), loss)
    bounds = Limits.of(([-np.inf, 0], None), 2)
    solution = solve(replace(plain, X=np.c_[start, start + duration / 2**24], bounds=bounds))
    assert solution.loss == pytest.approx(plain.loss_of(highs_network(plain)), rel=1e-6)


def test_no_attempt_gains_by_breaking_a_constraint(monkeypatch):
    X = np.random.default_rng(0).normal(size=(40, 2))
    free = Problem(X, X @ [1.0, 1.0], MANHATTAN)
    held = limited(free, None, LinearConstraint([1, 1], ub=1))
    monkeypatch.setattr(Fit, "has_converged", False)  # So every attempt is made.
    solution = solve(held)
    assert violation(held, solution.network) <= 1e-9
    assert solution.loss == pytest.approx(held.loss_of(highs_network(held)))
