"""Solving a linear `Programme` exactly: follow its central path, then step onto the optimal face.

The last step is the finite termination of Ye and of Mehrotra and Ye. Terms whose weights grow
along the path are pinned: the point is projected onto `r_j = 0` for those, all other multipliers
go to their limits, and the pinned ones restore the balance. Only signs remain to be checked.
"""

from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Bools, Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.general.path import Path
from nonsmooth.solvers.general.programme import NormalEquations, Programme
from nonsmooth.solvers.linear.dense import EPS, median_element

MAX_STEPS = 250
# Shares of the objective:
_FIRST_ATTEMPT = 1e-7
_EXACT = 1e-11
_TREND = 30.0
"""The fall of the gap over which a weight shows whether it grows, and between attempts."""
_MAX_ATTEMPTS = 6
_DIVERGED = 1e30
_FEASIBLE = 1e-11
_FAR = 1e3
"""A residual this many times the usual one counts no more than that, so it hides no others."""
_PROJECTIONS = 2


@dataclass(frozen=True, eq=False)
class Face:
    point: Floats
    multipliers: Floats
    """One for each row of the matrix. The caller checks them before it trusts them."""
    pinned: Bools
    """The rows that every optimum predicts alike."""
    error: float
    """How far the KKT conditions are from holding, as a multiple of what rounding explains."""


def minimise(programme: Programme, start: Floats, rounding: float, budget: Budget) -> Face:
    """From `start`, a fair fit. Predictions round by `rounding`.

    A limit of the budget takes effect only once the constraints hold.
    """
    path, unit = _started(programme, start, rounding)
    history, best = [(path.gap, None)], None
    first_gap = threshold = path.gap
    hard = (programme.terms.high == np.inf) & (programme.terms.speeds == 0)
    attempts = 0
    for _ in range(MAX_STEPS):
        if not budget.spend():
            missed = np.abs(path.infeasibility()[hard]).max(initial=0.0)
            if missed <= _FEASIBLE * unit:
                break
        before = path.point, path.residuals, path.multipliers
        try:
            path.step()
        except np.linalg.LinAlgError:
            break
        if not 0 < (gap := path.gap) < _DIVERGED * first_gap:
            path.point, path.residuals, path.multipliers = before
            break
        while len(history) > 1 and history[1][0] >= _TREND * gap:
            del history[0]
        if history[-1][0] >= 3 * gap:
            history.append((gap, path.compliance))
        earlier = history[0][1]
        if earlier is None or gap > threshold:
            continue
        objective = _objective(programme, path.point, path.residuals, path.multipliers, unit)
        if gap > _FIRST_ATTEMPT * max(objective, _FIRST_ATTEMPT**0.5 * first_gap):
            continue
        pinned = path.compliance < earlier
        pinned[programme.n_paired :] = True
        face = _projected(path, pinned, unit, rounding)
        best = face if best is None or face.error < best.error else best
        attempts, threshold = attempts + 1, gap / _TREND
        if best.error <= 1 or attempts == _MAX_ATTEMPTS:
            break
    if best is not None and best.error <= 1:
        return best
    pinned = path.compliance < (0.0 if history[0][1] is None else history[0][1])
    last = _face(programme, path.point, path.multipliers, pinned, unit, rounding)
    return last if best is None or budget.exceeded or last.error < best.error else best


def _started(programme: Programme, start: Floats, rounding: float) -> tuple[Path, float]:
    """A point at which all products `s z` are alike, and the size of a usual residual."""
    terms, sloped, paired = programme.terms, programme.n_sloped, programme.n_paired
    point = np.append(start, 0.0)
    residuals = programme.residuals(point)
    hard = (terms.high == np.inf) & (terms.speeds == 0)
    unit = max(median_element(np.abs(residuals[~hard])), rounding)
    missed = np.where(terms.low < 0, np.abs(residuals), residuals)[hard].max(initial=0.0)
    unit = max(unit, missed)
    size = max(float(np.abs(start).max(initial=0.0)), unit)
    if programme.has_level:
        point[-1] = (residuals[~hard] / terms.speeds[~hard]).max()
        point[-1] += unit / median_element(terms.speeds[~hard])
        slack = np.maximum(-programme.residuals(point)[:paired], unit)
        product = 1 / (terms.speeds[:paired] / slack).sum()
        dual = product / slack
        return Path(
            programme, point, slack, dual, 1 / median_element(terms.speeds[~hard]), size
        ), unit
    widths, near = terms.high[:sloped] - terms.low[:sloped], residuals[:sloped]
    usual = max(median_element(widths), float(widths @ np.minimum(np.abs(near) / unit, 1)) / sloped)
    # With u = 0, the multipliers balance from the start.
    dual = np.concatenate([-terms.low[:sloped], np.ones(paired - sloped), terms.high[:sloped]])
    margins = np.minimum(1, 10 * usual / widths)
    margins = PARAMS[0] * unit * np.concatenate([margins, np.ones(paired - sloped), margins])
    slack = np.concatenate([-near, -residuals[sloped:paired], near]).clip(0.0) + margins
    dual[sloped:paired] = PARAMS[1] * usual * unit / slack[sloped:paired]
    usual = max(usual, float((widths * np.minimum(np.abs(near) / unit, 1)).max()))
    return Path(programme, point, slack, dual, usual, size), unit


PARAMS = [0.5, 1.0, 1e10]


def _objective(
    programme: Programme, point: Floats, residuals: Floats, multipliers: Floats, unit: float
) -> float:
    """Its size, to which gaps are compared."""
    sloped = programme.n_sloped
    sizes = np.minimum(np.abs(residuals[:sloped]), _FAR * unit)
    return abs(float(point[-1])) + float(np.abs(multipliers[:sloped]) @ sizes)


def _projected(path: Path, pinned: Bools, unit: float, rounding: float) -> Face:
    programme, terms = path.programme, path.programme.terms
    weights = path.weights * pinned
    nearer = np.where(
        path.multipliers - terms.low > terms.high - path.multipliers, terms.high, terms.low
    )
    point, multipliers = path.point, np.where(pinned, path.multipliers, nearer)
    normal, descent = NormalEquations(programme, weights), -programme.gradient(point)
    largest = np.abs(multipliers).max()
    for _ in range(_PROJECTIONS):
        pulls = weights * programme.residuals(point)
        point = point + normal.balanced(pulls, 0 * descent, np.inf)[0]
        multipliers += weights * normal.balanced(multipliers, descent, 1e-14 * largest)[1]
    return _face(programme, point, multipliers, pinned, unit, rounding)


def _face(
    programme: Programme,
    point: Floats,
    multipliers: Floats,
    pinned: Bools,
    unit: float,
    rounding: float,
) -> Face:
    terms, sloped, paired = programme.terms, programme.n_sloped, programme.n_paired
    multipliers = multipliers.clip(terms.low, terms.high)
    residuals = programme.residuals(point)
    sizes, near = np.abs(multipliers), residuals[:sloped]
    gap = (
        np.where(near > 0, terms.high[:sloped], terms.low[:sloped]) - multipliers[:sloped]
    ) @ near
    gap += sizes[sloped:] @ np.abs(residuals[sloped:])
    imbalance = programme.gradient(point) + programme.combine(multipliers)
    gap += np.abs(imbalance[:-1]).max(initial=0.0) * unit + abs(imbalance[-1] * point[-1])
    rounding += 4 * EPS * np.abs(point[:-1]).max(initial=0.0)
    widths = (terms.high - terms.low)[:sloped] @ pinned[:sloped]
    allowed = _EXACT * _objective(programme, point, residuals, multipliers, unit)
    allowed += rounding * (sizes @ pinned + widths)
    missed = max(
        residuals[sloped:paired].max(initial=0.0), np.abs(residuals[paired:]).max(initial=0.0)
    )
    error = max(gap / (allowed or EPS * unit), missed / (_EXACT * unit + rounding))
    rows = programme.by_row(pinned.astype(float), signed=False) > 0
    return Face(point[:-1], programme.by_row(multipliers), rows, error if error >= 0 else np.inf)
