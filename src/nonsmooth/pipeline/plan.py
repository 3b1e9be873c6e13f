"""Each job's own slice of the config. Snakemake reruns a job when its slice changes."""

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
from nonsmooth.paper.published import paper_role, paper_title, published_for
from nonsmooth.pipeline.config import check_used_models, checked, checked_extensions, checked_study
from nonsmooth.pipeline.fingerprint import fingerprint_of_import
from nonsmooth.pipeline.paper_plan import PaperPlan
from nonsmooth.pipeline.scenarios import responses_for
from nonsmooth.report.scenario import NamedModel, Published, Scenario
from nonsmooth.study.design import Study

CONSTRUCTED_TABLE = 2


class Traced(NamedTuple):
    """The fits whose bisections the report draws."""

    scenario: str | None
    models: dict[str, str]
    """The title of each, by its name."""
    tolerance: float


def _is_literal(spec: ModelSpec) -> bool:
    return spec.options.get("tie_break") == "solver"


class Plan:
    """A `suite` is "" for the default target, or "literal/" or "extensions/".

    Only the sections, files and modules that a run uses have to be there, so each is checked when
    it is first asked for: while Snakemake plans, before any job starts.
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
        """The other suites leave out scenarios that only mirror a published table."""
        entries = self.config.scenarios.items()
        usual = [name for name, s in entries if not (s.target or (suite and s.compare_with))]
        own = [name for name, s in entries if f"{s.target}/" == suite]
        return list(dict.fromkeys([*(self.config.only or usual), *own]))

    def models(self, suite: str, scenario: str) -> list[str]:
        """The other suites change the models of plain scenarios of classes."""
        config, entry = self.config, self.config.scenarios[scenario]
        names = config.models_of(scenario)
        if not suite or entry.target or entry.sweep or not config.has_classes(scenario):
            if scenario not in (config.only or [scenario]):
                check_used_models(config, scenario, names)
            return names
        if suite == "extensions/":
            names = checked_extensions(config).models
        else:
            specs = config.models.items()
            names = names + [n for n, spec in specs if _is_literal(spec)]
        check_used_models(config, scenario, names)
        return list(dict.fromkeys(names))

    def drawn(self, suite: str) -> list[str]:
        """The scenarios that get their figure unasked: one takes longer than a small table."""
        config = self.config
        return [
            name
            for name in self.scenarios(suite)
            if config.scenarios[name].sweep
            or config.splits[name].folds
            or not config.has_classes(name)
        ]

    def traced(self, suite: str) -> Traced:
        """The first plain scenario of classes that the literal procedure is part of."""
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
        """The names of its splits and fits: its own, or SCENARIO.DATASET for each swept one."""
        return [f"{scenario}.{name}" for name in self.config.swept_datasets(scenario)] or [scenario]

    def dataset_of(self, part: str) -> str:
        return part.partition(".")[2] or self.config.scenarios[part].dataset

    def datasets(self, suite: str) -> list[str]:
        """Those that the report draws. A sweep's would be too many."""
        single = (name for name in self.scenarios(suite) if not self.config.swept_datasets(name))
        return list(dict.fromkeys(map(self.dataset_of, single)))

    def split_settings(self, part: str) -> dict[str, Any]:
        name = part.partition(".")[0]
        return {"name": name, "rows": self.split(name), "sweep": self.sweep(name).of_splits()}

    def fit_settings(self, part: str, model: str) -> dict[str, Any]:
        """Only a tuned model depends on the score, so a new one refits no other."""
        name, spec = part.partition(".")[0], self.model(model)
        columns = [self.score(name), *(self.config.columns_of(name) or ())]
        responses = {each for column in columns for each in responses_for(column)}
        return {
            "name": model,
            "spec": spec,
            "seed": self.model_seed(model, name),
            "rows": self.split(name),
            "sweep": self.sweep(name),
            "score": self.score(name) if spec.tune else None,
            "responses": sorted(responses),
            "warm_up": "seconds" in columns,
            "may_fail": part != name,
        }

    def score(self, scenario: str) -> str:
        if scenario not in self._scores:
            self._scores[scenario] = self.config.score_of(scenario)
        return self._scores[scenario]

    def dataset(self, name: str) -> dict[str, Any]:
        spec = self.config.datasets.get(name, {"ucr": name})
        check_spec(name, spec)
        return spec

    def source_state(self, name: str) -> dict[str, Any]:
        return source_state(self.dataset(name), self.config.sources)

    def seed(self, scenario: str) -> int:
        return self.config.seed_of(scenario)

    def split(self, scenario: str) -> Split:
        split = self.config.splits[scenario]
        is_random = any(each.is_random for each in self.sweep(scenario).splits(split))
        return replace(split, seed=self.seed(scenario) if is_random else 0)

    def sweep(self, scenario: str) -> Sweep:
        return self.config.sweep(scenario)

    def model(self, name: str) -> ModelSpec:
        return self.config.models[name]

    def model_seed(self, model: str, scenario: str | None = None) -> int:
        """Zero for a model that draws no random numbers, so that a new seed does not refit it."""
        if not (self.model(model).seeded or (scenario and self.sweep(scenario).axes)):
            return 0
        return self.seed(scenario) if scenario else self.config.seed

    def imported_code(self, model: str) -> str | None:
        if not (rival := self.model(model).rival):
            return None
        if not (code := fingerprint_of_import(rival.path)):
            raise InputError(
                f"models.{model}.import: there is no module {rival.path.partition('.')[0]!r}. "
                "Correct the path, or install the package."
            )
        return code

    def scenario(self, suite: str, name: str) -> Scenario:
        entry, models = self.config.scenarios[name], self.models(suite, name)
        has_population = name in self.paper.scenarios and self.paper.baseline in models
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
            baseline=self.paper.baseline if has_population else None,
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
        spec = self.model(model)
        usual = (in_papers_layout and paper_title(spec)) or model
        title = self.written["models"][model].get("title", usual)
        return NamedModel(model, title, spec, paper_role(spec))

    def published(self, scenario: str) -> Published | None:
        entry = self.config.scenarios[scenario]
        # With a sweep, a table's name no longer stands for it.
        dataset = {} if entry.sweep else self.config.datasets[entry.dataset]
        return published_for(scenario, self.split(scenario), dataset, entry.compare_with)

    def constructed(self, suite: str) -> list[str]:
        """The scenario, if it runs, on which other exact optima are constructed."""
        return [
            name
            for name in self.scenarios(suite)
            if (table := self.published(name))
            and (table.replicated and table.number == CONSTRUCTED_TABLE)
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
