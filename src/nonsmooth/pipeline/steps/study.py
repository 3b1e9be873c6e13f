"""Draw and fit the study on one data set."""

import numpy as np
from msgspec.structs import replace

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws, save_draws
from nonsmooth.experiment.fits import save_fits
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scoring import Provenance
from nonsmooth.files import read_json, write_json
from nonsmooth.study import design as study


def split(dataset: str, split: str, design: str, name: str, grid: study.Grid, seed: int) -> None:
    data = Dataset.load(dataset)
    cells, draws = study.design(data, name, grid, seed)
    save_draws(draws, split)
    write_json(design, study.Design(name, Provenance.of(data.provenance), cells).plain())


def fit(dataset: str, split: str, design: str, fits: str, spec: ModelSpec, seed: int) -> None:
    from nonsmooth.experiment.training import run_fits

    data = Dataset.load(dataset)
    classes, spec = np.unique(data.y), replace(spec, seeds=1)
    cells = study.filled(study.Design.of(read_json(design)).cells, load_draws(split))
    inputs = {values: study.averaged(data.X, values) for values in {c.values for c, _ in cells}}
    kept = [
        fit
        for cell, draws in cells
        for fit, _ in run_fits(inputs[cell.values], classes, draws, spec, seed)
    ]
    save_fits(kept, fits)
