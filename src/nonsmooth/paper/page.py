"""A run's report: one page that needs no other file.

Each *scenario*, or experiment of the config, has a table. If some reproduce the paper's, the page
opens with the paper's claim and our answer, which come from a `Replication`: the verdicts on
whether each published number could be one of our runs. Otherwise it says nothing of the paper.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import yaml

from nonsmooth.data.dataset import Dataset
from nonsmooth.paper.consistency import LEVEL, NEIGHBOURS, RESAMPLED_MEANS, Comparison
from nonsmooth.paper.design import LABELS_OUT_OF_ORDER, READINGS
from nonsmooth.paper.exact_optima import Construction
from nonsmooth.paper.findings import CAUTION, CLAIM, Findings
from nonsmooth.paper.published import name_tables
from nonsmooth.paper.tables import (
    HOW_TO_READ,
    OPTIMA_TITLE,
    UNTRAINED,
    PaperTable,
    paper_table,
    verdict_text,
)
from nonsmooth.paper.verdicts import COIN_BIAS, Replication, Verdict, coin_tosses, error_rates
from nonsmooth.report.across_datasets import AcrossDatasets
from nonsmooth.report.columns import p_text, table_grid, table_notes
from nonsmooth.report.provenance import software
from nonsmooth.report.summary import overview_grids
from nonsmooth.report.table import Table
from nonsmooth.report.templating import render

PAPER_TITLE = "Reproducing “Deep Learning with Nonsmooth Objectives”"
SUITE_TITLES = {
    "": "Results",
    "literal/": "Results with the literal procedure",
    "extensions/": "Results of the extensions",
}
"""The title of a page without the paper's tables, by its folder within `results/`."""


def run_page(
    results: list[Table | AcrossDatasets],
    replication: Replication | None,
    datasets: Iterable[tuple[str, Dataset]],
    constructions: list[Construction],
    seed: int,
    config: str,
    images: dict[str, str],
    own_images: dict[str, str],
    traced: str | None,
) -> str:
    """Write the HTML page of a run's scenarios.

    `constructions` are the exact fits of any test accuracy, and `config` is the YAML to quote.
    `images` has the scenarios' figures and `own_images` the page's, as data URIs by name. `traced`
    is the scenario whose solver's progress is plotted.
    """
    tables = [each for each in results if isinstance(each, Table)]
    sweeps = [each for each in results if isinstance(each, AcrossDatasets)]
    by_name = {table.scenario.name: table for table in tables}
    published = replication.design.tables if replication else []
    judged = {table.name for table in published}
    others = [table for name, table in by_name.items() if name not in judged]
    paper = None
    if replication:
        laid_out = [paper_table(replication, each.number, by_name[each.name]) for each in published]
        paper = _paper_values(replication, laid_out, own_images)
    return render(
        "report.html",
        title=PAPER_TITLE if paper else SUITE_TITLES[results[0].scenario.suite],
        paper=paper,
        overviews=overview_grids([*others, *sweeps]),
        sweeps=sweeps,
        tables=[(table, *table_grid(table), table_notes(table)) for table in others],
        images=images,
        constructions=constructions,
        trace=traced and (by_name[traced].title, own_images["bisection"]),
        datasets=[
            (name, data.provenance, data.X.shape, data.task, own_images[f"data_{name}"])
            for name, data in datasets
        ],
        facts=[
            ["Seed", f"{seed}, unless a scenario sets its own. summary.csv gives each fit’s."],
            *software(),
        ],
        config=config,
    )


def reconstruction_page(replication: Replication, images: dict[str, str]) -> str:
    """Write the page of the target `reconstruction`: the verdicts, and a figure for each table."""
    tables = [paper_table(replication, table.number) for table in replication.design.tables]
    population = replication.verdicts[0].case.population
    data = replication.runs[population.name, "baseline"].data
    origin = f"From {data.source}; SHA-256 of the content {data.fingerprint}"
    return render(
        "report.html",
        title=PAPER_TITLE,
        paper=_paper_values(replication, tables, images),
        overviews={},
        sweeps=[],
        tables=[],
        images=images,
        constructions=[],
        trace=None,
        datasets=[],
        facts=[[population.dataset, origin], *software()],
        config=as_config(replication.verdicts + replication.ranked),
    )


def _paper_values(
    replication: Replication, tables: list[PaperTable], images: dict[str, str]
) -> dict[str, Any]:
    """What `paper.html` shows."""
    stated, read = replication.as_stated, replication.under_readings
    out_of_order = replication.under(LABELS_OUT_OF_ORDER)
    parts = [part for table in tables for part in table.parts]
    return {
        "claim": CLAIM,
        "findings": Findings.of(replication),
        "caution": CAUTION,
        "images": images,
        "count": len(stated),
        "surprises": replication.surprises(),
        "tables": tables,
        "how_to_read": HOW_TO_READ,
        "notes": _notes_once(tables),
        "tie_breaks": any(part.title.startswith(OPTIMA_TITLE) for part in parts),
        "level": LEVEL,
        "neighbours": NEIGHBOURS,
        "resampled_means": RESAMPLED_MEANS,
        "optima": sum(len(runs.confusions) for runs in replication.optima),
        "largest_loss": max(runs.largest_loss for runs in replication.optima),
        "by_row": [
            sum((each.by_row or each.ours).consistent for each in group) for group in (stated, read)
        ],
        "error_rates": error_rates(read),
        "coin_bias": COIN_BIAS,
        "coins": [_line(each, coin_tosses(each.ours)) for each in out_of_order],
        "ranked": [_line(each, each.ours) for each in replication.ranked],
    }


def _notes_once(tables: list[PaperTable]) -> dict[str, list[str]]:
    """Group the tables' notes under the names of the tables that they concern, each once."""
    concerned: dict[str, list[int]] = defaultdict(list)
    for table in tables:
        for note in table.notes:
            concerned[note].append(table.published.number)
    grouped: dict[str, list[str]] = defaultdict(list)
    for note, numbers in sorted(concerned.items(), key=lambda each: (-len(each[1]), each[1])):
        concerns_all = len(tables) > 1 and len(numbers) == len(tables)
        grouped["All tables" if concerns_all else name_tables(numbers)].append(note)
    if counts := [f"{t.untrained} in Table {t.published.number}" for t in tables if t.untrained]:
        grouped["The baseline"] = [UNTRAINED.format(", ".join(counts))]
    return grouped


def _line(verdict: Verdict, ours: Comparison) -> list[str]:
    """The cells of a side check: table, published accuracy, ours, p-value and verdict."""
    return [
        f"Table {verdict.number}",
        str(ours.published.accuracy),
        f"{ours.accuracy:.1f}",
        p_text(ours.p),
        verdict_text(ours),
    ]


def as_config(verdicts: list[Verdict]) -> str:
    """The runs behind each verdict, as a user would type them."""
    blocks = []
    for case in (verdict.case for verdict in verdicts):
        population = case.population
        scenario = {"dataset": population.dataset, **population.split.plain()}
        scenario |= {"seed": population.seed, "models": list(case.models)}
        if case.sort_test_labels:
            scenario["sort_test_labels"] = True
        config = {
            "models": {name: population.entry(name) for name in case.models},
            "scenarios": {population.table: scenario},
        }
        title = f"# Table {case.table.number}, {case.method}, {READINGS[case.reading].lower()}"
        text = yaml.safe_dump(config, default_flow_style=None, sort_keys=False, allow_unicode=True)
        blocks.append(f"{title}\n{text}")
    return "\n".join(blocks)
