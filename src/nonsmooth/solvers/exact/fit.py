"""The exact fit of `σ(w·x + b)` under the max-norm, or of `w·x + b` under an L1 loss.

    for each attempt in _attempts(problem):         # the router, and the list of whole retries
        optimum = minimise_level(backend)           # or minimise_absolute
        optimum = minimum_norm(backend, optimum)
        best = best.merged(certify(backend, optimum))
        if best.has_converged: break

Nearly every fit ends with its first attempt. docs/method.md has the methods and what they prove.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Bools
from nonsmooth.core.limits import Limits
from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.core.matrices import column_moments
from nonsmooth.core.precision import EXACT
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.core.weights import WEIGHT_NAMES
from nonsmooth.errors import InputError, SolverError
from nonsmooth.solvers.budget import DEFAULT_MAX_ITER, DEFAULT_TOL, Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.backends import Backend, BasisBackend, DesignBackend, PenaltyBackend
from nonsmooth.solvers.exact.certificate import Fit, Request, certify, prediction_rounding
from nonsmooth.solvers.exact.feasibility import meets_limits, refuse_if_infeasible
from nonsmooth.solvers.exact.least_absolute import minimise_absolute
from nonsmooth.solvers.exact.level_search import minimise_level
from nonsmooth.solvers.exact.minimum_norm import minimum_norm
from nonsmooth.solvers.exact.sampling import fit_near_rows, fit_worst_rows
from nonsmooth.solvers.exact.tolerances import loss_tolerance
from nonsmooth.solvers.linalg.basis import MAX_ROWS, Basis, build_basis, linear_network, row_span
from nonsmooth.solvers.linalg.design import LimitRows

_LIMIT_WEIGHT, _LIGHT_LIMIT_WEIGHT = 0.1, 1e-8
"""The `limit_weight` of a `Design`: the usual one, and one with which an idle limit cannot keep a
weak direction of the data from being whitened."""
_SPREADS = (1.0, 1e4, 1e7)
"""The `spread` of each attempt at a path. Limits may leave only weights far from the data's."""
_CELLS_PER_ENTRY = 4
"""The cells for each nonzero entry up to which an array is no larger than a sparse fit's copies."""
SMALL_WORK = 1e7
"""Rows × columns² of a dense fit that takes no longer than setting up a sparse one."""
_SLOW_WHEN_DENSE, _QUICK_WHEN_DENSE = 2e7, 2e9
"""Rows × columns² of a dense fit that takes a hundredth of a second, and about a second."""
_MANY_COLUMNS, _SPARSE_SHARE, _SAMPLED_ROWS = 64, 0.1, 32
"""An array is sparse from this many columns, if at most this share of these rows is not 0."""
_CLEAR_RCOND = 1e-5
"""An `rcond` far above the data's rounding, which only the dense basis tells from a weak
direction."""
_TABLEAU_ROWS_PER_COLUMN, _TABLEAU_WORK = 1, 4e6
"""A penalty goes to the tableau up to this many rows a column, or this many rows × columns²."""


def solve(
    problem: Problem,
    *,
    tie_break: str = "min_norm",
    tol: float = DEFAULT_TOL,
    atol: float | None = None,
    max_iter: int = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    shared: dict[str, Any] | None = None,
) -> Solution:
    """Minimise the loss until its bounds are within `atol`, or else `tol` of the targets' range.

    `max_iter` counts pivots and Newton steps; with `tie_break="solver"`, calls of `linprog`.
    Problems that differ only in their targets and row weights may be given the same `shared`
    dictionary, at first empty, and then share their basis.
    """
    is_summed = isinstance(problem.loss, ManhattanLoss)
    known = ("min_norm", "basic") if is_summed else ("min_norm", "basic", "solver")
    if tie_break not in known:
        raise InputError(f"Unknown tie_break {tie_break!r}. Use one of {', '.join(known)}.")
    budget, tolerance = Budget(max_iter, time_limit), loss_tolerance(problem, tol, atol)
    if tie_break == "solver":
        # Imported here, as scipy.optimize is slow to import.
        from nonsmooth.solvers.exact.literal import attainable_accuracy, fit_literally

        # The literal procedure may use every direction, so its bound must cover them all.
        every_direction = replace(problem, rcond=None, precision=EXACT)
        proof = solve(every_direction, atol=tolerance, time_limit=time_limit)
        if atol is None and tol == DEFAULT_TOL:
            tolerance = min(tolerance, attainable_accuracy(proof.loss))
        return fit_literally(problem, proof, tolerance, budget)

    is_rising = problem.activation.increasing
    request = Request(tie_break, tolerance, budget, {} if shared is None else shared)
    # Activations overflow harmlessly, infinite edges meet in sums, and a path diverges if its
    # limits cannot be met. Every result is checked in the end.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        fit = _fit_weighty_rows(problem if is_rising else _mirrored(problem), request)
    found = fit.solution
    lower, loss = found.lower_bound, found.loss
    # The last step is what is reported, and no earlier one may be tighter than that.
    steps = found.trace[: max(len(found.trace) - 1, 1)].tolist()
    steps = steps or [(0.0, problem.loss(problem.activation.value(0 * problem.y) - problem.y))]
    trace = np.array([*((min(low, lower), max(high, loss)) for low, high in steps), (lower, loss)])
    found = replace(found, status=budget.status(fit.has_converged), n_iter=budget.used, trace=trace)
    if is_rising:
        return found
    return replace(
        found,
        network=linear_network(
            problem.activation, -found.network.weights[0], -found.network.biases[0]
        ),
        norm_multipliers=-found.norm_multipliers,
        bound_multipliers=-found.bound_multipliers,
    )


def _mirrored(problem: Problem) -> Problem:
    """The problem of the negated parameters, in which a falling activation rises."""
    bounds, constraints = problem.bounds, problem.constraints
    return replace(
        problem,
        activation=problem.activation.rising(),
        bounds=bounds and Limits(-bounds.high, -bounds.low),
        constraints=constraints and replace(constraints, matrix=-constraints.matrix),
    )


def _fit_weighty_rows(problem: Problem, request: Request) -> Fit:
    """Fit the rows whose weights are not negligible, and then all if the others turn out to
    matter.
    """
    weights = problem.loss.weights
    if weights is None or weights.min() > tol.NEGLIGIBLE_WEIGHT * weights.max():
        return _best_fit(problem, request)

    def fit_only(kept: Bools) -> tuple[Fit, float]:
        rows = np.flatnonzero(kept)
        fit = _best_fit(problem.on_rows(rows), request)
        network, loss = fit.solution.network, problem.loss
        of_others = loss(np.where(kept, 0.0, problem.residuals(network)))
        resolved = loss.over_outputs([fit.resolved_loss, of_others])
        added = resolved - fit.resolved_loss
        return fit.on_all_rows(problem, rows, problem.loss_of(network), resolved), added

    fit, added = fit_only(weights > tol.NEGLIGIBLE_WEIGHT * weights.max())
    if fit.is_closed or added <= fit.allowed_gap or request.budget.exceeded:
        return fit
    fit = fit_only(weights > 0)[0]
    row, usual = int(weights.argmax()), np.median(weights[weights > 0])
    if fit.is_closed or request.budget.exceeded or usual > tol.NEGLIGIBLE_WEIGHT * weights[row]:
        return fit
    rounding = weights[row] * prediction_rounding(problem, fit.solution.network)[row]
    if rounding > fit.solution.lower_bound + fit.allowed_gap:
        raise InputError(
            f"{WEIGHT_NAMES[problem.loss.name]}[{row}] is "
            f"{weights[row] / usual:.1e} times the median weight, so the "
            "rounding of that row's prediction outweighs the errors of all other rows. Leave the "
            "row out, cap its weight, or make it a constraint."
        )
    return fit


def _best_fit(problem: Problem, request: Request) -> Fit:
    best: Fit | None = None
    for fit in _attempts(problem, request):
        if fit is not None:
            best = fit if best is None else best.merged(fit)
        if best is not None and (best.has_converged or request.budget.exceeded):
            break
    if best is None:
        raise SolverError(
            "The solver found no weights that meet the constraints, and no proof that there are "
            "none. Loosen constraints that nearly contradict each other, or rescale them."
        )
    return best


def _attempts(problem: Problem, request: Request) -> Iterator[Fit | None]:
    """The ways to fit `problem`, the quickest first. Each is computed only if it is asked for."""
    X: Any = problem.X
    n_rows, n_features = X.shape
    is_limited = bool(problem.alpha or problem.bounds or problem.constraints)
    work = n_rows * n_features**2
    if problem.is_sparse:
        # Dense pivots gain the most over a sparse path on the plain max-norm.
        is_exchange = not is_limited and not isinstance(problem.loss, ManhattanLoss)
        is_small = work <= (SMALL_WORK if is_exchange else SMALL_WORK / 4)
        if not is_small and n_rows * n_features > _CELLS_PER_ENTRY * X.size:
            if request.min_norm and is_wide(problem):
                yield _fit_in_row_span(problem, request)
            yield from _design_attempts(problem, request)
            if work > _QUICK_WHEN_DENSE:
                return
        # Only dense columns are made orthogonal, which nearly dependent ones need.
        problem = replace(problem, X=X.toarray())
    elif (is_limited or request.min_norm) and (as_sparse := _as_sparse(problem)) is not None:
        clear = as_sparse if is_limited else replace(as_sparse, rcond=_CLEAR_RCOND)
        fit = next(_design_attempts(clear, request))
        yield None if fit and fit.solution.n_dropped else fit

    if not is_limited and (problem.fit_intercept or problem.X.any()):
        if isinstance(problem.loss, ManhattanLoss):
            yield fit_near_rows(problem, request)
        else:
            yield fit_worst_rows(problem, request, _fit_on)
        basis = _shared_basis(problem, request)
        yield _fit_on(BasisBackend(problem, basis), request)
        if problem.loss.weights is not None and request.min_norm and not basis.n_dropped:
            # Light rows let a vertex lie so far out that heavy ones round. A path stays near.
            yield _fit_on(DesignBackend(problem, LimitRows(problem), _LIMIT_WEIGHT, 1.0), request)
        return
    is_short = n_rows <= _TABLEAU_ROWS_PER_COLUMN * n_features or work <= _TABLEAU_WORK
    if problem.alpha and is_short and problem.constraints is None and problem.rcond is None:
        yield _fit_on(PenaltyBackend(problem, LimitRows(problem)), request)
    yield from _design_attempts(problem, request)
    if is_limited and not problem.alpha and work <= _QUICK_WHEN_DENSE:
        yield _fit_without_limits(problem, request)


def _shared_basis(problem: Problem, request: Request) -> Basis:
    shared = request.shared
    if shared.get("X") is not problem.X or shared["basis"].heeds_targets:
        shared.clear()  # Before the next is built, so that memory holds only one.
        shared.update(basis=build_basis(problem, request.tie_break), X=problem.X)
    basis: Basis = shared["basis"]
    return basis


def _design_attempts(problem: Problem, request: Request) -> Iterator[Fit | None]:
    limits = LimitRows(problem)
    backend = DesignBackend(problem, limits, _LIMIT_WEIGHT)
    if (fit := _fit_on(backend, request)) is None:
        refuse_if_infeasible(limits)
    yield fit
    if len(limits):
        yield _fit_on(DesignBackend(problem, limits, _LIGHT_LIMIT_WEIGHT), request)
    for spread in _SPREADS if len(limits) else _SPREADS[:1]:
        if spread > 1 or backend.has_pivoted:
            yield _fit_on(DesignBackend(problem, limits, _LIMIT_WEIGHT, spread), request)


def _fit_on(backend: Backend, request: Request) -> Fit | None:
    """One attempt. None if it finds no weights that meet the limits."""
    budget = request.budget
    if isinstance(backend.problem.loss, ManhattanLoss):
        optimum = minimise_absolute(backend, budget)
    else:
        optimum = minimise_level(backend, request.tolerance, budget)
    if optimum is None:
        return None
    if request.min_norm and not budget.exceeded:
        optimum = minimum_norm(backend, optimum, budget)
    return certify(backend.problem, backend, optimum, request)


def _fit_without_limits(problem: Problem, request: Request) -> Fit | None:
    """Fit without the limits. If the best of all weights meet them, they are the best that do."""
    unlimited = replace(problem, bounds=None, constraints=None, precision=EXACT)
    fit = _best_fit(unlimited, request)
    limits, found = LimitRows(problem), fit.solution
    if not meets_limits(limits, found.network.parameters):
        return None
    found = replace(
        found,
        bound_multipliers=np.zeros(0 if problem.bounds is None else problem.X.shape[1]),
        constraint_multipliers=np.zeros(limits.constraints.shape[0]),
    )
    return replace(fit, solution=found)


def is_wide(problem: Problem) -> bool:
    """Whether the smallest weights of a sparse problem can be found in the span of its rows."""
    n_rows, width = problem.X.shape
    is_limited = problem.alpha or problem.bounds or problem.constraints
    is_plain = problem.is_sparse and not is_limited and problem.rcond is None
    return is_plain and n_rows <= min(width, MAX_ROWS)


def _fit_in_row_span(problem: Problem, request: Request) -> Fit | None:
    """Fit a wide sparse problem as a small dense one, in a basis of its rows' span.

    `X Xᵀ` loses the weak directions, so the bound counts only if it holds for `X` itself.
    """
    X = problem.X
    means, deviations = column_moments(X)
    unit = float(np.hypot(means, deviations).max()) or 1.0
    Z, to_inputs = row_span(X / unit, centre=problem.fit_intercept)
    if not Z.size:
        return None
    fit = _best_fit(replace(problem, X=Z, precision=EXACT), request)
    found, u = fit.solution, fit.solution.multipliers
    weights = to_inputs(found.network.weights[0]) / unit
    bias = found.network.biases[0] - (means @ weights if problem.fit_intercept else 0.0)
    network = linear_network(problem.activation, weights, bias)
    loss = problem.loss_of(network)
    lengths = deviations if problem.fit_intercept else np.hypot(means, deviations)
    # A constant column repeats the intercept; its product with u is only rounding.
    allowed = tol.ROW_SPAN_COSINE * lengths + tol.TARGET_ROUNDING * np.abs(means)
    is_proven = (np.abs(u @ X) <= allowed * np.sqrt(len(u) * (u @ u))).all()
    found = replace(
        found,
        network=network,
        loss=loss,
        lower_bound=min(found.lower_bound, loss) if is_proven else 0.0,
        norm_multipliers=found.norm_multipliers / unit**2,
    )
    return replace(fit, solution=found, resolved_loss=loss)


def _as_sparse(problem: Problem) -> Problem | None:
    """The problem with a sparse `X`, if its many columns are nearly all zeros, as splines are."""
    X, (n_rows, n_features) = problem.X, problem.X.shape
    if not _MANY_COLUMNS <= n_features < n_rows or problem.rcond is not None:
        return None
    if n_rows * n_features**2 < _SLOW_WHEN_DENSE:
        return None
    sample = X[:: n_rows // _SAMPLED_ROWS]
    if np.count_nonzero(sample) > _SPARSE_SHARE * sample.size:
        return None
    # Only the dense basis leaves out the rounding of the data, of which indicators have none.
    is_exact = problem.precision.epsilons is None and not problem.precision.printed
    if not is_exact and ((sample == 0) | (sample == 1)).all(axis=0).mean() < 1 - _SPARSE_SHARE:
        return None
    from scipy import sparse

    rows, columns = np.divmod(np.flatnonzero(X != 0), n_features)
    starts = rows.searchsorted(np.arange(n_rows + 1))
    return replace(problem, X=sparse.csr_array((X[rows, columns], columns, starts), shape=X.shape))
