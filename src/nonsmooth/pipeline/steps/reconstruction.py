"""Draw the verdicts' figures, and write what the target `reconstruction` adds to a default run."""

from pathlib import Path

from nonsmooth.files import atomic_path, write_text
from nonsmooth.paper.design import Design
from nonsmooth.paper.figures import cloud_figure, page_figures
from nonsmooth.paper.findings import overview_markdown
from nonsmooth.paper.page import reconstruction_page
from nonsmooth.paper.published import published_tables
from nonsmooth.paper.tables import as_latex, paper_table, verdicts_csv
from nonsmooth.pipeline.steps.tables import load_replication
from nonsmooth.report.figures import as_data_uri, save_both


def figures(runs: list[str], folder: str, design: Design) -> None:
    with atomic_path(folder) as scratch:
        for name, figure in page_figures(load_replication(design, runs)).items():
            save_both(figure, scratch / name)


def report(
    runs: list[str],
    tables: list[str],
    figures: list[str],
    overview: str,
    page: str,
    design: Design,
) -> None:
    """The verdicts without any scenario, with a figure for each table."""
    replication = load_replication(design, runs)
    _remove_earlier(tables + figures)
    table_folder, figure_folder = Path(tables[0]).parent, Path(figures[0]).parent
    images = {name: as_data_uri(figure) for name, figure in page_figures(replication).items()}
    for published in design.tables:
        name, verdicts = published.name, replication.of_table(published.number)
        table = paper_table(replication, published.number)
        write_text(table_folder / f"{name}.md", table.markdown())
        write_text(table_folder / f"{name}.csv", verdicts_csv(verdicts))
        write_text(table_folder / f"{name}.tex", as_latex([table], "tab:reconstruction/"))
        images[name] = save_both(cloud_figure(verdicts), figure_folder / name)
    write_text(overview, overview_markdown(replication))
    write_text(page, reconstruction_page(replication, images))


def _remove_earlier(outputs: list[str]) -> None:
    """A table that this run leaves out must not stay behind from an earlier one."""
    for kind in {Path(path).with_stem("table") for path in outputs}:
        for name in published_tables():
            kind.with_stem(name).unlink(missing_ok=True)
