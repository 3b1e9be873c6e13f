"""The `nonsmooth` command. The numerical libraries are imported only by the command that runs."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from nonsmooth import __version__
from nonsmooth.cli.reading_options import FOR_FITTING, FOR_PREDICTING, add_reading_options, option
from nonsmooth.errors import InputError, SolverError

MAX_COUNT = 10_000
"""The most folds, and the most repeats: far more than is useful, but it catches a slip."""

# Messages name a setting as the config spells it, such as `missing: drop`.
_SETTING = re.compile(rf"`({'|'.join([*FOR_FITTING, 'no_label', 'multiclass'])})(?::( \w+))?`")
_NEGATIVE_LIST = re.compile(r"-(\.?\d|\.?inf).*,")
"""A value such as -1,1 or -inf,0."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status. An error is one line on standard error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # The help, or a folder's name, may hold characters that the terminal's encoding lacks.
    _configure_output(errors="backslashreplace")
    options = build_parser(fitting="fit" in arguments[:1]).parse_args(
        _with_lists_attached(arguments)
    )
    try:
        _run(options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, SolverError, OSError, MemoryError) as error:
        _tell("error", str(error) or "out of memory")
        return 1
    except KeyboardInterrupt:
        return 130  # The shell's convention: 128 plus the number of SIGINT.
    return 0


def _with_lists_attached(arguments: Sequence[str]) -> list[str]:
    """Rewrite `--targets -1,1` as `--targets=-1,1`, or argparse would take -1,1 for an option."""
    attached: list[str] = []
    for argument in arguments:
        if attached and re.fullmatch(r"--[\w-]+", attached[-1]) and _NEGATIVE_LIST.match(argument):
            attached[-1] += f"={argument}"
        else:
            attached.append(argument)
    return attached


def _run(options: argparse.Namespace) -> None:
    if options.command == "init":
        _init(options.folder)
        return
    # Labels reach a pipe or a file in UTF-8, whatever the locale.
    _configure_output(encoding="utf-8", errors="backslashreplace")
    command = import_module(f"nonsmooth.cli.{options.command}")
    command.run(options, lambda note: _tell("warning", note))


def _configure_output(**options: str) -> None:
    # A notebook's standard output takes text as it is, and has nothing to configure.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(**options)


def _init(folder: Path) -> None:
    from nonsmooth.project import init

    written = init(folder)
    for path in written:
        print(f"Wrote {path}")
    if not written:
        print(f"{folder} has all its files already; none was changed.")
    print(f"Next: cd {shlex.quote(str(folder))} && snakemake --cores 2")
    print(
        "That makes the paper's tables. Put your own scenarios in config/config.yaml, and list "
        "them under `only:` to run just those."
    )


def _tell(level: str, message: str) -> None:
    """Print a warning or an error on one line, with each setting spelt as its option."""
    message = message.replace("`labels_as_text: true`", "`labels_as_text`")
    message = _SETTING.sub(lambda found: option(found[1]) + (found[2] or ""), message)
    print(f"nonsmooth: {level}: {' '.join(message.splitlines())}", file=sys.stderr)


def build_parser(*, fitting: bool) -> argparse.ArgumentParser:
    """Build the parser of all commands. The model's options are added only if `fitting`."""
    parser = argparse.ArgumentParser(
        prog="nonsmooth", description="Certified max-norm and L1 fitting."
    )
    parser.add_argument("--version", action="version", version=f"nonsmooth {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    init = add("init", "start a folder in which snakemake regenerates the tables")
    init.add_argument("folder", metavar="DIR", type=Path, help="existing files are kept")

    fit = add(
        "fit", "fit a classifier or a regressor, and print its scores and the optimality verdict"
    )
    fit.add_argument(
        "train", metavar="TRAIN", help="a .csv, .tsv, .txt, .ts, .arff or .xlsx file, or -"
    )
    fit.add_argument("--test", help="a file of rows to score the model on")
    fit.add_argument(
        "--folds", metavar="K", type=partial(_count, 2), help="also cross-validate on TRAIN"
    )
    fit.add_argument(
        "--repeats", metavar="N", type=partial(_count, 1), help="rounds of folds; 1 by default"
    )
    _add_output_options(fit, "MODEL", "save the model as this JSON file")
    fit.add_argument(
        "--coefficients", metavar="FILE", help="write a linear model's coefficients as CSV"
    )
    if fitting:
        # The settings' definitions import NumPy, which the other commands need not wait for.
        from nonsmooth.cli.model_options import add_model_options

        add_model_options(fit)
    add_reading_options(fit, FOR_FITTING)

    predict = add("predict", "write a saved model's prediction for each row of a file, as CSV")
    predict.add_argument("model", metavar="MODEL", help="a saved model")
    predict.add_argument("new", metavar="NEW", help="the rows, with or without their labels")
    predict.add_argument("--scores", action="store_true", help="add a classifier's decision values")
    _add_output_options(predict, "FILE", "write to this file")
    add_reading_options(predict, FOR_PREDICTING).add_argument(
        "--no-label", action="store_true", help="NEW has neither a header nor a label column"
    )
    return parser


def _count(least: int, text: str) -> int:
    if not (text.isdecimal() and least <= int(text) <= MAX_COUNT):
        raise argparse.ArgumentTypeError(f"give a whole number from {least} to {MAX_COUNT}")
    return int(text)


def _add_output_options(parser: argparse.ArgumentParser, metavar: str, summary: str) -> None:
    parser.add_argument("--out", metavar=metavar, help=f"{summary}; - is standard output")
    parser.add_argument(
        "--force", action="store_true", help="let --out replace a file of another kind"
    )
