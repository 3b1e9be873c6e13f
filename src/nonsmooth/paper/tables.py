"""The reconstructed tables, in the paper's layout of one row for each method."""

import json

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.paper.consistency import LEVEL, accuracies
from nonsmooth.paper.design import READINGS, STATED
from nonsmooth.paper.published import Method, PublishedTable, printed_decimals
from nonsmooth.paper.verdicts import Verdict, by_reading
from nonsmooth.report.columns import Cell
from nonsmooth.report.formats import csv_grid, latex_table, markdown_grid
from nonsmooth.report.scenario import Matrix

METHOD_NAMES: dict[Method, str] = {"baseline": "MATLAB toolbox", "uniform": "Uniform approximation"}
HEADER = (
    "Method",
    "Published (%)",
    "Published matrix",
    "Ours (%)",
    "Our matrix",
    "95% range",
    "p",
    "Consistent",
    "By row",
)


def p_text(p: float) -> str:
    """Never rounded up to the level that it lies below."""
    if p < LEVEL:
        p = min(p, LEVEL - 0.001)
    return f"{p:.3f}" if p < 2 * LEVEL else f"{p:.2f}"


def training_rows(table: PublishedTable) -> str:
    split = table.split
    if counts := split.first_per_class:
        return f"the first {counts[0]} + {counts[1]} training rows of the two classes"
    if split.random:
        return f"{split.random} training rows at random, mean of {table.split.repeats} draws"
    if split.prune:
        return f"{split.prune.count} training rows removed as outliers"
    return "training and test sets swapped" if split.swap else "the original split"


class ReconstructedTable:
    """From the verdicts on one published table."""

    def __init__(self, verdicts: list[Verdict], warnings: list[str]) -> None:
        self.verdicts, self.warnings = verdicts, warnings
        self.published = verdicts[0].case.table
        self.title = f"Table {self.published.number}: {training_rows(self.published)}"

    def grids(self) -> dict[str, list[list[Cell]]]:
        """Two rows under each reading's title. A method that it does not touch stays as stated."""
        groups = by_reading(self.verdicts)
        return {
            READINGS[reading]: list({v.case.method: _row(v) for v in groups[STATED] + own}.values())
            for reading, own in groups.items()
        }

    def notes(self) -> list[str]:
        table, ours = self.published, self.verdicts[0].ours
        among = f"{len(ours.runs)} seeded runs"
        if table.split.repeats > 1:
            among = f"{len(ours.cloud):,} means of {table.split.repeats} of {among}"
        notes = [
            f"Ours is the median of {among}, and the range holds the central 95% of their "
            f"accuracies. Consistent means p ≥ {LEVEL}: not excluded. The uniform optima are drawn "
            "by column; the last column gives the accuracy and p of those drawn by row.",
        ]
        if table.split.prune:
            notes.append("All deviations tie, so each run removes its outliers at random.")
        if len(self.grids()) > 1:
            notes.append("The second reading was chosen after seeing the published numbers.")
        if nearest := [
            f"{json.dumps(_plain(found[0]))}, {found[1]} test {'row' if found[1] == 1 else 'rows'} "
            f"away ({verdict.case.method}, {READINGS[verdict.case.reading].lower()})"
            for verdict in self.verdicts
            if (found := verdict.ours.nearest)
        ]:
            notes.append(
                "Nearest runs, picked by their likeness to the published matrix and not our "
                f"result: {'; '.join(nearest)}."
            )
        return self.warnings + notes + _misprints(table)

    def markdown(self) -> str:
        grids = "".join(
            f"## {title}\n\n{markdown_grid(HEADER, rows)}\n" for title, rows in self.grids().items()
        )
        notes = "".join(f"- {note}\n" for note in self.notes())
        return f"# {self.title}\n\n{grids}{notes}"

    def csv(self) -> str:
        return verdicts_csv(self.verdicts)

    def latex(self) -> str:
        grids = self.grids()
        return "".join(
            latex_table(
                f"tab:reconstruction/{self.published.name}:{position}",
                f"The published numbers beside our runs. {title}.",
                HEADER,
                rows,
                [f"The published values are those of the paper's {self.title}."]
                + (self.notes() if position == len(grids) else []),
            )
            for position, (title, rows) in enumerate(grids.items(), start=1)
        )


def verdicts_csv(verdicts: list[Verdict]) -> str:
    rows = []
    for verdict in verdicts:
        case, ours, by_row = verdict.case, verdict.ours, verdict.by_row
        published, nearest = ours.published, ours.nearest
        rows.append(
            {
                "table": case.table.name,
                "method": case.method,
                "reading": case.reading,
                "p": ours.p,
                "consistent": ours.consistent,
                "published": published.accuracy,
                "published_confusion": published.confusion and json.dumps(published.confusion),
                "typical": round(ours.accuracy, 4),
                "typical_confusion": json.dumps(_plain(ours.typical)),
                "range_low": round(ours.range[0], 4),
                "range_high": round(ours.range[1], 4),
                "runs": len(ours.runs),
                "nearest_confusion": nearest and json.dumps(_plain(nearest[0])),
                "nearest_rows_away": nearest and nearest[1],
                "typical_by_row": by_row and round(by_row.accuracy, 4),
                "p_by_row": by_row and by_row.p,
            }
        )
    return csv_grid(list(rows[0]), (row.values() for row in rows))


def _plain(matrix: Floats) -> Matrix:
    return [[int(x) if x.is_integer() else x for x in row] for row in matrix.round(1).tolist()]


def _row(verdict: Verdict) -> list[Cell]:
    ours, by_row = verdict.ours, verdict.by_row
    return [
        METHOD_NAMES[verdict.case.method],
        str(ours.published.accuracy),
        ours.published.confusion or "",
        f"{ours.accuracy:.1f}",
        _plain(ours.typical),
        "{:.1f} to {:.1f}".format(*ours.range),
        p_text(ours.p),
        "yes" if ours.consistent else "no",
        f"{by_row.accuracy:.1f}%, p={p_text(by_row.p)}" if by_row else "",
    ]


def _misprints(table: PublishedTable) -> list[str]:
    notes = []
    for method in METHOD_NAMES:
        printed = table.result(method)
        if printed.confusion:
            implied = round(
                float(accuracies(np.array(printed.confusion))), printed_decimals(printed)
            )
            if implied != printed.accuracy:
                notes.append(f"The published {method} matrix gives {implied}%; we test the matrix.")
    if table.rows_in_caption:
        notes.append(f"The paper's caption says {table.rows_in_caption} rows; we follow its text.")
    return notes
