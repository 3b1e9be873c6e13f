"""Removing the training rows that deviate most from the best uniform fit.

That fit is the one whose largest absolute error, or deviation, is least. The paper treats its worst
rows as outliers in Tables 11 and 12. Where the rows are fitted exactly, all deviations are zero and
rank nothing. The rows are then ranked by their Lagrange multipliers in the problem of the exact fit
with the smallest weights: how much larger the weights must be because of that row.
"""

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.errors import InputError, SolverError
from nonsmooth.experiment.model_specs import TOLERANCE
from nonsmooth.models.fitting import fit_classifier, fit_regressor
from nonsmooth.models.settings import Settings

FINEST_TOLERANCE = 1e-8
"""The least `tolerance`, as a share of the targets' range. The fit must be ten times finer."""


def kept_rows(
    X: Floats,
    labels: Labels,
    *,
    count: int | None = None,
    tolerance: float | None = None,
    classifier: bool = True,
) -> Ints:
    """Positions of the rows that stay. One fit ranks them, and all outliers go at once.

    The outliers are the worst `count`, or those within `tolerance` of the largest deviation.
    """
    if count is not None and count >= len(labels):
        raise InputError(f"prune.count: removes {count} rows of {len(labels)}. Remove fewer.")
    if not classifier:
        # In units of their range, measurements suit the tolerances made for class targets.
        unit = np.ptp(labels) or 1.0
        labels = labels / unit
        if tolerance is not None:
            tolerance = tolerance / unit
    # Deviations can be compared within a tolerance only if the fit is more accurate than that.
    tolerance = np.inf if tolerance is None else max(tolerance, FINEST_TOLERANCE)
    # With one class against the rest, each of the model's outputs has a deviation for every row.
    settings = Settings(multiclass="one_vs_rest", tolerance=min(tolerance / 10, TOLERANCE))
    model = (fit_classifier if classifier else fit_regressor)(X, labels, settings)
    if model.status != "converged":
        raise SolverError(f"the fit that ranks the outliers stopped early ({model.status}).")
    deviations = model.deviations(X, labels)
    if count is not None:
        by_output = [solution.norm_multipliers for solution in model.solutions]
        outliers = _worst_first(deviations, np.abs(by_output).max(axis=0))[:count]
    elif model.loss <= TOLERANCE:
        raise InputError(
            f"prune.tolerance: the rows are fitted exactly, so all {len(labels)} deviations tie "
            "and every row would be removed. Use prune.count."
        )
    else:
        outliers = np.flatnonzero(deviations >= deviations.max() - tolerance)

    kept = np.delete(np.arange(len(labels)), outliers)
    if not classifier and not len(kept):
        raise InputError("prune.tolerance: removes every row. Lower it.")
    if classifier and len(emptied := np.setdiff1d(labels, labels[kept])):
        key = "tolerance" if count is None else "count"
        raise InputError(
            f"prune.{key}: removes {len(outliers)} rows of {len(labels)}, among them all of class "
            f"{emptied[0]} (the largest deviation is {model.loss:.3g}). Use a smaller prune.count."
        )
    return kept


def _worst_first(deviations: Floats, multipliers: Floats) -> Ints:
    """Order the rows by falling deviation, and those that tie by falling multiplier.

    Deviations within the solver's `TOLERANCE` cannot be told apart, so they form one tier.
    """
    tiers = np.empty(len(deviations))
    top = np.inf
    for row in np.argsort(-deviations):
        if deviations[row] < top - TOLERANCE:
            top = deviations[row]
        tiers[row] = top
    return np.lexsort((-multipliers, -tiers))
