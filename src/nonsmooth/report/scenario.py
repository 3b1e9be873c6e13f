"""What a table needs to know of its *scenario*, one experiment of the config, beside the scores.

These records are stored with the scores, so that a table can be made again without the config.
"""

from msgspec.structs import replace

from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.splits import Split
from nonsmooth.experiment.sweeps import DATASET, Axis, Sweep

Matrix = list[list[int | float]]


class PublishedResult(Record, frozen=True):
    """What the paper prints for one method in one table."""

    accuracy: int | float
    """A percentage, as printed."""
    confusion: Matrix | None = None

    @property
    def decimals(self) -> int:
        """The number of decimals with which the accuracy is printed."""
        return len(str(self.accuracy).partition(".")[2])


class Published(Record, frozen=True):
    """The published table that stands beside one of ours."""

    number: int
    replicated: bool
    """Whether our scenario has its data and its split."""
    results: dict[str, PublishedResult]
    """By the method's role: "mse" for the paper's baseline, and "uniform" for its own."""


class NamedModel(Record, frozen=True):
    name: str
    title: str
    spec: ModelSpec
    role: str | None = None
    """The published method that it stands for."""


class Scenario(Record, frozen=True):
    """One experiment: a data set, a way to divide its rows, and the models to compare."""

    name: str
    dataset: str
    split: Split
    models: list[NamedModel]
    title: str = ""
    sort_test_labels: bool = False
    published: Published | None = None
    sweep: Sweep = Sweep()
    score: str = "accuracy"
    """The score that the models are compared on."""
    reference: str | None = None
    """The model that the others are compared with. None means the first."""
    baseline: str | None = None
    """For one of the paper's tables: the model that stands for its baseline network.

    Its fits are among the many runs that the published number is tested against.
    """
    columns: list[str] | None = None
    latex_notes: bool = True
    datasets: list[str] = []  # noqa: RUF012 (msgspec copies it)
    """The data sets that it sweeps. `dataset` is then the first, and `sweep` has the other keys."""
    suite: str = ""
    """Its folder within `results/`: "" for the default target, "literal/" or "extensions/"."""
    config: str = ""
    """Its part of the config as YAML, for the report's provenance."""

    def on(self, dataset: str) -> "Scenario":
        """The scenario as it runs on one of its `datasets`."""
        sweep = Sweep([Axis(DATASET, [dataset]), *self.sweep.axes])
        return replace(self, dataset=dataset, datasets=[], sweep=sweep)

    @property
    def reference_model(self) -> str:
        """The name of the model that the others are compared with: `reference`, or the first."""
        return self.reference or self.models[0].name

    @property
    def unpaired(self) -> str | None:
        """The model, if any, that trains on other rows than the rest, and so is not paired with
        them.

        That is the baseline of Tables 11 and 12, each of whose runs removes its own training rows.
        """
        return self.baseline if self.split.prune else None
