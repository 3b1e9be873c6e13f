"""Each published accuracy against the range of ours."""

from collections.abc import Callable
from dataclasses import dataclass

from nonsmooth.report.summary import ROLE_NAMES
from nonsmooth.report.table import Row, Table

ROUNDING = 0.05
"""The paper prints most accuracies to one decimal."""
MANY_FITS = 10


@dataclass(frozen=True)
class Comparison:
    number: int
    """Of the paper's table."""
    method: str
    published: float
    rows: list[Row]

    @property
    def low(self) -> float:
        return min(min(row.accuracies) for row in self.rows)

    @property
    def high(self) -> float:
        return max(max(row.accuracies) for row in self.rows)

    @property
    def inside(self) -> bool:
        return self.low - ROUNDING <= self.published <= self.high + ROUNDING

    @property
    def rests_on_one_fit(self) -> bool:
        """Inside, but only because one of many fits strays that far."""
        ours = sorted(accuracy for row in self.rows for accuracy in row.accuracies)
        if not self.inside or len(ours) < MANY_FITS:
            return False
        return not ours[1] - ROUNDING <= self.published <= ours[-2] + ROUNDING

    @property
    def basis(self) -> str:
        return f"{sum(len(row.fits) for row in self.rows)} fits of " + ", ".join(
            row.model for row in self.rows
        )


def compare(tables: list[Table]) -> list[Comparison]:
    return [
        Comparison(table.published["number"], name, table.published[role]["accuracy"], rows)
        for table in tables
        if table.published and table.replicates
        for role, name in ROLE_NAMES.items()
        if (rows := [row for row in table.rows if row.role == role])
    ]


def name_tables(numbers: list[int]) -> str:
    *others, last = map(str, numbers)
    return f"Tables {', '.join(others)} and {last}" if others else f"Table {last}"


def findings(comparisons: list[Comparison]) -> list[str]:
    """The sentences that open the report."""
    sentences = []
    by_method = {
        name: {each.number: each for each in comparisons if each.method == name}
        for name in ROLE_NAMES.values()
    }
    groups: dict[str, Callable[[Comparison], bool]] = {
        "Inside our range": lambda each: each.inside and not each.rests_on_one_fit,
        "Inside only through one stray fit of ten or more": lambda each: each.rests_on_one_fit,
        "Outside our range": lambda each: not each.inside,
    }
    for lead, belongs in groups.items():
        parts = [
            f"the {name} accuracy of {name_tables(numbers)}"
            for name, found in by_method.items()
            if (numbers := [number for number, each in found.items() if belongs(each)])
        ]
        if parts:
            sentences.append(f"{lead}: {'; '.join(parts)}.")

    baseline, uniform = by_method["baseline"], by_method["uniform"]
    claimed = [n for n in uniform if n in baseline and uniform[n].published > baseline[n].published]
    if claimed:
        ahead = [n for n in claimed if _best(uniform[n]) > _best(baseline[n])]
        sentences.append(
            f"The paper has the uniform model ahead of the baseline in {name_tables(claimed)}. "
            "With the best of our tie-breaks it is ahead in "
            f"{name_tables(ahead) if ahead else 'none of them'}."
        )
    fits = [fit for each in uniform.values() for row in each.rows for fit in row.fits]
    if fits and all(fit["zero_loss"] for fit in fits):
        sentences.append(
            f"All {len(fits)} uniform fits have a training loss of zero, where the max-norm and "
            "least squares have the same optima. These tables therefore compare exact "
            "interpolation with early stopping, not one loss with another; and as the optimum is "
            "not unique, the published matrices cannot be matched exactly."
        )
    return sentences


def _best(comparison: Comparison) -> float:
    return max(row.accuracy for row in comparison.rows)
