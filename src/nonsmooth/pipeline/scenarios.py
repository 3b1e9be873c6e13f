"""The rules for a scenario, its sweep and its models that the schema cannot state."""

from collections.abc import Iterable, Mapping
from math import prod
from typing import Any

from nonsmooth.errors import InputError
from nonsmooth.experiment.fits import PROBABILITIES
from nonsmooth.experiment.model_specs import MAX_DRAWS, ModelSpec
from nonsmooth.experiment.scores import CLASS_SCORES, SCORES
from nonsmooth.experiment.splits import SELECTIONS, Split, refuse_disorder
from nonsmooth.experiment.sweeps import RIVALS, SPLIT_KEYS, Sweep, setting_of, spec_at
from nonsmooth.models.settings import settings_schema
from nonsmooth.pipeline.schema import suggestion
from nonsmooth.report.columns import HEADINGS

MAX_POINTS = 2000
"""Combinations in a sweep. Each is a row of its table for every model."""
_OF_CLASSES = ("first_per_class", "random_per_class", "label_noise")


def check_splits(
    key: str, split: Split, sweep: Sweep, data: Mapping[str, Any], *, classifier: bool
) -> None:
    """`data` is an entry of `datasets`."""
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


def check_column_names(key: str, names: Iterable[str]) -> None:
    """Each is one of ours or one of scikit-learn's scorers, which are imported only if needed."""
    for name in (name for name in names if name not in HEADINGS):
        from nonsmooth.experiment.scorers import NAMES

        if name not in NAMES:
            raise InputError(
                f"{key}: {name!r} is not known. {suggestion(name, [*HEADINGS, *NAMES])}"
            )


def suits(score: str, classifier: bool) -> bool:
    if score in SCORES:
        return (score in CLASS_SCORES) == classifier
    from nonsmooth.experiment.scorers import needs

    return needs(score, classifier=classifier) is not None


def responses_for(column: str | None) -> tuple[str, ...]:
    """What a classifier's fits must store for this column, beside their labels."""
    if column is None or column in HEADINGS:
        return ()
    from nonsmooth.experiment.scorers import needs

    return needs(column, classifier=True) or ()


def check_responses(key: str, columns: list[str | None], specs: Mapping[str, ModelSpec]) -> None:
    """An imported estimator is asked for its probabilities only once it is fitted."""
    for column in (column for column in columns if PROBABILITIES in responses_for(column)):
        for model in (model for model, spec in specs.items() if not spec.rival):
            raise InputError(
                f"{key}: {column} needs probabilities, and {model} gives only decision values. "
                "Choose another score, such as roc_auc, or remove that model."
            )
