"""Two methods for the least sum of squares subject to linear inequalities.

`by_least_distance` is an active-set method. It is quick and exact for few unknowns, and does not
mind a feasible set without an interior. `by_path` needs only normal equations, and so takes sparse
matrices of any width.
"""

from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.face_projection import path_working_set
from nonsmooth.solvers.exact.interior_point import Path
from nonsmooth.solvers.exact.programme import Programme
from nonsmooth.solvers.linalg.dense import (
    EPS,
    RANK_TOLERANCE,
    median_element,
    norm,
    null_space,
    scatter,
    smallest,
)
from nonsmooth.solvers.linalg.mehrotra import MAX_STEPS

_MAX_ROUNDS = 60
_HEAVIEST, _HEAVIEST_FOR_LU = 1e13, 1e7
"""The cap on a term's Newton weight, in units of the curvature, which it must not swamp."""
_LEAST_ROOM = 1e-3
"""The first slack of a term that starts on its edge, as a share of the usual one."""
_SLOPE_SHARE = 1e-3
"""The weight of an imbalance beside the gap. It moves the point in proportion, a gap by its
root."""
_ROUGH = 0.01
"""The gap, as a share of the objective, from which the path looks outside its working set."""
_PATIENCE = 4
"""The steps that a confirmed path may take without halving its error."""
_VANISHED = 1e-12
"""The least objective that gaps are compared with, as a share of the first."""


@dataclass(frozen=True, eq=False)
class SumOfSquares:
    """The objective `½‖v‖²` for `v = offsets + slopes∘x`."""

    offsets: Floats
    slopes: Floats

    def terms(self, point: Floats) -> Floats:
        return self.offsets + self.slopes * point

    def least_on_edges(
        self, rows: Floats, values: Floats, near: Floats, rcond: float = RANK_TOLERANCE
    ) -> Floats:
        """The minimiser subject to `rows @ x = values`, by the null-space method."""
        free = np.eye(len(near))
        if len(rows):
            near = near + np.linalg.lstsq(rows, values - rows @ near, rcond=rcond)[0]
            free = null_space(rows, rcond)
        jacobian = self.slopes[:, None] * free
        return near - free @ np.linalg.lstsq(jacobian, self.terms(near), rcond=EPS)[0]

    def is_stationary(self, point: Floats, active: Floats) -> bool:
        """The KKT condition: `gradient + activeᵀλ = 0` for some `λ ≥ 0`."""
        from scipy.optimize import nnls  # Slow to import, and few fits have ties.

        gradient = self.terms(point) * self.slopes
        residual = norm(gradient)
        if len(active):
            residual = nnls(active.T, -gradient, maxiter=30 * len(active))[1]
        return bool(residual <= tol.STATIONARY * norm(gradient) + tol.NO_MOVE)


def signed_rows(programme: Programme, which: Ints) -> Floats:
    """These rows of `G`, without the level's column."""
    rows = programme.matrix.dense_rows(programme.terms.rows[which])
    rows *= programme.terms.signs[which, None]
    return rows


def by_least_distance(
    programme: Programme, objective: SumOfSquares, budget: Budget
) -> tuple[Floats, Ints]:
    """The minimiser subject to the programme's inequalities, and the active ones. Unchecked.

    In `v` this is the least-distance problem: minimise `‖v‖` subject to `E v ≤ f`. If `λ ≥ 0`
    minimises `‖Eᵀλ‖² + (f·λ + 1)²`, then `v = −Eᵀλ / (f·λ + 1)` (C. Lawson and R. Hanson, "Solving
    Least Squares Problems", 1974, chapter 23). Each round adds violated terms, and keeps only
    the active ones, so `‖v‖` rises until it is the least feasible one.
    """
    from scipy.optimize import nnls

    slopes = np.maximum(objective.slopes, tol.LEAST_SLOPE * objective.slopes.max())
    centre, bounds = -objective.offsets / slopes, programme.terms.targets + tol.INSIDE_OPTIMA / 8
    point, active, wanted = centre, np.zeros(0, dtype=np.intp), np.append(0 * slopes, -1.0)
    excess = np.full(programme.n_terms + 2, -np.inf)
    for _ in range(_MAX_ROUNDS):
        excess[1:-1] = programme.residuals(np.append(point, 0.0))
        excess[active + 1] = -np.inf
        # On a grid, the peaks of the violation stand for their neighbours.
        neighbours = np.maximum(np.maximum(excess[:-2], excess[2:]), tol.INSIDE_OPTIMA / 2)
        fresh = np.flatnonzero(excess[1:-1] >= neighbours)
        if not (len(fresh) and budget.spend()):
            break
        chosen = np.append(active, fresh[smallest(-excess[fresh + 1], 2 * len(slopes) + 10)])
        rows = signed_rows(programme, chosen)
        system = np.vstack([(rows / slopes).T, bounds[chosen] - rows @ centre])
        system /= np.linalg.norm(system, axis=0)
        try:
            multipliers = nnls(system, wanted, maxiter=30 * sum(system.shape))[0]
        except (RuntimeError, ValueError, np.linalg.LinAlgError):
            break
        active, residual = chosen[multipliers > 0], system @ multipliers - wanted
        point = centre - residual[:-1] / max(residual[-1], EPS) / slopes
    # A heavy row magnifies the slack that was allowed, so it is kept only where a sliver needs it.
    rows = signed_rows(programme, active)
    for edges in programme.terms.targets, bounds:
        point = objective.least_on_edges(rows, edges[active], point, EPS)
        if programme.residuals(np.append(point, 0.0)).max() <= tol.INSIDE_OPTIMA:
            break
    return point, active


def by_path(programme: Programme, start: Floats, budget: Budget) -> tuple[Floats, Floats | None]:
    """From a feasible `start`, the minimiser, and if it is confirmed, each row's multiplier.

    `programme.constant` is the sum of squares at `x = 0`.
    """
    start = np.append(start, 0.0)
    working = path_working_set(programme, start)
    path, terms, first = None, working.terms, _sum_of_squares(programme, start)
    while True:
        part, rows = programme.on_terms(working.terms)
        is_warm = path is not None
        if path is None:
            room, size = -part.residuals(start)[: part.n_paired], programme.size
            slack = np.maximum(room, _LEAST_ROOM * (min(median_element(room), size) or size))
            path = Path(part, start, slack, first / len(slack) / slack, first / size, size)
        else:
            path = path.extended(part, working.terms.searchsorted(terms))
        whole, terms = None if working.is_complete else programme, working.terms
        point, multipliers = _follow(path, first, whole, budget)
        if not budget.exceeded and working.grow(point, tol.INSIDE_OPTIMA * programme.size / 100):
            continue
        if multipliers is not None:
            return point[:-1], scatter(multipliers, rows, programme.matrix.n_rows)
        if budget.exceeded or not is_warm:
            return point[:-1], None
        path = None  # A warm start can be too far from the centre to recover.


def _sum_of_squares(programme: Programme, point: Floats) -> float:
    linear = 0.0 if programme.linear is None else programme.linear @ point[:-1]
    return float(programme.constant + linear + programme.gradient(point) @ point)


def _follow(
    path: Path, first: float, whole: Programme | None, budget: Budget
) -> tuple[Floats, Floats | None]:
    """Follow `path` to its end, or until its point is seen to violate the rest of `whole`."""
    programme, size = path.programme, path.programme.size
    layout = getattr(programme.matrix, "layout", None)
    heaviest = _HEAVIEST_FOR_LU if layout and layout.bandwidth is None else _HEAVIEST
    best, least, value = (path.point, np.zeros(0)), np.inf, first
    idle = 0
    for _ in range(MAX_STEPS):
        curvature = value / max(float(path.point @ path.point), _VANISHED * size**2)
        if not (budget.spend() and path.step(heaviest * curvature)):
            break
        value = max(_sum_of_squares(programme, path.point), _VANISHED * first)
        if whole and path.gap < _ROUGH * value and path.overshoots(whole):
            return path.point, None
        if not path.gap <= tol.CONFIRMED_NORM_GAP * value:
            continue
        imbalance = np.abs(programme.imbalance(path.point, path.multipliers)).max()
        slope = float(imbalance * np.abs(path.point).max()) * _SLOPE_SHARE
        error = max(path.gap / value, slope / value, programme.violation(path.residuals) / size)
        idle = 0 if error < least / 2 else idle + 1
        if error < least:
            best, least = (path.point, programme.by_row(path.multipliers)), error
        if least <= tol.NORM_GAP or not path.gap > EPS / 8 * value:
            break
        if least <= tol.CONFIRMED_NORM_GAP and idle >= _PATIENCE:
            break
    return best if least <= tol.CONFIRMED_NORM_GAP else (best[0], None)
