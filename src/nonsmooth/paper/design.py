"""Which runs each published number is set against, in the config's own words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.splits import Prune, Split
from nonsmooth.paper.published import METHODS, Method, PublishedTable, published_tables

STATED = "stated"
REVERSED_COUNTS = "reversed_counts"
LABELS_OUT_OF_ORDER = "labels_out_of_order"
READINGS = {
    STATED: "As stated",
    REVERSED_COUNTS: "Class counts reversed",
    LABELS_OUT_OF_ORDER: "Test labels out of order",
}

MODELS: dict[str, dict[str, Any]] = {
    "baseline": {"kind": "mse"},
    "by_column": {"kind": "uniform", "tie_break": "by_column"},
    "by_row": {"kind": "uniform", "tie_break": "by_row"},
}
JUDGED_BY: dict[Method, str] = {"baseline": "baseline", "uniform": "by_column"}
SHOWN_BESIDE = "by_row"
FEWEST_RUNS = 40
"""With fewer, no accuracy could be rejected: its p-value is at least `2 / (runs + 1)`."""


@dataclass(frozen=True)
class Population:
    """A scenario with many runs of each model."""

    name: str
    split: Split
    runs: int
    models: tuple[str, ...] = tuple(MODELS)

    def entry(self, model: str) -> dict[str, Any]:
        """Many seeds on a fixed split; one seed a draw where the rows are drawn."""
        return MODELS[model] if self.split.is_random else MODELS[model] | {"seeds": self.runs}

    def spec(self, model: str) -> ModelSpec:
        return ModelSpec.from_config(self.entry(model))

    def seeded_split(self, seed: int) -> Split:
        return replace(self.split, seed=seed if self.split.is_random else 0)


@dataclass(frozen=True)
class Case:
    """One published number under one reading."""

    table: PublishedTable
    method: Method
    reading: str
    population: Population

    @property
    def sort_test_labels(self) -> bool:
        return self.reading == LABELS_OUT_OF_ORDER


class Design(Record, frozen=True):
    """The config's `reconstruction` section. The defaults are the whole reconstruction."""

    dataset: str = "HandOutlines"
    runs: int = 200
    tables: tuple[int, ...] = tuple(range(1, 13))

    def published(self) -> list[PublishedTable]:
        return [table for table in published_tables().values() if table.number in self.tables]

    def cases(self) -> Iterator[Case]:
        """Each reading applies to all tables of its kind."""
        for table in self.published():
            stated = self._population(table)
            yield from (Case(table, method, STATED, stated) for method in METHODS)
            if mirror := _with_reversed_counts(table):
                reversed_ = self._population(mirror)
                yield from (Case(table, method, REVERSED_COUNTS, reversed_) for method in METHODS)
            if stated.split.is_random:
                yield Case(table, "baseline", LABELS_OUT_OF_ORDER, stated)

    def ranked_cases(self) -> Iterator[Case]:
        """The uniform numbers of the pruned tables again, with the default run's ranked pruning."""
        for table in self.published():
            if table.split.prune:
                models = (JUDGED_BY["uniform"],)
                population = Population(f"{table.name}_ranked", table.split, self.runs, models)
                yield Case(table, "uniform", STATED, population)

    def populations(self) -> dict[str, Population]:
        cases = (*self.cases(), *self.ranked_cases())
        return {case.population.name: case.population for case in cases}

    def _population(self, table: PublishedTable) -> Population:
        # Table 1 trains on all 1,000 rows, which takes five times as long.
        runs = max(self.runs // 5, FEWEST_RUNS) if table.number == 1 else self.runs
        split = table.split
        if split.prune:
            # All deviations tie at an exact fit, so the paper's rule picks its rows arbitrarily.
            split = replace(split, prune=Prune(random=split.prune.count))
        if split.is_random:
            split = replace(split, repeats=runs)
        return Population(table.name, split, runs)


def _with_reversed_counts(table: PublishedTable) -> PublishedTable | None:
    """The other table whose two class counts are this one's, exchanged."""
    reversed_ = (table.split.first_per_class or [])[::-1]
    for other in published_tables().values():
        if other is not table and other.split.first_per_class == reversed_:
            return other
    return None
