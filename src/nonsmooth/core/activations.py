"""Monotone activation functions: value, derivatives and set-valued inverse.

For a monotone `σ`, the condition `|σ(z) − y| ≤ t` says that `z` lies in an interval, the
`preimage` of `[y − t, y + t]`. That makes each level `t` of a max-norm fit a set of linear
inequalities in the weights, which is what the paper's bisection rests on.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.core.monotone import Elementwise, Reflected, SearchedInverse, Slope, probe
from nonsmooth.errors import InputError

LEAKY_SLOPE = 0.01
"""The Leaky ReLU's slope left of zero, unless the setting `slope` gives another."""
_STATED_ACCURACY = 1e-6
"""How closely a range (absolutely) or an inverse (relatively) that the user gives must agree with
the function."""
_NEAR_ZERO = 1e-9
"""The absolute error that an inverse may have besides, for values near zero."""
_TANH_IS_ONE = 20.0
"""From here on, tanh rounds to 1 in double precision."""
_SECOND_DIFFERENCE_STEP = 1e-4
"""The relative step for `σ″`. It is wider than that for `σ′`, which may be a difference itself."""


@dataclass(frozen=True, init=False, repr=False)
class Activation:
    """A continuous monotone function of one variable, applied elementwise to arrays.

    Only `name` and `value` are needed: whatever is left out is found numerically. To pickle it,
    use named functions, not lambdas. A model with your own activation cannot be saved as JSON.

    Parameters
    ----------
    name : str
        What messages call it.
    value : callable
        The function. It takes an array of any real numbers, and only rises or only falls.
    inverse : callable, default=None
        Its inverse on the open interval `range`. Giving it makes max-norm fits faster.
    derivative, second_derivative : callable, default=None
        None takes central differences.
    range : (float, float), default=None
        The least and the greatest value that it nears or attains; either may be infinite.
    kinks : tuple of float, default=()
        The inputs at which its slope jumps, for the optimality check.
    strictly_monotone : bool, default=None
        False if it is constant on some interval, as ReLU is.
    class_targets : (float, float), default=None
        What a classifier fits by default to the first and the second of two classes. None takes
        two values well inside `range`.

    Raises
    ------
    InputError
        If `value` is not monotone, or `inverse`, `range` or `class_targets` disagree with it.

    Examples
    --------
    >>> import numpy as np
    >>> from nonsmooth import Activation, UniformRegressor
    >>> X = np.linspace(-1, 1, 21)[:, None]
    >>> arctan = Activation("arctan", np.arctan)
    >>> UniformRegressor(arctan).fit(X, np.arctan(3 * X[:, 0])).coef_.round(4)
    array([3.])
    """

    name: str
    value: Elementwise
    inverse: Elementwise
    derivative: Elementwise
    second_derivative: Elementwise
    range: tuple[float, float]
    kinks: tuple[float, ...]
    strictly_monotone: bool
    class_targets: tuple[float, float]

    def __init__(
        self,
        name: str,
        value: Elementwise,
        inverse: Elementwise | None = None,
        derivative: Elementwise | None = None,
        second_derivative: Elementwise | None = None,
        range: tuple[float, float] | None = None,
        kinks: tuple[float, ...] = (),
        strictly_monotone: bool | None = None,
        class_targets: tuple[float, float] | None = None,
    ) -> None:
        shape = probe(name, value)
        bottom, top = range or shape.range
        if (
            not np.allclose((bottom, top), shape.range, atol=_STATED_ACCURACY)
            and np.isfinite(shape.range).all()
        ):
            raise InputError(f"Activation {name!r} has the range {shape.range}, not {range}.")
        if inverse is None or shape.flat_inside:
            inverse = SearchedInverse(value, shape)
        else:
            _check_inverse(name, value, inverse, bottom, top)
        derivative = derivative or Slope(value)
        if strictly_monotone is None:
            strictly_monotone = not (shape.flat_inside or shape.flat_at_ends)
        class_targets = class_targets or _class_targets(bottom, top)
        if not bottom <= class_targets[0] < class_targets[1] <= top:
            raise InputError(
                f"The class_targets of activation {name!r} must rise, and lie in its range "
                f"({bottom:g}, {top:g})."
            )
        # The dataclass is frozen, so its fields cannot be assigned in the usual way.
        vars(self).update(
            name=name,
            value=value,
            inverse=inverse,
            derivative=derivative,
            second_derivative=second_derivative or Slope(derivative, _SECOND_DIFFERENCE_STEP),
            range=(bottom, top),
            kinks=tuple(kinks),
            strictly_monotone=strictly_monotone,
            class_targets=tuple(class_targets),
            _increasing=shape.increasing,
        )

    def __repr__(self) -> str:
        return f"Activation({self.name!r})"

    @property
    def is_identity(self) -> bool:
        """Whether this is the built-in identity, whatever its name."""
        return self.value is _identity

    @property
    def slope(self) -> float | None:
        """A Leaky ReLU's slope left of zero; None for any other function."""
        return self.value.slope if isinstance(self.value, _Leaky) else None

    @property
    def increasing(self) -> bool:
        """Whether it rises; otherwise it falls."""
        return bool(vars(self)["_increasing"])

    @property
    def quick_value(self) -> Elementwise:
        """The function for a trainer's inner loop: faster for tanh, but less exact near zero."""
        return _quick_tanh if self.value is np.tanh else self.value

    def quick_derivatives(self, z: Floats, values: Floats) -> tuple[Floats, Floats | None]:
        """`σ′(z)` and `σ″(z)`, given `values = σ(z)`. The second may be None if it is always zero.

        Formulas in `σ(z)` take a tenth of the time of those in `z`, but lose digits in the tails.
        """
        if self.is_identity:
            return np.ones(z.shape), None
        if self.value is _relu:
            return (z > 0).astype(float), None
        if self.value is np.tanh:
            slopes = 1 - values * values
            return slopes, -2 * values * slopes
        if self.value is _sigmoid:
            slopes = values * (1 - values)
            return slopes, (1 - 2 * values) * slopes
        if self.value is _softplus:
            slopes = -np.expm1(-values)
            return slopes, (1 - slopes) * slopes
        return self.derivative(z), self.second_derivative(z)

    @property
    def orientation(self) -> int:
        """1 if it rises. −1 if it falls: the weights of `rising()` then have the other sign."""
        return 1 if self.increasing else -1

    def rising(self) -> "Activation":
        """This function if it rises, else `z ↦ σ(−z)`."""
        if self.increasing:
            return self
        searched = isinstance(self.inverse, SearchedInverse)
        return Activation(
            self.name,
            Reflected(self.value, inner=-1.0),
            None if searched else Reflected(self.inverse, outer=-1.0),
            Reflected(self.derivative, -1.0, -1.0),
            range=self.range,
        )

    def preimage(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The ends of `{z : low ≤ σ(z) ≤ high}`.

        An end that does not bind is infinite. An empty set starts at +∞ or ends at −∞.
        """
        if isinstance(self.inverse, SearchedInverse):
            return self.inverse.preimage(low, high)
        bottom, top = self.range
        if bottom == -np.inf and top == np.inf:
            start, stop = self.inverse(low), self.inverse(high)
        else:
            # Where z must go for σ(z) to near the top of its range.
            far = np.inf if self.increasing else -np.inf
            with np.errstate(all="ignore"):
                # Copies, as an inverse may return its argument.
                start = np.array(self.inverse(low), dtype=float)
                stop = np.array(self.inverse(high), dtype=float)
            start[low <= bottom], start[low > top] = -far, far
            stop[high < bottom], stop[high >= top] = -far, far
        return (start, stop) if self.increasing else (stop, start)


def _check_inverse(
    name: str, value: Elementwise, inverse: Elementwise, bottom: float, top: float
) -> None:
    """Refuse an inverse that fails `σ(σ⁻¹(y)) = y` on a grid inside the range `(bottom, top)`."""
    with np.errstate(all="ignore"):
        values = value(np.linspace(-4.0, 4.0, 33))
        values = values[(values > bottom) & (values < top)]
        if not np.allclose(value(inverse(values)), values, rtol=_STATED_ACCURACY, atol=_NEAR_ZERO):
            raise InputError(
                f"The inverse of activation {name!r} does not undo it. Correct it or leave it out."
            )


def _class_targets(bottom: float, top: float) -> tuple[float, float]:
    """Two targets well inside the range: its quartiles if it is bounded, and else 1 apart."""
    if np.isfinite(top - bottom):
        return bottom + (top - bottom) / 4, top - (top - bottom) / 4
    if np.isfinite(top):
        return top - 2, top - 1
    return max(bottom, 0.0) + 1, max(bottom, 0.0) + 2


def _identity(z: Floats) -> Floats:
    return z


@dataclass(frozen=True)
class _Leaky:
    """`z` where it is positive, and `slope · z` elsewhere. Unlike a closure, it can be pickled."""

    slope: float

    def __call__(self, z: Floats) -> Floats:
        if self.slope <= 1:
            return np.maximum(z, self.slope * z)
        return np.minimum(z, self.slope * z)


@dataclass(frozen=True)
class _LeakyInverse:
    slope: float

    def __call__(self, y: Floats) -> Floats:
        if self.slope <= 1:
            return np.minimum(y, y / self.slope)
        return np.maximum(y, y / self.slope)


@dataclass(frozen=True)
class _LeakyDerivative:
    slope: float

    def __call__(self, z: Floats) -> Floats:
        return np.where(z > 0, 1.0, self.slope)


@lru_cache
def leaky_relu(slope: float) -> Activation:
    """The Leaky ReLU that has this positive slope, the paper's α, left of zero."""
    name = "leaky_relu" if slope == LEAKY_SLOPE else f"leaky_relu({slope:g})"
    functions = _Leaky(slope), _LeakyInverse(slope), _LeakyDerivative(slope), np.zeros_like
    return Activation(name, *functions, kinks=(0.0,))


def _relu(z: Floats) -> Floats:
    return np.maximum(z, 0.0)


def _relu_slope(z: Floats) -> Floats:
    return np.where(z > 0, 1.0, 0.0)


def _sigmoid(z: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.reciprocal(1.0 + np.exp(-z))


def _logit(y: Floats) -> Floats:
    return np.log(y / (1 - y))


def _sigmoid_slope(z: Floats) -> Floats:
    # σ(1 − σ) would round to zero in the upper tail.
    return _sigmoid(z) * _sigmoid(-z)


def _sigmoid_curvature(z: Floats) -> Floats:
    return -_sigmoid_slope(z) * np.tanh(z / 2)


def _quick_tanh(z: Floats) -> Floats:
    """`1 − 2 / (1 + e^2z)`, in half the time of NumPy's tanh."""
    values: Floats = np.minimum(z, _TANH_IS_ONE)
    values += values
    np.exp(values, out=values)
    values += 1.0
    np.divide(-2.0, values, out=values)
    values += 1.0
    return values


def _tanh_slope(z: Floats) -> Floats:
    return 4 * _sigmoid_slope(2 * z)


def _tanh_curvature(z: Floats) -> Floats:
    return -2 * _tanh_slope(z) * np.tanh(z)


def _softplus(z: Floats) -> Floats:
    return np.logaddexp(0.0, z)


def _softplus_inverse(y: Floats) -> Floats:
    return y + np.log(-np.expm1(-y))


ACTIVATIONS = {
    activation.name: activation
    for activation in (
        Activation("identity", _identity, _identity, np.ones_like, np.zeros_like),
        leaky_relu(LEAKY_SLOPE),
        Activation(
            "relu",
            _relu,
            _identity,
            _relu_slope,
            np.zeros_like,
            range=(0.0, np.inf),
            kinks=(0.0,),
            strictly_monotone=False,
        ),
        Activation(
            "sigmoid",
            _sigmoid,
            _logit,
            _sigmoid_slope,
            _sigmoid_curvature,
            range=(0.0, 1.0),
            class_targets=(0.25, 0.75),
        ),
        Activation(
            "tanh",
            np.tanh,
            np.arctanh,
            _tanh_slope,
            _tanh_curvature,
            range=(-1.0, 1.0),
            class_targets=(-0.5, 0.5),
        ),
        Activation(
            "softplus", _softplus, _softplus_inverse, _sigmoid, _sigmoid_slope, range=(0.0, np.inf)
        ),
    )
}
"""The built-in activations by name, for `Network` and the solvers, which take an `Activation`."""
IDENTITY = ACTIVATIONS["identity"]
"""The activation of a linear model."""


def get_activation(activation: str | Activation) -> Activation:
    """The built-in activation of this name, or the given one itself."""
    if isinstance(activation, Activation):
        return activation
    if not isinstance(activation, str) or activation not in ACTIVATIONS:
        raise InputError(
            f"Unknown activation {activation!r}. Use one of {', '.join(ACTIVATIONS)}, "
            "or pass a nonsmooth.Activation."
        )
    return ACTIVATIONS[activation]
