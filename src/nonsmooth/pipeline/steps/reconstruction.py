"""Score the populations, judge the published numbers, and write the tables and the page."""

from pathlib import Path

import numpy as np

from nonsmooth.arrays import Floats
from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import load_fits
from nonsmooth.experiment.scoring import Provenance, score_fits
from nonsmooth.files import write_text
from nonsmooth.paper.design import Case, Design
from nonsmooth.paper.figures import cloud_figure
from nonsmooth.paper.published import published_tables
from nonsmooth.paper.reconstruction import Reconstruction, verified_optima
from nonsmooth.paper.reconstruction_page import reconstruction_page
from nonsmooth.paper.tables import verdicts_csv
from nonsmooth.report.figures import as_data_uri, save_figure


def report(
    dataset: str,
    splits: list[str],
    fits: list[str],
    tables: list[str],
    figures: list[str],
    verdicts: str,
    overview: str,
    page: str,
    design: Design,
    seed: int,
    on_paper_data: bool,
) -> None:
    data = Dataset.load(dataset)
    draws = {path.stem: load_draws(path) for path in map(Path, splits)}
    stored = {(path.parent.name, path.stem): load_fits(path) for path in map(Path, fits)}
    optima = verified_optima(stored)

    def runs_of(case: Case, model: str) -> Floats:
        name = case.population.name
        scores = score_fits(
            data.y, draws[name], stored[name, model], sort_test_labels=case.sort_test_labels
        )
        return np.array([score["confusion"] for score in scores], dtype=float)

    reconstruction = Reconstruction.of(design, runs_of, on_paper_data)
    _remove_earlier(tables + figures)
    images = {}
    for table in reconstruction.tables():
        name, figure = table.published.name, cloud_figure(table.verdicts)
        texts = {".md": table.markdown(), ".csv": table.csv(), ".tex": table.latex()}
        for path in _named(name, tables):
            write_text(path, texts[path.suffix])
        for path in _named(name, figures):
            save_figure(figure, path)
        images[name] = as_data_uri(figure)

    origin = Provenance.of(data.provenance)
    facts = [
        [design.dataset, f"From {origin.source}; SHA-256 of the content {origin.fingerprint}"],
        ["Seeds", f"{seed} for the draws; the seeds of each model count up from it."],
        ["Optima", optima],
    ]
    write_text(verdicts, verdicts_csv(reconstruction.verdicts))
    write_text(overview, reconstruction.overview_markdown())
    write_text(page, reconstruction_page(reconstruction, images, facts, design.dataset, seed))


def _named(name: str, paths: list[str]) -> list[Path]:
    return [path for path in map(Path, paths) if path.stem == name]


def _remove_earlier(outputs: list[str]) -> None:
    """A table that this run leaves out must not stay behind from an earlier one."""
    for kind in {Path(path).with_stem("table") for path in outputs}:
        for name in published_tables():
            kind.with_stem(name).unlink(missing_ok=True)
