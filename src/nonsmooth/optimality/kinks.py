"""The places where a row sits on a kink of a unit, and the gradients on either side.

Every choice of sides gives one smooth piece of the row's prediction. If each unit has a bias,
every such piece is active somewhere nearby, so the hull of their gradients is Clarke's
subdifferential of that prediction.

For a direction `d`, let `f′(d)` be the prediction's one-sided derivative. A piece has
`f′(d) − J·d = Σ_k (∂f/∂σ_k) (σ′(z_k; ż_k) − s_k ż_k)`, where `s_k` is its slope at kink `k`, and
each bracket has the sign of the jump in slope. So if all `sign · (∂f/∂σ_k) · jump ≥ 0`, the piece
lies below `sign · f` to first order. Such a piece is called convex here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.core.activations import Activation
from nonsmooth.optimality.criteria import Pieces
from nonsmooth.optimality.deviations import Deviations

ON_KINK = 1e-8
"""The distance within which a row is on a kink, as a share of the unit's largest preactivation."""
NEAR_KINK = 1e-2
"""The distance within which it is too, if the other side changes it by no more than the
tolerance."""
ENUMERATED = 3
"""A row on up to this many kinks gets all its pieces at once."""
_STEP = 2.0**-26
_NEGLIGIBLE = 1e-8
"""The share of a layer's largest sensitivity below which a kink bends nothing."""


@dataclass(frozen=True, eq=False)
class Places:
    """One entry for each row and unit on or near a kink, sorted by row."""

    rows: Ints
    layers: Ints
    units: Ints
    slopes: Floats
    """Entries × 2: to the left and to the right."""
    on_right: Bools
    slack: Floats
    """What the other side would change the loss by, in tolerances; 0 up to one tolerance."""

    def __getitem__(self, which: Ints | Bools | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[which] for field in fields(self)))


def find_places(deviations: Deviations) -> Places:
    network, z = deviations.network, deviations.derivatives.forward.z
    kinks = [
        (depth, kink, _one_sided_slopes(activation, kink))
        for depth, activation in enumerate(network.activations)
        for kink in activation.kinks
    ]
    none = np.zeros(0, dtype=np.intp)
    found = [(none, none, none, np.zeros((0, 2)), none > 0, np.zeros(0))]
    if kinks:
        # A flat side in a later layer must not hide that an earlier unit matters.
        steep = [slopes.T.copy() for slopes in deviations.derivatives.slopes]
        for depth, kink, slopes in kinks:
            steep[depth][_within(z[depth], kink, ON_KINK).T] = slopes[np.abs(slopes).argmax()]
        effects = network.derivatives(deviations.z[:, :0], deviations.z, slopes=steep).sensitivities
    for depth, kink, slopes in kinks:
        effect = np.abs(np.broadcast_to(effects[depth], z[depth].shape)).max(axis=1)
        units, rows = np.nonzero(_within(z[depth], kink, NEAR_KINK) & (effect > 0)[:, None])
        offsets = z[depth][units, rows] - kink
        slack = np.abs(offsets) * np.ptp(slopes) * effect[units] / deviations.tol
        slack[_within(z[depth], kink, ON_KINK)[units, rows] | (slack <= deviations.unit_loss)] = 0.0
        pairs = np.tile(slopes, (len(rows), 1))
        found.append((rows, np.full_like(rows, depth), units, pairs, offsets > 0, slack))
    places = Places(*map(np.concatenate, zip(*found, strict=True)))
    return places[np.argsort(places.rows, kind="stable")]


def _within(z: Floats, kink: float, share: float) -> Bools:
    return np.asarray(np.abs(z - kink) <= share * np.abs(z).max(axis=1, keepdims=True))


def _one_sided_slopes(activation: Activation, kink: float) -> Floats:
    points = kink + _STEP * max(1.0, abs(kink)) * np.array([-1.0, 0.0, 1.0])
    slopes: Floats = np.diff(activation.value(points)) / np.diff(points)
    return slopes


class Kinks:
    """The pieces that some places give the rows of a network."""

    def __init__(self, deviations: Deviations, places: Places) -> None:
        self.deviations, self.places = deviations, places
        self.counts = np.bincount(places.rows, minlength=len(deviations.z))
        self._starts = np.cumsum(self.counts) - self.counts

    def split(self, pieces: Pieces) -> Pieces:
        """Each signed row as one piece for every choice of sides, if those are few."""
        counts = self.counts[pieces.rows]
        copies = 2 ** np.where((counts <= ENUMERATED) & (pieces.signs != 0), counts, 0)
        pieces = pieces[np.repeat(np.arange(len(pieces)), copies)]
        numbers = np.arange(len(pieces)) - np.repeat(np.cumsum(copies) - copies, copies)
        bits = np.arange(counts.max(initial=0)).clip(max=ENUMERATED)
        return self._crossing(pieces, (numbers[:, None] >> bits) % 2 == 1)

    def entered(self, pieces: Pieces, direction: Floats) -> Pieces:
        """For the rows with too many pieces to list, those that a step along `direction` enters."""
        crowded = self.counts[pieces.rows] > ENUMERATED
        pieces = pieces[crowded & ~pieces.crossed.any(axis=1)]
        deviations, places = self.deviations, self.places
        change, derivatives = deviations.network.with_parameters(direction), deviations.derivatives
        rates = change.preactivations(deviations.problem.X[pieces.rows])
        crossed = np.zeros_like(pieces.crossed)
        for depth, (piece, slot, place) in enumerate(self._by_layer(pieces)):
            rightward = rates[piece, places.units[place]] > 0
            crossed[piece, slot] = rightward != places.on_right[place]
            if depth + 1 < len(change.layers):
                # ż_(l+1) = W_(l+1) (σ′ ∘ ż_l) + Ṫ_(l+1) a_(l+1)
                slopes = derivatives.slopes[depth].T[pieces.rows]
                slopes[piece, places.units[place]] = places.slopes[place, rightward.astype(int)]
                inputs = derivatives.forward.inputs[depth + 1].T[pieces.rows]
                rates = (slopes * rates) @ deviations.network.layers[depth + 1].weights.T
                rates += inputs @ change.layers[depth + 1].table.T
        return self._crossing(pieces, crossed)

    def slopes(self, pieces: Pieces) -> list[Floats] | None:
        """For each layer, pieces × units; None if they are just the derivatives."""
        if not pieces.crossed.size:
            return None
        places = self.places
        layers = [slopes.T[pieces.rows] for slopes in self.deviations.derivatives.slopes]
        for slopes, (piece, slot, place) in zip(layers, self._by_layer(pieces), strict=True):
            sides = places.on_right[place] != pieces.crossed[piece, slot]
            slopes[piece, places.units[place]] = places.slopes[place, sides.astype(int)]
        return layers

    def concave(self, pieces: Pieces) -> Bools:
        """Mark the kinks that keep each piece from being convex, laid out like `crossed`."""
        concave, places = np.zeros_like(pieces.crossed), self.places
        if not concave.size:
            return concave
        z = self.deviations.z[pieces.rows]
        derivatives = self.deviations.network.derivatives(z[:, :0], z, slopes=self.slopes(pieces))
        for depth, (piece, slot, place) in enumerate(self._by_layer(pieces)):
            shape = derivatives.deltas[depth].shape
            effects = np.broadcast_to(derivatives.sensitivities[depth], shape)
            jumps = np.sign(places.slopes[place, 1] - places.slopes[place, 0])
            bends = pieces.signs[piece] * effects[places.units[place], piece] * jumps
            reached = (places.slack[place] == 0) | pieces.crossed[piece, slot]
            concave[piece, slot] = reached & (bends < -_NEGLIGIBLE * np.abs(effects).max())
        return concave

    def indices(self, pieces: Pieces) -> Ints:
        """The place that each entry of `crossed` stands for, where it stands for one."""
        return self._starts[pieces.rows, None] + np.arange(pieces.crossed.shape[1])

    def _crossing(self, pieces: Pieces, crossed: Bools) -> Pieces:
        piece, slot = np.nonzero(crossed)
        slack = self.places.slack[self._starts[pieces.rows[piece]] + slot]
        slack = pieces.slack + np.bincount(piece, slack, len(pieces))
        return replace(pieces, slack=slack, crossed=crossed)

    def _by_layer(self, pieces: Pieces) -> Iterator[tuple[Ints, Ints, Ints]]:
        """For each layer, the pieces on its kinks, the columns of `crossed`, and the places."""
        exists = np.arange(pieces.crossed.shape[1]) < self.counts[pieces.rows, None]
        piece, slot = np.nonzero(exists)
        place = self._starts[pieces.rows[piece]] + slot
        for depth in range(len(self.deviations.network.layers)):
            here = self.places.layers[place] == depth
            yield piece[here], slot[here], place[here]
