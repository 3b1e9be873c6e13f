"""The rules of a config that its schema cannot state."""

from collections.abc import Collection, Iterable
from typing import Any

from nonsmooth.core.activations import ACTIVATIONS
from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import is_seeded, settings_of
from nonsmooth.experiment.splits import SELECTIONS, is_random
from nonsmooth.paper.published import published_tables
from nonsmooth.pipeline.schema import suggestion, validated

Config = dict[str, Any]


def checked(config: Config, targets: Collection[str]) -> Config:
    """A valid config with its defaults, or an `InputError` that names the key and the fix.

    The sections `extensions` and `study` must fit the rest only if they are among `targets`.
    """
    config = {"seed": 0, "sources": {}, **validated(config)}
    for section in ("datasets", "models", "scenarios"):
        _check_distinct(section, config[section])
    for name, spec in config["models"].items():
        _check_model(f"models.{name}", spec)
    for name, scenario in config["scenarios"].items():
        _check_scenario(f"scenarios.{name}", scenario, config)
    _check_known("default_models", config["default_models"], config["models"], "model")
    _check_known("only", config.get("only", []), config["scenarios"], "scenario")
    for target in (name for name in ("extensions", "study") if name in targets):
        if target not in config:
            raise InputError(f"{target}: is missing. Add it, as config/README.md describes.")
        _check_known(f"{target}.models", config[target]["models"], config["models"], "model")
    if "study" in targets:
        _check_study(config["study"])
    return config


def _check_known(key: str, names: Iterable[str], known: Collection[str], what: str) -> None:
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


def _check_model(key: str, spec: Config) -> None:
    if "seeds" in spec and not is_seeded(spec):
        raise InputError(f"{key}.seeds: this model draws no random numbers. Remove the key.")
    if spec["kind"] not in ("uniform", "manhattan"):
        return
    for unused in settings_of(spec, seed=0).without_effect(spec):
        raise InputError(f"{key}.{unused}: has no effect on this model. Remove the key.")
    if spec["kind"] == "manhattan" and spec.get("tie_break") == "solver":
        raise InputError(f"{key}.tie_break: `solver` needs kind uniform. Use basic or min_norm.")
    if spec.get("hidden_units") and ACTIVATIONS[spec.get("activation", "tanh")].kinks:
        raise InputError(
            f"{key}.activation: {spec['activation']} has a kink, which a hidden layer cannot take. "
            "Use tanh, sigmoid or softplus."
        )


def _check_scenario(key: str, scenario: Config, config: Config) -> None:
    _check_known(f"{key}.dataset", [scenario["dataset"]], config["datasets"], "data set")
    _check_known(f"{key}.models", scenario.get("models", []), config["models"], "model")
    if "compare_with" in scenario:
        compared = [scenario["compare_with"]]
        _check_known(f"{key}.compare_with", compared, published_tables(), "published table")
    selections = [name for name in SELECTIONS if name in scenario]
    if len(selections) > 1:
        raise InputError(f"{key}: has both {selections[0]} and {selections[1]}. Keep one.")
    if scenario.get("pool") and not selections:
        raise InputError(f"{key}.pool: leaves no test rows. Add one of: {', '.join(SELECTIONS)}.")
    if scenario.get("repeats", 1) > 1 and not is_random(scenario):
        raise InputError(
            f"{key}.repeats: every repeat would be the same. Add random, random_per_class or "
            "label_noise, or remove the key."
        )
    if "prune" in scenario and len(scenario["prune"]) != 1:
        raise InputError(f"{key}.prune: give either count or tolerance.")


def _check_study(study: Config) -> None:
    _check_distinct("study.datasets", study["datasets"])
    for key, names in (("subject", [study["subject"]]), ("controls", study["controls"])):
        _check_known(f"study.{key}", names, study["models"], "entry in study.models called")
    if study["subject"] in study["controls"]:
        raise InputError("study.controls: lists the subject itself. Remove it.")
