"""The paper's numbers, and which of our scenarios and models they stand beside."""

from functools import cache
from typing import Any, Literal

import msgspec
import yaml

from nonsmooth.experiment.model_specs import TOLERANCE, ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.splits import Split
from nonsmooth.project import ROOT
from nonsmooth.report.scenario import Published, PublishedResult

PAPER_DATASET = {"ucr": "HandOutlines"}

Method = Literal["baseline", "uniform"]
METHODS: tuple[Method, ...] = ("baseline", "uniform")
# By kind: the settings of the paper's two methods, which are also the defaults.
_PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "mse": {"activation": "tanh", "hidden_units": 10, "max_iter": 1000},
    "uniform": {"activation": "leaky_relu", "hidden_units": 0},
}
_LEFT_OPEN = {"tie_break", "tolerance", "multiclass"}


class PublishedTable(Record, frozen=True):
    number: int
    split: Split
    baseline: PublishedResult
    uniform: PublishedResult
    rows_in_caption: int | None = None
    """Where the caption differs from the text."""

    @property
    def name(self) -> str:
        return f"table_{self.number:02}"

    def result(self, method: Method) -> PublishedResult:
        return self.baseline if method == "baseline" else self.uniform


@cache
def published_tables() -> dict[str, PublishedTable]:
    written = yaml.safe_load((ROOT / "config" / "published.yaml").read_bytes())
    return {name: PublishedTable.of(table) for name, table in written.items()}


def printed_decimals(result: PublishedResult) -> int:
    return len(str(result.accuracy).partition(".")[2])


def published_for(
    name: str, split: Split, dataset: dict[str, Any], compare_with: str | None
) -> Published | None:
    """The table to show beside a scenario, with `replicated` true if the split is the paper's.

    A scenario that keeps a table's name but not its rows no longer stands for that table.
    """
    table = published_tables().get(compare_with or name)
    if table is None:
        return None
    replicated = dataset == PAPER_DATASET and msgspec.structs.replace(split, seed=0) == table.split
    if not replicated and not compare_with:
        return None
    return Published(table.number, replicated, {"mse": table.baseline, "uniform": table.uniform})


def paper_role(spec: ModelSpec) -> str | None:
    """Which of the paper's two methods a model stands for: "mse", "uniform" or neither."""
    if (settings := _PAPER_SETTINGS.get(spec.kind)) is None or spec.tolerance > TOLERANCE:
        return None
    given = spec.options.keys() - _LEFT_OPEN
    return spec.kind if all(settings.get(key) == spec.options[key] for key in given) else None


def name_tables(numbers: list[int]) -> str:
    """Such as "Tables 3, 4 and 6"."""
    if not numbers:
        return "no table"
    *others, last = map(str, numbers)
    return f"Tables {', '.join(others)} and {last}" if others else f"Table {last}"
