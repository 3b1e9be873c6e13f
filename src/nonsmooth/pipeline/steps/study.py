"""Draw and fit the study on one data set."""

from typing import Any

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws, save_draws
from nonsmooth.experiment.fits import run_fits, save_fits
from nonsmooth.experiment.model_specs import Spec
from nonsmooth.files import read_json, write_json
from nonsmooth.study import design as study


def split(dataset: str, out: str, design: str, name: str, grid: dict[str, Any], seed: int) -> None:
    data = Dataset.load(dataset)
    cells, draws = study.design(data, name, grid, seed)
    save_draws(draws, out)
    write_json(design, {"dataset": name, "provenance": data.provenance, "cells": cells})


def fit(dataset: str, split: str, design: str, out: str, spec: Spec, seed: int) -> None:
    data = Dataset.load(dataset)
    cells = study.filled(read_json(design)["cells"], load_draws(split))
    inputs = {values: study.averaged(data.X, values) for values in {c["values"] for c, _ in cells}}
    fits = [
        fit
        for cell, draws in cells
        for fit, _ in run_fits(
            inputs[cell["values"]], np.unique(data.y), draws, spec | {"seeds": 1}, seed
        )
    ]
    save_fits(fits, out)
