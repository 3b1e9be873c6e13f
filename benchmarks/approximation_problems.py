"""Twenty functions and eight types for `approximate`, fixed before its method was tuned.

The method was tuned on `TUNING` alone. `HELD_APART` judges it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special


class Function(NamedTuple):
    f: Callable
    domain: tuple | list
    sollya: str | None = None
    """The same function in Sollya's language, if that has it."""
    weight: str | None = None

    @property
    def plain(self):
        """An absolute error on one interval, which is all that the Python peers offer."""
        return self.weight is None and np.ndim(self.domain) == 1


TYPES = [(4, 0), (16, 0), (2, 2), (5, 5), (10, 10), (1, 4), (3, 6), (8, 3)]

TUNING = {
    "exp": Function(np.exp, (-4, 4), "exp(x)"),
    "abs": Function(np.abs, (-1, 1), "abs(x)"),
    "sqrt": Function(np.sqrt, (0, 1), "sqrt(x)"),
    "cos": Function(np.cos, (-6, 6), "cos(x)"),
    "GELU": Function(lambda x: x * special.ndtr(x), (-6, 6), "x*(1+erf(x/sqrt(2)))/2"),
    "gamma": Function(special.gamma, (0.1, 5)),
    "steep tanh": Function(lambda x: np.tanh(25 * x), (-1, 1), "tanh(25*x)"),
    "Airy": Function(lambda x: special.airy(x)[0], (-8, 3)),
    "log1p, relative": Function(np.log1p, (-0.5, 3), weight="relative"),
    "sign, two intervals": Function(np.sign, [(-1, -0.02), (0.05, 1)]),
}

HELD_APART = {
    "log": Function(np.log, (0.001, 1), "log(x)"),
    "erf": Function(special.erf, (-4, 4), "erf(x)"),
    "Bessel J0": Function(special.j0, (0, 12)),
    "entropy": Function(special.entr, (0, 1)),
    "softplus": Function(lambda x: np.logaddexp(0, x), (-8, 10), "log(1+exp(x))"),
    "arccos": Function(np.arccos, (-1, 1), "acos(x)"),
    "kink": Function(lambda x: np.abs(x - 0.25) * np.exp(x), (-1, 1), "abs(x-0.25)*exp(x)"),
    "Gaussian": Function(lambda x: np.exp(-x * x), (-4, 4), "exp(-x^2)"),
    "arctan, relative": Function(np.arctan, (-2, 10), weight="relative"),
    "digamma, two intervals": Function(special.digamma, [(-0.9, -0.1), (0.1, 4)]),
}
