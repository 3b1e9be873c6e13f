"""What is kept of a fit: its record, and its prediction for every test row."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from nonsmooth.arrays import Ints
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
    trace: NotRequired[list[list[float]]]
    """The bracket after each step of the bisection."""


class FitRecord(Training):
    draw: int
    seed: int


@dataclass(frozen=True, eq=False)
class Fit:
    record: FitRecord
    predictions: Ints
    """For each test row, the predicted class by position among the sorted labels."""


def save_fits(fits: list[Fit], path: str | Path) -> None:
    predictions = np.concatenate([np.zeros(0, dtype=int), *(fit.predictions for fit in fits)])
    with atomic_path(path) as scratch:
        np.savez(
            scratch,
            allow_pickle=False,
            records=json.dumps([fit.record for fit in fits]).encode(),
            predictions=predictions.astype(np.min_scalar_type(predictions.max(initial=0))),
            ends=np.cumsum([len(fit.predictions) for fit in fits], dtype=np.int64),
        )


def load_fits(path: str | Path) -> list[Fit]:
    with np.load(path) as stored:
        records = json.loads(stored["records"].item())
        predictions = np.split(stored["predictions"].astype(np.intp), stored["ends"])[:-1]
    return [Fit(*pair) for pair in zip(records, predictions, strict=True)]
