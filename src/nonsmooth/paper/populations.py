"""What is kept of a *population*: many seeded runs of the paper's methods on one table's rows.

A *run* is one fit. A published number is later tested against the runs' confusion matrices, so
those are all that is kept here. Nothing here reads a published number.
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
    """The results of all runs of one model in a population."""

    confusions: list[Confusion]
    with_sorted_labels: list[Confusion]
    """The confusion matrices that result if the test labels are sorted, and so lose their rows."""
    largest_loss: float
    """The largest training loss of any run."""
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
    """Raise unless each max-norm fit is exact and a global optimum, and so as valid as any."""
    for record in (fit.record for fit in fits):
        if not record["zero_loss"] or record["verdict"] != "global optimum":
            raise SolverError(f"{name}: seed {record['seed']} gave no optimum.")


def as_scenario_fit(fit: Fit, scenario: Split) -> Fit | None:
    """Recast a run of the baseline network as a fit of its table's scenario; None if it is none.

    `scenario` is that scenario's split. Sharing the runs gives a table one set of baseline results.
    On fixed rows all of them count. In Tables 8-10 the scenario's ten draws (random training sets)
    are the population's first ten. In Tables 11 and 12 each run removes its own training rows but
    keeps the test rows, so the runs count as seeds of the scenario's one draw.
    """
    if scenario.prune:
        return Fit({**fit.record, "draw": 0}, fit.encoded, fit.classes)
    return fit if fit.record["draw"] < scenario.n_draws else None
