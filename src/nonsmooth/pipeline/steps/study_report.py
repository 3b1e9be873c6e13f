"""Gather the study's scores and write its page."""

from pathlib import Path
from typing import Any

import pandas as pd

from nonsmooth.errors import InputError
from nonsmooth.files import read_json, write_text
from nonsmooth.report.figures import as_svg
from nonsmooth.study.figures import hypothesis_figure
from nonsmooth.study.page import StudyReport

TEXT_COLUMNS = ("dataset", "values", "rare_class", "model", "status", "verdict")


def report(
    scores: list[str],
    designs: list[str],
    page: str,
    out: str,
    overview: str,
    figure: str,
    config: dict[str, Any],
) -> None:
    parts = [Path(path).read_text("utf-8").partition("\n") for path in scores]
    write_text(out, f"{parts[0][0]}\n" + "".join(rows for _, _, rows in parts))
    # A data set or label may be called NA, so only an empty cell is missing.
    table = pd.read_csv(
        out,
        dtype=dict.fromkeys(TEXT_COLUMNS, str) | {"zero_loss": float, "collapsed": float},
        keep_default_na=False,
        na_values=[""],
    )
    if table.empty:
        raise InputError(
            "study.sizes: no data set has enough rows for any cell. Use smaller sizes."
        )
    study = StudyReport.of(table, list(map(read_json, designs)), config)
    write_text(figure, as_svg(hypothesis_figure(study.tests, study.subject)))
    write_text(overview, study.overview())
    write_text(page, study.page())
