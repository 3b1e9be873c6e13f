"""Grids of text (a header and rows of cells) as Markdown, CSV and LaTeX, and tables as files."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from nonsmooth.experiment.scores import SCORES
from nonsmooth.report.across_datasets import AcrossDatasets
from nonsmooth.report.columns import (
    Best,
    Cell,
    cell_of,
    is_score,
    table_grid,
    table_notes,
    value_text,
)
from nonsmooth.report.escape import csv_text, markdown_text
from nonsmooth.report.scenario import Scenario
from nonsmooth.report.table import Row, Table
from nonsmooth.report.templating import Verbatim, render

LATEX_ROWS = 20
"""The most rows in a LaTeX float, which cannot break across pages. More continue in another."""
LATEX_PLAIN_ROWS = 32
"""The most rows in a float where each takes one line, as none holds a matrix."""
_TYPED_NUMBER = re.compile(r"^Table \d+(?:[.:]\s+|\.?$)")


def markdown_grid(
    header: Sequence[str], rows: Iterable[Sequence[Cell]], *, blocks: bool = False
) -> str:
    """Write a Markdown table, padded so that it reads as a table in a terminal too.

    A matrix is a list of its rows or, with `blocks`, has a line for each.
    """

    def text(cell: Cell) -> str:
        if isinstance(cell, Best):
            return f"**{markdown_text(cell)}**"
        if isinstance(cell, str):
            return markdown_text(cell)
        return "<br>".join(" ".join(map(str, row)) for row in cell) if blocks else json.dumps(cell)

    lines = [list(map(text, line)) for line in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def csv_grid(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Write CSV text in which no cell can pass for a spreadsheet's formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([csv_text(x) if isinstance(x, str) else x for x in row] for row in rows)
    return buffer.getvalue()


def latex_table(
    label: str,
    caption: str,
    header: Sequence[str],
    rows: list[list[Cell]],
    notes: list[str],
    page_rows: int = LATEX_ROWS,
) -> str:
    """Write one float for every `page_rows` rows. `label` is not escaped: its names are checked."""
    pages = [rows[start : start + page_rows] for start in range(0, len(rows), page_rows)]
    return render(
        "table.tex", label=Verbatim(label), caption=caption, header=header, pages=pages, notes=notes
    )


def as_markdown(table: Table) -> str:
    head = f"# {markdown_text(table.title)}\n\n{markdown_text(table.description)}\n\n"
    notes = "".join(f"- {markdown_text(note)}\n" for note in table_notes(table))
    return f"{head}{markdown_grid(*table_grid(table))}\n{notes}"


def without_number(title: str) -> str:
    """A title without a leading "Table 3:", for where tables are numbered anyway."""
    return _TYPED_NUMBER.sub("", title).rstrip(". ")


def _as_latex(table: Table) -> str:
    scenario = table.scenario
    title = without_number(scenario.title)
    caption = f"{title}. {table.description}" if title else table.description
    notes = table_notes(table) if scenario.latex_notes else []
    return latex_table(_label(scenario), caption, *table_grid(table), notes)


def _label(scenario: Scenario) -> str:
    """Its LaTeX label, such as `tab:extensions/table_02`: its folder of results, and its name."""
    return f"tab:{scenario.suite}{scenario.name}"


def _as_csv(*tables: Table) -> str:
    """Write the tables' rows as CSV: always the same columns, and then the swept keys."""
    rows = [_csv_cells(row, table) for table in tables for row in table.rows]
    return csv_grid(list(rows[0]), (row.values() for row in rows))


def _csv_cells(row: Row, table: Table) -> dict[str, object]:
    def rounded(value: float | None) -> float | None:
        return round(value, 4) if value and table.classes else value

    score = table.scenario.score
    asked_for = [score, *(table.scenario.columns or ())]
    (lowest, highest), paired = row.extremes(score), row.paired(score)
    low, high = row.interval(score) or (None, None)
    return {
        "model": row.model,
        "method": row.method,
        "accuracy": rounded(row.mean("accuracy")),
        "confusion": row.confusion and json.dumps(row.confusion),
        "published": row.published,
        "published_confusion": row.published_confusion and json.dumps(row.published_confusion),
        "difference": rounded(row.difference),
        "lowest": rounded(lowest),
        "highest": rounded(highest),
        "fits": len(row.fits),
        "train_loss": row.train_loss,
        "verdict": row.verdict,
        "collapsed_fits": sum(bool(fit.get("collapsed")) for fit in row.fits),
        "unconverged_fits": sum(fit["status"] != "converged" for fit in row.fits),
        "classes": json.dumps(table.classes, ensure_ascii=False),
        **{name: rounded(row.mean(name)) for name in SCORES if name != "accuracy"},
        "n_weights": row.mean("n_weights"),
        "score": score,
        "low": rounded(low),
        "high": rounded(high),
        "paired": paired and rounded(paired.mean),
        "paired_low": paired and rounded(paired.low),
        "paired_high": paired and rounded(paired.high),
        "p": row.p_value,
        "p_holm": row.p_holm,
        "chosen": cell_of(row, "chosen", score),
        # Only on request, since times differ from run to run.
        **{name: row.mean(name) for name in asked_for if name == "seconds"},
        **{name: row.mean(name) for name in asked_for if is_score(name) and name not in SCORES},
        **{key: value_text(value) for key, value in row.point.items()},
    }


def _across_as_markdown(across: AcrossDatasets) -> str:
    parts = [f"# {markdown_text(across.title)}\n\n{markdown_text(across.description)}\n"]
    parts += [
        f"{markdown_text(grid.caption)}\n\n{markdown_grid(grid.header, grid.rows)}"
        for grid in across.grids()
    ]
    return "\n".join([*parts, "".join(f"- {markdown_text(note)}\n" for note in across.notes)])


def _across_as_latex(across: AcrossDatasets) -> str:
    """Write a float for each grid. The first has the scenario's label; the ranks, the notes."""
    scenario, (scores, *others) = across.scenario, across.grids()
    label = _label(scenario)
    title = without_number(scenario.title)
    caption = f"{across.description} {scores.caption}"
    if title:
        caption = f"{title}. {caption}"
    floats = [latex_table(label, caption, scores.header, scores.rows, [], LATEX_PLAIN_ROWS)]
    for name, caption, header, rows in others:
        notes = across.notes if name == "ranks" and scenario.latex_notes else []
        size = LATEX_PLAIN_ROWS if is_score(name) or name == "seconds" else LATEX_ROWS
        floats.append(latex_table(f"{label}/{name}", caption, header, rows, notes, size))
    return "".join(floats)


def formatted(table: Table | AcrossDatasets, path: str) -> str:
    """The table in the format that the path's extension names."""
    suffix = Path(path).suffix
    if isinstance(table, Table):
        if suffix == ".csv":
            return _as_csv(table)
        return {".md": as_markdown, ".tex": _as_latex}[suffix](table)
    if suffix == ".csv":
        return _as_csv(*table.tables)
    return {".md": _across_as_markdown, ".tex": _across_as_latex}[suffix](table)
