"""Draw, fit and score one of the study's further questions on one source of data.

The fits take milliseconds, so one job trains all models, and keeps only their scores.
"""

from msgspec.structs import replace

from nonsmooth.data.dataset import Dataset
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.scoring import Provenance
from nonsmooth.files import write_json
from nonsmooth.study.design import Measurements, RareGroups, Scored
from nonsmooth.study.measurements.trials import trials as measurement_trials
from nonsmooth.study.rare_groups.trials import trials as rare_group_trials


def rare_groups(
    dataset: str,
    scores: str,
    name: str,
    question: RareGroups,
    specs: dict[str, ModelSpec],
    seed: int,
) -> None:
    data = Dataset.load(dataset)
    rows = list(rare_group_trials(data, name, question, _one_seed(question.models, specs), seed))
    write_json(scores, Scored(name, Provenance.of(data.provenance), rows).plain())


def measurements(
    dataset: list[str],
    scores: str,
    kind: str,
    name: str,
    question: Measurements,
    specs: dict[str, ModelSpec],
    seed: int,
) -> None:
    """Generated inputs have no `dataset`."""
    data = Dataset.load(dataset[0]) if dataset else None
    series, provenance = (data.X, Provenance.of(data.provenance)) if data else (None, None)
    rows = measurement_trials(kind, name, series, question, _one_seed(question.models, specs), seed)
    write_json(scores, Scored(name, provenance, list(rows)).plain())


def _one_seed(models: list[str], specs: dict[str, ModelSpec]) -> dict[str, ModelSpec]:
    return {name: replace(specs[name], seeds=1) for name in models}
