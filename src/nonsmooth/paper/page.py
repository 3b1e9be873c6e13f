"""The replication report: one page that needs no other file."""

from collections.abc import Iterable

from nonsmooth.data.dataset import Dataset
from nonsmooth.paper.exact_optima import Construction
from nonsmooth.paper.findings import findings
from nonsmooth.report.columns import table_grid, table_notes
from nonsmooth.report.provenance import software
from nonsmooth.report.summary import overview_grids
from nonsmooth.report.table import Table
from nonsmooth.report.templating import render


def replication_page(
    tables: list[Table],
    datasets: Iterable[tuple[str, Dataset]],
    constructions: list[Construction],
    seed: int,
    config: str,
    images: dict[str, str],
    own_images: dict[str, str],
    traced: str | None,
) -> str:
    """`images` are the scenarios' figures, and `traced` the scenario of the bisection's."""
    titles = {table.scenario.name: table.title for table in tables}
    return render(
        "replication.html",
        findings=findings(tables),
        overviews=overview_grids(tables),
        tables=[(table, *table_grid(table), table_notes(table)) for table in tables],
        images=images,
        constructions=constructions,
        trace=traced and (titles[traced], own_images["bisection"]),
        datasets=[
            (name, data.provenance, data.X.shape, data.task, own_images[f"data_{name}"])
            for name, data in datasets
        ],
        software=software(),
        seed=seed,
        config=config,
    )
