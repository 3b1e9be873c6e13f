"""Approximate one function."""

from dataclasses import replace

from nonsmooth.experiment.functions import FUNCTIONS
from nonsmooth.models.fitting import fit_regressor
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import save_model


def fit(out: str, function: str, loss: str, seed: int) -> None:
    problem = FUNCTIONS[function]
    model = fit_regressor(*problem.grid(), Settings(loss, hidden_units=problem.units, seed=seed))
    save_model(replace(model, inputs={"function": function}), out)
