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

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse import issparse

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.core.matrices import gram, with_ones
from nonsmooth.core.solution import Status
from nonsmooth.solvers.linalg.mehrotra import Direction, predictor_corrector

GAP = 1e-10
"""The duality gap to stop at, for targets about 1 apart."""
MAX_ITER = 200
DIAGONAL_LIFT = 1e-13
"""The intercept and `t` need not be unique, and then the last Newton matrices are singular."""


@dataclass(frozen=True, eq=False)
class Tails:
    """One programme."""

    Z: Floats
    y: Floats
    groups: Ints
    """0 or 1 for each row."""
    counts: Floats
    """Each `k_c`, from 1 to the group's size."""
    penalty: float

    def level(self, x: Floats) -> float:
        sizes = np.abs(self.Z @ x[:-1] + x[-1] - self.y)
        return float(sum(tail_means(sizes[self.groups == c], self.counts[c]) for c in (0, 1))) / 2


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


def fit_tails(programmes: Sequence[Tails]) -> list[TailFit]:
    """Solve dense programmes of one shape side by side, or a single sparse one.

    Many classes make many tiny programmes. One at a time, their cost is that of NumPy's calls.
    """
    fits: dict[int, TailFit] = {}
    iterate, unfinished = _Iterate.start(programmes), np.arange(len(programmes))
    stalled = np.zeros(len(programmes), dtype=bool)
    for n_iter in range(MAX_ITER + 1):
        converged = np.vecdot(iterate.slacks, iterate.duals) <= GAP
        ended = converged | stalled | (n_iter == MAX_ITER)
        if ended.any():
            multipliers = iterate.multipliers()
            for at in np.flatnonzero(ended):
                status: Status = "stalled" if stalled[at] else "max_iter"
                status = "converged" if converged[at] else status
                own, x = programmes[unfinished[at]], iterate.x[at].copy()
                fits[unfinished[at]] = TailFit(
                    x[:-1], float(x[-1]), own.level(x), multipliers[at].copy(), n_iter, status
                )
            if ended.all():
                break
            iterate, unfinished = iterate[~ended], unfinished[~ended]
        stalled = iterate.advance()
    return [fits[index] for index in range(len(programmes))]


@dataclass(frozen=True, eq=False)
class _Iterate:
    """The first axis of each array runs over the programmes."""

    A: Any
    """`[Z 1]`; a sparse one lacks the first axis."""
    members: Floats
    """Rows × 2: 1 for the row's own group."""
    cost: Floats
    """The coefficient of each `ξ_i` in the objective."""
    curvature: Floats
    x: Floats
    """`(w, b)`."""
    slacks: Floats
    """The slacks of the four blocks of constraints, end to end, as are the duals."""
    duals: Floats

    @classmethod
    def start(cls, programmes: Sequence[Tails]) -> Self:
        tables = [with_ones(each.Z) for each in programmes]
        A = tables[0] if issparse(tables[0]) else np.array(tables)
        y = np.array([each.y for each in programmes])
        members = np.eye(2)[np.array([each.groups for each in programmes])]
        cost = 0.5 / _times(members, np.array([each.counts for each in programmes]))
        x, curvature = np.zeros((2, len(y), A.shape[-1]))
        curvature[:, :-1] = [[2 * each.penalty] for each in programmes]
        x[:, -1] = (y.min(axis=1) + y.max(axis=1)) / 2
        r, room = x[:, -1:] - y, np.ptp(y, axis=1, keepdims=True)
        slacks = np.hstack([2 * room - r, 2 * room + r, room.repeat(y.shape[1] + 2, axis=1)])
        share = 0.125 / _times(members, members.sum(axis=1))
        duals = np.hstack([share, share, cost - 2 * share, np.full((len(y), 2), 0.25)])
        return cls(A, members, cost, curvature, x, slacks, duals)

    def __getitem__(self, which: Bools) -> Self:
        return type(self)(*(array[which] for array in vars(self).values()))

    def multipliers(self) -> Floats:
        duals, slacks = _blocks(self.duals)[:2], _blocks(self.slacks)[:2]
        above, below = (z * (z > s * self.cost) for z, s in zip(duals, slacks, strict=True))
        return np.asarray(above - below)

    def advance(self) -> Bools:
        """One step. Returns the programmes whose Newton matrix had no factor; they stay put."""
        ratios = self.duals / self.slacks
        factors = [dpotrf(matrix, clean=False) for matrix in self._newton_matrices(ratios)]
        stalled = np.array([failed != 0 for _, failed in factors])
        newton = partial(self._direction, [factor for factor, _ in factors], stalled, ratios)
        self.x[:] += predictor_corrector(self.slacks, self.duals, newton, same_step=True)
        return stalled

    def _newton_matrices(self, ratios: Floats) -> Floats:
        """The upper triangle, in the unknowns `(x, t)`: the Schur complement of `ξ`'s block.

        With `p`, `q`, `e` the ratios `z/s` of a row's three constraints and `d = p + q + e`, the
        row adds `(4pq + (p + q) e) / d · a aᵀ`, `(q − p) e / d · a` and `(p + q) e / d`.
        """
        above, below, excess, floor = _blocks(ratios)
        total = above + below + excess
        both, across = (above + below) * excess / total, (below - above) * excess / total
        count, size = self.x.shape
        matrices = np.zeros((count, size + 2, size + 2))
        matrices[:, :size, :size] = gram(self.A, 4 * above * below / total + both)
        for group in (0, 1):
            matrices[:, :size, size + group] = _combined(across * self.members[..., group], self.A)
        diagonal = np.einsum("kii->ki", matrices)
        diagonal[:, :size] += self.curvature
        diagonal[:, size:] = _combined(both, self.members) + floor
        diagonal *= 1 + DIAGONAL_LIFT
        return matrices

    def _direction(
        self, factors: list[Floats], stalled: Bools, ratios: Floats, rhs: Floats
    ) -> Direction:
        """Newton's step with `z∘Δs + s∘Δz = rhs`, so that `z + Δz = aim − (z/s)∘Δs`."""
        aim = self.duals + rhs / self.slacks
        above, below, excess, _ = _blocks(ratios)
        aim_above, aim_below, aim_excess, aim_floor = _blocks(aim)
        both, difference = above + below, below - above
        total = both + excess
        # Stationarity in ξ gives Δξ = free − (difference∘Δr + both∘Δt) / total.
        free = (aim_above + aim_below + aim_excess - self.cost) / total
        in_x = _combined(aim_below - aim_above - difference * free, self.A)
        in_t = _combined(aim_above + aim_below - both * free, self.members)
        right = np.concatenate([in_x - self.curvature * self.x, in_t + aim_floor - 0.5], axis=1)
        solution = np.array([dpotrs(*each)[0] for each in zip(factors, right, strict=True)])
        solution[stalled] = 0.0
        dx, dt = solution[:, :-2], solution[:, -2:]
        dr, own_dt = _times(self.A, dx), _times(self.members, dt)
        d_excess = free - (difference * dr + both * own_dt) / total
        room = d_excess + own_dt
        ds = np.concatenate([room - dr, room + dr, d_excess, dt], axis=1)
        dz = aim - self.duals - ratios * ds
        ds[stalled] = dz[stalled] = 0.0
        return dx, ds, dz


def _times(matrices: Any, vectors: Floats) -> Floats:
    """`M v` for each programme."""
    return np.asarray(
        (matrices @ vectors[..., None])[..., 0] if matrices.ndim == 3 else vectors @ matrices.T
    )


def _combined(vectors: Floats, matrices: Any) -> Floats:
    """`vᵀ M` for each programme."""
    return np.asarray(
        (vectors[:, None] @ matrices)[:, 0] if matrices.ndim == 3 else vectors @ matrices
    )


def _blocks(stacked: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    n = (stacked.shape[1] - 2) // 3
    return stacked[:, :n], stacked[:, n : 2 * n], stacked[:, 2 * n : -2], stacked[:, -2:]
