"""The back ends: a problem's rows in coordinates that suit them.

| Back end | Coordinates | For |
|---|---|---|
| `BasisBackend` | An orthonormal basis | Dense inputs without limits |
| `DesignBackend` | Sparse columns scaled, dense ones whitened | Sparse inputs, limits, a penalty |
| `PenaltyBackend` | All columns centred and scaled | A penalty on dense inputs that are not tall |

Everything above this module sees only a `Backend`: a matrix, the way back to the weights, and a
norm in which to measure what multipliers leave unbalanced.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.core.losses import ManhattanLoss
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.exchange import minimise_by_exchange
from nonsmooth.solvers.exact.face_projection import minimise_by_path
from nonsmooth.solvers.exact.interior_point import typical_residual
from nonsmooth.solvers.exact.long_step import minimise_with_limits
from nonsmooth.solvers.exact.programme import Face, Programme
from nonsmooth.solvers.exact.screening import minimise_by_screening
from nonsmooth.solvers.linalg.basis import Basis, anchored_basis, weighted_basis
from nonsmooth.solvers.linalg.dense import median_element, norm
from nonsmooth.solvers.linalg.design import Design, LimitRows
from nonsmooth.solvers.linalg.matrix import DenseMatrix, Matrix, Solve, StackedIdentity

NARROW_WIDTH = 80
"""Columns up to which a sparse matrix is quicker with pivots, and with dense tie-breaks."""
_NONE = np.zeros(0)
HEAVY = 1e3
"""The multiple of the median weight from which a row is heavy: usual rounding matters in it."""
_START_WEIGHT = 1e3
"""In the least-squares start of a design, no row weighs more than this many times the median."""
_LIMIT_PULL = 1e-2
"""The weight with which that start draws each limit's row to its admissible value nearest 0."""
_HEAVIEST = 100.0
"""In a design's proof, no row weighs more than this many usual ones, lest it hide the others."""
_INVERSE_ITERATIONS = 3
_LONG_STEP_WORK = 4e6
"""Terms × columns² up to which an L1 programme with limits is quicker by pivots than by a path."""


@dataclass(frozen=True, eq=False)
class Optimum:
    """What a loss's solver found. The arrays have an entry for each row of `Backend.matrix`.

    The optima have `low ≤ A x ≤ high`, and predict the `pinned` rows as `point` does.
    """

    point: Floats
    multipliers: Floats
    low: Floats
    high: Floats
    pinned: Bools
    is_unique: bool
    """Whether a vertex shows that there is no other."""
    claimed: float = np.inf
    """The lower bound that the multipliers seem to give. The certificate has the last word."""
    floor: float = 0.0
    """The loss that targets outside the activation's range force."""
    trace: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    earlier: tuple[Floats, ...] = ()
    """Other points, to fall back on if the weights of `point` round badly."""
    relaxed: "Callable[[], Optimum] | None" = None
    """Makes an `Optimum` of all points that are within a part of the tolerance of the least
    loss.
    """
    constant: float = 0.0
    """Added to the predictions of `point`, so that a constant fit has weights of exactly zero."""
    norm_multipliers: Floats | None = None
    """`ν` of the data's rows, once the tie-break has been confirmed."""


class Multipliers(NamedTuple):
    """The multipliers of the problem's rows as given, not of their coordinates."""

    data: Floats
    limits: Floats = _NONE
    """One for each of the `LimitRows`: positive at an upper limit, and negative at a lower one."""
    penalty: Floats = _NONE
    """A subgradient of the penalty, on the same rows."""


class Backend(ABC):
    """`matrix @ point` predicts the data's rows less `shift`, and then the limits' over `norms`."""

    matrix: Matrix
    weighted: Matrix
    """The matrix of the programmes. Its data's rows are multiplied by `row_scales`, if any."""
    row_scales: Floats | None = None
    magnitude: Floats | None = None
    """The root mean square of each column of X, if that spares the certificate a pass over it."""
    limits: LimitRows | None = None
    norms = low = high = _NONE
    """The limits' rows of `matrix` must lie between `low` and `high`."""
    n_dropped = 0
    interpolates = False
    """Whether any predictions at all can be made."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.n_data = problem, len(problem.y)
        y, weights = problem.y, problem.loss.weights
        self.anchor: int | None = None
        """The heaviest row, if the weights are so uneven that it needs all its digits."""
        if weights is not None and weights.max() > HEAVY * median_element(weights):
            self.anchor = int(weights.argmax())
        self.shift = 0.0
        """Taken off the targets, so that a large offset costs no digits."""
        if not (problem.fit_intercept and problem.activation.is_identity):
            return
        if self.anchor is not None:
            self.shift = float(y[self.anchor])
        elif isinstance(problem.loss, ManhattanLoss):
            self.shift = median_element(y)
        else:
            self.shift = float(y.min() / 2 + y.max() / 2)

    @property
    @abstractmethod
    def rank(self) -> int | None:
        """The rank of the centred inputs, where it is at hand."""

    @abstractmethod
    def start(self, values: Floats) -> Floats:
        """A fair first point for predicting `values`, as a rule by least squares."""

    @abstractmethod
    def minimise(self, programme: Programme, budget: Budget, warm: Ints | None) -> Face | None:
        """Solve a linear programme over `weighted`. `warm` is the vertex of a similar one."""

    @abstractmethod
    def to_weights(self, points: Floats) -> Floats:
        """The linear map `T` from a point, or from several side by side, to `w`."""

    @abstractmethod
    def to_parameters(self, point: Floats, constant: float) -> Floats:
        """`(w, b)`, as accurately as can be, for the predictions of `point` plus `constant`."""

    @abstractmethod
    def pull_back(self, weights: Floats) -> Floats:
        """`Tᵀw`, the gradient of `½‖w‖²` in the coordinates."""

    @abstractmethod
    def dual_norm(self, scale: float, multipliers: Multipliers) -> Callable[[Floats], float]:
        """For a gradient `g` in `(w, b)`, a `κ` with `|g·Δθ| ≤ κ ‖ω ∘ Δz‖` for all `Δθ`.

        `Δz` is the change of all rows. `ω` is `scale` times the weight of a data's row, the size
        of a limit's multiplier, and the strength of a penalty.
        """

    def constant(self) -> Floats | None:
        """The point that predicts 1 everywhere, if it is at hand."""
        return None

    def unweighted(self, move: Floats) -> Floats:
        """A point of `weighted` as one of `matrix`."""
        return move

    def as_given(self, by_row: Floats) -> Multipliers:
        """Undo the scaling in the multipliers of the rows of `matrix`."""
        return Multipliers(by_row)


class BasisBackend(Backend):
    """Fits in an orthonormal basis of the predictions, where pivots find an exact vertex."""

    def __init__(self, problem: Problem, basis: Basis) -> None:
        super().__init__(problem)
        if self.anchor is None:
            self.magnitude = basis.magnitude
        else:
            basis = anchored_basis(basis, problem.X, self.anchor)
        self.row_scales = problem.loss.weights
        self._basis, self._weighted = basis, weighted_basis(basis, self.row_scales)
        self.matrix, self.weighted = DenseMatrix(basis.columns), DenseMatrix(self._weighted.columns)
        self.n_dropped, self.interpolates = basis.n_dropped, basis.interpolates

    @property
    def rank(self) -> int:
        return self._basis.rank

    def start(self, values: Floats) -> Floats:
        return self.unweighted(self._weighted.project(self.problem.loss.weighted(values)))

    def minimise(self, programme: Programme, budget: Budget, warm: Ints | None) -> Face | None:
        if not programme.has_level:
            return minimise_by_screening(programme, budget)
        return minimise_by_exchange(programme, budget, warm) or minimise_by_path(programme, budget)

    def to_weights(self, points: Floats) -> Floats:
        return self._basis.weights(points)

    def to_parameters(self, point: Floats, constant: float) -> Floats:
        weights, bias = self._basis.model(self.problem.X, point, self.shift + constant)
        return np.concatenate([weights, [bias]])

    def pull_back(self, weights: Floats) -> Floats:
        return self._basis.pull_back(weights)

    def dual_norm(self, scale: float, multipliers: Multipliers) -> Callable[[Floats], float]:
        """The Euclidean norm, since the weighted columns are orthogonal: `‖ω ∘ Δz‖ = scale √N
        ‖Δc‖`.
        """
        return lambda gradient: norm(self.in_coordinates(gradient)) / (scale * self.n_data**0.5)

    def as_given(self, by_row: Floats) -> Multipliers:
        """Under the max-norm, with the heaviest row's multiplier solved for again, unweighted.

        In the weighted rows it is so small that it has few digits, or none.
        """
        loss, row = self.problem.loss, self.anchor
        if row is None or loss.weights is None or loss.name != "uniform":
            return Multipliers(by_row)
        values, u = self._basis.columns[row], by_row.copy()
        change = values @ self.matrix.transpose_times(u) / (values @ values)
        if tol.ZERO_MULTIPLIER * np.abs(u).max() < abs(change) < tol.NO_MOVE * loss.weights[row]:
            u[row] -= change
        return Multipliers(u / max(float(np.abs(u) @ (1 / loss.weights)), 1.0))

    def in_coordinates(self, gradient: Floats) -> Floats:
        """A gradient in `(w, b)` as one in the coordinates of `weighted`."""
        basis, total = self._weighted, gradient[-1]
        centred = (gradient[:-1] - total * basis.mean).astype(np.float64, copy=False)
        return basis.pull_back(centred) + float(total) * basis.level

    def constant(self) -> Floats:
        if self._basis.is_anchored:
            return self._basis.level
        return self.matrix.transpose_times(np.full(self.n_data, 1 / self.n_data))

    def unweighted(self, move: Floats) -> Floats:
        return move if self.row_scales is None else self._weighted.factors[-1] @ move


class _LimitedBackend(Backend):
    """What the back ends with rows for limits and penalties share."""

    limits: LimitRows

    def _set_rows(self, matrix: Matrix, limits: LimitRows, norms: Floats) -> None:
        self.matrix = self.weighted = matrix
        self.limits, self.norms = limits, norms
        moved = limits.on_intercept * self.shift
        self.low, self.high = (limits.low - moved) / norms, (limits.high - moved) / norms

    @property
    def rank(self) -> int | None:
        rank = self.matrix.rank(self.n_data)
        return None if rank is None else rank - self.problem.fit_intercept

    @abstractmethod
    def _parameters(self, points: Floats) -> Floats:
        """The linear map to `(w, b)`."""

    def to_weights(self, points: Floats) -> Floats:
        return self._parameters(points)[:-1]

    def to_parameters(self, point: Floats, constant: float) -> Floats:
        """`(w, b)`, with weights that are next to a bound, or to the penalty's zero, exactly on
        it.
        """
        problem, limits, parameters = self.problem, self.limits, self._parameters(point)
        parameters[-1] += self.shift + constant
        if not (count := len(limits.weights)):
            return parameters
        weights, low, high = parameters[limits.weights], limits.low[:count], limits.high[:count]
        near = tol.ON_BOUND * np.abs(point).max(initial=0.0) * self.norms[:count]
        snapped = weights
        for edge in (np.zeros(count), low, high) if problem.alpha else (low, high):
            snapped = np.where(np.abs(snapped - edge) <= near, edge, snapped)
        # Heavy rows may magnify even so slight a change. Then the weights only keep their bounds.
        for values in snapped, weights:
            change = np.zeros(len(parameters) - 1)
            change[limits.weights] = values.clip(low, high) - weights
            if not change.any():
                return parameters
            moves = problem.X @ change
            offset = moves.mean() if problem.fit_intercept else 0.0  # The bias takes this.
            if problem.loss(moves - offset) <= tol.RELATIVE_GAP * problem.loss(
                problem.y - self.shift
            ):
                break
        parameters[limits.weights] = values.clip(low, high)
        parameters[-1] -= offset
        return parameters

    def as_given(self, by_row: Floats) -> Multipliers:
        """Split each multiplier of a weight's row between its penalty, as far as it goes, and its
        bound.
        """
        low, high, count = self.limits.low, self.limits.high, len(self.limits.weights)
        both, strength = by_row[self.n_data :] / self.norms, self.problem.l1_penalty
        # A weight that its bounds keep on one side of zero has that side's slope.
        penalty = np.zeros(len(both))
        penalty[:count] = both[:count].clip(
            np.where(low[:count] > 0, strength, -strength),
            np.where(high[:count] < 0, -strength, strength),
        )
        sizes = np.abs(by_row[by_row != 0]) if by_row.any() else np.ones(1)
        noise = tol.LIMIT_MULTIPLIER_NOISE * max(median_element(sizes), sizes.max() / 100)
        limits = both - penalty
        exists = np.where(limits > 0, high < np.inf, low > -np.inf)
        limits[~exists | (np.abs(limits) * self.norms <= noise)] = 0.0
        return Multipliers(by_row[: self.n_data], limits, penalty)


class DesignBackend(_LimitedBackend):
    """Fits in the coordinates of a `Design`. Given a `spread` for `Path.start`, it never pivots."""

    has_pivoted = False

    def __init__(
        self, problem: Problem, limits: LimitRows, limit_weight: float, spread: float | None = None
    ) -> None:
        super().__init__(problem)
        self.design, self._spread = Design(problem, limits, limit_weight, self.anchor), spread
        self._set_rows(self.design.matrix, limits, self.design.norms)
        self.n_dropped = self.design.n_dropped

    def start(self, values: Floats) -> Floats:
        weights = self.problem.loss.weighted(np.ones(self.n_data))
        shares = np.minimum(weights / median_element(weights), _START_WEIGHT) ** 2
        shares = np.append(shares, np.full(len(self.low), _LIMIT_PULL))
        wanted = np.append(values, np.clip(0.0, self.low, self.high))
        return self.matrix.factorise(shares)(self.matrix.transpose_times(shares * wanted))

    def minimise(self, programme: Programme, budget: Budget, warm: Ints | None) -> Face:
        face, matrix = None, self.matrix
        if self._spread is None:
            if programme.has_level and (matrix.is_dense or matrix.width <= NARROW_WIDTH):
                face = minimise_by_exchange(programme, budget, warm)
            elif not programme.has_level and programme.n_terms * matrix.width**2 <= _LONG_STEP_WORK:
                face = minimise_with_limits(programme, typical_residual(programme), budget)
        self.has_pivoted |= face is not None
        return face or minimise_by_path(programme, budget, self._spread or 1.0)

    def _parameters(self, points: Floats) -> Floats:
        return self.design.parameters(points)

    def pull_back(self, weights: Floats) -> Floats:
        return self.design.pull_back(np.append(weights, 0.0), with_dependencies=True)

    def dual_norm(self, scale: float, multipliers: Multipliers) -> Callable[[Floats], float]:
        """`κ² = gᵀ M⁻¹ g` for `M = Σ ω_j² a_j a_jᵀ`, by Cauchy-Schwarz."""
        problem, matrix, count = self.problem, self.matrix, len(self.limits.weights)
        of_data = problem.loss.weighted(np.full(self.n_data, scale))
        usual = max(median_element(of_data), np.minimum(of_data, np.abs(multipliers.data)).max())
        scales = np.abs(multipliers.limits) * self.norms
        scales[self.low == self.high] = usual  # An equation's row does not change at all.
        scales[:count] += problem.l1_penalty * self.norms[:count]
        scales = np.minimum(
            np.append(of_data, scales) / usual, _HEAVIEST
        )  # Any smaller ω is valid.
        solve = matrix.factorise(scales**2, damping=tol.PROOF_RIDGE * self.n_data)
        largest = float(np.abs(multipliers.data).max())

        def dual_norm(gradient: Floats) -> float:
            imbalance = self.design.pull_back(gradient)
            direction = solve(imbalance)
            kappa = abs(float(imbalance @ direction)) ** 0.5
            if kappa > tol.DEPENDENCY_NORM * usual:  # More than rounding: the ridge may hide none.
                moves = norm(scales * matrix.times(direction))
                kappa = max(kappa, float(kappa / np.float64(moves) * kappa))
            return float(max(kappa, _hidden(matrix, solve, scales, imbalance, largest)) / usual)

        return dual_norm


def _hidden(
    matrix: Matrix, solve: Solve, scales: Floats, imbalance: Floats, largest: float
) -> float:
    """`|g·d| / ‖scales ∘ A d‖` for the weakest direction `d` in `g`, which the ridge hides.

    Nearly dependent columns leave a tiny imbalance, and yet huge weights on them can do better.
    `largest` is the largest multiplier of a row.
    """
    weak = imbalance
    for _ in range(_INVERSE_ITERATIONS):
        weak = solve(weak / (norm(weak) or 1.0))
    rounding = tol.EXACT_DEPENDENCY * norm(weak * matrix.lengths)
    slope, moves = abs(float(imbalance @ weak)), matrix.times(weak)
    if (
        slope <= largest * (rounding + tol.MULTIPLIER_ERROR * norm(moves))
        or norm(moves) <= rounding
    ):
        return 0.0
    return float(slope / np.float64(norm(scales * moves)))


class PenaltyBackend(_LimitedBackend):
    """Fits with a coordinate for each weight, so that a zero weight costs the pivots nothing.

    The penalty bounds every direction, so the columns need not be orthogonal, however alike they
    are. There may be bounds, but no constraints.
    """

    def __init__(self, problem: Problem, limits: LimitRows) -> None:
        super().__init__(problem)
        X, (n_rows, count) = problem.X, problem.X.shape
        weights = problem.loss.weighted(np.ones(n_rows))
        self._total_weight = float(weights.sum())
        # Through its first row, a constant column becomes exactly zero.
        first = X[0] if problem.fit_intercept else np.zeros(count)
        columns = np.ones((n_rows, count + int(problem.fit_intercept)))
        centred = np.subtract(X, first, out=columns[:, :count])
        means = weights @ centred / self._total_weight if problem.fit_intercept else first
        centred -= means
        peaks = np.maximum(centred.max(axis=0), -centred.min(axis=0))
        self._means, scales = first + means, 1 / np.where(peaks > 0, peaks, 1.0)
        centred *= scales
        self._set_rows(StackedIdentity(columns, count), limits, scales)

    def start(self, values: Floats) -> Floats:
        return np.zeros(self.matrix.width)

    def minimise(self, programme: Programme, budget: Budget, warm: Ints | None) -> Face | None:
        return minimise_with_limits(programme, typical_residual(programme), budget)

    def _parameters(self, points: Floats) -> Floats:
        weights = (points[: len(self.norms)].T * self.norms).T
        bias = points[len(self.norms) :].sum(axis=0) - self._means @ weights
        return np.concatenate([weights, [bias]])

    def pull_back(self, weights: Floats) -> Floats:
        return np.append(weights * self.norms, [0.0] if self.problem.fit_intercept else [])

    def dual_norm(self, scale: float, multipliers: Multipliers) -> Callable[[Floats], float]:
        """Bound `|g·Δθ|` by Hölder's inequality and the 1-norm of `ω ∘ Δz`, which an L1 loss
        bounds.

        The penalty's rows hold the weights, and the data's the mean prediction.
        """

        def dual_norm(gradient: Floats) -> float:
            of_weights = np.abs(gradient[:-1] - gradient[-1] * self._means).max()
            of_mean = (
                abs(gradient[-1]) / scale / self._total_weight
                if self.problem.fit_intercept
                else 0.0
            )
            return float(max(of_weights / self.problem.l1_penalty, of_mean))

        return dual_norm
