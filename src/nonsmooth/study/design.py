"""The config's `study` as records, and what a job stores of its trials.

config/README.md explains each key. Every run of Snakemake imports this module, so it stays light.
"""

from typing import Any, Self

from msgspec.structs import replace

from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scoring import Provenance


class Question(Record, frozen=True):
    """What every question has: its `subject` is judged against each of its `controls`."""

    datasets: list[str]
    models: list[str]
    subject: str
    controls: list[str]
    resamples: int

    @property
    def sources(self) -> list[tuple[str, str]]:
        """Each source of rows as its kind and its name. A data set is of the kind "real"."""
        return [("real", name) for name in self.datasets]

    @property
    def batches(self) -> dict[str, list[str]]:
        """The models that share a job, by its name: all, where a fit takes a millisecond."""
        return {"models": self.models}

    def for_one_job(self) -> Self:
        """Without the keys that decide nothing of one fit, so that changing them refits nothing."""
        lists = ("datasets", "models", "controls", "development", "related")
        blank: dict[str, Any] = {key: [] for key in (*lists, "synthetic", "simulators")}
        blank |= {"subject": "", "rare_groups": None, "measurements": None}
        return replace(self, **{key: blank[key] for key in self.__struct_fields__ if key in blank})


class RareGroups(Question, frozen=True):
    """The config's `study.rare_groups`."""

    values: list[int | str]
    common: int
    """The training rows of each class's common group."""
    rare: int
    related: list[list[str]] = []  # noqa: RUF012 (msgspec copies it)
    """Each list of data sets counts as one in the tests."""


class Measurements(Question, frozen=True):
    """The config's `study.measurements`."""

    synthetic: list[str]
    simulators: list[str]
    inputs: int
    noise: list[str]
    sizes: list[int]

    @property
    def sources(self) -> list[tuple[str, str]]:
        kinds = {"synthetic": self.synthetic, "real": self.datasets, "simulator": self.simulators}
        return [(kind, name) for kind, names in kinds.items() for name in names]


class Study(Question, frozen=True):
    """The config's `study`: the question of the paper's hypothesis, and the two further ones."""

    values: list[int | str]
    sizes: list[int]
    minority_shares: list[float]
    label_noise: list[int | float]
    development: list[str] = []  # noqa: RUF012 (msgspec copies it)
    rare_groups: RareGroups | None = None
    measurements: Measurements | None = None

    @property
    def batches(self) -> dict[str, list[str]]:
        """A job for each model, which takes seconds on whole series: a new one refits no other."""
        return {model: [model] for model in self.models}

    @property
    def questions(self) -> dict[str, Question]:
        """The further ones that are asked, by their keys."""
        asked = {"rare_groups": self.rare_groups, "measurements": self.measurements}
        return {key: question for key, question in asked.items() if question}

    def question(self, key: str) -> Question:
        """Any of `QUESTIONS` that is asked."""
        return self if key == "hypothesis" else self.questions[key]


QUESTIONS: dict[str, type[Question]] = {
    "hypothesis": Study,
    "rare_groups": RareGroups,
    "measurements": Measurements,
}
"""By their keys in paths. The first has none in the config, where it is `study` itself."""


class Skipped(Record, frozen=True):
    """A cell of the first question that a data set cannot fill."""

    n_train: int
    minority_share: float
    reason: str


class Scored(Record, frozen=True):
    """What one job stores: its part of the question's `scores.csv`."""

    source: str
    provenance: Provenance | None
    """None for generated data."""
    columns: list[str]
    rows: list[list[Any]]
    skipped: list[Skipped]
