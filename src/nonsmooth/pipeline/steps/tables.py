"""Score a scenario and write its table; summarise all scenarios."""

from pathlib import Path

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.evaluation import evaluate
from nonsmooth.experiment.fits import load_fits
from nonsmooth.experiment.scoring import Scores
from nonsmooth.files import read_json, write_json, write_text
from nonsmooth.report.formats import as_markdown, formatted
from nonsmooth.report.scenario import Scenario
from nonsmooth.report.summary import overview_markdown, summary_csv
from nonsmooth.report.table import build_table


def table(
    dataset: str, split: str, fits: list[str], scores: str, tables: list[str], scenario: Scenario
) -> None:
    scored = evaluate(
        Dataset.load(dataset),
        load_draws(split),
        {model.name: load_fits(path) for model, path in zip(scenario.models, fits, strict=True)},
        scenario.split,
        scenario.sweep,
        reference=scenario.reference,
        score=scenario.score,
        sort_test_labels=scenario.sort_test_labels,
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


def collection(scores: list[str], page: str) -> None:
    """Several tables on one page, each with its figure."""
    parts = (
        f"{as_markdown(build_table(*load_scores(path)))}\n![](figures/{Path(path).stem}.svg)\n"
        for path in scores
    )
    write_text(page, "\n".join(parts))
