"""Which of the paper's tables a run judges, and on which populations."""

from functools import cached_property

from nonsmooth.paper.design import Design, Population, with_reversed_counts
from nonsmooth.paper.published import (
    PAPER_DATASET,
    PublishedTable,
    paper_role,
    published_for,
    published_tables,
)
from nonsmooth.pipeline.config import Config


class PaperPlan:
    """A population depends on its own table's scenario alone, so no other scenario reruns it."""

    def __init__(self, config: Config, default_scenarios: list[str]) -> None:
        self.config = config
        self.scenarios = [name for name in published_tables() if self._replicates(name)]
        """Those with the name, the data and the split of a published table."""
        self.judged = [name for name in self.scenarios if name in default_scenarios]

    def _replicates(self, name: str) -> bool:
        entry = self.config.scenarios.get(name)
        if not entry or entry.sweep or entry.sort_test_labels:
            return False
        dataset = self.config.datasets[entry.dataset]
        own = entry.compare_with in (None, name)
        return own and published_for(name, self.config.splits[name], dataset, None) is not None

    @cached_property
    def baseline(self) -> str | None:
        """The model whose fits in `scenarios` are the populations' baseline runs."""
        specs = self.config.models.items()
        return next((n for n, spec in specs if paper_role(spec) == "mse" and not spec.seeds), None)

    def design(self, suite: str, scenario: str | None = None) -> Design | None:
        """Of the default run's published tables, or of one scenario. None if there are none."""
        names = [name for name in self.judged if not suite and scenario in (None, name)]
        numbers = [published_tables()[name].number for name in names]
        return Design.of_tables(numbers, self._population) if numbers else None

    @cached_property
    def reconstruction(self) -> Design:
        """Of the target of that name. On the paper's data it shares the default run's runs."""
        section = self.config.reconstruction
        dataset = self.config.datasets.get(section.dataset, {"ucr": section.dataset})
        on_paper_data = dataset == PAPER_DATASET
        population_of = self._population if on_paper_data else self._population_of_section
        design = Design.of_tables(section.tables, population_of, on_paper_data=on_paper_data)
        return design.with_ranked_pruning()

    @cached_property
    def populations(self) -> dict[str, Population]:
        """All that some target needs, by name."""
        designs = filter(None, (self.design(""), self.reconstruction))
        found = [self._population(published_tables()[name]) for name in self.scenarios]
        for design in designs:
            found += [*design.populations.values(), *design.ranked.values()]
        return {population.name: population for population in found}

    def _population(self, table: PublishedTable) -> Population:
        """From the table's scenario or, for a reading, from that of the table that it serves."""
        for source in filter(None, (table, with_reversed_counts(table))):
            if source.name in self.scenarios:
                # No scenario's name has a dot, so no file of one can have this name.
                name = table.name if source is table else f"{source.name}.reversed"
                dataset, runs = self.config.scenarios[source.name].dataset, self._runs
                return Population.of_table(
                    table, name, dataset, self.config.seed_of(source.name), runs
                )
        return self._population_of_section(table)

    def _population_of_section(self, table: PublishedTable) -> Population:
        dataset = self.config.reconstruction.dataset
        name = f"{table.name}.on.{dataset}"
        return Population.of_table(table, name, dataset, self.config.seed, self._runs)

    @property
    def _runs(self) -> int:
        return self.config.reconstruction.runs
