"""The config's `study` as records, and what a job stores of its trials.

The study asks three *questions* about where the max-norm beats other losses. In each, one model,
the *subject*, is compared with some *controls* on many random training sets, the *resamples*.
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
        """The models of each job, by its name. All share one, as a fit takes a millisecond."""
        return {"models": self.models}

    def for_one_job(self) -> Self:
        """A copy with those keys blanked that affect no single fit, so that they rerun no job."""
        lists = ("datasets", "models", "controls", "development", "related")
        blank: dict[str, Any] = {key: [] for key in (*lists, "synthetic", "simulators")}
        blank |= {"subject": "", "rare_groups": None, "measurements": None}
        return replace(self, **{key: blank[key] for key in self.__struct_fields__ if key in blank})


class RareGroups(Question, frozen=True):
    """The config's `study.rare_groups`."""

    values: list[int | str]
    """The lengths to which each series is averaged down; "all" leaves it whole."""
    common: int
    """The training rows of each class's common group."""
    rare: int
    """The training rows of each class's rare group."""
    related: list[list[str]] = []  # noqa: RUF012 (msgspec copies it)
    """Each list of data sets counts as one in the tests."""


class Measurements(Question, frozen=True):
    """The config's `study.measurements`: the question of regression under each kind of noise."""

    synthetic: list[str]
    simulators: list[str]
    inputs: int
    """The number of features of a synthetic or real source."""
    noise: list[str]
    sizes: list[int]
    """The numbers of training rows."""

    @property
    def sources(self) -> list[tuple[str, str]]:
        kinds = {"synthetic": self.synthetic, "real": self.datasets, "simulator": self.simulators}
        return [(kind, name) for kind, names in kinds.items() for name in names]


class Study(Question, frozen=True):
    """The config's `study`: the question of the paper's hypothesis, and the two further ones."""

    values: list[int | str]
    """The lengths to which each series is averaged down; "all" leaves it whole."""
    sizes: list[int]
    minority_shares: list[float]
    label_noise: list[int | float]
    development: list[str] = []  # noqa: RUF012 (msgspec copies it)
    """The data sets that a model was designed on. The page also shows the others apart."""
    rare_groups: RareGroups | None = None
    measurements: Measurements | None = None

    @property
    def batches(self) -> dict[str, list[str]]:
        """A job for each model, as its fits take seconds. Adding a model then refits no other."""
        return {model: [model] for model in self.models}

    @property
    def questions(self) -> dict[str, Question]:
        """The further questions that the config asks, by their keys."""
        asked = {"rare_groups": self.rare_groups, "measurements": self.measurements}
        return {key: question for key, question in asked.items() if question}

    def question(self, key: str) -> Question:
        """The question with this key of `QUESTIONS`."""
        return self if key == "hypothesis" else self.questions[key]


QUESTIONS: dict[str, type[Question]] = {
    "hypothesis": Study,
    "rare_groups": RareGroups,
    "measurements": Measurements,
}
"""The record of each question, by its key in paths. In the config the first is `study` itself."""


class Skipped(Record, frozen=True):
    """A combination of settings of the first question that a data set cannot provide."""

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
