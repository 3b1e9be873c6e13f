"""The steps that plot a scenario's figure, and those of the report.

A scenario is one experiment of the config. Arguments that name a rule's input or output are paths.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import Draw, load_draws
from nonsmooth.experiment.fits import Fit, load_fits
from nonsmooth.experiment.scores import counted_rows
from nonsmooth.experiment.scoring import shown_fits
from nonsmooth.files import atomic_path
from nonsmooth.pipeline.steps.tables import load_table
from nonsmooth.report.figures import save_both, save_figure
from nonsmooth.report.replication_figures import data_figure, trace_figure
from nonsmooth.report.scenario_figures import Errors, scenario_figure
from nonsmooth.report.table import Table


def scenario(
    datasets: list[str], splits: list[str], fits: list[str], scores: str, figures: list[str]
) -> None:
    """Plot a scenario from its `scores`, and save the figure at each path in `figures`.

    Only the errors of a regression need the other files: its data, its test rows and its
    predictions.
    """
    if isinstance(table := load_table(scores), Table):
        figure = _on_one_dataset(table, datasets[0], splits[0], fits)
    else:
        from nonsmooth.report.rank_figures import across_figure

        figure = across_figure(table)
    for path in figures:
        save_figure(figure, path)


def _on_one_dataset(table: Table, dataset: str, split: str, fits: list[str]) -> Figure:
    errors = {}
    if not table.classes and len(table.scenario.sweep.points) == 1:
        data, draws = Dataset.load(dataset), load_draws(split)
        # Each test row once: all folds of the first repeat, or one draw.
        count = table.scenario.sweep.splits(table.scenario.split)[0].folds or 1
        for row, stored in zip(table.rows, map(load_fits, fits), strict=True):
            shown = [stored[position] for position in shown_fits(row.fits)[:count]]
            errors[row.model] = _errors(data, draws, shown)
    return scenario_figure(table, errors)


def report(
    datasets: list[str], fits: list[str], folder: str, titles: dict[str, str], tolerance: float
) -> None:
    """Plot each data set, and the solver's bounds on the loss in the first fit of each of `fits`.

    The figures go in `folder`. `titles` are by model, and a line marks the solver's `tolerance`.
    """
    with atomic_path(folder) as scratch:
        scratch.mkdir()
        for path in map(Path, datasets):
            save_both(data_figure(Dataset.load(path)), scratch / f"data_{path.stem}")
        traces = {titles[Path(path).stem]: load_fits(path)[0].record["trace"] for path in fits}
        if traces:
            save_both(trace_figure(traces, tolerance), scratch / "bisection")


def _errors(data: Dataset, draws: list[Draw], fits: list[Fit]) -> Errors:
    """The fits' errors on their test rows, against the only input or else the prediction."""
    rows = np.concatenate([draws[fit.record["draw"]].test for fit in fits])
    predicted = np.concatenate([fit.predictions for fit in fits])
    scored = counted_rows(data.weights_of(rows))
    rows, predicted = rows[scored], predicted[scored]
    if data.X.shape[1] > 1:
        return Errors("Prediction", predicted, predicted - data.y[rows])
    name = (data.inputs.get("feature_names") or ["Input"])[0]
    return Errors(name, data.X[rows, 0], predicted - data.y[rows])
