"""The reconstruction's report: one page that needs no other file."""

import yaml

from nonsmooth.paper.consistency import LEVEL, NEIGHBOURS, RESAMPLED_MEANS
from nonsmooth.paper.design import READINGS
from nonsmooth.paper.reconstruction import Reconstruction
from nonsmooth.paper.tables import HEADER, p_text
from nonsmooth.paper.verdicts import Comparison, Verdict, under_readings
from nonsmooth.paper.worth import COIN_BIAS, coin_tosses, worth
from nonsmooth.report.provenance import software
from nonsmooth.report.templating import render


def reconstruction_page(
    reconstruction: Reconstruction,
    figures: dict[str, str],
    facts: list[list[str]],
    dataset: str,
    seed: int,
) -> str:
    """`figures` has each table's image by its name; `facts` are lines for the provenance."""
    return render(
        "reconstruction.html",
        findings=reconstruction.findings(),
        overview=reconstruction.overview_grid(arrow="\N{NO-BREAK SPACE}→\N{NO-BREAK SPACE}"),
        tables=reconstruction.tables(),
        header=HEADER,
        figures=figures,
        level=LEVEL,
        neighbours=NEIGHBOURS,
        resampled_means=RESAMPLED_MEANS,
        worth=worth(under_readings(reconstruction.verdicts)),
        coin_bias=COIN_BIAS,
        coins=[
            _line(each, coin_tosses(each.ours))
            for each in reconstruction.with_labels_out_of_order()
        ],
        ranked=[_line(each, each.ours) for each in reconstruction.ranked],
        facts=facts + software(),
        config=as_config(reconstruction.verdicts + reconstruction.ranked, dataset, seed),
    )


def _line(verdict: Verdict, ours: Comparison) -> list[str]:
    return [
        f"Table {verdict.case.table.number}",
        str(ours.published.accuracy),
        f"{ours.accuracy:.1f}",
        p_text(ours.p),
        "yes" if ours.consistent else "no",
    ]


def as_config(verdicts: list[Verdict], dataset: str, seed: int) -> str:
    """Each population as a user would type it."""
    blocks = []
    for case in (verdict.case for verdict in verdicts):
        population, models = case.population, list(case.population.models)
        scenario = {"dataset": dataset, **population.split.plain(), "models": models}
        if case.sort_test_labels:
            scenario["sort_test_labels"] = True
        config = {
            "models": {name: population.entry(name) for name in models},
            "scenarios": {population.name: scenario},
        }
        title = f"# Table {case.table.number}, {READINGS[case.reading].lower()}"
        text = yaml.safe_dump(config, default_flow_style=None, sort_keys=False, allow_unicode=True)
        blocks.append(f"{title}\n{text}")
    return "\n".join([f"seed: {seed}\n", *dict.fromkeys(blocks)])
