"""Seeded problems that mix weights, quantiles, penalties, constraints and sparse inputs."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.optimize import LinearConstraint, linprog

from nonsmooth.core.limits import Constraints, Limits
from nonsmooth.core.losses import ManhattanLoss, UniformLoss
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.table import KINDS
from tests.solvers.linear_problems import HIGHS, INVERSES, make_inputs

DENSE = ["wide", "square", "tall", "deficient", "offset", "integer", "repeated_rows", "dummies"]
SPARSE = ["factors", "splines", "scattered", "sparse_wide"]
WEIGHTS = ["none", "none", "counts", "even", "extreme", "few_heavy", "few_light"]


def solve(problem, **options):
    return KINDS[problem.loss.name].solvers[0](problem, **options)


def one_hot(codes, levels):
    return sparse.eye_array(levels, format="csr")[codes]


def sparse_inputs(family, rng):
    n_rows = rng.integers(150, 400)
    if family == "factors":
        sizes = rng.integers(15, 40, rng.integers(1, 4))
        parts = [one_hot(rng.integers(size, size=n_rows), size) for size in sizes]
        parts.append(sparse.csr_array(rng.normal(size=(n_rows, rng.integers(3))) + 100))
        return sparse.hstack(parts, format="csr")
    if family == "splines":
        knots = np.concatenate([[0, 0, 0], np.linspace(0, 1, rng.integers(25, 40)), [1, 1, 1]])
        return BSpline.design_matrix(np.linspace(0, 1, n_rows), knots, 3)
    shape = (40, 120) if family == "sparse_wide" else (n_rows, 40)
    return sparse.csr_array(rng.normal(size=shape) * (rng.random(shape) < 0.06))


def make_weights(kind, n_rows, rng):
    few = rng.random(n_rows) < 0.05
    weights = {
        "none": None,
        "counts": rng.integers(0, 4, n_rows).astype(float),
        "even": rng.random(n_rows),
        "extreme": 10 ** rng.uniform(-4, 4, n_rows),
        "few_heavy": np.where(few, 1e6, 1.0),
        "few_light": np.where(few, rng.choice([1e-8, 1e-30]), 1.0),
    }[kind]
    return weights if weights is None or weights.any() else None


def make_limits(point, rng):
    """Limits that `point` meets: open, one-sided, two-sided and equal ones."""
    kinds = rng.integers(8, size=len(point))
    low = np.where(kinds % 2, -np.inf, point - rng.random(len(point)) * (kinds > 0))
    return low, np.where(kinds > 3, np.inf, point + rng.random(len(point)) * (kinds > 0))


def mixed_problem(seed):
    rng = np.random.default_rng([12, seed])
    family = rng.choice(SPARSE if rng.random() < 0.35 else DENSE)
    X = sparse_inputs(family, rng) if family in SPARSE else make_inputs(family, rng)
    n_rows, n_features = X.shape
    fit_intercept = bool(rng.random() < 0.7)
    coef = rng.normal(size=n_features)
    signal = X @ coef
    y = signal - signal.mean() + rng.choice([0, 0.1, 1, 1]) * rng.standard_t(3, n_rows)
    y = np.round(y) if rng.random() < 0.25 else y
    weights = make_weights(rng.choice(WEIGHTS), n_rows, rng)
    problem = Problem(X, y, UniformLoss(weights), fit_intercept=fit_intercept)
    if seed % 2:
        quantile = rng.choice([0.01, 0.5, 0.99, rng.uniform(0.01, 0.99)])
        alpha = rng.choice([0, 0, 10 ** rng.uniform(-4, -1)])
        problem = replace(problem, loss=ManhattanLoss(weights, quantile), alpha=alpha)
    inside = coef * rng.random(n_features)
    if rng.random() < 0.3:
        bounds = make_limits(inside, rng)
        if rng.random() < 0.4:
            bounds, inside = (0, np.inf), np.abs(inside)
        problem = replace(problem, bounds=Limits.of(bounds, n_features))
    if rng.random() < 0.3:
        inside = np.append(inside, 1.0) if fit_intercept and rng.random() < 0.5 else inside
        matrix = rng.integers(-2, 3, (rng.integers(1, 8), len(inside))).astype(float)
        given = LinearConstraint(matrix, *make_limits(matrix @ inside, rng))
        problem = replace(problem, constraints=Constraints.of(given, n_features, fit_intercept))
    return problem


def padded(problem):
    X = problem.X.toarray() if problem.is_sparse else problem.X
    return np.column_stack([X, np.ones(len(X))])


def restrictions(problem):
    """`G, h` with `G (w, b) ≤ h`."""
    width = problem.X.shape[1] + 1
    parts = [(np.zeros((0, width)), Limits(np.zeros(0), np.zeros(0)))]
    if problem.bounds:
        parts.append((np.eye(width)[:-1], problem.bounds))
    if problem.constraints:
        matrix = sparse.csr_array(problem.constraints.matrix).toarray()
        parts.append((matrix, problem.constraints.limits))
    G = np.vstack([side * matrix for matrix, _ in parts for side in (1, -1)])
    h = np.concatenate([edge for _, limits in parts for edge in (limits.high, -limits.low)])
    return G[np.isfinite(h)], h[np.isfinite(h)]


def _by_highs(problem, rows, extra, edges, cost, least=0.0):
    """Minimise `cost·t` subject to `rows (w, b) + extra t ≤ edges`, `t ≥ least` and the limits."""
    G, h = restrictions(problem)
    width = rows.shape[1]
    bounds = [(None, None)] * (width - 1) + [(None, None) if problem.fit_intercept else (0, 0)]
    matrix = sparse.block_array([[sparse.csr_array(rows), extra], [sparse.csr_array(G), None]])
    arguments = np.append(np.zeros(width), cost), matrix, np.append(edges, h)
    bounds += [(least, None)] * len(cost)
    result = linprog(*arguments, bounds=bounds, options=HIGHS)
    if not result.success:
        result = linprog(*arguments, bounds=bounds, method="highs-ipm")
    return Network(problem.activation, result.x[None, : width - 1], result.x[width - 1 : width])


def highs_network(problem):
    """HiGHS's weights, from the textbook's primal programme."""
    A, y = padded(problem), problem.y
    weights = problem.loss.weighted(np.ones(len(y)))
    if problem.loss.name == "uniform":
        A, y = weights[:, None] * A, weights * y
        level = sparse.csr_array(-np.ones((2 * len(y), 1)))
        return _by_highs(problem, np.vstack([A, -A]), level, np.append(y, -y), [1.0])
    q, n_features = problem.loss.quantile, A.shape[1] - 1
    penalties = np.full(n_features, 2 * problem.alpha * weights.sum())
    cost = np.concatenate([2 * (1 - q) * weights, penalties, 2 * q * weights, penalties])
    A, y = np.vstack([A, np.eye(n_features + 1)[:-1]]), np.append(y, np.zeros(n_features))
    parts = -sparse.eye_array(len(cost))
    return _by_highs(problem, np.vstack([A, -A]), parts, np.append(y, -y), cost)


def highs_network_at(problem, level):
    """Through an activation: HiGHS's deepest point in the band of this level, if it has one."""
    inverse, bottom, top = INVERSES[problem.activation.name]
    A, y = padded(problem), problem.y
    with np.errstate(divide="ignore"):
        errors = level / problem.loss.weighted(np.ones(len(y)))
    if np.any(y - errors >= top) or np.any(y + errors <= bottom):
        return None
    upper, lower = y + errors < top, y - errors > bottom
    edges = np.append(inverse((y + errors)[upper]), -inverse((y - errors)[lower]))
    depth = sparse.csr_array(-np.ones((len(edges), 1)))
    return _by_highs(problem, np.vstack([A[upper], -A[lower]]), depth, edges, [1.0], least=-1.0)


def violation(problem, network):
    G, h = restrictions(problem)
    parameters = network.parameters
    return ((G @ parameters - h) / (1 + np.abs(G) @ np.abs(parameters))).max(initial=0.0)
