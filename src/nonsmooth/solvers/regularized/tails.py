"""The smallest weights that keep the tails of two groups' deviations within a level.

With `r = Z w + b − y`, let `T_c` be the mean of the `k_c` largest `|r_i|` in group `c`. Minimise

    (T_0 + T_1) / 2 + penalty · ‖w‖².

A tail mean is the conditional value at risk (CVaR) of `|r|`. By Rockafellar and Uryasev's formula
it equals `min_t t + Σ_i max(|r_i| − t, 0) / k`, so this is the quadratic programme

    minimise    Σ_c t_c / 2 + Σ_i ξ_i / (2 k_c(i)) + penalty · ‖w‖²
    subject to  ξ_i + t_c(i) − r_i ≥ 0,   ξ_i + t_c(i) + r_i ≥ 0,   ξ ≥ 0,   t ≥ 0.

Mehrotra's interior-point method solves it from a feasible start. Each `ξ_i` is eliminated, so a
step factorises one matrix with three more rows than `Z` has columns.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.matrices import gram, with_ones
from nonsmooth.core.solution import Status
from nonsmooth.solvers.linear.interior import Direction, predictor_corrector

GAP = 1e-10
"""The duality gap to stop at, for targets about 1 apart."""
MAX_ITER = 200
DIAGONAL_LIFT = 1e-13
"""The intercept and `t` need not be unique, and then the last Newton matrices are singular."""
_SUMS = np.array([[-1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [1.0, 1.0, 1.0]])
"""How a row's three constraints depend on its `r`, its `t` and its `ξ`."""


@dataclass(frozen=True, eq=False)
class TailFit:
    weights: Floats
    bias: float
    level: float
    """`(T_0 + T_1) / 2`."""
    multipliers: Floats
    """Signed like `r`; `Zᵀ multipliers = −2 · penalty · weights`."""
    n_iter: int
    status: Status


def tail_means(values: Floats, counts: Floats) -> Floats:
    """The mean of the `k` largest values, for each `k` in `counts`; fractions of a value count."""
    sums = np.sort(values)[::-1].cumsum()
    return np.asarray(np.interp(counts, np.arange(1.0, len(sums) + 1), sums) / counts)


def fit_tails(Z: Floats, y: Floats, groups: Ints, counts: Floats, penalty: float) -> TailFit:
    """`groups` holds 0 or 1 for each row, and `counts` each `k_c`, from 1 to the group's size."""
    iterate = _Iterate(Z, y, groups, counts, penalty)
    status: Status = "converged"
    n_iter = 0
    while iterate.gap > GAP:
        if n_iter == MAX_ITER:
            status = "max_iter"
            break
        try:
            iterate.advance()
        except np.linalg.LinAlgError:
            status = "stalled"
            break
        n_iter += 1

    weights, bias = iterate.x[:-1], float(iterate.x[-1])
    deviations = np.abs(Z @ weights + bias - y)
    level = sum(tail_means(deviations[groups == c], counts[c]) for c in (0, 1)) / 2
    return TailFit(weights, bias, float(level), iterate.multipliers(), n_iter, status)


class _Iterate:
    """`x = (w, b)`, with the slacks and duals of the four blocks of constraints, end to end.

    Many classes make many tiny programmes, whose time is that of NumPy's calls. So the three
    blocks that have an entry for each row are handled as one table.
    """

    def __init__(self, Z: Floats, y: Floats, groups: Ints, counts: Floats, penalty: float) -> None:
        n, size = len(y), Z.shape[1] + 1
        self.A = with_ones(Z)
        self.groups = groups
        self.members = np.eye(2)[groups]
        self.cost = 0.5 / counts[groups]
        self.matrix = np.zeros((size + 2, size + 2), order="F")
        self.diagonal = np.einsum("ii->i", self.matrix)
        self.curvature = np.zeros(size + 2)
        self.curvature[: size - 1] = 2 * penalty

        self.x = np.zeros(size)
        self.x[-1], room = (y.min() + y.max()) / 2, y.max() - y.min()
        r = self.x[-1] - y
        self.slacks = np.concatenate([2 * room - r, 2 * room + r, np.full(n + 2, room)])
        start = 0.125 / np.bincount(groups)[groups]
        self.duals = np.concatenate([start, start, self.cost - 2 * start, [0.25, 0.25]])

    @property
    def gap(self) -> float:
        return float(self.slacks @ self.duals)

    def multipliers(self) -> Floats:
        duals, slacks = _table(self.duals)[:2], _table(self.slacks)[:2]
        above, below = duals * (duals > slacks * self.cost)
        return np.asarray(above - below)

    def advance(self) -> None:
        """Factorise the Schur complement of `ξ`'s block, in the unknowns `(x, t)`, and step.

        With `p`, `q`, `e` the ratios `z/s` of a row's three constraints and `d = p + q + e`, the
        row adds `(4pq + (p + q) e) / d · a aᵀ`, `(q − p) e / d · a` and `(p + q) e / d`.
        """
        ratios = self.duals / self.slacks
        table = _table(ratios)
        sums = _SUMS @ table
        shares = sums[:2] / sums[2]
        with_t = shares * table[2]
        matrix, size = self.matrix, len(self.x)
        matrix[:size, :size] = gram(self.A, 4 * table[0] * table[1] / sums[2] + with_t[1])
        matrix[:size, size:] = self.A.T @ (self.members * with_t[0][:, None])
        self.diagonal[size:] = with_t[1] @ self.members + ratios[-2:]
        self.diagonal += self.curvature
        self.diagonal *= 1 + DIAGONAL_LIFT
        factor, failed = dpotrf(matrix, clean=False)
        if failed:
            raise np.linalg.LinAlgError
        newton = partial(self._direction, factor, ratios, shares, sums[2])
        self.x += predictor_corrector(self.slacks, self.duals, newton, same_step=True)

    def _direction(
        self, factor: Floats, ratios: Floats, shares: Floats, total: Floats, rhs: Floats
    ) -> Direction:
        """Newton's step with `z∘Δs + s∘Δz = rhs`, so that `z + Δz = aim − (z/s)∘Δs`."""
        change = rhs / self.slacks
        aim = self.duals + change
        sums = _SUMS @ _table(aim)
        # Stationarity in ξ gives Δξ = free / d − shares·(Δr, Δt).
        free = sums[2] - self.cost
        in_r, in_t = sums[:2] - shares * free
        in_x = self.A.T @ in_r - self.curvature[:-2] * self.x
        right = np.concatenate([in_x, in_t @ self.members + (aim[-2:] - 0.5)])
        solution = dpotrs(factor, right)[0]
        dx, dt = solution[:-2], solution[-2:]
        dr, own_dt = self.A @ dx, dt[self.groups]
        excess = free / total - shares[0] * dr - shares[1] * own_dt
        room = excess + own_dt
        ds = np.concatenate([room - dr, room + dr, excess, dt])
        return dx, ds, change - ratios * ds


def _table(stacked: Floats) -> Floats:
    """Of each row's constraints: from above, from below, and on its `ξ`."""
    return stacked[:-2].reshape(3, -1)
