"""Rational functions in barycentric form, which stays accurate where coefficients do not.

With nodes `s_j` for the numerator and `t_j` for the denominator,

    p(x) = Π_j (x − s_j) · Σ_j a_j / (x − s_j),      q(x) = Π_j (x − t_j) · Σ_j b_j / (x − t_j).

Whatever `a` and `b` are, these are polynomials whose degree is one less than their number of
nodes, and `a_j` is proportional to `p(s_j)`. A polynomial is the case of one node `t`.

Near a singularity, `q` may be 10¹⁰⁰ times smaller than elsewhere. It keeps its relative accuracy
if the nodes crowd there, so they are chosen as approximate Fekete points for the weight `1/|q|`.
"""

from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigvals

from nonsmooth.arrays import Floats

Decimals = NDArray[np.object_]
Degrees = tuple[int, int]
"""Of a numerator and a denominator: a rational's *type*."""

PRECISE = Context(prec=60)
"""For proofs and for changes of form: rounding at 60 digits is far below a double's."""
_AT_NODE = 2.0**-400
"""Stands for `x − s_j` where that is smaller, or zero. It cancels in the formula."""
_LARGEST_LAGRANGE = 1.5
"""Nodes are exchanged until no weighted Lagrange polynomial is larger than this."""
_BLOCK = 2**15
"""Entries of nodes × points that are evaluated at once, so that they stay in the cache."""


def decimals(values: Any) -> Decimals:
    """Doubles as an array of `Decimal`s, exactly."""
    return np.array([Decimal(value) for value in np.ravel(values).tolist()], dtype=object)


def differences(x: Floats, nodes: Floats, squared: bool, scale: float = 1.0) -> Floats:
    """`scale (x − node)`, or `scale (x² − node²)`, as nodes × points. None is zero."""
    result = x - nodes[:, None]
    if squared:
        result *= x + nodes[:, None]
    result *= scale
    result[np.abs(result) < _AT_NODE] = _AT_NODE
    return result


@dataclass(frozen=True, eq=False)
class Basis:
    """The nodes of a numerator and a denominator."""

    p_nodes: Floats
    q_nodes: Floats
    squared: bool
    """Whether `p` and `q` are polynomials in `x²`."""
    scale: float = 1.0
    """A factor on each difference, which keeps the products of many near one."""

    @classmethod
    def among(
        cls, x: Floats, weights: Floats, log_q: Floats, degrees: Degrees, squared: bool
    ) -> Self:
        """The nodes among `x` that suit an error with these weights, and a `q` of this size."""
        log_weights = np.log(np.maximum(weights, np.finfo(float).tiny))
        p_nodes = _fekete_points(x, log_weights - log_q, degrees[0] + 1, squared)
        q_nodes = _fekete_points(x, -log_q, degrees[1] + 1, squared)
        nodes = max(p_nodes, q_nodes, key=len)
        logs = np.log(np.abs(differences(nodes, nodes, squared)))
        np.fill_diagonal(logs, 0)
        mean = logs.sum() / max(logs.size - len(nodes), 1)
        return cls(p_nodes, q_nodes, squared, float(np.exp(-mean)))

    def parts(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The differences from each set of nodes, and the ratio of their products."""
        to_p = differences(x, self.p_nodes, self.squared, self.scale)
        to_q = differences(x, self.q_nodes, self.squared, self.scale)
        # Dividing in pairs avoids the underflow of each product alone.
        pairs = min(len(to_p), len(to_q))
        ratio = (to_p[:pairs] / to_q[:pairs]).prod(axis=0)
        if len(to_p) > pairs:
            ratio *= to_p[pairs:].prod(axis=0)
        elif len(to_q) > pairs:
            ratio /= to_q[pairs:].prod(axis=0)
        return to_p, to_q, ratio

    def matrices(self, x: Floats, log_q: Floats) -> tuple[Floats, Floats]:
        """`P` and `Q`, with `P a = c p(x) / exp(log_q)`, and `Q b` likewise, for one `c > 0`."""
        to_p, to_q, ratio = self.parts(x)
        logs = np.log(np.abs(to_q)).sum(axis=0) - log_q
        rows = np.sign(to_q).prod(axis=0) * np.exp(logs - logs.max())
        return (ratio / to_p * rows).T, (rows / to_q).T


def _fekete_points(x: Floats, log_weights: Floats, count: int, squared: bool) -> Floats:
    """`count` of the points, which nearly maximise `Π_j w(s_j) · Π_{j<k} |s_j − s_k|`.

    They are picked greedily, as Leja points, and then improved by exchanges. That order also keeps
    every partial product of the differences moderate.
    """
    chosen, logs = np.empty(count, dtype=np.intp), np.empty((count, len(x)))
    potential, taken = log_weights.copy(), np.zeros(len(x))

    def place(slot: int, index: Any) -> None:
        chosen[slot], taken[index] = index, -np.inf
        logs[slot] = np.log(np.abs(differences(x, x[index : index + 1], squared)[0]))
        logs[slot, index] = 0.0
        potential[:] += logs[slot]

    for slot in range(count):
        place(slot, (potential + taken).argmax())
    for _ in range(4 * count):
        # log |w(x) L_j(x) / w(s_j)|, which is what the product gains if x replaces s_j.
        gains = (potential + taken) - logs - potential[chosen, None]
        slot, index = divmod(int(gains.argmax()), len(x))
        if not gains[slot, index] > np.log(_LARGEST_LAGRANGE):
            break
        potential -= logs[slot]
        taken[chosen[slot]] = 0.0
        place(slot, index)
    return x[chosen]


@dataclass(frozen=True, eq=False)
class Rational:
    """`p / q`, by the formula at the top of this module."""

    basis: Basis
    a: Floats
    b: Floats

    @property
    def degrees(self) -> Degrees:
        return len(self.a) - 1, len(self.b) - 1

    def __call__(self, x: Floats) -> Floats:
        values, step = np.empty(len(x)), max(_BLOCK // (len(self.a) + len(self.b)), 64)
        for start in range(0, len(x), step):
            to_p, to_q, ratio = self.basis.parts(x[start : start + step])
            values[start : start + step] = ratio * (self.a @ (1 / to_p)) / (self.b @ (1 / to_q))
        return values

    def denominator(self, x: Floats) -> tuple[Floats, Floats]:
        """The sign of `q(x)`, and the logarithm of its size."""
        to_q = differences(x, self.basis.q_nodes, self.basis.squared, self.basis.scale)
        sums = self.b @ (1 / to_q)
        signs = np.sign(to_q).prod(axis=0) * np.sign(sums)
        return signs, np.log(np.abs(to_q)).sum(axis=0) + np.log(np.abs(sums))

    def near_poles(self) -> Floats:
        """The real part of each pole. The poles are the eigenvalues of an arrowhead pencil."""
        nodes = self.basis.q_nodes ** (2 if self.basis.squared else 1)
        centre, size = nodes[0], np.ptp(nodes) or 1.0
        arrow = np.diag(np.r_[0.0, (nodes - centre) / size])
        arrow[0, 1:], arrow[1:, 0] = self.b / np.abs(self.b).max(), 1.0
        poles = eigvals(arrow, np.diag(np.r_[0.0, np.ones(len(nodes))]), check_finite=False)
        places: Floats = centre + size * poles[np.isfinite(poles)].real
        return np.sqrt(places[places >= 0]) if self.basis.squared else places

    def precise_terms(self) -> list[tuple[Decimals, Decimals]]:
        """For `p` and `q`: nodes `s` and factors `c`, with `p(u) = Σ_j c_j Π_{k≠j} (u − s_k)`.

        `u` is `x` or `x²`. The results have the precision of the current decimal context.
        """
        scale, power = Decimal(self.basis.scale), 2 if self.basis.squared else 1
        return [
            (decimals(nodes) ** power, decimals(factors) * scale ** (len(nodes) - 1))
            for nodes, factors in ((self.basis.p_nodes, self.a), (self.basis.q_nodes, self.b))
        ]

    def precisely(self, x: Floats) -> list[Decimals]:
        """`p(x)` and `q(x)`, to many more digits than a double has."""
        with localcontext(PRECISE):
            u, values = decimals(x) ** (2 if self.basis.squared else 1), []
            for nodes, factors in self.precise_terms():
                total, product = decimals(np.zeros(len(x))), decimals(np.ones(len(x)))
                for node, factor in zip(nodes, factors, strict=True):
                    difference = u - node
                    total, product = total * difference + factor * product, product * difference
                values.append(total)
        return values
