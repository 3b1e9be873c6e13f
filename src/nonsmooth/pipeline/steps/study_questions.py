"""Gather the scores of the study's further questions, and write their pages and figures."""

from typing import Any

import pandas as pd

from nonsmooth.files import read_json, write_text
from nonsmooth.pipeline.steps.study_report import read_scores
from nonsmooth.report.figures import as_data_uri, save_figure
from nonsmooth.report.formats import csv_grid
from nonsmooth.report.provenance import software
from nonsmooth.report.templating import render
from nonsmooth.study.design import Measurements, RareGroups, Scored, Study
from nonsmooth.study.measurements.report import MeasurementsReport
from nonsmooth.study.rare_groups.report import RareGroupsReport
from nonsmooth.study.summary import summary_figure


def report(
    scores: list[str],
    page: str,
    csv: str,
    overview: str,
    figures: list[str],
    name: str,
    question: dict[str, Any],
    seed: int,
    config: str,
) -> None:
    parts = [Scored.of(read_json(path)) for path in scores]
    rows = [row for part in parts for row in part.rows]
    write_text(csv, csv_grid(list(rows[0]), (row.values() for row in rows)))
    found = (
        RareGroupsReport(pd.DataFrame(rows), RareGroups.of(question))
        if name == "rare_groups"
        else MeasurementsReport(pd.DataFrame(rows), Measurements.of(question))
    )
    figure = found.figure()
    for path in figures:
        save_figure(figure, path)
    write_text(overview, found.overview())
    text = render(
        f"study_{name}.html",
        question=found.question,
        report=found,
        n_fits=len(rows),
        drawn=as_data_uri(figure),
        sources=[[part.name, part.provenance] for part in parts],
        software=software(),
        seed=seed,
        config=config,
    )
    write_text(page, text)


def summary(
    scores: str, rare_groups: str, measurements: str, figures: list[str], study: Study
) -> None:
    assert study.rare_groups
    assert study.measurements
    figure = summary_figure(
        study,
        read_scores(scores),
        RareGroupsReport(read_scores(rare_groups), study.rare_groups),
        MeasurementsReport(read_scores(measurements), study.measurements),
    )
    for path in figures:
        save_figure(figure, path)
