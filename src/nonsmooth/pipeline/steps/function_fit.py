"""Approximate one function."""

from dataclasses import replace

from nonsmooth.experiment.functions import FUNCTIONS
from nonsmooth.models.fitting import fit_regressor
from nonsmooth.models.settings import Settings
from nonsmooth.models.store import save_model


def fit(model: str, function: str, loss: str, seed: int) -> None:
    problem = FUNCTIONS[function]
    fitted = fit_regressor(*problem.grid(), Settings(loss, hidden_units=problem.units, seed=seed))
    save_model(replace(fitted, inputs={"function": function}), model)
