"""The central path of a `Programme`, by Mehrotra's predictor-corrector steps.

A residual is split as `r = s⁺ − s⁻`, and its parts are complementary to `z⁺ = high − u` and
`z⁻ = u − low`. An inequality has only `s⁻` and `z⁻`, and an equation neither.
"""

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.solvers.general.programme import NormalEquations, Programme
from nonsmooth.solvers.linear.interior import Direction, advance

_HEAVIEST = 10.0
"""No term weighs more than one whose multiplier is this many times the largest."""
_REACH = 3.0
"""Damping sets in for steps of this many times the start's size."""
_IMBALANCE_PER_GAP = 1e-3
_LEAST_IMBALANCE = 1e-14
"""A share of the largest multiplier."""
_CAUTIOUS = 0.8
"""Neighbours on a grid are nearly the same inequality, and block a path that runs close to them."""
_SAFE_CENTRING = 0.3


class Path:
    """`slack` and `dual` hold all `s⁻` and `z⁻`, then all `s⁺` and `z⁺`.

    Multipliers may well reach `usual`, and coordinates `size`.
    """

    def __init__(
        self,
        programme: Programme,
        point: Floats,
        slack: Floats,
        dual: Floats,
        usual: float,
        size: float,
    ) -> None:
        self.programme, self.point, self.slack, self.dual = programme, point, slack, dual
        self.gap = float(slack @ dual)
        self.residuals = programme.residuals(point)
        self.multipliers = np.zeros(len(self.residuals))
        paired = programme.n_paired
        self.multipliers[:paired] = programme.terms.low[:paired] + dual[:paired]
        self.compliance = np.zeros(len(self.residuals))
        """`s⁺/z⁺ + s⁻/z⁻` at the last step. It falls with the gap if `r_j → 0`, else it rises."""
        self.weights = self.compliance
        """Its inverse, with a cap."""
        self.damping = self.least_imbalance = 0.0
        self.precise = False
        """Whether the normal equations have proved too coarse."""
        self._usual, self._size, self._rose = usual, size, False

    def step(self, heaviest: float = np.inf) -> bool:
        """False if it breaks down, which leaves the point and its multipliers as they were."""
        programme, slack, dual = self.programme, self.slack, self.dual
        paired, sloped, mean_gap = programme.n_paired, programme.n_sloped, self.gap / len(slack)
        ratios = slack / dual
        self.compliance = self._by_term(ratios, np.add)
        # The cap, a dual regularisation, gives equations a finite weight. It also keeps heavy rows
        # from swamping all others in the normal matrix.
        largest = max(self._usual, self.multipliers.max(), -self.multipliers.min())
        heaviest = min(heaviest, np.square(_HEAVIEST * largest) / mean_gap)
        weights = self.weights = 1 / np.maximum(self.compliance, 1 / np.float64(heaviest))
        # Damping keeps the point from running off along optima that have no end.
        self.damping = mean_gap / np.square(_REACH * self._size)
        self.least_imbalance = _LEAST_IMBALANCE * largest
        tolerance = max(_IMBALANCE_PER_GAP * self.gap / self._size, self.least_imbalance)
        try:
            normal = NormalEquations(programme, weights, self.damping, self.precise)
        except np.linalg.LinAlgError:
            return False
        infeasibility = self._by_term(slack, np.subtract)
        infeasibility += self.residuals
        descent, change, rates = -programme.gradient(self.point), weights, weights
        correcting = False

        def newton(rhs: Floats) -> Direction:
            # With W = 1 / (s⁺/z⁺ + s⁻/z⁻) and e = r − (s⁺ − s⁻) + rhs⁻/z⁻ − rhs⁺/z⁺:
            # (GᵀW G + H) Δx = −gradient − Gᵀ(u + W e), and Δu = W (G Δx + e).
            nonlocal change, rates, correcting
            if correcting and self._rose:  # Mehrotra's corrector can cycle.
                rhs = _SAFE_CENTRING * mean_gap - slack * dual
            d_slack = rhs / dual
            change = self._by_term(d_slack, np.subtract)
            change += infeasibility
            change *= weights
            # The predictor only sets the centring, and need not be refined.
            move, rates = normal.balanced(
                self.multipliers + change, descent, tolerance if correcting else None
            )
            change += weights * rates
            d_dual = np.append(change[:paired], -change[:sloped]) if sloped else change[:paired]
            d_slack -= ratios * d_dual
            correcting = True
            return move, d_slack, d_dual

        move, primal_step, dual_step = advance(
            slack, dual, newton, programme.curvature is not None, None if sloped else _CAUTIOUS
        )
        gap = float(slack @ dual)
        if not 0 < gap < np.inf:
            return False
        self.point = self.point + primal_step * move
        self.residuals += primal_step * rates
        self.multipliers += dual_step * change
        self.gap, self._rose = gap, gap > self.gap
        self.precise |= normal.imbalance > 10 * tolerance and programme.matrix.affords_qr
        return True

    def _by_term(self, values: Floats, operation: np.ufunc) -> Floats:
        """`v⁻ ± v⁺`, where a part that a term lacks is 0."""
        paired, sloped = self.programme.n_paired, self.programme.n_sloped
        joined = np.empty(len(self.residuals))
        operation(values[:sloped], values[paired:], out=joined[:sloped])
        joined[sloped:paired], joined[paired:] = values[sloped:paired], 0.0
        return joined
