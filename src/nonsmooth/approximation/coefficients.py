"""From the barycentric form to coefficients, of powers or of Chebyshev polynomials.

The change is made to 60 digits, so the only error is the rounding of each final coefficient. That
alone can be ruinous: powers fail at a high degree, and Chebyshev series where `q` varies by many
orders of magnitude. So each form is measured before it is used.
"""

from collections.abc import Iterator
from decimal import Decimal, localcontext
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from nonsmooth.approximation.rational import PRECISE, Decimals, Rational, decimals
from nonsmooth.approximation.target import Factor
from nonsmooth.arrays import Floats

Series = Polynomial | Chebyshev


class Expansion(NamedTuple):
    """Powers or Chebyshev polynomials of `t = (x − centre) · scale`."""

    centre: float = 0.0
    scale: float = 1.0
    chebyshev: bool = False

    def times_x(self, coefficients: Decimals) -> Decimals:
        """The coefficients of `x` times the series."""
        padded = np.append(coefficients, decimals([0.0]))
        times_t = np.append(decimals([0.0]), coefficients)
        if self.chebyshev:
            # t T₀ = T₁, and t T_k = (T_{k+1} + T_{k−1}) / 2.
            times_t[2:] /= 2
            times_t[:-2] += times_t[2:]
        product: Decimals = times_t / Decimal(self.scale) + padded * Decimal(self.centre)
        return product

    def times_root(self, coefficients: Decimals, root: Decimal, power: int = 1) -> Decimals:
        """The coefficients of `x ** power − root` times the series."""
        product = self.times_x(coefficients)
        product = self.times_x(product) if power == 2 else product
        product[: len(coefficients)] -= root * coefficients
        return product

    def of(self, rational: Rational, power: int = 1) -> list[Decimals]:
        """The coefficients of `p` and `q`, taken as polynomials in `x ** power`."""
        series = []
        for nodes, factors in rational.precise_terms():
            total, product = factors[:1], decimals([1.0])
            for previous, node, factor in zip(nodes, nodes[1:], factors[1:], strict=False):
                product = self.times_root(product, previous, power)
                total = self.times_root(total, node, power) + factor * product
            series.append(total)
        return series


def expansions(low: float, high: float, dtype: type[np.floating] = np.float64) -> list[Expansion]:
    """Those worth trying on an interval, the simplest first. `dtype` holds their constants."""
    centre, scale = float(dtype(low / 2 + high / 2)), float(dtype(2 / (high - low)))
    if not (np.isfinite(centre) and 0 < scale < np.inf):
        return [Expansion()]
    return [Expansion(), Expansion(centre, scale), Expansion(centre, scale, chebyshev=True)]


def normalised(p: Decimals, q: Decimals, size: float) -> tuple[Floats, Floats]:
    """`size · p` and `q` as doubles, divided by the largest coefficient of `q`."""
    largest = max(q, key=abs)
    return (p * Decimal(size) / largest).astype(float), (q / largest).astype(float)


def numpy_series(
    rational: Rational, factor: Factor, low: float, high: float
) -> Iterator[tuple[Series, Series]]:
    """The numerator and the denominator of `z · p/q`, in each expansion in turn."""
    for expansion in expansions(low, high):
        with localcontext(PRECISE):
            p, q = expansion.of(rational, 2 if rational.basis.squared else 1)
            for root in factor.roots:
                at = Decimal(root.at) + Decimal(root.correction)
                for _ in range(root.power):
                    p = expansion.times_root(p, at)
                for _ in range(-root.power):
                    q = expansion.times_root(q, at)
            top, bottom = normalised(p, q, factor.size)
        kind = Chebyshev if expansion.chebyshev else Polynomial
        domain = (-1.0, 1.0) if expansion == Expansion() else (low, high)
        yield kind(top, domain), kind(bottom, domain)
