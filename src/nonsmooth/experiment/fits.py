"""What is kept of a fit: its record, and its prediction for every test row.

A *fit* is one model trained with one seed on one *draw*, a division into training and test rows.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from nonsmooth.arrays import Floats, Labels
from nonsmooth.files import atomic_path

DECISIONS, PROBABILITIES = "decision_function", "predict_proba"
"""The keys of `Fit.responses`: a classifier's continuous outputs, by scikit-learn's methods."""
FAILED = "failed"
"""The status of a model that raised an error on one of many data sets. It has no predictions."""


class Training(TypedDict):
    """What training reports of a fit. An imported estimator has no loss, bound or verdict."""

    status: str
    seconds: float
    train_loss: NotRequired[float]
    lower_bound: NotRequired[float]
    """A proven bound below the least possible training loss."""
    zero_loss: NotRequired[bool]
    collapsed: NotRequired[bool]
    """Whether it fits no better than a constant."""
    verdict: NotRequired[str]
    """The outcome of the optimality check, such as "global optimum"."""
    n_dropped: NotRequired[int]
    """Directions of the inputs that were left out as too weak."""
    n_weights: NotRequired[int]
    quantile: NotRequired[float]
    """The quantile that the model fits, unless that is the median."""
    chosen: NotRequired[dict[str, Any]]
    """The settings that tuning chose."""
    tuning_folds: NotRequired[int]
    """0 where no folds were possible, and the first values were kept."""
    failure: NotRequired[str]
    trace: NotRequired[list[list[float]]]
    """The lower and upper bound on the least loss after each step of the bisection."""


class FitRecord(Training):
    """`Training`, with the number of the fit's draw and its seed."""

    draw: int
    seed: int
    point: NotRequired[int]
    """In a sweep: the number of its combination of values, within which `draw` then counts."""


@dataclass(frozen=True, eq=False)
class Fit:
    """One model's fit to one draw.

    Attributes
    ----------
    record : dict
        Its `draw`, `seed`, `status`, `seconds` and what else its training rows say of it.
    encoded : ndarray
        For each test row, the predicted value, or the predicted class's position in `classes`.
    classes : ndarray or None
        The labels in sorted order. None for a regression, and in formats 1 and 2.
    responses : dict of str to ndarray
        If a score needs them, a classifier's `decision_function` or `predict_proba` of the test
        rows.

    Examples
    --------
    >>> record = {"draw": 0, "seed": 0, "status": "converged", "seconds": 0.1}
    >>> Fit(record, np.array([1, 0]), classes=np.array(["ill", "well"])).predictions.tolist()
    ['well', 'ill']
    """

    record: FitRecord
    encoded: Labels
    classes: Labels | None = None
    responses: dict[str, Floats] = field(default_factory=dict)

    @property
    def predictions(self) -> Labels:
        """For each test row, the predicted label or value. Without `classes`, `encoded`."""
        return self.encoded if self.classes is None else self.classes[self.encoded]


def save_fits(fits: list[Fit], path: str | Path) -> None:
    """Write the fits to an `.npz` file: records as JSON, and all predictions end to end."""
    encoded = np.concatenate([np.zeros(0, dtype=int), *(fit.encoded for fit in fits)])
    if encoded.dtype.kind != "f":
        encoded = encoded.astype(np.min_scalar_type(encoded.max(initial=0)))
    arrays: dict[str, Any] = {
        "records": json.dumps([fit.record for fit in fits]).encode(),
        "predictions": encoded,
        "ends": np.cumsum([len(fit.encoded) for fit in fits], dtype=np.int64),
    }
    made = [fit for fit in fits if fit.record["status"] != FAILED]
    if made and made[0].classes is not None:
        arrays["classes"] = made[0].classes
        for method in set.intersection(*(set(fit.responses) for fit in made)):
            arrays[method] = np.concatenate([fit.responses[method] for fit in made])
    with atomic_path(path) as scratch:
        np.savez(scratch, **arrays)


def load_fits(path: str | Path) -> list[Fit]:
    """Open a file of `results/fits`.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    list of Fit
        One for each point of the sweep, draw and seed, in that order.

    Examples
    --------
    >>> import tempfile
    >>> record = {"draw": 0, "seed": 0, "status": "converged", "seconds": 0.1}
    >>> fit = Fit(record, np.array([1, 0]), classes=np.array(["ill", "well"]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_fits([fit], f"{folder}/fits.npz")
    ...     load_fits(f"{folder}/fits.npz")[0].predictions.tolist()
    ['well', 'ill']
    """
    with np.load(path) as stored:
        records = json.loads(stored["records"].item())
        joined, classes = stored["predictions"], stored.get("classes")
        joined = joined if joined.dtype.kind == "f" else joined.astype(np.intp)
        encoded = np.split(joined, stored["ends"])[:-1]
        methods = {DECISIONS, PROBABILITIES}.intersection(stored)
        responses = {method: np.split(stored[method], stored["ends"]) for method in methods}
    return [
        Fit(record, encoded[n], classes, {method: responses[method][n] for method in methods})
        for n, record in enumerate(records)
    ]
