"""Gather the study's scores and write its page."""

from pathlib import Path

import pandas as pd

from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.files import read_json, write_text
from nonsmooth.report.figures import as_svg
from nonsmooth.study.design import Design, Study
from nonsmooth.study.figures import hypothesis_figure
from nonsmooth.study.page import StudyReport

TEXT_COLUMNS = ("dataset", "values", "rare_class", "model", "status", "verdict")


def report(
    scores: list[str],
    designs: list[str],
    page: str,
    csv: str,
    overview: str,
    figure: str,
    study: Study,
    specs: dict[str, ModelSpec],
    seed: int,
    config: str,
) -> None:
    parts = [Path(path).read_text("utf-8").partition("\n") for path in scores]
    write_text(csv, f"{parts[0][0]}\n" + "".join(rows for _, _, rows in parts))
    # A data set or label may be called NA, so only an empty cell is missing.
    table = pd.read_csv(
        csv,
        dtype=dict.fromkeys(TEXT_COLUMNS, str) | {"zero_loss": float, "collapsed": float},
        keep_default_na=False,
        na_values=[""],
    )
    if table.empty:
        raise InputError(
            "study.sizes: no data set has enough rows for any cell. Use smaller sizes."
        )
    found = StudyReport(table, [Design.of(read_json(path)) for path in designs], study)
    write_text(figure, as_svg(hypothesis_figure(found.tests, found.subject)))
    write_text(overview, found.overview())
    write_text(page, found.page(specs, seed, config))
