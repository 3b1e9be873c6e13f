"""The problems of the benchmark of weighted, quantile, sparse and constrained fits."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.optimize import LinearConstraint

from benchmarks.linear_problems import synthetic


@dataclass(frozen=True)
class Task:
    """A max-norm fit, or with a `quantile` a Manhattan fit."""

    X: np.ndarray | sparse.csr_array
    y: np.ndarray
    weights: np.ndarray | None = None
    quantile: float | None = None
    fit_intercept: bool = True
    bounds: tuple[float, float] | None = None
    constraints: LinearConstraint | None = None
    as_array: bool = False
    """Our estimator gets the sparse `X` as a dense array. The peers get it sparse."""

    def loss(self, parameters):
        """Infinite outside the limits."""
        coef = parameters[: self.X.shape[1]]
        intercept = parameters[-1] if self.fit_intercept else 0.0
        excess = [0.0]
        if self.bounds:
            excess += [(self.bounds[0] - coef).max(), (coef - self.bounds[1]).max()]
        if self.constraints:
            excess += [-side.min() for side in self.constraints.residual(coef)]
        if max(excess) > 1e-6:
            return np.inf
        errors = (self.y - self.X @ coef - intercept) * self.row_weights
        if self.quantile is None:
            return np.abs(errors).max()
        return 2 * errors @ (self.quantile - (errors < 0))

    @property
    def row_weights(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights


def dense(n_rows, n_features, noise="uniform", weighted=False, **settings):
    weights = np.random.default_rng(n_rows).lognormal(size=n_rows) if weighted else None
    return Task(*synthetic(n_rows, n_features, noise), weights, **settings)


def relative_error(n_rows, degree):
    x = np.linspace(-1, 1, n_rows)
    y = np.exp(3 * x)
    return Task(np.polynomial.chebyshev.chebvander(x, degree)[:, 1:], y, 1 / y)


def low_pass(taps):
    frequencies = np.append(np.linspace(0, 0.2, 8 * taps), np.linspace(0.23, 0.5, 8 * taps))
    passed = frequencies <= 0.2
    X = np.cos(2 * np.pi * np.outer(frequencies, np.arange(1, taps // 2 + 1)))
    return Task(X, passed * 1.0, np.where(passed, 1.0, 10.0))


def _noisy(X, rng, **settings):
    y = X @ rng.normal(size=X.shape[1]) + rng.standard_t(5, X.shape[0])
    return Task(sparse.csr_array(X), y, **settings)


def factors(n_rows, levels, **settings):
    """One-hot columns for each factor, and two dense ones."""
    rng = np.random.default_rng([n_rows, *levels])
    parts = [sparse.eye_array(n, format="csr")[rng.integers(n, size=n_rows)] for n in levels]
    parts.append(sparse.csr_array(rng.normal(size=(n_rows, 2))))
    return _noisy(sparse.hstack(parts), rng, **settings)


def scattered(n_rows, n_features, **settings):
    """Five entries in each row."""
    rng = np.random.default_rng([n_rows, n_features])
    places = np.arange(n_rows).repeat(5), rng.integers(n_features, size=5 * n_rows)
    X = sparse.csr_array((rng.normal(size=5 * n_rows), places), shape=(n_rows, n_features))
    return _noisy(X, rng, **settings)


def splines(n_rows, count, noise=0.0, **settings):
    x = np.linspace(0, 1, n_rows)
    knots = np.concatenate([[0, 0, 0], np.linspace(0, 1, count - 2), [1, 1, 1]])
    y = np.sqrt(x + 0.01) + np.sin(20 * x) / 10
    y += noise * np.random.default_rng(n_rows).normal(size=n_rows)
    return Task(BSpline.design_matrix(x, knots, 3), y, fit_intercept=False, **settings)


def rising_splines(n_rows, count, **settings):
    steps = sparse.eye_array(count - 1, count, k=1) - sparse.eye_array(count - 1, count)
    return splines(n_rows, count, 0.05, constraints=LinearConstraint(steps, 0), **settings)


def mixture(n_rows, n_features, **settings):
    """Weights that are shares: not negative, and 1 in all."""
    total = LinearConstraint(np.ones(n_features), 1, 1)
    return dense(n_rows, n_features, bounds=(0, np.inf), constraints=total, **settings)


def polytope(n_rows, n_features, **settings):
    matrix = np.random.default_rng(n_features).normal(size=(2 * n_features, n_features))
    task = dense(n_rows, n_features, **settings)
    return replace(task, constraints=LinearConstraint(matrix, ub=0.5))


def _sparse(*quantiles):
    makers = {
        "one factor 10000x802": partial(factors, 10_000, [800]),
        "the same as a dense array": partial(factors, 10_000, [800], as_array=True),
        "two factors 20000x552": partial(factors, 20_000, [500, 50]),
        "three factors 20000x422": partial(factors, 20_000, [300, 100, 20]),
        "splines 10000x100": partial(splines, 10_000, 100, 0.05 if quantiles[0] else 0.0),
        "random 10000x300": partial(scattered, 10_000, 300),
    }
    return {
        name + (f", q {quantile}" if quantile else ""): partial(make, quantile=quantile)
        for (name, make), quantile in zip(makers.items(), quantiles, strict=True)
    }


def _constrained(**settings):
    return {
        "positive 2000x10": partial(dense, 2000, 10, bounds=(0, np.inf), **settings),
        "shares 5000x50": partial(mixture, 5000, 50, **settings),
        "polytope 20000x20": partial(polytope, 20_000, 20, **settings),
        "rising splines 5000x40": partial(rising_splines, 5000, 40, **settings),
    }


GROUPS = {
    "Weighted max-norm": {
        "1000x10": partial(dense, 1000, 10, weighted=True),
        "relative error 5000x8": partial(relative_error, 5000, 8),
        "filter of 101 taps": partial(low_pass, 101),
        "5000x50": partial(dense, 5000, 50, weighted=True),
        "2000x200": partial(dense, 2000, 200, weighted=True),
        "50000x20": partial(dense, 50_000, 20, weighted=True),
    },
    "Quantiles": {
        f"{rows}x{columns}, q {quantile}{', weighted' * weighted}": partial(
            dense, rows, columns, "heavy", weighted, quantile=quantile
        )
        for rows, columns, quantile, weighted in [
            (2000, 10, 0.05, False),
            (2000, 10, 0.75, True),
            (5000, 50, 0.25, False),
            (5000, 50, 0.95, True),
            (2000, 200, 0.9, False),
            (50_000, 20, 0.95, False),
            (50_000, 20, 0.1, True),
        ]
    },
    "Sparse max-norm": _sparse(*[None] * 6),
    "Sparse quantiles": _sparse(0.5, 0.5, 0.9, 0.5, 0.1, 0.75),
    "Constrained max-norm": _constrained(),
    "Constrained quantiles": _constrained(quantile=0.75),
}
LARGE = {
    "max-norm": partial(scattered, 1_000_000, 5000),
    "median": partial(scattered, 1_000_000, 5000, quantile=0.5),
}
