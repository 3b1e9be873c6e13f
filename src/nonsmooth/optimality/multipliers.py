"""The mixture of gradients that comes nearest to zero.

    minimise ‖centre + Σ x_a points_a‖   over x ≥ 0 with Σ x_a = 1 in each group

One group makes this the nearest point of a convex hull, and groups of two that of a zonotope.
"""

from functools import partial

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.linalg.dense import Cholesky, smallest
from nonsmooth.solvers.linalg.mehrotra import MAX_STEPS, Direction, predictor_corrector

NEGLIGIBLE = 1e-8
"""A distance that is zero for the check's purposes."""
GAP = 1e-6
"""Of the squared distance: how far from the least it may be."""
_ACTIVE_SET_SIZE = 600
"""Up to this many points in a solution, an active-set method is quick, and gives exact zeros."""
_MAX_ROUNDS = 200
_REFINEMENTS = 3
_NO_WEIGHT = 1e-13


def nearest_mixture(centre: Floats, points: Floats, groups: Ints) -> Floats:
    """The weights `x`, at a cost linear in the number of points. `groups` is sorted."""
    if not len(points):
        return np.zeros(0)
    if groups[0] == groups[-1] and min(points.shape) <= _ACTIVE_SET_SIZE:
        return _by_active_sets(points + centre)
    if len(points) + 1 < len(centre):
        # Only the span matters: in an orthonormal basis of it, there are fewer coordinates.
        rotated = np.asarray(np.linalg.qr(np.vstack([points, centre]).T, mode="r")).T
        centre, points = rotated[-1], rotated[:-1]
    simplices = _Simplices(centre, points, groups)
    weights = simplices.by_least_squares()
    return simplices.by_interior_points() if weights is None else weights


def _by_active_sets(points: Floats) -> Floats:
    """Solve for a few points, add those that lie most beyond the answer, and repeat.

    This is Wolfe's method for the nearest point of a polytope, with many points to a round.
    """
    batch = 2 * points.shape[1] + 20
    chosen, size = smallest(np.einsum("ij,ij->i", points, points), batch), np.inf
    for _ in range(_MAX_ROUNDS):
        weights = _by_nnls(points[chosen])
        support, weights = chosen[weights > 0], weights[weights > 0]
        nearest = weights @ points[support]
        previous, size = size, float(nearest @ nearest)
        heights = points @ nearest
        solved = len(chosen) == len(points) or heights.min() >= (1 - GAP) * size
        if solved or not NEGLIGIBLE**2 < size < previous:
            break
        chosen = np.union1d(support, smallest(heights, batch))
    return np.bincount(support, weights, len(points)).astype(float)


def _by_nnls(points: Floats) -> Floats:
    """Minimising `‖Σ v_a points_a‖² + (1 − Σv)²` over `v ≥ 0` gives a multiple of the weights."""
    from scipy.optimize import nnls

    # Far points would leave every v next to zero.
    coordinates = points.T / max(1.0, float(np.linalg.norm(points, axis=1).min()))
    if len(coordinates) > len(points):
        coordinates = np.asarray(np.linalg.qr(coordinates, mode="r"))
    system = np.vstack([coordinates, np.ones(len(points))])
    wanted = np.append(np.zeros(len(coordinates)), 1.0)
    weights: Floats = nnls(system, wanted, maxiter=30 * sum(system.shape))[0]
    return weights / float(weights.sum())


class _Simplices:
    def __init__(self, centre: Floats, points: Floats, groups: Ints) -> None:
        self.centre, self.points = centre, points
        _, self.starts, self.sizes = np.unique(groups, return_index=True, return_counts=True)
        self.even = self._to_members(1 / self.sizes)

    def by_least_squares(self) -> Floats | None:
        """The weights nearest to even ones that reach zero, if none is negative. Most are so."""
        centred = self._centred(self.points, self.even)
        if not centred.any():
            return self.even
        try:
            normal = Cholesky(centred.T @ centred)
        except np.linalg.LinAlgError:
            return None
        weights = self.even
        for _ in range(_REFINEMENTS):
            weights = weights - centred @ normal.solve(self.centre + weights @ self.points)
        weights = self._normalised(np.maximum(weights, _NO_WEIGHT * self.even))
        reached = np.linalg.norm(self.centre + weights @ self.points) <= NEGLIGIBLE
        return weights if reached else None

    def by_interior_points(self) -> Floats:
        """With `g = P (centre + Pᵀx)`, the conditions are `g − z = ν` in each group, `x∘z = 0`."""
        points, x = self.points, self.even.copy()
        z = np.full(len(x), float(np.abs(points @ (self.centre + x @ points)).max()))
        best, least = self.even, np.inf
        for _ in range(MAX_STEPS):
            weights = self._normalised(x)
            nearest = self.centre + weights @ points
            heights, size = points @ nearest, float(nearest @ nearest)
            if size < least:
                best, least = weights, size
            # Frank and Wolfe's gap bounds the distance to the minimum, whatever z is.
            gap = weights @ heights - np.minimum.reduceat(heights, self.starts).sum()
            if size <= NEGLIGIBLE**2 or gap <= GAP * size or x @ z <= GAP**2 * size:
                break
            roots = np.sqrt(x / z)
            scaled = self._centred(points, x / z) * roots[:, None]
            matrix = scaled.T @ scaled
            matrix[np.diag_indices_from(matrix)] += 1.0
            try:
                newton = partial(self._newton, Cholesky(matrix), scaled, heights, x, z)
            except np.linalg.LinAlgError:
                break
            predictor_corrector(x, z, newton, same_step=True)
        return best

    def _newton(
        self, normal: Cholesky, scaled: Floats, heights: Floats, x: Floats, z: Floats, rhs: Floats
    ) -> Direction:
        """With `W = x/z`, and `C` and `h = rhs/x − g + z` less their groups' `W`-weighted means:

        `(I + CᵀWC) Δp = CᵀW h` and `Δx = W (h − C Δp)`.
        """
        roots = np.sqrt(x / z)
        wanted = roots * self._centred((rhs / x - heights + z)[:, None], x / z)[:, 0]
        move = normal.solve(wanted @ scaled)
        change = roots * (wanted - scaled @ move)
        return move, change, (rhs - z * change) / x

    def _centred(self, rows: Floats, weights: Floats) -> Floats:
        means = np.add.reduceat(rows * self._normalised(weights)[:, None], self.starts)
        return rows - self._to_members(means)

    def _normalised(self, weights: Floats) -> Floats:
        return weights / self._to_members(np.add.reduceat(weights, self.starts))

    def _to_members(self, values: Floats) -> Floats:
        return np.repeat(values, self.sizes, axis=0)
