"""All scenarios at once: a CSV row for each fit, and an overview beside the published values.

A *scenario* is one experiment of the config, and a *fit* one model trained once in it.
"""

import json
from collections.abc import Sequence

from nonsmooth.experiment.scores import ERROR_SCORES, WEIGHTED_SCORES
from nonsmooth.experiment.sweeps import DATASET
from nonsmooth.report.across_datasets import AcrossDatasets
from nonsmooth.report.columns import Cell, heading, number, score_text, value_text
from nonsmooth.report.escape import markdown_text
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
    DATASET,
    "chosen",
)
"""The columns of `summary.csv` that come from a fit's record, in their order there."""
ROLE_NAMES = {"mse": "baseline", "uniform": "uniform"}
"""What the overview calls each of the paper's two methods, by the kind of model."""
WARNING = "    Warning: "
"""What opens a warning. Indented, Markdown leaves it as text, so a terminal shows no escapes."""

Grid = tuple[list[str], Sequence[Sequence[Cell]]]


def _at_point(name: str, row: Row) -> str:
    """The name with the row's swept values, such as "growing random=10"."""
    return " ".join([name, *(f"{key}={value_text(value)}" for key, value in row.point.items())])


def summary_csv(tables: Sequence[Table | AcrossDatasets]) -> str:
    """Write a CSV row for each fit. It holds no time, so equal results give equal files."""
    plain: list[Table] = []
    for each in tables:
        plain += [each] if isinstance(each, Table) else each.tables
    swept = (key for table in plain for key in table.scenario.sweep.keys if key != DATASET)
    keys = list(dict.fromkeys(swept))
    fits = [(table, row, fit) for table in plain for row in table.rows for fit in row.fits]
    scorers = list(dict.fromkeys(name for _, _, fit in fits for name in fit.get("scorers", ())))
    lines = []
    for table, row, fit in fits:
        cells: dict[str, object] = {
            **fit,
            **fit.get("scorers", {}),
            DATASET: table.scenario.dataset,
        }
        cells |= {key: json.dumps(cells[key]) for key in ("confusion", "chosen") if key in cells}
        values = [value_text(row.point.get(key, "")) for key in keys]
        name = _at_point(table.scenario.name, row)
        lines.append([name, row.model, *map(cells.get, (*FIT_COLUMNS, *scorers)), *values])
    return csv_grid(["scenario", "model", *FIT_COLUMNS, *scorers, *keys], lines)


def _accuracies(tables: list[Table]) -> Grid:
    """A line for each scenario; each published column follows the models that stand for it."""
    lines: dict[tuple[str, str], dict[str, str]] = {}
    # For each of the paper's methods, and then for none, its models as an ordered set.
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


def _scores(tables: list[Table], usual: Sequence[str]) -> Grid:
    """A line for each model, with the `usual` scores and those that the scenarios choose."""
    names = dict.fromkeys([*usual, *(table.scenario.score for table in tables)])
    return ["Scenario", "Model", *map(heading, names)], [
        [
            _at_point(table.title, row),
            row.model,
            *(score_text(row.mean(name), name) for name in names),
        ]
        for table in tables
        for row in table.rows
    ]


def overview_grids(results: Sequence[Table | AcrossDatasets]) -> dict[str, Grid]:
    """The overview's tables, each as a header and rows, by the sentence that leads into it.

    Classes and regression have their own, and so has each sweep of data sets.
    """
    tables = [each for each in results if isinstance(each, Table)]
    how = "the median over seeds, or the mean over draws or folds."
    grids = {
        f"Test accuracy (%): {how}": _accuracies([table for table in tables if table.classes]),
        f"Test scores: {how}": _scores(
            [t for t in tables if t.classes and t.scenario.score != "accuracy"], []
        ),
        f"Test errors: {how}": _scores([t for t in tables if not t.classes], ERROR_SCORES),
    }
    for across in (each for each in results if isinstance(each, AcrossDatasets)):
        _, caption, header, rows = across.ranks_grid()
        grids[f"{across.scenario.name}, {across.extent}. {caption}"] = header, rows
    return {lead: grid for lead, grid in grids.items() if grid[1]}


def overview_markdown(tables: Sequence[Table | AcrossDatasets]) -> str:
    """Write the overview's tables, and below them each warning about the data once."""
    grids = (
        f"{markdown_text(lead)}\n\n{markdown_grid(*grid)}"
        for lead, grid in overview_grids(tables).items()
    )
    warnings = dict.fromkeys(warning for table in tables for warning in table.warnings)
    below = "".join(f"\n{WARNING}{' '.join(warning.split())}\n" for warning in warnings)
    return "\n".join(grids) + below
