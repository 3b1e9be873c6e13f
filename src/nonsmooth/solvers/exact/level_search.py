"""The max-norm fit through a monotone activation: a search for the least level of the loss.

The loss is at most `L` exactly when every `z_i = w·x_i + b` lies in the *band*
`σ⁻¹([y_i − L/e_i, y_i + L/e_i])`, for the rows' weights `e`. So it is quasiconvex, and bisection on
`L` finds its minimum, as in "Deep Learning with Nonsmooth Objectives" (Peiris, Roshchina and
Sukhorukova). That takes a linear programme for each bit.

The band's two ends at a row are its *edges*, and a prediction's distance from one is its *room*.

Here a test does more than say yes or no. It minimises how far the edges must move, each at the
*rate* at which it moves with `L`. Its point lowers the upper bound to that point's loss, and its
multipliers raise the lower bound to the last level that they refute. Testing that lower bound next
is Newton's method, with bisection as its safeguard. The identity takes one programme, and other
activations usually two to five.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.backends import Backend, Optimum
from nonsmooth.solvers.exact.certificate import last_refuted_level
from nonsmooth.solvers.exact.programme import Programme, Terms
from nonsmooth.solvers.linalg.dense import EPS, median_element, norm

_LEAST_PROGRESS = 0.75
"""The share of the bracket that a step may leave. More shows rounding, or a failed solve."""
_FINAL_NEWTON_STEPS = 4
"""Steps past the tolerance, which land on the vertex, where the KKT conditions hold."""
_DESCENTS, _WIDE_BRACKET = 6, 0.01
"""The tests that `_descend` makes, while the bracket is more than that share of its upper end."""
_ASYMPTOTE_INSET = 0.01
"""How far the start keeps targets from an asymptote of the activation, as a share of their
range."""
_RATE_RATIO = 1e4
"""The most by which the activation may make the rates of two edges differ."""


@dataclass
class Bracket:
    """The optimal loss lies between `lower` and `upper`."""

    lower: float
    upper: float

    @classmethod
    def first(cls, problem: Problem) -> "Bracket":
        """The bracket from zero to the loss of zero weights."""
        return cls(0.0, problem.loss(problem.activation.value(np.zeros(1)) - problem.y))

    @property
    def width(self) -> float:
        return self.upper - self.lower


def bisect(
    bracket: Bracket,
    test_level: Callable[[float], None],
    tolerance: float,
    budget: Budget,
    shortcut: Callable[[], None] | None = None,
) -> Floats:
    """Halve `bracket` until it is narrower than `tolerance`, and return its bounds at each step.

    `test_level` moves a bound at least as far as the level that it is given. Each step first
    tries `shortcut`, and tests the midpoint unless that has halved the bracket already.
    """
    trace = [(bracket.lower, bracket.upper)]
    while bracket.width > tolerance and not budget.exceeded:
        width = bracket.width
        if shortcut is not None:
            shortcut()
        if bracket.width > max(width / 2, tolerance) and not budget.exceeded:
            test_level(bracket.lower + bracket.width / 2)
        if bracket.width < width:
            trace.append((bracket.lower, bracket.upper))
        if bracket.width > _LEAST_PROGRESS * width:
            break
    return np.array(trace)


def minimise_level(backend: Backend, tolerance: float, budget: Budget) -> Optimum:
    """Minimise the max-norm loss over a back end. The activation must be rising."""
    search, trace = _Search(backend, tolerance, budget), np.zeros((0, 2))
    if search.has_limits:
        search.newton_step()  # Only a programme finds weights that meet them.
    if search.meets_limits:
        trace = bisect(search.bracket, search.test, tolerance, budget, search.newton_step)
        if not search.is_linear:
            _descend(search.bracket, search.test, tolerance, budget)
        if not search.is_linear or search.vertex is not None or not search.has_started:
            for _ in range(_FINAL_NEWTON_STEPS):
                search.newton_step()
    if budget.exceeded and search.is_linear and not search.has_limits:
        # The residuals of least squares are multipliers too, if poor ones.
        residuals = backend.matrix.times(backend.start(search.y)) - search.y
        search.refute(backend.problem.loss.weighted(residuals), np.zeros(len(residuals), bool))
    return search.optimum(trace)


def _descend(
    bracket: Bracket, test_level: Callable[[float], None], tolerance: float, budget: Budget
) -> None:
    """Where bisection has failed with a wide bracket, lower its upper end in shorter steps.

    Once a band leaves the activation's range, lower levels need ever larger weights. So a level
    near the upper end can still be solved when the midpoint cannot.
    """
    share = 1 / 4
    for _ in range(_DESCENTS):
        if budget.exceeded or bracket.width <= max(tolerance, _WIDE_BRACKET * bracket.upper):
            return
        level = bracket.upper - share * bracket.width
        test_level(level)
        if bracket.lower < level < bracket.upper:
            share /= 2


class _Search:
    """The best point and the best multipliers so far, and the test that improves both.

    `point` has the least `loss` found, which is the bracket's upper end. `multipliers` *refute* a
    level if they show that no weights reach it, and the highest such level is the lower end.
    `next_level` is just above that: Newton's next guess. The `floor` is the loss that targets
    outside the activation's range force. Levels closer than `resolution` differ only by rounding,
    and `margin` is how near the search comes to an infimum that no weights attain. `vertex` is
    where the last pivots ended, and where the next start.
    """

    def __init__(self, backend: Backend, tolerance: float, budget: Budget) -> None:
        problem, n_rows = backend.problem, backend.matrix.n_rows
        self.backend, self.budget, self.bracket = backend, budget, Bracket.first(problem)
        self.activation, self.is_linear = problem.activation, problem.activation.is_identity
        self.weights, self._weigh = problem.loss.weights, problem.loss.weighted
        self.heaviest = 1.0 if self.weights is None else float(self.weights.max())
        self.y = y = problem.y - backend.shift
        self.has_limits = len(backend.low) > 0
        self.meets_limits = not self.has_limits
        self.point, self.earlier = np.zeros(backend.matrix.width), list[Floats]()
        self.predictions = np.zeros(n_rows)
        """The values of all rows at `point`, before the activation."""
        self.loss = self._loss(self.predictions)
        self.multipliers, self.pinned = np.zeros(n_rows), np.zeros(n_rows, dtype=bool)
        self.support: Ints = np.zeros(0, dtype=np.intp)
        """The rows of the data that have multipliers."""
        self.resolution = tol.TARGET_ROUNDING * float(self._weigh(np.abs(y)).max())
        self.margin = max(tolerance / 2, self.resolution)
        self.next_level = self.floor = 0.0
        """The lowest level that is worth a test, and `Optimum.floor`."""
        self.vertex: Ints | None = None
        self.has_started, self._from_vertex, self._tested = False, False, np.nan
        self._weight_of_level = 1.0
        """The weight of the rows that decide the loss. With the identity, the level is this times
        `t`.
        """

    def edges(self, level: float) -> tuple[Floats, Floats]:
        error = level if self.weights is None else level / self.weights
        return self.activation.preimage(self.y - error, self.y + error)

    def newton_step(self) -> None:
        """Test the lower bound itself, unless no further test can improve the point."""
        if not self.has_started:
            self._start()
        arrived = self.loss <= self.next_level * (1 + tol.SAME_LEVEL) + self.resolution
        if not (arrived and self.meets_limits) and self.next_level != self._tested:
            self._tested = self.next_level
            self.test(self.next_level)

    def _start(self) -> None:
        """Find the floor. Try least squares on the targets' preimages, and the best constant."""
        self.has_started = True
        backend, y, (bottom, top) = self.backend, self.y, self.activation.range
        least, most = float(y.min()), float(y.max())
        values = np.concatenate([y, [least / 2 + most / 2]])
        if least <= bottom or top <= most:
            forced, inset = self._weigh(np.maximum(bottom - y, y - top)), 0.0
            row = forced.argmax()
            self.next_level = self.floor = float(forced[row])
            if self.floor > 0:
                self.bracket.lower, self.support = (
                    min(self.floor, self.bracket.upper),
                    np.array([row]),
                )
                self.multipliers[row] = self._weigh(np.sign(bottom - y))[row]
            low, high = self.edges(self.floor)
            if low.max() == np.inf or high.min() == -np.inf:  # The infimum is not attained.
                inset = self.margin / self.heaviest
                self.next_level += self.margin
            if inset and not backend.interpolates:
                # Preimages of targets on an asymptote would swamp the others.
                inset = max(inset, _ASYMPTOTE_INSET * min(most - least, top - bottom))
            values = values.clip(bottom + inset, top - inset)
        values = self.activation.inverse(values)
        wanted, middle = values[:-1], values[-1]
        if np.isfinite(wanted).all():
            self._offer(backend.start(wanted))
        if backend.interpolates:
            self.next_level = max(self.next_level, min(self.loss, self.next_level + self.margin))
        elif not self.is_linear and (constant := backend.constant()) is not None:
            self._offer(middle * constant)

    def test(self, level: float) -> None:
        """Minimise `t` subject to `low_i − q_i t ≤ z_i ≤ high_i + p_i t`, for rates `p` and `q`."""
        backend, room, rates = self.backend, self._room(level), self._rates()
        finite = np.isfinite(room)
        n_finite = np.count_nonzero(finite)
        if room.min() == -np.inf or not (n_finite or self.has_limits):
            return
        t_per_level = 1 / self._weight_of_level
        if not self.is_linear:
            least_step = max(tol.DIFFERENCE_STEP * self.loss, 16 * self.resolution)
            step = max((self.loss - level) / 3, least_step)
            moves = np.where(finite, (self._room(level + step) - room) / rates, 0.0)
            slowest = float(moves.min(where=moves > 0, initial=np.inf))
            if slowest < np.inf:
                rates, t_per_level = rates * (moves / slowest).clip(1, _RATE_RATIO), slowest / step
        scaled = room / np.maximum(rates, 1.0)
        scaled = scaled if n_finite == len(room) else scaled[finite]
        unit = max(-scaled.min(initial=0.0), np.abs(scaled).sum() / max(n_finite, 1))
        unit = float(max(unit, self._missed(self.predictions))) or 1.0
        terms, size = Terms.band(room, rates, unit), float(np.abs(self.point).max(initial=0.0))
        if self.has_limits:
            now = self.predictions[len(self.y) :]
            terms = terms.joined(Terms.limits(len(self.y), backend.low - now, backend.high - now))
        programme = Programme(
            backend.weighted,
            terms,
            has_level=True,
            has_limits=self.has_limits,
            constant=level * t_per_level,
            unit=unit,
            size=size,
            rounding=self._rounding,
        )
        if (face := backend.minimise(programme, self.budget, self.vertex)) is not None:
            self.vertex = face.vertex
            self._offer(self.point + backend.unweighted(face.point[:-1]))
            self.refute(face.multipliers, face.pinned)

    def refute(self, by_row: Floats, pinned: Bools) -> None:
        """Raise the lower bound as far as these multipliers show, if they balance.

        Then `Σ u_i z_i + Σ μ_j (limit j's row)` is the same for every point as for ours, and at a
        feasible one the second sum is at most `Σ μ_j (limit j)`. So all have
        `Σ u_i z_i + offset ≥ 0`, and a level is infeasible if its whole band falls short of that.
        """
        backend, n_data, rows = self.backend, len(self.y), by_row.nonzero()[0]
        support = rows[rows < n_data] if self.has_limits else rows
        weights = 1.0 if self.weights is None else self.weights[support]
        u = by_row[support] * (1.0 if backend.row_scales is None else weights)
        if not (total := float(np.abs(u / weights).sum())) > 0:
            return
        if backend.weighted.is_dense and 4 * len(rows) < len(by_row):
            imbalance = norm(by_row[rows] @ backend.weighted.dense_rows(rows))
        else:
            imbalance = norm(backend.weighted.transpose_times(by_row))
        if not imbalance <= tol.LARGEST_IMBALANCE * np.abs(by_row[rows]).sum():
            return
        imbalance /= total * self._weight_of_level
        u, y, z, slack = u / total, self.y[support], self.predictions[support], 0.0
        if self.has_limits:
            at = rows[len(support) :]
            limits = np.where(by_row[at] > 0, backend.high[at - n_data], backend.low[at - n_data])
            slack = float(by_row[at] @ (limits - self.predictions[at])) / total
        # By Cauchy-Schwarz, the imbalance shifts Σ u_i z_i by at most `error` near the optimum.
        size = norm(self._weigh(self.predictions[:n_data])) / n_data**0.5
        error = 2 * (imbalance * (self.loss if self.is_linear else size) + EPS * size)
        if self.is_linear:  # The band's largest Σ u_i z_i is Σ u_i y_i + L.
            level = float(u @ (z - y)) - slack
            refuted = level - error
        else:
            ends = self.bracket.lower, self.loss + self.resolution
            offset = slack + error - float(u @ z)
            refuted, level = last_refuted_level(
                self.activation, y, weights, u, offset, ends, self.resolution
            )
        if refuted > self.bracket.lower and (level > self.next_level or not len(self.support)):
            self.bracket.lower = min(refuted, self.bracket.upper)
            self.next_level = max(self.next_level, level)
            self.multipliers = by_row / total
            self.multipliers[support] = u
            self.support, self.pinned, self._from_vertex = support, pinned, self.vertex is not None

    def optimum(self, trace: Floats, slack: float = 0.0) -> Optimum:
        """The result, with its set of optima. A `slack` in the level widens that set."""
        backend, n_data, support = self.backend, len(self.y), self.support
        on_floor = self.loss <= self.floor + self.margin and self.next_level > self.floor
        level = max(self.loss, self.next_level) if on_floor else self.loss
        low, high = self.edges(level + self.resolution + slack)
        size = float(np.abs(self.predictions[:n_data]).max())
        # Complementary slackness: where the multipliers leave no gap, their rows are on their
        # edges at every optimum.
        u = self.multipliers[support]
        gap = u @ (np.where(u > 0, high[support], low[support]) - self.predictions[support])
        is_exact = not slack and gap <= tol.ZERO_GAP * self.heaviest * size
        pinned = self.pinned & is_exact
        if not self._from_vertex:
            # A path also pins rows whose multipliers merely fade slowly, as with splines.
            pinned &= np.abs(self.multipliers) > tol.PINNING_MULTIPLIER * self._weight_of_level
        is_unique = self._from_vertex and np.count_nonzero(pinned) == len(self.point) + 1
        if level <= 2 * self.margin:
            pinned[:n_data] |= high - low <= tol.ZERO_WIDTH * size
        if self.has_limits:
            low, high = np.append(low, backend.low), np.append(high, backend.high)
            pinned[n_data:] |= backend.low == backend.high
        return Optimum(
            self.point,
            self.multipliers,
            low,
            high,
            pinned,
            bool(is_unique),
            self.bracket.lower,
            self.floor,
            trace,
            tuple(self.earlier),
            None if slack else partial(self.optimum, trace, self.margin / 2),
        )

    def _room(self, level: float) -> Floats:
        """How far each prediction may rise, and then how far each may fall, in `row_scales`."""
        (low, high), z = self.edges(level), self.predictions[: len(self.y)]
        if (scales := self.backend.row_scales) is None:
            return np.concatenate([high - z, z - low])
        return np.concatenate([scales * (high - z), scales * (z - low)])

    def _rates(self) -> Floats:
        """The rates of the edges under the identity, for a `t` in units of the rows that decide the
        loss.
        """
        if self.weights is None or self.backend.row_scales is not None:
            return np.ones(2 * len(self.y))
        errors = np.abs(self.activation.value(self.predictions[: len(self.y)]) - self.y)
        self._weight_of_level = max(median_element(self.weights), self.loss / (errors.max() or 1.0))
        return np.tile(self._weight_of_level / self.weights, 2)

    @cached_property
    def _rounding(self) -> float:
        """The rounding of a typical row of the programmes."""
        sizes = np.abs(self.y if self.is_linear else self.predictions[: len(self.y)])
        sizes = sizes if self.backend.row_scales is None else self._weigh(sizes)
        return tol.TARGET_ROUNDING * (median_element(sizes) or float(sizes.max()) or 1.0)

    def _loss(self, predictions: Floats) -> float:
        outputs = self.activation.value(predictions[: len(self.y)])
        return float(self._weigh(np.abs(outputs - self.y)).max())

    def _missed(self, predictions: Floats) -> float:
        """The most by which these predictions miss a limit."""
        if not self.has_limits:
            return 0.0
        values = predictions[len(self.y) :]
        return float(np.abs(values - values.clip(self.backend.low, self.backend.high)).max())

    def _offer(self, point: Floats) -> None:
        """Keep `point` if it is better. Until one meets the limits, each replaces the last."""
        predictions = self.backend.matrix.times(point)
        loss, meets_limits = self._loss(predictions), True
        if self.has_limits:
            size = max(np.abs(predictions).max(), np.abs(self.y).max())
            meets_limits = self._missed(predictions) <= tol.CONSTRAINT_MET * size
        if not self.meets_limits:
            self.bracket.upper = max(loss, self.bracket.upper)
        elif not (meets_limits and loss < self.loss):
            return
        if self.meets_limits:
            self.earlier.append(self.point)
        self.point, self.predictions, self.loss = point, predictions, loss
        self.meets_limits = meets_limits
        if meets_limits:
            self.bracket.upper = max(loss, self.bracket.lower)
