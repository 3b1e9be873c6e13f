"""The config as records, and the rules that its schema cannot state."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import ModelSpec
from nonsmooth.experiment.records import Record
from nonsmooth.experiment.splits import SELECTIONS, Split
from nonsmooth.models.settings import checked_settings
from nonsmooth.paper.design import Design
from nonsmooth.paper.published import published_tables
from nonsmooth.pipeline.schema import suggestion, validate
from nonsmooth.study.design import Study


class ScenarioEntry(Record, frozen=True):
    """The keys of a scenario that its `Split` does not hold."""

    dataset: str
    title: str = ""
    models: list[str] | None = None
    compare_with: str | None = None
    sort_test_labels: bool = False
    seed: int | None = None


class Extensions(Record, frozen=True):
    models: list[str]


class Config(Record, frozen=True, kw_only=True):
    seed: int = 0
    sources: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it)
    datasets: dict[str, dict[str, Any]]
    """As `load_dataset` takes them."""
    models: dict[str, ModelSpec]
    default_models: list[str]
    own_data_models: list[str] = []  # noqa: RUF012
    scenarios: dict[str, ScenarioEntry]
    splits: dict[str, Split]
    """Of each scenario."""
    only: list[str] | None = None
    extensions: Extensions | None = None
    reconstruction: Design = Design()
    study: Study | None = None


def checked(written: Mapping[str, Any]) -> Config:
    """A valid config with its defaults, or an `InputError` that names the key and the fix.

    The sections `extensions` and `study` need to fit the rest only when a run uses them.
    """
    validate(written)
    models = {name: ModelSpec.from_config(entry) for name, entry in written["models"].items()}
    config = Config.of({**written, "models": models, "splits": written["scenarios"]})
    for section in ("datasets", "models", "scenarios"):
        _check_distinct(section, written[section])
    for name, spec in config.models.items():
        _check_model(f"models.{name}", spec)
    for name in config.scenarios:
        _check_scenario(name, config)
    check_known("default_models", config.default_models, config.models, "model")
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
    check_known("study.models", study.models, config.models, "model")
    _check_distinct("study.datasets", study.datasets)
    for key, names in (("subject", [study.subject]), ("controls", study.controls)):
        check_known(f"study.{key}", names, study.models, "entry in study.models called")
    if study.subject in study.controls:
        raise InputError("study.controls: lists the subject itself. Remove it.")
    return study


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


def _check_model(key: str, spec: ModelSpec) -> None:
    if spec.seeds and not spec.seeded:
        raise InputError(f"{key}.seeds: this model draws no random numbers. Remove the key.")
    if not spec.rival:
        given = {"kind": spec.kind, **spec.options}
        checked_settings(given, classifier=True, spell=lambda name: f"{key}.{name}")


def _check_scenario(name: str, config: Config) -> None:
    key, scenario, split = f"scenarios.{name}", config.scenarios[name], config.splits[name]
    check_known(f"{key}.dataset", [scenario.dataset], config.datasets, "data set")
    check_known(f"{key}.models", scenario.models or [], config.models, "model")
    if scenario.compare_with:
        compared = [scenario.compare_with]
        check_known(f"{key}.compare_with", compared, published_tables(), "published table")
    selections = split.selections
    if len(selections) > 1:
        raise InputError(f"{key}: has both {selections[0]} and {selections[1]}. Keep one.")
    if split.pool and not selections:
        raise InputError(f"{key}.pool: leaves no test rows. Add one of: {', '.join(SELECTIONS)}.")
    if split.repeats > 1 and not split.is_random:
        raise InputError(
            f"{key}.repeats: every repeat would be the same. Add random, random_per_class or "
            "label_noise, or remove the key."
        )
    if split.prune and len(split.prune.plain()) != 1:
        raise InputError(f"{key}.prune: give either count or tolerance, or random.")
