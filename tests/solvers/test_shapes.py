"""Properties of both regressors on grids, filters, splines, categories and timestamps."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import freqz, remez

from benchmarks.grid_problems import FUNCTIONS, GRIDS, LowPass, polynomial
from nonsmooth import ManhattanRegressor, UniformRegressor
from nonsmooth.core.activations import ACTIVATIONS, IDENTITY
from tests.solvers.linear_problems import (
    exact_residuals,
    loss_at_level,
    manhattan_loss,
    reference_basis,
)
from tests.solvers.shapes import SHAPES, grid, grid_2d, low_pass, splines

# Every problem here is well posed, so any warning is a failure.
pytestmark = pytest.mark.filterwarnings("error")
both_losses = pytest.mark.parametrize("regressor", [UniformRegressor, ManhattanRegressor])
every_shape = pytest.mark.parametrize("shape", SHAPES)
seeds = st.integers(0, 10**6)


def shuffled(X, y, seed=0):
    order = np.random.default_rng(seed).permutation(len(y))
    return X.take(order, axis=0), y[order]


def accuracy(model, y):
    """What the loss is known to: a share of the targets' range, for each term of the loss."""
    return 1e-7 * np.ptp(y) * (len(y) if isinstance(model, ManhattanRegressor) else 1)


@both_losses
@every_shape
@settings(max_examples=4)
@given(seed=seeds)
def test_the_loss_is_that_of_highs(regressor, shape, seed):
    X, y = shape(np.random.default_rng(seed))
    model, design = regressor().fit(X, y), reference_basis(np.asarray(X, dtype=float))
    if regressor is UniformRegressor:
        rival = loss_at_level(design, y, IDENTITY, 0.0)
    else:
        rival = manhattan_loss(design, y)
    assert model.loss_ == pytest.approx(rival, abs=accuracy(model, y))
    assert model.lower_bound_ == pytest.approx(rival, abs=accuracy(model, y))


@both_losses
@every_shape
@settings(max_examples=8)
@given(seed=seeds)
def test_the_order_of_the_rows_changes_neither_loss_nor_weights(regressor, shape, seed):
    X, y = shape(np.random.default_rng(seed))
    plain, mixed = regressor().fit(X, y), regressor().fit(*shuffled(X, y, seed))
    assert mixed.loss_ == pytest.approx(plain.loss_, abs=accuracy(plain, y))
    assert np.linalg.norm(mixed.coef_) == pytest.approx(np.linalg.norm(plain.coef_), 1e-4, 1e-4)


@both_losses
@every_shape
@settings(max_examples=2)
@given(seed=seeds)
def test_no_bound_exceeds_a_loss_that_is_attained_exactly(regressor, shape, seed):
    X, y = shape(np.random.default_rng(seed))
    fits = [regressor().fit(X, y), regressor(tie_break="basic").fit(*shuffled(X, y))]
    residuals = exact_residuals(np.asarray(X, dtype=float), y, fits[1].coef_, fits[1].intercept_)
    attained = (max if regressor is UniformRegressor else sum)(map(abs, residuals))
    assert all(fit.lower_bound_ <= attained for fit in fits)


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "sigmoid"])
@every_shape
@settings(max_examples=3)
@given(seed=seeds)
def test_activations_reach_their_bound_in_any_order(name, shape, seed):
    X, z = shape(np.random.default_rng(seed))
    y = ACTIVATIONS[name].value((z - z.min()) / np.ptp(z) - 0.25)
    plain, mixed = (UniformRegressor(name).fit(*rows) for rows in ((X, y), shuffled(X, y, seed)))
    assert mixed.loss_ == pytest.approx(plain.lower_bound_, abs=accuracy(plain, y))
    assert plain.loss_ == pytest.approx(mixed.lower_bound_, abs=accuracy(plain, y))


@every_shape
@settings(max_examples=2)
@given(seed=seeds, steepness=st.sampled_from([3, 8]))
def test_a_band_that_leaves_the_range_is_closed_or_warned_of(shape, seed, steepness):
    X, z = shape(np.random.default_rng(seed))
    y = ACTIVATIONS["sigmoid"].value(steepness * ((z - z.min()) / np.ptp(z) - 0.25))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = UniformRegressor("sigmoid", max_iter=10_000).fit(X, y)
    assert model.loss_ == pytest.approx(np.abs(model.predict(X) - y).max(), rel=1e-3)
    # Only polynomials can be small on one stretch and beyond all precision on another.
    assert not caught or shape in (grid, grid_2d, low_pass)
    assert caught or model.loss_ - model.lower_bound_ <= 1e-5


def test_a_failed_midpoint_does_not_end_the_descent():
    X, z = grid(np.random.default_rng(4))
    y = ACTIVATIONS["sigmoid"].value(3 * ((z - z.min()) / np.ptp(z) - 0.25))
    with warnings.catch_warnings(action="ignore"):
        assert UniformRegressor("sigmoid").fit(X, y).loss_ < 0.24  # Bisection alone: 0.259.


@pytest.mark.parametrize(
    ("shape", "seed", "name"),
    [(splines, 45, "identity"), (splines, 29, "sigmoid"), (low_pass, 52, "relu")],
)
def test_optima_that_form_a_sliver(shape, seed, name):
    X, z = shape(np.random.default_rng(seed))
    y = ACTIVATIONS[name].value((1 + seed % 2) * ((z - z.min()) / np.ptp(z) - 0.25))
    model = UniformRegressor(name).fit(X, y)
    assert model.loss_ == pytest.approx(model.lower_bound_, abs=accuracy(model, y))


def alternations(residuals, level):
    """By de la Vallée Poussin, degree + 2 of these prove that no polynomial gets below `level`."""
    signs = np.sign(residuals[np.abs(residuals) >= level])
    return 1 + np.count_nonzero(np.diff(signs))


def test_a_dense_grid_does_not_stall():
    model = UniformRegressor(max_iter=2000).fit(*polynomial("abs(x)", 40, "even", 5001))
    assert model.loss_ == pytest.approx(0.0070014, abs=1e-7)


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize(("degree", "size"), [(5, 20_001), (30, 20_001), (70, 5001), (150, 5001)])
def test_polynomials_equioscillate(function, grid, degree, size):
    X, y = polynomial(function, degree, grid, size)
    for rows in (X, y), shuffled(X, y):
        model = UniformRegressor(max_iter=5000).fit(*rows)
        assert alternations(model.predict(X) - y, model.loss_ - 1e-9) >= degree + 2


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("degree", [181, 200])
def test_high_degrees_on_an_even_grid(function, degree):
    # The rows at the ends barely bind here, so the smallest weights need not alternate on them.
    X, y = polynomial(function, degree, "even", 1001)
    model = UniformRegressor(max_iter=5000).fit(X, y)
    u = model.multipliers_
    assert np.abs(u @ reference_basis(X)).max() < 1e-7
    assert u @ (model.predict(X) - y) == pytest.approx(model.loss_, abs=1e-8)
    assert np.abs(u).sum() == pytest.approx(1)


@pytest.mark.parametrize("density", [16, 64])
@pytest.mark.parametrize("taps", [31, 101, 201, 401])
def test_filters_match_remez(taps, density):
    design = LowPass(taps, density)
    X, y = design()
    model = UniformRegressor(max_iter=5000).fit(X, y)
    assert alternations(model.predict(X) - y, model.loss_ - 1e-10) >= taps // 2 + 2
    theirs = remez(taps, design.edges, [1, 0], grid_density=density)
    ripple = np.abs(np.abs(freqz(theirs, worN=np.arccos(X[:, 0]))[1]) - y).max()
    assert 0.95 * ripple < model.loss_ <= ripple + 1e-12


@pytest.mark.parametrize("name", ["identity", "relu", "leaky_relu", "sigmoid"])
def test_many_categories_get_the_smallest_weights(name):
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 150, 1500)
    y = 1.0 * rng.integers(0, 5, 1500) + groups
    y = (y + 1) / 160 if name == "sigmoid" else y
    model = UniformRegressor(name).fit(np.eye(150)[groups], y)

    # Each group's prediction may lie in an interval, and its weight is the way there from the bias.
    least, most = (np.array([end(y[groups == g]) for g in range(150)]) for end in (np.min, np.max))
    loss = (most - least).max() / 2
    low, high = ACTIVATIONS[name].preimage(most - loss, least + loss)
    biases = np.linspace(low.max(), high.min(), 10_001)[:, None]
    smallest = np.linalg.norm(np.clip(biases, low, high) - biases, axis=1).min()
    assert model.loss_ == pytest.approx(loss)
    assert np.linalg.norm(model.coef_) == pytest.approx(smallest, rel=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-10, 0.0), (1e15, 1.7e18)])
def test_the_literal_procedure_reports_only_a_checked_bound(scale, offset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    y = X @ [1, 2, 3] + rng.uniform(-1, 1, 100)
    optimum = loss_at_level(reference_basis(X), y, IDENTITY, 0.0)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = UniformRegressor(tie_break="solver").fit(X * scale + offset, y)
    assert model.lower_bound_ == pytest.approx(optimum)
    assert np.asarray(model.trace_)[:, 0].max() <= model.lower_bound_
    # Whether HiGHS copes depends on its version.
    assert bool(caught) == (model.loss_ > optimum + 1e-5)


@both_losses
@pytest.mark.parametrize("degree", [11, 12, 13])
def test_the_bound_allows_for_the_rounding_of_the_basis(regressor, degree):
    x = np.cos(np.linspace(0, np.pi, 1201))
    X, y = np.vander(x, degree + 1)[:, :-1], np.exp(x)
    model = regressor().fit(X, y)
    # Better weights: a second fit, to what the first leaves in exact arithmetic.
    left = np.array(exact_residuals(X, y, model.coef_, model.intercept_), dtype=float)
    correction = regressor().fit(X, left)
    assert model.lower_bound_ <= correction.loss_
