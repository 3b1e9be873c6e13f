"""The problems of the benchmarks of exact fits. `grid_problems.py` has those on grids."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg.lapack import dpstrf
from scipy.optimize import LinearConstraint

from benchmarks.common import ucr_dataset
from nonsmooth.core.activations import get_activation

ACCURACY = 1e-6
"""Losses are equal within this share of the targets' range; for a sum, of that plus the loss."""


@dataclass(frozen=True)
class Task:
    """A max-norm fit, or with a `quantile` a Manhattan fit. A result is `(w, b)`."""

    X: np.ndarray | sparse.csr_array
    y: np.ndarray
    weights: np.ndarray | None = None
    quantile: float | None = None
    activation: str = "identity"
    alpha: float = 0.0
    fit_intercept: bool = True
    bounds: tuple[float, float] | None = None
    constraints: LinearConstraint | None = None
    as_array: bool = False
    """Our estimator gets the sparse `X` as a dense array. The peers get it sparse."""
    source: object = None
    """What made it, for a peer that needs no matrix."""

    @property
    def shape(self):
        return self.X.shape

    @property
    def row_weights(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def for_us(self):
        return replace(self, X=self.X.toarray()) if self.as_array else self

    def slack(self, loss):
        return ACCURACY * (np.ptp(self.y) + (loss if self.quantile else 0.0))

    def loss(self, parameters):
        """From all parameters, or those of the independent columns. Infinite outside the limits."""
        count = self.X.shape[1]
        if len(parameters) < count + self.fit_intercept:
            parameters = np.bincount(self.independent_columns(), parameters, count + 1)
        coef, intercept = parameters[:count], parameters[-1] if self.fit_intercept else 0.0
        excess = [0.0]
        if self.bounds:
            excess += [(self.bounds[0] - coef).max(), (coef - self.bounds[1]).max()]
        if self.constraints:
            excess += [-side.min() for side in self.constraints.residual(coef)]
        if max(excess) > 1e-6:
            return np.inf
        predictions = get_activation(self.activation).value(self.X @ coef + intercept)
        errors = (self.y - predictions) * self.row_weights
        if self.quantile is None:
            return np.abs(errors).max()
        penalty = 2 * self.alpha * self.row_weights.sum() * np.abs(coef).sum()
        return 2 * errors @ (self.quantile - (errors < 0)) + penalty

    def design(self):
        """The weighted rows, with the intercept's column, and the weighted targets."""
        ones, weights = np.ones((len(self.y), 1)), self.weights
        rows = stacked([[self.X, ones]]) if self.fit_intercept else self.X
        return (rows, self.y) if weights is None else (rows * weights[:, None], self.y * weights)

    def independent_columns(self):
        rows = self.design()[0]
        gram = rows.T @ rows
        _, order, rank, _ = dpstrf(gram.toarray() if sparse.issparse(gram) else gram)
        return np.sort(order[:rank] - 1)

    def for_r(self, path, method):
        """Outside its time, R gets the rows weighted, and for `sfn` only independent columns."""
        rows, y = self.design()
        rows = rows.toarray() if sparse.issparse(rows) else rows
        rows = rows[:, self.independent_columns()] if method == "sfn" else rows
        with path.open("wb") as file:
            rows.tofile(file)
            y.tofile(file)
        return f'{len(rows)} {rows.shape[1]} {self.quantile} "{path}"'


def stacked(blocks):
    """Sparse if the first block is."""
    if sparse.issparse(blocks[0][0]):
        return sparse.block_array(blocks, format="csc")
    return np.block(
        [[each.toarray() if sparse.issparse(each) else each for each in row] for row in blocks]
    )


def synthetic(n_rows, n_features, noise):
    """Normal inputs and a linear signal of variance about 1; the heavy tails are Student's t₂."""
    rng = np.random.default_rng([n_rows, n_features])
    X = rng.normal(size=(n_rows, n_features))
    errors = rng.uniform(-1, 1, n_rows) if noise == "uniform" else rng.standard_t(2, n_rows)
    return X, X @ rng.normal(size=n_features) / np.sqrt(n_features) + errors


def hand_outlines(table, **settings):
    """The training rows of the paper's Table 1 or 2."""
    data = ucr_dataset("HandOutlines")
    rows = slice(data.n_train) if table == 1 else slice(data.n_train, None)
    return Task(data.X[rows], np.unique(data.y[rows], return_inverse=True)[1] + 1.0, **settings)


def forecast(name, count=None, training_only=True, **settings):
    """A series' last value from its first `count`, by default three quarters of them."""
    data = ucr_dataset(name)
    series = data.X[: data.n_train] if training_only else data.X
    inputs = series[:, : count or series.shape[1] * 3 // 4]
    return Task(np.ascontiguousarray(inputs), series[:, -1].copy(), **settings)


def noisy_classes(name, alpha):
    """The median of a series' class number plus noise, from up to 100 series, with a penalty."""
    data = ucr_dataset(name)
    X, classes = data.X[:100], np.unique(data.y[:100], return_inverse=True)[1]
    y = classes + np.random.default_rng(len(X)).normal(0, 0.3, len(X))
    return Task(X.copy(), y, quantile=0.5, alpha=alpha)


def through(activation, make):
    """The same inputs, with the standardised targets passed through an activation."""
    task = make()
    y = get_activation(activation).value((task.y - task.y.mean()) / task.y.std())
    return replace(task, y=y, activation=activation)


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
