"""Each published number against the population of our runs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.paper.consistency import (
    LEVEL,
    accuracies,
    accuracy_p_value,
    matrix_p_value,
    resampled_means,
    rows_apart,
)
from nonsmooth.paper.design import JUDGED_BY, SHOWN_BESIDE, STATED, Case
from nonsmooth.paper.published import Method, printed_decimals
from nonsmooth.report.scenario import PublishedResult

CENTRAL_95 = (2.5, 97.5)


@dataclass(frozen=True, eq=False)
class Comparison:
    published: PublishedResult
    runs: Floats
    """A confusion matrix for each."""
    mean_of: int = 1

    @cached_property
    def cloud(self) -> Floats:
        """What the published number is like: single runs, or means of several."""
        return resampled_means(self.runs, self.mean_of)

    @cached_property
    def p(self) -> float:
        if self.published.confusion:
            return matrix_p_value(self.cloud, np.array(self.published.confusion))
        return accuracy_p_value(
            self.cloud, self.published.accuracy, printed_decimals(self.published)
        )

    @property
    def consistent(self) -> bool:
        return self.p >= LEVEL

    @property
    def typical(self) -> Floats:
        """The matrix of median accuracy. It owes nothing to the published number."""
        order = np.argsort(accuracies(self.cloud), kind="stable")
        return np.asarray(self.cloud[order[(len(order) - 1) // 2]])

    @property
    def accuracy(self) -> float:
        return float(accuracies(self.typical))

    @property
    def range(self) -> tuple[float, float]:
        low, high = np.percentile(accuracies(self.cloud), CENTRAL_95)
        return float(low), float(high)

    @property
    def nearest(self) -> tuple[Floats, int] | None:
        """The run most like a published matrix, and how many rows apart they are."""
        if not self.published.confusion:
            return None
        distances = rows_apart(self.runs, np.array(self.published.confusion))
        return self.runs[distances.argmin()], int(distances.min())


@dataclass(frozen=True, eq=False)
class Verdict:
    case: Case
    ours: Comparison
    by_row: Comparison | None
    """For the uniform method, the other pivot rule. It decides nothing."""


def judge(case: Case, runs_of: Callable[[Case, str], Floats]) -> Verdict:
    """`runs_of` gives the matrices of a model under the case's settings."""
    table = case.table

    def compare(model: str) -> Comparison:
        return Comparison(table.result(case.method), runs_of(case, model), table.split.repeats)

    beside = case.method == "uniform" and SHOWN_BESIDE in case.population.models
    return Verdict(case, compare(JUDGED_BY[case.method]), compare(SHOWN_BESIDE) if beside else None)


def as_stated(verdicts: list[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if verdict.case.reading == STATED]


def under_readings(verdicts: list[Verdict]) -> list[Verdict]:
    """One verdict for each number: its reading's wherever one applies, for better or worse."""
    chosen: dict[tuple[int, Method], Verdict] = {}
    for verdict in sorted(verdicts, key=lambda verdict: verdict.case.reading != STATED):
        chosen[verdict.case.table.number, verdict.case.method] = verdict
    return list(chosen.values())


def by_reading(verdicts: list[Verdict]) -> dict[str, list[Verdict]]:
    """One table's verdicts, grouped in the order in which they come."""
    groups: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        groups.setdefault(verdict.case.reading, []).append(verdict)
    return groups
