"""A primal-dual interior-point method for a `Programme`:

    minimise   t + linear·x + ½ xᵀ H x + Σ_j max(low_j r_j, high_j r_j),   r = G (x, t) − target.

Each term `j` has a multiplier `u_j` between `low_j` and `high_j`. A *sloped* term has two finite
slopes, an inequality `r_j ≤ 0` has `high = ∞`, and an equation `low = −∞` too. At an optimum the
*imbalance*, which is `Gᵀu` plus the gradient of the smooth part, is zero. Lengths are measured in
the programme's *unit*, its typical residual.

A residual is split as `r = s⁺ − s⁻`, and its parts are complementary to `z⁺ = high − u` and
`z⁻ = u − low`. An inequality has only `s⁻` and `z⁻`, and an equation neither. The path consists of
the points at which all products `s z` are equal, and leads to an optimum as their sum, the duality
gap, falls to zero. The steps are Mehrotra's (`linalg.mehrotra`). For the L1 loss this is the
Frisch-Newton method of S. Portnoy and R. Koenker, "The Gaussian hare and the Laplacian tortoise",
Statistical Science 12 (1997).

A path never arrives. Pivots finish a dense programme, and `face_projection` any other.
"""

from typing import Literal

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.programme import Programme
from nonsmooth.solvers.exact.row_generation import WorkingSet
from nonsmooth.solvers.linalg.dense import median_element
from nonsmooth.solvers.linalg.mehrotra import MAX_STEPS, Direction, advance

Accuracy = Literal["rough", "refined", "qr"]
"""How a Newton step is solved: in mixed precision, or refined from a Cholesky or a QR factor."""

FAR = 1e3
"""The most typical residuals that one residual counts as, so that an outlier hides no others."""
_HEAVIEST = 10.0
"""No term weighs more than one whose multiplier is this many times the largest."""
_DAMPED_STEP = 3.0
"""Damping sets in for steps of this many times the coordinates' expected size."""
_CAUTIOUS = 0.8
"""The least share of the way to the boundary that a step on a band goes. Neighbours on a grid block
a path that runs closer."""
_SAFE_CENTRING = 0.3
"""The share of the gap at which a plain Newton step aims, after the gap has risen."""
_ROUGH = 0.05
"""The gap, as a share of the level, from which `approach` looks outside its working set."""
_OVERSHOOT = 0.25
"""The violation, as a share of the active terms' slack, for which more terms are fetched at
once."""
_LEAST_PRODUCT = 0.2
"""The least product `s z`, as a share of their mean, when a path goes on with more terms."""
_MAX_REFINEMENTS = 6
_WORSE = 1e3
"""The growth of the residual at which conjugate gradients are given up."""
_BATCH_PER_COLUMN, _LEAST_BATCH, _MAX_ROUNDS = 8, 200, 30
"""The size and the rounds of the working set in `approach`."""


class NormalEquations:
    """`(Gᵀ W G + H + damping · I) Δ = v`, with `t` as one more border."""

    def __init__(
        self, programme: Programme, weights: Floats, damping: float, accuracy: Accuracy
    ) -> None:
        self.programme, self.weights, self.damping = programme, weights, damping
        self.imbalance = 0.0
        """What `balanced` last left."""
        matrix = programme.matrix
        factorise = {
            "rough": matrix.factorise_roughly,
            "refined": matrix.factorise,
            "qr": matrix.factorise_by_qr,
        }[accuracy]
        self._inner = factorise(
            programme.by_row(weights, signed=False), programme.curvature, damping
        )
        self._column, self._pivot = np.zeros(programme.matrix.width), np.inf
        if programme.has_level:
            self._column = self._inner(
                -programme.transpose_times(weights * programme.terms.rates)[:-1]
            )
            # The Schur complement as a sum of squares, which cannot cancel.
            direction = np.append(-self._column, 1.0)
            changes = programme.times(direction)
            self._pivot = (
                changes @ (weights * changes) + direction @ self._bend(direction) or np.inf
            )

    def solve(self, rhs: Floats) -> Floats:
        move = np.empty(len(rhs))
        move[-1] = (rhs[-1] - self._column @ rhs[:-1]) / self._pivot
        move[:-1] = self._inner(rhs[:-1]) - move[-1] * self._column
        return move

    def balanced(
        self, multipliers: Floats, descent: Floats, tolerance: float | None
    ) -> tuple[Floats, Floats]:
        """`Δ` and `G Δ`, so that `u + W G Δ` leaves no imbalance above `tolerance`.

        Where weights differ by many orders, the factorisation loses the directions that only
        light rows hold. Conjugate gradients, with it as the preconditioner, win them back.
        """
        programme, weights = self.programme, self.weights
        residual = descent - programme.transpose_times(multipliers)
        move = self.solve(residual)
        changes = programme.times(move)
        if tolerance is None:
            return move, changes
        best, least, direction, before = (move, changes), np.inf, 0 * move, np.inf
        for _ in range(_MAX_REFINEMENTS):
            residual = (
                descent
                - programme.transpose_times(multipliers + weights * changes)
                - self._bend(move)
            )
            if (size := np.abs(residual).max()) < least:
                best, least = (move, changes), size
            if not tolerance < size <= _WORSE * least:
                break
            preconditioned = self.solve(residual)
            if not (product := float(residual @ preconditioned)):
                break  # What is left lies where the factor has no inverse.
            direction, before = preconditioned + product / before * direction, product
            along = programme.times(direction)
            step = (
                residual
                @ direction
                / (along @ (weights * along) + direction @ self._bend(direction))
            )
            move, changes = move + step * direction, changes + step * along
        self.imbalance = least
        return best

    def _bend(self, move: Floats) -> Floats:
        """`(H + damping · I) Δ`."""
        bend = self.damping * move
        bend[-1] = 0.0
        if self.programme.curvature is not None:
            bend[:-1] += self.programme.curvature.times(move[:-1])
        return bend


class Path:
    """An iterate. `slack` and `dual` hold all `s⁻` and `z⁻`, then all `s⁺` and `z⁺`.

    `dual_size` and `primal_size` are the expected sizes of the multipliers and the coordinates.
    They scale the two regularisations of the Newton system.
    """

    def __init__(
        self,
        programme: Programme,
        point: Floats,
        slack: Floats,
        dual: Floats,
        dual_size: float,
        primal_size: float,
    ) -> None:
        self.programme, self.point, self.slack, self.dual = programme, point, slack, dual
        self.gap = float(slack @ dual)
        self.residuals = programme.residuals(point)
        self.multipliers = np.zeros(programme.n_terms)
        paired = programme.n_paired
        self.multipliers[:paired] = programme.terms.low[:paired] + dual[:paired]
        self.ratios = np.zeros(programme.n_terms)
        """`s⁺/z⁺ + s⁻/z⁻` at the last step. It falls with the gap if `r_j → 0`, else it rises."""
        self.weights = self.ratios
        """Their inverses, with a cap: the terms' weights in the normal equations."""
        self.damping = self.least_imbalance = 0.0
        self.accuracy: Accuracy = "refined"
        self._dual_size, self._primal_size, self._gap_rose = dual_size, primal_size, False

    @classmethod
    def start(
        cls, programme: Programme, unit: float, spread: float = 1.0, is_near: bool = False
    ) -> "Path":
        """Start at `x = 0`, with products `s z` that are alike, and the least slacks about `unit`.

        Limits may leave only points far from the start. Then a large `spread` multiplies the
        slacks and the limits' multipliers, so that the path can get there. If the start `is_near`
        the optimum, the multipliers start near their terms' slopes.
        """
        terms, sloped, paired = programme.terms, programme.n_sloped, programme.n_paired
        point, residuals, soft = programme.origin(), -terms.targets, programme.is_soft
        unit *= spread
        size = max(programme.size, unit)
        if programme.has_level:
            rate = median_element(terms.rates[soft])
            point[-1] = (residuals[soft] / terms.rates[soft]).max() + spread * unit / rate
            slack = np.maximum((point[-1] * terms.rates - residuals)[:paired], unit)
            dual = 1 / slack / (terms.rates[:paired] / slack).sum()
            return cls(programme, point, slack, dual, 1 / rate, size)
        widths, near = terms.high[:sloped] - terms.low[:sloped], residuals[:sloped]
        # A heavy row that least squares fits is like an equation, whose multiplier stays small.
        expected = widths * np.minimum(np.abs(near) / unit, 1)
        usual = max(median_element(widths), float(expected.mean()))
        margins, ones = spread * np.minimum(1, 10 * usual / widths), np.ones(paired - sloped)
        slack = np.concatenate([-near, -residuals[sloped:paired], near]).clip(0.0)
        slack += unit / 2 * np.concatenate([margins, ones, margins])
        # With u = 0, the sloped terms balance from the start.
        below = np.where(terms.low[:sloped] < 0, -terms.low[:sloped], widths / 2)
        if is_near:
            below = widths * slack[paired:] / (slack[:sloped] + slack[paired:])
        limits = spread * usual * unit / slack[sloped:paired]
        dual = np.concatenate([below, limits, widths - below])
        return cls(programme, point, slack, dual, max(usual, float(expected.max())), size)

    def overshoots(self, whole: Programme) -> bool:
        """Whether the point violates a term of `whole` by more than the rest of the path can mend.

        The gap over the sum of the multipliers is how far the active terms are from their edges.
        """
        residuals, allowed = whole.residuals(self.point), self.programme.violation(self.residuals)
        if whole.has_level:
            residuals -= _OVERSHOOT * self.gap * whole.terms.rates
        else:
            allowed += _OVERSHOOT * self.gap / self.dual.sum()
        return bool(residuals.max() > allowed + whole.rounding)

    def extended(self, larger: Programme, places: Ints) -> "Path":
        """A start near this iterate, for more inequalities. Its own are at `places` among them.

        All slacks grow by the worst violation, and the multipliers rise to keep the products alike.
        """
        paired, point, rates = larger.n_paired, self.point.copy(), larger.terms.rates
        old = places[: self.programme.n_paired]
        slack = -larger.residuals(point)[:paired]
        slack[old] = self.slack
        least = self.gap / self.dual.sum()
        if larger.has_level:
            soft = rates[:paired] > 0
            rise = 1.1 * max(-(slack[soft] / rates[:paired][soft]).min(), 0.0) + least
            point[-1] += rise
            slack = np.where(soft, slack + rise * rates[:paired], np.maximum(slack, 0.0) + rise)
        else:
            slack += 1.1 * max(-slack.min(), 0.0) + least
        dual = np.zeros(paired)
        dual[old] = self.dual
        dual = np.maximum(dual, _LEAST_PRODUCT * (slack @ dual) / paired / slack)
        path = Path(larger, point, slack, dual, self._dual_size, self._primal_size)
        path.multipliers[paired:] = self.multipliers[len(old) :]
        path.accuracy = self.accuracy
        return path

    def step(self, heaviest: float = np.inf) -> bool:
        """Take one step. False if it breaks down, which leaves the point and multipliers as they
        were.
        """
        programme, slack, dual = self.programme, self.slack, self.dual
        paired, sloped, mean_gap = programme.n_paired, programme.n_sloped, self.gap / len(slack)
        ratios = slack / dual
        self.ratios = self._by_term(ratios, np.add)
        # The cap, a dual regularisation, gives equations a finite weight. It also keeps heavy rows
        # from swamping all others in the normal matrix.
        largest = max(self._dual_size, self.multipliers.max(), -self.multipliers.min())
        heaviest = min(heaviest, np.square(_HEAVIEST * largest) / mean_gap)
        weights = self.weights = np.maximum(self.ratios, 1 / np.float64(heaviest))
        np.reciprocal(weights, out=weights)
        # Damping, a primal one, keeps the point from running off along optima that have no end.
        self.damping = mean_gap / np.square(_DAMPED_STEP * self._primal_size)
        self.least_imbalance = tol.LEAST_IMBALANCE * largest
        tolerance = max(tol.IMBALANCE_PER_GAP * self.gap / self._primal_size, self.least_imbalance)
        try:
            normal = NormalEquations(programme, weights, self.damping, self.accuracy)
        except np.linalg.LinAlgError:
            return False
        infeasibility = self._by_term(slack, np.subtract) + self.residuals
        descent, d_multipliers, d_residuals = -programme.gradient(self.point), weights, weights
        correcting, refining = False, self.accuracy != "rough"

        def newton(rhs: Floats) -> Direction:
            # With W = 1 / (s⁺/z⁺ + s⁻/z⁻) and e = r − (s⁺ − s⁻) + rhs⁻/z⁻ − rhs⁺/z⁺:
            # (GᵀW G + H) Δx = −gradient − Gᵀ(u + W e), and Δu = W (G Δx + e).
            nonlocal d_multipliers, d_residuals, correcting
            if correcting and self._gap_rose:  # Mehrotra's corrector can cycle.
                rhs = _SAFE_CENTRING * mean_gap - slack * dual
            d_slack = rhs / dual
            change = self._by_term(d_slack, np.subtract) + infeasibility
            change *= weights
            # The predictor only sets the centring, and need not be refined.
            move, d_residuals = normal.balanced(
                self.multipliers + change, descent, tolerance if correcting and refining else None
            )
            change += weights * d_residuals
            d_dual = np.append(change[:paired], -change[:sloped]) if sloped else change[:paired]
            d_slack -= ratios * d_dual
            d_multipliers, correcting = change, True
            return move, d_slack, d_dual

        caution = _CAUTIOUS if refining and not sloped else None
        move, primal_step, dual_step = advance(
            slack, dual, newton, programme.curvature is not None, caution
        )
        gap = float(slack @ dual)
        if not 0 < gap < np.inf:
            return False
        self.point = self.point + primal_step * move
        self.residuals += np.multiply(d_residuals, primal_step, out=d_residuals)
        self.multipliers += np.multiply(d_multipliers, dual_step, out=d_multipliers)
        self.gap, self._gap_rose = gap, gap > self.gap
        if normal.imbalance > 10 * tolerance and programme.matrix.affords_qr:
            self.accuracy = "qr"
        return True

    def _by_term(self, values: Floats, operation: np.ufunc) -> Floats:
        """`v⁻ ± v⁺`, where a part that a term lacks is 0. It may be `values` itself."""
        paired, sloped = self.programme.n_paired, self.programme.n_sloped
        if not sloped and paired == self.programme.n_terms:
            return values
        joined = np.empty(self.programme.n_terms)
        operation(values[:sloped], values[paired:], out=joined[:sloped])
        joined[sloped:paired], joined[paired:] = values[sloped:paired], 0.0
        return joined


def typical_residual(programme: Programme) -> float:
    """The median residual at `x = 0`, unless most rows are fitted exactly or a limit is further
    off.
    """
    residuals, soft = -programme.terms.targets, programme.is_soft
    sizes = np.abs(residuals[soft])
    sample = np.sort(sizes[:: len(sizes) // 1000 + 1])
    usual = max(sample[len(sample) // 2], sample[len(sample) * 19 // 20] / 10)
    if programme.has_level or usual <= FAR * programme.rounding:
        usual = max(usual, sizes.max() / 100)
    return float(max(usual, programme.violation(residuals, ~soft), programme.rounding))


def approach(
    programme: Programme, budget: Budget, gap: float, *, accuracy: Accuracy, ignore: int = 0
) -> tuple[Floats, Floats]:
    """Follow the path to a duality gap of `gap` units, at which `ignore` terms may be violated.

    Returns the point and each term's weight, which is large for those that will be active.
    """
    point, batch = programme.origin(), max(_BATCH_PER_COLUMN * programme.matrix.width, _LEAST_BATCH)
    if programme.n_sloped or programme.n_terms <= 4 * batch + 1:
        batch = programme.n_terms
    working = WorkingSet(programme, point, batch, _MAX_ROUNDS)
    terms = working.with_both_edges()
    path = Path.start(programme.on_terms(terms)[0], programme.unit, is_near=True)
    path.accuracy = accuracy
    while True:
        for _ in range(MAX_STEPS):
            if path.gap <= gap * programme.unit or not (budget.spend() and path.step()):
                break
            if programme.linear is not None and not np.abs(path.point).max() < FAR * programme.unit:
                break  # Slopes that were fixed wrongly have made the programme unbounded.
            has_shape = not working.is_complete and path.gap < _ROUGH * abs(path.point[-1])
            if has_shape and path.overshoots(programme):
                break
        arrived = path.gap <= gap * programme.unit
        if budget.exceeded or not working.grow(path.point, 0.0, ignore if arrived else 0):
            weights = np.zeros(programme.n_terms)
            weights[terms] = path.weights
            return path.point, weights
        before, terms = terms, working.with_both_edges()
        path = path.extended(programme.on_terms(terms)[0], terms.searchsorted(before))
