"""The check of fits with weights, quantiles, penalties, limits and sparse inputs."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog
from sklearn.linear_model import LinearRegression, QuantileRegressor

from nonsmooth import ManhattanRegressor, UniformRegressor, check_optimality
from nonsmooth.errors import InputError
from nonsmooth.optimality.duality import DualityCheck

X = np.linspace(0, 1, 41)[:, None]
Y = np.exp(X[:, 0])


def mixed(seed):
    """Rows, targets, an estimator's class and settings, and the rows' weights by name."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(20, 120), rng.integers(2, 7)
    rows = [
        rng.normal(size=(n, p)),
        np.linspace(0, 1, n)[:, None] ** np.arange(1, p + 1),
        np.eye(p)[rng.integers(p, size=n)],
        rng.integers(0, 4, (n, p)) + 1e3 * (np.arange(p) == 0),
    ][seed // 2 % 4]
    y = (rows - rows.mean(axis=0)) @ rng.normal(size=p) + rng.standard_t(3, n)
    make = [UniformRegressor, ManhattanRegressor][seed % 2]
    inside = rng.uniform(-0.2, 0.2, p)
    A = rng.normal(size=(2, p))
    options = {
        "fit_intercept": False,
        "bounds": (-0.3, np.where(rng.random(p) < 0.5, 0.3, np.inf)),
        "constraints": LinearConstraint(A, A @ inside - [0, 0.1], A @ inside),
    }
    if make is ManhattanRegressor:
        options |= {"quantile": rng.choice([0.01, 0.3, 0.99]), "alpha": 10 ** rng.uniform(-4, -1)}
    settings = {name: value for name, value in options.items() if rng.random() < 0.4}
    weights = 10 ** rng.uniform(-3, 3, n) * (rng.random(n) < 0.9)
    name = "error_weight" if make is UniformRegressor else "sample_weight"
    rows = sparse.csr_array(rows) if rng.random() < 0.4 else rows
    return rows, y, make, settings, {name: weights if rng.random() < 0.6 else np.ones(n)}


@pytest.mark.parametrize("seed", range(48))
def test_optima_are_confirmed_and_worse_weights_refused(seed):
    rows, y, make, settings, weights = mixed(seed)
    model = make(**settings).fit(rows, y, **weights)
    verdict = check_optimality((model.coef_, model.intercept_), rows, y, **settings, **weights)
    assert verdict.proves == "global optimum"
    assert verdict.loss == pytest.approx(model.loss_)
    assert not verdict.multipliers[next(iter(weights.values())) == 0].any()

    other = make(**settings).fit(rows, y[::-1] + 0.1, **weights)
    near = [0.99 * getattr(model, n) + 0.01 * getattr(other, n) for n in ("coef_", "intercept_")]
    worse = check_optimality(tuple(near), rows, y, **settings, **weights)
    if worse.loss > model.loss_ * (1 + 1e-4):
        assert worse.proves == "not optimal"
        assert worse.improved_loss == pytest.approx(model.loss_, rel=1e-5)
        assert worse.gain == pytest.approx(worse.loss - worse.improved_loss)


def test_an_optimum_from_another_solver_and_its_multipliers():
    A = np.column_stack([X, np.ones(41)]) / Y[:, None]
    rows = np.block([[A, -np.ones((41, 1))], [-A, -np.ones((41, 1))]])
    limits = [(None, 1.2), (None, None), (0, None)]
    found = linprog([0, 0, 1], rows, np.repeat([1, -1], 41), bounds=limits)
    line = found.x[:1], found.x[1]
    verdict = check_optimality(line, X, Y, error_weight=1 / Y, bounds=(None, 1.2))
    assert verdict.proves == "global optimum"
    above, below = -found.ineqlin.marginals.reshape(2, -1)
    np.testing.assert_allclose(verdict.multipliers, (above - below) / Y, atol=1e-6)
    np.testing.assert_allclose(verdict.bound_multipliers, -found.upper.marginals[:1], atol=1e-6)
    assert check_optimality(line, X, Y, error_weight=1 / Y).proves == "not optimal"


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({"bounds": (None, 1.999)}, "Weight 0 is 2, outside its limits [-inf, 1.999]"),
        ({"constraints": LinearConstraint([[1, 0], [1, 1]], lb=[0, 3.001])}, "Constraint 1 is 3"),
    ],
)
def test_even_a_perfect_fit_must_meet_the_limits(limits, reason):
    verdict = check_optimality(([2], 1), X, 2 * X + 1, **limits)
    assert (verdict.proves, verdict.holds) == ("infeasible", False)
    assert reason in repr(verdict)


@pytest.mark.parametrize("loss", ["uniform", "manhattan"])
@pytest.mark.parametrize("fault", ["gap", "residual", "none found"])
def test_a_solver_is_not_taken_on_trust(loss, fault, monkeypatch):
    """It claims that poor weights are optimal, with multipliers that fail one condition."""
    solved = DualityCheck.solved

    def lying(self):
        found, deviations = solved(self), self.deviations
        signs = np.sign(deviations.values)
        tight = (
            signs if loss == "manhattan" else signs * (abs(deviations.values) >= deviations.loss)
        )
        multipliers = {"gap": found.multipliers, "residual": tight, "none found": 0 * tight}[fault]
        claimed = {"loss": deviations.loss, "lower_bound": deviations.loss}
        return replace(found, network=deviations.network, multipliers=multipliers, **claimed)

    monkeypatch.setattr(DualityCheck, "solved", lying)
    assert check_optimality(([1], 1), X, Y, loss=loss, bounds=(0, 9)).proves == "inconclusive"


@pytest.mark.parametrize("activation", ["sigmoid", "leaky_relu"])
def test_limits_inside_an_activation(activation):
    y = Y / 3 - 0.1
    model = UniformRegressor(activation, bounds=(0, 0.4)).fit(X, y, error_weight=Y)
    assert check_optimality(model, X, y, error_weight=Y).proves == "global optimum"
    assert check_optimality(model, X, y, error_weight=Y, bounds=(0, 1)).proves == "not optimal"


def test_an_outlier_loosens_neither_the_limits_nor_the_loss():
    y, settings = np.r_[Y[:20], 1e12, Y[21:]], {"quantile": 0.3, "bounds": (0, 1)}
    model = ManhattanRegressor(**settings).fit(X, y)
    lines = [(model.coef_ + change, model.intercept_) for change in (0, 0.001, -0.1)]
    verdicts = [check_optimality(line, X, y, **settings).proves for line in lines]
    assert verdicts == ["global optimum", "infeasible", "not optimal"]


def test_a_large_sparse_design_is_not_made_dense():
    rng, n_rows, width = np.random.default_rng(0), 10_000, 400
    rows = sparse.eye_array(width, format="csr")[np.arange(n_rows) % width]
    table = rng.normal(size=(n_rows // width, width))
    medians = np.median(table, axis=0)
    tracemalloc.start()
    verdicts = [
        check_optimality((coef, 0), rows, table.ravel(), loss="manhattan").proves
        for coef in (medians, medians + 0.5 * (np.arange(width) == 7))
    ]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert verdicts == ["global optimum", "not optimal"]
    assert peak < 8 * n_rows * width / 2


def test_an_intercept_is_held_where_it_is():
    slope = ManhattanRegressor(quantile=0.7, fit_intercept=False).fit(X, Y - 2).coef_
    assert check_optimality((slope, 2), X, Y, quantile=0.7, fit_intercept=False).holds
    assert not check_optimality((slope, 2), X, Y, quantile=0.7).holds


def test_scikit_learns_own_settings_are_heeded():
    model = QuantileRegressor(quantile=0.8, alpha=0.05).fit(X, Y)
    assert check_optimality(model, X, Y).proves == "global optimum"
    for other in {"alpha": 0}, {"quantile": 0.5}, {"loss": "uniform"}:
        assert check_optimality(model, X, Y, **other).proves == "not optimal"
    falling = LinearRegression(positive=True).fit(X, -X[:, 0])
    assert check_optimality(falling, X, -X[:, 0]).proves == "global optimum"


def test_a_weighted_fit_is_not_judged_without_its_weights():
    model = UniformRegressor().fit(X, Y, error_weight=1 / Y)
    with pytest.raises(InputError, match="fitted with error_weight"):
        check_optimality(model, X, Y)
    with pytest.raises(InputError, match="sample_weight belongs to the manhattan loss"):
        check_optimality(model, X, Y, sample_weight=1 / Y)
    assert check_optimality(model, X, Y, error_weight=1).proves == "not optimal"
