"""The options of `nonsmooth fit` that choose the model. They follow from `Settings`."""

import argparse
import sys
from collections.abc import Collection, Iterable

from nonsmooth.cli.reading_options import option
from nonsmooth.errors import InputError
from nonsmooth.models.settings import DEFINITIONS, RUN_SETTINGS, Settings, checked_settings

DEFAULT_KIND = "regularized_uniform"
"""The default classifier. Users' classes mostly overlap, and their plain max-norm fit is then a
constant."""

_NAMES = [name for name in DEFINITIONS if name != "progress"]
_FORMS = {
    "hidden_units": "N[,N...]",
    "fit_intercept": "{true,false}",
    "bounds": "LOW,HIGH",
    "targets": "LOW,HIGH",
    "constraints": "'{A: [1, 1], lb: 0, ub: 1}'",
}
"""How the help shows the value of each option that takes neither a number nor a name."""
_BOUNDS_FORM = (
    "LOW,HIGH for all columns, as in 0,inf, or with a list for a side that has a limit for each "
    "column and null for none, as in '[[0,null,null],null]'"
)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "model",
        f"Without --kind it is {DEFAULT_KIND}, or {Settings.kind} if an option needs that. "
        f"For regression it is {Settings.kind}, or manhattan with --quantile or --alpha.",
    )
    for name in _NAMES:
        definition = DEFINITIONS[name]
        if definition.choices:
            metavar = "{" + ",".join(definition.choices) + "}"
        else:
            metavar = _FORMS.get(name, "N")
        stated = definition.default is not None and name != "kind"
        group.add_argument(
            option(name),
            metavar=metavar,
            help=definition.help + (f" Default: {definition.default}." if stated else ""),
            action=_Checked,
        )


class _Checked(argparse.Action):
    """Convert and check a value as it is parsed, so that a wrong one is a usage error (exit 2)."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        try:
            layers = self.dest == "hidden_units" and "," in str(values)
            if self.dest == "bounds":
                values = _parsed_bounds(str(values))
            elif layers or self.dest in ("constraints", "targets"):
                values = _as_in_config(self.dest, str(values))
            value = DEFINITIONS[self.dest].checked(values, option(self.dest), from_text=True)
        except InputError as error:
            parser.error(str(error))
        setattr(namespace, self.dest, value)


def _as_in_config(name: str, text: str) -> object:
    """Parse a list as YAML, like the config does. Its outer brackets may be left out."""
    import yaml

    try:
        items = yaml.safe_load(f"[{text}]")
    except yaml.YAMLError:
        raise InputError(f"{option(name)} is {text!r:.80}. Write it as {_FORMS[name]}.") from None
    return items[0] if len(items) == 1 and isinstance(items[0], list) else items


def _parsed_bounds(text: str) -> object:
    """Parse `--bounds`. Whatever is wrong with its form, the error shows the right ones."""
    try:
        return DEFINITIONS["bounds"].checked(_as_in_config("bounds", text), "", from_text=True)
    except InputError:
        raise InputError(f"--bounds is {text!r:.80}. Write it as {_BOUNDS_FORM}.") from None


def model_settings(options: argparse.Namespace) -> Settings:
    """The checked settings of these options, with a kind of model that suits them by default."""
    given = {name: value for name in _NAMES if (value := getattr(options, name)) is not None}
    given["progress"] = sys.stderr.isatty()
    classifier = options.task != "regression"
    given.setdefault("kind", _default_kind(given) if classifier else _regressor_kind(given))
    return checked_settings(given, classifier=classifier, spell=option)


def _regressor_kind(given: Collection[str]) -> str:
    return "manhattan" if "quantile" in given or "alpha" in given else Settings.kind


def _default_kind(given: Iterable[str]) -> str:
    """The classifier to fit: `DEFAULT_KIND`, unless it would ignore one of the settings given."""
    usual = Settings(DEFAULT_KIND).solver(classifier=True)
    enough = all(usual.heeds(name) or name in RUN_SETTINGS for name in given)
    return DEFAULT_KIND if enough else Settings.kind
