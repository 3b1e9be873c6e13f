"""What a table needs to know of its scenario, beside the scores."""

from msgspec.structs import replace

from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.splits import Split
from nonsmooth.experiment.sweeps import DATASET, Axis, Sweep

Matrix = list[list[int | float]]


class PublishedResult(Record, frozen=True):
    accuracy: int | float
    """A percentage, as printed."""
    confusion: Matrix | None = None

    @property
    def decimals(self) -> int:
        """Of the accuracy as printed."""
        return len(str(self.accuracy).partition(".")[2])


class Published(Record, frozen=True):
    """The published table that stands beside one of ours."""

    number: int
    replicated: bool
    """Whether our scenario has its data and its split."""
    results: dict[str, PublishedResult]
    """By role."""


class NamedModel(Record, frozen=True):
    name: str
    title: str
    spec: ModelSpec
    role: str | None = None
    """The published method that it stands for."""


class Scenario(Record, frozen=True):
    name: str
    dataset: str
    split: Split
    models: list[NamedModel]
    title: str = ""
    sort_test_labels: bool = False
    published: Published | None = None
    sweep: Sweep = Sweep()
    score: str = "accuracy"
    """The one that the models are compared on."""
    reference: str | None = None
    baseline: str | None = None
    """For one of the paper's tables: the model whose fits are those of its population."""
    columns: list[str] | None = None
    latex_notes: bool = True
    datasets: list[str] = []  # noqa: RUF012 (msgspec copies it)
    """Those that it sweeps. `dataset` is then the first, and `sweep` holds the other keys."""
    suite: str = ""
    config: str = ""
    """Its part of the config as YAML, for the report's provenance."""

    def on(self, dataset: str) -> "Scenario":
        """Its part on one of its `datasets`."""
        sweep = Sweep([Axis(DATASET, [dataset]), *self.sweep.axes])
        return replace(self, dataset=dataset, datasets=[], sweep=sweep)

    @property
    def unpaired(self) -> str | None:
        """The baseline of Tables 11 and 12, each of whose runs removes its own training rows."""
        return self.baseline if self.split.prune else None
