"""Each loss as a `Programme`, and what its solution says about all optima."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.general.design import Design
from nonsmooth.solvers.general.face import Face, minimise
from nonsmooth.solvers.general.programme import Programme, Terms
from nonsmooth.solvers.general.proof import Multipliers, dual_value
from nonsmooth.solvers.linear.bound import negligible_error
from nonsmooth.solvers.linear.dense import median_element
from nonsmooth.solvers.linear.min_norm import OptimalSet
from nonsmooth.solvers.uniform.bisection import (
    ASYMPTOTE_INSET,
    LEAST_DIFFERENCE_STEP,
    LEAST_PROGRESS,
    SAME_LEVEL,
    SPEED_RATIO,
    TARGET_ROUNDING,
    Bracket,
    Proof,
)

_START_WEIGHT = 1e3
"""In the least-squares start, no row weighs more than this many times the median."""
_LIMIT_PULL = 1e-2
_FAR = 100.0
_MAX_LEVELS = 60


@dataclass(frozen=True, eq=False)
class Optima:
    point: Floats
    optimal_set: OptimalSet
    multipliers: Multipliers
    lower_bound: Callable[[Floats, float], float]
    """The checked bound, from the parameters of an optimum and their loss."""
    clipped: Problem
    """A problem with the same optima, whose loss no outlier swamps."""
    arrived: bool


def _least_squares(design: Design, y: Floats, weights: Floats) -> Floats:
    """A start. Each limit is drawn a little towards its nearest point to zero."""
    shares = np.minimum(weights / median_element(weights), _START_WEIGHT) ** 2
    shares = np.append(shares, np.full(len(design.low), _LIMIT_PULL))
    wanted = np.append(y, np.clip(0.0, design.low, design.high))
    return design.matrix.solver(shares)(design.matrix.combine(shares * wanted))


def _rounding(y: Floats) -> float:
    return TARGET_ROUNDING * (median_element(np.abs(y)) or float(np.abs(y).max()) or 1.0)


def manhattan_optima(design: Design, reach: float, tolerance: float, budget: Budget) -> Optima:
    problem, matrix, n_data = design.problem, design.matrix, design.n_data
    loss, y = problem.loss, problem.y - design.shift
    assert isinstance(loss, ManhattanLoss)
    low, high = loss.slopes(n_data)
    # The penalty is one more term for each weight, with the target 0.
    penalties = problem.l1_penalty * design.norms[: len(design.held) if problem.alpha else 0]
    targets = np.append(y, 0 * penalties)
    rows = np.arange(len(targets))
    terms = Terms.sloped(rows, targets, np.append(low, -penalties), np.append(high, penalties))
    programme = Programme(matrix, terms + Terms.edges(n_data, design.low, design.high))
    start = _least_squares(design, y, high - low)
    if loss(-y) < loss(matrix.times(start)[:n_data] - y):  # Outliers have dragged it away.
        start = 0 * start
    face = minimise(programme, start, _rounding(y), budget, reach)

    # At every optimum, a residual that is not pinned keeps its sign.
    predictions = matrix.times(face.point[:-1])
    above = predictions[rows] > targets
    bottom, top = np.append(0 * y - np.inf, design.low), np.append(0 * y + np.inf, design.high)
    bottom[rows] = np.maximum(bottom[rows], np.where(above, targets, -np.inf))
    top[rows] = np.minimum(top[rows], np.where(above, np.inf, targets))
    multipliers = Multipliers.of(design, face.multipliers)

    def lower_bound(parameters: Floats, value: float) -> float:
        checked = dual_value(
            design,
            parameters,
            multipliers,
            problem.y,
            row_scales=np.minimum(-low, high),
            reach=2 * value,
            negligible=negligible_error(value, tolerance),
        )
        return checked.value - checked.error

    # Moving a target nearer, on the same side, changes no optimum.
    fitted = predictions[:n_data] + design.shift
    far = _FAR * max(median_element(np.abs(fitted - problem.y)), float(np.ptp(fitted))) or np.inf
    clipped = replace(problem, y=problem.y.clip(fitted - far, fitted + far))
    optimal = OptimalSet(bottom, top, face.pinned)
    return Optima(face.point[:-1], optimal, multipliers, lower_bound, clipped, face.arrived)


def uniform_optima(design: Design, reach: float, tolerance: float, budget: Budget) -> Optima:
    search = _Levels(design, reach, tolerance, budget)
    search.run()
    return Optima(
        search.point,
        search.optimal_set(),
        search.multipliers,
        search.lower_bound,
        design.problem,
        search.arrived,
    )


class _Levels:
    """Newton's method on the level, safeguarded by bisection. The identity takes one programme."""

    def __init__(self, design: Design, reach: float, tolerance: float, budget: Budget) -> None:
        problem = design.problem
        self.design, self.tolerance, self.budget = design, tolerance, budget
        self.reach, self.arrived = reach, False
        self.activation, self.y = problem.activation, problem.y - design.shift
        self.weights = problem.loss.weighted(np.ones(design.n_data))
        self.resolution = TARGET_ROUNDING * float((self.weights * np.abs(self.y)).max())
        bottom, top = self.activation.range
        forced = self.weights * np.maximum(bottom - self.y, self.y - top)
        self.floor = max(float(forced.max()), 0.0)
        """The loss that targets outside the activation's range force."""
        self.level, self.loss = self.floor, np.inf
        """The lowest level that no multipliers rule out, and the best loss."""
        low, high = self._edges(self.floor)
        if low.max() == np.inf or high.min() == -np.inf:  # The infimum is not attained.
            self.level += max(tolerance / 2, self.resolution)
        by_row = np.zeros(design.matrix.n_rows)
        self.pinned = by_row > 0
        if self.floor:
            row = forced.argmax()
            by_row[row] = np.sign(bottom - self.y[row]) * self.weights[row]
        self.multipliers, self._proven = Multipliers.of(design, by_row), False
        inset = ASYMPTOTE_INSET * min(float(np.ptp(self.y)) or 1.0, top - bottom)
        wanted = self.activation.inverse(self.y.clip(bottom + inset, top - inset))
        self.point = _least_squares(design, wanted, self.weights)
        self._rounding = _rounding(wanted)

    def _edges(self, level: float) -> tuple[Floats, Floats]:
        errors = level / self.weights
        return self.activation.preimage(self.y - errors, self.y + errors)

    def _loss(self, point: Floats) -> float:
        predictions = self.design.matrix.times(point)[: len(self.y)]
        return self.design.problem.loss(self.activation.value(predictions) - self.y)

    def run(self) -> None:
        for _ in range(_MAX_LEVELS):
            width = self.loss - self.level
            self._test(self.level)
            if self.activation.is_identity or self.budget.exceeded or not self.loss < np.inf:
                return
            if self.loss <= self.level * (1 + SAME_LEVEL) + self.resolution:
                return
            if self.loss - self.level > width / 2:
                self._test((self.level + self.loss) / 2)
            if self.loss - self.level > LEAST_PROGRESS * width:
                return

    def _test(self, level: float) -> None:
        """Minimise how far the band's edges must move, each at its own speed."""
        design, (low, high) = self.design, self._edges(level)
        speeds, terms = (
            np.tile(1 / self.weights, 2),
            Terms.edges(design.n_data, design.low, design.high),
        )
        if not self.activation.is_identity:
            loss = self.loss if self.loss < np.inf else max(self._loss(self.point), self.tolerance)
            step = max((loss - level) / 3, LEAST_DIFFERENCE_STEP * loss, 16 * self.resolution)
            wider_low, wider_high = self._edges(level + step)
            slopes = np.append(wider_high - high, low - wider_low) / step / speeds
            slowest = float(slopes.min(where=slopes > 0, initial=np.inf))
            slowest = slowest if slowest < np.inf else 1.0
            speeds *= np.nan_to_num(slopes, nan=slowest).clip(slowest, SPEED_RATIO * slowest)
            # A band that is open on one side has no least t, so a term of no row holds it.
            one = np.ones(1)
            terms = (
                Terms(np.zeros(1, np.intp), 0 * one, step * one, one, 0 * one, np.inf * one) + terms
            )
        programme = Programme(design.matrix, Terms.edges(0, low, high, speeds) + terms)
        face = minimise(programme, self.point, self._rounding, self.budget, self.reach)
        self.arrived |= face.arrived
        loss = self._loss(face.point[:-1])
        if not self.loss < np.inf or (loss < self.loss and not self.budget.exceeded):
            self.point, self.loss = face.point[:-1], loss
        self._prove(face, level)

    def _prove(self, face: Face, tested: float) -> None:
        total = float(np.abs(face.multipliers[: len(self.y)]) @ (1 / self.weights))
        if self.activation.is_identity:
            # Both edges of a row may have multipliers, which cancel. That only weakens the bound.
            self.multipliers, self._proven = (
                Multipliers.of(self.design, face.multipliers / max(total, 1.0)),
                True,
            )
            self.pinned = face.pinned
            return
        if not total > 0:
            return
        multipliers = Multipliers.of(self.design, face.multipliers / total)
        offset = float(multipliers.limits @ multipliers.edges(self.design))
        proven, level = self._last_infeasible(multipliers, offset)
        if proven > -np.inf and level >= self.level and face.error < np.inf:
            self.level, self.multipliers, self._proven = level, multipliers, True
            self.pinned = face.pinned

    def _last_infeasible(self, multipliers: Multipliers, offset: float) -> tuple[float, float]:
        rows = np.flatnonzero(multipliers.data)
        proof = Proof(
            self.activation, self.y[rows], self.weights[rows], multipliers.data[rows], offset
        )
        return proof.last_infeasible(
            Bracket(self.floor, self.loss + self.resolution), self.resolution
        )

    def optimal_set(self) -> OptimalSet:
        low, high = self._edges(max(self.loss, self.level) + self.resolution)
        pinned = self.pinned
        return OptimalSet(
            np.append(low, self.design.low), np.append(high, self.design.high), pinned
        )

    def lower_bound(self, parameters: Floats, loss: float) -> float:
        if not self._proven:
            return self.floor
        design, linear, reach = self.design, self.activation.is_identity, 2 * loss
        predictions = design.problem.X @ parameters[:-1] + parameters[-1]
        if not linear:
            low, high = self._edges(loss)
            widths = self.weights * np.fmin(high - low, 2 * np.abs(predictions).max())
            reach = float(np.sqrt(np.mean(widths**2)))
        checked = dual_value(
            design,
            parameters,
            self.multipliers,
            design.problem.y if linear else 0 * self.y,
            row_scales=self.weights / np.sqrt(len(self.y)),
            reach=reach,
            negligible=negligible_error(loss, self.tolerance),
        )
        if linear:
            return checked.value - checked.error
        # Better weights have Σ u_i z_i ≥ value − error.
        return max(
            self._last_infeasible(self.multipliers, checked.error - checked.value)[0], self.floor
        )
