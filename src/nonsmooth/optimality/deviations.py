"""A network's deviations on the data, and how finely they can be told apart.

A *deviation* is a prediction less its target. Every tolerance of the check is derived here, from
the *typical* deviation and the *spread* of the targets, both of which `Criterion` defines.

The last two functions judge the uniform loss of `σ(w·x + b)` in `z = w·x + b`, where its level sets
are polyhedra. A monotone activation moves each deviation one way with `z`, so its slope drops out
of the condition. Kinks and saturation then do not matter, and the condition is sufficient.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.decay import decay_rates, unit_loss
from nonsmooth.core.derivatives import Derivatives
from nonsmooth.core.network import Network
from nonsmooth.core.problem import Problem
from nonsmooth.optimality.criteria import CRITERIA, Criterion, Pieces, both_sides, lower_median

EPS = float(np.finfo(float).eps)
THRESHOLD = 1e-6
"""The largest residual of a condition that holds."""
SPREAD_TOLERANCE = 1e-9
"""The default tolerance, as a share of the targets' spread (`Criterion.spread`)."""
LARGEST_SHARE = 1e-4
"""The most that this default may be, as a share of the typical deviation."""
ASYMPTOTE_TOLERANCE = 1e-8
"""How near a fit must come to a target on an asymptote, as a share of the targets' range."""
SUM_ROUNDING = 4 * EPS
"""The rounding of `w·x + b`, as a share of its terms."""
SOLVE_ROUNDING = 128 * EPS
"""The error that a linear solve leaves in the predictions, as a share of the spread."""
ZERO_ROUNDINGS = 8
"""A loss counts as zero up to this many times the rounding of the predictions."""
ROUNDING_LIMIT = 1e-5
"""The most rounding that widens the tolerance, as a share of the spread."""
FLAT_SLOPE = 1e-6


@dataclass(frozen=True, eq=False)
class Deviations:
    network: Network
    problem: Problem
    asked_tol: float | None

    @cached_property
    def criterion(self) -> Criterion:
        return CRITERIA[self.problem.loss.name](self.problem.loss)

    @cached_property
    def z(self) -> Floats:
        """The preactivations of the first layer."""
        return self.network.preactivations(self.problem.X)

    @cached_property
    def derivatives(self) -> Derivatives:
        """The derivatives in all but the first layer's weights."""
        return self.network.derivatives(self.z[:, :0], self.z)

    @cached_property
    def values(self) -> Floats:
        return self.network.output(self.z) - self.problem.y

    @cached_property
    def loss(self) -> float:
        """The loss with the penalty of `alpha`, as in an estimator's `loss_`."""
        return self.problem.loss(self.values) + self._l1_penalty

    @cached_property
    def _l1_penalty(self) -> float:
        return self.problem.penalty_of(self.network)

    @cached_property
    def decay_rates(self) -> Floats | None:
        strength = self.problem.weight_decay
        return decay_rates(self.problem, self.network, strength) if strength else None

    def penalty(self, network: Network) -> float:
        rates = self.decay_rates
        return 0.0 if rates is None else float(rates @ network.parameters**2 / 2)

    @cached_property
    def objective(self) -> float:
        return self.loss + self.penalty(self.network)

    @cached_property
    def unit_loss(self) -> float:
        return unit_loss(self.problem)

    @cached_property
    def unavoidable_loss(self) -> float:
        """What targets outside the output's range cost any weights."""
        y = self.problem.y
        return self.problem.loss(np.clip(y, *self.network.activations[-1].range) - y)

    @cached_property
    def rounding(self) -> Floats:
        """The error of computing each deviation in double precision: `4ε Σ_l |δ_l|·|T_l| |a_l|`."""
        first, *later = self.network.layers
        terms = [(abs(self.problem.X) @ np.abs(first.weights).T + np.abs(first.biases)).T]
        for layer, inputs in zip(later, self.derivatives.forward.inputs[1:], strict=True):
            terms.append(np.abs(layer.table) @ np.abs(inputs))
        layers = zip(self.derivatives.deltas, terms, strict=True)
        sizes: Floats = np.sum([(np.abs(delta) * size).sum(axis=0) for delta, size in layers], 0)
        return SUM_ROUNDING * sizes

    @cached_property
    def excused_rounding(self) -> Floats:
        # In the units of `y`, as the rounding is: no row's weight changes what it is excused.
        criterion = type(self.criterion)(replace(self.problem.loss, weights=None))
        limit = max(
            ROUNDING_LIMIT * criterion.spread(self.problem.y), LARGEST_SHARE * self._typical
        )
        return np.maximum(np.minimum(self.rounding, limit), SUM_ROUNDING * np.abs(self.problem.y))

    @cached_property
    def shared_rounding(self) -> float:
        """The rounding that widens the tolerance of all rows. A heavy row's is its own affair."""
        rounding, weights = self.excused_rounding, self.problem.loss.weights
        typical = self.criterion.typical(rounding)
        if weights is None or self.network.hidden_units:
            return typical
        return min(typical, lower_median(weights) * float(rounding.max()))

    @cached_property
    def resolved_loss(self) -> float:
        """The loss, if each row that rounds by more than `shared_rounding` is excused its own."""
        loss, rounding = self.problem.loss, self.excused_rounding
        if self.shared_rounding == self.criterion.typical(rounding):
            return self.loss
        weights = loss.weighted(np.ones(len(rounding)))
        own = np.where(weights * rounding > self.shared_rounding, ZERO_ROUNDINGS * rounding, 0.0)
        if np.abs(self.values).max() > ZERO_ROUNDINGS * rounding.max():
            # Unless the fit is exact, rounding that makes up much of the loss is no excuse.
            own = np.minimum(own, LARGEST_SHARE * self.loss / weights)
        return loss(self.values - self.values.clip(-own, own)) + self._l1_penalty

    @cached_property
    def tol(self) -> float:
        default = min(self._usual_tol, LARGEST_SHARE * self._typical)
        # Twice the gap, so that the fit lies well inside the tolerance and not on its edge.
        default = max(default, 2 * self.problem.stopping_gap / self.unit_loss)
        return max(
            default if self.asked_tol is None else self.asked_tol,
            self.criterion.loss_share * self._typical,
            self.shared_rounding,
            SOLVE_ROUNDING * self._spread,
            float(np.finfo(float).tiny),
        )

    @property
    def loss_tol(self) -> float:
        return self.tol * self.unit_loss

    @property
    def measurable_gain(self) -> float:
        """The least gain that is more than rounding, whose errors in different rows do not add in
        step.
        """
        rounding = self.problem.loss(self.rounding) / self.unit_loss**0.5
        return float(rounding + SUM_ROUNDING * self.objective)

    @property
    def floor_tol(self) -> float:
        """How near to the unavoidable loss an objective must be to have reached it."""
        rounding = ZERO_ROUNDINGS * self.shared_rounding
        rounding = min(rounding, ROUNDING_LIMIT * self._spread)
        asymptote = self._asymptote_tol if self.asked_tol is None else 0.0
        near = max(self.tol, rounding, asymptote)
        if self.network.hidden_units:
            # Units that cancel make rounding of their own, which other weights need not have.
            targets = ZERO_ROUNDINGS * SUM_ROUNDING * float(np.abs(self.problem.y).max())
            near = min(near, max(self.asked_tol or 0.0, self._usual_tol, targets))
        return near * self.unit_loss

    @cached_property
    def _typical(self) -> float:
        penalty = (self.objective - self.loss + self._l1_penalty) / self.unit_loss
        return self.criterion.typical(np.abs(self.values)) + penalty

    @cached_property
    def _spread(self) -> float:
        return self.criterion.spread(self.problem.y)

    @property
    def _usual_tol(self) -> float:
        return max(SPREAD_TOLERANCE * self._spread, self._asymptote_tol)

    @cached_property
    def _asymptote_tol(self) -> float:
        activation, y = self.network.activations[-1], self.problem.y
        bottom, top = activation.range
        if not activation.strictly_monotone or (bottom < y.min() and y.max() < top):
            return 0.0
        # Far from its asymptote, an unbounded activation can be fitted as finely as any.
        extent = top - bottom if np.isfinite(top - bottom) else 1.0
        return ASYMPTOTE_TOLERANCE * min(float(np.ptp(y)) or self._spread, extent)

    def sets(self, multipliers: Floats) -> tuple[Ints, Ints, Ints]:
        """The rows of positive, negative and zero deviation."""
        listed = self.criterion.listed(self.values, multipliers, self.tol)
        positive = self.values[listed] > 0
        return listed[positive], listed[~positive], np.flatnonzero(np.abs(self.values) <= self.tol)

    def dead_units(self) -> tuple[int, ...]:
        """Numbered through the hidden layers in order, as are the saturated ones."""
        layers = zip(self.derivatives.forward.values[:-1], self.network.layers[1:], strict=True)
        shares = [np.abs(a).max(axis=1) * np.abs(after.weights).max(axis=0) for a, after in layers]
        return tuple(np.flatnonzero(np.concatenate([[], *shares]) <= self.tol).tolist())

    def saturated_units(self) -> tuple[int, ...]:
        layers = self.derivatives.slopes[: max(len(self.network.hidden_units), 1)]
        steepest = np.concatenate([np.abs(slopes).max(axis=1) for slopes in layers])
        return tuple(np.flatnonzero(steepest <= FLAT_SLOPE).tolist())


def band_edges(deviations: Deviations) -> Pieces:
    """Every row's upper and lower edge, with the slack measured in `z`.

    For a loss lower by the tolerance, row `i` may move outwards by at most `room_i`. By Farkas'
    lemma no weights manage that if `Σ λ_i room_i ≤ 0`, which is `Σ λ_i slack_i ≤ 1`.
    """
    rows, sides = both_sides(len(deviations.values))
    rooms = band_room(deviations, rows, sides)
    slack: Floats = 1 + rooms / max(-rooms.min(), np.finfo(float).tiny)
    extreme = sides * deviations.values[rows] >= deviations.loss - deviations.tol
    slack[extreme] = np.minimum(slack[extreme], 1.0)
    return Pieces.of(rows, deviations.network.activation.orientation * sides, slack)


def band_room(deviations: Deviations, rows: Ints, sides: Floats) -> Floats:
    """How far each `z` may move towards its side, for a loss lower by the tolerance."""
    activation, problem = deviations.network.activation, deviations.problem
    weights = 1.0 if problem.loss.weights is None else problem.loss.weights[rows]
    limits = problem.y[rows] + sides * (deviations.resolved_loss - deviations.tol) / weights
    reachable = (activation.range[0] < limits) & (limits < activation.range[1])
    moves = activation.inverse(limits[reachable]) - deviations.z[rows[reachable], 0]
    rooms = np.full(len(rows), np.inf)
    rooms[reachable] = deviations.network.activation.orientation * sides[reachable] * moves
    return rooms
