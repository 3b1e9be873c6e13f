"""Which runs each published number is set against.

A *population* is many seeded runs of the paper's two methods on the rows of one table. A *case*
pairs a published number with a population, either *as stated* in the paper or under a *reading*:
another way to read the paper's description, which we tried after seeing its numbers.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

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
"""The models of a population, as entries of a config."""
JUDGED_BY: dict[Method, str] = {"baseline": "baseline", "uniform": "by_column"}
SHOWN_BESIDE = "by_row"
"""A second way to draw optima. It decides nothing, and shows how much the choice matters."""
OPTIMA = (JUDGED_BY["uniform"], SHOWN_BESIDE)
FEWEST_RUNS = 40
"""With fewer, no accuracy could be rejected: its p-value is at least `2 / (runs + 1)`."""


class Population(Record, frozen=True):
    """Many runs of each of `MODELS`: one for each seed, or for each draw of random rows."""

    name: str
    """Of its files."""
    table: str
    """Names its draws, so that they continue those of the scenario of that name."""
    dataset: str
    split: Split
    seed: int
    runs: int

    @classmethod
    def of_table(cls, table: PublishedTable, name: str, dataset: str, seed: int, runs: int) -> Self:
        """On the rows that the paper states."""
        if table.number == 1:
            # It trains on all 1,000 rows, which takes five times as long as Table 2.
            runs = max(runs // 5, FEWEST_RUNS)
        split = table.split
        if split.prune:
            # All deviations tie at an exact fit, so the paper's rule picks its rows arbitrarily.
            split = replace(split, prune=Prune(random=split.prune.count))
        if split.is_random:
            split = replace(split, repeats=runs, seed=seed)
        return cls(name, table.name, dataset, split, seed, runs)

    def entry(self, model: str) -> dict[str, Any]:
        """The model as a config would give it."""
        return MODELS[model] if self.split.is_random else MODELS[model] | {"seeds": self.runs}

    def spec(self, model: str) -> ModelSpec:
        return ModelSpec.from_config(self.entry(model))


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

    @property
    def models(self) -> tuple[str, ...]:
        """The one that decides comes first."""
        return OPTIMA if self.method == "uniform" else (JUDGED_BY["baseline"],)


class Design(Record, frozen=True):
    """The tables to judge, and the populations that this takes."""

    tables: list[PublishedTable]
    populations: dict[str, Population]
    """By the name of the table whose stated rows they train on."""
    on_paper_data: bool = True
    ranked: dict[str, Population] = {}  # noqa: RUF012 (msgspec copies it)
    """For Tables 11 and 12, with outliers removed by rank and not at random. In no count."""

    @classmethod
    def of_tables(
        cls,
        numbers: Iterable[int],
        population_of: Callable[[PublishedTable], Population],
        *,
        on_paper_data: bool = True,
    ) -> Self:
        wanted = set(numbers)
        tables = [table for table in published_tables().values() if table.number in wanted]
        trained = [*tables, *filter(None, map(with_reversed_counts, tables))]
        return cls(tables, {each.name: population_of(each) for each in trained}, on_paper_data)

    def with_ranked_pruning(self) -> Self:
        ranked = {}
        for table in (table for table in self.tables if table.split.prune):
            stated = self.populations[table.name]
            ranked[table.name] = replace(stated, name=f"{stated.name}.ranked", split=table.split)
        return replace(self, ranked=ranked)

    def without_ranked_pruning(self) -> Self:
        return replace(self, ranked={})

    def cases(self) -> Iterator[Case]:
        """A reading applies to all tables of its kind, whether it helps them or not."""
        for table in self.tables:
            stated = self.populations[table.name]
            yield from (Case(table, method, STATED, stated) for method in METHODS)
            if mirror := with_reversed_counts(table):
                reversed_ = self.populations[mirror.name]
                yield from (Case(table, method, REVERSED_COUNTS, reversed_) for method in METHODS)
            if stated.split.is_random:
                yield Case(table, "baseline", LABELS_OUT_OF_ORDER, stated)

    def ranked_cases(self) -> Iterator[Case]:
        for table in (table for table in self.tables if table.name in self.ranked):
            yield Case(table, "uniform", STATED, self.ranked[table.name])

    def runs(self) -> list[tuple[str, str]]:
        """The name of each population that the cases need, with each of its models."""
        cases = (*self.cases(), *self.ranked_cases())
        return list(dict.fromkeys((c.population.name, model) for c in cases for model in c.models))


def with_reversed_counts(table: PublishedTable) -> PublishedTable | None:
    """The other table whose two class counts are this one's, exchanged."""
    reversed_ = (table.split.first_per_class or [])[::-1]
    for other in published_tables().values():
        if other.number != table.number and other.split.first_per_class == reversed_:
            return other
    return None
