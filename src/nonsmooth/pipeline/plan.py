"""The plan of a run: which jobs the config asks for, and the settings of each.

Snakemake reruns a job when its settings change, so each job gets only what its result depends on.

- A *scenario* is one experiment of the config: a data set, a `Split` (the recipe for dividing its
  rows) and models. Its *sweep*, if it has one, repeats it over lists of values.
- A *part* is a scenario on one data set. It has the scenario's name, or SCENARIO.DATASET if the
  scenario sweeps data sets.
- A *suite* is a target that makes a table for each scenario, named by its folder in `results/`: ""
  for the default target, "literal/" or "extensions/".
- The *literal procedure* is the paper's solver exactly as it is written: bisection on the loss,
  with a linear programme at each step. It is slow, so "literal/" is a target of its own.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import yaml
from msgspec.structs import replace

from nonsmooth.data.specs import check_spec, source_state
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.splits import Split
from nonsmooth.experiment.sweeps import Sweep
from nonsmooth.paper.design import Design, Population, with_reversed_counts
from nonsmooth.paper.published import (
    PAPER_DATASET,
    PublishedTable,
    paper_role,
    paper_title,
    published_for,
    published_tables,
)
from nonsmooth.pipeline.config import (
    Config,
    check_used_models,
    checked,
    checked_extensions,
    checked_study,
    responses_for,
)
from nonsmooth.pipeline.fingerprint import fingerprint_of_import
from nonsmooth.report.scenario import NamedModel, Published, Scenario
from nonsmooth.study.design import Study

EXACT_OPTIMA_TABLE = 2
"""The paper's table on whose rows the report constructs exact fits of any test accuracy.

That shows how little a training loss of zero decides. Table 2 has the swapped split, from which
most later tables take their rows.
"""


class Traced(NamedTuple):
    """The fits for which the report plots the solver's bounds on the loss, step by step."""

    scenario: str | None
    models: dict[str, str]
    """The title of each model, by its name."""
    tolerance: float
    """The gap between the bounds at which the literal procedure stops."""


def _is_literal(spec: ModelSpec) -> bool:
    """Whether the model runs the literal procedure, and keeps the optimum that its solver gives."""
    return spec.options.get("tie_break") == "solver"


class PaperPlan:
    """Which of the paper's tables a run tests, and against which runs of our own.

    A published number is tested against a *population*: many seeded runs of the paper's methods on
    its table's rows. A `Design` pairs some tables with their populations. Each population depends
    on its own table's scenario alone, so a change to another scenario does not rerun it.
    """

    def __init__(self, config: Config, default_scenarios: list[str]) -> None:
        self.config = config
        self.scenarios = [name for name in published_tables() if self._replicates(name)]
        """The scenarios that reproduce a published table."""
        self.judged = [name for name in self.scenarios if name in default_scenarios]
        """The names among them that the default target runs."""

    def _replicates(self, name: str) -> bool:
        """Whether the scenario has the name, the data and the split of a published table."""
        entry = self.config.scenarios.get(name)
        if not entry or entry.sweep or entry.sort_test_labels:
            return False
        dataset = self.config.datasets[entry.dataset]
        own = entry.compare_with in (None, name)
        return own and published_for(name, self.config.splits[name], dataset, None) is not None

    @cached_property
    def baseline(self) -> str | None:
        """The config's model that is the paper's baseline network, if it has one.

        In the scenarios that reproduce a table, its fits are taken from the population.
        """
        specs = self.config.models.items()
        return next((n for n, spec in specs if paper_role(spec) == "mse" and not spec.seeds), None)

    def design(self, suite: str, scenario: str | None = None) -> Design | None:
        """The design for the suite's published tables, or for one scenario's; None if it has none.

        Only the default suite, "", tests published tables.
        """
        names = [name for name in self.judged if not suite and scenario in (None, name)]
        numbers = [published_tables()[name].number for name in names]
        return Design.of_tables(numbers, self._population) if numbers else None

    @cached_property
    def reconstruction(self) -> Design:
        """The design for the target `reconstruction`.

        On the paper's data it shares its populations with the default target.
        """
        section = self.config.reconstruction
        dataset = self.config.datasets.get(section.dataset, {"ucr": section.dataset})
        on_paper_data = dataset == PAPER_DATASET
        population_of = self._population if on_paper_data else self._population_of_section
        design = Design.of_tables(section.tables, population_of, on_paper_data=on_paper_data)
        return design.with_ranked_pruning()

    @cached_property
    def populations(self) -> dict[str, Population]:
        """Every population that some target needs, by name."""
        designs = filter(None, (self.design(""), self.reconstruction))
        found = [self._population(published_tables()[name]) for name in self.scenarios]
        for design in designs:
            found += [*design.populations.values(), *design.ranked.values()]
        return {population.name: population for population in found}

    def _population(self, table: PublishedTable) -> Population:
        """The table's population, with the data set and seed of the scenario that needs it.

        That is the table's own scenario, or else that of the table with the reversed class counts,
        which is also tested on this one's rows. With neither, the config's `reconstruction`
        decides.
        """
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
        """The table's population on the data set that the config's `reconstruction` names."""
        dataset = self.config.reconstruction.dataset
        name = f"{table.name}.on.{dataset}"
        return Population.of_table(table, name, dataset, self.config.seed, self._runs)

    @property
    def _runs(self) -> int:
        return self.config.reconstruction.runs


class Plan:
    """The checked config, with the answers that the Snakemake rules need of it.

    The rules ask it for the names of their files and for the settings of their jobs. Only the
    sections, files and modules that a run uses have to be there, so each is checked when it is
    first asked for: while Snakemake plans, before any job starts. `written` is the config as it was
    read.
    """

    def __init__(self, written: Mapping[str, Any]) -> None:
        self.written = written
        self.config = checked(written)
        self._scores: dict[str, str] = {}

    @cached_property
    def study(self) -> Study:
        return checked_study(self.config)

    @cached_property
    def paper(self) -> PaperPlan:
        return PaperPlan(self.config, self.scenarios(""))

    def pattern(self, section: str) -> str:
        """A regular expression for the names in a section."""
        return "|".join(map(re.escape, self.written[section]))

    def scenarios(self, suite: str) -> list[str]:
        """The scenarios that the suite runs: the common ones, and those whose `target` it is.

        The common ones are those of the config's `only`, or else all without a `target`. One with
        `compare_with` is there to stand beside a published table, so only the default suite has it.
        """
        entries = self.config.scenarios.items()
        common = [
            name
            for name, entry in entries
            if not entry.target and (suite == "" or not entry.compare_with)
        ]
        own = [name for name, entry in entries if f"{entry.target}/" == suite]
        return list(dict.fromkeys([*(self.config.only or common), *own]))

    def models(self, suite: str, scenario: str) -> list[str]:
        """The models that the suite fits in this scenario.

        They are the scenario's own, except in a classification with no sweep and no `target`.
        There "extensions/" has the config's `extensions.models` instead, and "literal/" adds the
        literal procedure.
        """
        config, entry = self.config, self.config.scenarios[scenario]
        names = config.models_of(scenario)
        if not suite or entry.target or entry.sweep or not config.has_classes(scenario):
            # Reading the config checked the models of all scenarios but those that `only` leaves
            # out. One of those can still be asked for, by its `target` or by the name of a file.
            if config.only and scenario not in config.only:
                check_used_models(config, scenario, names)
            return names
        if suite == "extensions/":
            names = checked_extensions(config).models
        else:
            names = names + [name for name, spec in config.models.items() if _is_literal(spec)]
        check_used_models(config, scenario, names)
        return list(dict.fromkeys(names))

    def plotted(self, suite: str) -> list[str]:
        """The scenarios that get a figure by default: sweeps, cross-validations and regressions.

        The others get one only on request, since a figure takes longer to make than a small table.
        """
        config = self.config
        return [
            name
            for name in self.scenarios(suite)
            if config.scenarios[name].sweep
            or config.splits[name].folds
            or not config.has_classes(name)
        ]

    def traced(self, suite: str) -> Traced:
        """The max-norm fits of the first classification with the literal procedure and no sweep."""
        for name in self.scenarios(suite):
            if self.config.has_classes(name) and not self.config.scenarios[name].sweep:
                specs = {model: self.model(model) for model in self.models(suite, name)}
                for literal in (spec for spec in specs.values() if _is_literal(spec)):
                    in_papers_layout = self.paper.design(suite, name) is not None
                    models = {
                        model: self._named(model, in_papers_layout).title
                        for model, spec in specs.items()
                        if spec is literal or paper_role(spec) == "uniform"
                    }
                    return Traced(name, models, literal.tolerance)
        return Traced(None, {}, 0.0)

    def functions(self) -> list[str]:
        """The scenarios of the extensions that approximate a function."""
        names = [name for name in self.scenarios("extensions/") if self.parts(name) == [name]]
        return [name for name in names if "function" in self.config.datasets[self.dataset_of(name)]]

    def parts(self, scenario: str) -> list[str]:
        """The names of the scenario's parts, each of which has its own rows and fits."""
        return [f"{scenario}.{name}" for name in self.config.swept_datasets(scenario)] or [scenario]

    def dataset_of(self, part: str) -> str:
        return part.partition(".")[2] or self.config.scenarios[part].dataset

    def datasets(self, suite: str) -> list[str]:
        """The data sets that the report plots. Those of a sweep would be too many."""
        single = (name for name in self.scenarios(suite) if not self.config.swept_datasets(name))
        return list(dict.fromkeys(map(self.dataset_of, single)))

    def split_settings(self, part: str) -> dict[str, Any]:
        """The arguments of `steps.training.divide`, which chooses the part's rows."""
        name = part.partition(".")[0]
        return {"name": name, "recipe": self.split(name), "sweep": self.sweep(name).of_splits()}

    def fit_settings(self, part: str, model: str) -> dict[str, Any]:
        """The arguments of `steps.training.train`, which fits one model to the part's rows."""
        name, spec = part.partition(".")[0], self.model(model)
        columns = [self.score(name), *(self.config.columns_of(name) or ())]
        responses = {each for column in columns for each in responses_for(column)}
        return {
            "name": model,
            "spec": spec,
            "seed": self.model_seed(model, name),
            "recipe": self.split(name),
            "sweep": self.sweep(name),
            # Only tuning uses the score, so changing it refits only the tuned models.
            "score": self.score(name) if spec.tune else None,
            # The decision values or probabilities to store, for scores such as roc_auc.
            "responses": sorted(responses),
            # Where the table shows times, an untimed first fit pays for the imports.
            "warm_up": "seconds" in columns,
            # On one of many data sets, a model's error is a result and does not stop the run.
            "may_fail": part != name,
        }

    def score(self, scenario: str) -> str:
        """The score that the scenario's models are compared on. It is kept, as every job asks."""
        if scenario not in self._scores:
            self._scores[scenario] = self.config.score_of(scenario)
        return self._scores[scenario]

    def dataset(self, name: str) -> dict[str, Any]:
        """The data set's checked entry. A name without one is that of a UCR data set."""
        spec = self.config.datasets.get(name, {"ucr": name})
        check_spec(name, spec)
        return spec

    def source_state(self, name: str) -> dict[str, Any]:
        """What identifies the present state of the data set's source. A change reads it again."""
        return source_state(self.dataset(name), self.config.sources)

    def seed(self, scenario: str) -> int:
        return self.config.seed_of(scenario)

    def split(self, scenario: str) -> Split:
        """The scenario's split with its seed, or with 0 if no seed could change its rows."""
        split = self.config.splits[scenario]
        is_random = any(each.is_random for each in self.sweep(scenario).splits(split))
        return replace(split, seed=self.seed(scenario) if is_random else 0)

    def sweep(self, scenario: str) -> Sweep:
        return self.config.sweep(scenario)

    def model(self, name: str) -> ModelSpec:
        return self.config.models[name]

    def model_seed(self, model: str, scenario: str | None = None) -> int:
        """The seed of the model's fits; 0 if it uses none, so that a new seed does not refit it.

        In a sweep it always gets the seed, since a swept setting may make it random.
        """
        if not (self.model(model).seeded or (scenario and self.sweep(scenario).axes)):
            return 0
        return self.seed(scenario) if scenario else self.config.seed

    def imported_code(self, model: str) -> str | None:
        """A hash of an imported estimator's code; None for a model of the library's own."""
        if not (imported := self.model(model).rival):
            return None
        if not (code := fingerprint_of_import(imported.path)):
            raise InputError(
                f"models.{model}.import: there is no module {imported.path.partition('.')[0]!r}. "
                "Correct the path, or install the package."
            )
        return code

    def scenario(self, suite: str, name: str) -> Scenario:
        """All that the job which writes the scenario's table needs to know of it."""
        entry, models = self.config.scenarios[name], self.models(suite, name)
        # A published table is tested against many runs of the baseline, which serve as its fits.
        shares_baseline = name in self.paper.scenarios and self.paper.baseline in models
        in_papers_layout = self.paper.design(suite, name) is not None
        return Scenario(
            name=name,
            title=entry.title,
            dataset=entry.dataset,
            split=self.split(name),
            sort_test_labels=entry.sort_test_labels,
            published=self.published(name),
            sweep=self.sweep(name),
            score=self.score(name),
            reference=entry.reference if entry.reference in models else None,
            baseline=self.paper.baseline if shares_baseline else None,
            columns=self.config.columns_of(name),
            latex_notes=self.config.latex_notes if entry.latex_notes is None else entry.latex_notes,
            datasets=self.config.swept_datasets(name),
            suite=suite,
            models=[self._named(model, in_papers_layout) for model in models],
            config=self.excerpt(
                datasets=self.config.datasets_of(name), models=models, scenarios=[name]
            ),
        )

    def _named(self, model: str, in_papers_layout: bool) -> NamedModel:
        """The model with its title: its own, the paper's for its method, or else its name."""
        spec = self.model(model)
        usual = (in_papers_layout and paper_title(spec)) or model
        title = self.written["models"][model].get("title", usual)
        return NamedModel(model, title, spec, paper_role(spec))

    def published(self, scenario: str) -> Published | None:
        """The published table to show beside the scenario, if there is one."""
        entry = self.config.scenarios[scenario]
        # With a sweep, a table's name no longer stands for it.
        dataset = {} if entry.sweep else self.config.datasets[entry.dataset]
        return published_for(scenario, self.split(scenario), dataset, entry.compare_with)

    def constructed(self, suite: str) -> list[str]:
        """The scenario that reproduces `EXACT_OPTIMA_TABLE`, as a list of one or none."""
        return [
            name
            for name in self.scenarios(suite)
            if (table := self.published(name))
            and (table.replicated and table.number == EXACT_OPTIMA_TABLE)
        ][:1]

    def excerpt(self, **entries: Iterable[str]) -> str:
        """The seed, and the named entries of each section, as YAML."""
        sections = {
            section: {
                name: self.written[section][name] for name in names if name in self.written[section]
            }
            for section, names in entries.items()
        }
        config = {"seed": self.config.seed, **sections}
        return yaml.safe_dump(config, default_flow_style=None, allow_unicode=True, sort_keys=False)
