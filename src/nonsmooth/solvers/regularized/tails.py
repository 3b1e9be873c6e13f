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
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from nonsmooth.arrays import Floats, Ints
from nonsmooth.core.solution import Status
from nonsmooth.solvers.linear.interior import Direction, predictor_corrector

GAP = 1e-10
"""The duality gap to stop at, for targets about 1 apart."""
MAX_ITER = 200
DIAGONAL_LIFT = 1e-13
"""The intercept and `t` need not be unique, and then the last Newton matrices are singular."""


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
    sums = np.concatenate([[0.0], np.cumsum(np.sort(values)[::-1])])
    return np.asarray(np.interp(counts, np.arange(len(sums)), sums) / counts)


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
        except LinAlgError:
            status = "stalled"
            break
        n_iter += 1

    weights, bias = iterate.x[:-1], float(iterate.x[-1])
    deviations = np.abs(Z @ weights + bias - y)
    level = np.mean([tail_means(deviations[groups == c], counts[c]) for c in (0, 1)])
    return TailFit(weights, bias, float(level), iterate.multipliers(), n_iter, status)


class _Iterate:
    """`x = (w, b)`, with the slacks and duals of the four blocks of constraints, end to end."""

    def __init__(self, Z: Floats, y: Floats, groups: Ints, counts: Floats, penalty: float) -> None:
        n = len(y)
        self.A = np.column_stack([Z, np.ones(n)])
        self.groups = groups
        self.members = np.eye(2)[groups]
        self.curvature = np.append(np.full(Z.shape[1], 2 * penalty), 0.0)
        self.cost = 0.5 / counts[groups]

        self.x = np.append(np.zeros(Z.shape[1]), (y.min() + y.max()) / 2)
        room = np.ptp(y)
        self.slacks = self._slacks(self.x[-1] - y, np.full(2, room), np.full(n, room))
        start = 0.125 / np.bincount(groups)[groups]
        self.duals = np.concatenate([start, start, self.cost - 2 * start, [0.25, 0.25]])

    @property
    def gap(self) -> float:
        return float(self.slacks @ self.duals)

    def multipliers(self) -> Floats:
        duals, slacks = _blocks(self.duals)[:2], _blocks(self.slacks)[:2]
        above, below = (z * (z > s * self.cost) for z, s in zip(duals, slacks, strict=True))
        return np.asarray(above - below)

    def advance(self) -> None:
        ratios = self.duals / self.slacks
        factor = cho_factor(self._newton_matrix(ratios), overwrite_a=True, check_finite=False)
        newton = partial(self._direction, factor, ratios)
        self.x += predictor_corrector(self.slacks, self.duals, newton, same_step=True)

    def _slacks(self, r: Floats, t: Floats, excess: Floats) -> Floats:
        room = excess + t[self.groups]
        return np.concatenate([room - r, room + r, excess, t])

    def _newton_matrix(self, ratios: Floats) -> Floats:
        """The upper triangle, in the unknowns `(x, t)`: the Schur complement of `ξ`'s block.

        With `p`, `q`, `e` the ratios `z/s` of a row's three constraints and `d = p + q + e`, the
        row adds `(4pq + (p + q) e) / d · a aᵀ`, `(q − p) e / d · a` and `(p + q) e / d`.
        """
        above, below, excess, floor = _blocks(ratios)
        total = above + below + excess
        both = (above + below) * excess / total
        scaled = self.A * np.sqrt(4 * above * below / total + both)[:, None]
        size = len(self.x)
        matrix = np.zeros((size + 2, size + 2))
        matrix[:size, :size] = scaled.T @ scaled
        matrix[:size, size:] = self.A.T @ (
            self.members * ((below - above) * excess / total)[:, None]
        )
        diagonal = matrix.diagonal() + np.concatenate([self.curvature, both @ self.members + floor])
        np.fill_diagonal(matrix, diagonal * (1 + DIAGONAL_LIFT))
        return matrix

    def _direction(self, factor: tuple[Floats, bool], ratios: Floats, rhs: Floats) -> Direction:
        """Newton's step with `z∘Δs + s∘Δz = rhs`, so that `z + Δz = aim − (z/s)∘Δs`."""
        aim = self.duals + rhs / self.slacks
        above, below, excess, _ = _blocks(ratios)
        aim_above, aim_below, aim_excess, aim_floor = _blocks(aim)
        both, difference = above + below, below - above
        total = both + excess
        # Stationarity in ξ gives Δξ = free − (difference∘Δr + both∘Δt) / total.
        free = (aim_above + aim_below + aim_excess - self.cost) / total
        right = np.concatenate(
            [
                (aim_below - aim_above - difference * free) @ self.A - self.curvature * self.x,
                (aim_above + aim_below - both * free) @ self.members + aim_floor - 0.5,
            ]
        )
        solution = cho_solve(factor, right, check_finite=False)
        dx, dt = solution[:-2], solution[-2:]
        dr = self.A @ dx
        ds = self._slacks(dr, dt, free - (difference * dr + both * dt[self.groups]) / total)
        return dx, ds, aim - self.duals - ratios * ds


def _blocks(stacked: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    n = (len(stacked) - 2) // 3
    return stacked[:n], stacked[n : 2 * n], stacked[2 * n : -2], stacked[-2:]
