"""Which runs each published number is set against.

A *population* is many seeded runs of the paper's two methods on the rows of one table. A *case*
pairs a published number with a population, either *as stated* in the paper or under a *reading*:
another way to read the paper's description, which we tried after seeing its numbers.

The methods are a standard network, the *baseline*, and a *uniform* (max-norm) fit. The latter has
many exact optima, so each run samples one of them at random. The baseline's runs differ in their
random starts.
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
"""The title of each reading.

Under `REVERSED_COUNTS`, the two classes exchange their numbers of training rows. Under
`LABELS_OUT_OF_ORDER`, the baseline's predictions are scored against the sorted test labels.
"""

MODELS: dict[str, dict[str, Any]] = {
    "baseline": {"kind": "mse"},
    "by_column": {"kind": "uniform", "tie_break": "by_column"},
    "by_row": {"kind": "uniform", "tie_break": "by_row"},
}
"""The models of a population, as entries of a config.

`by_column` and `by_row` are two ways to sample an optimum, after the two kinds of simplex method.
"""
JUDGED_BY: dict[Method, str] = {"baseline": "baseline", "uniform": "by_column"}
"""The model whose runs decide the verdict on each of the paper's methods."""
SHOWN_BESIDE = "by_row"
"""The second way to sample optima. It decides nothing, and shows how much the choice matters."""
OPTIMA = (JUDGED_BY["uniform"], SHOWN_BESIDE)
"""The models whose runs are optima of the uniform fit."""
FEWEST_RUNS = 40
"""The least size of a population, so that a p-value of `2 / (runs + 1)` lies below 0.05."""


class Population(Record, frozen=True):
    """Many runs of each of `MODELS`: one for each seed, or for each random training set."""

    name: str
    """The name of its files."""
    table: str
    """The table's name. It seeds the random training sets, which so begin with its scenario's."""
    dataset: str
    split: Split
    seed: int
    runs: int

    @classmethod
    def of_table(cls, table: PublishedTable, name: str, dataset: str, seed: int, runs: int) -> Self:
        """The population on the training and test rows that the paper states for this table."""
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
        """The models to test the number against. The one that decides comes first."""
        return OPTIMA if self.method == "uniform" else (JUDGED_BY["baseline"],)


class Design(Record, frozen=True):
    """The tables to judge, and the populations that this takes."""

    tables: list[PublishedTable]
    populations: dict[str, Population]
    """Each population, by the name of the table whose stated rows it trains on."""
    on_paper_data: bool = True
    """False if the config puts another data set in the place of the paper's."""
    ranked: dict[str, Population] = {}  # noqa: RUF012 (msgspec copies it)
    """Further populations for Tables 11 and 12, which remove outliers by rank and not at random.

    Their verdicts are shown apart, and are not counted among the consistent numbers.
    """

    @classmethod
    def of_tables(
        cls,
        numbers: Iterable[int],
        population_of: Callable[[PublishedTable], Population],
        *,
        on_paper_data: bool = True,
    ) -> Self:
        """The design for the tables with these numbers, and for their readings."""
        wanted = set(numbers)
        tables = [table for table in published_tables().values() if table.number in wanted]
        trained = [*tables, *filter(None, map(with_reversed_counts, tables))]
        return cls(tables, {each.name: population_of(each) for each in trained}, on_paper_data)

    def with_ranked_pruning(self) -> Self:
        """A copy with the `ranked` populations of the tables that remove outliers."""
        ranked = {}
        for table in (table for table in self.tables if table.split.prune):
            stated = self.populations[table.name]
            ranked[table.name] = replace(stated, name=f"{stated.name}.ranked", split=table.split)
        return replace(self, ranked=ranked)

    def without_ranked_pruning(self) -> Self:
        return replace(self, ranked={})

    def cases(self) -> Iterator[Case]:
        """Yield each published number as stated, and under any reading that applies to it.

        A reading applies to all tables of its kind, whether it helps them or not.
        """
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
