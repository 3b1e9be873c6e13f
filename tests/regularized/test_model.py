import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from nonsmooth.core.losses import (
    UNIFORM,
)
from nonsmooth.core.problem import Problem
from nonsmooth.models.fitting import fit_classifier
from nonsmooth.models.settings import Settings
from nonsmooth.solvers.regularized.fit import solve


def fit_regularized(X, y, rcond=1e-7, **options):
    return solve(Problem(X, y, UNIFORM, rcond=rcond), **options)


def gaussians(sizes, p, distance, seed=0):
    y = np.repeat([1.0, 2.0], sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), p))
    return X + distance / np.sqrt(p) * y[:, None], y


def recalls(solution, X, y):
    high = solution.network.predict(X) > 1.5
    return np.array([1 - high[y == 1].mean(), high[y == 2].mean()])


def test_the_solution_describes_its_weights():
    X, y = gaussians([30, 10], 5, 2)
    solution = fit_regularized(X, y)
    outputs = solution.network.predict(X)
    assert solution.loss == pytest.approx(np.abs(outputs - y).max())
    assert outputs[y == 1].mean() + outputs[y == 2].mean() == pytest.approx(3)
    assert 0 < solution.settings["level"] < 0.5
    chosen = {name: solution.settings[name] for name in ("tail_share", "penalty")}
    again = fit_regularized(X, y, **chosen)
    np.testing.assert_array_equal(again.network.weights, solution.network.weights)


@pytest.mark.parametrize("shape", [(12, 40), (40, 6)])
def test_the_multipliers_give_the_documented_norms_gradient(shape):
    n, p = shape
    X, y = gaussians([n - 4, 4], p, 2)
    X *= np.logspace(-2, 2, p)
    solution = fit_regularized(X, y)
    gradient = 2 * solution.settings["penalty"] * p * X.var(axis=0) * solution.network.weights[0]
    np.testing.assert_allclose(-solution.multipliers @ X, gradient, rtol=1e-3)


@given(
    seed=st.integers(0, 10**6),
    sizes=st.tuples(st.integers(1, 150), st.integers(1, 150)),
    p=st.integers(1, 12),
    heavy_tails=st.booleans(),
)
def test_never_collapses_even_on_pure_noise(seed, sizes, p, heavy_tails):
    X, y = gaussians(sizes, p, 0, seed)
    model = fit_classifier(X**5 if heavy_tails else X, y, Settings("regularized_uniform"))
    assert model.collapsed == (False,)
    assert model.status == "converged"


@pytest.mark.parametrize("sizes", [(1000, 1000), (1900, 100)])
@pytest.mark.parametrize("distance", [0.7, 3])
def test_nears_the_best_possible_recall_of_both_overlapping_classes(sizes, distance):
    solution = fit_regularized(*gaussians(sizes, 4, distance))
    fresh = gaussians([5000, 5000], 4, distance, seed=1)
    both = recalls(solution, *fresh)
    assert both.mean() == pytest.approx(norm.cdf(distance / 2), abs=0.02)
    assert np.ptp(both) < 0.15


def test_the_tail_grows_with_the_overlap():
    fits = [fit_regularized(*gaussians([200, 200], 3, distance)) for distance in (12, 2, 0.5)]
    separate, near, mixed = (fit.settings["tail_share"] for fit in fits)
    assert 0.2 == separate < near < mixed


@pytest.mark.parametrize("sizes", [(1, 5), (19, 1), (2, 18)])
def test_a_class_of_one_or_two_rows(sizes):
    solution = fit_regularized(*gaussians(sizes, 30, 12))
    assert recalls(solution, *gaussians([200, 200], 30, 12, seed=1)).min() > 0.8


@pytest.mark.parametrize("p", [4, 60])
def test_units_row_order_and_class_order_do_not_matter(p):
    X, y = gaussians([25, 8], p, 2)
    outputs = fit_regularized(X, y).network.predict(X)
    for moved in (X * 1e-9, X * 1e9, (X + 100) * np.logspace(-6, 6, p), np.c_[X, np.full(33, 0.1)]):
        assert fit_regularized(moved, y).network.predict(moved) == pytest.approx(outputs, abs=1e-5)
    mirrored = fit_regularized(X[::-1], 3 - y[::-1])
    assert 3 - mirrored.network.predict(X) == pytest.approx(outputs, abs=1e-5)


@pytest.mark.parametrize(
    ("X", "y", "settings"),
    [
        (np.ones((4, 2)), [1, 2, 2, 2], {}),
        ([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, 2, 2], {}),
        (*gaussians([50, 40], 2, 1), {"tail_share": 0}),
    ],
    ids=["constant inputs", "equal class means", "max-norm on overlapping classes"],
)
def test_no_gain_over_a_constant_gives_exactly_zero_weights(X, y, settings):
    solution = fit_regularized(np.array(X, float), np.array(y, float), **settings)
    assert not solution.network.weights.any()
    assert solution.loss == 0.5


def test_a_small_penalty_and_no_tail_give_the_uniform_fit():
    X, y = np.array([[0.0], [1], [3], [4]]), np.array([1.0, 1, 2, 2])
    solution = fit_regularized(X, y, tail_share=0, penalty=1e-6)
    assert solution.network.weights[0] == pytest.approx([1 / 3], abs=1e-6)
    assert solution.loss == pytest.approx(1 / 6, abs=1e-6)


@pytest.mark.parametrize(("n", "p"), [(20_000, 20), (40, 10_000)])
def test_memory_follows_the_input(n, p):
    X, y = gaussians([n // 2, n // 2], p, 2)
    tracemalloc.start()
    try:
        fit_regularized(X, y)
        assert tracemalloc.get_traced_memory()[1] < 8 * X.nbytes
    finally:
        tracemalloc.stop()
