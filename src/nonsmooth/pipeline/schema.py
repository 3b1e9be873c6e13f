"""Checking the config against its schema, with one line for the first thing that is wrong."""

import math
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError, validators
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from nonsmooth.data.settings import DataSpec, Sources
from nonsmooth.errors import InputError
from nonsmooth.experiment.splits import split_schema
from nonsmooth.experiment.sweeps import DATASET, SPLIT_KEYS
from nonsmooth.models.settings import settings_schema
from nonsmooth.project import WORKFLOW

_TYPE_NAMES = {
    "array": "a list such as [a, b]",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "nothing",
    "number": "a number",
    "object": "a mapping such as {key: value}",
    "string": "text (in quotes if it looks like something else)",
}
"""How a message names each type of JSON Schema."""
_BOUNDS = {
    "minimum": "Make it at least {}.",
    "maximum": "Make it at most {}.",
    "exclusiveMinimum": "Make it greater than {}.",
    "exclusiveMaximum": "Make it less than {}.",
}
_SIZES = {
    "minItems": "at least {} entries",
    "maxItems": "at most {} entries",
    "minProperties": "at least {} entries",
    "maxProperties": "at most {} entries",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
}
_PATTERN_FIXES = {
    "import": "Write a full import path, such as sklearn.svm.SVC.",
    "values": "Write `all` or a whole number.",
}
_NAME_FIX = "Use up to 64 letters, digits, _ and -, starting with a letter or digit."


# JSON Schema would let 2.0 pass for a whole number, and it knows no NaN.
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator,
    type_checker=Draft202012Validator.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) in (int, float) and abs(value) < math.inf,
        }
    ),
)


def schemas() -> dict[str, Any]:
    """The schema of the config and those that it refers to, by name."""
    files = (WORKFLOW / "schemas").glob("*.yaml")
    found = {file.name: yaml.safe_load(file.read_bytes()) for file in files}
    _add_model_settings(found["model.schema.yaml"])
    _add_scenario_keys(found["config.schema.yaml"]["properties"])
    return found | {
        "dataset.schema.yaml": DataSpec.schema(),
        "sources.schema.yaml": Sources.schema(),
    }


def _add_scenario_keys(config: dict[str, Any]) -> None:
    """Add the keys of a `Split` to the schema of a scenario, and to that of its sweep."""
    scenario = config["scenarios"]["additionalProperties"]["properties"]
    scenario |= split_schema() | {"columns": config["columns"]}
    values = scenario["sweep"]["additionalProperties"]
    scenario["sweep"]["properties"] = {
        key: values | {"items": each}
        for key, each in (SPLIT_KEYS | {DATASET: scenario[DATASET]}).items()
    }


def _add_model_settings(model: dict[str, Any]) -> None:
    """Add the library's settings to the schema of a model.

    Its branch `else` is for every kind but an imported estimator.
    """
    settings = settings_schema()
    model["else"]["propertyNames"]["enum"] += list(settings)
    settings["kind"]["enum"] += model["properties"]["kind"]["enum"]
    model["properties"] |= settings


def validate(config: Mapping[str, Any]) -> None:
    """Raise an `InputError` that names the key and the fix, if the config breaks its schema."""
    # A schema that names its draft would be checked by that draft's plain validator.
    parts = {
        name: {key: value for key, value in schema.items() if key != "$schema"}
        for name, schema in schemas().items()
    }
    registry: Registry[Any] = Registry().with_contents(
        parts.items(), default_specification=DRAFT202012
    )
    errors = list(_Validator(parts["config.schema.yaml"], registry=registry).iter_errors(config))
    if errors:
        # A misspelt key also looks like a missing one; the misspelling is the cause.
        raise InputError(_message(min(errors, key=lambda e: e.validator != "additionalProperties")))


def suggestion(wrong: object, known: Iterable[object]) -> str:
    """A sentence that offers the known name nearest to a wrong one, or else the first twenty."""
    names = [str(name) for name in known]
    by_lower_case = {name.lower(): name for name in names}
    if close := get_close_matches(str(wrong).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]!r}?"
    return f"Use one of: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def _message(error: ValidationError) -> str:
    """Word one error of the schema as its key, what is wrong, and what to do."""
    path = [str(part) for part in error.absolute_path]
    value: Any = error.instance
    rule: Any = error.validator_value
    schema: Any = error.schema
    kind = str(error.validator)
    shown = "nothing" if value is None else f"{value!r:.80}"

    if "propertyNames" in error.schema_path:
        path.append(shown.strip("'"))
        if kind == "enum":
            problem = f"does not apply to this kind of model, which takes: {', '.join(rule)}."
        elif kind == "type":
            problem = "YAML does not read this name as text. Put it in quotes."
        else:
            problem = f"is not a safe name. {_NAME_FIX} Free text can go in `title`."
    elif kind == "additionalProperties":
        unknown = next(key for key in value if key not in schema["properties"])
        path.append(str(unknown))
        problem = f"unknown key. {suggestion(unknown, schema['properties'])}"
    elif kind == "required":
        path.append(next(key for key in rule if key not in value))
        problem = "is missing. Add it."
    elif kind == "dependentRequired":
        given, needed = next((k, n) for k in rule if k in value for n in rule[k] if n not in value)
        path.append(needed)
        problem = f"is missing. Add it, as {given} needs it."
    elif kind == "type":
        types = [rule] if isinstance(rule, str) else rule
        problem = f"is {shown}. Write {' or '.join(_TYPE_NAMES[name] for name in types)}."
    elif kind == "enum":
        problem = f"{shown} is not known. {suggestion(value, rule)}"
    elif kind == "pattern":
        fix = next((fix for key, fix in _PATTERN_FIXES.items() if key in path[-2:]), _NAME_FIX)
        problem = f"{shown} is not allowed. {fix}"
    elif kind in _BOUNDS:
        problem = f"is {shown}. {_BOUNDS[kind].format(rule)}"
    elif kind in _SIZES:
        problem = f"has {len(value)}, but takes {_SIZES[kind].format(rule)}."
    elif kind == "uniqueItems":
        twice = next(item for item in value if value.count(item) > 1)
        problem = f"lists {twice!r} twice. Remove one."
    else:
        problem = f"{error.message}. See config/README.md."
    return f"{'.'.join(path)}: {problem}"
