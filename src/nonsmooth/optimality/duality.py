"""The check of a linear programme: a model without hidden layers that has weights on its rows, a
quantile, a penalty, limits or sparse inputs.

A solver proposes multipliers, and nothing else is taken from it on trust. With `θ = (w, b)`,
multipliers `u` of the rows, `μ` of the bounds and `λ` of the constraints, they must satisfy

    Σ u_i (x_i, 1) + (μ + v, 0) + Cᵀλ = 0   for some ‖v‖∞ ≤ the factor of the penalty.

By weak duality no feasible weights then beat the given ones by more than the *gap*: what each
multiplier gives up where its row, limit or weight is not on its edge.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.limits import Constraints, Limits
from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.core.matrices import column_moments
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.core.solution import Solution
from nonsmooth.optimality.criteria import lower_median
from nonsmooth.optimality.deviations import EPS, Deviations, band_room
from nonsmooth.solvers.table import KINDS

FEASIBILITY = 1e-7
"""A limit may be missed by this share of a weight that moves predictions by their spread…"""
LIMIT_ROUNDING = 1e-12
"""…and by this share of the terms of `Cθ`."""
_SEARCH_SHARE = 0.25
"""The accuracy that the solver is asked for, as a share of the check's tolerance."""


def is_programme(network: Network, problem: Problem) -> bool:
    loss = problem.loss
    manhattan = isinstance(loss, ManhattanLoss)
    if network.hidden_units or problem.weight_decay:
        return False
    if manhattan and not network.activation.is_identity:
        return False
    tilted = isinstance(loss, ManhattanLoss) and bool(loss.tilt)
    return tilted or loss.weights is not None or bool(programme_features(problem))


def programme_features(problem: Problem) -> list[str]:
    """What of `problem` only a linear programme can have."""
    present = {
        "alpha": problem.alpha > 0,
        "bounds": problem.bounds is not None,
        "constraints": problem.constraints is not None,
        "a sparse X": problem.is_sparse,
    }
    return [name for name, there in present.items() if there]


@dataclass(frozen=True, eq=False)
class Duals:
    rows: Floats
    bounds: Floats
    constraints: Floats
    residual: float
    """The largest entry of the sum that must vanish, over the size of its terms."""
    within_tolerance: bool
    """Whether the duality gap is within the tolerance."""


class DualityCheck:
    def __init__(self, deviations: Deviations) -> None:
        self.deviations, problem = deviations, deviations.problem
        self.theta = deviations.network.parameters
        width = len(self.theta)
        self.problem = (
            problem if problem.fit_intercept else _with_fixed_bias(problem, self.theta[-1])
        )
        self.bounds = problem.bounds or Limits.of((None, None), width - 1)
        self.constraints = self.problem.constraints or Constraints(
            np.zeros((0, width)), Limits(np.zeros(0), np.zeros(0))
        )

    def violation(self, network: Network) -> str:
        """The first limit that `network` misses, or nothing."""
        if self.problem.bounds is None and self.problem.constraints is None:
            return ""
        theta, matrix, deviations = network.parameters, self.constraints.matrix, self.deviations
        z = deviations.problem.y if network.activation.is_identity else deviations.z[:, 0]
        # An outlier must not widen the limits.
        distances = np.abs(z - lower_median(z))
        extent = lower_median(distances[distances > 0]) if distances.any() else abs(z[0]) or 1.0
        allowed = FEASIBILITY * extent / np.append(self._moments[1], 1.0)
        allowed += LIMIT_ROUNDING * np.abs(theta)
        parts = (
            ("Weight", theta[:-1], self.bounds, allowed[:-1]),
            ("Constraint", matrix @ theta, self.constraints.limits, abs(matrix) @ allowed),
        )
        for name, values, limits, slack in parts:
            missed = np.maximum(limits.low - values, values - limits.high) > slack
            if missed.any():
                at = int(missed.argmax())
                return (
                    f"{name} {at} is {values[at]:.9g}, outside its limits "
                    f"[{limits.low[at]:.9g}, {limits.high[at]:.9g}]."
                )
        return ""

    def solved(self) -> Solution:
        from nonsmooth.solvers.exact.fit import is_wide  # It loads SciPy.

        exact = KINDS[self.problem.loss.name].solvers[0]
        tolerance = _SEARCH_SHARE * self.deviations.loss_tol
        problem = replace(self.problem, activation=self.deviations.network.activation)
        # Any optimum will do, so take the one that is quickest to find.
        tie_break = "min_norm" if is_wide(problem) else "basic"
        return exact(problem, tie_break=tie_break, tolerance=tolerance)

    def verified(self, found: Solution) -> Duals:
        """The proposed multipliers, moved into their own limits, with what they prove."""
        problem, weights, matrix = self.problem, self.theta[:-1], self.constraints.matrix
        on_rows = (
            self._of_manhattan if isinstance(problem.loss, ManhattanLoss) else self._of_uniform
        )
        u, gap = on_rows(_or_zeros(found.multipliers, len(problem.y)))
        mu, at_bounds = _of_limits(found.bound_multipliers, weights, self.bounds)
        lam, at_constraints = _of_limits(
            found.constraint_multipliers, matrix @ self.theta, self.constraints.limits
        )
        total = np.append(u @ problem.X + mu, u.sum()) + lam @ matrix
        means, sizes = self._moments
        # In centred columns, so that a large offset cannot hide a gradient.
        total[:-1] -= means * total[-1]
        terms = np.abs(u).sum() * np.append(sizes + EPS * np.abs(means) / FEASIBILITY, 1.0)
        terms += np.append(np.abs(mu) + problem.l1_penalty, 0.0) + np.abs(lam) @ abs(matrix)
        v = np.clip(-total[:-1], -problem.l1_penalty, problem.l1_penalty)
        total[:-1] += v
        total[-1] *= problem.fit_intercept
        gap += at_bounds + at_constraints + problem.l1_penalty * np.abs(weights).sum() - v @ weights
        residual = float(np.max(np.abs(total) / np.maximum(terms, np.finfo(float).tiny)))
        given = self.deviations.problem.constraints
        lam = lam[: 0 if given is None else given.matrix.shape[0]]
        mu = mu[:0] if problem.bounds is None else mu
        proves_something = u.any() or mu.any() or lam.any()
        rows = self.deviations.network.activation.orientation * u
        return Duals(rows, mu, lam, residual, bool(proves_something and gap <= 0))

    def _of_manhattan(self, proposed: Floats) -> tuple[Floats, float]:
        """The multipliers, and their gap less the tolerance: `Σ_i (loss_i − u_i r_i)`."""
        loss, deviations = self.problem.loss, self.deviations
        assert isinstance(loss, ManhattanLoss)
        low, high = loss.slopes(len(proposed))
        u, r = np.clip(proposed, low, high), deviations.values
        beyond_rounding = np.maximum(np.abs(r) - deviations.excused_rounding, 0.0)
        return u, float(np.where(r > 0, high - u, u - low) @ beyond_rounding) - deviations.loss_tol

    def _of_uniform(self, proposed: Floats) -> tuple[Floats, float]:
        """The multipliers in `z`, and `Σ_i |u_i| room_i` for a loss lower by the tolerance."""
        rows = np.flatnonzero(proposed)
        room = band_room(self.deviations, rows, np.sign(proposed[rows]))
        rows, room = rows[room < np.inf], room[room < np.inf]
        u = np.zeros_like(proposed)
        u[rows] = self.deviations.network.activation.orientation * proposed[rows]
        return u, float(np.abs(u[rows]) @ room)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        """Each column's centre, which is 0 without an intercept, and its size about that."""
        means, sizes = column_moments(self.problem.X)
        whole = np.hypot(means, sizes)
        if not self.problem.fit_intercept:
            means, sizes = np.zeros_like(means), whole
        return means, np.where(sizes > 0, sizes, np.where(whole > 0, whole, 1.0))


def _with_fixed_bias(problem: Problem, bias: float) -> Problem:
    """The problem with its bias fixed. A solver holds only zero, so any other becomes a
    constraint.
    """
    if not bias:
        return problem
    width = problem.X.shape[1]
    listed = [SimpleNamespace(A=np.eye(1, width + 1, width), lb=bias, ub=bias)]
    if (given := problem.constraints) is not None:
        listed.insert(0, SimpleNamespace(A=given.matrix, lb=given.limits.low, ub=given.limits.high))
    return replace(problem, fit_intercept=True, constraints=Constraints.of(listed, width, True))


def _of_limits(proposed: Floats, values: Floats, limits: Limits) -> tuple[Floats, float]:
    """The multipliers of the limits that exist, and `Σ |multiplier| · distance to its limit`."""
    proposed = _or_zeros(proposed, len(values))
    distances = np.where(proposed > 0, limits.high - values, values - limits.low)
    exists = distances < np.inf
    return proposed * exists, float(np.abs(proposed[exists]) @ distances[exists])


def _or_zeros(multipliers: Floats, count: int) -> Floats:
    return multipliers if len(multipliers) else np.zeros(count)
