"""Least absolute deviations and quantiles: the Manhattan loss of `w·x + b` as one programme.

Each row is a term with two slopes, and the penalty is one more term for each weight, with the
target 0. By complementary slackness, one set of multipliers describes all optima: a residual is
zero where its multiplier is strictly between its slopes, and elsewhere keeps that slope's side.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.backends import Backend, Optimum
from nonsmooth.solvers.exact.programme import Programme, Terms
from nonsmooth.solvers.linalg.dense import median_element, repeated

_NO_EDGE = np.array([-np.inf, 0.0])
"""What to add to a target without and with an edge. On random signs, this beats `np.where`."""


def minimise_absolute(
    backend: Backend, budget: Budget, linear: Floats | None = None
) -> Optimum | None:
    """Minimise the L1 loss over a back end, or return None if it finds no optimum.

    `linear` is the gradient of any rows that were left out.
    """
    problem, matrix, n_data = backend.problem, backend.matrix, backend.n_data
    loss, y, scales = problem.loss, problem.y - backend.shift, backend.row_scales
    assert isinstance(loss, ManhattanLoss)
    point = backend.start(y)
    predictions = matrix.times(point)
    residuals, sizes = predictions[:n_data] - y, np.abs(y)
    is_exact = backend.interpolates or np.abs(residuals).max() <= tol.TARGET_ROUNDING * sizes.max()
    if is_exact and not len(backend.low):
        pinned = np.ones(n_data, dtype=bool)
        return None if linear is not None else Optimum(point, 0 * y, y, y, pinned, False, 0.0)
    if loss(-y) < loss(residuals):  # Outliers have dragged least squares away.
        point, predictions = 0 * point, 0 * predictions

    del residuals
    if loss.weights is None or scales is not None:  # Any weights are in the matrix.
        low, high = repeated(loss.tilt - 1, n_data), repeated(loss.tilt + 1, n_data)
    else:
        low, high = loss.slopes(n_data)
    targets = y
    if problem.alpha:
        penalties = problem.l1_penalty * backend.norms[: problem.X.shape[1]]
        targets = np.append(y, 0 * penalties)
        low, high = np.append(low, -penalties), np.append(high, penalties)
    moves = targets - predictions[: len(targets)]
    terms = Terms.sloped(moves if scales is None else scales * moves, low, high)
    if len(backend.low):
        now = predictions[n_data:]
        terms = terms.joined(Terms.limits(n_data, backend.low - now, backend.high - now))
    programme = Programme(
        backend.weighted,
        terms,
        has_limits=len(terms.rows) > len(targets),
        linear=linear,
        size=float(np.abs(point).max(initial=0.0)),
        rounding=tol.TARGET_ROUNDING * (median_element(sizes) or float(sizes.max()) or 1.0),
    )
    del predictions, sizes
    if (face := backend.minimise(programme, budget, None)) is None:
        return None
    point, pinned = point + backend.unweighted(face.point[:-1]), face.pinned

    above, is_pinned = face.multipliers[: len(targets)] > (low + high) / 2, pinned[: len(targets)]
    bottom = targets + _NO_EDGE.take(above | is_pinned)
    top = targets - _NO_EDGE.take(~above | is_pinned)
    if len(backend.low):
        # A limit's row that is pinned lies on whichever of its kinks is nearest.
        kinks = np.array([backend.low, backend.high, np.full(len(backend.low), np.inf)])
        kinks[2, : len(targets) - n_data] = 0.0
        nearest = np.abs(kinks - matrix.times(point)[n_data:]).argmin(axis=0)
        kink, unpenalised = nearest.choose(kinks), np.full(matrix.n_rows - len(targets), np.inf)
        bottom, top = np.append(bottom, -unpenalised), np.append(top, unpenalised)
        bottom[n_data:] = np.where(pinned[n_data:], kink, np.maximum(bottom[n_data:], backend.low))
        top[n_data:] = np.where(pinned[n_data:], kink, np.minimum(top[n_data:], backend.high))
    is_vertex = face.vertex is not None and len(face.vertex) == matrix.width
    multipliers = face.multipliers if scales is None else scales * face.multipliers
    is_unique = is_vertex and np.count_nonzero(pinned) == matrix.width
    return Optimum(point, multipliers, bottom, top, pinned, bool(is_unique))
