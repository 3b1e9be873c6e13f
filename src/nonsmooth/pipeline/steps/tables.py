"""The steps that score a scenario (one experiment of the config) and write tables of scores.

Arguments that name a rule's input or output are paths. Where a step gets a `design`, the run
reproduces some of the paper's tables, and `runs` are the files of our many fits that the published
numbers are tested against.
"""

from pathlib import Path

from msgspec.structs import replace

from nonsmooth.data.dataset import Dataset
from nonsmooth.errors import InputError
from nonsmooth.experiment.draws import load_draws
from nonsmooth.experiment.evaluation import evaluate
from nonsmooth.experiment.fits import load_fits
from nonsmooth.experiment.scoring import Scores
from nonsmooth.files import read_json, write_json, write_text
from nonsmooth.paper import findings
from nonsmooth.paper.design import Design
from nonsmooth.paper.populations import Runs
from nonsmooth.paper.tables import as_latex, paper_table, verdicts_csv
from nonsmooth.paper.verdicts import Replication
from nonsmooth.report.across_datasets import AcrossDatasets
from nonsmooth.report.columns import is_score
from nonsmooth.report.formats import as_markdown, formatted
from nonsmooth.report.scenario import Scenario
from nonsmooth.report.summary import overview_markdown, summary_csv
from nonsmooth.report.table import Table, build_table


def table(
    datasets: list[str],
    splits: list[str],
    fits: list[str],
    runs: list[str],
    scores: str,
    tables: list[str],
    scenario: Scenario,
    design: Design | None,
) -> None:
    """Score the scenario's predictions into `scores`, and write its table to each of `tables`.

    `datasets` and `splits` have a file for each data set. `fits` has each model's on the first data
    set, then each model's on the next.
    """
    count = len(scenario.models)
    parts = [
        _evaluated(dataset, split, fits[number * count : (number + 1) * count], scenario)
        for number, (dataset, split) in enumerate(zip(datasets, splits, strict=True))
    ]
    if scenario.datasets:
        across = _across(parts, scenario)
        _refuse_total_failure(across)
        write_json(
            scores, {"by_dataset": [each.plain() for each in parts], "scenario": scenario.plain()}
        )
        for path in tables:
            write_text(path, formatted(across, path))
        return
    [scored] = parts
    if scenario.unpaired:
        scored = _unpaired(scored, scenario)
    write_json(scores, scored.plain() | {"scenario": scenario.plain()})
    built = build_table(scored, scenario)
    in_papers_layout = {}
    if design:
        laid_out = paper_table(load_replication(design, runs), design.tables[0].number, built)
        in_papers_layout = {".md": laid_out.markdown(), ".tex": as_latex([laid_out])}
    for path in tables:
        write_text(path, in_papers_layout.get(Path(path).suffix) or formatted(built, path))


def _evaluated(dataset: str, split: str, fits: list[str], scenario: Scenario) -> Scores:
    try:
        return evaluate(
            Dataset.load(dataset),
            load_draws(split),
            {
                model.name: load_fits(path)
                for model, path in zip(scenario.models, fits, strict=True)
            },
            scenario.split,
            scenario.sweep,
            score=scenario.score,
            scorers=list(filter(is_score, scenario.columns or ())),
            reference=scenario.reference,
            sort_test_labels=scenario.sort_test_labels,
        )
    except InputError as error:
        raise InputError(f"on {Path(dataset).stem}, {error}") from error


def _across(parts: list[Scores], scenario: Scenario) -> AcrossDatasets:
    return AcrossDatasets(
        scenario, list(map(build_table, parts, map(scenario.on, scenario.datasets)))
    )


def _refuse_total_failure(across: AcrossDatasets) -> None:
    """Raise if a model failed on every data set, which shows a mistake in the config."""
    for title, rows in across.methods.items():
        if all(row.failure for row in rows):
            raise InputError(f"{title} failed on every data set: {rows[0].failure}")


def _unpaired(scores: Scores, scenario: Scenario) -> Scores:
    """Drop the paired differences between models that trained on different rows."""
    reference = scenario.reference_model
    [comparisons] = scores.comparisons
    kept = {
        model: replace(each, difference=None) if scenario.unpaired in (model, reference) else each
        for model, each in comparisons.items()
    }
    return replace(scores, comparisons=[kept])


def load_scores(path: str) -> tuple[Scores, Scenario]:
    """Open the file in `results/scores` of a scenario on one data set."""
    stored = read_json(path)
    return Scores.of(stored), Scenario.of(stored["scenario"])


def load_table(path: str) -> Table | AcrossDatasets:
    """Open a file of `results/scores` as its table, or as the tables of a sweep of data sets."""
    stored = read_json(path)
    scenario = Scenario.of(stored["scenario"])
    if scenario.datasets:
        return _across(list(map(Scores.of, stored["by_dataset"])), scenario)
    return build_table(Scores.of(stored), scenario)


def load_replication(design: Design, runs: list[str]) -> Replication:
    """Test the design's published numbers against `runs`, each named POPULATION/MODEL.json."""
    stored = {(path.parent.name, path.stem): Runs.of(read_json(path)) for path in map(Path, runs)}
    return Replication.of(design, stored)


def summary(
    scores: list[str], csv: str, overview: str, runs: list[str], design: Design | None
) -> None:
    """Write a row for each fit of all scenarios to `csv`, and their main scores to `overview`."""
    tables = list(map(load_table, scores))
    write_text(csv, summary_csv(tables))
    judged = {table.name for table in design.tables} if design else set()
    # The user's own scenarios come first, since a terminal cuts a long overview short.
    parts = [overview_markdown([table for table in tables if table.scenario.name not in judged])]
    if design:
        parts.append(findings.overview_markdown(load_replication(design, runs)))
    write_text(overview, "\n".join(filter(None, parts)))


def verdicts(runs: list[str], csv: str, design: Design) -> None:
    """Write to `csv` whether each published number is consistent with our runs."""
    write_text(csv, verdicts_csv(load_replication(design, runs).verdicts))


def paper_tables(scores: list[str], runs: list[str], latex: str, design: Design) -> None:
    """Write all published tables to one LaTeX file. `scores` are in the design's order."""
    replication = load_replication(design, runs)
    tables = [
        paper_table(replication, published.number, build_table(*load_scores(path)))
        for published, path in zip(design.tables, scores, strict=True)
    ]
    write_text(latex, as_latex(tables))


def collection(scores: list[str], page: str) -> None:
    """Write several scenarios' tables on one Markdown page, each with its figure."""
    parts = (
        f"{as_markdown(build_table(*load_scores(path)))}\n![](figures/{Path(path).stem}.svg)\n"
        for path in scores
    )
    write_text(page, "\n".join(parts))
