"""The search for multipliers `u` with `Σ u_i J_i = 0`.

`J_i` is the gradient of the prediction at row `i`. The loss is made of smooth *pieces*: a row with
a sign, and a side at each kink of an activation that it sits on (such a row and unit is a *place*).
A piece is *active* if it attains the loss, and its *slack* is how far it is from that, in
tolerances. The multipliers are a mixture of the active pieces, with weights that sum to 1 in each
*group*: all pieces under the uniform loss, and each row's under the Manhattan loss. Such a mixture,
with what it leaves of the gradient, is a `Certificate`.

The pieces within the tolerance of being active are tried first. A fit that is within the
tolerance of the optimal loss can still need a piece that is further off, with a small multiplier.
So the next nearest pieces are tried too, with one more coordinate that charges each multiplier
for its piece's slack. That coordinate reaches `THRESHOLD` when the charge reaches the tolerance.

Each try finds the mixture of gradients that comes nearest to zero:

    minimise ‖centre + Σ x_a points_a‖   over x ≥ 0 with Σ x_a = 1 in each group

One group makes this the nearest point of a convex hull, and groups of two that of a zonotope.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.optimality.criteria import Pieces
from nonsmooth.optimality.deviations import THRESHOLD
from nonsmooth.optimality.gradients import Gradients
from nonsmooth.optimality.kinks import ENUMERATED, Kinks, Places
from nonsmooth.solvers.linalg.dense import Cholesky, smallest
from nonsmooth.solvers.linalg.mehrotra import MAX_STEPS, Direction, predictor_corrector

NEGLIGIBLE = 1e-8
"""A distance that is zero for the check's purposes."""
GAP = 1e-6
"""How far from the least the squared distance may be, as a share of it."""
_ACTIVE_SET_SIZE = 600
"""Up to this many points in a solution, an active-set method is quick, and gives exact zeros."""
_MAX_ROUNDS = 200
_REFINEMENTS = 3
_NO_WEIGHT = 1e-13
"""The share of an even weight that stands in for a negative one from least squares."""
LARGE = 2e9
"""Operations of one solve, from which further solves are rationed."""
_FARTHEST_KINK = 1e3
"""The furthest kink whose other side is tried, by what that would change the loss, in
tolerances."""
_MAX_SOLVES = 60
_UNUSED_WEIGHT = 1e-9
"""The weight in a mixture below which a piece is not reported as used."""


@dataclass(frozen=True, eq=False)
class Certificate:
    kinks: Kinks
    pieces: Pieces
    weights: Floats
    fixed: Floats
    """The multipliers of the rows that have no pieces."""
    residual: float
    ascent: Floats
    """A combination of the gradients; the loss falls in the opposite direction."""

    @property
    def holds(self) -> bool:
        return self.residual <= THRESHOLD

    @property
    def used(self) -> Pieces:
        return self.pieces[self.weights > _UNUSED_WEIGHT]

    @property
    def multipliers(self) -> Floats:
        mixed = np.where(self.weights > _UNUSED_WEIGHT, self.weights * self.pieces.signs, 0.0)
        return self.fixed + np.bincount(self.pieces.rows, mixed, len(self.fixed))


@dataclass(frozen=True, eq=False)
class CertificateSearch:
    gradients: Gradients
    candidates: Pieces
    places: Places

    def strict(self) -> Certificate:
        active = self.candidates[self.candidates.slack <= 1]
        active = replace(active, slack=np.zeros(len(active)))
        return self._among(active, self.places[self.places.slack == 0])

    def widened(self, strict: Certificate) -> Certificate:
        """A certificate that holds, or else `strict` with a better direction."""
        width, slack = self.gradients.width, self.candidates.slack
        near = smallest(slack, int(np.sum(slack <= 1)) + self._extra)
        chosen = self.candidates[near[slack[near] <= 1 / THRESHOLD]]
        _, fixed = self._completed(chosen, self.places[:0])
        counted = fixed != 0
        counted[chosen.rows] = True
        limit = _FARTHEST_KINK * self.gradients.deviations.unit_loss
        places = self.places[counted[self.places.rows] & (self.places.slack <= limit)]
        places = places[np.sort(smallest(places.slack, np.sum(places.slack == 0) + width))]
        if not (chosen.slack > 1).any() and not places.slack.any():
            return strict
        wider = self._among(chosen, places)
        # A direction that heeds the nearly active pieces goes further before one of them stops it.
        return wider if wider.holds else replace(strict, ascent=wider.ascent)

    @property
    def is_large(self) -> bool:
        """Whether widening costs enough to look for a descent first."""
        return self._operations(min(len(self.candidates), self._extra)) > LARGE

    def convex(self, found: Certificate) -> Certificate | None:
        """A certificate of convex pieces only, which rules out any descent to first order."""
        if not found.kinks.concave(found.used).any():
            return found
        sharper = self._without(found, found.kinks.concave(found.pieces))
        return sharper if sharper is not None and sharper.holds else None

    def one_sided_failures(self, found: Certificate) -> Iterator[Certificate]:
        """Failures with one side chosen at each concave kink, which bounds the loss from above."""
        concave = found.kinks.concave(found.pieces)
        places, positions = np.unique(
            found.kinks.indices(found.pieces)[concave], return_inverse=True
        )
        choices = np.array(list(product([False, True], repeat=ENUMERATED)))[:, : len(places)]
        choices = np.unique(choices, axis=0)[: self._solves(found.pieces)]
        for choice in choices:
            other_side = np.zeros_like(concave)
            other_side[concave] = found.pieces.crossed[concave] != choice[positions % ENUMERATED]
            failure = self._without(found, other_side)
            if failure is not None and not failure.holds:
                yield failure

    @property
    def _extra(self) -> int:
        return 4 * self.gradients.width + 50

    def _operations(self, count: int) -> int:
        return count * self.gradients.width * min(count, self.gradients.width)

    def _solves(self, pieces: Pieces) -> int:
        return int(np.clip(LARGE / max(self._operations(len(pieces)), 1), 2, _MAX_SOLVES))

    def _completed(self, chosen: Pieces, places: Places) -> tuple[Pieces, Floats]:
        deviations = self.gradients.deviations
        return deviations.criterion.completed(chosen, deviations.values, np.unique(places.rows))

    def _among(self, chosen: Pieces, places: Places) -> Certificate:
        """Rows on many kinks gain, round by round, the piece that the best direction enters."""
        kinks = Kinks(self.gradients.deviations, places)
        pieces, fixed = self._completed(chosen, places)
        pieces = kinks.split(pieces)
        found = self._solved(kinks, pieces, fixed)
        for _ in range(self._solves(pieces)):
            if found.holds or pieces.crossed.shape[1] <= ENUMERATED:
                break
            entered = kinks.entered(pieces, -self.gradients.to_parameters(found.ascent))
            pieces = Pieces.joined(pieces, entered).distinct()
            if len(pieces) == len(found.pieces):
                break
            found = self._solved(kinks, pieces, fixed)
        return found

    def _without(self, found: Certificate, barred: Bools) -> Certificate | None:
        """Solve again without the pieces that have a `barred` kink. None if that leaves a group
        empty.
        """
        kept = np.flatnonzero(~barred.any(axis=1))
        groups = self.gradients.deviations.criterion.groups(found.pieces)
        if len(np.unique(groups[kept])) < len(np.unique(groups)):
            return None
        return self._solved(found.kinks, found.pieces[kept], found.fixed)

    def _solved(self, kinks: Kinks, pieces: Pieces, fixed: Floats) -> Certificate:
        gradients, deviations = self.gradients, self.gradients.deviations
        groups = deviations.criterion.groups(pieces)
        pieces = pieces[np.argsort(groups, kind="stable")]
        points = np.empty((len(pieces), gradients.width + 1))
        if len(pieces):
            points[:, :-1] = gradients.at(pieces.rows, kinks.slopes(pieces))
        points[:, :-1] *= pieces.signs[:, None]
        points[:, -1] = THRESHOLD * pieces.slack
        points /= deviations.unit_loss
        centre = np.append(gradients.combination(fixed), 0.0) / deviations.unit_loss
        weights = nearest_mixture(centre, points, np.sort(groups))
        nearest = centre + weights @ points
        residual = float(np.linalg.norm(nearest))
        return Certificate(kinks, pieces, weights, fixed, residual, nearest[:-1])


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
        """Solve by interior points. With `g = P (centre + Pᵀx)`, `g − z` is constant in a group,
        and `x∘z = 0`.
        """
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
        """The Newton step. With `W = x/z`, and `C` and `h = rhs/x − g + z` centred by `W` in each
        group:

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
