"""The smallest weights of a narrow problem, by non-negative least squares on the violated rows."""

import numpy as np
from scipy.linalg import block_diag

from nonsmooth.arrays import Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.general.normal import Curvature, Matrix
from nonsmooth.solvers.linear.dense import norm, null_space, smallest

_MAX_WIDTH = 80
_MAX_ROUNDS = 40
_FEASIBLE = 1e-13
"""A share of the largest coordinate."""
_LEAST_CURVATURE = 1e-5
"""A share of the largest. Flatter directions would cost the change of coordinates its digits."""
_FREE = 1e-10


def least_distance(
    matrix: Matrix, low: Floats, high: Floats, curvature: Curvature, start: Floats, budget: Budget
) -> tuple[Floats, Floats] | None:
    """Minimise `½ xᵀ H x` subject to `low ≤ A x ≤ high`, which `start` meets. Unchecked.

    Returns the point and the inequalities' multipliers, or None if it gives up.
    """
    equal = low == high
    if matrix.width > _MAX_WIDTH or np.count_nonzero(equal) > 4 * _MAX_WIDTH:
        return None
    free = null_space(matrix.dense_rows(np.flatnonzero(equal)), _FREE)
    root = block_diag(np.diag(curvature.scales), curvature.factor)
    left, singular, right = np.linalg.svd(root @ free, full_matrices=False)
    if not (0 < free.shape[1] <= len(root) and singular[-1] > _LEAST_CURVATURE * singular[0]):
        return None
    from scipy.optimize import nnls  # Slow to import, and few fits have ties.

    # In x = centre + basis z, the objective is ½ length² ‖z‖² and a constant.
    length = norm(root @ start)
    basis = free @ right.T * (length / singular)
    centre = start - basis @ (root @ start @ left) / length
    allowed = _FEASIBLE * np.abs(start).max()
    point, rows, signs, shares = centre, np.zeros(0, np.intp), np.zeros(0), np.zeros(0)
    system, wanted = np.zeros((0, len(singular) + 1)), np.append(0 * singular, -1.0)
    for _ in range(_MAX_ROUNDS):
        values = matrix.times(point)
        excess = np.where(equal, 0.0, np.maximum(values - high, low - values))
        if excess.max() <= allowed:
            multipliers = np.zeros(matrix.n_rows)
            np.add.at(multipliers, rows, signs * shares)
            return point, multipliers
        # On a grid, the peaks of the violation stand for their neighbours.
        peaks = (excess >= np.roll(excess, 1)) & (excess >= np.roll(excess, -1))
        new = np.flatnonzero(peaks & (excess > allowed))
        new = new[smallest(-excess[new], matrix.width)]
        if not (len(new) and budget.spend()):
            break
        sides = np.where(values[new] > high[new], 1.0, -1.0)
        block, edges = matrix.dense_rows(new), np.where(sides > 0, high[new], low[new])
        room = sides * (edges - block @ centre) + allowed / 2
        system = np.vstack([system, np.column_stack([sides[:, None] * block @ basis, room])])
        rows, signs = np.append(rows, new), np.append(signs, sides)
        # For E z ≤ f: if λ ≥ 0 minimises ‖Eᵀλ‖² + (f·λ + 1)², then z = −Eᵀλ / (f·λ + 1).
        sizes = np.linalg.norm(system, axis=1)
        try:
            shares = nnls(system.T / sizes, wanted, maxiter=10 * sum(system.shape))[0] / sizes
        except (RuntimeError, ValueError, np.linalg.LinAlgError):
            break
        shares /= shares @ system[:, -1] + 1
        point = centre - basis @ (shares @ system[:, :-1])
        active = shares > 0  # The others only slow the next round.
        system, rows, signs = system[active], rows[active], signs[active]
        shares = shares[active] * length**2
    return None
