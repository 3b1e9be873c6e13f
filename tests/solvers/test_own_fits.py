"""Degenerate fits converge without a warning, and then pass the optimality check."""

import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from nonsmooth import UniformRegressor, check_optimality
from tests.solvers.shapes import grid, low_pass

pytestmark = pytest.mark.filterwarnings("error")


def exact_relu(shape, seed):
    rng = np.random.default_rng(seed)
    X = shape(rng)[0]
    z = X @ rng.normal(size=X.shape[1])
    return X, np.maximum((z - np.quantile(z, rng.choice([0.2, 0.5, 0.9]))) / z.std(), 0)


@pytest.mark.parametrize(("shape", "seed"), [(grid, 24), (grid, 86), (low_pass, 125)])
def test_an_exact_relu_fit_with_few_positive_rows(shape, seed):
    X, y = exact_relu(shape, seed)
    verdict = check_optimality(UniformRegressor("relu").fit(X, y), X, y)
    assert verdict.proves == "global optimum"
    assert verdict.loss <= verdict.tol < 1e-7


@pytest.mark.parametrize("seed", range(8))
def test_the_literal_procedure_may_end_within_the_tolerance_of_highs(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 3))
    y = np.tanh(X.sum(axis=1)) + rng.uniform(-1e-7, 1e-7, 40)
    model = UniformRegressor("tanh", tie_break="solver").fit(X, y)
    assert model.loss_ < 3e-7
    assert check_optimality(model, X, y).proves == "global optimum"


def test_a_steep_trend_does_not_stop_the_literal_procedure_early():
    x = np.arange(200.0)
    y = 1e7 * x + 0.1 * (-1) ** x
    # How near HiGHS gets on targets of 2e9 depends on its version.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = UniformRegressor(tie_break="solver").fit(x[:, None], y)
    assert model.loss_ == pytest.approx(0.1, abs=1e-3)


def test_only_the_fit_itself_is_allowed_the_gap_that_it_stopped_at():
    x = np.linspace(0, 1, 101)[:, None]
    y = x[:, 0] ** 2 + 0.1
    model = UniformRegressor(tie_break="solver", tolerance=0.05).fit(x, y)
    verdict = check_optimality(model, x, y)
    assert verdict.holds
    assert 0 < model.loss_ - 1 / 8 < verdict.tol <= 0.1
    assert not check_optimality(model, x, y, tol=1e-9).holds
    assert not check_optimality((model.coef_, model.intercept_), x, y).holds
