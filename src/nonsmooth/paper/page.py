"""The replication report: one page that needs no other file."""

from collections.abc import Iterable

import yaml

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.model_specs import tolerance_of
from nonsmooth.paper.comparison import compare, findings
from nonsmooth.paper.observations import observe
from nonsmooth.report.figures import as_data_uri
from nonsmooth.report.formats import table_grid
from nonsmooth.report.provenance import software
from nonsmooth.report.replication_figures import ranges_figure, series_figure, trace_figure
from nonsmooth.report.summary import overview_grid
from nonsmooth.report.table import Record, Table
from nonsmooth.report.templating import render


def replication_page(
    tables: list[Table],
    datasets: Iterable[tuple[str, Dataset]],
    constructions: list[Record],
    config: Record,
) -> str:
    comparisons = compare(tables)
    return render(
        "replication.html",
        findings=findings(comparisons),
        comparisons=comparisons,
        ranges=as_data_uri(ranges_figure(comparisons)) if comparisons else None,
        overview=overview_grid(tables),
        tables=[(table, *table_grid(table)) for table in tables],
        observations=observe(tables),
        constructions=constructions,
        trace=_trace(tables, config["models"]),
        datasets=[
            (name, data.provenance, data.X.shape, as_data_uri(series_figure(data)))
            for name, data in datasets
        ],
        software=software(),
        seed=config["seed"],
        config=yaml.safe_dump(config, default_flow_style=None, allow_unicode=True, sort_keys=False),
    )


def _trace(tables: list[Table], specs: Record) -> tuple[str, str] | None:
    """The first table that the literal procedure is part of, and the figure of its bisections."""
    for table in tables:
        for literal in (row for row in table.rows if specs[row.model].get("tie_break") == "solver"):
            rows = [row for row in table.rows if row.role == "uniform" or row is literal]
            traces = {row.model: row.fits[0]["trace"] for row in rows}
            figure = trace_figure(traces, tolerance_of(specs[literal.model]))
            return table.title, as_data_uri(figure)
    return None
