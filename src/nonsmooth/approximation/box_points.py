"""The points of a box for `fit_function`: drawing them, and calling the function at them.

`Sampler` proposes points, from Sobol's low-discrepancy sequence or near given ones. `Calls` calls
the user's function, checks what it returns, and keeps every value, since each may have been costly.
"""

import warnings
from collections.abc import Callable
from itertools import product
from typing import Any, Literal

import numpy as np
from scipy.stats import qmc

from nonsmooth.arrays import Floats, Ints
from nonsmooth.errors import InputError

Function = Callable[[Floats], Any]
"""From rows × inputs to a value, or a row of values, for each row."""
Weight = Literal["relative"] | Function | None

OVERSHOOT = 0.05
"""The design is stretched by this share and clipped, which puts a fifth of its entries on faces."""
CELLS = 1000
"""Points count as separate peaks if they lie in different cells of a grid of this many."""
BLOCK_ROWS = 65_536
"""Predicted at once, to bound the memory."""


class Calls:
    """Every call so far, with its weight. It keeps to the budget, and repeats no call."""

    def __init__(
        self, function: Function, weight: Weight, n_inputs: int, budget: int, batch_size: int
    ) -> None:
        if not callable(function):
            raise InputError(f"function is {function!r}. Give a function of rows × inputs.")
        if not (weight is None or callable(weight) or str(weight) == "relative"):
            raise InputError(f"weight is {weight!r}. Give 'relative', a function of X, or None.")
        self._function, self._weight, self._batch_size = function, weight, batch_size
        self.budget = int(budget)
        self.on_batch: Callable[[int], Any] = lambda count: None
        self._X = np.empty((budget, n_inputs))
        self._y = self._weights = np.empty(0)
        self._row_of: dict[bytes, int] = {}
        self._count = 0
        self.has_worked = False
        """Whether the function has got through a batch without a fault."""

    def __len__(self) -> int:
        return self._count

    @property
    def X(self) -> Floats:
        return self._X[: self._count]

    @property
    def y(self) -> Floats:
        return self._y[: self._count]

    def training_set(self, rows: Ints) -> tuple[Floats, Floats, Floats | None]:
        """The inputs, targets and weights at `rows`."""
        return self.X[rows], self.y[rows], None if self._weight is None else self._weights[rows]

    def residuals(self, model: Any, rows: Ints) -> Floats:
        """Rows × outputs, weighted."""
        blocks = np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
        predicted = np.concatenate([model.predict(self.X[block]) for block in blocks])
        weighted: Floats = (predicted - self.y[rows]) * self._weights[rows]
        return weighted.reshape(len(rows), -1)

    def errors(self, model: Any, rows: Ints | None = None) -> Floats:
        """The largest over the outputs, at `rows` or at all calls."""
        residuals = self.residuals(model, np.arange(len(self)) if rows is None else rows)
        largest: Floats = np.abs(residuals).max(axis=1)
        return largest

    def unseen(self, X: Floats) -> Floats:
        """The distinct rows of `X` at which the function has not been called, in order."""
        first = {row.tobytes(): index for index, row in reversed(list(enumerate(X)))}
        return X[sorted(index for key, index in first.items() if key not in self._row_of)]

    def at(self, X: Floats) -> Ints:
        """The call at each row of `X`, made now if need be. Those past the budget are left out."""
        new = self.unseen(X)[: self.budget - len(self)]
        for start in range(0, len(new), self._batch_size):
            batch = new[start : start + self._batch_size]
            # The weight goes first, so that a fault in it costs no call.
            weights = self._given_weights(batch)
            # A copy, in case the function works in place.
            self._add(batch, self._function(batch.copy()), weights, "function")
            self.has_worked = True
            self.on_batch(len(batch))
        found = (self._row_of.get(row.tobytes()) for row in X)
        return np.array([row for row in found if row is not None], dtype=int)

    def add_known(self, known: tuple[Any, Any], limits: Floats) -> None:
        try:
            X, y = (np.asarray(part, dtype=float) for part in known)
        except (TypeError, ValueError):
            raise InputError("known must be two arrays of numbers, (X, y).") from None
        if X.ndim != 2 or X.shape[1] != len(limits) or len(X) > self.budget:
            raise InputError(
                f"known has an X of shape {X.shape}. It needs {len(limits)} columns like the box, "
                f"and at most max_calls = {self.budget:,} rows."
            )
        if not (inside := ((limits[:, 0] <= X) & (limits[:, 1] >= X)).all(axis=1)).all():
            raise InputError(f"Row {inside.argmin()} of known lies outside the box. Leave it out.")
        if len(X):
            self._add(X, y, self._given_weights(X), "known")

    def _add(self, X: Floats, values: Any, given: Floats | None, source: str) -> None:
        y = _numbers(values, source, X)
        if not len(self):
            self._y, self._weights = np.empty((2, self.budget, *y.shape[1:]))
        if y.shape[1:] != self._y.shape[1:]:
            raise InputError(
                f"{source} gave values of shape {y.shape}, but earlier ones have the shape "
                f"{self.y.shape}. Give the same outputs each time."
            )
        weights = self._weights_for(y, given)
        usable = (np.isfinite(y) & np.isfinite(weights)).reshape(len(X), -1).all(axis=1)
        # The usable rows of a faulty batch are kept too.
        rows = slice(len(self), len(self) + int(usable.sum()))
        self._X[rows], self._y[rows], self._weights[rows] = X[usable], y[usable], weights[usable]
        self._row_of.update((x.tobytes(), row) for row, x in enumerate(X[usable], rows.start))
        self._count = rows.stop
        if not usable.all():
            where, value = X[usable.argmin()].tolist(), y[usable.argmin()]
            if not np.isfinite(value).all():
                raise InputError(
                    f"{source} gave {value} at {where}. Give a box on which it is finite."
                )
            raise InputError(
                f"{source} gave {value} at {where}, so it has a zero in the box, where no relative "
                "error is finite. Give a smaller box, or a function as the weight."
            )

    def _given_weights(self, X: Floats) -> Floats | None:
        """The values of the weight, if that is a function."""
        if not callable(self._weight):
            return None
        given = self._weight(X.copy())
        weights = _numbers(np.full(len(X), given) if np.isscalar(given) else given, "weight", X)
        if not (valid := (np.isfinite(weights) & (weights >= 0)).reshape(len(X), -1)).all():
            row = valid.all(axis=1).argmin()
            raise InputError(
                f"weight must give a finite number, 0 or more, but gave {weights[row]} at "
                f"{X[row].tolist()}."
            )
        return weights

    def _weights_for(self, y: Floats, given: Floats | None) -> Floats:
        """Shaped like `y`. A relative one is NaN at a zero, or past a change of sign."""
        if self._weight is None:
            return np.ones(y.shape)
        if given is None:
            sizes = y * np.sign(self.y[0] if len(self) else np.nan_to_num(y[0], nan=1.0))
            return 1 / np.where(sizes > 0, sizes, np.nan)
        if given.shape[1:] not in ((), y.shape[1:]):
            raise InputError(
                f"weight must give a number for each row or for each of the function's values, "
                f"whose shape is {y.shape}. It gave the shape {given.shape}."
            )
        return np.broadcast_to(given.T, y.T.shape).T


def _numbers(values: Any, source: str, X: Floats) -> Floats:
    """`values` as a real number, or a row of them, for each row of `X`."""
    try:
        array = np.asanyarray(values)
        if array.dtype == object:
            array = array.astype(float)  # None, for a run that failed, becomes NaN.
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{source} must give a real number for each row, or equally many for each."
        ) from None
    if array.dtype.kind not in "biuf" or array.ndim > 2 or array.shape[:1] != (len(X),):
        raise InputError(
            f"{source} gave {array.dtype} values of shape {array.shape} for {len(X)} rows, and "
            "must give a real number or a row of them for each. For a function f of one point, "
            "pass lambda X: [f(*x) for x in X]."
        )
    # A masked value, as from `np.ma.log`, hides a number that means nothing.
    return np.asarray(np.ma.filled(array.astype(float), np.nan))


class Sampler:
    """Random points of the box. Distances are measured with the box scaled to the unit cube."""

    def __init__(self, limits: Floats, seed: int | None) -> None:
        self.limits = limits
        self.low, self.high = limits.T
        self.n_inputs = len(limits)
        self.rng = np.random.default_rng(seed)
        self._sobol = qmc.Sobol(self.n_inputs, rng=seed)

    def in_cube(self, X: Floats) -> Floats:
        shares: Floats = (X - self.low) / (self.high - self.low)
        return shares

    def _in_box(self, shares: Floats) -> Floats:
        # This form gives the limits exactly, for shares of 0 and 1.
        X: Floats = np.clip(self.low * (1 - shares) + self.high * shares, self.low, self.high)
        return X

    def _shares(self, count: int) -> Floats:
        # SciPy warns unless the count is a power of 2, which matters for integrals only.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return np.asarray(self._sobol.random(count))

    def evenly(self, count: int) -> Floats:
        return self._in_box(self._shares(count))

    def towards_faces(self, count: int) -> Floats:
        """Along each input, spaced like Chebyshev's points."""
        cosines = (1 + OVERSHOOT) * np.cos(np.pi * self._shares(count))
        return self._in_box(np.clip((1 - cosines) / 2, 0.0, 1.0))

    def first_design(self, count: int) -> Floats:
        """With all corners, if they take at most a quarter of it."""
        if 2**self.n_inputs > count // 4:
            return self.towards_faces(count)
        corners = self._in_box(np.array(list(product((0.0, 1.0), repeat=self.n_inputs))))
        return np.vstack([corners, self.towards_faces(count - len(corners))])

    def on_faces(self, count: int) -> Floats:
        """Points with any number of inputs at their limits, from none to all."""
        X = self.towards_faces(count)
        at_limit = self.rng.random(X.shape) < self.rng.random((count, 1))
        return np.where(at_limit, self._in_box(self.in_cube(X).round()), X)

    def near(self, X: Floats, distances: Floats) -> Floats:
        """Each row after a normal step, whose standard deviation is its entry of `distances`."""
        steps = self.rng.normal(size=X.shape) * distances[:, None]
        if self.n_inputs > 2:
            # Only some inputs move, so that a point can travel along a face or an edge.
            moving = self.rng.integers(1, self.n_inputs + 1, (len(X), 1))
            steps *= self.rng.random(X.shape).argsort(axis=1) < moving
        moved: Floats = np.clip(X + steps * (self.high - self.low), self.low, self.high)
        return moved

    def peaks(self, X: Floats, heights: Floats, count: int) -> Ints:
        """The highest rows, with at most one from each cell of a randomly shifted grid."""
        order = np.argsort(-heights)
        shift, code = self.rng.random((2, self.n_inputs))
        cells = np.floor(self.in_cube(X[order]) * CELLS ** (1 / self.n_inputs) + shift)
        # A random combination of a cell's coordinates names it with one number.
        first_in_cell = np.unique((cells * code).sum(axis=1), return_index=True)[1]
        return order[np.sort(first_in_cell)[:count]]
