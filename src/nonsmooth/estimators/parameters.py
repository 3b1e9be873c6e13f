"""An estimator's parameters are its dataclass fields, each of which names a model setting."""

import textwrap
from collections.abc import Callable
from dataclasses import fields
from inspect import cleandoc
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state

from nonsmooth.models.settings import DEFINITIONS, Settings, checked_settings

SETTING_OF_PARAMETER = {"random_state": "seed", "verbose": "progress"}
"""Where scikit-learn has a name of its own."""
_PARAMETER_OF_SETTING = {setting: name for name, setting in SETTING_OF_PARAMETER.items()}

_Class = TypeVar("_Class", bound=type)


def settings_of(estimator: Any, kind: str) -> Settings:
    """A parameter that has its default counts as not given, and so is never refused."""
    given = {"kind": kind}
    for each in fields(estimator):
        value = getattr(estimator, each.name)
        if value is each.default or (isinstance(value, str | Integral) and value == each.default):
            continue
        if each.name == "random_state" and isinstance(value, np.random.RandomState | None):
            value = check_random_state(value).randint(2**31)
        elif each.name == "verbose":
            value = bool(value)
        elif each.name == "time_limit" and value == np.inf:
            continue
        given[SETTING_OF_PARAMETER.get(each.name, each.name)] = value
    return checked_settings(
        given,
        classifier=isinstance(estimator, ClassifierMixin),
        spell=lambda name: _PARAMETER_OF_SETTING.get(name, name),
    )


def documented(attributes: str) -> Callable[[_Class], _Class]:
    """Add the parameters' help and `attributes` to a class's docstring."""

    def decorate(cls: _Class) -> _Class:
        lines = [cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
        for each in fields(cls):
            definition = DEFINITIONS[SETTING_OF_PARAMETER.get(each.name, each.name)]
            choices = f"{{{', '.join(map(repr, definition.choices))}}}, " * bool(definition.choices)
            lines.append(f"{each.name} : {choices}default={each.default!r}")
            lines.append(textwrap.indent(textwrap.fill(definition.help, 88), "    "))
        cls.__doc__ = "\n".join([*lines, "", "Attributes", "----------", cleandoc(attributes)])
        return cls

    return decorate
