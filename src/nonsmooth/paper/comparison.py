"""Each published accuracy against the range of ours."""

from collections.abc import Sequence
from dataclasses import dataclass

from nonsmooth.report.summary import ROLE_NAMES
from nonsmooth.report.table import Row, Table

ROUNDING = 0.05
"""The paper prints most accuracies to one decimal."""
INSIDE = "inside our range"
BY_CHANCE = "inside only through untrained fits"
OUTSIDE = "outside our range"


@dataclass(frozen=True)
class Comparison:
    number: int
    """Of the paper's table."""
    method: str
    published: float
    rows: list[Row]

    def accuracies(self, *, untrained: bool) -> list[float]:
        """Of the fits that kept their random start, or of the others."""
        return [
            100 * fit["accuracy"]
            for row in self.rows
            for fit in row.fits
            if (fit["status"] == "untrained") == untrained
        ]

    @property
    def range(self) -> tuple[float, float]:
        ours = [accuracy for row in self.rows for accuracy in row.accuracies]
        return min(ours), max(ours)

    @property
    def verdict(self) -> str:
        def covers(ours: Sequence[float]) -> bool:
            return bool(ours) and min(ours) - ROUNDING <= self.published <= max(ours) + ROUNDING

        if covers(self.accuracies(untrained=False)):
            return INSIDE
        return BY_CHANCE if covers(self.range) else OUTSIDE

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
    for verdict in (INSIDE, BY_CHANCE, OUTSIDE):
        parts = [
            f"the {name} accuracy of {name_tables(numbers)}"
            for name, found in by_method.items()
            if (numbers := [number for number, each in found.items() if each.verdict == verdict])
        ]
        if parts:
            sentences.append(f"{verdict.capitalize()}: {'; '.join(parts)}.")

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
