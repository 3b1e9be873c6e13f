"""`approximate`: the best polynomial or rational function of one variable, in the max-norm.

`target` checks the problem, `minimax` solves it and proves the lower bound, and this module then
searches the result's error once more, on the whole domain as it was given.
"""

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from nonsmooth.approximation.c_code import CCode, write_c
from nonsmooth.approximation.coefficients import Series, numpy_series
from nonsmooth.approximation.domain import Domain
from nonsmooth.approximation.minimax import Candidate, Search, bounds_meet, rounding_level
from nonsmooth.approximation.rational import Degrees
from nonsmooth.approximation.target import SCAN, Parity, Target
from nonsmooth.arrays import Floats
from nonsmooth.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from nonsmooth.estimators import ErrorBandDisplay

MAX_DEGREE = 1000
MAX_RATIONAL_DEGREE = 100
MAX_RATIONAL_INTERVALS = 6
"""Each further gap doubles the patterns of the denominator's signs, and so the work."""
_SEARCHES = 3
"""If the last look at the error finds peaks that the search missed, it is run again with them."""
_HOLDS = 1.01
"""Coefficients stand for the approximation if their error is within this factor of its own."""


class Approximation:
    """A polynomial or rational function from `approximate`. Call it with a number or an array.

    Attributes
    ----------
    error : float
        The largest error that a search of the domain found. It is not proven: a spike in `f` that
        is narrower than the search's grid can escape.
    lower_bound : float
        Proven: no function of this degree and parity has a smaller error, if `f`'s values are
        right to one unit in their last place.
    converged : bool
        Whether the two are within `tol` of each other, or as close as rounding allows.
    points : ndarray
        Where the error reaches its peaks with alternating signs.
    degree : tuple of int
        Of the numerator and the denominator, as asked for. The result's may be lower.
    domain : list of tuple
        The intervals, in rising order.

    Examples
    --------
    >>> import numpy as np
    >>> from nonsmooth import approximate
    >>> line = approximate(np.square, (0, 1), degree=1)
    >>> line.points.round(3)
    array([0. , 0.5, 1. ])
    >>> line.numerator.coef.round(6)
    array([-0.125,  1.   ])
    """

    def __init__(
        self, target: Target, found: Candidate, lower_bound: float, degree: Degrees, tol: float
    ) -> None:
        self._target, self._rational = target, found.rational
        self._rounding = rounding_level(target, degree)
        self.degree, self.domain = degree, target.domain.intervals

        # The last search of the error: on a finer grid, and closely wherever a peak could hide.
        domain, poles = target.domain, found.rational.near_poles()
        near = np.concatenate([found.at, found.rational.basis.q_nodes])
        if target.parity:
            near, poles = np.concatenate([near, -near]), np.concatenate([poles, -poles])
        between, zeros = domain.subdivided(near, 11), target.near_zeros()
        self._grid = domain.select(domain.grid(4 * SCAN), between, poles, zeros)
        at, errors = domain.peaks(self._errors, self._grid, tol / 16, self._rounding / 8)
        self._grid, self._missed = domain.select(self._grid, at), at[np.abs(errors) > found.error]
        self.error = max(float(np.abs(errors).max()), found.error)
        self.lower_bound = lower_bound
        self.converged = bounds_meet(self.error, lower_bound, tol, self._rounding)
        points = found.alternation_points(self._rounding)
        self.points = domain.select(points, -points) if target.parity else points

    def _errors(self, x: Floats) -> Floats:
        return self._target.errors(self._rational, x)

    def __call__(self, x: ArrayLike) -> Any:
        """The values at `x`, in its shape. Outside the domain, they need not be near `f`'s."""
        if np.iscomplexobj(x):
            raise InputError("x is complex. Give real numbers, or use numerator and denominator.")
        points = np.asarray(x, dtype=float)
        values = self._target.factor(points.ravel()) * self._rational(points.ravel())
        return values.reshape(points.shape)[()]

    def __repr__(self) -> str:
        n, m = self.degree
        kind = f"rational of type ({n}, {m})" if m else f"polynomial of degree {n}"
        title = f"{self._target.parity or ''} {kind}".strip().capitalize()
        state = "converged" if self.converged else "not converged"
        return (
            f"{title} on {self._target.domain}, {state}\n"
            f"  largest {self._target.measure} error found: {self.error:.6e}\n"
            f"  proven lower bound: {self.lower_bound:.6e}"
        )

    @property
    def numerator(self) -> Series:
        """The numerator, as a `numpy.polynomial` object. For a polynomial, that is all of it.

        It is a `Polynomial` in `x` where that keeps the error. Otherwise it is a `Polynomial` or
        a `Chebyshev` series on the domain's range, and `convert(kind=Polynomial)` gives the powers
        of `x`. If no coefficients keep the error, a warning gives theirs.
        """
        return self._series()[0].copy()

    @property
    def denominator(self) -> Series:
        """The denominator, in the form of `numerator`. Its largest coefficient is 1."""
        return self._series()[1].copy()

    def _series(self) -> tuple[Series, Series]:
        error, holds, series = self._best_series
        if not holds:
            warnings.warn(
                f"Rounded to doubles, these coefficients have an error of {error:.3g}, and not "
                f"{self.error:.3g}. To keep that, call the approximation itself, or use to_c.",
                RuntimeWarning,
                stacklevel=3,
            )
        return series

    @cached_property
    def _best_series(self) -> tuple[float, bool, tuple[Series, Series]]:
        """The simplest coefficients that keep the error, or else the most accurate.

        Returns their error, whether they keep it, and the numerator and denominator.
        """
        target, tried = self._target, []
        with np.errstate(all="ignore"):
            x, values, weights = target.sample(self._grid)
            ends = self.domain[0][0], self.domain[-1][1]
            for p, q in numpy_series(self._rational, target.factor, *ends):
                errors = weights * np.abs(p(x) / q(x) - values)
                error = float(errors.max()) if np.isfinite(errors).all() else np.inf
                if error <= _HOLDS * self.error + self._rounding:
                    return error, True, (p, q)
                tried.append((error, False, (p, q)))
        return min(tried, key=lambda each: each[0])

    def to_c(self, name: str = "approximation", dtype: DTypeLike = "float64") -> CCode:
        """Write a self-contained C function, with its own error in a comment.

        The form is the cheapest that keeps the accuracy in that type: Horner's rule, Clenshaw's
        recurrence or the barycentric formula. The code needs no header and no library.

        Parameters
        ----------
        name : str
            Of the function. Keywords and the math library's names, such as `exp`, are refused.
        dtype : {"float64", "float32"}, default "float64"
            For C's `double` or `float`.

        Returns
        -------
        CCode
            The source, as a string with the attributes `error`, `worst_case` and `form`.

        Examples
        --------
        >>> import numpy as np
        >>> from nonsmooth import approximate
        >>> code = approximate(np.sin, (-1, 1), degree=5, parity="odd").to_c("sine", "float32")
        >>> "float sine(float x)" in code, code.error < 3.2e-6
        (True, True)
        """
        with np.errstate(all="ignore"):
            return write_c(self._rational, self._target, self._grid, self.error, name, dtype)

    def plot(self, ax: "Axes | None" = None, **line_options: Any) -> "ErrorBandDisplay":
        """Draw the error, its band, and the points where it alternates.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default, those of a new figure.
        **line_options
            For matplotlib's `plot`.

        Returns
        -------
        ErrorBandDisplay
            Its `ax_` and `figure_` are where it drew.

        Examples
        --------
        >>> import numpy as np
        >>> from nonsmooth import approximate
        >>> approximate(np.exp, (0, 1), degree=3).plot().ax_.get_ylabel()
        'Absolute error'
        """
        from matplotlib import cbook
        from matplotlib.lines import Line2D

        from nonsmooth.estimators import ErrorBandDisplay

        domain = self._target.domain
        x = domain.select(self._grid, self.points)
        with np.errstate(all="ignore"):
            errors = self._errors(x)
        # A value that is not a number ends the line at each gap.
        gaps = x.searchsorted(domain.low[1:])
        x, errors = np.insert(x, gaps, np.nan), np.insert(errors, gaps, np.nan)
        marked = np.flatnonzero(np.isin(x, self.points))
        label = f"{self._target.measure.capitalize()} error"
        style = {"linestyle": "-", "marker": ""} | cbook.normalize_kwargs(line_options, Line2D)
        display = ErrorBandDisplay(x, errors, self.error, marked, y_label=label).plot(ax, **style)
        display.band_.set_label(f"±error = {self.error:.3g}")
        if display.support_:
            display.support_.set_label("Alternation")
        display.ax_.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
        return display


def approximate(
    f: Callable[[Any], Any],
    domain: tuple[float, float] | Sequence[tuple[float, float]],
    degree: int | tuple[int, int],
    *,
    weight: Literal["relative"] | Callable[[Any], Any] | None = None,
    parity: Parity = None,
    tol: float = 1e-6,
) -> Approximation:
    """Find the polynomial or rational function with the smallest largest error on a domain.

    Parameters
    ----------
    f : callable
        A real function, of arrays or of single numbers. It is called only on the domain, and must
        be finite there.
    domain : (low, high), or a list of these
        A closed interval, or a union of up to 100; for a rational, of up to 6. A rational may have
        poles in the gaps.
    degree : int, or (int, int)
        Of a polynomial, up to 1000; or of a rational's numerator and denominator, each up to 100.
    weight : "relative" or callable, optional
        The error is `weight(x) · (r(x) − f(x))`. "relative" divides by `|f(x)|`, and makes `r`
        vanish wherever `f` does. By default the error is absolute.
    parity : {"even", "odd"}, optional
        Restricts `r` to this symmetry, which `f` must have wherever the domain holds both `x`
        and `−x`. The degrees are still those in `x`.
    tol : float, default 1e-6
        The search ends when the lower bound is within this share of the error.

    Returns
    -------
    Approximation
        It can be called, and has the `error` found and a proven `lower_bound`.

    Raises
    ------
    ValueError
        If `f` is not finite on the domain, an interval is reversed, or a limit is passed.

    Warns
    -----
    sklearn.exceptions.ConvergenceWarning
        If `f` jumps, or the bounds stay apart. The result is then the best so far.

    Examples
    --------
    >>> import numpy as np
    >>> from nonsmooth import approximate
    >>> approximate(np.exp, (-1, 1), degree=(2, 2))  # doctest: +ELLIPSIS
    Rational of type (2, 2) on [-1, 1], converged
      largest absolute error found: 8.6899...e-05
      proven lower bound: 8.6899...e-05
    >>> sine = approximate(np.sin, (-1, 1), degree=7, weight="relative", parity="odd")
    >>> print(f"{sine(0.5):.6f}")
    0.479426
    """
    intervals = Domain.of(domain)
    degrees = _checked_degrees(degree, len(intervals))
    if not (isinstance(tol, Real) and 0 < tol < 1):
        raise InputError(f"tol is {tol!r}. Give a number between 0 and 1, such as 1e-6.")
    # Trial functions have poles, and `f` may divide by zero harmlessly. Results are checked.
    with np.errstate(all="ignore"):
        target = Target.of(f, intervals, weight, parity)
        result = _search(target, degrees, tol)
        jump = target.jump()

    notes = target.caveats()
    if jump is not None:
        notes.append(
            f"f jumps at x = {jump:.10g}, so no degree has an error below half the jump. Leave a "
            "gap around that point, with a list of intervals."
        )
    elif not result.converged:
        notes.append(
            f"The bounds did not meet: the error found is {result.error:.7g}, and the proven lower "
            f"bound {result.lower_bound:.7g}. This is the best result so far. Try another degree, "
            "and check that f is accurate to well below that error."
        )
    if notes:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(" ".join(notes), ConvergenceWarning, stacklevel=2)
    return result


def _checked_degrees(degree: Any, n_intervals: int) -> Degrees:
    pair = tuple(degree) if np.iterable(degree) else (degree, 0)
    whole = all(isinstance(each, Integral) and not isinstance(each, bool) for each in pair)
    if len(pair) != 2 or not whole or min(pair) < 0:
        raise InputError(
            f"degree is {degree!r}. Give a whole number from 0 for a polynomial, or a pair of them "
            "for a rational's numerator and denominator."
        )
    n, m = map(int, pair)
    if max(n, m) > (MAX_RATIONAL_DEGREE if m else MAX_DEGREE):
        raise InputError(
            f"degree is {degree!r}. The limit is {MAX_DEGREE} for a polynomial, and "
            f"{MAX_RATIONAL_DEGREE} for each part of a rational. Lower it, or split the domain."
        )
    if m and n_intervals > MAX_RATIONAL_INTERVALS:
        raise InputError(
            f"domain has {n_intervals} intervals, and the limit for a rational is "
            f"{MAX_RATIONAL_INTERVALS}. Join some, or use a polynomial."
        )
    return n, m


def _search(target: Target, degrees: Degrees, tol: float) -> Approximation:
    """The best of the target's forms, with a bound that holds for them all."""
    hints, results = np.empty(0), []
    for _ in range(_SEARCHES):
        found, bounds = [], []
        for form, reduced in target.forms(*degrees):
            search = Search(form.halved(), reduced, tol, hints)
            found.append((form, search.run()))
            bounds.append(search.lower_bound())
        form, best = min(found, key=lambda each: each[1].error)
        results.append(result := Approximation(form, best, min(bounds), degrees, tol))
        # Searching again helps only if most of the gap comes from peaks that the search missed.
        if result.converged or result.error - best.error <= best.error - result.lower_bound:
            break
        missed = np.abs(result._missed) if target.parity else result._missed
        hints = np.concatenate([hints, missed])
    return min(results, key=lambda each: (not each.converged, each.error))
