"""A published table in the paper's layout, with our runs beside its numbers.

It opens with the paper's two rows, each tested against many runs of its method. Further parts
follow: any *reading*, which is another way to read the paper's description, and the other fits of
the *scenario*, the config's experiment that reproduces this table. Markdown, LaTeX and the page all
show the same parts.
"""

import json
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.paper.consistency import LEVEL, Comparison, accuracies
from nonsmooth.paper.design import LABELS_OUT_OF_ORDER, READINGS, REVERSED_COUNTS, STATED
from nonsmooth.paper.findings import FOREIGN_DATA
from nonsmooth.paper.published import METHOD_TITLES, METHODS, PublishedTable
from nonsmooth.paper.verdicts import Replication, Verdict
from nonsmooth.report.columns import Cell, p_text, table_grid, table_notes
from nonsmooth.report.escape import markdown_text
from nonsmooth.report.formats import csv_grid, markdown_grid, without_number
from nonsmooth.report.notes import Note, Topic
from nonsmooth.report.scenario import Matrix
from nonsmooth.report.table import Table
from nonsmooth.report.templating import Verbatim, render

HEADER = [
    "Method",
    "Published (%)",
    "Published matrix",
    "Ours (%)",
    "Our matrix",
    "95% range",
    "p",
    "Verdict",
]
OPTIMA_TITLE = "The bisection's own optima, by tie-break"
FITS_COLUMNS = ["accuracy", "interval", "confusion", "train_loss", "verdict"]
"""The columns of the scenario's other fits, unless the config chooses."""
HOW_TO_READ = [
    "Ours is the typical run: that of median accuracy. The range holds the central 95% of the "
    "accuracies of our runs, which are all equally valid.",
    f"Consistent means that the published result could be one more of those runs (p ≥ {LEVEL}). "
    "Where the paper prints a matrix, the whole matrix is tested, and not only its accuracy. "
    "Borderline means that another seed may change the verdict.",
    "A matrix has the actual Classes 1 and 2 in its rows, and the predicted ones in its columns.",
]
UNTRAINED = (
    "Some baseline runs kept their random start, as no step improved their validation error: {}. "
    "They count like any other."
)
_TOPICS_OF_THE_LAYOUT = {
    Topic.PUBLISHED_TABLE,
    Topic.MATRIX_LAYOUT,
    Topic.MEANS_OVER_DRAWS,
    Topic.UNPAIRED_BASELINE,
    Topic.UNTRAINED_BASELINE,
}
"""What the titles and notes of this layout say already, so that the scenario need not."""
_READING_NOTES = {
    REVERSED_COUNTS: "The reading exchanges the two class counts that the paper states.",
    LABELS_OUT_OF_ORDER: "The reading scores the baseline against the test labels in sorted order, "
    "which parts them from their rows.",
}


@dataclass(frozen=True)
class Part:
    """One grid of a table. The title of a table's first part is not shown."""

    title: str
    header: list[str]
    rows: list[list[Cell]]


@dataclass(frozen=True)
class PaperTable:
    """What a published table says, before it is given a format."""

    published: PublishedTable
    parts: list[Part]
    notes: list[str]
    """This table's own notes, beside `HOW_TO_READ`."""
    description: str
    untrained: str
    """How many of the baseline's runs kept their random start, such as "3 of 200", if any did."""
    latex_notes: bool = True

    @property
    def title(self) -> str:
        return f"Table {self.published.number}: {self.description}"

    @property
    def all_notes(self) -> list[str]:
        """The notes, and that on `untrained`, which a page of several tables gives only once."""
        return [*self.notes, UNTRAINED.format(self.untrained)] if self.untrained else self.notes

    def markdown(self) -> str:
        text = f"# {markdown_text(self.title)}\n\n"
        for position, part in enumerate(self.parts):
            heading = f"## {markdown_text(part.title)}\n\n" if position else ""
            text += f"{heading}{markdown_grid(part.header, part.rows, blocks=True)}\n"
        return text + "".join(f"- {markdown_text(note)}\n" for note in HOW_TO_READ + self.all_notes)


def paper_table(replication: Replication, number: int, fits: Table | None = None) -> PaperTable:
    """Lay out the paper's table `number`. `fits` is its scenario's table, if the run has one."""
    verdicts = replication.of_table(number)
    published, runs = verdicts[0].case.table, len(verdicts[0].ours.runs)
    notes = [] if replication.design.on_paper_data else [FOREIGN_DATA]
    if (draws := published.split.repeats) > 1:
        notes.append(
            f"Each method has {runs} runs, each on its own draw. The paper gives a mean of "
            f"{draws}, so ours, its range and the verdict are those of means of {draws} runs."
        )
    elif published.split.prune:
        notes.append(
            f"Each method has {runs} runs. At an exact fit all deviations tie, so each run removes "
            "its own outliers at random."
        )
    else:
        notes.append(f"Each method has {runs} runs, which differ in their seeds.")

    parts = []
    for reading in dict.fromkeys(each.case.reading for each in verdicts):
        rows = [_row(each) for each in verdicts if each.case.reading == reading]
        title = READINGS[reading]
        if reading != STATED:
            title = f"Another reading: {title.lower()}"
            notes.append(
                f"{_READING_NOTES[reading]} We chose it after seeing the published values."
            )
        parts.append(_without_empty_columns(Part(title, HEADER, rows)))
    notes += _misprints(published)
    if fits:
        shown = _other_fits(fits)
        if shown.rows:
            parts.append(Part(_fits_title(shown), *table_grid(shown)))
        notes += _further_notes(shown)
        if published.split.prune and shown.rows:
            notes.append(f"Removal by rank gives this split of {fits.description}")
    own_title = without_number(fits.scenario.title) if fits else ""
    description = own_title or training_rows(published)
    untrained = replication.runs[verdicts[0].case.population.name, "baseline"].untrained
    return PaperTable(
        published,
        parts,
        notes,
        description,
        untrained=f"{untrained} of {runs}" if untrained else "",
        latex_notes=not fits or fits.scenario.latex_notes,
    )


def as_latex(tables: list[PaperTable], label: str = "tab:") -> str:
    """Write a float for each table, labelled `label` and its name. The first has `HOW_TO_READ`."""
    floats = []
    for table in tables:
        notes = [f"The published values are those of the paper's Table {table.published.number}."]
        if table is tables[0]:
            notes += HOW_TO_READ
        notes += table.all_notes
        floats.append(
            render(
                "paper_table.tex",
                table=table,
                label=Verbatim(label + table.published.name),
                notes=notes if table.latex_notes else [],
            )
        )
    return "".join(floats)


def verdict_text(comparison: Comparison) -> str:
    outcome = "consistent" if comparison.consistent else "not consistent"
    return f"{outcome}, borderline" if comparison.borderline else outcome


def training_rows(table: PublishedTable) -> str:
    """Describe the table's training rows, for its title."""
    split = table.split
    if counts := split.first_per_class:
        return f"the first {counts[0]} + {counts[1]} training rows of the two classes"
    if split.random:
        return f"{split.random} training rows at random, mean of {split.repeats} draws"
    if split.prune:
        return f"{split.prune.count} training rows removed as outliers"
    return "training and test sets swapped" if split.swap else "the original split"


def verdicts_csv(verdicts: list[Verdict]) -> str:
    """Write a CSV row for each verdict. docs/replication.md describes the columns."""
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
    """Whole counts as integers, and means to one decimal."""
    return [[int(x) if x.is_integer() else x for x in row] for row in matrix.round(1).tolist()]


def _row(verdict: Verdict) -> list[Cell]:
    ours = verdict.ours
    return [
        METHOD_TITLES[verdict.case.method],
        str(ours.published.accuracy),
        ours.published.confusion or "",
        f"{ours.accuracy:.1f}",
        _plain(ours.typical),
        "{:.1f} to {:.1f}".format(*ours.range),
        p_text(ours.p),
        verdict_text(ours),
    ]


def _without_empty_columns(part: Part) -> Part:
    kept = [place for place in range(len(part.header)) if any(row[place] for row in part.rows)]
    rows = [[row[place] for place in kept] for row in part.rows]
    return Part(part.title, [part.header[place] for place in kept], rows)


def _other_fits(fits: Table) -> Table:
    """The scenario's table without the baseline, which the first part has shown.

    If the config chose the columns the table stays whole, as they may refer to the baseline.
    """
    scenario = fits.scenario
    if scenario.columns:
        return fits
    rows = [row for row in fits.rows if row.model != scenario.baseline]
    return replace(
        fits, rows=rows, scenario=msgspec.structs.replace(scenario, columns=FITS_COLUMNS)
    )


def _further_notes(fits: Table) -> list[str]:
    """The scenario's own notes, without those that the paper's layout gives in other words."""
    return [
        note
        for note in table_notes(fits)
        if not (isinstance(note, Note) and note.topic in _TOPICS_OF_THE_LAYOUT)
    ]


def _fits_title(fits: Table) -> str:
    only_optima = all(row.role == "uniform" for row in fits.rows)
    title = OPTIMA_TITLE if only_optima else "The scenario's fits"
    if fits.scenario.split.prune:
        title += ", with the outliers removed by rank"
    if (draws := fits.scenario.split.repeats) > 1:
        title += f", as means over the first {draws} draws"
    return title


def _misprints(table: PublishedTable) -> list[str]:
    """Notes on where the paper's table contradicts itself, and which version we follow."""
    notes = []
    for method in METHODS:
        printed = table.result(method)
        if printed.confusion:
            implied = round(float(accuracies(np.array(printed.confusion))), printed.decimals)
            if implied != printed.accuracy:
                notes.append(f"The published {method} matrix gives {implied}%; we test the matrix.")
    if table.rows_in_caption:
        notes.append(f"The paper's caption says {table.rows_in_caption} rows; we follow its text.")
    return notes
