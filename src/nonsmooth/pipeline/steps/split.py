"""Store one scenario's rows."""

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import save_draws
from nonsmooth.experiment.splits import Split, make_draws
from nonsmooth.experiment.sweeps import Sweep


def scenario(dataset: str, split: str, name: str, rows: Split, sweep: Sweep | None = None) -> None:
    data = Dataset.load(dataset)
    splits = sweep.splits(rows) if sweep else [rows]
    try:
        total = sum(each.n_draws for each in splits)
        draws = [draw for each in splits for draw in make_draws(data, name, each, n_draws=total)]
    except InputError as error:
        raise InputError(f"scenarios.{name}.{error}") from error
    save_draws(draws, split)
