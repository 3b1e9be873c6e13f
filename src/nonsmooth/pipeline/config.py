"""The config as records, and the rules that its schema cannot state.

`schema.py` has checked each key by itself. This module checks that names refer to entries, and that
keys suit each other and the data set's task, so that a mistake costs one line before any job
starts.

A *scenario* is one experiment: a data set, a `Split` (the recipe for dividing its rows), and
models. Its *sweep* repeats it at each *point*, or combination of listed values. In the checks,
`key` is the place in the config that a message names, and `classifier` is false for a regression.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from math import prod
from typing import Any

from nonsmooth.data.specs import archive_names
from nonsmooth.errors import InputError
from nonsmooth.experiment.fits import PROBABILITIES
from nonsmooth.experiment.model_specs import MAX_DRAWS, ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.scores import CLASS_SCORES, REGRESSION_SCORES, SCORES
from nonsmooth.experiment.splits import SELECTIONS, Split, refuse_disorder
from nonsmooth.experiment.sweeps import (
    DATASET,
    RIVALS,
    SPLIT_KEYS,
    Axis,
    Sweep,
    setting_of,
    spec_at,
)
from nonsmooth.models.settings import REGRESSION_SETTINGS, settings_schema
from nonsmooth.paper.published import published_tables
from nonsmooth.pipeline.schema import suggestion, validate
from nonsmooth.report.columns import HEADINGS, is_score
from nonsmooth.study.design import Question, Study
from nonsmooth.study.sources import NOISE, SIMULATORS, SYNTHETIC

MAX_POINTS = 2000
"""The most combinations in a sweep. Each is a row of its table for every model."""
_OF_CLASSES = ("first_per_class", "random_per_class", "label_noise")
"""The keys of a split that need classes."""


class ScenarioEntry(Record, frozen=True):
    """The keys of a scenario that its `Split` does not hold."""

    dataset: str
    """Its data set, or the first of those that it sweeps."""
    title: str = ""
    models: list[str] | None = None
    compare_with: str | None = None
    """The published table to show beside it."""
    sort_test_labels: bool = False
    seed: int | None = None
    sweep: dict[str, list[Any]] = {}  # noqa: RUF012 (msgspec copies it)
    reference: str | None = None
    score: str | None = None
    columns: list[str] | None = None
    latex_notes: bool | None = None
    target: str | None = None
    """"literal" or "extensions", if it runs for that target and not the default one."""


class Extensions(Record, frozen=True):
    models: list[str]


class Reconstruction(Record, frozen=True):
    """The section on testing the paper's numbers against many runs of our own.

    `runs` is their number for each table, in any target. `dataset` and `tables` concern the target
    `reconstruction` alone.
    """

    dataset: str = "HandOutlines"
    """The data set for the target `reconstruction`: the paper's, by default."""
    runs: int = 200
    tables: tuple[int, ...] = tuple(range(1, 13))


class Config(Record, frozen=True, kw_only=True):
    """The whole config, checked and with its defaults. config/README.md explains each key."""

    seed: int = 0
    sources: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    datasets: dict[str, dict[str, Any]]
    """The entry of each data set, as `load_dataset` takes it."""
    models: dict[str, ModelSpec]
    default_models: list[str]
    own_data_models: list[str] = []  # noqa: RUF012
    regression_models: list[str] | None = None
    columns: list[str] | None = None
    latex_notes: bool = True
    scenarios: dict[str, ScenarioEntry]
    splits: dict[str, Split]
    """The split of each scenario, by its name."""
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
        """Its own columns, or the top-level ones that suit its task; None for the default."""
        classifier, shared = self.has_classes(scenario), self.columns or []
        if own := self.scenarios[scenario].columns:
            return own
        if not _shows_a_score(shared, classifier):
            return None
        return [name for name in shared if name in HEADINGS or _suits(name, classifier)] or None

    def score_of(self, scenario: str) -> str:
        """The score that its models are compared on. By default it suits what they fit."""
        if chosen := self.scenarios[scenario].score:
            return chosen
        if self.has_classes(scenario):
            return "accuracy"
        if self.quantiles_of(scenario):
            return "pinball"
        # Errors are weighted if all test rows have weights. A separate test file may have none,
        # but folds within the training part never reach it.
        splits = self.sweep(scenario).splits(self.splits[scenario])
        within = all(split.folds and not (split.pool or split.swap) for split in splits)
        entries = (self.datasets[name] for name in self.datasets_of(scenario))
        weighted = all("weight" in data and (within or "test" not in data) for data in entries)
        return "weighted_max_error" if weighted else "max_error"

    def quantiles_of(self, scenario: str) -> set[float]:
        """The quantiles that the scenario's models fit, other than the median."""
        points, names = self.sweep(scenario).points, self.models_of(scenario)
        specs = (spec_at(self.models[name], name, point) for name in names for point in points)
        return {quantile for spec in specs if (quantile := spec.quantile)}

    def seed_of(self, scenario: str) -> int:
        own = self.scenarios[scenario].seed
        return self.seed if own is None else own

    def sweep(self, scenario: str) -> Sweep:
        """The sweep without its data sets, each of which has its own jobs."""
        swept = self.scenarios[scenario].sweep.items()
        return Sweep([Axis(key, values) for key, values in swept if key != DATASET])

    def models_of(self, scenario: str) -> list[str]:
        """The scenario's own models, or else the defaults for its task and its kind of data.

        Classes from the user's own files, and not from an archive, get `own_data_models` too.
        """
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
    return not listed or any(_suits(name, classifier) for name in listed)


def _has_classes(data: Mapping[str, Any]) -> bool:
    return "function" not in data and data.get("task") != "regression"


def _with_datasets(written: Mapping[str, Any]) -> dict[str, Any]:
    """Complete the sections `scenarios` and `datasets`.

    Each scenario gets a `dataset`, and each UCR data set that is only named gets an entry.
    """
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
            where = f"{key}.sweep.dataset" if swept else f"{key}.dataset"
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
    _check_column_names("columns", config.columns or [])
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
    """The section `extensions`, checked against the rest of the config."""
    if config.extensions is None:
        raise InputError("extensions: is missing. Add it, as config/README.md describes.")
    check_known("extensions.models", config.extensions.models, config.models, "model")
    return config.extensions


def checked_study(config: Config) -> Study:
    """The section `study`, checked against the rest of the config."""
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
    _check_models(key, Sweep(), {name: config.models[name] for name in models}, classifier)
    _check_distinct(f"{key}.datasets", question.datasets)
    for role, names in (("subject", [question.subject]), ("controls", question.controls)):
        check_known(f"{key}.{role}", names, models, f"entry in {key}.models called")
    if question.subject in question.controls:
        raise InputError(f"{key}.controls: lists the subject itself. Remove it.")


def check_known(key: str, names: Iterable[str], known: Collection[str], what: str) -> None:
    """Refuse a name that is not among the `known` ones. `what` is the message's noun for it."""
    for name in names:
        if name not in known:
            raise InputError(f"{key}: there is no {what} {name!r}. {suggestion(name, known)}")


def _check_distinct(section: str, names: Iterable[str]) -> None:
    """Refuse names that differ only in case, as they become file names."""
    seen: dict[str, str] = {}
    for name in names:
        if seen.setdefault(name.lower(), name) != name:
            raise InputError(
                f"{section}.{name}: differs from {seen[name.lower()]} only in case. Rename one."
            )


def check_used_models(config: Config, scenario: str, names: list[str]) -> None:
    """Check that the models with these names suit the scenario's task, sweep, scores and data."""
    specs, sweep = {name: config.models[name] for name in names}, config.sweep(scenario)
    _check_models(f"scenarios.{scenario}", sweep, specs, config.has_classes(scenario))
    if config.swept_datasets(scenario) and config.score_of(scenario) == "pinball":
        swept = any(key.endswith("quantile") for key in sweep.keys)
        if swept or len(config.quantiles_of(scenario)) > 1:
            raise InputError(
                f"scenarios.{scenario}: would rank the pinball losses of different quantiles. "
                "Give each quantile a scenario of its own."
            )
    if config.has_classes(scenario):
        columns = [config.scenarios[scenario].score, *(config.columns_of(scenario) or ())]
        _check_responses(f"scenarios.{scenario}", columns, specs)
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
    """Check that the model suits some task. The scenarios that use it check it for theirs."""
    key = f"models.{name}"
    try:
        spec.check(classifier=False, spell=lambda setting: f"{key}.{setting}")
    except InputError:
        if spec.weighted or {*spec.options, *spec.grid} & set(REGRESSION_SETTINGS):
            raise
        spec.check(classifier=True, spell=lambda setting: f"{key}.{setting}")
    fixed = {*spec.options, *(spec.rival.arguments if spec.rival else ())}
    for setting in spec.grid.keys() & fixed:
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
        _check_splits(key, config.splits[name], config.sweep(name), data, classifier=classifier)
    if scenario.compare_with and config.swept_datasets(name):
        raise InputError(f"{key}.compare_with: needs a single data set. Remove it.")
    for setting in ("compare_with", "sort_test_labels"):
        if getattr(scenario, setting) and not classifier:
            raise InputError(
                f"{key}.{setting}: needs classes, but the task is regression. Remove it."
            )
    scores = CLASS_SCORES if classifier else REGRESSION_SCORES
    if scenario.score and scenario.score not in scores:
        _check_column_names(f"{key}.score", [scenario.score])
        if scenario.score in HEADINGS or not _suits(scenario.score, classifier):
            raise InputError(
                f"{key}.score: does not suit its task. Use one of: {', '.join(scores)}, or one of "
                f"scikit-learn's scorers, such as {'f1_macro' if classifier else 'r2'}."
            )
    _check_column_names(f"{key}.columns", scenario.columns or [])
    for column in scenario.columns or ():
        if column not in HEADINGS and not _suits(column, classifier):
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
    if not config.only or name in config.only:
        check_used_models(config, name, models)


# The checks of a scenario's splits, models and columns.


def _check_splits(
    key: str, split: Split, sweep: Sweep, data: Mapping[str, Any], *, classifier: bool
) -> None:
    """Check the sweep's size, and the split at each point. `data` is an entry of `datasets`."""
    if (points := prod(len(axis.values) for axis in sweep.axes)) > MAX_POINTS:
        raise InputError(
            f"{key}.sweep: has {points:,} combinations, past the limit of {MAX_POINTS:,}. "
            "List fewer values."
        )
    splits = sweep.splits(split)
    if (draws := sum(each.n_draws for each in splits) * points // len(splits)) > MAX_DRAWS:
        raise InputError(
            f"{key}: asks for {draws:,} fits of each model, past the limit of {MAX_DRAWS:,}. "
            "Lower `repeats`."
        )
    if split.repeats > 1 and not any(each.is_random for each in splits):
        raise InputError(
            f"{key}.repeats: every repeat would be the same. Add folds, random, random_per_class "
            "or label_noise, or remove the key."
        )
    for each in splits:
        if data.get("ordered"):
            try:
                refuse_disorder(each)
            except InputError as error:
                raise InputError(f"{key}.{error}") from None
        tested = "file" not in data or "test_share" in data
        _check_split(key, each, classifier=classifier, tested=tested)


def _check_split(key: str, split: Split, *, classifier: bool, tested: bool) -> None:
    """Check that a split's keys go together. `tested` says that its data set has test rows."""
    selections = split.selections
    if len(selections) > 1:
        raise InputError(f"{key}: has both {selections[0]} and {selections[1]}. Keep one.")
    if split.pool and not (selections or split.folds):
        choices = ", ".join([*SELECTIONS, "folds"])
        raise InputError(f"{key}.pool: leaves no test rows. Add one of: {choices}.")
    if split.prune and len(split.prune.plain()) != 1:
        raise InputError(f"{key}.prune: give either count or tolerance, or random.")
    if not tested and (split.swap or not split.moves_test_rows):
        remedy = "remove `swap`" if split.swap else "add `folds` to the scenario"
        raise InputError(
            f"{key}: its data set has no test rows. Add `test_share` to the data set, or {remedy}."
        )
    if not classifier and (given := [name for name in _OF_CLASSES if getattr(split, name)]):
        raise InputError(f"{key}.{given[0]}: needs classes, but the task is regression. Remove it.")


def _check_models(key: str, sweep: Sweep, specs: Mapping[str, ModelSpec], classifier: bool) -> None:
    """Check that each swept key has an effect, and that each model suits each point."""
    of_models = Sweep([axis for axis in sweep.axes if axis.key not in SPLIT_KEYS])
    settings = [name for name in settings_schema() if name != "kind"]
    for swept in of_models.keys:
        # A key is SETTING, or OWNER.SETTING for one model or for all imported estimators (rivals).
        owner, dot, setting = swept.partition(".")
        of_rival = owner == RIVALS or (owner in specs and specs[owner].rival)
        if dot and owner not in (RIVALS, *specs):
            known = suggestion(owner, specs)
            raise InputError(f"{key}.sweep.{swept}: {owner!r} is not among its models. {known}")
        if not (dot and of_rival) and (name := setting if dot else swept) not in settings:
            known = suggestion(name, settings if dot else [*SPLIT_KEYS, *settings])
            if not dot and (rivals := [model for model, spec in specs.items() if spec.rival]):
                known += f" For an argument of {rivals[0]}, write {rivals[0]}.{swept}."
            raise InputError(f"{key}.sweep.{swept}: cannot be swept. {known}")
        if not any(setting_of(swept, *each) for each in specs.items()):
            raise InputError(
                f"{key}.sweep.{swept}: has no effect on its models, {', '.join(specs)}. List one "
                "that takes this setting under `models`."
            )
    for model, spec in specs.items():
        for swept in of_models.keys:
            if setting_of(swept, model, spec) in spec.grid:
                raise InputError(
                    f"{key}.sweep.{swept}: is also tuned by {model}. Keep one of the two."
                )
        for point in of_models.points:
            keys = {setting_of(swept, model, spec): f"{key}.sweep.{swept}" for swept in point}
            try:
                spec_at(spec, model, point).check(
                    classifier=classifier,
                    spell=lambda name: keys.get(name, f"models.{model}.{name}"),  # noqa: B023
                )
            except InputError as error:
                if not any(keys):
                    raise
                raise InputError(f"{error} (In the sweep of {key}, for {model}.)") from None


def _check_column_names(key: str, names: Iterable[str]) -> None:
    """Check that each name is one of our columns, or one of scikit-learn's scorers.

    scikit-learn is slow to import, so that is done only for a name that is not ours.
    """
    for name in (name for name in names if name not in HEADINGS):
        from nonsmooth.experiment.scorers import NAMES

        if name not in NAMES:
            raise InputError(
                f"{key}: {name!r} is not known. {suggestion(name, [*HEADINGS, *NAMES])}"
            )


def _suits(score: str, classifier: bool) -> bool:
    """Whether the score is defined for this task."""
    if score in SCORES:
        return (score in CLASS_SCORES) == classifier
    from nonsmooth.experiment.scorers import needs

    return needs(score, classifier=classifier) is not None


def responses_for(column: str | None) -> tuple[str, ...]:
    """The outputs that a classifier's fits must store for this column, beside their labels.

    These *responses* are "decision_function" and "predict_proba".
    """
    if column is None or column in HEADINGS:
        return ()
    from nonsmooth.experiment.scorers import needs

    return needs(column, classifier=True) or ()


def _check_responses(key: str, columns: list[str | None], specs: Mapping[str, ModelSpec]) -> None:
    """Refuse a column that needs probabilities, if one of the library's own models is scored.

    An imported estimator passes, as it can be asked for its probabilities only once it is fitted.
    """
    for column in (column for column in columns if PROBABILITIES in responses_for(column)):
        for model in (model for model, spec in specs.items() if not spec.rival):
            raise InputError(
                f"{key}: {column} needs probabilities, and {model} gives only decision values. "
                "Choose another score, such as roc_auc, or remove that model."
            )
