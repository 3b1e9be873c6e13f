"""Score a scenario and write its table; summarise all scenarios."""

import numpy as np

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.fits import load_fits
from nonsmooth.experiment.scoring import Provenance, Scores, score_fits
from nonsmooth.files import read_json, write_json, write_text
from nonsmooth.report.formats import formatted
from nonsmooth.report.scenario import Scenario
from nonsmooth.report.summary import overview_markdown, summary_csv
from nonsmooth.report.table import build_table


def table(
    dataset: str, split: str, fits: list[str], scores: str, tables: list[str], scenario: Scenario
) -> None:
    data, draws = Dataset.load(dataset), load_draws(split)
    classes = np.unique(data.y)
    scored = Scores(
        provenance=Provenance.of(data.provenance),
        classes=[str(label) for label in classes],
        train_counts=[np.bincount(d.train_classes, minlength=len(classes)).tolist() for d in draws],
        test_sizes=[len(draw.test) for draw in draws],
        fits={
            model.name: score_fits(
                data.y, draws, load_fits(path), sort_test_labels=scenario.sort_test_labels
            )
            for model, path in zip(scenario.models, fits, strict=True)
        },
    )
    write_json(scores, scored.plain() | {"scenario": scenario.plain()})
    built = build_table(scored, scenario)
    for path in tables:
        write_text(path, formatted(built, path))


def load_scores(path: str) -> tuple[Scores, Scenario]:
    stored = read_json(path)
    return Scores.of(stored), Scenario.of(stored["scenario"])


def summary(scores: list[str], csv: str, overview: str) -> None:
    tables = [build_table(*load_scores(path)) for path in scores]
    write_text(csv, summary_csv(tables))
    write_text(overview, overview_markdown(tables))
