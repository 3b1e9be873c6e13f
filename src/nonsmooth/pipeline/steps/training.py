"""Choose a scenario's rows, and train one model on them at every point of its sweep.

A *scenario* is one experiment of the config. Its `recipe` yields *draws*, which are divisions into
training and test rows, and its `sweep` repeats it at each *point*, or combination of listed values.
The draws are stored first, in a job of their own, so that every model gets the same ones and adding
a model reruns no other. `dataset`, `split` (the stored draws), `fits` and `models` are paths.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw, load_draws, save_draws
from nonsmooth.experiment.fits import FAILED, Fit, FitRecord, save_fits
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.splits import Split, make_draws
from nonsmooth.experiment.sweeps import Sweep, spec_at
from nonsmooth.experiment.training import run_task
from nonsmooth.files import atomic_path
from nonsmooth.models.store import save_model


def divide(dataset: str, split: str, name: str, recipe: Split, sweep: Sweep | None = None) -> None:
    """Store the draws of the scenario `name`: those of each swept split, one after another."""
    data = Dataset.load(dataset)
    splits = sweep.splits(recipe) if sweep else [recipe]
    try:
        total = sum(each.n_draws for each in splits)
        draws = [draw for each in splits for draw in make_draws(data, name, each, n_draws=total)]
    except InputError as error:
        raise InputError(f"scenarios.{name}.{error}") from error
    save_draws(draws, split)


def train(
    dataset: str,
    split: str,
    fits: str,
    models: str,
    name: str,
    spec: ModelSpec,
    seed: int,
    recipe: Split,
    sweep: Sweep,
    score: str | None,
    responses: list[str],
    warm_up: bool,
    may_fail: bool,
) -> None:
    """Store the model `name`'s predictions in `fits`, and its weights in the folder `models`.

    Tuning goes by `score`. `responses` are the decision values or probabilities that the table
    needs. `warm_up` makes an untimed first fit. With `may_fail`, as on one of many data sets, the
    model's error is stored as its result.
    """
    data, draws = Dataset.load(dataset), load_draws(split)

    def fitted(spec: ModelSpec, draws: list[Draw], prefix: Path) -> Iterator[Fit]:
        made = run_task(data, draws, spec, seed, score=score, responses=responses, warm_up=warm_up)
        for fit, model in made:
            if model is not None:
                save_model(model, f"{prefix}{fit.record['draw']}_seed{fit.record['seed']}.json")
            yield fit

    kept = []
    # A model that a swept setting does not concern is fitted once for all its values.
    done: dict[str, list[Fit]] = {}
    with atomic_path(models) as scratch:
        scratch.mkdir()
        for number, (point, place) in enumerate(
            zip(sweep.points, sweep.places(recipe), strict=True)
        ):
            at_point = spec_at(spec, name, point)
            if (key := repr((place, at_point))) not in done:
                prefix = scratch / (f"point{number}_draw" if point else "draw")
                try:
                    done[key] = list(fitted(at_point, draws[place], prefix))
                except Exception as error:
                    # A full disk or memory is no fault of the model, and may not recur.
                    if not may_fail or isinstance(error, OSError | MemoryError):
                        raise
                    done[key] = [_failed(error)]
            kept += [
                replace(fit, record={**fit.record, "point": number}) if point else fit
                for fit in done[key]
            ]
    save_fits(kept, fits)


def _failed(error: Exception) -> Fit:
    """A fit without predictions, whose record has the first 300 characters of the error."""
    logging.getLogger("nonsmooth").info("The model failed.", exc_info=error)
    cause = f"{' '.join(str(error).split()) or type(error).__name__:.300}"
    record = FitRecord(draw=0, seed=0, status=FAILED, seconds=0.0, failure=cause)
    return Fit(record, np.zeros(0, dtype=int))
