"""Run one model of the reconstruction many times, and keep its predictions alone."""

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import save_fits
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.training import run_fits


def fit(dataset: str, split: str, fits: str, spec: ModelSpec, seed: int) -> None:
    data = Dataset.load(dataset)
    if len(classes := np.unique(data.y)) != 2:
        raise InputError(
            f"reconstruction.dataset: has {len(classes)} classes. Name a data set that has two."
        )
    save_fits([fit for fit, _ in run_fits(data.X, classes, load_draws(split), spec, seed)], fits)
