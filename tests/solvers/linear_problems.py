"""Seeded problems, and references that share no code with the solvers."""

from fractions import Fraction
from functools import partial

import numpy as np
from scipy.optimize import linprog, nnls
from scipy.special import logit

HIGHS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
INVERSES = {
    "identity": (lambda v: v, -np.inf, np.inf),
    "leaky_relu": (lambda v: np.where(v > 0, v, 100 * v), -np.inf, np.inf),
    "relu": (lambda v: v, 0.0, np.inf),
    "sigmoid": (logit, 0.0, 1.0),
    "tanh": (np.arctanh, -1.0, 1.0),
    "softplus": (lambda v: v + np.log1p(-np.exp(-v)), 0.0, np.inf),
}
FAMILIES = [
    "wide",
    "square",
    "tall",
    "many_columns",
    "deficient",
    "scaled",
    "offset",
    "integer",
    "repeated_rows",
    "dummies",
    "classes",
    "outliers",
    "monomials",
]


def make_inputs(family, rng):
    n_rows, n_features = rng.integers(15, 150), rng.integers(1, 10)
    if family == "wide":
        n_rows, n_features = rng.integers(2, 20), rng.integers(20, 60)
    elif family == "square":
        n_rows = n_features + rng.integers(0, 4)
    elif family == "tall":
        n_rows = rng.integers(400, 900)
    elif family == "many_columns":
        n_rows, n_features = rng.integers(90, 140), rng.integers(35, 75)
    X = rng.normal(size=(n_rows, n_features))
    if family == "deficient":
        return np.column_stack([X @ rng.integers(-2, 3, (n_features, 4)), X, np.full(n_rows, 0.1)])
    if family == "scaled":
        X *= 10.0 ** rng.integers(-6, 7, n_features)
        return np.column_stack([X, X[:, : rng.integers(0, 3)]])
    if family == "offset":
        return X + 10.0 ** rng.integers(0, 7, n_features)
    if family == "integer":
        return rng.integers(0, 3, X.shape).astype(float)
    if family == "repeated_rows":
        distinct = rng.normal(size=(rng.integers(2, 14), rng.integers(1, 20)))
        return distinct[rng.integers(len(distinct), size=rng.integers(3, 25))]
    if family == "dummies":
        levels = rng.choice(6, 4 * n_rows, p=[0.6, 0.3, 0.07, 0.02, 0.005, 0.005])
        return np.column_stack([np.eye(6)[levels], rng.normal(size=(len(levels), n_features // 4))])
    if family == "monomials":
        x = np.linspace(rng.choice([-1, 0]), 1, n_rows)
        return x[:, None] ** np.arange(1, rng.integers(2, 14))
    return X


def make_problem(family, seed, activation=None):
    rng = np.random.default_rng([FAMILIES.index(family), seed])
    X = make_inputs(family, rng)
    deviation = X.std(axis=0)
    standard = (X - X.mean(axis=0)) / np.where(deviation > 1e-12, deviation, np.inf)
    signal = standard @ rng.normal(size=X.shape[1]) / np.sqrt(X.shape[1])
    if family == "monomials":
        signal = np.abs(X[:, 0] - 0.3) if rng.random() < 0.5 else np.sin(5 * X[:, 0])
    y = signal if activation is None else activation.value(signal)
    noise = rng.choice([0.0, 0.02, 0.3]) * rng.normal(size=len(X))
    if family == "classes":
        return X, np.where(signal + 2 * noise > 0, 1.0, 0.0) + (rng.random() < 0.3)
    if family == "outliers":
        return X, y + (rng.random(len(X)) < 0.2) * rng.standard_cauchy(len(X))
    return X, np.round(y + noise) if family == "integer" else y + noise


def reference_basis(X, rcond=1e-13):
    """Orthonormal columns that span the ones and X, by the SVD."""
    centred = X - X.mean(axis=0)
    centred -= centred.mean(axis=0)
    centred = centred[:, np.ptp(X, axis=0) > 0]
    left, singular, _ = np.linalg.svd(centred / centred.std(axis=0), full_matrices=False)
    kept = left[:, singular > rcond * singular.max(initial=0.0)][:, : len(X) - 1]
    return np.column_stack([np.ones(len(X)), kept * np.sqrt(len(X))])


def loss_at_level(design, y, activation, level):
    """The true loss of HiGHS's deepest point in the band of this level."""
    inverse, bottom, top = INVERSES[activation.name]
    if np.any(y - level >= top) or np.any(y + level < bottom) or level < 0:
        return np.inf
    upper, lower = y + level < top, y - level > bottom
    rows = np.vstack([design[upper], -design[lower]])
    with np.errstate(divide="ignore"):
        bounds = np.concatenate([inverse(y[upper] + level), -inverse(y[lower] - level)])
    if not np.isfinite(bounds).all():
        return np.inf
    solve = partial(
        linprog,
        np.append(np.zeros(design.shape[1]), 1.0),
        A_ub=np.column_stack([rows, -np.ones(len(rows))]),
        b_ub=bounds,
        bounds=[(None, None)] * design.shape[1] + [(-1, None)],
    )
    result = solve(options=HIGHS)
    if not result.success:
        result = solve(method="highs-ipm")
    return np.abs(activation.value(design @ result.x[:-1]) - y).max()


def manhattan_loss(design, y):
    """The true loss of HiGHS's answer, read from the multipliers of the dual LP."""
    result = linprog(
        y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=(-1, 1), options=HIGHS
    )
    return np.abs(design @ result.eqlin.marginals - y).sum()


def exact_residuals(X, y, weights, bias):
    """In fractions, which do not round."""
    weights = [Fraction(weight) for weight in weights]
    return [
        sum(Fraction(x) * weight for x, weight in zip(row, weights, strict=True) if x)
        + Fraction(bias)
        - Fraction(target)
        for row, target in zip(X.tolist(), y.tolist(), strict=True)
    ]


def distance_to_cone(generators, target):
    """How far `target` is from the non-negative combinations of the rows of `generators`."""
    if not len(generators):
        return np.linalg.norm(target)
    return nnls(generators.T, target, maxiter=100 * len(generators))[1]


def norm_stationarity(X, y, solution):
    """Zero exactly when no weights of the same max-norm loss have a smaller norm."""
    activation, weights = solution.network.activation, solution.network.weights[0]
    z = solution.network.preactivations(X)[:, 0]
    nudge = 1e-6 * (np.abs(z).max() + np.ptp(z))
    allowed = solution.loss + 1e-12
    cannot_rise = activation.value(z + nudge) - y > allowed
    cannot_fall = y - activation.value(z - nudge) > allowed
    rows = np.column_stack([X - X.mean(axis=0), np.ones(len(X))])
    generators = np.vstack([rows[cannot_fall], -rows[cannot_rise]])
    return distance_to_cone(generators, np.append(weights, 0.0)) / (np.linalg.norm(weights) + 1e-6)
