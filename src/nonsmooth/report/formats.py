"""Grids of text as Markdown and CSV, and a scenario's table in each format."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from nonsmooth.report.escape import csv_text, markdown_text
from nonsmooth.report.scenario import Matrix
from nonsmooth.report.table import Row, Table
from nonsmooth.report.templating import render

HEADINGS = {
    "method": "Method",
    "accuracy": "Accuracy (%)",
    "confusion": "Confusion matrix",
    "published": "Published (%)",
    "published_confusion": "Published matrix",
    "difference": "Difference",
    "range": "Spread",
    "train_loss": "Training loss",
    "verdict": "Optimality",
}

Cell = str | Matrix


def number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def markdown_grid(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> str:
    """Columns are padded, so that the text reads as a table in a terminal too."""
    lines = [
        [markdown_text(cell) if isinstance(cell, str) else json.dumps(cell) for cell in line]
        for line in (header, *rows)
    ]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def csv_grid(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([csv_text(x) if isinstance(x, str) else x for x in row] for row in rows)
    return buffer.getvalue()


def _cells(row: Row) -> dict[str, Cell]:
    difference = None if row.difference is None else round(row.difference, 1) + 0.0
    return {
        "method": row.method,
        "accuracy": number(row.accuracy, ".1f"),
        "confusion": row.confusion,
        "published": number(row.published, ""),
        "published_confusion": row.published_confusion or "",
        "difference": number(difference, "+.1f"),
        "range": row.accuracy_range,
        "train_loss": number(row.train_loss, ".3g"),
        "verdict": row.verdict,
    }


def table_grid(table: Table) -> tuple[list[str], list[list[Cell]]]:
    """The headings and cells that people read, without the columns that are empty."""
    rows = [_cells(row) for row in table.rows]
    used = [key for key in HEADINGS if any(row[key] for row in rows)]
    return [HEADINGS[key] for key in used], [[row[key] for key in used] for row in rows]


def _as_markdown(table: Table) -> str:
    head = f"# {markdown_text(table.title)}\n\n{markdown_text(table.description)}\n\n"
    notes = "".join(f"- {markdown_text(note)}\n" for note in table.notes)
    return f"{head}{markdown_grid(*table_grid(table))}\n{notes}"


def _as_latex(table: Table) -> str:
    header, rows = table_grid(table)
    caption = f"{table.title}. {table.description}"
    return render("table.tex", caption=caption, header=header, rows=rows, notes=table.notes)


def _as_csv(table: Table) -> str:
    """Always the same columns, with numbers as numbers."""
    rows = [
        {
            "model": row.model,
            "method": row.method,
            "accuracy": round(row.accuracy, 4),
            "confusion": json.dumps(row.confusion),
            "published": row.published,
            "published_confusion": row.published_confusion and json.dumps(row.published_confusion),
            "difference": row.difference and round(row.difference, 4),
            "lowest": round(min(row.accuracies), 4),
            "highest": round(max(row.accuracies), 4),
            "fits": len(row.fits),
            "train_loss": row.train_loss,
            "verdict": row.verdict,
            "collapsed_fits": sum(bool(fit.get("collapsed")) for fit in row.fits),
            "unconverged_fits": sum(f["status"] != "converged" for f in row.fits),
            "classes": json.dumps(table.classes, ensure_ascii=False),
        }
        for row in table.rows
    ]
    return csv_grid(list(rows[0]), (row.values() for row in rows))


def formatted(table: Table, path: str) -> str:
    """The table in the format that the path's extension names."""
    return {".md": _as_markdown, ".csv": _as_csv, ".tex": _as_latex}[Path(path).suffix](table)
