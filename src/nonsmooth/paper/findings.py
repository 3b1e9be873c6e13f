"""The sentences that open the default run's report."""

from nonsmooth.paper.published import name_tables
from nonsmooth.report.table import Row, Table


def findings(tables: list[Table]) -> list[str]:
    """Empty if the run holds none of the paper's tables."""
    claimed, ahead, uniform_fits = [], [], []
    for table in tables:
        if not (table.published and table.published.replicated):
            continue
        baseline, uniform = _rows(table, "mse"), _rows(table, "uniform")
        uniform_fits += [fit for row in uniform for fit in row.fits]
        if baseline and uniform:
            results, number = table.published.results, table.published.number
            claimed.append((number, results["uniform"].accuracy > results["mse"].accuracy))
            ahead.append((number, _best(uniform) > _best(baseline)))

    sentences = []
    if claimed:
        sentences.append(
            "Of this run's tables, the paper has the uniform model ahead of the baseline in "
            f"{_where(claimed)}. With the best of our tie-breaks it is ahead in {_where(ahead)}."
        )
    if uniform_fits and all(fit["zero_loss"] for fit in uniform_fits):
        sentences.append(
            f"All {len(uniform_fits)} uniform fits have a training loss of zero, where the "
            "max-norm and least squares have the same optima. These tables therefore compare "
            "exact interpolation with early stopping, not one loss with another; and as the "
            "optimum is not unique, the published matrices cannot be matched exactly."
        )
    return sentences


def _rows(table: Table, role: str) -> list[Row]:
    return [row for row in table.rows if row.role == role]


def _best(rows: list[Row]) -> float:
    return max(row.accuracy for row in rows)


def _where(outcomes: list[tuple[int, bool]]) -> str:
    return name_tables(sorted({number for number, holds in outcomes if holds}))
