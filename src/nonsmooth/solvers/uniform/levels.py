"""Testing levels of the max-norm loss, with deep cuts from both sides.

The loss is at most `L` exactly when every `z_i = w·x_i + b` lies in `σ⁻¹([y_i − L, y_i + L])`.
A test minimises the violation of that band. Its point lowers the upper bound to that point's
loss, and its multipliers raise the lower bound to the last level that they prove infeasible.
"""

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.linear.band import Band
from nonsmooth.solvers.linear.basis import Basis
from nonsmooth.solvers.linear.dense import EPS, norm
from nonsmooth.solvers.linear.result import target_centre
from nonsmooth.solvers.linear.weighting import weighted_basis
from nonsmooth.solvers.uniform.bisection import (
    ASYMPTOTE_INSET,
    LEAST_DIFFERENCE_STEP,
    SAME_LEVEL,
    SPEED_RATIO,
    TARGET_ROUNDING,
    Bracket,
    Proof,
    first_bracket,
)
from nonsmooth.solvers.uniform.exchange import least_violation

_ZERO_MULTIPLIER = 1e-14
_LARGEST_IMBALANCE = 1e-10
"""Multipliers with a larger `‖Aᵀu‖` prove nothing."""
# Shares of a level:


class LevelSearch:
    """The best point and the best proof so far. A falling activation is mirrored."""

    def __init__(self, problem: Problem, basis: Basis, tolerance: float, budget: Budget) -> None:
        self.basis, self.budget, self.bracket = basis, budget, first_bracket(problem)
        self.activation = problem.activation.rising()
        self.linear = self.activation.is_identity
        self.weights, self._weigh = problem.loss.weights, problem.loss.weighted
        self.heaviest = 1.0 if self.weights is None else float(self.weights.max())
        self.weighted = weighted_basis(basis, self.weights)
        """Programmes and multipliers refer to this basis, and points to the plain one."""
        self.shift = target_centre(problem) if self.linear else 0.0
        """Taken off the targets, so that a large offset costs no digits."""
        self.y = y = problem.y - self.shift
        self.coordinates = np.zeros(basis.width)
        self.earlier: list[Floats] = []
        """The points that `coordinates` has replaced."""
        self.predictions = np.zeros(len(y))
        """Before the activation."""
        self.loss = self._loss(self.predictions)
        self.rows: Ints = np.zeros(0, dtype=np.intp)
        self.multipliers: Floats = np.zeros(0)
        self.resolution = TARGET_ROUNDING * float(self._weigh(np.abs(y)).max())
        self.next_level = 0.0
        """The lowest level that is worth a test."""
        self.floor = 0.0
        """The loss that targets outside the activation's range force."""
        self.margin = max(tolerance / 2, self.resolution)
        self._warm: Ints | None = None
        self._tested: float | None = None
        self._started = False

    def edges(self, level: float) -> tuple[Floats, Floats]:
        error = level if self.weights is None else level / self.weights
        return self.activation.preimage(self.y - error, self.y + error)

    def newton_step(self) -> None:
        """Test the lower bound itself: Newton's method on the level, exact once the rows are."""
        if not self._started:
            self._start()
        if not self.finished and self.next_level != self._tested:
            self._tested = self.next_level
            self.test(self.next_level)

    @property
    def finished(self) -> bool:
        """Whether no further test can improve the point."""
        return self.loss <= self.next_level * (1 + SAME_LEVEL) + self.resolution

    def _start(self) -> None:
        """Try least squares on the targets' preimages, and the best constant."""
        self._started = True
        y, (bottom, top) = self.y, self.activation.range
        least, most = float(y.min()), float(y.max())
        outside, inset = max(bottom - least, most - top), 0.0
        if outside >= 0:
            forced = self._weigh(np.maximum(bottom - y, y - top))
            row = forced.argmax()
            self.next_level = self.floor = outside = float(forced[row])
            if outside > 0:
                self._accept(outside, np.array([row]), np.sign(bottom - y[[row]]))
            low, high = self.edges(outside)
            if low.max() == np.inf or high.min() == -np.inf:  # The infimum is not attained.
                inset = self.margin / self.heaviest
                self.next_level += self.margin
            if inset and not self.basis.interpolates:
                # Preimages of targets on an asymptote would swamp the others.
                inset = max(inset, ASYMPTOTE_INSET * min(most - least, top - bottom))
        values = np.concatenate([y, [least / 2 + most / 2]])
        if outside >= 0:
            values = values.clip(bottom + inset, top - inset)
        values = self.activation.inverse(values)
        wanted, middle = values[:-1], values[-1]
        if np.isfinite(wanted).all():
            self._offer(self._plain(self.weighted.project(self._weigh(wanted))))
        if self.basis.interpolates:
            self.next_level = max(self.next_level, min(self.loss, self.next_level + self.margin))
        elif not self.linear and np.isfinite(middle):
            self._offer(middle * self.basis.columns.mean(axis=0))

    def test(self, level: float) -> None:
        n_rows = len(self.y)
        bounds = self._room(level)
        finite = np.isfinite(bounds)
        n_finite = np.count_nonzero(finite)
        if not n_finite or bounds.min() == -np.inf:
            return
        scales = np.ones(2 * n_rows)
        if not self.linear:
            # Divided by how fast its edge moves, a violation is about a change of level.
            least_step = max(LEAST_DIFFERENCE_STEP * self.loss, 16 * self.resolution)
            step = max((self.loss - level) / 3, least_step)
            speeds = self._room(level + step)[finite] - bounds[finite]
            slowest = float(speeds.min(where=speeds > 0, initial=np.inf))
            if slowest < np.inf:
                scales[finite] = slowest / np.clip(speeds, slowest, SPEED_RATIO * slowest)
            bounds *= scales
        unit = max(-float(bounds.min()), float(np.abs(bounds[finite]).sum()) / n_finite) or 1.0
        scales[n_rows:] *= -1
        band = Band(self.weighted.columns, scales, bounds / unit)
        solution = least_violation(band, self.budget, self._warm)
        self._warm = solution.constraints if len(solution.constraints) else None
        self._offer(self.coordinates + unit * self._plain(solution.point[:-1]))
        used = solution.multipliers > _ZERO_MULTIPLIER
        constraints = solution.constraints[used]
        self.prove(constraints % n_rows, solution.multipliers[used] * scales[constraints])

    def prove(self, rows: Ints, multipliers: Floats) -> None:
        """Raise the lower bound as far as these multipliers prove, if they pass the check.

        With `Σ u_i (x_i, 1) = 0`, every model has `Σ u_i z_i = 0`. So a level is infeasible when
        the largest value of `Σ u_i z_i` over its band is negative. Here each `u_i` is a
        multiplier times its row's weight.
        """
        total = np.abs(multipliers).sum()
        if not total > 0:
            return
        multipliers = multipliers / total
        imbalance = norm(multipliers @ self.weighted.columns[rows])
        if not imbalance <= _LARGEST_IMBALANCE:
            return
        y, weights = self.y[rows], 1.0 if self.weights is None else self.weights[rows]
        # By Cauchy-Schwarz, the imbalance shifts Σ u_i z_i by at most this near the optimum.
        error = 2 * (imbalance + EPS) * self.size
        if self.linear:  # The largest Σ u_i z_i is Σ u_i y_i + L.
            level = -float(multipliers @ (weights * y))
            proven = level - error - 2 * imbalance * self.loss
        else:
            bracket = Bracket(self.bracket.lower, self.loss + self.resolution)
            proof = Proof(self.activation, y, weights, weights * multipliers, error)
            proven, level = proof.last_infeasible(bracket, self.resolution)
        if proven > self.bracket.lower and (level > self.next_level or not len(self.rows)):
            self._accept(proven, rows, multipliers)
            self.next_level = max(self.next_level, level)

    @property
    def row_multipliers(self) -> Floats:
        """`u` on `rows`, for the rows as given."""
        return self.multipliers * (1.0 if self.weights is None else self.weights[self.rows])

    @property
    def size(self) -> float:
        """The root mean square of the weighted predictions."""
        if self.weights is None:
            return norm(self.coordinates)
        return norm(self._weigh(self.predictions)) / float(np.sqrt(len(self.y)))

    def _plain(self, coordinates: Floats) -> Floats:
        return coordinates if self.weights is None else self.weighted.factors[-1] @ coordinates

    def _room(self, level: float) -> Floats:
        """How far each prediction may rise, and then how far each may fall, with weights."""
        low, high = self.edges(level)
        return np.concatenate(
            [self._weigh(high - self.predictions), self._weigh(self.predictions - low)]
        )

    def _accept(self, proven: float, rows: Ints, multipliers: Floats) -> None:
        self.bracket.lower = min(proven, self.bracket.upper)
        self.rows, self.multipliers = rows, multipliers

    def _loss(self, predictions: Floats) -> float:
        return float(self._weigh(np.abs(self.activation.value(predictions) - self.y)).max())

    def _offer(self, coordinates: Floats) -> None:
        predictions = self.basis.columns @ coordinates
        loss = self._loss(predictions)
        if loss < self.loss:
            self.earlier.append(self.coordinates)
            self.coordinates, self.predictions, self.loss = coordinates, predictions, loss
        self.bracket.upper = max(min(self.bracket.upper, self.loss), self.bracket.lower)
