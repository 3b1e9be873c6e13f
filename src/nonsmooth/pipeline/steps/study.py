"""Run one question of the study on one source of rows, and store the scores."""

from collections.abc import Iterable
from typing import Any

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scoring import Provenance
from nonsmooth.files import write_json
from nonsmooth.study import trials as study
from nonsmooth.study.design import Measurements, RareGroups, Scored, Skipped, Study


def trials(
    dataset: list[str],
    scores: str,
    key: str,
    question: dict[str, Any],
    kind: str,
    name: str,
    models: list[tuple[str, ModelSpec]],
    seed: int,
) -> None:
    """Fit and score the `models` on the source `name`, and write a row for each fit to `scores`.

    `key` names the question, and `question` is its part of the config. The source's `kind` is
    "real", for which `dataset` lists the path of a stored data set, or "synthetic" or "simulator",
    for which it is empty.
    """
    data = Dataset.load(dataset[0]) if dataset else None
    made: Iterable[study.Trial]
    columns: tuple[str, ...]
    skipped: list[Skipped] = []
    if key == "measurements" or not data:
        columns = study.MEASUREMENT_COLUMNS
        made = study.measurement_trials(data, kind, name, Measurements.of(question), seed)
    elif key == "rare_groups":
        columns = study.RARE_GROUP_COLUMNS
        made = study.rare_group_trials(data, name, RareGroups.of(question), seed)
    else:
        columns = study.HYPOTHESIS_COLUMNS
        made, skipped = study.hypothesis_trials(data, name, Study.of(question), seed)
    rows = [list(map(row.get, columns)) for row in study.run_trials(made, dict(models))]
    provenance = Provenance.of(data.provenance) if data else None
    write_json(scores, Scored(name, provenance, list(columns), rows, skipped).plain())
