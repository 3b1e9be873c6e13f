"""The replication report: one page that needs no other file."""

from collections.abc import Iterable
from typing import Any

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.paper.findings import findings
from nonsmooth.report.figures import as_data_uri
from nonsmooth.report.formats import table_grid
from nonsmooth.report.provenance import software
from nonsmooth.report.replication_figures import series_figure, trace_figure
from nonsmooth.report.summary import overview_grid
from nonsmooth.report.table import Table
from nonsmooth.report.templating import render


def replication_page(
    tables: list[Table],
    datasets: Iterable[tuple[str, Dataset]],
    constructions: list[dict[str, Any]],
    specs: dict[str, ModelSpec],
    seed: int,
    config: str,
) -> str:
    return render(
        "replication.html",
        findings=findings(tables),
        overview=overview_grid(tables),
        tables=[(table, *table_grid(table)) for table in tables],
        constructions=constructions,
        trace=_trace(tables, specs),
        datasets=[
            (name, data.provenance, data.X.shape, as_data_uri(series_figure(data)))
            for name, data in datasets
        ],
        software=software(),
        seed=seed,
        config=config,
    )


def _trace(tables: list[Table], specs: dict[str, ModelSpec]) -> tuple[str, str] | None:
    """The first table that the literal procedure is part of, and the figure of its bisections."""
    for table in tables:
        for literal in (
            row for row in table.rows if specs[row.model].options.get("tie_break") == "solver"
        ):
            rows = [row for row in table.rows if row.role == "uniform" or row is literal]
            traces = {row.model: row.fits[0]["trace"] for row in rows}
            figure = trace_figure(traces, specs[literal.model].tolerance)
            return table.title, as_data_uri(figure)
    return None
