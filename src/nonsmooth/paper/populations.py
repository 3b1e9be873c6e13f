"""What is kept of a population's runs: their confusion matrices, which are all that verdicts need.

Nothing here reads a published number.
"""

from typing import Self

from nonsmooth.arrays import Labels
from nonsmooth.errors import SolverError
from nonsmooth.experiment.draws import Draw
from nonsmooth.experiment.fits import Fit
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scoring import Provenance, score_fits
from nonsmooth.experiment.splits import Split

Confusion = list[list[int]]
"""Counts of test rows, with a row for each actual class and a column for each predicted one."""


class Runs(Record, frozen=True):
    """Of one model of a population."""

    confusions: list[Confusion]
    with_sorted_labels: list[Confusion]
    """The same predictions, scored against the test labels in sorted order."""
    largest_loss: float
    """On the training rows."""
    untrained: int
    """How many kept their random start, as no step improved their validation error."""
    data: Provenance

    @classmethod
    def of_fits(cls, labels: Labels, draws: list[Draw], fits: list[Fit], data: Provenance) -> Self:
        confusions, with_sorted_labels = (
            [each["confusion"] for each in score_fits(labels, draws, fits, sort_test_labels=sort)]
            for sort in (False, True)
        )
        largest_loss = max(fit.record["train_loss"] for fit in fits)
        untrained = sum(fit.record["status"] == "untrained" for fit in fits)
        return cls(confusions, with_sorted_labels, largest_loss, untrained, data)


def require_optima(name: str, fits: list[Fit]) -> None:
    """A uniform run is as valid as the paper's only if it is a global optimum too."""
    for record in (fit.record for fit in fits):
        if not record["zero_loss"] or record["verdict"] != "global optimum":
            raise SolverError(f"{name}: seed {record['seed']} gave no optimum.")


def as_scenario_fit(fit: Fit, scenario: Split) -> Fit | None:
    """A baseline run of a population as one of its table's own fits, if it is one.

    So a table has one set of baseline runs. On fixed rows all of them count. In Tables 8-10 the
    scenario's ten draws are the population's first. In Tables 11 and 12 each run removes its own
    training rows but keeps the test rows, so the runs count as seeds of the scenario's one draw.
    """
    if scenario.prune:
        return Fit({**fit.record, "draw": 0}, fit.encoded, fit.classes)
    return fit if fit.record["draw"] < scenario.n_draws else None
