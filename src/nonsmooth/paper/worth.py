"""What the test is worth: how often it rejects a true run, and accepts a false one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nonsmooth.paper.consistency import (
    LEVEL,
    accuracies,
    accuracy_p_value,
    isolation_p_values,
    matrix_p_value,
    resampled_means,
)
from nonsmooth.paper.published import printed_decimals
from nonsmooth.paper.verdicts import Comparison, Verdict

COIN_BIAS = 0.75
"""About the share of test rows that the published baseline gives to Class 2 in Tables 11–12."""
COIN_SEED = 0


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @classmethod
    def of(cls, events: list[bool]) -> Self:
        return cls(sum(events), len(events))

    def __str__(self) -> str:
        share = f" ({self.count / self.total:.1%})" if self.total else ""
        return f"{self.count:,} of {self.total:,} cases{share}"


@dataclass(frozen=True)
class Worth:
    own_rejected: Rate
    """Of our own runs or means, each left out and tested as if it were published."""
    other_table_accepted: Rate
    """Of the same method's published matrices of other tables."""
    other_method_accepted: Rate
    """Of the other method's published matrices, of any table."""


def worth(verdicts: list[Verdict]) -> Worth:
    """`verdicts` has one for each published number."""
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
    return Worth(Rate.of(rejected), Rate.of(other_table), Rate.of(other_method))


def left_out_p_values(comparison: Comparison) -> list[float]:
    """Each run, or each group of as many runs as the paper averages, against the others."""
    runs, size = comparison.runs, comparison.mean_of
    if comparison.published.confusion:
        return list(map(float, isolation_p_values(runs)))
    return [
        accuracy_p_value(
            resampled_means(np.delete(runs, group, axis=0), size),
            float(accuracies(runs[group]).mean()),
            printed_decimals(comparison.published),
        )
        for group in np.arange(len(runs) // size * size).reshape(-1, size)
    ]


def coin_tosses(comparison: Comparison) -> Comparison:
    """The same published number against as many runs of a biased coin, which sees no data."""
    sizes = comparison.runs.sum(axis=2).astype(int)
    second = np.random.default_rng(COIN_SEED).binomial(sizes, COIN_BIAS)
    runs = np.stack([sizes - second, second], axis=2).astype(float)
    return Comparison(comparison.published, runs, comparison.mean_of)
