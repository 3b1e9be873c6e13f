"""Whether weights meet their limits, and the proof that none can."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import MANHATTAN
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InfeasibleError
from nonsmooth.solvers.budget import DEFAULT_MAX_ITER, Budget
from nonsmooth.solvers.general.design import Design
from nonsmooth.solvers.general.face import minimise
from nonsmooth.solvers.general.programme import Programme, Terms
from nonsmooth.solvers.linear.dense import EPS

_FEASIBLE = 1e-9
"""A share of the sizes of a constraint's terms."""
_VANISHING = 1e-12
"""A share of the largest coordinate, for a constraint whose terms are all about zero."""
_MOST_ALLOWED = 1e-8
"""A share of the limit, or of what would move the predictions by the targets' size."""
_ZERO_MULTIPLIER = 1e-11
_BALANCED = 1e-12
_CLEARLY_UNMET = 1e-10
_NAMED_LIMITS = 5


def meets_limits(design: Design, parameters: Floats, point: Floats) -> bool:
    if not len(design.low):
        return True
    (low, high), values = design.limits, design.extra @ parameters
    allowed = _FEASIBLE * (abs(design.extra) @ np.abs(parameters))
    allowed += _VANISHING * np.abs(point).max(initial=0.0) * design.norms
    # A path that has diverged must not excuse itself by its own size.
    forced = np.abs(np.clip(0.0, design.low, design.high)).max()
    scale = max(forced, np.abs(design.problem.y - design.shift).max()) or 1.0
    most = _MOST_ALLOWED * (scale * design.norms + np.abs(values.clip(low, high)))
    return bool(np.all(np.abs(values - values.clip(low, high)) <= np.minimum(allowed, most)))


def meets_constraints(problem: Problem, parameters: Floats) -> bool:
    """Judged by the size of their terms alone, whatever coordinates the solver used."""
    if problem.constraints is None:
        return True
    matrix, limits = problem.constraints.matrix, problem.constraints.limits
    values = matrix @ parameters
    missed = np.abs(values - values.clip(limits.low, limits.high))
    return bool(np.all(missed <= _FEASIBLE * (abs(matrix) @ np.abs(parameters))))


def refuse_if_infeasible(design: Design) -> None:
    """Minimise the sum of the limits' violations, and check whether its multipliers refute them.

    By Farkas's lemma they do if they combine the rows to `0 · θ ≤` a negative number.
    """
    rows = design.extra if design.problem.fit_intercept else design.extra[:, :-1]
    peaks = abs(rows).max(axis=1).toarray().ravel()
    scales = 1 / np.where(peaks > 0, peaks, 1.0)
    rows = sparse.csr_array(sparse.diags_array(scales) @ rows)
    low, high = (side * scales for side in design.limits)
    # The limits get coordinates of their own, in which the data play no part.
    matrix = Design(Problem(rows, 0 * scales, MANHATTAN, fit_intercept=False), 0.0).matrix
    edges = Terms.edges(0, low, high)
    if not len(edges.rows):
        return
    terms = replace(edges, low=edges.low.clip(-1.0), high=np.ones(len(edges.rows)))
    rounding = EPS * float(np.abs(edges.targets).max()) or EPS
    budget = Budget(DEFAULT_MAX_ITER, None)
    found = minimise(Programme(matrix, terms), np.zeros(matrix.width), rounding, budget).multipliers
    used = np.flatnonzero(np.abs(found) > _ZERO_MULTIPLIER)
    found, limits = found[used], np.where(found > 0, high, low)[used]
    balanced = np.abs(found @ rows[used]) <= _BALANCED * (np.abs(found) @ abs(rows[used]))
    if not (balanced.all() and found @ limits < -_CLEARLY_UNMET * (np.abs(found) @ np.abs(limits))):
        return
    held = design.held
    names = [
        f"the bound on weight {held[row]}" if row < len(held) else f"constraint {row - len(held)}"
        for row in used[:_NAMED_LIMITS]
    ]
    more = f" and {len(used) - len(names)} more" if len(used) > len(names) else ""
    raise InfeasibleError(
        f"The constraints cannot be met: no weights satisfy {', '.join(names)}{more} (counted "
        "from 0). Loosen or remove one of them."
    )
