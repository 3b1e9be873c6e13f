"""What can be learnt about a monotone function from its values alone.

Users may give an `Activation` as one function. `probe` finds its direction and range on a grid,
`SearchedInverse` inverts it by bisection, and `Slope` differentiates it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.errors import InputError

Elementwise = Callable[[Floats], Floats]

_NEAR = 16.0
"""Within this of zero a function must be finite, and is probed evenly; beyond, geometrically."""
_OUTWARD = np.concatenate([np.linspace(0, _NEAR, 513)[1:], _NEAR * 2 ** np.arange(0.5, 96, 0.5)])
"""The positive inputs that are tried: steps of 1/32 up to `_NEAR`, then factors of √2 to 1e30."""
_PROBES = np.concatenate([-_OUTWARD[::-1], [0.0], _OUTWARD])
_ROUNDING = 1e-14
"""The relative error of a value; a fall smaller than this does not break monotonicity."""
_SMALLEST_TERM = 1e-2
"""A value near zero may be the difference of two numbers of this size, and have their rounding."""
_AT_LIMIT = 1e-12
"""A function is bounded if its outermost step is below this share of its *span*, which is how far
it rises within `_NEAR` of zero."""
_VISIBLE_STEP = 1e-9
"""The share of the span that tells a true flat stretch from saturation in floating point."""


@dataclass(frozen=True)
class Shape:
    """What `probe` found out about a function. `domain` is where its values are finite."""

    increasing: bool
    domain: tuple[float, float]
    range: tuple[float, float]
    flat_at_ends: bool
    """It attains an end of its range, as ReLU does, and does not just near it."""
    flat_inside: bool
    """It is constant on an interval between the ends of its range."""


def probe(name: str, value: Elementwise) -> Shape:
    """Evaluate `value` on a wide grid, and refuse it unless it is monotone there."""
    try:
        with np.errstate(all="ignore"):
            values = np.asarray(value(_PROBES.copy()), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Activation {name!r} must work on a NumPy array: {error}") from error
    near = np.abs(_PROBES) <= _NEAR
    if values.shape != _PROBES.shape or not np.isfinite(values[near]).all():
        raise InputError(f"Activation {name!r} must give one finite number for each real input.")
    # Keep the stretch around zero on which no value overflows.
    broken = _PROBES[~np.isfinite(values)]
    usable = broken[broken < 0].max(initial=-np.inf) < _PROBES
    usable &= broken[broken > 0].min(initial=np.inf) > _PROBES
    points, values, near = _PROBES[usable], values[usable], near[usable]
    increasing = bool(values[-1] > values[0])
    rising = values if increasing else -values
    steps = np.diff(rising)
    noise = _ROUNDING * np.maximum(np.abs(rising[1:]), np.abs(rising[near]).min() + _SMALLEST_TERM)
    if values[0] == values[-1] or np.any(steps < -noise):
        raise InputError(
            f"Activation {name!r} is constant or not monotone, so bisection does not apply. "
            "Use a function that only rises or only falls."
        )
    span = np.ptp(rising[near]) or np.ptp(rising)
    bottom = rising[0] if steps[0] <= _AT_LIMIT * span else -np.inf
    top = rising[-1] if steps[-1] <= _AT_LIMIT * span else np.inf
    inside = (rising[1:] > bottom + _VISIBLE_STEP * span) & (
        rising[1:] < top - _VISIBLE_STEP * span
    )
    # A saturating function also ends flat in floating point, but gets there by tiny steps.
    moving = steps[steps > 0]
    abrupt = (steps[0] <= 0 and moving[0] > _VISIBLE_STEP * span) or (
        steps[-1] <= 0 and moving[-1] > _VISIBLE_STEP * span
    )
    limits = (float(bottom), float(top)) if increasing else (-float(top), -float(bottom))
    domain = float(points[0]), float(points[-1])
    return Shape(increasing, domain, limits, bool(abrupt), bool(np.any(inside & (steps <= 0))))


def first_reaching(rising: Elementwise, targets: Floats, domain: tuple[float, float]) -> Floats:
    """For each target, the least `z` with `rising(z) ≥ target`, exact to the last bit.

    It is −∞ if all of `domain` reaches the target, and +∞ if none of it does.
    """

    # Bisect on a double's rank among all doubles: its bits read as an integer, with its sign. That
    # keeps the order, and 64 halvings leave one double.
    def number(rank: np.ndarray) -> Floats:
        return np.asarray(np.copysign(np.abs(rank).view(np.float64), rank))

    ends = np.array(domain)
    first, last = np.abs(ends).view(np.int64) * np.sign(ends).astype(np.int64)
    below, above = np.full(targets.shape, first), np.full(targets.shape, last)
    with np.errstate(all="ignore"):
        for _ in range(64):
            # The mean of two integers, without overflow.
            middle = (below >> 1) + (above >> 1) + (below & above & 1)
            reached = rising(number(middle)) >= targets
            below, above = np.where(reached, below, middle), np.where(reached, middle, above)
        least, most = rising(ends)
    return np.where(targets <= least, -np.inf, np.where(targets > most, np.inf, number(above)))


@dataclass(frozen=True)
class Reflected:
    """`outer · function(inner · z)` for signs `outer` and `inner`."""

    function: Elementwise
    outer: float = 1.0
    inner: float = 1.0

    def __call__(self, z: Floats) -> Floats:
        return self.outer * self.function(self.inner * z)


@dataclass(frozen=True)
class SearchedInverse:
    """A monotone function's inverse, by bisection. On a flat stretch, the point nearest 0."""

    function: Elementwise
    shape: Shape

    def preimage(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The ends of the interval `{z : low ≤ function(z) ≤ high}`."""
        start, stop = self.shape.domain
        sign = 1.0 if self.shape.increasing else -1.0
        low, high = (low, high) if self.shape.increasing else (-high, -low)
        # The upper end is found as the lower end of the function turned through 180°.
        return (
            first_reaching(Reflected(self.function, sign), low, (start, stop)),
            -first_reaching(Reflected(self.function, -sign, -1.0), -high, (-stop, -start)),
        )

    def __call__(self, y: Floats) -> Floats:
        start, stop = self.preimage(y, y)
        return np.minimum(np.maximum(start, 0.0), stop)


@dataclass(frozen=True)
class Slope:
    """The derivative by central differences."""

    function: Elementwise
    step: float = 1e-6
    """Relative to `max(|z|, 1)`. It balances the formula's error against rounding."""

    def __call__(self, z: Floats) -> Floats:
        step = self.step * np.maximum(np.abs(z), 1.0)
        return (self.function(z + step) - self.function(z - step)) / (2 * step)
