"""Store one scenario's rows."""

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import save_draws
from nonsmooth.experiment.splits import Split, make_draws


def scenario(dataset: str, split: str, name: str, rows: Split) -> None:
    data = Dataset.load(dataset)
    try:
        draws = make_draws(data, name, rows)
    except InputError as error:
        raise InputError(f"scenarios.{name}.{error}") from error
    save_draws(draws, split)
