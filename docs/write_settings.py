"""Write docs/reference/settings.md from the definitions that the program itself uses.

The page is kept in the repository, so that it can be read there. A test checks that it is current.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from nonsmooth.cli.parser import build_parser
from nonsmooth.core.definitions import definitions
from nonsmooth.data.settings import READING, DataSpec, Sources
from nonsmooth.models.settings import DEFINITIONS, MANHATTAN_SETTINGS, RUN_SETTINGS
from nonsmooth.solvers.table import KINDS

PAGE = Path(__file__).with_name("reference") / "settings.md"

TEXT = """\
<!-- Written by docs/write_settings.py. Edit a setting's definition, and run that script. -->

# Settings and options

A setting has one name in Python and in [a config](../../config/README.md). As an option it has
hyphens: `tie_break` is `--tie-break`.

## Model settings

These are keys of an entry of `models` and options of `nonsmooth fit`. All but `kind` are parameters
of [the estimators](estimators.md) too. The last column names the kinds of model that can take each;
[some do not combine](../library.md#settings).

{models}

## Reading settings

These are keys of an entry of `datasets`, options of `nonsmooth fit` and arguments of `read_table`.
A column is a name, in any letter case, or a position: 0 is the first and -1 the last. What is left
unset is [told from the file](../data.md), where that is clear.

{reading}

## Data set keys

An entry of `datasets` also takes these.

{datasets}

## Sources

The config's `sources` says [where UCR data come from](../data.md#sources).

{sources}

## Commands

[The command line](../command-line.md) shows them at work.

{commands}
"""

_TYPES = {
    "boolean": "`true`, `false`",
    "integer": "whole number",
    "string": "text",
    "array": "list",
}
_RELATIONS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_ONLY_FINITE = 1e300
"""A bound of this size only keeps infinity out."""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    escaped = [[cell.replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def values(definition):
    """Its choices, or its types and range, and then its default."""
    schema = definition.schema
    if definition.choices:
        text = code(choice for choice in definition.choices if choice.strip())
    else:
        types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
        text = " or ".join(_TYPES.get(each, each) for each in types if each != "null")
        limits = [
            f"{relation} {schema[key]:,.10g}"
            for key, relation in _RELATIONS.items()
            if schema.get(key, _ONLY_FINITE) < _ONLY_FINITE
        ]
        text = f"{text} {' and '.join(limits)}".strip()
    default = definition.default
    if default in (None, ()):
        return text
    shown = f"[{', '.join(default)}]" if isinstance(default, tuple) else str(default).lower()
    return f"{text}. Default `{shown}`"


def kinds(name):
    if name in MANHATTAN_SETTINGS:
        return code(["manhattan"])
    heeding = [
        kind for kind, entry in KINDS.items() if any(each.heeds(name) for each in entry.solvers)
    ]
    return "all" if name == "kind" or len(heeding) == len(KINDS) else code(heeding)


def settings(named, **more):
    rows = [
        [code([name]), values(each), each.help, *(column(name) for column in more.values())]
        for name, each in named.items()
    ]
    return table(["Setting", "Values", "Meaning", *more], rows)


def command(name, parser):
    """Its own arguments, and then the names of the settings that it takes as options."""
    rows, groups = [], []
    # argparse has no public way to list a parser's arguments.
    for group in parser._action_groups:
        actions = [action for action in group._group_actions if action.dest != "help"]
        defined = {"model": DEFINITIONS, "reading": definitions(DataSpec)}.get(group.title, {})
        shared = [action for action in actions if action.dest in defined]
        if shared:
            options = code(action.option_strings[0] for action in shared)
            groups.append(f"Its {group.title} options are {options}.")
        for action in actions:
            if action not in shared:
                value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
                usage = " ".join([*action.option_strings, value]).strip()
                rows.append([code([usage]), action.help[0].upper() + action.help[1:]])
    return "\n\n".join([f"### `nonsmooth {name}`", table(["Argument", "Meaning"], rows), *groups])


def page():
    parser = build_parser(fitting=True)
    (commands,) = (each for each in parser._actions if isinstance(each, argparse._SubParsersAction))
    models = {name: each for name, each in DEFINITIONS.items() if name not in RUN_SETTINGS}
    models["kind"] = replace(models["kind"], default=None)  # Each interface has its own.
    return TEXT.format(
        models=settings(models, Kinds=kinds),
        reading=settings(READING),
        datasets=settings({k: v for k, v in definitions(DataSpec).items() if k not in READING}),
        sources=settings(definitions(Sources)),
        commands="\n\n".join(command(*each) for each in commands.choices.items()),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
