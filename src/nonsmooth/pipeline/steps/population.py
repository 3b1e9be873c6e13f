"""The steps that make a *population*: many equally valid fits on one published table's rows.

Neither of the paper's methods has one answer. Its baseline network depends on a random start, and
its max-norm fit has many exact optima. So each published number is later tested against a whole
population. The fits in it, also called *runs*, differ in their seeds or their random training rows.

The steps share these arguments:

dataset : path
    The stored data set, which is read.
fits : path
    Written: each run's record and its prediction for every test row.
runs : path
    Written: the summary of those fits that the test reads, chiefly their confusion matrices.
name, recipe
    The table's name, and the `Split` that says which rows train. They decide the *draws*, or
    divisions into training and test rows, so separate jobs arrive at the same ones.
spec, seed
    The model, and the seed from which those of its runs are made.
"""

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
    recipe: Split,
    specs: list[ModelSpec],
    seed: int,
) -> None:
    """Make the max-norm runs, each an exact optimum that is sampled at random.

    `specs` has a model for each way of sampling, `by_column` and `by_row`, and `fits` and `runs` a
    path for each. The draws are saved at the path `split`.
    """
    data, draws = _divided(dataset, name, recipe)
    save_draws(draws, split)
    for spec, fits_file, runs_file in zip(specs, fits, runs, strict=True):
        made = [fit for fit, _ in run_task(data, draws, spec, seed)]
        require_optima(f"{name}, {spec.options['tie_break']}", made)
        _store(data, draws, made, fits_file, runs_file)


def baseline(
    dataset: str, fits: str, runs: str, name: str, recipe: Split, spec: ModelSpec, seed: int
) -> None:
    """Make the baseline's runs for a table that no scenario (experiment) of the config has.

    Another table may need them, to be tested with its two class counts reversed.
    """
    data, draws = _divided(dataset, name, recipe)
    _store(data, draws, [fit for fit, _ in run_task(data, draws, spec, seed)], fits, runs)


def scenario_baseline(
    dataset: str,
    fits: str,
    runs: str,
    scenario_fits: str,
    models: str,
    name: str,
    recipe: Split,
    spec: ModelSpec,
    seed: int,
    scenario_recipe: Split,
) -> None:
    """Make the baseline's runs for a table that a scenario of the config reproduces.

    To train the baseline only once, the runs also serve as that scenario's fits. Those that suit
    its own split, `scenario_recipe`, are written to the path `scenario_fits`. Models are large, so
    only the first `BASELINE_SEEDS` are saved, in the folder `models`.
    """
    data, draws = _divided(dataset, name, recipe)
    made, own = [], []
    with atomic_path(models) as scratch:
        scratch.mkdir()
        for fit, model in run_task(data, draws, spec, seed):
            made.append(fit)
            if kept := as_scenario_fit(fit, scenario_recipe):
                own.append(kept)
                if model and len(own) <= BASELINE_SEEDS:
                    file = f"draw{kept.record['draw']}_seed{kept.record['seed']}.json"
                    save_model(model, scratch / file)
    save_fits(own, scenario_fits)
    _store(data, draws, made, fits, runs)


def exact_optima(dataset: str, split: str, optima: str) -> None:
    """Construct exact fits of chosen test accuracies, and write their scores to `optima`.

    This illustrates why a population is needed, and is no part of one: unlike the step `optima`, it
    uses the test labels, and no verdict reads its result. `split` is the path of a scenario's
    draws.
    """
    write_json(optima, construct_exact_optima(Dataset.load(dataset), load_draws(split)[0]).plain())


def _divided(dataset: str, name: str, recipe: Split) -> tuple[Dataset, list[Draw]]:
    """Load the data set, check that it has two classes, and divide its rows."""
    data = Dataset.load(dataset)
    if len(classes := np.unique(data.y)) != 2:
        raise InputError(
            f"reconstruction.dataset: has {len(classes)} classes. Name a data set that has two."
        )
    try:
        return data, make_draws(data, name, recipe)
    except InputError as error:
        raise InputError(f"reconstruction.dataset: does not suit {name}. {error}") from error


def _store(data: Dataset, draws: list[Draw], made: list[Fit], fits: str, runs: str) -> None:
    """Write the fits that were `made` to the path `fits`, and their summary to `runs`."""
    save_fits(made, fits)
    write_json(runs, Runs.of_fits(data.y, draws, made, Provenance.of(data.provenance)).plain())
