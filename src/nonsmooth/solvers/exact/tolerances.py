"""Every tolerance of the exact solver, with its unit and its reason.

Only those under "The verdict" decide what a fit claims. All others steer the search: a poor value
costs time, or makes a fit stall, but cannot make its lower bound false. Sizes of batches and counts
of steps are not tolerances, and stand beside the loops that they end.

"The unit" of a programme is its typical residual, `Programme.unit`.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linalg.dense import EPS

# The verdict.
RELATIVE_GAP = 1e-10
"""Of the loss, beside `tol`. A sum may be far larger than the targets, and so may its rounding."""
PREDICTION_ROUNDING = 16 * EPS
"""Of `|x|·|w| + |b|`: the rounding of that sum, and of the solve that found the weights."""
TARGET_STORAGE = 48 * EPS
"""Of a target: no prediction can be asked to match it more closely."""
LARGEST_ROUNDING = 1e-5
"""Of the targets' range. Predictions that round by more than this deserve a warning."""
BOUND_MARGIN = 2e-8
"""Of the distance to better predictions: the most that imbalance and limits add to a gap."""
NEGLIGIBLE_BOUND_ERROR = 1e-11
"""Of the loss. A smaller error in the bound is not worth extended precision."""
NEGLIGIBLE_WEIGHT = 1e-14
"""Of the largest weight. The rounding of that row's error outweighs a lighter row."""
CONSTRAINT_MET = 1e-9
"""Of the sizes of a constraint's terms: by how much it may be missed."""
CONSTRAINT_FLOOR, CONSTRAINT_CEILING = 1e-12, 1e-8
"""The least and the most of that, as shares of what moves the predictions by the targets' size.

Terms that vanish must allow something, and weights that diverge must not excuse themselves.
"""
FARKAS_BALANCE, FARKAS_MARGIN = 1e-12, 1e-10
"""Of their terms. To refute limits, all columns cancel to the first, and the sides differ by the
second, which is larger so that rounding cannot do it."""
ROW_SPAN_COSINE = 1e-10
"""Between a column and multipliers found in the rows' span, above which they prove nothing."""
PROOF_RIDGE = 1e-8
"""Per row. It makes the normal matrix of a sparse proof regular, whatever the columns."""
DEPENDENCY_NORM = 3e-9
"""The dual norm that an exact dependency, rounded to double precision, leaves with that ridge."""
EXACT_DEPENDENCY = 64 * EPS
"""Of its terms. A direction that moves the rows by no more than this moves none."""
MULTIPLIER_ERROR = 1e-10
"""Of the largest multiplier. It tilts a dependency of the data that moves a limit's row."""

# Multipliers.
ZERO_MULTIPLIER = 1e-12
"""Of their usual size: what the solve at a vertex leaves of a zero."""
PINNING_MULTIPLIER = 1e-9
"""Of their usual size. One this far inside its limits holds its row at every optimum."""
LIMIT_MULTIPLIER_NOISE = 1e-9
"""Of the median multiplier. A path leaves this on limits that are far away, where it would cost."""
LARGEST_IMBALANCE = 1e-8
"""`‖Aᵀu‖` for `Σ |u_i| = 1`. Multipliers with more would mislead the search for the level."""

# The search for the level.
TARGET_ROUNDING = 16 * EPS
"""Of the largest weighted target: the finest difference of levels that means anything."""
SAME_LEVEL = 1e-11
"""Of a level. Newton's method has arrived when the loss is this near to its bound."""
ROOT_WIDTH = 1e-13
"""Of a level: how finely the last one that multipliers refute is located."""
DIFFERENCE_STEP = 1e-7
"""Of the loss: the least step of the differences that give the edges' rates, about `√ε`."""
ZERO_GAP = 1e-9
"""Of the largest prediction. A proof that leaves no more describes the optima exactly."""
ZERO_WIDTH = 1e-7
"""Of the largest prediction. A band this narrow is a point, as at a loss of zero."""

# The simplex methods, in a programme's unit.
PRIMAL_FEASIBLE = 1e-12
"""A violation that ends the pivots: a few hundred roundings."""
NEAR_ROUNDING = 1e-8
"""A violation below which the point is refined after each pivot, lest noise choose the next."""
OPTIMAL_SLOPE = 1e-10
"""Of a term's slopes. An edge that descends by less is level."""
PERTURBATION = 1e-10
"""What parts tied multipliers in the exchange algorithm, so that it cannot cycle."""
TARGET_PERTURBATIONS = (1e-11, 1e-9, 1e-7)
"""What parts tied targets in each round of an L1 fit. The unit falls faster than these rise."""
SMALL_DUAL_PIVOT, SMALL_PRIMAL_PIVOT = 1e-7, 1e-9
"""Of the largest entry on offer. A smaller pivot would make the vertex nearly singular."""
SINGULAR_RATE = 1e11
"""A rate along an edge that shows a vertex to be singular after all."""
CLEAR_SLACK = 1e-9
"""A slack, of either sign, that is more than rounding."""
SUM_ROUNDING = 1e-13
"""Of an L1 objective, or of a multiplier's limit: what summing many terms leaves uncertain."""
GAP_PER_ROW = 1e-12
"""The duality gap, and the imbalance, that a row adds to an L1 vertex by rounding alone."""

# The interior-point path.
CROSSOVER_GAP, CROSSOVER_SUM_GAP = 1e-6, 1e-4
"""In the unit, for a level and for a sum. From here, pivots are quicker than further steps."""
NEARLY_ACTIVE = 1e-4
"""In the unit: a slack that is small at that gap."""
IMBALANCE_PER_GAP = 1e-3
"""Of the gap: the imbalance to which a Newton step is refined, so that both fall together."""
LEAST_IMBALANCE = 1e-14
"""Of the largest multiplier: the rounding of `Aᵀu`, below which refinement gains nothing."""
FIRST_PROJECTION = 1e-7
"""Of the objective: the gap at which the optimal face usually stands out."""
VANISHED_GAP = 1e-11
"""Of the first gap: the same, for an objective that falls to zero."""
EXACT_FACE = 1e-11
"""Of the objective: the error of the KKT conditions that counts as none."""

# The tie-break. The smallest norm starts at 1, and the predictions vary by about 1.
INSIDE_OPTIMA = 1e-11
"""By how much a row may leave the set of optima: well below `RELATIVE_GAP`."""
ON_EDGE = 1e-10
"""A row with less room lies on its edge."""
NO_MOVE = 1e-9
"""A direction of length 1 that moves a row by less leaves it alone."""
UNMOVED_SPARSE_ROW = 3e-14
"""The same for one random direction, which may happen to move a row by little."""
NARROW_ROW = 1e-6
"""A sparse row with less room is held still: normal equations cannot resolve such a sliver."""
CONE_GAP = 1e-11
"""The gap at which the path shows which edges no feasible direction leaves."""
ACTIVE_SLACKS = (1e-5, 1e-7, 1e-9)
"""Slacks below which the end of a path is tried on the edges themselves."""
STATIONARY = 1e-5
"""Of the gradient: what the active rows may leave of it. The norm errs by the square of this."""
LEAST_SLOPE = 1e-6
"""Of the largest. It stands in for the zero slope of the free bias."""
NORM_GAP, CONFIRMED_NORM_GAP = 1e-11, 1e-8
"""Of the squared norm: the gap that the path aims at, and the one that confirms its end."""
ON_BOUND = 1e-11
"""Of the largest coordinate. A weight this near to a bound, or a penalty's zero, is put on it."""


def target_range(y: Floats) -> float:
    """The range of the targets; for equal targets, their size."""
    return float(y.max() - y.min()) or abs(float(y[0])) or 1.0


def loss_tolerance(problem: Problem, tol: float, atol: float | None) -> float:
    """The gap that the user accepts: `atol`, or else `tol` of the targets' weighted range."""
    y, weights = problem.y, problem.loss.weights
    if atol is not None:
        return atol
    if weights is None:
        return tol * target_range(y)
    typical = target_range(y) * float(np.median(weights[weights > 0]))
    # Weights for a relative error shrink just the large targets that set the range.
    about_heaviest = 2 * float((weights * np.abs(y - y[weights.argmax()])).max())
    return tol * min(typical, about_heaviest or typical)
