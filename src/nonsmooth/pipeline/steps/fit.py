"""Train one model on one scenario."""

from dataclasses import replace

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import save_fits
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.training import run_fits
from nonsmooth.files import atomic_path
from nonsmooth.models.store import save_model


def scenario(dataset: str, split: str, fits: str, models: str, spec: ModelSpec, seed: int) -> None:
    data = Dataset.load(dataset)
    kept = []
    with atomic_path(models) as scratch:
        scratch.mkdir()
        for fit, model in run_fits(data.X, np.unique(data.y), load_draws(split), spec, seed):
            kept.append(fit)
            if model is not None:
                name = f"draw{fit.record['draw']}_seed{fit.record['seed']}.json"
                save_model(replace(model, inputs=data.inputs), scratch / name)
    save_fits(kept, fits)
