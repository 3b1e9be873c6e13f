"""The verdict on each published number, and checks of what such a verdict is worth.

A number is *consistent* if it could be one of our many *runs* of its method on the same rows
(`consistency.py`). It is tested *as stated* in the paper and, for some tables, under a *reading*:
another way to read the paper's description. A `Case` is one number under one of these.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from nonsmooth.paper.consistency import (
    LEVEL,
    Comparison,
    accuracies,
    accuracy_p_value,
    isolation_p_values,
    matrix_p_value,
    resampled_means,
)
from nonsmooth.paper.design import OPTIMA, STATED, Case, Design
from nonsmooth.paper.populations import Runs
from nonsmooth.paper.published import Method

COIN_BIAS = 0.75
"""About the share of test rows that the published baseline gives to Class 2 in Tables 11–12."""
COIN_SEED = 0
"""Fixed, so that the page is the same in every run."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """The outcome of one case."""

    case: Case
    ours: Comparison
    by_row: Comparison | None = None
    """For the max-norm method, the test against optima sampled another way. It decides nothing."""

    @property
    def number(self) -> int:
        """The number of its table."""
        return self.case.table.number


@dataclass(frozen=True, eq=False)
class Replication:
    """All verdicts of a design. Every table, figure and sentence is made from one of these."""

    design: Design
    runs: Mapping[tuple[str, str], Runs]
    """Our runs, by the names of their population (one table's rows) and their model."""
    verdicts: list[Verdict]
    ranked: list[Verdict]
    """Side checks of Tables 11 and 12, with the outliers removed by rank and not at random."""

    @classmethod
    def of(cls, design: Design, runs: Mapping[tuple[str, str], Runs]) -> Self:
        """Test each case of the design against its runs."""

        def compare(case: Case, model: str) -> Comparison:
            own = runs[case.population.name, model]
            matrices = own.with_sorted_labels if case.sort_test_labels else own.confusions
            published, mean_of = case.table.result(case.method), case.table.split.repeats
            return Comparison(published, np.array(matrices, dtype=float), mean_of)

        def judge(case: Case) -> Verdict:
            return Verdict(case, *(compare(case, model) for model in case.models))

        verdicts, ranked = map(judge, design.cases()), map(judge, design.ranked_cases())
        return cls(design, runs, list(verdicts), list(ranked))

    @property
    def as_stated(self) -> list[Verdict]:
        return self.under(STATED)

    def under(self, reading: str) -> list[Verdict]:
        """The verdicts under this reading, on the numbers that it applies to."""
        return [verdict for verdict in self.verdicts if verdict.case.reading == reading]

    @property
    def under_readings(self) -> list[Verdict]:
        """One verdict for each number: its reading's wherever one applies, for better or worse."""
        chosen: dict[tuple[int, Method], Verdict] = {}
        for verdict in (*self.as_stated, *self.verdicts):
            chosen[verdict.number, verdict.case.method] = verdict
        return list(chosen.values())

    def of_table(self, number: int, method: Method | None = None) -> list[Verdict]:
        """The verdicts on one table, or on one method in it. Those as stated come first."""
        own = [verdict for verdict in self.verdicts if verdict.number == number]
        return [verdict for verdict in own if method in (None, verdict.case.method)]

    @property
    def optima(self) -> list[Runs]:
        """The runs of the max-norm method, by either way of sampling its optima."""
        return [runs for (_, model), runs in self.runs.items() if model in OPTIMA]

    def surprises(self) -> list[Verdict]:
        """The matrices, as stated, whose verdicts a glance at the accuracies would get wrong.

        They are the consistent one that is farthest from our typical accuracy, and the rejected one
        that is nearest. Empty unless the first is farther than the second.
        """

        def gap(verdict: Verdict) -> float:
            return abs(verdict.ours.accuracy - verdict.ours.published.accuracy)

        matrices = [each for each in self.as_stated if each.ours.published.confusion]
        far = max((each for each in matrices if each.ours.consistent), key=gap, default=None)
        near = min((each for each in matrices if not each.ours.consistent), key=gap, default=None)
        return [far, near] if far and near and gap(far) > gap(near) else []


@dataclass(frozen=True)
class Rate:
    """How often something happened."""

    count: int
    total: int

    @classmethod
    def of(cls, events: list[bool]) -> Self:
        return cls(sum(events), len(events))

    def __str__(self) -> str:
        share = f" ({self.count / self.total:.1%})" if self.total else ""
        return f"{self.count:,} of {self.total:,} cases{share}"


@dataclass(frozen=True)
class ErrorRates:
    """How often the test rejects a true run, and accepts a false one."""

    own_rejected: Rate
    """How often one of our own runs or means is rejected, when tested as if it were published."""
    other_table_accepted: Rate
    """How often the same method's published matrix of another table is accepted."""
    other_method_accepted: Rate
    """How often the other method's published matrix, of any table, is accepted."""


def error_rates(verdicts: list[Verdict]) -> ErrorRates:
    """Try the test on results whose origin is known. `verdicts` has one for each number."""
    rejected = [p < LEVEL for verdict in verdicts for p in left_out_p_values(verdict.ours)]
    matrices = [
        (verdict, np.array(printed))
        for verdict in verdicts
        if (printed := verdict.ours.published.confusion)
    ]
    other_table: list[bool] = []
    other_method: list[bool] = []
    for verdict, own in matrices:
        for other, matrix in matrices:
            same_test_rows = (matrix.sum(axis=1) == own.sum(axis=1)).all()
            if other is not verdict and same_test_rows:
                accepted = other_table if other.case.method == verdict.case.method else other_method
                accepted.append(matrix_p_value(verdict.ours.runs, matrix) >= LEVEL)
    return ErrorRates(Rate.of(rejected), Rate.of(other_table), Rate.of(other_method))


def left_out_p_values(comparison: Comparison) -> list[float]:
    """Test each run against the others or, for a published mean, each batch of as many runs."""
    runs, size = comparison.runs, comparison.mean_of
    if comparison.published.confusion:
        return list(map(float, isolation_p_values(runs)))
    return [
        accuracy_p_value(
            resampled_means(np.delete(runs, group, axis=0), size),
            float(accuracies(runs[group]).mean()),
            comparison.published.decimals,
        )
        for group in np.arange(len(runs) // size * size).reshape(-1, size)
    ]


def coin_tosses(comparison: Comparison) -> Comparison:
    """Test the published number against as many runs of a biased coin, which sees no data."""
    sizes = comparison.runs.sum(axis=2).astype(int)
    second = np.random.default_rng(COIN_SEED).binomial(sizes, COIN_BIAS)
    runs = np.stack([sizes - second, second], axis=2).astype(float)
    return Comparison(comparison.published, runs, comparison.mean_of)
