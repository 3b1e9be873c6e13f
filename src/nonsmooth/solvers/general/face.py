"""Solving a linear `Programme` exactly: follow its central path, then step onto the optimal face.

Terms whose Newton weights grow along the path are pinned. The point is projected onto `r_j = 0`
for those, all other multipliers go to their limits, and the pinned ones restore the balance. If
the signs hold, that is an optimum to the last digits. If not, the path goes on.
"""

from dataclasses import dataclass, replace

import numpy as np

from nonsmooth.arrays import Bools, Floats, Ints
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.general.path import Path
from nonsmooth.solvers.general.pivots import best_vertex, suits_pivots
from nonsmooth.solvers.general.programme import NormalEquations, Programme
from nonsmooth.solvers.general.screening import Screened, screened
from nonsmooth.solvers.general.working_set import parts
from nonsmooth.solvers.linear.dense import EPS, median_element, scatter

_MAX_STEPS = 250
_MAX_SCREENED_STEPS = 20
_MAX_ATTEMPTS = 6
# Shares of the objective:
_ROUGH = 0.2
_FIRST_ATTEMPT = 1e-7
_EXACT = 1e-11
_NEARLY_EXACT = 1e2
"""The error at which a max-norm fit stops. A sum hides single rows, and needs every digit."""
_NEAR = 1e6
_PATIENCE = 40
"""Steps within which the violation of the limits must halve."""
_VANISHED = 1e-11
"""A share of the first gap, for an objective that falls to zero."""
_TREND = 30.0
"""The fall of the gap over which a weight shows whether it grows, and between attempts."""
_DIVERGED = 1e30
_FAR = 1e3
"""A residual counts as at most this many usual ones, so that an outlier hides no others."""
_PROJECTIONS = 2
_ZERO_MULTIPLIER = 1e-12


@dataclass(frozen=True, eq=False)
class Face:
    point: Floats
    """`(x, t)`."""
    multipliers: Floats
    """One for each row of the matrix. The caller checks them before it trusts them."""
    pinned: Bools
    """The rows that every optimum predicts alike."""
    error: float
    """How far the KKT conditions are from holding. Up to 1 counts as exact."""

    @property
    def arrived(self) -> bool:
        """Whether the path got near an optimum at all."""
        return self.error <= _NEAR

    def among(self, n_rows: int, rows: Ints) -> "Face":
        """The same in a larger matrix, of which it has those `rows`."""
        pinned = np.zeros(n_rows, dtype=bool)
        pinned[rows] = self.pinned
        return replace(self, multipliers=scatter(self.multipliers, rows, n_rows), pinned=pinned)


def minimise(
    programme: Programme, start: Floats, rounding: float, budget: Budget, reach: float = 1.0
) -> Face:
    """From `start`, a fair fit, with slacks of `reach` residuals. Predictions round by `rounding`.

    A limit of the budget takes effect only once the constraints hold.
    """
    point = np.append(start, 0.0)
    if suits_pivots(programme):
        unit = _usual_residual(programme, programme.residuals(point), rounding)
        if (vertex := best_vertex(programme, point, unit, budget)) is not None:
            pinned = vertex[1] > _ZERO_MULTIPLIER * np.abs(vertex[1]).max()
            pinned[programme.n_paired :] = True
            if (face := _Judge(programme, unit, rounding)(*vertex, pinned)).error <= 1:
                return face
    n_rows = programme.matrix.n_rows
    for part, rows in parts(programme, point, rounding):
        unit = _usual_residual(part, part.residuals(np.append(start, 0.0)), rounding)
        path, judge = _started(part, start, reach * unit, reach), _Judge(part, unit, rounding)
        face = _by_path(path, judge, budget, None if part is programme else programme)
        face = face.among(n_rows, rows)
        point[:] = face.point
        if budget.exceeded:
            break
    return face


def _by_path(
    path: Path, judge: "_Judge", budget: Budget, whole: Programme | None, screen: bool = True
) -> Face:
    """A part of a `whole` is given up as soon as its optimum is seen to violate the rest."""
    programme, unit, rounding = path.programme, judge.unit, judge.rounding
    history = [(path.gap, path.compliance)]
    first_gap = threshold = path.gap
    abandoned = False
    best, attempts, enough = None, 0, _NEARLY_EXACT if programme.has_level else 1

    def pinned() -> Bools:
        stiffer = path.compliance < history[0][1]
        stiffer[programme.n_paired :] = True
        return stiffer

    missed = np.inf
    for step in range(_MAX_STEPS if screen else _MAX_SCREENED_STEPS):
        if not step % _PATIENCE:
            before, missed = missed, programme.violation(path.residuals)
            if missed > max(before / 2, _FIRST_ATTEMPT * unit):
                break
        if not budget.spend() and programme.violation(path.residuals) <= _EXACT * unit + rounding:
            break
        if not path.step() or (gap := path.gap) > _DIVERGED * first_gap:
            break
        if screen and gap < _ROUGH * first_gap and (rest := screened(path)):
            if face := _by_screening(rest, judge, budget):
                return face
            screen = False
        while len(history) > 1 and history[1][0] >= _TREND * gap:
            del history[0]
        if history[-1][0] >= 3 * gap:
            history.append((gap, path.compliance))
        if (
            whole
            and gap < _ROUGH * abs(path.point[-1])
            and programme.violation(path.residuals) <= rounding
        ):
            excess = whole.residuals(path.point) - gap * whole.terms.speeds
            if abandoned := excess.max() > rounding:
                break
        faces = []
        if gap <= threshold and history[0][1].any():
            objective = judge.objective(path.point, path.residuals, path.multipliers)
            if gap <= max(_FIRST_ATTEMPT * objective, _VANISHED * first_gap):
                faces.append(judge(*_projected(path, pinned()), pinned()))
                attempts, threshold = attempts + 1, gap / _TREND
        if attempts and not (faces and faces[0].error <= 1):
            # Where multipliers fade away over many orders, as with splines, no face stands out.
            faces.append(judge(path.point, path.multipliers, pinned()))
        best = min([best, *faces] if best else faces, key=lambda face: face.error, default=None)
        if best and (best.error <= enough or attempts == _MAX_ATTEMPTS):
            return best
    return (
        best
        if best and not (budget.exceeded or abandoned)
        else judge(path.point, path.multipliers, pinned())
    )


def _by_screening(rest: Screened, judge: "_Judge", budget: Budget) -> Face | None:
    """The optimum of the whole, unless a settled term changes its sign after all."""
    whole = judge.programme
    point = rest.path.point
    settled = judge.objective(point, whole.residuals(point), rest.slopes)
    face = _by_path(
        rest.path,
        replace(judge, programme=rest.path.programme, settled=settled),
        budget,
        None,
        False,
    )
    if not (face.error <= 1 and np.all(rest.slopes * whole.residuals(face.point) >= 0)):
        return None
    face = face.among(whole.matrix.n_rows, rest.rows)
    return replace(face, multipliers=face.multipliers + whole.by_row(rest.slopes))


def _usual_residual(programme: Programme, residuals: Floats, rounding: float) -> float:
    """The median, unless most rows are fitted exactly or a limit is further off."""
    soft = (programme.terms.high < np.inf) | (programme.terms.speeds > 0)
    sizes = np.abs(residuals[soft])
    sample = np.sort(sizes[:: len(sizes) // 1000 + 1])
    usual = max(sample[len(sample) // 2], sample[len(sample) * 19 // 20] / 10)
    if programme.has_level or usual <= _FAR * rounding:
        usual = max(usual, sizes.max() / 100)
    return float(max(usual, programme.violation(residuals, ~soft), rounding))


def _started(programme: Programme, start: Floats, unit: float, reach: float) -> Path:
    """A start at which the products `s z` are alike, and the least slacks about `unit`.

    The limits' multipliers start at `reach` times the data's.
    """
    terms, sloped, paired = programme.terms, programme.n_sloped, programme.n_paired
    point = np.append(start, 0.0)
    residuals = programme.residuals(point)
    soft = (terms.high < np.inf) | (terms.speeds > 0)
    size = max(float(np.abs(start).max(initial=0.0)), unit)
    if programme.has_level:
        speed = median_element(terms.speeds[soft])
        point[-1] = (residuals[soft] / terms.speeds[soft]).max() + reach * unit / speed
        slack = np.maximum(-programme.residuals(point)[:paired], unit)
        dual = 1 / slack / (terms.speeds[:paired] / slack).sum()
        return Path(programme, point, slack, dual, 1 / speed, size)
    widths, near = terms.high[:sloped] - terms.low[:sloped], residuals[:sloped]
    # A heavy row that least squares fits is like an equation, whose multiplier stays small.
    reached = widths * np.minimum(np.abs(near) / unit, 1)
    usual = max(median_element(widths), float(reached.mean()))
    margins, ones = reach * np.minimum(1, 10 * usual / widths), np.ones(paired - sloped)
    slack = np.concatenate([-near, -residuals[sloped:paired], near]).clip(0.0)
    slack += unit / 2 * np.concatenate([margins, ones, margins])
    # With u = 0, the sloped terms balance from the start.
    below = np.where(terms.low[:sloped] < 0, -terms.low[:sloped], widths / 2)
    limits = reach * usual * unit / slack[sloped:paired]
    dual = np.concatenate([below, limits, widths - below])
    return Path(programme, point, slack, dual, max(usual, float(reached.max())), size)


def _projected(path: Path, pinned: Bools) -> tuple[Floats, Floats]:
    programme, terms = path.programme, path.programme.terms
    weights, point = path.weights * pinned, path.point
    above = path.multipliers - terms.low > terms.high - path.multipliers
    multipliers = np.where(pinned, path.multipliers, np.where(above, terms.high, terms.low))
    normal = NormalEquations(programme, weights, path.damping, path.precise)
    descent = -programme.gradient(point)
    for _ in range(_PROJECTIONS):
        point = point - normal.solve(programme.combine(weights * programme.residuals(point)))
        multipliers += weights * normal.balanced(multipliers, descent, path.least_imbalance)[1]
    return point, multipliers


@dataclass(frozen=True, eq=False)
class _Judge:
    programme: Programme
    unit: float
    rounding: float
    settled: float = 0.0
    """The part of the objective that screening has taken out of the programme."""

    def objective(self, point: Floats, residuals: Floats, multipliers: Floats) -> float:
        """Its size, to which gaps are compared."""
        sloped = self.programme.n_sloped
        sizes = np.minimum(np.abs(residuals[:sloped]), _FAR * self.unit)
        return self.settled + abs(float(point[-1])) + float(np.abs(multipliers[:sloped]) @ sizes)

    def __call__(self, point: Floats, multipliers: Floats, pinned: Bools) -> Face:
        programme, terms, sloped = self.programme, self.programme.terms, self.programme.n_sloped
        multipliers = multipliers.clip(terms.low, terms.high)
        residuals, sizes = programme.residuals(point), np.abs(multipliers)
        objective = self.objective(point, residuals, multipliers)
        near = residuals[:sloped]
        slopes = np.where(near > 0, terms.high[:sloped], terms.low[:sloped])
        gap = (slopes - multipliers[:sloped]) @ near + sizes[sloped:] @ np.abs(residuals[sloped:])
        # An imbalance costs the bound about as much as its share of the multipliers.
        imbalance = np.abs(programme.gradient(point) + programme.combine(multipliers))
        share = (imbalance[:-1] / programme.matrix.lengths).max(initial=0.0) / (sizes.max() or 1.0)
        gap += (
            share * (len(sizes) ** 0.5 if programme.has_level else 1) + imbalance[-1]
        ) * objective

        rounding = self.rounding + 4 * EPS * np.abs(point[:-1]).max(initial=0.0)
        widths = (terms.high - terms.low)[:sloped] @ pinned[:sloped]
        allowed = _EXACT * objective + rounding * (sizes @ pinned + widths) or EPS * self.unit
        error = max(gap / allowed, programme.violation(residuals) / (_EXACT * self.unit + rounding))
        if programme.has_level:  # A heavy row turns a slight violation into a large loss.
            soft = terms.speeds > 0
            error = max(error, ((residuals - rounding)[soft] / terms.speeds[soft]).max() / allowed)
        rows = programme.by_row(pinned.astype(float), signed=False) > 0
        return Face(point, programme.by_row(multipliers), rows, error if error >= 0 else np.inf)
