"""A picture of a regressor's errors, in the style of scikit-learn's displays.

The *support rows* of a max-norm fit are those with a nonzero Lagrange multiplier. They decide the
fit, and each has the largest error, so they lie on the edges of the band `±loss`.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.weights import WEIGHT_NAMES, checked_weights
from nonsmooth.errors import InputError
from nonsmooth.estimators.checks import checked_rows
from nonsmooth.estimators.regressors import Regressor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ON_THE_EDGE = 0.01
"""How far from the band's edge a support row may lie, as a share of the loss. If one lies further,
the rows shown are not the training rows, and none is marked."""
_ROUNDING = 1e-12
"""An error below this share of its target is only rounding."""
_ON_THE_FIT = 1e-5
"""A Manhattan fit passes through a row whose error is below this share of the median error."""
_GAP, _WIDE = 10, 0.02
"""A step of the grid is a gap if it is over `_GAP` times each neighbouring step, and over the share
`_WIDE` of the whole axis."""


@dataclass(eq=False, repr=False)
class ErrorBandDisplay:
    """A fit's errors, with the band ``±loss_`` and the support rows, which touch its edges in turn.

    Make one with `from_estimator`.

    Parameters
    ----------
    x : ndarray of shape (n_samples,)
        Each row's place on the horizontal axis.
    errors : ndarray of shape (n_samples,)
        Each row's weighted prediction − target.
    loss : float, default=None
        Half the band's height. A Manhattan loss is a sum, and has no band.
    support : ndarray of int, default=None
        The rows to mark.
    x_label, y_label : str
        The titles of the axes.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The errors.
    band_ : matplotlib.patches.Rectangle or None
        The band.
    support_ : matplotlib.collections.PathCollection or None
        The marks.
    ax_ : matplotlib.axes.Axes
        Where they were drawn.
    figure_ : matplotlib.figure.Figure
        The figure of `ax_`.

    Examples
    --------
    >>> import numpy as np
    >>> from nonsmooth import ErrorBandDisplay, UniformRegressor
    >>> X = np.linspace(0, 1, 101)[:, None]
    >>> y = X[:, 0] ** 2
    >>> display = ErrorBandDisplay.from_estimator(UniformRegressor().fit(X, y), X, y)
    >>> display.errors[display.support].round(6)
    array([-0.125,  0.125, -0.125])
    >>> display.figure_.savefig("errors.png")
    """

    x: Floats
    errors: Floats
    loss: float | None = None
    support: Ints | None = None
    x_label: str = "x"
    y_label: str = "Prediction − target"

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        *,
        error_weight: ArrayLike | None = None,
        x: ArrayLike | None = None,
        output: int = 0,
        ax: "Axes | None" = None,
        **line_options: Any,
    ) -> Self:
        """Draw the errors of a fitted regressor, or of a pipeline that ends in one.

        Parameters
        ----------
        estimator : UniformRegressor, ManhattanRegressor or Pipeline
            Fitted.
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Any rows. Support rows are marked only if these are the training rows; for a Manhattan
            fit, the marks show the rows that it passes through.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.
        error_weight : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            Needed if the fit had it. The errors are then drawn weighted.
        x : array-like of shape (n_samples,), default=None
            Each row's place on the horizontal axis. None takes the only column of `X`, or else
            the row's number.
        output : int, default=0
            Which column of `y`, if it has several.
        ax : matplotlib.axes.Axes, default=None
            Where to draw. None makes a new figure.
        **line_options : dict
            Passed to matplotlib's `plot`.

        Returns
        -------
        ErrorBandDisplay
            The drawn display.
        """
        places, x_label = _places(X, x)
        while isinstance(estimator, Pipeline):
            X = estimator[:-1].transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        if not isinstance(estimator, Regressor):
            raise InputError(
                f"Cannot draw a {type(estimator).__name__}. Pass a UniformRegressor or a "
                "ManhattanRegressor, or a pipeline that ends in one."
            )
        model = estimator._fitted
        inputs, targets = checked_rows(estimator, X, y, reset=False)
        if output not in range(model.n_outputs):
            raise InputError(f"output is {output!r}. Give 0 to {model.n_outputs - 1}.")
        solution, (_, targets) = model.solutions[output], list(model.targets(targets))[output]
        errors = solution.network.predict(inputs) - targets
        rounding = _ROUNDING * np.abs(targets)
        display = cls(places, errors, x_label=x_label)
        if model.kind != "uniform":
            if error_weight is not None:
                raise InputError("error_weight belongs to a UniformRegressor. Remove it.")
            sizes = np.abs(errors)
            display.support = np.flatnonzero(sizes <= _ON_THE_FIT * np.median(sizes) + rounding)
            return display.plot(ax, **line_options)

        model.require_weights(error_weight)
        if error_weight is not None:
            name = WEIGHT_NAMES[model.kind]
            weights = checked_weights(error_weight, name, len(errors), model.n_outputs)[output]
            display.errors, display.y_label = weights * errors, "Weight × (prediction − target)"
            rounding *= weights
        display.loss = solution.loss
        if len(errors) == len(solution.multipliers):
            support = solution.support
            heights = np.sign(solution.multipliers[support]) * display.errors[support]
            allowed = _ON_THE_EDGE * solution.loss + rounding.max()
            if (abs(heights - solution.loss) <= allowed).all():
                display.support = support
        return display.plot(ax, **line_options)

    def plot(self, ax: "Axes | None" = None, **line_options: Any) -> Self:
        """Draw the errors, the band and the marks.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. None makes a new figure.
        **line_options : dict
            Passed to matplotlib's `plot`.

        Returns
        -------
        ErrorBandDisplay
            This display.
        """
        from matplotlib import cbook, pyplot
        from matplotlib.lines import Line2D

        ax = pyplot.subplots(layout="constrained")[1] if ax is None else ax
        # Rows on a sorted grid trace a curve; any others are points.
        on_grid = self.x_label != "Row" and bool((self.x[1:] > self.x[:-1]).all())
        style: dict[str, Any] = {} if on_grid else {"linestyle": "none", "marker": "."}
        style |= cbook.normalize_kwargs(line_options, Line2D)
        ax.axhline(0, color="0.6", linewidth=0.8)
        x, errors = self.x, self.errors
        if on_grid and x.dtype.kind == "f":
            # No line crosses a gap in the grid, such as a filter's transition band.
            steps = np.diff(x)
            # Entry i of steps[1:-1] is the step that ends at point i + 2. A NaN there breaks the
            # line.
            gaps = 2 + np.flatnonzero(steps[1:-1] > _GAP * np.maximum(steps[:-2], steps[2:]))
            gaps = gaps[steps[gaps - 1] > _WIDE * np.ptp(x)]
            x, errors = np.insert(x, gaps, np.nan), np.insert(errors, gaps, np.nan)
        (self.line_,) = ax.plot(x, errors, **style)
        self.band_: Any = None
        self.support_: Any = None
        if self.loss is not None:
            label = f"±loss_ = {self.loss:.3g}"
            self.band_ = ax.axhspan(-self.loss, self.loss, color="0.9", zorder=0, label=label)
        if self.support is not None and len(self.support):
            label = "Rows on the fit" if self.loss is None else "Support rows"
            marked = self.x[self.support], self.errors[self.support]
            self.support_ = ax.scatter(*marked, s=24, color="#d55e00", zorder=3, label=label)
        ax.set_xlabel(self.x_label, parse_math=False)
        ax.set_ylabel(self.y_label, parse_math=False)
        if ax.get_legend_handles_labels()[0]:
            ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _places(X: Any, x: Any) -> tuple[Floats, str]:
    """Where the rows lie on the horizontal axis, and its label."""
    n_rows, *columns = np.shape(X)
    if x is not None:
        if np.shape(x) not in ((n_rows,), (n_rows, 1)):
            raise InputError(f"x has shape {np.shape(x)}. Give one for each of {n_rows} rows.")
        return np.ravel(x), str(getattr(x, "name", None) or "x")
    if columns == [1] and not issparse(X) and (only := np.ravel(np.asarray(X))).dtype.kind in "iuf":
        return only, str(getattr(X, "columns", ["x"])[0])
    return np.arange(n_rows, dtype=float), "Row"
