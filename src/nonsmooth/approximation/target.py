"""The user's function, weight and parity, checked and reduced to one form of problem.

`f` is the function and `w` the weight. Every approximation is written `r = z · p/q`, where `p` and
`q` are the polynomials to be found, and the factor `z` is known beforehand:

- With a parity, `p` and `q` are polynomials in `x²`, and only `x ≥ 0` matters. For an odd
  function, `z` is `x`, or `1/x` if the domain leaves out zero.
- A relative error is finite only if `r` vanishes wherever `f` does, so `z` holds those zeros.

What is left is to minimise the largest `|w z · p/q − w f|` over `p` and `q`.
"""

from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from nonsmooth.approximation.domain import MAX_ZOOMS, Domain, Function
from nonsmooth.approximation.rational import PRECISE, Degrees, Rational, decimals
from nonsmooth.arrays import Floats
from nonsmooth.errors import InputError

Parity = Literal["even", "odd"] | None

EPS = float(np.finfo(float).eps)
SCAN = 1025
"""The points in each interval at which a function is first looked at."""
_ASYMMETRY = 1e-9
"""A function lacks a parity if it departs from it by this share of its largest value."""
_JUMP = 1e-6
"""The smallest jump that is reported, as a share of the largest `|f|`."""
_CLOSE_ZEROS = 4
"""How many times the surroundings of new zeros are searched for more."""
_NOISY = 1e-10
"""Near a zero, values with a larger relative error than this are taken for rounding noise."""


class CheckedFunction:
    """A user's function of arrays or of numbers, as one of arrays that returns finite doubles."""

    def __init__(self, function: Any, name: str) -> None:
        if not callable(function):
            raise InputError(f"{name} is {function!r}. Give a function of x.")
        self.function, self.name = function, name
        self.remedy = f"Leave that point out of the domain, or define {name} there."
        self.with_array = ""
        """Why it is taken for a function of numbers."""

    def _at_number(self, x: float) -> Any:
        try:
            return self.function(x)
        except (ArithmeticError, ValueError) as error:  # As `math` reports what NumPy calls NaN.
            raise InputError(f"{self.name} fails at x = {x!r}: {error}. {self.remedy}") from error
        except (TypeError, AttributeError, IndexError) as error:
            raise InputError(
                f"{self.name} must take an array or a number, and return one real number for each "
                f"x. With an array it {self.with_array}, and with x = {x!r} it raised {error!r}."
            ) from error

    def __call__(self, x: Floats) -> Floats:
        if not self.with_array:
            try:
                values = np.asanyarray(self.function(x.copy()))
                if values.shape != x.shape:
                    self.with_array = f"gave the shape {values.shape} for {x.shape}"
            except (TypeError, ValueError, AttributeError) as error:
                self.with_array = f"raised {error!r}"
        numbers = [self._at_number(each) for each in x.tolist()] if self.with_array else None
        try:
            values = values if numbers is None else np.array(numbers)
            if values.shape != x.shape or values.dtype.kind not in "biufO":
                raise TypeError
            # A masked value, as from `np.ma.log`, hides a number that means nothing.
            values = np.ma.filled(values.astype(float, copy=False), np.nan)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{self.name} must return one real number for each x.") from None
        if not (finite := np.isfinite(values)).all():
            at = finite.argmin()
            raise InputError(
                f"{self.name} is not finite on the domain: it is {values[at]} at "
                f"x = {float(x[at])!r}. {self.remedy}"
            )
        return values


class Root(NamedTuple):
    """The factor `(x − at − correction) ** power` of `z`."""

    at: float
    power: int
    correction: float = 0.0
    """From the nearest double to the zero itself, as for the cosine's at π/2."""
    radius: float = 0.0
    """The error at a nearer point is measured at this distance instead."""
    noisy: bool = False
    """Whether `f`'s own rounding swamps its values within the radius."""


@dataclass(frozen=True, eq=False)
class Factor:
    """`z(x)`: a constant times the roots' factors."""

    size: float
    """A power of two near the largest `|f|`, which keeps `p/q` far from overflow."""
    roots: tuple[Root, ...] = ()

    def __call__(self, x: Floats) -> Floats:
        values = np.full(len(x), self.size)
        for root in self.roots:
            values *= (x - root.at - root.correction) ** root.power
        return values


@dataclass(frozen=True, eq=False)
class Target:
    """A function to approximate on a domain, and how its error is measured."""

    f: Function
    domain: Domain
    weight: Function | Literal["relative"] | None
    factor: Factor
    parity: Parity
    size: float
    """The largest `|w f|`, to which rounding errors are proportional."""

    @classmethod
    def of(cls, f: Any, domain: Domain, weight: Any, parity: Any) -> Self:
        """From the arguments of `approximate`."""
        if np.ndim(parity) or parity not in (None, "even", "odd"):
            raise InputError(f"parity is {parity!r}. Give 'even', 'odd' or None.")
        f, grid = CheckedFunction(f, "f"), domain.grid(SCAN)
        largest = size = _largest_value(f, "f", domain, grid)
        if parity:
            _require_parity(f, "f", parity, domain, grid)
        roots: list[Root] = []
        if callable(weight):
            weight = CheckedFunction(weight, "weight")
            _largest_value(weight, "weight", domain, grid)
            if (weights := weight(grid)).min() < 0 or not weights.any():
                raise InputError(
                    f"weight is {weights.min():g} at x = {float(grid[weights.argmin()])!r}. Give "
                    "a weight that is nowhere negative, and positive somewhere."
                )
            if parity:
                _require_parity(weight, "weight", "even", domain, grid)
            size = float(np.abs(weights * f(grid)).max())
        elif isinstance(weight, str) and weight == "relative":
            size = 1.0
            half = domain.folded() if parity else domain
            roots = _zeros(_mirrored(f, domain, parity), half)
            if parity:
                roots += [r._replace(at=-r.at, correction=-r.correction) for r in roots if r.at]
        elif weight is not None:
            raise InputError(f"weight is {weight!r}. Give 'relative', a function of x, or None.")
        # At 0, an odd function has a zero of odd order, and an even one of even order or none.
        at_origin = sum(root.power for root in roots if root.at == 0)
        if parity and at_origin % 2 != (parity == "odd"):
            if at_origin:
                raise InputError(f"f has a zero of order {at_origin} at 0, so it is not {parity}.")
            if weight == "relative" and domain.contains(np.zeros(1))[0]:
                raise InputError("f is not zero at 0, so it is not odd. Leave out parity.")
            roots.append(Root(0.0, 1))
        factor = Factor(2.0 ** (int(np.frexp(largest)[1]) - 1), tuple(roots))
        if not (np.isfinite(size) and np.isfinite(factor(grid)).all()):
            raise InputError(
                "f times the weight, or times the factors for its zeros, is too large for doubles. "
                "Scale x, f and the weight, so that they are nearer to 1."
            )
        return cls(f, domain, weight, factor, parity, size)

    @property
    def squared(self) -> bool:
        """Whether `p` and `q` are polynomials in `x²`."""
        return self.parity is not None

    @property
    def measure(self) -> str:
        return "weighted" if callable(self.weight) else self.weight or "absolute"

    def caveats(self) -> list[str]:
        """A sentence on each part of the domain where the error is not measured."""
        return [
            f"Within {root.radius:.1g} of its zero at x = {root.at:.10g}, f's own rounding swamps "
            "its values, so the relative error is not measured there."
            for root in self.factor.roots
            if root.noisy
        ]

    def jump(self) -> float | None:
        """A point of the domain where `f` jumps, if one is found.

        It zooms in, 16-fold each round, on the 16 steps of a grid that look most like a jump.
        """
        x = self.domain.grid(SCAN)
        values, steps = self.f(x), np.diff(x)
        slopes = np.diff(values) / steps
        joined = np.diff(self.domain.interval_of(x)) == 0
        # The suspects are the steps that rise least like their neighbours.
        bends = np.abs(np.diff(slopes, prepend=slopes[1], append=slopes[-2]))
        order = np.argsort(-np.maximum(bends[1:], bends[:-1]) * steps)
        suspects = order[joined[order]][:16]
        low, high, rises = x[suspects], x[suspects + 1], np.zeros(len(suspects))
        for _ in range(MAX_ZOOMS):
            points = np.linspace(low, high, 17, axis=1).clip(low[:, None], high[:, None])
            changes = np.diff(self.f(points.ravel()).reshape(points.shape))
            changes = np.abs(changes - np.median(changes, axis=1, keepdims=True))
            rows, part, earlier = np.arange(len(low)), changes.argmax(axis=1), rises
            # Across a jump, the change stays as the step shrinks. At a cusp, it fades.
            stays = changes[rows, part] > np.maximum(0.4 * earlier, _JUMP * np.abs(values).max())
            if not stays.any():
                return None
            rows, part = rows[stays], part[stays]
            low, high = points[rows, part], points[rows, part + 1]
            rises = np.maximum(changes[rows, part], earlier[rows])
        for at, step in zip(
            low.tolist(), np.maximum(high - low, np.spacing(abs(low))), strict=True
        ):
            # Far from zero, f changes by steps from each double to the next. A jump stands out.
            changes = np.abs(np.diff(self.f(self.domain.select(at + step * np.arange(-8, 9)))))
            if changes.max() > 4 * np.median(changes):
                return 0.0 if abs(at) < EPS * min(self.domain.width, 1.0) else at
        return None

    def halved(self) -> Self:
        """With a parity, the same problem on `x ≥ 0`."""
        if not self.parity:
            return self
        f, weight = _mirrored(self.f, self.domain, self.parity), self.weight
        if callable(weight):
            weight = _mirrored(weight, self.domain, "even")
        return replace(self, f=f, weight=weight, domain=self.domain.folded())

    def forms(self, n: int, m: int) -> list[tuple[Self, Degrees]]:
        """The forms `z · p/q` that make up the type `(n, m)`, with the degrees of `p` and `q`."""
        roots, step = self.factor.roots, 2 if self.parity else 1
        spent = sum(root.power for root in roots)
        forms = [(self, ((n - spent) // step, m // step))] if n >= spent else []
        if self.parity == "odd" and m and not self.domain.contains(np.zeros(1))[0]:
            # An odd function is odd over even, or even over odd. One form may contain the other.
            spent -= 1
            if n >= spent and (m % 2 or n % 2 == 0):
                pole = tuple(root if root.at else Root(0.0, -1) for root in roots)
                other = replace(self, factor=replace(self.factor, roots=pole))
                forms = forms if m % 2 == n % 2 else []
                forms.append((other, ((n - spent) // 2, (m - 1) // 2)))
        if not forms:
            places = ", ".join(f"{root.at:.6g}" for root in sorted(roots)[:5])
            places += ", …" * (len(roots) > 5)
            raise InputError(
                f"The approximation must vanish at x = {places}, which takes a numerator of "
                f"degree {spent} or more. Raise the degree."
            )
        return forms

    def near_zeros(self) -> Floats:
        """Points that close in on each zero of `f`, where a relative error is easily lost."""
        steps = np.outer([-1, 1], 10.0 ** np.arange(12)).ravel()
        return np.ravel([root.at + root.radius * steps for root in self.factor.roots])

    def off_zeros(self, x: Floats) -> Floats:
        """Move each point that is within a zero's `radius` out to that distance.

        A relative error is 0/0 at a zero of `f`, and mostly rounding right beside it.
        """
        for root in self.factor.roots:
            if root.radius and (near := np.abs(x - root.at) < root.radius).any():
                step = np.where(x < root.at, -root.radius, root.radius)
                step[~self.domain.contains(root.at + step)] *= -1
                x = np.where(near, root.at + step, x)
        return x

    def sample(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The points, moved aside from any zero by `off_zeros`, and `f` and the weight there."""
        x = self.off_zeros(x)
        values = self.f(x)
        if self.weight is None:
            return x, values, np.ones(len(x))
        if callable(self.weight):
            return x, values, self.weight(x)
        if not np.isfinite(weights := 1 / np.abs(values)).all():
            raise _no_relative_error(x[weights.argmax()], "vanishes")
        return x, values, weights

    def errors(self, rational: Rational, x: Floats) -> Floats:
        """`w (r − f)`."""
        x, values, weights = self.sample(x)
        return weights * (self.factor(x) * rational(x) - values)

    def proven_errors(self, rational: Rational, x: Floats) -> tuple[Floats, Floats]:
        """The signs of `(r − f) q / z`, and sizes that `w |r − f|` is sure to reach.

        `r` is computed to 60 digits. `f` is trusted to one unit in its last place.
        """
        x, values, weights = self.sample(x)
        p, q = rational.precisely(x)
        with localcontext(PRECISE):
            z = decimals(np.full(len(x), self.factor.size))
            for root in self.factor.roots:
                z *= (decimals(x) - Decimal(root.at) - Decimal(root.correction)) ** root.power
            errors = z * p / q - decimals(values)
            signs = np.sign(errors * q * z).astype(float)
        sizes = weights * np.abs(errors.astype(float))
        doubt = EPS * (weights * np.abs(values) + 2 * sizes)
        for root in self.factor.roots:
            # A rival's zero may lie a little aside: where ours is uncertain, or just outside.
            leeway = _NOISY * root.radius if root.noisy else abs(root.correction) * sizes
            if root.radius:
                doubt += root.power * leeway / np.abs(x - root.at)
        return signs, np.maximum(sizes - doubt, 0.0)


def _mirrored(function: Function, domain: Domain, parity: Parity) -> Function:
    """The function on `|x|`, called only within its domain."""
    if not parity or domain.low[0] >= 0:
        return function

    def on_half(x: Floats) -> Floats:
        signs = np.where(domain.contains(x), 1.0, -1.0)
        return function(signs * x) * (signs if parity == "odd" else 1.0)

    return on_half


def _require_parity(
    function: Function, name: str, parity: Parity, domain: Domain, grid: Floats
) -> None:
    x = grid[domain.contains(-grid)]
    if not len(x):
        return
    here, there = function(x), function(-x)
    departures = np.abs(here - there if parity == "even" else here + there)
    if departures.max() > _ASYMMETRY * np.abs(function(grid)).max():
        at = departures.argmax()
        raise InputError(
            f"{name} is not {parity}: it is {here[at]:.10g} at x = {x[at]:.10g}, and "
            f"{there[at]:.10g} at −x. Leave out parity, or keep the domain on one side of 0."
        )


def _largest_value(function: Function, name: str, domain: Domain, grid: Floats) -> float:
    """The largest size of a function, which must have no pole, even between two doubles."""
    at, values = domain.peaks(function, grid, rtol=0.01)
    # Some thousands of doubles away from a pole, the function is hundreds of times smaller.
    aside = at + 1e4 * np.spacing(at) * np.array([[-1.0], [1.0]])
    inside = domain.contains(aside.ravel()).reshape(aside.shape)
    beside = np.zeros(aside.shape)
    beside[inside] = np.abs(function(aside[inside]))
    largest = float(np.abs(values).max(initial=0.0))
    pole = (np.abs(values) > 100 * beside.max(axis=0)) & (beside.max(axis=0) > EPS * largest)
    # Far from zero, a smooth peak can be as narrow. But it is flat on top, and a pole is not.
    for x in at[pole & (np.abs(values) == largest)]:
        top = np.abs(function(domain.select(x + np.spacing(x) * np.arange(-4, 5))))
        if top.min() > 0.9 * largest:
            continue
        raise InputError(
            f"{name} is not finite on the domain: it has a pole at x = {x:.15g}. Leave "
            "a gap around that point, with a list of intervals."
        )
    return largest


def _no_relative_error(x: float, what: str) -> InputError:
    return InputError(
        f"f {what} at x = {x:.10g}, in a way that no polynomial or rational can follow in relative "
        "error. Leave that point out of the domain, or use an absolute error."
    )


def _zeros(f: Function, domain: Domain) -> list[Root]:
    """The zeros of `f`, found as the peaks of `1/f`."""

    def reciprocal(x: Floats) -> Floats:
        values = f(x)
        return np.copysign(1 / np.maximum(np.abs(values), 1e-300), values)

    grid, marks = domain.grid(SCAN), domain.landmarks
    marks = marks[f(marks) == 0]
    roots: list[Root] = []
    for _ in range(_CLOSE_ZEROS):
        at, heights = domain.peaks(reciprocal, grid, rtol=0.01)
        known = len(roots)
        # Rounding can spread a zero over many doubles. A landmark among them is the true one.
        for x in [*marks.tolist(), *at[np.argsort(-np.abs(heights))].tolist()]:
            if any(abs(x - root.at) <= max(root.radius, 4 * np.spacing(abs(x))) for root in roots):
                continue
            values = f(beside := domain.select(np.nextafter(x, [-np.inf, x, np.inf])))
            x = x if x in marks else float(beside[np.abs(values).argmin()])
            if np.abs(values).min() <= np.ptp(values) and (root := _root(f, domain, x)):
                roots.append(root)
        if len(roots) == known:
            break
        # Zeros within a step of the grid make one peak. Points that close in on one show the rest.
        steps = domain.width * np.outer([-1, 1], np.logspace(-12, -2, 81)).ravel()
        grid = domain.select(grid, *(root.at + steps for root in roots[known:]))
    return roots


def _root(f: Function, domain: Domain, x: float) -> Root | None:
    """The zero of `f` within one double of `x`, or None if `f` only jumps there."""
    low, high = domain.intervals[int(domain.interval_of(np.array([x]))[0])]
    side, room = (1.0, high - x) if high - x >= x - low else (-1.0, x - low)
    unit, value = float(np.spacing(abs(x))), f(np.array([x]))[0]
    # f is sampled at distances that grow tenfold, from some doubles away to the interval's end.
    nearest = max(64 * unit, 1e-30 * min(room, 1.0))
    distances = nearest * 10.0 ** np.arange(int(np.log10(room / nearest)))

    # The order is the slope of log |f| against log |x − zero|, where that is first steady.
    slopes = np.diff(np.log10(np.abs(f(x + side * distances))))
    steady = np.flatnonzero((np.abs(np.diff(slopes)) < 0.02) & (slopes[1:] > 0.02))
    if not len(steady):
        if value:
            return None
        raise _no_relative_error(x, "vanishes")
    order = slopes[steady[0] + 1]
    power = round(order)
    if not power or abs(order - power) > 0.03:
        raise _no_relative_error(x, f"vanishes to the order {order:.2g}")

    correction = 0.0
    if value:
        # f(x + 2δ) / f(x + δ) = ((2δ − correction) / (δ − correction)) ** power
        step = 2 * side * unit
        near, far = f(np.array([x + step, x + 2 * step]))
        ratio = np.abs(far / near) ** (1 / power)
        correction = float(step * (ratio - 2) / (ratio - 1))
        correction = correction if abs(correction) <= 2 * unit else 0.0

    def quotient(points: Floats) -> Floats:
        factors: Floats = (points - x - correction) ** power
        return f(points.ravel()).reshape(points.shape) / factors

    # f / z is smooth, so its fifth differences over short steps are its rounding errors.
    # The steps are whole numbers of doubles: uneven ones would make its slope look like noise.
    units = np.spacing(abs(x) + 2 * distances[:, None])
    starts, steps = (x + side * distances[:, None]) // units, distances[:, None] / 11 // units
    samples = quotient((starts + side * steps * np.arange(12)) * units)
    noise = np.abs(np.diff(samples, 5)).max(axis=1) / np.abs(samples).min(axis=1) / 16
    noise = np.nan_to_num(noise, nan=np.inf)
    # Very near the zero, a rounded term can stand still and so look smooth. The distances that
    # count are the outermost run of quiet ones.
    quiet = noise <= max(_NOISY, noise.min())
    clean = int(np.flatnonzero(quiet & ~np.r_[False, quiet[:-1]])[-1])
    # Beside a zero between doubles, the proof loses `correction / distance`: see `proven_errors`.
    radius = max(float(distances[clean]), np.sqrt(abs(correction) * room) / 16)
    # Across a kink, as that of |x|, f / z differs between the two sides.
    both = quotient(domain.select(x + np.array([-radius, radius])))
    if not np.ptp(both) <= 0.1 * np.abs(both).max():
        raise _no_relative_error(x, "has a kink at its zero")
    closest = quotient(domain.select(np.nextafter(x, [-np.inf, x, np.inf]))) if value else both
    smooth = np.allclose(closest, both.mean(), rtol=1e-6, atol=0)
    return Root(x, power, correction, radius, noisy=clean > 0 or not smooth)
