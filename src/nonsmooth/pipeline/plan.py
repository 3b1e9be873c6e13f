"""Each job's own slice of the config. Snakemake reruns a job when its slice changes."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from nonsmooth.data.specs import check_spec, source_state
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import is_seeded, paper_role
from nonsmooth.experiment.splits import SPLIT_KEYS, is_random
from nonsmooth.paper.published import published_for
from nonsmooth.pipeline.config import Config, checked
from nonsmooth.pipeline.config_files import merged, read_project_config, read_yaml
from nonsmooth.pipeline.fingerprint import fingerprint, fingerprint_of_import

_EXPERIMENT = ("core", "solvers", "optimality", "models", "experiment", "data/dataset.py")
# The parts of the package that each step runs. Any other step depends on all of it.
_CODE = {
    "dataset": ("data",),
    **dict.fromkeys(("split", "fit", "score", "function_fit"), _EXPERIMENT),
    "exact_optima": (*_EXPERIMENT, "paper/exact_optima.py"),
    "study": (*_EXPERIMENT, "study/design.py"),
}
CONSTRUCTED_TABLE = 2


def load_plan(
    overrides: Config, override_files: Iterable[str | Path], targets: Iterable[str] = ()
) -> "Plan":
    """The project's config under the command line's, checked before any job starts.

    `targets` holds the rules and files that the run asks for; other words do no harm.
    """
    for path in override_files:
        read_yaml(path)  # Snakemake has read these, but it lets a repeated key pass.
    project = read_project_config(Path("config/config.yaml"), Path("config/study.yaml"))
    if not project and not overrides:
        raise InputError("config/config.yaml: is missing. Run `nonsmooth init .` to write it.")
    named = {target.removeprefix("results/").partition("/")[0] for target in targets}
    plan = Plan(checked(merged(project, overrides), named))
    plan.check_files(named)
    return plan


def job(step: str, state: object = None, **arguments: Any) -> str:
    """What `nonsmooth-job` reads: a step, its arguments, and what else should rerun it."""
    module = step.partition(":")[0]
    code = fingerprint(f"pipeline/steps/{module}.py", *_CODE.get(module, ["."]))
    slice_ = {"step": step, "arguments": arguments, "code": code, "state": state}
    return json.dumps(slice_, sort_keys=True, default=str)


class Plan:
    """A `suite` is "" for the default target, or "literal/" or "extensions/"."""

    def __init__(self, config: Config) -> None:
        self.config = config

    def check_files(self, targets: set[str]) -> None:
        """Only the data and modules that this run uses have to be there."""
        datasets = self.datasets("")
        models = [model for name in self.scenarios("") for model in self.models("", name)]
        for section in targets & {"extensions", "study"}:
            datasets += self.config[section].get("datasets", [])
            models += self.config[section]["models"]
        for name in filter(self.config["datasets"].__contains__, datasets):
            check_spec(name, self.config["datasets"][name])
        for name in models:
            path = self.config["models"][name].get("import")
            if path and not fingerprint_of_import(path):
                raise InputError(
                    f"models.{name}.import: there is no module {path.partition('.')[0]!r}. "
                    "Correct the path, or install the package."
                )

    def pattern(self, section: str) -> str:
        """A regular expression for the names in a section."""
        return "|".join(map(re.escape, self.config[section]))

    def section(self, name: str) -> Config:
        section: Config = self.config[name]
        return section

    def scenarios(self, suite: str) -> list[str]:
        """The other suites leave out scenarios that only mirror a published table."""
        scenarios = self.config["scenarios"]
        if "only" in self.config:
            return list(self.config["only"])
        return [name for name in scenarios if not (suite and "compare_with" in scenarios[name])]

    def models(self, suite: str, scenario: str) -> list[str]:
        own = self.config["scenarios"][scenario].get("models", self.config["default_models"])
        if suite == "literal/":
            specs = self.config["models"].items()
            literal = [name for name, spec in specs if spec.get("tie_break") == "solver"]
            return list(dict.fromkeys(own + literal))
        return list(self.section("extensions")["models"] if suite else own)

    def dataset_of(self, scenario: str) -> str:
        return str(self.config["scenarios"][scenario]["dataset"])

    def datasets(self, suite: str) -> list[str]:
        return list(dict.fromkeys(map(self.dataset_of, self.scenarios(suite))))

    def constructed(self, suite: str) -> list[str]:
        """The scenario, if it runs, on which other exact optima are constructed."""
        published = {name: self._published(name) for name in self.scenarios(suite)}
        return [
            name
            for name, table in published.items()
            if table and table["replicated"] and table["number"] == CONSTRUCTED_TABLE
        ][:1]

    def dataset_job(self, name: str) -> str:
        spec = self.config["datasets"].get(name, {"ucr": name})
        sources = self.config["sources"]
        # Only what `source_state` finds relevant triggers a rerun; `sources_text` carries the rest.
        return job("dataset:prepare", state=source_state(spec, sources), name=name, spec=spec)

    def sources_text(self) -> str:
        return json.dumps(self.config["sources"])

    def split_job(self, scenario: str) -> str:
        return job("split:scenario", name=scenario, split=self._split(scenario))

    def fit_job(self, scenario: str, model: str) -> str:
        subject = f"scenario {scenario}, model {model}"
        return self._training_job("fit:scenario", model, self._seed(scenario), subject=subject)

    def score_job(self, suite: str, scenario: str) -> str:
        return job("score:scenario", models=self.models(suite, scenario))

    def table_job(self, suite: str, scenario: str) -> str:
        return job("tables:table", about=self.about(suite, scenario))

    def summary_job(self, suite: str) -> str:
        return job("tables:summary", abouts=self._abouts(suite))

    def report_job(self, suite: str) -> str:
        abouts = self._abouts(suite)
        config = {
            "seed": self.config["seed"],
            "datasets": {name: self.config["datasets"][name] for name in self.datasets(suite)},
            "models": {m["name"]: m["spec"] for about in abouts for m in about["models"]},
            "scenarios": {name: self.config["scenarios"][name] for name in self.scenarios(suite)},
        }
        return job("report:replication", abouts=abouts, config=config)

    def function_job(self, function: str, loss: str) -> str:
        arguments = {"function": function, "loss": loss, "seed": self.config["seed"]}
        return job("function_fit:fit", **arguments)

    def study_split_job(self, dataset: str) -> str:
        keys = ("values", "sizes", "minority_shares", "label_noise", "resamples")
        grid = {key: self.section("study")[key] for key in keys}
        return job("study:split", name=dataset, grid=grid, seed=self.config["seed"])

    def study_fit_job(self, dataset: str, model: str) -> str:
        subject = f"study, data set {dataset}, model {model}"
        return self._training_job("study:fit", model, self.config["seed"], subject=subject)

    def study_score_job(self, dataset: str) -> str:
        return job("study_score:score", name=dataset, models=self.section("study")["models"])

    def study_report_job(self) -> str:
        study = self.section("study")
        models = {name: self._spec(name) for name in study["models"]}
        config = {"seed": self.config["seed"], "study": study, "models": models}
        return job("study_report:report", config=config)

    def _training_job(self, step: str, model: str, seed: int, subject: str) -> str:
        spec = {key: value for key, value in self._spec(model).items() if key != "title"}
        state = fingerprint_of_import(spec["import"]) if "import" in spec else None
        seed = seed if is_seeded(spec) else 0
        return job(step, state=state, spec=spec, seed=seed, subject=subject)

    def _spec(self, model: str) -> Config:
        """With `params` as YAML text, since JSON would turn keys such as class labels into text."""
        spec: Config = self.config["models"][model]
        if "params" not in spec:
            return spec
        return spec | {"params": yaml.safe_dump(spec["params"], default_flow_style=True).strip()}

    def _seed(self, scenario: str) -> int:
        return int(self.config["scenarios"][scenario].get("seed", self.config["seed"]))

    def _split(self, scenario: str) -> Config:
        split = {k: v for k, v in self.config["scenarios"][scenario].items() if k in SPLIT_KEYS}
        return split | {"seed": self._seed(scenario)} if is_random(split) else split

    def _published(self, scenario: str) -> Config | None:
        dataset = self.config["datasets"][self.dataset_of(scenario)]
        compare_with = self.config["scenarios"][scenario].get("compare_with")
        return published_for(scenario, self._split(scenario), dataset, compare_with)

    def about(self, suite: str, scenario: str) -> Config:
        specs = {name: self._spec(name) for name in self.models(suite, scenario)}
        return {
            "name": scenario,
            "title": self.config["scenarios"][scenario].get("title"),
            "dataset": self.dataset_of(scenario),
            "split": self._split(scenario),
            "published": self._published(scenario),
            "models": [
                {"name": name, "spec": spec, "role": paper_role(spec)}
                for name, spec in specs.items()
            ],
        }

    def _abouts(self, suite: str) -> list[Config]:
        return [self.about(suite, scenario) for scenario in self.scenarios(suite)]
