"""The steps that write a run's HTML page, and that of the target `reconstruction`.

A `design` says which of the paper's tables are tested, and `runs` are the files of our many fits
that they are tested against. Arguments that name a rule's input or output are paths.
"""

from collections.abc import Iterable
from pathlib import Path

import yaml

from nonsmooth.data.dataset import Dataset
from nonsmooth.files import atomic_path, read_json, write_text
from nonsmooth.paper.design import Design
from nonsmooth.paper.exact_optima import Construction
from nonsmooth.paper.findings import overview_markdown
from nonsmooth.paper.page import reconstruction_page, run_page
from nonsmooth.paper.published import published_tables
from nonsmooth.paper.tables import as_latex, paper_table, verdicts_csv
from nonsmooth.pipeline.steps.tables import load_replication, load_table
from nonsmooth.report.templating import svg_uri


def replication(
    scores: list[str],
    runs: list[str],
    datasets: list[str],
    optima: list[str],
    figures: list[str],
    page: str,
    folders: list[str],
    traced: str | None,
    design: Design | None,
) -> None:
    """Write the `page` of all scenarios, from their files of `scores`.

    `figures` are the scenarios' own, and `folders` hold the page's other figures. `optima` are the
    constructed exact fits, and `traced` names the scenario whose solver's progress is plotted.
    """
    tables = list(map(load_table, scores))
    excerpts = [yaml.safe_load(table.scenario.config) for table in tables]
    config = {"seed": excerpts[0]["seed"]} | {
        section: {name: entry for each in excerpts for name, entry in each[section].items()}
        for section in ("datasets", "models", "scenarios")
    }
    text = run_page(
        results=tables,
        replication=load_replication(design, runs) if design else None,
        datasets=((Path(path).stem, Dataset.load(path)) for path in datasets),
        constructions=[Construction.of(read_json(path)) for path in optima],
        seed=excerpts[0]["seed"],
        config=yaml.safe_dump(config, default_flow_style=None, allow_unicode=True, sort_keys=False),
        images=_images(map(Path, figures)),
        own_images=_images(file for folder in folders for file in Path(folder).glob("*.svg")),
        traced=traced,
    )
    write_text(page, text)


def paper_figures(runs: list[str], folder: str, design: Design) -> None:
    """Plot the published numbers among our runs, into `folder`. These figures open the page."""
    # Imported only here, since the run's own page needs no matplotlib.
    from nonsmooth.paper.figures import page_figures
    from nonsmooth.report.figures import save_both

    with atomic_path(folder) as scratch:
        for name, figure in page_figures(load_replication(design, runs)).items():
            save_both(figure, scratch / name)


def reconstruction(
    runs: list[str],
    tables: list[str],
    figures: list[str],
    overview: str,
    page: str,
    design: Design,
) -> None:
    """Write each published table with its verdicts and figure, their overview, and their page."""
    from nonsmooth.paper.figures import cloud_figure, page_figures
    from nonsmooth.report.figures import as_data_uri, save_both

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
    """Delete every published table's files beside these outputs, lest an earlier run's stay."""
    for kind in {Path(path).with_stem("table") for path in outputs}:
        for name in published_tables():
            kind.with_stem(name).unlink(missing_ok=True)


def _images(paths: Iterable[Path]) -> dict[str, str]:
    """Read SVG files as data URIs, by their names."""
    return {path.stem: svg_uri(path.read_bytes()) for path in paths}
