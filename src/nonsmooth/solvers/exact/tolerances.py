"""The tolerances that the exact solver's modules share, each with its unit and its reason.

Those under "The verdict" decide what a fit claims, with `TARGET_ROUNDING`, which enters the lower
bound, and `STATIONARY` and `CONFIRMED_NORM_GAP`, which confirm the tie-break. The others steer the
search: a poor value costs time, or makes a fit stall. A tolerance of one step alone, the size of a
batch or a count of steps stands beside the loop that uses it.

"The unit" of a programme is its typical residual, `Programme.unit`.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.problem import Problem
from nonsmooth.solvers.linalg.dense import EPS

# The verdict.
RELATIVE_GAP = 1e-10
"""The gap, as a share of the loss, that is allowed beside `tol`. A sum may be far larger than the
targets, and so may its rounding."""
PREDICTION_ROUNDING = 16 * EPS
"""The rounding of a prediction and of the solve behind it, as a share of `|x|·|w| + |b|`."""
TARGET_STORAGE = 48 * EPS
"""The share of a target within which no prediction can be asked to match it."""
LARGEST_ROUNDING = 1e-5
"""The most rounding that is excused, as a share of the targets' range. More deserves a warning."""
HEAVY_ROUNDING = 1e-6
"""The share of the loss up to which the magnified rounding of a heavy row passes in silence."""
BOUND_MARGIN = 2e-8
"""The share of the loss that limits, which are met only nearly, may add to the gap. The imbalance
of the multipliers may add that share of the distance to better predictions."""
NEGLIGIBLE_BOUND_ERROR = 1e-11
"""The error in the bound, as a share of the loss, that is not worth extended precision."""
NEGLIGIBLE_WEIGHT = 1e-14
"""The share of the largest weight below which the rounding of that row outweighs a row."""
CONSTRAINT_MET = 1e-9
"""By how much a constraint may be missed, as a share of the sizes of its terms."""
CONSTRAINT_FLOOR, CONSTRAINT_CEILING = 1e-12, 1e-8
"""The least and the most of that, as shares of what moves the predictions by the targets' size.

Terms that vanish must allow something, and weights that diverge must not excuse themselves.
"""
FARKAS_BALANCE, FARKAS_MARGIN = 1e-12, 1e-10
"""To refute limits, all columns must cancel to the first share of their terms, and the two sides
differ by the second, which is larger so that rounding cannot do it."""
ROW_SPAN_COSINE = 1e-10
"""The cosine between a column and multipliers from the rows' span, above which they prove
nothing."""
PROOF_RIDGE = 1e-8
"""The ridge, for each row, that makes the normal matrix of a sparse proof regular."""
DEPENDENCY_NORM = 3e-9
"""The dual norm that an exact dependency, rounded to double precision, leaves with that ridge."""
EXACT_DEPENDENCY = 64 * EPS
"""The share of its terms by which a direction may move the rows, and still count as moving none."""
MULTIPLIER_ERROR = 1e-10
"""The error of multipliers, as a share of the largest. It tilts a dependency that moves a limit."""

# Multipliers.
ZERO_MULTIPLIER = 1e-12
"""The share of their usual size that the solve at a vertex leaves of a zero multiplier."""
HEAVY_MULTIPLIER = 16 * EPS
"""The least share that is kept in a proof. A heavy row's is tiny, and yet needed."""
PINNING_MULTIPLIER = 1e-9
"""How far inside its limits a multiplier must be, as that share, to pin its row at all optima."""
LIMIT_MULTIPLIER_NOISE = 1e-9
"""The share of the median multiplier that a path leaves on far limits, and that is cleared."""
LARGEST_IMBALANCE = 1e-8
"""`‖Aᵀu‖` for `Σ |u_i| = 1`. Multipliers with more would mislead the search for the level."""

# The search for the level.
TARGET_ROUNDING = 16 * EPS
"""The finest difference of levels that means anything, as a share of the largest weighted
target."""
SAME_LEVEL = 1e-11
"""The share of a level between the loss and its bound at which Newton's method has arrived."""
ROOT_WIDTH = 1e-13
"""How finely the last level that multipliers refute is located, as a share of it."""
DIFFERENCE_STEP = 1e-7
"""The least step of the differences that give the edges' rates, as a share of the loss: about
`√ε`."""
ZERO_GAP = 1e-9
"""The gap, as a share of the largest prediction, up to which multipliers describe the optima."""
ZERO_WIDTH = 1e-7
"""The width, as the same share, up to which a band is a point, as at a loss of zero."""

# The simplex methods, in a programme's unit.
PRIMAL_FEASIBLE = 1e-12
"""A violation that ends the pivots: a few hundred roundings."""
NEAR_ROUNDING = 1e-8
"""A violation below which the point is refined after each pivot, lest noise choose the next."""
OPTIMAL_SLOPE = 1e-10
"""The share of a term's slopes by which an edge must descend to be worth a pivot."""
PERTURBATION = 1e-10
"""What parts tied multipliers in the exchange algorithm, so that it cannot cycle."""
TARGET_PERTURBATIONS = (1e-11, 1e-9, 1e-7)
"""What parts tied targets in each round of an L1 fit. The unit falls faster than these rise."""
SMALL_DUAL_PIVOT, SMALL_PRIMAL_PIVOT = 1e-7, 1e-9
"""The least pivots, as shares of the largest on offer. Less would make a vertex nearly singular."""
SINGULAR_RATE = 1e11
"""A rate along an edge that shows a vertex to be singular after all."""
CLEAR_SLACK = 1e-9
"""A slack, of either sign, that is more than rounding."""
SUM_ROUNDING = 1e-13
"""The share of an L1 objective, or of a multiplier's limit, that a long sum leaves uncertain."""
GAP_PER_ROW = 1e-12
"""The duality gap, and the imbalance, that a row adds to an L1 vertex by rounding alone."""

# The interior-point path.
CROSSOVER_GAP, CROSSOVER_SUM_GAP = 1e-6, 1e-4
"""The gaps in the unit, for a level and for a sum, from which pivots beat further steps."""
NEARLY_ACTIVE = 1e-4
"""The slack in the unit that is small at that gap."""
IMBALANCE_PER_GAP = 1e-3
"""The imbalance to which a Newton step is refined, as a share of the gap, so that both fall."""
LEAST_IMBALANCE = 1e-14
"""The rounding of `Aᵀu`, as a share of the largest multiplier. No refinement goes below it."""
FIRST_PROJECTION = 1e-7
"""The gap, as a share of the objective, at which the optimal face usually stands out."""
VANISHED_GAP = 1e-11
"""That gap for an objective which falls to zero, as a share of the first gap."""
EXACT_FACE = 1e-11
"""The error of the KKT conditions, as a share of the objective, that counts as none."""

# The tie-break. The smallest norm starts at 1, and the predictions vary by about 1.
INSIDE_OPTIMA = 1e-11
"""By how much a row may leave the set of optima: well below `RELATIVE_GAP`."""
ON_EDGE = 1e-10
"""A row with less room lies on its edge."""
NO_MOVE = 1e-9
"""A direction of length 1 that moves a row by less leaves it alone."""
UNMOVED_SPARSE_ROW = 3e-14
"""`NO_MOVE` for one random direction, which may happen to move a row by little."""
NARROW_ROW = 1e-6
"""A sparse row with less room is held still: normal equations cannot resolve such a sliver."""
CONE_GAP = 1e-11
"""The gap at which the path shows which edges no feasible direction leaves."""
ACTIVE_SLACKS = (1e-5, 1e-7, 1e-9)
"""Slacks below which the end of a path is tried on the edges themselves."""
STATIONARY = 1e-5
"""The share of the gradient that the active rows may leave. The norm errs by its square."""
LEAST_SLOPE = 1e-6
"""The share of the largest slope that stands in for the zero slope of the free bias."""
NORM_GAP, CONFIRMED_NORM_GAP = 1e-11, 1e-8
"""The gap that the path aims at, and the one that confirms its end, as shares of the squared
norm."""
ON_BOUND = 1e-11
"""The distance, as a share of the largest coordinate, at which a weight is put on a bound or on
0."""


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
