"""What is kept of a fit: its record, and its prediction for every test row."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from nonsmooth.arrays import Labels
from nonsmooth.files import atomic_path


class Training(TypedDict):
    """What the training rows say of a fit. An imported estimator has only the first two."""

    status: str
    seconds: float
    train_loss: NotRequired[float]
    lower_bound: NotRequired[float]
    zero_loss: NotRequired[bool]
    collapsed: NotRequired[bool]
    verdict: NotRequired[str]
    n_dropped: NotRequired[int]
    n_weights: NotRequired[int]
    trace: NotRequired[list[list[float]]]
    """The bracket after each step of the bisection."""


class FitRecord(Training):
    draw: int
    seed: int
    point: NotRequired[int]
    """In a sweep: its position there. `draw` then counts that point's own draws."""


@dataclass(frozen=True, eq=False)
class Fit:
    record: FitRecord
    predictions: Labels
    """For each test row, the predicted value, or class by position among the sorted labels."""


def save_fits(fits: list[Fit], path: str | Path) -> None:
    predictions = np.concatenate([np.zeros(0, dtype=int), *(fit.predictions for fit in fits)])
    if predictions.dtype.kind != "f":
        predictions = predictions.astype(np.min_scalar_type(predictions.max(initial=0)))
    with atomic_path(path) as scratch:
        np.savez(
            scratch,
            allow_pickle=False,
            records=json.dumps([fit.record for fit in fits]).encode(),
            predictions=predictions,
            ends=np.cumsum([len(fit.predictions) for fit in fits], dtype=np.int64),
        )


def load_fits(path: str | Path) -> list[Fit]:
    with np.load(path) as stored:
        records = json.loads(stored["records"].item())
        joined = stored["predictions"]
        joined = joined if joined.dtype.kind == "f" else joined.astype(np.intp)
        predictions = np.split(joined, stored["ends"])[:-1]
    return [Fit(*pair) for pair in zip(records, predictions, strict=True)]
