"""All scenarios at once: a CSV row for each fit, and an overview beside the published values."""

import json

from nonsmooth.experiment.scoring import Score
from nonsmooth.report.formats import csv_grid, markdown_grid, number
from nonsmooth.report.table import Table

FIT_COLUMNS = (
    "draw",
    "seed",
    "n_train",
    "n_test",
    "accuracy",
    "balanced_accuracy",
    "train_loss",
    "confusion",
    "lower_bound",
    "verdict",
    "collapsed",
    "status",
    "n_dropped",
)
ROLE_NAMES = {"mse": "baseline", "uniform": "uniform"}


def summary_csv(tables: list[Table]) -> str:
    return csv_grid(
        ["scenario", "model", *FIT_COLUMNS],
        (
            [table.scenario, row.model, *map(_as_cells(fit).get, FIT_COLUMNS)]
            for table in tables
            for row in table.rows
            for fit in row.fits
        ),
    )


def _as_cells(fit: Score) -> dict[str, object]:
    return {**fit, "confusion": json.dumps(fit["confusion"])}


def overview_grid(tables: list[Table]) -> tuple[list[str], list[list[str]]]:
    """A line for each scenario; each published column follows the models that stand for it."""
    lines = []
    columns: dict[str | None, dict[str, None]] = {role: {} for role in (*ROLE_NAMES, None)}
    for table in tables:
        line = {}
        for row in table.rows:
            mark = " (collapsed)" if any(fit.get("collapsed") for fit in row.fits) else ""
            line[row.model] = number(row.accuracy, ".1f") + mark
            columns[row.role][row.model] = None
            if row.role and row.published is not None:
                line[f"Published {ROLE_NAMES[row.role]}"] = number(row.published, "")
        lines.append(line)
    names = [
        name
        for role, models in columns.items()
        for name in (*models, f"Published {ROLE_NAMES.get(role or '')}")
        if any(name in line for line in lines)
    ]
    return ["Scenario", *names], [
        [table.title, *(line.get(name, "") for name in names)]
        for table, line in zip(tables, lines, strict=True)
    ]


def overview_markdown(tables: list[Table]) -> str:
    lead = "Test accuracy (%): the median over seeds, or the mean over random draws."
    warnings = dict.fromkeys(warning for table in tables for warning in table.warnings)
    # Indented, so that Markdown leaves them as text and a terminal shows no escapes.
    below = "".join(f"\n    Warning: {' '.join(warning.split())}\n" for warning in warnings)
    return f"{lead}\n\n{markdown_grid(*overview_grid(tables))}{below}"
