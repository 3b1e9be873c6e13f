"""The search for multipliers `u` with `Σ u_i J_i = 0`.

The pieces within the tolerance of being active are tried first. A fit that is within the
tolerance of the optimal loss can still need a piece that is further off, with a small multiplier.
So the next nearest pieces are tried too, with one more coordinate that charges each multiplier
for its piece's slack. That coordinate reaches `THRESHOLD` when the charge reaches the tolerance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from nonsmooth.arrays import Bools, Floats
from nonsmooth.optimality.deviations import THRESHOLD
from nonsmooth.optimality.gradients import Gradients
from nonsmooth.optimality.kinks import ENUMERATED, Kinks, Places
from nonsmooth.optimality.multipliers import nearest_mixture
from nonsmooth.optimality.pieces import Pieces
from nonsmooth.solvers.linalg.dense import smallest

LARGE = 2e9
"""Operations of one solve, from which further solves are rationed."""
_FARTHEST_KINK = 1e3
"""In tolerances of the loss."""
_MAX_SOLVES = 60
_NO_WEIGHT = 1e-9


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
        return self.pieces[self.weights > _NO_WEIGHT]

    @property
    def multipliers(self) -> Floats:
        mixed = np.where(self.weights > _NO_WEIGHT, self.weights * self.pieces.signs, 0.0)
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

    def pinned(self, found: Certificate) -> Iterator[Certificate]:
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
        """Without the pieces that have a `barred` kink. None if that leaves a group empty."""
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
