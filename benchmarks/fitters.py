"""Every fitter of the exact fits' benchmarks: a `Task` in, the weights and then the bias out."""

import warnings
from functools import partial

import cvxpy
import daqp
import numpy as np
import piqp
from scipy import sparse
from scipy.optimize import linprog
from scipy.signal import remez
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import QuantileRegressor

from benchmarks.fit_problems import ACCURACY, stacked
from nonsmooth import ManhattanRegressor, UniformRegressor
from nonsmooth.core.activations import LEAKY_SLOPE, get_activation

DAQP_INFINITY = 1e30


def ours(task):
    """Our fits count only if they prove their optimum."""
    settings = {name: getattr(task, name) for name in ("fit_intercept", "bounds", "constraints")}
    if task.quantile is None:
        estimator = UniformRegressor(task.activation, **settings)
    else:
        estimator = ManhattanRegressor(quantile=task.quantile, alpha=task.alpha, **settings)
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        estimator.fit(task.X, task.y, task.weights)
    return np.append(estimator.coef_, estimator.intercept_)


def quantile_regressor(solver, task):
    estimator = QuantileRegressor(quantile=task.quantile, alpha=task.alpha, solver=solver)
    estimator.fit(task.X, task.y, task.weights)
    return np.append(estimator.coef_, estimator.intercept_)


def limits(task, width, with_bounds):
    """`C, low, high` over `width` variables, of which the first are the weights."""
    count = task.X.shape[1]
    parts = [(sparse.csr_array((0, count)), 0, 0)]
    if task.constraints:
        parts.append(
            (sparse.csr_array(task.constraints.A), task.constraints.lb, task.constraints.ub)
        )
    if task.bounds and with_bounds:
        parts.append((sparse.eye_array(count), *task.bounds))
    matrix = sparse.vstack([part[0] for part in parts], format="csr")
    matrix.resize(matrix.shape[0], width)
    sides = ([np.broadcast_to(part[side], part[0].shape[0]) for part in parts] for side in (1, 2))
    return matrix, *(np.concatenate(side, dtype=float) for side in sides)


def inequalities(task, width):
    """`G, h` with `G x ≤ h`."""
    matrix, low, high = limits(task, width, with_bounds=True)
    edges = np.append(high, -low)
    finite = np.flatnonzero(np.isfinite(edges))
    return sparse.vstack([matrix, -matrix], format="csr")[finite], edges[finite]


def parameters(task, x):
    count = task.X.shape[1]
    return np.append(x[:count], x[count] if task.fit_intercept else 0.0)


def epigraph(task):
    """`cost, G, h` of: minimise `t` subject to `|A x − y| ≤ t`."""
    rows, y = task.design()
    level = np.full((len(y), 1), -1.0)
    cost = np.append(np.zeros(rows.shape[1]), 1.0)
    return cost, stacked([[rows, level], [-rows, level]]), np.append(y, -y)


def dual_programme(task):
    """`cost, A, b, low, high` of a dual in standard form. Its multipliers are the parameters."""
    if task.quantile is None:
        wanted, rows, cost = epigraph(task)
        low, high = np.zeros(len(cost)), np.full(len(cost), np.inf)
    else:
        rows, cost = task.design()
        wanted, low = np.zeros(rows.shape[1]), np.full(len(cost), -task.quantile)
        high = low + 1
    if task.bounds or task.constraints:
        G, h = inequalities(task, rows.shape[1])
        rows, cost = stacked([[rows], [G]]), np.append(cost, h)
        low, high = np.append(low, 0 * h), np.append(high, 0 * h + np.inf)
    return cost, rows.T, -wanted, low, high


def highs_dual(method, task):
    cost, rows, wanted, *bounds = dual_programme(task)
    result = linprog(cost, A_eq=rows, b_eq=wanted, bounds=np.transpose(bounds), method=method)
    return parameters(task, result.eqlin.marginals)


def highs_primal(method, task):
    cost, rows, edges = epigraph(task)
    G, h = inequalities(task, len(cost))
    result = linprog(
        cost, stacked([[rows], [G]]), np.append(edges, h), bounds=(None, None), method=method
    )
    return parameters(task, result.x)


def piqp_primal(kkt, task):
    cost, rows, edges = epigraph(task)
    width, count = len(cost), task.X.shape[1]
    if not (task.bounds or task.constraints):
        return parameters(task, _piqp(kkt, cost, "G", rows, h_u=edges).result.x)
    low, high = np.full((2, width), [[-np.inf], [np.inf]])
    low[:count], high[:count] = task.bounds or (-np.inf, np.inf)
    floors = np.full(len(edges), -np.inf)
    if task.constraints:
        matrix, *sides = limits(task, width, with_bounds=False)
        rows, floors, edges = stacked([[rows], [matrix]]), *map(np.append, (floors, edges), sides)
    solver = _piqp(kkt, cost, "G", rows, h_l=floors, h_u=edges, x_l=low, x_u=high)
    return parameters(task, solver.result.x)


def piqp_dual(kkt, task):
    cost, rows, wanted, low, high = dual_programme(task)
    return parameters(task, -_piqp(kkt, cost, "A", rows, b=wanted, x_l=low, x_u=high).result.y)


def _piqp(kkt, cost, name, rows, **vectors):
    if kkt == "dense_cholesky":
        solver, zero = piqp.DenseSolver(), np.zeros((len(cost),) * 2, order="F")
        rows = np.asfortranarray(rows.toarray() if sparse.issparse(rows) else rows)
    else:
        solver, zero = piqp.SparseSolver(), sparse.csc_matrix((len(cost),) * 2)
        rows = sparse.csc_matrix(rows)
    solver.settings.kkt_solver = getattr(piqp.KKTSolver, kkt)
    solver.setup(zero, cost, **{name: rows}, **vectors)
    solver.solve()
    return solver


def daqp_primal(task):
    cost, rows, edges = epigraph(task)
    sense, floors = np.zeros(len(edges), dtype=np.intc), np.full(len(edges), -DAQP_INFINITY)
    rows = np.ascontiguousarray(rows)
    return parameters(task, daqp.solve(None, cost, rows, edges, floors, sense, eps_prox=1)[0])


def linprog_bisection(task):
    """The paper's procedure, stopped at the accuracy that counts as equal."""
    activation, (design, y) = get_activation(task.activation), task.design()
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


def cvxpy_quasiconvex(task):
    """Row by row, as CVXPY's rules accept a monotone function of a scalar only."""
    design, y = task.design()
    weights = cvxpy.Variable(design.shape[1])
    deviations = []
    for row, target in zip(design, y, strict=True):
        z = row @ weights
        if task.activation == "sigmoid":
            output = cvxpy.inv_pos(1 + cvxpy.exp(-z))
        else:
            output = cvxpy.maximum(z, LEAKY_SLOPE * z)
        deviations += [output - target, target - output]
    problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.maximum(*deviations)))
    problem.solve(qcp=True, low=0.0, high=np.ptp(y), eps=ACCURACY * np.ptp(y))
    return weights.value


def parks_mcclellan(task):
    """`remez` makes its own grid, of the same density, and needs no matrix."""
    design = task.source
    taps = remez(design.taps, design.edges, [1, 0], grid_density=design.density)
    centre = design.taps // 2
    return np.append(2 * taps[centre + 1 :], taps[centre])


def forms(fitter, *names):
    return {f"{fitter.__name__}, {name}": partial(fitter, name) for name in names}


HIGHS_DUAL = forms(highs_dual, "highs-ipm", "highs-ds")
HIGHS = HIGHS_DUAL | forms(highs_primal, "highs-ds", "highs-ipm")
PIQP_DENSE = forms(piqp_primal, "dense_cholesky")
PIQP_SPARSE = forms(piqp_primal, "sparse_ldlt_cond", "sparse_ldlt")
PIQP_DUAL = forms(piqp_dual, "sparse_ldlt")
QUANTILE_REGRESSOR = forms(quantile_regressor, "highs-ipm", "highs-ds")
QUANTREG = {method: method for method in ("fn", "pfn", "br")}
QUANTREG_SPARSE = {"sfn": "sfn"}
