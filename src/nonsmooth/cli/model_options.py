"""The options of `nonsmooth fit` that choose the model. They follow from `Settings`."""

import argparse
import sys

from nonsmooth.errors import InputError
from nonsmooth.models.settings import DEFINITIONS, Settings, checked_settings

DEFAULT_KINDS = ("regularized_uniform", "uniform")
"""Without --kind, the first of these that takes all the options given."""

_NAMES = [name for name in DEFINITIONS if name != "progress"]


def option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "model",
        "Without --kind it is {}, or {} if an option asks for what only that offers.".format(
            *DEFAULT_KINDS
        ),
    )
    for name in _NAMES:
        definition = DEFINITIONS[name]
        stated = definition.default is not None and name != "kind"
        group.add_argument(
            option(name),
            metavar=f"{{{','.join(definition.choices)}}}" if definition.choices else "N",
            help=definition.help + (f" Default: {definition.default}." if stated else ""),
            action=_Checked,
        )


class _Checked(argparse.Action):
    """A value of the wrong type or range is a wrong option, which exits with 2."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        try:
            value = DEFINITIONS[self.dest].checked(values, option(self.dest), from_text=True)
        except InputError as error:
            parser.error(str(error))
        setattr(namespace, self.dest, value)


def model_settings(options: argparse.Namespace) -> Settings:
    given = {name: value for name in _NAMES if (value := getattr(options, name)) is not None}
    given["progress"] = sys.stderr.isatty()
    refusals = []
    for kind in [options.kind] if options.kind else DEFAULT_KINDS:
        try:
            return checked_settings(given | {"kind": kind}, classifier=True, spell=option)
        except InputError as error:
            refusals.append(error)
    raise refusals[-1]
