"""Train one model on one scenario, at every point of its sweep."""

from dataclasses import replace

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import Fit, save_fits
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.splits import Split
from nonsmooth.experiment.sweeps import Sweep, spec_at
from nonsmooth.experiment.training import run_task
from nonsmooth.files import atomic_path
from nonsmooth.models.store import save_model


def scenario(
    dataset: str,
    split: str,
    fits: str,
    models: str,
    name: str,
    spec: ModelSpec,
    seed: int,
    rows: Split,
    sweep: Sweep,
) -> None:
    data, draws = Dataset.load(dataset), load_draws(split)
    kept = []
    # A model that a swept setting does not concern is fitted once for all its values.
    done: dict[str, list[Fit]] = {}
    with atomic_path(models) as scratch:
        scratch.mkdir()
        for number, (point, place) in enumerate(zip(sweep.points, sweep.places(rows), strict=True)):
            at_point = spec_at(spec, name, point)
            if (key := repr((place, at_point))) not in done:
                done[key], prefix = [], f"point{number}_" if point else ""
                for fit, model in run_task(data, draws[place], at_point, seed):
                    done[key].append(fit)
                    if model is not None:
                        file = f"{prefix}draw{fit.record['draw']}_seed{fit.record['seed']}.json"
                        save_model(model, scratch / file)
            kept += [
                replace(fit, record={**fit.record, "point": number}) if point else fit
                for fit in done[key]
            ]
    save_fits(kept, fits)
