"""Approximation on sorted grids: polynomials, filters, splines and surfaces."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy.interpolate import BSpline

FUNCTIONS = {
    "abs(x)": np.abs,
    "√abs(x)": lambda x: np.sqrt(np.abs(x)),
    "sin(1/(x² + 0.05))": lambda x: np.sin(1 / (x**2 + 0.05)),
}
GRIDS = {
    "even": lambda size: np.linspace(-1, 1, size),
    "Chebyshev": lambda size: -np.cos(np.linspace(0, np.pi, size)),
}


def polynomial(function, degree, grid, size):
    x = GRIDS[grid](size)
    return chebvander(x, degree)[:, 1:], FUNCTIONS[function](x)


@dataclass(frozen=True)
class LowPass:
    """A linear-phase filter, whose response is `b + Σ_k w_k cos(2π k f)`."""

    taps: int
    density: int

    @property
    def edges(self):
        """The transition narrows as the taps grow, which keeps the ripple near 4e-4."""
        return [0.0, 0.2, 0.2 + 4 / self.taps, 0.5]

    def __call__(self):
        order = self.taps // 2
        spacing = 0.5 / (self.density * (order + 1))
        passed, stopped = (
            np.append(np.arange(low, high - spacing, spacing), high)
            for low, high in (self.edges[:2], self.edges[2:])
        )
        frequencies = np.concatenate([passed, stopped])
        X = np.cos(2 * np.pi * np.outer(frequencies, np.arange(1, order + 1)))
        return X, (frequencies <= self.edges[1]).astype(float)


def spline(function, count, size):
    """`count` cubic B-splines on even knots. They add up to 1, so the first is left out."""
    x = np.linspace(-1, 1, size)
    knots = np.pad(np.linspace(-1, 1, count - 2), 3, mode="edge")
    return BSpline.design_matrix(x, knots, 3).toarray()[:, 1:], FUNCTIONS[function](x)


SURFACES = {
    "cone": np.hypot,
    "bump": lambda u, v: 1 / (1 + 10 * ((u - 0.2) ** 2 + v**2)),
}


def surface(function, degree, side):
    """Polynomials of this total degree, on a square grid."""
    u, v = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
    i, j = np.nonzero(np.add.outer(*[np.arange(degree + 1)] * 2) <= degree)
    X = chebvander(u, degree)[:, i] * chebvander(v, degree)[:, j]
    return X[:, 1:], SURFACES[function](u, v)


PROBLEMS = {
    "Polynomials": {
        f"{function}, degree {degree}, {grid} points": partial(
            polynomial, function, degree, grid, size
        )
        for function in FUNCTIONS
        for degree, grid, size in [
            (5, "even", 1001),
            (20, "Chebyshev", 20_001),
            (40, "even", 5001),
            (100, "Chebyshev", 1001),
            (100, "even", 20_001),
            (200, "Chebyshev", 5001),
        ]
    },
    "Filters": {
        f"{taps} taps, density {density}": LowPass(taps, density)
        for taps in (31, 101, 201, 401)
        for density in (16, 64)
    },
    "Splines": {
        f"{function}, {count} splines": partial(spline, function, count, size)
        for function in FUNCTIONS
        for count, size in [(20, 2001), (100, 10_001)]
    },
    "Surfaces": {
        f"{function}, degree {degree}": partial(surface, function, degree, side)
        for function in SURFACES
        for degree, side in [(4, 41), (8, 101), (14, 81)]
    },
}
