"""The paper's numbers, and which of our scenarios and models they stand beside.

The numbers are in `config/published.yaml`. They are shown and tested, and never reach a model.
"""

from functools import cache
from itertools import groupby
from typing import Any, Literal

import msgspec
import yaml

from nonsmooth.experiment.model_specs import TOLERANCE, ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.splits import Split
from nonsmooth.project import ROOT
from nonsmooth.report.scenario import Published, PublishedResult

PAPER_DATASET = {"ucr": "HandOutlines"}
"""The paper's data set, as an entry of a config's `datasets`."""

Method = Literal["baseline", "uniform"]
METHODS: tuple[Method, ...] = ("baseline", "uniform")
"""The paper's two methods: a standard network (kind `mse`), and its max-norm fit."""
METHOD_TITLES: dict[Method, str] = {
    "baseline": "Toolbox-style baseline",
    "uniform": "Uniform approximation",
}
TIE_BREAK_TITLES = {
    "basic": "Sparse optimum",
    "min_norm": "Smallest-weights optimum",
    "solver": "Literal procedure's optimum",
    "by_column": "Optimum drawn by column",
    "by_row": "Optimum drawn by row",
}
"""A title for each rule by which the max-norm fit picks one of its many optima."""
# By kind: the settings of the paper's two methods, which are also the defaults.
_PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "mse": {"activation": "tanh", "hidden_units": 10, "max_iter": 1000},
    "uniform": {"activation": "leaky_relu", "hidden_units": 0},
}
_LEFT_OPEN = {"tie_break", "tolerance", "multiclass"}
"""Settings that may have any value in a model that stands for one of the paper's methods."""


class PublishedTable(Record, frozen=True):
    """One of the paper's tables: its rows, and the result of each method."""

    number: int
    split: Split
    """Its training and test rows, as we understand the paper's text."""
    baseline: PublishedResult
    uniform: PublishedResult
    rows_in_caption: int | None = None
    """The number of training rows in its caption, where that differs from the text."""

    @property
    def name(self) -> str:
        return f"table_{self.number:02}"

    def result(self, method: Method) -> PublishedResult:
        return self.baseline if method == "baseline" else self.uniform


@cache
def published_tables() -> dict[str, PublishedTable]:
    """All of the paper's tables by name, in its order."""
    written = yaml.safe_load((ROOT / "config" / "published.yaml").read_bytes())
    return {name: PublishedTable.of(table) for name, table in written.items()}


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
    if spec.tune:
        return None
    given = spec.options.keys() - _LEFT_OPEN
    return spec.kind if all(settings.get(key) == spec.options[key] for key in given) else None


def paper_title(spec: ModelSpec) -> str | None:
    """What the paper's layout calls a model that stands for one of its methods."""
    if (role := paper_role(spec)) == "mse":
        return METHOD_TITLES["baseline"] + (f", {spec.seeds} seeds" if spec.seeds else "")
    if role is None:
        return None
    return TIE_BREAK_TITLES.get(spec.options.get("tie_break", ""))


def name_tables(numbers: list[int]) -> str:
    """Name the tables with these rising numbers, as in "Tables 3, 4 and 7–12"."""
    if not numbers:
        return "no table"
    words = []
    # Consecutive numbers differ from their positions by the same amount.
    for _, group in groupby(enumerate(numbers), key=lambda each: each[1] - each[0]):
        run = [str(number) for _, number in group]
        words += [f"{run[0]}–{run[-1]}"] if len(run) > 2 else run
    return f"{'Tables' if len(numbers) > 1 else 'Table'} {listed(words)}"


def listed(words: list[str], conjunction: str = "and") -> str:
    """Join the words, as in "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last
