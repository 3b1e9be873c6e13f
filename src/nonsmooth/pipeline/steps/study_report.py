"""Gather the study's scores and write its page."""

from pathlib import Path

import pandas as pd

from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.files import atomic_path, read_json, write_text
from nonsmooth.report.figures import save_both, save_figure
from nonsmooth.study.design import Design, Study
from nonsmooth.study.figures import hypothesis_figure
from nonsmooth.study.page import StudyReport

TEXT_COLUMNS = ("dataset", "source", "values", "rare_class", "model", "status", "verdict")


def read_scores(path: str) -> pd.DataFrame:
    # A data set or label may be called NA, so only an empty cell is missing.
    return pd.read_csv(
        path,
        dtype=dict.fromkeys(TEXT_COLUMNS, str) | {"zero_loss": float, "collapsed": float},
        keep_default_na=False,
        na_values=[""],
    )


def report(
    scores: list[str],
    designs: list[str],
    page: str,
    csv: str,
    overview: str,
    figures: list[str],
    rankings: str,
    study: Study,
    specs: dict[str, ModelSpec],
    seed: int,
    config: str,
) -> None:
    parts = [Path(path).read_text("utf-8").partition("\n") for path in scores]
    write_text(csv, f"{parts[0][0]}\n" + "".join(rows for _, _, rows in parts))
    table = read_scores(csv)
    if table.empty:
        raise InputError(
            "study.sizes: no data set has enough rows for any cell. Use smaller sizes."
        )
    found = StudyReport(table, [Design.of(read_json(path)) for path in designs], study)
    for path in figures:
        save_figure(hypothesis_figure(found.tests, found.subject), path)
    with atomic_path(rankings) as scratch:
        scratch.mkdir()
        for group in found.groups:
            save_both(group.diagram, scratch / group.title.lower().replace(" ", "_"))
    write_text(overview, found.overview())
    write_text(page, found.page(specs, seed, config))
