"""The config as records, and the rules that its schema cannot state.

`schema.py` has checked each key by itself. This module checks that names refer to entries, and that
keys suit each other and the data set's task, so that a mistake costs one line before any job
starts.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import Any

from nonsmooth.data.specs import archive_names
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scores import CLASS_SCORES, REGRESSION_SCORES
from nonsmooth.experiment.splits import Split
from nonsmooth.experiment.sweeps import DATASET, Axis, Sweep, spec_at
from nonsmooth.models.settings import REGRESSION_SETTINGS
from nonsmooth.paper.published import published_tables
from nonsmooth.pipeline.scenarios import (
    check_column_names,
    check_models,
    check_responses,
    check_splits,
    suits,
)
from nonsmooth.pipeline.schema import suggestion, validate
from nonsmooth.report.columns import HEADINGS, is_score
from nonsmooth.study.design import Question, Study
from nonsmooth.study.sources import NOISE, SIMULATORS, SYNTHETIC


class ScenarioEntry(Record, frozen=True):
    """The keys of a scenario that its `Split` does not hold."""

    dataset: str
    """The first, if it sweeps them."""
    title: str = ""
    models: list[str] | None = None
    compare_with: str | None = None
    sort_test_labels: bool = False
    seed: int | None = None
    sweep: dict[str, list[Any]] = {}  # noqa: RUF012 (msgspec copies it)
    reference: str | None = None
    score: str | None = None
    columns: list[str] | None = None
    latex_notes: bool | None = None
    target: str | None = None


class Extensions(Record, frozen=True):
    models: list[str]


class Reconstruction(Record, frozen=True):
    """`runs` sizes every population. The others choose for the target `reconstruction` alone."""

    dataset: str = "HandOutlines"
    runs: int = 200
    tables: tuple[int, ...] = tuple(range(1, 13))


class Config(Record, frozen=True, kw_only=True):
    seed: int = 0
    sources: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    datasets: dict[str, dict[str, Any]]
    """As `load_dataset` takes them."""
    models: dict[str, ModelSpec]
    default_models: list[str]
    own_data_models: list[str] = []  # noqa: RUF012
    regression_models: list[str] | None = None
    columns: list[str] | None = None
    latex_notes: bool = True
    scenarios: dict[str, ScenarioEntry]
    splits: dict[str, Split]
    """Of each scenario."""
    only: list[str] | None = None
    extensions: Extensions | None = None
    reconstruction: Reconstruction = Reconstruction()
    study: Study | None = None

    def swept_datasets(self, scenario: str) -> list[str]:
        return self.scenarios[scenario].sweep.get(DATASET, [])

    def datasets_of(self, scenario: str) -> list[str]:
        return self.swept_datasets(scenario) or [self.scenarios[scenario].dataset]

    def has_classes(self, scenario: str) -> bool:
        return _has_classes(self.datasets[self.scenarios[scenario].dataset])

    def columns_of(self, scenario: str) -> list[str] | None:
        """The top-level ones may be meant for the other task."""
        classifier, shared = self.has_classes(scenario), self.columns or []
        if own := self.scenarios[scenario].columns:
            return own
        if not _shows_a_score(shared, classifier):
            return None
        return [name for name in shared if name in HEADINGS or suits(name, classifier)] or None

    def score_of(self, scenario: str) -> str:
        """The one that its models are compared on. By default it suits what they fit."""
        if chosen := self.scenarios[scenario].score:
            return chosen
        if self.has_classes(scenario):
            return "accuracy"
        if self.quantiles_of(scenario):
            return "pinball"
        # A test file of its own may have no weights.
        splits = self.sweep(scenario).splits(self.splits[scenario])
        within = all(split.folds and not (split.pool or split.swap) for split in splits)
        entries = (self.datasets[name] for name in self.datasets_of(scenario))
        weighted = all("weight" in data and (within or "test" not in data) for data in entries)
        return "weighted_max_error" if weighted else "max_error"

    def quantiles_of(self, scenario: str) -> set[float]:
        """Those that its models fit, beside the median."""
        points, names = self.sweep(scenario).points, self.models_of(scenario)
        specs = (spec_at(self.models[name], name, point) for name in names for point in points)
        return {quantile for spec in specs if (quantile := spec.quantile)}

    def seed_of(self, scenario: str) -> int:
        own = self.scenarios[scenario].seed
        return self.seed if own is None else own

    def sweep(self, scenario: str) -> Sweep:
        """Without its data sets, each of which has its own jobs."""
        swept = self.scenarios[scenario].sweep.items()
        return Sweep([Axis(key, values) for key, values in swept if key != DATASET])

    def models_of(self, scenario: str) -> list[str]:
        entry = self.scenarios[scenario]
        if entry.models:
            return entry.models
        if not self.has_classes(scenario):
            check_known("regression_models", self.regression_models or [], self.models, "model")
            return self.regression_models or self.default_models
        if all({"ucr", "sktime"} & set(self.datasets[name]) for name in self.datasets_of(scenario)):
            return self.default_models
        check_known("own_data_models", self.own_data_models, self.models, "model")
        return list(dict.fromkeys(self.default_models + self.own_data_models))


def _shows_a_score(columns: list[str], classifier: bool) -> bool:
    """False if the only scores among these columns are those of the other task."""
    listed = list(filter(is_score, columns))
    return not listed or any(suits(name, classifier) for name in listed)


def _has_classes(data: Mapping[str, Any]) -> bool:
    return "function" not in data and data.get("task") != "regression"


def _with_datasets(written: Mapping[str, Any]) -> dict[str, Any]:
    """The sections `scenarios`, each with a `dataset`, and `datasets`, with the archive's names."""
    scenarios, datasets = {}, dict(written["datasets"])
    for name, entry in written["scenarios"].items():
        key, swept = f"scenarios.{name}", entry.get("sweep", {}).get(DATASET)
        if swept and DATASET in entry:
            raise InputError(f"{key}: has `dataset` and also sweeps it. Keep one.")
        if not (swept or DATASET in entry):
            raise InputError(f"{key}.dataset: is missing. Add it.")
        names = swept or [entry[DATASET]]
        if unlisted := [each for each in names if each not in datasets]:
            archive = archive_names(unlisted, written.get("sources", {}))
            where = f"{key}.{'sweep.' * bool(swept)}dataset"
            check_known(where, unlisted, [*datasets, *archive], "data set")
            datasets |= {each: {"ucr": each} for each in unlisted}
        scenarios[name] = {**entry, DATASET: names[0]}
    return {"scenarios": scenarios, "datasets": datasets}


def checked(written: Mapping[str, Any]) -> Config:
    """A valid config with its defaults, or an `InputError` that names the key and the fix.

    The sections `extensions` and `study` need to fit the rest only when a run uses them.
    """
    validate(written)
    models = {name: ModelSpec.from_config(entry) for name, entry in written["models"].items()}
    sections = {**written, **_with_datasets(written), "models": models}
    config = Config.of(sections | {"splits": written["scenarios"]})
    check_column_names("columns", config.columns or [])
    for section in ("datasets", "models", "scenarios"):
        _check_distinct(section, sections[section])
    for name, spec in config.models.items():
        _check_model(name, spec)
    check_known("default_models", config.default_models, config.models, "model")
    for name in config.scenarios:
        _check_scenario(name, config)
    _check_weights_are_used(config)
    check_known("only", config.only or [], config.scenarios, "scenario")
    return config


def checked_extensions(config: Config) -> Extensions:
    if config.extensions is None:
        raise InputError("extensions: is missing. Add it, as config/README.md describes.")
    check_known("extensions.models", config.extensions.models, config.models, "model")
    return config.extensions


def checked_study(config: Config) -> Study:
    if (study := config.study) is None:
        raise InputError("study: is missing. Add it, as config/README.md describes.")
    _check_question("study", study, config, classifier=True)
    if rare_groups := study.rare_groups:
        _check_question("study.rare_groups", rare_groups, config, classifier=True)
    if measurements := study.measurements:
        key = "study.measurements"
        _check_question(key, measurements, config, classifier=False)
        check_known(f"{key}.synthetic", measurements.synthetic, SYNTHETIC, "distribution")
        check_known(f"{key}.simulators", measurements.simulators, SIMULATORS, "simulator")
        check_known(f"{key}.noise", measurements.noise, NOISE, "noise")
        if not measurements.sources:
            raise InputError(f"{key}: has no inputs. Fill synthetic, datasets or simulators.")
    return study


def _check_question(
    key: str, question: Study | Question, config: Config, *, classifier: bool
) -> None:
    models = question.models
    check_known(f"{key}.models", models, config.models, "model")
    check_models(key, Sweep(), {name: config.models[name] for name in models}, classifier)
    _check_distinct(f"{key}.datasets", question.datasets)
    for role, names in (("subject", [question.subject]), ("controls", question.controls)):
        check_known(f"{key}.{role}", names, models, f"entry in {key}.models called")
    if question.subject in question.controls:
        raise InputError(f"{key}.controls: lists the subject itself. Remove it.")


def check_known(key: str, names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"{key}: there is no {what} {name!r}. {suggestion(name, known)}")


def _check_distinct(section: str, names: Iterable[str]) -> None:
    """Names become file names, and some file systems ignore case."""
    seen: dict[str, str] = {}
    for name in names:
        if seen.setdefault(name.lower(), name) != name:
            raise InputError(
                f"{section}.{name}: differs from {seen[name.lower()]} only in case. Rename one."
            )


def check_used_models(config: Config, scenario: str, names: list[str]) -> None:
    specs, sweep = {name: config.models[name] for name in names}, config.sweep(scenario)
    check_models(f"scenarios.{scenario}", sweep, specs, config.has_classes(scenario))
    if config.swept_datasets(scenario) and config.score_of(scenario) == "pinball":
        swept = any(key.endswith("quantile") for key in sweep.keys)
        if swept or len(config.quantiles_of(scenario)) > 1:
            raise InputError(
                f"scenarios.{scenario}: would rank the pinball losses of different quantiles. "
                "Give each quantile a scenario of its own."
            )
    if config.has_classes(scenario):
        columns = [config.scenarios[scenario].score, *(config.columns_of(scenario) or ())]
        check_responses(f"scenarios.{scenario}", columns, specs)
    for (name, spec), dataset in product(specs.items(), config.datasets_of(scenario)):
        if spec.weighted and "weight" not in config.datasets[dataset]:
            raise InputError(
                f"models.{name}.weighted: the data set {dataset} has no weights. Name their column "
                "as its `weight`, or remove the key."
            )


def _check_weights_are_used(config: Config) -> None:
    for dataset in (name for name, entry in config.datasets.items() if "weight" in entry):
        scenarios = [name for name in config.scenarios if dataset in config.datasets_of(name)]
        models = [config.models[name] for each in scenarios for name in config.models_of(each)]
        if models and not any(spec.weighted for spec in models):
            raise InputError(
                f"datasets.{dataset}.weight: no model uses it. Give one `weighted: true`, or list "
                "the column under `ignore` instead."
            )


def _check_model(name: str, spec: ModelSpec) -> None:
    """That it suits some task. The scenarios that use it check it for theirs."""
    key = f"models.{name}"
    try:
        spec.check(classifier=False, spell=lambda setting: f"{key}.{setting}")
    except InputError:
        if spec.weighted or {*spec.options, *spec.grid} & set(REGRESSION_SETTINGS):
            raise
        spec.check(classifier=True, spell=lambda setting: f"{key}.{setting}")
    for setting in spec.grid.keys() & {
        *spec.options,
        *(spec.rival.arguments if spec.rival else ()),
    }:
        raise InputError(f"{key}.tune.{setting}: is also set to one value. Keep one of the two.")
    if spec.seeds and not spec.seeded:
        raise InputError(f"{key}.seeds: this model draws no random numbers. Remove the key.")


def _check_scenario(name: str, config: Config) -> None:
    key, scenario = f"scenarios.{name}", config.scenarios[name]
    check_known(f"{key}.models", scenario.models or [], config.models, "model")
    if scenario.compare_with:
        compared = [scenario.compare_with]
        check_known(f"{key}.compare_with", compared, published_tables(), "published table")
    classifier = config.has_classes(name)
    for dataset in config.datasets_of(name):
        if _has_classes(data := config.datasets[dataset]) != classifier:
            raise InputError(
                f"{key}.sweep.dataset: {scenario.dataset} and {dataset} are of different tasks. "
                "Give classes and regression a scenario each."
            )
        check_splits(key, config.splits[name], config.sweep(name), data, classifier=classifier)
    if scenario.compare_with and config.swept_datasets(name):
        raise InputError(f"{key}.compare_with: needs a single data set. Remove it.")
    for setting in ("compare_with", "sort_test_labels"):
        if getattr(scenario, setting) and not classifier:
            raise InputError(
                f"{key}.{setting}: needs classes, but the task is regression. Remove it."
            )
    scores = CLASS_SCORES if classifier else REGRESSION_SCORES
    if scenario.score and scenario.score not in scores:
        check_column_names(f"{key}.score", [scenario.score])
        if scenario.score in HEADINGS or not suits(scenario.score, classifier):
            raise InputError(
                f"{key}.score: does not suit its task. Use one of: {', '.join(scores)}, or one of "
                f"scikit-learn's scorers, such as {'f1_macro' if classifier else 'r2'}."
            )
    check_column_names(f"{key}.columns", scenario.columns or [])
    for column in scenario.columns or ():
        if column not in HEADINGS and not suits(column, classifier):
            raise InputError(f"{key}.columns: {column} does not suit its task. Remove it.")
    if not _shows_a_score(scenario.columns or [], classifier):
        raise InputError(
            f"{key}.columns: its table would show no score. List one of: {', '.join(scores)}."
        )
    models = config.models_of(name)
    if scenario.reference:
        check_known(
            f"{key}.reference", [scenario.reference], models, "model in this scenario called"
        )
    # Default models need not suit a scenario that `only` leaves out.
    if name in (config.only or [name]):
        check_used_models(config, name, models)
