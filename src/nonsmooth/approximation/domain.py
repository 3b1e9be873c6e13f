"""A union of closed intervals, grids on it, and the search for a function's peaks there.

The search samples a grid and then zooms in on each local extremum. It needs no derivative, so it
finds kinks and cusps too. Like any search that only calls a function, it can miss a spike that is
narrower than the grid.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.errors import InputError

Function = Callable[[Floats], Floats]

MAX_INTERVALS = 100
_LARGEST = 1e100
"""The limit on an end, and on one over a width. The squares of both must be far from overflow."""
_FINEST = 1e-6
"""A grid comes at least this close to a landmark, as a share of its size, or of 1 if it is zero."""
_ZOOM = np.linspace(-1, 1, 33)
"""The samples of one round, from a peak's left neighbour to its right one: a 16-fold zoom."""
MAX_ZOOMS = 20
"""Enough to single out one double, except very near zero: 16²⁰ is 10²⁴."""


@dataclass(frozen=True, eq=False)
class Domain:
    """The intervals `[low[k], high[k]]`, in rising order and with gaps between them."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, intervals: Any) -> Self:
        """From a user's pair or list of pairs. Intervals that meet are joined."""
        try:
            ends = np.atleast_2d(np.asarray(intervals, dtype=float))
        except (TypeError, ValueError):
            ends = np.empty(0)
        if ends.shape[1:] != (2,) or not len(ends):
            raise InputError(f"domain is {intervals!r}. Give (low, high), or a list of such pairs.")
        if len(ends) > MAX_INTERVALS:
            raise InputError(f"domain has {len(ends)} intervals. Give at most {MAX_INTERVALS}.")
        for low, high in ends.tolist():
            interval = f"The interval ({low!r}, {high!r})"
            if not (abs(low) <= _LARGEST and abs(high) <= _LARGEST):
                raise InputError(
                    f"{interval} needs finite ends, within ±{_LARGEST:g}. Change the variable, so "
                    "that the domain is bounded."
                )
            if low > high:
                raise InputError(f"{interval} is reversed. Give the lower end first.")
            if high - low < max(1 / _LARGEST, 1e-10 * max(abs(low), abs(high))):
                raise InputError(
                    f"{interval} is too narrow for doubles. Widen it, or shift and scale the "
                    "variable."
                )
        return cls._joined(ends[:, 0], ends[:, 1])

    @classmethod
    def _joined(cls, low: Floats, high: Floats) -> Self:
        order = low.argsort()
        low, high = low[order], np.maximum.accumulate(high[order])
        gap = low[1:] > high[:-1]
        return cls(low[np.r_[True, gap]], high[np.r_[gap, True]])

    def __len__(self) -> int:
        return len(self.low)

    def __str__(self) -> str:
        # All digits: a rounded end would claim the error on another interval.
        ends = [[repr(end).removesuffix(".0") for end in pair] for pair in self.intervals]
        return " ∪ ".join(f"[{low}, {high}]" for low, high in ends)

    @property
    def intervals(self) -> list[tuple[float, float]]:
        return list(zip(self.low.tolist(), self.high.tolist(), strict=True))

    @property
    def width(self) -> float:
        return float(self.high[-1] - self.low[0])

    @property
    def landmarks(self) -> Floats:
        """The ends, and zero if it is inside: where functions tend to have their singularities."""
        return self.select(np.concatenate([self.low, self.high, [0.0]]))

    def folded(self) -> Self:
        """The values of `|x|`."""
        low = np.maximum(np.maximum(self.low, -self.high), 0.0) + 0.0  # Adding turns −0 into 0.
        return self._joined(low, np.maximum(-self.low, self.high))

    def interval_of(self, x: Floats) -> Ints:
        """For each point, the last interval that starts at or before it, or else the first."""
        return self.low[1:].searchsorted(x, side="right")

    def spread(self, values: Sequence[float], x: Floats) -> Floats:
        """For each point, its interval's value."""
        return np.array(values, dtype=float)[self.interval_of(x)]

    def contains(self, x: Floats) -> Bools:
        interval = self.interval_of(x)
        return (self.low[interval] <= x) & (x <= self.high[interval])

    def select(self, *points: Floats) -> Floats:
        """Those of the points that are in the domain, sorted and each once."""
        x = np.unique(np.concatenate(points))
        return x[self.contains(x)]

    def grid(self, count: int) -> Floats:
        """`count` Chebyshev points in each interval, and points that close in on each landmark."""
        shares = np.sin(np.linspace(0, np.pi / 2, count)[1:-1]) ** 2
        chebyshev = self.low[:, None] + (self.high - self.low)[:, None] * shares
        marks, n_steps = self.landmarks, 14 + count // 16
        steps = self.width * np.logspace(-15, -2, n_steps)
        near = marks[:, None] + np.concatenate([-steps, steps])
        points = [marks, chebyshev.ravel(), near.ravel()]
        # On a domain of many orders of magnitude, such as [1e-300, 1] or [0, 1e20], all that f does
        # may happen within the smallest of those steps. So they go on, as many in each decade.
        mark = marks[np.abs(marks).argmin()]
        finest = max(_FINEST * (abs(mark) or 1.0), np.finfo(float).smallest_subnormal)
        if (decades := np.log10(steps[0]) - np.log10(finest)) > 0:
            finer = np.geomspace(finest, steps[0], int(decades * n_steps / 13) + 2)
            points += [mark - finer, mark + finer]
        return self.select(*points)

    def subdivided(self, points: Floats, parts: int) -> Floats:
        """The points and the ends, with each step between them cut into `parts`."""
        x = np.unique(np.concatenate([points, self.low, self.high]))
        inner = x[:-1, None] + (x[1:] - x[:-1])[:, None] * (np.arange(parts) / parts)
        return self.select(inner.ravel(), x[-1:])

    def peaks(
        self, function: Function, grid: Floats, rtol: float, atol: float = 0.0
    ) -> tuple[Floats, Floats]:
        """The places and values of a function's positive maxima and negative minima.

        Each is refined until the samples beside it are within `rtol` of its value, or `atol`. A
        value that is not a number counts as an infinite peak.
        """
        values = function(grid)
        if (lost := ~np.isfinite(values)).any():
            return grid[lost], np.full(lost.sum(), np.inf)
        signs, index = np.sign(values), np.arange(len(grid))
        joined = self.interval_of(grid[1:]) == self.interval_of(grid[:-1])
        left, right = index.copy(), index.copy()
        left[1:] -= joined
        right[:-1] += joined
        over_left, over_right = signs * (values - values[left]), signs * (values - values[right])
        # Of equal neighbours, only the last counts.
        found = np.flatnonzero((over_left >= 0) & ((over_right > 0) | (right == index)))
        at, heights, signs = grid[found], np.abs(values[found]), signs[found]
        drops = np.maximum(over_left, over_right)[found]
        # Two steps each way: a grid may hold a point twice but for rounding.
        low, high = grid[left[left[found]]], grid[right[right[found]]]

        active, middle = np.arange(len(at)), len(_ZOOM) // 2
        for _ in range(MAX_ZOOMS):
            rough = drops > np.maximum(rtol * heights[active], atol)
            if not rough.any():
                break
            active, low, high = active[rough], low[rough, None], high[rough, None]
            centre = at[active, None]
            x = centre + np.where(_ZOOM < 0, centre - low, high - centre) * _ZOOM
            x = np.minimum(np.maximum(x, low), high)
            samples = signs[active, None] * function(x.ravel()).reshape(x.shape)
            rows, best = np.arange(len(active)), samples.argmax(axis=1)
            best[samples[:, middle] >= samples[rows, best]] = middle
            before, after = np.maximum(best - 1, 0), np.minimum(best + 1, 2 * middle)
            at[active], heights[active] = x[rows, best], samples[rows, best]
            low, high = x[rows, before], x[rows, after]
            drops = heights[active] - np.minimum(samples[rows, before], samples[rows, after])
        order = at.argsort(kind="stable")
        return at[order], np.where(np.isnan(heights), np.inf, signs * heights)[order]
