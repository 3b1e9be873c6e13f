"""Every fitter of the wider benchmark: a `Task` in, the weights and then the bias out."""

import warnings
from functools import partial

import daqp
import numpy as np
import piqp
from scipy import sparse
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import QuantileRegressor

from nonsmooth import ManhattanRegressor, UniformRegressor

DAQP_INFINITY = 1e30


def ours(task):
    """Our fits count only if they prove their optimum."""
    settings = {name: getattr(task, name) for name in ("fit_intercept", "bounds", "constraints")}
    estimator = UniformRegressor(**settings)
    if task.quantile is not None:
        estimator = ManhattanRegressor(quantile=task.quantile, **settings)
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        estimator.fit(task.X, task.y, task.weights)
    return np.append(estimator.coef_, estimator.intercept_)


def quantile_regressor(solver, task):
    estimator = QuantileRegressor(quantile=task.quantile, alpha=0, solver=solver)
    estimator.fit(task.X, task.y, task.weights)
    return np.append(estimator.coef_, estimator.intercept_)


def stacked(blocks):
    """Sparse if the first block is."""
    if sparse.issparse(blocks[0][0]):
        return sparse.block_array(blocks, format="csc")
    return np.block(
        [[each.toarray() if sparse.issparse(each) else each for each in row] for row in blocks]
    )


def design(task):
    """The weighted rows and targets."""
    ones, weights = np.ones((len(task.y), 1)), task.row_weights
    rows = stacked([[task.X, ones]]) if task.fit_intercept else task.X
    return (rows, task.y) if task.weights is None else (rows * weights[:, None], task.y * weights)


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
    rows, y = design(task)
    level = np.full((len(y), 1), -1.0)
    cost = np.append(np.zeros(rows.shape[1]), 1.0)
    return cost, stacked([[rows, level], [-rows, level]]), np.append(y, -y)


def dual_programme(task):
    """`cost, A, b, low, high` of a dual in standard form. Its multipliers are the parameters."""
    if task.quantile is None:
        wanted, rows, cost = epigraph(task)
        low, high = np.zeros(len(cost)), np.full(len(cost), np.inf)
    else:
        rows, cost = design(task)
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


def forms(fitter, *names):
    return {f"{fitter.__name__}, {name}": partial(fitter, name) for name in names}


HIGHS_DUAL = forms(highs_dual, "highs-ipm", "highs-ds")
PIQP_SPARSE = forms(piqp_primal, "sparse_ldlt_cond", "sparse_ldlt")
PEERS = {
    "Weighted max-norm": {
        "PIQP or DAQP": forms(piqp_primal, "dense_cholesky") | {"DAQP": daqp_primal}
    },
    "Quantiles": {
        "quantreg": {name: name for name in ("fn", "pfn", "br")},
        "QuantileRegressor": forms(quantile_regressor, "highs-ipm", "highs-ds"),
    },
    "Sparse max-norm": {"PIQP": PIQP_SPARSE},
    "Sparse quantiles": {"HiGHS": HIGHS_DUAL, "quantreg": {"sfn": "sfn"}},
    "Constrained max-norm": {
        "HiGHS": HIGHS_DUAL | forms(highs_primal, "highs-ds", "highs-ipm"),
        "PIQP": forms(piqp_primal, "dense_cholesky") | PIQP_SPARSE,
    },
    "Constrained quantiles": {"HiGHS": HIGHS_DUAL, "PIQP": forms(piqp_dual, "sparse_ldlt")},
}
"""A form that is a string is a method of R's quantreg."""
