"""The central path of a `Programme`, by Mehrotra's predictor-corrector steps.

A residual is split as `r = s⁺ − s⁻`, and its parts are complementary to `z⁺ = high − u` and
`z⁻ = u − low`. An inequality has only `s⁻` and `z⁻`, and an equation neither.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.general.programme import NormalEquations, Programme
from nonsmooth.solvers.linear.interior import Direction, advance

PARAMS = [10.0, 3.0, 1e-3, 1e-14]


class Path:
    def __init__(
        self,
        programme: Programme,
        point: Floats,
        slack: Floats,
        dual: Floats,
        usual: float,
        size: float,
    ) -> None:
        """`slack` and `dual` hold all `s⁻` and `z⁻`, then all `s⁺` and `z⁺`.

        `usual` is a size that multipliers may well reach.
        """
        self.programme, self.point, self.slack, self.dual = programme, point, slack, dual
        self.residuals = programme.residuals(point)
        self.multipliers = np.zeros(len(self.residuals))
        paired = programme.n_paired
        self.multipliers[:paired] = programme.terms.low[:paired] + dual[:paired]
        self._usual, self._size = usual, size
        self.weights = np.ones(len(self.residuals))
        """Of the last step. They grow like `1 / gap` where `r_j → 0`, and else shrink like it."""
        self.compliance = self.weights

    @property
    def gap(self) -> float:
        return float(self.slack @ self.dual)

    def _net(self, values: Floats) -> Floats:
        """`v⁻ − v⁺` for each term."""
        programme = self.programme
        net = np.zeros(len(self.residuals))
        net[: programme.n_paired] = values[: programme.n_paired]
        net[: programme.n_sloped] -= values[programme.n_paired :]
        return net

    def infeasibility(self) -> Floats:
        """`r − (s⁺ − s⁻)`."""
        infeasibility = self._net(self.slack)
        infeasibility += self.residuals
        return infeasibility

    def step(self, heaviest: float = np.inf) -> None:
        programme, slack, dual = self.programme, self.slack, self.dual
        paired, sloped, mean_gap = programme.n_paired, programme.n_sloped, self.gap / len(slack)
        ratios = slack / dual
        self.compliance = np.zeros(len(self.residuals))
        self.compliance[:paired] = ratios[:paired]
        self.compliance[:sloped] += ratios[paired:]
        # A cap, or dual regularisation, gives equations a finite weight. It also keeps heavy rows
        # from swamping all others in the normal matrix.
        largest = max(self._usual, self.multipliers.max(), -self.multipliers.min())
        heaviest = min(heaviest, (PARAMS[0] * largest) ** 2 / mean_gap)
        self.weights = 1 / np.maximum(self.compliance, 1 / heaviest)
        # Damping keeps the point from running off along optima that have no end.
        normal = NormalEquations(programme, self.weights, mean_gap / (PARAMS[1] * self._size) ** 2)
        infeasibility, descent = self.infeasibility(), -programme.gradient(self.point)
        # The predictor only sets the centring, and need not be refined.
        tolerances = [max(PARAMS[2] * self.gap / self._size, PARAMS[3] * largest), np.inf]
        change = rates = infeasibility

        def newton(rhs: Floats) -> Direction:
            # With W = 1 / (s⁺/z⁺ + s⁻/z⁻) and e = r − (s⁺ − s⁻) + rhs⁻/z⁻ − rhs⁺/z⁺:
            # (GᵀW G + H) Δx = −gradient − Gᵀ(u + W e), and Δu = W (G Δx + e).
            nonlocal change, rates
            d_slack = rhs / dual
            change = self._net(d_slack)
            change += infeasibility
            change *= self.weights
            move, rates = normal.balanced(self.multipliers + change, descent, tolerances.pop())
            change += self.weights * rates
            d_dual = (
                np.concatenate([change[:paired], -change[:sloped]]) if sloped else change[:paired]
            )
            d_slack -= ratios * d_dual
            return move, d_slack, d_dual

        move, primal_step, dual_step = advance(slack, dual, newton, programme.curvature is not None)
        self.point = self.point + primal_step * move
        self.residuals = self.residuals + primal_step * rates
        self.multipliers = self.multipliers + dual_step * change
