"""Whether weights meet their limits, and the proof that none can.

A solver's failure is never taken for infeasibility. By Farkas's lemma, limits cannot be met exactly
when some multipliers combine them to `0·θ ≤` a negative number, and only that is accepted.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.losses import MANHATTAN
from nonsmooth.core.problem import Problem
from nonsmooth.errors import InfeasibleError
from nonsmooth.solvers.budget import DEFAULT_MAX_ITER, Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.face_projection import minimise_by_path
from nonsmooth.solvers.exact.programme import Programme, Terms
from nonsmooth.solvers.linalg.dense import EPS
from nonsmooth.solvers.linalg.design import Design, LimitRows

_NAMED_LIMITS = 5


def meets_limits(limits: LimitRows, parameters: Floats) -> bool:
    """Whether `(w, b)` meets the limits as given, whatever coordinates the solver used."""
    values = limits.times(parameters)
    nearest = values.clip(limits.low, limits.high)
    if not (missed := np.abs(values - nearest)).any():
        return True
    natural = limits.natural_sizes
    forced = np.abs(np.clip(0.0, limits.low, limits.high)) / np.where(natural > 0, natural, np.inf)
    natural = natural * max(forced.max(), tol.target_range(limits.problem.y))
    allowed = tol.CONSTRAINT_MET * limits.term_sizes(parameters) + tol.CONSTRAINT_FLOOR * natural
    most = tol.CONSTRAINT_CEILING * (natural + np.abs(nearest))
    return bool(np.all(missed <= np.minimum(allowed, most)))


def refuse_if_infeasible(limits: LimitRows) -> None:
    """Minimise the sum of the violations, and raise if its multipliers refute the limits."""
    from scipy import sparse

    problem = limits.problem
    rows = limits.sparse_columns(np.arange(problem.X.shape[1] + problem.fit_intercept))
    peaks = abs(rows).max(axis=1).toarray().ravel()
    scales = 1 / np.where(peaks > 0, peaks, 1.0)
    rows = sparse.csr_array(sparse.diags_array(scales) @ rows)
    low, high = limits.low * scales, limits.high * scales
    edges = Terms.limits(0, low, high)
    if not len(edges.rows):
        return
    # The limits get coordinates of their own, in which the data play no part.
    alone = Problem(rows, 0 * scales, MANHATTAN, fit_intercept=False)
    matrix = Design(alone, LimitRows(alone), 1.0, None).matrix
    violations = Programme(matrix, edges._replace(low=edges.low.clip(-1.0), high=edges.signs**2))
    violations = replace(violations, rounding=EPS * float(np.abs(edges.targets).max()) or EPS)
    found = minimise_by_path(violations, Budget(DEFAULT_MAX_ITER, None)).multipliers
    used = np.flatnonzero(np.abs(found) > tol.ZERO_MULTIPLIER)
    rows = rows[used]
    found = _rebalanced(found[used], rows)
    sides, sizes = np.where(found > 0, high[used], low[used]), np.abs(found)
    balanced = np.abs(found @ rows) <= tol.FARKAS_BALANCE * (sizes @ abs(rows))
    if not (balanced.all() and found @ sides < -tol.FARKAS_MARGIN * (sizes @ np.abs(sides))):
        return
    count = len(limits.weights)
    names = [
        f"the bound on weight {limits.weights[row]}" if row < count else f"constraint {row - count}"
        for row in used[:_NAMED_LIMITS]
    ]
    more = f" and {len(used) - len(names)} more" if len(used) > len(names) else ""
    raise InfeasibleError(
        f"The constraints cannot be met: no weights satisfy {', '.join(names)}{more} (counted "
        "from 0). Loosen or remove one of them."
    )


def _rebalanced(multipliers: Floats, rows: Any) -> Floats:
    """Refine multipliers so that each column of `rows` cancels to a share of its own terms.

    A path balances all columns to the same absolute error, too much for one of tiny terms. This is
    the least-squares correction `u ∘ δ` of the imbalances, each over the size of its terms.
    """
    from scipy import sparse
    from scipy.sparse.linalg import lsqr

    sizes = np.abs(multipliers) @ abs(rows)
    scales = 1 / np.where(sizes > 0, sizes, 1.0)
    imbalance = scales * (multipliers @ rows)
    if np.abs(imbalance).max() <= tol.FARKAS_BALANCE:
        return multipliers
    shares = sparse.diags_array(scales) @ rows.T @ sparse.diags_array(multipliers)
    return np.asarray(multipliers * (1 - lsqr(shares, imbalance)[0]))
