"""The replication report: one page that needs no other file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.paper.findings import findings
from nonsmooth.report.columns import table_grid, table_notes
from nonsmooth.report.figures import save_both
from nonsmooth.report.provenance import software
from nonsmooth.report.replication_figures import data_figure, trace_figure
from nonsmooth.report.summary import overview_grids
from nonsmooth.report.table import Table
from nonsmooth.report.templating import render


def replication_page(
    tables: list[Table],
    datasets: Iterable[tuple[str, Dataset]],
    constructions: list[dict[str, Any]],
    specs: dict[str, ModelSpec],
    seed: int,
    config: str,
    images: dict[str, str],
    folder: Path,
) -> str:
    """`images` are the scenarios' figures. The page's own are also saved in `folder`."""
    return render(
        "replication.html",
        findings=findings(tables),
        overviews=overview_grids(tables),
        tables=[(table, *table_grid(table), table_notes(table)) for table in tables],
        images=images,
        constructions=constructions,
        trace=_trace(tables, specs, folder),
        datasets=[
            (
                name,
                data.provenance,
                data.X.shape,
                data.task,
                save_both(data_figure(data), folder / f"data_{name}"),
            )
            for name, data in datasets
        ],
        software=software(),
        seed=seed,
        config=config,
    )


def _trace(
    tables: list[Table], specs: dict[str, ModelSpec], folder: Path
) -> tuple[str, str] | None:
    """The first table that the literal procedure is part of, and the figure of its bisections."""
    for table in (each for each in tables if each.classes and not each.scenario.sweep.axes):
        for literal in (
            row for row in table.rows if specs[row.model].options.get("tie_break") == "solver"
        ):
            rows = [row for row in table.rows if row.role == "uniform" or row is literal]
            traces = {row.model: row.fits[0]["trace"] for row in rows}
            figure = trace_figure(traces, specs[literal.model].tolerance)
            return table.title, save_both(figure, folder / "bisection")
    return None
