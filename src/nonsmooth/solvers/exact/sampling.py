"""Fits to very many dense rows, with a basis for only a few of them.

Building the basis costs more than the pivots do. So these are row generation and screening once
more, around the whole fit, where a pass over all rows is a single product with `X`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.exact.backends import Backend, BasisBackend
from nonsmooth.solvers.exact.certificate import Fit, Request, certify, resolved_loss
from nonsmooth.solvers.exact.least_absolute import minimise_absolute
from nonsmooth.solvers.exact.level_search import Bracket
from nonsmooth.solvers.exact.minimum_norm import minimum_norm
from nonsmooth.solvers.linalg.basis import sample_basis
from nonsmooth.solvers.linalg.dense import scatter, smallest

# Sampling pays from this many rows a column under each loss, and this many in all.
_UNIFORM_ROWS_PER_COLUMN, _MANHATTAN_ROWS_PER_COLUMN, _LEAST_UNIFORM_ROWS = 1000, 3000, 20_000
_MAX_ROUNDS, _MAX_SIGN_REPAIRS = 25, 4
_SAME_LOSS = 1e-12
"""The share of the loss by which the same prediction may differ between two products."""


def _backend(part: Problem) -> BasisBackend | None:
    basis = sample_basis(part)
    return BasisBackend(part, basis) if basis else None


def fit_worst_rows(
    problem: Problem, request: Request, fit_on: Callable[[Backend, Request], Fit | None]
) -> Fit | None:
    """Max-norm: fit a sample, add the rows that deviate more than its loss, and repeat.

    What proves a bound for some rows proves it for all, and the smallest weights for some rows,
    if they suit all, are the smallest for all. None if the problem is too short for this, or if a
    sample does not show its full rank.
    """
    y, (n_rows, n_features), budget = problem.y, problem.X.shape, request.budget
    if n_rows < max(_UNIFORM_ROWS_PER_COLUMN * n_features, _LEAST_UNIFORM_ROWS):
        return None
    batch = max(12 * n_features + 100, n_rows // 300)
    sample = np.random.default_rng(0).integers(n_rows, size=2 * batch)
    rows = np.union1d(sample, [y.argmin(), y.argmax()])
    best, trace = None, [(0.0, Bracket.first(problem).upper)]
    for round_number in range(_MAX_ROUNDS):
        backend = _backend(problem.on_rows(rows))
        fit = fit_on(backend, request) if backend else None
        if fit is None or not (fit.has_converged or budget.exceeded):
            return None
        network, own_loss = fit.solution.network, fit.solution.loss
        deviations = network.predict(problem.X)
        deviations -= y
        deviations = problem.loss.weighted(np.abs(deviations, out=deviations))
        beyond = np.flatnonzero(deviations > own_loss * (1 + _SAME_LOSS))
        added, resolved = beyond[smallest(-deviations[beyond], batch)], 0.0
        if len(added):
            resolved = resolved_loss(problem.on_rows(added), network)
        is_done, loss = resolved <= own_loss, float(deviations.max())
        fit = fit.on_all_rows(problem, rows, loss, max(resolved, fit.resolved_loss))
        fit = replace(fit, is_confirmed=fit.is_confirmed and is_done)
        best = fit if best is None or is_done else best.merged(fit)
        lower, upper = best.solution.lower_bound, best.solution.loss
        if is_done or budget.exceeded or upper - lower <= (trace[-1][1] - trace[-1][0]) / 2:
            trace.append((lower, upper))
        if is_done or budget.exceeded:
            return replace(best, solution=replace(best.solution, trace=np.array(trace)))
        if round_number:  # On a grid the worst rows surround one peak; reach the others too.
            added = np.concatenate([added, beyond[:: len(beyond) // batch + 1]])
        rows = np.union1d(rows, added)
    return None


def fit_near_rows(problem: Problem, request: Request) -> Fit | None:
    """L1: solve on the rows near a sample's fit, with the signs of all others fixed.

    None if the problem is too short for this, or if the fixed signs do not come out right.
    """
    X, (n_rows, n_features), budget = problem.X, problem.X.shape, request.budget
    assert isinstance(problem.loss, ManhattanLoss)
    width = n_features + 1
    if n_rows < _MANHATTAN_ROWS_PER_COLUMN * width:
        return None
    # A fit to m rows misplaces a share of about √(width / m); this m makes the least work.
    size = int((2 * n_rows * np.sqrt(width)) ** (2 / 3))
    count = int(3 * n_rows * np.sqrt(width / size))
    first = _backend(problem.on_rows(np.sort(np.random.default_rng(0).integers(n_rows, size=size))))
    if first is None or (rough := minimise_absolute(first, budget)) is None:
        return None
    parameters = first.to_parameters(rough.point, 0.0)
    signs = X @ parameters[:-1] + parameters[-1] - problem.y
    near = np.zeros(n_rows, dtype=bool)
    near[smallest(np.abs(signs), count)] = True
    signs = np.sign(signs).astype(np.int8)
    for _ in range(_MAX_SIGN_REPAIRS):
        rows = np.flatnonzero(near)
        if budget.exceeded or (backend := _backend(problem.on_rows(rows))) is None:
            break
        signs[rows] = 0
        slopes = problem.loss.weighted(signs + problem.loss.tilt)
        slopes[rows] = 0.0
        linear = backend.in_coordinates(np.append(slopes @ X, slopes.sum()))
        if (optimum := minimise_absolute(backend, budget, linear)) is None:
            break
        if request.min_norm and not budget.exceeded:
            optimum = minimum_norm(backend, optimum, budget)
        parameters = backend.to_parameters(optimum.point, optimum.constant)
        wrong = (X @ parameters[:-1] + parameters[-1] - problem.y) * signs < 0
        if not wrong.any() and np.count_nonzero(signs) == n_rows - len(rows):
            slopes[rows], duals = optimum.multipliers, optimum.norm_multipliers
            duals = None if duals is None else scatter(duals, rows, n_rows)
            optimum = replace(optimum, multipliers=slopes, norm_multipliers=duals)
            return certify(problem, backend, optimum, request)
        if not 0 < np.count_nonzero(wrong) <= count:
            break
        near |= wrong
    unproven = replace(rough, multipliers=np.zeros(n_rows), claimed=0.0)
    return certify(problem, first, unproven, request) if budget.exceeded else None
