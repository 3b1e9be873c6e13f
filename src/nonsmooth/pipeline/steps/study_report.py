"""Gather the scores of one of the study's questions, and write its page and figures."""

from pathlib import Path
from typing import Any

import pandas as pd
from msgspec.structs import replace

from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.files import atomic_path, read_json, write_text
from nonsmooth.report.figures import save_both
from nonsmooth.report.formats import csv_grid
from nonsmooth.report.provenance import software
from nonsmooth.report.templating import render
from nonsmooth.study.design import QUESTIONS, Scored, Study
from nonsmooth.study.hypothesis import HypothesisReport
from nonsmooth.study.measurements import MeasurementsReport
from nonsmooth.study.rare_groups import RareGroupsReport
from nonsmooth.study.summary import summary_figure

REPORTS: dict[str, Any] = {
    "hypothesis": HypothesisReport,
    "rare_groups": RareGroupsReport,
    "measurements": MeasurementsReport,
}
"""The class that judges each question's scores, by the question's key."""
TEXT_COLUMNS = ("dataset", "source", "values", "rare_class", "model", "status", "verdict")
"""The columns of `scores.csv` that stay text, even where they look like numbers."""


def answer(
    scores: list[str],
    page: str,
    csv: str,
    overview: str,
    figures: list[str],
    rankings: list[str],
    key: str,
    question: dict[str, Any],
    specs: dict[str, ModelSpec],
    seed: int,
    config: str,
) -> None:
    """Join the jobs' `scores` in `csv`, judge them, and write the page, overview and figures.

    Those arguments are paths. `rankings` lists a folder for rank diagrams, for the question
    "hypothesis" alone. `key` names the question, and `question` is its part of the config. The page
    quotes `specs`, `seed` and `config`.
    """
    sources = _gather(scores, csv)
    table = _read_scores(csv)
    if table.empty:
        raise InputError(
            "study.sizes: no data set has enough rows for any cell. Use smaller sizes."
        )
    report = REPORTS[key](table, QUESTIONS[key].of(question))
    diagrams = {}
    for folder in rankings:
        with atomic_path(folder) as scratch:
            scratch.mkdir()
            for part in report.parts:
                stem = scratch / part.title.lower().replace(" ", "_")
                diagrams[part.title] = save_both(part.diagram, stem)
    write_text(overview, report.overview())
    text = render(
        f"study_{key}.html",
        report=report,
        question=report.question,
        specs=specs,
        sources=sources,
        drawn=save_both(report.figure(), Path(figures[0]).with_suffix("")),
        diagrams=diagrams,
        software=software(),
        seed=seed,
        config=config,
    )
    write_text(page, text)


def summary(
    hypothesis: str, rare_groups: str, measurements: str, figures: list[str], study: Study
) -> None:
    """Plot the three answers in one figure, from the path of each question's `scores.csv`."""
    paths = zip(REPORTS, (hypothesis, rare_groups, measurements), strict=True)
    reports = (REPORTS[key](_read_scores(path), study.question(key)) for key, path in paths)
    save_both(summary_figure(*reports), Path(figures[0]).with_suffix(""))


def _gather(scores: list[str], csv: str) -> list[Scored]:
    """Join the jobs' rows in one file, and return what else they say of each source."""
    sources, texts = {}, []
    for path in scores:
        part = Scored.of(read_json(path))
        header, _, rows = csv_grid(part.columns, part.rows).partition("\n")
        texts.append(rows)
        # The jobs of one source lie in one folder, and differ only in their rows.
        sources[Path(path).parent] = replace(part, rows=[])
    write_text(csv, "".join([header, "\n", *texts]))
    return list(sources.values())


def _read_scores(path: str) -> pd.DataFrame:
    # A data set or label may be called NA, so only an empty cell is missing.
    return pd.read_csv(
        path,
        dtype=dict.fromkeys(TEXT_COLUMNS, str) | {"zero_loss": float, "collapsed": float},
        keep_default_na=False,
        na_values=[""],
    )
