"""Terms whose sign the path has settled join one linear term, and it goes on with the others."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from nonsmooth.arrays import Floats, Ints
from nonsmooth.solvers.general.path import Path
from nonsmooth.solvers.linear.dense import median_element

_LEAST_TERMS = 1500
_SAMPLE = 100
_TERMS_PER_COLUMN = 10
_SETTLED = 10.0
"""A term's value at its slighter slope, in mean gaps, from which it should keep its sign."""
_OPEN_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Screened:
    path: Path
    rows: Ints
    """Of the whole matrix, which the path's programme keeps."""
    slopes: Floats
    """For each term of the whole: its multiplier if it is settled, or else 0."""


def screened(path: Path) -> Screened | None:
    """None until most terms are settled."""
    programme, terms, sloped = path.programme, path.programme.terms, path.programme.n_sloped
    if sloped < max(_LEAST_TERMS, _TERMS_PER_COLUMN * programme.matrix.width):
        return None
    if programme.matrix.split and not programme.matrix.layout.bandwidth:
        return None  # The few rows of a rare level settle later than the gap suggests.
    residuals, low, high = path.residuals[:sloped], terms.low[:sloped], terms.high[:sloped]
    slighter = np.minimum(-low, high)
    # A heavy term looks settled long before the others have fixed the fit.
    slighter = np.minimum(slighter, median_element(slighter[:: sloped // _SAMPLE]))
    settled = np.abs(residuals) * slighter > _SETTLED * path.gap / len(path.slack)
    if np.count_nonzero(settled) < (1 - _OPEN_SHARE) * sloped:
        return None
    slopes = np.zeros(len(terms.rows))
    slopes[:sloped] = np.where(residuals > 0, high, low) * settled
    kept = np.flatnonzero(slopes == 0)
    if not kept[kept < sloped].size:
        return None
    rest = copy(path)
    rest.programme, rows = programme.on_terms(kept)
    rest.programme.linear = programme.combine(slopes)
    pairs = np.append(kept[kept < programme.n_paired], programme.n_paired + kept[kept < sloped])
    rest.slack, rest.dual = path.slack[pairs], path.dual[pairs]
    rest.gap = float(rest.slack @ rest.dual)
    rest.residuals, rest.multipliers = path.residuals[kept], path.multipliers[kept]
    rest.compliance, rest.weights = path.compliance[kept], path.weights[kept]
    return Screened(rest, rows, slopes)
