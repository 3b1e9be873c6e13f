"""The rules for a scenario, its sweep and its models that the schema cannot state."""

from collections.abc import Mapping
from math import prod

from nonsmooth.errors import InputError
from nonsmooth.experiment.model_specs import MAX_DRAWS, ModelSpec
from nonsmooth.experiment.splits import SELECTIONS, Split, refuse_disorder
from nonsmooth.experiment.sweeps import RIVALS, SPLIT_KEYS, Sweep, setting_of, spec_at
from nonsmooth.models.settings import settings_schema
from nonsmooth.pipeline.schema import suggestion

MAX_POINTS = 2000
_OF_CLASSES = ("first_per_class", "random_per_class", "label_noise")


def check_splits(
    key: str, split: Split, sweep: Sweep, *, classifier: bool, tested: bool, ordered: bool = False
) -> None:
    """`tested` is whether the data set has test rows of its own."""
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
        if ordered:
            try:
                refuse_disorder(each)
            except InputError as error:
                raise InputError(f"{key}.{error}") from None
        _check_split(key, each, classifier=classifier, tested=tested)


def _check_split(key: str, split: Split, *, classifier: bool, tested: bool) -> None:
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


def check_models(key: str, sweep: Sweep, specs: Mapping[str, ModelSpec], classifier: bool) -> None:
    """That each swept key has an effect, and that each model can be fitted at each point."""
    of_models = Sweep([axis for axis in sweep.axes if axis.key not in SPLIT_KEYS])
    settings = [name for name in settings_schema() if name != "kind"]
    for swept in of_models.keys:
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
