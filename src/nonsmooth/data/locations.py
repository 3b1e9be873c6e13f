"""Where the two files of a UCR data set, NAME_TRAIN and NAME_TEST, may be.

Every parse of the Snakefile imports this module, so it imports no numerical library.
"""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from nonsmooth.errors import InputError

# sktime's copies of these data sets equal the 2018 archive's files. Its PLAID, for one, does not.
UCR_SETS_IN_SKTIME = ("ACSF1", "ArrowHead", "GunPoint", "ItalyPowerDemand", "OSULeaf")

Pair = tuple[Path, Path]
"""A training file and a test file."""


def user_path(text: str | Path) -> Path:
    """Expand ~ in a user's path. Unlike `Path.expanduser`, this lets `~$book.xlsx` through."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def pair_names(name: str) -> list[tuple[str, str]]:
    """The names that the files of data set `name` may have, best first."""
    return [(f"{name}_TRAIN{suffix}", f"{name}_TEST{suffix}") for suffix in (".tsv", ".ts", ".txt")]


def named_pair(files: Iterable[str], name: str, holder: str) -> tuple[str, str]:
    """Pick the training and the test file of data set `name` among `files`, in any letter case.

    Of two that differ only in case the later wins. The error calls their container `holder`.
    """
    by_key = {file.lower(): file for file in files}
    for train, test in pair_names(name):
        if train.lower() in by_key and test.lower() in by_key:
            return by_key[train.lower()], by_key[test.lower()]
    raise InputError(f"the {holder} has no {name}_TRAIN and {name}_TEST files")


def find_pair(folder: str | Path, name: str) -> Pair | None:
    """The files of data set `name` in `folder/name` or in `folder` itself."""
    for home in (user_path(folder) / name, user_path(folder)):
        for train, test in pair_names(name):
            if (home / train).is_file() and (home / test).is_file():
                return home / train, home / test
    return None


def sktime_folder() -> Path:
    """The folder of the data sets that sktime ships, found without importing it."""
    spec = find_spec("sktime")
    if spec is None or spec.origin is None:
        raise InputError("sktime is not installed. Run `pip install sktime`.")
    return Path(spec.origin).parent / "datasets" / "data"
