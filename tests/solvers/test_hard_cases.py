"""Problems on which a solver or the check is easily wrong without saying so."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint

from nonsmooth import (
    ManhattanRegressor,
    RegularizedUniformClassifier,
    UniformRegressor,
    check_optimality,
)
from nonsmooth.core.losses import MANHATTAN, UNIFORM
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InputError
from tests.solvers.corpus import skewed_splines, spectra
from tests.solvers.mixed_problems import highs_network, mixed_problem, solve, violation
from tests.solvers.shapes import one_hot

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("keep_sparse")]


def relative_log1p():
    x = np.linspace(1e-12, 0.4, 2001)
    return x[:, None] ** np.arange(1, 9), np.log1p(x)


def test_a_relative_error_near_a_zero_is_that_of_the_scaled_rows():
    X, y = relative_log1p()
    model = UniformRegressor(fit_intercept=False).fit(X, y, error_weight=1 / y)
    assert (model.loss_, model.lower_bound_) == pytest.approx((5.87e-10,) * 2, rel=1e-3)
    assert check_optimality(model, X, y, error_weight=1 / y).proves == "global optimum"


def test_the_heaviest_weight_does_not_excuse_the_other_rows():
    X, y = relative_log1p()
    coef = UniformRegressor(fit_intercept=False).fit(X / y[:, None], y / y).coef_
    worse = (coef * (1 + 1e-6), 0.0)
    verdict = check_optimality(worse, X, y, error_weight=1 / y, fit_intercept=False)
    assert verdict.proves == "not optimal"


def relative_cosine():
    x = np.linspace(0, np.pi / 2, 101)
    return x[:, None] ** [2, 4, 6], np.cos(x), 1 / np.cos(x)


def test_a_weight_that_doubles_cannot_honour_is_refused_by_its_row():
    X, y, weights = relative_cosine()
    with pytest.raises(InputError, match=r"error_weight\[100\]"):
        UniformRegressor().fit(X, y, error_weight=weights)


def test_zero_weights_are_no_optimum_beside_a_huge_weight():
    X, y, weights = relative_cosine()
    with pytest.raises(InputError, match=r"error_weight\[100\]"):
        check_optimality((np.zeros(3), 0.0), X, y, error_weight=weights)


@pytest.mark.parametrize("seed", range(20))
def test_bounds_that_do_not_bind_change_no_fit_of_categories(seed):
    X, y = one_hot(np.random.default_rng(seed))
    y = (y - y.mean()) / y.std()
    free, bounded = (UniformRegressor(bounds=each).fit(X, y) for each in (None, (-1e3, 1e3)))
    assert (bounded.loss_, bounded.lower_bound_) == pytest.approx((free.loss_,) * 2)
    assert bounded.coef_ == pytest.approx(free.coef_, abs=1e-6)


def stamps_beside_a_factor(origin, span, longest, n_rows=600):
    rng = np.random.default_rng(0)
    start = origin + rng.integers(span, size=n_rows)
    duration = rng.integers(longest + 1, size=n_rows)
    factor = np.eye(30)[rng.integers(30, size=n_rows)]
    return np.column_stack([start, start + duration, factor]), duration.astype(float)


@pytest.mark.parametrize("loss", [UNIFORM, MANHATTAN], ids=["max", "sum"])
@pytest.mark.parametrize("span", [10**9, 10**13, 10**14])
def test_the_difference_of_sparse_stamps_is_no_exact_dependency(loss, span):
    X, y = stamps_beside_a_factor(1.7e15, span, 4)
    dense, thin = (solve(Problem(each, y, loss)) for each in (X, sparse.csr_array(X)))
    assert dense.n_dropped
    assert thin.n_dropped


def test_the_regularised_classifier_finds_the_difference_of_sparse_stamps():
    X, duration = stamps_beside_a_factor(1.7e9, 3 * 10**7, 600)
    dense, thin = (
        RegularizedUniformClassifier().fit(each[:400], duration[:400] > 300)
        for each in (X, sparse.csr_array(X))
    )
    assert min(each.score(X[400:], duration[400:] > 300) for each in (dense, thin)) > 0.93


@pytest.mark.parametrize("seed", range(6))
def test_a_small_penalty_on_spectra_converges(seed):
    problem = replace(spectra(seed), alpha=1e-5)
    solution = solve(problem)
    assert solution.status == "converged"
    assert solution.loss <= problem.loss_of(highs_network(problem)) * (1 + 1e-7)


def test_a_small_penalty_on_hand_outlines_converges(ucr_dir):
    table = np.loadtxt(ucr_dir / "HandOutlines" / "HandOutlines_TEST.tsv", max_rows=100)
    y = table[:, 0] + np.random.default_rng(0).normal(0, 0.3, 100)
    model = ManhattanRegressor(alpha=1e-5).fit(table[:, 1:], y)
    assert model.lower_bound_ == pytest.approx(model.loss_, rel=1e-7)


@pytest.mark.parametrize("seed", range(16))
def test_sparse_splines_with_nearly_empty_intervals_converge(seed):
    problem = skewed_splines(seed)
    solution, dense = solve(problem), solve(replace(problem, X=problem.X.toarray()))
    assert solution.status == "converged"
    assert solution.loss == pytest.approx(dense.loss, rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_low_quantile_of_zero_inflated_targets_passes_its_check(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((300, 5))
    y = np.where(rng.random(300) < 0.6, 0, rng.lognormal(size=300) * X.sum(axis=1))
    model = ManhattanRegressor(quantile=0.05, bounds=(0, np.inf)).fit(X, y)
    assert check_optimality(model, X, y).proves == "global optimum"


def test_limits_that_force_weights_far_from_the_start():
    problem = mixed_problem(825)
    solution = solve(problem)
    assert solution.status == "converged"
    assert solution.loss == pytest.approx(problem.loss_of(highs_network(problem)), rel=1e-7)
    assert violation(problem, solution.network) <= 1e-9


def test_a_row_of_zeros_that_decides_the_loss_holds_no_weight():
    x = np.linspace(-1, 1, 41)
    X, y = x[:, None] ** [1, 2, 3], np.where(x == 0, 2.0, 2.5 * x)
    free, bounded = (
        UniformRegressor(fit_intercept=False, bounds=each).fit(X, y) for each in (None, (-9, 9))
    )
    # Only the ends bind: w₁ + w₃ = 0.5.
    assert free.coef_ == pytest.approx([0.25, 0, 0.25], abs=1e-9)
    assert bounded.coef_ == pytest.approx(free.coef_, abs=1e-9)


def test_far_bounds_do_not_draw_repeated_columns_apart():
    X = np.random.default_rng(0).normal(size=(12, 4))[:, [0, 1, 2, 3, 0, 1]]
    model = ManhattanRegressor(bounds=(-1e6, 1e6), tie_break="basic").fit(X, np.arange(12.0))
    assert np.abs(model.coef_).max() < 100


@pytest.mark.parametrize("regressor", [UniformRegressor, ManhattanRegressor])
def test_an_exact_fit_under_an_equation_has_the_smallest_weights(regressor):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 30)), rng.normal(size=12)
    model = regressor(constraints=LinearConstraint(np.ones(30), 1, 1)).fit(X, y)
    system = np.vstack([X - X.mean(axis=0), np.ones(30)])
    assert model.coef_ == pytest.approx(np.linalg.lstsq(system, np.append(y - y.mean(), 1))[0])


def test_a_path_starts_further_out_where_limits_leave_only_huge_weights():
    rng = np.random.default_rng(200)
    X = rng.normal(size=(200, 3))
    y = X @ rng.normal(size=3) + rng.normal(size=200)
    wedge = LinearConstraint([[1, -1, 0], [-1, 1 + 1e-6, 0]], 1)
    with pytest.MonkeyPatch.context() as patch:  # Pivots may find the tip by themselves.
        patch.setattr("nonsmooth.solvers.exact.backends.minimise_with_limits", lambda *_: None)
        model = ManhattanRegressor(constraints=wedge).fit(X, y)
    assert model.coef_[:2] == pytest.approx([2e6 + 1, 2e6], rel=1e-7)


@pytest.mark.parametrize("regressor", [UniformRegressor, ManhattanRegressor])
@pytest.mark.parametrize(("offset", "heavy"), [(0, 1e12), (1.7e9, 1e9)])
def test_a_heavy_row_whose_rounding_raises_the_loss_is_warned_of(regressor, offset, heavy):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.integers(100, size=(60, 3)) * 1.0
        y, weights = X @ rng.normal(size=3) / 30 + rng.normal(size=60), np.ones(60)
        pinned = regressor(fit_intercept=False).fit(X[1:] - X[0], y[1:] - y[0])
        weights[0] = heavy
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = regressor().fit(X + offset, y, weights)
        assert caught or model.loss_ == pytest.approx(pinned.loss_, rel=1e-4)


def test_many_free_directions_and_no_row_to_stop_them():
    X = np.random.default_rng(0).normal(size=(5, 200))
    model = ManhattanRegressor(constraints=LinearConstraint(np.ones(200), 1, 1))
    assert model.fit(X, np.arange(5.0)).loss_ < 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_one_very_heavy_row_is_met_and_the_check_agrees(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.normal(size=(50, 3)), rng.normal(size=50), np.append(1e12, np.ones(49))
    pinned = UniformRegressor(fit_intercept=False).fit(X[1:] - X[0], y[1:] - y[0])
    model = UniformRegressor().fit(X, y, weights)
    assert model.loss_ == pytest.approx(pinned.loss_, rel=1e-8)
    assert check_optimality(model, X, y, error_weight=weights).proves == "global optimum"
