"""Finishing a linear `Programme` without pivots: follow its path, then step onto the optimal face.

Terms whose Newton weights grow along the path are *pinned*: their residual is zero at every
optimum. The point is projected onto `r_j = 0` for those, all other multipliers go to their limits,
and the pinned ones restore the balance. If the signs hold, that is an optimum to the last digits.
If not, the path goes on. The idea is that of S. Mehrotra and Y. Ye, "Finding an interior point in
the optimal face of linear programs", Mathematical Programming 62 (1993).

This needs only normal equations, so it suits sparse matrices. It also takes over wherever the
pivots of a dense one break down.
"""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from nonsmooth.arrays import Bools, Floats
from nonsmooth.solvers.budget import Budget
from nonsmooth.solvers.exact import tolerances as tol
from nonsmooth.solvers.exact.interior_point import FAR, NormalEquations, Path, typical_residual
from nonsmooth.solvers.exact.programme import Face, Programme
from nonsmooth.solvers.exact.row_generation import WorkingSet
from nonsmooth.solvers.linalg.dense import EPS, median_element, smallest

_MAX_STEPS, _MAX_SCREENED_STEPS = 250, 20
"""The most steps on all terms, and on the undecided ones, which start near the end."""
_MAX_PROJECTIONS = 6
_ROUGH = 0.2
"""The gap, as a share of the objective or of the first gap, at which a fit has taken shape."""
_LEVEL_ERROR = 1e2
"""The `Face.error` at which a max-norm fit stops. An L1 gap is summed over rows, and needs 1."""
_LEVEL_ERROR_BY_QR, _COSTLY_QR = 1e3, 1e7
"""That error once each step needs a QR factor, from this many rows × columns² upward."""
_PATIENCE = 40
"""Steps within which the violation of the limits must halve."""
_TREND = 30.0
"""The fall of the gap over which a weight shows whether it grows, and between projections."""
_DIVERGED = 1e30
"""The growth of the gap that shows limits which cannot be met."""
# Row generation pays from this many terms a column and in all, unless a factorisation costs more
# than this many operations a term.
_TERMS_PER_COLUMN, _LEAST_TERMS, _OPERATIONS_PER_TERM = 8, 1000, 10_000
_MAX_ROUNDS = 10
# Screening pays from this many terms a column and in all, once at most this share is undecided.
_SCREENED_PER_COLUMN, _LEAST_SCREENED, _UNDECIDED_SHARE = 10, 1500, 0.2
DECIDED = 10.0
"""A term's value at its gentler slope, in mean gaps, from which it should keep its sign."""


def minimise_by_path(programme: Programme, budget: Budget, spread: float = 1.0) -> Face:
    """Solve a linear programme. The budget takes effect only once the limits are met.

    `spread` is that of `Path.start`.
    """
    working = path_working_set(programme, programme.origin())
    path, terms = None, working.terms
    while True:
        part, rows = programme.on_terms(working.terms)
        part = replace(part, unit=typical_residual(part))
        is_warm = path is not None
        if path is None:
            path = Path.start(part, part.unit, spread)
        else:
            path = path.extended(part, working.terms.searchsorted(terms))
        terms = working.terms
        face = _follow(path, budget, None if working.is_complete else programme)
        if not budget.exceeded and working.grow(face.point, programme.rounding):
            continue
        if budget.exceeded or face.error <= _LEVEL_ERROR_BY_QR or not is_warm:
            return face.among(programme.matrix.n_rows, rows)
        path = None  # A warm start can be too far from the centre to recover.


def path_working_set(programme: Programme, point: Floats) -> WorkingSet:
    """The first working set of a path. It holds all terms where rounds would not pay."""
    matrix: Any = programme.matrix
    leading = 0 if matrix.is_dense else matrix.layout.leading
    whole = programme.n_sloped > 0
    whole |= programme.n_terms < max(_TERMS_PER_COLUMN * matrix.width, _LEAST_TERMS)
    whole |= (matrix.width - leading) ** 3 > _OPERATIONS_PER_TERM * programme.n_terms
    if not whole and not matrix.is_dense and matrix.layout.bandwidth:
        # Where splines fit a smooth curve, the tightest terms are neighbours, and the error's peaks
        # move in every round.
        tightest = np.sort(smallest(-programme.residuals(point), 4 * matrix.width))
        whole = bool(np.mean(np.diff(tightest) == 1) > 0.5)
    # Where sparse columns fetch their own tightest terms, the batch needs fewer for them.
    n_fetching = 0 if matrix.is_dense or matrix.layout.bandwidth else matrix.n_sparse
    batch = programme.n_terms if whole else 4 * matrix.width - 2 * n_fetching + 100
    return WorkingSet(programme, point, batch, _MAX_ROUNDS)


def _follow(path: Path, budget: Budget, whole: Programme | None, screen: bool = True) -> Face:
    """Follow `path` until a face is exact, or its point is seen to violate the rest of `whole`."""
    programme, unit, rounding = path.programme, path.programme.unit, path.programme.rounding
    work = programme.matrix.n_rows * programme.matrix.width**2
    history = [(path.gap, path.ratios)]
    first_gap = threshold = path.gap
    abandoned, missed = False, np.inf
    best, projections, enough = None, 0, _LEVEL_ERROR if programme.has_level else 1

    def pinned() -> Bools:
        heavier = path.ratios < history[0][1]
        heavier[programme.n_paired :] = True
        return heavier

    def meets_limits(tolerance: float) -> bool:
        return programme.violation(path.residuals) <= tolerance + rounding

    for step in range(_MAX_STEPS if screen else _MAX_SCREENED_STEPS):
        if not step % _PATIENCE:
            before, missed = missed, programme.violation(path.residuals)
            if missed > max(before / 2, tol.FIRST_PROJECTION * unit):
                break
        if not budget.spend() and meets_limits(tol.EXACT_FACE * unit):
            break
        if not path.step() or (gap := path.gap) > _DIVERGED * first_gap:
            break
        if screen and gap < _ROUGH * first_gap and (slopes := _decided_slopes(path)) is not None:
            if face := _follow_screened(path, slopes, budget):
                return face
            screen = False
        while len(history) > 1 and history[1][0] >= _TREND * gap:
            del history[0]
        if history[-1][0] >= 3 * gap:
            history.append((gap, path.ratios))
        has_shape = whole and gap < _ROUGH * abs(path.point[-1]) and meets_limits(gap)
        if whole and has_shape and (abandoned := path.overshoots(whole)):
            break
        faces = []
        if gap <= threshold and history[0][1].any():
            objective = _objective(programme, path.point, path.residuals, path.multipliers)
            if gap <= max(tol.FIRST_PROJECTION * objective, tol.VANISHED_GAP * first_gap):
                faces.append(checked_face(programme, *_projected(path, pinned()), pinned()))
                projections, threshold = projections + 1, gap / _TREND
        if projections and not (faces and faces[0].error <= 1):
            # Where multipliers fade away over many orders, as with splines, no face stands out.
            faces.append(checked_face(programme, path.point, path.multipliers, pinned()))
        best = min([best, *faces] if best else faces, key=lambda face: face.error, default=None)
        if programme.has_level and path.accuracy == "qr" and work > _COSTLY_QR:
            enough = _LEVEL_ERROR_BY_QR
        if best and (best.error <= enough or projections == _MAX_PROJECTIONS):
            return best
    if best and not (budget.exceeded or abandoned):
        return best
    return checked_face(programme, path.point, path.multipliers, pinned())


def _projected(path: Path, pinned: Bools) -> tuple[Floats, Floats]:
    """The nearest point with `r_j = 0` on the pinned terms, and multipliers that balance it."""
    programme, terms = path.programme, path.programme.terms
    weights, point = path.weights * pinned, path.point
    above = path.multipliers - terms.low > terms.high - path.multipliers
    multipliers = np.where(pinned, path.multipliers, np.where(above, terms.high, terms.low))
    normal = NormalEquations(programme, weights, path.damping, path.accuracy)
    descent = -programme.gradient(point)
    for _ in range(2):  # The second pass makes up for the damping.
        pull = programme.transpose_times(weights * programme.residuals(point))
        point = point - normal.solve(pull)
        multipliers += weights * normal.balanced(multipliers, descent, path.least_imbalance)[1]
    return point, multipliers


def _objective(
    programme: Programme, point: Floats, residuals: Floats, multipliers: Floats
) -> float:
    """The size of the objective, to which gaps are compared."""
    sloped = programme.n_sloped
    sizes = np.minimum(np.abs(residuals[:sloped]), FAR * programme.unit)
    return programme.constant + abs(float(point[-1])) + float(np.abs(multipliers[:sloped]) @ sizes)


def checked_face(programme: Programme, point: Floats, multipliers: Floats, pinned: Bools) -> Face:
    """Measure how far a point and a multiplier for each term are from the KKT conditions."""
    terms, sloped = programme.terms, programme.n_sloped
    multipliers = multipliers.clip(terms.low, terms.high)
    residuals = np.where(terms.targets < np.inf, programme.residuals(point), 0.0)
    sizes, objective = np.abs(multipliers), _objective(programme, point, residuals, multipliers)
    # Complementary slackness: what each multiplier gives up by not being its term's slope.
    gap = (programme.slopes(residuals)[:sloped] - multipliers[:sloped]) @ residuals[:sloped]
    gap += sizes[sloped:] @ np.abs(residuals[sloped:])
    # An imbalance costs the bound about as much as its share of the multipliers.
    imbalance = np.abs(programme.imbalance(point, multipliers))
    share = (imbalance[:-1] / programme.matrix.lengths).max(initial=0.0) / (sizes.max() or 1.0)
    gap += (share * (len(sizes) ** 0.5 if programme.has_level else 1) + imbalance[-1]) * objective

    size = np.abs(point[:-1]).max(initial=programme.size)
    rounding = programme.rounding + 4 * EPS * size
    widths = (terms.high - terms.low)[:sloped] @ pinned[:sloped]
    allowed = tol.EXACT_FACE * objective + rounding * (sizes @ pinned + widths)
    allowed = allowed or EPS * programme.unit
    infeasibility = programme.violation(residuals) / (tol.EXACT_FACE * programme.unit + rounding)
    error = max(gap / allowed, infeasibility)
    if programme.has_level:  # A heavy row turns a slight violation into a large loss.
        soft = programme.is_soft
        error = max(error, ((residuals - rounding)[soft] / terms.rates[soft]).max() / allowed)
    rows = programme.by_row(pinned.astype(float), signed=False) > 0
    return Face(point, programme.by_row(multipliers), rows, float(error) if error >= 0 else np.inf)


def _decided_slopes(path: Path) -> Floats | None:
    """The slope of each term whose sign is beyond doubt, or else 0. None until most are."""
    programme, terms, sloped = path.programme, path.programme.terms, path.programme.n_sloped
    matrix: Any = programme.matrix
    if sloped < max(_LEAST_SCREENED, _SCREENED_PER_COLUMN * matrix.width):
        return None
    if not (matrix.is_dense or matrix.layout.bandwidth):
        return None  # The few rows of a rare level are decided later than the gap suggests.
    residuals, low, high = path.residuals[:sloped], terms.low[:sloped], terms.high[:sloped]
    gentler = np.minimum(-low, high)
    # A heavy term looks decided long before the others have fixed the fit.
    gentler = np.minimum(gentler, median_element(gentler[:: sloped // 100]))
    decided = np.abs(residuals) * gentler > DECIDED * path.gap / len(path.slack)
    if not (1 - _UNDECIDED_SHARE) * sloped <= np.count_nonzero(decided) < sloped:
        return None
    slopes = np.zeros(programme.n_terms)
    slopes[:sloped] = np.where(residuals > 0, high, low) * decided
    return slopes


def _follow_screened(path: Path, slopes: Floats, budget: Budget) -> Face | None:
    """Go on with the undecided terms alone. None if another changes its sign after all."""
    whole, kept = path.programme, np.flatnonzero(slopes == 0)
    part, rows = whole.fixing(slopes, kept)
    rest = copy(path)
    rest.programme = replace(part, constant=_objective(whole, path.point, path.residuals, slopes))
    pairs = np.append(kept[kept < whole.n_paired], whole.n_paired + kept[kept < whole.n_sloped])
    rest.slack, rest.dual = path.slack[pairs], path.dual[pairs]
    rest.gap = float(rest.slack @ rest.dual)
    rest.residuals, rest.multipliers = path.residuals[kept], path.multipliers[kept]
    rest.ratios, rest.weights = path.ratios[kept], path.weights[kept]
    face = _follow(rest, budget, None, screen=False)
    if not (face.error <= 1 and np.all(slopes * whole.residuals(face.point) >= 0)):
        return None
    face = face.among(whole.matrix.n_rows, rows)
    return replace(face, multipliers=face.multipliers + whole.by_row(slopes))
