"""Make many equally valid fits on the rows of one published table."""

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import Draw, load_draws, save_draws
from nonsmooth.experiment.fits import Fit, save_fits
from nonsmooth.experiment.model_specs import BASELINE_SEEDS, ModelSpec
from nonsmooth.experiment.scoring import Provenance
from nonsmooth.experiment.splits import Split, make_draws
from nonsmooth.experiment.training import run_task
from nonsmooth.files import atomic_path, write_json
from nonsmooth.models.store import save_model
from nonsmooth.paper.exact_optima import construct_exact_optima
from nonsmooth.paper.populations import Runs, as_scenario_fit, require_optima


def optima(
    dataset: str,
    split: str,
    fits: list[str],
    runs: list[str],
    name: str,
    rows: Split,
    specs: list[ModelSpec],
    seed: int,
) -> None:
    """Draw optima by each rule. It also stores the rows, which the baseline's job draws alike."""
    data, draws = _drawn(dataset, name, rows)
    save_draws(draws, split)
    for spec, fits_file, runs_file in zip(specs, fits, runs, strict=True):
        made = [fit for fit, _ in run_task(data, draws, spec, seed)]
        require_optima(f"{name}, {spec.options['tie_break']}", made)
        _store(data, draws, made, fits_file, runs_file)


def baseline(
    dataset: str, fits: str, runs: str, name: str, rows: Split, spec: ModelSpec, seed: int
) -> None:
    """For a table that is no scenario, as when only another table's reading needs its rows."""
    data, draws = _drawn(dataset, name, rows)
    _store(data, draws, [fit for fit, _ in run_task(data, draws, spec, seed)], fits, runs)


def scenario_baseline(
    dataset: str,
    fits: str,
    runs: str,
    scenario_fits: str,
    models: str,
    name: str,
    rows: Split,
    spec: ModelSpec,
    seed: int,
    scenario_rows: Split,
) -> None:
    """The same runs are the scenario's fits. Models are large, so only the first are saved."""
    data, draws = _drawn(dataset, name, rows)
    made, own = [], []
    with atomic_path(models) as scratch:
        scratch.mkdir()
        for fit, model in run_task(data, draws, spec, seed):
            made.append(fit)
            if kept := as_scenario_fit(fit, scenario_rows):
                own.append(kept)
                if model and len(own) <= BASELINE_SEEDS:
                    file = f"draw{kept.record['draw']}_seed{kept.record['seed']}.json"
                    save_model(model, scratch / file)
    save_fits(own, scenario_fits)
    _store(data, draws, made, fits, runs)


def exact_optima(dataset: str, split: str, optima: str) -> None:
    """Construct exact fits of any test accuracy. They are no runs, and reach no verdict."""
    write_json(optima, construct_exact_optima(Dataset.load(dataset), load_draws(split)[0]).plain())


def _drawn(dataset: str, name: str, rows: Split) -> tuple[Dataset, list[Draw]]:
    data = Dataset.load(dataset)
    if len(classes := np.unique(data.y)) != 2:
        raise InputError(
            f"reconstruction.dataset: has {len(classes)} classes. Name a data set that has two."
        )
    try:
        return data, make_draws(data, name, rows)
    except InputError as error:
        raise InputError(f"reconstruction.dataset: does not suit {name}. {error}") from error


def _store(data: Dataset, draws: list[Draw], made: list[Fit], fits: str, runs: str) -> None:
    save_fits(made, fits)
    write_json(runs, Runs.of_fits(data.y, draws, made, Provenance.of(data.provenance)).plain())
