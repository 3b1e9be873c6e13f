"""Construct other exact optima of one scenario."""

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.files import write_json
from nonsmooth.paper.exact_optima import construct_exact_optima


def construct(dataset: str, split: str, optima: str) -> None:
    write_json(optima, construct_exact_optima(Dataset.load(dataset), load_draws(split)[0]).plain())
