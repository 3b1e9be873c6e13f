"""Every fitter of the linear benchmark: `(X, y)` in, the weights and then the bias out."""

import warnings
from functools import partial

import cvxpy
import numpy as np
import piqp
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import QuantileRegressor

from nonsmooth import ManhattanRegressor, UniformRegressor
from nonsmooth.core.activations import LEAKY_SLOPE, get_activation

ACCURACY = 1e-6
"""Losses are equal when they differ by less than this share of the targets' spread."""


def with_bias(X):
    return np.column_stack([X, np.ones(len(X))])


def estimate(estimator, X, y):
    estimator.fit(X, y)
    return np.append(estimator.coef_, estimator.intercept_)


def converged(estimator, X, y):
    """Our fits count only if they prove their optimum."""
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        return estimate(estimator, X, y)


def epigraph(X, y):
    """`cost, G, h` of: minimise `t` subject to `|A w − y| ≤ t`."""
    design = with_bias(X)
    rows = np.column_stack([np.vstack([design, -design]), np.full(2 * len(X), -1.0)])
    return np.append(np.zeros(design.shape[1]), 1.0), rows, np.concatenate([y, -y])


def highs_primal(method, X, y):
    cost, rows, bounds = epigraph(X, y)
    return linprog(cost, rows, bounds, bounds=(None, None), method=method).x[:-1]


def highs_dual(method, X, y):
    cost, rows, bounds = epigraph(X, y)
    return linprog(bounds, A_eq=rows.T, b_eq=-cost, method=method).eqlin.marginals[:-1]


def piqp_dense(X, y):
    cost, rows, bounds = epigraph(X, y)
    solver = piqp.DenseSolver()
    solver.setup(np.zeros((len(cost),) * 2, order="F"), cost, G=np.asfortranarray(rows), h_u=bounds)
    solver.solve()
    return solver.result.x[:-1].copy()


def linprog_bisection(name, X, y):
    """The paper's procedure, stopped at the accuracy that counts as equal."""
    activation, design = get_activation(name), with_bias(X)
    rows, best = np.vstack([design, -design]), np.zeros(design.shape[1])
    lower, upper = 0.0, np.abs(y - activation.value(np.zeros(1))).max()
    while upper - lower > 0.9 * ACCURACY * np.ptp(y):
        level = (lower + upper) / 2
        low, high = activation.preimage(y - level, y + level)
        bounds = np.concatenate([high, -low])
        finite = np.isfinite(bounds)
        result = linprog(0 * best, rows[finite], bounds[finite], bounds=(None, None))
        if result.success:
            best, upper = result.x, level
        else:
            lower = level
    return best


def cvxpy_quasiconvex(name, X, y):
    """Row by row, as CVXPY's rules accept a monotone function of a scalar only."""
    weights = cvxpy.Variable(X.shape[1] + 1)
    deviations = []
    for row, target in zip(with_bias(X), y, strict=True):
        z = row @ weights
        if name == "sigmoid":
            output = cvxpy.inv_pos(1 + cvxpy.exp(-z))
        else:
            output = cvxpy.maximum(z, LEAKY_SLOPE * z)
        deviations += [output - target, target - output]
    problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.maximum(*deviations)))
    problem.solve(qcp=True, low=0.0, high=np.ptp(y), eps=ACCURACY * np.ptp(y))
    return weights.value


def quantile_regressor(solver):
    return partial(estimate, QuantileRegressor(alpha=0, solver=solver))


PATIENCE = {"PIQP": 4, "quantreg": 4, "linprog bisection": 2}
"""Multiples of the time cap: for the nearest rivals, and for one that would finish few fits."""
OURS = {
    "identity": partial(converged, UniformRegressor()),
    "sigmoid": partial(converged, UniformRegressor(activation="sigmoid")),
    "leaky_relu": partial(converged, UniformRegressor(activation="leaky_relu")),
    "manhattan": partial(converged, ManhattanRegressor()),
}
# For each fit and peer, the peer's forms; the one that is most often fastest comes first.
PEERS = {
    "identity": {
        "HiGHS": {
            "dual LP, interior point": partial(highs_dual, "highs-ipm"),
            "dual LP, simplex": partial(highs_dual, "highs-ds"),
            "primal LP, interior point": partial(highs_primal, "highs-ipm"),
            "primal LP, simplex": partial(highs_primal, "highs-ds"),
        },
        "PIQP": {"dense": piqp_dense},
    },
    **{
        name: {
            "linprog bisection": {"highs": partial(linprog_bisection, name)},
            "CVXPY": {"quasiconvex": partial(cvxpy_quasiconvex, name)},
        }
        for name in ("sigmoid", "leaky_relu")
    },
    "manhattan": {
        "QuantileRegressor": {name: quantile_regressor(name) for name in ("highs-ipm", "highs-ds")},
        "quantreg": {name: name for name in ("fn", "pfn", "br")},
    },
}
"""A form that is a string is a method of R's `rq.fit`."""
