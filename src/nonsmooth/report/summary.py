"""All scenarios at once: a CSV row for each fit, and an overview beside the published values."""

import json

from nonsmooth.experiment.scores import ERROR_SCORES, WEIGHTED_SCORES
from nonsmooth.report.columns import HEADINGS, number, score_text, value_text
from nonsmooth.report.formats import csv_grid, markdown_grid
from nonsmooth.report.table import Row, Table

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
    *ERROR_SCORES,
    "max_error_inside",
    "max_error_outside",
    "n_weights",
    "pinball",
    "pinball_quantile",
    *WEIGHTED_SCORES,
)
ROLE_NAMES = {"mse": "baseline", "uniform": "uniform"}
WARNING = "    Warning: "
"""Indented, so that Markdown leaves it as text and a terminal shows no escapes."""

Grid = tuple[list[str], list[list[str]]]


def _at_point(name: str, row: Row) -> str:
    """Such as "growing random=10"."""
    return " ".join([name, *(f"{key}={value_text(value)}" for key, value in row.point.items())])


def summary_csv(tables: list[Table]) -> str:
    keys = list(dict.fromkeys(key for table in tables for key in table.scenario.sweep.keys))
    lines = []
    for table in tables:
        for row in table.rows:
            name = _at_point(table.scenario.name, row)
            swept = [value_text(row.point.get(key, "")) for key in keys]
            for fit in row.fits:
                cells = {**fit, "confusion": fit.get("confusion") and json.dumps(fit["confusion"])}
                lines.append([name, row.model, *map(cells.get, FIT_COLUMNS), *swept])
    return csv_grid(["scenario", "model", *FIT_COLUMNS, *keys], lines)


def _accuracies(tables: list[Table]) -> Grid:
    """A line for each scenario; each published column follows the models that stand for it."""
    lines: dict[tuple[str, str], dict[str, str]] = {}
    columns: dict[str | None, dict[str, None]] = {role: {} for role in (*ROLE_NAMES, None)}
    for table in tables:
        for row in table.rows:
            line = lines.setdefault((table.scenario.name, _at_point(table.title, row)), {})
            mark = " (collapsed)" if any(fit.get("collapsed") for fit in row.fits) else ""
            line[row.model] = number(row.accuracy, ".1f") + mark
            columns[row.role][row.model] = None
            if row.role and row.published is not None:
                line[f"Published {ROLE_NAMES[row.role]}"] = number(row.published, "")
    names = [
        name
        for role, models in columns.items()
        for name in (*models, f"Published {ROLE_NAMES.get(role or '')}")
        if any(name in line for line in lines.values())
    ]
    return ["Scenario", *names], [
        [title, *(line.get(name, "") for name in names)] for (_, title), line in lines.items()
    ]


def _errors(tables: list[Table]) -> Grid:
    names = dict.fromkeys([*ERROR_SCORES, *(table.scenario.score for table in tables)])
    return ["Scenario", "Model", *(HEADINGS[name] for name in names)], [
        [
            _at_point(table.title, row),
            row.model,
            *(score_text(row.mean(name), name) for name in names),
        ]
        for table in tables
        for row in table.rows
    ]


def overview_grids(tables: list[Table]) -> dict[str, Grid]:
    """One for classes and one for regression, if the run has them, by their leading sentence."""
    how = "the median over seeds, or the mean over draws or folds."
    grids = {
        f"Test accuracy (%): {how}": _accuracies([table for table in tables if table.classes]),
        f"Test errors: {how}": _errors([table for table in tables if not table.classes]),
    }
    return {lead: grid for lead, grid in grids.items() if grid[1]}


def overview_markdown(tables: list[Table]) -> str:
    grids = (f"{lead}\n\n{markdown_grid(*grid)}" for lead, grid in overview_grids(tables).items())
    warnings = dict.fromkeys(warning for table in tables for warning in table.warnings)
    below = "".join(f"\n{WARNING}{' '.join(warning.split())}\n" for warning in warnings)
    return "\n".join(grids) + below
