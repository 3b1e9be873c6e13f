"""The linear solvers against independent ones."""

import numpy as np
import pytest

from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.solvers.least_squares import fit_least_squares
from nonsmooth.solvers.manhattan import fit_manhattan
from nonsmooth.solvers.uniform import fit_uniform
from tests.solvers.linear_problems import (
    FAMILIES,
    distance_to_cone,
    loss_at_level,
    make_problem,
    manhattan_loss,
    norm_stationarity,
    reference_basis,
)

IDENTITY, LEAKY = ACTIVATIONS["identity"], ACTIVATIONS["leaky_relu"]
SEEDS = range(8)  # 13 families × 7 losses × 8 seeds: 728 problems, each with both tie-breaks.
TIE_BREAKS = ("min_norm", "basic")
WELL_SCALED = [name for name in FAMILIES if name not in ("scaled", "offset", "monomials")]


def assert_uniform_optimum(X, y, activation, design, **options):
    spread = np.ptp(y) or 1.0
    fits = [fit_uniform(X, y, activation, tie_break=name, **options) for name in TIE_BREAKS]
    # HiGHS searches just below the claimed bound, where it would find any better point.
    level = 0.0 if activation is IDENTITY else fits[0].lower_bound - 1e-8 * spread
    rival = loss_at_level(design, y, activation, level)
    for fit in fits:
        assert fit.status == "converged"
        assert fit.rank == design.shape[1] - 1
        assert fit.loss == np.abs(fit.network.predict(X) - y).max()
        assert fit.loss - 1e-6 * spread <= fit.lower_bound <= fit.loss
        assert fit.lower_bound <= rival + (1e-7 if options else 1e-13) * spread
    return fits


def assert_manhattan_optimum(X, y, design, **options):
    spread = np.ptp(y) or 1.0
    rival = manhattan_loss(design, y)
    slack = 1e-6 * rival if options else 0.0  # Dropping a noisy direction is not unique.
    for name in TIE_BREAKS:
        fit = fit_manhattan(X, y, tie_break=name, **options)
        assert fit.status == "converged"
        assert fit.loss == np.abs(fit.network.predict(X) - y).sum()
        assert fit.loss - 1e-6 * spread <= fit.lower_bound <= rival + slack + 1e-12 * spread
        assert np.abs(fit.multipliers).max() <= 1
        assert np.abs(fit.multipliers @ design).max() <= 1e-6 * len(y)


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("family", FAMILIES)
def test_uniform_matches_highs(family, name):
    for seed in SEEDS:
        X, y = make_problem(family, seed, ACTIVATIONS[name])
        assert_uniform_optimum(X, y, ACTIVATIONS[name], reference_basis(X))


@pytest.mark.parametrize("family", FAMILIES)
def test_manhattan_matches_highs(family):
    for seed in SEEDS:
        X, y = make_problem(family, seed)
        assert_manhattan_optimum(X, y, reference_basis(X))


@pytest.mark.parametrize("name", ["identity", "leaky_relu", "relu"])
@pytest.mark.parametrize("family", WELL_SCALED)
def test_no_uniform_optimum_has_smaller_weights(family, name):
    for seed in SEEDS:
        X, y = make_problem(family, seed, ACTIVATIONS[name])
        assert norm_stationarity(X, y, fit_uniform(X, y, ACTIVATIONS[name])) < 1e-5


@pytest.mark.parametrize("family", WELL_SCALED)
def test_no_manhattan_optimum_has_smaller_weights(family):
    for seed in SEEDS:
        X, y = make_problem(family, seed)
        fit = fit_manhattan(X, y)
        residuals, weights = fit.network.predict(X) - y, fit.network.weights[0]
        # The multipliers of any optimum say which way each exactly fitted row may move.
        rows = np.column_stack([X - X.mean(axis=0), np.ones(len(X))])
        exact = np.abs(residuals) < 1e-8
        cannot_fall = exact & (fit.multipliers > -1 + 1e-7)
        cannot_rise = exact & (fit.multipliers < 1 - 1e-7)
        generators = np.vstack([rows[cannot_fall], -rows[cannot_rise]])
        assert distance_to_cone(generators, np.append(weights, 0)) < 1e-6


@pytest.mark.parametrize("name", ["identity", "leaky_relu", "sigmoid"])
@pytest.mark.parametrize("family", ["wide", "square", "deficient", "classes"])
def test_fast_path_agrees_with_the_literal_procedure(family, name):
    for seed in range(2):
        X, y = make_problem(family, seed, ACTIVATIONS[name])
        fast = fit_uniform(X, y, ACTIVATIONS[name], atol=1e-5)
        literal = fit_uniform(X, y, ACTIVATIONS[name], atol=1e-5, tie_break="solver")
        assert literal.status == "converged"
        assert literal.loss == pytest.approx(fast.loss, abs=1.1e-5)
        widths = np.diff(literal.trace)[:, 0]
        assert widths[1:] == pytest.approx(widths[:-1] / 2)


@pytest.mark.parametrize("family", WELL_SCALED)
def test_least_squares_matches_the_pseudoinverse(family):
    X, y = make_problem(family, 0)
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    fit = fit_least_squares(X, y)
    assert fit.network.weights[0] == pytest.approx(expected, abs=1e-9)
    assert fit.loss == pytest.approx(np.var(X @ expected - y), abs=1e-12)


def test_hundreds_of_columns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 110))
    y = X[:, 0] + rng.standard_t(3, len(X))
    for activation in (IDENTITY, LEAKY):
        assert_uniform_optimum(X, y, activation, reference_basis(X))
    assert_manhattan_optimum(X, y, reference_basis(X))


@pytest.mark.parametrize("kind", ["plain", "ties", "rare_column", "heavy_inputs"])
def test_very_many_rows_carry_their_own_proof(kind):
    rng = np.random.default_rng(1)
    X = rng.standard_cauchy((40_000, 3)) if kind == "heavy_inputs" else rng.normal(size=(40_000, 3))
    if kind == "rare_column":
        X[2:, 2] = 0.0
    y = X.sum(axis=1) + rng.standard_t(3, len(X))
    if kind == "ties":
        X, y = X.round(), y.round()
    design = reference_basis(X)
    for fit, norm in ((fit_uniform(X, y, IDENTITY), 1), (fit_manhattan(X, y), np.inf)):
        # Weak duality, from the reported multipliers alone.
        assert fit.status == "converged"
        assert np.linalg.norm(fit.multipliers, norm) == pytest.approx(1)
        assert np.abs(fit.multipliers @ design).max() < 1e-8
        assert -fit.multipliers @ y == pytest.approx(fit.loss, rel=1e-9)
        assert fit.loss * (1 - 1e-9) <= fit.lower_bound <= fit.loss


def read(ucr_dir, name, part="TRAIN"):
    table = np.loadtxt(ucr_dir / name / f"{name}_{part}.tsv")
    return table[:, 1:], np.unique(table[:, 0], return_inverse=True)[1] + 1.0


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("ItalyPowerDemand", 0.246127),
        ("ECG200", 0.069637),
        ("DistalPhalanxOutlineCorrect", 0.5),
        ("PowerCons", 0.0),
        ("Coffee", 0.0),
        ("Beef", 0.0),
    ],
)
def test_real_sets(ucr_dir, name, loss):
    X, y = read(ucr_dir, name)
    design = reference_basis(X, 1e-7)
    for fit in assert_uniform_optimum(X, y, LEAKY, design, rcond=1e-7):
        assert fit.loss == pytest.approx(loss, abs=1e-6)
    assert_manhattan_optimum(X, y, design, rcond=1e-7)


@pytest.mark.parametrize(("name", "loss"), [("ItalyPowerDemand", 0.24355), ("ECG200", 0.045832)])
def test_machine_precision_keeps_the_nearly_null_direction(ucr_dir, name, loss):
    fit = fit_uniform(*read(ucr_dir, name), IDENTITY)
    assert fit.status == "converged"
    assert fit.loss == pytest.approx(loss, abs=5e-6)


def test_hand_outlines(ucr_dir):
    X, y = read(ucr_dir, "HandOutlines", "TEST")
    X_test, y_test = read(ucr_dir, "HandOutlines")
    for tie_break, expected in ("basic", [180, 182, 214, 424]), ("min_norm", [222, 140, 68, 570]):
        fit = fit_uniform(X, y, LEAKY, tie_break=tie_break, atol=1e-5, rcond=1e-7)
        cells = 2 * (y_test == 2) + (fit.network.predict(X_test) >= 1.5)
        assert np.bincount(cells).tolist() == expected
    ranked = y[np.argsort(-np.abs(fit.norm_multipliers))].astype(int)
    assert np.bincount(ranked[46:])[1:].tolist() == [111, 213]
    assert np.bincount(ranked[181:])[1:].tolist() == [65, 124]
