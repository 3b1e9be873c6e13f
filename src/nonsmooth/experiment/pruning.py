"""Removing the training rows that deviate most from the best uniform fit."""

from typing import Any

import numpy as np

from nonsmooth.arrays import Floats, Ints, Labels
from nonsmooth.errors import InputError, SolverError
from nonsmooth.experiment.model_specs import PAPER_TOLERANCE, settings_of
from nonsmooth.models.fitting import fit_classifier

PRUNING_MODEL: dict[str, Any] = {"kind": "uniform", "tie_break": "min_norm"}
FINEST_TOLERANCE = 1e-8


def kept_rows(X: Floats, labels: Labels, rule: dict[str, Any]) -> Ints:
    """Positions of the rows that stay. One fit ranks them, and all outliers go at once."""
    if rule.get("count", 0) >= len(labels):
        raise InputError(
            f"prune.count: removes {rule['count']} rows of {len(labels)}. Remove fewer."
        )
    # Deviations can be compared within a tolerance only if the fit is more accurate than that.
    tolerance = max(rule.get("tolerance", np.inf), FINEST_TOLERANCE)
    spec = PRUNING_MODEL | {"tolerance": min(tolerance / 10, PAPER_TOLERANCE)}
    model = fit_classifier(X, labels, settings_of(spec, seed=0))
    if model.status != "converged":
        raise SolverError(f"the fit that ranks the outliers stopped early ({model.status}).")
    deviations = np.abs(model.outputs(X) - model.targets(labels)).max(axis=1)
    if "count" in rule:
        pulls = np.abs([solution.norm_multipliers for solution in model.solutions]).max(axis=0)
        outliers = _worst_first(deviations, pulls)[: rule["count"]]
    elif model.loss <= PAPER_TOLERANCE:
        raise InputError(
            f"prune.tolerance: the rows are fitted exactly, so all {len(labels)} deviations tie "
            "and every row would be removed. Use prune.count."
        )
    else:
        outliers = np.flatnonzero(deviations >= deviations.max() - tolerance)

    kept = np.delete(np.arange(len(labels)), outliers)
    if len(emptied := np.setdiff1d(labels, labels[kept])):
        key = next(iter(rule))
        raise InputError(
            f"prune.{key}: removes {len(outliers)} rows of {len(labels)}, among them all of class "
            f"{emptied[0]} (the largest deviation is {model.loss:.3g}). Use a smaller prune.count."
        )
    return kept


def _worst_first(deviations: Floats, pulls: Floats) -> Ints:
    """By deviation and, among deviations that the bisection cannot tell apart, by pull."""
    tiers = np.empty(len(deviations))
    top = np.inf
    for row in np.argsort(-deviations):
        if deviations[row] < top - PAPER_TOLERANCE:
            top = deviations[row]
        tiers[row] = top
    return np.lexsort((-pulls, -tiers))
