"""The options that say how a file is read. They follow from `Reading`."""

import argparse
from collections.abc import Iterable
from functools import partial
from typing import Any

from nonsmooth.core.definitions import definitions
from nonsmooth.data.settings import READING, DataSpec
from nonsmooth.errors import InputError

_RECALLED_BY_A_MODEL = ("task", "keep", "categories", "dates", "labels_as_text", "length")
"""Settings that a saved model remembers from its fit, so that `predict` has no option for them."""
FOR_FITTING = [*READING, "weight", "group", "ordered", "unseen_labels"]
FOR_PREDICTING = [name for name in READING if name not in _RECALLED_BY_A_MODEL]

_DEFINITIONS = definitions(DataSpec)
_METAVARS = {
    "header": "{true,false}",
    "separator": "MARK",
    "decimal": "MARK",
    "missing_values": "VALUE",
}


def option(name: str) -> str:
    """The option for a setting: `--n-starts` for `n_starts`."""
    return f"--{name.replace('_', '-')}"


def add_reading_options(
    parser: argparse.ArgumentParser, names: Iterable[str]
) -> "argparse._ArgumentGroup":
    """Add an option for each of the settings `names`, and return their group in the help."""
    group = parser.add_argument_group(
        "reading", "A column is a name, or a position: 0 is the first, -1 the last."
    )
    for name in names:
        definition = _DEFINITIONS[name]
        add = partial(group.add_argument, option(name), help=definition.help)
        if definition.is_list:
            metavar = _METAVARS.get(name, "COLUMN")
            add(action="append", metavar=metavar, help=f"{definition.help} May be repeated.")
        elif definition.default is False:
            add(action="store_true")
        else:
            choices = f"{{{','.join(definition.choices)}}}" if definition.choices else None
            add(type=partial(_checked, name), metavar=_METAVARS.get(name, choices))
    return group


def _checked(name: str, text: str) -> Any:
    try:
        return _DEFINITIONS[name].checked(text, "the value", from_text=True)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
