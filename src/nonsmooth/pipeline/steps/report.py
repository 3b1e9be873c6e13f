"""Write a run's page."""

from collections.abc import Iterable
from pathlib import Path

import yaml

from nonsmooth.data.dataset import Dataset
from nonsmooth.files import read_json, write_text
from nonsmooth.paper.design import Design
from nonsmooth.paper.exact_optima import Construction
from nonsmooth.paper.page import run_page
from nonsmooth.pipeline.steps.tables import load_replication, load_scores
from nonsmooth.report.table import build_table
from nonsmooth.report.templating import svg_uri


def replication(
    scores: list[str],
    runs: list[str],
    datasets: list[str],
    optima: list[str],
    figures: list[str],
    page: str,
    folders: list[str],
    traced: str | None,
    design: Design | None,
) -> None:
    stored = list(map(load_scores, scores))
    excerpts = [yaml.safe_load(scenario.config) for _, scenario in stored]
    config = {"seed": excerpts[0]["seed"]} | {
        section: {name: entry for each in excerpts for name, entry in each[section].items()}
        for section in ("datasets", "models", "scenarios")
    }
    text = run_page(
        tables=[build_table(*each) for each in stored],
        replication=design and load_replication(design, runs),
        datasets=((Path(path).stem, Dataset.load(path)) for path in datasets),
        constructions=[Construction.of(read_json(path)) for path in optima],
        seed=excerpts[0]["seed"],
        config=yaml.safe_dump(config, default_flow_style=None, allow_unicode=True, sort_keys=False),
        images=_images(map(Path, figures)),
        own_images=_images(file for folder in folders for file in Path(folder).glob("*.svg")),
        traced=traced,
    )
    write_text(page, text)


def _images(paths: Iterable[Path]) -> dict[str, str]:
    return {path.stem: svg_uri(path.read_bytes()) for path in paths}
