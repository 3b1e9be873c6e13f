"""What multipliers prove about the problem as given, with rounding allowed for.

For any weights that meet the limits, `Σ u_i r_i` plus the limits' terms is at most the loss. It
differs from its value at our weights by `g · Δθ`, where the imbalance `g` is nearly zero.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.general.design import Design
from nonsmooth.solvers.general.factors import Solve
from nonsmooth.solvers.general.normal import Matrix
from nonsmooth.solvers.linear.bound import PRECISIONS, SUMMATION_ROUNDINGS, DualValue
from nonsmooth.solvers.linear.dense import EPS, median_element, norm

_NOISE = 1e-9
"""A share of the median multiplier."""
_HEAVIEST = 100.0
_RIDGE = 1e-8
"""Per row of the data, so that `M` is regular whatever the columns."""
_DEPENDENCY = 3e-9
"""The `κ` that an exact dependency, rounded to double precision, leaves with that ridge."""
_INVERSE_ITERATIONS = 3
_EXACT_DEPENDENCY = 64 * EPS
"""A direction that moves the rows by no more than this share of its terms moves none."""
_MULTIPLIER_ERROR = 1e-10
"""A share of the largest. It tilts a dependency of the data that moves a limit's row."""


@dataclass(frozen=True, eq=False)
class Multipliers:
    """Of the problem's rows as given."""

    data: Floats
    limits: Floats
    """Of `Design.extra`: positive at an upper limit, and negative at a lower one."""
    penalty: Floats
    """Of the same rows: a subgradient of the penalty."""

    @classmethod
    def of(cls, design: Design, by_row: Floats) -> "Multipliers":
        """A penalised weight's row has one multiplier for both; the penalty takes what it can."""
        extra, (low, high) = by_row[design.n_data :] / design.norms, design.limits
        penalty, held, most = np.zeros(len(extra)), len(design.held), design.problem.l1_penalty
        # A weight that its bounds keep on one side of zero has that side's slope.
        least_slope = np.where(low[:held] > 0, most, -most)
        penalty[:held] = extra[:held].clip(least_slope, np.where(high[:held] < 0, -most, most))
        sizes = np.abs(by_row[by_row != 0]) if by_row.any() else np.ones(1)
        noise = np.abs(extra - penalty) * design.norms <= _NOISE * max(
            median_element(sizes), sizes.max() / 100
        )
        limits = np.where(noise, 0.0, extra - penalty).clip(
            np.where(low > -np.inf, -np.inf, 0.0), np.where(high < np.inf, np.inf, 0.0)
        )
        return cls(by_row[: design.n_data], limits, penalty)

    def edges(self, design: Design) -> Floats:
        """The limit at which each multiplier acts."""
        low, high = design.limits
        return np.where(self.limits > 0, high, np.where(self.limits < 0, low, 0.0))


def dual_value(
    design: Design,
    parameters: Floats,
    multipliers: Multipliers,
    y: Floats,
    *,
    row_scales: Floats,
    reach: float,
    negligible: float,
) -> DualValue:
    """Better weights change the predictions by `‖row_scales ∘ Δz‖₂ ≤ reach`.

    The limits' slacks, times their multipliers, change by no more. So with `M = Σ ω_j² a_j a_jᵀ`
    over all rows, `|g · Δθ| ≤ κ (2 reach + |g · Δθ|)` for `κ² = gᵀ M⁻¹ g`.
    """
    rows = np.flatnonzero(multipliers.data)
    X: Any = design.problem.X
    y, edges = y[rows], multipliers.edges(design)
    X = X if len(rows) == design.n_data else X[rows]
    # Smaller scales are valid too, and keep heavy rows from hiding the others in M.
    usual = max(
        float(np.median(row_scales)), np.minimum(row_scales, np.abs(multipliers.data)).max()
    )
    scales = np.abs(multipliers.limits) * design.norms
    scales[design.low == design.high] = usual
    scales[: len(design.held)] += design.problem.l1_penalty * design.norms[: len(design.held)]
    scales = np.minimum(np.append(row_scales, scales), _HEAVIEST * usual) / usual
    solve = design.matrix.solver(scales**2, damping=_RIDGE * design.n_data)

    sizes, both = np.abs(parameters), np.abs(multipliers.limits) + np.abs(multipliers.penalty)
    size = np.abs(multipliers.data[rows]) @ (abs(X) @ sizes[:-1] + sizes[-1] + np.abs(y))
    size += both @ (abs(design.extra) @ sizes + np.abs(edges))
    longest = np.diff(X.indptr).max(initial=0) if design.problem.is_sparse else X.shape[1]
    longest = max(longest, np.diff(design.extra.indptr).max(initial=0))
    for precision in PRECISIONS:
        inputs, extra = X.astype(precision, copy=False), design.extra.astype(precision, copy=False)
        u, theta = multipliers.data[rows].astype(precision), parameters.astype(precision)
        values = extra @ theta
        terms = np.concatenate(
            [
                u * (inputs @ theta[:-1] + theta[-1] - y),
                multipliers.limits * (values - edges) + multipliers.penalty * values,
            ]
        )
        of_extra = multipliers.limits.astype(precision) + multipliers.penalty
        imbalance = design.pull_back(np.append(u @ inputs, u.sum()) + of_extra @ extra)
        direction = solve(imbalance)
        kappa = np.sqrt(abs(imbalance @ direction)) / usual
        if kappa > _DEPENDENCY:  # More than rounding, so the ridge may not hide any of it.
            moves = norm(scales * design.matrix.times(direction))
            kappa = max(kappa, kappa**2 * usual / np.float64(moves))
        largest = float(np.abs(multipliers.data).max())
        kappa = max(kappa, _hidden(design.matrix, solve, scales, imbalance, largest) / usual)
        roundings = (longest + 2) * size + SUMMATION_ROUNDINGS * np.abs(terms).sum()
        error = float(roundings * np.finfo(precision).eps / 2)
        error += float(2 * reach * kappa / (1 - kappa)) if kappa < 1 else np.inf
        if error <= negligible:
            break
    value = float(terms.sum())
    return DualValue(value, error + float(np.spacing(abs(value))))


def _hidden(
    matrix: Matrix, solve: Solve, scales: Floats, imbalance: Floats, largest: float
) -> float:
    """`|g · d| / ‖scales ∘ A d‖` for the weakest direction `d` in `g`, which the ridge hides.

    Nearly dependent columns leave a tiny imbalance, and yet huge weights on them can do better.
    `largest` is the largest multiplier of a row.
    """
    weak = imbalance
    for _ in range(_INVERSE_ITERATIONS):
        weak = solve(weak / (norm(weak) or 1.0))
    rounding = _EXACT_DEPENDENCY * norm(weak * matrix.lengths)
    slope, moves = abs(float(imbalance @ weak)), matrix.times(weak)
    if slope <= largest * (rounding + _MULTIPLIER_ERROR * norm(moves)) or norm(moves) <= rounding:
        return 0.0
    return float(slope / np.float64(norm(scales * moves)))
